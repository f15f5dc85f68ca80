"""Writes ONNX files from arrays, as xml_writer.py writes XML. It shares no code with bmllint."""

import numpy as np
from onnx import helper, load_from_string, numpy_helper

_OPERATORS = {"logsoftmax": "LogSoftmax", "leakyrelu": "LeakyRelu"}
_ML_OPERATORS = ("SVM", "TreeEnsemble", "Scaler", "ZipMap", "ArrayFeatureExtractor", "FeatureVectorizer", "Imputer")


def make_node(operator, inputs, outputs, **attributes):
    """Names are separated by spaces."""
    domain = "ai.onnx.ml" if operator.startswith(_ML_OPERATORS) else None
    return helper.make_node(operator, inputs.split(), outputs.split(), domain=domain, **attributes)


def build_graph(nodes, inputs, outputs="y", dtype=np.float32, **tensors):
    """`inputs` maps names to shapes. Tensors of fractions get the `dtype`."""

    def make_initializer(name, values):
        values = np.asarray(values)
        return numpy_helper.from_array(values.astype(dtype) if values.dtype.kind == "f" else values, name)

    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    body = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(name, element_type, shape) for name, shape in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [make_initializer(name, values) for name, values in tensors.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(body, opset_imports=opsets, ir_version=8).SerializeToString()


def build_network(layers, before=(), after=(), inputs=None, outputs="y", dtype=np.float32, **tensors):
    """`layers` as for xml_writer.build_mlp. The nodes `before` make the tensor x, and those `after` take y."""
    nodes, tensor_name = list(before), "x"
    for number, (weights, bias, activation) in enumerate(layers, 1):
        tensors[f"w{number}"] = np.atleast_2d(weights).T.astype(float)
        nodes.append(make_node("MatMul", f"{tensor_name} w{number}", tensor_name := f"product{number}"))
        if bias is not None:
            tensors[f"b{number}"] = np.asarray(bias, float)
            nodes.append(make_node("Add", f"{tensor_name} b{number}", tensor_name := f"sum{number}"))
        operator = _OPERATORS.get(activation, activation.title())
        nodes.append(
            make_node(operator, tensor_name, tensor_name := "y" if number == len(layers) else f"layer{number}")
        )
    return build_graph([*nodes, *after], inputs or {"x": ["rows", len(tensors["w1"])]}, outputs, dtype, **tensors)


def make_svm_node(vectors, coefficients, rho, labels=None, class_sizes=None, **attributes):
    """An SVMRegressor on x, or with `labels` an SVMClassifier with scores. Parameters as in xml_writer.build_svm."""
    numbers = {"support_vectors": vectors, "coefficients": coefficients, "rho": np.negative(rho)}
    node_attributes = {name: np.ravel(values).astype(float).tolist() for name, values in numbers.items()}
    node_attributes |= {"kernel_type": "LINEAR", "kernel_params": [0.0, 0.0, 0.0]} | attributes
    if labels is None:
        return make_node("SVMRegressor", "x", "y", n_supports=len(vectors), **node_attributes)
    node_attributes["classlabels_strings" if isinstance(labels[0], str) else "classlabels_ints"] = labels
    return make_node("SVMClassifier", "x", "y scores", vectors_per_class=class_sizes, **node_attributes)


def _build_tree_attributes(forest, mode, leaves):
    """`leaves` starts the names of the lists about leaves."""
    values, inputs, first, second = (np.concatenate(column) for column in zip(*forest))
    ids = np.concatenate([np.arange(len(tree[0])) for tree in forest])
    tree_ids, is_leaf = np.cumsum(ids == 0) - 1, first == 0
    lists = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": ids,
        "nodes_featureids": inputs,
        "nodes_values": np.where(is_leaf, 0.0, values),
        "nodes_modes": np.where(is_leaf, "LEAF", mode),
        "nodes_truenodeids": first,
        "nodes_falsenodeids": second,
        f"{leaves}_treeids": tree_ids[is_leaf],
        f"{leaves}_nodeids": ids[is_leaf],
        f"{leaves}_ids": ids[is_leaf] * 0,
        f"{leaves}_weights": values[is_leaf].astype(float),
    }
    return {name: column.tolist() for name, column in lists.items()}


def make_tree_regressor_node(forest, base=0.0, mode="BRANCH_LEQ", output="y", **attributes):
    """A TreeEnsembleRegressor on x. `forest` as for xml_writer.build_trees."""
    node_attributes = _build_tree_attributes(forest, mode, "target") | {"base_values": [float(base)], "n_targets": 1}
    return make_node("TreeEnsembleRegressor", "x", output, **node_attributes | attributes)


def make_tree_classifier_node(forest):
    lists = _build_tree_attributes(forest, "BRANCH_LEQ", "class")
    return make_node("TreeEnsembleClassifier", "x", "y scores", classlabels_int64s=[0, 1], **lists)


def build_forest(members, inputs, **settings):
    return build_graph([make_tree_regressor_node(members, **settings)], {"x": ["rows", inputs]})


def insert_unsupported_operator(data):
    """The same function, behind an operator that bmllint does not read: the minimum of one tensor."""
    model = load_from_string(data)
    first = model.graph.input[0]
    name, first.name = first.name, "unread"
    model.graph.node.insert(0, helper.make_node("Min", [first.name], [name]))
    return model.SerializeToString()
