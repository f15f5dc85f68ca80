"""Reader for a .plcproj: its compiled files, its identity as a library, and its library references."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from bmllint.core.directory_cache import DirectoryCache
from bmllint.core.filesystem import decode_text
from bmllint.core.read_log import log_read
from bmllint.diagnostics.finding import TextLocation
from bmllint.plc.call_sites import UnreadableSource
from bmllint.plc.syntax.twincat_xml import SourceFile

MAX_FILE_BYTES = 5_000_000

_RESOLUTION = re.compile(r"([^,]*)(?:,\s*([^,(]*)[,(]?(.*?)\)?)?", re.DOTALL)


class LibraryIdentity(NamedTuple):
    """All fields are in lower case. `version` and `company` may be empty."""

    title: str = ""
    version: str = ""
    company: str = ""


class ParameterOverride(NamedTuple):
    """The value that a reference gives to the constant `key` in the parameter list `list_key` of its library."""

    list_key: str
    key: str
    value: str
    location: TextLocation


class LibraryReference(NamedTuple):
    identity: LibraryIdentity
    namespace: str  # in lower case
    is_qualified_only: bool = False
    is_published: bool = False  # its symbols are also visible as symbols of the referencing library
    overrides: Sequence[ParameterOverride] = ()


class ProjectManifest(NamedTuple):
    files: Iterable[str]
    excluded: frozenset[str] = frozenset()  # in lower case: files, directories, and members such as main.test
    references_library: bool = False  # Tc3_MLL
    unreadable: UnreadableSource | None = None
    identity: LibraryIdentity = LibraryIdentity()
    namespace: str = ""  # the default namespace, in lower case
    references: Sequence[LibraryReference] = ()

    def is_excluded(self, owner: str, member: str) -> bool:
        return f"{owner}.{member}".lower() in self.excluded


def read_manifest(path: str, directory_cache: DirectoryCache) -> ProjectManifest:
    """Read the .plcproj at `path`. If it is unreadable, assume that it lists every file under its directory."""
    directory, data = os.path.dirname(path), b""
    try:
        data = read_source(path)
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
    except (OSError, etree.XMLSyntaxError) as error:
        conflict = (text := decode_text(data)).find("\n<<<<<<<") + 1
        reason = "it holds a merge conflict" if conflict else getattr(error, "strerror", "its XML is damaged")
        unreadable = UnreadableSource(reason, SourceFile(path, text).get_location(conflict, conflict))
        return ProjectManifest(directory_cache.walk_files(directory or os.curdir), unreadable=unreadable)
    items = list(root.iter("{*}Compile"))
    marked = [flag.getparent() for flag in root.iter("{*}ExcludeFromBuild") if _is_true(flag.text)]
    marked += [item for item in (*items, *root.iter("{*}Folder")) if _is_true(item.get("ExcludeFromBuild"))]
    excluded = frozenset(_get_include_path(item).lower().rstrip("/") for item in marked if item is not None)
    starts, prefix = tuple(f"{name}/" for name in excluded), os.path.join(directory, "")
    names = (name for name in map(_get_include_path, items) if not f"{name.lower()}/".startswith(starts))
    properties = {
        key: text.lower() for group in root.iter("{*}PropertyGroup") for key, text in _read_children(group).items()
    }
    title = properties.get("Title") or properties.get("Name", "")
    references = list(_iter_references(root, SourceFile(path, decode_text(data))))
    return ProjectManifest(
        dict.fromkeys(os.path.normpath(prefix + name) for name in names),
        excluded,
        any(reference.identity.title == "tc3_mll" for reference in references),
        identity=LibraryIdentity(title, properties.get("ProjectVersion", ""), properties.get("Company", "")),
        namespace=properties.get("DefaultNamespace") or title,
        references=references,
    )


def _read_children(element: etree._Element) -> Mapping[str, str]:
    """Return the text of each child element by its local name."""
    return {str(child.tag).rpartition("}")[2]: (child.text or "").strip() for child in element.iterchildren("{*}*")}


def _iter_references(root: etree._Element, file: SourceFile) -> Iterator[LibraryReference]:
    resolutions = {
        item.get("Include", "").lower(): _read_children(item).get("Resolution")
        for item in root.iter("{*}PlaceholderResolution")
    }
    for item in root.iter("{*}PlaceholderReference", "{*}LibraryReference"):
        name, fields = item.get("Include", "").lower(), _read_children(item)
        identity = _parse_resolution(resolutions.get(name) or fields.get("DefaultResolution") or unquote(name))
        yield LibraryReference(
            identity,
            fields.get("Namespace", "").lower() or identity.title,
            _is_true(fields.get("QualifiedOnly")),
            _is_true(fields.get("PublishSymbolsInContainer")),
            [_read_override(parameter, file) for parameter in item.iter("{*}Parameter")],
        )


def _parse_resolution(resolution: str) -> LibraryIdentity:
    """Parse `Title, 1.0 (Company)` or `Title,1.0,Company`."""
    match = _RESOLUTION.fullmatch(resolution.lower())
    return LibraryIdentity(*map(str.strip, match.groups(""))) if match else LibraryIdentity()


def _read_override(parameter: etree._Element, file: SourceFile) -> ParameterOverride:
    fields, element = _read_children(parameter), parameter.find("{*}Value")
    key, value = fields.get("Key", ""), fields.get("Value", "")
    line = (parameter if element is None else element).sourceline or 1
    line_start = len(file.text) - len(file.text.split("\n", line - 1)[-1])
    match = re.compile(r"<Value\b[^<>]*>\s*([^<]*)").search(file.text, line_start)
    location = file.get_location(*(match.span(1) if match else (line_start, line_start)))
    return ParameterOverride(parameter.get("ListName", "").lower(), key.lower(), value, location)


def read_source(path: str) -> bytes:
    """Read at most 10 * MAX_FILE_BYTES without blocking, so a device or pipe cannot stall the run."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0))
    try:
        size = os.fstat(descriptor).st_size
        content = os.read(descriptor, min(size, 10 * MAX_FILE_BYTES))
        return log_read(path, content) if len(content) == size else content
    finally:
        os.close(descriptor)


def _is_true(text: str | None) -> bool:
    return text is not None and text.strip().lower() == "true"


def _get_include_path(item: etree._Element) -> str:
    """Decode the Include attribute, which MSBuild percent-encodes. NUL is invalid in a path and is removed."""
    return unquote(item.get("Include", "")).replace("\\", "/").replace("\0", "")
