"""The part of a tree that a picture shows, with all of its words."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plaintree.errors import PlaintreeError
from plaintree.inspect.case import Case
from plaintree.inspect.folding import fold, in_context, larger_branches, path_to, top_splits
from plaintree.inspect.precision import is_of_type
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.sizing import cut_back
from plaintree.model.conditions import Condition, Interval, LevelSet, Split
from plaintree.model.model import Model
from plaintree.phrases import counted, listed
from plaintree.table.schema import Column, Kind
from plaintree.views import wording
from plaintree.views.nodes import SMOOTHED, node_texts, output_index
from plaintree.views.numerals import percent, rounded, threshold
from plaintree.views.picture.styles import style_of
from plaintree.views.picture.typography import NBSP
from plaintree.views.summary import Sentences, about_subtree
from plaintree.views.text import CHOSEN_LEGEND, chosen_mark

MAX_LEAVES = 1000

Nodes = Sequence[int]

_MAX_LEVELS = 4  # named on a branch
_MAX_LEVELS_IN_A_NOTE = 60
_COUNTED_LEAVES, _COUNTED_CLASSES = 8, 3  # a tree with no more shows class counts in its nodes
_ROWS_FOR_A_RATE = 100  # beside those counts
_LONGEST_UNBROKEN = 14  # letters of a category
_BETWEEN_LEVELS = re.compile("(?<=,) | (?=or )|(?<= or) ")
_YES = re.compile(r"(yes|y|true|t|1)( or missing)?", re.IGNORECASE)


class PlotOptions(NamedTuple):
    """The arguments of `plot` that say what to show."""

    max_leaves: int | None = 12
    max_depth: int | None = None
    impurity: bool = False
    node_ids: bool = False
    title: str | None = None
    output: str | int = 0
    intervals: bool = False
    curves: bool = True  # of survival; an interactive tree has room only for bars


class Diagram:
    """A tree folded to the size that is shown.

    `top` is the folded tree, and an `index` is a node of it. `nodes[index]` is the model's number
    for that node. `leaves` includes the folded subtrees, and `splits` has each split's words.
    A best subtree is a tree in its own right, so none of its leaves `is_folded`.
    Where a split `is_flipped`, its right child is drawn on the left.
    """

    def __init__(
        self, model: Model, options: PlotOptions, case: Case | None = None, extra: Nodes = ()
    ) -> None:
        """The splits on the path of `case`, and the `extra` ones, are shown in any event."""
        self.model, self.options, self.case, tree = model, options, case, model.tree
        path = [] if case is None else [0, *(node for node, _ in path_to(tree, case.leaf))]
        on_path = np.isin(np.arange(tree.node_count), path)
        opened = top_splits(tree, options.max_depth, options.max_leaves)
        self._is_best_subtree = options.max_depth is None and not (opened | tree.is_leaf).all()
        if self._is_best_subtree:
            order = PruningSequence.from_order(tree, model.findings.split_order).order
            opened = np.isin(np.arange(tree.node_count), order[: opened.sum()])
            self._is_best_subtree = not (on_path & ~opened & ~tree.is_leaf).any()
        opened |= on_path & ~tree.is_leaf
        opened[list(extra)] = True
        if opened.sum() >= MAX_LEAVES:
            remedy = "Call `explain` for so long a path" if on_path.sum() > MAX_LEAVES else ""
            raise PlaintreeError(
                f"A picture holds up to {MAX_LEAVES:,} leaves, and this one would have "
                f"{opened.sum() + 1:,}. {remedy or 'Lower `max_leaves`, or open the report'}."
            )
        self.top, shown = fold(tree, opened)
        self.nodes, self.on_path = shown.tolist(), on_path[shown]
        self.is_folded = self.top.is_leaf & ~tree.is_leaf[shown] & (not self._is_best_subtree)
        self.leaves: list[int] = np.flatnonzero(self.top.is_leaf).tolist()
        output = self.output = output_index(model, options.output)
        self.style = style_of(model, output, shown[self.leaves], options.intervals, options.curves)
        self.splits: dict[int, SplitText] = {}
        self.is_flipped = np.zeros(self.top.node_count, bool)
        self.notes: list[str] = []  # to go under the picture
        is_larger, branches = larger_branches(self.top), dict(in_context(self.top))
        for index in np.flatnonzero(~self.top.is_leaf).tolist():
            split = Split(branches[index + 1], branches[self.top.children_right[index]])
            column, mark = model.schema.columns[split.column], f"[{len(self.notes) + 1}]"
            exact = case is not None and not is_of_type(column, case.cells[split.column])
            words = split_text(column, split, is_larger[index + 1], exact, mark)
            chosen = chosen_mark(model, shown[index]).replace(" ", NBSP)
            self.splits[index] = words._replace(question=words.question + chosen)
            self.is_flipped[index] = bool(_YES.fullmatch(words.branches[1]))
            self.notes += [f"{mark} {words.note}"] * bool(words.note)
        self.notes += self._footer()

    def _footer(self) -> Iterator[str]:
        """Remarks on the answers, and the default route, which the branches' labels leave out."""
        text, top = self.style.text, self.top
        alike = "" if self.is_folded.any() else text.one_answer(self.style.leaves)
        legend = text.legend * self.model.task.is_rate
        yield from filter(None, [alike, SMOOTHED * self.style.shows_probability, legend])
        if not self.splits:
            return
        if any(self.nodes[index] in self.model.chosen_splits for index in self.splits):
            yield CHOSEN_LEGEND
        weights = top.weighted_n_node_samples
        even = [index for index in self.splits if 2 * weights[index + 1] == weights[index]]
        flipped = {self.splits[i].question.rpartition("?")[0] for i in even if self.is_flipped[i]}
        exceptions = f", but left at {listed(sorted(flipped), 'and')}" * bool(flipped)
        tie = f" In a tie they go right{exceptions}." * bool(even)
        more = self.model.task.weight_name if text.is_weighted else "rows"
        larger = f"the branch with more {more}"
        yield f"Missing values and new categories follow {larger}, unless a label names them.{tie}"

    def class_counts(self, index: int) -> str:
        """`6 Yes, 3 No` in a small tree, and otherwise nothing."""
        text, node = self.style.text, self.nodes[index]
        is_small = self.model.tree.n_leaves <= _COUNTED_LEAVES and not text.is_weighted
        if not (is_small and 0 < len(text.class_nouns) <= _COUNTED_CLASSES):
            return ""
        parts = []
        for each in np.argsort(-text.shares[0], kind="stable"):
            count, is_rated = text.shares[node, each] * text.rows[node], each == self.model.positive
            if count or len(text.class_nouns) == 2:
                parts.append(f"{count:,.0f}{NBSP}{text.class_nouns[each]}")
                if is_rated and index in self.splits and text.rows[0] >= _ROWS_FOR_A_RATE:
                    parts[-1] += f"{NBSP}({text.figure(text.rates[node])})"
        return ", ".join(parts)

    def caption(self, index: int) -> str:
        """The rows that reach a question, and their one rate or value."""
        text, node = self.style.text, self.nodes[index]
        rows = counted(text.rows[node], "row")
        return self.class_counts(index) or f"{rows}, {text.observed(node)}"

    def extras(self, index: int) -> dict[str, str]:
        """The figures that the options ask for, by name."""
        node, tree, facts = self.nodes[index], self.model.tree, {}
        if self.options.impurity:
            facts[self.model.criterion.replace("_", " ")] = rounded(tree.impurity[node], 3)
        if self.options.node_ids:
            facts["node"] = str(node)
        return facts

    @property
    def title(self) -> str:
        count, name = len(self.model.schema.outputs), self.style.text.target.name
        usual = f"What predicts {name}" + f", one of {count} targets" * (count > 1)
        return wording.visible(usual if self.options.title is None else self.options.title)

    @cached_property
    def subtitle(self) -> list[str]:
        """Lines on the tree's size, its score, and how much of it is shown."""
        model, text, size = self.model, self.style.text, len(self.leaves)
        leaves, said = wording.leaves_under(model.tree, 0), Sentences(model)
        lines = [f"A tree of {leaves}, from {counted(text.rows[0], 'row')} ({text.overall(0)})."]
        untested = [*_training_score(model), *said.decision]
        lines += said.expectation if model.findings.score else untested
        if self._is_best_subtree:
            about = about_subtree(model, cut_back(model, size))
            lines.append(f"{about}. It is drawn here, and prune(leaves={size}) returns it.")
        elif self.is_folded.any():
            lines.append(f"It is folded to {counted(size, 'leaf', 'leaves')} here.")
        if self.case is not None:
            lines.append(f"For the highlighted row it predicts {text.prediction(self.case.leaf)}.")
        return lines


