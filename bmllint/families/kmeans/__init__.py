"""k-means clustering. It is read from ONNX only, because its XML layout is unknown."""

from typing import TYPE_CHECKING

from bmllint.families.kmeans.declaration import KMeans
from bmllint.families.kmeans.engine import KMeansEngine
from bmllint.model.family import Family

if TYPE_CHECKING:
    from bmllint.model.bounder import Bounder
    from bmllint.model.parameter_comparison import ComparisonCounts
    from bmllint.model.rounding_error import RoundingModel

__all__ = ["KMeans", "KMeansEngine"]


class KMeansFamily(Family[KMeansEngine]):
    key = "kmeans"
    title = "k-means"
    licence = "TF3800"
    min_setup_version = "3.1.57.0"
    rule_prefix = "KMN"
    declaration_class = KMeans

    def build_engine(self, declaration: KMeans, /) -> KMeansEngine:
        return KMeansEngine(declaration)

    def create_bounder(self, engine: KMeansEngine) -> Bounder:
        from bmllint.families.kmeans.bounder import KMeansBounder

        return KMeansBounder(engine)

    def create_rounding_model(self, engine: KMeansEngine) -> RoundingModel:
        from bmllint.families.kmeans.rounding_error import KMeansRoundingModel

        return KMeansRoundingModel(engine)

    def structures_differ(self, actual: KMeansEngine, expected: KMeansEngine) -> bool:
        return actual.centroids.shape != expected.centroids.shape

    def compare_parameters(self, actual: KMeansEngine, expected: KMeansEngine, tolerance: float) -> ComparisonCounts:
        from bmllint.model.array_comparison import compare_arrays

        return compare_arrays(actual, expected, tolerance)

    def align_parameters(self, actual: KMeansEngine, expected: KMeansEngine) -> KMeansEngine:
        return expected  # permuting the centroids would permute the labels


FAMILY = KMeansFamily()
