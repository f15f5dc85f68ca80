"""No failed or killed run leaves an earlier passing report, and a mistyped option deletes none."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from tests.conftest import read_valid_model

REPORT = ("--report", "json:report.json")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and file modes")


@pytest.fixture
def report(cli, write, tmp_path):
    write("m.xml", read_valid_model("axis"))
    assert cli("check", *REPORT).code == 0
    return tmp_path / "report.json"


@needs_posix
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
def test_killed_run_leaves_no_report(report, signal_name):
    os.mkfifo("rows.csv")
    command = [sys.executable, "-m", "bmllint", "check", "--vectors", "rows.csv", *REPORT]
    with subprocess.Popen(command) as process, open("rows.csv", "wb"):  # blocks until bmllint opens the pipe
        process.send_signal(signal.Signals[signal_name])
        process.wait(60)
    assert not report.exists()


@pytest.mark.parametrize(
    "options", [["--vectros", "a.csv"], ["--format", "jsn"], ["--atol", "x"], ["--ignore", "VCE001"], ["--effort"]]
)
def test_mistyped_option_keeps_the_report(cli, report, options):
    content = report.read_bytes()
    assert cli("check", *REPORT, *options).code == 2
    assert report.read_bytes() == content


def test_invalid_configuration_removes_its_report(cli, write, report):
    write("bmllint.toml", 'report = ["json:report.json"]\nunknown-key = 1\n')
    assert cli("check").code == 2
    assert not report.exists()


def test_failed_run_keeps_a_file_that_is_no_report(cli, write):
    notes = write("report.json", '{"notes": []}')
    assert cli("check", *REPORT).code == 2
    assert notes.read_text() == '{"notes": []}'


@needs_posix
def test_new_report_keeps_mode_and_symlink(cli, report):
    report.chmod(0o640)
    os.symlink(report, "link.json")
    assert cli("check", "--report", "json:link.json").code == 0
    assert (os.path.islink("link.json"), stat.S_IMODE(report.stat().st_mode)) == (True, 0o640)
