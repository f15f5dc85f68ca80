"""For rules on test vectors."""

from bmllint.comparison.results import (
    ComparisonResult,
    Reordering,
    TransformMistake,
    TransformMistakeKind,
    UncoveredEngines,
    UnreadableVectors,
    VectorsComparison,
)
