"""The findings on the code around a call, and their exemptions."""

import pytest

from corpus.plc_writer import build_action, build_dut, build_gvl, build_method, build_pou, build_property, build_task
from tests.support.plc_projects import (
    BUFFERS,
    FORCE,
    WEAR,
    main,
    make_model_program,
    make_wrapper_block,
    render_load,
    render_predict,
    render_reference,
    run_plc_check,
    save_linked_project,
    save_project,
)

SET_PATH = f"fb.stPredictionParameter.MlModelFilepath := {FORCE};"
PREDICT = render_predict()
INSTANCE = f"fb : FB_MllPrediction; {BUFFERS}"
GRAPHICAL = '<NWL><XmlArchive><v n="Operand">"{}"</v></XmlArchive></NWL>'
TASKS = [build_task("PlcTask", "MAIN"), build_task("FastTask", "Fast")]
SAMPLE = build_dut("TYPE ST_Sample : STRUCT fFirst : REAL; a : ARRAY[1..3] OF REAL; fLast : REAL; END_STRUCT END_TYPE")
SIGNALS = build_dut("TYPE ST_Signals : STRUCT f1, f2, f3, f4 : REAL; END_STRUCT END_TYPE")
POINTER_BLOCK = make_wrapper_block("FB_Model", "VAR_INPUT p : PVOID; END_VAR", render_load() + render_predict(data="p"))
INITIALIZED_BLOCK = make_wrapper_block(
    "FB_Model", "", SET_PATH + PREDICT, build_method("METHOD Init", "fb.Configure();")
)
FILL = "FOR i := 1 TO 4 DO x[i] := 1.5; END_FOR "


def make_unconfigured_program(body="", *members):
    return main(INSTANCE, SET_PATH + PREDICT + body, *members)


def make_method_program(section):
    return main(
        BUFFERS, "Run();", build_method(f"METHOD Run {section} fb : FB_MllPrediction; END_VAR", render_load() + PREDICT)
    )


def make_two_task_project(main_body, fast_body, tasks=TASKS):
    predict = render_predict(caller="id")
    block = make_wrapper_block(
        "FB_Model",
        "VAR_INPUT id : UDINT; END_VAR",
        render_load() + "fb.stPredictionParameter.MaxConcurrency := 2;" + predict * ("Run" not in main_body),
        *[build_method("METHOD Run VAR_INPUT id : UDINT; END_VAR", predict)] * ("Run" in main_body),
    )
    variables = build_gvl("G", "VAR_GLOBAL a : ARRAY[0..1] OF FB_Model; k AT %I* : UDINT; END_VAR")
    return [*tasks, block, variables, main("", main_body), build_pou("PROGRAM Fast", fast_body)]


def make_buffer_program(variables, before, data, after="", *members):
    return make_model_program(f"i : INT; {variables}", before + render_predict(data=data) + after, *members)


def make_loop_program(variables, header, data, before="", after=""):
    return make_buffer_program(variables, f"FOR i := {header} DO {before}", data, f"{after} END_FOR")


def make_shifted_program(before=FILL, declaration="x : ARRAY[0..4] OF REAL;", data="ADR(x)", *members):
    return make_buffer_program(declaration, before, data, "", *members)


