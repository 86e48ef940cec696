"""A model on one screen: what it learned, how well it predicts, and what to be wary of."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from plaintree.inspect.evaluation import expected_cost, leads_with_auc, saves_cost
from plaintree.learn.parameters import read_directions
from plaintree.learn.sizing import cut_back
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Model
from plaintree.model.scores import LATER_ROWS, SIMILAR_ROWS, Score
from plaintree.phrases import counted, shown, some
from plaintree.table.schema import Column, Target
from plaintree.views.display import Grid, Text, wrapped
from plaintree.views.nodes import FEW_ROWS, node_texts
from plaintree.views.numerals import percent, rate_decimals, rounded
from plaintree.views.scorecard import Scorecard
from plaintree.views.text import compact_outline, footer
from plaintree.views.wording import class_labels, class_noun, clipped, label, leaves_under, visible

_HEIGHT, _NOTE_LINES = 45, 10
_MOST_LEAVES = 12  # a larger tree is represented by a subtree
_SUBTREE_LEAVES = 8
_LARGE_TREE = 32  # leaves, past which a sum of small trees is worth a try
_MOST_TARGETS = 2
_NAME_WIDTH = 40
_LONGEST_NOTE = 400
_SHORTENED = re.compile(r" or [\d,]+ others\b")  # a list of categories
_METRIC_MEANINGS = {
    "R²": "R² is the share of the variation that the model explains: 1 is perfect.",
    "D²": "D² is the share of a guess's error (deviance) removed. It is low for rare events.",
    "concordance": "Concordance is how often, of two rows, the riskier one has the event first.",
}


class Sentences:
    """All of a summary but its tree. The picture and the report take theirs from here too."""

    def __init__(self, model: Model) -> None:
        self.headline, self.decision = _headline(model), list(_decision(model))
        self.expectation = [*_expectation(model), *_caveats(model), *self.decision]
        self.findings = list(_findings(model))
        self.notes = list(map(visible, [*model.findings.notes, *_merged_spellings(model)]))


class Figures:
    """A `Score` in words. As text, it is `accuracy 79% (78% to 81%)`."""

    def __init__(self, score: Score) -> None:
        self.metric, self.value = visible(score.metric), figure(score, score.value)
        self.interval = f"{figure(score, score.low)} to {figure(score, score.high)}"
        self.baseline = figure(score, score.baseline)

    def __str__(self) -> str:
        return f"{self.metric} {self.value} ({self.interval})"


def summary(model: Model) -> Text:
    """The headline and score, the tree or a forest's main columns, and then the notes that fit."""
    said = Sentences(model)
    warnings = [note for note in said.notes if note.startswith("Warning")][:2]
    notes = [note for note in said.notes if note not in warnings]
    top = [said.headline, *said.expectation, *(clipped(note, _LONGEST_NOTE) for note in warnings)]
    for leaves in _MOST_LEAVES, _SUBTREE_LEAVES, 4, 2:
        body, reading = _ensemble(model) if model.is_ensemble else _tree(model, leaves)
        below = [*reading, *said.findings] if model.is_sum else [*said.findings, *reading]
        text = "\n\n".join(filter(None, [wrapped(top), body, wrapped(below)]))
        # A sum is of no use in part, so it may run past the screen.
        room = _NOTE_LINES if model.is_sum else _HEIGHT - len(text.splitlines())
        if room >= min(len(notes), 3):
            break
    return Text("\n".join(filter(None, [text, _notes_that_fit(notes, room)])))


def _merged_spellings(model: Model) -> Iterator[str]:
    """Not a stored note, since a saved model must not quote a column that it does not use."""
    described: list[Column | Target] = [*model.used_columns.values(), *model.schema.outputs]
    merges = [
        f"{shown(text)} as {shown(level)} in {shown(each.name)}"
        for each in described
        for text, level in each.spelling.aliases
        if text.strip() != level
    ]
    if merges and model.schema.inferred:
        yield f"Merged spellings: {some(merges, most=3)}."


def figure(score: Score, value: float) -> str:
    """A value of this score's metric, as `79%` or `0.81`. A narrow interval adds a digit."""
    extra = int(score.high - score.low < 0.02 or 0.99 < score.value < 1)
    if score.metric == "accuracy":
        return percent(value, extra)
    is_small = abs(value) < 10 and "neg_" not in score.metric
    return f"{value:z.{2 + extra}f}" if is_small else rounded(value)


