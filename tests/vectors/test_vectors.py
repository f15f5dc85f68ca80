import re

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR

import bmllint
from corpus import xml_writer as writer
from tests.conftest import VALID, read_valid_model

MODEL = VALID / "hand-mlp.xml"
CLEAN = "in0,in1,out0\n2,1,12.25\n0,0,52.25\n-4,2,-12.75\n0.5,0,57.25\n"
BODY = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EVALUATED = "in0,in1,out0\n2.0,1.0,12.25\n0.0,0.0,52.25\n-4.0,2.0,-12.75\n0.5,0.0,57.25\n"
SAVED = {
    "german excel": ("\ufeff" + GERMAN.replace("\n", "\r\n")).encode(),
    "german excel with a title": "Prüfstand 3;;\n;;\n".encode("cp1252") + GERMAN.encode() + b";;\n",
    "sep line": "sep=;\n" + GERMAN,
    "unicode text": GERMAN.replace(";", "\t").encode("utf-16"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()),
    "tabs": CLEAN.replace(",", "\t"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "blank rows": CLEAN.replace("\n", "\n\n , ,\n"),
    "title": "Exported 2026-01-05, run 7\n\n" + CLEAN,
    "capitals and spaces": " In 0 , IN1,Out_0\n" + BODY,
    "counted from 1": "input1,input2,output1\n" + BODY,
    "no header": BODY,
    "no header, german": GERMAN.partition("\n")[2],
    "no final newline": CLEAN.strip(),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "reordered": 'out0,note,in1,in0\n12.25,a,1,2\n52.25,"b, c\nd",0,0\n-12.75,,2,-4\n57.25,e,0,0.5\n',
    "own headers": "speed,load,torque\n" + BODY,
    "units": "in0,in1,out0\n[1/min],-,[Nm]\n" + BODY,
    "own headers and units": "speed,load,torque\n-,%,Nm\n" + BODY,
    "spacer column": "speed,load,,torque\n2,1,,12.25\n0,0,,52.25\n-4,2,,-12.75\n0.5,0,,57.25\n",
    "pandas index": ",speed,load,torque\n" + "".join(f"{n},{line}\n" for n, line in enumerate(BODY.splitlines())),
    "pandas default header": ",0,1,2\n" + "".join(f"{n},{line}\n" for n, line in enumerate(BODY.splitlines())),
    "other spellings": "in0,in1,out0\n+2.,1E0,12.25\n0,.0,52.25\n\u22124,2,-12.75\n5e-1,0,57.25\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_dialects_are_read(cli, write, form):
    path = write("v.csv", SAVED[form])
    run = cli("check", MODEL, "--vectors", path, "--format", "json")
    assert (run.rules, run.json["summary"]["vectors"]) == ([], 4)
    input_columns = "-,%" if form == "own headers and units" else "speed,load"  # units without brackets are names
    options = [f"--input-columns={input_columns}"] if "torque" in str(SAVED[form]) else []
    assert cli("eval", MODEL, "--inputs", path, *options).out == EVALUATED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("in0,in1,out0\n", "a header, but no rows"),
        ("in0,in1\n1,2\n", "no expected outputs"),
        ("in0,out0\n1,2\n", "1 input column"),
        ("in0,in2,out0\n1,2,3\n", "lacks in1"),
        ("in0,in0,out0\n1,2,3\n", "in0 twice"),
        ("a,b,c,d\n1,2,3,4\n", "--input-columns"),
        (CLEAN + "1,x,3\n", 'row 6: "in1" is "x"'),
        (CLEAN + "1,2\n", 'row 6: "out0" is empty'),
        (CLEAN + "1,2,nan\n", "row 6.*not finite"),
        (CLEAN + "1,5,2,3\n", "row 6.*decimal commas"),
        ("2,x,12.25\n" + BODY, "row 1: column 2"),
        ("2,1\n" + BODY, "row 1"),
        ("in0,in1,out0\n[2.0],[1.0],[12.25]\n" + BODY, "row 2.*not a number"),
        ("2,1,12.25\n" + CLEAN, "row 2"),
        ("in0;in1;out0\n1.234,5;1;2\n", "row 2.*thousands"),
        ("in0;in1;out0\n1,5;1;2\n1.234;1;2\n", "row 3.*thousands"),
        ('in0,in1,out0\n"1,234",1,2\n', "row 2.*decimals or thousands"),
        ('in0,in1,out0,note\n2,1,12.25,"5 inch\n0,0,52.25,\n', "row 2.*quote"),
        ("engine,in0,in1,out0\n1,2,1,12.25\n", 'row 2.*no engine "1"'),
        ("version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (b"PK\x03\x04\0\0", "Excel workbook"),
    ],
)
def test_unusable_vectors_name_the_cause(write, content, cause):
    [finding] = bmllint.check(MODEL, vectors=write("v.csv", content))
    assert finding.rule == "VEC002"
    assert re.search(cause, finding.message), finding.message


def test_single_column_has_decimal_commas(cli, write):
    assert cli("eval", VALID / "hand-svr.xml", "--inputs", write("v.csv", "in0\n2,0\n-2,0\n")).out.split() == [
        "in0,out0",
        "2.0,1.25",
        "-2.0,-4.75",
    ]


def test_a_mismatch_names_engine_row_output_and_both_values(write):
    [finding] = bmllint.check(MODEL, vectors=write("v.csv", "\n" + CLEAN.replace("-12.75", "-12.85")))
    assert finding.message.startswith('engine 0: output 0 is -12.75, but row 5 of v.csv expects -12.85 in "out0"')
    assert "1 of 4 rows" in finding.message
    assert (finding.related[0].line, finding.related[0].message) == (5, "input [-4, 2]")


def test_a_mismatch_says_how_columns_were_guessed_and_options_settle_it(write):
    path = write("v.csv", "y,a,b\n12.25,2,1\n")
    assert '"y" and "a" as inputs, "b" as expected' in bmllint.check(MODEL, vectors=path)[0].message
    assert bmllint.check(MODEL, vectors=path, input_columns="a,b") == []
    assert bmllint.check(MODEL, vectors=path, output_columns="Y") == []


def test_invalid_row_in_later_block_reports_its_line(write):
    [finding] = bmllint.check(
        MODEL, vectors=write("v.csv", CLEAN + "2,1,12.25\n\n" * 10 + "2,1,12.25\n" * 90_000 + "2,1,13.25\n")
    )
    assert "row 90026 " in finding.message


def test_explicit_tolerances_replace_the_default(write):
    path = write("v.csv", "in0,in1,out0\n2,1,12.3\n")
    assert bmllint.check(MODEL, vectors=path) == []  # 12.25, rounded
    for tolerances, passes in [
        ({"atol": 0.04}, False),
        ({"atol": 0.06}, True),
        ({"rtol": 0.005}, True),
        ({"rtol": 0}, False),
    ]:
        assert (bmllint.check(MODEL, vectors=path, **tolerances) == []) is passes


@pytest.mark.parametrize("name", ["axis", "exporter-svr", "exporter-classifier", "boosted-trees", "exporter-svc"])
@pytest.mark.parametrize("form", ["%.2f", "%.4f", "%.3g", "%.6e"])
def test_rounded_vectors_pass_but_hide_no_real_error(write, name, form):
    header, *_ = (VALID / f"{name}.vectors.csv").read_text().splitlines()
    table = np.loadtxt(VALID / f"{name}.vectors.csv", delimiter=",", skiprows=1)

    def check_vectors(table):
        text = header + "\n" + "".join(",".join(form % value for value in row) + "\n" for row in table)
        return [finding.rule for finding in bmllint.check(VALID / f"{name}.xml", vectors=write("v.csv", text))]

    assert "VEC001" not in check_vectors(table)
    table[:, -1] += 0.05 * np.abs(table[:, -1]).max()
    assert "VEC001" in check_vectors(table)


@pytest.mark.parametrize(("scaling", "offset"), [(1e-9, 0), (1e7, 0), (1, 1e3)])
def test_the_tolerance_follows_the_scale_of_the_output(write, scaling, offset):
    model = write(
        "m.xml", writer.render_document(writer.build_mlp([([[1]], [0], "tanh")]), after=([scaling], [offset]))
    )
    x = np.random.default_rng(0).uniform(-2, 2, 20)
    for error, expected in ((0, []), (1e-3, ["VEC001"])):
        write("m.vectors.csv", writer.render_vectors(x, np.tanh(x) * (1 + error) * scaling + offset))
        assert [finding.rule for finding in bmllint.check(model)] == expected


def test_the_tolerance_allows_for_fp32_parameters_that_cancel_but_not_for_more(write):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(150, 3)) + 300
    machine = SVR(kernel="linear", C=1).fit(x, x[:, 0] - x[:, 1] + rng.normal(0, 0.5, len(x)))
    numbers = (machine.support_vectors_, machine.dual_coef_, -machine.intercept_)
    exact = write("exact.xml", writer.render_document(writer.build_svm("nu_regression", "linear", *numbers)))
    rounded = write(
        "fp32.xml", writer.render_document(writer.build_svm("nu_regression", "linear", *map(np.float32, numbers)))
    )
    scale = np.abs(machine.predict(x)).max()
    assert np.abs(bmllint.load(rounded).predict(x)[:, 0] - machine.predict(x)).max() > 1e-4 * scale
    for model, error, expected in ((rounded, 0, 0), (rounded, 0.3, 1), (exact, 0, 0), (exact, 1e-5, 1)):
        path = write("v.csv", writer.render_vectors(x, machine.predict(x) + error * scale))
        assert len(bmllint.check(model, vectors=path)) == expected


