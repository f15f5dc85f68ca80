"""Extracts the pipelines that compute a graph's outputs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.class_labels import ClassLabels
from bmllint.model.engine import AffineTransform
from bmllint.onnx.graph import InvalidGraphError
from bmllint.onnx.interpreter.pca_operators import recognize_pca
from bmllint.onnx.interpreter.symbolic_executor import GraphTrace
from bmllint.onnx.interpreter.symbolic_values import (
    AFFINE_ELEMENT,
    Estimator,
    SymbolicLabel,
    SymbolicTensor,
    UnsupportedGraphError,
    extract_scaling,
    is_in_order,
)
from bmllint.onnx.removed_steps import parse_removed_steps


class Pipeline(NamedTuple):
    """An estimator with its input and output scalers. `outputs` names the graph outputs that it computes."""

    estimator: Estimator
    input_mapping: Array  # dtype AFFINE_ELEMENT, shape (estimator inputs,)
    output_transform: AffineTransform | None
    outputs: tuple[str, ...]
    class_labels: ClassLabels | None = None  # from the nodes that select a label from the outputs

    @property
    def input_transform(self) -> AffineTransform | None:
        return extract_scaling(self.input_mapping)

    def restore_input_order(self, width: int) -> Pipeline:
        """Return an equivalent pipeline that takes all `width` graph inputs in their original order."""
        if is_in_order(self.input_mapping, width):
            return self
        input_mapping = np.zeros(width, AFFINE_ELEMENT)
        input_mapping["column"], input_mapping["scale"] = np.arange(width), self.estimator.ignores_unused_inputs
        input_mapping[self.input_mapping["column"]] = self.input_mapping
        return self._replace(
            estimator=self.estimator.remap_inputs(self.input_mapping["column"], width), input_mapping=input_mapping
        )

    def fold_scalers(self, fold_input: bool, fold_output: bool) -> Pipeline:
        """Fold the selected scalers into the estimator's parameters, where the estimator supports it."""
        pipeline = self
        if (
            fold_input
            and pipeline.input_transform
            and (estimator := pipeline.estimator.fold_input_scaling(pipeline.input_transform))
        ):
            input_mapping = pipeline.input_mapping.copy()
            input_mapping["scale"], input_mapping["offset"] = 1, 0
            pipeline = pipeline._replace(estimator=estimator, input_mapping=input_mapping)
        if (
            fold_output
            and pipeline.output_transform
            and (estimator := pipeline.estimator.fold_output_scaling(pipeline.output_transform))
        ):
            pipeline = pipeline._replace(estimator=estimator, output_transform=None)
        return pipeline


def extract_pipelines(trace: GraphTrace) -> tuple[list[Pipeline], list[UnsupportedGraphError]]:
    """Return the pipelines, the one that ends last first, and an error for each output without a pipeline."""
    pipelines, unsupported = [], [value for value in trace.outputs.values() if isinstance(value, UnsupportedGraphError)]
    for estimator, elements, names in _group_outputs_by_estimator(trace):
        estimator, elements = recognize_pca(trace.producers, trace.values, estimator, elements)
        try:
            if len(set(estimator.input_mapping["column"].tolist())) < len(estimator.input_mapping):
                raise UnsupportedGraphError("a graph that uses an input twice")
            selected = (
                estimator
                if is_in_order(elements, estimator.output_count)
                else estimator.select_outputs(elements["column"])
            )
            pipeline = Pipeline(selected, estimator.input_mapping, extract_scaling(elements), names)
            pipelines.append(_attach_labels(pipeline, elements, trace))
        except UnsupportedGraphError as reason:
            reason.node = estimator.node
            unsupported.append(reason)
    pipelines.sort(key=lambda pipeline: -max(trace.producers[name].node_index for name in pipeline.outputs))
    pipelines.sort(key=lambda pipeline: -pipeline.estimator.node.node_index)
    pipelines = _restore_removed_steps(pipelines, trace)
    return pipelines, unsupported if pipelines or unsupported else [
        UnsupportedGraphError("a graph without a layer, an SVM or a tree")
    ]


