"""scikit-learn's signatures and docstrings. The work is forwarded to the other packages.

parameters          shared parameters, and the `__init__` that stores them
base, mixins        what every estimator has, and what classifiers and regressors add
single_tree         what single trees add
decision_tree, decision_tree_cv, random_forest, tree_sum   the public classes
fit_table, loading  `plaintree.fit` and `plaintree.load`
saved               the classes that those two return
holding_out         `plaintree.hold_out`
from_sklearn        `plaintree.from_sklearn`
public_tree         `tree_`
sklearn_functions   `export_text` and `plot_tree`
"""
