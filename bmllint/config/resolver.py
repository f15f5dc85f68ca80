"""Finds the configuration files that apply to a path."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal

from bmllint.config.loader import CONFIG_NAMES, Configuration, load_configuration, read_configuration
from bmllint.config.merge import ConfigLayer, build_config_layer, extract_run_fields, merge_layers
from bmllint.config.patterns import normalize_path
from bmllint.core.directory_cache import DirectoryCache, list_ancestors
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import STDIN, make_absolute_path, make_relative_path


class ConfigResolver:
    """`only` is the path of the single file to use; None enables discovery, and False uses no file."""

    def __init__(
        self, options: Mapping[str, Any], only: str | Literal[False] | None, directories: DirectoryCache
    ) -> None:
        self.options = options
        self.is_discovery_enabled = only is None
        self._directories = directories
        self._configs_by_directory: dict[str, list[Configuration]] = {}
        self._layers_by_directory: dict[str, tuple[ConfigLayer, ...]] = {}  # only if no file pattern applies
        self._without_exclusions: set[str] = set()
        self._working_directory = make_absolute_path(os.curdir)
        if only is None:
            self.working_config = next(
                filter(None, map(self._find_preferred_config, list_ancestors(self._working_directory))), None
            )
        else:
            self.working_config = load_configuration(only) if only else None
        if self.working_config:
            self.working_config.raise_if_invalid()
        fields = (extract_run_fields(self.working_config) if self.working_config else {}) | dict(options)
        self._options = ConfigLayer(None, fields, fields.pop("per_engine", {}))
        self.settings = merge_layers(self.resolve_layers(STDIN))

    def list_loaded(self) -> list[Configuration]:
        """Return the configurations loaded so far."""
        return _deduplicate_configs(
            [*filter(None, [self.working_config]), *chain(*self._configs_by_directory.values())]
        )

    def resolve_layers(self, path: str, aliases: Sequence[str] = ()) -> tuple[ConfigLayer, ...]:
        """Return the layers for `path`, outermost first and options last. `aliases` are other paths of the file."""
        directory = os.path.dirname(path)
        is_cacheable = path != STDIN and not aliases and not self._directories.is_link(path)
        if is_cacheable and directory in self._layers_by_directory:
            return self._layers_by_directory[directory]
        path_variants = [] if path == STDIN else self._directories.list_path_variants(path, *aliases)
        directories = dict.fromkeys(map(os.path.dirname, path_variants)) or [self._working_directory]
        ancestors = _deduplicate_configs(
            [config for directory in directories for config in self._iter_ancestor_configs(directory)]
        )
        for config in ancestors:
            config.raise_if_invalid()
        normalized_paths = [normalize_path(spelling) for spelling in path_variants]
        layers = [build_config_layer(config, normalized_paths) for config in ancestors]
        if self.working_config and all(config.real_path != self.working_config.real_path for config in ancestors):
            # A sibling directory with a configuration file does not inherit the working directory's top-level keys.
            shared = {config.real_path for config in self._iter_ancestor_configs(self._working_directory)}
            is_neighbour = bool(shared) and any(config.real_path not in shared for config in ancestors)
            index = sum(config.real_path in shared for config in ancestors)
            layers.insert(index, build_config_layer(self.working_config, normalized_paths, top_level=not is_neighbour))
        all_layers = (*layers, self._options)
        if is_cacheable and not any(
            config and (config.tables or config.per_file_ignores) for config in (*ancestors, self.working_config)
        ):
            self._layers_by_directory[directory] = all_layers
        return all_layers

    def list_applicable(self, path: str) -> list[Configuration]:
        """Return the configurations whose tables can match `path`."""
        ancestors = self._iter_ancestor_configs(os.path.dirname(os.path.abspath(path)))
        return _deduplicate_configs([*filter(None, [self.working_config]), *ancestors])

    def find_excluding_config(self, path: str) -> Configuration | None:
        """Return the outermost configuration that excludes `path`, without loading those below it."""
        directory = os.path.dirname(path)
        if directory in self._without_exclusions:
            return None
        path_variants: list[str] = []
        for config in chain(
            filter(None, [self.working_config]), self._iter_ancestor_configs(os.path.abspath(directory))
        ):
            if config.exclude:
                path_variants = path_variants or [
                    normalize_path(spelling) for spelling in self._directories.list_path_variants(path)[:2]
                ]
                if config.exclude.match_any(path_variants):
                    return config
        if not path_variants:
            self._without_exclusions.add(directory)
        return None

    def is_nested(self, path: str) -> bool:
        """Return True if the file `path` is below another configuration, or off the path to the working directory."""
        directory = os.path.dirname(os.path.realpath(path))
        if (
            not self.is_discovery_enabled
            or len(ancestors := self._directories.list_directories_from_root(directory)) < 2
        ):
            return False
        return directory not in list_ancestors(self._working_directory) or any(
            map(self._load_directory_configs, ancestors[:-1])
        )

    def _iter_ancestor_configs(self, directory: str) -> Iterator[Configuration]:
        """Yield the configurations from the repository root down to `directory`."""
        if self.is_discovery_enabled:
            yield from chain.from_iterable(
                map(self._load_directory_configs, self._directories.list_directories_from_root(directory))
            )

    def _find_preferred_config(self, directory: str) -> Configuration | None:
        if self._directories.list_directories_from_root(directory):
            return next(reversed(self._load_directory_configs(directory)), None)
        paths = filter(os.path.isfile, (make_relative_path(os.path.join(directory, name)) for name in CONFIG_NAMES))
        return next(filter(None, map(read_configuration, paths)), None)

    def _load_directory_configs(self, directory: str) -> list[Configuration]:
        """Return the configurations in `directory`, with bmllint.toml last. Case is ignored, as on Windows."""
        if directory not in self._configs_by_directory:
            relative_directory = "" if directory == self._working_directory else make_relative_path(directory)
            paths = filter(
                None, (self._directories.find_file(relative_directory, name) for name in reversed(CONFIG_NAMES))
            )
            self._configs_by_directory[directory] = list(filter(None, map(_read_deferring_errors, paths)))
        return self._configs_by_directory[directory]


def _read_deferring_errors(path: str) -> Configuration | None:
    """The search for related files also loads configurations that apply to no model of the run."""
    try:
        return read_configuration(path)
    except UsageError as error:
        return Configuration(path, {}, error)


def _deduplicate_configs(configurations: list[Configuration]) -> list[Configuration]:
    """Keep one configuration per real path, since symlinks can give a file several paths."""
    unique: dict[str, Configuration] = {}
    for config in configurations:
        unique.setdefault(config.real_path, config)
    return list(unique.values())
