"""Times the hook for one model, beside PLC projects of growing size. Needs Linux or macOS.

python -m benchmarks.plc [--runs 11] [--sizes 2000 20000] [--directory DIR]
"""

import argparse
import random
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed import build_command, measure_medians
from corpus.plc_writer import build_method, build_pou, build_project

PRESS = Path(__file__).parent.parent / "corpus" / "press"
POU_BYTES = 10_000
HOOK = build_command("check --skip-non-models")
MODEL, SOURCE = "models/force.xml", "Plc/MAIN.TcPOU"
WORDS = [
    "Axis",
    "Valve",
    "Pump",
    "Speed",
    "Force",
    "Remaining",
    "Model",
    "Stroke",
    "Limit",
    "Signal",
    "Step",
    "Input",
    "Folder",
    "Domain",
    "Timer",
]


def generate_extra_pou(number, rng):
    """It shares names with the program that calls the model, and uses the same list of globals."""
    names = [f"f{first}{second}" for first, second in (rng.sample(WORDS, 2) for _ in range(30))]
    variables = "".join(f"\t{name} : REAL; // {name[1:].lower()} in mm\n" for name in dict.fromkeys(names))
    declaration = f"FUNCTION_BLOCK FB_Station{number}\nVAR\n\tnStep, nInputs, i : INT;\n{variables}END_VAR"
    reset = build_method("METHOD Reset", "nStep := 0;\nnInputs := 3;")
    body = "CASE nStep OF\n"
    while len(body) < POU_BYTES - len(declaration) - 900:
        a, b, c = rng.sample(names, 3)
        body += (
            f"{len(body)}: (* the main part of this step *)\n\tIF {a} > GVL_Press.fSpeed AND nInputs > 0 THEN\n"
            f"\t\t{b} := LIMIT(0, {c} * {rng.random():.3f}, 100);\n\t\tnStep := nStep + 1;\n\tEND_IF\n"
        )
    name, text = build_pou(declaration, f"{body}END_CASE", reset)
    return f"POUs/Line{number // 100}/{name}", text


def write_repository(directory, count):
    """`count` is the number of further POUs. None leaves out the PLC source."""
    (directory / ".git").mkdir(parents=True)
    (directory / "models").mkdir()
    shutil.copy(PRESS / MODEL, directory / MODEL)
    if count is None:
        return
    rng = random.Random(count)
    base_files = [(path.name, path.read_bytes().decode()) for path in (PRESS / "Plc").glob("*.Tc*")]
    for name, text in build_project(*base_files, *(generate_extra_pou(number, rng) for number in range(count))).items():
        (path := directory / "Plc" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def print_report(root, sizes, runs):
    """The example has a wrong count, so exit code 1 shows that the program was read."""
    cases = [("no PLC source", None, MODEL, 0), ("the program alone", 0, MODEL, 1)]
    for count in sizes:
        cases += [(f"{count:,} further POUs of 10 KB", count, argument, 1) for argument in (MODEL, SOURCE)]
    for count in {count for _, count, _, _ in cases}:
        if not (root / str(count)).exists():
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
                pool.submit(write_repository, root / str(count), count).result()
    commands = [(["env", "-C", root / str(count), *HOOK, argument], code) for _, count, argument, code in cases]
    results = measure_medians(commands, root, runs)
    print("| repository | the hook is given | ms | times the program alone | peak MB |")
    print("| --- | --- | --- | --- | --- |")
    for (title, _, argument, _), (ms, mb) in zip(cases, results):
        print(f"| {title} | `{argument}` | {ms:.0f} | {ms / results[1][0]:.2f} | {mb:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 20000])
    parser.add_argument("--directory", type=Path, help="keeps the repositories for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_report(options.directory or Path(scratch), options.sizes, options.runs)


if __name__ == "__main__":
    main()
