"""Sort distinct uint64 items inside a kernel. An item packs a sort key above an index."""

from plaintree.arrays import Array
from plaintree.jit import inlined, signed, unsigned

FEW = 40
DIGIT_BITS = 11


@inlined
def sort_few(packed: Array, count: int, ordered: Array) -> None:
    """Rank sort: an item's position is the number of smaller items. It has no branches."""
    for index in range(count):
        item, smaller = packed[index], unsigned(0)
        for other in range(count):
            smaller += unsigned(packed[other] < item)
        ordered[smaller] = item


@inlined
def sort_many(packed: Array, count: int, low_bit: int, ordered: Array, starts: Array) -> None:
    """Stable least-significant-digit radix sort on the bits from `low_bit` up."""
    # Digits in which no two items differ are skipped.
    varying = unsigned(0)
    for index in range(count):
        varying |= packed[index] ^ packed[0]
    digit_bits = 5
    while digit_bits < DIGIT_BITS and 1 << digit_bits < count:
        digit_bits += 1
    mask = unsigned((1 << digit_bits) - 1)
    source, target, in_place = packed, ordered, True
    for bit in range(low_bit, 64, digit_bits):
        shift = unsigned(bit)
        if not varying >> shift & mask:
            continue
        for digit in range(1 << digit_bits):
            starts[digit] = 0
        for index in range(count):
            starts[source[index] >> shift & mask] += 1
        total = 0
        for digit in range(1 << digit_bits):
            starts[digit], total = total, total + signed(starts[digit])
        for index in range(count):
            item = source[index]
            pos = starts[item >> shift & mask]
            starts[item >> shift & mask], target[pos] = pos + 1, item
        source, target, in_place = target, source, not in_place
    for index in range(count if in_place else 0):
        ordered[index] = packed[index]


@inlined
def sort(packed: Array, count: int, low_bit: int, ordered: Array, starts: Array) -> None:
    """Sort the first `count` items of `packed` into `ordered`.

    packed: uint64, overwritten. Items that are equal from `low_bit` up must already be in order.
    ordered: uint64, with room for `count` items
    starts: uint32 (2**DIGIT_BITS,), scratch
    """
    if count <= FEW:
        sort_few(packed, count, ordered)
    else:
        sort_many(packed, count, signed(low_bit), ordered, starts)
