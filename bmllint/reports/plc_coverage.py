"""The sentences for the coverage records of the PLC check."""

from bmllint.core.formatting import format_list
from bmllint.diagnostics.coverage import Coverage
from bmllint.plc.coverage import PlcReason

# One record for each call. Another record summarizes them, so the text summary omits them.
PER_CALL_REASONS = frozenset(
    (PlcReason.CALL_CHECKED, PlcReason.CALL_FOR_OTHER_MODEL, PlcReason.CALL_WITHOUT_MODEL, PlcReason.MODEL_NOT_CHECKED)
)

_TEMPLATES = {
    PlcReason.INSTANCES_CHECKED: "the calls of {instances} in the PLC program",
    PlcReason.CALL_CHECKED: "{call} at {location}, against {target}",
    PlcReason.CALL_FOR_OTHER_MODEL: "{call} at {location}, since it may be for another model",
    PlcReason.CALL_WITHOUT_MODEL: "{call} at {location} against a model, since no XML model matches its path",
    PlcReason.MODEL_NOT_CHECKED: "{call} at {location}, since this run did not read {models}",
    PlcReason.UNANALYSED_CODE: "a call of {subject} in {cause}",
    PlcReason.UNKNOWN_INSTANCE: "a call of {method} in {cause}",
    PlcReason.UNKNOWN_ARGUMENT: "{subject} of {call}, since {cause}",
    PlcReason.UNKNOWN_BUFFER_LENGTH: "the length of {subject} of {call}, since {cause}",
    PlcReason.UNKNOWN_CONCURRENCY: "MaxConcurrency of {subject}, since {cause}",
    PlcReason.UNKNOWN_MODEL_PATH: "{unknown_models} that {subject} loads, since {cause}",
    PlcReason.UNKNOWN_DIMENSIONS: "the dimensions in the PLC program, since those of the model are not known",
    PlcReason.NO_PREDICTION: "{subject}, since no call of its Predict or PredictRef is for this model",
    PlcReason.OTHER_MODEL_FORMAT: "the calls of {subject}, since its model is there only as {model}",
    PlcReason.SHADOWED_BLOCK: "all calls, since the project has a block of its own named {subject}",
    PlcReason.UNREADABLE_FILE: "{subject}, which cannot be read: {cause}",
    PlcReason.NO_INSTANCE: "any call, since the project references Tc3_MLL but no FB_MllPrediction instance was found",
    PlcReason.NO_PROJECT: "the PLC program, since plc matches no .plcproj file",
}


def format_plc_coverage(record: Coverage) -> str:
    """Return the phrase that follows "checked" or "not checked" for a record with a PlcReason."""
    parameters = record.parameters
    fields = {
        **parameters,
        "subject": record.subject,
        "instances": format_list(parameters.get("instances", ())),
        "models": format_list(parameters.get("models", ())),
        "unknown_models": "further models" if parameters.get("has_known_paths") else "the model",
        "target": _format_target(record),
    }
    if call := record.call:
        location = f"{call.path}:{call.location.line}:{call.location.column}"
        fields |= {"call": f"{call.instance}.{call.method}", "method": call.method, "location": location}
    prefix = f"in {parameters['project']}, " if "project" in parameters else ""
    return prefix + _TEMPLATES[PlcReason(record.reason)].format_map(fields)


def format_plc_note(record: Coverage) -> str | None:
    """Return the note that the summary prints for `record` even if the run passes."""
    if record.reason is PlcReason.INSTANCES_CHECKED:
        return f"checked against the calls of {format_list(record.parameters['instances'])}"
    return None


def _format_target(record: Coverage) -> str:
    model, engines = record.parameters.get("model", ""), record.parameters.get("engines")
    if not engines:
        return model
    if record.parameters["is_engine_unknown"]:
        return f"every engine of {model}, since its engine is not known"
    return f"engine{'s' * (len(engines) > 1)} {format_list(engines)} of {model}"
