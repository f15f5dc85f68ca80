import re

import numpy as np
import pytest
from lxml import etree
from markdown_it import MarkdownIt

from corpus import xml_writer as writer
from tests.conftest import FAULTY, VALID, read_valid_model


def make_linear_model(slope, offset=0.0):
    return writer.build_mlp([([[slope]], [offset], "identity")])


def make_network(seed, hidden=4, activation="tanh"):
    draw = np.random.default_rng(seed).normal
    return writer.build_mlp(
        [(draw(size=(hidden, 2)), draw(size=hidden), activation), (draw(size=hidden), [0.5], "identity")]
    )


def make_k_means(centres="1.0,2.0", inputs=2):
    return (
        '<MLlib_XML_File><MachineLearningModel modelName="k_means" defaultEngine="km_fp64_engine">'
        f'<Configuration int64_inputs="{inputs}"/>'
        f'<Parameters str_engine="km_fp64_engine"><Centres arrfp64_vals="{centres}"/></Parameters>'
        "</MachineLearningModel></MLlib_XML_File>"
    )


def replace_text(text, old, new):
    assert old in text
    return text.replace(old, new)


@pytest.fixture
def diff(cli, write):
    def run(old, new, *options, form="json"):
        write("old.xml", old)
        write("new.xml", new)
        return cli("diff", "old.xml", "new.xml", "--format", form, *options)

    return run


@pytest.mark.parametrize(("form", "suffix"), [("text", "txt"), ("markdown", "md")])
def test_report(diff, golden, form, suffix):
    about = {"modelVersion": "1.0.0.0", "modelAuthor": "Controls"}
    old = writer.render_document(
        *(make_linear_model(1), make_linear_model(2), make_linear_model(3)),
        references=["left", "right", "spare"],
        custom=['<Line str_Plant="Süd" int64_Axis="42" fp64_Gain="1.5"/>'],
        description=about,
    )
    new = writer.render_document(
        *(make_linear_model(2.5, 0.25), make_linear_model(1)),
        references=["right", "left"],
        custom=['<Line str_Axis="42" fp64_Gain="1.75"/>'],
        description=about | {"modelAuthor": "Drives"},
    )
    run = diff(old, new, "--input-range", "-2:2", form=form)
    assert run.code == 1
    golden(f"diff-merged.{suffix}", run.out)


def test_dialects_are_equivalent(diff):
    old = writer.render_document(make_network(0, activation="sin"), before=([0.5, 2], [1, 0]))
    new = writer.render_document(make_network(0, activation="sine"), before=([0.5, 2], [1, 0]), dialect=writer.EXPORTER)
    old, new = (
        re.sub(
            "<PTI .*/>", '<PTI str_producer="Beckhoff MLlib Keras Exporter" str_producerVersion="3.1.200902.0"/>', text
        )
        for text in (old, new)
    )
    run = diff(old, replace_text(new, ' defaultEngine="mlp_fp32_engine"', ""), form="text")
    assert run.code == 0
    assert "No change in meaning" in run.out


@pytest.mark.parametrize("name", ["axis", "merged-axes", "hand-svc", "boosted-trees"])
def test_layout_encoding_and_spelling_are_no_change(diff, name):
    text = read_valid_model(name)
    respelt = (
        re.sub(r"(?<=[0-9]),(?=[-0-9])", " , ", text).replace(" int64_", " int_").replace(" fp64_off", " arrfp64_off")
    )
    root = etree.fromstring(respelt.encode(), etree.XMLParser(remove_blank_text=True))
    for element in root.iter():
        attributes = element.items()
        element.attrib.clear()
        element.attrib.update(reversed(attributes))
    root.append(etree.Comment("reviewed"))
    assert diff(text, etree.tostring(root, encoding="UTF-16")).code == 0


@pytest.mark.parametrize("name", ["axis", "merged-axes", "hand-svc", "hand-svr", "hand-trees"])
def test_every_attribute_edit_is_detected(diff, name):
    text = read_valid_model(name)
    attributes = list(re.finditer(r'(\w+)="([^"]*)"', text))[2:]  # after the XML declaration
    assert len(attributes) > 10
    for match in attributes:
        is_number = re.match("(arr)?(int|fp)", match[1])
        value = re.sub("[0-9]", lambda digit: str((int(digit[0]) + 1) % 10), match[2], count=1)
        changed = text[: match.start(2)] + (value if is_number else match[2] + "x") + text[match.end(2) :]
        assert diff(text, changed).code == 1, match[0]


