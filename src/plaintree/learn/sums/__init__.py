"""Sums of small trees: a base value plus one leaf value from each tree.

nodes    each leaf's best split, and the trees that the splits make
ridge    the quadratic approximation of the loss, on which splits are tried and dropped
growing  add and remove splits, refitting all the values
sizing   choose the number of splits and the penalty on held-out rows
"""
