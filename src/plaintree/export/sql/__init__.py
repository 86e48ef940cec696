"""A model as one SELECT, with a CASE for each tree and result.

`query.py` writes it. `dialect.py` is what that needs to know of an engine, and `dialects.py` has
the engines.
"""
