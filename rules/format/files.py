"""Files that cannot be read as a model at all."""

from bmllint import Finding, rule
from bmllint.plugin.xml import UnreadableFile

from ..common import ERROR, INFERRED, MANUAL, OBSERVED, Findings


def _report_if_cause(cause: str, file: UnreadableFile) -> Findings:
    if file.cause == cause:
        yield Finding(file.message, file.location, file.related, file.help, file.fix)


@rule("XML001", "not-well-formed", ERROR, evidence=MANUAL, blocking=True)
def check_not_well_formed(file: UnreadableFile) -> Findings:
    """The file must be well-formed XML.

    Why: An XML parser stops at the first syntax error, so the model cannot be read. Usual causes are an incomplete
    copy, merge conflict markers, the wrong encoding, and text pasted from the manual or from Word.
    Example: <PTI str_producer="Beckhoff MLlib Keras Exporter str_producerVersion="3.1.200902.0"/>
    Cure: Correct the reported location, or export the model again. --fix replaces pasted spaces and quotes.
    """
    return _report_if_cause("syntax", file)


@rule("XML002", "not-a-model", ERROR, evidence=OBSERVED, blocking=True)
def check_not_a_model(file: UnreadableFile) -> Findings:
    """The file must contain a complete model.

    Why: The PLC cannot load an empty file, a Git LFS pointer, another kind of file or a part of a model.
    Example: version https://git-lfs.github.com/spec/v1
    Cure: Restore or fetch the real file. To skip other XML files, use --skip-non-models.
    """
    return _report_if_cause("not-a-model", file)


@rule("XML003", "doctype", ERROR, evidence=OBSERVED, blocking=True)
def check_doctype(file: UnreadableFile) -> Findings:
    """A model must have no DOCTYPE.

    Why: No exporter writes one. A DOCTYPE can replace values, read other files or exhaust memory.
    Example: <!DOCTYPE MLlib_XML_File [<!ENTITY w "0.5">]>
    Cure: Remove the DOCTYPE, and replace each entity by its text.
    """
    return _report_if_cause("doctype", file)


@rule("XML004", "nested-too-deeply", ERROR, evidence=INFERRED, blocking=True)
def check_nested_too_deeply(file: UnreadableFile) -> Findings:
    """Elements may be nested at most 500 levels deep.

    Why: bmllint reads no deeper. A path to such a depth is also far too long for a PLC string.
    Example: <CustomAttributes><A><A><A>... 500 times
    Cure: Nest fewer elements in CustomAttributes.
    """
    return _report_if_cause("limit", file)
