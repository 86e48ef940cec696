"""A `Model` outside this process.

model_file/            save and load
sql/, onnx/, python    programs that give the answers of `predict`
dot                    a drawing for Graphviz
inputs, outputs        what those programs take and give
branches               a tree as an if-else chain
rows, verify           run a program on the user's rows
predictions            a table with the model's answers beside it
"""
