"""A tree classifier as an ONNX graph declares it."""

from collections.abc import Sequence
from typing import Self

from bmllint.core.array_types import Array
from bmllint.core.class_labels import ClassLabels
from bmllint.families.trees.declaration import Trees
from bmllint.families.trees.nodes import LeafWeights
from bmllint.model.parameters import Parameters, PipelineStage


class TreeClassifier(Parameters):
    """`trees` has the splits. The score of a class is the sum of its leaf `weights`, plus its item of `base`.

    A binary classifier has one score and a cutoff. The cutoff is stored as the constant score of the first class.
    """

    def __init__(
        self, trees: Trees, weights: LeafWeights, base: Array, class_labels: ClassLabels, post_transform: str
    ) -> None:
        super().__init__(trees.node, trees.configuration)
        self.inputs, self.outputs = trees.inputs, trees.outputs
        self.trees = trees
        self.weights = weights
        self.base = base  # in the type in which the scores are summed
        self.class_labels = class_labels
        self.post_transform = post_transform  # affects only the probabilities, which the PLC does not output

    def list_stages(self, merged: Sequence[Self]) -> list[PipelineStage]:
        return [
            self.trees.list_stages([])[0],
            PipelineStage.from_count(len(self.base), "class score", "sum of the leaves"),
            PipelineStage("label", "highest score", 1),
        ]
