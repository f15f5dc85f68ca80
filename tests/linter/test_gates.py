"""Gates as users state them: output ranges, labels and requirements."""

import io
import os
import pickle
import re
import sys

import pytest

import bmllint
from bmllint.config.settings import Settings, parse_options
from bmllint.core import progress
from bmllint.linter.pipeline import check_document
from bmllint.linter.registry import select_rules
from bmllint.verification.branch_and_bound import OutputBranchAndBound
from bmllint.workspace.model_inputs import ModelInputs
from bmllint.xml.document import Document
from corpus.xml_writer import build_mlp, render_document
from tests.conftest import VALID

# torque = speed + 10 load, and slip = -speed.
AXIS = render_document(build_mlp([([[1, 10], [-1, 0]], [0, 0], "identity")]))
# The largest of (1 - x, 0.6, x) is the first below 0.4, and the last above 0.6.
SORTER = render_document(build_mlp([([[-1], [0], [1]], [1, 0.6, 0], "identity")]))
TABLE = '[[models]]\nfiles = ["m.xml"]\n'
NAMED = TABLE + 'inputs = ["speed", "load"]\noutputs = ["torque", "slip"]\ninput-range = "0:1,0:2"\n'


def get_findings(run):
    return [finding for finding in run.findings if finding["rule"].startswith(("RNG", "RUN"))]


def get_outcome(run):
    return run.code, sorted(finding["rule"] for finding in get_findings(run))


@pytest.fixture
def check(cli, write):
    def run(text, *arguments, config=None):
        write("m.xml", text)
        if config:
            write("bmllint.toml", config)
        return cli("check", "m.xml", "--format", "json", *arguments)

    return run


def format_requirement(name, *lines):
    return "\n".join(["[[models.requirements]]", f'name = "{name}"', *lines, ""])


@pytest.mark.parametrize(
    ("name", "inputs", "gate", "code", "rules"),
    [
        # -0.375 x^2 + 1.5 x - 0.25 runs from -4.75 to 1.25.
        ("hand-svr", "-2:3", "--output-range=-4.76:1.2501", 0, ["RNG003"]),
        ("hand-svr", "-2:3", "--output-range=:1.2499", 1, ["RNG001"]),
        ("hand-svr", "-2:3", "--output-range=-4.7:", 1, ["RNG001"]),
        ("hand-mlp", "0:2,0:0", "--output-range=:72.25", 1, ["RNG002"]),  # reached exactly, so rounding could pass it
        ("hand-svc", "-9:2.9", "--output-range=7:8", 0, ["RNG003"]),
        ("hand-svc", "-9:3.0001", "--output-range=7:8", 1, ["RNG001"]),
        ("hand-svc", "-9:2.9", "--labels=7,8", 0, ["RNG003"]),
        ("hand-svc", "-9:9", "--labels=8", 1, ["RNG005", "RNG005"]),
        ("exporter-classifier", "-1000:1000", "--output-range=0:1", 0, ["RNG003"]),
        ("axis", "MetaInfo/InputRange", "--output-range=-80:80", 0, ["RNG003"]),
        ("axis", "No/Such", "--output-range=-80:80", 1, ["RNG004"]),
    ],
)
def test_gate_status(check, name, inputs, gate, code, rules):
    assert get_outcome(check((VALID / f"{name}.xml").read_bytes(), "--input-range", inputs, gate)) == (code, rules)


def test_each_violation_reports_its_value_and_input(check):
    run = check(AXIS, "--output-range", "1:5,-0.5:-0.25", config=NAMED)
    assert sorted(finding["message"].split(", for the input")[0] for finding in get_findings(run)) == [
        "output 0 (torque) reaches 0, below the allowed 1",
        "output 0 (torque) reaches 21, above the allowed 5",
        "output 1 (slip) reaches -1, below the allowed -0.5",
        "output 1 (slip) reaches 0, above the allowed -0.25",
    ]
    assert any(finding["message"].endswith("[speed=1, load=2]") for finding in get_findings(run))


def test_a_counterexample_can_be_repeated(check):
    (finding,) = get_findings(
        check((VALID / "axis.xml").read_bytes(), "--input-range=-3:3,0:100", "--output-range=:50")
    )
    shown = re.search(r"\[(.*)\]", finding["message"])[1]
    assert bmllint.load(VALID / "axis.xml").predict([float(value) for value in shown.split(",")])[0] > 62.9


def test_a_counterexample_has_no_more_digits_than_it_needs(check):
    # The output is 1 from 0.25 to 0.35 and lower elsewhere, so 0.3 is enough.
    plateau = render_document(build_mlp([([[1], [-1]], [-0.35, 0.25], "relu"), ([[-1, -1]], [1], "identity")]))
    (finding,) = get_findings(check(plateau, "--input-range=0.0123:0.987", "--output-range=:0.5"))
    assert finding["message"].endswith("reaches 1, above the allowed 0.5, for the input [0.3]")


