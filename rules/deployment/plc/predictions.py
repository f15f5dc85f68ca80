"""Rules on the counts, data types and IDs that are passed to a prediction."""

from bmllint import rule
from bmllint.plugin import format_count, format_list, format_suggestion, quote_text
from bmllint.plugin.plc import DATA_TYPES, Call, ModelCall

from ...common import ERROR, INFERRED, MANUAL, Findings
from .messages import format_alternatives, make_argument_finding

_FLOAT_TYPES = [60, 70]  # E_MLLDT_FP32_REAL and E_MLLDT_FP64_LREAL


@rule("PLC010", "call-dimensions", ERROR, evidence=INFERRED)
def check_call_dimensions(call: ModelCall) -> Findings:
    """Predict must be given the model's numbers of inputs and outputs.

    Why: With another count the prediction fails or uses the wrong values. Both counts are elements, not bytes.
    Example: nDataInpDim := 1 for a model with 14 inputs
    Cure: Pass the model's count, or load the model that the program was written for.
    """
    for parameter, noun, verb, model_verb, dimension in (
        ("nDataInpDim", "input", "passes", "takes", call.model.inputs),
        ("nDataOutDim", "output", "expects", "gives", call.model.outputs),
    ):
        argument = call.argument(parameter)
        if (counts := argument.values) and dimension and dimension.size not in counts:
            stated = format_count(counts[0], noun) if len(counts) == 1 else f"{format_alternatives(counts)} {noun}s"
            message = f"{call.instance} {verb} {stated}, but {call.model_path} {model_verb} {dimension.size}"
            help_text = f"pass {dimension.size}, or load the model that this program was written for"
            if counts[0] in (4 * dimension.size, 8 * dimension.size):
                help_text += f"; {parameter} counts elements, not bytes"
            yield make_argument_finding(argument, message, help_text, (dimension.place, "declared here"))


@rule("PLC013", "call-data-type", ERROR, evidence=MANUAL)
def check_call_data_type(call: ModelCall) -> Findings:
    """Predict must state a data type that the engine takes.

    Why: A tree regressor takes only REAL and LREAL. No engine takes an undefined type.
    Example: fmtDataInpType := ETcMllDataType.E_MLLDT_INT16_INT for a random forest
    Cure: Use a buffer of REAL or LREAL, and state that type.
    """
    family = call.model.family
    accepted, reason = [number for number in DATA_TYPES if number], "takes no such type"
    if family and not (family.takes_integers or call.model.unsupported_layout):
        accepted, reason = _FLOAT_TYPES, f"is a {family.title}, which takes only REAL and LREAL"
    for parameter in ("fmtDataInpType", "fmtDataOutType"):
        argument = call.argument(parameter)
        if argument.values and not any(number in accepted for number in argument.values):
            names = tuple(DATA_TYPES[number].name if number in DATA_TYPES else number for number in argument.values)
            message = (
                f"{call.instance} passes {format_alternatives(names)} as {parameter}, but {call.model_path} {reason}"
            )
            help_text = "use a buffer of REAL with E_MLLDT_FP32_REAL, or one of LREAL with E_MLLDT_FP64_LREAL"
            yield make_argument_finding(
                argument, message, help_text, (call.model.node.at("modelName"), "declared here")
            )


@rule("PLC014", "call-engine", ERROR, evidence=MANUAL)
def check_call_engine(call: ModelCall) -> Findings:
    """The engine that a call names by ID or by reference must exist.

    Why: The call fails on the PLC. IDs start at 0, and a file with one engine has no reference.
    Example: nEngineId := 2 for a file with two engines
    Cure: Correct the ID or the reference, or merge the missing engine into the file.
    """
    model = call.model
    slots = list(model.addresses.values())
    if not slots or len(slots) < len(model.parameters):  # another rule says why the engines cannot be told apart
        return
    related = (model.distributor.node if model.distributor else model.parameters[0].node).at(), "declared here"
    ids, argument = [slot.id for slot in slots], call.argument("nEngineId")
    if argument.values and not any(number in ids for number in argument.values):
        has = f"only the ID {ids[0]}" if len(ids) == 1 else f"the IDs {format_list(ids)}"
        message = (
            f"{call.instance} calls engine {format_alternatives(argument.values)}, but {call.model_path} has {has}"
        )
        yield make_argument_finding(argument, message, "IDs start at 0", related)
    references, argument = [slot.reference for slot in slots if slot.reference], call.argument("sEngineRef")
    if argument.values and not any(reference in references for reference in argument.values):
        message = (
            f"{call.instance} asks for the engine {format_alternatives(tuple(map(quote_text, argument.values)))}, "
            f"which {call.model_path} does not have{format_suggestion(argument.values[0], references)}"
        )
        help_text = (
            f"its references are {format_list(map(quote_text, references))}" if references else "it has no references"
        )
        yield make_argument_finding(
            argument, message, help_text if references else f"{help_text}; call Predict with an ID", related
        )


@rule("PLC015", "call-concurrency", ERROR, evidence=MANUAL)
def check_call_concurrency(call: Call) -> Findings:
    """nConcurrencyId must be below MaxConcurrency.

    Why: Configure prepares for as many callers as MaxConcurrency says. That is 1 unless the program sets it.
    Example: nConcurrencyId := 1, while nothing sets MaxConcurrency
    Cure: Count the callers from 0, or raise stPredictionParameter.MaxConcurrency before Configure.
    """
    argument, setting = call.argument("nConcurrencyId"), call.max_concurrency
    limits = setting.values if setting else (1,)
    if argument.values and limits and (lowest := min(argument.values)) >= max(limits):
        message = (
            f"{call.instance} passes the concurrency ID {format_alternatives(argument.values)}, "
            f"but its MaxConcurrency is {max(limits)}{'' if setting else ', the default'}"
        )
        help_text = f"IDs start at 0; for this one, set stPredictionParameter.MaxConcurrency to {lowest + 1}"
        yield make_argument_finding(argument, message, help_text, *(setting.origins[:1] if setting else ()))
