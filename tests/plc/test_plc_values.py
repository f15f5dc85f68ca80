"""Constant propagation to call arguments. Each program is valid with § = 4 and invalid with § = 5."""

import re

import pytest

from corpus.plc_writer import (
    build_action,
    build_dut,
    build_gvl,
    build_interface,
    build_method,
    build_pou,
    build_property,
)
from tests.support.plc_projects import (
    BUFFERS,
    FORCE,
    REAL,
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

WRAPPER = make_wrapper_block(
    "FB_Model",
    "VAR_INPUT sFile : STRING(255); n : UDINT; END_VAR",
    render_load("sFile") + render_predict("n"),
)
SETTINGS = build_dut("TYPE ST_Settings : STRUCT sFile : T_MaxString; n : UDINT; END_STRUCT END_TYPE")
TABLE = f"aFiles : ARRAY[1..2] OF STRING := [{FORCE}, {WEAR}]; aCounts : ARRAY[1..2] OF UDINT := [§, 9];"
NAMED = (
    f"nConcurrencyId := 0, nEngineId := 0, pDataOut := ADR(aOut), nDataOutDim := 2, fmtDataOutType := {REAL}, "
    f"PDATAINP:=adr(AIN),NDATAINPDIM:=(* was 1 *)§,fmtDataInpType:=Tc3_MLL.{REAL}"
)
NOISE = """
__TRY a.3 := NOT b.%X1 AND_THEN c[i, j]^.d >= 1.5E-3; __CATCH(e) x S= y; x R= y; __FINALLY ; __ENDTRY
REPEAT t := T#1h2m3.5s + TIME#5ms; d := DT#2026-01-31-12:00:00; UNTIL (k := k + 1) > 16#F_F END_REPEAT;
WHILE TRUE DO EXIT; END_WHILE
CASE e OF E_State.Idle, 3..5, -1: ; E_State.Run: CASE f OF 1: w := "it$"s"; ELSE RETURN; END_CASE ELSE ; END_CASE
fbTimer(IN := , PT := LTIME#1s, Q => , ET => t); Größe := %IX0.1; a := b := TOD#12:00:00; // Maß }
{attribute 'analysis' := '-33'} {warning disable C0371} s := 'a$'b$$$R$N$0A(*';
"""


def make_two_model_block(small_count):
    """A block with one call for a big model, and one for a small model."""
    calls = f"IF big THEN {render_predict('9')} ELSE {render_predict(small_count)} END_IF"
    return make_wrapper_block("FB_Model", "VAR_INPUT s : STRING; big : BOOL; END_VAR", render_load("s") + calls)


PROPAGATED_VALUES = {
    "named arguments": [make_model_program("", f"FB . predict({NAMED});")],
    "based and typed literals": [make_model_program("", render_predict("UDINT#16#0§ + 2#0_0 + INT#-1 + 1"))],
    "arithmetic": [make_model_program("", render_predict("(§ * 7 + 3) / 7 + 9 MOD 3 - MIN(0, 2) + SHL(0, 1)"))],
    "conversions": [
        make_model_program("k : INT := §;", render_predict("TO_UDINT(INT_TO_DINT(k)) + LREAL_TO_UDINT(0.4)"))
    ],
    "sizeof": [make_model_program("a : ARRAY[-1..§ - 2] OF REAL;", render_predict("SIZEOF(a) / SIZEOF(REAL)"))],
    "sizeof an element": [
        make_model_program("a : ARRAY[0..0, 1..§] OF LREAL;", render_predict("SIZEOF(a) / SIZEOF(a[0, 1])"))
    ],
    "sizeof a type": [
        build_dut("TYPE T_Row : ARRAY[1..§] OF REAL; END_TYPE"),
        make_model_program("", render_predict("SIZEOF(T_Row) / 4")),
    ],
    "sizeof with padding": [
        build_dut("TYPE ST_A : STRUCT a : BYTE; b : DINT; c : INT; END_STRUCT END_TYPE"),
        build_dut(
            "{attribute 'pack_mode' := '1'} TYPE ST_B : STRUCT a : BYTE; b : DINT; s : STRING(2); END_STRUCT END_TYPE"
        ),
        make_model_program("", render_predict("SIZEOF(ST_A) - SIZEOF(ST_B) + § - 4")),
    ],
    "enumeration": [
        build_dut("{attribute 'strict'} TYPE E_Signal : (Speed := § - 2, Load, Count) UDINT := Load; END_TYPE"),
        make_model_program("", render_predict("E_Signal.Count")),
    ],
    "unqualified enumeration": [
        build_dut("TYPE E : (cA := §, cB); END_TYPE"),
        make_model_program("e1 : E := cA;", render_predict("e1")),
    ],
    "initial value of an alias": [
        build_dut("TYPE T_N : UDINT(1..20) := §; END_TYPE"),
        make_model_program("n : T_N;", render_predict("n")),
    ],
    "local constant": [
        make_model_program("", render_predict("cN"), sections="VAR CONSTANT cM, cN : UDINT := §; END_VAR")
    ],
    "global": [build_gvl("G", "VAR_GLOBAL n : UDINT := §; END_VAR"), make_model_program("", render_predict("n"))],
    "external": [
        build_gvl("G", "VAR_GLOBAL n : UDINT := §; END_VAR"),
        make_model_program("", render_predict("n"), sections="VAR_EXTERNAL n : UDINT; END_VAR"),
    ],
    "local before global": [
        build_gvl("G", "VAR_GLOBAL n : UDINT := 7; END_VAR"),
        make_model_program("n : UDINT := §;", render_predict("n")),
    ],
    "global set by another program": [
        build_gvl("G", "{attribute 'qualified_only'} VAR_GLOBAL n : UDINT := 1; END_VAR"),
        build_pou("PROGRAM Setup", "g.N := §;"),
        make_model_program("", render_predict("G.n")),
    ],
    "program variable set from outside": [
        build_pou("PROGRAM Setup", "MAIN.n := §;"),
        make_model_program("n : UDINT := 1;", render_predict("n")),
    ],
    "the same name elsewhere": [
        build_pou("PROGRAM Other VAR n : UDINT; END_VAR", "n := 4; MAIN();"),
        make_model_program("n : UDINT := §;", render_predict("n")),
    ],
    "another state": [
        make_model_program(
            "n : UDINT := 1; k : INT;", f"CASE k OF 0: n := §; k := 1; 1: {render_predict('n')} END_CASE"
        )
    ],
    "an action": [
        make_model_program("n : UDINT := 1;", "Setup();" + render_predict("n"), build_action("Setup", "n := §;"))
    ],
    "chained assignment": [make_model_program("n, m : UDINT;", "m := n := §;" + render_predict("m"))],
    "the last assignment": [make_model_program("n : UDINT;", "n := 4; n := §;" + render_predict("n") + "n := 4;")],
    "added to": [make_model_program("n : UDINT;", "n := 2; n := n + § - 2;" + render_predict("n"))],
    "read by standard functions": [
        make_model_program(
            "n : UDINT := §; c : CTU; s : STRING;",
            f"s := UDINT_TO_STRING(n); c(PV := n); MEMSET(ADR(aIn), 0, n); {render_predict('n')}",
        )
    ],
    "passed by value": [
        build_pou(
            "FUNCTION F_Log : BOOL VAR_INPUT k : UDINT; END_VAR VAR_IN_OUT CONSTANT j : UDINT; END_VAR", "k := 4;"
        ),
        make_model_program("n : UDINT := §;", "F_Log(n, n);" + render_predict("n")),
    ],
    "function": [
        build_pou("FUNCTION F_N : UDINT VAR_INPUT k : UDINT; END_VAR", "F_N := k + 1;"),
        make_model_program("", "F_N(3);" + render_predict("F_N(§ - 1)")),
    ],
    "property": [
        make_model_program("", render_predict("Count"), build_property("PROPERTY Count : UDINT", "Count := §;"))
    ],
    "output of a block": [
        build_pou("FUNCTION_BLOCK FB_N VAR_OUTPUT k : UDINT; END_VAR", "k := §;"),
        make_model_program("n : UDINT := 1; f : FB_N;", "f(k => n);" + render_predict("n")),
    ],
    "struct initialiser": [SETTINGS, make_model_program("st : ST_Settings := (n := §);", render_predict("st.n"))],
    "array initialiser": [make_model_program("a : ARRAY[0..3] OF UDINT := [2(1), §, 1];", render_predict("a[2]"))],
    "repetition by a constant": [
        make_model_program(
            "a : ARRAY[1..3] OF UDINT := [cK(§)];",
            render_predict("a[3]"),
            sections="VAR CONSTANT cK : INT := 3; END_VAR",
        )
    ],
    "copied struct": [
        SETTINGS,
        make_model_program("a : ST_Settings := (n := §); b : ST_Settings;", "b := a;" + render_predict("b.n")),
    ],
    "list of globals under its own name": [
        build_gvl(
            "Axes", "VAR_GLOBAL CONSTANT cPer : INT := §; cAll : INT := cPer * Axes.cOne; cOne : INT := 1; END_VAR"
        ),
        make_model_program("", render_predict("INT_TO_UDINT(Axes.cAll)")),
    ],
    "constant of a block": [
        build_pou("FUNCTION_BLOCK FB_Filter VAR CONSTANT cN : UDINT := §; END_VAR"),
        make_model_program("f : FB_Filter;", render_predict("f.cN")),
    ],
    "constant by the name of its block": [
        build_pou("FUNCTION_BLOCK FB_Filter VAR CONSTANT cN : UDINT := §; END_VAR"),
        make_model_program("", render_predict("FB_Filter.cN")),
    ],
    "temporary variable": [
        make_model_program("", "n := §;" + render_predict("n"), sections="VAR_TEMP n : UDINT; END_VAR")
    ],
    "result of the call is used": [
        make_model_program(
            "b : BOOL;", f"b := {render_predict('§')} IF NOT {render_predict('4')[:-1]} THEN RETURN; END_IF"
        )
    ],
    "compared and logged": [
        make_model_program(
            "n : UDINT := §; k : UDINT;",
            "fb.GetInputDim(k); IF k <> n THEN ADSLOGDINT(1, 'n = %d', n); END_IF " + render_predict("n"),
        )
    ],
    "namespaces of standard functions": [
        main(
            f"fb : FB_MllPrediction; s : Tc2_System.T_MaxString := 'force.xml'; {BUFFERS}",
            render_load(r"Tc2_Standard.CONCAT('C:\models\', s)") + render_predict("§"),
        )
    ],
    "path from a function": [
        build_pou(
            "FUNCTION F_Path : STRING(255) VAR_INPUT sName : STRING; END_VAR",
            r"F_Path := CONCAT(CONCAT('C:\models\', sName), '.xml');",
        ),
        main(
            f"a, b : FB_MllPrediction; {BUFFERS}",
            render_load("F_Path('force')", "a")
            + render_load("F_Path(sName := 'wear')", "b")
            + render_predict("§", "a")
            + render_predict("9", "b"),
        ),
    ],
    "path built in steps": [
        main(
            f"fb : FB_MllPrediction; s, sUser : T_MaxString; {BUFFERS}",
            r"s := 'C:\Users\'; s := CONCAT(s, sUser); s := CONCAT(STR1 := s, STR2 := '\models\'); s := CONCAT(s, "
            r"'force.xml');" + render_load("s") + render_predict("§"),
        )
    ],
    "path added to an unknown directory": [
        main(
            f"fb : FB_MllPrediction; s : T_MaxString; f : FB_GetFolder; {BUFFERS}",
            r"f(sFolder => s); s := CONCAT(s, '\force.xml');" + render_load("s") + render_predict("§"),
        )
    ],
    "path built in the parameter": [
        main(
            f"fb : FB_MllPrediction; {BUFFERS}",
            r"fb.stPredictionParameter.MlModelFilepath := 'C:\models\';"
            + render_load("CONCAT(fb.stPredictionParameter.MlModelFilepath, 'force.xml')")
            + render_predict("§"),
        )
    ],
    "path that is looked at": [
        main(
            f"fb : FB_MllPrediction; s : STRING := {FORCE}; o : FB_FileOpen; {BUFFERS}",
            "o(sPathName := s); IF s <> '' AND LEN(s) > 0 THEN " + render_load("s") + " END_IF " + render_predict("§"),
        )
    ],
    "path that is cleared": [
        make_model_program(
            "b : BOOL;",
            "IF b THEN fb.stPredictionParameter.MlModelFilepath := ''; fb.Reset(); END_IF " + render_predict("§"),
        )
    ],
    "parameter struct filled in code": [
        main(
            f"fb : FB_MllPrediction; st : Tc3_MLL.ST_MllPredictionParameters; {BUFFERS}",
            f"st.MlModelFilepath := {FORCE}; fb.stPredictionParameter := st; fb.Configure();" + render_predict("§"),
        )
    ],
    "program with inputs": [
        build_pou(
            f"PROGRAM Model VAR_INPUT s : STRING; n : UDINT; END_VAR VAR fb : FB_MllPrediction; {BUFFERS} END_VAR",
            render_load("s") + render_predict("n"),
        ),
        main("", f"Model(s := {FORCE}, n := §);"),
    ],
    "action of a block called with inputs": [
        make_wrapper_block(
            "FB_Model", "VAR_INPUT n : UDINT; END_VAR", render_load(), build_action("Run", render_predict("n"))
        ),
        main("a : FB_Model;", "a(); a.Run(n := §);"),
    ],
    "default of a method's input": [
        make_model_program(
            "",
            "Run();",
            build_method("METHOD PUBLIC Run : BOOL VAR_INPUT n : UDINT := §; END_VAR", render_predict("n")),
        )
    ],
    "output of a method": [
        make_model_program(
            "n : UDINT;",
            "Count(k => n);" + render_predict("n"),
            build_method("METHOD Count VAR_OUTPUT k : UDINT; END_VAR", "k := §;"),
        )
    ],
    "settings as VAR_IN_OUT": [
        SETTINGS,
        make_wrapper_block(
            "FB_Model",
            "VAR_IN_OUT CONSTANT st : ST_Settings; END_VAR",
            render_load("st.sFile") + render_predict("st.n"),
        ),
        main(
            f"a, b : FB_Model; x : ST_Settings := (sFile := {FORCE}, n := §); y : ST_Settings := (sFile := {WEAR}, "
            f"n := 9);",
            "a(st := x); b(st := y);",
        ),
    ],
    "constant inputs": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT CONSTANT s : STRING; n : UDINT; END_VAR",
            render_load("s") + render_predict("n"),
        ),
        main(f"a : FB_Model := (s := {FORCE}, n := §);", "a();"),
    ],
    "generic constant": [
        build_pou(
            "FUNCTION_BLOCK FB_Model VAR_GENERIC CONSTANT cK : UDINT := 1; END_VAR VAR fb : FB_MllPrediction; aIn : "
            "ARRAY[1..cK] OF REAL; aOut : ARRAY[1..2] OF REAL; END_VAR",
            render_load() + render_predict("§"),
        ),
        main("a : FB_Model<5>;", "a();"),
    ],
    "abstract block": [
        build_pou(
            f"FUNCTION_BLOCK ABSTRACT FB_Base VAR fb : FB_MllPrediction; {BUFFERS} END_VAR",
            "",
            build_method("METHOD Run", render_load("File") + render_predict("THIS^.Count")),
            build_property("PROPERTY ABSTRACT File : STRING", ""),
            build_property("PROPERTY ABSTRACT Count : UDINT", ""),
        ),
        build_pou(
            "FUNCTION_BLOCK FINAL FB_Force EXTENDS FB_Base IMPLEMENTS I_A, Lib.I_B",
            "SUPER^.Run();",
            build_property("PROPERTY File : STRING", f"File := {FORCE};"),
            build_property("PROPERTY Count : UDINT", "Count := §;"),
        ),
        main("a : FB_Force;", "a();"),
    ],
    "default that every call replaces": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT n : UDINT := 4; END_VAR",
            render_load() + "Run();",
            build_method("METHOD Run", render_predict("n")),
        ),
        main("a : FB_Model;", "a(n := §);"),
    ],
    "a call for each kind of model": [
        make_two_model_block("§"),
        main("a, b : FB_Model;", f"a(s := {FORCE}, big := FALSE); b(s := {WEAR}, big := TRUE);"),
    ],
    "two calls behind one input": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT go : BOOL; END_VAR",
            render_load() + f"IF go THEN {render_predict('4')} {render_predict('§', 'THIS^.fb')} END_IF",
        ),
        main("a, b : FB_Model; run : BOOL;", "a(go := run); b(go := FALSE);"),
    ],
    "inherited inputs": [
        WRAPPER,
        build_pou("FUNCTION_BLOCK FB_Logged EXTENDS FB_Model", "SUPER^();"),
        main("a : FB_Logged;", f"a(sFile := {FORCE}, n := §);"),
    ],
    "inputs given to SUPER": [
        WRAPPER,
        build_pou("FUNCTION_BLOCK FB_Force EXTENDS FB_Model", f"SUPER^(sFile := {FORCE}, n := §);"),
        main("a : FB_Force;", "a();"),
    ],
    "array of two dimensions": [
        main(
            f"a : ARRAY[1..2, 0..1] OF FB_MllPrediction; i, j : INT; {TABLE} {BUFFERS}",
            f"FOR i := 1 TO 2 DO FOR j := 0 TO 1 DO {render_load('aFiles[i]', 'a[i, j]')} END_FOR END_FOR "
            f"{render_predict('§', 'a[1, 1]')} {render_predict('9', 'a[2, 0]')}",
        )
    ],
    "array indexed by an enumeration": [
        build_dut("{attribute 'qualified_only'} TYPE E_Kind : (Force := 1, Wear); END_TYPE"),
        main(
            f"a : ARRAY[E_Kind.Force..E_Kind.Wear] OF FB_MllPrediction; {BUFFERS}",
            render_load(FORCE, "a[E_Kind.Force]")
            + render_load(WEAR, "a[E_Kind.Wear]")
            + render_predict("§", "a[E_Kind.Force]")
            + render_predict("9", "a[2]"),
        ),
    ],
    "second call in a loop": [
        main(
            f"a : ARRAY[1..1] OF FB_MllPrediction; i : INT; {BUFFERS}",
            f"FOR i := 1 TO 1 DO {render_load(of='a[i]')} {render_predict('4', 'a[i]')} "
            f"{render_predict('§', 'a[i]')} END_FOR",
        )
    ],
    "array in a WHILE loop": [
        main(
            f"a : ARRAY[1..2] OF FB_MllPrediction; i : INT; {TABLE} {BUFFERS}",
            f"i := 1; WHILE i <= 2 DO {render_load('aFiles[i]', 'a[i]')} {render_predict('aCounts[i]', 'a[i]')} i "
            f":= i + 1; "
            f"END_WHILE",
        )
    ],
    "index as a method's input": [
        main(
            f"a : ARRAY[1..2] OF FB_MllPrediction; i : INT; {TABLE} {BUFFERS}",
            "FOR i := 1 TO 2 DO Run(i); END_FOR",
            build_method(
                "METHOD Run VAR_INPUT k : INT; END_VAR",
                render_load("aFiles[k]", "a[k]") + render_predict("aCounts[k]", "a[k]"),
            ),
        )
    ],
    "instance given to a block": [
        build_pou(
            f"FUNCTION_BLOCK FB_Run VAR_IN_OUT fb : FB_MllPrediction; END_VAR VAR_INPUT n : UDINT; END_VAR VAR "
            f"{BUFFERS} END_VAR",
            render_predict("n"),
        ),
        main(
            "a, b : FB_MllPrediction; x, y : FB_Run;",
            render_load(FORCE, "a") + render_load(WEAR, "b") + "x(fb := a, n := §); y(fb := b, n := 9);",
        ),
    ],
    "reference given to FB_init": [
        build_pou(
            f"FUNCTION_BLOCK FB_Run VAR r : REFERENCE TO FB_MllPrediction; {BUFFERS} END_VAR",
            render_predict("§", "r"),
            build_method(
                "METHOD FB_init : BOOL VAR_INPUT bInitRetains, bInCopyCode : BOOL; m : REFERENCE TO "
                "FB_MllPrediction; END_VAR",
                "r REF= m;",
            ),
        ),
        make_model_program("x : FB_Run(fb);", "x();"),
    ],
    "persistent list beside it": [
        build_gvl(
            "G",
            "VAR_GLOBAL PERSISTENT k : UDINT; END_VAR VAR_GLOBAL {attribute 'OPC.UA.DA' := '1'} n : UDINT := §; x "
            "AT %Q* : INT; END_VAR",
        ),
        make_model_program("", render_predict("G.n")),
    ],
    "a name that starts like a keyword": [
        make_model_program(
            "var_count : UDINT := §; s, r, t, d : UDINT;",
            "IF s = r THEN r := s; END_IF t := d;" + render_predict("var_count"),
        )
    ],
    "a method of the same name": [
        build_pou("FUNCTION_BLOCK FB_Kalman", "", build_method("METHOD Predict VAR_INPUT a, b : UDINT; END_VAR", "")),
        make_model_program(
            "k : FB_Kalman; server : FB_MlSvrPrediction;",
            "k.Predict(1, 2); server.Predict(ADR(aIn), 1, 2);" + render_predict("§"),
        ),
    ],
    "regions and comments": [
        make_model_program(
            "", "{region 'don't'} (* a (* b *) // *) // (* \n/// it's\n" + render_predict("§") + "{endregion}"
        )
    ],
    "a text of several lines": [make_model_program("s : STRING := 'one\ntwo';", render_predict("§"))],
    "all other syntax": [make_model_program("", NOISE + render_predict("§") + NOISE)],
    "escaped text in place of CDATA": [
        (name, text.replace("<ST><![CDATA[", "<ST>").replace("]]></ST>", "</ST>"))
        for name, text in [make_model_program("", f"IF 1 &lt;&gt; 2 THEN {render_predict('§')} END_IF")]
    ],
    "initialised instance": [
        main(
            f"fb : Tc3_MLL.FB_MllPrediction := (stPredictionParameter := (MlModelFilepath := {FORCE})); {BUFFERS}",
            "fb.Configure();" + render_predict("§"),
        )
    ],
    "whole parameter struct": [
        main(
            f"fb : FB_MllPrediction; st : ST_MllPredictionParameters := (MlModelFilepath := {FORCE}); {BUFFERS}",
            "fb(stPredictionParameter := st); fb.Configure();" + render_predict("§"),
        )
    ],
    "global instance": [
        build_gvl("G", "VAR_GLOBAL fb : FB_MllPrediction; END_VAR"),
        build_pou("PROGRAM Loader", render_load(of="G.FB")),
        main(BUFFERS, render_predict("§")),
    ],
    "instance in a struct": [
        build_dut("TYPE ST_Axis : STRUCT fb : FB_MllPrediction; END_STRUCT END_TYPE"),
        main(f"st : ST_Axis; {BUFFERS}", render_load(of="st.fb") + render_predict("§", "st.fb")),
    ],
    "alias of the block": [
        build_dut("TYPE T_Model : FB_MllPrediction; END_TYPE"),
        main(f"fb : T_Model; {BUFFERS}", render_load() + render_predict("§")),
    ],
    "instance of a method": [
        build_pou(
            "FUNCTION_BLOCK FB_A",
            "",
            build_method(
                f"METHOD Run VAR_INST fb : FB_MllPrediction; END_VAR VAR {BUFFERS} END_VAR",
                render_load() + render_predict("§"),
            ),
        ),
        main("a : FB_A;", "a.Run();"),
    ],
    "static instance": [
        build_pou(
            f"FUNCTION F : BOOL VAR_STAT fb : FB_MllPrediction; {BUFFERS} END_VAR",
            render_load() + render_predict("§"),
        ),
        main("", "F();"),
    ],
    "block without an instance": [make_wrapper_block("FB_Model", "", render_load() + render_predict("§"))],
    "block that extends the library's": [
        build_pou(
            f"FUNCTION_BLOCK FB_Model EXTENDS FB_MllPrediction VAR {BUFFERS} END_VAR",
            f"stPredictionParameter.MlModelFilepath := {FORCE}; Configure();" + render_predict("§", "SUPER^"),
        ),
        main("a : FB_Model;", "a();"),
    ],
    "array of instances": [
        main(
            f"a : ARRAY[1..2] OF FB_MllPrediction; i : INT; {TABLE} {BUFFERS}",
            f"FOR i := 1 TO 2 DO {render_load('aFiles[i]', 'a[i]')} {render_predict('aCounts[i]', 'a[i]')} END_FOR",
        )
    ],
    "array of instances, one by one": [
        main(
            f"a : ARRAY[0..1] OF FB_MllPrediction; {BUFFERS}",
            render_load(FORCE, "a[0]")
            + render_load(WEAR, "a[1]")
            + render_predict("§", "a[0]")
            + render_predict("9", "a[1]"),
        )
    ],
    "array with shifted counter": [
        main(
            f"a : ARRAY[0..1] OF FB_MllPrediction; i : INT; s : STRING; {TABLE} {BUFFERS}",
            f"FOR i := 2 TO 1 BY -1 DO s := aFiles[i]; {render_load('s', 'a[i - 1]')} END_FOR FOR i := 0 TO 1 DO "
            f"{render_predict('aCounts[i + 1]', 'a[i]')} END_FOR",
        )
    ],
    "array loaded over several cycles": [
        main(
            f"a : ARRAY[1..2] OF FB_MllPrediction; k : INT := 1; {TABLE} {BUFFERS}",
            f"{render_load('aFiles[k]', 'a[k]')} k := k + 1; {render_predict('§', 'a[1]')} "
            f"{render_predict('9', 'a[2]')}",
        )
    ],
    "path chosen by the counter": [
        main(
            f"a : ARRAY[1..2] OF FB_MllPrediction; i : INT; s : STRING; {BUFFERS}",
            f"FOR i := 1 TO 2 DO CASE i OF 1: s := {FORCE}; 2: s := {WEAR}; END_CASE {render_load('s', 'a[i]')} "
            f"END_FOR "
            f"{render_predict('§', 'a[1]')} {render_predict('9', 'a[2]')}",
        )
    ],
    "one variable for two paths": [
        main(
            f"a, b : FB_MllPrediction; s : STRING; {BUFFERS}",
            f"s := {FORCE}; {render_load('s', 'a')} s := {WEAR}; {render_load('s', 'b')} {render_predict('§', 'a')} "
            f"{render_predict('9', 'b')}",
        )
    ],
    "inputs of a block": [WRAPPER, main("a, b : FB_Model;", f"a(sFile := {FORCE}, n := §); b({WEAR}, 9);")],
    "inputs set before the call": [WRAPPER, main("a : FB_Model;", f"a.sFile := {FORCE}; a.n := §; a();")],
    "inputs in the declaration": [
        WRAPPER,
        main(f"a : FB_Model := (sFile := {FORCE}, n := §); b : FB_Model := (sFile := {WEAR}, n := 9);", "a(); b();"),
    ],
    "array of blocks": [
        WRAPPER,
        main(
            f"a : ARRAY[1..2] OF FB_Model; i : INT; {TABLE}",
            "FOR i := 1 TO 2 DO a[i](sFile := aFiles[i], n := aCounts[i]); END_FOR",
        ),
    ],
    "initialised array of blocks": [
        WRAPPER,
        main(f"a : ARRAY[1..2] OF FB_Model := [(sFile := {FORCE}, n := §), (sFile := {WEAR}, n := 9)];"),
    ],
    "defaults of inputs": [
        make_wrapper_block(
            "FB_Model",
            f"VAR_INPUT sFile : STRING := {FORCE}; n : UDINT := §; END_VAR",
            render_load("sFile") + render_predict("n"),
        ),
        main("a, b : FB_Model;", f"a(); b(sFile := {WEAR}, n := 9);"),
    ],
    "block in a block": [
        WRAPPER,
        build_pou(
            "FUNCTION_BLOCK FB_Axis VAR_INPUT s : STRING; k : UDINT; END_VAR VAR m : FB_Model; END_VAR",
            "THIS^.m(sFile := s, n := k + 1);",
        ),
        main("a, b : FB_Axis;", f"a(s := {FORCE}, k := § - 1); b(s := {WEAR}, k := 8);"),
    ],
    "struct as an input": [
        SETTINGS,
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT st : ST_Settings; END_VAR",
            render_load("st.sFile") + render_predict("st.n"),
        ),
        build_gvl(
            "G",
            f"VAR_GLOBAL CONSTANT c : ARRAY[1..2] OF ST_Settings := [(sFile := {FORCE}, n := §), (sFile := {WEAR}, "
            f"n := 9)]; END_VAR",
        ),
        main("a, b : FB_Model;", "a(st := G.c[1]); b(st := G.c[2]);"),
    ],
    "inputs of methods": [
        make_wrapper_block(
            "FB_Model",
            "VAR n : UDINT; END_VAR",
            "",
            build_method("METHOD Init VAR_INPUT s : STRING; n : UDINT; END_VAR", render_load("s") + "THIS^.n := n;"),
            build_method("METHOD Run", render_predict("n", "THIS^.fb")),
        ),
        main("a, b : FB_Model;", f"a.Init({FORCE}, §); b.Init(n := 9, s := {WEAR}); a.Run(); b.Run();"),
    ],
    "methods that only some instances call": [
        make_wrapper_block(
            "FB_Model",
            "",
            "",
            build_method("METHOD Force", render_load(FORCE) + render_predict("§")),
            build_method("METHOD Wear", render_load(WEAR) + render_predict("9")),
        ),
        main("a, b : FB_Model;", "a.Force(); b.Wear();"),
    ],
    "two callers of a method": [
        make_model_program(
            "", "Run(4); Run(§);", build_method("METHOD Run VAR_INPUT n : UDINT; END_VAR", render_predict("n"))
        )
    ],
    "FB_init": [
        make_wrapper_block(
            "FB_Model",
            "VAR n : UDINT := 4; END_VAR",
            render_predict("n"),
            build_method(
                "METHOD FB_init : BOOL VAR_INPUT bInitRetains, bInCopyCode : BOOL; s : STRING; k : UDINT; END_VAR",
                render_load("s") + "n := k;",
            ),
        ),
        main(f"a : FB_Model({FORCE}, §); b : ARRAY[1..2] OF FB_Model[(s := {WEAR}, k := 9), ({FORCE}, 4)];"),
    ],
    "setters": [
        make_wrapper_block(
            "FB_Model",
            "VAR n : UDINT := 1; END_VAR",
            render_predict("n"),
            build_property("PROPERTY File : STRING", None, render_load("File")),
            build_property("PROPERTY Count : UDINT", "Count := n;", "n := Count;"),
        ),
        main(f"a : FB_Model; b : FB_Model := (File := {WEAR}, Count := 9);", f"a.File := {FORCE}; a.Count := §;"),
    ],
    "overridden methods": [
        make_wrapper_block(
            "FB_Base",
            "",
            "Load();" + render_predict("Count()"),
            build_method("METHOD Load", render_load(WEAR)),
            build_method("METHOD Count : UDINT", "Count := 9;"),
        ),
        build_pou(
            "FUNCTION_BLOCK FB_Force EXTENDS FB_Base",
            "SUPER^();",
            build_method("METHOD Load", render_load(FORCE)),
            build_method("METHOD Count : UDINT", "Count := §;"),
        ),
        main("a : FB_Force; b : FB_Base;", "a(); b();"),
    ],
    "interface": [
        build_interface("INTERFACE I_Model", build_method("METHOD Run VAR_INPUT n : UDINT; END_VAR")),
        make_wrapper_block(
            "FB_Model IMPLEMENTS I_Model",
            "",
            render_load(),
            build_method("METHOD Run VAR_INPUT n : UDINT; END_VAR", render_predict("n")),
        ),
        build_gvl("G", "VAR_GLOBAL model : I_Model; END_VAR"),
        build_pou("PROGRAM User", "IF model <> 0 THEN model.Run(§); END_IF"),
        main("a : FB_Model;", "model := a; a();"),
    ],
    "kind of model as an input": [
        build_dut("TYPE E_Kind : (Force, Wear); END_TYPE"),
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT e : E_Kind; n : UDINT; END_VAR",
            f"IF e = E_Kind.Force THEN {render_load(FORCE)} ELSE {render_load(WEAR)} END_IF {render_predict('n')}",
        ),
        main("a, b : FB_Model;", "a(e := E_Kind.Force, n := §); b(e := E_Kind.Wear, n := 9);"),
    ],
    "instance as VAR_IN_OUT": [
        build_pou(
            f"FUNCTION F_Run : BOOL VAR_INPUT s : STRING; n : UDINT; END_VAR VAR_IN_OUT fb : FB_MllPrediction; "
            f"END_VAR VAR {BUFFERS} END_VAR",
            render_load("s") + render_predict("n"),
        ),
        main("a, b : FB_MllPrediction;", f"F_Run({FORCE}, §, a); F_Run(fb := b, s := {WEAR}, n := 9);"),
    ],
    "reference to the instance": [
        make_model_program("r : REFERENCE TO FB_MllPrediction;", "r REF= fb;" + render_predict("§", "r"))
    ],
    "pointer to the instance": [
        make_model_program("p : POINTER TO FB_MllPrediction := ADR(fb);", render_predict("§", "p^"))
    ],
    "array of any length": [
        make_wrapper_block(
            "FB_Model",
            "VAR_IN_OUT a : ARRAY[*] OF REAL; END_VAR",
            render_load() + render_predict("DINT_TO_UDINT(UPPER_BOUND(a, 1) - LOWER_BOUND(a, 1) + 1)", data="ADR(a)"),
        ),
        main("m : FB_Model; x : ARRAY[1..§] OF REAL;", "m(a := x);"),
    ],
    "code that a constant switches off": [
        make_model_program(
            "",
            f"IF cOld THEN {render_predict('3')} ELSE {render_predict('§')} END_IF",
            sections="VAR CONSTANT cOld : BOOL := FALSE; END_VAR",
        )
    ],
    "code that the operator switches on": [
        make_model_program("bRun : BOOL := FALSE;", f"IF bRun THEN {render_predict('§')} END_IF")
    ],
    "beside code under IF": [
        make_model_program("n : UDINT := §; k : UDINT;", "{IF defined(DEBUG)} k := n; {END_IF}" + render_predict("n"))
    ],
    "beside a broken file": [
        ("Broken.TcPOU", "<TcPlcObject><POU"),
        build_pou("PROGRAM Odd", "MAIN() ? (("),
        make_model_program("", render_predict("§")),
    ],
}


