"""Checks oversized files with a 2 GB address space limit, and prints time and output size. Needs Linux.

python -m benchmarks.limits
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from corpus import xml_writer as writer
from tests.support.synthetic_models import generate_mlp_layers

BASE = (Path(__file__).parent.parent / "corpus" / "valid" / "hand-mlp.xml").read_text(encoding="utf-8")


def repeat_pattern(pattern, count=100_000):
    return "".join(pattern.format(number) for number in range(count))


def make_chain_tree(nodes, last_child=None):
    index = np.arange(nodes)
    splits = (index % 2 == 0) & (index < nodes - 1)
    first, second = np.where(splits, index + 1, 0), np.where(splits, index + 2, 0)
    second[-3] = last_child or second[-3]
    return writer.render_document(writer.build_trees([(index / 2, 0 * index, first, second)], 1))


def generate_files():
    rng = np.random.default_rng(0)
    laughs = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 12))
    bomb = f'<!DOCTYPE MLlib_XML_File [<!ENTITY e0 "ha">{laughs}]><MLlib'
    wide = writer.render_document(writer.build_mlp(generate_mlp_layers(rng, [900_000, 1])))
    classes = 300
    coefficients, rho = np.ones((classes - 1, classes)), np.zeros(classes * (classes - 1) // 2)
    coefficients[np.triu_indices(classes - 1, 1, classes)] = -1
    numbers = (rng.normal(size=(classes, 2)), coefficients, rho, range(classes), [1] * classes)
    return {
        "200,000 levels of nesting": BASE.replace("<Line ", "<A>" * 200_000 + "</A>" * 200_000 + "<Line "),
        "an entity bomb": BASE.replace("<MLlib", bomb, 1).replace("North", "&e11;"),
        "a 12 MB array whose last value is bad": wide[: (end := wide.rindex('"/>'))] + "x" + wide[end:],
        "the same array, healthy": wide,
        "a million digits and a letter": BASE.replace("0.125", "1" * 1_000_000 + "x"),
        "100,000 unclosed comments": BASE.replace("<Line ", "<!-- " * 100_000),
        "100,000 bad custom attributes": BASE.replace("<Line ", "<Line " + repeat_pattern('int_a{}="x" ')),
        "100,000 unknown attributes": BASE.replace(
            "<Configuration ", "<Configuration " + repeat_pattern('int_num{}="x" ')
        ),
        "100,000 elements with bad attributes": BASE.replace(
            "<Line ", repeat_pattern('<A{0} a="1" u_b="" int_c="x"/>') + "<Line "
        ),
        "100,000 unknown elements": BASE.replace(
            "<Configuration ", repeat_pattern("<Param{}/>oops") + "<Configuration "
        ),
        "100,000 rows out of order": BASE.replace(
            "<Row1 ", repeat_pattern('<Row{}0 fp32_vals="nan" x="1"/>') + "<Row1 ", 1
        ),
        "100,000 no-break spaces": BASE.replace("<Line ", repeat_pattern('<A{}\xa0int_a="1"/>\n') + "<Line "),
        "a tree that is one 100,000-node chain": make_chain_tree(100_001),
        "that chain, closed to a cycle": make_chain_tree(100_001, last_child=2),
        "5,000 layers": writer.render_document(writer.build_mlp([([[1.0]], [0.1], "relu")] * 5000)),
        "an SVM of 300 classes": writer.render_document(writer.build_svm("c_classifier", "rbf", *numbers, gamma=1)),
        "10^12 neurons": BASE.replace('numNeurons="3"', f'numNeurons="{10**12}"').replace(
            'rows="3"', f'rows="{10**12}"'
        ),
    }


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))


def main():
    check_options = argparse.ArgumentParser(
        description=__doc__, epilog="Other options are passed to check."
    ).parse_known_args()[1]
    print("| file | seconds | KB of text | first words |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        for title, text in generate_files().items():
            Path(directory, "m.xml").write_text(text, encoding="utf-8")
            started = time.perf_counter()
            command = [sys.executable, "-m", "bmllint", "check", "m.xml", *check_options]
            completed = subprocess.run(
                command, cwd=directory, capture_output=True, preexec_fn=limit_address_space, timeout=60
            )
            output = completed.stdout + completed.stderr
            words = " ".join(output.decode().split()[:8])
            print(f"| {title} | {time.perf_counter() - started:.1f} | {len(output) / 1000:.1f} | {words} |")


if __name__ == "__main__":
    main()
