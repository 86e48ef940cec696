"""What a split says in a picture: a question, and an answer on each branch."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from plaintree.model.conditions import Condition, Interval, LevelSet, Split
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.schema import Column, Kind
from plaintree.views import wording
from plaintree.views.picture.lettering import GLUE

FALLBACK = "◊"  # marks the branch for what training never met
MOST_LEVELS = 4  # named on a branch

_MOST_LETTERS = 56  # more levels than that are named, if they are so short
_LEVELS_IN_A_NOTE = 60


class Fork(NamedTuple):
    """`answers` are left and right. A `note` names the levels that they only count."""

    question: str
    answers: tuple[str, str]
    note: str = ""


def splits_in_context(tree: Tree) -> Iterator[tuple[int, Split]]:
    """Each split, less the levels and missing values that a split above it sent elsewhere."""
    for node, _, above in tree.walk():
        if not tree.is_leaf[node]:
            split = tree.split(node)
            known = above.get(split.column)
            yield node, Split(*(_within(side, known) for side in split))


def fork(model: Model, split: Split, *, exact: bool = False, note_mark: str = "") -> Fork:
    """A branch says "missing" if training had such rows. Otherwise it takes them by `FALLBACK`."""
    column = model.schema.columns[split.column]
    left, right = split
    note = ""
    if isinstance(left, LevelSet):
        assert isinstance(right, LevelSet)
        question = f"{wording.visible(column.name)}?"
        items, note = _levels(column, left, right, note_mark)
        takes_unseen = [side.negated and column.kind is Kind.CATEGORY for side in (left, right)]
    else:
        question, *answers = wording.question(column, split, exact=exact, gaps=False)
        name, sign, limit = question.rpartition(" <= ")
        if answers[0] == "no":  # it asks whether the value is missing
            return Fork(question, (answers[0], answers[1]))
        question = f"{name} ≤{GLUE}{limit.replace(' ', GLUE, 1)}" if sign else question
        items, takes_unseen = [[answer] for answer in answers], [False, False]
    texts = []
    for side, named, unseen in zip(split, items, takes_unseen, strict=True):
        said = side.missing and (column.has_missing or (any(takes_unseen) and not unseen))
        said |= side.missing and not named
        text = wording.listed(named + [wording.MISSING] * said) or "any other"
        texts.append(text + (GLUE + FALLBACK) * (unseen or (side.missing and not said)))
    return Fork(question, (texts[0], texts[1]), note)


def _within(side: Condition, known: Condition | None) -> Condition:
    if known is None:
        return side
    if isinstance(side, Interval):
        return side._replace(missing=side.missing and known.missing)
    return known & side


def _levels(
    column: Column, left: LevelSet, right: LevelSet, note_mark: str
) -> tuple[list[list[str]], str]:
    """The side with fewer levels names them all, if need be in a note. The other may count."""
    counts = [wording.count_levels(column, side) for side in (left, right)]
    fewer = int(counts[1] < counts[0] or (counts[1] == counts[0] and left.negated))
    items, note = [], ""
    for index, (side, count) in enumerate(zip((left, right), counts, strict=True)):
        levels = islice(wording.admitted_levels(column, side), _LEVELS_IN_A_NOTE)
        names = [wording.label(column.levels[level]) for level in levels]
        names = [name.replace(" ", GLUE) if len(name) < 14 else name for name in names]
        letters = len(", ".join(names))
        if count <= MOST_LEVELS or letters <= (
            _MOST_LETTERS if index == fewer else _MOST_LETTERS // 2
        ):
            items.append(names)
        elif index != fewer:
            items.append([f"the other{GLUE}{count:,}" if counts[fewer] else "any level"])
        else:
            items.append([*names[:2], f"{count - 2:,}{GLUE}more {note_mark}".rstrip()])
            if rest := count - len(names):
                names.append(f"{rest:,} more, which the rules name")
            note = f"{wording.visible(column.name)} is {wording.listed(names)}."
    return items, note
