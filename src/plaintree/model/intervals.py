"""How far a share seen in some rows may be from the true one."""

import numpy as np

from plaintree.arrays import Array, Floats

Z_95 = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


def wilson(shares: Floats, rows: Array) -> tuple[Floats, Floats]:
    """The 95% Wilson interval of each share, seen in that many rows."""
    pull = Z_95**2 / rows
    centre = (shares + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return np.where(shares > 0, centre - reach, 0), np.where(shares < 1, centre + reach, 1)
