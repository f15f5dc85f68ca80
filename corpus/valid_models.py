"""The valid models. Expected outputs come from scikit-learn or from a hand calculation."""

import numpy as np
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR, OneClassSVM

from corpus.minimal_models import HAND_LAYERS, HAND_TREES
from corpus.xml_writer import (
    EXPORTER,
    build_mlp,
    build_svm,
    build_trees,
    convert_sklearn,
    render_document,
    render_vectors,
)


def generate_minimal_files():
    # (2, 1) is scaled to (2, 0.5): hidden (2, 1, 0), so (4 - 3 + 0.125) * 10 + 1.
    # (0, 0) is scaled to (1, -1): hidden (2.5, 0, 0). (-4, 2) is scaled to (-1, 2): hidden (0, 2.5, 1.5).
    yield (
        "hand-mlp.xml",
        render_document(
            build_mlp(HAND_LAYERS),
            before=([0.5, 1.5], [1, -1]),
            after=([10], [1]),
            custom=['<Line str_Plant="North" int64_Axis="3"/>', '<MetaInfo arrfp64_InputRange="-1,1"/>'],
            description={"modelName": "HandMade", "modelVersion": "1.0.0.0"},
        ),
    )
    yield "hand-mlp.vectors.csv", render_vectors([[2, 1], [0, 0], [-4, 2]], [12.25, 52.25, -12.75])
    # 100 + one leaf of each tree; x = 0.5 takes the first child.
    yield "hand-trees.xml", render_document(build_trees(HAND_TREES, 2, base=100))
    yield "hand-trees.vectors.csv", render_vectors([[0, -2], [0.5, 0], [1, 2], [1, 3]], [111, 112, 122, 132])
    # (0.5 x + 1)^2 * 0.5 - (-x + 1)^2 * 0.5 - 0.25
    core = build_svm("nu_regression", "polynomial", [[1], [-2]], [0.5, -0.5], 0.25, gamma=0.5, coef0=1, degree=2)
    yield "hand-svr.xml", render_document(core)
    yield "hand-svr.vectors.csv", render_vectors([0, 2, -2], [-0.25, 1.25, -4.75])
    # Three points, one per class; each pair's boundary lies halfway, with margins of exactly 1.
    coefficients, rho = [[0.5, -0.5, -0.125], [0.125, 0.5, -0.5]], [-1, -1, -3]
    yield (
        "hand-svc.xml",
        render_document(build_svm("c_classifier", "linear", [[0], [2], [4]], coefficients, rho, [7, 8, 9], [1, 1, 1])),
    )
    yield "hand-svc.vectors.csv", render_vectors([0.9, 1.1, 2.9, 3.1], [7, 8, 8, 9])


def _train_network(estimator_class, layers, activation, x, y, seed=0):
    return estimator_class(
        hidden_layer_sizes=layers, activation=activation, solver="lbfgs", max_iter=400, random_state=seed
    ).fit(x, y)


def generate_trained_files():
    rng = np.random.default_rng(1)
    x = np.round(rng.uniform([-3, 0], [3, 100], (200, 2)), 3)
    scaler = (1 / x.std(0), -x.mean(0) / x.std(0))
    scaled, vector_rows = x * scaler[0] + scaler[1], slice(24)
    torque = np.tanh(2 * x[:, 0]) * (0.6 + x[:, 1] / 250)

    net = _train_network(MLPRegressor, (6,), "tanh", scaled, torque)
    description = {
        "modelName": "FrictionTorque",
        "modelVersion": "1.2.0.0",
        "modelDesc": "Friction torque in Nm, from speed and load",
        "modelTags": "axis,friction",
    }
    custom = [
        '<Line str_Plant="Süd" int64_Axis="42" bool_Approved="true"/>',
        '<MetaInfo arrfp64_InputRange="-3,3,0,100"/>',
    ]
    yield (
        "axis.xml",
        render_document(convert_sklearn(net), before=scaler, after=([60], [2]), custom=custom, description=description),
    )
    yield "axis.vectors.csv", render_vectors(x[vector_rows], net.predict(scaled[vector_rows]) * 60 + 2)
    yield "axis.onnx", to_onnx(net, scaled[:1].astype(np.float32)).SerializeToString()

    pair = [
        _train_network(MLPRegressor, (3,), "tanh", scaled, torque * gain, seed) for seed, gain in enumerate((1, -0.8))
    ]
    yield "merged-axes.xml", render_document(*map(convert_sklearn, pair), before=scaler, references=["left", "right"])
    expected = np.concatenate([model.predict(scaled[:6]) for model in pair])
    yield "merged-axes.vectors.csv", render_vectors(np.vstack([x[:6]] * 2), expected, [0] * 6 + ["right"] * 6)

    state = np.digitize(scaled.sum(1) + rng.normal(0, 0.4, len(x)), [-0.7, 0.7])
    net = _train_network(MLPClassifier, (4,), "logistic", scaled, state)
    yield "exporter-classifier.xml", render_document(convert_sklearn(net), dialect=EXPORTER, before=scaler)
    yield "exporter-classifier.vectors.csv", render_vectors(x[vector_rows], net.predict_proba(scaled[vector_rows]))

    training_rows = slice(40)
    svms = {
        "exporter-svc": SVC(gamma=0.5, C=3).fit(scaled[training_rows], state[training_rows] * 10),
        "exporter-svr": SVR(gamma=0.7, epsilon=0.2).fit(scaled[training_rows], torque[training_rows]),
        "exporter-one-class": OneClassSVM(gamma=0.4, nu=0.2).fit(scaled[training_rows]),
    }
    for name, estimator in svms.items():
        yield f"{name}.xml", render_document(convert_sklearn(estimator), dialect=EXPORTER, before=scaler)
        yield f"{name}.vectors.csv", render_vectors(x[100:124], estimator.predict(scaled[100:124]))

    boosted = GradientBoostingRegressor(n_estimators=6, max_depth=2, learning_rate=0.5, random_state=0).fit(x, torque)
    yield "boosted-trees.xml", render_document(convert_sklearn(boosted))
    yield "boosted-trees.vectors.csv", render_vectors(x[vector_rows], boosted.predict(x[vector_rows]))


def build_valid_files():
    return dict([*generate_minimal_files(), *generate_trained_files()])
