"""Buffers, engines, attributes and paths. Each program is valid with the first value for §, and not with the second."""

import pytest

from corpus.plc_writer import build_action, build_dut, build_gvl, build_method, build_pou, build_property
from tests.support.plc_projects import (
    ATTRIBUTES,
    BUFFERS,
    FORCE,
    FOREST,
    MODELS,
    REAL,
    WEAR,
    fill_placeholders,
    main,
    make_mlp_xml,
    make_model_program,
    make_wrapper_block,
    render_load,
    render_predict,
    run_plc_check,
    save_project,
)

ALL_MODELS = MODELS | {"models/axes.xml": make_mlp_xml(4, 2, engines=2), "models/forest.xml": FOREST}
ALL_MODELS["models/plain.xml"] = make_mlp_xml(4, 2).replace(ATTRIBUTES, "")
LONG = rf"'C:\{'x' * 70}\models\force.xml'"  # 90 characters
HEADER = "{attribute 'hide'} _header_DO_NOT_CHANGE : ARRAY[0..63] OF SINT := [-1, 63(0)];"


def make_struct(members, name="ST_A", kind="STRUCT", lead=""):
    return build_dut(f"{lead} TYPE {name} : {kind} {members} END_{kind} END_TYPE")


def make_buffer_program(variables, data="ADR(x)", *types, body="", **more):
    return [*types, make_model_program(variables, body + render_predict(data=data, **more))]


def make_loading_program(name, body, variables=""):
    return [main(f"fb : FB_MllPrediction; {BUFFERS} {variables}", render_load(rf"'C:\models\{name}.xml'") + body)]


def render_predict_ref_call(reference):
    return render_predict(engine=reference).replace("Predict", "PredictRef")


def render_array_getter_call(pointer="ADR(x)", length="SIZEOF(x)"):
    return f"fb.GetCustomAttribute_array('Meta/Range', e, {pointer}, {length}, k, ADR(written));"


def make_indirect_program(sections, body, call, *members):
    return [
        make_wrapper_block("FB_Model", sections, body + render_predict(), *members),
        main("a : FB_Model;", call),
    ]


def make_recipe_program(body, *members):
    """Only the first of the two models has custom attributes."""
    variables = (
        f"fb : FB_MllPrediction; aFiles : ARRAY[1..2] OF STRING := [{FORCE}, {PLAIN}]; k : INT; b : BOOL; f : LREAL;"
    )
    return [main(variables + BUFFERS, f"{body} {render_predict()}", *members)]


