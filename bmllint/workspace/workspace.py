"""Cached access to the files and configuration of one run."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from bmllint.config.loader import Configuration, ModelTable, extract_evidence_paths, has_configuration_name
from bmllint.config.merge import ConfigLayer, merge_layers
from bmllint.config.patterns import normalize_path
from bmllint.config.resolver import ConfigResolver
from bmllint.config.settings import Settings
from bmllint.core.directory_cache import DirectoryCache, list_ancestors
from bmllint.core.filesystem import make_absolute_path, make_relative_path

MODEL_SUFFIXES = (".xml", ".onnx")


class Workspace(DirectoryCache):
    """`config` is the one configuration file to use; None searches for files, and False uses none."""

    def __init__(self, options: Mapping[str, Any], config: str | Literal[False] | None = None) -> None:
        super().__init__()
        self.configurations = ConfigResolver(options, config, self)
        self.settings = self.configurations.settings  # of the whole run
        self.checked_directories: list[str] = []
        self.aliases: dict[str, list[str]] = {}  # additional paths that resolve to the same model
        self._plain_roots: list[str] = []  # the outermost directories of the arguments that are outside git
        self._files_by_table: dict[int, list[str]] = {}
        self._settings: dict[int, Settings] = {}
        self._computed: dict[tuple[Any, ...], Any] = {}

    def compute_once[T](self, compute: Callable[..., T], *arguments: Any) -> T:
        key = (compute, *arguments)
        if key not in self._computed:
            self._computed[key] = compute(*arguments)
        return self._computed[key]

    def get_layers(self, path: str) -> Sequence[ConfigLayer]:
        aliases = (*self.aliases.get(path, ()), *filter(None, [self.find_binary_twin(path)]))
        return self.compute_once(self.configurations.resolve_layers, path, aliases)

    def get_settings(self, path: str) -> Settings:
        layers = self.get_layers(path)  # cached, so its id is never reused
        if id(layers) not in self._settings:
            self._settings[id(layers)] = merge_layers(layers)
        return self._settings[id(layers)]

    def find_paired_file(self, path: str, extension: str) -> str | None:
        """Return NAME.`extension` beside `path`, or map directories such as xml/NAME.xml to onnx/NAME.onnx."""
        return self.find_sibling_file(path, f".{extension}") or self.find_in_sibling_directory(path, extension)

    def find_in_sibling_directory(self, path: str, extension: str) -> str | None:
        """Map EXT/NAME.EXT to `extension`/NAME.`extension`, ignoring case."""
        directory, name = os.path.split(path)
        if self.compute_once(_get_directory_name, directory) != name.rpartition(".")[2].lower():
            return None
        parent = os.path.normpath(os.path.join(directory, os.pardir))
        parent = "" if parent == os.curdir else parent
        candidates = (
            self.find_sibling_file(os.path.join(parent, sibling, name), f".{extension}")
            for sibling in self.list_directory(parent).directories
            if sibling.lower() == extension
        )
        return next(filter(None, candidates), None)

    def find_binary_twin(self, path: str) -> str | None:
        """Return the .bml file for which the ONNX file `path` is checked, because neither has an XML file."""
        return self._find_binary_counterpart(path, "bml") if path.lower().endswith(".onnx") else None

    def find_binary_source(self, path: str) -> str | None:
        """Return the ONNX file that is checked instead of the .bml file `path`."""
        return self._find_binary_counterpart(path, "onnx") if path.lower().endswith(".bml") else None

    def _find_binary_counterpart(self, path: str, extension: str) -> str | None:
        """A pair that a table configures takes precedence over a pair by name."""
        other = self._find_configured_counterpart(path)
        if other is None and (other := self.find_paired_file(path, extension)):
            other = None if self._find_configured_counterpart(other) else other
        has_xml = other and (self.find_paired_file(path, "xml") or self.find_paired_file(other, "xml"))
        return None if has_xml else other

    def _find_configured_counterpart(self, path: str) -> str | None:
        for configuration in reversed(self.configurations.list_applicable(path)):
            pairs = self.compute_once(self._index_binary_pairs, configuration)
            if pairs and (other := pairs.get(self._get_evidence_key(path))):
                return other
        return None

    def _index_binary_pairs(self, configuration: Configuration) -> dict[str, str]:
        """Map a .bml file to the `onnx` of its table, and back, if no other model has that source."""
        tables = [table for table in configuration.tables if isinstance(table.fields.get("onnx"), str)]
        roots = dict.fromkeys(root for table in tables for root in table.files.list_root_directories())
        paths = dict.fromkeys(
            path for root in roots for path in self._list_model_files(make_relative_path(root), ".bml")
        )
        if not any(path.lower().endswith(".bml") for path in paths):
            return {}
        models_by_source: dict[str, list[str]] = {}
        for path in paths:
            matches = configuration.match_tables(list(map(normalize_path, self.list_path_variants(path))))
            source = next((table.fields["onnx"] for table in reversed(matches) if "onnx" in table.fields), None)
            if source and source.lower().endswith(".onnx") and not path.lower().endswith(".onnx"):
                models_by_source.setdefault(source, []).append(path)
        pairs: dict[str, str] = {}
        for source, (model, *others) in models_by_source.items():
            is_pair = not others and model.lower().endswith(".bml") and os.path.isfile(source)
            if is_pair and configuration in self.configurations.list_applicable(source):
                pairs |= {self._get_evidence_key(model): source, self._get_evidence_key(source): model}
        return pairs

    def is_excluded(self, path: str) -> bool:
        return self.configurations.find_excluding_config(path) is not None

    def set_arguments(self, paths: Sequence[str]) -> None:
        """Record the run's arguments. Those outside git form one workspace, whatever their directories."""
        self.checked_directories += [os.path.normpath(path) for path in paths if os.path.isdir(path)]
        roots = dict.fromkeys(
            self._find_plain_root(directory)
            for directory in dict.fromkeys(path if os.path.isdir(path) else os.path.dirname(path) for path in paths)
            if not self._find_git_root(directory)
        )
        self._plain_roots = [root for root in roots if not any(each in roots for each in list_ancestors(root)[1:])]

    def find_search_root(self, path: str) -> str:
        """Return the directory to search for related files: the git root, or else the arguments' common directory."""
        return self.compute_once(self._find_search_root, os.path.dirname(path))

    def _find_search_root(self, directory: str) -> str:
        if git_root := self._find_git_root(directory):
            return make_relative_path(git_root)
        root = self._find_plain_root(directory)
        is_in_arguments = any(ancestor in self._plain_roots for ancestor in list_ancestors(root))
        return self._get_common_root() if is_in_arguments else make_relative_path(root)

    def _find_git_root(self, directory: str) -> str | None:
        return self.find_repository_root(directory) or self.find_repository_root(self.resolve_directory(directory))

    def _find_plain_root(self, directory: str) -> str:
        """Return the absolute path of the checked directory that contains `directory`, or else of `directory`."""
        ancestors = list_ancestors(make_absolute_path(directory))
        candidates = map(make_absolute_path, self.checked_directories or [os.curdir])
        return next((candidate for candidate in candidates if candidate in ancestors), ancestors[0])

    def _get_common_root(self) -> str:
        try:
            return make_relative_path(os.path.commonpath(self._plain_roots))
        except ValueError:  # on several Windows drives
            return make_relative_path(self._plain_roots[0])

    def list_files(self, search_root: str) -> list[str]:
        """Return the files below `search_root`. Of the arguments' common directory, only the arguments are scanned."""
        if len(self._plain_roots) > 1 and search_root == self.compute_once(self._get_common_root):
            return self.compute_once(self._list_argument_files)
        return self.compute_once(self._list_files, search_root)

    def _list_argument_files(self) -> list[str]:
        return [path for root in self._plain_roots for path in self._list_files(make_relative_path(root))]

    def _list_files(self, directory: str) -> list[str]:
        return list(self.walk_files(directory, include_environments=False))

    def find_paths_through(self, path: str) -> list[str]:
        """Return the workspace's files that resolve through `path` by way of a symlink. `path` may be deleted."""
        search_root = self.find_search_root(os.path.join(path, "") if os.path.isdir(path) else path)
        index = self.compute_once(self._index_linked_files, search_root)
        return index.get(self.get_identity(os.path.abspath(path) if os.path.isdir(path) else path), []) if index else []

    def _index_linked_files(self, search_root: str) -> dict[str, list[str]]:
        paths, index = self.list_files(search_root), dict[str, list[str]]()
        if not self.has_seen_link():
            return index
        for path in paths:
            if self.is_link(path) or self.compute_once(self._is_below_link, os.path.dirname(path), search_root):
                for identity in self.trace_path(path):
                    index.setdefault(identity, []).append(path)
        return index

    def _is_below_link(self, directory: str, search_root: str) -> bool:
        if directory in ("", search_root) or directory == (parent := os.path.dirname(directory)):
            return False
        return self.is_link(directory) or self.compute_once(self._is_below_link, parent, search_root)

    def iter_table_files(self, table: ModelTable) -> Iterator[str]:
        """Yield the files with a model suffix that `table` matches."""
        if id(table) not in self._files_by_table:
            for configuration in self.configurations.list_loaded():
                if any(each is table for each in configuration.tables):
                    self._index_table_files(configuration)
        yield from self._files_by_table.get(id(table), ())

    def _index_table_files(self, configuration: Configuration) -> None:
        """Match each file once against all tables, so that time is linear in their number."""
        self._files_by_table |= {id(table): [] for table in configuration.tables}
        roots = (root for table in configuration.tables for root in table.files.list_root_directories())
        directories = map(make_relative_path, dict.fromkeys(roots))
        for path in dict.fromkeys(
            path for directory in directories for path in self._list_model_files(directory, ".bml")
        ):
            model = self.find_binary_source(path) if path.lower().endswith(".bml") else path
            for table in configuration.match_tables(list(map(normalize_path, self.list_path_variants(path)))):
                if model:
                    self._files_by_table[id(table)].append(model)

    def _list_model_files(self, directory: str, *other_suffixes: str) -> list[str]:
        paths = self.compute_once(self._list_files, directory)
        return [path for path in paths if path.lower().endswith((*MODEL_SUFFIXES, *other_suffixes))]

    def iter_configured_files(self, configuration: Configuration) -> Iterator[str]:
        """Yield the files with a model suffix that `configuration` applies to."""
        directories = [
            make_relative_path(configuration.directory),
            *[os.curdir] * (configuration is self.configurations.working_config),
        ]
        for directory in directories:
            yield from self._list_model_files(directory)
        linked_paths = self.find_paths_through(make_relative_path(configuration.directory))
        yield from (path for path in linked_paths if path.lower().endswith(MODEL_SUFFIXES))
        for table in configuration.tables:
            yield from self.iter_table_files(table)

    def find_models_using(self, evidence: str) -> list[str]:
        """Return the models for which an option or any configuration file references `evidence`.

        `evidence` may also be a symlink or a directory on the way to the file, and may be deleted.
        """
        users = self.compute_once(self._index_evidence_users, self.find_search_root(evidence))
        if not users:  # avoids resolving the path
            return []
        return [model for files in users.get(self._get_evidence_key(evidence), ()) for model in files()]

    def _get_evidence_key(self, path: str) -> str:
        return normalize_path(self.get_identity(os.path.realpath(path) if os.path.isfile(path) else path))

    def _index_evidence_users(self, directory: str) -> dict[str, list[Callable[[], Iterator[str]]]]:
        for path in self.list_files(directory) if self.configurations.is_discovery_enabled else ():
            if has_configuration_name(path):
                self.is_excluded(path)  # side effect: loads the file, unless its directory is excluded
        users = [
            (path, partial(self.walk_files, os.curdir)) for path in extract_evidence_paths(self.configurations.options)
        ]
        for configuration in self.configurations.list_loaded():
            users += [
                (path, partial(self.iter_configured_files, configuration))
                for path in extract_evidence_paths(configuration.fields)
            ]
            users += [
                (path, partial(self.iter_table_files, t))
                for t in configuration.tables
                for path in t.list_evidence_files()
            ]
        by_file: dict[str, list[Callable[[], Iterator[str]]]] = {}
        for path, files in users:
            for identity in self.trace_path(path):
                by_file.setdefault(normalize_path(identity), []).append(files)
        return by_file


def _get_directory_name(directory: str) -> str:
    return os.path.basename(os.path.abspath(directory)).lower()
