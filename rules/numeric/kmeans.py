"""Faults of a k-means that are visible in its parameters."""

import numpy as np

from bmllint import Finding, rule
from bmllint.plugin import FP32_ROUNDING, format_distinct_pair, format_number
from bmllint.plugin.onnx_families import KMeansEngine

from ..common import ERROR, INFERRED, WARNING, Findings, format_remaining_count

_NORM_RTOL = 1e-4
_MAX_ERROR_FRACTION = 0.05  # of the squared distance between two centroids
_MAX_SAMPLED_CENTROIDS = 256


@rule("NUM042", "single-cluster", ERROR, evidence=INFERRED)
def check_single_cluster(engine: KMeansEngine) -> Findings:
    """A k-means needs at least two different centroids.

    Why: Otherwise every input gets the same label. The PLC receives the label, not the distance.
    Example: KMeans(n_clusters=1)
    Cure: Train with two or more clusters, on data that varies.
    """
    if not engine.compute_input_effects().any():
        cause = "there is only one centroid" if len(engine.centroids) == 1 else "all centroids are equal"
        yield Finding(f"{cause}, so the output is constant", engine.declared.centroids.node.at())


@rule("NUM043", "duplicate-centroids", WARNING, evidence=INFERRED, gives_way_to=("NUM042",))
def check_duplicate_centroids(engine: KMeansEngine) -> Findings:
    """The centroids of a k-means should differ.

    Why: Of two equal centroids the first is always chosen, so the label of the second never occurs.
    Example: KMeans(n_clusters=5) on data with three distinct rows
    Cure: Train with fewer clusters.
    """
    _, first_indices, groups = np.unique(engine.centroids + 0.0, axis=0, return_index=True, return_inverse=True)
    originals = first_indices[groups.ravel()]
    if len(duplicates := np.flatnonzero(originals != np.arange(len(originals)))):
        index = int(duplicates[0])
        yield Finding(
            f"centroid {index} equals centroid {originals[index]}, so its label never occurs"
            + format_remaining_count(len(duplicates), "centroid"),
            engine.declared.centroids.at(index),
            help=f"train with n_clusters={len(first_indices)}",
        )


@rule("NUM044", "centroid-norm-mismatch", ERROR, evidence=INFERRED)
def check_centroid_norm_mismatch(engine: KMeansEngine) -> Findings:
    """The squared norms that a k-means graph stores must be those of its centroids.

    Why: The graph computes each distance from both. If they disagree, it does not select the nearest centroid.
    Example: A centroid that was edited after the export
    Cure: Export the model again.
    """
    expected = np.square(engine.centroids).sum(axis=1)
    if len(invalid := np.flatnonzero(np.abs(engine.squared_norms - expected) > _NORM_RTOL * expected + 1e-37)):
        index = int(invalid[0])
        stored, computed = format_distinct_pair(engine.squared_norms[index], expected[index])
        yield Finding(
            f"the squared norm of centroid {index} is {computed}, but the graph stores {stored}"
            + format_remaining_count(len(invalid), "centroid"),
            engine.declared.centroids.at(index),
            [(engine.declared.squared_norms.at(), "stored here")],
        )


@rule("NUM045", "centroids-lose-precision", WARNING, evidence=INFERRED, gives_way_to=("NUM042", "NUM044"))
def check_centroids_lose_precision(engine: KMeansEngine) -> Findings:
    """The centroids of a k-means in fp32 should not be far from the origin, compared with their distances.

    Why: The graph computes a distance as |x|^2 - 2 c.x + |c|^2. If these terms are large, rounding decides the label.
    Example: Pressures of 101,300 Pa and 101,320 Pa as centroids, exported as float32
    Cure: Train with a StandardScaler, or export as float64, which the manual prefers for k-means.
    """
    if not engine.declared.configuration.get("fp32"):
        return
    centred = engine.centroids - engine.centroids.mean(axis=0)
    norms = np.square(centred).sum(axis=1)
    # The rounding error is largest for the centroids that are farthest from the origin.
    sampled = np.argsort(-engine.squared_norms, kind="stable")[:_MAX_SAMPLED_CENTROIDS]
    distances = norms[sampled, None] - 2 * centred[sampled] @ centred.T + norms
    distances[distances <= 1e-12 * norms.max()] = np.inf  # the centroid itself, and its duplicates
    errors = 4 * FP32_ROUNDING * engine.squared_norms[sampled]
    row = int((errors / distances.min(axis=1)).argmax())
    if errors[row] > _MAX_ERROR_FRACTION * distances[row].min():
        first, second = sorted((int(sampled[row]), int(distances[row].argmin())))
        yield Finding(
            f"the squared distance between centroids {first} and {second} is {format_number(distances[row].min())}, "
            f"but the graph computes it in fp32 with an error of about {format_number(errors[row])}",
            engine.declared.centroids.at(first),
            help="train with a StandardScaler, or export the model as float64",
        )
