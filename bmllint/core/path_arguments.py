"""Does for path arguments what a POSIX shell does and a Windows shell does not."""

import os

from bmllint.core.errors import UsageError


def expand_glob(path: str) -> list[str]:
    """Return the matches of the wildcards in `path`, or `path` itself if it exists or matches nothing."""
    if not any(character in path for character in "*?[") or os.path.lexists(path):
        return [path]
    from glob import glob

    # Brackets are more often part of a directory name than a character class.
    return sorted(glob(path.replace("[", "[[]"), recursive=True) or glob(path, recursive=True)) or [path]


def expand_single_glob(path: str) -> str:
    """Return the only match of `path`. Raise UsageError if it has several."""
    first, *others = expand_glob(path)
    if others:
        raise UsageError(f"{path} must match one file, but matches {len(others) + 1}, such as {first} and {others[0]}")
    return first


def strip_powershell_quote(path: str) -> str:
    """Windows PowerShell passes the trailing backslash of a quoted directory name as a double quote."""
    directory, quote, rest = path.partition('"')
    if not (directory and quote) or os.path.lexists(path):
        return path
    if not rest:
        return directory
    if rest.startswith(" ") and (os.name == "nt" or os.path.isdir(directory)):
        raise UsageError(f"the shell joined {directory} with the arguments after it; remove its trailing backslash")
    return path