def test_nan_breaks_either_kind_of_gate(check):
    # From 89 on, both exponentials overflow, and their difference is nan.
    text = render_document(build_mlp([([[1], [1]], [0, 0], "exp"), ([[1, -1], [1, -1]], [0, 1], "tanh")]))
    for gate in ("--output-range=-5:5", "--labels=0,1"):
        messages = [finding["message"] for finding in get_findings(check(text, "--input-range=0:100", gate))]
        assert len(messages) == 2 and all("is nan" in message for message in messages)


NEEDLE = render_document(
    build_mlp([([[1e4]], [-1234], "abs"), ([[-1]], [1], "relu")])
)  # 1 at 0.1234, and 0 nearly everywhere
HURRIED = ("--input-range=0:1", "--output-range=:0.5", "--effort=1e-9")


def test_an_undecided_gate_fails_and_says_what_would_decide_it(check):
    run = check(NEEDLE, *HURRIED)
    (finding,) = get_findings(run)
    assert (run.code, finding["rule"], finding["severity"]) == (1, "RNG002", "error")
    assert "at most 0.5: it reached 0," in finding["message"]
    assert "--effort 1e-08" in finding["help"] and "move the limit to 1" in finding["help"]
    assert get_outcome(check(NEEDLE, *HURRIED[:2])) == (1, ["RNG001"])
    assert get_outcome(check(NEEDLE, *HURRIED, config='[severity]\nRNG002 = "warning"')) == (0, ["RNG002"])


def test_more_effort_is_not_suggested_for_rounding_error(check):
    (finding,) = get_findings(check(AXIS, "--input-range=0:1", "--output-range=0:,:"))
    assert "rounding" in finding["help"] and "effort" not in finding["help"]


def test_the_vectors_are_tried_as_witnesses(check, write):
    write("m.vectors.csv", "in0,out0\n0.9,0\n0.1234,1\n")
    assert get_outcome(check(NEEDLE, *HURRIED)) == (1, ["RNG001"])


def test_vectors_outside_the_input_range_are_noted_and_break_no_limit(check, write):
    write("m.vectors.csv", "speed,load,torque,slip\n0.5,2.0000001,20.5,-0.5\n0.5,3,30.5,-0.5\n")
    run = check(AXIS, "--output-range=:25", config=NAMED)
    assert get_outcome(run) == (0, ["RNG003", "RNG006"])
    assert "1 of 2 rows of vectors; in row 3, input 1 (load) is 3, not within 0 to 2" in run.out


@pytest.mark.parametrize(
    ("inputs", "labels", "code", "message"),
    [
        ("0.45:1", "1,2", 0, "the label is always 1 or 2"),
        ("0.7:1", "1,2", 0, "the label is always 2"),
        ("0.3:1", "1,2", 1, r"the label is 0 for the input \[0\.3\d*\]; only 1 or 2 is allowed"),
        ("0:1", "1,2,3", 2, "no label 3; its answer is 0, 1 or 2, which is the index of the largest output"),
    ],
)
def test_the_label_is_the_index_of_the_largest_output(check, inputs, labels, code, message):
    run = check(SORTER, "--input-range", inputs, "--labels", labels)
    assert run.code == code and re.search(message, get_findings(run)[0]["message"])


def test_a_regressor_has_no_labels(check):
    run = check(NEEDLE, "--input-range=0:1", "--labels=1")
    assert run.code == 2 and "no classifier" in run.out


@pytest.mark.parametrize("gate", ["--labels=1", "--output-range=0:1"])
def test_a_gate_needs_an_input_range(check, gate):
    run = check(SORTER, gate)
    assert run.code == 2 and "give input-range" in run.out


def test_requirements_narrow_named_inputs_and_limit_named_outputs(check):
    config = (
        NAMED
        + format_requirement("light load", 'input-range = { load = ":0.5" }', 'output-range = { torque = ":6.1" }')
        + format_requirement("heavy load", "input-range = { load = [1, 2] }", 'output-range = { torque = ":20" }')
        + format_requirement("anywhere", 'output-range = { slip = ":0.1" }')
    )
    broken, *proved = (finding["message"].split(" within")[0] for finding in get_findings(check(AXIS, config=config)))
    assert broken.startswith('requirement "heavy load": output 0 (torque) reaches 21, above the allowed 20')
    assert proved == [
        'requirement "light load": proved for its whole input range: output 0 (torque)',
        'requirement "anywhere": proved for its whole input range: output 1 (slip)',
    ]


