"""A model as other programs read it: the model file, SQL, ONNX, Python and DOT."""
