"""Checks proofs on random models against exact extrema and a local search.

A proved bound always includes the values that the falsifier reached, which could hide an unsound bound. So each model
is also verified with the falsifier disabled, against specifications that are known to be violated.
"""

from unittest.mock import patch

import numpy as np

import bmllint
from bmllint.verification.falsifier import Falsifier
from bmllint.verification.specification import Specification, get_class_labels
from bmllint.verification.verifier import prove_bounds
from corpus.xml_writer import render_document
from tests.support import random_models as models
from tests.support.extrema_oracle import draw_box_samples, enumerate_tree_cells, run_local_search, solve_extrema
from tests.support.subdomain_audit import enable_subdomain_audit

FEW, MANY = (1, 2, 3, 5, 6), (9, 10, 14)


def generate_relu_network(rng, inputs):
    return models.generate_mlp(rng, inputs, "relu", rng.choice(["identity", "relu"], p=[0.8, 0.2]), sizes=(2, 4, 7))


def generate_deep_network(rng, inputs):
    return models.generate_mlp(rng, inputs, "relu", "identity", sizes=(5, 7), depths=(4, 5))


def generate_monotonic_network(rng, inputs):
    return models.generate_mlp(
        rng, inputs, rng.choice(models.MONOTONIC_ACTIVATIONS), rng.choice([*models.MONOTONIC_ACTIVATIONS, "softmax"])
    )


def generate_relu_classifier(rng, inputs):
    return models.generate_mlp(rng, inputs, "relu", rng.choice(["identity", "softmax", "logsoftmax", "sigmoid"]))


def generate_any_network(rng, inputs):
    return models.generate_mlp(rng, inputs, *rng.choice(models.ACTIVATIONS, 2))


def generate_any_svm(rng, inputs):
    return models.generate_svm(rng, inputs, rng.choice(models.OPERATIONS), rng.choice([*models.KERNELS, "rbf"]))


# Values: (generator, input counts, exact solver or None).
MODEL_KINDS = {
    "small ReLU networks, few inputs": (generate_relu_network, FEW, solve_extrema),
    "small ReLU networks, many inputs": (generate_relu_network, MANY, solve_extrema),
    "deep ReLU networks, few inputs": (generate_deep_network, FEW, solve_extrema),
    "ReLU classifiers": (generate_relu_classifier, FEW + MANY, None),
    "networks with rising activations": (generate_monotonic_network, (3, *MANY), None),
    "networks with any activation": (generate_any_network, FEW + MANY, None),
    "SVMs, few inputs": (generate_any_svm, FEW, None),
    "SVMs, many inputs": (generate_any_svm, (8, 9, 10), None),
    "tree ensembles": (models.generate_trees, (1, 2, 3, 4), enumerate_tree_cells),
}


def predict_labels(engine, points):
    outputs = engine.predict(points)
    outputs = outputs[~np.isnan(outputs).any(axis=1)]
    if engine.labels is not None:
        return set(outputs[:, 0])
    return set(outputs.argmax(axis=1) if engine.output_count > 1 else (outputs[:, 0] > 0.5).astype(int))


def assert_sound(engine, bounds, low, high, points):
    """Assert that `bounds` hold at all `points`, and that each reported input produces its reported value."""
    for output, (output_bounds, values) in enumerate(zip(bounds.outputs, engine.predict(points).T, strict=True)):
        values = np.append(values, [output_bounds.reached_low, output_bounds.reached_high])
        if np.isnan(values).any():
            assert (output_bounds.low, output_bounds.high) == (-np.inf, np.inf), f"output {output} can be nan"
        else:
            assert output_bounds.low <= values.min(), (
                f"output {output} reaches {values.min()}, below {output_bounds.low}"
            )
            assert values.max() <= output_bounds.high, (
                f"output {output} reaches {values.max()}, above {output_bounds.high}"
            )
        for value, point in (
            (output_bounds.reached_low, output_bounds.reached_low_at),
            (output_bounds.reached_high, output_bounds.reached_high_at),
        ):
            assert (low <= point).all() and (point <= high).all(), "a reported input lies outside the range"
            np.testing.assert_equal(engine.predict(np.array([point]))[0, output] + 0.0, value)
    if bounds.possible_labels is not None:
        assert predict_labels(engine, points) <= set(bounds.possible_labels), "a label was excluded that is reached"
        for label, point in bounds.reached_labels:
            assert predict_labels(engine, np.array([point])) == {label} <= set(bounds.possible_labels), f"label {label}"


