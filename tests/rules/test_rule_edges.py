"""Boundary cases of rules, and the exact messages and locations of their findings."""

import re

import pytest

import bmllint
from corpus import xml_writer as writer
from tests.conftest import EXPECTED, FAULTY, VALID, read_valid_model


def test_messages_and_locations_of_every_rule(cli, golden, monkeypatch):
    monkeypatch.chdir(FAULTY)
    lines = []
    for name, expected in EXPECTED.items():
        if name.startswith(("RNG", "ONX", "RUN001")):  # their digits or words depend on the machine
            continue
        run = cli("check", name, "--format", "json", *expected["arguments"])
        lines.append(f"{name}: {run.json['summary']['engines']} evaluated")
        for finding in run.findings:
            lines.append(
                f"  {finding['line']}:{finding['column']} {finding['rule']} {finding['message']}"
                + " (fixable)" * finding["fixable"]
            )
            lines += [
                f"    {location['line']}:{location['column']} {location['message']}" for location in finding["related"]
            ]
            lines += [f"    help: {finding['help']}"] * bool(finding["help"])
    golden("findings.txt", "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("hand-mlp", "North", "N" * 255),
        ("hand-mlp", "North", "ü" * 127 + "N"),
        ("hand-svc", "<ModelInfo ", '<ModelInfo arrint32_svIndices="1,6,22" '),
        ("hand-mlp", "<Line ", "<" + "L" * 249 + " "),
        ("hand-mlp", "3.1.230217.0", "3.1.230301.0"),
        ("hand-mlp", "3.1.230217.0", "3.0.200517.0d"),
        (
            "hand-mlp",
            'int64_Axis="3"',
            'int8_a="-128" int16_b="32767" int_c="9223372036854775807" fp32_d="3.4028235e38"',
        ),
        ("hand-mlp", "int64_numLayers", "int_numLayers"),
        ("hand-mlp", "mlp_neural_network", "MLP_Neural_Network"),
        ("hand-mlp", "DENSE", "Dense"),
        ("hand-mlp", 'fp64_offsets="1" ', 'arrfp64_offsets="1" '),
        ("hand-svc", "arrint32_", "arrint64_"),
        ("hand-svr", 'int64_numSVs="2"', 'int64_numSVs="2" arrint32_classLabels="1,1" arrint32_numSVsPerClass="1,7"'),
        ("hand-trees", 'int64_ND_0="5" arrint64_TR_0="0,0,1,0,0"', 'arrint64_TR_0="0,0,1,0,0" int_ND_0="5"'),
        ("merged-axes", "right", "r" * 255),
        ("merged-axes", 'str_reference="', 'str_reference="" xmlns:unused="urn:'),
        ("merged-axes", 'defaultEngine="mlp_fp32_engine', 'defaultEngine="mlp_fp32_engine::merge1'),
        (
            "merged-axes",
            'defaultEngine="mlp_fp32_engine',
            'defaultEngine="multi_engine_io_distributor::mlp_fp32_engine-merge',
        ),
    ],
)
def test_valid_variant_has_no_findings(write, name, old, new):
    assert old in read_valid_model(name)
    assert bmllint.check(write("m.xml", read_valid_model(name).replace(old, new))) == []


@pytest.mark.parametrize("exporter", ["Keras", "Matlab", "Scikit-learn"])
def test_only_two_exporters_may_omit_the_default_engine(write, exporter):
    text = read_valid_model("hand-mlp").replace(' defaultEngine="mlp_fp32_engine"', "")
    findings = bmllint.check(write("m.xml", text.replace("bmllint corpus", f"Beckhoff MLlib {exporter} Exporter")))
    assert len(findings) == (exporter == "Scikit-learn")


@pytest.mark.parametrize(
    ("runtime", "passes"),
    [("3.1.230217.0", True), ("3.1.230217.0a", True), ("3.10.200101.0", True), ("3.1.230216.10", False)],
)
def test_versions_compare_as_numbers(runtime, passes):
    assert (bmllint.check(VALID / "hand-mlp.xml", runtime_version=runtime) == []) is passes


