"""Mandatory tags and attributes: missing, repeated, misplaced, unknown or misspelt."""

import re

from bmllint import Edit, Finding, Model, rename, rule, set_value
from bmllint.plugin import find_closest_match, format_list, quote_text, truncate_text
from bmllint.plugin.xml import (
    Misnumbered,
    MisplacedElement,
    MissingAttribute,
    MissingElement,
    MisspeltName,
    OutOfOrder,
    RepeatedElement,
    SchemaViolation,
    StrayText,
    UnknownKeyword,
    UnknownName,
)

from ..common import ERROR, INFERRED, MANUAL, OBSERVED, WARNING, Findings, format_name, format_tag


@rule("TAG001", "missing-element", ERROR, evidence=MANUAL, blocking=True)
def check_missing_element(error: MissingElement) -> Findings:
    """Every mandatory element must be present.

    Why: The engine cannot be built without it.
    Example: <MachineLearningModel> without <Configuration>
    Cure: Export the model again, or restore the element from git.
    """
    yield Finding(f"{format_tag(error.parent)} is missing the element <{error.name}>", error.parent)


@rule("TAG002", "missing-attribute", ERROR, evidence=MANUAL, blocking=True)
def check_missing_attribute(error: MissingAttribute) -> Findings:
    """Every mandatory attribute must be present.

    Why: The PLC needs this value to build the engine.
    Example: <MlpLayer1 int_numNeurons="8"/> without str_activationFunction
    Cure: Export the model again, or restore the attribute from git.
    """
    yield Finding(f"{format_tag(error.parent)} is missing the attribute {error.name}", error.parent)


@rule("TAG003", "repeated-element", ERROR, evidence=MANUAL, blocking=True)
def check_repeated_element(error: RepeatedElement) -> Findings:
    """Only Parameters may occur more than once.

    Why: It is not known which of the two the PLC would use.
    Example: Two <Configuration> elements, after two files were pasted together
    Cure: Keep the right one. To combine models, merge them with the Model Manager.
    """
    yield Finding(f"<{error.name}> occurs more than once", error.location, [(error.first, "the first occurrence")])


@rule("TAG004", "misplaced-element", ERROR, evidence=MANUAL, blocking=True)
def check_misplaced_element(error: MisplacedElement) -> Findings:
    """An element must be inside the right parent element.

    Why: The PLC may not find it anywhere else. The model would then run without it, for example without scaling.
    Example: <IOModification> directly inside <MachineLearningModel>
    Cure: Move it into the element that the message names.
    """
    yield Finding(
        f"{format_tag(error.location)} is misplaced: it belongs directly inside {error.expected_parent}", error.location
    )


def _build_unknown_name_finding(error: UnknownName, kind: str) -> Finding:
    help_text = f"expected here: {format_list(error.expected)}" if error.expected else None
    owner = f" of {format_tag(error.location)}" if error.location.attribute else " at this location"
    message = f"{format_name(error.location)} is not a known {kind}{owner}"
    return Finding(message, error.location, help=help_text or "your own data belongs in <CustomAttributes>")


@rule("TAG005", "unknown-element", ERROR, evidence=MANUAL, blocking=True)
def check_unknown_element(error: UnknownName) -> Findings:
    """Outside CustomAttributes, only the format's own elements may occur.

    Why: The content of such an element has no effect on the model.
    Example: <Notes> inside <MachineLearningModel>
    Cure: Remove it, or move it into CustomAttributes.
    """
    if not error.location.attribute:
        yield _build_unknown_name_finding(error, "element")


@rule("TAG006", "unknown-attribute", ERROR, evidence=OBSERVED)
def check_unknown_attribute(error: UnknownName) -> Findings:
    """Outside CustomAttributes, only the format's own attributes may occur.

    Why: It has no known effect on the model.
    Example: <Configuration fp64_dropout="0.1" ...>
    Cure: Remove it, or move it into CustomAttributes.
    """
    if error.location.attribute:
        yield _build_unknown_name_finding(error, "attribute")


@rule("TAG007", "misspelt-name", ERROR, evidence=MANUAL, blocking=True)
def check_misspelt_name(error: MisspeltName) -> Findings:
    """Tags and attributes must be spelt exactly.

    Why: The PLC does not know a misspelt name. Two tags are misspelt in the headings of Beckhoff's manual.
    Example: <AuxilliarySpecifications>, <Paramaters>
    Cure: Use the spelling in the message. --fix does this if the correction is unambiguous.
    """
    correction = error.correction if error.location.attribute else f"<{error.correction}>"
    if error.certain:
        yield Finding(
            f"{format_name(error.location)} is misspelt: write {correction}",
            error.location,
            fix=rename(error.location, error.correction),
        )
    else:
        yield Finding(f"{format_name(error.location)} is unknown here; did you mean {correction}?", error.location)