@pytest.mark.parametrize("before", [None, ([2.0], [0.0])])
def test_a_tree_row_may_match_with_its_inputs_rounded_to_fp32(write, before):
    forest = RandomForestRegressor(1, bootstrap=False).fit([[0], [1]], [0.1234567891234, 5.1234567891234])
    model = write("m.xml", writer.render_document(writer.convert_sklearn(forest), before=before))
    x = np.array([[0.5 + 1.234567e-9], [0.912345678912345]])
    write("m.vectors.csv", writer.render_vectors(x / (2 if before else 1), forest.predict(x)))
    assert bmllint.check(model) == []
    write("m.vectors.csv", writer.render_vectors(x + 0.3, forest.predict(x)))
    assert [finding.rule for finding in bmllint.check(model)] == ["VEC001"]


def test_labels_match_exactly_whatever_the_tolerance(write):
    [finding] = bmllint.check(VALID / "hand-svc.xml", vectors=write("v.csv", "in0,out0\n0,8\n"), atol=5)
    assert "is 7, but row 2 of v.csv expects 8" in finding.message


@pytest.mark.parametrize(("weights", "activation"), [([[-1], [1]], "softmax"), ([[1]], "sigmoid")])
def test_class_indices_are_compared_with_argmax(write, weights, activation):
    model = write("m.xml", writer.render_document(writer.build_mlp([(weights, None, activation)])))
    assert bmllint.check(model, vectors=write("v.csv", "x,label\n-0.5,0.0\n0.25,1.0\n")) == []
    [finding] = bmllint.check(model, vectors=write("v.csv", "x,label\n-0.5,1\n0.25,1\n"))
    assert "the most likely class is 0" in finding.message


