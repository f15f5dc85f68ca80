"""Option and configuration keys are public, so renaming a field must not change them."""

from bmllint.config.loader import FIELD_BY_KEY, load_configuration
from bmllint.config.ranges import parse_input_range, parse_output_range
from bmllint.config.settings import OPTIONS, Contract, Requirement, Settings

OPTION_KEYS = """
vectors input-columns output-columns engine-column atol rtol onnx engine recording valid-column lag runtime-version
input-range output-range labels effort require plc select ignore baseline write-baseline quiet
skip-non-models jobs format output report fail-on
"""
FILE_KEYS = """
exclude severity per-file-ignores models files family inputs outputs engines attributes plc-instances per-engine
requirements name max-change allow-unproved recordings file
"""

MODEL_TABLE = """
[[models]]
files = ["m.xml"]
family = "mlp"
inputs = 2
outputs = 1
engines = ["left"]
attributes = { Gain = "fp64" }
[[models.requirements]]
name = "limit"
input-range = "0:1"
output-range = "2:3"
labels = [4]
"""


def test_keys_are_unchanged():
    assert list(OPTIONS) == OPTION_KEYS.split()
    assert set(FIELD_BY_KEY) == {*OPTION_KEYS.split(), *FILE_KEYS.split()}


def test_each_option_has_a_distinct_settings_field():
    fields = {option.field for option in OPTIONS.values()}
    assert len(fields) == len(OPTIONS)
    assert fields <= {*Settings._fields, "recording", "valid_column", "lag"}  # these three form one Recording


def test_model_table_keys_reach_the_contract_and_requirement(write):
    [table] = load_configuration(str(write("bmllint.toml", MODEL_TABLE))).tables
    assert table.contract == Contract(table.contract.origin, "mlp", 2, 1, ("left",), {"Gain": "fp64"})
    expected = Requirement("limit", parse_input_range("0:1"), parse_output_range("2:3"), (4.0,))
    assert table.fields["requirements"] == (expected,)
