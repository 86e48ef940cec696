"""What fitting found out besides the trees. It is saved with the model."""

from typing import NamedTuple

# Notes, by which `show_work` also knows what made the splits and the leaves.
CUT_BACK = "This tree was cut back by `prune`."
KEPT_GREEDY = "The thorough search found no better tree than the greedy one, so this is that one."


class Score(NamedTuple):
    """How well the model should do on new rows."""

    metric: str  # "accuracy", "R²", or the name of the user's scorer
    value: float
    low: float  # the 95% interval
    high: float
    baseline: float  # of always guessing the same
    method: str  # "5-fold cross-validation", "out of bag"

    def moved_to(self, value: float, reach: float = 0.0) -> "Score":
        """Another value, with an interval as wide as before, and at least `reach` either way."""
        low = value - max(self.value - self.low, reach)
        high = value + max(self.high - self.value, reach)
        if self.metric == "accuracy":
            low = max(low, 0.0)
        if value <= 1:  # as every usual measure is, at its best
            high = min(high, 1.0)
        return self._replace(value=value, low=low, high=high)


class Size(NamedTuple):
    """A point of the size curve."""

    leaves: int
    score: float
    standard_error: float


class Findings(NamedTuple):
    """Made of text, numbers and tuples alone, so that it saves as it stands."""

    score: Score | None = None
    size_curve: tuple[Size, ...] = ()
    notes: tuple[str, ...] = ()  # sentences for the user: what was set aside, what looks wrong
    shrinkage: float = 0.0  # as how many rows a parent's answer counts in each of its children's
    split_order: tuple[int, ...] = ()  # the tree of n leaves makes the first n - 1 of these splits
