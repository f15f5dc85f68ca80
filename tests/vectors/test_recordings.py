import hashlib
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bmllint.core.plc_identifiers import make_member_names
from corpus.minimal_models import HAND_LAYERS
from corpus.xml_writer import build_mlp, render_document
from tests.conftest import VALID
from tests.support.scope_exports import format_scope_export

CONFIGURATION = '[[models]]\nfiles = ["m.xml"]\ninputs = ["speed", "load"]\noutputs = ["force"]\ninput-range = "-2:2"\n'


def compute_force(speed, load):
    (weights, biases, _), (output_weights, output_bias, _) = HAND_LAYERS
    hidden = np.maximum(np.column_stack([speed, load]) @ np.transpose(weights) + biases, 0)
    return hidden @ output_weights[0] + output_bias[0]


def make_channels(lag=0, row_count=60):
    speed, load = np.random.default_rng(1).uniform(-2, 2, (2, row_count)).astype(np.float32)
    force = np.concatenate([np.zeros(lag), compute_force(speed, load)])[:row_count]
    return {"speed": speed, "load": load, "force": force.astype(np.float32)}


@pytest.fixture
def check(cli):
    """Check the model against a Scope export of `channels`, or against the text of a file."""
    Path("m.xml").write_text(render_document(build_mlp(HAND_LAYERS)))
    Path("bmllint.toml").write_text(CONFIGURATION)

    def run(channels, *arguments, option="--recording", **layout):
        text = channels if isinstance(channels, str) else format_scope_export(channels, **layout)
        Path("run.csv").write_text(text, encoding="utf-8", newline="")
        return cli("check", "m.xml", option, "run.csv", *arguments)

    return run


@pytest.mark.parametrize("has_shared_time", [False, True])
@pytest.mark.parametrize(
    ("separator", "decimal_mark"), [(s, mark) for s in "\t :;," for mark in ".," if (s, mark) != (",", ",")]
)
def test_every_export_layout_is_a_table(check, separator, decimal_mark, has_shared_time):
    channels = dict(zip(["in_x[0,0]", "in_x[0,1]", "result"], make_channels().values()))
    columns = ("--input-columns", "in_x[0,0],in_x[0,1]", "--output-columns", "result")
    layout = {"separator": separator, "decimal_mark": decimal_mark, "has_shared_time": has_shared_time}
    assert "60 vectors agree" in check(channels, *columns, option="--vectors", **layout).out
    assert "60 of 60 rows agree" in check(channels, *columns, **layout).out


@pytest.mark.parametrize(
    "symbols",
    [
        ("GVL.Speed", "GVL.stAxis.load", "MAIN.force"),
        ("MAIN.fb.stInputs.fSpeed", "MAIN.fb.stInputs.fLoad", "MAIN.fb.stOutputs.fForce"),
        ("MAIN.fb.stInputs.aValues[0]", "MAIN.fb.stInputs.aValues[1]", "MAIN.fb.stOutputs.aValues[0]"),
    ],
)
def test_signals_match_the_end_of_a_symbol(check, symbols):
    speed, load, force = make_channels().values()
    channels = {"c": force, "b": load, "a": speed, "other": load}
    assert "60 of 60 rows agree" in check(channels, symbols=dict(zip("abc", symbols)) | {"other": "GVL.overload"}).out


def test_ambiguous_symbol_is_an_error(check):
    speed, load, force = make_channels().values()
    run = check({"a": speed, "b": speed, "load": load, "force": force}, symbols={"a": "X.speed", "b": "Y.speed"})
    assert run.code == 1 and '"speed" matches the columns "X.speed" and "Y.speed"' in run.out


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(("sample_count", "sample_time"), [(20, 30), (120, 5)])
def test_unused_channel_may_have_another_sample_time(check, separator, sample_count, sample_time):
    channels = {"other": np.ones(sample_count)} | make_channels()
    assert "60 of 60 rows agree" in check(channels, separator=separator, sample_times={"other": sample_time}).out


