"""Times `bmllint diff` on 1,000 small models and on a 40 MB one, as whole processes. Needs Linux or macOS, and git.

python -m benchmarks.changes [--seed 0] [--runs 3] [--only WORD]
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.speed import build_command, measure_medians

LIMIT = "--input-range -1:1 --max-change"
# Title, the directory to run in, our arguments, and the exit code that they must give.
RUNS = [
    ("one small model", "all", "diff ../old/0000.xml 0000.xml", 1),
    ("1,000 models in two directories, 5 changed", ".", "diff old few", 1),
    ("1,000 models against git, 5 changed", "few", "diff --against HEAD", 1),
    ("1,000 models against git, all changed", "all", "diff --against HEAD --format markdown", 1),
    ("the same with `--max-change`", "all", f"diff --against HEAD --format markdown {LIMIT} 2", 0),
    ("two 40 MB MLPs", ".", "diff large.xml large/model.xml", 1),
    ("a 40 MB MLP against git", "large", "diff --against HEAD", 1),
    ("the same with `--max-change`", "large", f"diff --against HEAD {LIMIT} 2", 0),
]


def perturb_parameters(text, rng):
    """Perturb every weight, and the base value of trees, by about 1%."""

    def perturb_match(match):
        values = np.array(match[2].split(","), float)
        values += 0.01 * rng.normal(size=len(values)) * (np.abs(values) + 0.01)
        return match[1] + ",".join(f"{value:.9g}" for value in values)

    return re.sub(r'(_(?:vals|BaseValues)=")([^"]*)', perturb_match, text)


def commit(directory):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "old"]):
        subprocess.run(["git", *identity, *command], cwd=directory, check=True, capture_output=True)


def generate(directory, seed):
    from corpus import xml_writer as writer
    from tests.support.synthetic_models import generate_large_mlp, generate_small_model  # loads scikit-learn

    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):
        small = {f"{number:04}.xml": generate_small_model(rng, number) for number in range(1000)}
    large = {"model.xml": generate_large_mlp(rng, 40, writer.CONVERTER)}
    for name, models, changed in (("old", small, 0), ("few", small, 5), ("all", small, 1000), ("large", large, 1)):
        (directory / name).mkdir()
        for file, text in models.items():
            (directory / name / file).write_text(text, encoding="utf-8")
        if changed:
            commit(directory / name)
        if name == "large":
            shutil.copy(directory / name / "model.xml", directory / "large.xml")
        for file in list(models)[:changed]:
            (directory / name / file).write_text(perturb_parameters(models[file], rng), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", metavar="WORD")
    parser.add_argument("--generate", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.generate:
        generate(arguments.generate, arguments.seed)
        return
    with tempfile.TemporaryDirectory() as directory:
        # In a process of its own, since a child's peak memory starts at its parent's.
        generator = [sys.executable, "-m", "benchmarks.changes", "--generate", directory, "--seed", str(arguments.seed)]
        subprocess.run(generator, check=True)
        print("| diff | ms | MB |\n| --- | --- | --- |")
        for title, working_directory, command, code in RUNS:
            if arguments.only in title:
                [(ms, mb)] = measure_medians(
                    [(build_command(command), code)], Path(directory, working_directory), arguments.runs
                )
                print(f"| {title} | {ms:,.0f} | {mb:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
