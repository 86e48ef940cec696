"""Turn a model's predictions for held-out rows into findings, whichever recipe made them."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.model.intervals import ErrorBands
from plaintree.model.model import Findings, Model
from plaintree.model.output import MAX_COSTED_CLASSES, Matrix, Output
from plaintree.model.scores import N_BINS, Z_95, Ranking, Score, auc_of, auc_score, probability_bins
from plaintree.table.factorize import factorize

_SUMMARY_ROWS_PER_CLASS, _SUMMARY_CELLS = 500, 50_000
_PROBABILITY_METRICS = ("roc_auc", "average_precision", "neg_log_loss", "neg_brier")


class HeldOut(NamedTuple):
    """Rows with the values that a model which never saw them predicted. It is not stored."""

    score: Score | None
    values: Floats  # (rows, classes or targets); NaN for a row that every tree of a forest drew
    targets: Array  # (rows, targets)
    weights: Floats | None = None
    folds: Array | None = None  # each row's fold, if the folds' models differ
    repeats: float = 1.0  # how often each row stands here

    def known(self) -> "HeldOut":
        """Without the rows that have no prediction."""
        if (rows := ~np.isnan(self.values[:, 0])).all():
            return self
        weights, folds = (None if each is None else each[rows] for each in self[3:5])
        return HeldOut(self.score, self.values[rows], self.targets[rows], weights, folds)

    def summary(self) -> Matrix:
        """Classified rows in bounded space: true classes, weights, then each class's probability.

        Equal rows are merged. If a class still has too many, a systematic sample stands for them.
        """
        n_classes, labels = self.values.shape[1], self.targets[:, 0]
        codes, firsts = factorize(self.values @ np.random.default_rng(0).random(n_classes) + labels)
        weights = np.bincount(codes, self.weights)
        merged = np.column_stack([labels[firsts], weights / weights.sum(), self.values[firsts]])
        merged = merged[np.lexsort([merged[:, 2], merged[:, 0]])]
        parts = np.split(merged, np.flatnonzero(np.diff(merged[:, 0])) + 1)
        most = min(_SUMMARY_ROWS_PER_CLASS, _SUMMARY_CELLS // n_classes**2)
        for index, part in enumerate(parts):
            if len(part) > most:
                totals = part[:, 1].cumsum()
                picks = np.searchsorted(totals, (np.arange(most) + 0.5) / most * totals[-1])
                parts[index] = part[picks].round(5)
                parts[index][:, 1] = totals[-1] / most
        return tuple(map(tuple, np.vstack(parts).T.tolist()))

    @staticmethod
    def of_summary(findings: Findings) -> "HeldOut | None":
        if not (rows := np.transpose(findings.predictions)).size:
            return None
        return HeldOut(findings.score, rows[:, 2:], rows[:, :1].astype(int), rows[:, 1])

    def confusion(self, output: Output) -> Floats:
        """The share of the rows by [true][predicted] class."""
        size = self.values.shape[1]
        cells = (self.targets * size + output.decide(self.values))[:, 0]
        weights = np.bincount(cells, self.weights, size**2).reshape(size, size)
        return np.asarray(weights / weights.sum())

    def error_bands(self) -> tuple[ErrorBands, ...]:
        pairs = zip(self.values.T, self.targets.T, strict=True)
        return tuple(ErrorBands.of(*pair, self.weights) for pair in pairs)

    def ranking(self, positive: int) -> Ranking | None:
        """None unless there are rows both of this class and of others."""
        probabilities, is_event = self.values[:, positive], self.targets[:, 0] == positive
        if not (self.score and 0 < is_event.sum() < len(is_event)):
            return None
        weights = np.ones(len(is_event)) if self.weights is None else self.weights
        weights, bins = weights / weights.mean() / self.repeats, probability_bins(probabilities)
        folds = np.zeros_like(bins) if self.folds is None else self.folds
        cells, size = (folds * N_BINS + bins) * 2 + is_event, (folds.max() + 1) * N_BINS * 2
        counts = np.bincount(cells, weights, size).reshape(-1, N_BINS, 2) * 1.0
        pooled = counts.sum(axis=0)
        if not counts[..., 1].sum(axis=1) @ counts[..., 0].sum(axis=1):  # one class in each fold
            counts = pooled[None]
        effective = self.repeats * np.square(weights).sum() / weights.sum()  # Kish's design effect
        (n_others, n_events), auc = pooled.sum(axis=0), auc_of(counts[..., 1], counts[..., 0])
        score = auc_score(auc, n_events / effective, n_others / effective, self.score.method)
        score = score._replace(holds_for=self.score.holds_for, column=self.score.column)
        others, events = map(tuple, pooled[pooled.any(axis=1)].T.tolist())
        return Ranking(positive, score, float(n_events / (n_events + n_others)), events, others)


def with_held_out(model: Model, held_out: HeldOut | None) -> Model:
    """The model with the expected score, and all else that these rows say about it."""
    if held_out is None or held_out.score is None:
        return model
    rows, positive = held_out.known(), model.positive
    ranking = None if positive is None else rows.ranking(positive)
    bands = rows.error_bands() if model.task.has_amounts else ()
    model = model.with_findings(score=rows.score, error_bands=bands, ranking=ranking)
    counts = model.schema.class_counts
    if len(counts) == 1 and counts[0] <= MAX_COSTED_CLASSES:
        model = model.with_findings(predictions=rows.summary())
    return model if model.output.is_argmax else rescored(model, rows, Output(counts))


def rescored(model: Model, rows: HeldOut | None, before: Output) -> Model:
    """Bring up to date the findings that were measured under another decision."""
    aucs = tuple(each for each in model.findings.other_scores if each.metric == "AUC")
    model = model.with_findings(other_scores=aucs)
    score, confusion = model.findings.score, None if rows is None else rows.confusion(model.output)
    if score and not score.metric.startswith(_PROBABILITY_METRICS):
        if rows is None or confusion is None:
            return model.with_findings(score=None, confusion=())
        old = float(rows.confusion(before).trace())
        if score.metric != "accuracy":  # the user's scorer cannot be run on these rows
            score = Score("accuracy", old, old, old, float(confusion.sum(axis=1).max()), *score[5:])
        value = float(np.clip(score.value + confusion.trace() - old, 0, 1))
        score = score.moved_to(value, Z_95 * (value * (1 - value) / model.class_rows.sum()) ** 0.5)
    shares = () if confusion is None else tuple(map(tuple, confusion.tolist()))
    return model.with_findings(score=score, confusion=shares)


def after_pruning(findings: Findings, leaves: int) -> Findings:
    """Withdraw what held only for the fitted size. The size curve may give the new AUC."""
    findings = findings._replace(confusion=(), predictions=(), error_bands=(), other_scores=())
    curve = [(size.leaves, size.auc) for size in findings.size_curve if size.auc is not None]
    if not (curve and (ranking := findings.ranking)):
        return findings._replace(ranking=None)
    auc = ranking.auc.moved_to(float(np.interp(leaves, *np.transpose(curve))))
    return findings._replace(ranking=Ranking(ranking.positive, auc, ranking.base_rate))
