"""A tree ensemble as the file declares it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bmllint.core.array_types import Array
from bmllint.core.formatting import find_closest_match, quote_text
from bmllint.diagnostics.finding import Location
from bmllint.model.parameters import Dimension, Parameters, PipelineStage
from bmllint.xml.node import Node
from bmllint.xml.tree import Element

TABLES = {"SplitValues": 1, "SplitVars": 1, "ChildNodes": 2}  # the number of items per node


class TreeNodes(NamedTuple):
    """The concatenated nodes of all trees whose three lists are readable and have consistent lengths."""

    tree: Array
    local: Array  # the node's index in its tree
    size: Array  # of its tree
    value: Array
    input: Array
    first: Array  # children, as indices in the tree
    second: Array
    is_leaf: Array  # both children are 0


class Trees(Parameters):
    # Only an ONNX graph can declare these.
    rounds_inputs = False  # to fp32, before they are compared with the thresholds
    has_exp_link = False
    nan_takes_first: Array | None = None  # per node

    def __init__(self, node: Node, configuration: Node) -> None:
        super().__init__(node, configuration)
        self.inputs = self._read_dimension(configuration, "inputDimension")
        self.outputs = Dimension(1, configuration.at("TreeType"))
        # A missing element is represented by a node without values.
        self.base = node.find_child("BaseValues") or Node(node.element, "BaseValues")
        self.leaf_copy = node.find_child("ClassWeights") or Node(node.element, "ClassWeights")
        self.tables = {name: table for name in TABLES if (table := node.find_child(name))}

    @staticmethod
    def find_unsupported_variant(configuration: Element, parameters: Sequence[Element]) -> tuple[str, Location] | None:
        for attribute, known in (("str_TreeType", "TREE_TYPE_REGRESSOR"), ("str_PostTransform", "NONE")):
            value = configuration.get(attribute, "").strip()
            if value and value != known and not find_closest_match(value, (known,), 0.85):  # a near miss is a typo
                return f"a tree ensemble with the {attribute[4:]} {quote_text(value)}", Location(
                    configuration, attribute
                )
        return None

    def list_stages(self, merged: Sequence[Self]) -> list[PipelineStage]:
        trees = PipelineStage.from_count(self.configuration.get("numTrees"), "tree", "one leaf each")
        link = [PipelineStage("exp", "", 1)] if self.has_exp_link else []
        return [trees, PipelineStage("sum", "plus base value", 1), *link]

    def locate_item(self, table: str, tree: int, item: int | None = None) -> Location:
        return self.tables[table].series["TR"].at(int(tree), None if item is None else int(item))

    @cached_property
    def nodes(self) -> TreeNodes | None:
        if len(self.tables) < len(TABLES):
            return None
        lists = [table.series["TR"] for table in self.tables.values()]
        count = min(len(series.lengths) for series in lists)
        sizes, inputs, children = (np.array(series.lengths[:count], np.intp) for series in lists)
        usable = (sizes == inputs) & (2 * sizes == children)
        if unreadable := [tree for series in lists for tree in series.unreadable if tree < count]:
            usable[unreadable] = False
        trees = usable.nonzero()[0].astype(np.int32)
        usable_sizes = sizes[trees].astype(np.int32)
        tree, size = trees.repeat(usable_sizes), usable_sizes.repeat(usable_sizes)
        local = np.arange(len(tree), dtype=np.int32) - (usable_sizes.cumsum(dtype=np.int32) - usable_sizes).repeat(
            usable_sizes
        )

        def compute_indices(lengths: Array) -> Array:
            return (lengths.cumsum() - lengths)[tree] + local

        # If every tree is usable, the lists are already concatenated correctly.
        value, split_input = (
            series.values if len(series.values) == len(tree) else series.values[compute_indices(lengths)]
            for series, lengths in zip(lists, (sizes, inputs))
        )
        first_indices = compute_indices(children)
        first, second = lists[2].values[first_indices], lists[2].values[first_indices + size]
        return TreeNodes(tree, local, size, value, split_input, first, second, (first | second) == 0)
