"""The three invariants of a result, as properties of generated repositories. BMLLINT_SEEDS sets the seed count."""

import hashlib
import json
import os
import re
import shlex
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

import bmllint
from bmllint.linter.registry import load_rules, reset_plugins
from tests.conftest import ROOT
from tests.support.repository_generator import LINKED_DIRECTORY, PLUGIN, Repository

SEEDS = range(int(os.environ.get("BMLLINT_SEEDS", "2")))
[HOOK] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))

pytestmark = pytest.mark.skipif(os.name == "nt", reason="creating symbolic links requires a privilege")


class ComparableFinding(NamedTuple):
    """A finding whose paths do not depend on the working directory."""

    rule: str
    severity: str
    path: str
    line: int
    message: str


class ModelResult(NamedTuple):
    findings: frozenset
    digests: frozenset  # every SHA-256 in the model's record


def resolve_directory(path):
    return Path(path).parent.resolve() / Path(path).name


def normalize_finding(rule, severity, path, line, message):
    return ComparableFinding(rule, str(severity), resolve_directory(path), line, re.sub(r"[\w./-]*/", "", message))


@pytest.fixture(params=SEEDS)
def repository(request, tmp_path):
    return Repository(tmp_path / "repository", request.param)


@pytest.fixture
def check(cli, repository):
    """Run the command in `directory`, and return the result of each model by its path from the root."""

    def run_check(*arguments, directory=".", command=("check",)):
        reset_plugins()  # as in a new process
        with chdir(repository.root / directory):
            run = cli(*command, "--plugin", os.path.relpath(repository.root / PLUGIN), "--format", "json", *arguments)
            assert run.out or run.code == 0, run.err
            return {
                os.path.relpath(resolve_directory(file["path"]), repository.root): ModelResult(
                    frozenset(
                        normalize_finding(*(finding[key] for key in ComparableFinding._fields))
                        for finding in file["findings"] + file["elsewhere"]
                    ),
                    frozenset(re.findall(r"\b[0-9a-f]{64}\b", json.dumps(file))),
                )
                for file in (run.json["files"] if run.out else ())
                if file["is_model"]
            }

    return run_check


def list_changed_models(before, after):
    return [model for model in after if model not in before or before[model].findings != after[model].findings]


def list_hook_arguments(repository):
    """Stage all changes, and return the arguments that pre-commit passes, or None if it skips the hook."""
    repository.run_git("add", "--all")
    staged = repository.run_git("diff", "--cached", "--name-only", "-z", "--diff-filter=d").split("\0")[:-1]
    accepts_links = "file" not in HOOK.get("types", ["file"])
    paths = [
        path
        for path in staged
        if re.search(HOOK.get("files", ""), path) and (accepts_links or not (repository.root / path).is_symlink())
    ]
    if not (paths or HOOK.get("always_run")):
        return None
    return paths if HOOK.get("pass_filenames", True) else []


def test_findings_do_not_depend_on_the_path_or_working_directory(repository, check):
    expected = check()
    assert sorted(expected) == sorted(repository.models)
    violations = []
    for model in repository.models:
        path = repository.root / model
        spellings = dict.fromkeys([path, repository.root / re.sub("^press", LINKED_DIRECTORY, model), path.parent])
        for directory in (".", path.parent, "data", ".."):
            arguments = [os.path.relpath(spelling, repository.root / directory) for spelling in spellings]
            for argument in (*arguments, str(path), *([repository.root.name] if directory == ".." else [])):
                if (actual := check(argument, directory=directory)[model].findings) != expected[model].findings:
                    violations.append(f"check {argument} in {directory}: {set(actual ^ expected[model].findings)}")
    assert not violations, "\n".join(violations)


def test_python_api_returns_the_findings_of_the_command(repository, check):
    for model, expected in check().items():
        for directory in (".", Path(model).parent, ".."):
            with chdir(repository.root / directory):
                findings = bmllint.check(os.path.relpath(repository.root / model), plugins=[repository.root / PLUGIN])
                actual = {normalize_finding(f.rule, f.severity, f.path, f.line, f.message) for f in findings}
            assert actual == expected.findings, (model, directory)


def test_hook_checks_every_model_whose_findings_a_commit_changes(repository, check, monkeypatch):
    before, violations, affected_count = check(), [], 0
    for edit in repository.list_edits():
        repository.apply_edit(edit)
        arguments, after = list_hook_arguments(repository), check()
        with monkeypatch.context() as hook_environment:
            hook_environment.setenv("PRE_COMMIT", "1")
            in_hook = {} if arguments is None else check(*arguments, command=shlex.split(HOOK["entry"])[1:])
        changed_models = list_changed_models(before, after)
        affected_count += len(changed_models)
        violations += [f"{edit}: the hook omits {model}" for model in changed_models if model not in in_hook]
        violations += [f"{edit}: the hook differs for {model}" for model in list_changed_models(after, in_hook)]
        repository.revert_edit(edit)
    assert affected_count >= 10
    assert not violations, "\n".join(violations)


def test_rule_selection_only_hides_findings(repository, check):
    rules = {rule.code: rule for rule in load_rules((str(repository.root / PLUGIN),))}
    modifications = [edit for edit in repository.list_edits() if edit.kind == "modify"]
    for edit in modifications[::3]:  # more faults, so that several rules report on one model
        repository.apply_edit(edit)
    baseline, violations = check(), []
    reported_codes = {finding.rule for result in baseline.values() for finding in result.findings}
    assert len(reported_codes) >= 3
    for selector in sorted(reported_codes | {code[:3] for code in reported_codes}):
        matched_codes = {code for code in rules if code.startswith(selector)}
        for option, selected_out in (("--ignore", matched_codes), ("--select", rules.keys() - matched_codes)):
            hidden_codes = {code for code in selected_out if rules[code].is_ignorable}
            # RUN003 and RUN004 report that a hidden rule left the model or its required evidence unchecked.
            may_appear = {"RUN003", "RUN004"} | {c for c in rules if hidden_codes.intersection(rules[c].gives_way_to)}
            for model, actual in check(option, selector).items():
                expected = {finding for finding in baseline[model].findings if finding.rule not in hidden_codes}
                added = {finding for finding in actual.findings - expected if finding.rule not in may_appear}
                if differences := added | (expected - actual.findings):
                    violations.append(f"{option} {selector}, {model}: {differences}")
    assert not violations, "\n".join(violations)


def test_record_has_the_digest_of_every_file_that_changes_the_findings(repository, check):
    def compute_digest(path):
        return hashlib.sha256((repository.root / path).read_bytes()).hexdigest()

    before, violations, affected_count = check(), [], 0
    for edit in (edit for edit in repository.list_edits() if edit.kind == "modify"):
        [path] = edit.changes
        old_digest = compute_digest(path)
        repository.apply_edit(edit)
        after = check()
        for model in list_changed_models(before, after):
            affected_count += 1
            for state, digest, results in (("before", old_digest, before), ("after", compute_digest(path), after)):
                if digest not in results[model].digests:
                    violations.append(f"{edit}: the record of {model} lacks the file's digest {state} the edit")
        repository.revert_edit(edit)
    assert affected_count >= 10
    assert not violations, "\n".join(violations)
