"""Trains varied healthy models with scikit-learn, one per seed."""

import warnings
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from sklearn.tree import DecisionTreeRegressor

from corpus import xml_writer as writer

# scikit-learn cannot train these, so they get random hidden weights and a fitted output layer.
OTHER_ACTIVATIONS = {
    "softplus": lambda z: np.logaddexp(0, z),
    "softsign": lambda z: z / (1 + np.abs(z)),
    "sin": np.sin,
    "cos": np.cos,
    "abs": np.abs,
    "exp": np.exp,
    "sign": np.sign,
    "softmax": lambda z: np.exp(z) / np.exp(z).sum(1, keepdims=True),
    "logsoftmax": lambda z: z - np.log(np.exp(z).sum(1, keepdims=True)),
}


PIPELINES = ("fp64", "trained in fp32", "run in fp32", "onnxruntime")


class TrainedModel(NamedTuple):
    title: str
    model: Any  # scikit-learn's, or a list of layers
    before: tuple | None
    after: tuple | None
    dialect: writer.Dialect
    inputs: np.ndarray  # held out from training
    expected: np.ndarray
    pipeline: str  # how the expected outputs were computed
    is_ruined: bool  # whether fp32, in the export or in the run, moved an SVR's outputs by a tenth of their spread

    @property
    def xml(self):
        core = writer.build_mlp(self.model) if isinstance(self.model, list) else writer.convert_sklearn(self.model)
        return writer.render_document(core, dialect=self.dialect, before=self.before, after=self.after)


def _pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def _generate_data(rng):
    count, width = int(rng.integers(80, 400)), _pick(rng, 1, 2, 3, 4, 6, 10, 25)
    latent = rng.normal(size=(count, width)) if rng.random() < 0.6 else rng.uniform(-2, 2, (count, width))
    units = 10.0 ** rng.uniform(-2, 3, width) if rng.random() < 0.7 else np.ones(width)
    raw = (latent + _pick(rng, 0, 3, 10, 10, 300) * rng.uniform(0.3, 1, width)) * units
    mixes = latent @ rng.normal(size=(width, 3)) / np.sqrt(width)
    targets = np.sin(1.5 * mixes) + 0.4 * mixes[:, ::-1] + rng.normal(0, _pick(rng, 0.01, 0.1, 0.5), (count, 3))
    return raw, targets


def _fit_scaler(rng, raw):
    """Return the transform function and its (scalings, offsets). It computes in fp32 for fp32 inputs."""
    kind = _pick(rng, StandardScaler, StandardScaler, MinMaxScaler, None)
    if kind is None:
        return np.copy, None
    scaler = kind().fit(raw)
    pair = (scaler.scale_, scaler.min_) if kind is MinMaxScaler else (1 / scaler.scale_, -scaler.mean_ / scaler.scale_)
    return scaler.transform, tuple(map(np.float64, pair))


def _scale_to_eight_decades(target):
    return 10 ** (8 * (target - target.min()) / np.ptp(target) - 4)


def _make_class_labels(rng, target):
    cuts = np.sort(rng.uniform(0.15, 0.85, _pick(rng, 1, 1, 2, 4)))
    return np.digitize(target, np.quantile(target, cuts))


def _train_mlp(rng, x, targets):
    settings = {
        "hidden_layer_sizes": _pick(rng, (), (3,), (8,), (32,), (16, 8), (12, 12, 6)),
        "activation": _pick(rng, "relu", "relu", "tanh", "logistic", "identity"),
        "solver": _pick(rng, "lbfgs", "adam"),
        "alpha": _pick(rng, 1e-6, 1e-4, 0.1),
        "learning_rate_init": 0.01,
        "max_iter": 150,
        "random_state": int(rng.integers(1000)),
    }
    if rng.random() < 0.35:
        model = MLPClassifier(**settings).fit(x, _make_class_labels(rng, targets[:, 0]))
        return model, lambda x: model.predict_proba(x)[:, len(model.classes_) == 2 :], False
    model = MLPRegressor(**settings).fit(x, targets[:, : _pick(rng, 1, 1, 3)].squeeze() * _pick(rng, 1, 1, 1, 1e3, 1e7))
    return model, model.predict, True


def _fit_output_layer(rng, x, targets):
    """Standardisation and the outputs' units are folded into the weights."""
    name = _pick(rng, *OTHER_ACTIVATIONS)
    weights = rng.normal(size=(_pick(rng, 4, 12, 40), x.shape[1])) * 0.6 / np.sqrt(x.shape[1]) / x.std(0)
    bias = rng.normal(size=len(weights)) * 0.5 - weights @ x.mean(0)
    units = [_pick(rng, 1e-9, 1, 1e7) for _ in range(_pick(rng, 1, 3))]

    def compute_hidden(x):
        return OTHER_ACTIVATIONS[name](x @ weights.T + bias)

    ridge = Ridge(0.01).fit(compute_hidden(x), (targets[:, : len(units)] + _pick(rng, 0, 50)) * units)
    layers = [(weights, bias, name), (np.atleast_2d(ridge.coef_), np.atleast_1d(ridge.intercept_), "identity")]
    return layers, lambda x: ridge.predict(compute_hidden(x)), False


def _fit_exponential_output(rng, x, targets):
    """Fits the logarithm of a target that spans eight decades."""
    weights = rng.normal(size=(12, x.shape[1])) / np.sqrt(x.shape[1]) / x.std(0)
    bias = rng.normal(size=12) - weights @ x.mean(0)
    ridge = Ridge(0.01).fit(np.tanh(x @ weights.T + bias), np.log(_scale_to_eight_decades(targets[:, 0])))
    layers = [(weights, bias, "tanh"), (ridge.coef_[None], np.atleast_1d(ridge.intercept_), "exp")]
    return layers, lambda x: np.exp(ridge.predict(np.tanh(x @ weights.T + bias))), False


