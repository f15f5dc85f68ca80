"""PCA and k-means graphs with faults."""

import numpy as np
from onnx import helper, load_from_string

from corpus.onnx_writer import build_graph, make_node

from .fault import Fault


def build_pca(components, variances=None):
    width = len(components[0])
    nodes = [make_node("Sub", "x mean", "centred"), make_node("MatMul", "centred components", "y")]
    tensors = {"mean": np.arange(1.0, width + 1), "components": np.transpose(components)}
    if variances is None:
        return build_graph(nodes, {"x": ["rows", width]}, **tensors)
    nodes += [make_node("Sqrt", "variances", "deviations"), make_node("Div", "y deviations", "z")]
    return build_graph(nodes, {"x": ["rows", width]}, "z", variances=variances, **tensors)


def build_kmeans(centroids, squared_norms=None, has_metadata=True, dtype=np.float32):
    nodes = [
        make_node("ReduceSumSquare", "x", "norm", axes=[1]),
        make_node("Gemm", "x centroids norms", "linear", alpha=-2.0, transB=1),
        make_node("Add", "norm linear", "distances"),
        make_node("ArgMin", "distances", "y", axis=1, keepdims=0),
    ]
    norms = np.square(centroids).sum(axis=1) if squared_norms is None else squared_norms
    inputs = {"x": ["rows", len(centroids[0])]}
    model = load_from_string(build_graph(nodes, inputs, "y", dtype, centroids=centroids, norms=norms))
    helper.set_model_props(model, {"sklearn_model": "KMeans"} if has_metadata else {})
    return model.SerializeToString()


def generate_faults(*_):
    graphs = {
        "ONX021-kmeans-without-metadata": build_kmeans([[0.0, 1.0], [2.0, 0.0]], has_metadata=False),
        "NUM040-components-not-orthonormal": build_pca([[0.6, 0.8], [-8.0, 0.6]]),
        "NUM041-whitened-noise": build_pca([[0.6, 0.8], [-0.8, 0.6]], [2.0, 1e-15]),
        "NUM042-single-cluster": build_kmeans([[1.0, 2.0]]),
        "NUM043-duplicate-centroids": build_kmeans([[0.0, 1.0], [2.0, 0.0], [0.0, 1.0]]),
        "NUM044-centroid-norm-mismatch": build_kmeans([[0.0, 1.0], [2.0, 0.0]], [1.0, 9.0]),
        "NUM045-centroids-lose-precision": build_kmeans([[101_300.0, 1.0], [101_320.0, 0.0]]),
    }
    for name, graph in graphs.items():
        yield name, Fault(graph, None, (), checked=".onnx", suffix=".onnx")
