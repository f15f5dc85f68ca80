"""bmllint's built-in rules. They load through the entry point `bmllint.rules`, like any plugin."""

from bmllint.plugin import import_submodules

# Rule modules that load on demand, each with the packages that define its subjects. This saves an eighth of the time
# for one small model. tests/linter/test_deferred_rules.py checks the table against the rules' annotations.
DEFERRED_RULES = {
    f"{__name__}.deployment.generated": ("bmllint.workspace.generated_problems",),
    f"{__name__}.deployment.onnx": ("bmllint.comparison.onnx", "bmllint.onnx", "bmllint.xml.tree"),
    f"{__name__}.deployment.plc": ("bmllint.plc",),
    f"{__name__}.deployment.ranges": ("bmllint.linter.gate_events",),
    f"{__name__}.deployment.recordings": ("bmllint.comparison.recording_results",),
    f"{__name__}.deployment.vectors": ("bmllint.comparison.results",),
    f"{__name__}.numeric.kmeans": ("bmllint.families.kmeans",),
    f"{__name__}.numeric.pca": ("bmllint.families.pca",),
    f"{__name__}.numeric.tree_classifiers": ("bmllint.families.tree_classifier",),
}

import_submodules(__name__, exclude=DEFERRED_RULES)
