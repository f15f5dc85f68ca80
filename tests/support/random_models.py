"""Random models, transformations and input ranges that stress the verifier."""

import itertools
import math

import numpy as np

from corpus.xml_writer import build_mlp, build_svm, build_trees

MONOTONIC_ACTIVATIONS = ["relu", "tanh", "sigmoid", "softsign", "softplus", "exp", "identity"]
ACTIVATIONS = [*MONOTONIC_ACTIVATIONS, "softmax", "logsoftmax", "sin", "cos", "abs", "sign"]
KERNELS = ["linear", "rbf", "sigmoid", "polynomial"]
OPERATIONS = ["epsilon_regression", "nu_regression", "one_class", "c_classifier", "nu_classifier"]


def generate_mlp(rng, inputs, hidden, last, sizes=(1, 3, 8, 40), depths=(1, 2, 3, 5)):
    """Some have sparse weights, twin neurons, layers of very different scale, or large biases that cancel."""
    widths = [inputs, *rng.choice(sizes, rng.choice(depths)), rng.choice([1, 2, 4])]
    names, has_bias = [hidden] * (len(widths) - 2) + [last], rng.random() < 0.8
    layers, shift, variant = [], np.zeros(inputs), rng.choice(["", "", "sparse", "twins", "scales", "offsets"])
    for (columns, rows), name in zip(itertools.pairwise(widths), names):
        weights, bias = rng.normal(size=(rows, columns)) * 1.5 / columns**0.5, rng.normal(size=rows)
        if variant == "sparse":
            weights, bias = np.round(weights), np.round(bias)
        elif variant == "twins":
            weights[-1], bias[-1] = weights[0], bias[0]
        elif variant == "scales":
            weights *= 10 ** rng.uniform(-4, 4)
        elif variant == "offsets" and hidden in ("relu", "identity"):
            bias -= weights @ shift
            shift = 10 ** rng.uniform(2, 6) * (rng.random(rows) < 0.5) * (len(layers) < len(names) - 1)
            bias += shift
        layers.append((weights, bias if has_bias else None, name))
    return build_mlp(layers)


def generate_svm(rng, inputs, operation, kernel):
    """Few vectors make the bounds nearly exact, so that even a small error would show."""
    classes = rng.integers(2, 5) if "classifier" in operation else 2
    sizes = rng.integers(1, rng.choice([2, 9, 20]), classes)
    settings = {"gamma": 10 ** rng.uniform(-2, 1) / inputs, "coef0": rng.normal(), "degree": rng.integers(1, 9)}
    needed = dict(list(settings.items())[: KERNELS.index(kernel)])
    labels = (rng.permutation(9)[:classes] - 3, sizes) if "classifier" in operation else ()
    vectors = rng.normal(size=(sizes.sum(), inputs)) * rng.choice([0.1, 1, 1, 2])
    coefficients = rng.normal(size=(classes - 1, sizes.sum())) * rng.choice([1e-3, 1, 1, 1e4])
    return build_svm(
        operation, kernel, vectors, coefficients, rng.normal(size=math.comb(classes, 2)), *labels, **needed
    )


def generate_trees(rng, inputs):
    def generate_tree(splits):
        node = np.arange(2 * splits + 1)
        inner = node < splits
        values = np.where(inner, rng.integers(-8, 9, len(node)) / 4, rng.normal(size=len(node)))
        return values, rng.integers(0, inputs, len(node)) * inner, (2 * node + 1) * inner, (2 * node + 2) * inner

    base = rng.normal() * rng.choice([1, 1e12])
    return build_trees([generate_tree(rng.integers(0, 30)) for _ in range(rng.integers(1, 12))], inputs, base)


def generate_scaling(rng, count):
    count = count if rng.random() < 0.7 else 1
    scalings = rng.choice([-2.5, -1, 0, 0.3, 1, 2], count, p=[0.15, 0.15, 0.05, 0.2, 0.25, 0.2])
    offsets = rng.normal(size=count) * rng.choice([0, 1, 1, 1e4, 1e9])
    return (scalings * rng.choice([1e-6, 1, 1, 1, 1e5]), offsets) if rng.random() < 0.6 else None


def generate_box(rng, engine, size):
    """Return a box of radius about `size` after the input transformation. Some inputs are fixed or nearly fixed."""
    centre = rng.integers(-4, 5, engine.input_count) / 4 + rng.choice([0, 1e4], p=[0.95, 0.05])
    radius = size * rng.random(engine.input_count) * rng.choice([0, 1e-7, 1], engine.input_count, p=[0.07, 0.03, 0.9])
    with np.errstate(over="ignore"):
        return tuple(
            np.sort(np.nan_to_num(engine.invert_input_transform(np.array([centre - radius, centre + radius]))), axis=0)
        )