def find_extreme_inputs(rng, engine, low, high):
    """Return samples, and local optima for both directions of each output and for each class margin."""

    def compute_scores(points):
        if engine.labels is not None:
            values = engine.compute_decision_function(engine.apply_input_transform(points))
            return np.hstack([values, -values])
        values = engine.predict(points)
        class_margins = [
            values[:, [k]] - np.delete(values, k, 1).max(1, keepdims=True, initial=-np.inf) for k in classes
        ]
        return np.hstack([values, -values, *class_margins])

    classes, starts = range(engine.output_count * (engine.output_count > 1)), draw_box_samples(rng, low, high, 2000)
    with np.errstate(all="ignore"):
        return np.vstack([starts, run_local_search(rng, compute_scores, low, high, starts, steps=60)])


def make_first_class_marginal(engine, points):
    """Shift the last bias so that class 0 barely wins somewhere: an unsound bound then excludes it."""
    with np.errstate(all="ignore"):
        *_, hidden, _ = engine.iter_activations(engine.apply_input_transform(points))
        weights, bias, _ = engine.layers[-1]
        pre_activations = hidden @ weights.T + bias
        class_margins = pre_activations[:, 0] - pre_activations[:, 1:].max(axis=1)
        if np.isfinite(class_margins).all():
            bias[0] -= class_margins.max() - 1e-3 * np.ptp(class_margins)


def verify_without_falsifier(engine, low, high, specification, effort):
    def skip_evaluation(falsifier, points):
        return np.full((len(points), falsifier.objective_count), -np.inf)

    with (
        patch.object(Falsifier, Falsifier.evaluate_candidates.__name__, skip_evaluation),
        patch.object(Falsifier, Falsifier.run_local_search.__name__),
    ):
        return prove_bounds(engine, low, high, specification, effort)


def generate_violated_specifications(rng, engine, points):
    """Yield limits slightly inside the values at `points`, then labels without the first class, or none."""
    values = np.clip(np.nan_to_num(engine.predict(points)), -1e300, 1e300)
    margin = np.ptp(values, axis=0) * rng.choice([1e-9, 1e-3, 0.1])
    yield Specification(list(zip(values.min(axis=0) + margin, values.max(axis=0) - margin)))
    if get_class_labels(engine):
        yield Specification(labels=get_class_labels(engine)[1:] if rng.random() < 0.7 else [])


def check_soundness(kind, seed):
    """Raise AssertionError if a proof is unsound. Return True if the exact extrema were among the tested inputs."""
    generate, widths, solve = MODEL_KINDS[kind]
    rng = np.random.default_rng([seed, *kind.encode()])
    core = generate(rng, int(rng.choice(widths)))
    unscaled = bmllint.load(render_document(core).encode())
    before, after = models.generate_scaling(rng, unscaled.inputs), models.generate_scaling(rng, unscaled.outputs)
    after = None if generate is generate_relu_classifier and rng.random() < 0.7 else after
    engine = bmllint.load(render_document(core, before=before, after=after).encode()).get_engine()
    sizes = [0, 1e-6, 0.03, 0.4, 1, 1, 3, 3, 30] + ([] if solve else [10 ** rng.uniform(2, 40)])
    low, high = models.generate_box(rng, engine, rng.choice(sizes))
    exact = solve(engine, low, high) if solve else None
    points = find_extreme_inputs(rng, engine, low, high)
    if exact is not None:
        points = np.vstack([points, exact])
    elif generate is generate_relu_classifier and engine.output_count > 1 and engine.layers[-1].bias is not None:
        make_first_class_marginal(engine, points)
    effort = rng.choice([0.02, 0.1], p=[0.85, 0.15])
    assert_sound(engine, prove_bounds(engine, low, high, effort=effort), low, high, points)
    for specification in generate_violated_specifications(rng, engine, points):
        with np.errstate(all="ignore"), enable_subdomain_audit(engine.apply_input_transform(points[-48:])):
            bounds = verify_without_falsifier(engine, low, high, specification, effort)
        assert_sound(engine, bounds, low, high, points)
    return exact is not None
