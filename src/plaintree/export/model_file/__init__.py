"""The model file, as docs/model-format.md defines it. What a release writes, later ones read."""
