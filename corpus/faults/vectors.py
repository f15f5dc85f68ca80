"""Models that do not fit their vectors."""

from corpus.minimal_models import HAND_LAYERS
from corpus.xml_writer import build_mlp, render_document

from .fault import Fault, render_network


def generate_faults(net, svr, svc, forest, merged):
    def make_vectors_fault(text, rows, at):
        return Fault(text, at, beside=((".vectors.csv", rows),))

    yield "VEC001-vector-mismatch", make_vectors_fault(net, "in0,in1,out0\n2,1,12.25\n0,0,52.35\n", "<Parameters")
    yield "VEC002-unreadable-vectors", make_vectors_fault(net, "in0,in1\n2,1\n", None)
    two_nets = render_document(build_mlp(HAND_LAYERS), build_mlp([HAND_LAYERS[0], ([[1, 1, 1]], [0], "identity")]))
    yield "VEC003-engines-without-vectors", make_vectors_fault(two_nets, "in0,in1,out0\n1,-1,5.125\n", "::merge1")
    tiny = render_network(*HAND_LAYERS, after=([1e-9], [0]))
    yield (
        "VEC004-vectors-all-zero",
        make_vectors_fault(tiny, "in0,in1,out0\n1.000000,-1.000000,0.000000\n", "<Parameters"),
    )
    small = render_network(*HAND_LAYERS, after=([0.1], [0]))
    yield "VEC005-vectors-too-coarse", make_vectors_fault(small, "in0,in1,out0\n1,-1,1\n", "<Parameters")
