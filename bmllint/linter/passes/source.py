"""Takes from the ONNX source what an XML file does not state: its labels, or the engine of an unknown layout."""

from copy import copy
from typing import TYPE_CHECKING

from bmllint.core.class_labels import ClassLabels
from bmllint.core.errors import UsageError
from bmllint.diagnostics.finding import Severity
from bmllint.families.xml_model import Model
from bmllint.linter.checker import Checker, UsedEvidence
from bmllint.linter.context import Context
from bmllint.model.engine import Engine, OutputKind
from bmllint.model.parameters import Dimension
from bmllint.results.coverage import CheckKind
from bmllint.workspace.skipped_files import BinaryReason

if TYPE_CHECKING:
    from bmllint.comparison.onnx.source import OnnxSource


def import_source_labels(checker: Checker) -> None:
    """Give each classifier of an XML file the labels of its source."""
    context = checker.context
    if not isinstance(checker.model, Model) or checker.model.unsupported_layout:
        return
    for engine in checker.engines:
        if (source := _read_source(context, engine)) is not None:
            candidates = (_match_labels(engine, variant.engine) for variant in source.direct_variants)
            engine.declared.class_labels = next((labels for labels in candidates if labels.numbers), ClassLabels())


def _match_labels(engine: Engine, source_engine: Engine) -> ClassLabels:
    """Return the labels of `source_engine` in the class order of `engine`, or none if the classes differ."""
    labels = source_engine.declared.class_labels
    if engine.family is not source_engine.family or len(labels.numbers) != len(engine.class_labels.numbers):
        return ClassLabels()
    if engine.output_kind is not OutputKind.LABEL:
        return labels
    assert engine.labels is not None
    numbers = tuple(map(float, engine.labels.tolist()))
    if set(numbers) != set(labels.numbers):
        return ClassLabels()
    return ClassLabels(numbers, tuple(word for word in map(labels.find_word, numbers) if word is not None))


def import_source_dimensions(checker: Checker) -> None:
    """Give an XML file of unknown layout the dimensions of its source, for the structural and PLC rules."""
    if (source := _find_substitute(checker)) is not None:
        engine, parameters = source.direct_variants[0].engine, checker.context.model.parameters[0]
        parameters.inputs = Dimension(engine.input_count, parameters.node.at())
        parameters.outputs = Dimension(engine.output_count, parameters.node.at())


def substitute_source_engine(checker: Checker) -> bool:
    """For an unknown layout, add the source's engine with the XML's transformations. Return True if it was added."""
    if (source := _find_substitute(checker)) is None:
        return False
    context, model = checker.context, checker.context.model
    checker.add_unchecked(CheckKind.NUMBERS, BinaryReason.UNKNOWN_LAYOUT, context.name, source=source.display_name)
    checker.evidence += [UsedEvidence("onnx", file, ()) for file in source.files]
    if any(entry.rule.blocking for entry in checker.pending_findings) or not model.addresses:
        return False
    engine = copy(source.direct_variants[0].engine)
    model.attach_engine(engine, model.parameters[0])
    engine.names = context.settings.names.drop_mismatched(engine.input_count, engine.output_count)
    context.engines.append(engine)
    return True


def check_source_transformations(checker: Checker) -> None:
    """Report a scaler of the source that the XML lacks or changes.

    The substituted engine has the source's parameters, so agreement is no evidence and is not recorded.
    """
    from bmllint.linter.passes.onnx import check_onnx

    source = _find_substitute(checker)
    if source and ((engine := source.direct_variants[0].engine).input_transform or engine.output_transform):
        trial = Checker(checker.rules, checker.context, checker.document)
        trial.model = checker.model
        check_onnx(trial)
        checker.pending_findings += [e for e in trial.pending_findings if e.rule.severity is not Severity.INFO]
        checker.incomplete |= trial.incomplete


def _find_substitute(checker: Checker) -> OnnxSource | None:
    """Return the source of a single-engine XML file of unknown layout, if it is one model that can be evaluated."""
    model = checker.model
    if not (isinstance(model, Model) and model.unsupported_layout and len(model.parameters) == 1):
        return None
    source = _read_source(checker.context, None)
    return source if source and len(source.direct_variants) == 1 and not source.unsupported else None


def _read_source(context: Context, classifier: Engine | None) -> OnnxSource | None:
    """Return the source of `classifier`, or of the model. The ONNX pass reports a source that cannot be read."""
    settings = context.get_engine_settings(classifier) if classifier else context.settings
    file = settings.onnx or (context.inputs.paired_onnx if settings.onnx is None else None)
    if not file or (classifier and not classifier.class_labels.numbers):
        return None
    from bmllint.comparison.onnx.source import OnnxSource

    try:
        return context.compute_once(OnnxSource, file)
    except UsageError:
        return None
