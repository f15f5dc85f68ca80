"""Stand-ins for the steps of docs/hand-over.md that need TwinCAT."""

from pathlib import Path

import numpy as np

from corpus.plc_writer import build_pou, build_project
from corpus.xml_writer import convert_sklearn, render_document
from tests.support.scope_exports import format_scope_export


def convert_model(pipeline, path):
    """Write the last step of `pipeline` as XML. Like the converter, this leaves out the scaler."""
    Path(path).write_text(render_document(convert_sklearn(pipeline[-1])), encoding="utf-8")


def create_plc_project(directory, variables, body):
    """Write a MAIN program, and a project that compiles it with the other source files below `directory`."""
    root = Path(directory)
    name, text = build_pou(f"PROGRAM MAIN\nVAR\n\t{variables}\nEND_VAR", body)
    (root / name).write_bytes(text.encode())
    sources = [(path.relative_to(root).as_posix(), "") for path in sorted(root.rglob("*.Tc*"))]
    (root / "Plc.plcproj").write_bytes(build_project(*sources)["Plc.plcproj"].encode())


def record_machine(pipeline, path):
    """Write a Scope export of MAIN.fbTorque, whose model loads during the first 5 of 200 cycles."""
    cycles = np.arange(200)
    inputs = np.column_stack([2.5 * np.sin(cycles / 15), 0.5 + 0.4 * np.cos(cycles / 23)]).astype(np.float32)
    is_valid = cycles >= 5
    members = {
        "stInputs.fSpeed": inputs[:, 0],
        "stInputs.fLoad": inputs[:, 1],
        "stOutputs.fTorque": np.where(is_valid, pipeline.predict(inputs).astype(np.float32), 0),
        "bValid": is_valid.astype(int),
    }
    channels = {member.rpartition(".")[2]: samples for member, samples in members.items()}
    symbols = {name: f"MAIN.fbTorque.{member}" for name, member in zip(channels, members)}
    Path(path).write_bytes(format_scope_export(channels, symbols=symbols).encode())
