"""bmllint.prepare"""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx

from bmllint.api.call_setup import PathLike
from bmllint.api.functions import check
from bmllint.api.model_source import ModelSource, resolve_model_source
from bmllint.core.errors import UsageError
from bmllint.core.filesystem import InMemoryFile, is_stream, read_bytes, reject_input_overwrite, write_atomically
from bmllint.core.formatting import truncate_text
from bmllint.diagnostics.errors import ModelError
from bmllint.diagnostics.finding import ReportedFinding, Severity
from bmllint.model.engine import Engine
from bmllint.onnx.conversion import NodeRole
from bmllint.onnx.core_graph import PREPARED_KEY, CoreGraphBuilder
from bmllint.onnx.document import OnnxDocument
from bmllint.onnx.external_data import create_external_reader
from bmllint.onnx.graph import load_model
from bmllint.onnx.model import OnnxModel

_SAMPLE_COUNT = 256
_REPAIRED_RULES = ("zipmap-after-trees", "kmeans-without-metadata")


class PreparedModel(NamedTuple):
    """The result of `prepare`. `check`, `load` and `diff` accept it in place of an onnx.ModelProto."""

    model: onnx.ModelProto
    changes: Sequence[str]
    findings: Sequence[ReportedFinding]  # the warnings about the conversion that remain

    def SerializeToString(self) -> bytes:
        return bytes(self.model.SerializeToString())

    def __repr__(self) -> str:
        return f"PreparedModel(changes={self.changes!r}, findings={[finding.rule for finding in self.findings]!r})"


def prepare(source: ModelSource, output: PathLike | None = None, *, force: bool = False) -> PreparedModel:
    """Return the core model of the ONNX model `source` for Beckhoff's converter, and write it to `output` if given.

    An existing `output` is replaced only if `prepare` wrote it, or with `force`. The source is never replaced.
    Raises ModelError if the model cannot be made convertible, and UsageError for a wrong path.
    """
    file = resolve_model_source(source)
    name, data = (file.name, file.content) if isinstance(file, InMemoryFile) else (file, read_bytes(file))
    read_external = create_external_reader(None if isinstance(file, InMemoryFile) else file)
    document = OnnxDocument(data, read_external)
    if document.model is None:
        raise UsageError(f"{name}: {document.unreadable.message if document.unreadable else 'not an ONNX model'}")
    if output is not None:
        external_files = [os.path.join(os.path.dirname(name), path) for path in document.external_files]
        _validate_output(os.fspath(output), [name, *external_files], force)
    original, proto = document.model, load_model(data, read_external)
    findings = _check_conversion(proto, name)
    errors = [each for each in findings if each.severity is Severity.ERROR and each.name not in _REPAIRED_RULES]
    if errors:
        raise ModelError(f"cannot make {name} convertible", errors)
    if original.pipeline is None or (engine := original.build_engine(original.parameters[0])) is None:
        raise ModelError(f"cannot prepare {name}, because the result could not be verified", findings)
    if original.conversion.nodes[NodeRole.SECOND_BRANCH] and original.conversion.nodes[NodeRole.SCALER]:
        raise ModelError(f"cannot remove the scalers of {name}, because it contains more than one model", findings)
    builder = CoreGraphBuilder(proto, original.trace, original.pipeline)
    try:
        core = builder.build_model(engine.declared.class_labels.values)
        onnx.checker.check_model(core)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise UsageError(f"cannot prepare {name}: onnx rejects the graph: {truncate_text(str(error), 300)}") from None
    core_data = core.SerializeToString()
    if not _has_same_outputs(OnnxDocument(core_data, read_external).model, engine):
        raise ModelError(f"cannot prepare {name}: the core model would not compute the same outputs", findings)
    result = PreparedModel(core, builder.changes, _check_conversion(core, os.fspath(output or name)))
    if output is not None:
        write_atomically(os.fspath(output), [core_data])
    return result


def _validate_output(output: str, sources: Sequence[str], force: bool) -> None:
    reject_input_overwrite(output, sources)
    if is_stream(output) or not output.lower().endswith(".onnx"):
        raise UsageError(f"the output must be a file whose name ends in .onnx, not {output}")
    if (
        os.path.isfile(output)
        and not force
        and (content := read_bytes(output))
        and PREPARED_KEY.encode() not in content
    ):
        raise UsageError(f"{output} exists, and prepare did not write it; use --force to replace it")


def _check_conversion(model: onnx.ModelProto, path: str) -> list[ReportedFinding]:
    """Return the errors and warnings of the ONNX rules, located in `path`. No configuration can disable them."""
    findings = check(model, select=["ONX"])
    return [finding._replace(path=path) for finding in findings if finding.severity is not Severity.INFO]


def _has_same_outputs(core: OnnxModel | None, expected: Engine) -> bool:
    """Compare the core model, with the scalers and labels in its metadata, with the engine of its source."""
    actual = core.build_engine(core.parameters[0]) if core else None
    if actual is None or actual.family is not expected.family or actual.class_labels != expected.class_labels:
        return False
    if (actual.input_count, actual.output_count) != (expected.input_count, expected.output_count):
        return False
    actual_arrays, expected_arrays = actual.arrays(), expected.arrays()
    if not all(np.array_equal(actual_arrays.get(name, ()), values) for name, values in expected_arrays.items()):
        return False
    inputs = expected.invert_input_transform(
        expected.sample_inputs(expected.compute_row_limit(_SAMPLE_COUNT, 1e9)).points
    )
    return np.array_equal(actual.predict(inputs), expected.predict(inputs), equal_nan=True)
