"""Large tree tables are parsed in chunks, with the result of an ordinary parse."""

import pytest
from lxml import etree

import bmllint
from bmllint.xml.chunked_tables import parse_in_chunks
from bmllint.xml.tree import list_attributes
from tests.conftest import read_valid_model

TREE_COUNT = 1500


@pytest.fixture(scope="module")
def forest():
    """Stumps on input 0: tree k gives k if the input is at most 0.5, and otherwise -1."""
    root = etree.fromstring(read_valid_model("hand-trees").encode())
    root.find(".//Configuration").set("int64_numTrees", str(TREE_COUNT))
    root.find(".//BaseValues").set("fp64_BaseValues", "0")
    weights = root.find(".//ClassWeights").attrib
    weights.update(dict.fromkeys(("int64_LF", "int64_N"), str(2 * TREE_COUNT)))
    weights["arrfp64_Weights"] = ",".join(f"{tree},-1" for tree in range(TREE_COUNT))
    tables = {
        "SplitValues": ("fp64", "0.5,{},-1"),
        "SplitVars": ("int64", "0,0,0"),
        "ChildNodes": ("int64", "1,0,0,2,0,0"),
    }
    for tag in tables:
        root.find(f".//{tag}").attrib.clear()
    text = etree.tostring(root, encoding="unicode")
    for tag, (prefix, values) in tables.items():
        attributes = (f'\n int64_ND_{k}="3" arr{prefix}_TR_{k}="{values.format(k)}"' for k in range(TREE_COUNT))
        text = text.replace(f"<{tag}/>", f"<{tag}{''.join(attributes)}/>")
    return text


@pytest.mark.parametrize("quote", ['"', "'"])
def test_chunked_tree_equals_ordinary_tree(forest, quote):
    data = forest.replace('"', quote).encode()
    actual = [(element.tag, list_attributes(element)) for element in parse_in_chunks(data).iter()]
    assert actual == [(element.tag, element.items()) for element in etree.fromstring(data).iter(etree.Element)]


def test_duplicate_attribute_in_two_chunks_is_a_syntax_error(forest):
    [finding] = bmllint.check(forest.replace("arrfp64_TR_1400=", "arrfp64_TR_3=").encode())
    assert finding.rule == "XML001"


def test_every_tree_is_evaluated(forest):
    model = bmllint.load(forest.encode())
    outputs = model.predict([[0] * model.inputs, [1] * model.inputs])
    assert outputs.tolist() == [[sum(range(TREE_COUNT))], [-TREE_COUNT]]


@pytest.mark.parametrize(
    ("replacement", "rule"),
    [('arrfp64_TR_1400="nan,', "TYP007"), ('arrfp64_TR_1400="<,', "XML001")],
)
def test_fault_in_a_later_chunk_is_reported_on_its_line(forest, replacement, rule):
    original = 'arrfp64_TR_1400="0.5,'
    [finding] = bmllint.check(forest.replace(original, replacement).encode())
    assert (finding.rule, finding.line) == (rule, forest[: forest.index(original)].count("\n") + 1)
