"""File locks, attributes and access control lists on Windows, which the `os` module does not expose."""

import sys

if sys.platform == "win32":
    import _winapi
    import ctypes
    import os
    from ctypes import wintypes

    _DELETE = 0x10000
    _SHARE_ALL = 7
    _LOCK_ERRORS = (32, 33)  # ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION
    _DACL_SECURITY_INFORMATION = 4

    def is_locked(path: str, is_writing: bool) -> bool:
        """Return True if another handle prevents reading `path`, or replacing it if `is_writing` is set."""
        access = _DELETE if is_writing else _winapi.GENERIC_READ
        try:
            handle = _winapi.CreateFile(path, access, _SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0)
            try:
                if not is_writing:
                    _winapi.ReadFile(handle, 1)  # fails on a byte-range lock
            finally:
                _winapi.CloseHandle(handle)
        except OSError as error:
            return error.winerror in _LOCK_ERRORS
        return False

    def copy_attributes(source: str, target: str) -> None:
        """Copy the file attributes of `source` to `target`, and its access control list where the volume has one."""
        kernel, security = (ctypes.WinDLL(name, use_last_error=True) for name in ("kernel32", "advapi32"))
        if not kernel.SetFileAttributesW(target, os.stat(source).st_file_attributes):
            raise ctypes.WinError(ctypes.get_last_error())
        size = wintypes.DWORD()
        security.GetFileSecurityW(source, _DACL_SECURITY_INFORMATION, None, 0, ctypes.byref(size))
        descriptor = ctypes.create_string_buffer(size.value)
        if security.GetFileSecurityW(source, _DACL_SECURITY_INFORMATION, descriptor, size, ctypes.byref(size)):
            security.SetFileSecurityW(target, _DACL_SECURITY_INFORMATION, descriptor)
