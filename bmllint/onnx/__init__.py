"""Reads ONNX files, as the source of an XML model or as standalone models."""
