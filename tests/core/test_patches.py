import re
import shutil
import subprocess

import pytest

from bmllint.core.patch import make_patch

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

TEXT = '<a>\n\t<b plant="Süd"/>\n\t<Paramaters/>\n\t<c/>\n</a>\n'


@pytest.fixture
def apply_patch(tmp_path, monkeypatch, write):
    """Return a function that corrects a misspelling with `git apply` and returns the patch."""
    subprocess.run(["git", "init", "-q", tmp_path], check=True)

    def apply_correction(text, encoding="utf-8", name="model.xml", directory=".", autocrlf="false"):
        old, new = text.encode(encoding), text.replace("Paramaters", "Parameters").encode(encoding)
        path = write(f"{directory}/{name}", old)
        monkeypatch.chdir(tmp_path / directory)
        patch = make_patch(name, old, new, encoding)
        command = ["git", "-c", f"core.autocrlf={autocrlf}", "apply"]
        subprocess.run(command, input=patch.exact + b"error[TAG007] the report follows\n", check=True)
        assert path.read_bytes() == new
        return patch

    return apply_correction


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(apply_patch, encoding, line_end):
    patch = apply_patch(TEXT.replace("\n", line_end), encoding)
    assert b"<Parameters/>" in patch.exact


def test_git_for_windows_converts_line_ends(apply_patch):
    apply_patch(TEXT.replace("\n", "\r\n"), "cp1252", autocrlf="true")


@pytest.mark.parametrize("text", ["\ufeff<Paramaters/>", "<a>\n<Paramaters/>\n</a>", "<Paramaters>\r\n\n</a>\r\n"])
def test_first_and_last_lines(apply_patch, text):
    assert b"binary" not in apply_patch(text).exact


def test_long_lines_are_complete_in_the_patch_and_truncated_in_the_preview(apply_patch):
    patch = apply_patch(TEXT.replace("<Paramaters/>", "1," * 50_000 + "<Paramaters/>" + "2," * 50_000))
    assert "1,<Parameters/>2," in patch.preview
    assert len(patch.preview) < 600


@pytest.mark.parametrize("name", ["Prüfstand Süd/achse ä.xml", "##[error]x.xml", "a b.xml", "a\xa0b c.xml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_paths(apply_patch, name, encoding):
    assert b"##[" not in apply_patch(TEXT, encoding, name, directory="models").exact


@pytest.mark.parametrize("text", ["::error::x", "\xa0::stop", "x ##vso[task.complete]", "\x1b[2J", "\x9b2J", "a\r::b"])
def test_text_from_a_model_never_becomes_a_command(apply_patch, text):
    patch = apply_patch(TEXT.replace("\t<c/>", text))
    for output in (patch.exact.decode(), patch.preview):
        assert not re.search(r"^\s*::|##vso\[|[\x1b\x9b\r]", output, re.MULTILINE)
