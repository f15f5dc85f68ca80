import hashlib
import os
import subprocess
import sys

import pytest
from lxml import html

from bmllint.reports.html import plot_sections
from corpus import xml_writer as writer
from tests.conftest import FAULTY, VALID, run_process


def make_linear_model(slope):
    return writer.build_mlp([([[slope]], [0.0], "identity")])


@pytest.fixture
def report(cli):
    def run(*arguments):
        done = cli("check", *arguments, "--format", "html")
        assert done.out.startswith("<!DOCTYPE html>"), done.err
        return html.fromstring(done.out)

    return run


def get_captions(page):
    return [caption.text for caption in page.iter("figcaption")]


def test_a_clean_model_with_vectors_and_ranges(report):
    path = VALID / "axis.xml"
    page = report(path, "--input-range", "MetaInfo/InputRange", "--output-range", "-80:80")
    text = page.find("body/main").text_content()
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    for expected in (digest, "FrictionTorque", "TF3810", "Line/Plant", "24 of 24 rows agree", "allowed: -80 to 80"):
        assert expected in text
    assert get_captions(page) == [
        "Response to input 0",
        "Response to input 1",
        f"Agreement with {VALID / 'axis.vectors.csv'}",
        "Range of output 0",
    ]
    assert "6 neurons" in page.find_class("diagram")[0].text_content()
    assert "has not been run against a TwinCAT runtime" in page.find("body/header").text_content()


def test_a_broken_engine_leaves_the_others_their_plots(report, write):
    text = writer.render_document(make_linear_model(1), make_linear_model(2), references=["left", "right"]).replace(
        'rows="1"', 'rows="3"', 1
    )
    page = report(write("m.xml", text))
    assert [mark.text for mark in page.iter("mark")][:1] == ['int64_rows="3"']
    assert '"left"' in page.find_class("unchecked")[0].text_content()
    assert [block[0].text for block in page.find_class("behaviour")] == ['Behaviour of engine 1 ("right")']


def test_one_wrong_row_among_thousands_is_drawn(report, write):
    inputs = list(range(5000))
    write("m.vectors.csv", writer.render_vectors(inputs, [2.0 * x + 900 * (x == 1234) for x in inputs]))
    figure = report(write("m.xml", writer.render_document(make_linear_model(2)))).findall(".//figure")[-1]
    assert "4,999 of 5,000 rows agree" in figure.text_content()
    assert len(figure.xpath(".//use[@stroke='var(--red)']")) == 1
    assert len(figure.xpath(".//use")) < 300


def test_inputs_with_largest_effect_are_plotted(report, write):
    weights = [[0.01] * 10 + [1.0] * 6]
    page = report(
        write("m.xml", writer.render_document(writer.build_mlp([(weights, [0], "identity")]))), "--input-range", "0:1"
    )
    assert get_captions(page)[:6] == [f"Response to input {number}" for number in range(10, 16)]
    assert "6 of 16 inputs" in page.text_content()


def test_an_output_beyond_its_limits_is_drawn_first(report, write):
    text = writer.render_document(writer.build_mlp([([[1.0]] * 7 + [[9.0]], [0] * 8, "identity")]))
    page = report(write("m.xml", text), "--input-range", "0:1", "--output-range", "-2:2")
    assert next(caption for caption in get_captions(page) if caption.startswith("Range")) == "Range of output 7"
    assert next(page.iter("h4")).text.startswith("The output range: output 7 reaches ")
    assert "6 of 8 proved ranges" in page.text_content()


def test_engines_with_findings_are_drawn_first(report, write):
    write("m.vectors.csv", writer.render_vectors([1] * 30, [*range(1, 30), 0.5], range(30)))
    page = report(write("m.xml", writer.render_document(*map(make_linear_model, range(1, 31)))))
    assert page.find_class("behaviour")[0][0].text == "Behaviour of engine 29"
    assert "4 of the 30 engines" in page.text_content()


def test_the_plot_budget_is_kept_and_explained(report, write, monkeypatch):
    monkeypatch.setattr(plot_sections, "MAX_PLOTS", 3)
    for number in range(5):
        write(f"m{number}.xml", writer.render_document(make_linear_model(number + 1)))
    page = report(".")
    assert len(page.find_class("plot")) == 3
    assert "left out for 2 files" in page.text_content()


def test_faulty_corpus_does_not_crash(report, monkeypatch):
    monkeypatch.setattr(plot_sections, "MAX_PLOTS", 30)
    paths = sorted(FAULTY.glob("*.xml"))
    page = report(*paths, "--jobs", "1")
    assert len(page.find_class("digest")) == len(paths)
    assert not page.xpath("//*[@id='rule-RUN002']")
    ids = page.xpath("//@id")
    assert len(ids) == len(set(ids))
    assert {link[1:] for link in page.xpath("//@href")} <= set(ids)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scaling", [1e-300, 1e308])
def test_extreme_outputs_can_be_drawn(report, write, scaling):
    text = writer.render_document(writer.build_mlp([([[200]], [0], "exp")]), after=([scaling], [0]))
    page = report(write("m.xml", text), "--input-range", "-1:1", "--output-range", "0:")
    assert get_captions(page) == ["Response to input 0", "Range of output 0"]
    assert not any("nan" in shape or "inf" in shape for shape in page.xpath("//path/@d"))


def test_workers_and_user_settings_do_not_change_the_bytes(cli, write, tmp_path):
    arguments = ["check", VALID / "axis.xml", VALID / "hand-svr.xml", "--format", "html"]
    write("settings/matplotlibrc", "text.usetex: True\naxes.facecolor: red\nfont.family: absent\n")
    environment = os.environ | {"MPLCONFIGDIR": str(tmp_path / "settings")}
    other = run_process(*arguments, "--jobs", "2", env=environment)
    assert (other.out, other.err) == (cli(*arguments).out, "")


def test_text_format_does_not_import_html_dependencies(tmp_path):
    for path in VALID.glob("axis.*"):  # this repository contains generated PLC source, whose checksums need hashlib
        (tmp_path / path.name).write_bytes(path.read_bytes())
    script = "import sys; from bmllint.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "check", tmp_path / "axis.xml"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "bmllint.linter.pipeline" in loaded
    assert not loaded & {
        "matplotlib",
        "bmllint.linter.plot_data",
        "bmllint.model.metadata",
        "bmllint.model_diff",
        "bmllint.reports.html",
        "hashlib",
    }