def test_every_faulty_file_can_be_compared(cli):
    for path in sorted(FAULTY.glob("*.xml")):
        for pair, code in (((path, path), 0), ((VALID / "axis.xml", path), None), ((path, VALID / "axis.xml"), None)):
            run = cli("diff", *pair, "--format", "json")
            if path.name.startswith("XML"):
                assert (run.code, "cannot compare" in run.err) == (2, True)
            else:
                assert run.code in ((0, 1) if code is None else (code,)), (path.name, run.err)


@pytest.mark.parametrize(
    ("name", "old", "new", "subject"),
    [
        ("axis", ' int64_Axis="42"', "", "Line/Axis"),
        ("axis", 'int64_Axis="42"', 'fp64_Axis="42"', "Line/Axis"),
        ("axis", 'int64_Axis="42"', 'arrint64_Axis="42"', "Line/Axis"),
        ("axis", "3.1.230217.0", "3.1.230301.0", "requiredVersion"),
        ("axis", "3.1.230217.0", "3.1.60.0", "requiredVersion"),
        ("axis", "3.22897935", "nan", "the new file"),
        ("axis", "arrfp64_offsets", "fp64_offsets", "the new file"),
        ("merged-axes", '"left"', '"port"', "engine 0"),
    ],
)
def test_breaking(diff, name, old, new, subject):
    run = diff(read_valid_model(name), replace_text(read_valid_model(name), old, new), "--fail-on", "breaking")
    assert run.code == 1
    assert subject in run.json["breaking"][0]["subject"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('int64_Axis="42"', 'int64_Axis="43"'),
        ('int64_Axis="42"', 'int64_Axis="42" str_More="x"'),
        ("3.1.230217.0", "3.1.200902.0"),
        ("<MetaInfo ", "<Empty/><MetaInfo "),
        ("<MetaInfo ", "<Note>by hand</Note><MetaInfo "),
    ],
)
def test_metadata_change_is_not_breaking(diff, old, new):
    run = diff(read_valid_model("axis"), replace_text(read_valid_model("axis"), old, new), "--fail-on", "breaking")
    assert (run.code, run.json["changed"], len(run.json["metadata"]), run.json["engines"]) == (0, True, 1, [])


def test_misspelt_tag_is_a_change_in_both_directions(diff):
    misspelt = replace_text(read_valid_model("axis"), "<PTI ", "<pti ")
    assert diff(read_valid_model("axis"), misspelt).code == diff(misspelt, read_valid_model("axis")).code == 1


def test_dimension_and_label_changes_are_breaking(diff):
    wider = diff(writer.render_document(make_linear_model(1)), writer.render_document(make_network(0))).json
    assert wider["breaking"] == [{"subject": "inputs", "what": "changed", "old": "1", "new": "2"}]
    old, new = (
        writer.render_document(
            writer.build_svm("c_classifier", "linear", [[1], [-1]], [0.5, -0.5], [0], labels, [1, 1])
        )
        for labels in ([0, 1], [0, 7])
    )
    assert [(change["old"], change["new"]) for change in diff(old, new).json["breaking"]] == [("[0, 1]", "[0, 7]")]


@pytest.mark.parametrize(
    ("labels", "after", "shown"),
    [([-1, 1], ([1], [10]), "[9, 11]"), ([-1, 1], ([-1], [0]), "[1, -1]"), ([0, 2], ([1], [-1]), None)],
)
def test_labels_are_compared_after_output_transform(diff, labels, after, shown):
    old, new = (
        writer.build_svm("c_classifier", "linear", [[1], [-1]], [0.5, -0.5], [0], own, [1, 1])
        for own in ([-1, 1], labels)
    )
    breaking = diff(writer.render_document(old), writer.render_document(new, after=after)).json["breaking"]
    assert [change["new"] for change in breaking] == ([shown] if shown else [])


def test_retraining_passes_the_breaking_gate(diff):
    old, new = (
        writer.render_document(make_network(0)),
        writer.render_document(make_network(1, hidden=6), after=([2], [1])),
    )
    assert diff(old, new).code == 1
    assert diff(old, new, "--fail-on", "breaking").code == 0


@pytest.mark.parametrize(("version", "warned"), [("1.9.0.0", "unchanged"), ("1.2.0.0", "lower"), ("1.10.0.0", None)])
def test_changed_weights_require_higher_version(diff, version, warned):
    old = writer.render_document(make_linear_model(1), description={"modelVersion": "1.9.0.0"})
    warnings = diff(old, writer.render_document(make_linear_model(2), description={"modelVersion": version})).json[
        "warnings"
    ]
    assert [warned in warning["what"] for warning in warnings] == ([True] if warned else [])


