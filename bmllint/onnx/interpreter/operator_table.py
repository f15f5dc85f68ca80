"""The table of all operators that the interpreter understands."""

from bmllint.onnx.interpreter import (
    affine_operators,
    constant_operators,
    kmeans_operators,
    label_operators,
    mlp_operators,
    shape_operators,
    svm_operators,
    tree_classifier_operators,
    tree_operators,
)
from bmllint.onnx.interpreter.operator_declaration import Operator

# The interpretations of one operator are tried in this order, so a family's patterns precede the general cases.
_DECLARATIONS = (
    *constant_operators.OPERATORS,
    *kmeans_operators.OPERATORS,
    *tree_operators.OPERATORS,
    *tree_classifier_operators.OPERATORS,
    *svm_operators.OPERATORS,
    *mlp_operators.OPERATORS,
    *label_operators.OPERATORS,
    *affine_operators.OPERATORS,
    *shape_operators.OPERATORS,
)
OPERATOR_TABLE: dict[str, list[Operator]] = {}
for _declaration in _DECLARATIONS:
    OPERATOR_TABLE.setdefault(_declaration.name, []).append(_declaration)
