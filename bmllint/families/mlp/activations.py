"""The activation functions. Each may overwrite its argument."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bmllint.core.array_types import Array


class Activation(NamedTuple):
    name: str
    apply: Callable[[Array], Array]


def _apply_sigmoid(z: Array) -> Array:
    np.exp(np.negative(z, out=z), out=z)
    z += 1
    return np.reciprocal(z, out=z)


def _apply_softplus(z: Array) -> Array:
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def _apply_softmax(z: Array) -> Array:
    z -= z.max(axis=-1, keepdims=True)
    np.exp(z, out=z)
    return z / z.sum(axis=-1, keepdims=True)


def _apply_log_softmax(z: Array) -> Array:
    z -= z.max(axis=-1, keepdims=True)
    return z - np.log(np.exp(z).sum(axis=-1, keepdims=True))


_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda z: z,
    "tanh": lambda z: np.tanh(z, out=z),
    "sigmoid": _apply_sigmoid,
    "relu": lambda z: np.maximum(z, 0, out=z),
    "softmax": _apply_softmax,
    "exp": lambda z: np.exp(z, out=z),
    "softplus": _apply_softplus,
    "softsign": lambda z: z / (1 + np.abs(z)),
    "sin": lambda z: np.sin(z, out=z),
    "cos": lambda z: np.cos(z, out=z),
    "abs": lambda z: np.abs(z, out=z),
    "logsoftmax": _apply_log_softmax,
    "sign": lambda z: np.sign(z, out=z),
}
_CANONICAL_NAMES = {name: name for name in _FUNCTIONS} | {"sine": "sin", "cosine": "cos", "log_softmax": "logsoftmax"}

ACTIVATIONS = {f"ACT_FN_{word.upper()}": Activation(name, _FUNCTIONS[name]) for word, name in _CANONICAL_NAMES.items()}
SOFTMAX_ACTIVATIONS = ("softmax", "logsoftmax")
