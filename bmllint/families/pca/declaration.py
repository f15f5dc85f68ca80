"""A PCA as its graph declares it."""

from collections.abc import Sequence
from typing import Self

from bmllint.model.matrix import Matrix
from bmllint.model.parameters import Parameters, PipelineStage
from bmllint.xml.node import Node


class Pca(Parameters):
    """`mean` has one value per input, and `whitening` one factor per component, each in its attribute "values"."""

    def __init__(self, node: Node, configuration: Node) -> None:
        super().__init__(node, configuration)
        components, self.mean, self.whitening = node.children
        self.components = Matrix(components, "the components")
        self.is_whitened: bool = configuration.get("whiten")
        self.inputs = self._read_dimension(components, "columns")
        self.outputs = self._read_dimension(components, "rows")

    def list_stages(self, merged: Sequence[Self]) -> list[PipelineStage]:
        detail = "centred and whitened" if self.is_whitened else "centred"
        return [PipelineStage.from_count(self.components.height, "component", detail)]
