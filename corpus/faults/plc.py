"""PLC programs that do not fit their models. Each is a directory with a project and a model."""

from corpus.plc_writer import build_dut, build_pou, build_project, build_task

from .fault import Fault

_DECLARATION = """PROGRAM MAIN
VAR
\tfbModel : FB_MllPrediction;
\tsPath : STRING := 'C:\\sample-models\\sample.xml';
\taIn : ARRAY[1..2] OF REAL;
\tfOut : REAL;
\tfGain : LREAL;
\tsPlant : STRING(2);
END_VAR"""
_BODY = """fbModel.stPredictionParameter.MlModelFilepath := sPath;
fbModel.Configure();
fbModel.Predict(
\tpDataInp := ADR(aIn),
\tnDataInpDim := 2,
\tfmtDataInpType := ETcMllDataType.E_MLLDT_FP32_REAL,
\tpDataOut := ADR(fOut),
\tnDataOutDim := 1,
\tfmtDataOutType := ETcMllDataType.E_MLLDT_FP32_REAL,
\tnEngineId := 0,
\tnConcurrencyId := 0);"""


def _make_program_fault(model, at, *edits, model_path="/sample-models/sample.xml", other_files=()):
    files = build_project(build_pou(_DECLARATION, _BODY), *other_files)
    text = files.pop("MAIN.TcPOU")
    for old, new in zip(edits[::2], edits[1::2]):
        assert old in text, old
        text = text.replace(old, new)
    return Fault(
        text,
        at,
        (),
        (*((f"/{name}", content) for name, content in files.items()), (model_path, model)),
        "",
        "/MAIN.TcPOU",
    )


def generate_faults(net, svr, svc, forest, merged):
    def make_getter_fault(call):
        return _make_program_fault(
            net, "GetCustom", "Configure();", f"Configure();\r\nfbModel.GetCustomAttribute_{call};"
        )

    yield "PLC010-call-dimensions", _make_program_fault(net, "nDataInpDim", "nDataInpDim := 2", "nDataInpDim := 1")
    yield "PLC011-buffer-too-short", _make_program_fault(net, "pDataInp", "ADR(aIn)", "ADR(aIn[2])")
    yield "PLC012-buffer-type", _make_program_fault(net, "pDataInp", "OF REAL", "OF LREAL")
    integers = "OF REAL", "OF INT", "InpType := ETcMllDataType.E_MLLDT_FP32_REAL", "InpType := E_MLLDT_INT16_INT"
    yield "PLC013-call-data-type", _make_program_fault(forest, "fmtDataInpType", *integers)
    yield "PLC014-call-engine", _make_program_fault(merged, "nEngineId", "nEngineId := 0", "nEngineId := 2")
    yield (
        "PLC015-call-concurrency",
        _make_program_fault(net, "nConcurrencyId", "nConcurrencyId := 0", "nConcurrencyId := 1"),
    )
    yield "PLC016-call-attribute", make_getter_fault("fp64('Line/Gain', fGain)")
    yield "PLC017-call-attribute-type", make_getter_fault("fp64('Line/Plant', fGain)")
    yield "PLC018-call-attribute-size", make_getter_fault("str('Line/Plant', sPlant)")
    yield "PLC019-path-cut", _make_program_fault(net, "MlModelFilepath", "sPath : STRING", "sPath : STRING(20)")
    renamed = "sample-models\\sample", "deployed\\friction_v2"
    yield (
        "PLC020-model-missing",
        _make_program_fault(net, "MlModelFilepath", *renamed, model_path="/deployed/friction.xml"),
    )
    yield (
        "PLC021-model-elsewhere",
        _make_program_fault(net, "MlModelFilepath", "sample-models\\sample", "Recipes\\current"),
    )
    yield "PLC030-never-configured", _make_program_fault(net, "fbModel.Predict", "fbModel.Configure();", "")
    temporary = "\tfbModel :", "END_VAR VAR_TEMP fbModel :", "\tsPath :", "END_VAR VAR sPath :"
    yield "PLC031-temporary-instance", _make_program_fault(net, "fbModel.Predict", *temporary)
    tasks = [build_task("PlcTask", "MAIN"), build_task("FastTask", "MAIN")]
    yield "PLC032-shared-concurrency-id", _make_program_fault(net, "nConcurrencyId", other_files=tasks)
    sample = build_dut("TYPE ST_Sample : STRUCT aIn : ARRAY[1..1] OF REAL; fLimit : REAL; END_STRUCT END_TYPE")
    member = "aIn : ARRAY[1..2] OF REAL", "stSample : ST_Sample", "ADR(aIn)", "ADR(stSample.aIn)"
    yield "PLC033-buffer-crosses-member", _make_program_fault(net, "pDataInp", *member, other_files=[sample])
    pointer = "aIn : ARRAY[1..2] OF REAL", "pIn : POINTER TO REAL", "ADR(aIn)"
    yield "PLC034-address-of-pointer", _make_program_fault(net, "pDataInp", *pointer, "ADR(pIn)")
    yield "PLC035-null-buffer", _make_program_fault(net, "pDataInp", *pointer, "pIn")
    shifted = "ARRAY[1..2]", "ARRAY[0..2]", "Configure();", "Configure();\r\naIn[1] := 0.5;\r\naIn[2] := 1.5;"
    yield "PLC036-input-never-assigned", _make_program_fault(net, "pDataInp", *shifted)
    conflict = "sample.xml", "disputed.xml", "\tnEngineId", "<<<<<<< HEAD\r\n\tnEngineId"
    yield (
        "PLC022-unreadable-source",
        _make_program_fault(net, "<<<<<<<", *conflict, model_path="/sample-models/disputed.xml"),
    )
