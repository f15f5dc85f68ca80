"""Times predict on a batch beside scikit-learn and onnxruntime, and checks that they agree.

python -m benchmarks.predict [--seed 0]
"""

import argparse
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.neural_network import MLPRegressor

import bmllint
from corpus import xml_writer as writer
from tests.support.synthetic_models import train_large_svr


def measure_milliseconds(predict, rows):
    times = []
    for _ in range(7):
        time.sleep(0.15)  # lets the last library's threads stop spinning
        started = time.perf_counter()
        predict(rows)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def train_models(rng):
    x = rng.normal(size=(3000, 10))
    y = np.sin(x[:, 0] * x[:, 1]) + x[:, 2:].sum(1) + rng.normal(0, 0.1, len(x))
    yield "SVM, 9,000 vectors of 60", train_large_svr(rng), 2000
    yield "MLP, 10-256-256-1", MLPRegressor(hidden_layer_sizes=(256, 256), max_iter=5).fit(x, y), 20_000
    yield "MLP, 10-16-1", MLPRegressor(hidden_layer_sizes=(16,), activation="tanh", max_iter=5).fit(x, y), 20_000
    yield "forest, 100 full trees", RandomForestRegressor(100).fit(x, y), 20_000
    yield "forest, 100 trees of depth 8", RandomForestRegressor(100, max_depth=8).fit(x, y), 20_000
    yield "boosting, 300 trees of depth 3", GradientBoostingRegressor(n_estimators=300).fit(x, y), 20_000


def measure_row(title, model, rows, path):
    path.write_text(writer.render_document(writer.convert_sklearn(model)))
    loaded = bmllint.load(path)
    session = onnxruntime.InferenceSession(to_onnx(model, rows[:1].astype(np.float32)).SerializeToString())
    np.testing.assert_allclose(loaded.predict(rows)[:, 0], model.predict(rows), atol=1e-4)
    peers = (loaded.predict, model.predict, lambda x: session.run(None, {"X": x.astype(np.float32)}))
    return (
        f"| {title} | {len(rows):,} | " + " | ".join(f"{measure_milliseconds(peer, rows):.1f}" for peer in peers) + " |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    print("| model | rows | bmllint, ms | scikit-learn, ms | onnxruntime, ms |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        for title, model, count in train_models(rng):
            rows = rng.normal(size=(count, model.n_features_in_)).astype(np.float32).astype(np.float64)
            print(measure_row(title, model, rows, Path(directory, "model.xml")))


if __name__ == "__main__":
    main()
