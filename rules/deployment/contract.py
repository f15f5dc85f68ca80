"""Checks a model against the interface that the [[models]] tables declare for the PLC program."""

from bmllint import AnyModel, Context, Finding, rule
from bmllint.plugin import UnmatchedTable, format_count, format_list, format_suggestion, quote_text

from ..common import ERROR, INFERRED, MANUAL, Findings


@rule("PLC001", "contract-family", ERROR, evidence=MANUAL)
def check_contract_family(model: AnyModel, context: Context) -> Findings:
    """The model must be of the family that its [[models]] table states.

    Why: The families differ in licence, precision and cycle time. An MLP needs TF3810, the others TF3800.
    Example: family = "svm" for an MLP
    Cure: Deliver the expected kind of model, or change the PLC project and the table together.
    """
    for contract in context.settings.contracts:
        model_name = model.node.get("modelName")
        actual = model.family.key if model.family else model_name
        if contract.family and actual is not None and actual != contract.family:
            licence = f"needs the licence {model.family.licence} and " if model.family else ""
            message = (
                f"the model's family is {quote_text(actual)}, but the PLC expects {quote_text(contract.family)}; "
                f"this one {licence}runs another engine than the PLC program was built and timed for"
            )
            yield Finding(message, model.node.at("modelName"), help=f"stated in {contract.origin}")


@rule("PLC002", "contract-dimensions", ERROR, evidence=MANUAL)
def check_contract_dimensions(model: AnyModel, context: Context) -> Findings:
    """The model must have the numbers of inputs and outputs that its [[models]] table states.

    Why: The PLC program passes arrays of a fixed size to Predict.
    Example: inputs = 2 for a model with 3 inputs
    Cure: Train with the expected signals, or change the PLC program and the table together.
    """
    for contract in context.settings.contracts:
        for noun, expected, actual in (
            ("input", contract.inputs, model.inputs),
            ("output", contract.outputs, model.outputs),
        ):
            help_text = f"stated in {contract.origin}"
            if expected is not None and actual and actual.size != expected:
                message = (
                    f"the model has {format_count(actual.size, noun)}, but the PLC expects {expected:,}; "
                    f"the {noun} array that it passes to Predict would not fit"
                )
                yield Finding(message, actual.place, help=help_text)
            elif expected is not None and not actual and model.unsupported_layout:
                message = f"the PLC expects {format_count(expected, noun)}, which cannot be confirmed for this layout"
                yield Finding(message, model.unsupported_layout[1], help=f"remove {noun}s from {contract.origin}")


@rule("PLC003", "contract-engines", ERROR, evidence=MANUAL)
def check_contract_engines(model: AnyModel, context: Context) -> Findings:
    """The engines must have the references that the [[models]] table states, in ID order.

    Why: The PLC program calls engines by ID or by reference. After a swap it runs the wrong model without any error.
    Example: engines = ["left", "right"] for a file that has right, left
    Cure: Merge the models again in the expected order, or change the PLC program and the table together.
    """
    if not (context.settings.contracts or context.settings.per_engine):
        return
    entries = model.distributor.entries if model.distributor else ()
    actual = [entry.get("reference") or "" for entry in entries] or [""]
    fallback_location = (model.distributor.node if model.distributor else model.node).at()
    reported = set()
    for contract in context.settings.contracts:
        expected, help_text = contract.engines, f"stated in {contract.origin}"
        for engine_id, reference in enumerate(expected or ()):
            if actual[engine_id : engine_id + 1] == [reference]:
                continue
            reported.add(reference)
            location = entries[engine_id].at("reference") if engine_id < len(entries) else fallback_location
            if reference and reference in actual:
                effect = f"it has ID {actual.index(reference)}; Predict with ID {engine_id} would not run it"
            else:
                effect = "the model has no such engine; PredictRef would not find it"
            yield Finding(
                f"the PLC expects the engine {quote_text(reference)} at ID {engine_id}, but {effect}",
                location,
                help=help_text,
            )
        if expected and len(actual) > len(expected) and actual[: len(expected)] == list(expected):
            message = f"the model has {len(actual):,} engines, but the PLC expects {len(expected):,} and calls no more"
            yield Finding(message, entries[len(expected)].at(), help=help_text)
    for reference in context.settings.per_engine:
        if reference not in actual and reference not in reported:
            hint = format_suggestion(reference, filter(None, actual))
            yield Finding(
                f"the configuration has checks for the engine {quote_text(reference)}, which the model lacks{hint}",
                fallback_location,
            )


@rule("PLC004", "contract-attributes", ERROR, evidence=MANUAL)
def check_contract_attributes(model: AnyModel, context: Context) -> Findings:
    """The custom attributes that the [[models]] table lists must exist, with their types.

    Why: The PLC program reads each by its path, with the getter for its type.
    Example: attributes = { "Line/Plant" = "str" } for a model without <Line str_Plant="..."/>
    Cure: Add the attribute when exporting, or change the PLC program and the table together.
    """
    for contract in context.settings.contracts:
        for path, expected_type in contract.attributes.items():
            actual, help_text = model.attribute(path), f"stated in {contract.origin}"
            if actual is None:
                hint = format_suggestion(path, [attribute.path for attribute in model.custom_attributes[:1000]], 0.7)
                message = (
                    f"the PLC reads the custom attribute {quote_text(path)} ({expected_type}), "
                    f"but would find nothing there{hint}"
                )
                yield Finding(message, (model.custom or model.node).at(), help=help_text)
            elif actual.type != expected_type:
                message = (
                    f"the custom attribute {quote_text(path)} is {actual.type}, "
                    f"but the PLC would read it as {expected_type}"
                )
                yield Finding(message, actual.place, help=help_text)


@rule("PLC005", "contract-without-model", ERROR, evidence=INFERRED)
def check_contract_without_model(table: UnmatchedTable) -> Findings:
    """Every pattern of a [[models]] table, except a negation, must match a model on disk.

    Why: The model that the PLC loads is missing, or was renamed and is no longer checked against its table.
    Example: files = ["models/axis*.xml"] after the directory was renamed
    Cure: Restore the model, or correct the pattern. Patterns are relative to the configuration file.
    """
    patterns = format_list(map(quote_text, table.patterns))
    subject = "the [[models]] table for" if len(table.patterns) > 1 else "the [[models]] pattern"
    message = f"{subject} {patterns} matches no file, so the PLC would have no model to load"
    yield Finding(message, table.location, help="patterns are relative to this file")
