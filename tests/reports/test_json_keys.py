"""Pins the JSON keys of check, info, bounds and diff, which are a public interface."""

import shutil
from collections import defaultdict

from corpus import xml_writer as writer
from tests.conftest import VALID, read_valid_model

CONFIGURATION = """[[models]]
files = ["**/m.xml"]
inputs = ["speed"]
outputs = ["torque"]
input-range = "0:1"
output-range = "-9:9"
"""
CONDITIONS = "input_range input_range_attribute output_range labels atol rtol effort"
OUTPUT_BOUNDS = "low high reached_low reached_high reached_low_at reached_high_at"


def make_document(*slopes, **keywords):
    return writer.render_document(*(writer.build_mlp([([[slope]], [0.0], "identity")]) for slope in slopes), **keywords)


def collect_keys(report):
    """Map the dotted path of each non-empty object in `report` to its space-separated keys, in order."""
    keys = defaultdict(dict)

    def visit(value, path):
        if isinstance(value, list):
            for item in value:
                visit(item, path)
        elif isinstance(value, dict):
            for key, item in value.items():
                keys[path][key] = None
                visit(item, f"{path}.{key}".removeprefix("."))

    visit(report, "")
    return {path: " ".join(names) for path, names in keys.items()}


def test_check_keys(cli, write):
    write("m.xml", make_document(1, 2, references=["left", "right"]))
    write("m.vectors.csv", "engine,speed,torque\n0,0.5,0.5\n")
    write("bmllint.toml", CONFIGURATION + "per-engine.right.atol = 0.1\n")
    write("wrong-size.xml", read_valid_model("axis").replace('int64_rows="6"', 'int64_rows="7"'))
    keys = collect_keys(cli("check", "--format", "json").json)
    del keys["files.coverage.parameters"]  # they depend on the reason
    assert keys == {
        "": "version files summary",
        "summary": "files skipped engines vectors errors warnings infos unchecked fail_on exit_code coverage "
        "excluded_files skipped_files suppressed obsolete_baseline_entries",
        "summary.suppressed": "baseline comment per-file-ignores",
        "files": "path is_model result findings elsewhere suppressed omitted checked unchecked notes engines vectors "
        "fixed comparisons gates coverage sha256 conditions evidence missing_evidence engine_results",
        "files.findings": "rule name severity message path line column end_line end_column related help fixable",
        "files.findings.related": "line column message",
        "files.comparisons": "engine path rows wrong_rows wrong_rows_is_lower_bound undecided_rows "
        "compared_as largest_difference tolerance input_columns "
        "output_columns rounding_only_rows snapshot",
        "files.coverage": "check status reason engine subject parameters files call text",
        "files.gates": "engine name origin result input_range output_range labels proved reached possible_labels "
        "label_words counterexamples",
        "files.conditions": f"{CONDITIONS} input_names output_names runtime_version require severity "
        "configuration_files requirements",
        "files.evidence": "kind path sha256",
        "files.engine_results": "id reference result evaluated rules evidence conditions",
        "files.engine_results.conditions": CONDITIONS,
    }


def test_info_keys(cli, write, tmp_path):
    shutil.copytree(VALID.parent / "press", tmp_path, dirs_exist_ok=True)
    scaling = ([2], [1])
    write("models/force.xml", make_document(1, before=scaling, after=scaling, custom=['<Line str_Plant="North"/>']))
    assert collect_keys(cli("info", "models/force.xml", "--format", "json").json) == {
        "": "path errors name description author tags model_version producer producer_version required_version "
        "model_name family family_title unknown_layout licence architecture inputs outputs input_names output_names "
        "data_type needs_fp32_inputs class_labels graph_labels input_transformation output_transformation "
        "parameters memory_bytes multiply_adds engines custom_attributes callers",
        "input_transformation": "scalings offsets",
        "output_transformation": "scalings offsets",
        "engines": "id reference name architecture parameters memory_bytes multiply_adds",
        "custom_attributes": "path type value getter",
        "callers": "instance method path line",
    }


def test_bounds_keys(cli, write):
    write("m.xml", make_document(1, 2))
    write("bmllint.toml", CONFIGURATION)
    assert collect_keys(cli("bounds", "m.xml", "--format", "json").json) == {
        "": "outputs input_names engines",
        "outputs": f"{OUTPUT_BOUNDS} name",
        "engines": "id reference outputs",
        "engines.outputs": f"{OUTPUT_BOUNDS} name",
    }


def test_classifier_bounds_keys(cli):
    assert collect_keys(cli("bounds", VALID / "hand-svc.xml", "--input-range", "0:2", "--format", "json").json) == {
        "": "outputs labels",
        "outputs": OUTPUT_BOUNDS,
        "labels": "possible reached",
        "labels.reached": "label at",
    }


def test_diff_keys(cli, write):
    write("old/m.xml", make_document(1))
    write("new/m.xml", make_document(2))
    options = ("--input-range", "0:1", "--max-change", "0.5", "--format", "json")
    changeset = cli("diff", "old", "new", *options).json
    difference = cli("diff", "old/m.xml", "new/m.xml", *options).json
    assert collect_keys(changeset)[""] == "changed breaking max_change unproved old new models unchanged_models"
    assert collect_keys(changeset)["models"] == "breaking path status old_path difference note"
    assert collect_keys(changeset["models"][0]["difference"]) == collect_keys(difference)
    assert collect_keys(difference) == {
        "": "changed old new breaking metadata shared engines unchanged_engines warnings max_change unproved "
        "configuration",
        "engines": "label id reference changes outputs limits names",
        "engines.changes": "subject what old new",
        "engines.outputs": "source rows largest mean output input old new old_span other_class is_label",
        "engines.limits": "output limit verdict unproved source largest input old new",
        "engines.names": "inputs outputs",
    }
