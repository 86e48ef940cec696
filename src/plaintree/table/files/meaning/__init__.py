"""What each column of a raw table means.

`guessing.py` goes by the file alone, and `by_schema.py` by what a model expects. Both try a column
as numbers, dates or times (`trials.py`), or read its levels (`words.py`). Where a column can be
read in two ways, `ambiguity.py` settles it or says why it cannot.
"""
