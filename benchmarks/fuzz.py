"""Fuzzes a parser with atheris (pip install atheris).

python -m benchmarks.fuzz numbers|versions|ranges|vectors|models [-max_total_time=60]
"""

import argparse
import contextlib
import math
import re
import sys
import tempfile
from pathlib import Path

try:
    import atheris
except ModuleNotFoundError:
    atheris, instrumentation = None, contextlib.nullcontext()
else:
    instrumentation = atheris.instrument_imports(include=["bmllint", "bmllint_rules"], enable_loader_override=False)

with instrumentation:
    import bmllint
    from bmllint.comparison import vectors as vector_comparison  # noqa: F401
    from bmllint.config.ranges import parse_input_range, parse_output_range
    from bmllint.config.settings import Settings
    from bmllint.core.twincat_version import parse_version
    from bmllint.linter.registry import load_rules
    from bmllint.runner.worker import CheckRunner, CheckTask
    from bmllint.xml import source_map, syntax_errors  # noqa: F401
    from bmllint.xml.number_parser import FP32, FP64, INT64, NUMBER_TYPES, NumberErrorKind, parse_lists, parse_number

    CheckRunner().check_model(CheckTask("empty.xml", Settings(), b""))
    load_rules(())

VALID = Path(__file__).parent.parent / "corpus" / "valid"


def fuzz_numbers(data, _):
    text = data.decode(errors="replace")
    for kind in (FP64, FP32, INT64, NUMBER_TYPES["int8"]):
        items = [parse_number(item, kind) for item in text.split(",")]
        values, lengths, bad = parse_lists([text], kind)
        assert lengths == [len(items)]
        assert bool(bad) == any(isinstance(item, NumberErrorKind) for item in items)
        assert bad or values.tolist() == items
        together = parse_lists(["1", text, text], kind)  # short lists are decoded in one call
        assert (together.lengths, len(together.invalid)) == ([1, *lengths, *lengths], 2 * len(bad))


def fuzz_versions(data, _):
    text = data.decode(errors="replace")
    if version := parse_version(text):
        assert version.number.release == tuple(map(int, re.findall("[0-9]+", text)))


def fuzz_ranges(data, _):
    with contextlib.suppress(bmllint.UsageError):
        assert all(low <= high for low, high in parse_output_range(data.decode(errors="replace")).pairs)
        assert all(math.isfinite(low) for low, _ in parse_input_range(data.decode(errors="replace")).pairs)


def fuzz_vectors(data, directory):
    (path := directory / "v.csv").write_bytes(data)
    result = CheckRunner().check_model(CheckTask(str(VALID / "merged-axes.xml"), Settings(vectors=str(path))))
    assert not result.incomplete, result.findings
    assert result.vector_count or result.findings


def fuzz_models(data, _):
    result = CheckRunner(diff=True).check_model(CheckTask("m.xml", Settings(), data))
    assert not result.incomplete, result.findings
    assert result.engine_count or result.findings


SEEDS = {
    fuzz_numbers: [b"1.5e-3, -2,+.5,nan,1.#INF", b"127,-128,9223372036854775807"],
    fuzz_versions: [b"3.0.200517.0d"],
    fuzz_ranges: [b"-1.5:2e3,:80", b"MetaInfo/InputRange"],
    fuzz_vectors: [b"engine,in0,in1,out0\n0,1.5,2,3\nright,1e2,2,3\n", b'Title\n;a;b;c\n0;1,5;"2";3\n', b"1 2 3\n"],
    fuzz_models: [path.read_bytes() for path in VALID.glob("*.xml") if path.stat().st_size < 3000],
}
TARGETS = {
    "numbers": fuzz_numbers,
    "versions": fuzz_versions,
    "ranges": fuzz_ranges,
    "vectors": fuzz_vectors,
    "models": fuzz_models,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are passed to libFuzzer.")
    parser.add_argument("target", choices=TARGETS)
    arguments, fuzzer_options = parser.parse_known_args()
    if atheris is None:
        parser.error("atheris is not installed: pip install atheris")
    target = TARGETS[arguments.target]
    directory = Path(tempfile.mkdtemp())
    (corpus := directory / "corpus").mkdir()
    for number, seed in enumerate(SEEDS[target]):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup(
        [sys.argv[0], str(corpus), f"-artifact_prefix={directory}/", *fuzzer_options],
        lambda data: target(data, directory),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
