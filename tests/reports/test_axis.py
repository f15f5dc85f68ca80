import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmllint.reports.html.axis import build_axis


@pytest.mark.parametrize(
    ("low", "high", "labels", "offset"),
    [
        (0, 100, ["0", "50", "100"], 0),
        (0.1, 0.4, ["0.1", "0.2", "0.3", "0.4"], 0),
        (-1e-5, 1e-5, ["-1e-5", "0", "1e-5"], 0),
        (1_700_000_000, 1_700_000_100, ["0", "50", "100"], 1_700_000_000),
        (999_999.998, 1_000_000.002, ["-0.002", "0", "0.002"], 1_000_000),
    ],
)
def test_labels(low, high, labels, offset):
    axis = build_axis(np.array([low, high]))
    assert (axis.labels, axis.offset) == (labels, offset)


@given(st.floats(-1e15, 1e15), st.floats(0, 1e15) | st.floats(0, 1e-3))
def test_labels_are_short_and_distinct_and_true(low, width):
    axis = build_axis(np.array([low, low + width]))
    assert len(set(axis.labels)) == len(axis.ticks) >= 2
    assert max(map(len, axis.labels)) <= 9
    values = [float(label) + axis.offset for label in axis.labels]
    assert values == pytest.approx(axis.ticks, abs=(axis.high - axis.low) / 1000, rel=0)