@rule("TAG008", "unusual-order", WARNING, evidence=INFERRED)
def check_unusual_order(error: OutOfOrder) -> Findings:
    """Elements should come in the order that the exporters write.

    Why: Every known file has this order. It is not known whether the PLC loads a file with another order.
    Example: <Parameters> before <Configuration>, or <Row2> before <Row1>
    Cure: Restore the usual order.
    """
    message = f"{format_tag(error.location)} usually comes before {format_tag(error.after)}"
    yield Finding(message, error.location, [(error.after, "comes first here")])


@rule("TAG009", "missing-root", WARNING, evidence=INFERRED)
def check_missing_root(model: Model) -> Findings:
    """The model should be inside MLlib_XML_File.

    Why: The manual prints models without it, but every exporter writes it.
    Example: A file that starts with <MachineLearningModel>
    Cure: Wrap the model in <MLlib_XML_File>.
    """
    if model.root is model.node:
        yield Finding("<MachineLearningModel> is not inside the root element <MLlib_XML_File>", model.node.at())


@rule("TAG010", "stray-text", ERROR, evidence=OBSERVED)
def check_stray_text(error: StrayText) -> Findings:
    """Between tags there may only be white space.

    Why: The format keeps all data in attributes. Other text comes from a bad merge, a lost "<" or pasting.
    Example: ======= between two rows, or an indent of no-break spaces
    Cure: Remove the text. --fix replaces no-break spaces.
    """
    if not error.text.replace("\u200b", "").strip():
        message = f"there is a no-break or other special space (U+{ord(error.text[0]):04X}) between tags"
        replace_spaces = Edit(error.location, lambda old: re.sub(r"[^\x00-\x7f]", " ", old))
        if not error.custom:
            yield Finding(
                message,
                error.location,
                help="it comes from text that was pasted from a web page or Word",
                fix=[replace_spaces],
            )
    elif not error.custom:
        yield Finding(f"there is text between tags: {quote_text(error.text)}", error.location)


@rule("TAG011", "schema", ERROR, evidence=OBSERVED, blocking=True)
def check_schema(error: SchemaViolation) -> Findings:
    """The file must match the XSD. This rule reports what no other rule has, such as a count below its minimum.

    Why: No engine can be built with no layers, no inputs or a negative degree.
    Example: <MlpLayer1 int_numNeurons="0" .../>
    Cure: Export the model again.
    """
    yield Finding(error.message, error.location)


@rule("TAG012", "unknown-keyword", ERROR, evidence=OBSERVED, blocking=True)
def check_unknown_keyword(error: UnknownKeyword) -> Findings:
    """Activations, kernels and types must be among the known ones.

    Why: The PLC cannot compute any other.
    Example: str_activationFunction="ACT_FN_GELU"
    Cure: Correct the spelling, or train with a supported function. --fix corrects letter case.
    """
    message = f"{format_name(error.location)} is {quote_text(error.text)}"
    case_matches = [word for word in error.keywords if word.lower() == error.text.strip().lower()]
    if len(error.keywords) == 1 or case_matches:
        word = (case_matches or error.keywords)[0]
        yield Finding(
            f'{message}, but must be "{word}"',
            error.location,
            fix=set_value(error.location, word) if case_matches else (),
        )
        return
    suffix_matches = [word for word in error.keywords if word.endswith(f"_{error.text.upper()}")]
    suggestion = suffix_matches[0] if suffix_matches else find_closest_match(error.text, error.keywords, 0.85)
    hint = f'; did you mean "{suggestion}"?' if suggestion else ""
    yield Finding(
        f"{message}, which is unknown{hint}", error.location, help=f"known: {format_list(error.keywords, 20)}"
    )


def build_numbering_finding(error: Misnumbered) -> Finding:
    actual, expected = truncate_text(error.actual), f"{error.stem}{error.expected}"
    if error.duplicate:
        return Finding(
            f"{actual} occurs twice, and {expected} belongs here",
            error.location,
            [(error.duplicate, "the other occurrence")],
        )
    return Finding(f"{expected} is missing or misnumbered: found {actual} instead", error.location)


@rule("TAG013", "numbering", ERROR, evidence=OBSERVED, blocking=True)
def check_numbering(error: Misnumbered) -> Findings:
    """Rows and layers count from 1, and trees from 0, without gaps or repeats.

    Why: Their numbers say where they belong. A gap usually means that a line was lost.
    Example: <Row1 .../><Row3 .../>
    Cure: Export the model again, or restore the lost line from git.
    """
    if error.stem != "Engine":
        yield build_numbering_finding(error)
