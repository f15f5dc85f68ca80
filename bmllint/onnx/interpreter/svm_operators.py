"""Reads SVMRegressor and SVMClassifier."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.class_labels import ClassLabels
from bmllint.core.formatting import format_number, quote_text
from bmllint.families import svm
from bmllint.families.svm.declaration import KERNEL_PARAMETERS, Svm
from bmllint.onnx.graph import GraphNode, InvalidGraphError
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.operator_declaration import ML_DOMAIN, SIGNED_TYPES, Operator
from bmllint.onnx.interpreter.symbolic_values import (
    Estimator,
    SvmScores,
    SymbolicTensor,
    UnsupportedGraphError,
    create_output,
    scatter_columns,
)

_KERNELS = {"LINEAR": "LINEAR", "POLY": "POLYNOMIAL", "RBF": "RBF", "SIGMOID": "SIGMOID"}
_DEGREE_LIMIT = 1000


@dataclass(frozen=True, eq=False)
class SvmEstimator(Estimator):
    """An SVM in LIBSVM's parameterisation, which the XML uses.

    f(x) = sum_i coefficients[i] * K(vectors[i], x) - rho. For k classes, `vectors` has the shape (n, inputs),
    `coefficients` (k - 1, n) and `rho` (k * (k - 1) / 2,).
    """

    family = svm.FAMILY
    ignores_unused_inputs = False  # they contribute to the distance in an RBF kernel
    svm_node: GraphNode
    operation: str
    kernel: dict[str, Any]  # kernel attributes of the Configuration element
    vectors: Array
    coefficients: Array
    rho: Array
    classes: dict[str, Any]  # class attributes of the ModelInfo element
    class_labels: ClassLabels = ClassLabels()  # noqa: RUF009

    @property
    def has_label_output(self) -> bool:
        return self.operation != "REGRESSION"

    def remap_inputs(self, columns: Array, width: int) -> Self:
        return replace(self, vectors=scatter_columns(self.vectors, columns, width))

    def build_declaration(self, builder: DeclarationBuilder) -> Svm:
        def describe_attribute(attribute: str) -> str:
            return f"{attribute} of {self.svm_node.part}"

        vector_count, input_count = self.vectors.shape
        operation = f"SVM_TYPE_{self.operation}"
        configuration = builder.create_node(
            "Configuration", self.svm_node.part, numInputAttributes=input_count, operationType=operation, **self.kernel
        )
        children = [
            builder.create_node("ModelInfo", self.svm_node.part, numSVs=vector_count, **self.classes),
            builder.create_node("ProbabilityInfo", describe_attribute("rho"), rhoConstants=self.rho),
            builder.create_matrix("SupportVectors", describe_attribute("support_vectors"), self.vectors),
            builder.create_matrix(
                "SupportVectorClassCoefficients", describe_attribute("coefficients"), self.coefficients
            ),
        ]
        declaration = Svm(
            builder.create_node("Parameters", self.svm_node.part, children, engine=self.family.engine_type),
            configuration,
        )
        declaration.class_labels = self.class_labels
        return declaration


def apply_svm_regressor(node: GraphNode, tensor: SymbolicTensor) -> SymbolicTensor:
    if (transform := node.attributes.get("post_transform", "NONE")) != "NONE":
        raise UnsupportedGraphError(f"an SVM with the post_transform {quote_text(transform)}", convertible=True)
    operation = "ONE_CLASS" if node.attributes.get("one_class") else "REGRESSION"
    if vector_count := node.attributes.get("n_supports", 0):
        return create_output(_build_estimator(node, tensor, operation, vector_count, {"numClasses": 2}), (1, 1))
    # Without support vectors, the coefficients are the weights of a linear model.
    linear = {"kernel_type": "LINEAR", "support_vectors": node.attributes["coefficients"], "coefficients": [1]}
    return apply_svm_regressor(node._replace(attributes=node.attributes | linear | {"n_supports": 1}), tensor)


def apply_svm_classifier(node: GraphNode, tensor: SymbolicTensor) -> tuple[SymbolicTensor, SvmScores]:
    attributes = node.attributes
    class_sizes = attributes.get("vectors_per_class", np.zeros(0, int))
    if not class_sizes.any():
        raise UnsupportedGraphError("an SVM classifier without support vectors", convertible=True)
    integer_labels = attributes.get("classlabels_ints", ())
    class_labels = ClassLabels.from_values(
        integer_labels if len(integer_labels) else attributes.get("classlabels_strings", ())
    )
    labels = integer_labels if len(integer_labels) else np.arange(len(class_labels.words))
    if not len(labels) == len(class_sizes) >= 2 or class_sizes.min() < 0:
        raise InvalidGraphError(f"the class labels of {node.part} do not match its vectors_per_class")
    classes = {"numClasses": len(labels), "classLabels": labels, "numSVsPerClass": class_sizes}
    estimator = _build_estimator(node, tensor, "CLASSIFIER", int(class_sizes.sum()), classes)
    return create_output(replace(estimator, class_labels=class_labels), (1,)), SvmScores()


def match_one_class(node: GraphNode, tensor: SymbolicTensor) -> SymbolicTensor | None:
    """Match Sign(SVMRegressor(x)), which is how skl2onnx exports a one-class SVM."""
    estimator = tensor.source
    if isinstance(estimator, SvmEstimator) and not estimator.has_label_output and tensor.is_identity:
        return create_output(replace(estimator, node=node, operation="ONE_CLASS"), tensor.elements.shape)
    return None


def _build_estimator(
    node: GraphNode, tensor: SymbolicTensor, operation: str, vector_count: int, classes: dict[str, Any]
) -> SvmEstimator:
    if tensor.source is not None:
        raise UnsupportedGraphError("a graph that feeds one model into another")
    vectors, coefficients, rho = (
        np.asarray(node.attributes.get(name, ()), np.float64) for name in ("support_vectors", "coefficients", "rho")
    )
    row_count = classes["numClasses"] - 1
    if (
        not 0 < vector_count <= len(vectors)
        or len(vectors) % vector_count
        or len(coefficients) != row_count * vector_count
    ):
        raise InvalidGraphError(
            f"the support_vectors and coefficients of {node.part} do not match its {vector_count:,} vectors"
        )
    if len(rho) != row_count * (row_count + 1) // 2:
        raise InvalidGraphError(f"{node.part} does not have one rho for each pair of classes")
    input_mapping = tensor.get_row(len(vectors) // vector_count)
    # ONNX adds its rho, and LIBSVM subtracts it.
    parameters = vectors.reshape(vector_count, -1), coefficients.reshape(row_count, vector_count), -rho
    return SvmEstimator(node, input_mapping, False, node, operation, _read_kernel(node), *parameters, classes)


def _read_kernel(node: GraphNode) -> dict[str, Any]:
    kernel_type = node.attributes.get("kernel_type", "LINEAR")
    if kernel_type not in _KERNELS:
        raise InvalidGraphError(f"{node.part} has the unknown kernel_type {quote_text(kernel_type)}")
    name = f"KERNEL_FN_{_KERNELS[kernel_type]}"
    kernel_params = dict(zip(("gamma", "coef0", "degree"), map(float, node.attributes.get("kernel_params", ()))))
    kernel = {key: kernel_params.get(key, 0.0) for key in KERNEL_PARAMETERS[name]}
    if "degree" in kernel:
        if kernel["degree"] not in range(_DEGREE_LIMIT):
            raise UnsupportedGraphError(f"an SVM whose polynomial has the degree {format_number(kernel['degree'])}")
        kernel["degree"] = int(kernel["degree"])
    return {"kernelFunction": name, **kernel}


_SHARED_ATTRIBUTES = "coefficients kernel_params kernel_type post_transform rho support_vectors"
OPERATORS = (
    Operator(
        "SVMRegressor",
        apply_svm_regressor,
        f"{_SHARED_ATTRIBUTES} n_supports one_class",
        domain=ML_DOMAIN,
        element_types=SIGNED_TYPES,
        output_type="float32",
        joins_operands=True,
    ),
    Operator(
        "SVMClassifier",
        apply_svm_classifier,
        f"{_SHARED_ATTRIBUTES} classlabels_ints classlabels_strings prob_a prob_b vectors_per_class",
        domain=ML_DOMAIN,
        element_types=SIGNED_TYPES,
        output_count=2,
        output_type="int64",
        joins_operands=True,
    ),
    Operator("Sign", match_one_class),
)
