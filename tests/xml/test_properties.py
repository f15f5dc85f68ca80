"""Property-based tests against independent reference implementations."""

import contextlib
import math
from decimal import Decimal
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import bmllint
from bmllint.config.ranges import parse_output_range
from bmllint.config.settings import Settings
from bmllint.runner.worker import CheckRunner, CheckTask
from bmllint.xml.number_parser import FP64, INT64, NumberErrorKind, parse_lists, parse_number
from corpus import xml_writer as writer
from tests.conftest import VALID
from tests.support.synthetic_models import generate_tree

FUNCTIONS = {
    "tanh": math.tanh,
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "softplus": lambda z: math.log1p(math.exp(z)),
    "softsign": lambda z: z / (1 + abs(z)),
    "identity": lambda z: z,
    "abs": abs,
    "sin": math.sin,
    "cos": math.cos,
}
KERNELS = {
    "linear": ({}, lambda x, s: x @ s),
    "rbf": ({"gamma": 0.3}, lambda x, s: math.exp(-0.3 * math.dist(x, s) ** 2)),
    "sigmoid": ({"gamma": 0.1, "coef0": -0.2}, lambda x, s: math.tanh(0.1 * (x @ s) - 0.2)),
    "polynomial": ({"gamma": 0.5, "coef0": 1, "degree": 3}, lambda x, s: (0.5 * (x @ s) + 1) ** 3),
}
MODELS = [path.read_bytes() for path in sorted(VALID.glob("*.xml"))]


def generate_mlp(shape_rng, value_rng, inputs):
    widths = [inputs, *shape_rng.integers(1, 5, shape_rng.integers(0, 3)), 1]
    biased = shape_rng.random() < 0.7
    layers = [
        (
            value_rng.normal(size=(rows, columns)),
            value_rng.normal(size=rows) if biased else None,
            shape_rng.choice(list(FUNCTIONS)),
        )
        for columns, rows in pairwise(widths)
    ]

    def compute_output(x):
        for weights, bias, name in layers:
            x = [FUNCTIONS[name](math.fsum(row * x) + (bias[i] if biased else 0)) for i, row in enumerate(weights)]
        return x[0]

    return writer.build_mlp(layers), compute_output


def generate_svr(shape_rng, value_rng, inputs):
    name = shape_rng.choice(list(KERNELS))
    vectors = value_rng.normal(size=(value_rng.integers(2, 9), inputs))
    coefficients, rho = value_rng.normal(size=len(vectors)), value_rng.normal()
    coefficients -= coefficients.mean()
    core = writer.build_svm("epsilon_regression", name, vectors, coefficients, rho, **KERNELS[name][0])
    return core, lambda x: math.fsum(c * KERNELS[name][1](x, s) for c, s in zip(coefficients, vectors)) - rho


def generate_trees(shape_rng, value_rng, inputs):
    forest = [generate_tree(value_rng, value_rng.integers(k == 0, 5), inputs) for k in range(shape_rng.integers(1, 5))]

    def find_leaf_value(x, values, features, first, second):
        node = 0
        while first[node]:
            node = first[node] if x[features[node]] <= values[node] else second[node]
        return values[node]

    return writer.build_trees(forest, inputs, 0.5), lambda x: 0.5 + sum(find_leaf_value(x, *tree) for tree in forest)


@settings(max_examples=150)
@given(
    st.sampled_from([generate_mlp, generate_svr, generate_trees]),
    st.integers(0, 2**32),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([writer.CONVERTER, writer.EXPORTER]),
)
def test_any_valid_model_passes_and_matches_the_reference_output(family, seed, inputs, engines, dialect):
    rng = np.random.default_rng(seed)
    cores, computations = zip(*[family(np.random.default_rng(seed), rng, inputs) for _ in range(engines)])
    before = (rng.uniform(0.5, 2, inputs), rng.normal(size=inputs))
    data = writer.render_document(*cores, dialect=dialect, before=before, after=([3], [-1])).encode()
    result = CheckRunner().check_model(CheckTask("m.xml", Settings(), data))
    assert [finding for finding in result.findings if finding.severity != "info"] == []
    model, x = bmllint.load(data), rng.normal(size=(5, inputs))
    for engine, compute_output in enumerate(computations):
        expected = [3 * compute_output(row * before[0] + before[1]) - 1 for row in x]
        tolerance = 1e-4 if family is generate_mlp else 1e-8
        np.testing.assert_allclose(model.predict(x, engine)[:, 0], expected, rtol=tolerance, atol=tolerance)


REPLACEMENT_BYTES = st.one_of(
    st.binary(max_size=3), st.sampled_from([*(bytes([c]) for c in b'<>/"=,-09e& \n'), b"\xc2\xa0", b""])
)


@settings(max_examples=600)
@given(
    st.sampled_from(MODELS),
    st.lists(st.tuples(st.integers(0, 2**30), st.integers(0, 3), REPLACEMENT_BYTES), min_size=1, max_size=4),
)
def test_byte_corruption_gives_findings_and_never_an_exception(data, edits):
    for index, length, replacement in edits:
        start = index * 7919 % len(data)
        data = data[:start] + replacement + data[start + length :]
    result = CheckRunner(diff=True).check_model(CheckTask("m.xml", Settings(), data))
    assert not result.incomplete, result.findings
    assert result.engine_count or result.findings


NUMBER_TEXT = st.text("0123456789+-.eE ,_x[]\n", max_size=8) | st.floats().map(repr) | st.integers().map(str)


@settings(max_examples=500)
@given(st.lists(NUMBER_TEXT, min_size=1, max_size=3).map(",".join), st.sampled_from([FP64, INT64]))
def test_list_parsing_matches_item_parsing(text, number_type):
    items = [parse_number(item, number_type) for item in text.split(",")]
    values, lengths, invalid = parse_lists([text], number_type)
    assert lengths == [len(items)]
    if problems := [index for index, item in enumerate(items) if isinstance(item, NumberErrorKind)]:
        assert (invalid[0].item, invalid[0].invalid_count) == (problems[0], len(problems))
    else:
        assert values.tolist() == [
            (int if number_type.is_integer else float)(Decimal(item)) for item in text.split(",")
        ]


@settings(max_examples=300)
@given(st.lists(NUMBER_TEXT, min_size=2, max_size=4), st.sampled_from([FP64, INT64]))
def test_batched_parsing_matches_individual_parsing(texts, number_type):
    batched, individual = parse_lists(texts, number_type), [parse_lists([text], number_type) for text in texts]
    assert batched.values.tolist() == [value for parsed in individual for value in parsed.values.tolist()]
    assert batched.lengths == [parsed.lengths[0] for parsed in individual]
    assert batched.invalid == {index: parsed.invalid[0] for index, parsed in enumerate(individual) if parsed.invalid}


@given(st.text("0123456789+-.e:, inf", max_size=12))
def test_a_range_is_ordered_or_rejected(text):
    with contextlib.suppress(bmllint.UsageError):
        pairs = parse_output_range(text).pairs
        assert len(pairs) == text.count(":")
        assert all(low <= high for low, high in pairs)
