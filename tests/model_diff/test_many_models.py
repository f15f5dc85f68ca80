import os
import shutil
import subprocess
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

from corpus import xml_writer as writer
from tests.conftest import ROOT, read_valid_model

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


def make_linear_model(slope, inputs=1, **keywords):
    return writer.render_document(writer.build_mlp([([[slope] * inputs], [0], "identity")]), **keywords)


def get_statuses(run):
    return {model["path"].replace(os.sep, "/"): model["status"] for model in run.json["models"]}


def run_git(directory, *arguments):
    settings = [
        "user.name=test",
        "user.email=test@example.invalid",
        "commit.gpgsign=false",
        "protocol.file.allow=always",
    ]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=directory, check=True, capture_output=True)


def commit_all(directory):
    if not (directory / ".git").exists():
        run_git(directory, "init", "-b", "main")
    run_git(directory, "add", "-A")
    run_git(directory, "commit", "-m", "models")


class TestDirectories:
    @pytest.fixture
    def diff(self, cli, write):
        def run(old, new, *options, form="json"):
            for directory, files in (("old", old), ("new", new)):
                for name, text in {"same.xml": make_linear_model(100), **files}.items():
                    write(f"{directory}/{name}", text)
            return cli("diff", "old", "new", "--format", form, *options)

        return run

    def test_every_kind_of_change(self, diff, golden):
        old = {
            "axis.xml": make_linear_model(1),
            "far.xml": make_linear_model(2),
            "wide.xml": make_linear_model(3),
            "feed.xml": make_linear_model(4),
            "wear.xml": make_linear_model(5),
        }
        new = {
            "axis.xml": make_linear_model(1.25),
            "far.xml": make_linear_model(4),
            "wide.xml": make_linear_model(3, 2),
            "b/f.xml": make_linear_model(4),
            "n.xml": make_linear_model(6),
        }
        for form, suffix in (("text", "txt"), ("markdown", "md")):
            run = diff(old, new, "--input-range", "0:1", "--max-change", "0.5", form=form)
            assert run.code == 1
            golden(f"diff-folders.{suffix}", run.out.replace(os.sep, "/"))

    def test_added_and_retrained_models_break_nothing(self, diff):
        old, new = {"a.xml": make_linear_model(1)}, {"a.xml": make_linear_model(2), "b.xml": make_linear_model(3)}
        assert diff(old, new).code == 1
        assert diff(old, new, "--fail-on", "breaking").code == 0
        assert diff(old, new, "--max-change", "1.01", "--input-range", "0:1", "--jobs", "2").code == 0

    def test_layout_and_other_files_are_no_change(self, diff, write):
        write("bmllint.toml", 'exclude = ["drafts/"]')
        old = {
            "a.xml": make_linear_model(1),
            "project.xml": "<Tc/>",
            "gone.xml": "<Tc/>",
            "drafts/d.xml": make_linear_model(1),
            "x.onnx": "x",
        }
        run = diff(
            old,
            {
                "a.xml": make_linear_model(1).replace("\n", "\r\n"),
                "project.xml": "<Tc a='1'/>",
                ".cache/a.xml": make_linear_model(2),
            },
        )
        assert (run.code, run.json["models"], run.json["unchanged_models"]) == (0, [], 2)

    @pytest.mark.parametrize(
        ("name", "text", "status"),
        [
            ("b.xml", make_linear_model(1), "moved"),
            ("b.xml", make_linear_model(1, description={"modelAuthor": "Drives"}), "moved"),
            ("sub/a.xml", make_linear_model(2), "moved"),
            ("b.xml", make_linear_model(2), "added"),
        ],
        ids=["bytes", "numbers", "name", "nothing"],
    )
    def test_move_detection(self, diff, name, text, status):
        run = diff({"a.xml": make_linear_model(1)}, {name: text}, "--fail-on", "breaking")
        gone = {} if status == "moved" else {"new/a.xml": "deleted"}
        assert (run.code, get_statuses(run)) == (1, {f"new/{name}": status} | gone)

    def test_a_model_replaced_by_other_xml_is_deleted(self, diff):
        assert get_statuses(diff({"a.xml": make_linear_model(1)}, {"a.xml": "<html/>"})) == {"new/a.xml": "deleted"}

    def test_invalid_model_does_not_hide_other_changes(self, diff):
        run = diff(
            {"a.xml": make_linear_model(1), "b.xml": make_linear_model(2)},
            {"a.xml": make_linear_model(1)[:200], "b.xml": make_linear_model(3)},
        )
        assert (run.code, get_statuses(run)) == (2, {"new/a.xml": "failed", "new/b.xml": "changed"})

    def test_nothing_to_compare_is_an_error(self, cli, write):
        for name in ("old/a.txt", "new/a.txt"):
            write(name, "")
        assert "no model found" in cli("diff", "old", "new").err
        assert "must both be files or directories" in cli("diff", "old", "new/a.txt").err

    def test_the_comment_fits_and_shows_what_fails(self, diff):
        names = [f"{'x' * 200}{number:03}.xml" for number in range(170)]
        old, new = ({name: make_linear_model(1, description={"modelName": side}) for name in names} for side in "ab")
        out = diff(old | {"zz.xml": read_valid_model("axis")}, new, form="markdown").out
        assert len(out) < 65_536
        assert "zz.xml` | **deleted, breaking**" in out
        assert "more models, of which 0 fail" in out
        assert out.endswith("</details>\n")

    @needs_links
    def test_path_is_escaped(self, diff):
        name = "`@all <img> \\| ##vso[x]\n::error::.xml"
        old, new = {name: make_linear_model(1)}, {name: make_linear_model(2, description={"modelName": "|@b|"})}
        out = diff(old, new, form="markdown").out
        tokens = MarkdownIt().enable("table").parse(out)
        children = [child for token in tokens for child in token.children or ()]
        assert sum(token.type == "td_open" for token in tokens) == 3
        assert not any("@" in child.content for child in children if child.type != "code_inline")
        for text in (out, diff(old, new, form="text").out, diff(old, new).out):
            assert "##vso[" not in text
            assert not any(row.lstrip().startswith("::") for row in text.splitlines())


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
class TestAgainst:
    MODEL = "Prüfstand Süd/achse ä.xml"

    @pytest.fixture(autouse=True)
    def repository(self, tmp_path, write, monkeypatch):
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            monkeypatch.delenv(name)
        write(self.MODEL, read_valid_model("axis"))
        write("models/a.xml", make_linear_model(1))
        commit_all(tmp_path)

    @pytest.fixture
    def against(self, cli):
        return lambda *arguments, revision="HEAD": cli("diff", f"--against={revision}", *arguments, "--format", "json")

    def test_takes_the_old_file_from_the_revision(self, against, write, tmp_path, monkeypatch):
        assert against(self.MODEL).code == 0
        path = write(self.MODEL, read_valid_model("axis").replace("Süd", "Nord"))
        monkeypatch.chdir(tmp_path.parent)
        monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))  # as in a hook
        change = against(path).json["metadata"][0]
        assert (change["old"], change["new"]) == ('"Süd"', '"Nord"')

    def test_compares_whole_working_tree_from_any_directory(self, against, write, tmp_path, monkeypatch):
        assert (against().code, against().json["unchanged_models"]) == (0, 2)
        write(".gitignore", "build/\n")
        write("build/copy.xml", make_linear_model(7))
        write("models/untracked.xml", make_linear_model(8))
        write("models/a.xml", make_linear_model(2))
        shutil.rmtree(tmp_path / "Prüfstand Süd")
        index = (tmp_path / ".git/index").read_bytes()
        assert get_statuses(against("Prüfstand Süd")) == {self.MODEL: "deleted"}
        monkeypatch.chdir("models")
        assert get_statuses(against()) == {"a.xml": "changed", "untracked.xml": "added", f"../{self.MODEL}": "deleted"}
        assert (
            get_statuses(against("."))
            == get_statuses(against("*.xml"))
            == {"a.xml": "changed", "untracked.xml": "added"}
        )
        assert (tmp_path / ".git/index").read_bytes() == index

    def test_applies_filters_as_git_lfs_needs(self, against, write, tmp_path):
        write(self.MODEL, "a pointer")
        write(".gitattributes", '"Pr*/*.xml" filter=store\n')
        commit_all(tmp_path)
        script = write(
            "smudge.py", f"import sys\nsys.stdin.read()\nsys.stdout.buffer.write({read_valid_model('axis').encode()})"
        )
        run_git(tmp_path, "config", "filter.store.smudge", f"'{sys.executable}' '{script}'")
        write(self.MODEL, read_valid_model("axis"))
        assert against(self.MODEL).code == against().code == 0

    @needs_links
    @pytest.mark.parametrize(("link", "ending"), [("current.xml", "/m.xml"), ("current", "")])
    def test_a_link_is_followed_as_it_was(self, against, write, tmp_path, link, ending):
        write("a1/m.xml", make_linear_model(1))
        write("a2/m.xml", make_linear_model(1, inputs=2))
        (tmp_path / link).symlink_to("a1" + ending)
        (tmp_path / "circle").symlink_to(".")
        commit_all(tmp_path)
        path = link if ending else "current/m.xml"
        assert against(path).code == against().code == 0
        (tmp_path / link).unlink()
        (tmp_path / link).symlink_to("a2" + ending)
        assert against(path).json["breaking"][0]["subject"] == "inputs"
        assert get_statuses(against()) == {path: "changed"}

    @needs_links
    def test_a_link_out_of_the_repository(self, against, tmp_path, tmp_path_factory):
        share = tmp_path_factory.mktemp("share")
        for slope in (1, 2):
            (share / f"v{slope}.xml").write_text(make_linear_model(slope))
        (tmp_path / "m.xml").symlink_to(share / "v1.xml")
        commit_all(tmp_path)
        assert "git has no old version" in against("m.xml").err
        (tmp_path / "m.xml").unlink()
        (tmp_path / "m.xml").symlink_to(share / "v2.xml")
        assert against("m.xml").json["engines"][0]["changes"][0]["old"] == "1"

    def test_a_submodule_is_taken_at_its_old_commit(self, against, tmp_path, tmp_path_factory, monkeypatch):
        supplier = tmp_path_factory.mktemp("supplier")
        (supplier / "m.xml").write_text(make_linear_model(1))
        commit_all(supplier)
        run_git(tmp_path, "submodule", "add", supplier, "vendor")
        commit_all(tmp_path)
        (tmp_path / "vendor/m.xml").write_text(make_linear_model(2))
        commit_all(tmp_path / "vendor")
        assert against("vendor/m.xml").json["engines"][0]["changes"][0]["old"] == "1"
        assert get_statuses(against()) == {"vendor/m.xml": "changed"}
        with monkeypatch.context() as inside:
            inside.chdir("vendor")
            assert against("m.xml").code == 0
        commit_all(tmp_path)
        run_git(tmp_path, "submodule", "deinit", "vendor")
        assert against().code == 0
        run = against(revision="HEAD^")
        assert (run.code, "git submodule update --init" in run.json["models"][0]["note"]) == (2, True)

    @pytest.mark.parametrize("revision", ["origin/main", "main", "HEAD~2"])
    def test_shallow_clone_error_suggests_working_fetch_command(self, against, write, tmp_path, monkeypatch, revision):
        run_git(tmp_path, "switch", "-c", "work")
        for slope in (2, 3):
            write("models/a.xml", make_linear_model(slope))
            commit_all(tmp_path)
        run_git(tmp_path, "clone", "--depth=1", tmp_path.as_uri(), "clone")
        monkeypatch.chdir("clone")
        run = against(revision=revision)
        assert (run.code, "shallow clone" in run.err) == (2, True)
        command = run.err.partition("fetch it first: git ")[2].splitlines()[0].partition(" (")[0]
        run_git(tmp_path / "clone", *command.split())
        assert get_statuses(against(revision=revision)) == {"models/a.xml": "changed"}

    def test_a_sparse_checkout_deletes_nothing(self, against, write, tmp_path):
        write(self.MODEL, read_valid_model("hand-mlp"))
        commit_all(tmp_path)
        run_git(tmp_path, "sparse-checkout", "set", "models")
        assert against().code == 0
        assert get_statuses(against(revision="HEAD^")) == {self.MODEL: "failed"}

    def test_the_recipe_for_pull_requests(self, cli, write, tmp_path):
        manual = (ROOT / "docs/diff.md").read_text(encoding="utf-8")
        steps = yaml.safe_load(manual.partition("```yaml")[2].partition("```")[0])["jobs"]["model-changes"]["steps"]
        [command] = [step["run"] for step in steps if step.get("run", "").startswith("bmllint")]
        run_git(tmp_path, "switch", "-c", "retraining")
        write("models/a.xml", make_linear_model(9))
        commit_all(tmp_path)
        run_git(tmp_path, "switch", "main")
        run_git(tmp_path, "merge", "--no-ff", "retraining", "-m", "merge")
        run = cli(*command.partition(">")[0].split()[1:])
        assert (run.code, "a.xml` | **changed, moves too far**" in run.out) == (1, True)

    def test_usage_errors(self, against, write, monkeypatch):
        def refusal(revision, path=self.MODEL):
            run = against(path, revision=revision)
            assert run.code == 2
            return run.err + run.out

        assert "is no git revision" in refusal("--help")
        assert "is no git revision" in refusal("HEAD..HEAD")
        assert "knows no revision" in refusal("nowhere")
        assert "does not exist in the revision" in refusal("HEAD", write("fresh.xml", read_valid_model("axis")))
        assert "cannot read absent.xml" in refusal("HEAD", "absent.xml")
        monkeypatch.setenv("PATH", "")
        assert "needs git" in refusal("HEAD")
