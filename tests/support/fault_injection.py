"""Injects one fault at a time into a model's attributes, elements or numbers."""

import re
from typing import NamedTuple

ATTRIBUTE = re.compile(r' (\w+)="([^"]*)"')
OPTIONAL = re.compile(r"str_(requiredVersion|reference|model[A-Z]\w+)|fp64_(cost|nu|epsilon)")
FREE_TEXT = re.compile(r"str_(producer|reference|model[A-Z]\w+)")
OPTIONAL_ELEMENTS = ("ModelDescription", "IOModification", "AuxiliarySpecifications", "Transformation")


class InjectedFault(NamedTuple):
    what: str
    text: str
    line: int | None  # None if the fault has no single line, such as a deleted element


def _generate_invalid_values(name, value):
    prefix = name.partition("_")[0]
    if FREE_TEXT.fullmatch(name):
        return
    yield from ("", "banana")
    if prefix == "bool":
        yield from ("True", "1", "false" if value == "true" else "true")
    elif prefix in ("int", "int64") and "_TR_" not in name:
        yield from ("-1", "1.5", "1,2", "9" * 20, "1_0")
        if "degree" not in name:
            yield from ("0", str(int(value) + 1), str(int(value) - 1), str(10**12))
    elif prefix.startswith(("arr", "fp")):
        items = value.split(",")
        for bad in ("nan", "-inf", "1e999", "1.2.3", "0x10", "", "1 2", "\u22121", "[1]"):
            yield ",".join([*items[:-1], bad])
        yield value + ",1"
        if len(items) > 2:
            yield ",".join(items[1:])
    elif prefix == "str" and "Version" not in name:
        yield from (value[:-1], value + "X")


def _inject_attribute_faults(text, match):
    name, value = match.groups()
    prefix, _, bare = name.partition("_")

    def replace_attribute(what, new):
        return InjectedFault(
            f"{name}: {what}", text[: match.start()] + new + text[match.end() :], text.count("\n", 0, match.start()) + 1
        )

    for new in _generate_invalid_values(name, value):
        yield replace_attribute(f"= {new[-30:]!r}", f' {name}="{new}"')
    if not OPTIONAL.fullmatch(name):
        yield replace_attribute("dropped", "")
    yield replace_attribute("misspelt", f' {name[:-3]}x{name[-3:]}="{value}"')
    yield replace_attribute(
        "letter case", f' {prefix}_{bare.swapcase()}="{value}"' if bare else f' {name.lower()}="{value}"'
    )
    yield replace_attribute("unclosed quote", f' {name}="{value}')
    yield replace_attribute("twice", match[0] * 2)
    if bare:
        yield replace_attribute("no prefix", f' {bare}="{value}"')
        yield replace_attribute("unknown prefix", f' foo_{bare}="{value}"')
        yield replace_attribute("wrong prefix", f' {"bool" if prefix == "str" else "str"}_{bare}="{value}"')
        yield replace_attribute("two prefixes", f'{match[0]} {"bool" if prefix == "str" else "str"}_{bare}="true"')


def _inject_element_faults(text, match):
    tag, line = match[1], text.count("\n", 0, match.start()) + 1
    end = text.index(">", match.start()) + 1
    if text[end - 2] != "/":
        end = text.index(f"</{tag}>", end) + len(tag) + 3
    before, element, after = text[: match.start()], text[match.start() : end], text[end:]

    def rename_element(name):
        return (
            before
            + re.sub(rf"^<{tag}|(?<=</){tag}(?=>$)", lambda m: "<" * m[0].startswith("<") + name, element)
            + after
        )

    if not tag.endswith(OPTIONAL_ELEMENTS):
        yield InjectedFault(f"<{tag}> dropped", before + after, None)
    yield InjectedFault(f"<{tag}> twice", before + element + element + after, None)
    for name in (tag[:2] + tag[1:], tag.lower(), "Banana"):
        yield InjectedFault(f"<{tag}> as <{name}>", rename_element(name), line)
    yield InjectedFault(f"<{tag}> wrapped", f"{before}<Group>{element}</Group>{after}", line)
    yield InjectedFault(f"<{tag}> after text", f"{before}oops{element}{after}", line)
    yield InjectedFault(
        f"<{tag}> with an unknown attribute", f'{before}<{tag} int_extra="1"{element[len(tag) + 1 :]}{after}', line
    )
    if numbered := re.fullmatch(r"(\D+)(\d+)", tag):
        for number in (int(numbered[2]) + 1, 999):
            yield InjectedFault(f"<{tag}> renumbered {number}", rename_element(f"{numbered[1]}{number}"), line)


def inject_faults(text):
    """Yield faulty variants of `text`. Skips custom attributes, which are free-form, and most rows and trees."""
    custom = re.search(r"<CustomAttributes.*</CustomAttributes>|<CustomAttributes ?/>", text, re.DOTALL)
    placeholders = "CLASSIFIER" not in text

    def is_target(match):
        line = text[text.rfind("\n", 0, match.start()) : match.end()]
        late = re.search(r"<Row([3-9]|\d\d+)\b", line) or re.search(r"_([2-9]|\d\d+)$", match[1])
        unused = placeholders and match[1].endswith(("classLabels", "numSVsPerClass"))
        return not (late or unused or (custom and custom.start() <= match.start() < custom.end()))

    for match in filter(is_target, ATTRIBUTE.finditer(text, text.index("<MLlib"))):
        yield from _inject_attribute_faults(text, match)
    for match in filter(is_target, re.compile(r"<(\w+)").finditer(text, text.index("<MachineLearningModel"))):
        yield from _inject_element_faults(text, match)
