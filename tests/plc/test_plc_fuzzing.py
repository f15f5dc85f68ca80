"""A few seeds of tests/support/plc_fuzzer.py, and the documented limits."""

import random
from collections import Counter

import pytest

from corpus.plc_writer import build_dut, build_method, build_pou
from tests.support.plc_fuzzer import fuzz_mutations, fuzz_values
from tests.support.plc_projects import (
    BUFFERS,
    main,
    make_model_program,
    render_load,
    render_predict,
    run_plc_check,
    save_project,
)


@pytest.mark.parametrize("test", [fuzz_mutations, fuzz_values])
def test_random_programs(tmp_path, test):
    counts = Counter()
    for seed in range(25):
        test(random.Random(seed), tmp_path, counts)
    assert len(+counts) == 2  # both outcomes occurred


OVER_LIMIT_SOURCES = {
    "limit of 5 MB": [make_model_program("", render_predict() + " " * 5_000_000)],
    "50 levels": [make_model_program("", "IF TRUE THEN " * 60 + render_predict() + " END_IF" * 60)],
    "too large": [main(f"{', '.join(f'a{k}' for k in range(1100))} : FB_MllPrediction;", render_load(of="a1"))],
    "too deeply": [make_model_program("", render_predict("0 + " * 5000 + "4"))],
    "DOCTYPE": [
        (name, text.replace("<TcPlcObject", "<!DOCTYPE a><TcPlcObject"))
        for name, text in [make_model_program("", render_predict())]
    ],
}


@pytest.mark.parametrize("message_fragment", OVER_LIMIT_SOURCES)
def test_source_over_a_limit_is_a_warning(cli, message_fragment):
    save_project(*OVER_LIMIT_SOURCES[message_fragment])
    (finding,) = run_plc_check(cli).findings
    assert finding["rule"] == "PLC022" and message_fragment in finding["message"]


CYCLIC_SOURCES = {
    "constants": [
        make_model_program("", render_predict("a"), sections="VAR CONSTANT a : UDINT := b; b : UDINT := a; END_VAR")
    ],
    "aliases": [
        build_dut("TYPE A : B; END_TYPE"),
        build_dut("TYPE B : A; END_TYPE"),
        make_model_program("x : A;", render_predict(data="ADR(x)")),
    ],
    "a struct": [
        build_dut("TYPE S : STRUCT s : S; END_STRUCT END_TYPE"),
        make_model_program("x : S;", render_predict("SIZEOF(x)")),
    ],
    "a method": [
        make_model_program(
            "", render_predict("F(1)"), build_method("METHOD F : UDINT VAR_INPUT k : UDINT; END_VAR", "F := F(k + 1);")
        )
    ],
    "blocks": [
        build_pou(
            f"FUNCTION_BLOCK A EXTENDS B VAR fb : FB_MllPrediction; again : A; {BUFFERS} END_VAR",
            render_load() + render_predict(),
        ),
        build_pou("FUNCTION_BLOCK B EXTENDS A"),
    ],
}


@pytest.mark.parametrize("name", CYCLIC_SOURCES)
def test_cyclic_definitions_terminate(cli, name):
    save_project(*CYCLIC_SOURCES[name])
    assert run_plc_check(cli).findings == []