def _training_score(model: Model) -> list[str]:
    """For a tree that was not validated. It is empty for survival, or a constant target."""
    tree, outputs, leaves = model.tree, node_texts(model), model.tree.is_leaf
    weights = tree.weighted_n_node_samples[leaves] / tree.weighted_n_node_samples[0]
    if model.task.has_classes:
        right = np.mean([each.shares[leaves, each.predicted[leaves]] for each in outputs], 0)
        metric = "weighted " * outputs[0].is_weighted + "mean " * (len(outputs) > 1) + "accuracy"
        value = percent(round(weights @ right, 12))
    elif tree.impurity[0] > 0 and not model.schema.outputs[0].event:
        metric = "R²" if model.criterion == "squared_error" else "D²"
        value = rounded(1 - weights @ tree.impurity[leaves] / tree.impurity[0], 3)
    else:
        return []
    return [f"On those rows it gets {metric} {value}. New rows may do worse."]


class SplitText(NamedTuple):
    """A split in words. `branches` are left and right, and `note` lists levels that they omit."""

    question: str
    branches: tuple[str, str]
    note: str = ""


def split_text(
    column: Column, split: Split, is_left_larger: bool, exact: bool = False, note_mark: str = ""
) -> SplitText:
    """As in `wording.brief`, the larger branch does not say that it takes missing values."""
    name, left = wording.visible(column.name), split.left
    sides = (left, is_left_larger), (split.right, not is_left_larger)

    def label(side: int, max_levels: int) -> str:
        text = wording.brief(column._replace(name=""), *sides[side], max_levels)
        return text.removeprefix(" is ")

    labels, note = [label(side, _MAX_LEVELS) for side in (0, 1)], ""
    also = ["" if is_larger else _exceptions(column, side) for side, is_larger in sides]
    if isinstance(left, Interval) and left.high < math.inf and (exact or " <= " in labels[0]):
        limit = threshold(column, left.high, exact).replace(" ", NBSP, 1)
        name = f"{name} ≤{NBSP}{limit}"
        labels = [f"yes{also[0]}", f"no{also[1]}"]
    elif isinstance(left, LevelSet) and isinstance(split.right, LevelSet):
        counts = [wording.count_levels(column, side) for side in (left, split.right)]
        fewer = int(np.argmin(counts))
        if counts[fewer] > _MAX_LEVELS_IN_A_NOTE:
            note = f"rules() lists these categories of {name}."
            labels[fewer] = f"{counts[fewer]:,} categories{also[fewer]} {note_mark}"
        elif (in_full := label(fewer, _MAX_LEVELS_IN_A_NOTE)) != labels[fewer]:
            labels[fewer], note = f"{label(fewer, 2)} {note_mark}", f"{name} is {in_full}."
        if max(counts) >= _MAX_LEVELS and min(counts):
            takes_new = sides[1 - fewer][1]  # "any other" would misdirect a new category
            rest = "any other" if takes_new else f"the other {max(counts):,}"
            labels[1 - fewer] = rest + also[1 - fewer]
    return SplitText(f"{name}?", (_unbroken(labels[0]), _unbroken(labels[1])), note)


def _exceptions(column: Column, side: Condition) -> str:
    """What a smaller branch takes against the default route: ` or missing`."""
    is_new = isinstance(side, LevelSet) and side.negated and column.kind is Kind.CATEGORY
    return f" or {wording.MISSING}" * side.missing + " or a new category" * is_new


def _unbroken(label: str) -> str:
    """The label, in which no line may end inside a short category."""
    parts = _BETWEEN_LEVELS.split(label.rstrip())
    return " ".join(p.replace(" ", NBSP) if len(p) < _LONGEST_UNBROKEN else p for p in parts)
