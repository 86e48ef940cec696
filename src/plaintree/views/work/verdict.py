"""Explain why a node has its split, or is a leaf, given the gains of its candidates."""

from collections.abc import Iterator

from plaintree.engine.splitter.workspace import MOST_LEVELS_TRIED_IN_FULL
from plaintree.inspect.candidates import Candidate
from plaintree.model.model import Recipe
from plaintree.phrases import counted
from plaintree.table.schema import DISTINCT_CAP, Column
from plaintree.views.numerals import number, percent, rounded
from plaintree.views.wording import visible
from plaintree.views.work.arithmetic import Arithmetic

_TIES_NAMED = 4
_NOISE = "levels can be grouped to gain something even on noise, so"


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
