"""Fuzzes the PLC source reader with random programs.

python -m benchmarks.plc_fuzz [--count 2000] [--seed 0] [--only damage|values]

damage  mutates the source; no exception may escape, and each location must lie within its file
values  runs the program; each count that reaches Predict must be among those that the analysis computed
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.speed import print_header, print_row
from tests.support.plc_fuzzer import fuzz_mutations, fuzz_values

TARGETS = {"damage": fuzz_mutations, "values": fuzz_values}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=TARGETS)
    options = parser.parse_args()
    print_header("test", "programs", "failed seeds", "slowest, ms", "of them")
    all_failures = []
    for name in [options.only] if options.only else TARGETS:
        counts, failures, max_seconds = Counter(), [], 0.0
        for seed in range(options.seed, options.seed + options.count):
            started = time.process_time()
            with tempfile.TemporaryDirectory() as directory:
                try:
                    TARGETS[name](random.Random(seed), Path(directory), counts)
                except Exception as error:
                    failures.append(f"{name} {seed}: {error!r}")
            max_seconds = max(max_seconds, time.process_time() - started)
        summary = "; ".join(f"{count:,} {label}" for label, count in sorted((+counts).items()))
        print_row(name, f"{options.count:,}", str(len(failures)), 1000 * max_seconds, summary)
        all_failures += failures
    raise SystemExit("\n".join(all_failures) or None)


if __name__ == "__main__":
    main()
