"""The versions in PTI and ModelDescription."""

from bmllint import AnyModel, Context, Finding, Model, Node, rule
from bmllint.plugin import TwinCatVersion, parse_version, quote_text

from ..common import ERROR, INFERRED, INFO, MANUAL, OBSERVED, WARNING, Findings


def _read_version(node: Node | None, key: str) -> TwinCatVersion | None:
    return parse_version(node.get(key)) if node and node.get(key) is not None else None


def _report_malformed_version(node: Node | None, key: str, example: str) -> Findings:
    if node and node.get(key) is not None and _read_version(node, key) is None:
        yield Finding(
            f"{key} is {quote_text(node.get(key))}, but a version has four numbers, such as {example}", node.at(key)
        )


@rule("VER001", "required-version-form", ERROR, evidence=MANUAL)
def check_required_version_form(model: Model) -> Findings:
    """requiredVersion must be four numbers, optionally followed by a letter.

    Why: The runtime compares it with its own version.
    Example: str_requiredVersion="3.1"
    Cure: Write the library version in full, such as 3.1.200902.0.
    """
    return _report_malformed_version(model.pti, "requiredVersion", "3.1.200902.0")


@rule("VER002", "producer-version-form", WARNING, evidence=OBSERVED)
def check_producer_version_form(model: Model) -> Findings:
    """producerVersion should be four numbers, optionally followed by a letter.

    Why: Every known exporter writes this form. Any other form cannot be compared.
    Example: str_producerVersion="v3"
    Cure: Write the producer's version in full.
    """
    return _report_malformed_version(model.pti, "producerVersion", "3.1.230301.0")


@rule("VER003", "required-above-producer", WARNING, evidence=INFERRED)
def check_required_above_producer(model: Model) -> Findings:
    """A file should not require a newer library than the one that wrote it.

    Why: Beckhoff's converter never writes such a file, so one of the two versions was probably edited.
    Example: str_producerVersion="3.1.200902.0" str_requiredVersion="3.1.230301.0"
    Cure: Restore the versions that the producer wrote.
    """
    required, producer = _read_version(model.pti, "requiredVersion"), _read_version(model.pti, "producerVersion")
    if (
        model.pti
        and required
        and producer
        and required.is_library
        and producer.is_library
        and required.number > producer.number
    ):
        message = f"the file requires version {required.text}, but was written by the older {producer.text}"
        yield Finding(message, model.pti.at("requiredVersion"), [(model.pti.at("producerVersion"), "the producer")])


def _is_setup_older(min_version: str, context: Context) -> bool:
    runtime, required = context.settings.runtime_version, parse_version(min_version)
    return bool(runtime and required and not runtime.is_library and runtime.number < required.number)


@rule("VER004", "runtime-too-old", ERROR, evidence=MANUAL)
def check_runtime_too_old(model: AnyModel, context: Context) -> Findings:
    """The runtime given by --runtime-version must be new enough for the model.

    Why: On the PLC a failed version check only logs a warning, which is easy to miss. A library version is compared
    with requiredVersion. A setup version is compared with the first setup that runs this family of models.
    Example: --runtime-version 3.1.200902.0 for a file that requires 3.1.230217.0, or 3.1.42.0 for a tree ensemble
    Cure: Update TF3800 or TF3810 on the target, or export the model for the older version.
    """
    if (runtime := context.settings.runtime_version) is None:
        return
    required, family = _read_version(model.pti, "requiredVersion"), model.family
    if family and _is_setup_older(family.min_setup_version, context):
        message = f"a {family.title} needs setup {family.min_setup_version} or later, but the runtime is {runtime.text}"
        yield Finding(message, model.node.at("modelName"), help="update the runtime")
    elif model.pti and required and required.is_library and runtime.is_library and runtime.number < required.number:
        message = f"the file requires version {required.text}, but the runtime is {runtime.text}"
        yield Finding(message, model.pti.at("requiredVersion"), help="update the runtime, or export for its version")


@rule("VER005", "incomparable-version", WARNING, evidence=INFERRED)
def check_incomparable_version(model: Model) -> Findings:
    """The versions in PTI should be library versions: major.minor.YYMMDD.revision.

    Why: Setup versions are counted differently, so bmllint cannot compare them with library versions.
    Example: str_requiredVersion="3.1.42.0"
    Cure: Write the version of the ML library.
    """
    for key in ("producerVersion", "requiredVersion"):
        if model.pti and (version := _read_version(model.pti, key)) and not version.is_library:
            message = (
                f"{key} {version.text} looks like a setup version, which cannot be compared with library versions "
                "(major.minor.YYMMDD.revision), so it was not checked"
            )
            yield Finding(message, model.pti.at(key))


@rule("VER006", "missing-pti", WARNING, evidence=OBSERVED)
def check_missing_pti(model: Model) -> Findings:
    """AuxiliarySpecifications should contain a PTI.

    Why: Every exporter writes one. Without it, nothing says who wrote the file or which runtime it needs.
    Example: <AuxiliarySpecifications> with only an <IOModification>
    Cure: Restore it from the exported file.
    """
    auxiliary = model.auxiliary
    if auxiliary and not model.pti and len(auxiliary.children) == len(auxiliary.element):
        yield Finding("<AuxiliarySpecifications> has no <PTI>, so no version was checked", auxiliary.at())


@rule("VER007", "model-version-form", INFO, evidence=MANUAL)
def check_model_version_form(model: Model) -> Findings:
    """modelVersion is free text, but is usually four numbers.

    Why: The manual's examples have that form, and bmllint diff can then tell which version is newer.
    Example: str_modelVersion="final"
    Cure: None is needed. A version such as 2.3.1.0 is easier to compare.
    """
    node = model.description
    if node and node.get("modelVersion") and _read_version(node, "modelVersion") is None:
        message = (
            f"modelVersion is {quote_text(node.get('modelVersion'))}; the usual form is four numbers, such as 2.3.1.0"
        )
        yield Finding(message, node.at("modelVersion"))


@rule("VER008", "setup-may-be-too-old", INFO, evidence=MANUAL, gives_way_to=("VER004",))
def check_setup_may_be_too_old(model: AnyModel, context: Context) -> Findings:
    """The setup given by --runtime-version runs only some models of this family.

    Why: Random forests need setup 3.1.58.0, and other tree models need 3.1.62.0. The file omits the model type.
    Example: --runtime-version 3.1.60.0 for a tree ensemble
    Cure: None is needed for a random forest. For other tree models, update TF3800 on the target.
    """
    if (runtime := context.settings.runtime_version) and model.family and model.family.conditional_setup_version:
        version, variants = model.family.conditional_setup_version
        if _is_setup_older(version, context):
            message = f"the runtime is {runtime.text}, but {variants} need setup {version} or later"
            yield Finding(message, model.node.at("modelName"), help="the file does not say which kind of model it is")
