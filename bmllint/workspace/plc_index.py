"""Links the PLC programs of a workspace to its models."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from bmllint.config.settings import Settings
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import decode_text, make_relative_path, read_bytes
from bmllint.core.formatting import format_suggestion, quote_text
from bmllint.diagnostics.coverage import Coverage
from bmllint.plc.call_events import (
    Call,
    MissingModel,
    ModelCallers,
    ModelLink,
    PathFault,
    attach_instance,
    list_unchecked_calls,
)
from bmllint.plc.call_sites import PREDICTIONS, PlcProgram, PredictionInstance
from bmllint.plc.coverage import PlcReason, make_unchecked_record
from bmllint.plc.model_resolver import (
    SUFFIXES,
    ModelResolution,
    ModelResolver,
    find_nearest_paths,
    get_stem,
    is_bare_suffix,
)
from bmllint.plc.program import read_programs
from bmllint.plc.syntax.libraries import LibraryGraph
from bmllint.workspace.file_type import FileSubject
from bmllint.workspace.plc_settings import collect_model_settings
from bmllint.workspace.workspace import Workspace
from bmllint.workspace.xml import may_be_model

_TCCOM_DIRECTORY = "_mlinstall"  # contains the model copy that a TcCOM object runs without PLC code


class _LinkedInstance(NamedTuple):
    program: PlcProgram
    instance: PredictionInstance
    outcome: ModelResolution


class PlcIndex:
    """`projects` are analysed, and any of `libraries` may be joined to them. The `plc` option sets `is_narrowed`."""

    def __init__(
        self, directory: str, projects: Sequence[str], libraries: Sequence[str], is_narrowed: bool, workspace: Workspace
    ) -> None:
        self._workspace = workspace
        self._directory = directory
        self._is_narrowed = is_narrowed
        graph = workspace.compute_once(LibraryGraph, tuple(dict.fromkeys((*libraries, *projects))), workspace)
        self._programs = workspace.compute_once(read_programs, projects, workspace, graph)

    def find_source_dependents(self, source: str) -> list[str]:
        """Return the models that the projects of `source` load, and those that may have lost a required call."""
        programs = self._find_projects_of_source(source)
        if not programs and os.path.exists(source):
            return []
        loaded = [model for entry in self._linked if entry.program.path in programs for model in entry.outcome.models]
        return [*loaded, *self._models_lacking_calls]

    def find_model_dependents(self, model: str) -> list[str]:
        """Return the other models whose calls may change when `model` is added, edited or deleted."""
        identity, stem = self._workspace.get_identity(model), get_stem(model)
        if os.path.exists(model):
            entries = [entry for entry, _ in self._by_model.get(identity, ())]
        else:
            entries = self._find_instances_naming(stem)
        models = [other for entry in entries for other in entry.outcome.models]
        models += (other for other in self._models_lacking_calls if stem.endswith(get_stem(other)))
        return [other for other in dict.fromkeys(models) if self._workspace.get_identity(other) != identity]

    def find_callers(self, model: str, settings: Settings) -> ModelCallers | None:
        links, matching_files = [], []
        entries = self._by_model.get(self._workspace.get_identity(model), ())
        for (_, instance, outcome), linked_path in entries:
            others = [other for other in outcome.models if other != linked_path]
            links.append(ModelLink(instance, others, outcome.loads_unknown, outcome.models[linked_path]))
            matching_files += [*others, *self._resolver.list_rejected_files(instance)]
            matching_files += (path for other in others for path in self._list_linking_configurations(other))
        unknown = [
            f"plc-instances names {quote_text(name)}, but no PLC project has such an FB_MllPrediction"
            + format_suggestion(name, [entry.instance.name for entry in self._linked])
            for name in self._find_unknown_names(settings)
        ]
        # Any project could supply a call that is missing, so a failure depends on all of them.
        programs = self._programs if self._may_lack_calls(model, settings) else [entry.program for entry, _ in entries]
        if not (self._programs or unknown):
            return None
        projects = frozenset(program.path for program in programs)
        files = self._workspace.compute_once(self._list_program_files, projects) if projects else self._analysed_files
        matching_files = [path for path in dict.fromkeys(matching_files) if path not in settings.configuration_files]
        return ModelCallers(links, unknown, files, tuple(matching_files), self._marked_files)

    def check_programs(self, source_paths: Sequence[str], models: Sequence[str]) -> Iterator[FileSubject | Coverage]:
        """Check a program fully if its source or one of its models is checked; otherwise only what may affect those."""
        if self._is_narrowed and not self._programs:
            yield make_unchecked_record(PlcReason.NO_PROJECT)
        if not any(program.instances or program.unreadable or program.unchecked for program in self._programs):
            return
        checked = set(map(self._workspace.get_identity, models))
        in_run = {path for source in source_paths for path in self._find_projects_of_source(source)}
        deleted_stems = {get_stem(path) for path in source_paths if path.lower().endswith(SUFFIXES)}
        in_run |= {entry.program.path for stem in deleted_stems for entry in self._find_instances_naming(stem)}
        in_run |= {entry.program.path for model in checked for entry, _ in self._by_model.get(model, ())}
        stems = set(map(get_stem, models))
        has_no_caller = not checked <= self._by_model.keys()
        unreadable = dict.fromkeys(  # applications may share a library's file
            source
            for program in self._programs
            if program.path in in_run or not program.model_names or program.model_names & stems
            for source in program.unreadable
        )
        yield from (FileSubject(source.place.path, source) for source in unreadable)
        for program in self._programs:
            hides_calls = has_no_caller and any(record.reason is PlcReason.NO_INSTANCE for record in program.unchecked)
            yield from _add_project(program, program.unchecked if program.path in in_run or hides_calls else ())
        for program, instance, outcome in self._linked:
            if program.path in in_run:
                yield from _add_project(program, outcome.unchecked)
                yield from _iter_instance_subjects(instance, outcome)
                if checked.isdisjoint(map(self._workspace.get_identity, outcome.models)):
                    yield from _add_project(program, list_unchecked_calls(instance, list(outcome.models)))
                continue
            for fault in outcome.faults:  # a model that is checked may be the missing one, renamed
                if isinstance(fault, MissingModel) and checked.intersection(
                    map(self._workspace.get_identity, fault.sibling_models)
                ):
                    yield FileSubject(fault.path.place.path, attach_instance(fault, instance))
            if has_no_caller and outcome.loads_unknown and not (outcome.faults or program.unreadable):
                yield from _add_project(program, outcome.unchecked)

    def _list_program_files(self, projects: frozenset[str]) -> tuple[str, ...]:
        programs = [program for program in self._programs if program.path in projects]
        files = {path for program in programs for path in program.files}
        missing = {path for program in programs for path in program.missing_files if not os.path.isfile(path)}
        return tuple(sorted(files - missing))

    def _list_linking_configurations(self, model: str) -> Sequence[str]:
        settings = self._model_settings.get(model)
        return settings.configuration_files if settings and settings.plc_instances else ()

    def _find_unknown_names(self, settings: Settings) -> list[str]:
        return [
            name
            for name in settings.plc_instances
            if not any(_matches_instance_name(entry.instance.name, name) for entry in self._linked)
        ]

    def _may_lack_calls(self, model: str, settings: Settings) -> bool:
        """Return True if `plc-instances` or `require` expects a call that the linked instances may not have."""
        if self._find_unknown_names(settings):
            return True
        if "plc" not in settings.require:
            return False
        entries = self._by_model.get(self._workspace.get_identity(model), ())
        has_prediction = any(site.method in PREDICTIONS for entry, _ in entries for site in entry.instance.calls)
        return not has_prediction or (len(self._programs) > 1 and _is_merged(model))

    def _find_projects_of_source(self, source: str) -> set[str]:
        keys = self._list_source_keys(source)
        candidates = (
            entry for name in {"", *map(os.path.basename, keys)} for entry in self._sources_by_name.get(name, ())
        )
        return {
            project for path, project in candidates if keys & self._workspace.compute_once(self._list_source_keys, path)
        }

    def _list_source_keys(self, source: str) -> set[str]:
        """A .plcproj lists a file in any letter case, and possibly through a symbolic link."""
        return {variant.lower() for variant in self._workspace.list_path_variants(source)}

    def _find_instances_naming(self, stem: str) -> list[_LinkedInstance]:
        """Return the instances with a model path that a file named `stem` may match."""
        return [
            entry
            for entry in self._linked
            if any(
                stem.endswith(get_stem(path.tail)) if is_bare_suffix(path) else stem == get_stem(path.tail)
                for path in entry.instance.paths
            )
        ]

    @cached_property
    def _analysed_files(self) -> tuple[str, ...]:
        """The project files and the parsed source, from which the analysis concludes that a model has no caller."""
        return tuple(sorted({path for program in self._programs for path in (program.path, *program.parsed_files)}))

    @cached_property
    def _models_lacking_calls(self) -> list[str]:
        return [model for model, settings in self._model_settings.items() if self._may_lack_calls(model, settings)]

    @cached_property
    def _marked_files(self) -> frozenset[str]:
        return frozenset(path for program in self._programs for path in program.marked_files)

    @cached_property
    def _sources_by_name(self) -> dict[str, list[tuple[str, str]]]:
        """(source file, project) pairs by lower-case file name. Symbolic links, which match any name, have ""."""
        index: dict[str, list[tuple[str, str]]] = {}
        for program in self._programs:
            for path in program.files:
                name = "" if self._workspace.is_link(path) else os.path.basename(path).lower()
                index.setdefault(name, []).append((path, program.path))
        return index

    @cached_property
    def _model_files(self) -> list[str]:
        files = self._workspace.list_files(self._directory)
        return [make_relative_path(path) for path in files if path.lower().endswith(SUFFIXES)]

    @cached_property
    def _model_settings(self) -> dict[str, Settings]:
        return self._workspace.compute_once(collect_model_settings, self._directory, self._workspace)

    @cached_property
    def _resolver(self) -> ModelResolver:
        rank = partial(self._workspace.compute_once, self._rank_model_file)
        return ModelResolver(self._model_files, rank, self._workspace.find_binary_source)

    @cached_property
    def _by_model(self) -> dict[str, list[tuple[_LinkedInstance, str]]]:
        index: dict[str, list[tuple[_LinkedInstance, str]]] = {}
        for linked in self._linked:
            for model in linked.outcome.models:
                index.setdefault(self._workspace.get_identity(model), []).append((linked, model))
        return index

    @cached_property
    def _linked(self) -> list[_LinkedInstance]:
        if not any(program.instances for program in self._programs):
            return []
        linked = [
            _LinkedInstance(p, instance, self._resolver.resolve_instance(instance, p.path))
            for p in self._programs
            for instance in p.instances
        ]
        tables: dict[int, list[str]] = {}
        for model, settings in self._model_settings.items():
            for name in settings.plc_instances:
                named = [
                    link_index
                    for link_index, entry in enumerate(linked)
                    if _matches_instance_name(entry.instance.name, name)
                ]
                projects = find_nearest_paths(model, [linked[link_index].program.path for link_index in named])
                for link_index in named:
                    if linked[link_index].program.path in projects and self._rank_model_file(model):
                        tables.setdefault(link_index, []).append(model)
        for link_index, configured in tables.items():
            outcome = linked[link_index].outcome
            faults: list[PathFault] = [fault for fault in outcome.faults if not isinstance(fault, MissingModel)]
            definite_models = {model: True for model, is_definite in outcome.models.items() if is_definite}
            linked[link_index] = linked[link_index]._replace(
                outcome=ModelResolution(definite_models | dict.fromkeys(configured, True), faults, [], False)
            )
        return linked

    def _rank_model_file(self, path: str) -> int:
        if path.lower().endswith(".xml") and not may_be_model(path):
            return 0
        is_tccom_copy = _TCCOM_DIRECTORY in os.path.relpath(path, self._directory).lower()
        return 1 if is_tccom_copy or self._workspace.is_excluded(path) else 2


def _iter_instance_subjects(instance: PredictionInstance, outcome: ModelResolution) -> Iterator[FileSubject]:
    """Calls of an instance with a resolved model are omitted here: that model's check covers them."""
    yield from (FileSubject(fault.path.place.path, attach_instance(fault, instance)) for fault in outcome.faults)
    if not outcome.models:
        yield from (
            FileSubject(site.place.path, attach_instance(Call(instance, site), instance)) for site in instance.calls
        )


def _add_project(program: PlcProgram, records: Iterable[Coverage]) -> Iterator[Coverage]:
    return (record._replace(parameters={**record.parameters, "project": program.path}) for record in records)


def _is_merged(model: str) -> bool:
    """Return True if the XML file `model` may have several engines."""
    try:
        return decode_text(read_bytes(model)).count("<Parameters") > 1
    except UsageError:  # the check reports the read error
        return False


def _matches_instance_name(instance: str, name: str) -> bool:
    """The name of an array or an enclosing function block matches all instances in it."""
    return bool(re.match(rf"{re.escape(name.replace(' ', ''))}(?:$|[.\[])", instance.replace(" ", ""), re.IGNORECASE))
