"""Times bmllint beside xmllint and xmlschema, as whole processes run in turn. Needs Linux or macOS.

python -m benchmarks.speed [--schema FILE] [--seed 0] [--runs 7] [--directory DIR] [--only WORD] [--earlier PYTHON]

benchmarks.plc and benchmarks.onnx_parity time the runs with PLC source and with ONNX files.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

TEST_DATA = Path(os.environ.get("BMLLINT_TEST_DATA") or "test-data")  # directory of external models and schemas
PEER_SCHEMA = TEST_DATA / "peers" / "numbers.xsd"
XMLSCHEMA = "import sys, xmlschema; s = xmlschema.XMLSchema(sys.argv[1]); [s.is_valid(f) for f in sys.argv[2:]]"
API = "import sys, bmllint; bmllint.check(sys.argv[1])"

# Title, our arguments, the exit code that they must give, and the peers' files.
AGAINST_PEERS = [
    ("40 MB MLP, exporter dialect", "check mlp-exporter.xml", 0, "mlp-exporter.xml"),
    ("40 MB MLP, converter dialect", "check mlp-converter.xml", 0, "mlp-converter.xml"),
    ("11 MB SVM, 9,000 vectors of 60", "check svm.xml", 0, "svm.xml"),
    ("one small model", "check one.xml", 0, "one.xml"),
    ("1,000 small models", "check small", 0, "small/*.xml"),
    ("40 MB MLP with a NaN", "check mlp-nan.xml", 1, "mlp-nan.xml"),
    ("1,000 small models, two findings each", "check faulty", 1, "faulty/*.xml"),
]
ALONE = [
    ("4 MB MLP", "check mlp-4mb.xml", 0),
    ("4,000 trees", "check trees-4000.xml", 0),
    ("40,000 trees", "check trees-40000.xml", 0),
    ("100 engines", "check engines-100.xml", 0),
    ("1,000 engines", "check engines-1000.xml", 0),
    ("10,000 engines in 13 MB", "check engines-10000.xml", 0),
    ("46 MB SVM, 300,000 vectors of 5", "check svm-short.xml", 0),
    ("1,000 small models, `--jobs 1`", "check small --jobs 1", 0),
    ("5,000 other XML files and one model", "check project", 0),
    ("hook: one model", "check --skip-non-models one.xml", 0),
    ("hook: no model in the batch", "check --skip-non-models project/0/0.xml", 0),
    ("Python API: one small model", ["-c", API, "one.xml"], 0),
    ("Python API: 40 MB MLP", ["-c", API, "mlp-exporter.xml"], 0),
    ("`eval`: a million rows, 4-64-64-2", "eval eval.xml --inputs rows.csv", 0),
    ("`bounds`: 4-64-64-2", "bounds eval.xml --input-range -1:1", 0),
    ("`bounds`: 40 MB MLP", "bounds mlp-exporter.xml --input-range -1:1", 0),
    ("`info`: 40 MB MLP", "info mlp-converter.xml", 0),
    ("`diff`: two 40 MB MLPs", "diff mlp-converter.xml mlp-retrained.xml", 1),
    ("HTML report: 40 MB MLP", "check mlp-converter.xml --format html", 0),
    ("HTML report: 1,000 small models", "check small --format html", 0),
    ("HTML report: 1,000 engines", "check engines-1000.xml --format html", 0),
]


def measure_run(command, directory, code):
    """Run `command`, and return (elapsed ms, peak memory in MB). The exit code must be `code`, unless that is None."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if code is not None and process.returncode != code:
        raise SystemExit(f"{' '.join(map(str, command[:6]))} gave exit code {process.returncode}, not {code}")
    return 1000 * elapsed, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure_medians(commands, directory, runs):
    rounds = [[measure_run(command, directory, code) for command, code in commands] for _ in range(runs)]
    return [
        (statistics.median(ms for ms, _ in measurements), max(mb for _, mb in measurements))
        for measurements in zip(*rounds)
    ]


def build_command(arguments, python=sys.executable):
    """Return a command line: `arguments` is a string for bmllint, or a list for `python`."""
    if isinstance(arguments, str):
        return [shutil.which("bmllint", path=os.path.dirname(python)) or "bmllint", *arguments.split()]
    return [python, *arguments]


def print_row(*cells):
    print("|", " | ".join(f"{cell:.0f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


def print_header(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_report(directory, schema, runs, only, earlier):
    """`earlier` lists the Pythons of other installations, which get columns of their own."""
    extra_columns = ["earlier, ms", "earlier, MB"] * len(earlier)
    peers = ("xmllint, ms", "xmlschema, ms", "times faster than xmllint / xmlschema")
    print_header("input", "bmllint, ms", *peers, "peak MB", *extra_columns)
    for title, arguments, code, pattern in (case for case in AGAINST_PEERS if only in case[0]):
        files = sorted(directory.glob(pattern))
        commands = [
            (build_command(arguments), code),
            (["xmllint", "--huge", "--noout", "--schema", schema, *files], None if code else 0),
            ([sys.executable, "-c", XMLSCHEMA, schema, *files], 0),
            *((build_command(arguments, python), code) for python in earlier),
        ]
        (bmllint_ms, memory), (xmllint_ms, _), (python, _), *others = measure_medians(commands, directory, runs)
        print_row(
            title,
            bmllint_ms,
            xmllint_ms,
            python,
            f"{xmllint_ms / bmllint_ms:.2f} / {python / bmllint_ms:.2f}",
            memory,
            *chain(*others),
        )
    print()
    print_header("task", "ms", "peak MB", *extra_columns)
    for title, arguments, code in (case for case in ALONE if only in case[0]):
        commands = [(build_command(arguments, python), code) for python in (sys.executable, *earlier)]
        print_row(title, *chain(*measure_medians(commands, directory, min(runs, 3))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schema", type=Path, default=PEER_SCHEMA, help="the schema that the peers are given")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--directory", type=Path, help="keep the inputs here, and use them again")
    parser.add_argument("--only", default="", help="only the rows whose title has this text")
    parser.add_argument("--earlier", action="append", default=[], help="the Python of an installation to compare with")
    arguments = parser.parse_args()
    if not arguments.schema.exists():
        parser.error(f"{arguments.schema} is missing; set BMLLINT_TEST_DATA or pass --schema")
    with tempfile.TemporaryDirectory() as scratch:
        directory = (arguments.directory or Path(scratch)).resolve()
        if not (directory / "rows.csv").exists():
            # In a process of its own, because a child's peak memory starts at its parent's.
            subprocess.run(
                [sys.executable, "-m", "tests.support.synthetic_models", directory, str(arguments.seed)], check=True
            )
        print_report(directory, arguments.schema.resolve(), arguments.runs, arguments.only, arguments.earlier)


if __name__ == "__main__":
    main()
