"""Grow the very same trees on a table that is spread over a Dask cluster.

tasks, partitions: all that touches Dask;
census, spread: the table is read once, described as a whole, and kept on the workers as blocks;
summaries, keys, tallying, deciding: one node's split, from sums that add up across blocks;
growing, grafting: a tree, level by level, whose small nodes the ordinary grower finishes;
holding_out, forest, files: rows to judge a tree by, a sample for each tree, and parts of files.
"""
