"""Parameters that are outliers in their row and column."""

from bmllint import Engine, Finding, rule
from bmllint.plugin import format_number

from ..common import INFERRED, WARNING, Findings


@rule("NUM013", "absurd-weight", WARNING, evidence=INFERRED)
def check_absurd_weight(engine: Engine) -> Findings:
    """No weight should be a thousand times larger than the others in its row and in its column.

    Why: Such a number usually has a damaged exponent. Large units make a whole row or column large, not one value.
    Example: 1.5e+12 among weights near 0.3
    Cure: Compare the file with its last good version, or export the model again.
    """
    for matrix, row, column, neighbours in engine.find_outliers():
        message = (
            f"value {column + 1} in row {row + 1} of {matrix.title} is {format_number(matrix.values[row, column])}, "
            f"but the values around it are at most {format_number(neighbours, 3)}"
        )
        yield Finding(message, matrix.at(row, column), help="its exponent may be damaged")