@pytest.mark.parametrize(
    ("name", "setup", "rules"),
    [
        ("hand-mlp", "3.1.41.9", ["VER004"]),
        ("hand-mlp", "3.1.42.0", []),
        ("hand-svr", "3.1.42.0", []),
        ("hand-trees", "3.1.57.0", ["VER004"]),
        ("hand-trees", "3.1.58.0", ["VER008"]),
        ("hand-trees", "3.1.62.0", []),
        ("hand-trees", "3.2.1.0", []),
    ],
)
def test_setup_version_is_checked_against_family(name, setup, rules):
    assert [finding.rule for finding in bmllint.check(VALID / f"{name}.xml", runtime_version=setup)] == rules


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("hand-mlp", "North", "ü" * 128, "TYP012"),
        ("hand-mlp", "North", "温" * 86, "TYP012"),
        ("hand-mlp", "<Line ", "<" + "ü" * 125 + " ", "TYP011"),
        ("hand-mlp", "str_Plant", "str_" + "ü" * 126, "TYP011"),
        ("merged-axes", "right", "ü" * 128, "MRG009"),
    ],
    ids=lambda text: text[:12],
)
def test_a_plc_string_is_measured_in_bytes(write, name, old, new, rule):
    [finding] = bmllint.check(write("m.xml", read_valid_model(name).replace(old, new)))
    assert finding.rule == rule
    assert re.search(r"has 25[678] bytes in UTF-8", finding.message)


def test_two_names_of_one_activation_agree(write):
    text = read_valid_model("hand-mlp").replace("ACT_FN_RELU", "ACT_FN_SIN", 1).replace("ACT_FN_RELU", "ACT_FN_SINE")
    assert bmllint.check(write("m.xml", text)) == []


THIRD_LAYER = '<MlpLayer3 int_numNeurons="1" str_activationFunction="ACT_FN_TANH"/>'
LINKS = "1,0,3,0,0,2,0,4,0,0"
FIVE_ROWS = writer.render_document(writer.build_mlp([([[n, n] for n in range(1, 6)], None, "tanh")]))
STUMPS = writer.render_document(
    writer.build_trees([([0.5, 10 + k, 20 + k], [0] * 3, [1, 0, 0], [2, 0, 0]) for k in range(4)], 1)
)


