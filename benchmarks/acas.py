"""Decides properties 1 to 4 of the ACAS Xu networks (Katz et al., CAV 2017). Needs Linux or macOS.

python -m benchmarks.acas [DIRECTORY]

Each network is a directory `acas-xu-*` with `scores.xml`, and `negated.xml` whose last layer is negated.
Times are processor times of the whole command.
"""

import argparse
from pathlib import Path

from benchmarks.bounds import run_bmllint
from benchmarks.speed import TEST_DATA, print_header, print_row

CASES = TEST_DATA / "cases" / "proofs"
DISTANT_INTRUDER = "0.6:0.679857769,-0.5:0.5,-0.5:0.5,0.45:0.5,-0.5:-0.45"
INTRUDER_AHEAD = "-0.303531156:-0.298552812,-0.009549297:0.009549297"
PROPERTIES = [
    ("scores.xml", DISTANT_INTRUDER, "--output-range", ":3.991125645861615,:,:,:,:"),
    ("scores.xml", DISTANT_INTRUDER, "--labels", "1,2,3,4"),
    ("negated.xml", f"{INTRUDER_AHEAD},0.493380324:0.5,0.3:0.5,0.3:0.5", "--labels", "1,2,3,4"),
    ("negated.xml", f"{INTRUDER_AHEAD},0:0,0.318181818:0.5,0.083333333:0.166666667", "--labels", "1,2,3,4"),
]
VERDICTS = {"RNG001": "broken", "RNG005": "broken", "RNG002": "undecided", "RNG003": "proved"}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", nargs="?", type=Path, default=CASES)
    print_header("network", "property 1", "property 2", "property 3", "property 4")
    for network in sorted(parser.parse_args().directory.glob("acas-xu-*")):
        cells = [network.name.removeprefix("acas-xu-")]
        for name, box, *property_options in PROPERTIES:
            process_result = run_bmllint(
                "check", network / name, "--input-range", box, *property_options, "--effort", 10
            )
            verdict = next(word for code, word in VERDICTS.items() if code in process_result.output)
            cells.append(f"{verdict}, {process_result.seconds:.1f} s")
        print_row(*cells)


if __name__ == "__main__":
    main()
