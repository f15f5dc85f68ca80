"""Measures how tight and how quick `bmllint bounds` is on freshly trained models. Needs Linux or macOS.

python -m benchmarks.bounds [--table highs|real|svms|others] [--seed 0] [--models 1] [--only WORD]

The gap is the proved width over the reached width, less 1. The reached width includes that of a long search, against
which each proof is checked. Times are processor times, and bmllint's include its start-up.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

import bmllint
from benchmarks.speed import build_command, print_header, print_row
from corpus import xml_writer as writer
from tests.support.extrema_oracle import BigMProgram, draw_box_samples, run_local_search
from tests.support.synthetic_models import generate_forest, generate_mlp_layers, train_large_svr

HIGHS_SECONDS = 30.0  # per side


def make_mlp_regressor(name, *widths):
    return MLPRegressor(hidden_layer_sizes=widths, activation=name, max_iter=300, random_state=0)


def make_training_generator(trainer, inputs, rows=2000):
    """Return a function that fits `trainer` to a noisy nonlinear function of all `inputs`, and returns the XML."""

    def make(rng):
        x = rng.uniform(-1, 1, (rows, inputs))
        mixes = 1.7 * x @ rng.normal(size=(inputs, 3)) / inputs**0.5
        y = np.sin(1.5 * mixes[:, 0]) + 0.5 * np.tanh(mixes[:, 1]) * mixes[:, 2] + x[:, 0] * x[:, -1]
        with warnings.catch_warnings(action="ignore"):
            return writer.render_document(writer.convert_sklearn(trainer.fit(x, y + rng.normal(0, 0.1, rows))))

    return make


def make_random_generator(*widths):
    return lambda rng: writer.render_document(writer.build_mlp(generate_mlp_layers(rng, widths)))


# Rows of each table: (title, model generator, effort).
TABLES = {
    "highs": [
        ("ReLU 14-32-16-1", make_training_generator(make_mlp_regressor("relu", 32, 16), 14), 1),
        ("ReLU 20-32-16-1", make_training_generator(make_mlp_regressor("relu", 32, 16), 20), 1),
    ],
    "real": [
        ("ReLU 14-64-32-1", make_training_generator(make_mlp_regressor("relu", 64, 32), 14), 10),
        ("tanh 14-32-16-1", make_training_generator(make_mlp_regressor("tanh", 32, 16), 14), 1),
        ("RBF SVR, 14 inputs", make_training_generator(SVR(C=3), 14, 300), 10),
    ],
    "svms": [
        ("RBF, 8 inputs", make_training_generator(SVR(C=3), 8, 300), 1),
        ("RBF, 14 inputs", make_training_generator(SVR(C=3), 14, 300), 1),
        ("RBF, 14 inputs, cost 100", make_training_generator(SVR(C=100), 14, 300), 1),
        ("RBF, 14 inputs, gamma 0.5", make_training_generator(SVR(C=3, gamma=0.5), 14, 300), 1),
        ("RBF, 14 inputs, 1,000 rows", make_training_generator(SVR(C=3), 14, 1000), 1),
        ("RBF, 20 inputs", make_training_generator(SVR(C=3), 20, 300), 1),
        ("RBF, 40 inputs", make_training_generator(SVR(C=3), 40, 300), 1),
        ("polynomial of degree 3, 14 inputs", make_training_generator(SVR(kernel="poly", coef0=1), 14, 300), 1),
        ("sigmoid kernel, 14 inputs", make_training_generator(SVR(kernel="sigmoid", gamma=0.05), 14, 300), 1),
    ],
    "others": [
        ("ReLU 4-64-64-1", make_training_generator(make_mlp_regressor("relu", 64, 64), 4), 1),
        ("tanh 4-64-64-1", make_training_generator(make_mlp_regressor("tanh", 64, 64), 4), 1),
        ("ReLU, 4 inputs, 6 layers of 64", make_training_generator(make_mlp_regressor("relu", *[64] * 6), 4, 600), 1),
        ("ReLU 14-128-128-1", make_training_generator(make_mlp_regressor("relu", 128, 128), 14, 600), 1),
        ("RBF SVR, 4 inputs, cost 1e5", make_training_generator(SVR(C=1e5, gamma=0.3, max_iter=200_000), 4, 600), 1),
        ("100 boosted trees, 14 inputs", make_training_generator(GradientBoostingRegressor(random_state=0), 14), 1),
        (
            "forest of 100 unpruned trees, 4 inputs",
            make_training_generator(RandomForestRegressor(random_state=0), 4, 600),
            1,
        ),
        (
            "forest of 100 unpruned trees, 14 inputs",
            make_training_generator(RandomForestRegressor(random_state=0), 14, 600),
            1,
        ),
        ("untrained tanh 20-1000-1000-1000-1", make_random_generator(20, 1000, 1000, 1000, 1), 1),
        (
            "RBF SVR of noise, 60 inputs",
            lambda rng: writer.render_document(writer.convert_sklearn(train_large_svr(rng))),
            1,
        ),
        ("4,000 random trees, 8 inputs", lambda rng: generate_forest(rng, 4000), 1),
    ],
}


class TimedOutput(NamedTuple):
    output: str
    seconds: float


def run_bmllint(*arguments):
    """Run the installed command, and return its output and processor time."""
    with subprocess.Popen([*build_command(""), *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return TimedOutput(output, usage.ru_utime + usage.ru_stime)


def solve(engine, width):
    """Return the extremal inputs that HiGHS finds, and its time to a gap of 1% of `width`, as text."""
    ones, started = np.ones(engine.input_count), time.process_time()
    program = BigMProgram(engine.layers, -ones, ones)
    points, solved = zip(*(program.maximise(0, sign, 0.005 * width, HIGHS_SECONDS) for sign in (1, -1)))
    return np.clip(points, -1, 1), f"{'' if all(solved) else 'more than '}{time.process_time() - started:.1f} s"


def measure(path, effort, with_highs, rng):
    process_result = run_bmllint("bounds", path, "--input-range", "-1:1", "--effort", effort, "--format", "json")
    [bounds] = json.loads(process_result.output)["outputs"]
    engine = bmllint.load(path).get_engine()
    ones, population_size = np.ones(engine.input_count), engine.compute_row_limit(100, 2e7)
    starts = draw_box_samples(rng, -ones, ones, 20 * population_size)
    points = run_local_search(rng, lambda x: engine.predict(x) * [1, -1], -ones, ones, starts, population_size)
    cells = [f"{process_result.seconds:.1f} s"]
    if with_highs:
        solutions, highs_time = solve(engine, bounds["reached_high"] - bounds["reached_low"])
        points, cells = np.vstack([points, solutions]), [*cells, highs_time]
    values = np.append(engine.predict(points), [bounds["reached_low"], bounds["reached_high"]])
    assert bounds["low"] <= values.min() and values.max() <= bounds["high"], "the proof is wrong"
    return [f"{(bounds['high'] - bounds['low']) / np.ptp(values) - 1:,.1%}", *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--table", choices=TABLES, action="append")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=int, default=1, help="per row")
    parser.add_argument("--only", default="", metavar="WORD")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "model.xml")
        for table in arguments.table or TABLES:
            headings = ["model", "effort", "gap", "time", *["HiGHS, to 1%"] * (table == "highs")]
            print()
            print_header(*headings)
            for title, make, effort in (row for row in TABLES[table] if arguments.only in row[0]):
                for seed in range(arguments.seed, arguments.seed + arguments.models):
                    rng = np.random.default_rng([seed, *title.encode()])
                    path.write_text(make(rng))
                    print_row(title, str(effort), *measure(path, effort, table == "highs", rng))


if __name__ == "__main__":
    main()