PLAIN = r"'C:\models\plain.xml'"
GAIN = "fb.GetCustomAttribute_fp64('Meta/Gain', f);"
RESULTS = "e : ETcMllDataType; k, written : UDINT;"
CASES = {
    "PLC010": {
        "outputs": ([make_model_program("", render_predict(outputs="§"))], 2, 1, "expects 1 output, but"),
        "bytes": (
            [make_model_program("x : ARRAY[1..4] OF REAL;", render_predict("SIZEOF(x)§"))],
            "/ 4",
            "",
            "not bytes",
        ),
        "one of two calls": (
            [make_model_program("", render_predict() + render_predict("§"))],
            4,
            3,
            "passes 3 inputs",
        ),
        "one of two models": (
            [
                make_model_program(
                    "b : BOOL;",
                    f"IF b THEN {render_load(WEAR)} {render_predict('§')} ELSE {render_predict()} END_IF",
                )
            ],
            9,
            8,
            "wear.xml takes 9",
        ),
    },
    "PLC011": {
        "negative bounds": (make_buffer_program("x : ARRAY[-2..§] OF REAL;"), 1, 0, "room for 3"),
        "two dimensions": (make_buffer_program("x : ARRAY[0..1, 1..§] OF REAL;"), 2, 1, "room for 2"),
        "array of arrays": (
            make_buffer_program("x : ARRAY[0..1] OF ARRAY[1..2] OF REAL;", "ADR(x[§])"),
            0,
            1,
            "room for 2",
        ),
        "an element": (make_buffer_program("x : ARRAY[1..5] OF REAL;", "ADR(x[§])"), 2, 3, "room for 3"),
        "a row": (make_buffer_program("x : ARRAY[1..3, 1..4] OF REAL;", "ADR(x[3, §])"), 1, 2, "room for 3"),
        "any row": (make_buffer_program("x : ARRAY[1..1, 1..§] OF REAL; i : INT;", "ADR(x[i, 1])"), 4, 3, "room for 3"),
        "an offset": (make_buffer_program("x : ARRAY[1..5] OF REAL;", "ADR(x) + § * SIZEOF(REAL)"), 1, 2, "room for 3"),
        "aliases": (
            make_buffer_program(
                "x : T_Row;",
                "ADR(x)",
                build_dut("TYPE T_Row : ARRAY[1..§] OF T_F; END_TYPE"),
                build_dut("TYPE T_F : REAL; END_TYPE"),
            ),
            4,
            3,
            "room for 3",
        ),
        "on through a struct": (
            make_buffer_program(
                "x : ST_A;", "ADR(x.§)", make_struct("n : DINT; a : REAL; b : ARRAY[1..2] OF REAL; c : REAL;")
            ),
            "a",
            "b",
            "room for 3",
        ),
        "extended struct": (
            make_buffer_program(
                "x : §;", "ADR(x)", make_struct("a, b : REAL;"), make_struct("c, d : REAL;", "ST_B EXTENDS ST_A")
            ),
            "ST_B",
            "ST_A",
            "room for 2",
        ),
        "array of structs": (
            make_buffer_program("x : ARRAY[1..§] OF ST_A;", "ADR(x[1].a)", make_struct("a, b : REAL;")),
            2,
            1,
            "room for 2",
        ),
        "generated struct": (
            make_buffer_program("x : ST_A;", "ADR(x.in_x)", make_struct(HEADER + "in_x : ARRAY[0..0, 0..§] OF REAL;")),
            3,
            2,
            "room for 3",
        ),
        "plain bytes": (make_buffer_program("x : ARRAY[1..§] OF BYTE;"), 16, 15, "room for 3"),
        "union": (
            make_buffer_program(
                "x : ST_A;", "ADR(x)", make_struct("a : ARRAY[1..§] OF DINT; b : LREAL;", kind="UNION")
            ),
            4,
            2,
            "room for 2",
        ),
        "single output": (
            [make_model_program("y : §;", render_predict(out="ADR(y)"))],
            "ARRAY[0..1] OF REAL",
            "REAL",
            "overwritten",
        ),
        "pointer": (
            make_buffer_program("x : ARRAY[1..§] OF REAL; p : POINTER TO REAL;", "p", body="p := ADR(x);"),
            4,
            3,
            "room for 3",
        ),
        "untyped pointer": (
            make_buffer_program("x : ARRAY[1..§] OF REAL; p : PVOID := ADR(x);", "p"),
            4,
            3,
            "room for 3",
        ),
        "reference": (
            make_buffer_program("x : ARRAY[1..§] OF REAL; r : REFERENCE TO REAL;", "ADR(r)", body="r REF= x[1];"),
            4,
            3,
            "room for 3",
        ),
        "pointer as an input": (
            [
                make_wrapper_block(
                    "FB_Model",
                    "VAR_INPUT p : POINTER TO REAL; END_VAR",
                    render_load() + render_predict(data="p"),
                ),
                main("a : FB_Model; x : ARRAY[1..§] OF REAL;", "a(p := ADR(x));"),
            ],
            4,
            3,
            "room for 3",
        ),
        "local of a method": (
            [
                make_model_program(
                    "",
                    "Run();",
                    build_method("METHOD Run VAR x : ARRAY[1..§] OF REAL; END_VAR", render_predict(data="ADR(x)")),
                )
            ],
            4,
            3,
            "room for 3",
        ),
        "VAR_IN_OUT of a method that nothing calls": (
            [
                make_model_program(
                    "",
                    "",
                    build_method(
                        "METHOD Run VAR_IN_OUT x : ARRAY[1..§] OF REAL; END_VAR", render_predict(data="ADR(x)")
                    ),
                )
            ],
            4,
            3,
            "room for 3",
        ),
        "input of a block": (
            [
                make_wrapper_block(
                    "FB_Model",
                    "VAR_INPUT x : ARRAY[1..§] OF REAL; END_VAR",
                    render_load() + render_predict(data="ADR(THIS^.x)"),
                ),
                main("a : FB_Model;", "a();"),
            ],
            4,
            3,
            "room for 3",
        ),
        "mapped global": (
            make_buffer_program("", "ADR(G.x)", build_gvl("G", "VAR_GLOBAL x AT %I* : ARRAY[1..§] OF REAL; END_VAR")),
            4,
            3,
            "room for 3",
        ),
        "count asked of the model": (
            make_buffer_program("x : ARRAY[1..§] OF REAL; n : UDINT;", body="fb.GetInputDim(n);", count="n"),
            4,
            3,
            "room for 3",
        ),
        "type that is not known": (
            make_buffer_program("x : ARRAY[1..§] OF LREAL; e : ETcMllDataType;", kind="e"),
            4,
            3,
            "room for 3",
        ),
    },
    "PLC012": {
        "array": (make_buffer_program("x : ARRAY[1..4] OF §;"), "REAL", "LREAL", "state E_MLLDT_FP64_LREAL"),
        "stated as LREAL": (
            make_buffer_program("x : ARRAY[1..4] OF §;", kind="Tc3_MLL.ETcMllDataType.E_MLLDT_FP64_LREAL"),
            "LREAL",
            "REAL",
            "x is REAL",
        ),
        "stated with the namespace alone": (
            make_buffer_program("x : ARRAY[1..4] OF §;", kind="Tc3_MLL.E_MLLDT_FP32_REAL"),
            "REAL",
            "LREAL",
            "x is LREAL",
        ),
        "stated as a number": (make_buffer_program("x : ARRAY[1..4] OF REAL;", kind="§"), 60, 30, "to be DINT"),
        "stated in a variable": (
            make_buffer_program("x : ARRAY[1..4] OF §; e : ETcMllDataType := E_MLLDT_INT16_INT;", kind="e"),
            "INT",
            "DINT",
            "x is DINT",
        ),
        "output": (
            [make_model_program("y : ARRAY[1..2] OF §;", render_predict(out="ADR(y)"))],
            "REAL",
            "DINT",
            "its outputs",
        ),
        "member within the count": (
            make_buffer_program("x : ST_A;", "ADR(x)", make_struct("a, b, c : REAL; d : §; valid : BOOL;")),
            "REAL",
            "BOOL",
            "d in x is BOOL",
        ),
        "nested struct": (
            make_buffer_program(
                "x : ST_B;", "ADR(x)", make_struct("a : REAL; b : §;"), make_struct("one, two : ST_A;", "ST_B")
            ),
            "REAL",
            "TIME",
            "is TIME",
        ),
        "header": (
            make_buffer_program("x : ST_A;", "ADR(x§)", make_struct(HEADER + "in_x : ARRAY[0..0, 0..3] OF REAL;")),
            ".in_x[0, 0]",
            "",
            "the member in_x",
        ),
        "header of the outputs": (
            [
                make_struct(HEADER + "out_y : ARRAY[0..0, 0..1] OF REAL;"),
                make_model_program("y : ST_A;", render_predict(out="ADR(y§)")),
            ],
            ".out_y",
            "",
            "out_y",
        ),
        "VAR_IN_OUT of any length": (
            [
                make_wrapper_block(
                    "FB_Model",
                    "VAR_IN_OUT v : ARRAY[*] OF §; END_VAR",
                    render_load() + render_predict(data="ADR(v)"),
                ),
                main("a : FB_Model; x : ARRAY[1..4] OF §;", "a(v := x);"),
            ],
            "REAL",
            "LREAL",
            "is LREAL",
        ),
        "length that is not known": (
            make_buffer_program("x : ARRAY[1..Library.cCount] OF §;"),
            "REAL",
            "LREAL",
            "x is LREAL",
        ),
    },
    "PLC013": {
        "integers for a tree": (
            make_loading_program(
                "forest", render_predict(data="ADR(x)", kind="§", outputs="1"), "x : ARRAY[1..32] OF BYTE;"
            ),
            "E_MLLDT_FP64_LREAL",
            "E_MLLDT_INT32_DINT",
            "tree",
        ),
        "undefined": (
            [make_model_program("", render_predict(kind="§"))],
            REAL,
            "ETcMllDataType.E_MLLDT_UNDEFINED",
            "no such type",
        ),
    },
    "PLC014": {
        "ID": (make_loading_program("axes", render_predict(engine="§")), 1, 2, "IDs 0 and 1"),
        "ID of a single engine": ([make_model_program("", render_predict(engine="§"))], 0, 1, "only the ID 0"),
        "counter": (
            make_loading_program("axes", f"FOR i := § TO 3 DO {render_predict(engine='i')} END_FOR", "i : UDINT;"),
            1,
            2,
            "engine 2 or 3",
        ),
        "reference": (make_loading_program("axes", render_predict_ref_call("'§'")), "left", "lfet", "did you mean"),
        "joined reference": (
            make_loading_program("axes", render_predict_ref_call("CONCAT('ri', s)"), "s : STRING := '§';"),
            "ght",
            "gt",
            '"rigt"',
        ),
        "ID from a reference": (
            make_loading_program(
                "axes",
                "fb.GetEngineIdFromRef(sEngineRef := '§', nEngineId := n);" + render_predict(engine="n"),
                "n : UDINT := 7;",
            ),
            "right",
            "top",
            '"top"',
        ),
    },
    "PLC015": {
        "default": ([make_model_program("", render_predict(caller="§"))], 0, 1, "the default"),
        "in the declaration": (
            [
                main(
                    f"fb : FB_MllPrediction := (stPredictionParameter := (MlModelFilepath := {FORCE}, "
                    f"MaxConcurrency := §)); {BUFFERS}",
                    "fb.Configure();" + render_predict(caller="2"),
                )
            ],
            3,
            2,
            "MaxConcurrency is 2",
        ),
        "two tasks": (
            [
                build_gvl(
                    "G", "VAR_GLOBAL fb : FB_MllPrediction; END_VAR VAR_GLOBAL CONSTANT cTasks : UDINT := §; END_VAR"
                ),
                main(
                    BUFFERS,
                    "G.fb.stPredictionParameter.MaxConcurrency := cTasks;"
                    + render_load(of="G.fb")
                    + render_predict(of="G.fb"),
                ),
                build_pou(f"PROGRAM Fast VAR {BUFFERS} END_VAR", render_predict(of="G.fb", caller="1")),
            ],
            2,
            1,
            "concurrency ID 1",
        ),
        "parameter struct that leaves it alone": (
            [
                main(
                    f"fb : FB_MllPrediction; st : ST_MllPredictionParameters; {BUFFERS}",
                    f"st.MlModelFilepath := {FORCE}; fb.stPredictionParameter := st; fb.Configure();"
                    + render_predict(caller="§"),
                )
            ],
            0,
            1,
            "MaxConcurrency is 1",
        ),
    },
    "PLC016": {
        "named": (
            [
                make_model_program(
                    "f : LREAL;",
                    "fb.GetCustomAttribute_fp64(sCustomAttributeName := 'Meta/§', nValue := f);" + render_predict(),
                )
            ],
            "Gain",
            "Gian",
            "Meta/Gain",
        ),
        "read for every recipe": (
            make_recipe_program(render_load("aFiles[§]") + GAIN),
            1,
            "k",
            "plain.xml does not have",
        ),
        "from a constant": (
            [
                make_model_program(
                    "k : LINT;",
                    "fb.GetCustomAttribute_int64(c, k);" + render_predict(),
                    sections="VAR CONSTANT c : STRING := '§'; END_VAR",
                )
            ],
            "Meta/Axis",
            "Axis",
            'mean "Meta/Axis"',
        ),
    },
    "PLC017": {
        "getter": (
            [make_model_program("f : LREAL;", "fb.GetCustomAttribute_fp64('Meta/§', f);" + render_predict())],
            "Gain",
            "Axis",
            "use GetCustomAttribute_int64",
        ),
        "array by a single getter": (
            [make_model_program("f : LREAL;", "fb.GetCustomAttribute_fp64('Meta/§', f);" + render_predict())],
            "Gain",
            "Range",
            "use GetCustomAttribute_array",
        ),
        "elements": (
            [make_model_program(f"x : ARRAY[1..8] OF §; {RESULTS}", render_array_getter_call() + render_predict())],
            "LREAL",
            "REAL",
            "declare x as LREAL",
        ),
    },
    "PLC018": {
        "array": (
            [make_model_program(f"x : ARRAY[1..§] OF LREAL; {RESULTS}", render_array_getter_call() + render_predict())],
            4,
            3,
            "room for 3",
        ),
        "length in elements": (
            [
                make_model_program(
                    f"x : ARRAY[1..4] OF LREAL; {RESULTS}", render_array_getter_call(length="§") + render_predict()
                )
            ],
            32,
            4,
            "32 bytes",
        ),
        "string": (
            [make_model_program("s : STRING(§);", "fb.GetCustomAttribute_str('Meta/Plant', s);" + render_predict())],
            4,
            3,
            "room for 3",
        ),
    },
    "PLC019": {
        "variable": (
            [
                main(
                    f"fb : FB_MllPrediction; s : STRING(§) := {LONG}; {BUFFERS}",
                    render_load("s") + render_predict(),
                )
            ],
            90,
            89,
            "90 characters",
        ),
        "input of a block": (
            make_indirect_program("VAR_INPUT s : §; END_VAR", render_load("s"), f"a(s := {LONG});"),
            "T_MaxString",
            "STRING",
            "holds 80",
        ),
        "input of a method": (
            make_indirect_program(
                "", "", f"a.Load({LONG});", build_method("METHOD Load VAR_INPUT s : §; END_VAR", render_load("s"))
            ),
            "STRING[255]",
            "STRING",
            "holds 80",
        ),
        "property": (
            make_indirect_program(
                "", render_load("File"), "a();", build_property("PROPERTY File : §", f"File := {LONG};")
            ),
            "STRING(100)",
            "STRING",
            "holds 80",
        ),
        "after an unknown start": (
            [
                main(
                    f"fb : FB_MllPrediction; s : STRING(§); u : STRING; {BUFFERS}",
                    r"s := CONCAT(u, '\models\force.xml');" + render_load("s") + render_predict(),
                )
            ],
            17,
            16,
            "at least 17",
        ),
        "concatenated directory": (
            [
                main(
                    rf"fb : FB_MllPrediction; s : STRING(§) := 'C:\Boot\models\'; {BUFFERS}",
                    render_load("CONCAT(s, 'force.xml')") + render_predict(),
                )
            ],
            15,
            14,
            "holds 14",
        ),
        "the parameter itself": (
            [
                main(
                    f"fb : FB_MllPrediction; {BUFFERS}",
                    render_load(rf"'{'x' * 244}§\force.xml'") + render_predict(),
                )
            ],
            "y",
            "yy",
            "holds 255",
        ),
        "escapes count once": (
            [
                main(
                    rf"fb : FB_MllPrediction; s : STRING(§) := 'C:\$$a$20b\force.xml'; {BUFFERS}",
                    render_load("s") + render_predict(),
                )
            ],
            17,
            16,
            "17 characters",
        ),
    },
    "PLC020": {
        "renamed": (make_loading_program("§", render_predict()), "FORCE", "force2", "did you mean"),
        "forward slashes": (
            [
                main(
                    f"fb : FB_MllPrediction; {BUFFERS}",
                    render_load("'/usr/local/Models/§.bml'") + render_predict(),
                )
            ],
            "force",
            "gone",
            "gone.bml",
        ),
        "second of two": (
            [
                make_model_program(
                    "b : BOOL;",
                    "IF b THEN " + render_load(r"'C:\models\§.xml'") + " END_IF " + render_predict(),
                )
            ],
            "axes",
            "axis",
            "axis.xml",
        ),
    },
    "PLC021": {
        "other directory": (
            [main(f"fb : FB_MllPrediction; {BUFFERS}", render_load(r"'D:\Recipes\§.xml'") + render_predict())],
            "force",
            "current",
            "not in the repository",
        ),
        "no directory": (
            [main(f"fb : FB_MllPrediction; {BUFFERS}", render_load("'§.xml'") + render_predict())],
            "force",
            "orce",
            "not in the repository",
        ),
    },
    "PLC022": {
        "the caller of a block": (
            make_indirect_program("VAR_INPUT s : STRING; END_VAR", render_load("s"), f"§a(s := {FORCE});"),
            "",
            "<<<<<<< HEAD\n",
            "merge conflict",
        ),
        "the file with its instance": (
            make_indirect_program("", render_load(), "a();§"),
            "",
            "]]>",
            "XML is damaged",
        ),
        "open comment": ([make_model_program("", "§" + render_predict())], "", "(* ", "never closed"),
        "open bracket": ([make_model_program("", render_predict("§"))], "4", "(4", "cannot be read"),
        "damaged XML": ([make_model_program("", "§" + render_predict())], "", "]]>", "XML is damaged"),
        "nesting": (
            [make_model_program("", render_predict("§"))],
            "(" * 40 + "4" + ")" * 40,
            "(" * 60 + "4" + ")" * 60,
            "50 levels",
        ),
    },
}