@pytest.mark.parametrize("name", PROPAGATED_VALUES)
def test_count_is_propagated(cli, name):
    save_project(*fill_placeholders(PROPAGATED_VALUES[name], 4))
    right = run_plc_check(cli)
    assert right.findings == []
    assert "checked against the calls of" in right.text and "nDataInpDim" not in right.text
    save_project(*fill_placeholders(PROPAGATED_VALUES[name], 5))
    wrong = run_plc_check(cli)
    assert wrong.rules == ["PLC010"]
    assert re.search(r"passes 5 (or 1 )?inputs, but models.force.xml takes 4", wrong.findings[0]["message"])


CHANGER = build_pou("FUNCTION F_Set : BOOL VAR_IN_OUT k : UDINT; END_VAR", "k := 4;")
GRAPHICAL = '<NWL><XmlArchive><v n="Operand">"{}"</v></XmlArchive></NWL>'


def make_count_program(variables, body="", *members, sections=""):
    return make_model_program(variables, body + "\n" + render_predict("n"), *members, sections=sections)


# Each key is the reason that the summary must give.
UNKNOWN_VALUES = {
    "nothing in the source sets": [make_count_program("n : UDINT;")],
    "is mapped to I/O": [make_count_program("n AT %I* : UDINT := 1;")],
    "is persistent": [make_count_program("", sections="VAR RETAIN PERSISTENT n : UDINT := 1; END_VAR")],
    "a is persistent": [
        make_wrapper_block("FB_Model", "VAR_INPUT n : UDINT := 1; END_VAR", render_load() + render_predict("n")),
        main(sections="VAR PERSISTENT a : FB_Model; END_VAR"),
    ],
    "is set from outside": [make_count_program("{attribute 'TcInitSymbol'} n : UDINT := 1;")],
    "has its address taken": [make_count_program("n : UDINT := 1; p : POINTER TO UDINT := ADR(n);")],
    "st has its address taken": [
        SETTINGS,
        make_model_program("st : ST_Settings := (n := 1);", "MEMCPY(ADR(st), 0, 9);" + render_predict("st.n")),
    ],
    "a[0] has its address taken": [
        make_model_program("a : ARRAY[0..1] OF UDINT := [1, 1];", "F_Read(ADR(a[0]));" + render_predict("a[1]"))
    ],
    "has a reference to it": [make_count_program("n : UDINT := 1; r : REFERENCE TO UDINT;", "r REF= n; r := 4;")],
    "n has a reference to it": [make_count_program("n : UDINT := 1; r : REFERENCE TO UDINT REF= n;")],
    "by reference to F_Set": [CHANGER, make_count_program("n : UDINT := 1;", "F_Set(k := n);")],
    "passed to fb.GetInputDim": [make_count_program("n : UDINT := 1;", "fb.GetInputDim(nInputDim := n);")],
    "by reference to f": [
        build_pou("FUNCTION_BLOCK FB_S VAR_INPUT k : REFERENCE TO UDINT; END_VAR"),
        make_count_program("n : UDINT := 1; f : FB_S;", "f(k := n);"),
    ],
    "by reference to FB_init": [
        build_pou(
            "FUNCTION_BLOCK FB_S",
            "",
            build_method(
                "METHOD FB_init VAR_INPUT bInitRetains, bInCopyCode : BOOL; k : REFERENCE TO UDINT; END_VAR", ""
            ),
        ),
        make_count_program("n : UDINT := 1; f : FB_S(n);"),
    ],
    "passed to F_Library": [make_count_program("n : UDINT := 1;", "F_Library(n);")],
    "f is not in the project": [make_count_program("n : UDINT := 1; f : FB_Library;", "f(nCount => n);")],
    "a value in MAIN": [make_count_program("n : UDINT := 1;", "n.2 := TRUE;")],
    "has a library's type": [
        make_count_program("n : UDINT := 1; f : FB_Library;", "IF f.bDone THEN n := f.nCount; END_IF")
    ],
    "is not declared": [make_model_program("", render_predict("Parameters.cCount"))],
    "depends on itself": [make_count_program("n : UDINT := 1;", "n := n + 1;")],
    "part of a union": [
        build_dut("TYPE U : UNION n : UDINT; w : WORD; END_UNION END_TYPE"),
        make_model_program("u1 : U;", "u1.n := 1; u1.w := 4;" + render_predict("u1.n")),
    ],
    "set in code under {IF}": [make_count_program("n : UDINT := 1;", "{IF defined(BIG)} n := 5; {END_IF}")],
    "declared under {IF}": [make_count_program("{IF defined(BIG)} n : UDINT := 5; {ELSE} n : UDINT := 4; {END_IF}")],
    "a call of MAIN.fb in code under {IF}": [
        make_model_program("", "{IF defined(BIG)}" + render_predict("5") + "{END_IF}")
    ],
    "MAIN.fb in code under {IF}": [make_model_program("", render_predict("{IF defined(BIG)} 5 + {END_IF} 1"))],
    "a call of Predict in a statement": [
        make_model_program("", render_predict("{IF defined(BIG)} 5 {ELSE} 4 {END_IF}"))
    ],
    "used in the graphical body": [
        make_count_program("n : UDINT := 1;", "", build_action("Setup", GRAPHICAL.format("n")))
    ],
    "a call of Predict in the graphical body": [
        make_model_program("", "", build_action("Run", GRAPHICAL.format("fb.Predict")))
    ],
    "MAIN.a is used in the graphical": [
        WRAPPER,
        main(f"a : FB_Model := (sFile := {FORCE}, n := 1);", GRAPHICAL.format("a")),
    ],
    "statement of MAIN that cannot be read": [make_count_program("n : UDINT := 1;", "n ?= 4;")],
    "what calls MAIN.Run": [
        make_model_program("", "", build_method("METHOD Run VAR_INPUT n : UDINT := 1; END_VAR", render_predict("n")))
    ],
    "a call of Predict in MAIN": [
        make_model_program(
            "p : POINTER TO FB_MllPrediction;", "p := __NEW(FB_MllPrediction);" + render_predict("5", "p^")
        )
    ],
    "may be set through a pointer": [
        WRAPPER,
        build_pou("PROGRAM User VAR p : POINTER TO FB_Model; END_VAR", "p^.n := 4;"),
        main(f"a : FB_Model := (sFile := {FORCE}, n := 1);", "F_Register(ADR(a));"),
    ],
}