ROWS = "x : ARRAY[1..10, 1..3] OF REAL;"
FAULTS = {
    "no Configure": ("PLC030", "MAIN.fb", [make_unconfigured_program("// fb.Configure();")]),
    "Configure for another instance": (
        "PLC030",
        "MAIN.b.fb",
        [INITIALIZED_BLOCK, main("a, b : FB_Model;", "a.Init(); a(); b();")],
    ),
    "no Configure in a callee": (
        "PLC030",
        "MAIN.fb",
        [
            build_pou("FUNCTION F_Reset VAR_IN_OUT m : FB_MllPrediction; END_VAR", "m.Reset();"),
            make_unconfigured_program("F_Reset(fb);"),
        ],
    ),
    "local of a method": ("PLC031", "fb is a temporary", [make_method_program("VAR")]),
    "local wrapper": (
        "PLC031",
        "a is a temporary",
        [
            POINTER_BLOCK,
            main(BUFFERS, "Run();", build_method("METHOD Run VAR a : FB_Model; END_VAR", "a(p := ADR(aIn));")),
        ],
    ),
    "same ID as an argument": ("PLC032", "ID 1 from two tasks", make_two_task_project("a[0].Run(1);", "a[0].Run(1);")),
    "same ID as an input": ("PLC032", "ID 0 from two tasks", make_two_task_project("a[0](id := 0);", "a[0](id := 0);")),
    "array into the next member": (
        "PLC033",
        "member fLast",
        [SAMPLE, make_buffer_program("st : ST_Sample;", "", "ADR(st.a)")],
    ),
    "element into the next member": (
        "PLC033",
        "room for 3",
        [SAMPLE, make_buffer_program("st : ARRAY[1..2] OF ST_Sample;", "", "ADR(st[1].a[1])")],
    ),
    "last row": ("PLC011", "x[10, 1] has room for 3", [make_loop_program(ROWS, "1 TO 10", "ADR(x[i, 1])")]),
    "first iteration": ("PLC011", "x[10, 1]", [make_loop_program(ROWS, "10 TO 1 BY -1", "ADR(x[i, 1])")]),
    "last of 1000 rows": (
        "PLC011",
        "x[1000]",
        [make_loop_program("x : ARRAY[1..1000] OF ARRAY[1..3] OF REAL;", "1 TO 1000", "ADR(x[i])")],
    ),
    "row past the end": (
        "PLC011",
        "x[10] has room for 0",
        [make_loop_program("x : ARRAY[0..9] OF ARRAY[1..4] OF REAL;", "1 TO 10", "ADR(x[i])")],
    ),
    "pointer arithmetic": ("PLC011", "x + 108", [make_loop_program(ROWS, "0 TO 9", "ADR(x) + i * 12")]),
    "pointer set in the loop": (
        "PLC011",
        "x[10, 1]",
        [make_loop_program(ROWS + "p : PVOID;", "1 TO 10", "p", "p := ADR(x[i, 1]);")],
    ),
    "index set in the loop": (
        "PLC011",
        "x[10, 1]",
        [make_loop_program(ROWS + "k : INT;", "0 TO 9", "ADR(x[k, 1])", "k := i + 1;")],
    ),
    "row with a flag": (
        "PLC011",
        "x[10, 1]",
        [
            make_loop_program(
                ROWS + "ok : ARRAY[1..10] OF BOOL;", "1 TO 10", "ADR(x[i, 1])", "IF ok[i] THEN ", " END_IF"
            )
        ],
    ),
    "loop in the caller": (
        "PLC011",
        "x[10, 1]",
        [
            make_model_program(
                ROWS + "i : INT;",
                "FOR i := 1 TO 10 DO Run(i); END_FOR",
                build_method("METHOD Run VAR_INPUT k : INT; END_VAR", render_predict(data="ADR(x[k, 1])")),
            )
        ],
    ),
    "loop around a block": (
        "PLC011",
        "x[10, 1]",
        [POINTER_BLOCK, main(ROWS + "i : INT; a : FB_Model;", "FOR i := 1 TO 10 DO a(p := ADR(x[i, 1])); END_FOR")],
    ),
    "ADR of a pointer": (
        "PLC034",
        "pointer p",
        [make_buffer_program("p : POINTER TO REAL;", "p := ADR(aIn);", "ADR(p)")],
    ),
    "ADR of a pointer as an input": (
        "PLC034",
        "pointer q",
        [POINTER_BLOCK, main("a : FB_Model; q : PVOID;", "a(p := ADR(q));")],
    ),
    "literal 0": ("PLC035", "inputs", [make_buffer_program("", "", "0")]),
    "pointer without a value": ("PLC035", "inputs", [make_buffer_program("p : POINTER TO REAL;", "", "p")]),
    "pointer initialized to 0": ("PLC035", "inputs", [make_buffer_program("p : POINTER TO REAL := 0;", "", "p")]),
    "pointer input left out": ("PLC035", "MAIN.a.fb", [POINTER_BLOCK, main("a : FB_Model;", "a();")]),
    "shifted by one": ("PLC036", "reads x[0],", [make_shifted_program()]),
    "shifted past the end": ("PLC036", "reads x[0],", [make_shifted_program(declaration="x : ARRAY[0..3] OF REAL;")]),
    "index assigned twice": (
        "PLC036",
        "reads x[3],",
        [make_shifted_program("x[0] := 1; x[1] := 2; x[2] := 3; x[2] := 4;")],
    ),
    "member left out": (
        "PLC036",
        "x.f3",
        [SIGNALS, make_shifted_program("x.f1 := 1; x.f2 := 1; x.f4 := 1;", "x : ST_Signals;")],
    ),
    "shifted behind a wrapper": (
        "PLC036",
        "x[0]",
        [POINTER_BLOCK, main("a : FB_Model; x : ARRAY[0..4] OF REAL; i : INT;", FILL + "a(p := ADR(x));")],
    ),
    "shifted inside a wrapper": (
        "PLC036",
        "x[0]",
        [
            make_wrapper_block(
                "FB_Model",
                "VAR x : ARRAY[0..4] OF REAL; i : INT; END_VAR",
                render_load() + FILL + render_predict(data="ADR(x)"),
            ),
            main("a, b : FB_Model;", "a(); b();"),
        ],
    ),
    "shifted in an input of a wrapper": (
        "PLC036",
        "x[0]",
        [
            make_wrapper_block(
                "FB_Model", "VAR_INPUT x : ARRAY[0..4] OF REAL; END_VAR", render_load() + render_predict(data="ADR(x)")
            ),
            main("a : FB_Model; i : INT;", FILL.replace("x[", "a.x[") + "a();"),
        ],
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_gives_one_finding(cli, name):
    code, message_fragment, sources = FAULTS[name]
    save_project(*sources)
    result = run_plc_check(cli)
    assert result.rules == [code]
    assert message_fragment in result.findings[0]["message"]


EXEMPTIONS = {
    "Configure in another program": [make_unconfigured_program(), build_pou("PROGRAM Loader", "MAIN.fb.Configure();")],
    "Configure in a graphical body": [
        make_unconfigured_program("", build_action("Load", GRAPHICAL.format("fb.Configure")))
    ],
    "Configure under IF": [make_unconfigured_program("{IF defined(ML)} fb.Configure(); {END_IF}")],
    "instance passed to a library": [make_unconfigured_program("F_Load(fb);")],
    "address passed to a library": [make_unconfigured_program("F_Load(ADR(fb));")],
    "instance passed on to a library": [
        build_pou("FUNCTION F_Pass VAR_IN_OUT m : FB_MllPrediction; END_VAR", "F_Load(m);"),
        make_unconfigured_program("F_Pass(fb);"),
    ],
    "wrapper passed to a library": [INITIALIZED_BLOCK, main("a, b : FB_Model;", "a.Init(); F_Start(b); a(); b();")],
    "spare instance": [INITIALIZED_BLOCK, main("a, spare : FB_Model;", "a.Init(); a();")],
    "VAR_INST": [make_method_program("VAR_INST")],
    "VAR_STAT": [make_method_program("VAR_STAT")],
    "different IDs": make_two_task_project("a[0].Run(0);", "a[0].Run(1);"),
    "different IDs as inputs": make_two_task_project("a[0](id := 0);", "a[0](id := 1);"),
    "different instances": make_two_task_project("a[0].Run(0);", "a[1].Run(0);"),
    "unknown ID": make_two_task_project("a[0].Run(k);", "a[0].Run(k);"),
    "unknown instance": make_two_task_project("a[k].Run(0);", "a[k].Run(0);"),
    "one task": make_two_task_project(
        "a[0].Run(0);", "a[0].Run(0);", [build_task("PlcTask", "MAIN", "Fast"), build_task("Idle")]
    ),
    "whole struct": [SAMPLE, make_buffer_program("st : ST_Sample;", "", "ADR(st)")],
    "scalar member": [SAMPLE, make_buffer_program("st : ST_Sample;", "", "ADR(st.fFirst)")],
    "sliding window": [make_loop_program("", "1 TO 13", "ADR(aIn[i])")],
    "step that skips the end": [make_loop_program("", "1 TO 16 BY 4", "ADR(aIn[i])")],
    "guard on the counter": [make_loop_program("", "1 TO 16", "ADR(aIn[i])", "IF i > 13 THEN EXIT; END_IF ")],
    "guard on a derived value": [
        make_loop_program("k : INT;", "1 TO 16", "ADR(aIn[i])", "k := i + 3; IF k <= 16 THEN ", " END_IF")
    ],
    "guard in the callee": [
        make_model_program(
            "i : INT;",
            "FOR i := 1 TO 16 DO Run(i); END_FOR",
            build_method(
                "METHOD Run VAR_INPUT k : INT; END_VAR",
                "IF k > 13 THEN RETURN; END_IF " + render_predict(data="ADR(aIn[k])"),
            ),
        )
    ],
    "another model in the last iteration": [
        main(
            "a : ARRAY[1..2] OF FB_MllPrediction; n : ARRAY[1..2] OF UDINT := [9, 4]; x : ARRAY[1..13] OF REAL; "
            f"i : INT; {BUFFERS}",
            render_load(WEAR, "a[1]")
            + render_load(FORCE, "a[2]")
            + f"FOR i := 1 TO 2 DO {render_predict('n[i]', 'a[i]', 'ADR(x[9 * i - 8])')} END_FOR",
        )
    ],
    "guard as an input": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT p : PVOID; go : BOOL; END_VAR",
            render_load() + f"IF go THEN {render_predict(data='p')} END_IF",
        ),
        main(f"a : FB_Model; i : INT; {BUFFERS}", "FOR i := 1 TO 16 DO a(p := ADR(aIn[i]), go := i <= 13); END_FOR"),
    ],
    "Configure through a reference": [
        main(f"{INSTANCE} r : REFERENCE TO FB_MllPrediction;", SET_PATH + "r REF= fb; r.Configure();" + PREDICT)
    ],
    "Configure in FB_init": [
        make_wrapper_block("FB_Model", "", PREDICT, build_method("METHOD FB_init", render_load())),
        main("a : FB_Model;", "a();"),
    ],
    "Configure in a getter": [
        make_unconfigured_program(
            "IF Ready THEN ; END_IF", build_property("PROPERTY Ready : BOOL", "Ready := fb.Configure();")
        )
    ],
    "Configure over 300 instances": [
        main(
            f"a : ARRAY[1..300] OF FB_MllPrediction; i : INT; {BUFFERS}",
            f"FOR i := 1 TO 300 DO {render_load(of='a[i]')} END_FOR {render_predict(of='a[7]')}",
        )
    ],
    "pointer set by a setter in an initializer": [
        make_wrapper_block(
            "FB_Model",
            "VAR p : PVOID; END_VAR",
            render_load() + render_predict(data="p"),
            build_property("PROPERTY Data : PVOID", None, "p := Data;"),
        ),
        main(f"{BUFFERS} a : FB_Model := (Data := ADR(aIn));", "a();"),
    ],
    "pointer set in a graphical call": [
        POINTER_BLOCK,
        main("a : FB_Model;", "a();", build_action("Run", GRAPHICAL.format("a"))),
    ],
    "pointer set through a reference to the block": [
        POINTER_BLOCK,
        build_pou("FUNCTION F_Connect VAR_IN_OUT m : FB_Model; END_VAR", "m.p := ADR(MAIN.aIn);"),
        main(f"a : FB_Model; {BUFFERS}", "F_Connect(a); a();"),
    ],
    "element assigned by a loop with a variable limit": [
        make_shifted_program("FOR i := k TO 4 DO x[i] := 1; END_FOR ", "x : ARRAY[0..4] OF REAL; k AT %I* : INT;")
    ],
    "element assigned by a running index": [
        make_shifted_program("i := 0; WHILE i < 4 DO x[i] := 1; i := i + 1; END_WHILE ")
    ],
    "element assigned through VAR_IN_OUT": [
        build_pou("FUNCTION F_Fill VAR_IN_OUT f : REAL; END_VAR", "f := 1;"),
        make_shifted_program(FILL + "F_Fill(x[0]);"),
    ],
    "shift register": [make_shifted_program("FOR i := 3 TO 1 BY -1 DO x[i] := x[i - 1]; END_FOR x[0] := 1;")],
    "ADR of a reference": [make_buffer_program("r : REFERENCE TO ARRAY[1..16] OF REAL;", "r REF= aIn;", "ADR(r)")],
    "ADR of a pointer's target": [make_buffer_program("p : POINTER TO REAL;", "p := ADR(aIn);", "ADR(p^)")],
    "ADR of an indexed pointer": [make_buffer_program("p : POINTER TO REAL;", "p := ADR(aIn);", "ADR(p[0])")],
    "pointer assigned elsewhere": [
        make_buffer_program("p : PVOID := 0;", "", "p"),
        build_pou("PROGRAM Setup", "MAIN.p := ADR(MAIN.aIn);"),
    ],
    "pointer assigned after the call": [make_buffer_program("p : PVOID;", "", "p", "p := ADR(aIn);")],
    "pointer from __NEW": [
        make_buffer_program("p : POINTER TO REAL;", "IF i = 0 THEN p := __NEW(REAL, 4); END_IF ", "p")
    ],
    "pointer passed to a library": [make_buffer_program("p : PVOID;", "F_Allocate(p);", "p")],
    "null pointer behind a guard": [make_buffer_program("p : PVOID;", "IF p = 0 THEN RETURN; END_IF ", "p")],
    "pointer input of a spare instance": [POINTER_BLOCK, main(f"a, spare : FB_Model; {BUFFERS}", "a(p := ADR(aIn));")],
    "pointer input that a library may set": [POINTER_BLOCK, main("a : FB_Model;", "F_Connect(a); a();")],
    "address of the first assigned element": [make_shifted_program(data="ADR(x[1])")],
    "no element assigned": [make_shifted_program("")],
    "initial value": [make_shifted_program(declaration="x : ARRAY[0..4] OF REAL := [1.0];")],
    "unknown index": [make_shifted_program(FILL + "x[F_Index()] := 1;")],
    "assigned by an output": [make_shifted_program(FILL + "fbFilter(fOut => x[0]);")],
    "whole array assigned": [make_shifted_program(FILL + "x := y;", "x, y : ARRAY[0..4] OF REAL;")],
    "MEMCPY": [make_shifted_program(FILL + "MEMCPY(ADR(x), ADR(aIn), 4);")],
    "element passed to a library": [make_shifted_program(FILL + "F_Read(x[0]);")],
    "written through the pointer": [
        make_shifted_program(FILL + "p := ADR(x); p[0] := 1;", "x : ARRAY[0..4] OF REAL; p : POINTER TO REAL;", "p")
    ],
    "member written through the pointer": [
        SIGNALS,
        make_shifted_program(
            "p := ADR(x); x.f1 := 1; p^.f2 := 1; p^.f3 := 1; p^.f4 := 1;",
            "x : ST_Signals; p : POINTER TO ST_Signals;",
            "p",
        ),
    ],
    "written through an alias of the pointer": [
        make_shifted_program(
            FILL + "p := ADR(x); q := p; q^ := 1;", "x : ARRAY[0..4] OF REAL; p, q : POINTER TO REAL;", "p"
        )
    ],
    "mapped to I/O": [make_shifted_program(declaration="x AT %M* : ARRAY[0..4] OF REAL;")],
    "written in a graphical body": [
        make_shifted_program(FILL, "x : ARRAY[0..4] OF REAL;", "ADR(x)", build_action("Fill", GRAPHICAL.format("x[0]")))
    ],
    "fed back from the output": [
        make_model_program(
            "x : ARRAY[0..3] OF REAL;", "x[0] := 1; x[1] := 1;" + render_predict(data="ADR(x)", out="ADR(x[2])")
        )
    ],
    "whole input passed by position": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT x : ARRAY[0..4] OF REAL; END_VAR",
            render_load() + "x[1] := 1;" + render_predict(data="ADR(x)"),
        ),
        main("a : FB_Model; y : ARRAY[0..4] OF REAL;", "a(y);"),
    ],
    "struct as a method's input": [
        SAMPLE,
        make_model_program(
            "y : ST_Sample;",
            "Run(y);",
            build_method(
                "METHOD Run VAR_INPUT st : ST_Sample; END_VAR", "st.a[1] := 1;" + render_predict(data="ADR(st)")
            ),
        ),
    ],
}


