"""bmllint.toml and pyproject.toml. Checking one checks the models that it applies to."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from bmllint.config.loader import Configuration, has_configuration_name, read_configuration
from bmllint.config.patterns import normalize_path
from bmllint.config.reasons import ConfigReason
from bmllint.core.directory_cache import list_ancestors
from bmllint.core.filesystem import STDIN, decode_text, is_same_file, make_relative_path, read_bytes
from bmllint.diagnostics.coverage import CheckKind, Coverage, CoverageStatus
from bmllint.diagnostics.finding import Span, TextLocation
from bmllint.workspace.file_type import FileSubject, FileType
from bmllint.workspace.plc import PlcFileType
from bmllint.workspace.problems import UnmatchedTable
from bmllint.workspace.workspace import MODEL_SUFFIXES, Workspace
from bmllint.workspace.xml import XmlFileType

_TABLE_HEADER = r"(?m)^[ \t]*\[\[[ \t]*(?:tool\.bmllint\.)?models[ \t]*\]\]"


class ConfigurationFileType(FileType):
    name, display_name, suffixes = "configuration", "a configuration file", (".toml",)

    def find_dependent_models(self, path: str, workspace: Workspace) -> Iterable[str]:
        configuration = _find_loaded_configuration(path, workspace)
        if configuration:
            yield from workspace.iter_configured_files(configuration)
            # Its per-file-ignores may apply to PLC source, whose models are in another directory.
            plc = PlcFileType()
            for file in workspace.list_files(make_relative_path(configuration.directory)):
                if file.lower().endswith(plc.project_suffixes) and not workspace.is_excluded(file):
                    yield from plc.find_dependent_models(file, workspace)

    def check_files(
        self, paths: Sequence[str], models: Sequence[str], workspace: Workspace
    ) -> Iterator[FileSubject | Coverage]:
        for path in paths if workspace.configurations.is_discovery_enabled else ():
            is_unread = not workspace.find_repository_root(os.path.dirname(path)) and not _find_loaded_configuration(
                path, workspace
            )
            if is_unread and has_configuration_name(path) and read_configuration(path, ["models"]):
                yield Coverage(
                    CheckKind.CONFIGURATION,
                    CoverageStatus.NOT_CHECKED,
                    ConfigReason.NOT_READ,
                    parameters={"origin": path},
                )
        for configuration in list_covered_configurations(models, workspace, paths):
            configuration.raise_if_invalid()
            if unmatched := _find_unmatched_patterns(configuration, models, workspace):
                yield from _locate_unmatched_patterns(configuration, unmatched)


def list_covered_configurations(
    models: Sequence[str], workspace: Workspace, paths: Sequence[str] = ()
) -> list[Configuration]:
    """Return the configurations that a run judges: those among `paths`, and those whose scope contains a model."""
    resolver = workspace.configurations
    for path in paths:
        workspace.is_excluded(path)  # side effect: loads the configuration files from the root down to `path`
    for model in models:
        workspace.get_layers(model)  # side effect: loads the configuration files of `model`
    if not (loaded := resolver.list_loaded()) or not resolver.is_discovery_enabled:
        return loaded
    real_paths = set(map(os.path.realpath, paths))
    directories = {
        os.getcwd() if model == STDIN else os.path.dirname(variant)
        for model in models
        for variant in workspace.list_path_variants(model, *workspace.aliases.get(model, ()))
    }
    ancestors = {normalize_path(ancestor) for directory in directories for ancestor in list_ancestors(directory)}

    def is_covered(configuration: Configuration) -> bool:
        scope = {configuration.directory}
        if configuration is resolver.working_config:  # only its patterns apply outside its directory
            scope.update(_list_root_directories(configuration))
        return configuration.real_path in real_paths or not ancestors.isdisjoint(map(normalize_path, scope))

    return list(filter(is_covered, loaded))


def _find_loaded_configuration(path: str, workspace: Workspace) -> Configuration | None:
    workspace.is_excluded(path)  # side effect: loads the configuration files from the root down to `path`
    return next(
        (
            configuration
            for configuration in workspace.configurations.list_loaded()
            if is_same_file(configuration.path, path)
        ),
        None,
    )


def _list_root_directories(configuration: Configuration) -> list[str]:
    return sorted({root for table in configuration.tables for root in table.files.list_root_directories()})


def _iter_candidate_files(configuration: Configuration, workspace: Workspace) -> Iterator[str]:
    for root in _list_root_directories(configuration):
        paths = workspace.list_files(make_relative_path(root))
        yield from (path for path in paths if path.lower().endswith(MODEL_SUFFIXES))
        yield from (path for path in paths if path.lower().endswith(".bml") and workspace.find_binary_source(path))


def _is_model_on_disk(path: str, is_known_model: bool, workspace: Workspace) -> bool:
    xml = XmlFileType()
    return os.path.isfile(path) and (
        is_known_model or not xml.matches_path(path) or xml.is_model(path, workspace, False)
    )


def _find_unmatched_patterns(
    configuration: Configuration, models: Sequence[str], workspace: Workspace
) -> list[tuple[int, tuple[str, ...]]]:
    """Return (table index, patterns) for each pattern without a model, and each table that negates all its matches."""
    tables = configuration.tables
    unmatched = {
        index: {position for position, pattern in enumerate(table.files.patterns) if not pattern.is_negated}
        for index, table in enumerate(tables)
    }
    empty_tables = set(unmatched)
    # The models of the run come first: they often match all patterns, and then no directory is scanned.
    for paths, is_known_model in ((models, True), (_iter_candidate_files(configuration, workspace), False)):
        for path in paths if unmatched else ():
            variants = workspace.list_path_variants(path, *workspace.aliases.get(path, ()))
            variants = list(map(normalize_path, set(variants)))
            for index in filter(unmatched.__contains__, configuration.table_index.find_candidates(variants)):
                matched = tables[index].files.find_matching_patterns(variants) & unmatched[index]
                is_first_match = index in empty_tables and tables[index].files.match_any(variants)
                if (matched or is_first_match) and _is_model_on_disk(path, is_known_model, workspace):
                    unmatched[index] -= matched
                    if is_first_match:
                        empty_tables.remove(index)
                    if not unmatched[index] and index not in empty_tables:
                        del unmatched[index]
    results: list[tuple[int, tuple[str, ...]]] = []
    for index, positions in unmatched.items():
        texts = tables[index].files.source_texts
        results += [(index, (texts[position],)) for position in sorted(positions)]
        if not positions:
            results.append((index, texts))
    return results


def _locate_unmatched_patterns(
    configuration: Configuration, unmatched: Iterable[tuple[int, tuple[str, ...]]]
) -> Iterator[FileSubject]:
    text = decode_text(read_bytes(configuration.path))
    offsets = [match.start() for match in re.finditer(_TABLE_HEADER, text)]
    for index, patterns in unmatched:
        offset = offsets[index] if len(offsets) == len(configuration.tables) else 0  # inline tables have no header
        spellings = (f'"{patterns[0]}"', f"'{patterns[0]}'", '"{}"'.format(patterns[0].replace("\\", "\\\\")))
        match = re.compile("|".join(map(re.escape, spellings))).search(text, offset)
        span = Span(match.start() + 1, match.end() - 1) if match else Span(offset, offset)
        location = TextLocation(configuration.path, text, span, patterns[0])
        yield FileSubject(configuration.path, UnmatchedTable(patterns, location))
