"""JUnit XML, for Jenkins and Azure Pipelines: one test case per file."""

from lxml import etree

from bmllint.core.formatting import escape_control_characters
from bmllint.core.terminal import render_plain_text
from bmllint.reports.common import annotate_omitted_counts
from bmllint.reports.coverage import list_unchecked
from bmllint.reports.repository_paths import to_repository_path
from bmllint.reports.summary import collect_file_notes, render_summary
from bmllint.reports.text import render_finding
from bmllint.results.check_result import RunResult


def render(result: RunResult) -> str:
    suites = etree.Element("testsuites", name="bmllint")
    suite = etree.SubElement(suites, "testsuite", name="bmllint")
    for file in result.files:
        name = escape_control_characters(to_repository_path(file.path))
        case = etree.SubElement(suite, "testcase", name=name, classname="bmllint", time="0")
        findings = [*annotate_omitted_counts(file), *file.elsewhere]
        notes = [*collect_file_notes(file), *(f"not checked: {what}" for what in list_unchecked(file.coverage))]
        details = render_plain_text(line for finding in findings for line in render_finding(finding, None))
        details += "".join(f"{escape_control_characters(note)}\n" for note in notes)
        if failures := file.get_failures(result.fail_on):
            kind = "error" if file.incomplete else "failure"
            etree.SubElement(case, kind, type=failures[0].rule, message=failures[0].message).text = details
        elif file.incomplete:  # interrupted, so there is no finding
            etree.SubElement(case, "error", type="incomplete", message="the check did not finish").text = details
        elif details:  # JUnit has no warnings
            etree.SubElement(case, "system-out").text = details
    if not result.files:  # Jenkins fails on a report without cases
        case = etree.SubElement(suite, "testcase", name="no models", classname="bmllint", time="0")
        etree.SubElement(case, "skipped", message="there was no model to check")
    etree.SubElement(suite, "system-out").text = render_plain_text(render_summary(result))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for element in (suites, suite):
        element.attrib.update({key: str(len(suite.findall(path))) for key, path in counts.items()} | {"time": "0"})
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(suites, encoding="unicode", pretty_print=True)
