"""The TreeEnsemble operator of opset 5, against onnxruntime."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

import bmllint

onnxruntime = pytest.importorskip("onnxruntime")


def build_tree_ensemble(dtype, **overrides):
    """Two trees that use each comparison, share a leaf, and differ in the direction of missing values."""
    attributes = {
        "n_targets": 1,
        "tree_roots": [0, 3],
        "nodes_featureids": [0, 1, 1, 0],
        "nodes_splits": numpy_helper.from_array(np.array([0.1, 0.3, -0.2, 0.3], dtype)),
        "nodes_modes": numpy_helper.from_array(np.arange(4, dtype=np.uint8)),
        "nodes_truenodeids": [1, 0, 2, 4],
        "nodes_trueleafs": [0, 1, 1, 1],
        "nodes_falsenodeids": [2, 1, 3, 0],
        "nodes_falseleafs": [0, 1, 1, 1],
        "nodes_missing_value_tracks_true": [1, 0, 1, 0],
        "leaf_targetids": [0] * 5,
        "leaf_weights": numpy_helper.from_array(np.array([1, 2, 4, 8, 32], dtype)),
    }
    node = helper.make_node("TreeEnsemble", ["x"], ["y"], domain="ai.onnx.ml", **attributes | overrides)
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (helper.make_tensor_value_info(name, element_type, [None, size]) for name, size in (("x", 2), ("y", 1)))
    opsets = [helper.make_opsetid("ai.onnx.ml", 5), helper.make_opsetid("", 21)]
    graph = helper.make_graph([node], "trees", [x], [y])
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


@pytest.mark.parametrize("aggregate_function", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tree_ensemble_equals_onnxruntime(tmp_path, dtype, aggregate_function):
    (path := tmp_path / "model.onnx").write_bytes(build_tree_ensemble(dtype, aggregate_function=aggregate_function))
    values = [np.nan, *(value + shift for value in (0.1, 0.3, -0.2) for shift in (-1e-7, -1e-9, 0, 1e-9, 1e-7))]
    inputs = np.array(np.meshgrid(values, values)).reshape(2, -1).T
    [expected] = onnxruntime.InferenceSession(path.read_bytes()).run(None, {"x": inputs.astype(dtype, order="C")})
    np.testing.assert_array_equal(bmllint.load(path).predict(inputs), expected)


@pytest.mark.parametrize("true_children", [[0, 0, 2, 4], [1, 0, 2, 5]], ids=["cycle", "missing leaf"])
def test_invalid_links_are_reported(tmp_path, true_children):
    (path := tmp_path / "model.onnx").write_bytes(build_tree_ensemble(np.float32, nodes_truenodeids=true_children))
    with pytest.raises(bmllint.ModelError, match=r"do not form trees|does not have"):
        bmllint.load(path)
