import numpy as np
import pytest

from corpus import xml_writer as writer
from tests.conftest import read_valid_model


@pytest.fixture
def diff(cli, write):
    def run(old, new, limit, *options, form="json", box="-1:1"):
        write("old.xml", old)
        write("new.xml", new)
        ranged = ["--input-range", box] if box else []
        return cli("diff", "old.xml", "new.xml", "--max-change", limit, "--format", form, *ranged, *options)

    return run


def make_linear_model(*slopes, **keywords):
    return writer.render_document(
        writer.build_mlp([([[slope] for slope in slopes], [0] * len(slopes), "identity")]), **keywords
    )


def make_layers(rng, widths, activation, last="identity"):
    names = [activation] * (len(widths) - 2) + [last]
    shapes = zip(widths[1:], widths)
    return [(rng.normal(size=shape) / shape[1] ** 0.5, rng.normal(size=shape[0]), f) for shape, f in zip(shapes, names)]


def get_statuses(run):
    return [limit["verdict"] for engine in run.json["engines"] for limit in engine["limits"]]


@pytest.mark.parametrize(
    ("limit", "code", "expected"),
    [("3.01", 0, ["proved"] * 2), ("0.51,3.01", 0, ["proved"] * 2), ("0.51,inf", 0, ["proved"]), ("2.99", 1, None)],
)
def test_one_limit_or_one_per_output(diff, limit, code, expected):
    run = diff(make_linear_model(1, 10), make_linear_model(1.5, 13), limit)
    assert (run.code, run.json["max_change"]) == (code, "exceeded" if code else "proved")
    assert expected is None or get_statuses(run) == expected


def test_output_with_smallest_deviation_can_exceed_its_limit(diff):
    run = diff(make_linear_model(1, 10), make_linear_model(1.5, 13), "0.4,5", box="0:1")
    first = run.json["engines"][0]["limits"][0]
    assert (run.code, first["verdict"], first["input"], first["old"], first["new"]) == (1, "exceeded", [1], 1, 1.5)
    text = diff(make_linear_model(1, 10), make_linear_model(1.5, 13), "0.4,5", box="0:1", form="text").out
    assert "output 0 moves by 0.5, more than the limit 0.4, at the input [1]: 1 -> 1.5" in text


def test_a_breaking_change_fails_and_metadata_passes(diff):
    assert diff(make_linear_model(1), make_linear_model(1, 1), "100").code == 1
    renamed = read_valid_model("axis").replace("Süd", "Nord")
    assert diff(read_valid_model("axis"), renamed, "0").code == 0
    assert diff(read_valid_model("axis"), renamed, "0", "--fail-on", "any").code == 1


def test_unmeasurable_deviation_fails(diff):
    run = diff(read_valid_model("axis").replace("3.22897935", "nan"), read_valid_model("axis"), "100")
    assert (run.code, run.json["breaking"], run.json["max_change"]) == (1, [], "unmeasured")


def test_limit_without_input_range_is_not_proved(diff, write):
    write("new.vectors.csv", "in0,out0\n20,30\n-1,-1.5\n")
    assert diff(make_linear_model(1), make_linear_model(1.5), "9.9", box=None).code == 1
    run = diff(make_linear_model(1), make_linear_model(1.5), "10", box=None, form="text")
    assert run.code == 0
    assert "only searched for in the vectors" in run.out
    assert "proved" not in run.out


@pytest.mark.parametrize("limit", ["", "x", "-1", "nan", "1,2,3", "0,5,"])
def test_invalid_limits_are_rejected(diff, limit):
    run = diff(make_linear_model(1, 2), make_linear_model(1, 3), limit)
    assert (run.code, "--max-change" in run.err) == (2, True)


def test_search_finds_narrow_mlp_peak(diff):
    """Three ReLUs make a triangle that is 0.002 wide and 1 high, and the fourth takes it away from most of the box."""

    def make_network(height):
        first = [[1, 0], [1, 0], [1, 0], [0, 1], [0, -1]], [-0.313, -0.314, -0.315, -0.7, 0.7], "relu"
        return writer.build_mlp([first, ([[1e3, -2e3, 1e3, -500, -500]], [0], "relu"), ([[height]], [0], "identity")])

    run = diff(writer.render_document(make_network(0.01)), writer.render_document(make_network(1)), "0.5")
    assert (run.code, run.json["max_change"]) == (1, "exceeded")
    assert run.json["engines"][0]["limits"][0]["input"] == pytest.approx([0.314, 0.7], abs=1e-3)


def test_search_finds_single_leaf_in_high_dimensions(diff):
    """The leaf needs each of 12 inputs in its own quarter of the range: one random input in 17 million."""

    def make_forest(leaf):
        nodes = []
        for depth in range(12):
            nodes += [(0.5 if depth % 2 else -0.5, depth, 0, 0), (0.0, 0, 0, 0)]
            onwards, out = len(nodes), len(nodes) - 1
            nodes[-2] = (*nodes[-2][:2], *((out, onwards) if depth % 2 else (onwards, out)))
        stumps = [([0.1 * column, -3, 3], [column, 0, 0], [1, 0, 0], [2, 0, 0]) for column in range(12)]
        return writer.render_document(writer.build_trees([*stumps, list(zip(*nodes, (leaf, 0, 0, 0)))], 12))

    limit = diff(make_forest(0), make_forest(2), "1").json["engines"][0]["limits"][0]
    assert (limit["verdict"], limit["largest"]) == ("exceeded", 2)
    assert get_statuses(diff(make_forest(0), make_forest(2), "2.001")) == ["proved"]


