"""Checks an ONNX file before conversion against the operator list in the TF38x0 manual."""

from collections.abc import Sequence

from bmllint import Finding, rule
from bmllint.plugin import format_count, format_list, quote_text
from bmllint.plugin.onnx import ClassifiedNode, Conversion, NodeRole
from bmllint.plugin.xml import UnreadableFile

from ...common import ERROR, INFERRED, INFO, MANUAL, OBSERVED, WARNING, Findings

_SUPPORTED_MODELS = "the converter supports a chain of dense layers, an SVM, a tree ensemble, PCA or k-means"
_PREPARE_HELP = 'run "bmllint prepare"'
_ACTIVATION_HELP = "train with ReLU, tanh, sigmoid, softplus, softsign or another activation of the manual"
_FOLD_SCALING_HELP = "fold this scaling into the weights of the adjacent layer before you export"
_LINEAR_MODEL_HELP = 'train an SVR or SVC with kernel="linear", or an MLP without a hidden layer'
_HELP_BY_OPERATOR = {
    **dict.fromkeys(
        ("LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Gelu", "Erf", "Mish", "HardSigmoid", "HardSwish"),
        _ACTIVATION_HELP,
    ),
    **dict.fromkeys(("BatchNormalization", "Mul", "Sub", "Add", "Neg"), _FOLD_SCALING_HELP),
    **dict.fromkeys(("LinearRegressor", "LinearClassifier"), _LINEAR_MODEL_HELP),
    "Div": f"{_FOLD_SCALING_HELP}. If it is PyTorch's softsign, replace its Abs, Add and Div by one Softsign node",
    "Where": "if it is PyTorch's softplus, export with dynamo=False, which writes one Softplus node",
    "Clip": f"limit the outputs in the PLC program. If it is an activation, {_ACTIVATION_HELP}",
    "Max": "if it is a ReLU, write it as one: torch.relu, not clamp or maximum",
    "Imputer": "export the pipeline without its imputer; the PLC program must not pass missing values",
    "Sum": "export the trees as one node; for LightGBM, leave out the option split",
}


def _report_nodes(nodes: Sequence[ClassifiedNode], message: str, help_text: str) -> Findings:
    """Yield one finding for all `nodes`. `message` may contain the placeholder {operators}."""
    if nodes:
        operators = format_list(dict.fromkeys(node.operator for node in nodes))
        related = [(node.place, "also here") for node in nodes[1:]]
        yield Finding(message.format(operators=operators), nodes[0].place, related, help_text)


@rule("ONX010", "damaged-onnx", ERROR, evidence=INFERRED, blocking=True)
def check_damaged_onnx(file: UnreadableFile) -> Findings:
    """An ONNX model must be complete, with its external data in its own directory or below.

    Why: Neither the converter nor bmllint can read it otherwise.
    Example: A file that was truncated during a copy, or a NAME.onnx without its NAME.onnx.data
    Cure: Restore the file, or export the model again.
    """
    if file.cause == "onnx":
        yield Finding(file.message)


@rule("ONX011", "onnx-not-finite", ERROR, evidence=INFERRED, blocking=True)
def check_onnx_not_finite(graph: Conversion) -> Findings:
    """Every number in an ONNX model must be finite.

    Why: The converter would copy nan or inf into the XML, and it would reach the machine.
    Example: The weights of a training that diverged
    Cure: Train again, with scaled inputs, no missing values, and a lower learning rate.
    """
    for name, location, first, index, count, size in graph.non_finite[:1]:
        position = f" at {list(index)}" if index else ""
        message = f"{name} contains {first}{position} ({count:,} of {format_count(size, 'value')} not finite)"
        related = [(other.place, f"contains {other.first_value}") for other in graph.non_finite[1:]]
        help_text = "train again: the training diverged, or its data had missing values or a constant column"
        yield Finding(message, location, related, help_text)


@rule("ONX012", "operator-not-converted", ERROR, evidence=MANUAL)
def check_operator_not_converted(graph: Conversion) -> Findings:
    """A graph may use only the operators that the converter supports.

    Why: The manual lists MatMul with Add, Gemm and 13 activations for an MLP, and one operator for each kind of SVM
    and tree ensemble. A PCA and a k-means may have the nodes that skl2onnx writes for them. Cast, Reshape, Identity,
    Exp after a tree ensemble and the nodes that select a label are assumed to convert.
    Example: A network with Conv, LeakyRelu or BatchNormalization
    Cure: Change the model or its export as the finding says.
    """
    nodes = graph.nodes[NodeRole.UNLISTED]
    operators = [node.operator for node in nodes]
    help_text = next(
        (_HELP_BY_OPERATOR[name] for name in operators if name in _HELP_BY_OPERATOR),
        f"change the model: {_SUPPORTED_MODELS}",
    )
    if {"Log", "Pow"} <= {*operators}:
        help_text = "if this is an isolation forest, train a one-class SVM instead"
    return _report_nodes(nodes, "the converter does not support {operators} here", help_text)


