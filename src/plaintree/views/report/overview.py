"""The report's first screen, for a reader with no statistics: scores and groups in plain words."""

import math
from collections.abc import Iterator

import numpy as np

from plaintree.inspect.evaluation import expected_cost, leads_with_auc
from plaintree.model.conditions import Condition, Interval
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.schema import Column, Kind
from plaintree.views import wording
from plaintree.views.nodes import node_texts
from plaintree.views.numerals import percent, rounded, threshold
from plaintree.views.summary import Figures, guess, typical_errors

_GROUPS = 3  # at each end


def tiles(model: Model) -> Iterator[tuple[str, str, str]]:
    """Each held-out figure, the most useful first, with its meaning and what guessing gets."""
    score, ranking, costs = model.findings.score, model.findings.ranking, expected_cost(model)
    if not score:
        return
    names, words = wording.class_labels(model.schema.outputs[0]), Figures(score)
    if costs:
        constant = f"Always saying {names[costs[2]]} costs {rounded(costs[1], 3)}."
        yield rounded(costs[0], 3), "is the average cost of its errors, per row", constant
    against, share = f"{guess(model)} gets {words.baseline}.", percent(max(score.value, 0))
    if errors := typical_errors(model):
        yield errors[0], "is its typical error", f"{guess(model)} is off by {errors[1]}."
    elif score.metric == "R²":
        yield share, "of the variation is explained", f"{guess(model)} explains none."
    elif score.metric == "D²":
        yield share, "of a guess's error is removed (D²)", f"{guess(model)} removes none."
    elif score.metric == "concordance":
        meaning = "of the time it picks, of two rows, the one whose event comes first"
        yield percent(score.value), meaning, "Tossing a coin gets 50%."
    elif score.metric != "accuracy":
        yield words.value, f"is its {words.metric}", against
    elif not (ranking and leads_with_auc(model)):
        yield words.value, "of its answers are right", against
    if ranking:
        name = wording.class_noun(names[ranking.positive])
        if (captured := ranking.captured(0.1)) is not None:
            meaning = f"of all {name} rows are found by checking its top 10%"
            yield percent(captured), meaning, "Checking at random finds 10%."
        meaning = f"of the time it picks the {name} row from a mixed pair"
        yield percent(ranking.auc.value), meaning, "Tossing a coin gets 50%."


def groups(model: Model) -> dict[str, list[tuple[str, str, list[str]]]]:
    """Under each heading, some leaves of a small tree: a figure, the rows and the conditions."""
    tree, text = model.tree, node_texts(model)[0]
    leaves = np.flatnonzero(tree.is_leaf)
    if len(leaves) == 1 or tree.n_outputs > 1:
        return {}
    if model.task.has_classes and model.positive is None:
        leaves = leaves[np.argsort(-(text.rows * text.rates)[leaves], kind="stable")]
        firsts = np.unique(text.predicted[leaves], return_index=True)[1]
        chosen = {"The main group for each answer": leaves[np.sort(firsts)][: 2 * _GROUPS]}
    else:
        values = text.rates if model.task.has_classes else text.means
        subject = f"share of {text.class_nouns[text.rated[0]]}" if text.class_nouns else text.name
        leaves = leaves[np.argsort(-values[leaves], kind="stable")]
        half = np.clip(np.sum(values[leaves] > values[0]), len(leaves) // 2 or 1, _GROUPS)
        chosen = {f"Highest {subject}": leaves[:half]}
        chosen[f"Lowest {subject}"] = leaves[half:][::-1][:_GROUPS]
    paths = {
        node: [_in_words(model.schema.columns[index], each) for index, each in path.items()]
        for node, _, path in tree.walk()
    }
    return {
        heading: [(text.observed(n), counted(text.rows[n], "row"), paths[n]) for n in nodes]
        for heading, nodes in chosen.items()
    }


def _in_words(column: Column, branch: Condition) -> str:
    """`age is over 30 and up to 49`. Missing values are named only if training had some."""
    name, words = wording.visible(column.name), wording.brief(column, branch, True, 4)
    if isinstance(branch, Interval) and not words.startswith(f"{name} is "):
        over = "after" if column.kind in (Kind.DATE, Kind.DATETIME) else "over"
        ends = zip((over, "up to"), (branch.low, branch.high), strict=True)
        bounds = [f"{word} {threshold(column, at)}" for word, at in ends if math.isfinite(at)]
        words = f"{name} is {' and '.join(bounds)}"
    takes_missing = branch.missing and column.has_missing and not words.endswith(wording.MISSING)
    return words + f" (or {wording.MISSING})" * takes_missing
