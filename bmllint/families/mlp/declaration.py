"""An MLP as the file declares it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from bmllint.diagnostics.finding import Location
from bmllint.families.mlp.activations import ACTIVATIONS
from bmllint.model.matrix import Matrix
from bmllint.model.parameters import Parameters, PipelineStage
from bmllint.xml.node import Node


class LayerDeclaration(NamedTuple):
    """`configured` is the layer's element in Configuration, or None if the numbering is ambiguous."""

    number: int
    node: Node
    configured: Node | None
    matrix: Matrix | None


class Mlp(Parameters):
    def __init__(self, node: Node, configuration: Node) -> None:
        super().__init__(node, configuration)
        self.layers = []
        for index, layer in enumerate(node.numbered):
            counterparts = configuration.numbered[index : index + 1]
            # Two elements are paired only if both numbers equal their 1-based index.
            is_paired = bool(counterparts) and layer.number == counterparts[0].number == index + 1
            matrix = Matrix.from_child(layer, "WeightMatrix", f"layer {layer.number}")
            self.layers.append(LayerDeclaration(layer.number, layer, counterparts[0] if is_paired else None, matrix))
        self._matrices = [layer.matrix for layer in self.layers if layer.matrix]
        self.inputs = self._read_dimension(configuration, "numInputNeurons")
        if configuration.in_sequence and len(configuration.numbered) == (configuration.get("numLayers") or -1):
            self.outputs = self._read_dimension(configuration.numbered[-1], "numNeurons")

    def get_matrices(self) -> Sequence[Matrix]:
        return self._matrices

    def locate_output(self, output: int) -> Location:
        return self._matrices[-1].at(output)

    def list_stages(self, merged: Sequence[Self]) -> list[PipelineStage]:
        return [_build_stage(layer) for layer in self.configuration.numbered]

    @staticmethod
    def normalize_attribute_value(tag: str, attribute: str, text: str) -> str:
        if attribute == "str_activationFunction" and text in ACTIVATIONS:
            return f"ACT_FN_{ACTIVATIONS[text].name.upper()}"
        return text.lower() if attribute == "str_type" and tag.startswith("MlpLayer") else text


def _build_stage(layer: Node) -> PipelineStage:
    activation = ACTIVATIONS.get(layer.get("activationFunction"))
    return PipelineStage.from_count(layer.get("numNeurons"), "neuron", activation.name if activation else "unknown")