@pytest.mark.parametrize("reason", UNKNOWN_VALUES)
def test_unknown_value_is_reported_as_unchecked(cli, reason):
    save_project(*UNKNOWN_VALUES[reason])
    result = run_plc_check(cli)
    assert result.findings == []
    assert reason in result.text


MAY_FIT = {
    "either arm": [make_count_program("n : UDINT; b : BOOL;", "n := 3; IF b THEN n := 4; END_IF")],
    "later in a loop": [
        make_model_program("n : UDINT; i : INT;", f"n := 3; FOR i := 1 TO 2 DO {render_predict('n')} n := 4; END_FOR")
    ],
    "a method in between": [make_count_program("n : UDINT;", "n := 3; Fix();", build_method("METHOD Fix", "n := 4;"))],
    "a jump": [make_count_program("n : UDINT := 4; b : BOOL;", "IF b THEN JMP over; END_IF n := 3; over: ")],
    "a counter": [make_model_program("n : UDINT;", f"FOR n := 1 TO 4 DO {render_predict('n')} END_FOR")],
    "any element": [make_model_program("a : ARRAY[1..2] OF UDINT := [3, 4]; k : INT := 1;", render_predict("a[k]"))],
    "a property in between": [
        make_count_program(
            "n : UDINT;", "n := 3; Count := 4;", build_property("PROPERTY Count : UDINT", None, "n := Count;")
        )
    ],
    "a method before the first call": [
        make_wrapper_block(
            "FB_Model",
            "VAR_INPUT n : UDINT := 4; END_VAR",
            "",
            build_method("METHOD Run", render_load() + render_predict("n")),
        ),
        main("a : FB_Model;", "a.Run(); a(n := 3);"),
    ],
    "an index that follows the state": [
        main(
            f"a : ARRAY[1..2] OF FB_MllPrediction; k, state : INT; {BUFFERS}",
            f"{render_load(FORCE, 'a[1]')} {render_load(WEAR, 'a[2]')} CASE state OF 0: k := 1; 1: "
            f"{render_predict('4', 'a[k]')} 2: k := "
            f"2; 3: {render_predict('9', 'a[k]')} END_CASE",
        )
    ],
    "a table of kinds": [
        main(
            f"a : ARRAY[1..2] OF FB_MllPrediction; i : INT; small : ARRAY[1..2] OF BOOL := [TRUE, FALSE]; {BUFFERS}",
            f"{render_load(FORCE, 'a[1]')} {render_load(WEAR, 'a[2]')} FOR i := 1 TO 2 DO IF small[i] THEN "
            f"{render_predict('4', 'a[i]')} "
            f"ELSE {render_predict('9', 'a[i]')} END_IF END_FOR",
        )
    ],
    "a pointer to either instance": [
        main(
            f"a, b : FB_MllPrediction; p : POINTER TO FB_MllPrediction; k : INT; {BUFFERS}",
            f"{render_load(FORCE, 'a')} {render_load(WEAR, 'b')} CASE k OF 0: p := ADR(a); 1: "
            f"{render_predict('4', 'p^')} 2: p := "
            f"ADR(b); 3: {render_predict('9', 'p^')} END_CASE",
        )
    ],
    "one path variable for two instances in turn": [
        main(
            f"a, b : FB_MllPrediction; s : STRING; k : INT; {BUFFERS}",
            f"CASE k OF 0: s := {FORCE}; 1: {render_load('s', 'a')} 2: s := {WEAR}; 3: {render_load('s', 'b')} "
            f"END_CASE "
            f"{render_predict('4', 'a')} {render_predict('9', 'b')}",
        )
    ],
    "a loader for two instances": [
        build_pou(
            "FUNCTION_BLOCK FB_Loader VAR_INPUT s : STRING; END_VAR VAR_IN_OUT fb : FB_MllPrediction; END_VAR",
            render_load("s"),
        ),
        main(
            f"a, b : FB_MllPrediction; loader : FB_Loader; {BUFFERS}",
            f"loader(s := {FORCE}, fb := a); loader(s := {WEAR}, fb := b); {render_predict('4', 'a')} "
            f"{render_predict('9', 'b')}",
        ),
    ],
    "a table of models with an index of its own": [
        main(
            f"a : ARRAY[0..1] OF FB_MllPrediction; i, j : INT; {TABLE.replace('§', '4')} {BUFFERS}",
            f"FOR i := 0 TO 1 DO j := i + 1; {render_load('aFiles[j]', 'a[i]')} END_FOR {render_predict('4', 'a[0]')} "
            f"{render_predict('9', 'a[1]')}",
        )
    ],
    "a kind of model from a variable": [
        make_two_model_block("4"),
        main(
            "a, b : FB_Model; no : BOOL := FALSE; yes : BOOL := TRUE;",
            f"a(s := {FORCE}, big := no); b(s := {WEAR}, big := yes);",
        ),
    ],
    "a kind of model that is left out": [
        make_two_model_block("4"),
        main("a, b : FB_Model;", f"a(s := {FORCE}); b(s := {WEAR}, big := TRUE);"),
    ],
    "a call for each count of the model": [
        make_model_program(
            "k : UDINT;",
            f"fb.GetInputDim(k); CASE k OF 4: {render_predict('4')} 9: {render_predict('9')} END_CASE",
        )
    ],
    "a selection": [make_model_program("b : BOOL;", render_predict("SEL(b, 3, 4)"))],
}


@pytest.mark.parametrize("name", MAY_FIT)
def test_one_matching_value_is_sufficient(cli, name):
    save_project(*MAY_FIT[name])
    assert run_plc_check(cli).findings == []