@pytest.mark.parametrize(
    ("text", "edits", "expected"),
    [
        (FIVE_ROWS, {'columns="2"': 'columns="3"'}, ["layer 1 declares 3 columns, but every row holds 2 values"]),
        (FIVE_ROWS, {'"2,2"': '"2"', '"4,4"': '"4,4,4"', '"5,5"': '"5"'}, ["<Row2> of", "<Row4> of", "<Row5> of"]),
        (FIVE_ROWS, {f'"{n},{n}"': f'"{n}"' for n in (2, 3, 4, 5)}, ["holds 1 value, not 2 (and 3 more rows)"]),
        (FIVE_ROWS, {"arrfp32": "arrfp64"}, ["write arrfp32_vals (and in 4 more places)"]),
        (FIVE_ROWS, {'"2,2"': '"1e39,-1e39"'}, ["overflows fp32 and is not finite (2 of its values are unusable)"]),
        (FIVE_ROWS, {'"1,1"': '"1,nan"', '"3,3"': '"inf,3"'}, ["value 2 of 2", "value 1 of 2"]),
        (
            read_valid_model("hand-mlp"),
            {
                'Neurons="2" int64_numLayers="2"': 'Neurons="2" int64_numLayers="3"',
                "</Configuration>": f"{THIRD_LAYER}</Configuration>",
            },
            ["Parameters hold 2 layers, but Configuration declares 3"],
        ),
        (
            read_valid_model("hand-svc"),
            {'numClasses="3"': 'numClasses="4"'},
            ["numClasses is 4, but classLabels has 3 values and"],
        ),
        (
            read_valid_model("hand-trees"),
            {LINKS: "1,0,3,0,0,2,0,5,0,0"},
            ["the children 3 and 5, but the tree's nodes are 0 to 4"],
        ),
        (read_valid_model("hand-trees"), {"0,0,1,0,0": "0,2,1,0,0"}, ["node 1 of tree 0 tests input 2"]),
        (read_valid_model("hand-trees"), {"0,0,1,0,0": "0,0,0,0,0", "0.5,10,2.5": "0.5,10,0.5"}, ["unreachable"]),
        (read_valid_model("hand-mlp"), {"ACT_FN_IDENTITY": "ACT_FN_LOGSOFTMAX"}, ["which always gives 0"]),
        (read_valid_model("hand-svc"), {'"1,1,1"': '"3,-1,1"'}, ["a class has -1 support vectors"]),
        (
            read_valid_model("hand-trees"),
            {LINKS: "1,0,3,0,0,2,0,0,0,0"},
            ["the children 3 and 0, but either both are 0"],
        ),
        (
            read_valid_model("hand-trees"),
            {LINKS: "1,0,3,0,0,2,0,4,0"},
            ["5 nodes in ChildNodes, which need 10 values, but its list has 9"],
        ),
        (read_valid_model("hand-trees"), {LINKS: "1,0,2,0,0,3,0,4,0,0"}, ["cannot be reached (2 and 4)"]),
        (
            read_valid_model("hand-trees"),
            {'LF="5" int64_N="5"': 'LF="4" int64_N="4"', "10,20,30,1,2": "10,20,30,1"},
            ["the trees have 5 leaves, but <ClassWeights> holds 4"],
        ),
        (
            read_valid_model("hand-trees"),
            {'ND_1="3" arrint64_TR_1="1,0,0"': 'ND_1="2" arrint64_TR_1="1,0"'},
            ["tree 1 has 3 nodes in SplitValues, 2 nodes in SplitVars and 3 nodes in ChildNodes"],
        ),
        (
            read_valid_model("hand-trees"),
            {"arrfp64_TR_1": "arrfp64_TR_7"},
            ["TR_1 is missing or misnumbered: found TR_7 instead"],
        ),
        (STUMPS, {'Weights="10,20,11,21,12,22': 'Weights="20,10,21,11,22,12'}, ["in ClassWeights (and 5 more values)"]),
        (
            STUMPS,
            {'TR_3="1,0,0,2': 'TR_3="1,0,0,0', 'Weights="10': 'Weights="9'},
            ["is 10 in SplitValues, but 9", "node 0 of tree 3"],
        ),
        (
            read_valid_model("merged-axes"),
            {'"mlp_fp32_engine::merge1': '"svm_fp64_engine::merge1'},
            ['the engine type is "svm_fp64_engine"'],
        ),
    ],
    ids=lambda value: value[0][:30] if isinstance(value, list) else "",
)
def test_few_faults_are_reported_separately_and_many_once(write, text, edits, expected):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    messages = [finding.message for finding in bmllint.check(write("m.xml", text))]
    assert len(messages) == len(expected), messages
    assert all(words in message for words, message in zip(expected, messages)), messages


@pytest.mark.parametrize(
    "name",
    ["MRG007-missing-distributor", "XML001-not-well-formed", "XML004-nested-too-deeply", "ENG003-engine-without-id"],
)
def test_ignoring_a_blocking_rule_still_fails(name):
    assert [finding.rule for finding in bmllint.check(FAULTY / f"{name}.xml", ignore=name[:6])] == ["RUN003"]


@pytest.mark.parametrize(
    ("value", "fixable"), [("1.5,2.5", True), ("1,2,3", True), ("1,5", False), ("1,234,567", False)]
)
def test_only_unambiguous_list_prefix_is_fixable(write, value, fixable):
    [finding] = bmllint.check(
        write("m.xml", read_valid_model("hand-mlp").replace('int64_Axis="3"', f'fp64_Axis="{value}"'))
    )
    assert (finding.rule, finding.fixable) == ("TYP006", fixable)


def test_a_contract_does_not_pass_on_dimensions_that_cannot_be_read(write):
    model = write("m.xml", read_valid_model("hand-trees").replace("REGRESSOR", "CLASSIFIER"))
    for table, expected in (('family = "trees"', ["MOD005"]), ("inputs = 2", ["PLC002", "MOD005"])):
        config = write("bmllint.toml", f'[[models]]\nfiles = ["m.xml"]\n{table}')
        assert [finding.rule for finding in bmllint.check(model, config=config)] == expected
