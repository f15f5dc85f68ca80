"""Tree classifiers whose leaf weights show a fault."""

from corpus.onnx_writer import build_graph, make_node

from .fault import Fault


def build_stump(first_weights, second_weights, post_transform="NONE"):
    """Return a classifier that tests x <= 0. One weight per leaf makes it binary."""
    count = len(first_weights)
    node = make_node(
        "TreeEnsembleClassifier",
        "x",
        "y scores",
        nodes_treeids=[0, 0, 0],
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[0, 0, 0],
        nodes_values=[0.0, 0.0, 0.0],
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        class_treeids=[0] * (2 * count),
        class_nodeids=[1] * count + [2] * count,
        class_ids=[*range(count)] * 2,
        class_weights=[*first_weights, *second_weights],
        classlabels_int64s=[*range(max(count, 2))],
        post_transform=post_transform,
    )
    return build_graph([node], {"x": ["rows", 1]})


def generate_faults(*_):
    graphs = {
        "NUM030-constant-label": build_stump([0.1], [0.4]),
        "NUM031-class-never-predicted": build_stump([0.7, 0.3, 0.0], [0.1, 0.9, 0.0]),
        "NUM032-cutoff-on-log-odds": build_stump([0.25], [2.0], "LOGISTIC"),
    }
    for name, graph in graphs.items():
        yield name, Fault(graph, None, (), checked=".onnx", suffix=".onnx")
