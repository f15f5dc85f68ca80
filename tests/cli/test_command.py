"""Which files are checked, exit codes, and the console."""

import io
import os
import signal
import subprocess
import sys

import pytest

import bmllint
from bmllint.core import progress, terminal
from bmllint.reports.formats import FORMATS
from bmllint.runner import process_pool as processes
from tests.conftest import FAULTY, VALID, read_valid_model, run_process

GOOD, OTHER = read_valid_model("hand-svr"), '<?xml version="1.0"?>\n<TcSmProject><Broken></TcSmProject>'
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


def get_paths(run):
    return [file["path"].replace(os.sep, "/") for file in run.json["files"]]


def test_directories_are_searched_in_stable_order(cli, write):
    for name in ("b/z.xml", "b/a.XML", "c.xml", "a/deep/m.xml", ".hidden/m.xml", "m.txt", "._c.xml"):
        write(name, GOOD)
    write("b/m_plcopen.xml", OTHER)
    write("b/settings.xml", '<Configuration name="Release"><!-- <MLlib_XML_File> --></Configuration>'.encode("utf-16"))
    run = cli("check", ".", "c.xml", "--format", "json")
    assert (get_paths(run), run.json["summary"]["skipped"]) == (["c.xml", "a/deep/m.xml", "b/a.XML", "b/z.xml"], 2)


def test_wildcards_are_expanded(cli, write):
    for name in ("rig [2]/a.xml", "rig [2]/b.xml", "other/c.xml"):
        write(name, GOOD)
    write("rig [2]/project.xml", OTHER)
    assert get_paths(cli("check", "rig [2]/*.xml", "--format", "json")) == ["rig [2]/a.xml", "rig [2]/b.xml"]
    assert len(get_paths(cli("check", "**/?.xml", "--format", "json"))) == 3
    assert cli("check", "none/*.xml").code == 2


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["good.xml"], 0),
        (["warned.xml"], 0),
        (["warned.xml", "--fail-on", "warning"], 1),
        (["project/other.xml"], 1),
        (["project/other.xml", "--skip-non-models"], 0),
        (["project"], 2),
        (["good.xml", "missing.xml"], 2),
        (["missing.xml", "--skip-non-models"], 2),
        (["good.xml", "--select", "XYZ"], 2),
        (["good.xml", "--runtime-version", "3.1"], 2),
        (["good.xml", "--output-range", "0:1"], 2),
        (["good.xml", "--input-range", "0:1,0:1"], 2),
        (["good.xml", "--input-range", "1:0"], 2),
        (["good.xml", "--jobs", "0"], 2),
        (["good.xml", "--nonsense"], 2),
        (["-", "--fix"], 2),
    ],
)
def test_exit_codes(cli, write, arguments, code):
    write("good.xml", GOOD)
    write("warned.xml", GOOD.replace("3.1.230301.0", "v3"))
    write("project/other.xml", OTHER)
    assert cli("check", *arguments).code == code


def test_standard_input():
    run = run_process("check", "-", "--format", "json", input=GOOD.replace('"0.5"', '"x"').encode("utf-16"))
    assert (run.code, get_paths(run), run.rules) == (1, ["<stdin>"], ["TYP004"])


def test_evidence_paths_resolve_to_their_models(cli, write):
    for name in ("a.xml", "b.XML", "c.xml"):
        write(name, read_valid_model("axis"))
    for name in ("b.vectors.csv", "data/a.csv", "unrelated.csv"):
        write(name, (VALID / "axis.vectors.csv").read_bytes())
    write("c.onnx", (VALID / "axis.onnx").read_bytes())
    write(
        "bmllint.toml",
        '[[models]]\nfiles = "a.xml"\nvectors = "data/a.csv"\n[[models]]\nfiles = "c.xml"\nonnx = "c.onnx"',
    )

    def get_checked_paths(*names):
        return [path.lower() for path in get_paths(cli("check", "--skip-non-models", "--format", "json", *names))]

    assert [get_checked_paths(name) for name in ("data/a.csv", "b.vectors.csv", "c.onnx")] == [
        ["a.xml"],
        ["b.xml"],
        ["c.xml"],
    ]
    assert get_checked_paths("unrelated.csv") == []
    assert get_checked_paths("bmllint.toml", "b.vectors.csv") == ["a.xml", "b.xml", "c.xml"]


@pytest.mark.parametrize("forks", [False, *[True] * (sys.platform == "linux")])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_jobs_give_the_same_report(cli, monkeypatch, forks):
    monkeypatch.setattr(processes, "_FORKS", forks)
    arguments = ("check", FAULTY, "--plugin", FAULTY / "RUN002-crashed.py", "--format", "json")
    assert cli(*arguments, "--jobs", "2") == cli(*arguments, "--jobs", "1")


def test_without_a_model_nothing_heavy_is_imported(write):
    script = "import sys; from bmllint.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    path = write("other.xml", OTHER)
    done = subprocess.run(
        [sys.executable, "-c", script, "check", "--skip-non-models", path], capture_output=True, text=True
    )
    assert "Passed" in done.stdout
    assert not {"numpy", "bmllint_rules", "rich", "xmlschema", "matplotlib"} & set(done.stdout.split())


def test_text_report(cli, golden, monkeypatch):
    monkeypatch.chdir(FAULTY)
    names = ("MLP004", "TAG007", "TYP010", "VEC001", "NUM015", "NUM020", "XML001", "MOD005")
    golden("check.txt", cli("check", *(f"{name}-*.xml" for name in names)).out)


