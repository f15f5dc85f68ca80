import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from bmllint.cli.main import main
from corpus.generate import build_expectations

ROOT = Path(__file__).parent.parent
VALID = ROOT / "corpus" / "valid"
FAULTY = ROOT / "corpus" / "faulty"
# The directory of external models, cases and schemas. Tests that read it skip without it.
EXTERNAL_DATA = Path(os.environ.get("BMLLINT_TEST_DATA") or ROOT / "external-test-data").resolve()

VALID_TEXTS = {path.name: path.read_text(encoding="utf-8") for path in VALID.glob("*.xml")}
EXPECTED = build_expectations(VALID_TEXTS)

needs_external_data = pytest.mark.skipif(not EXTERNAL_DATA.is_dir(), reason="BMLLINT_TEST_DATA is not set")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class CommandResult(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        return [finding for file in self.json["files"] for finding in file["findings"]]

    @property
    def rules(self):
        """The codes of the errors and warnings in a JSON report."""
        return [finding["rule"] for finding in self.findings if finding["severity"] != "info"]


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command in this process, in an empty working directory: cli("check", path).code"""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return CommandResult(code, *capsys.readouterr())

    return run


def run_process(*arguments, **keywords):
    """Run the command as a process of its own."""
    done = subprocess.run([sys.executable, "-m", "bmllint", *map(str, arguments)], capture_output=True, **keywords)
    return CommandResult(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))


@pytest.fixture
def write(tmp_path):
    """Write text or bytes below the working directory, and return the path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


def read_valid_model(name):
    """Return the text of a corpus model."""
    return (VALID / f"{name}.xml").read_text(encoding="utf-8")


@pytest.fixture
def golden():
    """Compare text with tests/golden/NAME. UPDATE_GOLDEN=1 writes it instead."""

    def compare(name, text):
        path = ROOT / "tests" / "golden" / name
        if os.environ.get("UPDATE_GOLDEN"):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text.encode())
        assert text == path.read_text(encoding="utf-8")

    return compare


@pytest.fixture(autouse=True, scope="session")
def clear_ci_variables():
    """The CI formats resolve their paths differently inside a CI job."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("GITHUB_ACTIONS", "GITHUB_WORKSPACE", "GITLAB_CI", "CI_PROJECT_DIR", "BUILD_SOURCESDIRECTORY"):
            patch.delenv(name, raising=False)
        yield
