"""Facts about a fitted model, as numbers and arrays. `views/` puts them into words and pictures.

nodes       each node's prediction, class shares or spread, and confidence interval
folding     the most important splits of a large tree, and the conditions along a path
case        one row: its cells, and the leaves that it reaches
what_if     the smallest change to a row that changes its prediction
candidates  every split that a node could have made, and its gain
evaluation  the errors on rows with known targets, and their cost
segments    the rows and the outcome of each leaf
intervals   prediction intervals, and chances of survival
effects     partial dependence, and the mean outcome along a column
drift       how given rows differ from the training rows, or overlap them
shap        each column's contribution to each prediction
resampling  each split's runners-up and stability, and other models grown to compare a tree with
precision   the values that a column's type can hold on either side of a threshold
"""
