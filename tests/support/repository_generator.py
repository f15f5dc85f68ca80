"""Seeded git repositories with models and every kind of evidence, and edits to them."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from corpus import onnx_writer, plc_writer, xml_writer
from tests.support import plc_projects

PLUGIN = "tools/house_rules.py"
LINKED_DIRECTORY = "shortcut"  # a link to the directory "press"
INPUT_COUNT, OUTPUT_COUNT = 4, 2
FAULT_PROBABILITY = 0.2


_PLUGIN_SOURCE = """from bmllint import Engine, Finding, Severity, rule

@rule("ACME001", "input-limit", Severity.WARNING)
def check_input_count(engine: Engine):
    if engine.input_count > {}:
        yield Finding("the input count exceeds the limit")
"""


class Link(NamedTuple):
    target: str  # relative to the repository root


class Edit(NamedTuple):
    """`changes` maps a path to its new content, to a Link, or to None for a deletion."""

    kind: str
    changes: dict

    def __str__(self):
        return f"{self.kind} {', '.join(self.changes)}"


class Repository:
    """Each file has a valid variant and a faulty one. The seed selects the layout and the initial variants."""

    def __init__(self, root, seed):
        self.root = Path(root).resolve()
        self.models = []  # relative to the root; a link to a model is a model of its own
        self.files = {}
        self.alternatives = {}  # path -> the variant that is not on disk
        self._random = np.random.default_rng(seed)
        self._add_file("bmllint.toml", "effort = 0.5\n", 'effort = 0.5\nrequire = ["onnx"]\n')
        self._add_file(PLUGIN, _PLUGIN_SOURCE.format(9), _PLUGIN_SOURCE.format(3))
        self._add_file("README.txt", "Models of two lines.\n", "Models of both lines.\n")
        layouts = iter(self._random.permutation(["sibling", "configured", "linked", "onnx-only"]))
        for line, names in (("press", ("force", "wear")), ("plant/oven", ("heat", "flow"))):
            tables = [self._add_model(line, name, next(layouts)) for name in names]
            self._add_line_configuration(line, tables)
            self._add_plc_project(line, next(m for m in self.models if m.startswith(line) and m.endswith(".xml")))
        self._write_files(self.files | {LINKED_DIRECTORY: Link("press")})
        self.run_git("init", "--quiet")
        self.run_git("add", "--all")
        self.run_git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "Add")

    def run_git(self, *arguments):
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(["git", *arguments], cwd=self.root, env=environment, text=True)

    def list_edits(self):
        """Return a modification of each file, and a deletion or a rename of each file other than the plugin."""
        edits = [Edit("modify", {path: content}) for path, content in self.alternatives.items()]
        for path, content in self.files.items():
            if path != PLUGIN:
                new_path = str(Path(path).with_name(f"old_{Path(path).name}").as_posix())
                changes = {path: None} | ({new_path: content} if self._random.random() < 0.5 else {})
                edits.append(Edit("rename" if new_path in changes else "delete", changes))
        return edits

    def apply_edit(self, edit):
        self._write_files(edit.changes)

    def revert_edit(self, edit):
        self._write_files({path: self.files.get(path) for path in edit.changes})

    def _write_files(self, files):
        for name, content in files.items():
            path = self.root / name
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(os.path.relpath(self.root / content.target, path.parent))
            elif content is not None:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def _add_file(self, path, valid, faulty):
        is_faulty = self._random.random() < FAULT_PROBABILITY
        self.files[path], self.alternatives[path] = (faulty, valid) if is_faulty else (valid, faulty)

    def _make_layer(self):
        weights = self._random.normal(size=(OUTPUT_COUNT, INPUT_COUNT + 1)).astype(np.float32).astype(float)
        return weights[:, :-1], weights[:, -1], "identity"

    def _render_vectors(self, layer):
        inputs = self._random.uniform(-1, 1, (6, INPUT_COUNT)).astype(np.float32).astype(float)
        return xml_writer.render_vectors(inputs, inputs @ layer[0].T + layer[1])

    def _add_model(self, line, name, layout):
        """Add a model with its evidence, and return its [[models]] table."""
        layer, other_layer = self._make_layer(), self._make_layer()
        stem = f"{line}/models/{name}"
        model, vectors, source, keys = f"{stem}.xml", f"{stem}.vectors.csv", f"{stem}.onnx", ""
        if layout == "configured":
            vectors, source = f"data/{name}.csv", f"{line}/training/{name}_export.onnx"
            keys = f'vectors = "{"../" * len(Path(line).parts)}{vectors}"\nonnx = "training/{name}_export.onnx"\n'
        elif layout == "linked":
            self.files[vectors], self.files[source] = Link(f"data/{name}.log"), Link(f"data/{name}.export")
            self.alternatives[vectors] = Link(f"data/{name}_other.log")
            self._add_file(f"data/{name}_other.log", *(self._render_vectors(other_layer) for _ in range(2)))
            vectors, source = self.files[vectors].target, self.files[source].target
            self.files[f"release/{name}_current.xml"] = Link(model)
            self.models.append(f"release/{name}_current.xml")
        if layout == "onnx-only":
            model = source
        else:
            valid, retrained = (xml_writer.render_document(xml_writer.build_mlp([x])) for x in (layer, other_layer))
            unevaluable = valid.replace('numInputNeurons="4"', 'numInputNeurons="5"')
            self._add_file(model, valid, retrained if self._random.random() < 0.5 else unevaluable)
        self._add_file(vectors, self._render_vectors(layer), self._render_vectors(self._make_layer()))
        graphs = [onnx_writer.build_network([x]) for x in (layer, self._make_layer())]
        if layout != "linked" and self._random.random() < 0.5:
            (graph, valid), (_, faulty) = (_split_external_data(data, f"{Path(source).name}.data") for data in graphs)
            self.files[source] = graph
            self._add_file(f"{source}.data", valid, faulty)
        else:
            self._add_file(source, *graphs)
        self.models.append(model)
        return f'[[models]]\nfiles = ["{model.removeprefix(f"{line}/")}"]\ninputs = {INPUT_COUNT}\n{keys}'

    def _add_line_configuration(self, line, tables):
        valid = 'input-range = "-1:1"\noutput-range = "-99:99"\n' + "".join(tables)
        faults = [("-99:99", "-0.01:0.01"), (f"inputs = {INPUT_COUNT}", "inputs = 7")]
        variants = [valid, valid.replace(*faults[self._random.integers(len(faults))])]
        if self._random.random() < 0.5:
            self._add_file(f"{line}/bmllint.toml", *variants)
        else:
            nested = ("[tool.bmllint]\n" + text.replace("[[models]]", "[[tool.bmllint.models]]") for text in variants)
            self._add_file(f"{line}/pyproject.toml", *nested)

    def _add_plc_project(self, line, model):
        """The call depends on three files: the program, a constant in a GVL, and a buffer type in a DUT."""
        stem = Path(model).stem

        def build_sources(input_count, buffer_size, output_count):
            load = plc_projects.render_load(rf"'C:\Boot\{stem}.xml'")
            call = plc_projects.render_predict("GVL.cInputs", outputs=output_count)
            return [
                plc_projects.main("fb : FB_MllPrediction; aIn : T_In; aOut : ARRAY[1..9] OF REAL;", f"{load}\n{call}"),
                plc_writer.build_gvl("GVL", f"VAR_GLOBAL CONSTANT cInputs : UDINT := {input_count}; END_VAR // {stem}"),
                plc_writer.build_dut(f"TYPE T_In : ARRAY[1..{buffer_size}] OF REAL; END_TYPE // {stem}"),
            ]

        sources = build_sources(INPUT_COUNT, 8, OUTPUT_COUNT)
        valid = plc_writer.build_project(*sources, name=stem)
        faulty = plc_writer.build_project(*sources[1:], name=stem) | dict(build_sources(3, 2, 1))
        for name, text in valid.items():
            self._add_file(f"{line}/Plc/{name}", text, faulty[name])


def _split_external_data(data, location):
    """Return the serialized graph `data` without its initializers' bytes, and the content of the file `location`."""
    model, content = onnx.load_from_string(data), b""
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, location, len(content), len(tensor.raw_data))
        content += tensor.raw_data
        tensor.ClearField("raw_data")
    return model.SerializeToString(), content
