"""Runs the soundness checks of tests/support/soundness.py on a few seeds."""

import pytest

from tests.support.soundness import MODEL_KINDS, check_soundness

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_no_input_violates_proved_bounds(kind, seed):
    has_solver = MODEL_KINDS[kind][2] is not None
    assert check_soundness(kind, seed) == has_solver


def test_output_offset_much_larger_than_outputs():
    assert check_soundness("small ReLU networks, few inputs", 910204)
