"""Batched files run through each stage together, and must not affect each other."""

from bmllint.config.settings import Settings
from bmllint.linter import pipeline as stages
from bmllint.runner.worker import CheckRunner, CheckTask
from tests.conftest import FAULTY, VALID, read_valid_model


def test_a_batch_gives_the_results_of_single_checks():
    paths = [*sorted(FAULTY.glob("*.xml"))[::4], VALID / "missing.xml", *VALID.glob("hand-*.xml")]
    tasks = [CheckTask(str(path), Settings()) for path in paths]
    assert list(CheckRunner().check_batch(tasks)) == [CheckRunner().check_model(task) for task in tasks]


def test_a_crash_is_reported_for_its_own_file_only(monkeypatch):
    def fail_on_second_file(check):
        assert check.context.path != "b.xml"

    monkeypatch.setattr(stages, "MODEL_STAGES", (fail_on_second_file, *stages.MODEL_STAGES))
    tasks = [CheckTask(name, Settings(), read_valid_model("hand-svr").encode()) for name in ("a.xml", "b.xml", "c.xml")]
    results = [
        (file.engine_count, [finding.rule for finding in file.findings]) for file in CheckRunner().check_batch(tasks)
    ]
    assert results == [(1, []), (0, ["RUN002"]), (1, [])]
