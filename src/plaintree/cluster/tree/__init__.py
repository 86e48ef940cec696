"""Grow one tree from a `ClusterTable`. `growing` drives the other modules, a level at a time.

partition  a worker sends a block's rows to the children, and adds up each child's targets
histogram  a worker accumulates a block's rows in bins
splitter   score the merged histograms, and request finer bins until the best split is certain

A node is named by its path from the root, such as "LR", so sorted names are in preorder.
"""
