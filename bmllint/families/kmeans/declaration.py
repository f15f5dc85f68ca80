"""A k-means as its graph declares it."""

from collections.abc import Sequence
from typing import Self

from bmllint.model.matrix import Matrix
from bmllint.model.parameters import Dimension, Parameters, PipelineStage
from bmllint.xml.node import Node


class KMeans(Parameters):
    """`squared_norms` has one value per centroid in its attribute "values"."""

    def __init__(self, node: Node, configuration: Node) -> None:
        super().__init__(node, configuration)
        centroids, self.squared_norms = node.children
        self.centroids = Matrix(centroids, "the centroids")
        self.inputs = self._read_dimension(centroids, "columns")
        self.outputs = Dimension(1, node.at())

    def list_stages(self, merged: Sequence[Self]) -> list[PipelineStage]:
        return [
            PipelineStage.from_count(self.centroids.height, "centroid", "distances"),
            PipelineStage("nearest centroid", "cluster label", 1),
        ]
