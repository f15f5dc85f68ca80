"""Checks an MLP's Configuration against its Parameters."""

from bmllint import Finding, Location, Mlp, Node, rule
from bmllint.plugin import format_count
from bmllint.plugin.families import ACTIVATIONS

from ..common import DIFFERENT_NETWORKS, ERROR, EXPORT_AGAIN, MANUAL, OBSERVED, Findings


def _check_section_layer_count(section: Node) -> Findings:
    declared, actual = section.get("numLayers"), len(section.numbered)
    if declared not in (None, actual) and section.in_sequence:
        message = f"{section.name} declares {format_count(declared, 'layer')}, but holds {actual:,}"
        yield Finding(message, section.at("numLayers"), [(section.numbered[-1].at(), "the last layer")], EXPORT_AGAIN)


@rule("MLP001", "configured-layer-count", ERROR, evidence=MANUAL, blocking=True)
def check_configured_layer_count(mlp: Mlp) -> Findings:
    """Configuration must describe as many layers as its numLayers says.

    Why: The file contradicts itself about the depth of the network.
    Example: int_numLayers="3" above MlpLayer1 and MlpLayer2
    Cure: Export the model again.
    """
    return _check_section_layer_count(mlp.configuration)


@rule("MLP002", "layer-count", ERROR, evidence=MANUAL, blocking=True)
def check_layer_count(mlp: Mlp) -> Findings:
    """The number of layers in Parameters must equal numLayers, both in Parameters and in Configuration.

    Why: The PLC would not run the network that the file describes.
    Example: Two layers in Parameters, three in Configuration
    Cure: Export the model again.
    """
    yield from _check_section_layer_count(mlp.node)
    actual, configured = len(mlp.layers), len(mlp.configuration.numbered)
    if (
        actual != configured
        and mlp.node.get("numLayers") == actual
        and mlp.configuration.get("numLayers") == configured
    ):
        message = f"Parameters hold {format_count(actual, 'layer')}, but Configuration declares {configured:,}"
        related = [(mlp.configuration.at("numLayers"), "declared here")]
        yield Finding(message, mlp.node.at("numLayers"), related, DIFFERENT_NETWORKS)


@rule("MLP003", "neuron-count", ERROR, evidence=OBSERVED, blocking=True)
def check_neuron_count(mlp: Mlp) -> Findings:
    """A layer's matrix must have one row per neuron.

    Why: The PLC program is written for the declared size, but the weights are for another size.
    Example: int_numNeurons="8" for a matrix of 6 rows
    Cure: Export the model again.
    """
    for number, _, configured, matrix in mlp.layers:
        if configured and matrix and matrix.height and configured.get("numNeurons") not in (None, matrix.height):
            neurons = format_count(configured.get("numNeurons"), "neuron")
            message = f"layer {number} has {format_count(matrix.height, 'row')}, but Configuration declares {neurons}"
            related = [(configured.at("numNeurons"), "declared here")]
            yield Finding(message, matrix.node.at("rows"), related, DIFFERENT_NETWORKS)


def _list_input_widths(mlp: Mlp, index: int) -> list[tuple[int, Location]]:
    """Return the declared input widths of layer `index`. MLP003 reports it if they conflict."""
    if index == 0:
        return [(mlp.inputs.size, mlp.inputs.place)] if mlp.inputs else []
    _, _, configured, matrix = mlp.layers[index - 1]
    if configured is None or configured.get("numNeurons") is None:
        return []
    widths = [(configured.get("numNeurons"), configured.at("numNeurons"))]
    return widths + ([(matrix.height, matrix.node.at("rows"))] if matrix and matrix.height else [])


@rule("MLP004", "column-count", ERROR, evidence=OBSERVED, blocking=True)
def check_column_count(mlp: Mlp) -> Findings:
    """A layer needs one column per input or neuron before it, plus one for the bias.

    Why: Otherwise the weights are multiplied with the wrong values.
    Example: int_columns="8" after a layer of 8 neurons, with bool_usesBias="true"
    Cure: Export the model again.
    """
    biases = [flag for flag in (mlp.node.get("usesBias"), mlp.configuration.get("usesBias")) if flag is not None]
    findings, off_by_bias = [], 0
    for index, (number, _, configured, matrix) in enumerate(mlp.layers):
        if not (biases and configured and matrix and matrix.width):
            continue
        widths = _list_input_widths(mlp, index)
        if widths and matrix.width not in [width + bias for width, _ in widths for bias in biases]:
            (width, declaration_location), bias = widths[0], biases[0]
            source = f"{format_count(width, 'neuron')} in layer {number - 1}" if index else format_count(width, "input")
            message = (
                f"layer {number} has {format_count(matrix.width, 'column')}, but {width + bias:,} are needed: "
                f"{source}, {'plus the' if bias else 'and no'} bias"
            )
            findings.append(
                Finding(
                    message, matrix.node.at("columns"), [(declaration_location, "declared here")], DIFFERENT_NETWORKS
                )
            )
            off_by_bias += matrix.width == width + (not bias)
    if off_by_bias == len(mlp.layers) > 1:
        message = f"usesBias is {str(biases[0]).lower()}, but {'no' if biases[0] else 'every'} layer has a bias column"
        yield Finding(message, mlp.node.at("usesBias"), [(mlp.configuration.at("usesBias"), "also here")], EXPORT_AGAIN)
    else:
        yield from findings


@rule("MLP005", "bias-mismatch", ERROR, evidence=MANUAL, blocking=True)
def check_bias_mismatch(mlp: Mlp) -> Findings:
    """Configuration and Parameters must agree on usesBias.

    Why: It decides whether the last column holds biases or weights.
    Example: bool_usesBias="true" in Configuration, "false" in Parameters
    Cure: Export the model again.
    """
    actual, configured = mlp.node.get("usesBias"), mlp.configuration.get("usesBias")
    if None not in (actual, configured) and actual != configured:
        message = f"usesBias is {str(actual).lower()} in Parameters, but {str(configured).lower()} in Configuration"
        yield Finding(
            message, mlp.node.at("usesBias"), [(mlp.configuration.at("usesBias"), "declared here")], DIFFERENT_NETWORKS
        )


@rule("MLP006", "activation-mismatch", ERROR, evidence=OBSERVED, blocking=True)
def check_activation_mismatch(mlp: Mlp) -> Findings:
    """Configuration and Parameters must agree on each layer's activation.

    Why: The PLC can run only one of the two, and the weights were trained for only one.
    Example: ACT_FN_TANH in Configuration, ACT_FN_RELU in Parameters
    Cure: Export the model again.
    """
    key = "activationFunction"
    for number, node, configured, _ in mlp.layers:
        actual, declared = node.get(key), configured.get(key) if configured else None
        if configured and actual and declared and ACTIVATIONS[actual].name != ACTIVATIONS[declared].name:
            message = f"layer {number} has the activation {actual}, but Configuration declares {declared}"
            yield Finding(message, node.at(key), [(configured.at(key), "declared here")], DIFFERENT_NETWORKS)
