"""Measures ONNX parity: what it finds in fresh models of each exporter, and how long it takes.

python -m benchmarks.onnx_parity models [--count 10] [--changes 10] [--seed 0] [--only EXPORTER]
python -m benchmarks.onnx_parity speed [--earlier PYTHON] [--runs 7]

`models` uses each of xgboost, lightgbm (both with onnxmltools), torch (with onnxscript) and keras that is installed.
It checks each healthy pair, then the same pair through onnxruntime, and then copies of the XML with one number changed.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

import bmllint
from benchmarks import exporters
from benchmarks.speed import TEST_DATA, build_command, measure_medians, print_header, print_row
from bmllint.comparison.onnx.runtime import RuntimeSession
from bmllint.comparison.onnx.sampling import compare_on_points, sample_points
from bmllint.comparison.onnx.source import OnnxSource
from corpus import onnx_writer
from corpus import xml_writer as writer
from tests.support.synthetic_models import generate_mlp_layers, generate_tree

POLICY = TEST_DATA / "models" / "good" / "planning-policy.xml"
PARAMETERS = re.compile(r'fp\d\d_(?:vals|TR_\d+|BaseValues|rhoConstants|gamma)="([^"]*)"')
FACTORS = (1 + 2e-6, 1.001, -1, 1000)


def mutate_one_parameter(rng, text):
    spans = [
        (match.start(1) + item.start(), match.start(1) + item.end())
        for match in PARAMETERS.finditer(text)
        for item in re.finditer(r"[^, ]+", match[1])
    ]
    start, end = spans[rng.integers(len(spans))]
    old = float(text[start:end])
    new = float(old * rng.choice(FACTORS)) if abs(old) > 1e-30 else 0.5
    return copy_leaves_to_weights(f"{text[:start]}{new!r}{text[end:]}")


def copy_leaves_to_weights(text):
    """A tree's leaves are in the file twice, and a change to one copy alone would be found without ONNX."""
    values, children = (
        [items.split(",") for items in re.findall(r'_TR_\d+="([^"]*)"', "".join(re.findall(f"<{table} .*", text)))]
        for table in ("SplitValues", "ChildNodes")
    )
    leaves = [value for tree in zip(values, children) for value, child in zip(*tree) if child == "0"]
    return re.sub('_Weights="[^"]*"', f'_Weights="{",".join(leaves)}"', text)


def compare_with_onnxruntime(path):
    """Return True if bmllint's evaluation of the ONNX file at `path` agrees with onnxruntime."""
    source, engine = OnnxSource(str(path)), bmllint.load(path).get_engine()
    session = RuntimeSession(str(path), source.graph, path.name, "a model")
    return compare_on_points(engine, session.predict, sample_points(engine, None), (), (None, None)).agrees


def check_pair(rng, source, text, changes):
    """Yield the name of each table column to increment."""
    model = source.with_suffix(".xml")

    def check_parity(xml, **options):
        model.write_text(xml)
        return [f for f in bmllint.check(model, config=False, **options) if f.rule.startswith(("ONX", "RUN"))]

    yield "pairs"
    healthy = check_parity(text)
    if [finding.rule for finding in healthy] != ["ONX002"]:
        print(source.parent.name, *healthy, sep="\n")
        yield "false positives"
    elif "sampled" in healthy[0].message:
        yield "only sampled"
    sampled = check_parity(text, onnx=onnx_writer.insert_unsupported_operator(onnx.load(source).SerializeToString()))
    if "ONX002" not in [finding.rule for finding in sampled if "onnxruntime" in finding.message]:
        print(source.parent.name, *sampled, sep="\n")
        yield "false positives if sampled"
    if not compare_with_onnxruntime(source):
        print(source.parent.name, "differs from onnxruntime")
        yield "unlike onnxruntime"
    for _ in range(changes):
        yield "changes"
        messages = [f.message for f in check_parity(mutate_one_parameter(rng, text)) if f.rule == "ONX001"]
        if not (messages and "(1 of " in messages[0]):
            print(source.parent.name, "missed or misnamed:", messages)
            yield "missed"
        elif "for the input" in messages[0]:
            yield "with an input"


def measure_detection(arguments, directory):
    columns = ["pairs", "false positives", "only sampled", "false positives if sampled", "unlike onnxruntime"]
    columns += ["changes", "missed", "with an input"]
    print_header("exporter", *columns)
    for name, make in exporters.find_installed_exporters().items():
        if arguments.only not in (None, name):
            continue
        counts = Counter()
        count = arguments.count * (5 if name == "sklearn" else 1)  # which has every family
        for seed in range(arguments.seed, arguments.seed + count):
            rng, source = np.random.default_rng(seed), directory / f"{name}-{seed}" / "model.onnx"
            source.parent.mkdir()
            if text := make(rng, source):
                counts.update(check_pair(rng, source, text, arguments.changes))
        print_row(name, *(f"{counts[column]:,}" for column in columns))


def measure_speed(arguments, directory):
    rng = np.random.default_rng(arguments.seed)
    layers, forest = (
        generate_mlp_layers(rng, [20, 990, 990, 990, 990, 4]),
        [generate_tree(rng, 5, 8) for _ in range(4000)],
    )
    pairs = {
        "40 MB network": (writer.render_document(writer.build_mlp(layers)).encode(), onnx_writer.build_network(layers)),
        "4,000 trees": (
            writer.render_document(writer.build_trees(forest, 8)).encode(),
            onnx_writer.build_forest(forest, 8),
        ),
    }
    if POLICY.exists():
        pairs["planning-policy"] = POLICY.read_bytes(), POLICY.with_suffix(".onnx").read_bytes()
    commands = {"with parity": build_command("check paired.xml"), "without": build_command("check alone.xml")}
    commands["the ONNX file alone"] = build_command("check paired.onnx")
    if arguments.earlier:
        commands["earlier, with `--onnx`"] = build_command("check alone.xml --onnx paired.onnx", arguments.earlier)
        commands["earlier, without"] = build_command("check alone.xml", arguments.earlier)
    print_header("`check`, ms", *commands)
    for title, (xml, source) in pairs.items():
        for name, content in {"paired.xml": xml, "alone.xml": xml, "paired.onnx": source}.items():
            (directory / name).write_bytes(content)
        times = measure_medians([(command, 0) for command in commands.values()], directory, arguments.runs)
        print_row(title, *(ms for ms, _ in times))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["models", "speed"])
    for name, default in (("count", 10), ("changes", 10), ("seed", 0), ("runs", 7)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--only", help="one exporter")
    parser.add_argument("--earlier", help="a Python that has an earlier release, with onnxruntime")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        {"models": measure_detection, "speed": measure_speed}[arguments.what](arguments, Path(directory))


if __name__ == "__main__":
    main()
