"""A model as an ONNX graph: a named input for each column, and double precision throughout."""