def scope(score: Score) -> str:
    """The rows that a score holds for: `similar rows`, `later rows` or `new values of shop`."""
    return clipped(visible(score.scope), 2 * _NAME_WIDTH)


def column_shares(model: Model) -> list[tuple[str, float]]:
    """The columns that matter, each with its share of the importance, the largest first."""
    shares = model.importance_shares()
    used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > 0)]
    return [(visible(model.schema.columns[index].name), shares[index]) for index in used]


def importance_meaning(model: Model) -> str:
    if model.out_of_bag.importances is None:
        return "share of what the splits gain"
    return "share of the error that shuffling each column adds"


def _name(text: str) -> str:
    return clipped(visible(text), _NAME_WIDTH)


def _headline(model: Model) -> str:
    """The target, the model's size, and the overall rate or value."""
    outputs, trees = model.schema.outputs, model.trees
    names = some((_name(output.name) for output in outputs), most=_MOST_TARGETS)
    count, size = counted(len(trees), "tree"), counted(trees[0].n_node_samples[0], "row")
    if model.is_forest:
        kind, size = f"a forest of {count}", counted(len(model.schema.columns), "column")
    elif not model.is_sum:
        kind = f"a tree of {leaves_under(model.tree, 0)}"
    else:
        splits = counted(model.n_splits, "split")
        kind = f"a sum of {count} with {splits}" if model.n_splits else "a base value alone"
    headline = f"{names}: {kind}, from {size}."
    if event := outputs[0].event:
        return f"{headline} The event is {_name(event.name)} = {_name(label(event.levels[0]))}."
    if exposure := outputs[0].exposure:
        overall = "" if model.is_ensemble else f", {rounded(model.tree.root_value[0], 3)} overall"
        return f"{headline} It predicts {names} per unit of {_name(exposure.name)}{overall}."
    if len(outputs) > 1 or (model.is_forest and not model.provenance.class_rows):
        return headline
    if not model.task.has_classes:
        centre = "weighted " * model.is_weighted + CRITERIA[model.criterion].centre
        base = model.is_sum and Scorecard(model).figure(model.output.base[0], "")
        return f"{headline} Their {centre} is {base or node_texts(model)[0].prediction(0)}."
    shares = model.class_rows / model.class_rows.sum()
    index = int(shares.argmax()) if model.positive is None else model.positive
    among = f", the commonest of {len(shares):,} classes" * (model.positive is None)
    share = percent(shares[index], rate_decimals(shares[index], model.class_rows.sum()))
    by_weight = model.is_weighted and not model.is_ensemble and model.leaf_class_rows is None
    whole = "the rows" if model.is_forest else "them"
    noun = class_noun(_class_name(model, index))
    return f"{headline} {share} of {whole}{', by weight,' * by_weight} are {noun}{among}."


def _expectation(model: Model) -> Iterator[str]:
    """How well the model should do on new rows, beside a constant guess."""
    score, ranking = model.findings.score, model.findings.ranking
    if model.provenance.edited:
        yield "There is no expected score, since the tree was edited. Evaluate it on new rows."
        return
    if model.provenance.cut_back and not (score or model.output.is_argmax):
        auc = f"On {scope(ranking.auc)}, expect {Figures(ranking.auc)}. " if ranking else ""
        yield f"{auc}A pruned copy has no expected accuracy or cost. Fit with max_leaves for those."
        return
    if not score:
        remedy = "oob_score=True" if model.is_forest else "plaintree.fit"
        hint = "" if model.findings.notes else f" Fit with {remedy} to get one."
        yield f"There is no expected score: no rows were held out for testing.{hint}"
        return
    opening = f"On {scope(score)}, expect"
    against = f"{Figures(score)}. {guess(model)} gets {figure(score, score.baseline)}."
    if not (model.is_forest or model.n_splits):
        yield f"{opening} {against}"
        yield "No split helped on rows held out for testing, so every row gets the same answer."
        return
    if ranking and leads_with_auc(model):
        yield f"{opening} {Figures(ranking.auc)}. Guessing gets 0.5, and a perfect ranking 1."
        if model.findings.leads_with_ranking and (captured := ranking.captured(0.1)) is not None:
            target, name = _name(model.schema.outputs[0].name), _class_name(model, ranking.positive)
            share = f"{percent(captured)} of those where {target} is {name}"
            yield f"The 10% of rows that it ranks highest hold {share}."
        if not model.output.costs:
            yield f"Expect {against}"
    else:
        auc = f"AUC {figure(ranking.auc, ranking.auc.value)} and " if ranking else ""
        yield f"{opening} {auc}{against}"
    if errors := typical_errors(model):
        yield f"The typical error is about {errors[0]}, against {errors[1]} for that guess."
    elif score.holds_for == LATER_ROWS and len(bands := model.findings.error_bands) == 1:
        yield f"The typical error is about {_roughly(bands[0].rmse)}."
    if not beats_guessing(model):
        yield "The model is not clearly better than guessing."


