import json
import os
import stat
import subprocess
import sys

import pytest

from bmllint.core.errors import UsageError
from bmllint.core.filesystem import is_stream, write_atomically
from tests.conftest import VALID

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX streams and owners")
needs_root = pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="chown requires root")

CHECK = f"'{sys.executable}' -m bmllint check '{VALID / 'axis.xml'}'"


def run_shell(command, directory):
    return subprocess.run(["sh", "-c", command], cwd=directory, capture_output=True, text=True)


@pytest.mark.parametrize(("stream", "redirection"), [("/dev/stdout", ">"), ("/dev/fd/3", ">> log 3>>")])
def test_a_redirected_stream_keeps_what_comes_before_and_after(tmp_path, stream, redirection):
    run_shell(f"(echo before; {CHECK} --format json --output {stream}; echo after) {redirection} log", tmp_path)
    first, *report, last = (tmp_path / "log").read_text().splitlines()
    assert (first, len(json.loads("".join(report))["files"]), last) == ("before", 1, "after")


@pytest.mark.parametrize("redirection", [">&-", "2>&- --output report.txt", "<&- >&- 2>&-"])
def test_a_closed_stream_keeps_the_exit_code(tmp_path, redirection):
    result = run_shell(f"{CHECK} {redirection}", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


def test_help_into_a_closed_pipe_is_quiet(tmp_path):
    assert run_shell(f"PYTHONUNBUFFERED= {CHECK} --help | true", tmp_path).stderr == ""


def test_streams_are_distinguished_from_files(tmp_path):
    with open(tmp_path / "log", "w") as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        assert is_stream(str(tmp_path / "link"))
    (tmp_path / "circle").symlink_to("circle")
    assert is_stream(os.devnull)
    assert not any(is_stream(str(tmp_path / name)) for name in ("log", "absent", "circle"))


def test_a_failure_leaves_the_old_file(write, tmp_path):
    def generate_blocks():
        yield b"half"
        raise OSError(28, "No space left on device")

    path = write("model.xml", "old")
    with pytest.raises(UsageError, match="No space left"):
        write_atomically(str(path), generate_blocks())
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@needs_root
@pytest.mark.parametrize("can_chown", [True, False])
def test_the_owner_and_permissions_are_preserved(write, tmp_path, monkeypatch, can_chown):
    def reject_chown(*_):
        raise PermissionError

    path = write("model.xml", "old")
    os.chown(path, 1234, 5678)
    path.chmod(0o660)
    os.utime(path, (0, 0))
    if not can_chown:
        monkeypatch.setattr(os, "chown", reject_chown)
    write_atomically(str(path), [b"new"])
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 5678, 0o660)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])
    assert status.st_mtime > 0
