"""Turns coverage records into sentences. Every report format gets its wording from here."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum

from bmllint.core.formatting import format_count, format_list, quote_text
from bmllint.results.check_result import FileResult, RunResult
from bmllint.results.coverage import (
    CheckKind,
    Coverage,
    EvidenceReason,
    FileReason,
    GateReason,
    NumbersReason,
    OnnxReason,
    RulesReason,
    RuntimeReason,
    StructureReason,
)
from bmllint.vectors.coverage import VectorsReason
from bmllint.workspace.skipped_files import BinaryReason

NO_VECTORS = "agreement with the trained model, since no vectors were given"
CHECK_TITLES = {
    CheckKind.FILE: "the file",
    CheckKind.RULES: "the rules",
    CheckKind.STRUCTURE: "the structure in full",
    CheckKind.NUMBERS: "the numbers in full",
    CheckKind.VECTORS: "the vectors",
    CheckKind.ONNX: "the ONNX source",
    CheckKind.GATE: "the limits on the outputs",
    CheckKind.PLC: "the calls in the PLC program",
    CheckKind.RECORDING: "the recordings",
    CheckKind.CONTRACT: "what the [[models]] tables expect",
    CheckKind.RUNTIME: "the runtime version",
    CheckKind.CONFIGURATION: "the configuration",
}


def _format_title(record: Coverage) -> str:
    parameters = record.parameters
    if "has_labels" not in parameters:
        return CHECK_TITLES[record.check]
    from bmllint.results.gate_result import format_gate_name

    return format_gate_name(parameters["name"], parameters["origin"], parameters["has_labels"])


def _format_engine_labels(record: Coverage) -> str:
    return format_list(record.parameters["labels"]) if record.parameters["labels"] else "the model"


def _format_engine_count(record: Coverage) -> str:
    return format_count(record.parameters["engine_count"], "engine")


def _format_disabled_check(record: Coverage) -> str:
    codes = record.parameters["codes"]
    title = ".".join(filter(None, [record.call.instance, record.call.method])) if record.call else _format_title(record)
    return f"{title}, since {format_list(codes, 12)} {'is' if len(codes) == 1 else 'are'} switched off"


def _format_vectors(records: Sequence[Coverage]) -> str:
    """Return one phrase for `records`, which have the same VectorsReason and belong to different engines or files."""
    labels = format_list(dict.fromkeys(record.subject or "the model" for record in records))
    rows = format_count(sum(record.parameters.get("row_count", 0) for record in records), "row")
    files = format_list(dict.fromkeys(path for record in records for path in record.files))
    return {
        VectorsReason.COMPARED: f"outputs against {rows} of vectors",
        VectorsReason.SNAPSHOT_COMPARED: f"outputs against {rows} of a snapshot that bmllint eval wrote",
        VectorsReason.SNAPSHOT_ONLY: f"{labels} against the trained model, since {files} is a snapshot",
        VectorsReason.NO_ROWS: f"{labels} against vectors",
        VectorsReason.UNREADABLE: f"the vectors in {labels}, which cannot be used",
    }[VectorsReason(records[0].reason)]


_FORMATTERS: dict[StrEnum, Callable[[Coverage], str]] = {
    FileReason.UNREADABLE: lambda _: "everything else, since the file could not be read",
    FileReason.INTERRUPTED: lambda _: "everything, since the run was interrupted",
    FileReason.ABORTED: lambda _: "everything, since the check failed",
    RulesReason.DISABLED: lambda record: (
        f"the rules that are switched off: {format_list(record.parameters['codes'], 12)}"
    ),
    RulesReason.CHECK_DISABLED: _format_disabled_check,
    StructureReason.SCHEMA: lambda _: "schema, attribute types, versions and engine names",
    StructureReason.CONSISTENCY: lambda _: "Configuration against Parameters",
    StructureReason.UNKNOWN_LAYOUT: lambda record: (
        f"Configuration and Parameters, since the layout of {record.subject} is not known"
    ),
    StructureReason.GRAPH: lambda _: "the graph against the converter's list in the manual",
    StructureReason.FURTHER_OUTPUTS: lambda record: (
        f"the graph's further output {format_list(map(quote_text, record.parameters['outputs']))}"
    ),
    NumbersReason.SAMPLED: lambda record: f"the numbers of {_format_engine_count(record)}, run on sample inputs",
    NumbersReason.INVALID_ENGINES: lambda record: (
        f"the numbers and outputs of {_format_engine_labels(record)}, which cannot be evaluated"
    ),
    NumbersReason.UNSUPPORTED_GRAPH: lambda record: f"the numbers and outputs of {record.subject}",
    EvidenceReason.ABSENT: lambda record: (
        NO_VECTORS if is_missing_vectors(record) else f"{_format_title(record)}, since there is no such evidence"
    ),
    EvidenceReason.NOT_EVALUATED: lambda record: f"{_format_title(record)}, since the model cannot be evaluated",
    OnnxReason.COMPARED: lambda record: f"{record.subject or 'the model'} against {record.parameters['source']}",
    OnnxReason.NOT_COMPARED: lambda record: (
        f"{_format_engine_labels(record)} against ONNX"
        + "; --engine picks the engine" * record.parameters["is_engine_selectable"]
    ),
    OnnxReason.VECTORS_OF_XML: lambda record: (
        f"{record.subject}, since it includes the transformations of {record.parameters['xml_path']}"
    ),
    GateReason.VERIFIED: lambda record: f"{_format_title(record)}, by a proof for {_format_engine_count(record)}",
    GateReason.NOT_VERIFIED: _format_title,
    BinaryReason.PARAMETERS: lambda record: (
        f"the parameters and transformations of {record.subject}, a binary model; "
        f"its source {record.parameters['source']} was checked instead"
    ),
    BinaryReason.UNKNOWN_LAYOUT: lambda record: (
        f"the parameters of {record.subject}; its source {record.parameters['source']} was used instead, "
        "with the transformations of the XML"
    ),
    BinaryReason.MODEL: lambda record: (
        f"{record.subject}, a binary model that has no XML file of the same name beside it"
    ),
    BinaryReason.VECTORS: lambda record: (
        f"{record.subject}, since {record.parameters['model']} is a binary model, which cannot be evaluated"
    ),
    RuntimeReason.SETUP_VERSION: lambda _: (
        "requiredVersion, which was not compared: the runtime version is that of a setup"
    ),
    RuntimeReason.NOT_CONVERTED: lambda _: (
        "the runtime version, since only the converter says which one the model needs"
    ),
}


def format_coverage(record: Coverage) -> str:
    """Return the phrase that follows "checked" or "not checked" for `record`."""
    if formatter := _FORMATTERS.get(record.reason):
        return formatter(record)
    if isinstance(record.reason, VectorsReason):
        return _format_vectors([record])
    if record.reason.startswith("recording-"):
        from bmllint.reports.recordings import format_recording_coverage

        return format_recording_coverage(record)
    if not record.reason.startswith("plc-"):
        from bmllint.reports.configuration_sentences import format_configuration_record

        return format_configuration_record(record)
    from bmllint.reports.plc_coverage import format_plc_coverage

    return format_plc_coverage(record)


def is_missing_vectors(record: Coverage) -> bool:
    return record.check is CheckKind.VECTORS and record.reason is EvidenceReason.ABSENT


def list_checked(file: FileResult) -> list[str]:
    return _format_distinct(record for record in file.coverage if record.is_checked)


def list_unchecked(records: Iterable[Coverage]) -> list[str]:
    return _format_distinct(record for record in records if not record.is_checked)


def list_notes(file: FileResult) -> list[str]:
    """Return the statements that the summary prints even if the run passes."""
    notes = [
        f"checked {format_coverage(record)}"
        for record in file.coverage
        if record.check is CheckKind.RECORDING and record.is_checked
    ]
    if not (records := [record for record in file.coverage if record.check is CheckKind.PLC]):
        return notes
    from bmllint.reports.plc_coverage import format_plc_note

    return [*filter(None, map(format_plc_note, records)), *notes]


def format_skipped_counts(result: RunResult) -> Sequence[str]:
    suffix_counts = Counter(path.rpartition(".")[2].lower() for path in result.skipped_files)
    counts = (
        (result.skipped, "other XML file", "skipped"),
        (suffix_counts["onnx"], "ONNX file", "skipped"),
        (suffix_counts["bml"], "BML file", "skipped"),
        (len(result.excluded_files), "file", "excluded"),
    )
    return [f"{format_count(count, noun)} {verb}" for count, noun, verb in counts if count]


def _format_distinct(records: Iterable[Coverage]) -> list[str]:
    """Merge the vectors records of all engines, and omit those of single calls that another record summarizes."""
    groups: dict[object, list[Coverage]] = {}
    for index, record in enumerate(records):
        if not _is_summarized(record):
            groups.setdefault(record.reason if isinstance(record.reason, VectorsReason) else index, []).append(record)
    phrases = (_format_vectors(group) if len(group) > 1 else format_coverage(group[0]) for group in groups.values())
    return list(dict.fromkeys(phrases))


def _is_summarized(record: Coverage) -> bool:
    if record.call is None:
        return False
    from bmllint.reports.plc_coverage import PER_CALL_REASONS

    return record.reason in PER_CALL_REASONS
