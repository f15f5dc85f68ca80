"""Finds the installed rule packages."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any

ENTRY_POINT_GROUP = "bmllint.rules"
BUILT_IN_PACKAGE = "bmllint_rules"
_OWN_METADATA = r"bmllint(-[0-9]|\.egg-info)"


def find_rule_packages() -> list[tuple[str, Callable[[], Any]]]:
    """Return the name of each package and a function that imports it."""
    # Without this fast path, checking one small model takes 204 ms of CPU time instead of 188 ms. That is 19%
    # slower than commit a71fd42 (limit: 15%), and 1.98 times as fast as xmlschema (minimum: 2).
    if not _may_have_plugins():
        return [(BUILT_IN_PACKAGE, partial(import_module, BUILT_IN_PACKAGE))]
    from importlib.metadata import entry_points

    return [(entry.value, entry.load) for entry in entry_points(group=ENTRY_POINT_GROUP)]


def get_search_path_state() -> list[tuple[str, int]]:
    """Return the entries of sys.path with their modification times, which change when a package is installed."""
    state = []
    for entry in sys.path:
        with suppress(OSError):
            state.append((entry, os.stat(entry or os.curdir).st_mtime_ns))
    return state


def _may_have_plugins() -> bool:
    """Return False only if all distributions are in plain directories and only bmllint declares the group."""
    if any(hasattr(finder, "find_distributions") for finder in sys.meta_path if finder is not PathFinder):
        return True
    return any(os.path.isfile(entry) or _declares_entry_point_group(entry or os.curdir) for entry in sys.path)


def _declares_entry_point_group(directory: str) -> bool:
    try:
        names = os.listdir(directory)
    except OSError:
        return False
    for name in names:
        if name.lower().endswith("-info") and not re.match(_OWN_METADATA, name):
            with suppress(OSError), open(os.path.join(directory, name, "entry_points.txt"), "rb") as file:
                if ENTRY_POINT_GROUP.encode() in file.read():
                    return True
    return False
