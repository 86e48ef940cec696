"""One thread's preallocated memory for the split search, and the packed form of an entry."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.sorting import DIGIT_BITS
from plaintree.jit import inlined, record_dtype, struct, unsigned

TIE_TOLERANCE = 1e-10  # cuts tie if their costs differ by less than this share of the node's
MOST_BINS = 4096
BATCH = 16  # columns whose bins are filled in one pass
MOST_LEVELS_TRIED_IN_FULL = 11  # ten levels, and missing

# The search of one node: its constraints, and the best cut so far.
SEARCH = record_dtype(
    min_rows=np.int64,
    min_weight=np.float64,
    min_value=np.float64,  # monotonic constraints keep predictions between these two
    max_value=np.float64,
    constraint=np.int64,  # of the current column: 1, -1 or 0
    tolerance=np.float64,
    cost=np.float64,
    column=np.int64,  # -1 until there is a cut
    cut=np.int64,  # the highest key that goes left
    threshold=np.float64,  # of that cut, if it was drawn at random
    drawn_cut=np.int64,  # for the current column
    drawn_threshold=np.float64,
    left_weight=np.float64,
    right_weight=np.float64,
    middle=np.float64,  # the midpoint of the two sides' predictions
    n_levels=np.int64,  # in `chosen_levels`
    monotonic=np.bool_,
    met_missing=np.bool_,
    missing_left=np.bool_,
    blocked=np.bool_,  # a limit has ruled out a better cut
)

BIN_FLAG = 2**31  # marks an entry as a bin; see `entry`


@struct
class Workspace(NamedTuple):
    """Every array that the splitter writes. It is allocated once, since kernels cannot allocate."""

    search: Array  # one SEARCH record
    keys: Array  # uint32 (capacity,): the current column's keys, by position in the node
    entries: Array  # uint64: rows and bins in scanning order; see `entry`
    scratch: Array  # uint64: input to sorts; shares its memory with `after`
    bin_ids: Array  # uint32: the bins of `keys`; also shares it
    after: Floats  # (n_entries, 2): the `Side` to the right of each entry
    predictions: Floats  # (n_entries,): those sides' values, under monotonic constraints
    vector: Floats  # the criterion's running statistics for one side
    bins: Floats  # flat (n_bins * width): one column's histogram, and then the batch's
    bin_rows: Array  # uint32 (n_bins,): row counts, kept only if `min_rows` is above 1
    batch: Array  # int64 (BATCH,): the next columns to search
    first_bins: Array  # int64 (BATCH,): each one's first bin in `bins`, or -1
    chosen: Array  # int64 (BATCH,): the positions in the batch of those that have bins
    lower_bounds: Floats  # (n_bins,): on the cost of any cut inside each bin
    digit_starts: Array  # uint32: the radix sort's counters
    levels: Array  # uint64 (n_levels + 1,): an entry for each level in the node
    chosen_levels: Array  # uint32 (n_levels + 1,): the best split's levels, left ones first
    level_positions: Array  # uint32 (n_levels + 1,): maps a level to its new key
    vectors: Floats  # (subset size, width): a `vector` for each size of subset

    @staticmethod
    def of(
        capacity: int, n_levels: int, vector: Floats, width: int, monotonic: bool
    ) -> "Workspace":
        n_bins = max(min(MOST_BINS, 4 * capacity + 64), n_levels) + 3
        length = max(capacity + n_bins, 2**MOST_LEVELS_TRIED_IN_FULL if n_levels else 0)
        after = np.empty((length, 2))
        return Workspace(
            search=np.zeros(1, SEARCH),
            keys=np.empty(capacity, np.uint32),
            entries=np.empty(length, np.uint64),
            scratch=after.reshape(-1).view(np.uint64),
            bin_ids=after.reshape(-1).view(np.uint32),
            after=after,
            predictions=np.empty(length if monotonic else 0),
            vector=vector,
            bins=np.empty(n_bins * width + BATCH * min(2**8 * width, capacity)),
            bin_rows=np.empty(n_bins, np.uint32),
            batch=np.empty(BATCH, np.int64),
            first_bins=np.empty(BATCH, np.int64),
            chosen=np.empty(BATCH, np.int64),
            lower_bounds=np.empty(n_bins),
            digit_starts=np.empty(2**DIGIT_BITS, np.uint32),
            levels=np.empty(n_levels + 1, np.uint64),
            chosen_levels=np.empty(n_levels + 1, np.uint32),
            level_positions=np.empty(n_levels + 1, np.uint32),
            vectors=np.empty((MOST_LEVELS_TRIED_IN_FULL + 1, width)),
        )


@inlined
def entry(key: int, item: int) -> int:
    """Pack a key into the high 32 bits, and a row's position or `BIN_FLAG | bin` into the low."""
    return unsigned(key) << unsigned(32) | unsigned(item)


@inlined
def key_of(packed: int) -> int:
    return packed >> unsigned(32)


@inlined
def index_of(packed: int) -> int:
    """A row's position, or a bin's number."""
    return packed & unsigned(BIN_FLAG - 1)


@inlined
def is_bin(packed: int) -> bool:
    return packed & unsigned(BIN_FLAG) != 0
