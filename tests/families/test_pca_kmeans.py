"""PCA and k-means, compared with scikit-learn and with linear programs."""

import itertools

import numpy as np
import onnx
import pytest
from scipy.optimize import linprog
from skl2onnx import to_onnx
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bmllint
from bmllint.verification.specification import Specification
from bmllint.verification.verifier import prove_bounds
from corpus.faults.pca_kmeans import build_kmeans, build_pca

SAMPLES = np.random.default_rng(0).normal(size=(300, 5)) * [1, 2, 3, 0.5, 1] + [0, 5, -3, 1, 10]


def export_model(estimator, dtype=np.float32):
    """Return the ONNX model with anonymous initializers, so that no name can identify its family."""
    model = to_onnx(estimator.fit(SAMPLES.astype(dtype)), SAMPLES[:1].astype(dtype))
    names = {tensor.name: f"t{index}" for index, tensor in enumerate(model.graph.initializer)}
    for tensor in model.graph.initializer:
        tensor.name = names[tensor.name]
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    onnx.helper.set_model_props(model, {"sklearn_model": "KMeans"})
    return model


def list_problems(model, **options):
    return [finding.rule for finding in bmllint.check(model, **options) if finding.severity != "info"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("estimator", [PCA(1), PCA(3), PCA(whiten=True), IncrementalPCA(2, whiten=True)], ids=str)
def test_pca_matches_scikit_learn(estimator, dtype):
    model, inputs = export_model(estimator, dtype), SAMPLES.astype(dtype)
    assert list_problems(model, vectors=(inputs, estimator.transform(inputs))) == []
    assert list_problems(model, vectors=(inputs, estimator.transform(inputs) * 1.001)) == ["VEC001"]
    assert bmllint.load(model).get_engine(0).family.key == "pca"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("estimator", [KMeans(2, random_state=0), MiniBatchKMeans(40, random_state=0)], ids=str)
def test_kmeans_matches_scikit_learn(estimator, dtype):
    model, inputs = export_model(estimator, dtype), SAMPLES.astype(dtype)
    labels = estimator.predict(inputs)
    assert list_problems(model, vectors=(inputs, labels)) == []
    assert list_problems(model, vectors=(inputs, np.roll(labels, 1))) == ["VEC001"]


def test_pca_range_is_that_of_the_vertices():
    pipeline = make_pipeline(StandardScaler(), PCA(3, whiten=True))
    engine = bmllint.load(export_model(pipeline, np.float64)).get_engine(0)
    lower, upper = SAMPLES.min(axis=0), SAMPLES.max(axis=0)
    expected = pipeline.transform(np.array([*itertools.product(*zip(lower, upper))]))
    bounds = np.array([output[:2] for output in prove_bounds(engine, lower, upper).outputs])
    np.testing.assert_allclose(bounds.T, [expected.min(axis=0), expected.max(axis=0)], rtol=1e-9)


def test_pca_deviation_is_that_of_the_vertices():
    old, new = (bmllint.load(build_pca(rows)).get_engine(0) for rows in ([[0.6, 0.8]], [[0.8, 0.6]]))
    # The difference is 0.2 * (x0 - 1) - 0.2 * (x1 - 2), which is largest at (1, -1).
    assert new.family.bound_deviation(new, old, (-np.ones(2), np.ones(2))) == pytest.approx([0.6])


@pytest.mark.parametrize("seed", range(6))
def test_possible_labels_are_the_feasible_voronoi_cells(seed):
    generator = np.random.default_rng(seed)
    centroids = generator.normal(size=(12, 2 + 2 * seed))
    lower = generator.normal(size=centroids.shape[1]) - 0.3
    upper, norms = lower + 0.6, np.square(centroids).sum(axis=1)
    expected = [
        label
        for label, centroid in enumerate(centroids)
        if linprog(0 * lower, 2 * (centroids - centroid), norms - norms[label], bounds=[*zip(lower, upper)]).success
    ]
    engine = bmllint.load(build_kmeans(centroids, dtype=np.float64)).get_engine(0)
    assert list(prove_bounds(engine, lower, upper, Specification(labels=expected)).possible_labels) == expected
    assert list(prove_bounds(engine, lower, upper).possible_labels) == expected


def test_centred_layer_without_unit_rows_is_an_mlp():
    assert bmllint.load(build_pca([[2.0, 1.0], [0.5, 3.0]])).get_engine(0).family.key == "mlp"


def test_pca_before_kmeans_is_not_convertible():
    assert "ONX013" in list_problems(export_model(make_pipeline(PCA(2), KMeans(3, random_state=0))))


def test_renumbered_clusters_are_breaking():
    old = build_kmeans([[0.0, 1.0], [2.0, 0.0], [5.0, 5.0]])
    assert not bmllint.diff(old, build_kmeans([[0.1, 1.0], [2.0, 0.2], [5.0, 4.0]])).breaking
    assert bmllint.diff(old, build_kmeans([[2.0, 0.2], [0.1, 1.0], [5.0, 4.0]])).breaking
