"""Times signal names, required evidence and the notebook's calls, as whole processes. Needs Linux or macOS.

python -m benchmarks.api_overhead [--seed 0] [--models 1000] [--runs 3]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed import build_command, measure_medians, measure_run

COMMANDS = [
    ("all models, each with vectors and a table of names", "check --require vectors"),
    ("hook: one of them", "check --skip-non-models models/0.xml"),
    ("hook: only its vectors", "check --skip-non-models models/0.vectors.csv"),
    ("`info` on one of them", "info models/0.xml"),
]
NOTEBOOK = [
    ("Python: all of them, shown as a table", "bmllint.check('plant', config='plant/bmllint.toml')._repr_html_()"),
    ("Python: 40 MB MLP as bytes", "bmllint.check(read('large.xml'))"),
    ("Python: that network as a `ModelProto`", "import onnx; bmllint.check(onnx.load('large.onnx'))"),
    ("Python: `diff` of both", "import onnx; bmllint.diff(read('large.xml'), onnx.load('large.onnx'))"),
    ("Python: a million vectors as arrays", "assert not bmllint.check('plant/models/0.xml', vectors=rows())"),
    ("Python: `write_vectors` of them", "bmllint.write_vectors('rows.csv', *rows())"),
]
PRELUDE = """import bmllint, numpy
read = lambda name: open(name, 'rb').read()
rows = lambda: (numpy.load('x.npy'), numpy.load('y.npy'))
"""


def generate(directory, seed, count):
    import numpy as np

    from corpus import onnx_writer
    from corpus import xml_writer as writer
    from tests.support.synthetic_models import generate_mlp_layers

    rng = np.random.default_rng(seed)
    for name in (".git", "models"):
        (directory / "plant" / name).mkdir(parents=True)
    for number in range(count):
        (hidden, bias, _), (last, offset, _) = layers = generate_mlp_layers(rng, [3, int(rng.integers(6, 17)), 1])
        x = rng.normal(size=(20 if number else 1_000_000, 3))
        y = np.tanh(x @ hidden.T + bias) @ last.T + offset
        path = directory / "plant" / "models" / f"{number}.xml"
        path.write_text(writer.render_document(writer.build_mlp(layers)), encoding="utf-8")
        table = np.c_[x[:20], y[:20]]
        np.savetxt(path.with_suffix(".vectors.csv"), table, "%.9g", ",", header="speed,load,heat,torque", comments="")
        if not number:
            np.save(directory / "x.npy", x)
            np.save(directory / "y.npy", y)
    large = generate_mlp_layers(rng, [20, 1200, 1200, 1200, 4])
    (directory / "large.xml").write_text(writer.render_document(writer.build_mlp(large)), encoding="utf-8")
    (directory / "large.onnx").write_bytes(onnx_writer.build_network(large))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(generate, directory, arguments.seed, arguments.models).result()
        print("| task | ms | peak MB |\n| --- | --- | --- |")
        ms, memory = measure_run(build_command("init"), directory / "plant", 0)
        print(f"| `init` on {arguments.models:,} models | {ms:,.0f} | {memory:.0f} |")
        rows = [(title, build_command(command), directory / "plant") for title, command in COMMANDS]
        rows += [(title, [sys.executable, "-c", PRELUDE + code], directory) for title, code in NOTEBOOK]
        for title, command, working_directory in rows:
            [(ms, memory)] = measure_medians([(command, 0)], working_directory, arguments.runs)
            print(f"| {title} | {ms:,.0f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