def test_engines_left_out_get_a_warning_unless_one_is_asked_for(cli, write):
    rows = (VALID / "merged-axes.vectors.csv").read_text().splitlines()
    path = write("v.csv", "\n".join(row.partition(",")[2] for row in rows[:1] + rows[7:]))
    arguments = ("check", VALID / "merged-axes.xml", "--vectors", path, "--format", "json")
    assert cli(*arguments).rules == ["VEC001", "VEC003"]
    assert cli(*arguments, "--engine", "right").rules == []
    assert cli(*arguments, "--engine", "middle").code == 2
    write("v.csv", "\n".join(["axis,a,b,y", *rows[1:]]))
    assert cli(*arguments, "--engine-column", "axis").rules == []
    write("v.csv", "\n".join(rows[1:]))
    assert cli(*arguments).rules == []


def test_eval_keeps_the_order_of_mixed_engines_and_ignores_outputs(cli, write):
    cores = [writer.build_mlp([([[1]], [10 * number], "identity")]) for number in range(2)]
    model = write("m.xml", writer.render_document(*cores, references=["a", "b"]))
    inputs = write("v.csv", "engine,in0,out0\nb,1,x\n0,2,\n1,3,9\n")
    assert cli("eval", model, "--inputs", inputs).out == "engine,in0,out0\n1,1.0,11.0\n0,2.0,2.0\n1,3.0,13.0\n"