def test_explain_and_rules(cli, golden):
    golden("explain.txt", cli("explain", "column-count").out)
    assert "MLP004  column-count" in cli("rules").out
    assert 'did you mean "MLP004"' in cli("explain", "MLP040").err


def test_help_has_examples_and_version_a_number(cli):
    assert "bmllint check axis.xml" in cli("check", "--help").out
    assert "bounds" in cli("--help").out
    assert cli("--version").out == f"bmllint {bmllint.__version__}\n"
    assert (cli().code, cli("chek").code) == (2, 2)


def test_markup_and_escapes_stay_text_in_colour_too(cli, write, monkeypatch):
    write("[red]m.xml", GOOD.replace("3.1.230217.0", "[/x][bold]&#x9b;2J\u202e"))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = cli("check").out
    assert '"[/x][bold]\\x9b2J\\u202e"' in coloured
    assert "[red]m.xml" in coloured
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" in coloured
    assert "\x1b[" not in cli("check").out


def test_a_narrow_window_keeps_the_marker_under_the_fault(cli, write, monkeypatch):
    write("m.xml", GOOD.replace('degree="2"', 'degree="two"'))
    monkeypatch.setattr(terminal, "get_terminal_width", lambda: 50)
    source, marker = (line for line in cli("check").out.splitlines() if " | " in line)
    assert len(source) <= 50
    assert source.index("int64_degree") == marker.index("^")


def test_a_cp1252_console(write):
    path = write("m.xml", GOOD.replace("3.1.230217.0", "ü中"))
    run = run_process("check", path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (run.code, run.err) == (1, "")
    assert "\\u4e2d" in run.out


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_progress_bar_appears_only_on_a_terminal(monkeypatch, on_terminal):
    screen = io.StringIO()
    monkeypatch.setattr(screen, "isatty", lambda: on_terminal)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", -1)
    monkeypatch.setattr(progress, "_display_pid", None)
    progress.enable_progress()
    monkeypatch.setenv("TERM", "xterm")
    assert list(progress.track_progress(iter(range(5)), 5)) == list(range(5))
    assert ("Checking" in screen.getvalue()) is on_terminal


@posix
@pytest.mark.parametrize(("arguments", "code"), [(("check", FAULTY), 1), (("eval", VALID / "axis.xml"), 0)])
@pytest.mark.parametrize("colour", ["", "1"])
def test_closed_pipe_preserves_exit_code(arguments, code, colour):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "bmllint", *arguments]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=os.environ | {"FORCE_COLOR": colour})
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@posix
def test_ctrl_c_leaves_no_traceback_and_no_half_written_file(write, tmp_path):
    os.mkfifo(pipe := tmp_path / "inputs.csv")
    command = [
        sys.executable,
        "-m",
        "bmllint",
        "eval",
        VALID / "axis.xml",
        "--inputs",
        pipe,
        "--output",
        tmp_path / "out.csv",
    ]
    running = subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    with open(pipe, "w"):  # returns once the command is reading
        running.send_signal(signal.SIGINT)
    assert (running.communicate()[1], running.returncode) == (b"", 130)
    assert list(tmp_path.iterdir()) == [pipe]


def test_empty_report_destination_is_not_checked(cli, write, tmp_path):
    write("m.xml", GOOD)
    with open(tmp_path / "junit.xml", "w") as report:
        command = [sys.executable, "-m", "bmllint", "check", "--format", "junit"]
        assert subprocess.run(command, cwd=tmp_path, stdout=report).returncode == 0
    assert cli("check", "--output", write("junit.xml", "")).code == 0


@pytest.mark.parametrize("name", FORMATS)
def test_a_report_that_quotes_a_models_tags_is_replaced_by_the_next_run(cli, write, name):
    write("m.xml", GOOD.replace("</MLlib_XML_File>", ""))
    report = "report.xml" if name == "junit" else "report"
    assert [cli("check", "--format", name, "--output", report).code for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_never_replaces_a_model_outside_the_run(cli, write, encoding):
    other = write("other.bak", GOOD.encode(encoding))
    assert cli("check", write("m.xml", GOOD), "--output", other).code == 2
    assert other.read_bytes() == GOOD.encode(encoding)


def test_directory_with_powershell_trailing_quote(cli, write):
    write("my models/m.xml", GOOD)
    assert cli("check", 'my models"').code == 0
    assert "it is a directory" in cli("info", "my models").err


def test_a_fix_that_cannot_be_written_keeps_the_findings_and_leaves_nothing(cli, write, tmp_path, monkeypatch):
    def raise_permission_error(source, target):
        raise PermissionError(13, "Access is denied")

    path = write("m.xml", GOOD.replace("Auxiliary", "Auxilliary"))
    path.chmod(0o444)
    monkeypatch.setattr(os, "replace", raise_permission_error)
    run = cli("check", "--fix", "--format", "json")
    assert (run.code, sorted(run.rules)) == (2, ["RUN001", "TAG007"])
    assert list(tmp_path.iterdir()) == [path]


def test_a_changed_configuration_elsewhere_checks_the_models_it_governs(cli, write):
    write("models/m.xml", GOOD)
    config = write("ci/bmllint.toml", 'runtime-version = "3.1.200902.0"\nignore = ["NUM"]')
    run = cli("check", "--skip-non-models", "--config", config, config, "--format", "json")
    assert run.rules == ["VER004"]
    assert "switched off: NUM001" in run.json["files"][0]["unchecked"][0]