def test_search_finds_narrow_rbf_peak(diff):
    vectors = np.random.default_rng(0).uniform(-1, 1, (900, 10))
    coefficients = np.ones((2, 900))
    coefficients[1, 7] = 3
    old, new = (
        writer.render_document(writer.build_svm("epsilon_regression", "rbf", vectors, c, [0], gamma=20))
        for c in coefficients
    )
    assert get_statuses(diff(old, new, "1.9")) == ["exceeded"]
    assert get_statuses(diff(old, new, "2.01")) == ["proved"]


def test_search_finds_small_class_boundary_shift(diff):
    vectors = [[1] * 20, [-1] * 20]
    old, new = (
        writer.render_document(writer.build_svm("c_classifier", "linear", vectors, [0.5, -0.5], [rho], [3, 4], [1, 1]))
        for rho in (0.3, 0.3001)
    )
    limit = diff(old, new, "0.5").json["engines"][0]["limits"][0]
    assert (limit["verdict"], limit["old"], limit["new"]) == ("exceeded", 3, 4)
    assert 0.3 < sum(limit["input"]) <= 0.3001


def test_unmergeable_engines_are_bounded_separately(diff):
    """exp(-x^2) - exp(-2 x^2) peaks at 1/4."""
    old, new = (
        writer.render_document(writer.build_svm("epsilon_regression", "rbf", [[0]], [1], [0], gamma=g)) for g in (1, 2)
    )
    assert [get_statuses(diff(old, new, limit, box="0:3")) for limit in ("0.251", "0.249")] == [
        ["proved"],
        ["exceeded"],
    ]


def test_a_small_change_is_proved_in_many_inputs(diff):
    rng = np.random.default_rng(1)
    old = make_layers(rng, [40, 32, 16, 3], "tanh", "softmax")
    new = [(weights * (1 + 1e-4 * rng.normal(size=weights.shape)), *rest) for weights, *rest in old]
    assert (
        diff(*(writer.render_document(writer.build_mlp(side)) for side in (old, new)), "0.05").json["max_change"]
        == "proved"
    )


def test_unproved_limit_is_reported_as_searched(diff):
    old, new = (
        writer.render_document(writer.build_mlp(make_layers(np.random.default_rng(n), [40, 64, 64, 1], "relu")))
        for n in (1, 2)
    )
    found = diff(old, new, "0", "--effort", "0.01").json["engines"][0]["limits"][0]["largest"]
    run = diff(old, new, str(1.3 * found), "--effort", "0.01", "--allow-unproved", form="markdown")
    assert (run.code, "only searched for in the input range" in run.out, "proved" in run.out) == (0, True, False)


FUNCTIONS = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh, "sin": np.sin, "identity": lambda z: z}


@pytest.mark.parametrize("seed", range(12))
def test_limit_below_true_deviation_is_never_proved(seed):
    """The counterexample search is disabled, so that only the proof decides."""
    from bmllint.linter.pipeline import load_structure
    from bmllint.model_diff.deviation_proof import prove_limits
    from bmllint.model_diff.deviation_search import DeviationSearch

    rng = np.random.default_rng(seed)
    old = make_layers(rng, [2, 6, 5, 1], ["relu", "tanh", "sin"][seed % 3])
    new = [(w + 0.02 * rng.normal(size=w.shape) * (n >= seed % 2), b, f) for n, (w, b, f) in enumerate(old)]
    if seed % 4 == 3:
        new.append((np.ones((1, 1)), np.zeros(1), "identity"))
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 201)] * 2), axis=-1).reshape(-1, 2)
    outputs, engines = [], []
    for side, shift in ((old, 0), (new, 0.01 * (seed >= 6))):
        before, after = ([-2 + shift, 0.5], [0.3, shift]), ([-3 - shift], [7 + shift])
        signal = grid * before[0] + before[1]
        for weights, bias, name in side:
            signal = FUNCTIONS[name](signal @ weights.T + bias)
        outputs.append(signal * after[0] + after[1])
        engines += load_structure(
            "m.xml", writer.render_document(writer.build_mlp(side), before=before, after=after).encode()
        ).engines
    true_deviation = np.abs(outputs[1] - outputs[0]).max()

    def is_proved(limit):
        search = DeviationSearch("range", *engines, grid[:1])
        search.max_deviations[:], search.evaluate_candidates = 0, lambda inputs: None
        with np.errstate(all="ignore"):
            return prove_limits(search, (-np.ones(2), np.ones(2)), np.array([limit]), 0.03)[0]

    assert not is_proved(0.99 * true_deviation)
    assert is_proved(2 * true_deviation)


def test_ranges_and_names_come_from_the_configuration(cli, write):
    write(
        "bmllint.toml",
        '[[models]]\nfiles = ["models/*.xml"]\ninputs = ["speed"]\noutputs = ["torque"]\ninput-range = "0:1"\n'
        '[models.per-engine.right]\ninput-range = "0:10"\n',
    )
    for path, slope in (("models/axis.xml", 1), ("candidate.xml", 2)):
        write(
            path,
            writer.render_document(
                *[writer.build_mlp([([[slope]], [0], "identity")])] * 2, references=["left", "right"]
            ),
        )
    for pair in (("models/axis.xml", "candidate.xml"), ("candidate.xml", "models/axis.xml")):
        run = cli("diff", *pair, "--max-change", "5")
        assert "output 0 (torque) moves by 1, within the limit 5: proved" in run.out
        assert "output 0 (torque) moves by 10, more than the limit 5, at the input [speed=10]" in run.out
