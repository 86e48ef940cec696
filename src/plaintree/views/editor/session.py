"""A tree being edited: its rows and history, and what the page shows of it and of one node."""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np

from plaintree.arrays import Floats
from plaintree.errors import PlaintreeError, PlaintreeWarning
from plaintree.inspect.drift import overlap
from plaintree.inspect.effects import profile
from plaintree.inspect.evaluation import ClassResults, NumberResults, evaluate
from plaintree.inspect.resampling import with_values_from
from plaintree.learn import steering
from plaintree.learn.labelled import Labelled, read_answered, with_all_columns
from plaintree.learn.steering import TrainingRows, best_splits
from plaintree.model.conditions import Interval, Split
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.schema import Column, Kind
from plaintree.table.sources import Source
from plaintree.views import wording
from plaintree.views.nodes import node_texts
from plaintree.views.numerals import fine_percent, in_decimals, rounded, threshold
from plaintree.views.picture.diagram import MAX_LEAVES, Diagram, PlotOptions
from plaintree.views.report.explorer import tree_data

Parts = tuple[Source, Source, str]  # as `plaintree.hold_out` returns them

_FIRST_LEAVES = 50
_FIRST_VIEW = PlotOptions(_FIRST_LEAVES)
_CHARTS, _BARS, _STOPS = 30, 12, 100


class Revision(NamedTuple):
    """A model, the Python calls that made it from the one before, and its scores."""

    model: Model
    calls: list[str]
    scores: list[dict[str, str]]  # on the training rows, and on any held-out ones


class Session:
    """`whole` is the undivided table, given only with a model that was fitted earlier.

    Unless that model learned from the training part alone, it is edited on the whole table.
    """

    def __init__(
        self, model: Model, parts: Parts, whole: Any, output: str, save: Callable[[Model], None]
    ) -> None:
        if model.tree.n_outputs > 1:
            raise PlaintreeError("The editor takes a tree of one target, and this one has several.")
        training, held_out, self._holds_for = parts
        self.output, self._save, self.preamble = output, save, list[str]()
        reader, _ = with_all_columns(model, training if whole is None else whole)
        self.rows = TrainingRows.read(reader, training)
        self._training = self.rows.labelled
        with catch_warnings(action="ignore", category=PlaintreeWarning):  # of new levels
            self._held_out = read_answered(reader, held_out) if held_out.n_rows else None
        self.saw_held_out = whole is not None and overlap(model, self._training, 1) != "same"
        if self.saw_held_out:
            self.rows = TrainingRows.read(reader, whole)
        self._history = [self._revision(model, [])]
        self._position, self._saved = 0, model
        self.version = 0  # counts every change, so that a stale page can be told

    @property
    def model(self) -> Model:
        return self._history[self._position].model

    @property
    def has_unsaved_edits(self) -> bool:
        return self.model is not self._saved

    def apply(self, action: str, node: int = 0, **choice: Any) -> str:
        """Carry out one of the page's actions, and say what it did."""
        before, lost = self.model, len(self._history) - 1 - self._position
        if action == "save":
            self._save(before)
            self._saved = before
            return f"Saved the tree to {self.output}."
        if action in ("undo", "redo"):
            step, lost = 1 if action == "redo" else -1, 0
            self._position = min(max(self._position + step, 0), len(self._history) - 1)
        else:
            revision = self._revision(*self._edited(action, node, choice))
            self._position += 1
            self._history[self._position :] = [revision]
        self.version += 1
        leaves = counted(self.model.tree.n_leaves, "leaf", "leaves")
        dropped = f" This replaced {counted(lost, 'undone edit')}." * bool(lost)
        return f"The tree has {leaves}, and had {before.tree.n_leaves:,}.{dropped}"

    def script(self) -> str:
        done = self._history[: self._position + 1]
        edits = [f"model = model.{text}" for revision in done for text in revision.calls]
        save = call("model.save", self.output)
        return "\n".join(["import plaintree\n", *self.preamble, *edits, save])

    def state(self, open_paths: Collection[str] = ()) -> dict[str, Any]:
        """All that the page shows, apart from the chosen node.

        To be quick, a large tree has only its top and what the page's open nodes lead to.
        """
        tree, waiting, splits = self.model.tree, [(0, "")], list[int]()
        for node, path in waiting:
            if not tree.is_leaf[node] and len(splits) < MAX_LEAVES - _FIRST_LEAVES:
                splits.append(node)
                children = (node + 1, f"{path}L"), (tree.children_right[node], f"{path}R")
                waiting += children * (path in open_paths)
        now, first = self._history[self._position].scores, self._history[0].scores
        header = ["", "training", "held out" + " (optimistic)" * self.saw_held_out, "before edits"]
        scores = [[name, *(each[name] for each in now + first[1:])] for name in now[0]]
        return {
            "version": self.version,
            "tree": tree_data(Diagram(self.model, _FIRST_VIEW, extra=splits)),
            "scores": [header[: 2 * len(now)], *scores],
            "test": self._test(),
            "script": self.script(),
            "undo": self._position > 0,
            "redo": self._position < len(self._history) - 1,
            "unsaved": self.has_unsaved_edits,
        }

    def _edited(self, action: str, node: int, choice: dict[str, Any]) -> tuple[Model, list[str]]:
        model, rows = self.model, self.rows
        if action == "collapse":
            return steering.collapse(model, node), [call("collapse", node)]
        if action == "split":
            return steering.split(model, rows, node, **choice), [call("split", ..., node, **choice)]
        model.tree.check_node(node)
        # The right branch first, since growing the left one renumbers it.
        branches = [int(model.tree.children_right[node]), node + 1]
        nodes = [node] if action == "regrow" or model.tree.is_leaf[node] else branches
        for each in nodes:
            model = steering.regrow(model, rows, each)
        return model, [call("regrow", ..., each) for each in nodes]

    def _revision(self, model: Model, calls: list[str]) -> Revision:
        scores = [_scores(model, self.rows.labelled)]
        if self._held_out:
            tested = with_values_from(model, self._training) if self.saw_held_out else model
            scores.append(_scores(tested, self._held_out))
        return Revision(model, calls, scores)

    def _test(self) -> str:
        if not self._held_out:
            return "Under 30 rows, none is held out. Training scores flatter a tree."
        held_out = counted(self._held_out.table.n_rows, "row")
        start = f"{held_out} are held out, to test on {self._holds_for}."
        if self.saw_held_out:
            return (
                f"{start} The leaves' answers are worked out without them, but the splits may have "
                "seen them, which flatters the tree. For a fair test, start without --model."
            )
        caution = "edits chosen to raise their score flatter it"
        return f"{start} The tree does not learn from them, but {caution}."


