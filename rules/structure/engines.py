"""Engine IDs and the naming of merged files."""

from bmllint import Distributor, Finding, Model, Node, Parameters, rule
from bmllint.plugin import format_count, format_suggestion, quote_text
from bmllint.plugin.xml import Misnumbered

from ..common import ERROR, INFERRED, MANUAL, WARNING, Findings, describe_plc_string_overflow, format_tag
from ..format.tags import build_numbering_finding


@rule("ENG001", "engine-numbering", ERROR, evidence=MANUAL, blocking=True)
def check_engine_numbering(parse_error: Misnumbered) -> Findings:
    """Engine IDs start at 0 and increase by 1.

    Why: EngineN is ID N, which the PLC program passes to Predict. A gap or a repeat leaves an ID without its engine.
    Example: <Engine0 .../><Engine2 .../>
    Cure: Merge the models again.
    """
    if parse_error.stem == "Engine":
        yield build_numbering_finding(parse_error)._replace(help="engine IDs start at 0 and increase by 1")


@rule("ENG002", "engine-count", ERROR, evidence=MANUAL, blocking=True)
def check_engine_count(distributor: Distributor) -> Findings:
    """engine_count must equal the number of Engine entries and of Parameters.

    Why: The file contradicts itself about which IDs exist.
    Example: int64_engine_count="3" above Engine0 and Engine1
    Cure: Merge the models again.
    """
    node = distributor.node
    declared, entries, parameters = node.get("engine_count"), len(node.numbered), len(distributor.parameters)
    # If the entry and Parameters counts differ, the name rules report the missing one.
    if declared is not None and node.in_sequence and declared != entries and declared != parameters:
        yield Finding(
            f"engine_count is {declared:,}, but there are {format_count(entries, 'Engine entry', 'Engine entries')} "
            f"and {parameters:,} Parameters",
            node.at("engine_count"),
        )


def _has_name(parameters: Parameters) -> bool:
    return parameters.full_name is not None


def _find_orphaned_parameters(distributor: Distributor) -> list[Parameters]:
    listed = {entry.get("engine_name") for entry in distributor.entries}
    return [p for p in distributor.parameters if p.merge_name and p.merge_name not in listed]


def _find_dangling_entries(distributor: Distributor) -> list[Node]:
    names = {parameters.merge_name for parameters in distributor.parameters} | {None}
    names -= {""}
    return [entry for entry in distributor.entries if entry.get("engine_name") not in names]


def _has_unique_names(distributor: Distributor) -> bool:
    names = [parameters.merge_name for parameters in distributor.parameters]
    return all(names) and len(set(names)) == len(names) and distributor.parameters_complete


@rule("ENG003", "engine-without-id", ERROR, evidence=MANUAL, blocking=True)
def check_engine_without_id(distributor: Distributor) -> Findings:
    """Every Parameters of a merged file needs an Engine entry.

    Why: Without an entry the engine has no ID, and the PLC cannot call it.
    Example: Parameters named ...::merge2, but only Engine0 and Engine1
    Cure: Merge the models again.
    """
    node, orphans = distributor.node, _find_orphaned_parameters(distributor)
    listed = [entry.get("engine_name") for entry in distributor.entries]
    is_reported_elsewhere = not node.in_sequence or None in listed or len(set(listed)) < len(listed)
    for parameters in [] if is_reported_elsewhere else orphans[len(_find_dangling_entries(distributor)) :]:
        message = f"no Engine entry names {quote_text(parameters.merge_name or '')}, so these Parameters have no ID"
        yield Finding(message, parameters.node.at("engine"), [(node.at("engine_count"), "the entries are here")])


@rule("MRG001", "engine-name-form", ERROR, evidence=MANUAL, blocking=True)
def check_engine_name_form(model: Model) -> Findings:
    """Engines are named type::name in a merged file, and by their plain type otherwise.

    Why: The distributor finds each engine by that name.
    Example: str_engine="mlp_fp32_engine:merge0"
    Cure: Write two colons between the type and the name. A single engine has neither a name nor a distributor.
    """
    for parameters in filter(_has_name, model.parameters):
        if model.distributor and not parameters.merge_name:
            fault = ", but a merged file needs the form type::name"
        elif len(model.parameters) == 1 and not model.distributor and parameters.merge_name is not None:
            fault = " as in a merged file, but there is no <IODistributor>"
        else:
            continue
        yield Finding(
            f"the engine is named {quote_text(parameters.full_name or '')}{fault}", parameters.node.at("engine")
        )


@rule("MRG002", "distributor-name", ERROR, evidence=MANUAL)
def check_distributor_name(model: Model) -> Findings:
    """The distributor is named multi_engine_io_distributor::TYPE-merge.

    Why: This is the only distributor that the manual describes.
    Example: str_distributor="multi_engine_io_distributor"
    Cure: Use the name in the message.
    """
    if model.distributor and (actual := model.distributor.node.get("distributor")) is not None:
        node = model.distributor.node
        types = [type_name for type_name in (_get_engine_type(model), node.get("engine_type")) if type_name]
        names = [f"multi_engine_io_distributor::{type_name}-merge" for type_name in types]
        if names and actual not in names:
            yield Finding(
                f"the distributor is named {quote_text(actual)}, not {quote_text(names[0], 90)}", node.at("distributor")
            )


def _get_engine_type(model: Model) -> str | None:
    if model.family and not model.unsupported_layout:
        return model.family.engine_type
    return next((parameters.engine_type for parameters in model.parameters if parameters.merge_name), None)


