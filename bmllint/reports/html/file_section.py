"""The HTML section of one file: findings, coverage and model metadata."""

from collections.abc import Iterator, Sequence

from bmllint.core.formatting import format_count
from bmllint.diagnostics.finding import ReportedFinding, Severity, SourceRange
from bmllint.reports.html.coverage import render_coverage
from bmllint.reports.html.diagram import render_diagram
from bmllint.reports.html.plot_sections import MAX_PLOTS
from bmllint.reports.html.provenance import render_provenance
from bmllint.reports.html.suppressions import render_suppressed
from bmllint.reports.locations import format_location
from bmllint.reports.markup import HtmlContent, Markup, render_labelled_rows, render_note, render_table, render_tag
from bmllint.reports.metadata import format_attribute_cells, format_metadata_rows, format_size
from bmllint.results.check_result import FileResult
from bmllint.results.plot_data import MAX_PLOTTED_ENGINES, PlotData


def render_file_body(file: FileResult, fail_on: Severity, engine_plots: Sequence[Markup]) -> Iterator[HtmlContent]:
    if record := file.record:
        yield render_tag(
            "p", "SHA-256 ", render_tag("code", record.sha256), f" ({format_size(record.size)})", class_="digest"
        )
    if file.fixed:
        yield render_note(
            f"This run corrected {format_count(file.fixed, 'finding')}; the report is about the corrected file."
        )
    if findings := sorted([*file.findings, *file.elsewhere], key=lambda finding: -finding.severity.rank):
        yield render_tag("h3", "Findings")
        yield (_render_finding(finding, file.path) for finding in findings)
        yield (
            render_note(f"{format_count(omitted.finding_count, 'more finding')} of {omitted.rule} not shown.")
            for omitted in file.omitted
        )
    yield render_suppressed(file)
    yield render_coverage(file)
    if record:
        yield render_provenance(file, record, fail_on)
    if file.plot_data:
        yield _render_model(file, file.plot_data, engine_plots)


def _render_model(file: FileResult, plot_data: PlotData, engine_plots: Sequence[Markup]) -> Iterator[HtmlContent]:
    yield render_tag("h3", "Model")
    yield render_labelled_rows(format_metadata_rows(plot_data.metadata))
    if plot_data.stages:
        yield render_tag("div", render_tag("h3", "Structure"), render_diagram(plot_data.stages), class_="whole")
    yield engine_plots
    if len(engine_plots) < len(plot_data.engines):
        yield render_note(
            f"Plots are left out here, since a report holds at most {MAX_PLOTS}. Check this file alone for them."
        )
    if file.engine_count > len(plot_data.engines):
        which = f"At most {MAX_PLOTTED_ENGINES} of the {file.engine_count:,} engines that can be evaluated are plotted"
        yield render_note(f"{which}, those with findings first. All were checked.")
    yield _render_attributes(plot_data)


def _render_finding(finding: ReportedFinding, shown_path: str) -> Markup:
    label = render_tag("a", f"{finding.severity} {finding.rule}", href=f"#rule-{finding.rule}", class_="rule")
    parts: list[HtmlContent] = [render_tag("p", label, " ", finding.message)]
    if finding.severity is not Severity.INFO:
        locations = [(finding.path, finding.location, "")]
        locations += [(related.path or finding.path, related.location, related.message) for related in finding.related]
        for path, location, remark in sorted(locations, key=lambda entry: entry[0] != finding.path):
            if location.excerpt:
                parts += [
                    render_note(f"In {path}:") if path != shown_path else None,
                    _render_excerpt(location, location.excerpt, remark),
                ]
                shown_path = path
            elif remark or location.part or path != shown_path:
                parts.append(
                    render_note(": ".join(filter(None, [format_location(path, location, with_column=False), remark])))
                )
    if finding.help:
        parts.append(render_tag("p", render_tag("b", "Help: "), finding.help))
    if finding.fixable:
        parts.append(render_tag("p", render_tag("code", "bmllint check --fix"), " corrects this."))
    return render_tag("div", parts, class_=f"finding {finding.severity}")


def _render_excerpt(location: SourceRange, excerpt: tuple[str, str, str], remark: str) -> Markup:
    before, marked, after = excerpt
    return render_tag(
        "div",
        render_tag("span", f"{location.line}:{location.column}", class_="line"),
        render_tag(
            "span",
            render_tag("code", before, render_tag("mark", marked), after),
            render_tag("i", remark) if remark else None,
        ),
        class_="excerpt related" if remark else "excerpt",
    )


def _render_attributes(plot_data: PlotData) -> Iterator[HtmlContent]:
    if plot_data.attributes:
        yield render_tag("h3", "Custom attributes")
        yield render_table(["Path", "Type", "Value", "PLC getter"], map(format_attribute_cells, plot_data.attributes))
    if omitted_count := plot_data.attribute_count - len(plot_data.attributes):
        yield render_note(f"{omitted_count:,} more are left out; bmllint info --format json lists all.")
