import pytest
import sklearn.tree
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

from plaintree import DecisionTreeClassifier, PlaintreeError, export_text, plot_tree

IRIS = load_iris()
NAMES = {"feature_names": IRIS.feature_names, "class_names": IRIS.target_names}


@pytest.fixture(scope="module")
def tree():
    return DecisionTreeClassifier(max_depth=2).fit(IRIS.data, IRIS.target)


def test_export_text_uses_the_given_names(tree):
    text = export_text(tree, **NAMES, spacing=2, decimals=1, show_weights=True)
    assert "petal width (cm) <= 0.8" in text
    assert "virginica" in text
    assert export_text(tree) == tree.to_text()


def test_export_text_counts_depth_as_scikit_learn_does(tree):
    text = export_text(tree, max_depth=0)
    assert "x3 <= 0.8" in text
    assert "1.75" not in text


def test_plot_tree_draws_on_the_given_axes(tree):
    ax = Figure().subplots()
    texts = plot_tree(tree, **NAMES, filled=True, rounded=True, fontsize=8, ax=ax)
    words = " ".join(text.get_text() for text in texts)
    assert all(word in words for word in ("petal width", "virginica", "1.75"))
    assert "1.75" not in " ".join(text.get_text() for text in plot_tree(tree, max_depth=0, ax=ax))


def test_bad_arguments(tree):
    with pytest.raises(PlaintreeError, match="feature_names must hold 4 names, not 1"):
        export_text(tree, feature_names=["a"])
    with pytest.raises(PlaintreeError, match="Expected a plaintree tree"):
        export_text(sklearn.tree.DecisionTreeClassifier())
