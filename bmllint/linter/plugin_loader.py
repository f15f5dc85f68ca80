"""Imports plugins from their source, and unloads them so that the next import sees an edit."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from itertools import count
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from bmllint.core.read_log import log_read

_OWN_PACKAGES = ("bmllint", "bmllint_rules", "bmllint_schemas")
_module_numbers = count()
_imported_modules: set[str] = set()


class ImportedPlugin(NamedTuple):
    target: Any  # a module, or the object that an entry point names
    files: list[str]  # the source files of the plugin's modules


class _UncachedLoader(SourceFileLoader):
    """Bypasses bytecode files, which miss an edit that keeps the file size and occurs within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(log_read(self.path, self.get_data(self.path)), self.path, "exec", dont_inherit=True)


class _PluginFinder(NamedTuple):
    """A meta path finder that assigns `_UncachedLoader` to the modules for which `is_plugin_module` is True."""

    is_plugin_module: Callable[[str], bool]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not self.is_plugin_module(name):
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _UncachedLoader(name, spec.loader.path)
        return spec


def import_plugin_file(path: str) -> ImportedPlugin:
    """Import the file `path`. Modules that it imports from its own directory are part of the plugin."""
    name, directory = f"bmllint_plugin_{next(_module_numbers)}", os.path.dirname(os.path.realpath(path))
    sibling_packages: dict[str, bool] = {}

    def is_sibling(module_name: str) -> bool:
        package = module_name.partition(".")[0]
        if package not in sibling_packages:
            sibling_packages[package] = _is_located_in(package, directory)
        return sibling_packages[package]

    def execute_file() -> ModuleType:
        loader = _UncachedLoader(name, path)
        spec = spec_from_loader(name, loader)
        assert spec
        module = sys.modules[name] = module_from_spec(spec)
        _imported_modules.add(name)
        loader.exec_module(module)
        return module

    module, files = _import_from_source(execute_file, is_sibling)
    return ImportedPlugin(module, [path, *files])


def import_plugin_package(package: str, load: Callable[[], Any]) -> ImportedPlugin:
    """Call `load`, which imports the installed module `package`, after unloading it and its submodules."""

    def is_in_package(name: str) -> bool:
        return f"{name}.".startswith(f"{package}.")

    for name in list(filter(is_in_package, sys.modules)):
        del sys.modules[name]
    return _import_from_source(load, is_in_package)


def unload_plugins() -> None:
    while _imported_modules:
        sys.modules.pop(_imported_modules.pop(), None)
    PathFinder.invalidate_caches()


def _import_from_source(load: Callable[[], Any], is_plugin_module: Callable[[str], bool]) -> ImportedPlugin:
    known_modules = set(sys.modules)
    sys.meta_path.insert(0, finder := _PluginFinder(is_plugin_module))
    try:
        target = load()
    finally:
        sys.meta_path.remove(finder)
        names = sorted(filter(is_plugin_module, sys.modules.keys() - known_modules))
        _imported_modules.update(names)
    return ImportedPlugin(target, list(dict.fromkeys(filter(None, map(_get_module_file, names)))))


def _get_module_file(name: str) -> str | None:
    """Return the source file of the module `name`, or the zip archive that contains it."""
    spec = sys.modules[name].__spec__
    return getattr(spec.loader, "archive", spec.origin) if spec else None


def _is_located_in(package: str, directory: str) -> bool:
    if package in _OWN_PACKAGES or os.path.basename(directory) in ("site-packages", "dist-packages"):
        return False
    spec = PathFinder.find_spec(package)
    locations = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return any(os.path.dirname(os.path.realpath(location)) == directory for location in locations)
