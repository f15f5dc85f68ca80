"""Multi-layer perceptrons."""

from typing import TYPE_CHECKING

from bmllint.core.array_types import Array, Box
from bmllint.families.mlp.activations import ACTIVATIONS, SOFTMAX_ACTIVATIONS
from bmllint.families.mlp.declaration import Mlp
from bmllint.families.mlp.engine import MlpEngine
from bmllint.model.family import DifferenceEngine, XmlFamily

if TYPE_CHECKING:
    from bmllint.model.bounder import Bounder
    from bmllint.model.parameter_comparison import ComparisonCounts
    from bmllint.model.rounding_error import RoundingModel

__all__ = ["ACTIVATIONS", "SOFTMAX_ACTIVATIONS", "Mlp", "MlpEngine"]


class MlpFamily(XmlFamily[MlpEngine]):
    key = "mlp"
    title = "multi-layer perceptron"
    model_name = "mlp_neural_network"
    engine_type = "mlp_fp32_engine"
    licence = "TF3810"
    min_setup_version = "3.1.42.0"
    xsd_prefix = "Mlp"
    rule_prefix = "MLP"
    declaration_class = Mlp

    def build_engine(self, declaration: Mlp, /) -> MlpEngine:
        return MlpEngine.build(declaration)

    def create_bounder(self, engine: MlpEngine) -> Bounder:
        from bmllint.families.mlp.verification.bound_propagation import MlpBounder

        return MlpBounder(engine)

    def create_rounding_model(self, engine: MlpEngine) -> RoundingModel:
        from bmllint.families.mlp.rounding_error import create_rounding_model

        return create_rounding_model(engine)

    def structures_differ(self, actual: MlpEngine, expected: MlpEngine) -> bool:
        from bmllint.families.mlp.parameter_comparison import structures_differ

        return structures_differ(actual, expected)

    def compare_parameters(self, actual: MlpEngine, expected: MlpEngine, tolerance: float) -> ComparisonCounts:
        from bmllint.families.mlp.parameter_comparison import compare_parameters

        return compare_parameters(actual, expected, tolerance)

    def align_parameters(self, actual: MlpEngine, expected: MlpEngine) -> MlpEngine:
        from bmllint.families.mlp.parameter_comparison import align_parameters

        return align_parameters(actual, expected)

    def subtract_engines(self, new: MlpEngine, old: MlpEngine, box: Box) -> DifferenceEngine[MlpEngine] | None:
        from bmllint.families.mlp.difference import subtract_engines

        return subtract_engines(new, old, box)

    def bound_deviation(self, new: MlpEngine, old: MlpEngine, box: Box) -> Array | None:
        from bmllint.families.mlp.verification.lipschitz_difference import bound_deviation

        return bound_deviation(new, old, box)


FAMILY = MlpFamily()
