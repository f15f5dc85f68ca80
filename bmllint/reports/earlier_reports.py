"""Removes the reports of an earlier run, so that a run that is killed or fails cannot leave a stale pass."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN, is_stream, read_bytes
from bmllint.core.read_log import activate_read_log
from bmllint.reports.formats import is_report


def remove_reports(paths: Iterable[str]) -> dict[str, os.stat_result]:
    """Remove each of `paths` that bmllint wrote. Return the status of the removed files, by path."""
    removed = {}
    for path in paths:
        with suppress(OSError, UsageError), activate_read_log(None):
            if path != STDIN and os.path.isfile(path) and not is_stream(path) and is_report(read_bytes(path)):
                file_stat = os.stat(path)
                os.remove(os.path.realpath(path))
                removed[path] = file_stat
    return removed


def restore_permissions(removed: dict[str, os.stat_result]) -> None:
    """Give each new report the mode, group and owner of the removed one, as far as the user may."""
    for path, file_stat in removed.items():
        with suppress(OSError):
            os.chmod(path, stat.S_IMODE(file_stat.st_mode))
            if hasattr(os, "chown"):
                os.chown(path, -1, file_stat.st_gid)
                os.chown(path, file_stat.st_uid, -1)
