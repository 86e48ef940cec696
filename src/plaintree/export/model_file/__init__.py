"""The model file, as docs/model-format.md defines it. Every release reads older files.

`saving.py` writes a model as the fields of a file, and reads it back with every check. `trees.py`
does that for the trees, and `values.py` for any other value.
"""
