"""The scikit-learn classes: parameters, and thin methods over the other packages."""
