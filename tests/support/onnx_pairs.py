"""A small model of each family, and the findings on a pair of an XML file and its source."""

from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np

import bmllint
from corpus import xml_writer as writer

HIDDEN = (np.array([[0.5, -1.1], [1.5, 0.3], [-0.7, 2.1]]), np.array([0.1, -0.2, 0.3]), "tanh")
OUTPUT = (np.array([[1.3, -2.2, 0.6], [0.4, 0.9, -1.7]]), np.array([0.25, -0.6]), "identity")
LAYERS = [HIDDEN, OUTPUT]
FOREST = [
    ([2.0, -0.3, 1.0, 0.7, 1.9], [0, 0, 1, 0, 0], [1, 0, 3, 0, 0], [2, 0, 4, 0, 0]),
    ([-1.0, 0.2, -0.4], [1, 0, 0], [1, 0, 0], [2, 0, 0]),
]
RAW = {"raw": ["rows", 2]}
SCALER = (np.array([2.0, 0.125]), np.array([-3.0, 0.7]))


def collect_findings(model, source=None, **options):
    """Return the ONX and RUN findings. `model` is the text of an XML file, or the bytes of an ONNX file."""
    data = model.encode() if isinstance(model, str) else model
    options |= {"onnx": source} if source else {}
    with TemporaryDirectory() as empty, chdir(empty):  # so that the corpus's PLC projects are not discovered
        reported = bmllint.check(data, config=False, **options)
    return [finding for finding in reported if finding.rule.startswith(("ONX", "RUN"))]


def get_message(model, source, **options):
    """Return the only finding, as "CODE message"."""
    [finding] = collect_findings(model, source, **options)
    return f"{finding.rule} {finding.message}"


def is_exact(model, source):
    message = get_message(model, source)
    return message.startswith("ONX002") and "for every input" in message


def build_network_xml(layers=LAYERS, **settings):
    return writer.render_document(writer.build_mlp(layers), **settings)
