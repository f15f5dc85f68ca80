"""Reads the tree regressors: TreeEnsembleRegressor and TreeEnsemble, their Sum, and a following Exp."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeGuard

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import quote_text
from bmllint.families import trees
from bmllint.families.trees.declaration import Trees
from bmllint.model.engine import AffineTransform
from bmllint.model.family import Family
from bmllint.model.parameters import Parameters
from bmllint.onnx.graph import GraphNode, InvalidGraphError, get_dtype
from bmllint.onnx.interpreter.declarations import DeclarationBuilder
from bmllint.onnx.interpreter.operator_declaration import ML_DOMAIN, SIGNED_TYPES, Operator
from bmllint.onnx.interpreter.symbolic_values import (
    MAX_TENSOR_SIZE,
    Estimator,
    SvmScores,
    SymbolicTensor,
    SymbolicValue,
    UnsupportedGraphError,
    create_output,
    extract_scaling,
)
from bmllint.onnx.interpreter.tree_nodes import (
    LeafEntries,
    TreeNodeTable,
    get_list_attribute,
    read_node_lists,
    read_tree_ensemble,
)

SHARED_ATTRIBUTES = (
    "base_values base_values_as_tensor nodes_falsenodeids nodes_featureids nodes_hitrates nodes_hitrates_as_tensor "
    "nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids nodes_values "
    "nodes_values_as_tensor post_transform"
)
# TreeEnsemble stores these attributes as indices.
_ENUMERATIONS = {
    "post_transform": ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"),
    "aggregate_function": ("AVERAGE", "SUM", "MIN", "MAX"),
}


@dataclass(frozen=True, eq=False)
class TreeEstimator(Estimator):
    family: ClassVar[Family] = trees.FAMILY
    table: TreeNodeTable
    base: Array
    width: int
    rounds_inputs: bool  # to fp32
    has_exp_link: bool = False

    def fold_input_scaling(self, scaling: AffineTransform) -> Self | None:
        if (scaling.scalings <= 0).any():
            return None
        table = self.table
        raw = (table.values - scaling.offsets[table.inputs]) / scaling.scalings[table.inputs]
        values = np.where(table.left_children == 0, table.values, raw)
        absorbed = table._replace(
            values=values, is_strict=np.zeros_like(table.is_strict)
        )  # rounding removes exact ties
        return replace(self, table=absorbed, is_derived=True, rounds_inputs=False)

    def fold_output_scaling(self, scaling: AffineTransform) -> Self | None:
        if self.has_exp_link:
            return None
        values = np.where(self.table.left_children == 0, self.table.values * scaling.scalings, self.table.values)
        return replace(self, table=self.table._replace(values=values), base=scaling.apply(self.base), is_derived=True)

    def remap_inputs(self, columns: Array, width: int) -> Self:
        inputs = columns[self.table.inputs] * (self.table.left_children > 0)
        return replace(self, table=self.table._replace(inputs=inputs), width=width)

    def build_declaration(self, builder: DeclarationBuilder) -> Parameters:
        return self._declare_trees(builder)

    def _declare_trees(self, builder: DeclarationBuilder) -> Trees:
        table, part = self.table, self.node.part
        roots = np.flatnonzero(table.is_root)
        sizes = np.diff(roots, append=len(table.values))
        links = np.empty(2 * len(table.values), np.intp)  # per tree, every first child and then every second child
        left_indices = np.arange(len(table.values)) + roots.repeat(sizes)
        links[left_indices], links[left_indices + sizes.repeat(sizes)] = table.left_children, table.right_children
        lists = (
            ("SplitValues", table.values, sizes),
            ("SplitVars", table.inputs, sizes),
            ("ChildNodes", links, 2 * sizes),
        )
        children = [
            builder.add_series(builder.create_node(name, part), "TR", items, counts.tolist())
            for name, items, counts in lists
        ]
        children.append(builder.create_node("BaseValues", f"base_values of {part}", N=1, BaseValues=self.base))
        children.append(builder.create_node("ClassWeights", part))  # empty for a regressor
        configuration = builder.create_node(
            "Configuration", part, inputDimension=self.width, numTrees=len(roots), TreeType="TREE_TYPE_REGRESSOR"
        )
        node = builder.create_node(
            "Parameters", part, children, engine=trees.FAMILY.engine_type, strict=table.is_strict
        )
        declaration = Trees(node, configuration)
        declaration.rounds_inputs, declaration.has_exp_link = self.rounds_inputs, self.has_exp_link
        declaration.nan_takes_first = table.nan_goes_left if table.nan_goes_left.any() else None
        return declaration


def get_input_mapping(node: GraphNode, tensor: SymbolicTensor, table: TreeNodeTable) -> Array:
    """Return the elements of `tensor`, which must include every input that `table` tests."""
    if tensor.source is not None:
        raise UnsupportedGraphError("a graph that feeds one model into another")
    if table.inputs.min() < 0 or table.inputs.max() >= MAX_TENSOR_SIZE:
        raise InvalidGraphError(f"{node.part} tests an input that does not exist")
    required_width = int(table.inputs.max()) + 1
    return tensor.get_row(required_width if required_width > tensor.elements.size else None)


def apply_tree_regressor(node: GraphNode, tensor: SymbolicTensor) -> SymbolicTensor:
    return _create_regressor(node, tensor, *read_node_lists(node, "target", tensor.is_fp32))


def apply_tree_ensemble(node: GraphNode, tensor: SymbolicTensor) -> SymbolicTensor:
    names = {key: values[node.attributes[key]] for key, values in _ENUMERATIONS.items() if key in node.attributes}
    named_node = node._replace(attributes=node.attributes | names)
    return _create_regressor(named_node, tensor, *read_tree_ensemble(node, tensor.is_fp32))


def _create_regressor(
    node: GraphNode, tensor: SymbolicTensor, table: TreeNodeTable, leaves: LeafEntries
) -> SymbolicTensor:
    attributes, input_mapping = node.attributes, get_input_mapping(node, tensor, table)
    if (targets := attributes.get("n_targets", 1)) != 1:
        raise UnsupportedGraphError(f"a tree ensemble with {targets:,} outputs", convertible=True)
    for name, supported in (("post_transform", ("NONE",)), ("aggregate_function", ("SUM", "AVERAGE"))):
        if attributes.get(name, supported[0]) not in supported:
            raise UnsupportedGraphError(
                f"a tree ensemble with the {name} {quote_text(attributes[name])}", convertible=True
            )
    base = get_list_attribute(node, "base_values")
    if leaves.targets.any() or len(base) > 1:
        raise InvalidGraphError(f"{node.part} has weights or base values for an output that does not exist")
    is_average = attributes.get("aggregate_function") == "AVERAGE"
    weights = np.bincount(leaves.nodes, leaves.weights, len(table.values)) / (table.is_root.sum() if is_average else 1)
    table = table._replace(values=np.where(table.left_children == 0, weights, table.values))
    base = np.array([base.sum(dtype=np.float64)])
    forest = TreeEstimator(node, input_mapping, is_average, table, base, len(input_mapping), tensor.is_fp32)
    return create_output(forest, (1, 1))


def _is_leaf_sum(estimator: Estimator | None) -> TypeGuard[TreeEstimator]:
    return isinstance(estimator, TreeEstimator) and not (estimator.has_exp_link or estimator.has_label_output)


def match_exp_link(node: GraphNode, tensor: SymbolicValue) -> SymbolicTensor | None:
    """Match Exp(trees), which is how LightGBM's gamma, Poisson and Tweedie objectives are exported."""
    if not (isinstance(tensor, SymbolicTensor) and _is_leaf_sum(forest := tensor.source) and tensor.elements.size == 1):
        return None
    if scaling := extract_scaling(tensor.elements.ravel()):
        forest = forest.fold_output_scaling(scaling) or forest
    return create_output(replace(forest, node=node, has_exp_link=True), tensor.elements.shape)


