"""The HTML document: head, Content-Security-Policy, verdict and the cited rules."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files as package_files

from bmllint.core.formatting import escape_control_characters, format_count, truncate_text
from bmllint.core.version import VERSION
from bmllint.diagnostics.finding import Severity
from bmllint.reports.coverage import format_skipped_counts
from bmllint.reports.html.file_section import render_file_body
from bmllint.reports.html.labels import render_badge
from bmllint.reports.html.overview import make_file_id, render_overview
from bmllint.reports.html.plot_sections import MAX_PLOTS, render_plots
from bmllint.reports.markup import HtmlContent, Markup, render_note, render_tag
from bmllint.reports.rule_docs import EVIDENCE_DESCRIPTIONS
from bmllint.results.check_result import CheckStatus, FileResult, RuleDocumentation, RunResult

_MAX_EXPANDED_FILES = 10
_DISCLAIMER = (
    "bmllint is not a Beckhoff product, and has not been run against a TwinCAT runtime. Computed outputs and "
    "ranges come from its own evaluation of the files. They do not replace a test on the machine."
)


def render(result: RunResult) -> str:
    ranks = list(CheckStatus)
    files = sorted(result.files, key=lambda file: ranks.index(file.get_status(result.fail_on)))
    style, script = (
        package_files(__package__).joinpath(name).read_text(encoding="utf-8") for name in ("report.css", "report.js")
    )
    style += _render_print_headers(files, result)
    sources = f"style-src {_compute_csp_hash(style)}; script-src {_compute_csp_hash(script)}"
    policy = f"default-src 'none'; {sources}; base-uri 'none'; form-action 'none'"
    title_suffix = f" ({truncate_text(files[0].path, 200)})" if len(files) == 1 else ""
    head = render_tag(
        "head",
        render_tag("meta", charset="utf-8"),
        render_tag("meta", http_equiv="Content-Security-Policy", content=policy),
        render_tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        render_tag("title", f"Model check: {result.status}{title_suffix}"),
        render_tag("style", Markup(style)),
    )
    body = render_tag(
        "body",
        _render_header(result),
        render_tag("main", _render_main(files, result)),
        render_tag("script", Markup(script)),
    )
    return f"<!DOCTYPE html>\n{render_tag('html', head, body, lang='en')}\n"


def _compute_csp_hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _render_print_headers(files: Sequence[FileResult], result: RunResult) -> str:
    """Return CSS that puts the file name and status at the top of each printed page."""

    def render_margin_rule(title: str, status: CheckStatus) -> str:
        text = escape_control_characters(f"{truncate_text(title, 120)}: {status}")
        escaped = "".join(c if c.isalnum() or c in " ./_-" else f"\\{ord(c):06x} " for c in text)
        return f'{{ @top-left {{ content: "{escaped}"; }} }}\n'

    if len(files) == 1:
        return f"@page {render_margin_rule(files[0].path, files[0].get_status(result.fail_on))}"
    named = (
        f".page{n} {{ page: page{n}; }} @page page{n} {render_margin_rule(file.path, file.get_status(result.fail_on))}"
        for n, file in enumerate(files)
    )
    return (
        f"@page {render_margin_rule(f'Check of {format_count(result.model_count, "file")}', result.status)}"
        f"{''.join(named)}"
    )


def _render_header(result: RunResult) -> Markup:
    counts = [
        (result.model_count, "file"),
        (result.engine_count, "engine"),
        (result.vector_count, "vector"),
        (result.count_findings(Severity.ERROR), "error"),
        (result.count_findings(Severity.WARNING), "warning"),
    ]
    tiles = (
        render_tag(
            "li",
            render_tag("b", f"{count:,}"),
            f" {noun}{'s' * (count != 1)}",
            class_=f"{noun}-count" if count else None,
        )
        for count, noun in counts
    )
    failing = "An error or a warning" if result.fail_on is Severity.WARNING else "An error"
    skipped = "".join(f" {count}." for count in format_skipped_counts(result))
    subtitle = f"Checked by bmllint {VERSION}. {failing} fails the check.{skipped}"
    title = render_tag("div", render_tag("h1", "Model check ", render_badge(result.status)), render_note(subtitle))
    return render_tag(
        "header", title, render_tag("ul", tiles, class_="tiles"), render_tag("p", _DISCLAIMER, class_="disclaimer")
    )


def _render_main(files: Sequence[FileResult], result: RunResult) -> Iterator[HtmlContent]:
    plots_by_file = render_plots(files)
    overview_link = render_tag("a", "Back to all files", href="#files", class_="back") if len(files) > 1 else None
    yield render_tag("div", render_overview(files, result), id="files")
    if truncated := sum(
        len(drawn) < len(file.plot_data.engines) for file, drawn in zip(files, plots_by_file) if file.plot_data
    ):
        yield render_note(
            f"A report holds at most {MAX_PLOTS} plots, so plots are left out for {format_count(truncated, 'file')}."
        )
    for index, (file, engine_plots) in enumerate(zip(files, plots_by_file)):
        status = file.get_status(result.fail_on)
        is_open = len(files) <= _MAX_EXPANDED_FILES or (
            index < _MAX_EXPANDED_FILES and status is not CheckStatus.PASSED
        )
        yield render_tag(
            "details",
            render_tag("summary", render_tag("h2", file.path), overview_link, render_badge(status)),
            render_file_body(file, result.fail_on, engine_plots),
            overview_link,
            id=make_file_id(file.path),
            class_=f"file page{index}",
            open="" if is_open else None,
        )
    if result.rules:
        yield render_tag(
            "section",
            render_tag("h2", "Rules cited"),
            (_render_rule(result.rules[code]) for code in sorted(result.rules)),
        )


def _render_rule(rule: RuleDocumentation) -> Markup:
    parts = [
        render_tag("p", render_tag("b", f"{title}: "), text)
        for title, text in rule.sections.items()
        if title != "Example"
    ]
    heading = render_tag("p", render_tag("b", f"{rule.code} {rule.name}"), f" ({EVIDENCE_DESCRIPTIONS[rule.evidence]})")
    return render_tag("div", heading, render_tag("p", rule.summary), parts, id=f"rule-{rule.code}", class_="rule-text")
