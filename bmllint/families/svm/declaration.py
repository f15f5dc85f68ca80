"""An SVM as the file declares it."""

from collections.abc import Sequence
from typing import Self

from bmllint.diagnostics.finding import Location
from bmllint.model.matrix import Matrix
from bmllint.model.parameters import Dimension, Parameters, PipelineStage
from bmllint.xml.node import Node
from bmllint.xml.tree import Element

KERNEL_PARAMETERS = {
    "KERNEL_FN_LINEAR": (),
    "KERNEL_FN_RBF": ("gamma",),
    "KERNEL_FN_SIGMOID": ("gamma", "coef0"),
    "KERNEL_FN_POLYNOMIAL": ("gamma", "coef0", "degree"),
}


class Svm(Parameters):
    def __init__(self, node: Node, configuration: Node) -> None:
        super().__init__(node, configuration)
        self.operation: str | None = configuration.get("operationType")
        self.is_classifier = (self.operation or "").endswith("CLASSIFIER")
        self.is_one_class = self.operation == "SVM_TYPE_ONE_CLASS"
        self.kernel_name = (configuration.get("kernelFunction") or "unknown").removeprefix("KERNEL_FN_").lower()
        self.inputs = self._read_dimension(configuration, "numInputAttributes")
        self.outputs = Dimension(1, configuration.at("operationType"))
        # A missing element reads as one without values.
        self.info = node.find_child("ModelInfo") or Node(node.element, "ModelInfo")
        self.probability = node.find_child("ProbabilityInfo") or Node(node.element, "ProbabilityInfo")
        self.vectors = Matrix.from_child(node, "SupportVectors")
        self.coefficients = Matrix.from_child(node, "SupportVectorClassCoefficients")

    @staticmethod
    def find_unsupported_variant(configuration: Element, parameters: Sequence[Element]) -> tuple[str, Location] | None:
        flag = "bool_hasPairwiseProbabilities"
        for engine in parameters:
            for info in engine.iterchildren("ProbabilityInfo"):
                if info.get(flag, "").strip() == "true":
                    return "an SVM with pairwise probabilities", Location(info, flag)
        return None

    def get_matrices(self) -> Sequence[Matrix]:
        return [matrix for matrix in (self.vectors, self.coefficients) if matrix]

    def list_stages(self, merged: Sequence[Self]) -> list[PipelineStage]:
        counts = {svm.info.get("numSVs") for svm in merged}
        vectors = PipelineStage.from_count(
            counts.pop() if len(counts) == 1 else None, "support vector", f"{self.kernel_name} kernel"
        )
        if not self.is_classifier:
            return [vectors, PipelineStage("weighted sum", "its sign" if self.is_one_class else "minus rho", 1)]
        classes = self.info.get("numClasses")
        pairs = classes * (classes - 1) // 2 if classes else None
        return [
            vectors,
            PipelineStage.from_count(pairs, "class pair", "weighted sums"),
            PipelineStage("vote", "class label", 1),
        ]
