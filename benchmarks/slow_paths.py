"""Times failing vectors beside passing ones, and `bounds` on many engines or classes. Needs Linux or macOS.

python -m benchmarks.slow_paths [--seed 0] [--runs 3] [--directory DIR] [--only WORD] [--earlier PYTHON]
"""

import argparse
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.speed import build_command, measure_medians, print_header, print_row

VECTOR_CASES = {"100,000 rows of an MLP": "mlp", "10,000 rows of a 20-class SVM": "svm", "500 engines": "engines"}
# "retrained" changes every row by much, "close" changes outputs by 0.1%, and "swapped" exchanges two input columns.
FAULTS = ("retrained", "close", "swapped")
BOUNDS_CASES = {"500 small engines": "engines", "100-class softmax": "softmax"}


def write_vector_files(directory, name, engine_inputs, rng):
    """Write the model's own outputs for `engine_inputs`, shape (engines, rows, inputs), and one file per fault."""
    import bmllint

    model = bmllint.load(directory / f"{name}.xml")
    outputs = np.concatenate([model.predict(rows, engine=index) for index, rows in enumerate(engine_inputs)])
    inputs = np.concatenate(engine_inputs)
    engine_ids = np.repeat(np.arange(len(engine_inputs)), engine_inputs.shape[1])
    is_label = (outputs % 1 == 0).all()
    tables = {
        "passing": (inputs, outputs),
        "retrained": (inputs, rng.permutation(outputs)),
        "close": (inputs, outputs + (np.roll(outputs, 1) - outputs) * (rng.random(outputs.shape) < 0.05))
        if is_label
        else (inputs, outputs * 1.001),
        "swapped": (inputs[:, [1, 0, *range(2, inputs.shape[1])]], outputs),
    }
    header = [*(f"in{i}" for i in range(inputs.shape[1])), *(f"out{i}" for i in range(outputs.shape[1])), "engine"]
    for fault, columns in tables.items():
        table = np.column_stack([*columns, engine_ids])
        np.savetxt(directory / f"{name}-{fault}.csv", table, "%.9g", ",", header=",".join(header), comments="")


def generate(directory, seed):
    from sklearn.svm import SVC

    from corpus import xml_writer as writer
    from tests.support.synthetic_models import generate_merged_model, generate_mlp_layers

    rng = np.random.default_rng(seed)
    centres, classes = rng.normal(size=(20, 10)), np.arange(1000) % 20
    *hidden, (weights, bias, _) = generate_mlp_layers(rng, [10, 32, 100], "relu")
    scaler = rng.uniform(0.5, 2, 10), rng.normal(size=10)
    models = {
        "mlp": writer.render_document(writer.build_mlp(generate_mlp_layers(rng, [10, 64, 64, 2])), before=scaler),
        "svm": writer.render_document(
            writer.convert_sklearn(SVC().fit(centres[classes] + rng.normal(size=(1000, 10)), classes))
        ),
        "engines": generate_merged_model(rng, 500),
        "softmax": writer.render_document(writer.build_mlp([*hidden, (weights, bias, "softmax")])),
    }
    for name, text in models.items():
        (directory / f"{name}.xml").write_text(text, encoding="utf-8")
    for name, shape in (("mlp", (1, 100_000, 10)), ("svm", (1, 10_000, 10)), ("engines", (500, 20, 3))):
        write_vector_files(directory, name, rng.normal(size=shape), rng)


def print_report(directory, runs, only, earlier):
    print_header("vectors", "passing, ms", *(f"{fault}, ms (ratio)" for fault in FAULTS))
    for title, name in (case for case in VECTOR_CASES.items() if only in case[0]):
        for python in (sys.executable, *earlier):
            commands = [
                (build_command(f"check {name}.xml --vectors {name}-{fault}.csv", python), int(fault != "passing"))
                for fault in ("passing", *FAULTS)
            ]
            (passing_ms, _), *failing = measure_medians(commands, directory, runs)
            cells = (f"{ms:.0f} ({ms / passing_ms:.1f})" for ms, _ in failing)
            print_row(title if python == sys.executable else "the same, earlier", passing_ms, *cells)
    print()
    print_header("`bounds`", "ms", "peak MB", *["earlier, ms", "earlier, MB"] * len(earlier))
    for title, name in (case for case in BOUNDS_CASES.items() if only in case[0]):
        arguments = f"bounds {name}.xml --input-range -1:1"
        commands = [(build_command(arguments, python), 0) for python in (sys.executable, *earlier)]
        print_row(title, *chain(*measure_medians(commands, directory, runs)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--directory", type=Path, help="keep the inputs here, and use them again")
    parser.add_argument("--only", default="", help="only the rows whose title has this text")
    parser.add_argument("--earlier", action="append", default=[], help="the Python of an installation to compare with")
    parser.add_argument("--generate", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.generate:
        generate(arguments.generate, arguments.seed)
        return
    with tempfile.TemporaryDirectory() as scratch:
        directory = (arguments.directory or Path(scratch)).resolve()
        if not (directory / "engines-swapped.csv").exists():
            # In a process of its own, because a child's peak memory starts at its parent's.
            options = ["--generate", directory, "--seed", str(arguments.seed)]
            subprocess.run([sys.executable, "-m", "benchmarks.slow_paths", *options], check=True)
        print_report(directory, arguments.runs, arguments.only, arguments.earlier)


if __name__ == "__main__":
    main()
