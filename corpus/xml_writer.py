"""Writes Beckhoff ML XML from arrays or scikit-learn models. It shares no code with bmllint.

text = render_document(build_mlp([(weights, bias, "tanh"), ...]), before=(scalings, offsets))
text = render_document(convert_sklearn(left), convert_sklearn(right), references=["left", "right"])
"""

from collections.abc import Callable
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np


class Dialect(NamedTuple):
    integer: str
    dense: str
    fp32: str
    fp64: str
    separator: str


CONVERTER = Dialect("int64", "DENSE", "%.9g", "%.17g", ",")
EXPORTER = Dialect("int", "dense", "%16.12e", "%16.12e", ", ")


class EngineWriter(NamedTuple):
    """One engine. `write(dialect)` gives its Configuration, the attributes of its Parameters, and their lines."""

    model_name: str
    engine_type: str
    write: Callable


def _format_list(name, values, data_type, dialect):
    values = np.ravel(values).tolist()
    form = {"fp32": dialect.fp32, "fp64": dialect.fp64}.get(data_type, "%d")
    text = dialect.separator.join([form] * len(values)) % tuple(values)
    return f'{"arr" if len(values) != 1 else ""}{data_type}_{name}="{text}"'


def _format_matrix(tag, values, data_type, dialect):
    size = f'{dialect.integer}_rows="{values.shape[0]}" {dialect.integer}_columns="{values.shape[1]}"'
    rows = [f"\t<Row{number} {_format_list('vals', row, data_type, dialect)}/>" for number, row in enumerate(values, 1)]
    return [f'<{tag} str_type="{data_type}" {size}>', *rows, f"</{tag}>"]


def _indent(lines):
    return [f"\t{line}" for line in lines]


def build_mlp(layers):
    """Each layer is (weights with a row per neuron, biases or None, an activation such as "tanh")."""
    layers = [(np.atleast_2d(weights), bias, f"ACT_FN_{name.upper()}") for weights, bias, name in layers]

    def write(dialect):
        integer_prefix = dialect.integer
        shared = f'{integer_prefix}_numLayers="{len(layers)}" bool_usesBias="{str(layers[0][1] is not None).lower()}"'
        configuration = [f'<Configuration {integer_prefix}_numInputNeurons="{layers[0][0].shape[1]}" {shared}>']
        body = []
        for number, (weights, bias, name) in enumerate(layers, 1):
            activation = f'str_activationFunction="{name}"'
            configuration.append(f'\t<MlpLayer{number} {integer_prefix}_numNeurons="{len(weights)}" {activation}/>')
            matrix = (weights if bias is None else np.column_stack([weights, bias])).astype(np.float32)
            body.append(f'<MlpLayer{number} str_type="{dialect.dense}" {activation}>')
            body += [*_indent(_format_matrix("WeightMatrix", matrix, "fp32", dialect)), f"</MlpLayer{number}>"]
        return [*configuration, "</Configuration>"], f" {shared}", body

    return EngineWriter("mlp_neural_network", "mlp_fp32_engine", write)


def build_svm(operation, kernel, vectors, coefficients, rho, labels=None, class_sizes=None, **settings):
    """`operation` and `kernel` as in "c_classifier" and "rbf"; `settings` are gamma, cost and the like."""
    vectors, coefficients = np.atleast_2d(vectors), np.atleast_2d(coefficients)

    def write(dialect):
        setting_attributes = "".join(
            f' int64_degree="{value}"' if key == "degree" else f' fp64_{key}="{float(value)!r}"'
            for key, value in settings.items()
        )
        configuration = (
            f'<Configuration str_operationType="SVM_TYPE_{operation.upper()}" '
            f'str_kernelFunction="KERNEL_FN_{kernel.upper()}"{setting_attributes} '
            f'int64_numInputAttributes="{vectors.shape[1]}"/>'
        )
        info = f'int64_numClasses="{2 if labels is None else len(labels)}" int64_numSVs="{len(vectors)}"'
        if labels is not None:
            info += f" {_format_list('classLabels', labels, 'int32', CONVERTER)}"
            info += f" {_format_list('numSVsPerClass', class_sizes, 'int32', CONVERTER)}"
        body = [
            f"<ModelInfo {info}/>",
            f"<ProbabilityInfo {_format_list('rhoConstants', rho, 'fp64', dialect)} "
            'bool_hasPairwiseProbabilities="false"/>',
            *_format_matrix("SupportVectors", vectors, "fp64", dialect),
            *_format_matrix("SupportVectorClassCoefficients", coefficients, "fp64", dialect),
        ]
        return [configuration], "", body

    return EngineWriter("support_vector_machine", "svm_fp64_engine", write)


