"""Generates healthy models of given sizes. Another seed gives other shapes."""

import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.svm import SVC, SVR

from corpus import xml_writer as writer


def generate_mlp_layers(rng, widths, activation="tanh"):
    names = [activation] * (len(widths) - 2) + ["identity"]
    return [
        (rng.normal(size=(after, before)) / np.sqrt(before), rng.normal(size=after) * 0.1, name)
        for before, after, name in zip(widths, widths[1:], names)
    ]


def generate_large_mlp(rng, megabytes, dialect):
    depth = int(rng.integers(2, 5))
    width = int(np.sqrt(megabytes * 1e6 / (20.5 if dialect is writer.EXPORTER else 13.6) / depth))
    layers = generate_mlp_layers(
        rng, [int(rng.integers(8, 40)), *[width] * (depth + 1), 4], rng.choice(["relu", "tanh"])
    )
    return writer.render_document(writer.build_mlp(layers), dialect=dialect)


def train_large_svr(rng, count=9000, width=60):
    """Noise and a tiny epsilon make every sample a support vector."""
    return SVR(epsilon=1e-6, gamma=1 / width).fit(rng.normal(size=(count, width)), rng.normal(size=count))


def generate_low_dimensional_svr(rng, count, width=5):
    """`count` is too large for training, so the coefficients are random and only sum to zero."""
    coefficients = rng.uniform(-1, 1, count)
    vectors = rng.normal(size=(count, width))
    return writer.build_svm(
        "epsilon_regression", "rbf", vectors, coefficients - coefficients.mean(), [0.1], gamma=1 / width
    )


def generate_tree(rng, depth, inputs):
    nodes = []

    def grow(level, low, high):
        node = len(nodes)
        nodes.append([rng.normal(), 0, 0, 0])
        if level < depth:
            feature = int(rng.integers(inputs))
            threshold = low[feature] + (high[feature] - low[feature]) * rng.uniform(0.2, 0.8)
            first = grow(level + 1, low, [*high[:feature], threshold, *high[feature + 1 :]])
            second = grow(level + 1, [*low[:feature], threshold, *low[feature + 1 :]], high)
            nodes[node] = [threshold, feature, first, second]
        return node

    grow(0, [-1.0] * inputs, [1.0] * inputs)
    return list(zip(*nodes))


def generate_forest(rng, count):
    return writer.render_document(writer.build_trees([generate_tree(rng, 3, 8) for _ in range(count)], 8))


def generate_merged_model(rng, count):
    cores = [writer.build_mlp(generate_mlp_layers(rng, [3, 8, 1])) for _ in range(count)]
    return writer.render_document(*cores, references=[f"axis{number}" for number in range(count)])


def generate_small_model(rng, number):
    """Of 2 to 8 KB: of every five, three MLPs, an SVM and a few trees."""
    dialect, inputs = (writer.CONVERTER, writer.EXPORTER)[number % 2], int(rng.integers(1, 5))
    if number % 5 == 3:
        x = rng.normal(size=(40, inputs))
        estimator = SVC().fit(x, x.sum(1) > 0) if number % 10 == 3 else SVR().fit(x, np.sin(x.sum(1)))
        return writer.render_document(writer.convert_sklearn(estimator), dialect=dialect)
    if number % 5 == 4:
        return writer.render_document(writer.build_trees([generate_tree(rng, 3, inputs) for _ in range(6)], inputs))
    layers = generate_mlp_layers(
        rng, [inputs, int(rng.integers(6, 17)), int(rng.integers(1, 3))], rng.choice(["relu", "tanh"])
    )
    return writer.render_document(
        writer.build_mlp(layers), dialect=dialect, before=(rng.uniform(0.5, 2, inputs), rng.normal(size=inputs))
    )


def set_last_weight_to_nan(text):
    end = text.rindex('"/>', 0, text.rindex("</WeightMatrix>"))
    return text[: text.rindex(",", 0, end) + 1] + "nan" + text[end:]


def generate(directory, seed):
    rng = np.random.default_rng(seed)

    def write(name, text):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")

    write("mlp-exporter.xml", generate_large_mlp(rng, 40, writer.EXPORTER))
    write("mlp-converter.xml", large := generate_large_mlp(rng, 40, writer.CONVERTER))
    write("mlp-nan.xml", set_last_weight_to_nan(large))
    write("mlp-retrained.xml", large.replace(",0.01", ",0.02"))
    write("mlp-4mb.xml", generate_large_mlp(rng, 4, writer.CONVERTER))
    write("svm.xml", writer.render_document(writer.convert_sklearn(train_large_svr(rng)), dialect=writer.EXPORTER))
    for count in (4000, 40_000):
        write(f"trees-{count}.xml", generate_forest(rng, count))
    for count in (100, 1000, 10_000):
        write(f"engines-{count}.xml", generate_merged_model(rng, count))
    with warnings.catch_warnings(action="ignore"):
        small = [generate_small_model(rng, number) for number in range(1000)]
    for number, text in enumerate(small):
        write(f"small/{number:04}.xml", text)
        write(
            f"faulty/{number:04}.xml",
            text.replace('Version="3.1.', 'Version="3.1', 1).replace("str_engine=", "engine="),
        )
    write("one.xml", small[0])
    for number in range(5000):
        write(
            f"project/{number // 100}/{number}.xml",
            f'<?xml version="1.0"?>\n<TcSmProject>{"<Var/>" * 3000}</TcSmProject>',
        )
    shutil.copy(directory / "one.xml", directory / "project")
    write("svm-short.xml", writer.render_document(generate_low_dimensional_svr(rng, 300_000)))
    write("eval.xml", writer.render_document(writer.build_mlp(generate_mlp_layers(rng, [4, 64, 64, 2]))))
    np.savetxt(
        directory / "rows.csv", rng.normal(size=(1_000_000, 4)), "%.9g", ",", header="in0,in1,in2,in3", comments=""
    )


if __name__ == "__main__":
    generate(Path(sys.argv[1]), int(sys.argv[2]))
