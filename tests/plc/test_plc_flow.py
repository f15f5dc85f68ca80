"""Control flow, name resolution and scale. Each program of OVERWRITTEN is valid with § = 4 and invalid with § = 5."""

import pytest

from bmllint.plc.analysis import queries
from corpus.plc_writer import (
    build_action,
    build_gvl,
    build_interface,
    build_method,
    build_pou,
    build_property,
    build_task,
)
from tests.support.plc_projects import (
    BUFFERS,
    FORCE,
    WEAR,
    fill_placeholders,
    main,
    make_model_program,
    make_wrapper_block,
    render_load,
    render_predict,
    run_plc_check,
    save_project,
)

PREDICT = render_predict("n")
VARIABLES = "n : UDINT := 4; b AT %I* : BOOL; k AT %I* : INT; i : INT;"
WRAPPER = make_wrapper_block("FB_Model", "VAR_INPUT n : UDINT := 4; END_VAR", render_load() + PREDICT)
GLOBALS = build_gvl("G", "VAR_GLOBAL n : UDINT := §; END_VAR")


def make_flow_program(body, *members):
    return [make_model_program(VARIABLES, body, *members)]


def make_caller_program(body, *members):
    return [WRAPPER, main("a : FB_Model; b AT %I* : BOOL; p : POINTER TO FB_Model;", body, *members)]


OVERWRITTEN = {
    "both branches": make_flow_program("IF b THEN n := §; ELSE n := §; END_IF " + PREDICT),
    "all arms": make_flow_program("CASE k OF 1: n := §; 2, 3: n := §; ELSE n := §; END_CASE " + PREDICT),
    "other branch returns": make_flow_program("IF b THEN n := §; ELSE n := 4; RETURN; END_IF " + PREDICT),
    "other branch continues": make_flow_program(
        f"WHILE b DO IF k > 0 THEN CONTINUE; ELSE n := §; END_IF {PREDICT} END_WHILE"
    ),
    "REPEAT runs once": make_flow_program("REPEAT n := §; UNTIL b END_REPEAT " + PREDICT),
    "before a jump": make_flow_program("n := §; IF b THEN JMP over; END_IF i := 1; over: " + PREDICT),
    "in a callee": make_flow_program("Setup();" + PREDICT, build_action("Setup", "n := §;")),
    "in a caller": make_flow_program("n := §; Run(); n := 4;", build_method("METHOD Run", PREDICT)),
    "in a setter": make_flow_program(
        "Count := §;" + PREDICT, build_property("PROPERTY Count : UDINT", None, "n := Count;")
    ),
    "before an unrelated call": make_flow_program(
        "n := §; Log();" + PREDICT + "Reset();", build_action("Log", "i := 1;"), build_action("Reset", "n := 4;")
    ),
    "result with an early return": make_flow_program(
        render_predict("Count()"),
        build_method("METHOD Count : UDINT", "Count := 4; IF b THEN Count := §; RETURN; END_IF Count := §;"),
    ),
    "input before the call": make_caller_program("a.n := §; a();"),
    "input before each call": make_caller_program("IF b THEN a.n := §; a(); ELSE a(n := §); END_IF"),
    "input before a call in an action": make_caller_program("a.n := §; Run();", build_action("Run", "a();")),
    "input before a call through a pointer": make_caller_program("p := ADR(a); a.n := §; p^();"),
    "input of an array element": [
        WRAPPER,
        main("a : ARRAY[1..1] OF FB_Model; i : INT;", "FOR i := 1 TO 1 DO a[i].n := §; a[i](); END_FOR"),
    ],
    "before SUPER": [
        WRAPPER,
        build_pou("FUNCTION_BLOCK FB_Force EXTENDS FB_Model", "n := §; SUPER^();"),
        main("a : FB_Force;", "a();"),
    ],
    "in SUPER": [
        build_pou("FUNCTION_BLOCK FB_Base VAR n : UDINT := 4; END_VAR", "n := §;"),
        make_wrapper_block("FB_Model EXTENDS FB_Base", "", "SUPER^();" + render_load() + PREDICT),
        main("a : FB_Model;", "a();"),
    ],
    "global with a leading dot": [GLOBALS, make_model_program("n : UDINT := 4;", render_predict(".n"))],
    "global with a leading dot under an unread base class": [
        GLOBALS,
        make_wrapper_block("FB_Model EXTENDS Vendor.FB_Base", "", render_load() + render_predict(".n")),
    ],
    "real division": make_flow_program(render_predict("TO_UDINT(REAL#15 / 4) + § - 4")),
    "size of a type operand": make_flow_program(render_predict("SIZEOF(ARRAY[1..§] OF REAL) / 4")),
    "everything behind an input that is initially FALSE": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT go : BOOL; END_VAR VAR n : UDINT := 4; END_VAR",
            f"IF go THEN {render_load()} n := §; {PREDICT} END_IF",
        ),
        main("a : FB_Model := (go := FALSE);", "a();"),
    ],
    "trigger that the program only resets": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT go : BOOL; END_VAR",
            render_load() + f"IF go THEN {render_predict('§')} go := FALSE; END_IF",
        ),
        main("a : FB_Model := (go := FALSE);", "a();"),
    ],
    "path selected by an initializer": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT big : BOOL; n : UDINT; END_VAR",
            f"IF big THEN {render_load(WEAR)} ELSE {render_load(FORCE)} END_IF {PREDICT}",
        ),
        main("a : FB_Model := (big := FALSE, n := §); b : FB_Model := (big := TRUE, n := 9);", "a(); b();"),
    ],
}