def _train_svm(rng, x, targets):
    kind = _pick(rng, SVC, SVC, NuSVC, OneClassSVM, SVR, NuSVR)
    settings = {
        "kernel": _pick(rng, "linear", "rbf", "rbf", "poly", "sigmoid"),
        "gamma": _pick(rng, 0.1, 1, 1, 5) / x.shape[1] / _pick(rng, x.var(), (x**2).mean()),  # of the data's type
        "coef0": _pick(rng, 0, 1, -0.1),
        "degree": _pick(rng, 2, 3, 4),
        "max_iter": 300_000,
        "tol": _pick(rng, 1e-3, 1e-3, 0.01, 0.1),
    }
    settings |= {"C": _pick(rng, 1e-4, 0.01, 1, 1, 100, 1e5)} if kind in (SVC, SVR, NuSVR) else {}
    settings |= {"nu": _pick(rng, 0.05, 0.1, 0.25, 0.5)} if kind in (NuSVC, OneClassSVM, NuSVR) else {}
    settings |= {"class_weight": _pick(rng, None, "balanced", {0: 5})} if kind in (SVC, NuSVC) else {}
    weights = _pick(rng, None, None, None, rng.uniform(0.2, 3, len(x)), rng.integers(1, 4, len(x)))
    target = _make_class_labels(rng, targets[:, 0]) if kind in (SVC, NuSVC) else targets[:, 0]
    model = kind(**settings).fit(x, target, sample_weight=weights)
    if model.fit_status_ or not len(model.support_vectors_):
        raise ValueError("training did not converge")
    return model, model.predict, kind in (SVR, NuSVR)


def _train_trees(rng, x, targets):
    kind = _pick(rng, RandomForestRegressor, ExtraTreesRegressor, GradientBoostingRegressor, DecisionTreeRegressor)
    size = {} if kind is DecisionTreeRegressor else {"n_estimators": _pick(rng, 3, 20, 60)}
    target = _pick(rng, targets[:, 0], targets[:, 0] * 1e7, _scale_to_eight_decades(targets[:, 0]))
    model = kind(max_depth=_pick(rng, 1, 3, 6, None), random_state=0, **size).fit(x, target)
    return model, model.predict, True


def _predict_with_onnxruntime(model, x):
    """Return None if onnxruntime is missing or cannot run `model`."""
    if isinstance(model, list) or not find_spec("onnxruntime"):
        return None
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    with warnings.catch_warnings(action="ignore"):
        source = to_onnx(model, x[:1], options={"zipmap": False} if hasattr(model, "classes_") else None)
    session = InferenceSession(source.SerializeToString())
    outputs = session.run(None, {"X": x})
    return outputs[1][:, len(model.classes_) == 2 :] if isinstance(model, MLPClassifier) else outputs[0]


def train(seed):
    """None where training fails, or leaves a model whose own outputs are constant on its data."""
    rng = np.random.default_rng(seed)
    raw, targets = _generate_data(rng)
    pipeline = _pick(rng, *PIPELINES)
    raw = raw.astype(np.float32 if pipeline == "trained in fp32" else np.float64)
    scale, before = _fit_scaler(rng, raw)
    x = scale(raw)
    families = (
        _train_mlp,
        _train_mlp,
        _fit_output_layer,
        _fit_exponential_output,
        _train_svm,
        _train_svm,
        _train_svm,
        _train_trees,
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            model, predict, scalable = _pick(rng, *families)(rng, x[30:], targets[30:].astype(raw.dtype))
            signal = model.decision_function(x) if hasattr(model, "decision_function") else predict(x)
    except ValueError:
        return None
    if not np.isfinite(signal).all() or (np.ptp(signal, axis=0) <= 1e-6 * np.abs(signal).max(axis=0)).any():
        return None
    used = raw[:30] if pipeline == "fp64" else raw[:30].astype(np.float32)
    expected = _predict_with_onnxruntime(model, scale(used)) if pipeline == "onnxruntime" else predict(scale(used))
    if expected is None:
        return None
    expected, after = expected.reshape(30, -1), None
    if hasattr(model, "support_vectors_") and rng.random() < 0.3:  # as if it had come through ONNX
        for name in ("support_vectors_", "dual_coef_", "_dual_coef_", "intercept_", "_intercept_", "_gamma"):
            setattr(model, name, np.float32(getattr(model, name)).astype(np.float64)[()])
    is_ruined = isinstance(model, SVR | NuSVR) and np.abs(predict(scale(used)) - expected.T).max() > 0.1 * np.ptp(
        signal
    )
    if scalable and rng.random() < 0.6:
        unit = np.full(expected.shape[1], _pick(rng, 1e-9, 40, 1e7))
        after = (unit, unit * _pick(rng, 0, 3))
        kind = _pick(rng, expected.dtype, np.float64)
        expected = expected * after[0].astype(kind) + after[1].astype(kind)
    title = f"{model[0][2]} network" if isinstance(model, list) else " ".join(str(model).split())
    dialect = _pick(rng, writer.CONVERTER, writer.EXPORTER)
    # People save the inputs as they had them, or as they passed them.
    return TrainedModel(title, model, before, after, dialect, _pick(rng, raw[:30], used), expected, pipeline, is_ruined)
