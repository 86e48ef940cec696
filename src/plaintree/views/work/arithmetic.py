"""Write out the impurity and gain of a node's candidate splits, and the verdict that follows."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from plaintree.arrays import Floats
from plaintree.engine.splitter.workspace import MOST_LEVELS_TRIED_IN_FULL
from plaintree.inspect.candidates import Candidate, Cut, NodeRows, Sides
from plaintree.model.conditions import Split
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Recipe
from plaintree.phrases import counted, listed
from plaintree.table.schema import DISTINCT_CAP, Column, Kind
from plaintree.views import wording
from plaintree.views.display import Grid
from plaintree.views.nodes import node_texts
from plaintree.views.numerals import in_decimals, number, percent, rounded
from plaintree.views.wording import visible

_MOST_CLASSES_SHOWN = 6
_LARGEST_DENOMINATOR = 1000

_TIES_NAMED = 4
_NOISE = "levels can be grouped to gain something even on noise, so"


class Arithmetic:
    """Numbers to four decimals, with their exact fractions where those are small."""

    def __init__(self, rows: NodeRows) -> None:
        self._model, self.rows, self._outputs = rows.model, rows, node_texts(rows.model)
        self.impurity_name, self.gain_name, self._formula = CRITERIA[rows.model.criterion].words
        self._is_weighted = bool((rows.weights != 1).any())
        self._values: dict[int, Floats] = {}  # the distinct ones of each float32 column
        several = len(self._outputs) > 1
        if rows.model.task.has_classes:
            self._parts = [
                f"{output.name} {noun}" if several else noun
                for output in self._outputs
                for noun in output.class_nouns
            ]
            self._shown = np.flatnonzero(rows.totals).tolist()
        else:
            self._parts = [f"mean {output.name}" if several else "mean" for output in self._outputs]
            self._shown = list(range(len(self._parts)))

    def decimal(self, value: float) -> str:
        return in_decimals(value, self.rows.impurity)

    def result(self, value: float) -> str:
        """`0.4444`, and ` = 4/9` if the rows are few and it is that fraction but for rounding."""
        if value < _LARGEST_DENOMINATOR and self.rows.table.n_rows <= _LARGEST_DENOMINATOR:
            near = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
            if near.denominator > 1 and abs(near - value) <= 1e-13 * min(1, self.rows.impurity):
                return f"{self.decimal(value)} = {near}"
        return self.decimal(value)

    def side(self, cut: Cut, side: int, max_levels: int = 4) -> str:
        """The condition of a cut's left (0) or right (1), with midpoints in full."""
        column = self._model.schema.columns[cut.column]
        missing = cut.missing_left == (side == 0)
        if cut.levels is None:
            branch = Split.at_threshold(cut.column, self._shortened(cut), False)[side]
            branch = branch._replace(missing=missing)
            if column.kind is Kind.INTEGER and column.high - column.low == 1:  # such as a 0/1 flag
                return wording.brief(column, branch, not missing)
            return wording.condition(column, branch, exact=True)
        levels = cut.levels[side]
        first = np.sort(levels[: max_levels + 1])
        items = wording.level_names(column, first, len(levels), max_levels)
        items += [wording.MISSING] * missing
        return f"{wording.visible(column.name)} is {listed(items or ['anything else'])}"

    def _shortened(self, cut: Cut) -> float:
        """The threshold without the noise of float32, as far as it still divides the rows alike."""
        kind = self._model.schema.columns[cut.column].kind
        if kind is Kind.INTEGER:
            return float(np.floor(2 * cut.threshold) / 2)
        if kind is not Kind.FLOAT32:
            return cut.threshold
        if (values := self._values.get(cut.column)) is None:
            cells = self.rows.table.column_reader()(cut.column).astype(np.float32)
            values = self._values[cut.column] = np.unique(cells).astype(float)
        place = values.searchsorted(cut.threshold, "right")
        nears = (float(f"{cut.threshold:.{digits}g}") for digits in range(6, 10))
        alike = (x for x in nears if values.searchsorted(float(np.float32(x)), "right") == place)
        return next(alike, cut.threshold)

    def make_up(self, rows: int, weight: float, totals: Floats) -> str:
        """`9 rows: 3 No, 6 Yes`."""
        size = counted(rows, "row") + f" of weight {_amount(weight)}" * self._is_weighted
        return f"{size}: {self._mix(weight, totals)}" if rows else size

    def impurity(self, value: float, weight: float, totals: Floats) -> str:
        """`Gini impurity = 1 − (3/9)² − (6/9)² = 0.4444 = 4/9`."""
        criterion, whole = self._model.criterion, _amount(weight)
        if len(self._outputs) > 1 or not weight:
            over = ", averaged over the targets" * (len(self._outputs) > 1)
            return f"{self.impurity_name}{over} = {self.result(value)}"
        if not self._model.task.has_classes:
            mean, weighed = self._mean(totals[0] / weight), "w·" * self._is_weighted
            terms = self._formula.format(w=weighed, mean=f"({mean})" if "-" in mean else mean)
            steps = f"{terms} / {whole} = {self.decimal(float(value) * float(weight))} / {whole}"
        else:
            parts = [self._formula.format(p=f"({_amount(n)}/{whole})") for n in totals if n]
            if len(parts) > _MOST_CLASSES_SHOWN:
                parts[_MOST_CLASSES_SHOWN - 2 : -1] = ["…"]
            steps = ("1 − " if criterion == "gini" else "−") + " − ".join(parts)
        return f"{self.impurity_name} = {steps} = {self.result(value)}"

    def in_full(self, candidate: Candidate) -> list[str]:
        """Each side's impurity, their weighted mean, and the gain."""
        sides, whole, lines, terms = candidate.sides, _amount(self.rows.weight), [], []
        for side, (rows, weight, impurity, totals) in enumerate(zip(*sides, strict=True)):
            words = self.side(candidate.cut, side, 10)
            lines.append(f"  {words}  ({self.make_up(rows, weight, totals)})")
            lines.append(f"    {self.impurity(impurity, weight, totals)}")
            terms.append(f"{_amount(weight)}/{whole} × {self.decimal(impurity)}")
        weighted = float(sides.weighted)
        difference = f"{self.decimal(self.rows.impurity)} − {self.decimal(weighted)}"
        printed = np.vectorize(lambda value: float(self.decimal(value).replace(",", "")))
        mean = float(sides._replace(impurities=printed(sides.impurities)).weighted)
        gain = float(printed(self.rows.impurity) - printed(weighted))
        return [
            *lines,
            f"  weighted impurity = {' + '.join(terms)} = {self._checked(weighted, mean)}",
            f"  {self.gain_name} = {difference} = {self._checked(candidate.gain, gain)}",
        ]

    def _checked(self, value: float, by_hand: float) -> str:
        """The result, with a remark if a reader who works from the printed figures gets another."""
        differs = math.isfinite(value) and self.decimal(value) != self.decimal(by_hand)
        return self.result(value) + " (from the unrounded figures)" * differs

    def grid(self, candidates: Sequence[Candidate], remarks: Sequence[str]) -> Grid:
        """Two lines for each candidate, one a side."""
        apart = len(self._shown) <= _MOST_CLASSES_SHOWN
        counts = [self._parts[part] for part in self._shown] if apart else ["holds"]
        counts = ["rows", *["weight"] * self._is_weighted, *counts]
        lines = []
        for (cut, sides, gain, *_), remark in zip(candidates, remarks, strict=True):
            left, right = (self._figures(sides.take(side), apart) for side in (0, 1))
            scores = self.result(float(sides.weighted)), self.result(gain), remark
            lines.append([self.side(cut, 0), *left, *scores])
            lines.append([f"  {self.side(cut, 1)}", *right, "", "", ""])
        header = ["split", *counts, "impurity", "weighted", "gain", ""]
        return Grid(header, lines, "<" + ">" * len(counts) + "<<<<")

    def _figures(self, side: Sides, apart: bool) -> list[str]:
        """One side's cells in the grid. Its classes are `apart`, or else share a cell."""
        weight, totals = float(side.weights), side.totals
        size = [f"{side.rows:,}"] + [_amount(weight)] * self._is_weighted
        holds = self._amounts(weight, totals) if apart else [self._mix(weight, totals)]
        return [*size, *holds, self.result(float(side.impurities))]

    def _amounts(self, weight: float, totals: Floats) -> list[str]:
        if self._model.task.has_classes:
            return [_amount(totals[part]) for part in self._shown]
        return [self._mean(total / weight) if weight else "" for total in totals]

    def _mean(self, mean: float) -> str:
        return rounded(mean, self._outputs[0].digits + 2)

    def _mix(self, weight: float, totals: Floats) -> str:
        if not self._model.task.has_classes:
            means = zip(self._parts, self._amounts(weight, totals), strict=True)
            return ", ".join(f"{name} {mean}" for name, mean in means)
        parts = np.flatnonzero(totals)
        named = parts
        if len(self._shown) > _MOST_CLASSES_SHOWN:
            named = parts[np.argsort(-totals[parts], kind="stable")[:2]]
        items = [f"{_amount(totals[part])} {self._parts[part]}" for part in named]
        if len(named) < len(parts):
            items.append(counted(len(parts) - len(named), "more class", "more classes"))
        return ", ".join(items)