@pytest.mark.parametrize("name", [path.stem for path in sorted(VALID.glob("*.xml"))])
def test_eval_pins_behaviour(cli, write, name):
    model = write("m.xml", read_valid_model(name))
    assert cli("eval", model, "--output", "m.vectors.csv").code == 0
    run = cli("check", model, "--format", "json")
    assert run.rules == []
    assert run.json["summary"]["vectors"] == 32 * run.json["summary"]["engines"]


def test_eval_replaces_vectors_only_by_force_and_never_its_inputs(cli, write):
    model, vectors = write("m.xml", read_valid_model("hand-mlp")), write("m.vectors.csv", CLEAN)
    assert "--force" in cli("eval", model, "--output", vectors).err
    assert cli("eval", model, "--inputs", vectors, "--output", vectors, "--force").code == 2
    assert cli("eval", model, "--output", model, "--force").code == 2
    assert cli("eval", model, "--inputs", write("bad.csv", CLEAN + "x,y,z\n"), "--output", vectors, "--force").code == 2
    assert vectors.read_text() == CLEAN
    assert sorted(path.name for path in model.parent.iterdir()) == ["bad.csv", "m.vectors.csv", "m.xml"]
    assert cli("eval", model, "--output", vectors, "--force").code == 0
    assert vectors.read_text() != CLEAN


def test_eval_of_a_broken_model_shows_why(cli, write):
    run = cli("eval", write("m.xml", read_valid_model("hand-mlp").replace("0.5,2,-1", "0.5,nan,-1")))
    assert (run.code, run.out) == (1, "")
    assert "error[TYP007]" in run.err


def test_fp32_columns_as_pandas_prints_them(write):
    x = np.random.default_rng(0).uniform(-3, 3, 30)
    short = np.round(x, 1).astype(np.float32)

    def build_model(x):
        return 0.5 * (0.5 * x + 1) ** 2 - 0.5 * (1 - x) ** 2 - 0.25

    for inputs, outputs in ((np.float32(x), np.float32(build_model(x))), (short, build_model(np.float64(short)))):
        for error, expected in ((1, []), (1.0001, ["VEC001"])):
            path = write("v.csv", "".join(f"{a!s},{b * error!s}\n" for a, b in zip(inputs, outputs)))
            assert [finding.rule for finding in bmllint.check(VALID / "hand-svr.xml", vectors=path)] == expected


def test_one_wrong_row_among_thousands_of_rounded_ones(write):
    x = np.random.default_rng(0).uniform(-30, 30, 3000)
    y = 0.5 * (0.5 * x + 1) ** 2 - 0.5 * (1 - x) ** 2 - 0.25
    for error, expected in ((0, 0), (0.05, 1)):
        y[np.abs(x).argmin()] += error
        path = write("v.csv", "".join(f"{a:.3f},{b:.3f}\n" for a, b in zip(x, y)))
        findings = bmllint.check(VALID / "hand-svr.xml", vectors=path)
        assert ["1 of 3,000 rows" in finding.message for finding in findings] == [True] * expected
