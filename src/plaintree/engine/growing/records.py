"""The records that pass between Python and the growing kernel: pending nodes and grown nodes."""

from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.jit import inlined, record_dtype, struct
from plaintree.model.nodes import BY_LEVELS

PENDING = record_dtype(
    start=np.int64,  # of its run of the sample's rows
    stop=np.int64,
    depth=np.int64,
    seed=np.uint64,
    tree_weight=np.float64,
    min_value=np.float64,  # monotonic constraints keep its prediction between these two
    max_value=np.float64,
    constant=np.uint64,  # a bit for each of the first 64 columns known not to vary in it
    must_be_leaf=np.bool_,
    # What its search found:
    column=np.int32,  # -1 if it is a leaf
    cost=np.float64,
    gain=np.float64,
)

# The size of a `model.nodes.NODE`, to which assembly converts it in place. Its first 8 bytes are
# a union: a leaf's weight, the two rows next to a cut, a random threshold or a level list's start.
GROWN = np.dtype(
    {
        "names": ["weight", "row_below", "row_above", "threshold", "split", "leaf_rows"],
        "formats": [np.float64, np.uint32, np.uint32, np.float64, np.uint32, np.uint32],
        "offsets": [0, 0, 4, 0, 8, 12],
    },
    align=True,
)
NO_ROW = 0xFFFFFFFF  # as `row_above`: the split sends only the missing values right


@struct
class Grown(NamedTuple):
    """Nodes in the order that they were grown."""

    nodes: Array  # GROWN (n_nodes,)
    impurity: Floats  # (n_nodes,)
    values: Floats  # (n_nodes, n_outputs); no columns if class weights give the values
    levels: Array  # uint32: the categorical splits' lists, each a count and then its levels


@inlined
def is_cut(grown: Any) -> Any:
    """Whether a GROWN node, or each of an array of them, is a split on a numeric column."""
    return (grown["leaf_rows"] == 0) & (grown["split"] & BY_LEVELS == 0)


def preorder_keys(nodes: Array) -> Array:
    """Sort keys that put PENDING nodes in preorder: by first row, and then by depth."""
    return np.asarray(nodes["start"] << 32 | nodes["depth"])
