"""Principal component analysis. It is read from ONNX only, because its XML layout is unknown."""

from typing import TYPE_CHECKING

from bmllint.core.array_types import Array, Box
from bmllint.families.pca.declaration import Pca
from bmllint.families.pca.engine import PcaEngine
from bmllint.model.family import Family

if TYPE_CHECKING:
    from bmllint.model.bounder import Bounder
    from bmllint.model.parameter_comparison import ComparisonCounts
    from bmllint.model.rounding_error import RoundingModel

__all__ = ["Pca", "PcaEngine"]


class PcaFamily(Family[PcaEngine]):
    key = "pca"
    title = "principal component analysis"
    licence = "TF3800"
    min_setup_version = "3.1.57.0"
    rule_prefix = "PCA"
    declaration_class = Pca

    def build_engine(self, declaration: Pca, /) -> PcaEngine:
        return PcaEngine(declaration)

    def create_bounder(self, engine: PcaEngine) -> Bounder:
        from bmllint.families.pca.bounder import PcaBounder

        return PcaBounder(engine)

    def create_rounding_model(self, engine: PcaEngine) -> RoundingModel:
        from bmllint.families.pca.rounding_error import PcaRoundingModel

        return PcaRoundingModel(engine)

    def structures_differ(self, actual: PcaEngine, expected: PcaEngine) -> bool:
        return actual.components.shape != expected.components.shape

    def compare_parameters(self, actual: PcaEngine, expected: PcaEngine, tolerance: float) -> ComparisonCounts:
        from bmllint.model.array_comparison import compare_arrays

        return compare_arrays(actual, expected, tolerance)

    def align_parameters(self, actual: PcaEngine, expected: PcaEngine) -> PcaEngine:
        return expected  # permuting the components would permute the outputs

    def bound_deviation(self, new: PcaEngine, old: PcaEngine, box: Box) -> Array:
        from bmllint.families.pca.bounder import bound_deviation

        return bound_deviation(new, old, box)


FAMILY = PcaFamily()
