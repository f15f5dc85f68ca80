"""Tree classifiers. Their XML layout is unknown, so they are read only from ONNX."""

from typing import TYPE_CHECKING

from bmllint.families import trees
from bmllint.families.tree_classifier.declaration import TreeClassifier
from bmllint.families.tree_classifier.engine import TreeClassifierEngine
from bmllint.model.family import Family

if TYPE_CHECKING:
    from bmllint.model.bounder import Bounder
    from bmllint.model.parameter_comparison import ComparisonCounts
    from bmllint.model.rounding_error import RoundingModel

__all__ = ["TreeClassifier", "TreeClassifierEngine"]


class TreeClassifierFamily(Family[TreeClassifierEngine]):
    """The runtime and the configuration treat classifiers and regressors as one family, so they share `key`."""

    key = trees.FAMILY.key
    title = "tree classifier"
    model_name = trees.FAMILY.model_name
    licence = trees.FAMILY.licence
    min_setup_version = trees.FAMILY.min_setup_version
    rule_prefix = trees.FAMILY.rule_prefix
    declaration_class = TreeClassifier
    conditional_setup_version = trees.FAMILY.conditional_setup_version
    takes_integers = trees.FAMILY.takes_integers

    def build_engine(self, declaration: TreeClassifier, /) -> TreeClassifierEngine:
        return TreeClassifierEngine(declaration)

    def create_bounder(self, engine: TreeClassifierEngine) -> Bounder:
        from bmllint.families.tree_classifier.bounder import TreeClassifierBounder

        return TreeClassifierBounder(engine)

    def create_rounding_model(self, engine: TreeClassifierEngine) -> RoundingModel:
        from bmllint.families.tree_classifier.rounding_error import TreeClassifierRoundingModel

        return TreeClassifierRoundingModel(engine)

    def structures_differ(self, actual: TreeClassifierEngine, expected: TreeClassifierEngine) -> bool:
        from bmllint.families.tree_classifier.parameter_comparison import has_different_structure

        return has_different_structure(actual, expected)

    def compare_parameters(
        self, actual: TreeClassifierEngine, expected: TreeClassifierEngine, tolerance: float
    ) -> ComparisonCounts:
        from bmllint.families.tree_classifier.parameter_comparison import compare_classifiers

        return compare_classifiers(actual, expected, tolerance)

    def align_parameters(self, actual: TreeClassifierEngine, expected: TreeClassifierEngine) -> TreeClassifierEngine:
        return expected  # the order of the trees determines the rounding that decides a tie


FAMILY = TreeClassifierFamily()