def _attach_labels(pipeline: Pipeline, elements: Array, trace: GraphTrace) -> Pipeline:
    """Set the labels of the classes that `elements` score. A label output that they do not describe is left out."""
    label_outputs = {
        name: value for name in pipeline.outputs if isinstance(value := trace.outputs[name], SymbolicLabel)
    }
    tables = {name: _order_labels(label, elements) for name, label in label_outputs.items()}
    class_labels = next((table for table in reversed(tables.values()) if table), None)
    others = {
        name
        for name, label in label_outputs.items()
        if not label.is_default_threshold
        or (label.labels is not None and (not tables[name] or tables[name] != class_labels))
    }
    outputs = tuple(name for name in pipeline.outputs if name not in others)
    return pipeline._replace(class_labels=class_labels, outputs=outputs or pipeline.outputs)


def _order_labels(label: SymbolicLabel, elements: Array) -> ClassLabels | None:
    """Return the labels in the order of `elements`, or None if `label` is selected from other scores."""
    scores, classes = label.scores.elements.ravel().tolist(), elements.tolist()
    if len(classes) == 1 and len(scores) == 2:  # the probability p, for the scores 1 - p and p
        classes.insert(0, (classes[0][0], -1.0, 1.0))
    if label.labels is None or sorted(scores) != sorted(classes):
        return None
    label_by_score = dict(zip(scores, label.labels.tolist(), strict=True))
    return ClassLabels.from_values(label_by_score[score] for score in classes)


def _restore_removed_steps(pipelines: list[Pipeline], trace: GraphTrace) -> list[Pipeline]:
    """Apply the scalers and labels that `prepare` recorded. Those after the graph belong to the first pipeline."""
    try:
        input_transform, output_transform, labels = parse_removed_steps(trace.graph.metadata)
    except ValueError as error:
        raise InvalidGraphError(str(error)) from None
    if not pipelines:
        return pipelines
    if input_transform:
        _check_recorded_count("input scalings", len(input_transform.scalings), trace.width)
        pipelines = [_prepend_scaler(pipeline, input_transform) for pipeline in pipelines]
    first, output_count = pipelines[0], pipelines[0].estimator.output_count
    if output_transform:
        _check_recorded_count("output scalings", len(output_transform.scalings), output_count)
        if inner := first.output_transform:
            scalings = inner.scalings * output_transform.scalings
            output_transform = AffineTransform(scalings, output_transform.apply(inner.offsets))
        first = first._replace(output_transform=output_transform)
    if labels:
        _check_recorded_count("labels", len(labels), max(output_count, 2))
        first = first._replace(class_labels=ClassLabels.from_values(labels))
    return [first, *pipelines[1:]]


def _check_recorded_count(description: str, actual: int, expected: int) -> None:
    if actual != expected:
        raise InvalidGraphError(f"its metadata records {actual:,} {description}, but the graph needs {expected:,}")


def _prepend_scaler(pipeline: Pipeline, scaler: AffineTransform) -> Pipeline:
    mapping = pipeline.input_mapping.copy()
    mapping["offset"] += mapping["scale"] * scaler.offsets[mapping["column"]]
    mapping["scale"] *= scaler.scalings[mapping["column"]]
    return pipeline._replace(input_mapping=mapping)


def _group_outputs_by_estimator(trace: GraphTrace) -> Iterator[tuple[Estimator, Array, tuple[str, ...]]]:
    tensors: dict[Estimator, dict[str, Array]] = {}
    labels: dict[Estimator, dict[str, Array]] = {}
    for name, value in trace.outputs.items():
        tensor, target = (value.scores, labels) if isinstance(value, SymbolicLabel) else (value, tensors)
        if isinstance(tensor, SymbolicTensor) and tensor.source:
            target.setdefault(tensor.source, {})[name] = tensor.elements.ravel()
    for estimator, outputs in (labels | tensors).items():
        names = tuple(labels.get(estimator, {}) | outputs)
        joined = np.concatenate(list(outputs.values()))
        # Outputs with one class each are concatenated. Outputs that each have every column are alternatives.
        for elements in (
            [joined] if len(_drop_complements(estimator, joined)) <= estimator.output_count else outputs.values()
        ):
            yield estimator, _drop_complements(estimator, elements), names


def _drop_complements(estimator: Estimator, elements: Array) -> Array:
    """Drop the column 1 - p that skl2onnx adds to the probability p of a binary classifier."""
    is_complement = (elements["scale"] == -1) & (elements["offset"] == 1) & estimator.has_probability_output
    return elements if is_complement.all() else elements[~is_complement]
