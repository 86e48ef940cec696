"""Fit a `Model`: one recipe for each kind of model, over a backend that holds the data.

recipes            the recipes, and `fit_model`, which runs the one that a `Plan` names
backend, local     what a backend supplies, and the backend for data in memory
parameters         what the parameters mean for a given table
validation         folds and cross-validation
sizing             choose a tree's size and shrinkage, with pruning_sequence
held_out           what the predictions for held-out rows say about a model
defaults           the defaults of `plaintree.fit` that depend on the table
structure          the columns' roles, and the tests that time and groups call for
detection          find those two
rates              rates and survival as Poisson regression
forced_splits      grow a tree whose top splits the user chose
steering           edit a fitted tree: split, collapse and regrow
target_encoding    order the many levels of a column once, by their mean targets
refitting          pass rows through a grown tree, to recount its nodes and round its thresholds
thorough           the search for a better tree of the same size
sums/              sums of small trees
forest, out_of_bag random forests, and their out-of-bag estimates
decision           the class of interest, costs and cutoff
leakage            columns that predict the target suspiciously well
labelled           read rows and targets by a fitted model's schema
"""
