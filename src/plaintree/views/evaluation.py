"""How a model does on rows whose answers are known, beside always guessing the same."""

from collections.abc import Iterator

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.model.forest import likeliest
from plaintree.model.intervals import wilson
from plaintree.model.model import Model
from plaintree.table.schema import Output
from plaintree.table.table import Table
from plaintree.views.display import Grid, Printable
from plaintree.views.numerals import counted, rounded
from plaintree.views.wording import label, visible

MOST_CLASSES_IN_MATRIX = 12
MOST_LISTED = 30


class Evaluation(Printable):
    """`targets` is (rows, outputs); a class that the model never saw is one past the last.

    The baseline knows these very rows' commonest class or mean, so it never flatters the model.
    """

    def __init__(
        self, model: Model, table: Table, targets: Array, most_classes: int = MOST_CLASSES_IN_MATRIX
    ) -> None:
        self._most_classes = most_classes
        self._outputs, self._targets = model.schema.outputs, targets
        answers = model.forest.predict(table)
        if model.is_classifier:
            answers = likeliest(answers, model.schema.class_counts)
        self._predictions = answers

    def _blocks(self) -> Iterator[str | Grid]:
        for output, truth, said in zip(
            self._outputs, self._targets.T, self._predictions.T, strict=True
        ):
            yield f"Predicting {visible(output.name)} on {counted(len(truth), 'row')}"
            if output.classes is None:
                yield from _errors(truth, said)
            else:
                yield from _hits(output, truth.astype(np.intp), said, self._most_classes)


def _hits(output: Output, truth: Array, said: Array, most_classes: int) -> Iterator[str | Grid]:
    assert output.classes is not None
    names = [*map(label, output.classes), "(not in training)"]
    actual = np.bincount(truth, minlength=len(names))
    predicted = np.bincount(said, minlength=len(names))
    right = np.bincount(truth[truth == said], minlength=len(names))
    n_right = int(right.sum())
    accuracy, commonest = n_right / len(truth), actual[:-1].argmax()
    low, high = wilson(np.array(accuracy), np.array(len(truth)))
    yield (
        f"Accuracy: {_share(n_right, len(truth))}, or {n_right:,} right "
        f"(95% interval {low:.1%} to {high:.1%})\n"
        f"Baseline: {_share(actual[commonest], len(truth))}, always guessing {names[commonest]}"
    )
    seen = np.flatnonzero(actual + predicted)
    pairs, counts = np.unique(truth * len(names) + said, return_counts=True)
    if len(seen) <= most_classes:
        count_of = dict(zip(pairs.tolist(), counts.tolist(), strict=True))
        heads = seen[seen < len(output.classes)]
        rows = [
            [
                names[row],
                *(f"{count_of.get(row * len(names) + head, 0):,}" for head in heads),
                _share(right[row], actual[row]),
            ]
            for row in seen
        ]
        rows.append(["precision", *(_share(right[head], predicted[head]) for head in heads), ""])
        header = ["actual \\ predicted", *(names[head] for head in heads), "recall"]
        yield Grid(header, rows, "<" + ">" * (len(header) - 1))
        return
    largest = seen[np.argsort(-actual[seen], kind="stable")][:MOST_LISTED]
    rows = [
        [names[k], f"{actual[k]:,}", _share(right[k], actual[k]), _share(right[k], predicted[k])]
        for k in largest
    ]
    title = "class" if len(seen) == len(largest) else f"class ({len(largest)} of {len(seen):,})"
    yield Grid([title, "rows", "recall", "precision"], rows, "<>>>")
    was, called = np.divmod(pairs, len(names))
    mistakes = [k for k in np.argsort(-counts, kind="stable") if was[k] != called[k]][:10]
    if rows := [[names[was[k]], names[called[k]], f"{counts[k]:,}"] for k in mistakes]:
        yield Grid(["commonest mistakes: actual", "predicted", "rows"], rows, "<<>")


def _share(part: int, whole: int) -> str:
    """A percentage that reads 100% only when it is."""
    return f"{min(part / whole, 0.999) if part < whole else 1:.1%}" if whole else "-"


def _errors(truth: Floats, said: Floats) -> Iterator[str | Grid]:
    misses, spread = np.abs(said - truth), np.abs(truth.mean() - truth)
    squared, variance = np.mean(misses**2), np.mean(spread**2)
    is_constant = truth.min() == truth.max()
    rows = [["R²", "-", "-"] if is_constant else ["R²", f"{1 - squared / variance:.3f}", "0.000"]]
    for name, ours, baseline in (
        ("root mean squared error", np.sqrt(squared), np.sqrt(variance)),
        ("mean absolute error", misses.mean(), spread.mean()),
        ("half the errors are within", np.median(misses), np.median(spread)),
        ("nine in ten are within", np.quantile(misses, 0.9), np.quantile(spread, 0.9)),
        ("largest error", misses.max(), spread.max()),
    ):
        rows.append([name, rounded(ours), rounded(baseline)])
    yield Grid(["", "model", "baseline"], rows, "<>>")
    yield f"The baseline always guesses these rows' mean, {rounded(truth.mean())}."
