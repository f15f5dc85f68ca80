"""Detects from the first bytes of a file whether it is a model, other XML, or damaged."""

import re
from enum import Enum
from typing import NamedTuple

from bmllint.core.filesystem import LFS_POINTER, MAX_FILE_BYTES, open_input
from bmllint.core.formatting import find_closest_match, truncate_text

HEAD_BYTES = 4096
ROOT_TAGS = ("MLlib_XML_File", "MachineLearningModel")

_USUAL_START = re.compile(rb"(?:\xef\xbb\xbf)?<\?xml[^<>]*>\s*<MLlib_XML_File>")
# These are compiled on first use, since few models need them.
_COMMENT = r"(?s)<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<\?.*?(?:\?>|(?=<)|\Z)"
_FIRST_TAG = r"<(/?[A-Za-z_\x80-\xff][^\s<>/]*)[\s<>/]"
_MODEL_TAG = r"(?i)<(?P<closing>/?)(?:\w+:)?(?:MLlib_XML_File|MachineLearningModel)[\s>/\xa0\xc2]"
_TYPED_ATTRIBUTE = r"[\s\xa0](?:str|bool|(?:arr)?(?:int\d*|fp\d+))_\w+\s*="
_SERVER_MODEL = r'[\s\xbb\xbf\xef\xfe\xff]*\{[^<]*"MLlib_JSON_File"'
_SIGNATURES = {
    LFS_POINTER: (
        "the file is a Git LFS pointer, not the model itself",
        'run "git lfs pull", or enable LFS in the checkout step of your CI job',
    ),
    b"$MLlib_BML$": (
        "the file is a binary .bml model, which cannot be turned back into XML",
        "check the XML file that it was made from",
    ),
}


class XmlFileType(Enum):
    MODEL = "model"
    OTHER_XML = "other XML"
    DAMAGED = "damaged"


class DetectionResult(NamedTuple):
    kind: XmlFileType
    reason: str = ""
    help: str | None = None
    doctype: bool = False


def detect_format(data: bytes) -> DetectionResult:
    size = HEAD_BYTES
    while (result := _detect_from_prefix(data[:size], size >= len(data))) is None:
        size *= 8
    return result


def detect_file_type(path: str) -> XmlFileType:
    """Return the type of the file `path`, reading only as far as its first element."""
    with open_input(path) as file:
        head, size = b"", HEAD_BYTES
        while len(head) < MAX_FILE_BYTES // 8:
            block = file.read(size)
            head += block
            if result := _detect_from_prefix(head, not block):
                return result.kind
            size *= 8
    return XmlFileType.DAMAGED


def _detect_from_prefix(head: bytes, is_complete: bool) -> DetectionResult | None:
    """Classify the file that starts with `head`. Return None if more bytes are needed."""
    if _USUAL_START.match(head):
        return DetectionResult(XmlFileType.MODEL)
    for signature, (reason, help_text) in _SIGNATURES.items():
        if head.startswith(signature):
            return DetectionResult(XmlFileType.DAMAGED, reason, help_text)
    # The patterns are ASCII, so removing zero bytes makes them match UTF-16 too.
    markup = head.replace(b"\0", b"").decode("latin-1")
    if "!" in markup:
        markup = re.sub(_COMMENT, "", markup)
    if re.match(_SERVER_MODEL, markup):
        reason = "the file is a JSON model description for TF3820, the Machine Learning Server"
        return DetectionResult(
            XmlFileType.DAMAGED, reason, "bmllint checks the XML and ONNX models of TF3800 and TF3810"
        )
    first = re.search(_FIRST_TAG, markup)
    doctype = "<!DOCTYPE" in (markup[: first.start()] if first else markup)
    lowered = markup.lower()
    model_tag = re.search(_MODEL_TAG, markup) if any(tag.lower() in lowered for tag in ROOT_TAGS) else None
    if model_tag and not model_tag["closing"]:
        return DetectionResult(XmlFileType.MODEL, doctype=doctype)
    # A DOCTYPE may contain tags that precede the root element.
    if not is_complete and (first is None or doctype):
        return None
    if first is None:
        if not head.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe"):
            return DetectionResult(
                XmlFileType.DAMAGED, "the file is empty", "export the model again, or restore it from git"
            )
        if b"<" in head[:8]:
            return DetectionResult(
                XmlFileType.DAMAGED, "the file is truncated: it ends before its first element", "copy it again"
            )
        return DetectionResult(XmlFileType.DAMAGED, "the file is not XML: it has no element")
    return _detect_from_root(first[1].encode("latin-1").decode(errors="replace"), markup, doctype, bool(model_tag))


def _detect_from_root(root: str, markup: str, doctype: bool, has_closing_model_tag: bool) -> DetectionResult:
    if find_closest_match(root, ROOT_TAGS, 0.85):
        return DetectionResult(XmlFileType.MODEL, doctype=doctype)
    if has_closing_model_tag or _is_model_fragment(root, markup):
        return DetectionResult(
            XmlFileType.DAMAGED,
            f"the file is only a fragment of a model: it starts with <{truncate_text(root)}>",
            "a model is one <MachineLearningModel> inside <MLlib_XML_File>",
        )
    if root == "project" and ("plcopen" in markup.lower() or "<fileHeader" in markup):
        reason = "the file is PLCopen XML, which contains PLC declarations and no model"
        return DetectionResult(
            XmlFileType.OTHER_XML, reason, "the Model Manager writes it beside a model; check that model instead"
        )
    doctype_note = ", and it has a DOCTYPE, which is never read" if doctype else ""
    return DetectionResult(
        XmlFileType.OTHER_XML,
        f"the file is not a Beckhoff ML model: its root is <{truncate_text(root)}>, not <MLlib_XML_File>{doctype_note}",
        "pass --skip-non-models to skip other XML files",
    )


def _is_model_fragment(root: str, markup: str) -> bool:
    if not re.search(r"_[^\W_]*\s*=", markup):  # rejects most other XML without loading lxml and the XSD
        return False
    from bmllint.xml.schema_model import is_format_tag

    return is_format_tag(root.lstrip("/")) and bool(re.search(_TYPED_ATTRIBUTE, markup))