@pytest.mark.parametrize("name", EXEMPTIONS)
def test_exemption_gives_no_finding(cli, name):
    save_project(*EXEMPTIONS[name])
    result = run_plc_check(cli)
    assert result.findings == [] and "plc-call-checked" in result.text


STATION_FAULTS = {
    "PLC030": (SET_PATH + render_predict(data="p"), "ADR(x[1])"),
    "PLC034": (render_load() + render_predict(data="ADR(p)"), "ADR(x[1])"),
    "PLC035": (render_load() + render_predict(data="p"), "0"),
    "PLC036": (render_load() + render_predict(data="p"), "ADR(x)"),
}


@pytest.mark.parametrize("code", STATION_FAULTS)
def test_twenty_stations_of_a_library_block_give_one_finding(cli, code):
    body, pointer = STATION_FAULTS[code]
    save_linked_project("Lib", make_wrapper_block("FB_Model", "VAR_INPUT p : PVOID; END_VAR", body))
    program = main(
        "a : ARRAY[1..20] OF Lib.FB_Model; x : ARRAY[0..4] OF REAL; i : INT;",
        f"{FILL} FOR i := 1 TO 20 DO a[i](p := {pointer}); END_FOR",
    )
    save_linked_project("App", program, build_task("PlcTask", "MAIN"), references=[render_reference("Lib")])
    result = run_plc_check(cli)
    assert result.rules == [code] and "MAIN.a[2..20].fb" in result.findings[0]["message"]
