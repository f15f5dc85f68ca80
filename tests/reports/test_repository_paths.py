"""In CI, paths are relative to the repository's root, whatever the working directory."""

import pytest

from tests.conftest import read_valid_model


@pytest.mark.parametrize("variable", ["GITHUB_WORKSPACE", "CI_PROJECT_DIR", "BUILD_SOURCESDIRECTORY"])
@pytest.mark.parametrize(
    ("git_roots", "checkout", "expected"),
    [
        ([], ".", "clone/plc/m.xml"),
        (["clone"], ".", "plc/m.xml"),
        ([".", "clone"], ".", "clone/plc/m.xml"),
        (["clone"], "another-mount", "plc/m.xml"),
    ],
    ids=["no git", "clone in a subdirectory", "submodule", "container"],
)
def test_paths_start_at_the_root(cli, write, monkeypatch, tmp_path, variable, git_roots, checkout, expected):
    model = write("clone/plc/m.xml", read_valid_model("axis").replace('int64_rows="6"', 'int64_rows="7"'))
    for root in git_roots:
        (tmp_path / root / ".git").mkdir()
    monkeypatch.setenv(variable, str(tmp_path / checkout))
    monkeypatch.chdir(model.parent)
    assert {issue["location"]["path"] for issue in cli("check", "--format", "gitlab").json} == {expected}
    log = cli("check", model, "--format", "github").out
    assert f"::error file={expected}," in log
    assert f"%0A{expected}:" in log  # the related location
