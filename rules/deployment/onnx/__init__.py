"""Rules that check a model against its ONNX source, and an ONNX file before conversion."""