@rule("MRG003", "distributor-type", ERROR, evidence=MANUAL, blocking=True)
def check_distributor_type(model: Model) -> Findings:
    """The distributor's engine_type must be the type of its engines.

    Why: Each engine is looked up as engine_type::engine_name.
    Example: str_engine_type="svm_fp64_engine" above MLP engines
    Cure: Merge the models again.
    """
    actual = model.distributor.node.get("engine_type") if model.distributor else None
    if model.distributor is None or actual is None:
        return
    # MOD002 reports wrong engine types in a known family.
    expected = _get_engine_type(model) if model.family and not model.unsupported_layout else actual
    others = [p for p in model.parameters if p.merge_name and p.engine_type != actual]
    if others and (actual != expected or model.unsupported_layout):
        message = f"engine_type is {quote_text(actual)}, but the engine's type is {quote_text(others[0].engine_type)}"
        yield Finding(message, model.distributor.node.at("engine_type"), [(others[0].node.at("engine"), "the engine")])


@rule("MRG004", "dangling-engine", ERROR, evidence=MANUAL, blocking=True)
def check_dangling_engine(distributor: Distributor) -> Findings:
    """Every Engine entry must name Parameters that exist.

    Why: Otherwise there is no engine for its ID.
    Example: str_engine_name="merge7" in a file with merge0 and merge1
    Cure: Merge the models again.
    """
    if not _has_unique_names(distributor):
        return
    orphans = _find_orphaned_parameters(distributor)
    for index, entry in enumerate(_find_dangling_entries(distributor)):
        name, candidates = entry.get("engine_name"), orphans[index : index + 1]
        hint = format_suggestion(name, [p.merge_name or "" for p in candidates], 0)
        related = [(p.node.at("engine"), "no Engine entry has this name") for p in candidates]
        yield Finding(
            f"{format_tag(entry.at())} names {quote_text(name)}, but no Parameters have that name{hint}",
            entry.at("engine_name"),
            related,
        )


def _report_duplicates(nodes: list[tuple[Node, str | None]], attribute: str, description: str) -> Findings:
    first: dict[str, Node] = {}
    for node, value in nodes:
        if value and first.setdefault(value, node) is not node:
            related = [(first[value].at(attribute), "first used here")]
            yield Finding(f"{description} {quote_text(value)} is used twice", node.at(attribute), related)


@rule("MRG005", "repeated-engine-name", ERROR, evidence=MANUAL, blocking=True)
def check_repeated_engine_name(distributor: Distributor) -> Findings:
    """No two Parameters, and no two Engine entries, may have the same name.

    Why: Two IDs would run one engine, and another engine could not be reached.
    Example: Engine0 and Engine1 both have str_engine_name="merge0".
    Cure: Merge the models again.
    """
    yield from _report_duplicates([(p.node, p.merge_name) for p in distributor.parameters], "engine", "the engine name")
    yield from _report_duplicates(
        [(e, e.get("engine_name")) for e in distributor.entries], "engine_name", "the engine name"
    )


@rule("MRG006", "repeated-reference", ERROR, evidence=MANUAL, blocking=True)
def check_repeated_reference(distributor: Distributor) -> Findings:
    """No two engines may have the same reference.

    Why: PredictRef and GetEngineIdFromRef map a reference to one engine.
    Example: Engine0 and Engine1 both have str_reference="left".
    Cure: Give each engine its own reference.
    """
    return _report_duplicates(
        [(entry, entry.get("reference")) for entry in distributor.entries], "reference", "the reference"
    )


@rule("MRG007", "missing-distributor", ERROR, evidence=MANUAL, blocking=True)
def check_missing_distributor(model: Model) -> Findings:
    """Several Parameters need an IODistributor.

    Why: Only the distributor gives them IDs.
    Example: Two <Parameters> and no <IODistributor>
    Cure: Merge the models with the Model Manager, or remove the extra Parameters.
    """
    if len(model.parameters) > 1 and model.distributor is None:
        message = f"there are {len(model.parameters):,} Parameters, but no <IODistributor> to give them IDs"
        yield Finding(message, model.parameters[1].node.at(), [(model.parameters[0].node.at(), "the first one")])


@rule("MRG008", "unusual-engine-name", WARNING, evidence=INFERRED)
def check_unusual_engine_name(model: Model) -> Findings:
    """EngineN is usually named mergeN.

    Why: The file is consistent, but no known tool writes these names. If two names are swapped, so are their IDs.
    Example: <Engine0 str_engine_name="merge1" .../>
    Cure: Make sure that each ID runs the engine you mean, or merge the models again.
    """
    distributor = model.distributor
    if (
        distributor
        and distributor.node.in_sequence
        and len(model.addresses) == len(distributor.entries) == len(model.parameters)
    ):
        unusual_entries = [entry for entry in distributor.entries if entry.get("engine_name") != f"merge{entry.number}"]
        if unusual_entries:
            first = unusual_entries[0]
            message = (
                f'{format_tag(first.at())} is named {quote_text(first.get("engine_name"))}, not "merge{first.number}"'
            )
            yield Finding(
                message,
                unusual_entries[0].at("engine_name"),
                [(e.at("engine_name"), "also here") for e in unusual_entries[1:]],
            )


@rule("MRG009", "long-reference", WARNING, evidence=INFERRED)
def check_long_reference(distributor: Distributor) -> Findings:
    """A reference should have at most 255 bytes.

    Why: The PLC passes it in a string of 255 bytes, so a longer one can never match.
    Example: str_reference="..." with 300 characters
    Cure: Shorten it.
    """
    for entry in distributor.entries:
        if excess := describe_plc_string_overflow(entry.get("reference") or ""):
            yield Finding(f"the reference {excess}", entry.at("reference"))
