"""A model on one screen: how well it does, what it says, and what to be wary of."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from plaintree.model.findings import Score
from plaintree.model.model import Model
from plaintree.phrases import some
from plaintree.views.answers import FEW_ROWS, answers_of
from plaintree.views.display import Text
from plaintree.views.numerals import counted, percent, rounded
from plaintree.views.text import to_text
from plaintree.views.wording import listed, visible

_WIDTH = 100
_LEAVES_SHOWN = 8
_NAMED = 6  # columns, sizes or leaves in one sentence


class Sentences(NamedTuple):
    """All of a summary but its tree."""

    notes: list[str]
    headline: str
    expectation: list[str]
    findings: list[str]


def sentences(model: Model) -> Sentences:
    findings = [*_smaller_trees(model), *_important_columns(model), *_thin_leaves(model)]
    notes = list(map(visible, model.findings.notes))
    return Sentences(notes, _headline(model), list(_expectation(model)), findings)


def summary(model: Model) -> Text:
    """Sentences above and below the tree, or the top of it."""
    notes, headline, expectation, below = sentences(model)
    above = [headline, *expectation]
    if not model.is_forest and model.tree.n_leaves > _LEAVES_SHOWN:
        below.append("This is the top of the tree. to_text() or `plaintree show` prints all of it.")
    tree = (
        ""
        if model.is_forest
        else to_text(model, max_leaves=_LEAVES_SHOWN, max_levels=3, notes=False)
    )
    return Text(
        "\n\n".join(filter(None, [_wrapped(notes), _wrapped(above), tree, _wrapped(below)]))
    )


def accuracy(share: float) -> str:
    """A percentage to one decimal, which reads 100% only when it is."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def figure(score: Score, value: float) -> str:
    """A value of this score's metric: `96.5%`, `0.812`."""
    if score.metric == "accuracy":
        return accuracy(value)
    return f"{value:z.3f}" if abs(value) < 10 and "neg_" not in score.metric else rounded(value)


def _wrapped(sentences: Sequence[str]) -> str:
    wrapper = textwrap.TextWrapper(
        _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, sentences))


def _headline(model: Model) -> str:
    trees, schema = model.forest.trees, model.schema
    task = "Classification" if model.is_classifier else "Regression"
    names = listed([visible(output.name) for output in schema.outputs], "and")
    columns = counted(len(schema.columns), "column")
    if model.is_forest:
        leaves = counted(round(sum(tree.n_leaves for tree in trees) / len(trees)), "leaf", "leaves")
        size = f"{counted(len(trees), 'tree')} of {leaves} on average"
        return f"{task} forest for {names}: {size}, from {columns}."
    size = f"{counted(model.tree.n_leaves, 'leaf', 'leaves')}, depth {model.tree.max_depth}"
    rows = counted(model.tree.n_node_samples[0], "row")
    return f"{task} tree for {names}: {size}, from {rows} and {columns}."


def _expectation(model: Model) -> Iterator[str]:
    if not (score := model.findings.score):
        remedy = "oob_score=True" if model.is_forest else "plaintree.fit"
        hint = "" if model.findings.notes else f" Fit with {remedy} to get one."
        yield f"There is no expected score on new data: no rows were held out.{hint}"
        return
    value, low, high, baseline = (figure(score, each) for each in score[1:5])
    yield (
        f"Expected {visible(score.metric)} on new data: {value} "
        f"(95% interval {low} to {high}; {visible(score.method)})."
    )
    yield f"Baseline, always guessing the same: {baseline}. {_verdict(model, score)}".rstrip()


def _verdict(model: Model, score: Score) -> str:
    if not model.is_forest and model.tree.n_leaves == 1:
        lucky = figure(score, score.value) != figure(score, score.baseline)
        return "The tree does just that" + (", with less luck on new rows." if lucky else ".")
    if score.low > score.baseline:
        return ""
    if model.is_classifier and not model.is_forest and model.findings.size_curve:
        answers = answers_of(model)[0]
        shares = answers.shares[0]
        if shares.max() >= 0.8:
            rare = int(np.argsort(shares)[-2])
            risks = answers.probabilities[model.tree.is_leaf, rare]
            return (
                f"The tree is not clearly more accurate, but it ranks the chance of "
                f"{answers.class_nouns[rare]} from {percent(risks.min())} to "
                f"{percent(risks.max())}: use the probabilities."
            )
    return "The model is not clearly better than that."


def _smaller_trees(model: Model) -> Iterator[str]:
    if model.is_forest:
        return
    score, leaves = model.findings.score, model.tree.n_leaves
    smaller = [size for size in model.findings.size_curve if 1 < size.leaves < leaves]
    if score and smaller:
        if len(smaller) >= _NAMED:
            wanted = np.geomspace(2, leaves, _NAMED)[:-1]
            nearest = (min(smaller, key=lambda size: abs(size.leaves - aim)) for aim in wanted)
            smaller = list(dict.fromkeys(nearest))
        scores = (f"{size.leaves:,} leaves {figure(score, size.score)}" for size in smaller)
        yield f"Smaller trees: {', '.join(scores)}."


def _important_columns(model: Model) -> Iterator[str]:
    totals = np.sum([tree.compute_feature_importances() for tree in model.forest.trees], axis=0)
    if used := [index for index in np.argsort(-totals, kind="stable") if totals[index]]:
        names = [
            f"{visible(model.schema.columns[index].name)} {percent(totals[index] / totals.sum())}"
            for index in used[:_NAMED]
        ]
        yield f"Columns that matter, by impurity removed: {some(names, len(used), _NAMED)}."


def _thin_leaves(model: Model) -> Iterator[str]:
    if model.is_forest:
        return
    tree = model.tree
    thin = np.flatnonzero(tree.is_leaf & (tree.n_node_samples < FEW_ROWS))
    if len(thin):
        names = [f"[{node}] {counted(tree.n_node_samples[node], 'row')}" for node in thin[:_NAMED]]
        yield f"Leaves that rest on few rows, and prove little: {some(names, len(thin), _NAMED)}."
    else:
        yield f"The smallest leaf rests on {counted(tree.leaf_rows.min(), 'row')}."