def build_trees(forest, inputs, base=0.0):
    """Each tree is four lists by node: value (threshold or leaf), input, first child, second child (0, 0: a leaf)."""
    forest = [[np.asarray(column) for column in tree] for tree in forest]

    def write(dialect):
        def format_table(tag, data_type, lists):
            entries = (
                f'int64_ND_{k}="{len(tree[0])}" {_format_list(f"TR_{k}", values, data_type, CONVERTER)}'
                for k, (tree, values) in enumerate(zip(forest, lists))
            )
            return f"<{tag} {' '.join(entries)}/>"

        leaves = np.concatenate([values[first == 0] for values, _, first, _ in forest])
        configuration = (
            f'<Configuration int64_inputDimension="{inputs}" int64_numTrees="{len(forest)}" '
            'str_TreeType="TREE_TYPE_REGRESSOR" str_PostTransform="NONE"/>'
        )
        count = f'int64_LF="{len(leaves)}" int64_N="{len(leaves)}"'
        body = [
            f'<BaseValues int64_N="1" {_format_list("BaseValues", base, "fp64", CONVERTER)}/>',
            f"<ClassWeights {count} {_format_list('Weights', leaves, 'fp64', CONVERTER)}/>",
            format_table("SplitValues", "fp64", [tree[0] for tree in forest]),
            format_table("SplitVars", "int64", [tree[1] for tree in forest]),
            format_table("ChildNodes", "int64", [np.concatenate(tree[2:]) for tree in forest]),
        ]
        return [configuration], "", body

    return EngineWriter("tree_ensemble", "rf_fp64_engine", write)


def convert_sklearn(model):
    """An MLP, an SVM, or a regression tree, forest or gradient boosting."""
    if hasattr(model, "coefs_"):
        names = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
        names = ["sigmoid" if name == "logistic" else name for name in names]
        return build_mlp(
            [(weights.T, bias, name) for weights, bias, name in zip(model.coefs_, model.intercepts_, names)]
        )
    return _convert_sklearn_svm(model) if hasattr(model, "support_vectors_") else _convert_sklearn_trees(model)


def _convert_sklearn_svm(model):
    operation, trained_with = {
        "SVC": ("c_classifier", {"cost": model.C}),
        "NuSVC": ("nu_classifier", {"nu": model.nu}),
        "OneClassSVM": ("one_class", {"nu": model.nu}),
        "SVR": ("epsilon_regression", {"cost": model.C, "epsilon": model.epsilon}),
        "NuSVR": ("nu_regression", {"cost": model.C, "nu": model.nu}),
    }[type(model).__name__]
    needed = {"linear": 0, "rbf": 1, "sigmoid": 2, "poly": 3}[model.kernel]
    kernel = dict([("gamma", model._gamma), ("coef0", model.coef0), ("degree", model.degree)][:needed])
    classes = (model.classes_, model.n_support_) if "classifier" in operation else (None, None)
    # scikit-learn flips LIBSVM's signs for two classes.
    sign = -1 if classes[0] is not None and len(classes[0]) == 2 else 1
    name = "polynomial" if model.kernel == "poly" else model.kernel
    numbers = (model.support_vectors_, sign * model.dual_coef_, -sign * model.intercept_)
    return build_svm(operation, name, *numbers, *classes, **kernel, **trained_with)


