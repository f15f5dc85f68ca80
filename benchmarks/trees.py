"""Measures proofs and predict on boosted trees, beside Veritas and onnxruntime. Needs lightgbm and onnxmltools.

python -m benchmarks.trees [--table proofs|predict] [--seed 0] [--only WORD]

The gap is the proved width over the best known width, less 1. Veritas (dtai-veritas) gets the processor time that
bmllint used; its column is empty if it is not installed. All times are for one thread.
"""

import argparse
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor

import bmllint
from benchmarks.speed import print_header, print_row
from bmllint.verification.verifier import prove_bounds

PREDICT_ROWS = 100_000
QUIET = {"verbose": -1, "n_jobs": 1}
# (title, trainer, input count, class count)
MODELS = [
    (
        "300 trees of depth 4, 20 inputs",
        GradientBoostingRegressor(n_estimators=300, max_depth=4, random_state=0),
        20,
        0,
    ),
    ("300 trees of 31 leaves, 20 inputs", LGBMRegressor(n_estimators=300, **QUIET), 20, 0),
    ("1,000 trees of 31 leaves, 30 inputs", LGBMRegressor(n_estimators=1000, **QUIET), 30, 0),
    ("1,000 trees of 31 leaves, 20 inputs, 10 classes", LGBMClassifier(n_estimators=100, **QUIET), 20, 10),
]


def train_model(rng, trainer, input_count, class_count):
    """Fit `trainer` to 3,000 rows of correlated inputs in [-1, 1], with interactions and 10% noise; return the ONNX."""
    shared = rng.normal(size=(3000, 4)) @ rng.normal(size=(4, input_count))
    x = np.clip(0.45 * (0.3 * shared + rng.normal(size=shared.shape)), -1, 1).astype(np.float32)
    first, second = rng.integers(input_count, size=(2, input_count // 2))
    y = np.sin(x * rng.uniform(1, 3, input_count)) @ rng.normal(0, 0.4, input_count)
    y += (x[:, first] * x[:, second]) @ rng.normal(size=len(first))
    y += rng.normal(0, 0.1 * y.std(), len(y))
    trainer.fit(x, y.argsort().argsort() * class_count // len(y) if class_count else y)
    if isinstance(trainer, GradientBoostingRegressor):
        return to_onnx(trainer, x[:1]).SerializeToString()
    types = [("X", FloatTensorType([None, input_count]))]
    return convert_lightgbm(trainer, initial_types=types, zipmap=False).SerializeToString()


def measure_seconds(function):
    started = time.process_time()
    return function(), time.process_time() - started


def run_veritas(engine, sign, seconds):
    """Return Veritas's upper bound on `sign` times the output, and the best value that it reaches."""
    import veritas

    ensemble = veritas.AddTree(1, veritas.AddTreeType.REGR)
    ensemble.set_base_score(0, sign * engine.base[0])
    for root in engine.roots:
        tree = ensemble.add_tree()
        pending = [(root, tree.root())]
        while pending:
            node, target = pending.pop()
            if engine.is_leaf[node]:
                tree.set_leaf_value(target, 0, sign * engine.values[node])
            else:  # Veritas tests x < threshold
                tree.split(target, int(engine.split_inputs[node]), float(np.nextafter(engine.thresholds[node], np.inf)))
                pending += [
                    (engine.children[node, 1], tree.left(target)),
                    (engine.children[node, 0], tree.right(target)),
                ]
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    search = config.get_search(ensemble, [(index, veritas.Interval(-1, 1)) for index in range(engine.input_count)])
    deadline = time.process_time() + seconds
    while time.process_time() < deadline and search.steps(100) == veritas.StopReason.NONE:
        pass
    reached = search.get_solution(0).output if search.num_solutions() else -np.inf
    return max(search.current_bounds().top_of_open, reached), reached


def measure_proof(path):
    engine = bmllint.load(path).get_engine()
    ones = np.ones(engine.input_count)
    bounds, seconds = measure_seconds(lambda: prove_bounds(engine, -ones, ones).outputs[0])
    reached, veritas_width = np.array([bounds.reached_high, -bounds.reached_low]), None
    best = reached
    if find_spec("veritas"):
        proved, veritas_reached = np.array([run_veritas(engine, sign, seconds / 2) for sign in (1, -1)]).T
        assert (veritas_reached <= [bounds.high, -bounds.low]).all(), "the proof is wrong"
        best, veritas_width = np.maximum(reached, veritas_reached), proved.sum()
    gaps = [
        "" if width is None else f"{width / best.sum() - 1:.1%}" for width in (bounds.high - bounds.low, veritas_width)
    ]
    return [f"{seconds:.1f} s", *gaps, f"{reached.sum() / best.sum():.1%}"]


def measure_predict(path):
    model, options = bmllint.load(path), onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    rows = np.random.default_rng(0).uniform(-1, 1, (PREDICT_ROWS, model.get_engine().input_count)).astype(np.float32)
    actual, seconds = measure_seconds(lambda: model.predict(rows))  # includes building the tables
    expected, peer_seconds = measure_seconds(lambda: session.run(None, {"X": rows})[0])
    np.testing.assert_allclose(actual.ravel(), expected.ravel(), atol=1e-4)
    return [f"{seconds:.2f} s", f"{peer_seconds:.2f} s", f"{peer_seconds / seconds:.1f}"]


TABLES = {
    "proofs": (measure_proof, ["time", "gap", "gap of Veritas", "width reached"]),
    "predict": (measure_predict, ["bmllint", "onnxruntime", "speed ratio"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--table", choices=TABLES, action="append")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="WORD")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        for table in arguments.table or TABLES:
            measure, headings = TABLES[table]
            print()
            print_header("model", *headings)
            for index, (title, trainer, input_count, class_count) in enumerate(MODELS):
                if arguments.only in title and not (class_count and table == "proofs"):
                    if not (path := Path(directory, f"{index}.onnx")).exists():
                        rng = np.random.default_rng([arguments.seed, index])
                        path.write_bytes(train_model(rng, trainer, input_count, class_count))
                    print_row(title, *measure(path))


if __name__ == "__main__":
    main()