def match_leaf_index(node: GraphNode, tensor: SymbolicValue) -> SvmScores | None:
    """Match a conversion of the reached leaf's index, which skl2onnx adds for decision_path and decision_leaf.

    Like a classifier's scores, it is an auxiliary output that the PLC does not compute.
    """
    if not (isinstance(tensor, SymbolicTensor) and _is_leaf_sum(tree := tensor.source) and tensor.is_identity):
        return None
    leaves = np.flatnonzero(tree.table.left_children == 0)
    values = tree.table.values[leaves] + tree.base
    factor = max(np.rint(values[-1] / max(leaves[-1], 1)), 1)  # a classifier's export repeats each weight per class
    is_index = tree.table.is_root.sum() == 1 and np.array_equal(values, factor * leaves)
    is_conversion = node.operator == "LabelEncoder" or get_dtype(node.attributes["to"]) == np.int64
    return SvmScores() if is_index and is_conversion else None


def add_forests(node: GraphNode, *tensors: SymbolicValue) -> SymbolicTensor:
    """Merge the ensembles that LightGBM's exporter splits over several nodes and adds with Sum."""
    forests = [
        tensor.source
        for tensor in tensors
        if isinstance(tensor, SymbolicTensor) and _is_leaf_sum(tensor.source) and tensor.is_identity
    ]
    are_parts = all(
        forest.node.operator != "Sum"
        and forest.rounds_inputs == forests[0].rounds_inputs
        and np.array_equal(forest.input_mapping, forests[0].input_mapping)
        for forest in forests
    )
    if len({*forests}) < len(tensors) or not are_parts:
        raise UnsupportedGraphError("a graph that combines several branches")
    table = TreeNodeTable(*map(np.concatenate, zip(*(forest.table for forest in forests))))
    base, is_derived = np.sum([forest.base for forest in forests], axis=0), any(forest.is_derived for forest in forests)
    return create_output(replace(forests[0], node=node, table=table, base=base, is_derived=is_derived), (1, 1))


OPERATORS = (
    Operator(
        "TreeEnsembleRegressor",
        apply_tree_regressor,
        f"{SHARED_ATTRIBUTES} aggregate_function n_targets target_ids target_nodeids target_treeids target_weights "
        "target_weights_as_tensor",
        domain=ML_DOMAIN,
        element_types=SIGNED_TYPES,
        output_type="float32",
        joins_operands=True,
    ),
    Operator(
        "TreeEnsemble",
        apply_tree_ensemble,
        "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs "
        "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_splits "
        "nodes_trueleafs nodes_truenodeids post_transform tree_roots",
        min_opset=5,
        domain=ML_DOMAIN,
    ),
    Operator("Cast", match_leaf_index, "to saturate round_mode"),
    Operator("LabelEncoder", match_leaf_index, "default_string keys_floats values_strings", domain=ML_DOMAIN),
    Operator("Sum", add_forests),
    Operator("Exp", match_exp_link),
)