@pytest.mark.parametrize(("rule", "name"), [(rule, name) for rule in CASES for name in CASES[rule]])
def test_healthy_and_faulty(cli, rule, name):
    sources, right, wrong, words = CASES[rule][name]
    save_project(*fill_placeholders(sources, right), models=ALL_MODELS)
    healthy = run_plc_check(cli)
    assert healthy.findings == []
    assert "checked against the calls of" in healthy.text
    save_project(*fill_placeholders(sources, wrong), models=ALL_MODELS)
    faulty = run_plc_check(cli)
    assert faulty.rules == [rule]
    assert words in f"{faulty.findings[0]['message']} {faulty.findings[0]['help']}"


def test_an_attribute_that_no_recipe_has(cli):
    save_project(
        *make_recipe_program(f"{render_load('aFiles[k]')} IF k = 1 THEN {GAIN.replace('Gain', 'Gian')} END_IF"),
        models=ALL_MODELS,
    )
    assert run_plc_check(cli).rules == ["PLC016", "PLC016"]


def test_a_length_is_named_only_where_it_was_not_checked(cli):
    for members, is_named in (("a : ARRAY[1..4] OF REAL;", False), ("a : REAL;", True)):
        save_project(*make_buffer_program("x : ST_A;", "ADR(x)", make_struct(f"{members} t : TON;")))
        assert ("the length of pDataInp" in run_plc_check(cli).text) is is_named


