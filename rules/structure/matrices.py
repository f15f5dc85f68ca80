"""Checks a matrix against its declared shape."""

from bmllint import Finding, Matrix, rule
from bmllint.plugin import format_count

from ..common import ERROR, EXPORT_AGAIN, OBSERVED, Findings, format_remaining_count, format_tag


@rule("MAT001", "row-count", ERROR, evidence=OBSERVED, blocking=True)
def check_row_count(matrix: Matrix) -> Findings:
    """A matrix must hold as many rows as it declares.

    Why: The file contradicts itself; usually a line was lost or added.
    Example: int_rows="8" above Row1 to Row7
    Cure: Export the model again.
    """
    declared, actual = matrix.node.get("rows"), len(matrix.rows.lengths)
    if declared not in (None, actual) and matrix.node.in_sequence:
        message = f"{matrix.title} declares {format_count(declared, 'row')}, but holds {actual:,}"
        yield Finding(
            message, matrix.node.at("rows"), [(matrix.at(-1)._replace(attribute=None), "the last row")], EXPORT_AGAIN
        )


@rule("MAT002", "row-length", ERROR, evidence=OBSERVED, blocking=True)
def check_row_length(matrix: Matrix) -> Findings:
    """Every row must hold as many values as the matrix declares columns.

    Why: After a lost or added value, every later weight in the row is used for the wrong input.
    Example: int_columns="3" above <Row1 arrfp32_vals="0.1,0.2"/>
    Cure: Export the model again. If a row has twice as many values, look for decimal commas.
    """
    declared = matrix.node.get("columns")
    if declared is None or matrix.row_lengths in ((), (declared,)):
        return
    lengths, columns = matrix.rows.lengths, matrix.node.at("columns")
    mismatched_rows = [
        row for row, length in enumerate(lengths) if length != declared and row not in matrix.rows.unreadable
    ]
    actual = lengths[mismatched_rows[0]]
    help_text = (
        "there are twice as many values; were they written with decimal commas?"
        if actual == 2 * declared
        else EXPORT_AGAIN
    )
    if len(matrix.row_lengths) == 1 and len(mismatched_rows) > 1:
        message = (
            f"{matrix.title} declares {format_count(declared, 'column')}, "
            f"but every row holds {format_count(actual, 'value')}"
        )
        yield Finding(message, columns, [(matrix.at(mismatched_rows[0]), "the first row")], help_text)
        return
    # Report up to 3 rows separately, and more as one finding.
    for row in mismatched_rows if len(mismatched_rows) <= 3 else mismatched_rows[:1]:
        more = format_remaining_count(len(mismatched_rows), "row") if len(mismatched_rows) > 3 else ""
        message = (
            f"{format_tag(matrix.at(row))} of {matrix.title} holds {format_count(lengths[row], 'value')}, "
            f"not {declared:,}{more}"
        )
        yield Finding(message, matrix.at(row), [(columns, "declared here")], help_text)
