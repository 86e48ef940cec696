"""Charts of a numeric target's errors, in which no mark is a single row's."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from plaintree.arrays import Floats
from plaintree.views.picture import palette
from plaintree.views.picture.charts import BLUE, add_legend, chart, tick_label

_MOST_GROUPS, _FEWEST_IN_A_GROUP = 20, 10


def residuals_chart(name: str, truth: Floats, said: Floats) -> Axes:
    """A histogram, with the farthest hundredth on either side counted in its outer bars."""
    misses = truth - said
    low, high = np.quantile(misses, [0.01, 0.99], method="nearest")
    reach = max(-low, high) or np.abs(misses).max() or 1
    across = f"actual − predicted {name} (the outer bars hold all beyond them)"
    with chart(None, "How far off the predictions are", across, "rows") as ax:
        n_bins = int(np.clip(len(misses) ** 0.5, 5, 41)) | 1
        counts, edges = np.histogram(np.clip(misses, -reach, reach), n_bins, (-reach, reach))
        ax.bar(
            edges[:-1], counts, np.diff(edges), align="edge", color=BLUE, ec=palette.PAPER, lw=0.5
        )
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        _label_ticks(ax)
    return ax


def calibration_chart(name: str, truth: Floats, said: Floats) -> Axes | None:
    """Residuals by prediction. Rows are pooled, so that no point is one person's."""
    n_groups = min(_MOST_GROUPS, len(truth) // _FEWEST_IN_A_GROUP)
    order = np.argsort(said, kind="stable")
    wanted = said[order][len(said) * np.arange(1, n_groups) // max(1, n_groups)]
    cuts = [0]
    for cut in np.searchsorted(said[order], wanted).tolist():
        if min(cut - cuts[-1], len(said) - cut) >= _FEWEST_IN_A_GROUP:
            cuts.append(cut)
    if len(cuts) < 2:
        return None
    groups = np.split(order, cuts[1:])
    centres = [said[group].mean() for group in groups]
    low, middle, high = np.transpose(
        [np.quantile(truth[g] - said[g], [0.1, 0.5, 0.9]) for g in groups]
    )
    with chart(None, "Where they are off", f"predicted {name}", "actual − predicted") as ax:
        ax.axhline(0, color=palette.INK, lw=1)
        ax.vlines(centres, low, high, palette.tint(BLUE, 0.35), lw=5, label="8 rows in 10")
        ax.plot(centres, middle, "o", color=BLUE, ms=5, label="the median of a group of rows")
        _label_ticks(ax)
        add_legend(ax)
    return ax


def _label_ticks(ax: Axes) -> None:
    """In full, as the page's other numbers are, and so few that they cannot touch."""
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(tick_label)
    ax.yaxis.set_major_formatter(tick_label)
