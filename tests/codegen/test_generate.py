"""The files that generate writes."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from lxml import etree

from bmllint.codegen.literals import FloatType
from corpus.xml_writer import build_mlp, render_document, render_vectors
from tests.conftest import VALID, read_valid_model
from tests.support.plc_projects import make_mlp_xml
from tests.support.twincat_stand_ins import create_plc_project

XML_MODELS = ["hand-mlp", "exporter-classifier", "hand-svr", "hand-svc", "boosted-trees", "merged-axes"]
ONNX_MODELS = ["pca", "kmeans", "forest-classifier"]


def read_code(name):
    return "\n".join(etree.parse(f"Plc/{name}").xpath("//Declaration/text() | //ST/text()"))


def read_array(code, name):
    items = re.search(rf"{name} : ARRAY.*?:= \[(.*?)\];", re.sub("//.*", "", code), re.DOTALL)[1].split(",")
    return [{"TRUE": True, "FALSE": False}[item] if item.isalpha() else float(item) for item in map(str.strip, items)]


def compute_code_shape(code):
    """Return `code` without comments, and with 0 for each number and each list of numbers or of booleans."""
    code = re.sub(r"-?\b\d+(\.\d+E[+-]\d+)?\b|\bTRUE\b|\bFALSE\b", "0", re.sub("//.*", "", code))
    return re.sub("0(,0)+", "0", "".join(code.split()))


def write_onnx_model(write, family):
    from skl2onnx import to_onnx
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.ensemble import RandomForestClassifier

    import bmllint

    x = np.random.default_rng(0).uniform(-1, 1, (40, 3)).astype(np.float32)
    estimator = {
        "pca": PCA(2),
        "kmeans": KMeans(3, random_state=0),
        "forest-classifier": RandomForestClassifier(3, random_state=0),
    }[family].fit(x, (x[:, 0] > 0).astype(int) + (x[:, 1] > 0))
    bmllint.prepare(to_onnx(estimator, x[:1]), "m.onnx")
    outputs = estimator.transform(x) if family == "pca" else estimator.predict(x)[:, None]
    write("m.vectors.csv", render_vectors(x, outputs))


@pytest.fixture
def generate(cli):
    return lambda model="m.xml", *options: cli("generate", model, "--output-directory", "Plc", *options)


@pytest.fixture
def generate_family(generate, write):
    def generate_project(family):
        if family in ONNX_MODELS:
            write_onnx_model(write, family)
            write("m.bml", b"\0")  # the PLC analysis links an ONNX file through its converted model
        else:
            write("m.xml", read_valid_model(family))
            shutil.copy(VALID / f"{family}.vectors.csv", "m.vectors.csv")
        write("m.vectors.csv", "\n".join(Path("m.vectors.csv").read_text().splitlines()[:3]))  # blark is slow
        write("bmllint.toml", 'input-range = "-100:100"')
        run = generate("m.onnx" if family in ONNX_MODELS else "m.xml", "--tests")
        assert run.code == 0, run.err
        create_plc_project("Plc", "fbM : FB_M; fbTests : FB_MTests;", "fbM(); TcUnit.RUN();")

    return generate_project


@pytest.mark.skipif(not shutil.which("blark"), reason="needs blark")
def test_blark_parses_the_files_of_every_family(generate_family, write, tmp_path):
    """blark takes seconds for each declaration and body, so it gets one of those that differ only in constants."""
    seen_shapes = set()
    for family in XML_MODELS + ONNX_MODELS:
        generate_family(family)
        for path in Path("Plc").glob("*_M*.Tc*"):
            tree = etree.parse(path)
            for element in tree.iter("Declaration", "ST"):
                shape = compute_code_shape(element.text)
                if shape in seen_shapes:
                    element.text = "FUNCTION_BLOCK FB_Seen" if element.tag == "Declaration" else "RETURN;"
                seen_shapes.add(shape)
            if path.suffix == ".TcPOU":
                write(f"all/{family}/{path.name}", etree.tostring(tree))
            else:
                write(f"all/{family}/{path.name}", path.read_bytes())
        shutil.rmtree("Plc")
        for path in tmp_path.glob("m.*"):
            path.unlink()
    create_plc_project("all", "n : INT;", "n := 1;")
    done = subprocess.run(["blark", "parse", "all/Plc.plcproj"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    broken = Path("all/kmeans/ST_MInputs.TcDUT")
    broken.write_bytes(broken.read_bytes().replace(b"END_STRUCT", b""))
    assert subprocess.run(["blark", "parse", "all/kmeans/ST_MInputs.TcDUT"], capture_output=True).returncode


@pytest.mark.parametrize("family", XML_MODELS + ONNX_MODELS)
def test_plc_analysis_passes_every_family(cli, generate_family, family):
    generate_family(family)
    assert [code for code in cli("check", "--format", "json").rules if code.startswith(("PLC", "GEN", "RUN"))] == []
    assert re.search(r"checked against the calls of .*MAIN\.fbM\.fbPrediction", cli("check").out)


def test_user_text_stays_in_comments_and_strings(generate, write):
    names = '"time", "a]]>b", "x*) (*y", "{attribute}", "line\\nEND_STRUCT", "bmllint: ignore[PLC010] x"'
    write("bmllint.toml", f'[[models]]\nfiles = ["*.xml"]\ninputs = [{names}]\ninput-range = "-1:1"')
    assert generate(write("ö'$]].xml", make_mlp_xml(6, 1)), "--name", "M").code == 0
    struct, block = read_code("ST_MInputs.TcDUT"), read_code("FB_M.TcPOU")
    members = ["fTime", "fAB", "fXY", "fAttribute", "fLineENDSTRUCT", "fBmllintIgnorePLC010X"]
    assert re.findall(r"(?m)^\t(\S+) : REAL;", struct) == members
    assert re.findall(r"aInputs\[(\d)\] := stInputs\.(\w+);", block) == list(zip("012345", members))
    assert not re.search(r"\(\*|\*\)|[{}]|bmllint: ", struct + block)
    assert r"'C:\TwinCAT\3.1\Boot\$F6$27$24$5D$5D.xml'" in block


@pytest.mark.parametrize(("count", "declaration"), [(64, "fS63 : REAL;"), (65, "aValues : ARRAY[0..64] OF REAL;")])
def test_more_than_64_signals_become_an_array(generate, write, count, declaration):
    write("bmllint.toml", f'[[models]]\nfiles = ["m.xml"]\ninputs = {[f"s{index}" for index in range(count)]}')
    generate(write("m.xml", make_mlp_xml(count, 1)))
    assert declaration in read_code("ST_MInputs.TcDUT")


def test_limits_are_rounded_inwards(generate, write):
    write("bmllint.toml", 'input-range = "-0.1:0.1,0.7:1e300,1e-60:1,-1:0"')
    generate(write("m.xml", make_mlp_xml(4, 1)))
    lower, upper = (np.float32(read_array(read_code("FB_M.TcPOU"), name)) for name in ("cLowerLimits", "cUpperLimits"))
    # The nearest fp32 values are 0x3DCCCCCD, which is above 0.1, and 0x3F333333, which is below 0.7.
    assert lower.view(np.uint32).tolist() == [0xBDCCCCCC, 0x3F333334, 0x00800000, 0xBF800000]
    assert upper.tolist() == np.float32([0.099999994, 3.402823e38, 1, 0]).tolist()


@pytest.mark.parametrize("data_type", FloatType)
def test_literals_convert_back_exactly(data_type):
    values = data_type.round_values(np.random.default_rng(0).normal(size=81) * 10.0 ** np.arange(-40, 41))
    literals = list(map(data_type.format_literal, values.tolist()))
    assert np.array(literals, float).astype(data_type.dtype).tolist() == values.tolist()
    assert all(re.fullmatch(r"-?\d\.\d+E[+-]\d+", literal) for literal in literals)


def test_range_without_a_real_value_selects_lreal(generate, write):
    write("bmllint.toml", 'input-range = "0.1:0.1"')
    generate(write("m.xml", make_mlp_xml(1, 1)))
    assert "E_MLLDT_FP64_LREAL" in read_code("FB_M.TcPOU")


def test_each_engine_has_its_own_limits(generate, write):
    write("bmllint.toml", '[[models]]\nfiles = ["m.xml"]\n[models.per-engine.right]\ninput-range = "1:2"')
    assert "configured for engine 0," in generate(write("m.xml", make_mlp_xml(2, 1, engines=2))).out
    assert read_array(read_code("FB_M.TcPOU"), "cLowerLimits") == [-3.402823e38, -3.402823e38, 1, 1]


def test_suite_has_the_vectors_and_the_configured_tolerance(generate, write):
    write("bmllint.toml", 'input-range = "0:5"\natol = 0.5\nrtol = 0.1')
    write("m.vectors.csv", "in0,out0\n1,3\n7,15\n2,5\n")
    generate(write("m.xml", render_document(build_mlp([([[2.0]], [1.0], "identity")]))), "--tests")
    code = read_code("FB_MTests.TcPOU")
    assert (read_array(code, "cInputs"), read_array(code, "cExpected")) == ([1, 7, 2], [3, 15, 5])
    assert read_array(code, "cOutOfRange") == [False, True, False]
    assert read_array(code, "cTolerances") == pytest.approx([0.8, 2, 1], rel=0.02)


def test_default_tolerance_admits_fp32_arithmetic_only(generate, write):
    random = np.random.default_rng(0)
    hidden, output, x = (random.normal(size=shape).astype(np.float32) for shape in ((30, 4), (1, 30), (5000, 4)))
    write("m.vectors.csv", render_vectors(x, np.tanh(x.astype(float) @ hidden.T) @ output.T))
    write("m.xml", render_document(build_mlp([(hidden, None, "tanh"), (output, None, "identity")])))
    run, code = generate("m.xml", "--tests"), read_code("FB_MTests.TcPOU")
    assert all("a subset of the vectors: 1,000 of 5,000 rows" in text for text in (run.out, code))
    computed = np.tanh(np.float32(read_array(code, "cInputs")).reshape(-1, 4) @ hidden.T) @ output.T
    tolerances = np.array(read_array(code, "cTolerances"))
    assert (np.abs(computed[:, 0] - read_array(code, "cExpected")) <= tolerances).all() and tolerances.max() < 1e-3


def test_suite_leaves_out_ties_between_classes(generate, write):
    write("m.vectors.csv", "in0,in1,out0\n1,0,0\n1,1,1\n0,1,1\n")
    run = generate(write("m.xml", render_document(build_mlp([(np.eye(2), None, "identity")]))), "--tests")
    assert "Left out: 1 row" in run.out
    assert read_array(read_code("FB_MTests.TcPOU"), "cClasses") == [0, 1]


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        (["--tests"], "", "--tests needs vectors"),
        (["--name", "../a"], "", "must be ASCII letters"),
        (["--name", "MllPrediction"], "", "library's function block"),
        ([], 'inputs = ["a"]', "names 1 input, but m.xml has 2"),
        (["--tests"], 'vectors = "v.csv"\ninput-range = "5:6"', "would test no prediction"),
    ],
)
def test_bad_input_writes_nothing(generate, write, options, table, message):
    write("m.xml", make_mlp_xml(2, 1))
    write("v.csv", "in0,in1,out0\n1,1,1\n")
    write("bmllint.toml", f'[[models]]\nfiles = ["m.xml"]\n{table}')
    run = generate("m.xml", *options)
    assert (run.code, message in run.err, Path("Plc").exists()) == (2, True, False), run.err


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [(b"OF REAL", b"OF LREAL", "was edited"), (b"// bmllint-", b"// ", "was not generated")],
)
def test_foreign_content_needs_force(generate, write, old, new, reason):
    generate(write("m.xml", make_mlp_xml(2, 1)))
    path, block = Path("Plc/ST_MOutputs.TcDUT"), Path("Plc/FB_M.TcPOU").read_bytes()
    path.write_bytes(edited := path.read_bytes().replace(old, new))
    run = generate(write("m.xml", make_mlp_xml(3, 1)))
    assert run.code == 2 and f"ST_MOutputs.TcDUT {reason}" in run.err
    assert (path.read_bytes(), Path("Plc/FB_M.TcPOU").read_bytes()) == (edited, block)
    assert generate("m.xml", "--force").code == 0 and path.read_bytes() != edited


def test_files_of_another_model_are_kept(generate, write):
    generate(write("a/m.xml", make_mlp_xml(2, 1)))
    assert "was generated for" in generate(write("b/m.xml", make_mlp_xml(3, 1))).err


def test_file_saved_by_twincat_counts_as_unedited(generate, write):
    generate(write("m.xml", make_mlp_xml(2, 1)))
    path = Path("Plc/FB_M.TcPOU")
    original = path.read_bytes()
    line_ids = b'<LineIds Name="FB_M">\n<LineId Id="9" Count="0" />\n</LineIds></POU>'
    saved = original.replace(b'"1.1.0.1"', b'"1.1.0.1" ProductVersion="3.1.4024.12"').replace(b"</POU>", line_ids)
    path.write_bytes(saved.replace(b"\r\n", b"\n"))
    assert (generate().code, path.read_bytes()) == (0, original)