@rule("ONX013", "graph-not-converted", ERROR, evidence=MANUAL)
def check_graph_not_converted(graph: Conversion) -> Findings:
    """A graph must be one model from its inputs to its output.

    Why: The XML cannot represent a branch, a skip connection or a second model, even where each operator is known.
    Example: A residual network, or a PCA in front of an SVM or a k-means
    Cure: Train a plain chain of dense layers, one SVM or one tree ensemble. Do the other steps in the PLC program.
    """
    if graph.unsupported and not graph.unsupported.convertible and not graph.nodes[NodeRole.UNLISTED]:
        help_text = f"change the model: {_SUPPORTED_MODELS}"
        if leaked := [quote_text(name) for name in graph.inputs if "normalization" in name]:
            help_text = (
                f"Keras has exported the constants {format_list(leaked)} as inputs; export without Normalization"
            )
        yield Finding(
            f"the converter does not support {graph.unsupported.description}", graph.unsupported.place, help=help_text
        )


@rule("ONX014", "zipmap-after-trees", ERROR, evidence=MANUAL)
def check_zipmap_after_trees(graph: Conversion) -> Findings:
    """A tree classifier must be exported without ZipMap.

    Why: The converter does not support it. skl2onnx and LightGBM's exporter add it by default.
    Example: to_onnx(RandomForestClassifier().fit(x, y), x[:1])
    Cure: Run "bmllint prepare". Or export with options={"zipmap": False}, or for LightGBM with zipmap=False.
    """
    help_text = _PREPARE_HELP + ', or export with options={"zipmap": False} (for LightGBM, zipmap=False)'
    return _report_nodes(
        graph.nodes[NodeRole.TREE_ZIPMAP], "the converter does not support a tree classifier with ZipMap", help_text
    )


@rule("ONX015", "one-vs-rest", ERROR, evidence=MANUAL)
def check_one_vs_rest(graph: Conversion) -> Findings:
    """An SVM classifier must give its decision values by pairs of classes.

    Why: By default, scikit-learn turns them into one value per class. The converter does not support those nodes.
    Example: SVC() with three classes
    Cure: Train with decision_function_shape="ovo". The labels stay the same.
    """
    message = "the converter does not support the nodes that turn the SVM's decision values into one per class"
    return _report_nodes(
        graph.nodes[NodeRole.ONE_VS_REST][:1], message, 'train the SVC with decision_function_shape="ovo"'
    )


@rule("ONX016", "constant-node", WARNING, evidence=OBSERVED)
def check_constant_node(graph: Conversion) -> Findings:
    """A graph should keep its constants as initializers.

    Why: The converter has refused a graph with a Constant node.
    Example: x.view(-1, 6) in a model from PyTorch's older exporter
    Cure: Run "bmllint prepare", or export with dynamo=True.
    """
    help_text = f"turn it into an initializer: {_PREPARE_HELP}, or export with dynamo=True"
    return _report_nodes(graph.nodes[NodeRole.CONSTANT], "the converter may refuse a Constant node", help_text)


@rule("ONX017", "scaler-in-graph", WARNING, evidence=INFERRED)
def check_scaler_in_graph(graph: Conversion) -> Findings:
    """A graph should contain the core model without its scalers.

    Why: It is not known whether a scaler converts. The manual adds scaling to the XML afterwards.
    Example: A pipeline that starts with StandardScaler
    Cure: Run "bmllint prepare" and convert its output. Then "bmllint check --fix" adds the scaler to the XML.
    """
    help_text = f'{_PREPARE_HELP} to remove it; after the conversion, "bmllint check --fix" adds it to the XML'
    return _report_nodes(
        graph.nodes[NodeRole.SCALER], "it is not known whether the converter supports a scaler ({operators})", help_text
    )