def _convert_sklearn_trees(model):
    members = np.ravel(model.estimators_) if hasattr(model, "estimators_") else [model]
    boosted = hasattr(model, "learning_rate")
    weight = model.learning_rate if boosted else 1 / len(members)
    forest = []
    for tree in (member.tree_ for member in members):
        leaf = tree.children_left < 0
        values = np.where(leaf, weight * tree.value[:, 0, 0], tree.threshold)
        forest.append(
            [values, *(np.where(leaf, 0, a) for a in (tree.feature, tree.children_left, tree.children_right))]
        )
    return build_trees(forest, model.n_features_in_, model.init_.constant_.item() if boosted else 0.0)


def render_document(*cores, dialect=CONVERTER, before=None, after=None, custom=(), description=None, references=None):
    """Several cores make a merged file.

    `before` and `after` are (scalings, offsets); `custom` holds lines of XML; `description` maps names such as
    "modelName" to text.
    """
    model_name, engine_type, _ = cores[0]
    default_engine = f' defaultEngine="{engine_type}"'
    versions = 'str_producer="bmllint corpus" str_producerVersion="3.1.230301.0" str_requiredVersion="3.1.230217.0"'
    if dialect is EXPORTER:
        model_name = model_name.title()
        versions = 'str_producer="bmllint corpus" str_producerVersion="3.1.200902.0"'
    auxiliary = [f"<PTI {versions}/>"]
    if description:
        auxiliary.append(f"<ModelDescription {' '.join(f'str_{k}={quoteattr(v)}' for k, v in description.items())}/>")
    transformations = [
        f'\t<{direction}Transformation str_type="SCALED_OFFSET" {_format_list("offsets", pair[1], "fp64", dialect)} '
        f"{_format_list('scalings', pair[0], 'fp64', dialect)}/>"
        for direction, pair in (("Input", before), ("Output", after))
        if pair is not None
    ]
    auxiliary += ["<IOModification>", *transformations, "</IOModification>"] if transformations else []
    lines = ["<CustomAttributes>", *_indent(custom), "</CustomAttributes>"] if custom else []
    lines += ["<AuxiliarySpecifications>", *_indent(auxiliary), "</AuxiliarySpecifications>"]
    for number, core in enumerate(cores):
        configuration, attributes, body = core.write(dialect)
        name = engine_type + (f"::merge{number}" if len(cores) > 1 else "")
        lines += configuration if number == 0 else []
        lines += [f'<Parameters str_engine="{name}"{attributes}>', *_indent(body), "</Parameters>"]
    if len(cores) > 1:
        lines.append(
            f'<IODistributor str_distributor="multi_engine_io_distributor::{engine_type}-merge" '
            f'str_engine_type="{engine_type}" int64_engine_count="{len(cores)}">'
        )
        for number, reference in enumerate(references or [None] * len(cores)):
            named = f" str_reference={quoteattr(reference)}" if reference else ""
            lines.append(f'\t<Engine{number} str_engine_name="merge{number}"{named}/>')
        lines.append("</IODistributor>")
    model = [
        f'<MachineLearningModel modelName="{model_name}"{default_engine}>',
        *_indent(lines),
        "</MachineLearningModel>",
    ]
    return "\n".join(
        ['<?xml version="1.0" encoding="UTF-8"?>', "<MLlib_XML_File>", *_indent(model), "</MLlib_XML_File>\n"]
    )


def render_vectors(inputs, outputs, engines=None):
    """The text of a vectors file."""
    inputs = np.asarray(inputs, dtype=float).reshape(len(inputs), -1)
    outputs = np.asarray(outputs).reshape(len(inputs), -1)
    header = [f"in{i}" for i in range(inputs.shape[1])] + [f"out{i}" for i in range(outputs.shape[1])]
    rows = [header, *([*map(repr, x), *map(repr, y)] for x, y in zip(inputs.tolist(), outputs.tolist()))]
    if engines is not None:
        rows = [[str(engine), *row] for engine, row in zip(["engine", *engines], rows)]
    return "".join(",".join(row) + "\n" for row in rows)
