"""Files and frames become a `Table` of numbers, and a `Schema` that says what they mean.

1. `files/` reads a file into a typed frame.
2. `sources.py` opens any frame, array or list of rows as columns.
3. `cells.py` and `series.py` turn one column into numbers and levels.
4. `encoding.py` makes those a training table; `conforming.py` reads them by a model's schema.
   `targets.py` and `weights.py` do the same for the answers and the weights.
"""
