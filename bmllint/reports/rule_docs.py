"""Renders rule documentation for the terminal and for docs/rules.md."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap

from bmllint.core.terminal import StyledLine
from bmllint.families.registry import load_families
from bmllint.reports.text import SEVERITY_STYLES
from bmllint.results.check_result import RuleDocumentation

_GROUPS = {
    "XML": "The file",
    "TAG": "Tags and attributes",
    "TYP": "Type prefixes and custom attributes",
    "ENG": "Engine IDs",
    "MRG": "Names in merged files",
    "MOD": "The model and its transformations",
    "MAT": "Matrices",
    **{family.rule_prefix: f"{family.title.capitalize()}s" for family in load_families()},
    "VER": "Versions",
    "NUM": "Numbers",
    "VEC": "Vectors",
    "ONX": "ONNX files",
    "RNG": "Limits on the outputs",
    "PLC": "The PLC program",
    "REC": "Recordings from the PLC",
    "GEN": "Generated Structured Text",
    "SUP": "Suppression comments",
    "RUN": "The check itself",
}
EVIDENCE_DESCRIPTIONS = {
    "manual": "stated in Beckhoff's manual",
    "observed": "observed in files from Beckhoff's tools",
    "inferred": "inferred by bmllint, or follows from arithmetic",
}
_BLOCKING_NOTE = "An engine with this fault is not evaluated."


def _group_by_prefix(rules: Sequence[RuleDocumentation]) -> Iterator[tuple[str, list[RuleDocumentation]]]:
    groups = {prefix: list(members) for prefix, members in groupby(rules, lambda rule: rule.code.rstrip("0123456789"))}
    for prefix in dict.fromkeys([*_GROUPS, *groups]):
        if prefix in groups:
            yield _GROUPS.get(prefix, prefix), groups[prefix]


def render_rule_table(rules: Sequence[RuleDocumentation], width: int | None) -> Iterator[StyledLine]:
    name_width = max(len(rule.name) for rule in rules)
    for title, members in _group_by_prefix(rules):
        yield [(title, "bold")]
        for rule in members:
            start = f"  {rule.code:8}{rule.name:{name_width + 1}}"
            available_width = width - len(start) - 8 if width else len(rule.summary)
            summary = (
                rule.summary
                if len(rule.summary) <= available_width
                else f"{rule.summary[: available_width - 3]}..." * (available_width > 20)
            )
            yield [(start, ""), (f"{rule.severity:8}", SEVERITY_STYLES[rule.severity]), (summary, "")]
        yield []
    yield [("bmllint explain RULE shows the whole text of a rule.", "")]


def render_rule_page(rule: RuleDocumentation, width: int | None) -> Iterator[StyledLine]:
    yield [(f"{rule.code} {rule.name} ", "bold"), (f"({rule.severity})", SEVERITY_STYLES[rule.severity])]
    sections = {"What": f"{rule.summary} {_BLOCKING_NOTE * rule.blocking}", **rule.sections}
    for title, body in (sections | {"Evidence": EVIDENCE_DESCRIPTIONS[rule.evidence]}).items():
        lines = [part for line in body.splitlines() for part in wrap(line, max(min(width or 100, 100) - 11, 20))]
        for number, line in enumerate(lines):
            yield [(f"  {'' if number else title:9}", "bold"), (line, "")]


def render_rule_reference(rules: Sequence[RuleDocumentation]) -> str:
    lines = [
        "# Rules",
        "",
        "<!-- Generated from the rules' own texts: bmllint rules --format markdown > docs/rules.md -->",
        "",
        "`bmllint explain RULE` shows the same text, and `corpus/faulty/` has an example file for each rule.",
        "A *blocking* finding is a fault after which the engine cannot be evaluated. The evidence is one of:",
        "",
        *(f"- **{name}**: {meaning}" for name, meaning in EVIDENCE_DESCRIPTIONS.items()),
    ]
    for title, members in _group_by_prefix(rules):
        lines += ["", f"## {title}"]
        for rule in members:
            traits = f"{rule.severity}{', blocking' * rule.blocking}; evidence: {rule.evidence}"
            lines += ["", f"### {rule.code} {rule.name}", "", f"{_escape_markdown(rule.summary)} ({traits})", ""]
            lines += [
                f"- **{heading}:** {_escape_markdown(' '.join(body.split()))}"
                for heading, body in rule.sections.items()
            ]
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
    return text.replace("<", "\\<").replace("*", "\\*")
