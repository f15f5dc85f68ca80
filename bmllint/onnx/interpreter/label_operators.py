"""Operators that select a class label from a model's scores, or map one label to another."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.onnx.graph import GraphNode
from bmllint.onnx.interpreter.operator_declaration import ALL_TYPES, ML_DOMAIN, Operator
from bmllint.onnx.interpreter.shape_operators import get_constant
from bmllint.onnx.interpreter.symbolic_values import (
    ConstantTensor,
    SymbolicLabel,
    SymbolicTensor,
    SymbolicValue,
    UnsupportedGraphError,
)

LABEL_OPERATORS = ("ArgMax", "Binarizer", "Greater", "LabelEncoder")
_ENCODER_DEFAULTS = {"strings": ("string", "_Unused"), "int64s": ("int64", -1), "floats": ("float", -0.0)}


def _get_scores(node: GraphNode, data: SymbolicValue) -> SymbolicTensor:
    if isinstance(data, SymbolicTensor) and data.source and not data.source.has_label_output:
        return data
    raise UnsupportedGraphError(f"a graph that uses {node.operator} on other values than a model's outputs")


def _get_labels(label: SymbolicLabel) -> Array:
    if label.labels is None:
        raise UnsupportedGraphError("a graph that maps thresholded scores to labels")
    return label.labels


def apply_arg_max(node: GraphNode, data: SymbolicValue) -> SymbolicLabel:
    scores = _get_scores(node, data)
    if scores.elements.shape[node.attributes.get("axis", 0)] != scores.elements.size:
        raise UnsupportedGraphError("a graph whose ArgMax is not applied along the class axis")
    if node.attributes.get("select_last_index"):
        raise UnsupportedGraphError("a graph whose ArgMax gives a tie to the last class")
    return SymbolicLabel(scores, np.arange(scores.elements.size))


def apply_threshold(node: GraphNode, data: SymbolicValue, threshold: SymbolicValue | None = None) -> SymbolicLabel:
    """Binarizer and Greater give one flag per score. For a single probability p, p > 0.5 is ArgMax(1 - p, p)."""
    scores = _get_scores(node, data)
    assert scores.source
    thresholds = node.attributes.get("threshold", 0) if threshold is None else get_constant(threshold)
    if not (scores.source.has_probability_output and scores.is_identity and np.all(thresholds == 0.5)):
        return SymbolicLabel(scores, is_default_threshold=False)
    if scores.elements.size > 1:
        return SymbolicLabel(scores)
    elements = scores.elements.ravel().repeat(2)
    elements[0] = 0, -1, 1
    return SymbolicLabel(scores._replace(elements=elements), np.arange(2))


def look_up_labels(node: GraphNode, classes: SymbolicValue, index: SymbolicValue) -> SymbolicLabel | None:
    """Match classes[index], with which exporters turn the result of ArgMax into a label."""
    if not (isinstance(classes, ConstantTensor) and isinstance(index, SymbolicLabel)):
        return None
    if classes.values.shape[node.attributes.get("axis", 0 if node.operator == "Gather" else -1)] != classes.values.size:
        raise UnsupportedGraphError("a graph that selects a row of a table by its label")
    return index._replace(labels=classes.values.ravel()[_get_labels(index)])


def apply_label_encoder(node: GraphNode, label: SymbolicValue) -> SymbolicLabel:
    if not isinstance(label, SymbolicLabel):
        raise UnsupportedGraphError("a graph that uses LabelEncoder on other values than a selected label")
    (_, keys), (suffix, values) = (_find_encoder_list(node, prefix) for prefix in ("keys_", "values_"))
    default_suffix, default = _ENCODER_DEFAULTS[{"S": "strings", "f": "floats"}.get(values.dtype.kind, "int64s")]
    default = node.attributes.get(f"default_{'tensor' if suffix == 'tensor' else default_suffix}", default)
    default = default.encode() if isinstance(default, str) else np.ravel(default).item()
    mapping = dict(zip(keys.tolist(), values.tolist(), strict=True))
    return label._replace(labels=np.array([mapping.get(key, default) for key in _get_labels(label).tolist()]))


def _find_encoder_list(node: GraphNode, prefix: str) -> tuple[str, Array]:
    [name] = (name for name in node.attributes if name.startswith(prefix))
    return name.removeprefix(prefix), node.attributes[name]


OPERATORS = (
    Operator("ArgMax", apply_arg_max, "axis keepdims select_last_index"),
    Operator("Binarizer", apply_threshold, "threshold", domain=ML_DOMAIN),
    Operator("Greater", apply_threshold, min_opset=7),
    Operator("Gather", look_up_labels, "axis", element_types=ALL_TYPES),
    Operator("ArrayFeatureExtractor", look_up_labels, domain=ML_DOMAIN, element_types=ALL_TYPES),
    Operator(
        "LabelEncoder",
        apply_label_encoder,
        "keys_floats keys_int64s keys_strings keys_tensor values_floats values_int64s values_strings values_tensor "
        "default_float default_int64 default_string default_tensor",
        min_opset=2,
        domain=ML_DOMAIN,
        element_types=ALL_TYPES,
    ),
)
