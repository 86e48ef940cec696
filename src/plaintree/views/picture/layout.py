"""Place a tree's boxes side by side, as close together as they can go.

The page is cut into bands wherever a box starts or stops. A subtree's outline is how far left and
right it reaches in each band, and two subtrees are pushed together until their outlines touch.
"""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.model.tree import Tree

_GAP = 6
_SHOULDER = 8  # how far inside a box's corner a ribbon must leave, if not well outside


class Slot(NamedTuple):
    """A rectangle that is centred on its node, wherever that comes to be."""

    top: float
    bottom: float
    width: float


class Room(NamedTuple):
    """What a node takes up: its box, the ribbon that comes down to it, and that ribbon's label."""

    box: Slot
    ribbon: Slot
    branch: Slot


def spread_out(tree: Tree, rooms: list[Room], is_flipped: Array) -> tuple[Floats, float]:
    """Each split lies midway between its children, which swap sides where it `is_flipped`.

    Returns each node's centre, from 0 at the left edge, and the whole width. A box in `rooms` is
    widened where a ribbon would leave it at a corner.
    """
    cuts = np.unique([slot[:2] for room in rooms for slot in room])
    offsets = np.zeros(tree.node_count)
    outlines: dict[int, Floats] = {}  # each a row for leftward, and one for rightward
    for node in range(tree.node_count - 1, -1, -1):
        box, ribbon, branch = rooms[node]
        outline = np.full((2, len(cuts)), -np.inf)
        if not tree.is_leaf[node]:
            children = node + 1, int(tree.children_right[node])
            first, second = reversed(children) if is_flipped[node] else children
            left, right = outlines.pop(first), outlines.pop(second)
            half = ((left[1] + right[0]).max() + _GAP) / 2
            offsets[first], offsets[second] = -half, half
            apart = np.array([[half], [-half]])
            outline = np.maximum(left + apart, right - apart)
            reach = half + max(rooms[first].ribbon.width, rooms[second].ribbon.width) / 2
            if half - _SHOULDER < box.width / 2 < reach + _SHOULDER:
                rooms[node] = Room(box._replace(width=2 * (reach + _SHOULDER)), ribbon, branch)
            box = box._replace(width=max(rooms[node].box.width, 2 * reach))
        for top, bottom, width in box, ribbon, branch:
            bands = slice(*np.searchsorted(cuts, (top, bottom)))
            outline[:, bands] = np.maximum(outline[:, bands], width / 2)
        outlines[node] = outline
    offsets[0] = outlines[0][0].max()
    for node in range(1, tree.node_count):
        offsets[node] += offsets[tree.parents[node]]
    return offsets, float(outlines[0].max(axis=1).sum())
