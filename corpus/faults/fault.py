"""A faulty model, and fault injection helpers."""

import re
from typing import NamedTuple

from corpus.xml_writer import build_mlp, render_document


class Fault(NamedTuple):
    text: str
    at: str | None  # None: the finding is about no line
    arguments: tuple = ()
    beside: tuple = ()  # (suffix, text or bytes) of further files; a suffix such as /MAIN.TcPOU creates a directory
    checked: str = ".xml"  # the suffix of the path to check
    suffix: str = ".xml"  # of the file that holds `text`


def replace_text(text, old, new, *arguments, at=None, count=1):
    assert old in text, old
    return Fault(text.replace(old, new, count), at or new.strip().split("\n")[0], arguments)


def remove_pattern(text, pattern, at):
    changed = re.sub(rf"\t*{pattern}\n?", "", text, count=1, flags=re.DOTALL)
    assert changed != text, pattern
    return Fault(changed, at)


def make_contract_fault(text, table, at):
    return Fault(text, at, ("--config", "{}.toml"), ((".toml", f'[[models]]\nfiles = ["{{}}.xml"]\n{table}\n'),))


def render_network(*layers, **settings):
    return render_document(build_mlp(layers), **settings)
