"""k-means inference in fp64. The label is the index of the nearest centroid; a tie goes to the first."""

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import format_count
from bmllint.core.sampling import sample_around_origin
from bmllint.families.kmeans.declaration import KMeans
from bmllint.model.engine import Engine, InputSamples

# Sampling scales around a centroid, as multiples of the standard deviation of the centroids.
_NEAR, _WIDE = (0.1, 0.3, 1.0, 2.0), (0.1, 1.0, 3.0, 10.0, 30.0)


class KMeansEngine(Engine):
    """|x - c|^2 = |x|^2 - score, with score = 2 c.x - |c|^2. So the highest score marks the nearest centroid."""

    declared: KMeans
    labels: Array

    def __init__(self, declared: KMeans) -> None:
        self.centroids: Array = declared.centroids.values.astype(np.float64)  # (clusters, inputs)
        self.squared_norms: Array = declared.squared_norms.get("values")  # as stored in the graph
        super().__init__(declared, self.centroids.shape[1], 1)
        self.labels = np.array(declared.class_labels.numbers or range(len(self.centroids)), np.float64)
        self.weights = 2 * self.centroids
        self.multiply_adds = self.centroids.size
        self.max_width = max(self.centroids.shape)
        self.block_rows = max(256, 2**17 // self.max_width)

    def compute_decision_function(self, inputs: Array) -> Array:
        return inputs @ self.weights.T - self.squared_norms

    def evaluate_batch(self, inputs: Array) -> Array:
        scores = self.compute_decision_function(inputs)
        return np.where(np.isfinite(scores).all(axis=1), self.labels[scores.argmax(axis=1)], np.nan)[:, None]

    def sample_inputs(self, count: int, wide: bool = False) -> InputSamples:
        deviations = self.centroids.std(axis=0)
        unit = sample_around_origin(count, self.input_count, _WIDE if wide else _NEAR)
        centroids = self.centroids[np.arange(count) % len(self.centroids)]
        return InputSamples(centroids + unit * np.where(deviations > 0, deviations, 1), slice(0))

    def get_class_prototypes(self) -> Array:
        return self.centroids

    def compute_input_effects(self) -> Array:
        return np.ptp(self.centroids, axis=0)

    def arrays(self) -> dict[str, Array]:
        return {"centroids": self.centroids, "squared norms": self.squared_norms}

    def describe_architecture(self) -> str:
        return f"{format_count(len(self.centroids), 'cluster')} of {format_count(self.input_count, 'input')}"
