"""Limits that do not hold."""

from .fault import Fault, render_network


def generate_faults(net, svr, svc, forest, merged):
    # The corner (1, -1) is scaled to (1.5, -2.5): hidden (4.5, 0, 0), which gives 92.25.
    box = ("--input-range", "MetaInfo/InputRange", "--output-range")
    yield "RNG001-output-out-of-range", Fault(net, "2,-3,4,0.125", (*box, "-80:80"))
    yield "RNG003-range-proved", Fault(net, "<Parameters", (*box, "-500:500"))
    # Both ends are reached exactly, so the allowance for rounding lies outside.
    line = render_network(([[0.1]], [0], "identity"))
    yield "RNG002-range-undecided", Fault(line, "<Row1", ("--input-range", "0:1", "--output-range", "-1:0.100000002"))
    yield "RNG004-unusable-range-attribute", Fault(net, "<CustomAttributes", ("--input-range", "MetaInfo/Range"))
    # The first output is the larger one from 0.5 on.
    pair = render_network(([[1], [-1]], [0, 1], "identity"))
    yield "RNG005-label-not-allowed", Fault(pair, "<Parameters", ("--input-range", "0:1", "--labels", "1"))
    rows = ((".vectors.csv", "in0,out0\n0.5,1.0000000\n3.0,6.0000000\n"),)
    double = render_network(([[2]], [0], "identity"))
    yield "RNG006-vectors-outside-input-range", Fault(double, "<Parameters", ("--input-range", "0:1"), rows)
