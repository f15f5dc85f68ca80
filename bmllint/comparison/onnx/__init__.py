"""Checks an engine against its ONNX source: by parameter comparison where possible, otherwise by sampling."""
