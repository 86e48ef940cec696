"""A model as one SELECT: a CASE for each tree and result, with no joins."""
