"""A run loads only the code that it uses."""

import subprocess
import sys

import pytest

from tests.conftest import read_valid_model

COMMAND = "import sys; from bmllint.cli.main import main; assert main(sys.argv[1:]) == 0; print(*sys.modules)"
API = "import sys, bmllint; assert not bmllint.check(sys.argv[1]); print(*sys.modules)"
UNUSED = (
    "_colorize",
    "bmllint.comparison.onnx.compare",
    "bmllint.comparison.vectors",
    "bmllint.linter.provenance",
    "bmllint.plc.analysis",
    "bmllint.plc.syntax",
    "bmllint.verification.verifier",
    "hashlib",
    "importlib.metadata",
    "matplotlib",
    "multiprocessing",
    "onnx",
    "rich",
    "tomllib",
    "xmlschema",
)


def list_imported_modules(program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    completed = subprocess.run(command, cwd=arguments[-1].parent, capture_output=True, text=True, check=True)
    return completed.stdout.splitlines()[-1].split()


@pytest.mark.parametrize("start", [(COMMAND, "check"), (COMMAND, "check", "--ignore", "NUM020"), (API,)])
def test_model_without_evidence_imports_no_evidence_passes(write, start):
    modules = list_imported_modules(*start, write("m.xml", read_valid_model("hand-mlp")))
    assert "numpy" in modules
    assert [name for name in modules if name.startswith(UNUSED)] == []


def test_a_hook_without_a_model_loads_no_numpy_and_no_rules(write):
    modules = list_imported_modules(COMMAND, "check", "--skip-non-models", write("other.xml", "<TcSmProject/>"))
    assert [name for name in modules if name.startswith(("lxml", "numpy", "bmllint_rules", *UNUSED))] == []
