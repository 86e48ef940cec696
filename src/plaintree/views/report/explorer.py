"""What a page's scripts need, as plain data: the live tree, and the report's details and form."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from plaintree.inspect.candidates import Candidate, NodeRows
from plaintree.inspect.resampling import SplitAudit
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.model.conditions import LevelSet
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.schema import MICROSECONDS_PER_DAY, Column, Kind
from plaintree.views import wording
from plaintree.views.numerals import quantity, rounded
from plaintree.views.picture import palette
from plaintree.views.picture.diagram import Diagram, split_text
from plaintree.views.work.arithmetic import Arithmetic

_FEW_LEVELS = 50  # a column with more may be one of names, and shows only those the tree lists

_WHOLE_GAINS = 1e6  # from this impurity on, decimals are only clutter
_UNITS = (("days", MICROSECONDS_PER_DAY), ("hours", 3_600_000_000), ("seconds", 1_000_000))
_NOTE_MARK = re.compile(r"\s\[\d+]$")  # here a click shows the note


def tree_data(diagram: Diagram) -> dict[str, Any]:
    """A card for each node of the diagram, the legend, and the order in which splits unfold.

    `tree.js` draws it, in the report and in the editor.
    """
    model, style = diagram.model, diagram.style
    cards = {node: _card(diagram, node) for node in diagram.nodes}
    for index, words in diagram.splits.items():
        node = diagram.nodes[index]
        cards[node] |= words._asdict() | {
            "branches": [_NOTE_MARK.sub("", each) if words.note else each for each in words[1]],
            "children": [node + 1, int(model.tree.children_right[node])],
            "flipped": bool(diagram.is_flipped[index]),
        }
    order = PruningSequence.from_order(model.tree, model.findings.split_order).order
    notes = [note for note in diagram.notes if not note.startswith("[")]
    scale = f"Every bar runs from {style.ticks[0][1]} to {max(style.ticks)[1]}."
    marks = [f"Its line marks all rows: {style.text.observed(0)}."] * bool(style.references)
    return {
        "cards": cards,
        "order": order[: len(diagram.splits)].tolist(),
        "key": style.key(diagram.nodes),
        "mark": style.references[-1][0] if style.references else None,
        "notes": " ".join([scale, *marks, "A wider branch has more rows.", *notes]),
    }


def _card(diagram: Diagram, node: int) -> dict[str, Any]:
    model, style, text = diagram.model, diagram.style, diagram.style.text
    return {
        "answer": text.prediction(node),
        "rows": counted(text.rows[node], "row"),
        "figure": text.observed(node),
        "share": round(text.rows[node] / text.rows[0], 3),
        "mix": [(round(start, 3), round(stop, 3), fill) for start, stop, fill in style.mix(node)],
        "bar": [(round(start, 3), round(stop, 3), fill) for start, stop, fill in style.bar(node)],
        "colour": (colour := style.colour(node)),
        "ink": palette.ink_on(colour),
        "leaves": "" if model.tree.is_leaf[node] else wording.leaves_under(model.tree, node),
    } | ({"dot": round(style.whisker(node)[1], 3)} if style.has_dots else {})


def explorer_data(diagram: Diagram, audit: SplitAudit) -> dict[str, Any]:
    """`nodes` routes through the whole tree. `cards` words the part that the diagram holds."""
    model, text, data = diagram.model, diagram.style.text, tree_data(diagram)
    tree, listed, cards = model.tree, dict[int, set[int]](), data["cards"]
    nodes: list[dict[str, Any]] = []
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        if is_leaf:
            nodes.append({"answer": text.prediction(node), "outlook": _outlook(diagram, node)})
            continue
        split, right = tree.split(node), int(tree.children_right[node])
        left, column = split.left, model.schema.columns[split.column]
        nodes.append({"column": left.column, "right": right, "missingLeft": left.missing})
        levels = listed.setdefault(left.column, set())
        if isinstance(left, LevelSet):
            nodes[-1] |= {"levels": sorted(left.levels), "negated": left.negated}
            levels |= left.levels
        elif left.high < math.inf:
            nodes[-1]["high"] = left.high
            if node in cards:
                cards[node]["exact"] = split_text(column, split, True, exact=True).question
    for rows, best in audit.runners_up():
        cards.get(rows.node, {})["runners_up"] = [*_runners_up(rows, best)]
    order = np.argsort(-tree.compute_feature_importances(), kind="stable").tolist()
    fields = [_field(model, index, listed[index]) for index in order if index in listed]
    return data | {"target": text.name, "nodes": nodes, "fields": fields}


def _outlook(diagram: Diagram, leaf: int) -> str:
    """How sure a leaf's answer is: its probability, or its prediction interval."""
    if not (text := diagram.style.text).class_labels:
        return wording.interval_sentence(diagram.model, text.value[leaf], diagram.output)
    name = text.class_labels[text.rated[leaf]]
    return f"The predicted chance of {name} is {text.probability(leaf)}."


def _is_identifying(model: Model, column: Column) -> bool:
    """Whether the column has so many levels that they could identify rows."""
    return len(column.levels) > min(_FEW_LEVELS, max(5, model.tree.n_node_samples[0] // 5))


def _runners_up(rows: NodeRows, best: list[Candidate]) -> Iterator[dict[str, Any]]:
    model, sums = rows.model, Arithmetic(rows)
    in_digits = rounded if rows.impurity >= _WHOLE_GAINS else sums.decimal
    for cut, _, gain, _, is_chosen in best:
        column, share = model.schema.columns[cut.column], gain / (rows.impurity or 1)
        if _is_identifying(model, column):
            split = f"{wording.visible(column.name)}: a grouping of its many levels"
        elif cut.column not in model.used_columns:  # the page must hold none of its values
            split = f"{wording.visible(column.name)}: its best split"
        else:
            left, right = cut.levels or ((), ())
            split = sums.side(cut, int(len(left) > len(right) > 0))  # the shorter list
        yield {"split": split, "gain": in_digits(gain), "share": share, "chosen": is_chosen}


def _field(model: Model, index: int, listed: set[int]) -> dict[str, Any]:
    column = model.schema.columns[index]
    field: dict[str, Any] = {"column": index, "name": wording.visible(column.name)}
    field["kind"] = column.kind.value
    if column.is_categorical:
        shown = sorted(listed) if _is_identifying(model, column) else range(len(column.levels))
        field["levels"] = [(level, wording.label(column.levels[level])) for level in shown]
        return field
    if not math.isnan(column.low):  # a converted model may not know it
        field["range"] = f"{quantity(column, column.low)} to {quantity(column, column.high)}"
    field["limits"] = [end for end in (column.low, column.high) if math.isfinite(end)]
    if column.kind is Kind.DURATION:
        longest = max(-column.low, column.high)
        unit, field["unit"] = next((u for u in _UNITS if longest >= 3 * u[1]), _UNITS[-1])
        field["name"] += f" (in {unit})"
    elif column.zoned:
        field["name"] += " (UTC)"
    return field