def _caveats(model: Model) -> Iterator[str]:
    """The scores for other kinds of rows, and what later rows will run into."""
    score, trend = model.findings.score, model.findings.trend_column
    if score and (others := model.findings.other_scores):
        is_later = score.holds_for == LATER_ROWS
        same = f"more rows with the same {_name(score.column)}"
        alike = "rows from the same period" if is_later else same
        tests = (
            f"{visible(each.metric)} {figure(each._replace(low=0, high=1), each.value)} on "
            f"{alike if each.holds_for == SIMILAR_ROWS else scope(each)}"
            for each in others
        )
        yield f"For comparison, such a model gets {', and '.join(tests)}."
    if trend and trend in (column.name for column in model.used_columns.values()):
        limit = "a tree cannot extend a trend: it treats all later rows like the latest that it saw"
        yield f"The model leans on {_name(trend)}, and {limit}."


def beats_guessing(model: Model) -> bool:
    """Whether the interval of the score, the AUC or the cost is wholly better than guessing."""
    score, ranking = model.findings.score, model.findings.ranking
    is_ahead = (score and score.low > score.baseline) or (ranking and ranking.auc.low > 0.5)
    return bool(is_ahead) or saves_cost(model)


def _decision(model: Model) -> Iterator[str]:
    """How probabilities become an answer, if not by taking the most probable class."""
    output, positive = model.output, model.positive
    if output.cutoff is not None and positive is not None:
        cutoff = rounded(100 * output.cutoff, 3)
        yield f"It says {_class_name(model, positive)} if the chance of it is {cutoff}% or more."
    elif output.costs:
        yield "It gives the answer with the lowest expected cost, which may not be the likeliest."
    if costs := expected_cost(model):
        own, constant = rounded(costs[0], 3), rounded(costs[1], 3)
        name = _class_name(model, costs[2])
        yield f"Expect a cost of {own} a row. The best constant answer, {name}, costs {constant}."


def typical_errors(model: Model) -> list[str]:
    """R² in the target's units: the root mean squared error, and the standard deviation."""
    score, is_plain = model.findings.score, model.criterion == "squared_error"
    if not (score and score.metric == "R²" and is_plain and len(model.schema.outputs) == 1):
        return []
    if score.holds_for == LATER_ROWS:  # that R² is of each period's own spread, which is not kept
        return []
    spread = float(np.sqrt(np.mean([tree.impurity[0] for tree in model.trees])))
    return [_roughly(spread * (1 - score.value) ** 0.5), _roughly(spread)]


def _roughly(size: float) -> str:
    return rounded(float(f"{size:.2g}"))


def _class_name(model: Model, index: int) -> str:
    return _name(class_labels(model.schema.outputs[0])[index])


def guess(model: Model) -> str:
    """The constant prediction that a score is compared with."""
    if not model.task.has_classes:
        past = "past " * bool((score := model.findings.score) and score.holds_for == LATER_ROWS)
        return "Guessing" if model.schema.outputs[0].event else f"Guessing the {past}average"
    if len(model.schema.outputs) > 1 or model.is_weighted:
        return "The commonest answer"
    return f"Always saying {_class_name(model, int(model.class_rows.argmax()))}"


def _constraints(model: Model) -> Iterator[str]:
    columns, subject, positive = model.schema.columns, "the prediction", model.positive
    if (directions := read_directions(model.parameters.monotonic_cst, columns)) is None:
        return
    if positive is not None:
        subject = f"the chance of {_class_name(model, positive)}"
    for direction, verb in (1, "falls"), (-1, "rises"):
        indices = np.flatnonzero(directions == (-direction if positive == 0 else direction))
        if names := some(_name(columns[index].name) for index in indices):
            yield f"By constraint, {subject} never {verb} with higher {names}."


