"""Checks proofs on random models against exact extrema and a local search, and lists each unsound proof.

python -m benchmarks.soundness [--models 100] [--seed 0] [--only WORD]
"""

import argparse
import sys
from collections import Counter

from benchmarks.speed import print_header, print_row
from tests.support.soundness import MODEL_KINDS, check_soundness


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", type=int, default=100, help="of each kind")
    parser.add_argument("--seed", type=int, default=0, help="of the first model")
    parser.add_argument("--only", default="", metavar="WORD")
    arguments = parser.parse_args()
    print_header("models", "number", "with exact extremes", "wrong proofs")
    wrong = Counter()
    for kind in (kind for kind in MODEL_KINDS if arguments.only in kind):
        exact = 0
        for seed in range(arguments.seed, arguments.seed + arguments.models):
            try:
                exact += check_soundness(kind, seed)
            except AssertionError as error:
                wrong[kind] += 1
                print(f"{kind}, seed {seed}: {error}", file=sys.stderr)
        print_row(kind, f"{arguments.models:,}", f"{exact:,}", str(wrong[kind]))
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
