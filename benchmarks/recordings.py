"""Compares the CPU time of checking a long recording with that of pandas.read_csv plus predict.

python -m benchmarks.recordings [ROWS]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bmllint
from corpus.xml_writer import build_mlp, render_document
from tests.support.scope_exports import format_scope_export

INPUT_COUNT, OUTPUT_COUNT, HIDDEN_COUNT = 17, 2, 32  # with the valid flag, 20 channels
PERIOD_ROWS = 10_000  # the signals repeat, so that writing the file takes little time


def write_recording(directory, row_count, has_shared_time, output_error):
    random = np.random.default_rng(0)
    layers = [
        (random.normal(0, 0.3, (HIDDEN_COUNT, INPUT_COUNT)), random.normal(0, 0.3, HIDDEN_COUNT), "tanh"),
        (random.normal(0, 0.3, (OUTPUT_COUNT, HIDDEN_COUNT)), random.normal(0, 0.3, OUTPUT_COUNT), "identity"),
    ]
    (directory / "model.xml").write_text(render_document(build_mlp(layers)), encoding="utf-8")
    inputs = random.uniform(-1, 1, (PERIOD_ROWS, INPUT_COUNT)).astype(np.float32)
    outputs = np.roll(bmllint.load(directory / "model.xml").predict(inputs), 2, axis=0) + output_error
    channels = {f"in{index}": values for index, values in enumerate(inputs.T)}
    channels |= {f"out{index}": values for index, values in enumerate(outputs.astype(np.float32).T)}
    text = format_scope_export(channels | {"bValid": np.ones(PERIOD_ROWS)}, has_shared_time=has_shared_time, digits=7)
    header, _, samples = text.removesuffix("EOF\r\n").rpartition("\r\n\r\n")
    (directory / "run.csv").write_text(f"{header}\r\n\r\n{samples * (row_count // PERIOD_ROWS)}", newline="")
    return header.count("\n") + 2


def measure_case(directory, row_count, has_shared_time, output_error):
    header_line_count = write_recording(directory, row_count, has_shared_time, output_error)
    model, recording = directory / "model.xml", directory / "run.csv"
    start = time.process_time()
    frame = pd.read_csv(recording, sep="\t", decimal=",", skiprows=header_line_count, header=None)
    bmllint.load(model).predict(frame.iloc[:, 1 :: 1 if has_shared_time else 2].iloc[:, :INPUT_COUNT].to_numpy())
    reference_seconds = time.process_time() - start
    del frame
    start = time.process_time()
    findings = bmllint.check(model, recording=recording, valid_column="bValid", input_range="-1:1")
    seconds = time.process_time() - start
    assert [finding.rule for finding in findings if finding.severity == "error"] == ["REC001"] * bool(output_error)
    return seconds, reference_seconds


def main():
    row_count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as directory:
        for title, has_shared_time, output_error in (
            ("a time column per channel", False, 0),
            ("one time column", True, 0),
            ("one time column, wrong model", True, 0.01),
        ):
            seconds, reference = measure_case(Path(directory), row_count, has_shared_time, output_error)
            print(f"{title}: check {seconds:.2f} s, pandas and predict {reference:.2f} s, {seconds / reference:.2f}x")


if __name__ == "__main__":
    main()