@rule("ONX018", "unlisted-wiring", WARNING, evidence=INFERRED)
def check_unlisted_wiring(graph: Conversion) -> Findings:
    """A graph should pass one tensor of inputs through one model.

    Why: These nodes only rearrange values, but the manual does not list them. The converter may refuse them.
    Example: One input per column, as skl2onnx writes for a DataFrame
    Cure: Export with one input of the shape [rows, inputs], and with one output.
    """
    unknown, single_input_help = (
        "it is not known whether the converter supports",
        "export with one input of the shape [rows, inputs]",
    )
    joins = f"{unknown} inputs that are concatenated or selected ({{operators}})"
    yield from _report_nodes(
        graph.nodes[NodeRole.JOINS_INPUTS], joins, f"{single_input_help}; pass an array, not a DataFrame"
    )
    yield from _report_nodes(
        graph.nodes[NodeRole.RESHAPES], f"{unknown} {{operators}}", f"{single_input_help}, and do not reshape it"
    )
    yield from _report_nodes(
        graph.nodes[NodeRole.SECOND_BRANCH], f"{unknown} a second branch", "export each output as a model"
    )


@rule("ONX019", "unchecked-graph", WARNING, evidence=INFERRED, gives_way_to=("ONX012", "ONX013"))
def check_unchecked_graph(graph: Conversion) -> Findings:
    """bmllint cannot evaluate this kind of model, so its parameters were not checked.

    Why: The graph has only operators that the converter supports, but in a variant for which bmllint has no engine.
    Example: A tree ensemble that splits on categories, or a regression forest with several outputs
    Cure: Test the model on a PLC. Ignore this rule for the file once you have.
    """
    if graph.unsupported:
        yield Finding(
            f"bmllint cannot evaluate {graph.unsupported.description}, so its parameters were not checked",
            graph.unsupported.place,
        )


@rule("ONX020", "strict-splits", INFO, evidence=INFERRED)
def check_strict_splits(graph: Conversion) -> Findings:
    """The trees branch on x < threshold, and those of the XML on x <= threshold.

    Why: It is not known whether the converter lowers the thresholds. If not, an input that equals a
    threshold takes the other branch.
    Example: Any model from XGBoost
    Cure: Keep the ONNX file next to the XML, so that bmllint compares the thresholds.
    """
    help_text = "keep this file next to the XML after the conversion, so that the thresholds are compared"
    message = "the trees branch on x < threshold, but the XML will branch on x <= threshold"
    return _report_nodes(graph.nodes[NodeRole.STRICT_SPLITS], message, help_text)


@rule("ONX021", "kmeans-without-metadata", ERROR, evidence=MANUAL)
def check_kmeans_without_metadata(graph: Conversion) -> Findings:
    """The metadata_props of a k-means must have sklearn_model = KMeans.

    Why: The conversion fails without this entry, and skl2onnx does not write it.
    Example: to_onnx(KMeans(3).fit(x), x[:1])
    Cure: Run "bmllint prepare", or add the entry to metadata_props before you save the model.
    """
    message = 'the converter needs the metadata entry sklearn_model = "KMeans" for a k-means'
    return _report_nodes(graph.nodes[NodeRole.UNTAGGED_KMEANS], message, f"{_PREPARE_HELP} to add it to metadata_props")


@rule("ONX022", "mlp-label-nodes", WARNING, evidence=INFERRED)
def check_mlp_label_nodes(graph: Conversion) -> Findings:
    """The graph of an MLP should end at its last activation.

    Why: The manual says that the graph of scikit-learn's MLPClassifier must be adapted before conversion. The PLC gets
    the scores of an MLP, and its program selects the class.
    Example: to_onnx(MLPClassifier().fit(x, y), x[:1])
    Cure: Run "bmllint prepare", which removes these nodes and records the labels.
    """
    message = "the converter may refuse the label nodes after the last activation of an MLP ({operators})"
    return _report_nodes(graph.nodes[NodeRole.MLP_LABEL], message, f"{_PREPARE_HELP} to remove them")


@rule("ONX023", "unlisted-tree-operator", WARNING, evidence=INFERRED)
def check_unlisted_tree_operator(graph: Conversion) -> Findings:
    """Trees should be exported as TreeEnsembleRegressor or TreeEnsembleClassifier.

    Why: The manual does not list TreeEnsemble, which replaces both in opset 5 of ai.onnx.ml.
    Example: An export with target_opset={"ai.onnx.ml": 5}
    Cure: Export with target_opset={"ai.onnx.ml": 3}.
    """
    message = "the manual does not list the operator TreeEnsemble, so the converter may refuse it"
    help_text = 'export with target_opset={"ai.onnx.ml": 3}, which writes one of the listed tree operators'
    return _report_nodes(graph.nodes[NodeRole.UNLISTED_TREES], message, help_text)
