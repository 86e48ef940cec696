"""How a model does on given rows: its scores and errors, its segments, and whether they drift."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from plaintree.arrays import Array
from plaintree.errors import DataError
from plaintree.inspect.drift import PSI_LIMIT, DriftTest, odd_values, score_change, spread
from plaintree.inspect.evaluation import ClassResults, NumberResults, RateResults, evaluate
from plaintree.inspect.segments import band_segments, leaf_segments
from plaintree.learn.labelled import Labelled, read_answered, read_features
from plaintree.model.model import Model
from plaintree.model.scores import interval_of_share
from plaintree.phrases import counted
from plaintree.table.sources import open_source
from plaintree.table.table import Table
from plaintree.views import wording
from plaintree.views.display import Grid, Printable
from plaintree.views.numerals import fine_percent, percent, rounded
from plaintree.views.text import Rules, default_route
from plaintree.views.wording import class_labels, class_noun, outcome_words, visible

_CLASSES_LISTED = 30
_MISTAKES_LISTED = 10
_ERROR_NAMES = (
    "typical error (root mean square)",
    "mean absolute error",
    "half the errors are within",
    "nine in ten are within",
    "largest error",
)


class Evaluation(Printable):
    """A model's scores on some rows. Print it, or read the attributes of its first target.

    Attributes
    ----------
    accuracy, auc, log_loss, cost, confusion_matrix
        For classes. `cost` is per row; without costs, each error costs 1.
    r2, typical_error, rmse, mae
        For numbers. The typical error is `rmse`, the root mean squared error.
    d2, concordance, events
        For a rate, or for survival.
    gains, calibration : polars DataFrame
        `plot_gains` and `plot_calibration` draw them.
    """

    def __init__(self, model: Model, table: Table, targets: Array, most_classes: int = 12) -> None:
        self._model, self._most_classes = model, most_classes
        self.results = evaluate(model, table, targets)

    def __getattr__(self, name: str) -> Any:
        if name == "results":  # asked for while unpickling
            raise AttributeError(name)
        return getattr(self.results[0], name)

    def plot_gains(self, path: Any = None, *, ax: Any = None) -> Any:
        """Draw the share of the events in each top share of the rows. A `path` saves the figure."""
        from plaintree.views.picture.charts import gains

        return gains(self._model, self.results[0], path, ax)

    def plot_calibration(self, path: Any = None, *, ax: Any = None) -> Any:
        """Draw what happened against what was predicted. A `path` saves the figure."""
        from plaintree.views.picture.charts import calibration

        return calibration(self._model, self.results[0], path, ax)

    def blocks(self) -> Iterator[str | Grid]:
        for output, result in enumerate(self.results):
            target = self._model.schema.outputs[output]
            is_weighted = self._model.is_weighted and not self._model.task.is_rate
            rows = counted(len(result.outcomes), "row")
            rows += ", unweighted" * (is_weighted or self._model.provenance.weighted)
            yield f"Predicting {visible(target.quantity)} on {rows}"
            if isinstance(result, ClassResults):
                names = [*class_labels(target), "(not in training)"]
                yield "\n".join(_class_scores(self._model, result, names))
                is_small = len(result.seen) <= self._most_classes
                yield from [_matrix(result, names)] if is_small else _by_class(result, names)
            elif isinstance(result, NumberResults):
                yield from _error_blocks(result)
            elif isinstance(result, RateResults):
                yield "\n".join(_rate_scores(result, bool(target.exposure)))
            yield from self._ranking_blocks(output)

    def _ranking_blocks(self, output: int) -> Iterator[str | Grid]:
        result = self.results[output]
        gains, groups = result.gains, result.calibration
        estimate, whole, in_words = outcome_words(self._model, output)
        if groups.height < 2:  # too few rows, or all get the same prediction
            return
        if gains is not None:
            yield f"Gains: the rows with the highest predicted {estimate}. Random rows have lift 1."
            rows = [[*map(percent, shares), f"{lift:.1f}×"] for *shares, lift in gains.rows()]
            top = "top rows" + ", by exposure" * self._model.task.is_rate
            yield Grid([top, f"share of the {whole}", "lift"], rows[:5], ">>>")
        yield f"Calibration: the average {estimate} in groups of rows with similar predictions."
        rows = [[f"{count:,}", *map(in_words, means)] for count, *means in groups.rows()]
        yield Grid(groups.columns, rows, ">>>")


def _class_scores(model: Model, result: ClassResults, names: list[str]) -> Iterator[str]:
    n_rows, n_right = int(result.actual.sum()), int(result.right.sum())
    commonest = result.actual[:-1].argmax()
    interval = " to ".join(map(fine_percent, interval_of_share(result.accuracy, n_rows)))
    yield f"Accuracy: {_share(n_right, n_rows)}, or {n_right:,} right (95% interval {interval})"
    baseline = _share(result.actual[commonest], n_rows)
    yield f"Baseline: {baseline}, always guessing {names[commonest]}"
    if result.auc is not None:
        whose = "each class's" if model.positive is None else class_noun(names[model.positive])
        yield f"AUC: {result.auc:.3f}, for ranking {whose} rows first (0.5 is chance, 1 is perfect)"
    yield f"Log loss: {result.log_loss:z.3f}, the error of the probabilities (0 is perfect)"
    if result.priced:
        cost, least, best = result.priced
        constant = f"{rounded(least, 3)} for always guessing {names[best]}"
        yield f"Cost: {rounded(cost, 3)} a row, against {constant}"


def _rate_scores(result: RateResults, has_exposure: bool) -> Iterator[str]:
    if score := result.score:
        interval = f"(95% interval {score.low:z.3f} to {score.high:.3f})"
        name = score.metric.capitalize()
        yield f"{name}: {score.value:z.3f} {interval}. A constant gets {score.baseline:g}."
    predicted = f", against {rounded(result.predicted_events)} predicted" * has_exposure
    yield f"Events: {rounded(result.events, 7)}{predicted}"


def _matrix(counts: ClassResults, names: list[str]) -> Grid:
    heads, rows, shades = counts.seen[counts.seen < len(names) - 1], [], []
    for index in counts.seen.tolist():
        cells, recall = counts.row(index)[heads], _share(counts.right[index], counts.actual[index])
        rows.append([names[index], *(f"{count:,}" for count in cells), recall])
        shades.append([0, *(cells / max(1, counts.actual[index])).tolist(), 0])
    rows.append(["precision", *map(_share, counts.right[heads], counts.predicted[heads]), ""])
    header = ["actual \\ predicted", *(names[head] for head in heads), "recall"]
    return Grid(header, rows, "<".ljust(len(header), ">"), [*shades, [0] * len(header)])


def _by_class(counts: ClassResults, names: list[str]) -> Iterator[Grid]:
    """In place of a matrix that is too large: the largest classes, and the commonest mistakes."""
    seen, rows = counts.seen, []
    for index in seen[np.argsort(-counts.actual[seen], kind="stable")][:_CLASSES_LISTED]:
        wholes = counts.actual[index], counts.predicted[index]
        shares = (_share(counts.right[index], whole) for whole in wholes)
        rows.append([names[index], f"{wholes[0]:,}", *shares])
    title = "class" if len(seen) == len(rows) else f"class ({len(rows)} of {len(seen):,})"
    yield Grid([title, "rows", "recall", "precision"], rows, "<>>>")
    if mistakes := counts.mistakes()[:_MISTAKES_LISTED].tolist():
        rows = [[names[actual], names[said], f"{count:,}"] for actual, said, count in mistakes]
        yield Grid(["commonest mistakes: actual", "predicted", "rows"], rows, "<<>")


def _share(part: int, whole: int) -> str:
    return fine_percent(part / whole) if whole else "-"


def _error_blocks(result: NumberResults) -> Iterator[str | Grid]:
    r2 = ["R²", "-", "-"] if result.r2 is None else ["R²", f"{result.r2:z.3f}", "0.000"]
    own, baseline = map(rounded, result.errors), map(rounded, result.baseline)
    sizes = zip(_ERROR_NAMES, own, baseline, strict=True)
    yield Grid(["", "model", "baseline"], [r2, *sizes], "<>>")
    yield f"The baseline always guesses these rows' mean, {rounded(result.mean)}."


def segments(model: Model, given: Labelled | None = None) -> pl.DataFrame:
    """The frame that `Estimator.segments` describes."""
    if model.is_ensemble:
        frame, in_words = band_segments(model, given), outcome_words(model)[2]
        ends = (dict.fromkeys(map(in_words, pair)) for pair in frame["low", "high"].rows())
        rules = pl.Series("rule", [f"predicted {' to '.join(pair)}" for pair in ends])
        return frame.drop("low", "high").insert_column(0, rules)
    frame = leaf_segments(model, given)
    texts = {rule.node: rule._replace(conditions=rule.brief).text for rule in Rules(model)}
    return frame.insert_column(1, pl.Series("rule", [texts[node] for node in frame["node"]]))


def segments_table(model: Model, frame: pl.DataFrame) -> tuple[str, Grid]:
    """A caption, and that frame in words with the rule last."""
    estimate, whole, in_words = outcome_words(model)
    caption = (
        f"Segments by their {estimate}, highest first. A lift of 2× is twice that of all rows.\n"
        f"The cumulative columns add up the rows, and the {whole}, from the top down."
    ) + " Training figures are by weight." * ("weighted" in frame.columns)
    caption = "\n".join([caption, *([] if model.is_ensemble else default_route(model))])
    frame = frame.select(pl.exclude("rule", "weighted"), "rule")
    formats: dict[str, Any] = {"node": str, "rows": "{:,}".format, "lift": "{:.1f}×".format}
    formats |= {"cumulative_rows": percent, "cumulative_share": percent, "rule": str}
    rows = [
        ["-" if cell is None else formats.get(name, in_words)(cell) for name, cell in row.items()]
        for row in frame.to_dicts()
    ]
    header = [name.replace("_", " ") for name in frame.columns]
    return caption, Grid(header, rows, "<".rjust(len(header), ">"))


class Drift(Printable):
    """The result of `check`. Print it.

    Attributes
    ----------
    ok : bool
        Whether no drift was found. It is also the result's truth value.
    columns : list of str
        The columns that drifted.
    psi : float or None
        The population stability index over the leaves. A weighted forest has none.
    """

    def __init__(self, model: Model, data: Any, y: Any = None) -> None:
        source = open_source(data, schema=model.schema)
        if not (table := read_features(model, source)).n_rows:
            raise DataError("There are no rows to check.")
        found = [*odd_values(model, table), *spread(model, table)]
        target, names = model.schema.outputs[0], source.names or ()
        needed = filter(None, [target, target.exposure, target.event])
        if y is not None or all(each.name in names for each in needed):
            rows = read_answered(model, source, y)
            found += score_change(model, rows.table, rows.targets)
        self._model, self._n_rows = model, table.n_rows
        self._problems: dict[int | str, DriftTest] = {}  # the first for each column
        for each in filter(lambda each: each.is_drift, found):
            self._problems.setdefault(each.kind if each.column is None else each.column, each)
        self._others, self.ok = [each for each in found if not each.is_drift], not self._problems
        indices = [key for key in self._problems if isinstance(key, int)]
        self.columns = [model.schema.columns[index].name for index in indices]
        self.psi = next((each.now for each in found if each.kind == "leaves"), None)

    def __bool__(self) -> bool:
        return self.ok

    def blocks(self) -> Iterator[str]:
        verdict = f"{'No drift' if self.ok else 'Drift'} found in {counted(self._n_rows, 'row')}."
        yield "\n- ".join([verdict, *map(self._sentence, self._problems.values())])
        if others := list(map(self._sentence, self._others)):
            yield "\n- ".join(["Not counted as drift:", *others])

    def _sentence(self, found: DriftTest) -> str:
        kind, _, now, before, index, branch = found
        if kind == "leaves":
            scale = f"stability index; under {PSI_LIMIT} is small"
            return f"The rows' spread over the leaves has changed by {now:.2f} ({scale})."
        if index is None:
            figure = fine_percent if kind == "accuracy" else "{:z.3f}".format
            return f"The {kind} is {figure(now)}, against the {figure(before)} expected."
        column = self._model.schema.columns[index]
        start = f"{visible(column.name)}: {percent(now)} of the rows"
        if branch is not None:
            text = wording.condition(column, branch, max_levels=3)
            return f'{start} at one split have "{text}", against {percent(before)} in training.'
        if kind == "range":
            ends = f"{wording.cell(column, column.low)} to {wording.cell(column, column.high)}"
            return f"{start} are outside the training range, {ends}."
        if kind == "unseen":
            return f"{start} have a category that training never saw."
        return f"{start} have no value, and every training row had one."