def _findings(model: Model) -> Iterator[str]:
    yield from _constraints(model)
    if not model.is_forest:
        if len(used := column_shares(model)) > 1:
            names = [f"{_name(name)} {percent(share)}" for name, share in used[:3]]
            yield f"Columns that matter most: {', '.join(names)}."
        if thin := sum(int((tree.leaf_rows < FEW_ROWS).sum()) for tree in model.trees):
            have = counted(thin, "leaf has", "leaves have")
            yield f"{have} under {FEW_ROWS} rows, which is too few to rely on."
    if score := model.findings.score:
        if meaning := _METRIC_MEANINGS.get(score.metric):
            is_negative = score.metric == "R²" and min(score.value, score.baseline) < -0.05
            yield meaning + " Below 0 is worse than knowing the new rows' average." * is_negative
        elif model.findings.ranking and not leads_with_auc(model):
            yield "AUC measures how well rows are ranked: 0.5 is guessing, and 1 is perfect."
        weighted = ", with the rows weighted" * bool(model.provenance.weights)
        yield f"Test method: {visible(score.method)}{weighted}. Ranges are 95% intervals."


def about_subtree(model: Model, subtree: Model) -> str:
    """`Its best subtree of 8 leaves gets AUC 0.72`, by the metric that the model leads with."""
    score, ranking = subtree.findings.score, subtree.findings.ranking
    if leads_with_auc(model):
        score = ranking.auc if ranking else None
    result = f" gets {visible(score.metric)} {figure(score, score.value)}" if score else ""
    return f"Its best subtree of {leaves_under(subtree.tree, 0)}{result}"


def _tree(model: Model, most_leaves: int) -> tuple[str, list[str]]:
    """The tree or its best small subtree, and how to read it."""
    if model.tree.n_leaves == 1:
        return "", []
    outputs, shown, intro, reading = model.schema.outputs, model, [], []
    if model.tree.n_leaves > most_leaves:
        shown = cut_back(model, min(most_leaves, _SUBTREE_LEAVES))
        intro.append(f"{about_subtree(model, shown)}:")
        whole = "to_text() or `plaintree show` prints the whole tree."
        reading.append(f"prune(leaves={shown.tree.n_leaves}) returns this subtree. {whole}")
    if len(outputs) > _MOST_TARGETS:
        reading.append(f"Only {_MOST_TARGETS} targets are shown. to_text() has them all.")
    outline = compact_outline(shown, node_texts(shown)[:_MOST_TARGETS], numbered=shown is model)
    reading += footer(shown)
    if _SHORTENED.search(outline):
        reading.append("Long lists of categories are shortened. rules() names them all.")
    if model.tree.n_leaves > _LARGE_TREE and len(outputs) == 1:
        reading.append('A scorecard may be smaller and as accurate: try kind="sum" (--kind sum).')
    return "\n".join([*intro, outline]), reading


def _ensemble(model: Model) -> tuple[str, list[str]]:
    """A sum's scorecard or a forest's most important columns, and how to read that."""
    if model.is_sum:
        table = str((card := Scorecard(model)).table(compact=True))
        whole = "Long lists are shortened. to_text(max_levels=None) has them whole."
        return table, card.reading() + [whole] * bool(_SHORTENED.search(table))
    used = column_shares(model)
    rows = [(clipped(name, 2 * _NAME_WIDTH), percent(share)) for name, share in used[:10]]
    table = str(Grid(["Columns that matter most", "importance"], rows, "<>")) if used else ""
    return table, [f"Importance is a column's {importance_meaning(model)}."] * bool(used)


def _notes_that_fit(notes: Sequence[str], room: int) -> str:
    """As many notes as fit in this many lines, and where to find the rest."""
    heights = np.cumsum([len(wrapped([note]).splitlines()) for note in notes])
    if not notes or heights[-1] <= room:
        return wrapped(notes)
    count = int(np.searchsorted(heights, room - 1, "right"))
    rest = f"{counted(len(notes) - count, 'more note')}: see notes_, or `plaintree show --notes`."
    return wrapped([*notes[:count], rest])