@pytest.mark.parametrize("option", ["--vectors", "--recording"])
def test_different_sample_times_name_the_channels(check, option):
    run = check(make_channels(), option=option, sample_times={"force": 20})
    assert run.code == 1 and '10 ms for "speed" and "load"; 20 ms for "force"' in run.out


def test_shifted_time_column_is_an_error(check):
    header, _, samples = format_scope_export(make_channels()).rpartition("\r\n\r\n")
    assert "were not sampled together" in check(f"{header}\n\n5{samples[1:]}").out


@pytest.mark.parametrize("lag", [1, 2, 16])
def test_lag_is_detected_and_stated(check, lag):
    run = check(make_channels(lag))
    assert run.code == 0 and f"{60 - lag} of {60 - lag} rows agree" in run.out and f"lag of {lag} sample" in run.out
    assert check(make_channels(lag), "--lag", lag).code == 0
    assert check(make_channels(lag), "--lag", lag - 1).code == 1


def test_lag_is_detected_from_one_step_in_a_long_recording(check):
    speed = np.where(np.arange(30_000) < 12_345, 0.5, 1.5)
    force = compute_force(np.concatenate([speed[:3], speed[:-3]]), speed * 0)
    assert "lag of 3 samples" in check({"speed": speed, "load": speed * 0, "force": force}).out


def test_lag_does_not_hide_wrong_first_rows_of_constant_signals(check):
    force = compute_force(np.ones(60), np.ones(60))
    force[:8] = 0
    assert "8 of 60 rows disagree" in check({"speed": np.ones(60), "load": np.ones(60), "force": force}).out


def test_one_wrong_sample_is_reported_with_its_time(check):
    channels = make_channels(2)
    channels["force"][30] += 0.01
    run = check(channels)
    assert run.code == 1 and "at 300 ms (row 43)" in run.out and "1 of 58 rows disagree" in run.out


def test_mismatch_count_of_a_long_recording(check):
    channels = make_channels(row_count=24_000)
    channels["force"][::2] += 0.5
    assert "12,000 of 24,000 rows disagree" in check(channels).out


def test_swapped_inputs_are_named_despite_a_lag(check):
    speed, load, force = make_channels(1).values()
    assert "input 0 (speed) and input 1 (load) are swapped" in check({"speed": load, "load": speed, "force": force}).out


def test_output_stuck_at_zero_fails_even_for_small_values(check):
    Path("m.xml").write_text(render_document(build_mlp(HAND_LAYERS), after=([0.001], [0])))
    assert "error[REC001]" in check(make_channels() | {"force": np.zeros(60)}).out


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_label_that_is_not_finite_disagrees(cli, value):
    speed, label = np.loadtxt(VALID / "hand-svc.vectors.csv", delimiter=",", skiprows=1).T
    label[-1] = value
    Path("run.csv").write_text(format_scope_export({"in0": speed, "out0": label}), newline="")
    assert f"1 of {len(label)} rows disagree" in cli("check", VALID / "hand-svc.xml", "--recording", "run.csv").out


def test_concatenated_exports_are_an_error(check):
    assert "error[REC002]" in check(2 * format_scope_export(make_channels())).out


def test_range_check_starts_at_the_first_valid_row(check):
    channels = make_channels() | {"bValid": np.arange(60) >= 5}
    channels["load"][:5], channels["force"][:5] = np.nan, 0
    assert '5 rows left out where "bValid" is false' in (run := check(channels, "--valid-column", "bValid")).out
    assert run.code == 0
    channels["load"][20], channels["speed"][21], channels["bValid"][20:22] = 7, np.inf, False
    run = check(channels, "--valid-column", "bValid", "--format", "json")
    assert sorted(run.rules) == ["REC003", "REC004"]
    assert "input 1 (load) is 7 at 200 ms" in run.out and "in 1 of 55 rows" in run.out


