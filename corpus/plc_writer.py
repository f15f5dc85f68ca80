"""Writes the files of a TwinCAT PLC project from Structured Text. It shares no code with bmllint.

files = build_project(build_pou("PROGRAM MAIN VAR ... END_VAR", "fbModel.Configure();"), build_gvl("GVL", "..."))
"""

import re
from uuid import NAMESPACE_URL, uuid5

_HEADER = re.compile(
    r"(?:PROGRAM|FUNCTION_BLOCK|FUNCTION|METHOD|PROPERTY|INTERFACE|TYPE)\s+"
    r"(?:(?:ABSTRACT|FINAL|PUBLIC|PRIVATE|PROTECTED|INTERNAL) )*(\w+)"
)


def format_twincat_file(text):
    """Add the XML declaration, byte order mark and CRLF line endings that TwinCAT writes."""
    return '\ufeff<?xml version="1.0" encoding="utf-8"?>\r\n' + text.replace("\n", "\r\n")


def _format_element(tag, name, declaration, body, members=()):
    """A body that starts with a tag is graphical."""
    lines = [f'<{tag} Name="{name}" Id="{{{uuid5(NAMESPACE_URL, name)}}}">']
    if declaration is not None:
        lines.append(f"  <Declaration><![CDATA[{declaration}\n]]></Declaration>")
    if body is not None:
        code = body if body.startswith("<NWL>") else f"<ST><![CDATA[{body}]]></ST>"
        lines += ["  <Implementation>", f"    {code}", "  </Implementation>"]
    return "\n".join(f"  {line}" for line in (*lines, *(member.lstrip() for member in members), f"</{tag}>"))


def _build_file(tag, suffix, declaration, body=None, members=(), name=None):
    name = name or _HEADER.search(declaration)[1]
    element = _format_element(tag, name, declaration, body, members)
    return name + suffix, format_twincat_file(f'<TcPlcObject Version="1.1.0.1">\n{element}\n</TcPlcObject>')


def build_pou(declaration, body="", *members):
    return _build_file("POU", ".TcPOU", declaration, body, members)


def build_gvl(name, declaration):
    return _build_file("GVL", ".TcGVL", declaration, name=name)


def build_dut(declaration):
    return _build_file("DUT", ".TcDUT", declaration)


def build_interface(declaration, *members):
    return _build_file("Itf", ".TcIO", declaration, None, members)


def build_method(declaration, body=None):
    return _format_element("Method", _HEADER.search(declaration)[1], declaration, body)


def build_action(name, body):
    return _format_element("Action", name, None, body)


def build_property(declaration, getter=None, setter=None):
    accessors = [
        _format_element(tag, tag, "", body) for tag, body in (("Get", getter), ("Set", setter)) if body is not None
    ]
    return _format_element("Property", _HEADER.search(declaration)[1], declaration, None, accessors)


def build_task(name, *programs):
    calls = "".join(f"<PouCall><Name>{program}</Name></PouCall>" for program in programs)
    return f"{name}.TcTTO", f'<TcPlcObject><Task Name="{name}">{calls}</Task></TcPlcObject>'


def build_project(*files, name="Plc"):
    """Return {path: text} for `files` and a .plcproj that compiles them."""
    items = "".join(
        f'    <Compile Include="{path.replace("/", "\\")}">\n      <SubType>Code</SubType>\n    </Compile>\n'
        for path, _ in files
    )
    root = '<Project DefaultTargets="Build" xmlns="http://schemas.microsoft.com/developer/msbuild/2003">'
    return {
        f"{name}.plcproj": format_twincat_file(f"{root}\n  <ItemGroup>\n{items}  </ItemGroup>\n</Project>"),
        **dict(files),
    }
