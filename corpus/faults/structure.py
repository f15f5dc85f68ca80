"""Parts that contradict each other."""

from corpus.minimal_models import HAND_LAYERS
from corpus.xml_writer import build_svm, render_document

from .fault import Fault, remove_pattern, render_network, replace_text


def generate_faults(net, svr, svc, forest, merged):
    yield "MAT001-row-count", remove_pattern(net, "<Row3.*?/>", 'int64_rows="3"')
    yield "MAT002-row-length", replace_text(net, '"0.5,2,-1"', '"0.5,2"')
    yield "MLP001-configured-layer-count", replace_text(net, 'numLayers="2"', 'numLayers="3"')
    yield "MLP002-layer-count", replace_text(net, 'engine" int64_numLayers="2"', 'engine" int64_numLayers="1"')
    yield "MLP003-neuron-count", replace_text(net, 'numNeurons="3"', 'numNeurons="1000000000000"')
    yield "MLP004-column-count", Fault(render_network(HAND_LAYERS[0], ([[2, -3]], [0.125], "identity")), 'rows="1"')
    yield "MLP005-bias-mismatch", replace_text(net, 'usesBias="true"', 'usesBias="false"')
    yield "MLP006-activation-mismatch", replace_text(net, "ACT_FN_RELU", "ACT_FN_TANH")
    yield "SVM001-kernel-parameter", replace_text(svr, ' fp64_coef0="1.0"', "", at="<Configuration")
    yield "SVM002-class-count", replace_text(svc, '"7,8,9"', '"7,8"')
    yield "SVM003-repeated-label", replace_text(svc, '"7,8,9"', '"7,8,8"')
    yield "SVM004-vector-count", replace_text(svc, '"1,1,1"', '"1,2,1"')
    yield "SVM005-vector-length", replace_text(svr, 'Attributes="1"', 'Attributes="2"')
    yield (
        "SVM006-coefficient-rows",
        Fault(
            render_document(build_svm("nu_regression", "linear", [[1], [2]], [[1, -1]] * 2, 0)), "<SupportVectorClass"
        ),
    )
    yield "SVM007-rho-count", replace_text(svc, '"-1,-1,-3"', '"-1,-1"')
    yield "SVM008-index-count", replace_text(svc, "<ModelInfo ", '<ModelInfo arrint32_svIndices="1,4" ')
    yield "TRE001-tree-count", replace_text(forest, 'numTrees="2"', 'numTrees="3"')
    yield "TRE002-node-count", replace_text(forest, 'ND_0="5"', 'ND_0="6"')
    yield "TRE003-base-value-count", replace_text(forest, 'int64_N="1"', 'int64_N="2"')
    yield "TRE004-leaf-count", replace_text(forest, 'LF="5"', 'LF="6"')
    yield "TRE005-leaf-copies", replace_text(forest, "10,20,30,1,2", "10,21,30,1,2")
    links = "1,0,3,0,0,2,0,4,0,0"
    yield "TRE006-child-index", replace_text(forest, links, "1,0,3,0,0,2,0,9,0,0")
    yield "TRE007-input-index", replace_text(forest, "0,0,1,0,0", "0,0,2,0,0")
    yield "TRE008-cycle", replace_text(forest, links, "1,0,3,0,0,2,0,2,0,0")
    yield "TRE009-unreachable-node", replace_text(forest, links, "1,0,3,0,0,2,0,3,0,0")
    yield "TRE011-too-many-inputs", replace_text(forest, 'Dimension="2"', 'Dimension="1000000000000"')
    yield "TRE010-input-at-leaf", replace_text(forest, "0,0,1,0,0", "0,1,1,0,0")
