"""An ONNX tree with a threshold that separates missing values from all numbers."""

import numpy as np

from corpus import onnx_writer as graphs

from .fault import Fault

_TREE = ([np.inf, 2.0, -1.0, 1.0, 5.0], [0, 0, 0, 0, 0], [1, 2, 0, 0, 0], [4, 3, 0, 0, 0])


def generate_faults(*_):
    yield "ONX008-infinite-threshold", Fault(graphs.build_forest([_TREE], 1), None, checked=".onnx", suffix=".onnx")
