"""Counts false positives on freshly trained models, and the injected faults that are detected.

python -m benchmarks.false_positives [--models 600] [--seed 0]
"""

import argparse
import copy
import itertools
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import bmllint
from tests.support.trained_models import train

# How vectors are saved. "%s" is the shortest spelling of a number's own type, as pandas writes it.
FORMATS = ("%.17g", "%s", "%s", "%.9g", "%.6e", "%.6g")


def _inject_mlp_faults(trained, rng):
    def apply_change(change, index=None):
        model = copy.deepcopy(trained.model)
        if isinstance(model, list):
            layers = [(weights, bias) for weights, bias, _ in model]
        else:
            layers = [(weights.T, bias) for weights, bias in zip(model.coefs_, model.intercepts_)]
        change(*layers[rng.integers(len(layers)) if index is None else index])
        return trained._replace(model=model)

    def make_weight_scaler(factor):
        def change(weights, _):
            live = np.argwhere(np.abs(weights) > 0.01 * np.abs(weights).max())
            weights[tuple(live[rng.integers(len(live))])] *= factor

        return change

    yield "MLP: a layer of zero weights", apply_change(lambda weights, _: weights.fill(0))
    yield "MLP: one weight times 1e12", apply_change(make_weight_scaler(1e12))
    yield "MLP: one weight times 1e6", apply_change(make_weight_scaler(1e6))
    if getattr(trained.model, "activation", "") == "relu" and len(trained.model.coefs_) > 1 and trained.before:
        yield "MLP: a ReLU layer's biases at -1000", apply_change(lambda _, bias: bias.fill(-1000), -2)


def _inject_svm_faults(trained, rng):
    def apply_change(name, change):
        model = copy.deepcopy(trained.model)
        setattr(model, name, change(getattr(model, name)))
        return trained._replace(model=model)

    def scale_one_coefficient(coefficients):
        coefficients.flat[rng.choice(np.flatnonzero(coefficients))] *= 1.5
        return coefficients

    model = trained.model
    kind = "regressor" if "SVR" in type(model).__name__ else "classifier"
    yield f"SVM {kind}: one coefficient times 1.5", apply_change("dual_coef_", scale_one_coefficient)
    yield f"SVM {kind}: rho shifted by 0.2", apply_change("intercept_", lambda intercept: intercept + 0.2)
    if model.kernel != "linear":
        yield "SVM: gamma zero", apply_change("_gamma", lambda _: 0.0)
        yield f"SVM {kind}: gamma doubled", apply_change("_gamma", lambda gamma: 2 * gamma)
    if model.kernel == "rbf":
        yield "SVM: RBF gamma negated", apply_change("_gamma", lambda gamma: -gamma)


def inject_faults(trained, rng):
    if isinstance(trained.model, list) or hasattr(trained.model, "coefs_"):
        yield from _inject_mlp_faults(trained, rng)
    elif hasattr(trained.model, "support_vectors_"):
        yield from _inject_svm_faults(trained, rng)
    for side in ("before", "after"):
        if pair := getattr(trained, side):
            scalings = pair[0].copy()
            scalings[rng.integers(len(scalings))] = 0
            yield "any: one scaling zero", trained._replace(**{side: (scalings, pair[1])})


def _inject_vector_faults(trained):
    """Small differences between the trained model and the file, which the file alone cannot show."""
    inputs, expected = trained.inputs, trained.expected
    if inputs.shape[1] > 1:
        yield "vectors: first and last input swapped", inputs[:, [-1, *range(1, inputs.shape[1] - 1), 0]], expected
    if (expected % 1).any() and np.ptp(expected, axis=0).any():
        yield "vectors: outputs off by 1% of their spread", inputs, expected + 0.01 * np.ptp(expected, axis=0)
        yield "vectors: outputs off by 0.1% of their spread", inputs, expected + 0.001 * np.ptp(expected, axis=0)
        is_small = np.abs(expected) <= np.quantile(np.abs(expected), 0.25, axis=0)
        if expected[is_small].any():
            yield "vectors: the smallest quarter off by 1%", inputs, np.where(is_small, 1.01 * expected, expected)


def _format_vectors(inputs, expected, number_format):
    header = [f"in{i}" for i in range(inputs.shape[1])] + [f"out{i}" for i in range(expected.shape[1])]
    rows = ([number_format % value for value in (*x, *y)] for x, y in zip(inputs, expected))
    return "".join(",".join(cells) + "\n" for cells in (header, *rows))


class DetectionCounts:
    def __init__(self, directory):
        self._model, self._table = Path(directory, "model.xml"), Path(directory, "table.csv")
        self.tried, self.caught_alone, self.caught = Counter(), Counter(), Counter()
        self.pipelines = Counter()
        self.false_positives = self.swaps_named = self.swaps_invented = 0

    def _check_model(self, trained, vectors=None):
        self._model.write_text(trained.xml)
        if vectors:
            self._table.write_text(vectors)
        findings = bmllint.check(self._model, vectors=self._table) if vectors else bmllint.check(self._model)
        return [finding for finding in findings if finding.severity != "info"]

    def _record_fault(self, fault, alone, findings):
        self.tried[fault] += 1
        self.caught_alone[fault] += alone
        self.caught[fault] += alone or bool(findings)
        if any("all rows agree when" in finding.message for finding in findings):
            self.swaps_named += "swapped" in fault
            self.swaps_invented += "swapped" not in fault

    def add(self, seed, trained):
        number_format = FORMATS[seed % len(FORMATS)]
        vectors = _format_vectors(trained.inputs, trained.expected, number_format)
        findings = self._check_model(trained, vectors)
        if trained.is_ruined:
            self._record_fault("SVM regressor: fp32 moved the outputs by 10% of their spread", False, findings)
            return
        self.pipelines[trained.pipeline] += 1
        self.false_positives += bool(findings)
        for finding in findings:
            print(
                f"seed {seed}, {trained.title}, {trained.pipeline}, {number_format}: {finding.rule} {finding.message}"
            )
        for fault, faulty in inject_faults(trained, np.random.default_rng(seed)):
            alone = bool(self._check_model(faulty))
            self._record_fault(fault, alone, [] if alone else self._check_model(faulty, vectors))
        for fault, inputs, expected in _inject_vector_faults(trained):
            findings = self._check_model(trained, _format_vectors(inputs, expected, number_format))
            self._record_fault(fault, False, [finding for finding in findings if finding.rule == "VEC001"])

    def show(self):
        print(f"\nVectors came from: {', '.join(f'{name} ({n})' for name, n in sorted(self.pipelines.items()))}")
        print(f"{self.false_positives} of {self.pipelines.total()} healthy models gave an error or a warning")
        print(f"Another order of inputs was named for {self.swaps_named} swaps and {self.swaps_invented} other faults")
        print("\n| injected fault | models | caught from the file alone | with 30 rows of vectors |")
        print("| --- | --- | --- | --- |")
        counts = (self.tried, self.caught_alone, self.caught)
        rows = {fault: [count[fault] for count in counts] for fault in sorted(self.tried)}
        for fault, (tried, alone, caught) in (rows | {"all": [count.total() for count in counts]}).items():
            print(f"| {fault} | {tried} | {alone / tried:.0%} | {caught / tried:.1%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        detections = DetectionCounts(directory)
        for seed in itertools.count(arguments.seed):
            if detections.pipelines.total() == arguments.models:
                break
            if trained := train(seed):
                detections.add(seed, trained)
    detections.show()


if __name__ == "__main__":
    main()
