"""Times a check with each kind of report, as whole processes. Needs Linux or macOS.

python -m benchmarks.reports [--seed 0] [--runs 3] [--directory DIR]
"""

import argparse
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed import build_command, measure_medians

FORMATS = ("text", "json", "html")
CASES = [
    ("one small model", "check small/0000.xml"),
    ("1,000 small models", "check small"),
    ("40 MB MLP", "check large.xml"),
    ("1,000 engines in one file", "check merged.xml"),
]


def generate(directory, seed):
    import numpy as np

    from corpus import xml_writer as writer
    from tests.support import synthetic_models as inputs

    rng = np.random.default_rng(seed)
    (directory / "small").mkdir(parents=True)
    with warnings.catch_warnings(action="ignore"):
        files = {f"small/{number:04}.xml": inputs.generate_small_model(rng, number) for number in range(1000)}
    files |= {
        "large.xml": inputs.generate_large_mlp(rng, 40, writer.CONVERTER),
        "merged.xml": inputs.generate_merged_model(rng, 1000),
    }
    for name, text in files.items():
        (directory / name).write_text(text, encoding="utf-8")


def print_report(directory, runs):
    print(f"| input | {' | '.join(f'{name}: ms, peak MB, report kB' for name in FORMATS)} |")
    print("| --- " * (len(FORMATS) + 1) + "|")
    for title, arguments in CASES:
        commands = [(build_command(f"{arguments} --format {name} --output report.{name}"), 0) for name in FORMATS]
        cells = [
            f"{ms:,.0f}, {memory:.0f}, {(directory / f'report.{name}').stat().st_size / 1e3:,.0f}"
            for name, (ms, memory) in zip(FORMATS, measure_medians(commands, directory, runs))
        ]
        print(f"| {title} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--directory", type=Path, help="keep the inputs here, and use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        directory = (arguments.directory or Path(scratch)).resolve()
        if not (directory / "merged.xml").exists():
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
                pool.submit(generate, directory, arguments.seed).result()
        print_report(directory, arguments.runs)


if __name__ == "__main__":
    main()