HEALTHY = {
    "a library's type": make_buffer_program("x : ST_OfALibrary;"),
    "a member after a library's type": make_buffer_program(
        "x : ST_A;", "ADR(x.a)", make_struct("t : ST_OfALibrary; a : ARRAY[1..4] OF REAL;")
    ),
    "a library's type after a member": make_buffer_program(
        "x : ST_A;", "ADR(x)", make_struct("a : REAL; t : ST_OfALibrary;")
    ),
    "a struct that extends a library's": make_buffer_program(
        "x : ST_A;", "ADR(x)", make_struct("a : REAL;", "ST_A EXTENDS ST_OfALibrary")
    ),
    "a member under IF": make_buffer_program(
        "x : ST_A;", "ADR(x)", make_struct("a, b : REAL; {IF defined(A)} c, d : REAL; {ELSE} n : INT; {END_IF}")
    ),
    "memory from the heap": make_buffer_program("p : POINTER TO REAL;", "p", body="p := __NEW(REAL, 4);"),
    "one of two buffers": make_buffer_program(
        "p : PVOID; b : BOOL; x : REAL;", "p", body="IF b THEN p := ADR(x); ELSE p := ADR(aIn); END_IF "
    ),
    "a pointer that moves": make_buffer_program("p : POINTER TO REAL;", "p", body="p := ADR(aIn); p := p + 4;"),
    "a member of a union": make_buffer_program(
        "x : ST_A;", "ADR(x.raw)", make_struct("raw : WORD; a : ARRAY[1..4] OF REAL;", kind="UNION")
    ),
    "two types of buffer": [
        make_model_program(
            "x : ARRAY[1..4] OF LREAL; b : BOOL; p : PVOID; e : ETcMllDataType;",
            f"IF b THEN p := ADR(x); e := 70; ELSE p := ADR(aIn); e := 60; END_IF {render_predict(data='p', kind='e')}",
        )
    ],
    "half precision in words": make_buffer_program("x : ARRAY[1..4] OF WORD;", kind="E_MLLDT_FP16"),
    "a VAR_IN_OUT that starts a larger array": [
        make_wrapper_block(
            "FB_Model", "VAR_IN_OUT first : REAL; END_VAR", render_load() + render_predict(data="ADR(first)")
        ),
        main("a : FB_Model; x : ARRAY[1..4] OF REAL;", "a(first := x[1]);"),
    ],
    "any type as an input": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT x : ANY; END_VAR",
            render_load() + render_predict("x.diSize / 4", data="x.pValue"),
        ),
        main("a : FB_Model; y : REAL;", "a(x := y);"),
    ],
    "concurrency that the operator sets": [
        make_model_program("n : UDINT;", "fb.stPredictionParameter.MaxConcurrency := n;" + render_predict(caller="3"))
    ],
    "references built at run time": make_loading_program(
        "axes", render_predict_ref_call("CONCAT('axis', TO_STRING(i))"), "i : INT;"
    ),
    "an empty reference that is never used": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT s : STRING := ''; END_VAR",
            render_load() + f"IF s = '' THEN {render_predict()} ELSE {render_predict_ref_call('s')} END_IF",
        ),
        main("a : FB_Model;", "a();"),
    ],
    "an attribute of one recipe": make_recipe_program(f"{render_load('aFiles[k]')} IF k = 1 THEN {GAIN} END_IF"),
    "an attribute after a flag": make_recipe_program(
        f"IF k = 1 THEN {render_load()} b := TRUE; ELSE {render_load(PLAIN)} END_IF IF b THEN {GAIN} END_IF"
    ),
    "an attribute after an action": make_recipe_program(
        f"IF b THEN One(); {GAIN} ELSE Two(); END_IF",
        build_action("One", render_load()),
        build_action("Two", render_load(PLAIN)),
    ),
    "the library in a comment only": [
        main("(* fb : FB_MllPrediction; *) s : STRING := 'FB_MllPrediction';", "// " + render_predict("1"))
    ],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_no_false_positive(cli, name):
    save_project(*HEALTHY[name], models=ALL_MODELS)
    assert run_plc_check(cli).findings == []
