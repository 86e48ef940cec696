import io
import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from awkward_rows import LONG_NAME, MARKUP, TARGET, awkward_rows
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from mixed_rows import as_classes, mixed_rows
from PIL import Image

import plaintree
from plaintree import DecisionTreeClassifier, DecisionTreeRegressor, PlaintreeError
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.views.picture import palette
from plaintree.views.picture.typography import NBSP, missing_glyphs

pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing")


def words(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def shapes(figure, role):
    return [patch for patch in figure.axes[0].patches if patch.get_label() == f"_{role}"]


def assert_tidy(figure):
    """By the extents of what is really drawn."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    (page,) = (patch.get_window_extent() for patch in shapes(figure, "page"))
    slack = -page.width / 2000
    texts = {text: text.get_window_extent(renderer).padded(slack) for text in figure.axes[0].texts}
    boxes = [patch.get_window_extent().padded(slack) for patch in shapes(figure, "box")]
    edges = [(e.get_transform().transform_path(e.get_path())) for e in shapes(figure, "edge")]
    for extent in *texts.values(), *boxes:
        assert page.contains(*extent.min) and page.contains(*extent.max)
    for (one, here), (other, there) in combinations(texts.items(), 2):
        assert not here.overlaps(there), (one, other)
    for here, there in combinations(boxes, 2):
        assert not here.overlaps(there)
    for text, extent in texts.items():
        own = [box.padded(-slack) for box in boxes if box.overlaps(extent)]
        assert all(box.contains(*extent.min) and box.contains(*extent.max) for box in own), text
        assert own or not any(edge.intersects_bbox(extent) for edge in edges), text
    for edge in edges:  # meets its question, its answer and its goal, and nothing else
        assert sum(edge.intersects_bbox(box) for box in boxes) <= 3


@pytest.fixture(scope="module")
def awkward():
    return DecisionTreeClassifier(max_leaf_nodes=14).fit(awkward_rows(), TARGET)


@pytest.fixture
def emoji(examples):
    return DecisionTreeClassifier().fit(examples / "emoji.csv", "Emoji User")


def table_row(figure, name, n_leaves):
    """The figures under the leaves, from left to right as they are drawn."""
    start = words(figure).index(name) + 1
    cells = figure.axes[0].texts[start : start + n_leaves]
    return [text.get_text() for text in sorted(cells, key=lambda text: text.get_position()[0])]


def bar_heights(figure):
    return np.array([np.ptp(bar.get_path().vertices[:, 1]) for bar in shapes(figure, "bar")])


def three_groups(events, rows=200):
    """Rows in three groups, with this many events in each."""
    y = np.concatenate([np.where(np.arange(rows) < count, "bad", "good") for count in events])
    return {"group": np.repeat([0, 1, 2], rows), "loan": y}


def test_the_worked_example_reads_as_in_a_lesson(emoji):
    figure = emoji.plot()
    said = words(figure)
    assert said[:2] == ["What predicts Emoji User", "A tree of 3 leaves, from 9 rows (33% No)."]
    assert "On those rows it gets accuracy 100%" in said[2]
    assert {"Age ≤ 49?", "6 Yes, 3 No", "Downloaded TikTok?", "1 Yes, 3 No"} <= set(said)
    assert {"5 Yes, 0 No", "1 Yes, 0 No", "0 Yes, 3 No"} <= set(said)
    assert table_row(figure, "rows", 3) == ["5", "1", "3"]
    assert not re.search("gini|interval|◊|or missing|probability", " ".join(said))
    assert "gini 0.444, node 0" in words(emoji.plot(impurity=True, node_ids=True))
    intervals = table_row(emoji.plot(intervals=True), "95% interval", 3)
    assert intervals == ["0–43%", "0–79%", "44–100%"]  # Wilson's, for the share of No


@pytest.mark.parametrize("no_yes", [("No", "Yes"), (False, True), (0, 1), ("n", "y"), ("f", "t")])
@pytest.mark.parametrize("n_yes", [3, 7])
def test_yes_is_always_on_the_left(no_yes, n_yes):
    is_yes = np.arange(10) < n_yes
    model = DecisionTreeClassifier().fit({"flag": [no_yes[int(each)] for each in is_yes]}, is_yes)
    figure = model.plot()
    assert "flag?" in words(figure)
    assert table_row(figure, "rows", 2) == [str(n_yes), str(10 - n_yes)]


@pytest.mark.parametrize(("events", "top"), [((20, 90, 180), "100%"), ((2, 10, 36), "20%")])
def test_bars_show_one_class_on_one_scale_whatever_a_leaf_predicts(events, top):
    figure = DecisionTreeClassifier().fit(three_groups(events), "loan").plot()
    assert bar_heights(figure) / bar_heights(figure)[0] * events[0] == pytest.approx(events)
    assert {to_rgb(bar.get_facecolor()) for bar in shapes(figure, "bar")} == {to_rgb(palette.EVENT)}
    shares = [float(text[:-1]) for text in table_row(figure, "share bad", 3)]
    assert shares == [count / 2 for count in events] and top in words(figure)


def test_costs_move_the_decision_and_leave_the_rates():
    model = DecisionTreeClassifier().fit(three_groups((20, 60, 120)), "loan")
    figure = model.with_decision(costs={"bad": 4}).plot()
    decisions = [text for text in words(figure) if text in ("good", "bad")][:3]
    assert decisions == ["good", "bad", "bad"] and "cutoff 20%" in words(figure)
    assert table_row(figure, "share bad", 3) == ["10%", "30%", "60%"]


def test_weighted_shares_say_so_beside_the_shares_of_rows():
    model = DecisionTreeClassifier(class_weight={"bad": 9, "good": 1})
    figure = model.fit(three_groups((20, 50, 100)), "loan").plot()
    assert table_row(figure, "unweighted", 3) == ["10%", "25%", "50%"]
    assert table_row(figure, "share bad, weighted", 3) == ["50%", "75%", "90%"]


def test_a_regression_shows_where_skewed_rows_lie(rng, tmp_path):
    group = np.repeat([0, 1, 2], 400)
    price = rng.lognormal(2 * group, 0.6)
    plaintree.fit({"group": group, "price": price}, target="price").save(tmp_path / "model.json")
    model = plaintree.load(tmp_path / "model.json")
    for shown, parts in (model, group), (model.prune(leaves=2), group // 2):
        edges = np.array([np.quantile(price[parts == p], [0.1, 0.25, 0.75, 0.9]) for p in {*parts}])
        stored = np.array(shown.model_.findings.node_summaries)[shown.tree_.is_leaf]
        assert stored == pytest.approx(edges, rel=0.01, abs=0.1)
        assert not np.isin(stored, price).any()
        heights, wanted = bar_heights(shown.plot()), (stored[:, [3, 2]] - stored[:, :2]).ravel()
        assert heights / heights.max() == pytest.approx(wanted / wanted.max())
    plain = DecisionTreeRegressor().fit({"group": group}, price)
    assert "the prediction ± the rows' standard deviation" in words(plain.plot())


def test_a_large_tree_is_shown_by_the_subtree_that_prune_returns(rng):
    x = rng.normal(size=(3000, 3))
    model = plaintree.fit({"a": x[:, 0], "b": x[:, 1], "y": x.sum(axis=1)}, target="y")
    figure, subtree = model.plot(), model.prune(leaves=12)
    assert f"12 leaves gets R² {subtree.expected_score_.value:.2f}" in words(figure)[4]
    assert "leaves in stack" not in words(figure)
    assert table_row(figure, "rows", 12) == [f"{rows:,}" for rows in subtree.tree_.leaf_rows]


def test_branches_are_as_wide_as_their_rows_and_leaves_share_a_baseline():
    x = np.arange(100.0)[:, None]
    figure = DecisionTreeRegressor().fit(x, np.digitize(x[:, 0], [60, 90])).plot()
    widths = []
    for edge in shapes(figure, "edge"):
        across, down = edge.get_path().vertices.T
        widths.append(np.ptp(across[down == down.max()]))
    assert np.array(widths) / widths[0] * 60 == pytest.approx([60, 40, 30, 10])
    assert len({box.get_window_extent().y1 for box in shapes(figure, "box")[-3:]}) == 1


def test_few_rows_look_less_sure_than_many():
    x = np.repeat([0, 1], [20, 800])[:, None]
    y = np.repeat([0, 1, 1, 0], [15, 5, 600, 200])
    figure = DecisionTreeClassifier().fit(x, y).plot(intervals=True)
    sizes = [np.ptp(line.get_path().vertices, axis=0) for line in shapes(figure, "line")]
    few, many, _ = [height for width, height in sizes if not width]
    assert few / many == pytest.approx((0.8881 - 0.5313) / (0.7788 - 0.7188), rel=0.01)  # Wilson


@pytest.mark.filterwarnings("ignore::plaintree.PlaintreeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_following_the_printed_branches_gives_the_leaf_that_predict_reaches(seed):
    from plaintree.views.picture.diagram import Diagram, PlotOptions

    rows, target = mixed_rows(300, seed)
    for row in rows:
        row["colour"] = row["colour"] if row["colour"] in (None, "red", "blue") else "green"
        if seed % 2:  # no gaps in training
            row.update(age=row["age"] or 0, colour=row["colour"] or "red")
    columns = "age", "colour"
    model = DecisionTreeRegressor(max_leaf_nodes=18)
    model.fit([{name: row[name] for name in columns} for row in rows], target)
    diagram = Diagram(model.model_, PlotOptions(max_leaves=None))
    for age in None, *range(21):
        for colour in None, "red", "green", "blue", "mauve":
            node = 0
            while node in diagram.splits:
                question, answers, _ = diagram.splits[node]
                value = colour if question == "colour?" else age
                if isinstance(value, int):
                    limit = re.search(r"\d+", question)
                    value = str(age) if not limit else "yes" if age <= int(limit[0]) else "no"
                labels = [re.split(", | or ", each.replace(NBSP, " ")) for each in answers]
                names = {value or "missing"} | ({"not missing"} if value else set())
                names |= {"a new category"} if value == "mauve" else set()
                named = [bool(names & set(each)) for each in labels]
                rows = model.tree_.n_node_samples[[node + 1, model.tree_.children_right[node]]]
                side = named.index(True) if any(named) else rows[1] >= rows[0]  # the footer's rule
                node = model.tree_.children_right[node] if side else node + 1
            assert node == model.apply([{"age": age, "colour": colour}])[0]


def test_nothing_overlaps_with_long_names_and_fifty_levels(awkward):
    figure = awkward.plot(impurity=True, node_ids=True)
    assert_tidy(figure)
    everything = " ".join(words(figure))
    listed = {int(number) for number in re.findall(r"Someplace (\d+)", everything)}
    assert f"[1] {LONG_NAME} is" in everything and listed >= set(range(0, 50, 3))


def test_levels_too_many_for_a_note_are_counted():
    codes = np.arange(200)
    model = DecisionTreeClassifier().fit({"id": [f"N{code}" for code in codes]}, codes < 70)
    said = words(model.plot())
    assert {"70 categories [1]", "any other"} <= set(said)
    assert said[-2].startswith("[1] rules() lists") and not re.search(r"N\d", " ".join(said))


def test_nineteen_leaves_of_long_named_classes_fit_a_screen():
    x = np.arange(190)[:, None]
    y = [f"leafspot-{letter}" for letter in "abcdefghijklmnopqrs" for _ in range(10)]
    figure = DecisionTreeClassifier(criterion="entropy").fit(x, y).plot(max_leaves=19)
    assert_tidy(figure)
    assert (figure.bbox.size <= (1400, 900)).all()


def test_nothing_overlaps_with_26_classes(rng):
    x = rng.normal(size=(3000, 4))
    y = [f"class number {n}" for n in (x @ [3, 2, 1, 1] // 1 % 26).astype(int)]
    assert_tidy(DecisionTreeClassifier(max_leaf_nodes=19).fit(x, y).plot(max_leaves=19))


@pytest.mark.parametrize("leaves", [1, 2, 19, 500])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_trees_of_every_size_are_tidy_and_fit_a_screen(kind, leaves):
    rows, target = mixed_rows(2000, leaves)
    target = target if leaves > 1 else np.zeros(2000)
    y = as_classes(target) if kind is DecisionTreeClassifier else target
    figure = kind(max_leaf_nodes=max(2, leaves)).fit(rows, y).plot()
    assert_tidy(figure)
    shrunk = min(1, *((1400, 900) / figure.bbox.size))
    assert min(text.get_fontsize() for text in figure.axes[0].texts) * 96 / 72 * shrunk >= 9.5


def test_a_large_tree_is_folded_and_every_leaf_is_counted(rng):
    model = DecisionTreeRegressor().fit(rng.normal(size=(500, 3)), rng.normal(size=500))
    said = words(model.plot(max_depth=3))
    stacks = said[said.index("leaves in stack") + 1 : said.index("darker is higher")]
    shown = int(re.fullmatch(r"It is folded to (\d) leaves here.", said[3])[1])
    assert sum(map(int, stacks)) + shown - len(stacks) == 500
    assert len(shapes(model.plot(max_depth=1), "edge")) == 2


def test_a_row_s_path_is_opened_and_shows_its_values(emoji):
    row = {"Owns Phone": "No", "Downloaded TikTok": None, "Age": 53}
    figure = emoji.plot(row=row, max_leaves=1)
    assert_tidy(figure)
    assert [text for text in words(figure) if "this row" in text] == [
        "this row: 53",
        "this row: missing",
    ]


def test_a_threshold_gets_its_digits_back_for_a_row_that_needs_them():
    model = DecisionTreeClassifier().fit({"Age": [41, 42, 43]}, ["a", "a", "b"])
    assert "Age ≤ 42?" in words(model.plot())
    assert "Age ≤ 42.5?" in words(model.plot(row={"Age": 42.3}))


def test_a_very_deep_tree_is_drawn_or_names_the_limit():
    x = np.arange(1500)[:, None]
    model = DecisionTreeClassifier().fit(x, x[:, 0] % 2)
    assert "1,500 leaves" in words(model.plot())[1]
    with pytest.raises(PlaintreeError, match="up to 1,000 leaves"):
        model.plot(max_leaves=None)


def test_it_fits_the_given_axes_even_after_they_are_resized(awkward):
    figure = Figure((14, 9))
    ax = figure.add_subplot()
    assert awkward.plot(ax=ax) is figure
    figure.set_size_inches(9, 12)
    figure.set_dpi(200)
    assert_tidy(figure)
    assert Bbox.union([text.get_window_extent() for text in ax.texts]).width > 0.9 * ax.bbox.width


@pytest.mark.filterwarnings("ignore:matplotlib knows no font")
def test_each_format_is_written_and_the_same_every_time(awkward, tmp_path):
    for ending, start in ("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"):
        awkward.plot(tmp_path / f"one.{ending}", max_leaves=2)
        with matplotlib.rc_context({"text.usetex": True, "savefig.facecolor": "black"}):
            awkward.plot(tmp_path / f"two.{ending}", max_leaves=2)
        content = (tmp_path / f"one.{ending}").read_bytes()
        assert content.startswith(start) and content == (tmp_path / f"two.{ending}").read_bytes()
    assert Image.open(io.BytesIO((tmp_path / "one.PNG").read_bytes())).getpixel((0, 0))[0] == 255


def test_users_text_stays_text_in_the_svg_that_a_notebook_gets(awkward):
    svg = ElementTree.fromstring(awkward.plot(title="$x$ <b>\x1b")._repr_svg_())
    tags = {element.tag.split("}")[1] for element in svg.iter()}
    assert not tags & {"script", "b", "i", "img", "tspan"}
    texts = [element.text for element in svg.iter() if element.tag.endswith("}text")]
    assert texts[0] == "$x$ <b>\\x1b" and f"{MARKUP}?" in texts and "$a_$ 保留" in texts


def test_a_letter_that_no_font_has_gets_one_warning_and_none_in_svg(tmp_path, recwarn):
    (letter, *_) = missing_glyphs("\U00013000\U00012000\U00016a40\U0001e900\U00018b00") or [None]
    if letter is None:
        pytest.skip("fonts for every script are installed")
    model = DecisionTreeClassifier().fit([{letter: 0}, {letter: 1}], [0, 1])
    model.plot(tmp_path / "tree.svg")
    model.plot(tmp_path / "tree.png")
    assert [str(warning.message)[:24] for warning in recwarn] == ["matplotlib knows no font"]


def test_any_target_of_several_can_be_shown(penguins):
    rows = penguins.dropna()
    model = DecisionTreeClassifier(max_depth=2).fit(rows.iloc[:, 2:6], rows[["species", "sex"]])
    said = words(model.plot(output="sex"))
    assert said[0] == "What predicts sex, one of 2 targets" and "female" in said


def test_what_cannot_be_drawn_says_what_to_do(emoji, tmp_path):
    forest = plaintree.RandomForestClassifier(2).fit([[0], [1]], [0, 1])
    for attempt, remedy in [
        (lambda: forest.plot(), "estimators_"),
        (lambda: emoji.plot(tmp_path / "tree.csv"), r"\.svg, \.png or \.pdf"),
        (lambda: emoji.plot(max_leaves=0), "whole number from 1"),
        (lambda: emoji.plot(output="Age"), "Emoji User"),
    ]:
        with pytest.raises(PlaintreeError, match=remedy):
            attempt()
    assert not list(tmp_path.iterdir())


def test_colours_differ_in_grey():
    def greys(colours):
        return np.array([np.dot(to_rgb(colour), (0.299, 0.587, 0.114)) for colour in colours])

    assert np.diff(np.sort(greys(palette.CLASSES[:5]))).min() > 0.06
    assert (np.diff(greys(map(palette.of_amount, np.linspace(0, 1, 11)))) < -0.03).all()


def test_an_interval_that_nearly_reaches_the_top_is_rounded_outward():
    model = DecisionTreeClassifier().fit({"x": [0] * 200}, ["a"] * 198 + ["b", "c"])
    assert "96–100%" in words(model.plot(intervals=True))  # Wilson's is 96.4% to 99.7%


def test_a_share_that_seems_to_oppose_the_answer_gets_its_probability():
    estimator = DecisionTreeClassifier().fit(three_groups((20, 60, 120)), "loan")
    assert "probability" not in estimator.with_decision(cutoff=0.15).to_text()
    # With 200 pseudo-rows, 10% moves halfway to its parent's (80 + 200 / 3) / 600.
    shrunk = PruningSequence.of(estimator.model_.tree).shrunk(1 / 3).tree
    estimator.model_ = replace(estimator.model_, trees=(shrunk,))
    model = estimator.with_decision(cutoff=0.15)
    assert re.search(r"200 +10% +→ bad \(probability 17%\)", model.to_text())
    assert "200 rows, 10% bad; probability 17%" in str(model.rules())
    assert table_row(model.plot(), "probability", 3)[0] == "17%"
    remark = "Every leaf here says bad, so compare the shares."
    assert remark in words(model.plot()) and remark in model.to_text()


def test_every_question_has_its_one_value_however_deep_the_tree():
    x = np.arange(12)[:, None]
    figure = DecisionTreeRegressor().fit(x, 4.0 ** x[:, 0]).plot()
    assert sum(" rows, mean " in text for text in words(figure)) == 11


def test_a_question_gives_the_mean_of_its_rows_and_not_the_shrunk_value():
    estimator = DecisionTreeRegressor().fit({"x": [0, 1, 2]}, [0, 600, 900])
    shrunk = PruningSequence.of(estimator.model_.tree).shrunk(1.0).tree
    estimator.model_ = replace(estimator.model_, trees=(shrunk,)).with_findings(shrinkage=3.0)
    assert {"3 rows, mean 500", "2 rows, mean 750"} <= set(words(estimator.plot()))