@pytest.mark.parametrize(
    ("table", "line", "message"),
    [
        (
            NAMED,
            'input-range = { lod = "0:1" }',
            'names "lod", which is not an input of the model; did you mean "load"?',
        ),
        (NAMED, 'input-range = { load = "3:" }', "input 1 (load) lies outside the model's own input range"),
        (TABLE, 'input-range = { load = "0:1" }', "the inputs have no names"),
        (TABLE + 'inputs = ["a", "b"]\n', 'input-range = { a = "0:1" }', "does not limit input 1 (b) on both sides"),
        (TABLE, 'input-range = "0:1,0:1,0:1"', "has 3 pairs"),
    ],
)
def test_an_unusable_requirement_does_not_hide_the_others(check, table, line, message):
    good = format_requirement("good", 'input-range = "0:1"', 'output-range = ":12"')
    run = check(AXIS, config=table + format_requirement("bad", line, 'output-range = ":1"') + good)
    assert get_outcome(run) == (2, ["RNG003", "RUN001"])
    assert get_findings(run)[0]["message"].startswith('cannot prove requirement "bad": ')
    assert message in get_findings(run)[0]["message"]


@pytest.mark.parametrize("table", [{}, {"load": "0:1,2:3"}, {"load": "1:0"}, {"load": 3}, {"load": {"a": "0:1"}}])
def test_a_table_needs_one_pair_for_each_name(table):
    with pytest.raises(bmllint.UsageError, match="range"):
        parse_options({"input-range": table})


def test_a_constant_answer_is_no_finding_for_a_requirement_or_labels(check):
    text = render_document(build_mlp([([[1]], [0], "relu"), ([[1], [-1]], [0, 1], "identity")]))  # constant below 0
    assert check(text, "--input-range=-2:-1", "--labels=1").rules == []
    config = (
        TABLE + 'input-range = "-2:2"\n' + format_requirement("idle", 'input-range = "-2:-1"', 'output-range = ":1.1"')
    )
    assert check(text, config=config).rules == []


def test_every_engine_is_verified(check):
    text = render_document(*(build_mlp([([[gain]], [0], "identity")]) for gain in (1, -3)), references="ab")
    run = check(text, config=TABLE + format_requirement("small", 'input-range = "0:1"', 'output-range = "-2:2"'))
    assert [(finding["rule"], finding["message"][:8]) for finding in get_findings(run)] == [
        ("RNG001", "engine 1"),
        ("RNG003", "engine 0"),
    ]


def test_outer_configuration_limits_are_also_verified(cli, write):
    write(".git/HEAD", "ref: refs/heads/main\n")
    write("bmllint.toml", '[[models]]\nfiles = ["**/*.xml"]\noutput-range = ":20"\n')
    write("supplier/bmllint.toml", NAMED + 'output-range = ":30"\n')
    write("supplier/m.xml", AXIS)
    run = cli("check", "--format", "json")
    assert get_outcome(run) == (1, ["RNG001", "RNG003"])
    assert get_findings(run)[0]["message"].startswith(
        "the output range set by bmllint.toml: output 0 (torque) reaches 21"
    )


@pytest.mark.parametrize(
    ("gate", "code"),
    [
        ('output-range = ":30"', 0),
        ('output-range = ":"', 1),
        (format_requirement("anywhere", 'output-range = ":30"'), 0),
        (format_requirement("a corner", 'input-range = "0:0.1"', 'output-range = ":30"'), 1),
    ],
)
def test_only_a_limit_over_the_whole_range_counts_as_required_evidence(check, gate, code):
    assert check(AXIS, "--require=output-range", config=NAMED + gate).code == code


def test_results_are_picklable():
    settings = Settings(**parse_options({"input-range": "0.3:1", "labels": "1,2", "output-range": "-1:2"}))
    gates = check_document(ModelInputs("m.xml", settings), Document(SORTER.encode()), select_rules(())).context.gates
    assert [(gate.display_name, gate.status) for gate in gates] == [
        ("the output range", "proved"),
        ("the labels", "broken"),
    ]
    assert pickle.loads(pickle.dumps(gates)) == gates


def test_an_interrupted_check_prints_what_it_has(cli, write, capsys, monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(OutputBranchAndBound, "refine", press_ctrl_c)
    write("m.xml", NEEDLE)
    write("bmllint.toml", TABLE + format_requirement("later", 'output-range = ":2"'))
    with pytest.raises(KeyboardInterrupt):
        cli("check", *HURRIED[:2])
    text = capsys.readouterr().out
    assert "the proof was interrupted" in text and 'not checked: requirement "later"' in text and "Passed" not in text


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "is_shown"), [(Terminal, True), (io.StringIO, False)])
def test_progress_shows_on_a_terminal_only(cli, write, monkeypatch, stream, is_shown):
    write("m.xml", NEEDLE)
    write("bmllint.toml", TABLE + format_requirement("[/low]", 'input-range = "0:1"', 'output-range = ":0.5"'))
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", -1)
    monkeypatch.setattr(progress, "_display_pid", os.getpid())
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setenv("TERM", "xterm")
    assert cli("check").code == 1
    assert ('Proving requirement "[/low]"' in sys.stderr.getvalue()) == is_shown
