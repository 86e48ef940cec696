"""A fitted model as data. This package needs NumPy only: it loads neither Numba nor scikit-learn.

model        `Model`: the trees, how they came about, and what fitting found out
tree, nodes  one tree as arrays, and the layout of a node
edits        build a tree from arrays, collapse a branch, graft a subtree
conditions   which values go to each side of a split
output       how the trees' leaf values combine, and how a class is decided
parameters   the settings that a model is grown with, and the values that each takes
tasks        what differs between classification and regression
criteria     the registry of split criteria
intervals    prediction intervals from held-out errors
losses       the link, gradient and Hessian of a sum of trees
survival     Nelson-Aalen, Kaplan-Meier and concordance
scores       the expected score, AUC and gains, with their confidence intervals
"""
