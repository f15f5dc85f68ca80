"""Comparison of a model with its test vectors and its ONNX source."""