def test_recording_without_valid_rows_still_gets_the_range_check(check):
    channels = make_channels() | {"bValid": np.zeros(60)}
    channels["load"][0] = 7
    assert sorted(check(channels, "--valid-column", "bValid", "--format", "json").rules) == ["REC003", "REC007"]
    assert check(make_channels(), "--lag", 60, "--format", "json").rules == ["REC007"]


def test_inputs_alone_get_the_range_check(check):
    run = check({"speed": [0.1, -0.1], "load": [0, 0]}, "--input-range", "-0.1:0.1")
    assert run.code == 0 and "not checked: the runtime's outputs" in run.out and "info[REC006]" in run.out
    assert check({"speed": np.float32([0.1, -0.1]), "load": [0, 0]}, "--input-range", "-0.1:0.1").code == 0
    assert "error[REC003]" in check({"speed": [0.1, -0.10001], "load": [0, 0]}, "--input-range", "-0.1:0.1").out


def test_requirement_applies_only_to_rows_within_its_input_range(check):
    requirement = '[[models.requirements]]\nname = "idle"\ninput-range = { speed = "1:" }\noutput-range = ":0"\n'
    Path("bmllint.toml").write_text(CONFIGURATION + requirement)
    channels = make_channels()
    count = ((channels["speed"] >= 1) & (channels["force"] > 0)).sum()
    assert 0 < count < (channels["force"] > 0).sum()
    assert f'the recording breaks requirement "idle" in {count} rows' in check(channels).out


def test_plain_table_with_text_times_and_flags(check):
    text = "time,speed,load,force,ok\n10:00:00,0,0,0,FALSE\n10:00:01,0,0,1.125,TRUE\n10:00:02,2,1,0.125000,TRUE\n"
    run = check(text, "--valid-column", "ok")
    assert run.code == 1 and 'at time "10:00:02" (row 4)' in run.out and "1 of 2 rows disagree" in run.out


def test_engine_of_a_merged_file(check):
    other_layers = [HAND_LAYERS[0], ([[1, 1, 1]], [0], "identity")]
    Path("m.xml").write_text(render_document(build_mlp(other_layers), build_mlp(HAND_LAYERS)))
    assert check(make_channels()).code == 1
    assert check(make_channels(), "--engine", 1).code == 0
    assert check(make_channels(1) | {"engine": np.ones(60)}).code == 0


def test_configured_recording_is_in_the_record_and_the_hook(check, cli):
    check(make_channels(1))
    Path("bmllint.toml").write_text(CONFIGURATION + '[[models.recordings]]\nfile = "run.csv"\n')
    assert cli("check", "--require", "recording", "--report", "html:record.html").code == 0
    page = Path("record.html").read_text(encoding="utf-8")
    assert hashlib.sha256(Path("run.csv").read_bytes()).hexdigest() in page
    assert "behaviour on the recording run.csv" in page and "behaviour on a TwinCAT runtime" not in page
    assert all(f"Recorded {signal}" in page for signal in ("output 0 (force)", "input 0 (speed)", "input 1 (load)"))
    assert cli("check", "--output", "run.csv").code == 2
    assert cli("check", "--require", "recording", "--ignore", "REC001").code == 1
    subprocess.run(["git", "init", "-q"], check=True)
    Path("run.csv").write_text(format_scope_export(make_channels() | {"force": np.arange(60) / 7}))
    assert "error[REC001]" in cli("check", "--hook", "run.csv").out


def test_member_names_are_valid_and_distinct():
    names = ["speed", "Speed", "motor load [%]", "Größe", "x[1,11]", "x[11,1]", "速度", "or", "fTorque"]
    expected = ["fSpeed", "fSpeed_2", "fMotorLoad", "fGroesse", "fX1_11", "fX11_1", "fSignal6", "fOr_2", "fTorque"]
    assert make_member_names(names) == expected
    assert make_member_names(["x1", "X1", "x1 2"]) == ["fX1", "fX1_3", "fX1_2"]