def test_outputs_on_a_range_and_on_vectors(diff, write):
    old = writer.render_document(make_linear_model(1), make_linear_model(5), references=["left", "right"])
    new = writer.render_document(make_linear_model(1), make_linear_model(7), references=["left", "right"])
    write("v.csv", "engine,speed\nright,1\nleft,100\nright,-4\n")
    result = diff(old, new, "--input-range", "-1:3", "--vectors", "v.csv", "--input-columns", "speed").json
    assert ([engine["reference"] for engine in result["engines"]], result["unchanged_engines"]) == (["right"], 1)
    found = [[move[key] for key in ("source", "input", "old", "new")] for move in result["engines"][0]["outputs"]]
    assert found == [["vectors", [-4], -20, -28], ["range", [3], 15, 21]]


def test_vectors_that_no_longer_fit_do_not_hide_a_breaking_change(diff, write):
    old = writer.render_document(make_linear_model(1), make_linear_model(2), references=["left", "right"])
    write("new.vectors.csv", "engine,in0,out0\nright,1,2\n")
    run = diff(old, writer.render_document(make_linear_model(1), make_linear_model(3), references=["left", "port"]))
    assert (run.code, len(run.json["breaking"]), run.json["warnings"][0]["subject"]) == (1, 1, "the outputs")


def test_kernel_parameter_change_causes_deviation(diff):
    old, new = (
        writer.render_document(writer.build_svm("epsilon_regression", "rbf", [[0]], [1], [0], gamma=gamma))
        for gamma in (1, 2)
    )
    result = diff(old, new, "--input-range", "0:3").json
    assert result["shared"][0]["subject"] == "Configuration/gamma"
    # exp(-x^2) - exp(-2 x^2) peaks at 1/4, where x^2 = ln 2.
    move = result["engines"][0]["outputs"][0]
    assert (move["largest"], move["input"][0] ** 2) == pytest.approx((0.25, np.log(2)), rel=1e-3)


def test_outputs_that_overflow_are_valid_json(diff):
    old, new = (writer.render_document(writer.build_mlp([([[slope]], [0], "exp")])) for slope in (1, 1000))
    assert diff(old, new, "--input-range", "0:1").json["engines"][0]["outputs"][0]["largest"] is None


def test_unknown_layouts(diff):
    assert diff(make_k_means(), make_k_means("1, 2e0")).code == 0
    run = diff(make_k_means(), make_k_means("1,2.5"), "--fail-on", "breaking")
    assert run.code == 1
    assert run.json["engines"][0]["changes"][0]["subject"] == "Parameters/Centres/vals"
    assert diff(make_k_means(), make_k_means(inputs=3)).json["shared"][0]["subject"] == "Configuration/inputs"


def test_report_lists_engines_with_largest_deviation(diff):
    old = writer.render_document(*(make_linear_model(1) for _ in range(40)))
    new = writer.render_document(*(make_linear_model(2 + number) for number in range(40)))
    text = diff(old, new, "--input-range", "0:1", form="text").out
    assert re.findall(r"In engine (\d+)", text) == [str(number) for number in range(39, 29, -1)]
    assert "30 more changed, with outputs that move by up to 30" in text


def test_usage_errors(cli, diff, write):
    text = read_valid_model("axis")
    assert cli("diff", VALID / "axis.xml").code == 2
    assert cli("diff", VALID / "axis.xml", "absent.xml").code == 2
    assert diff(text, text, "--input-range", "0:1,0:1,0:1").code == 2
    run = diff(text, text, "--vectors", write("v.csv", "in0,in1\n1,x\n"))
    assert (run.code, "not a number" in run.err) == (2, True)


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_model_text_is_escaped(diff, form):
    hostile = "`\n::error::##vso[x] \x9b @all <img> [a](b) ``"
    old = writer.render_document(make_linear_model(1), make_linear_model(2), references=["a", "@b<i>`"])
    new = writer.render_document(
        make_linear_model(1), make_linear_model(3), references=["a", "@b<i>`"], description={"modelName": hostile}
    )
    out = diff(old, new, form=form).out
    assert "@all" in out
    assert "##vso[" not in out
    assert "\x9b" not in out
    assert not any(row.lstrip().startswith("::") for row in out.splitlines())
    if form == "markdown":
        tokens = [child for token in MarkdownIt().parse(out) for child in token.children or ()]
        assert {token.type for token in tokens} == {"text", "code_inline", "strong_open", "strong_close"}
        assert not any("@" in token.content for token in tokens if token.type == "text")
