"""Support vector machines."""

from typing import TYPE_CHECKING

from bmllint.core.array_types import Box
from bmllint.families.svm.declaration import KERNEL_PARAMETERS, Svm
from bmllint.families.svm.engine import SvmEngine
from bmllint.model.family import DifferenceEngine, XmlFamily

if TYPE_CHECKING:
    from bmllint.model.bounder import Bounder
    from bmllint.model.parameter_comparison import ComparisonCounts
    from bmllint.model.rounding_error import RoundingModel

__all__ = ["KERNEL_PARAMETERS", "Svm", "SvmEngine"]


class SvmFamily(XmlFamily[SvmEngine]):
    key = "svm"
    title = "support vector machine"
    model_name = "support_vector_machine"
    engine_type = "svm_fp64_engine"
    licence = "TF3800"
    min_setup_version = "3.1.42.0"
    xsd_prefix = "Svm"
    rule_prefix = "SVM"
    declaration_class = Svm

    def build_engine(self, declaration: Svm, /) -> SvmEngine:
        return SvmEngine.build(declaration)

    def create_bounder(self, engine: SvmEngine) -> Bounder:
        from bmllint.families.svm.verification.bounder import SvmBounder

        return SvmBounder(engine)

    def create_rounding_model(self, engine: SvmEngine) -> RoundingModel:
        from bmllint.families.svm.rounding_error import SvmRoundingModel

        return SvmRoundingModel(engine)

    def structures_differ(self, actual: SvmEngine, expected: SvmEngine) -> bool:
        from bmllint.families.svm.parameter_comparison import structures_differ

        return structures_differ(actual, expected)

    def compare_parameters(self, actual: SvmEngine, expected: SvmEngine, tolerance: float) -> ComparisonCounts:
        from bmllint.families.svm.parameter_comparison import compare_parameters

        return compare_parameters(actual, expected, tolerance)

    def align_parameters(self, actual: SvmEngine, expected: SvmEngine) -> SvmEngine:
        from bmllint.families.svm.parameter_comparison import align_parameters

        return align_parameters(actual, expected)

    def subtract_engines(self, new: SvmEngine, old: SvmEngine, box: Box) -> DifferenceEngine[SvmEngine] | None:
        from bmllint.families.svm.difference import subtract_engines

        return subtract_engines(new, old, box)


FAMILY = SvmFamily()