def call(function: str, *arguments: Any, **keywords: Any) -> str:
    """Python's text for a call, in which `...` stands for the variable `rows`."""
    texts = ["rows" if each is ... else repr(each) for each in arguments]
    texts += [f"{name}={value!r}" for name, value in keywords.items()]
    return f"{function}({', '.join(texts)})"


def _scores(model: Model, rows: Labelled) -> dict[str, str]:
    (result,) = evaluate(model, rows.table, rows.targets)
    if isinstance(result, NumberResults):
        r2 = "-" if result.r2 is None else f"{result.r2:z.3f}"
        return {"R²": r2, "typical error": rounded(result.typical_error)}
    assert isinstance(result, ClassResults)
    auc = "-" if result.auc is None else f"{result.auc:.3f}"
    cost = {"cost per row": rounded(result.cost, 3)} if model.output.costs else {}
    return {"accuracy": fine_percent(result.accuracy), "AUC": auc, **cost}


def node_panel(model: Model, rows: TrainingRows, node: int) -> dict[str, Any]:
    tree, text, (table, targets, _) = model.tree, node_texts(model)[0], rows.labelled
    tree.check_node(node)
    sample, read = rows.labelled.through(tree, rows.leaves(model), node), table.column_reader()
    outcomes, subject = targets[sample.rows, 0], f"mean {text.name}"
    if model.task.has_classes:
        outcomes = outcomes == text.rated[node]
        subject = f"share of {text.class_nouns[text.rated[node]]}"

    def bars(index: int, most: int | None) -> list[dict[str, Any]]:
        column, found = _column(rows, index), []
        cells = read(index)[sample.rows]
        for low, high, count, mean in profile(cells, outcomes, sample.weights, column, most):
            name = " to ".join(dict.fromkeys(wording.cell(column, end) for end in (low, high)))
            words = f"{name}: {text.figure(mean)} in {counted(count, 'row')}"
            found.append({"cell": None if math.isnan(low) else low, "mean": mean, "words": words})
        return found

    def described(split: Split, gain: float) -> dict[str, Any]:
        column = _column(rows, split.column)
        sides = (side._replace(missing=side.missing and column.has_missing) for side in split)
        words = min((wording.brief(column, side, True, 4) for side in sides), key=len)
        if isinstance(split.left, Interval) and split.left.high < math.inf:
            near = float(rounded(split.left.high, 7).replace(",", ""))  # a midpoint can be long
            left = split.left._replace(high=near) if column.kind is Kind.NUMBER else split.left
            words = wording.brief(column, left, True)
        gain_words = in_decimals(gain, tree.impurity[node])
        return {"column": split.column, "words": words, "gain": gain, "gainWords": gain_words}

    best = [described(split, gain) for gain, split in best_splits(model, rows, node)]
    for each in best[:_CHARTS]:
        each["bars"] = bars(each["column"], _BARS)
    name, gain_name, _ = CRITERIA[model.criterion].words
    impurity = in_decimals(tree.impurity[node], tree.impurity[node])
    figures = f"{counted(text.rows[node], 'row')}, {text.observed(node)}, {name} {impurity}."
    panel = {"figures": figures, "subject": subject, "gainName": gain_name, "best": best}
    if tree.is_leaf[node]:
        return panel
    split, nodes = tree.split(node), [node, node + 1, tree.children_right[node]]
    costs = tree.impurity[nodes] * tree.weighted_n_node_samples[nodes]
    own = described(split, max(costs @ [1, -1, -1], 0) / tree.weighted_n_node_samples[node])
    if (column := _column(rows, split.column)).is_nominal:
        own["levels"] = bars(split.column, None)
        for level in own["levels"]:
            level["left"] = split.left.admits(math.nan if level["cell"] is None else level["cell"])
    else:
        own |= _slider(column, split, read(split.column)[sample.rows])
    return panel | {"own": own}


