"""Place a tree's boxes as close together as they can go, with its ends on one baseline.

The page is cut into bands: for each depth one of questions and one of answers, and last the ends.
A subtree's outline is how far left and right it reaches in each band.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Floats
from plaintree.model.tree import Tree


class Room(NamedTuple):
    """The widths that a node takes: of its box, of the answer above it, and of its ribbon."""

    box: float
    answer: float
    ribbon: float


def spread_out(
    tree: Tree, rooms: Sequence[Room], gap: float, end_gap: float
) -> tuple[Floats, float]:
    """The centre of each node, from 0 at the left edge; and the whole width."""
    n_bands = 2 * tree.max_depth + 1
    gaps = np.append(np.full(n_bands - 1, gap), end_gap)
    offsets = np.zeros(tree.node_count)
    outlines: dict[int, tuple[Floats, Floats]] = {}
    for node in range(tree.node_count - 1, -1, -1):
        room, band = rooms[node], 2 * int(tree.depths[node])
        if tree.is_leaf[node]:
            rightward = np.full(n_bands, -np.inf)
            rightward[band:], rightward[-1] = room.ribbon / 2, room.box / 2
            leftward = rightward.copy()
        else:
            first, second = node + 1, int(tree.children_right[node])
            (first_left, first_right), (second_left, second_right) = map(
                outlines.pop, (first, second)
            )
            half = (first_right + second_left + gaps).max() / 2
            offsets[first], offsets[second] = -half, half
            leftward = np.maximum(first_left + half, second_left - half)
            rightward = np.maximum(first_right - half, second_right + half)
            leftward[band] = max(room.box / 2, half + rooms[first].ribbon / 2)
            rightward[band] = max(room.box / 2, half + rooms[second].ribbon / 2)
        if node:
            leftward[band - 1] = rightward[band - 1] = max(room.answer, room.ribbon) / 2
        outlines[node] = leftward, rightward
    leftward, rightward = outlines[0]
    offsets[0] = leftward.max()
    for node in range(1, tree.node_count):
        offsets[node] += offsets[tree.parents[node]]
    return offsets, float(leftward.max() + rightward.max())