def _amount(weight: float) -> str:
    return rounded(weight, 6)


class Verdict:
    """Sentences on one node: ties, constraints, and why a higher gain may have lost."""

    def __init__(self, sums: Arithmetic, is_training_data: bool) -> None:
        self.sums, self.rows, self.is_training_data = sums, sums.rows, is_training_data
        self.model, self.node = sums.rows.model, sums.rows.node

    def on_split(self, chosen: Candidate, leaders: list[Candidate], n_tied: int) -> Iterator[str]:
        """`leaders` hold every column's best, highest gain first, and some that tie `chosen`."""
        better = [each for each in leaders if each.gain > chosen.gain + self.rows.tolerance]
        if self.node in self.model.chosen_splits:
            yield f"A person chose this split. {self._given_up(chosen, better)}"
            return
        if better and not better[0].allowed:
            yield f"{self._gains_more(better[0])}, but {self._violation(better[0])}."
        if allowed := [each for each in better if each.allowed]:
            yield f"{self._gains_more(allowed[0])}. {self._why_not(allowed[0])}"
            return
        if not n_tied:
            yield f"No other {'allowed ' * bool(better)}candidate gains as much."
        tied = [each for each in leaders if not each.chosen and self.ties(each, chosen)]
        for rival in tied[:_TIES_NAMED]:
            yield f"Tie with {self.sums.side(rival.cut, 0)}. {self._tie_break(chosen, rival)}"
        if tied and self.model.provenance.lookahead:
            yield "The thorough search weighs more than these gains, so it may have seen no tie."
        if n_tied > _TIES_NAMED:
            yield f"In all, {n_tied:,} other candidates tie with it."

    def ties(self, candidate: Candidate, chosen: Candidate) -> bool:
        return candidate.allowed and abs(candidate.gain - chosen.gain) <= self.rows.tolerance

    def on_leaf(self, best: Candidate | None, leaders: list[Candidate]) -> str:
        """Why the node was not split. `best` is the best allowed candidate."""
        tree, parameters = self.model.tree, self.rows.parameters
        share = tree.weighted_n_node_samples[self.node] / tree.weighted_n_node_samples[0]
        if tree.impurity[self.node] <= 0:
            return "all its training rows have the same answer"
        if parameters.max_depth is not None and tree.depths[self.node] >= parameters.max_depth:
            return f"it lies at max_depth={parameters.max_depth}"
        if tree.n_node_samples[self.node] < parameters.min_samples_split:
            return f"a split needs {parameters.min_samples_split:,} rows (min_samples_split)"
        if self.is_training_data and best is None:
            if leaders:
                return f"no split is allowed. In the best, {self._violation(leaders[0])}"
            return "its rows are alike in every column"
        if self.is_training_data and best and best.gain * share < parameters.min_impurity_decrease:
            return (
                "the best gain times the node's share of the weight is "
                f"{rounded(best.gain * share)}, below "
                f"min_impurity_decrease={number(parameters.min_impurity_decrease)}"
            )
        provenance, alpha = self.model.provenance, self.model.parameters.ccp_alpha
        pruners = [f"ccp_alpha={alpha}"] * bool(alpha) + ["`prune`"] * provenance.cut_back
        if provenance.recipe is Recipe.SIZED_TREE:
            pruners = ["cross-validation", "`prune`"]
        causes = [f"the tree was pruned by {' or '.join(pruners)}"] * bool(pruners)
        causes += ["a person edited the tree"] * provenance.edited
        if parameters.max_leaf_nodes is not None and tree.n_leaves >= parameters.max_leaf_nodes:
            causes.append(f"other splits used up max_leaf_nodes={parameters.max_leaf_nodes}")
        if parameters.monotonic_cst is not None:
            causes.append("monotonic_cst ruled out its splits")
        # Any other column would have offered a split, however little it gained.
        if best and all(self._pools(each.cut.column) for each in leaders if each.allowed):
            causes.append("no split gained more than chance gives a column of so many levels")
        if not causes and (parameters.max_features or parameters.random_cuts):
            return "no split that was drawn at random kept within the limits"
        return ", or ".join(causes) or "growing stopped there on the training rows"

    def _given_up(self, chosen: Candidate, better: list[Candidate]) -> str:
        if (best := next((each for each in better if each.allowed), None)) is None:
            return "It gives up no gain."
        lost = best.gain - chosen.gain
        share = percent(lost / best.gain)
        return f"{self._gains_more(best)}, so it gives up {self.sums.decimal(lost)} ({share})."

    def _gains_more(self, rival: Candidate) -> str:
        side, gain = self.sums.side(rival.cut, 0), self.sums.decimal(rival.gain)
        return f"Another split ({side}) gains more, {gain}"

    def _violation(self, rival: Candidate) -> str:
        fewest, needed = rival.sides.rows.min(), self.rows.parameters.min_samples_leaf
        if fewest < needed:
            rows = counted(fewest, "row")
            return f"one side has {rows}, and a leaf needs {needed:,} (min_samples_leaf)"
        if self.rows.has_weight_enough(rival.sides):
            return "one side would predict 0, which the Poisson criterion forbids"
        least = number(self.model.parameters.min_weight_fraction_leaf)
        return f"one side has less than {least} of all weight (min_weight_fraction_leaf)"

    def _why_not(self, rival: Candidate) -> str:
        if not self.is_training_data:
            return "The model chose on its training rows, and these differ."
        parameters, column, causes = self.rows.parameters, rival.cut.column, []
        if parameters.random_cuts:
            causes.append("With splitter='random', each column offered one cut, drawn at random.")
        if parameters.max_features and column != self.model.tree.feature[self.node]:
            causes.append(
                f"Only {counted(parameters.max_features, 'column')}, drawn at random, competed "
                "at this node (max_features)."
            )
        if parameters.monotonic_cst is not None:
            causes.append("Splits that would break monotonic_cst were ruled out.")
        if discount := self._discount(column):
            causes.append(discount)
        if self.model.provenance.lookahead:
            causes.append(
                "The thorough search also learns from made-up rows between these, and judges the "
                "top splits by the trees that grow under them."
            )
        if len(causes) > 1:
            causes.insert(0, "Any of these may be why.")
        return " ".join(causes) or (
            "No setting of this tree accounts for that. Either these rows differ from the training "
            "rows in that column, or the tree is a forest's, which discounts many levels and "
            "breaks ties at random."
        )

    def _pools(self, column: int) -> bool:
        """Whether the grower keeps this column's small levels together."""
        described = self.model.schema.columns[column]
        has_many = described.is_nominal and described.distinct > MOST_LEVELS_TRIED_IN_FULL
        return has_many and self.rows.parameters.discount_levels

    def _groups(self, column: int) -> int:
        """The grower discounts a column's gain for each level past two."""
        return self.rows.count_levels(column) if self.model.schema.columns[column].is_nominal else 2

    def _discount(self, column: int) -> str:
        """What held this column back, if its levels did."""
        name = visible(self.model.schema.columns[column].name)
        own = int(self.model.tree.feature[self.node])
        is_sized = self.model.provenance.recipe is Recipe.SIZED_TREE
        if self._pools(column) and is_sized and self.model.criterion == "squared_error":
            return (
                f"Many {_NOISE} those of {name} are put in one order for the whole tree, or left "
                "together if they differ little."
            )
        if self._pools(column):
            also = ", and the gain is discounted by what chance would give" * (column != own)
            return f"Many {_NOISE} in {name} those with too few rows to trust stay together{also}."
        fewest = 2 if self._pools(own) else self._groups(own)
        if self.rows.parameters.discount_levels and (count := self._groups(column)) > fewest:
            discount = f"the gain of {name} was discounted by what chance would give"
            return f"{count:,} {_NOISE} {discount}."
        return ""

    def _tie_break(self, chosen: Candidate, rival: Candidate) -> str:
        ours, theirs = chosen.cut, rival.cut
        winner, loser = (self.model.schema.columns[cut.column] for cut in (ours, theirs))
        name, other = visible(winner.name), visible(loser.name)
        if not self.is_training_data:
            return self._why_not(rival)
        if ours.column != theirs.column and (discount := self._discount(theirs.column)):
            return discount
        if ours.column == theirs.column:
            if ours.levels is not None:
                return "Within a category, the grouping that the search meets first wins."
            if ours.threshold < theirs.threshold:
                return "Within a column, the lower threshold wins."
            if ours.threshold == theirs.threshold and not ours.missing_left:
                return "At one threshold, a tie sends missing values to the high side."
        elif self.rows.parameters.random_ties:
            return "Columns were tried in random order, so random_state decided."
        elif winner.distinct < loser.distinct:
            return (
                f"It goes to {name}, the simpler question: that column has fewer distinct values "
                f"({winner.distinct}, and {other} has {_distinct(loser)})."
            )
        elif winner.distinct == loser.distinct and ours.column < theirs.column:
            return (
                f"Both columns have {_distinct(winner)} distinct values, so the earlier column, "
                f"{name}, wins."
            )
        return self._why_not(rival)


def _distinct(column: Column) -> str:
    return f"{column.distinct}" + " or more" * (column.distinct == DISTINCT_CAP)
