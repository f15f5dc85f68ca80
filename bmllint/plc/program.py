"""Analyses one PLC project and summarizes each FB_MllPrediction instance in it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bmllint.core.directory_cache import DirectoryCache
from bmllint.diagnostics.finding import Span
from bmllint.plc.analysis.analyzer import Analyzer
from bmllint.plc.analysis.instance_summary import CHECKED_METHODS
from bmllint.plc.analysis.queries import AnalysisLimitError
from bmllint.plc.analysis.summary import collect_wrapper_names, summarize_instances
from bmllint.plc.call_sites import PlcProgram, PredictionInstance, UnreadableSource
from bmllint.plc.coverage import PlcReason, make_unchecked_record
from bmllint.plc.syntax.libraries import LibraryGraph
from bmllint.plc.syntax.library_stubs import PREDICTION_BLOCK
from bmllint.plc.syntax.project import PlcProject
from bmllint.plc.syntax.twincat_xml import SourceFile

_MODEL_SUFFIX = re.compile(rb"\.(?:xml|bml)'")
_STEM_DELIMITER = re.compile(rb"[\\/'\"\n]")
_COMMENT_MARKER = "bmllint"
_MAX_STEM_LENGTH = 255  # the capacity of MlModelFilepath


def read_program(path: str, directory_cache: DirectoryCache, graph: LibraryGraph | None = None) -> PlcProgram:
    """Analyse the application `path` together with the library projects that `graph` resolves for it."""
    graph = graph or LibraryGraph((), directory_cache)
    project = PlcProject(graph.get_project(path), graph)
    program = _add_unread_source(_analyse_project(project), project)
    return program._replace(
        parsed_files=frozenset((*project.parsed_files, *(index.path for index in project.indexes))),
        missing_files=frozenset(project.unreadable_files),
        marked_files=frozenset(path for index in project.indexes for path in index.find_files(_COMMENT_MARKER)),
    )


def read_programs(paths: Sequence[str], directory_cache: DirectoryCache, graph: LibraryGraph) -> list[PlcProgram]:
    """Analyse each application in `paths`, and then whatever no application uses of each library in `paths`."""
    projects = list(map(graph.get_project, paths))
    libraries = graph.find_libraries(projects)
    programs = [read_program(project.path, directory_cache, graph) for project in projects if project not in libraries]
    overridden = {
        library
        for project in projects
        for reference, library in graph.resolve_references(project)
        if reference.overrides
    }
    # A client has a larger closure than its libraries, so it comes first.
    for library in sorted(libraries, key=lambda library: (-len(graph.list_closure(library)), library.path)):
        program = read_program(library.path, directory_cache, graph)
        entry_points = {key for task in library.tasks for key in task.programs}
        has_defaults = overridden.isdisjoint(graph.list_closure(library))
        client_names = _index_instance_names(programs)
        instances = [
            instance
            for instance in program.instances
            if instance.name.lower().partition(".")[0] in entry_points
            or (has_defaults and not _is_instantiated(instance, client_names))
        ]
        if instances or program.unreadable:
            programs.append(program._replace(instances=instances, unchecked=program.unchecked if instances else ()))
    return programs


def _list_source_spans(instance: PredictionInstance) -> list[tuple[str, Span]]:
    locations = (*(site.place for site in instance.calls), *(path.place for path in instance.paths))
    return [(location.path, location.span) for location in locations]


def _index_instance_names(programs: Sequence[PlcProgram]) -> dict[tuple[str, Span], set[str]]:
    """Return the names of the instances of each call and of each path assignment."""
    names: dict[tuple[str, Span], set[str]] = {}
    for instance in (instance for program in programs for instance in program.instances):
        for span in _list_source_spans(instance):
            names.setdefault(span, set()).add(instance.name)
    return names


def _is_instantiated(instance: PredictionInstance, client_names: Mapping[tuple[str, Span], set[str]]) -> bool:
    """Return True if a client has an instance with the same code and member path, or if `instance` has no code."""
    member_path, spans = f".{instance.name.partition('.')[2]}", _list_source_spans(instance)
    return not spans or any(name.endswith(member_path) for span in spans for name in client_names.get(span, ()))


def _analyse_project(project: PlcProject) -> PlcProgram:
    path, files = project.path, project.files
    if not project.find_files_with_name(PREDICTION_BLOCK):
        return PlcProgram(path, files)
    if manifest_error := project.application.manifest.unreadable:
        return PlcProgram(path, files, (), [manifest_error], model_names=_find_model_names(project))
    try:
        analyzer = Analyzer(project)
        instances, unchecked = summarize_instances(analyzer)
        unreadable = list(_iter_unreadable_sources(analyzer))
    except AnalysisLimitError, RecursionError:
        reason = "it is too large or too deeply nested for the analysis"
        unreadable = [UnreadableSource(reason, SourceFile(path, "").get_location(0, 0), True)]
        return PlcProgram(path, files, (), unreadable, model_names=_find_model_names(project))
    names = _find_model_names(project) if unreadable else frozenset()
    return PlcProgram(path, files, instances, unreadable, unchecked, names)


def _iter_unreadable_sources(analyzer: Analyzer) -> Iterator[UnreadableSource]:
    """Yield one entry per parsed file that has a syntax error in code that may contain a call."""
    if not (faults := [skipped for skipped in analyzer.project.iter_skipped_code() if skipped.is_syntax_error]):
        return
    names = "|".join(map(re.escape, (PREDICTION_BLOCK, "mlmodelfilepath", *collect_wrapper_names(analyzer))))
    methods = "|".join(method.key for method in CHECKED_METHODS)
    call = re.compile(rf"\b(?:{names})\b|\.\s*(?:{methods})\b")
    reported = set()
    for skipped in faults:
        if skipped.location.path not in reported and call.search(skipped.words):
            reported.add(skipped.location.path)
            yield UnreadableSource(skipped.reason, skipped.location)


def _add_unread_source(program: PlcProgram, project: PlcProject) -> PlcProgram:
    """Add what may hide a call. A POU that cannot be opened is a finding if Tc3_MLL is used without any call."""
    uses_library = bool(program.instances) or any(index.manifest.references_library for index in project.indexes)
    is_suspect = uses_library and not any(instance.calls for instance in program.instances)
    unreadable, unchecked = list(program.unreadable), list(program.unchecked)
    for path, reason in (project if uses_library else project.application).unreadable_files.items():
        if is_suspect and path.lower().endswith(".tcpou"):
            unreadable.append(UnreadableSource(reason, SourceFile(path, "").get_location(0, 0)))
        else:
            unchecked.append(make_unchecked_record(PlcReason.UNREADABLE_FILE, path, cause=reason))
    for path, reason in project.unsupported_files.items() if uses_library else ():
        if not any(source.place.path == path for source in unreadable):
            unchecked.append(make_unchecked_record(PlcReason.UNREADABLE_FILE, path, cause=reason))
    # An application need not use the wrapper that one of its libraries offers.
    has_wrapper = project.find_files_with_name(PREDICTION_BLOCK)
    expects_instance = project.application.manifest.references_library if has_wrapper else uses_library
    if expects_instance and not (program.instances or unreadable or program.unchecked):
        unchecked.append(make_unchecked_record(PlcReason.NO_INSTANCE))
    return program._replace(unreadable=unreadable, unchecked=unchecked)


def _find_model_names(project: PlcProject) -> frozenset[str]:
    # Search for the suffix first: a pattern that starts with the stem backtracks 255 times at every offset.
    stems = (
        _STEM_DELIMITER.split(content[max(suffix.start() - _MAX_STEM_LENGTH, 0) : suffix.start()])[-1]
        for content in project.get_contents()
        for suffix in _MODEL_SUFFIX.finditer(content)
    )
    return frozenset(stem.decode(errors="replace") for stem in stems if stem)
