"""`bounds` gives the same report in worker processes."""

import numpy as np
import pytest

from bmllint.runner import process_pool
from tests.support.synthetic_models import generate_merged_model


@pytest.mark.parametrize("forks", sorted({process_pool._FORKS, False}))
def test_workers_report_the_same_bounds(cli, write, monkeypatch, forks):
    monkeypatch.setattr(process_pool, "_FORKS", forks)
    model = write("model.xml", generate_merged_model(np.random.default_rng(0), 5))
    serial, parallel = (cli("bounds", model, "--input-range=-1:1", "--format=json", "--jobs", n) for n in (1, 2))
    assert len(serial.json["engines"]) == 5
    assert parallel == serial
