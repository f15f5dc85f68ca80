"""The HTML sections that say what was checked: the two lists, the PLC calls, and the files that were left out."""

from collections.abc import Sequence

from bmllint.reports.coverage import format_coverage, list_checked, list_unchecked
from bmllint.reports.html.tables import MAX_ROWS, render_table_section
from bmllint.reports.locations import format_location
from bmllint.reports.markup import HtmlContent, render_list, render_tag
from bmllint.results.check_result import FileResult, RunResult
from bmllint.results.coverage import Coverage
from bmllint.results.recordings import RecordingReason

_MISSING_EVIDENCE_LABELS = {
    "vectors": "agreement with the trained model, since no vectors were used",
    "onnx": "agreement with an ONNX source",
    "output-range": "limits on the outputs over the whole input range",
    "plc": "the calls in the PLC program",
    "runtime-version": "the version of the runtime, since none was given",
}


def render_coverage(file: FileResult) -> HtmlContent:
    unchecked = list_unchecked(file.coverage)
    if not file.is_model:
        return [render_tag("h3", "Not checked"), render_list(unchecked, "unchecked")] if unchecked else None
    if file.record:
        recorded = {record.check.value for record in file.coverage if not record.is_checked}
        unchecked += [_MISSING_EVIDENCE_LABELS[kind] for kind in file.record.missing if kind not in recorded]
        if not any(record.reason is RecordingReason.OUTPUTS_COMPARED for record in file.coverage):
            unchecked.append("the model's behaviour on a TwinCAT runtime")
    columns = render_tag(
        "div",
        render_tag("div", render_tag("h3", "Checked"), render_list(list_checked(file) or ["nothing"], "checked")),
        render_tag("div", render_tag("h3", "Not checked"), render_list(unchecked or ["everything"], "unchecked")),
        class_="two",
    )
    return [columns, render_calls("PLC calls", file.coverage)]


def render_calls(title: str, records: Sequence[Coverage]) -> HtmlContent:
    rows = [
        (
            render_tag("span", "Checked", class_="badge passed")
            if record.is_checked
            else render_tag("span", "Not checked", class_="badge warnings"),
            ".".join(filter(None, [call.instance, call.method])),
            format_location(call.path, call.location),
            format_coverage(record)
            .removeprefix(f"{call.instance}.{call.method} at {format_location(call.path, call.location)}")
            .lstrip(", "),
        )
        for record in sorted(records, key=lambda record: record.is_checked)
        if (call := record.call)
    ]
    return render_table_section(title, ("Status", "Call", "Location", "Details"), rows[:MAX_ROWS], len(rows))


def render_skipped_files(result: RunResult) -> HtmlContent:
    rows = [(file.path, f"excluded by {file.origin}") for file in result.excluded_files]
    rows += [(path, _format_skip_reason(path)) for path in result.skipped_files]
    return render_table_section("Excluded and skipped files", ("File", "Reason"), rows[:MAX_ROWS], len(rows))


def _format_skip_reason(path: str) -> str:
    if path.lower().endswith(".xml"):
        return "skipped: not a model"
    if path.lower().endswith(".bml"):
        return "skipped: a binary model, which bmllint cannot read"
    return "skipped: not the source of a model, and no [[models]] table or vectors file selects it"
