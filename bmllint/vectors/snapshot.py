"""The title row that marks vectors as a snapshot: outputs computed from the model file, not by the trained model."""

import re

# The title has no delimiter, so a spreadsheet keeps it in one cell. "#" makes it a comment for NumPy and pandas.
SNAPSHOT_TITLE_LINE = b"# bmllint snapshot: these outputs were computed from the model file by bmllint eval\n"

# A spreadsheet may have split the title at spaces, and quoted the cells.
_SNAPSHOT_MARKER = re.compile(r"bmllint\W+snapshot", re.IGNORECASE)


def has_snapshot_title(preamble: str) -> bool:
    """Return True if `preamble`, the text above the first data row, has the snapshot title."""
    return bool(_SNAPSHOT_MARKER.search(preamble))
