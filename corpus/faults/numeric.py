"""Numerically invalid or degenerate parameters."""

from corpus.minimal_models import HAND_LAYERS, HAND_TREES
from corpus.xml_writer import build_mlp, build_svm, build_trees, render_document

from .fault import Fault, render_network, replace_text


def generate_faults(net, svr, svc, forest, merged):
    hidden, output = HAND_LAYERS
    yield "NUM001-zero-weights", replace_text(net, "2,-3,4,0.125", "0,0,0,0.125", at='rows="1"')
    yield "NUM002-softmax-on-one-neuron", replace_text(net, "ACT_FN_IDENTITY", "ACT_FN_SOFTMAX", count=2)
    yield "NUM003-zero-scaling", replace_text(net, 'scalings="10"', 'scalings="0"')
    yield "NUM004-constant-kernel", replace_text(svr, 'gamma="0.5"', 'gamma="0.0"')
    yield (
        "NUM005-negative-gamma",
        Fault(render_document(build_svm("nu_regression", "rbf", [[1], [2]], [1, -1], 0, gamma=-1)), "gamma"),
    )
    yield (
        "NUM006-non-finite-output",
        Fault(render_network(([[1], [-1]], [0, 0], "tanh"), ([[1, 2]], [200], "exp")), "1,2,200"),
    )
    yield "NUM010-single-leaf-trees", Fault(render_document(build_trees([([4], [0], [0], [0])] * 2, 1)), "<ChildNodes")
    yield "NUM011-partly-zero-scaling", replace_text(net, '"0.5,1.5"', '"0.5,0"')
    yield "NUM012-identical-engines", Fault(render_document(build_mlp(HAND_LAYERS), build_mlp(HAND_LAYERS)), "::merge1")
    yield "NUM013-absurd-weight", replace_text(net, "0.5,2,-1", "0.5,2e+12,-1")
    yield "NUM014-coefficient-sum", replace_text(svr, '"0.5,-0.5"', '"0.5,-0.4"')
    yield "NUM015-margin", replace_text(svc, '"-1,-1,-3"', '"-1,-1.2,-3"')
    yield "NUM016-dead-relu-layer", Fault(render_network((hidden[0], [-1000] * 3, "relu"), output), 'rows="3"')
    yield "NUM017-constant-output", Fault(render_network((*hidden[:2], "tanh"), (output[0], [90], "tanh")), "2,-3,4,90")
    saturated = render_network((*hidden[:2], "tanh"), output)
    yield "NUM018-constant-in-range", Fault(saturated, "<Parameters", ("--input-range", "900:1100,-20:-10"))
    yield "NUM020-idle-neurons", replace_text(net, "2,-3,4,0.125", "2,0,4,0.125", at="0.5,2,-1")
    yield "NUM021-unused-input", replace_text(forest, 'Dimension="2"', 'Dimension="3"')
    settled = ([0.5, 10, 0.25, 20, 30], [0] * 5, *HAND_TREES[0][2:])
    yield "NUM022-unreachable-branch", Fault(render_document(build_trees([settled], 1)), "<SplitValues")
