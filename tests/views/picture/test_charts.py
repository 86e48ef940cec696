import numpy as np
import pytest
from awkward_rows import LONG_NAME, MARKUP, TARGET, awkward_rows
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import plaintree
from plaintree import DecisionTreeClassifier, PlaintreeError


def curve(figure, label):
    (line,) = (line for line in figure.axes[0].lines if line.get_label().startswith(label))
    return line.get_data()


def assert_whole(figure):
    FigureCanvasAgg(figure).draw()
    drawn = figure.get_tightbbox().padded(-0.01)
    assert figure.bbox_inches.contains(*drawn.min) and figure.bbox_inches.contains(*drawn.max)


def test_the_worked_example_s_thresholds(examples):
    file = examples / "emoji.csv"
    model = DecisionTreeClassifier().fit(file, "Emoji User")
    figure = model.show_work(file).plot()
    cuts, impurities = curve(figure, "each threshold")
    assert list(cuts) == [13.5, 20.5, 31.5, 42.5, 49, 54, 70.5, 86.5]
    assert impurities == pytest.approx([5 / 12, 8 / 21, 1 / 3, 4 / 15, 1 / 6, 1 / 3, 3 / 7, 5 / 12])
    assert curve(figure, "chosen: Age <= 49")[0] == [49]
    bars = model.show_work(file, column="Owns Phone").plot().axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx([3 / 7, 4 / 9])
    with pytest.raises(PlaintreeError, match="Name a `column`"):
        model.show_work(file, node=1).plot()


@pytest.mark.parametrize("column", [LONG_NAME, MARKUP, "Сумма заказа", "seen", "wait"])
def test_every_kind_of_column_is_charted_whole(column):
    rows = awkward_rows(300)
    work = DecisionTreeClassifier(max_depth=1).fit(rows, TARGET).show_work(rows, column=column)
    figure = work.plot()
    assert_whole(figure)
    ax = figure.axes[0]
    drawn = [bar.get_width() for bar in ax.patches] + [min(line.get_ydata()) for line in ax.lines]
    assert min(drawn) == pytest.approx(work.to_frame()["weighted_impurity"].min())


def test_the_size_curve_is_the_model_s(penguins):
    model = plaintree.fit(penguins, target="species")
    figure = model.plot_size_curve()
    assert_whole(figure)
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(model.size_curve_.score)
    assert curve(figure, "this tree")[0][0] == model.get_n_leaves()
    with pytest.raises(PlaintreeError, match="no size curve"):
        DecisionTreeClassifier().fit(penguins, "species").plot_size_curve()


def test_importances_of_a_forest_add_up_with_the_small_ones_pooled(rng):
    x = rng.normal(size=(200, 30))
    model = plaintree.RandomForestRegressor(5, random_state=0).fit(x, x[:, 7] + x.sum(axis=1) / 9)
    figure = Figure()
    ax = figure.add_subplot()
    assert model.plot_importances(ax=ax) is figure
    widths, names = [bar.get_width() for bar in ax.patches], ax.get_yticklabels()
    assert widths[:15] == pytest.approx(np.sort(model.feature_importances_)[::-1][:15])
    assert sum(widths) == pytest.approx(1)
    assert (names[0].get_text(), names[-1].get_text()) == ("x7", "15 other columns together")


def test_names_stay_text_and_whole_among_the_importances():
    figure = DecisionTreeClassifier().fit(awkward_rows(300), TARGET).plot_importances()
    assert_whole(figure)
    assert ">cost $x$ &lt;b&gt;&amp;amp;<" in figure._repr_svg_()
