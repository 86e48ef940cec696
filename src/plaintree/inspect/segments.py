"""The rows and the outcome of each leaf, or of each band of a forest's predictions."""

import numpy as np
import polars as pl

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import predictor_of
from plaintree.errors import PlaintreeError
from plaintree.forks import refuse_if_forked
from plaintree.inspect.evaluation import evaluate
from plaintree.inspect.nodes import EventStatistics, NodeStatistics, class_of_interest
from plaintree.learn.labelled import Labelled
from plaintree.model.model import Model


def leaf_segments(model: Model, given: Labelled | None) -> pl.DataFrame:
    """Each leaf's `node`, with figures from the given rows, or else from the training rows."""
    tree, (training, is_weighted) = model.tree, _training_outcomes(model)
    nodes = np.flatnonzero(tree.is_leaf)
    rows: Array = tree.n_node_samples[nodes].astype(np.int64)
    by_weight = is_weighted or model.task.is_rate
    weights = tree.weighted_n_node_samples[nodes] if by_weight else rows.astype(float)
    name, totals = _value_name(model), weights * training[nodes]
    if given is not None:
        leaves = nodes.searchsorted(predictor_of(model).apply(given.table)[:, 0])
        result = evaluate(model, given.table, given.targets)[0]
        rows = np.bincount(leaves, minlength=len(nodes))
        weights, _, totals = result.totals(leaves, len(nodes))
    others = {} if given is None else {f"training_{name}": training[nodes]}
    frame = pl.DataFrame({"node": nodes, "rows": rows, name: totals, **others, "weight": weights})
    return _ranked(frame.with_columns(weighted=True) if is_weighted else frame, model)


def band_segments(model: Model, given: Labelled | None) -> pl.DataFrame:
    """Up to ten bands of the given rows, whose predictions run from `low` to `high`."""
    if given is None:
        raise PlaintreeError("This model's segments are bands of predictions. Give it a table.")
    result, name = evaluate(model, given.table, given.targets)[0], _value_name(model)
    (rows, predicted, _), ordered = result.calibration, pl.Series(result.estimates).sort()
    ends = {"low": ordered[rows.cum_sum() - rows], "high": ordered[rows.cum_sum() - 1]}
    weights, _, totals = result.totals(result.bands)
    figures = {"rows": rows, name: totals, "predicted": predicted, "weight": weights}
    return _ranked(pl.DataFrame(ends | figures), model)


def _value_name(model: Model) -> str:
    if model.schema.outputs[0].event:
        return "risk"
    return "mean" if model.task.has_amounts else "rate"


def _ranked(frame: pl.DataFrame, model: Model) -> pl.DataFrame:
    """Turn the column of totals into means, sort by them, and add lift and running shares.

    Those are null where there is nothing to take shares of: no events, or a negative total.
    """
    refuse_if_forked()
    rows = weight = pl.col("weight")
    total = pl.col(name := _value_name(model))
    if model.task.is_rate:  # the weight is the exposure
        rows, place = pl.col("rows"), frame.columns.index(name)
        frame = frame.insert_column(place, total.round(6).alias("events"))
        if name == "rate":
            frame = frame.insert_column(place + 1, weight.alias("exposure"))
    whole, mean = pl.when(total.min() >= 0).then(total.sum()), (total / weight).fill_nan(None)
    key = pl.col("predicted") if model.is_ensemble else mean  # bands stay in the model's order
    frame = frame.sort(key, "rows", descending=True, nulls_last=True, maintain_order=True)
    frame = frame.with_columns(
        mean,
        lift=mean * weight.sum() / whole,
        cumulative_rows=rows.cum_sum() / rows.sum(),
        cumulative_share=(total.cum_sum() / whole).round(12),  # so that the last is 1
    )
    return frame.drop("weight").fill_nan(None)


def _training_outcomes(model: Model) -> tuple[Floats, bool]:
    """Each node's share of the class of interest, or unshrunk mean; and whether it is by weight."""
    if model.task.is_rate and model.findings.node_summaries:
        return EventStatistics(model).means, model.provenance.weighted
    nodes = NodeStatistics(model)
    if model.task.has_classes:
        shares = nodes.shares if nodes.row_shares is None else nodes.row_shares
        return shares[:, class_of_interest(model)], nodes.row_shares is None
    return nodes.means, model.is_weighted
