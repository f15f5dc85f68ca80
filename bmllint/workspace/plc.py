"""TwinCAT PLC source files. Checking one checks the models that its project loads."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bmllint.config.patterns import PathPatterns
from bmllint.config.settings import Settings
from bmllint.core.filesystem import make_relative_path
from bmllint.diagnostics.coverage import Coverage
from bmllint.workspace.file_type import FileSubject, FileType
from bmllint.workspace.plc_settings import collect_model_settings
from bmllint.workspace.workspace import Workspace
from bmllint.workspace.xml import may_be_model

if TYPE_CHECKING:
    from bmllint.plc.call_events import ModelCallers
    from bmllint.workspace.plc_index import PlcIndex

_PROJECT_SUFFIX = ".plcproj"
_SOURCE_SUFFIXES = (".tcpou", ".tcgvl", ".tcdut", ".tcio", ".tctleo", ".tctto")


class PlcFileType(FileType):
    name, display_name, suffixes = "plc", "PLC source", (_PROJECT_SUFFIX, *_SOURCE_SUFFIXES)
    project_suffixes = (_PROJECT_SUFFIX,)

    def find_dependent_models(self, path: str, workspace: Workspace) -> Iterable[str]:
        """`path` is a PLC file, or a model that decides which calls belong to other models. It may be deleted."""
        if self.matches_path(path):
            indexes = _list_plc_indexes(path, workspace)
            return [model for plc_index in indexes for model in plc_index.find_source_dependents(path)]
        if path.lower().endswith(".bml"):
            path = workspace.find_binary_source(path) or path
        if may_be_model(path) if path.lower().endswith(".xml") else workspace.find_binary_twin(path):
            indexes = _list_plc_indexes(path, workspace)
            return [model for plc_index in indexes for model in plc_index.find_model_dependents(path)]
        return ()

    def find_evidence(self, model: str, settings: Settings, workspace: Workspace) -> ModelCallers | None:
        plc_index = _get_plc_index(model, workspace)
        return plc_index.find_callers(model, settings) if plc_index else None

    def check_files(
        self, paths: Sequence[str], models: Sequence[str], workspace: Workspace
    ) -> Iterator[FileSubject | Coverage]:
        """`paths` may include deleted PLC files and deleted models."""
        # Files in the same directory belong to the same projects.
        samples = {os.path.dirname(path): path for path in paths}.values()
        earlier: list[FileSubject | Coverage] = []  # indexes may share projects
        for plc_index in filter(None, dict.fromkeys(_get_plc_index(path, workspace) for path in (*samples, *models))):
            problems = [problem for problem in plc_index.check_programs(paths, models) if problem not in earlier]
            earlier += problems
            yield from problems


def _list_plc_indexes(path: str, workspace: Workspace) -> list[PlcIndex]:
    """Return every index that may read `path`. A model in another directory may set a different `plc`."""
    directory = workspace.find_search_root(path)
    is_deleted_project = path.lower().endswith(_PROJECT_SUFFIX) and not os.path.exists(path)
    if not (is_deleted_project or workspace.compute_once(_find_projects, directory, workspace)):
        return list(filter(None, [_get_plc_index(path, workspace)]))
    model_indexes = workspace.compute_once(_list_model_indexes, directory, workspace)
    return list(filter(None, dict.fromkeys((_get_plc_index(path, workspace, True), *model_indexes))))


def _list_model_indexes(directory: str, workspace: Workspace) -> list[PlcIndex | None]:
    settings_by_path = workspace.compute_once(collect_model_settings, directory, workspace)
    samples = {settings.plc: path for path, settings in settings_by_path.items()}
    return [_get_plc_index(path, workspace, True) for path in samples.values()]


def _get_plc_index(path: str, workspace: Workspace, allow_empty: bool = False) -> PlcIndex | None:
    """Return None, without importing the PLC parser, if no project exists or is expected and not `allow_empty`."""
    settings = workspace.get_settings(path)
    if settings.plc is False:
        return None
    directory = workspace.find_search_root(path)
    is_expected = bool(allow_empty or settings.plc or settings.plc_instances)
    if not is_expected and not workspace.compute_once(_find_projects, directory, workspace):
        return None
    from bmllint.workspace.plc_index import PlcIndex

    projects = workspace.compute_once(_select_projects, directory, settings.plc, workspace)
    libraries = tuple(workspace.compute_once(_find_projects, directory, workspace))
    return workspace.compute_once(PlcIndex, directory, projects, libraries, bool(settings.plc), workspace)


def _find_projects(directory: str, workspace: Workspace) -> list[str]:
    projects = [
        make_relative_path(path) for path in workspace.list_files(directory) if path[-8:].lower() == _PROJECT_SUFFIX
    ]
    return [path for path in projects if not workspace.is_excluded(path)]


def _select_projects(directory: str, patterns: PathPatterns | None, workspace: Workspace) -> tuple[str, ...]:
    """Return the projects that `patterns` match, which may be outside `directory`."""
    if patterns is None:
        return tuple(workspace.compute_once(_find_projects, directory, workspace))
    roots = dict.fromkeys((directory, *map(make_relative_path, patterns.list_root_directories())))
    projects = {
        os.path.realpath(p): p for root in roots for p in workspace.compute_once(_find_projects, root, workspace)
    }
    return tuple(filter(patterns.match, projects.values()))
