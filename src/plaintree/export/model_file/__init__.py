"""The model file, as docs/model-format.md defines it. Every release reads older files.

`saving.py` writes and reads the file, and `fields.py` turns a model into its fields and back.
`trees.py` does that for the trees, and `values.py` for any other value.
"""