@pytest.mark.parametrize("name", OVERWRITTEN)
def test_only_the_reaching_value_counts(cli, name):
    save_project(*fill_placeholders(OVERWRITTEN[name], 4))
    assert run_plc_check(cli).findings == []
    save_project(*fill_placeholders(OVERWRITTEN[name], 5))
    result = run_plc_check(cli)
    assert result.rules == ["PLC010"] and "passes 5 inputs" in result.findings[0]["message"]


MAY_BE_RIGHT = {
    "CASE without ELSE": make_flow_program("CASE k OF 1: n := 5; 2: n := 5; END_CASE " + PREDICT),
    "loop that may not run": make_flow_program("WHILE b DO n := 5; END_WHILE " + PREDICT),
    "EXIT before the assignment": make_flow_program(
        "REPEAT IF b THEN EXIT; END_IF n := 5; UNTIL b END_REPEAT " + PREDICT
    ),
    "exception before the assignment": make_flow_program("__TRY i := 1 / k; n := 5; __CATCH ; __ENDTRY " + PREDICT),
    "backward jump": make_flow_program(f"n := 5; again: {PREDICT} n := 4; IF b THEN JMP again; END_IF"),
    "RETURN under IF": make_flow_program("IF b THEN {IF defined(A)} RETURN; {END_IF} ELSE n := 5; END_IF " + PREDICT),
    "callee that returns early": make_flow_program(
        "Setup();" + PREDICT, build_action("Setup", "IF b THEN RETURN; END_IF n := 5;")
    ),
    "callee in a short circuit": make_flow_program(
        "IF b AND_THEN Setup() THEN ; END_IF " + PREDICT, build_method("METHOD Setup : BOOL", "n := 5;")
    ),
    "input after the call": make_caller_program("a(); a.n := 5;"),
    "one call without the input": make_caller_program("IF b THEN a(); END_IF a(n := 5);"),
    "earlier call through a pointer": make_caller_program("p := ADR(a); p^(); a(n := 5);"),
    "member of an unread base class": [
        *fill_placeholders([GLOBALS], 5),
        make_wrapper_block("FB_Model EXTENDS Vendor.FB_Base", "", render_load() + PREDICT),
    ],
    "abstract block without a derived one": [
        make_wrapper_block("ABSTRACT FB_Model", "VAR n : UDINT := 1; END_VAR", render_load() + PREDICT)
    ],
    "value from VAR_CONFIG": [
        build_gvl("Config", "VAR_CONFIG MAIN.a.n : UDINT := 4; END_VAR"),
        WRAPPER,
        main("a : FB_Model := (n := 5);", "a();"),
    ],
}


@pytest.mark.parametrize("name", MAY_BE_RIGHT)
def test_value_that_may_be_right_gives_no_finding(cli, name):
    save_project(*MAY_BE_RIGHT[name])
    assert run_plc_check(cli).findings == []


@pytest.mark.parametrize(
    ("main_body", "severity"),
    [("", "warning"), ("Other();", "error"), ("Old();", "error"), ("Old.Run();", "error"), ("// Old();", "warning")],
)
@pytest.mark.parametrize("is_global", [False, True])
def test_program_that_nothing_calls_gives_a_warning(cli, main_body, severity, is_global):
    declaration = "fb : FB_MllPrediction;"
    save_project(
        build_task("PlcTask", "MAIN"),
        build_gvl("G", f"VAR_GLOBAL {declaration * is_global} END_VAR"),
        main("", main_body),
        build_pou("PROGRAM Other", "Old();"),
        build_pou(
            f"PROGRAM Old VAR {declaration * (not is_global)} {BUFFERS} END_VAR",
            "Run();",
            build_action("Run", render_load() + render_predict("5")),
        ),
    )
    assert [(finding["rule"], finding["severity"]) for finding in run_plc_check(cli).findings] == [("PLC010", severity)]


REGISTRATIONS = {
    "method": "FOR i := 1 TO 250 DO Register(a[i]); END_FOR FOR i := 1 TO count DO items[i].Cycle(); END_FOR",
    "assignment": "FOR i := 1 TO 250 DO items[i] := a[i]; END_FOR FOR i := 1 TO 250 DO items[i].Cycle(); END_FOR",
}


def build_station_project(body):
    return (
        build_interface("INTERFACE I_Cyclic", build_method("METHOD Cycle")),
        make_wrapper_block(
            "FB_Model IMPLEMENTS I_Cyclic", "", "", build_method("METHOD Cycle", render_load() + render_predict("5"))
        ),
        main(
            "a : ARRAY[1..250] OF FB_Model; items : ARRAY[1..250] OF I_Cyclic; i, count : INT;",
            body,
            *[
                build_method(
                    "METHOD Register VAR_INPUT item : I_Cyclic; END_VAR", "count := count + 1; items[count] := item;"
                )
            ]
            * ("Register" in body),
        ),
    )


@pytest.mark.parametrize("name", REGISTRATIONS)
def test_250_instances_behind_interfaces_need_a_fifth_of_the_step_limit(cli, monkeypatch, name):
    monkeypatch.setattr(queries, "MAX_STEPS", queries.MAX_STEPS // 5)
    save_project(*build_station_project(REGISTRATIONS[name]))
    assert run_plc_check(cli).rules == ["PLC010"]
