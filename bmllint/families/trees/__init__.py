"""Tree ensembles."""

from typing import TYPE_CHECKING

from bmllint.core.array_types import Box
from bmllint.families.trees.declaration import TABLES, TreeNodes, Trees
from bmllint.families.trees.engine import TreeEngine
from bmllint.model.family import DifferenceEngine, XmlFamily

if TYPE_CHECKING:
    from bmllint.model.bounder import Bounder
    from bmllint.model.parameter_comparison import ComparisonCounts
    from bmllint.model.rounding_error import RoundingModel

__all__ = ["TABLES", "TreeEngine", "TreeNodes", "Trees"]


class TreeFamily(XmlFamily[TreeEngine]):
    key = "trees"
    title = "tree ensemble"
    model_name = "tree_ensemble"
    engine_type = "rf_fp64_engine"
    licence = "TF3800"
    min_setup_version = "3.1.58.0"
    xsd_prefix = "Tree"
    rule_prefix = "TRE"
    declaration_class = Trees
    conditional_setup_version = ("3.1.62.0", "tree models other than random forests")
    takes_integers = False

    def build_engine(self, declaration: Trees, /) -> TreeEngine:
        return TreeEngine.build(declaration)

    def create_bounder(self, engine: TreeEngine) -> Bounder:
        from bmllint.families.trees.bounder import TreeBounder

        return TreeBounder(engine)

    def create_rounding_model(self, engine: TreeEngine) -> RoundingModel:
        from bmllint.families.trees.rounding_error import TreeRoundingModel

        return TreeRoundingModel(engine)

    def structures_differ(self, actual: TreeEngine, expected: TreeEngine) -> bool:
        from bmllint.families.trees.parameter_comparison import has_different_structure

        return has_different_structure(actual, expected)

    def compare_parameters(self, actual: TreeEngine, expected: TreeEngine, tolerance: float) -> ComparisonCounts:
        from bmllint.families.trees.parameter_comparison import compare_ensembles

        return compare_ensembles(actual, expected, tolerance)

    def align_parameters(self, actual: TreeEngine, expected: TreeEngine) -> TreeEngine:
        from bmllint.families.trees.parameter_comparison import reorder_trees

        return reorder_trees(actual, expected)

    def subtract_engines(self, new: TreeEngine, old: TreeEngine, box: Box) -> DifferenceEngine[TreeEngine] | None:
        from bmllint.families.trees.difference import subtract_ensembles

        return subtract_ensembles(new, old, box)


FAMILY = TreeFamily()
