"""Fresh pairs of an XML file and its ONNX source, one per seed. Each side is written from the trained model."""

import importlib.util
import json
import logging
import os
import warnings
from itertools import pairwise

import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from corpus import xml_writer as writer
from tests.support import trained_models


def _generate_data(rng):
    """Every other column holds integers, so that some inputs equal split thresholds."""
    x = rng.normal(size=(300, int(rng.integers(2, 9)))) * 10 ** rng.uniform(-1, 2)
    x[:, ::2] = (x[:, ::2] / x.std() * 4).round()
    return x.astype(np.float32), np.sin(x / x.std(0)) @ rng.normal(size=x.shape[1]) * 10 ** rng.uniform(-2, 3)


def from_sklearn(rng, path):
    trained = trained_models.train(int(rng.integers(2**31)))
    if trained is None or not hasattr(trained.model, "fit"):
        return None
    model, width = trained.model, trained.inputs.shape[1]
    options = {id(model): {"zipmap": [True, False, "columns"][rng.integers(3)]}} if hasattr(model, "classes_") else None
    inputs = [("x", FloatTensorType([None, width]))]
    if trained.before and rng.random() < 0.5:
        scaler = StandardScaler().fit(trained.inputs)
        scaler.scale_, scaler.mean_ = 1 / trained.before[0], -trained.before[1] / trained.before[0]
        if rng.random() < 0.5:
            scaler = ColumnTransformer([("scaled", scaler, list(range(width)))]).fit(trained.inputs)
            fitted = scaler.named_transformers_["scaled"]
            fitted.scale_, fitted.mean_ = 1 / trained.before[0], -trained.before[1] / trained.before[0]
            inputs = [(f"signal{column}", FloatTensorType([None, 1])) for column in range(width)]
        model = make_pipeline(scaler, model)
    path.write_bytes(to_onnx(model, initial_types=inputs, options=options).SerializeToString())
    return trained.xml


def _flatten_tree(root, split):
    """`split` gives a node's threshold, input and children, or its leaf value alone."""
    nodes = []

    def add(node):
        index, (value, *rest) = len(nodes), split(node)
        nodes.append([value, 0, 0, 0])
        if rest:
            nodes[index][1:] = rest[0], add(rest[1]), add(rest[2])
        return index

    add(root)
    return list(zip(*nodes))


def _make_input_types(x):
    from onnxmltools.convert.common.data_types import FloatTensorType

    return [("x", FloatTensorType([None, x.shape[1]]))]


def from_xgboost(rng, path):
    import onnxmltools
    import xgboost

    x, y = _generate_data(rng)
    model = xgboost.XGBRegressor(n_estimators=int(rng.integers(1, 60)), max_depth=int(rng.integers(1, 7)), n_jobs=1)
    learner = json.loads(model.fit(x, y).get_booster().save_raw("json"))["learner"]
    path.write_bytes(onnxmltools.convert_xgboost(model, initial_types=_make_input_types(x)).SerializeToString())

    def convert_tree(lists):
        def split(node):
            value, left = np.float32(lists["split_conditions"][node]), lists["left_children"][node]
            below = float(np.nextafter(value, np.float32(-np.inf)))
            return (
                (float(value),)
                if left < 0
                else (below, lists["split_indices"][node], left, lists["right_children"][node])
            )

        return _flatten_tree(0, split)

    base = float(np.float32(learner["learner_model_param"]["base_score"].strip("[]")))
    return writer.render_document(
        writer.build_trees(map(convert_tree, learner["gradient_booster"]["model"]["trees"]), x.shape[1], base)
    )


def from_lightgbm(rng, path):
    import lightgbm
    import onnxmltools

    x, y = _generate_data(rng)
    size = {"n_estimators": int(rng.integers(2, 60)), "num_leaves": int(rng.integers(2, 30))}
    model = lightgbm.LGBMRegressor(**size, min_child_samples=3, verbose=-1, n_jobs=1).fit(x, y)
    path.write_bytes(onnxmltools.convert_lightgbm(model, initial_types=_make_input_types(x)).SerializeToString())

    def split(node):
        if "threshold" not in node:
            return (node["leaf_value"],)
        return node["threshold"], node["split_feature"], node["left_child"], node["right_child"]

    forest = [
        _flatten_tree(tree_info["tree_structure"], split) for tree_info in model.booster_.dump_model()["tree_info"]
    ]
    return writer.render_document(writer.build_trees(forest, x.shape[1]))


def _choose_layers(rng):
    widths = rng.integers(2, 40, rng.integers(2, 5)).tolist()
    hidden = rng.choice(["relu", "tanh", "sigmoid", "softplus", "softsign"], len(widths) - 2).tolist()
    return widths, [*hidden, str(rng.choice(["identity", "softmax", "tanh"]))]


def from_torch(rng, path):
    import torch
    from torch import nn

    torch.manual_seed(int(rng.integers(2**31)))
    widths, names = _choose_layers(rng)
    linear = [nn.Linear(*pair) for pair in pairwise(widths)]
    activations = [
        nn.Softmax(-1) if n == "softmax" else getattr(nn, "ReLU" if n == "relu" else n.title())() for n in names
    ]
    network = nn.Sequential(*(module for pair in zip(linear, activations) for module in pair)).eval()
    example = torch.zeros([(widths[0],), (1, widths[0]), (8, widths[0])][rng.integers(3)])
    torch.onnx.export(network, (example,), path, dynamo=bool(rng.integers(2)), verbose=False)
    layers = [(layer.weight.detach().numpy(), layer.bias.detach().numpy(), name) for layer, name in zip(linear, names)]
    return writer.render_document(writer.build_mlp(layers))


def from_keras(rng, path):
    os.environ.setdefault("KERAS_BACKEND", "torch")
    import keras

    keras.utils.set_random_seed(int(rng.integers(2**31)))
    widths, names = _choose_layers(rng)
    dense = [
        keras.layers.Dense(width, None if name == "identity" else name, bias_initializer="random_normal")
        for width, name in zip(widths[1:], names)
    ]
    network = keras.Sequential([keras.Input(widths[:1]), *dense])
    network(np.zeros((1, widths[0]), np.float32))
    network.export(str(path), format="onnx", verbose=False)
    layers = [(layer.get_weights()[0].T, layer.get_weights()[1], name) for layer, name in zip(dense, names)]
    return writer.render_document(writer.build_mlp(layers), dialect=writer.EXPORTER)


def find_installed_exporters():
    """Map library names to functions that write an ONNX file and return the XML text, or None if training fails."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    makers = [from_sklearn, from_xgboost, from_lightgbm, from_torch, from_keras]
    named = {maker.__name__.removeprefix("from_"): maker for maker in makers}
    return {name: maker for name, maker in named.items() if importlib.util.find_spec(name)}
