"""The scikit-learn classes: parameters, and thin methods over the other packages.

What users call:  decision_tree, decision_tree_cv, random_forest, fit_table (`plaintree.fit`),
                  saved (`load`) and sklearn_functions.
What they share:  base_classes, made of fitted and the methods in explaining, picturing,
                  summarizing and exporting; for forests, forest_base and forest_trees.
Before learning:  parameters checks them; preparing and cv_and_scoring put them in `learn`'s terms.
After it:         oob_attributes, and the cautions of `plaintree.fit`.
Dask input:       on_cluster.
"""
