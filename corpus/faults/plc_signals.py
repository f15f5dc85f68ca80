"""PLC programs with a path of another file type, or with signals in the wrong order or precision."""

from corpus.plc_writer import build_dut, build_project
from corpus.xml_writer import build_trees, render_document

from .plc import _make_program_fault


def generate_faults(net, svr, svc, forest, merged):
    yield "PLC023-path-file-type", _make_program_fault(net, "MlModelFilepath", "sample.xml", "sample.xlm")
    yield "PLC024-path-to-onnx", _make_program_fault(net, "MlModelFilepath", "sample.xml", "sample.onnx")

    swapped = _make_program_fault(net, "pDataInp", "ARRAY[1..2] OF REAL", "ST_Signals")
    members = build_dut("TYPE ST_Signals :\nSTRUCT\n\tfLoad : REAL;\n\tfSpeed : REAL;\nEND_STRUCT\nEND_TYPE")
    files = build_project(("MAIN.TcPOU", swapped.text), members)
    del files["MAIN.TcPOU"]
    files["sample-models/sample.xml"] = net
    files["bmllint.toml"] = '[[models]]\nfiles = ["sample-models/sample.xml"]\ninputs = ["speed", "load"]\n'
    yield "PLC025-member-order", swapped._replace(beside=tuple((f"/{name}", text) for name, text in files.items()))

    # The threshold lies between 0.1 and its nearest fp32 number, 0.10000000149.
    stumps = render_document(build_trees([([0.1000000001, 1, 2], [k, 0, 0], [1, 0, 0], [2, 0, 0]) for k in (0, 1)], 2))
    lreal = "[1..2] OF REAL", "[1..2] OF LREAL", "InpType := ETcMllDataType.E_MLLDT_FP32_REAL"
    fault = _make_program_fault(stumps, "fmtDataInpType", *lreal, "InpType := ETcMllDataType.E_MLLDT_FP64_LREAL")
    vectors = "/sample-models/sample.vectors.csv", "x0,x1,y0\n0.1,0.05,3.0000\n0.05,0.05,2.0000\n0.25,0.25,4.0000\n"
    yield "PLC026-lreal-tree-input", fault._replace(beside=(*fault.beside, vectors))
