"""Violated contracts and incomplete checks."""

from .fault import Fault, make_contract_fault


def generate_faults(net, svr, svc, forest, merged):
    yield "PLC001-contract-family", make_contract_fault(net, 'family = "svm"', "modelName=")
    yield "PLC002-contract-dimensions", make_contract_fault(net, "inputs = 3", "<Configuration")
    yield "PLC003-contract-engines", make_contract_fault(merged, 'engines = ["left", "middle"]', "<Engine1")
    yield "PLC004-contract-attributes", make_contract_fault(net, 'attributes = { "Line/Axis" = "fp64" }', "<Line")
    yield "PLC005-contract-without-model", make_contract_fault(net, '[[models]]\nfiles = ["gone.xml"]', None)
    yield "RUN001-cannot-check", Fault(net, None, ("--vectors", "missing.csv"))
    plugin = (
        "from bmllint import Model, Severity, rule\n\n\n"
        '@rule("DEMO001", "crashes", Severity.ERROR)\n'
        'def crashes(model: Model):\n    raise RuntimeError("on purpose")\n'
    )
    yield "RUN002-crashed", Fault(net, None, ("--plugin", "{}.py"), ((".py", plugin),))
    yield "RUN003-not-evaluated", Fault(net.replace("0.5,2,-1", "0.5,nan,-1"), None, ("--ignore", "non-finite"))
    yield "RUN004-missing-evidence", Fault(net, None, ("--require", "vectors"))
    orphan = Fault("in0,in1,out0\n2,1,12.25\n", None, ("--skip-non-models",))
    yield "VEC010-vectors-without-model", orphan._replace(checked=".vectors.csv", suffix=".vectors.csv")
