"""Rule modules that load on demand still run, and a plain check does not import them."""

import subprocess
import sys

from bmllint_rules import DEFERRED_RULES

from bmllint.linter.registry import load_rules
from tests.conftest import ROOT


def test_deferred_modules_declare_the_packages_of_their_subjects():
    undeclared = [
        rule.code
        for rule in load_rules(())
        for module, packages in DEFERRED_RULES.items()
        if f"{rule.check.__module__}.".startswith(f"{module}.")
        and not f"{rule.subject.__module__}.".startswith(tuple(f"{package}." for package in packages))
    ]
    assert undeclared == []


def test_check_without_evidence_imports_no_evidence_reader(tmp_path):
    (model := tmp_path / "model.xml").write_bytes((ROOT / "corpus/valid/hand-mlp.xml").read_bytes())
    script = "import sys, bmllint; bmllint.check(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script, model], capture_output=True, text=True, check=True).stdout
    assert "bmllint_rules.numeric.constant" in modules.split()
    unused = (*DEFERRED_RULES, "bmllint.plc", "bmllint.onnx", "bmllint.comparison", "bmllint.verification")
    assert [module for module in modules.split() if module.startswith(unused)] == []