def _column(rows: TrainingRows, index: int) -> Column:
    """With its levels and its range, which a saved model lacks for an unused column."""
    levels = rows.labelled.table.columns[index].levels
    return rows.problem.ranked.columns[index]._replace(levels=levels)


def _slider(column: Column, split: Split, cells: Floats) -> dict[str, Any]:
    """Some thresholds that leave rows on both sides, and which is nearest to the split's."""
    values = np.unique(cells[~np.isnan(cells)])[:-1].astype(float)
    stops = values[:: len(values) // _STOPS + 1]
    position = max(int(split.goes_left(stops).sum()) - 1, 0)
    texts = [_typed(column, stop) for stop in stops.tolist()]
    at = "".join(texts[position : position + 1])
    if isinstance(split.left, Interval) and split.left.high < math.inf and not column.ordered:
        at = _typed(column, split.left.high)
    return {"stops": texts, "position": position, "at": at}


def _typed(column: Column, cut: float) -> str:
    """A threshold as text that `choice` reads back."""
    if column.ordered:
        return str(column.levels[int(cut)])
    if column.kind is Kind.DURATION:
        minutes, microseconds = divmod(abs(math.floor(cut)), 60_000_000)
        seconds = f"{microseconds / 1e6:09.6f}".rstrip("0").removesuffix(".")
        return f"{'-' * (cut < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"
    return threshold(column, cut).replace(",", "")


def choice(
    rows: TrainingRows, column: int, at: str | None = None, levels: Any = None
) -> dict[str, Any]:
    """The arguments of `split`, from the page's index of a column, text and codes of levels."""
    found = _column(rows, column)
    if levels is not None:
        named = [None if code is None else found.levels[int(code)] for code in levels]
        return {"column": found.name, "levels": named}
    if at is not None and found.kind in (Kind.NUMBER, Kind.INTEGER, Kind.FLOAT32):
        with suppress(ValueError):
            if math.isfinite(number := float(at)):
                return {"column": found.name, "at": int(number) if number.is_integer() else number}
    return {"column": found.name} | ({} if at is None else {"at": at})
