"""Plain axes for every chart, and the charts of a model's columns, size, errors and splits."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from plaintree.errors import DataError, NoSizeCurveError, PlaintreeError
from plaintree.inspect.effects import effect_grid, partial_dependence
from plaintree.inspect.evaluation import ClassResults, NumberResults, TargetResults
from plaintree.model.model import Findings, Model
from plaintree.phrases import counted
from plaintree.table.schema import Column, Kind, column_indices
from plaintree.table.table import Table
from plaintree.views.numerals import percent, rounded
from plaintree.views.picture import palette
from plaintree.views.picture.figure import POINTS_PER_PIXEL, Picture, finish, house_style
from plaintree.views.picture.typography import NBSP, Style, font_for, wrap
from plaintree.views.summary import column_shares, importance_meaning, scope
from plaintree.views.wording import cell, label, outcome_words, visible
from plaintree.views.work.arithmetic import Arithmetic

Bars = Sequence[tuple[str, float, str]]  # the name, length and caption of each

BLUE, GOLD = palette.CLASSES[:2]

_WIDTH, _HEIGHT, _NARROW = 680, 360, 360
_MARKERS = "osD^v"
_MARGIN = 0.11  # inches
_TITLE = Style(15, bold=True)
_LABEL = Style(12.5)
_MOST_BARS = 15
_MOST_POINTS = 4000
_MOST_GROUPINGS = 10
_CURVES = {  # by whether missing values go left
    None: ("each threshold", BLUE, "-"),
    False: ("missing values on the high side", BLUE, "-"),
    True: ("missing values on the low side", palette.CLASSES[2], "--"),
}


@contextmanager
def _chart(
    ax: Axes | None, title: str, across: str, up: str = "", height: float = _HEIGHT
) -> Iterator[Axes]:
    """Plain axes with these labels: the user's, or those of a new picture.

    If several things with a label are drawn on them, they get a legend.
    """
    with house_style():
        bold = _font(title, _TITLE)
        if ax is None:
            picture = Picture.of_size(_WIDTH, height)
            picture.set_layout_engine("constrained", w_pad=_MARGIN, h_pad=_MARGIN)
            picture.suptitle(_lines(title, _WIDTH - 30, _TITLE), x=0.016, ha="left", **bold)
            ax = picture.add_subplot()
        else:
            ax.set_title(_lines(title, 0.9 * ax.bbox.width, _TITLE), loc="left", **bold)
        ax.set_xlabel(_lines(across, min(380, ax.bbox.width)), **_font(across))
        ax.set_ylabel(_lines(up, 240), **_font(up))
        ax.spines[["top", "right", "left"]].set_visible(False)
        ax.spines["bottom"].set_color(palette.OUTLINE)
        ax.tick_params(color=palette.OUTLINE, labelcolor=palette.MUTED, labelsize=9, left=False)
        ax.tick_params(labelfontfamily=font_for("")["fontproperties"].get_family()[0])
        ax.grid(axis="y" if up else "x", color=palette.RULE)
        ax.set_axisbelow(True)
        yield ax
        if len(labels := ax.get_legend_handles_labels()[1]) > 1:
            _add_legend(ax, labels)


def narrow_axes() -> Axes:
    """Axes in a picture that a phone can show at full size."""
    with house_style():
        return Picture.of_size(_NARROW, _HEIGHT, "constrained").add_subplot()


def _font(text: str, style: Style = _LABEL) -> dict[str, Any]:
    size = style.size * POINTS_PER_PIXEL
    return font_for(text.replace("\n", ""), style.bold) | {"fontsize": size, "color": style.colour}


def _lines(text: str, width: float, style: Style = _LABEL) -> str:
    return "\n".join(line for line, _ in wrap(text, style, width))


def _add_legend(ax: Axes, labels: list[str]) -> None:
    """Under the axes, where it covers nothing."""
    drop = 36 + 12 * ax.get_xlabel().count("\n")
    # Long names of rows push the axes, and so the legend, to the right.
    letters = len("".join(labels)) + max(len(name.get_text()) for name in ax.get_yticklabels())
    legend = ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-drop, units="points"),
        ncols=len(labels) if letters < ax.figure.bbox.width / 8 else 1,
        frameon=False,
        borderaxespad=0,
    )
    for text in legend.get_texts():
        text.set(text=_lines(text.get_text(), 520), **_font(text.get_text()))


@contextmanager
def _rows_chart(ax: Axes | None, title: str, across: str, names: Sequence[str]) -> Iterator[Axes]:
    """A `_chart` with a named row for each of these, from the top down."""
    names = [_lines(name, 280) for name in names]
    pitch = 10 + _LABEL.line_height * max(name.count("\n") + 1 for name in names)
    with _chart(ax, title, across, height=155 + pitch * len(names)) as ax:
        ax.set_yticks(range(len(names)), names, **_font("".join(names)))
        ax.set_ylim(len(names) - 0.4, -0.6)
        yield ax


def _bars(ax: Axes | None, title: str, across: str, rows: Bars, marked: int | None = None) -> Axes:
    """The bar at `marked` stands out."""
    names, lengths, captions = zip(*rows, strict=True)
    with _rows_chart(ax, title, across, names) as ax:
        colours = [GOLD if index == marked else BLUE for index in range(len(rows))]
        drawn = ax.barh(range(len(rows)), lengths, 0.6, color=colours)
        ax.bar_label(drawn, captions, padding=4, **_font("".join(captions)))
        ax.set_xlim(0, (1.12 if marked is None else 1.4) * max(lengths) or 1)
    return ax


def importances(model: Model, path: Any, ax: Axes | None) -> Figure:
    """The columns by their shares of the importance."""
    if not (used := column_shares(model)):
        raise PlaintreeError("No split of this model removes impurity, so no column matters.")
    rows = used if len(used) <= _MOST_BARS + 1 else used[:_MOST_BARS]
    if rest := [share for _, share in used[len(rows) :]]:
        rows.append((f"{len(rest):,} other columns together", sum(rest)))
    title = "The columns that matter"
    if unused := len(model.schema.columns) - len(used):
        title += f" ({counted(unused, 'other')} unused)"
    labelled = [(name, share, percent(share)) for name, share in rows]
    ax = _bars(ax, title, importance_meaning(model), labelled)
    ax.xaxis.set_major_formatter(_percentage)
    return finish(ax, path)


def size_curve(findings: Findings, leaves: int, path: Any, ax: Axes | None) -> Figure:
    """The held-out score of each size, with a tree of so many `leaves` marked."""
    if not findings.size_curve or findings.score is None:
        raise NoSizeCurveError
    sizes, scores, errors = np.array([size[:3] for size in findings.size_curve]).T
    metric = visible(findings.score.metric)
    title = f"How trees of each size score on {scope(findings.score)}"
    with _chart(ax, title, "leaves", f"{metric}, held out") as ax:
        band, low, high = palette.tint(BLUE, 0.18), scores - errors, scores + errors
        ax.fill_between(sizes, low, high, color=band, lw=0, label="± 1 standard error")
        ax.plot(sizes, scores, color=BLUE, marker="o" if len(sizes) < 40 else "", ms=3)
        name = f"this tree: {counted(leaves, 'leaf', 'leaves')}"
        ax.axvline(leaves, color=palette.INK, lw=1, ls="--", label=name)
        if leaves <= sizes.max():
            _mark(ax, leaves, np.interp(leaves, sizes, scores))
        if (most := max(leaves, sizes.max())) > 20:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 5000 else (1,)))
            ax.xaxis.set_minor_locator(NullLocator())
        else:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        if metric == "accuracy":
            ax.yaxis.set_major_formatter(_percentage)
    return finish(ax, path)


def effect(
    model: Model, name: str | int, table: Table | None, path: Any, ax: Axes | None
) -> Figure:
    """For the first target. Without a class of interest, the classes that move most are drawn."""
    (index,), target = column_indices(model.schema.columns, [name]), model.schema.outputs[0]
    column, grid = model.schema.columns[index], effect_grid(model, index)
    values = grid if column.is_categorical else grid[:-1] / 2 + grid[1:] / 2
    values = np.append(values, [np.nan] * column.has_missing)
    means = partial_dependence(model, index, values, table)
    subject, series = visible(target.quantity), {0: f"predicted {visible(target.quantity)}"}
    if target.classes is not None:
        moving = np.argsort(-np.ptp(means[:, : len(target.classes)], axis=0))[: len(_MARKERS)]
        parts = sorted(moving.tolist()) if model.positive is None else [model.positive]
        series = {part: label(target.classes[part]) for part in parts}
        subject = f"chance of {f'each {subject}' if parts[1:] else series[parts[0]]}"
    # matplotlib leaves out of a legend any label that starts with an underscore.
    series = {part: NBSP * text.startswith("_") + text for part, text in series.items()}
    name, scale = visible(column.name), f"predicted {subject}"
    title = f"How the average {scale} changes with {name}"
    if column.is_categorical:
        title += f" ({len(grid)} of {len(column.levels):,})" * (len(grid) < len(column.levels))
        order = np.argsort(-means[:, min(series)], kind="stable")
        with _rows_chart(ax, title, scale, [cell(column, level) for level in values[order]]) as ax:
            for part, colour, marker in zip(series, palette.CLASSES, _MARKERS, strict=False):
                ax.plot(means[order, part], range(len(order)), marker, c=colour, label=series[part])
            _label_ticks(ax.xaxis, as_shares=model.task.has_classes)
        return finish(ax, path)
    with _chart(ax, title, name, scale) as ax:
        edges = _column_axis(ax, column, grid)
        for (part, text), colour in zip(series.items(), palette.CLASSES, strict=False):
            steps = means[: len(edges) - 1, part]
            ax.stairs(steps, edges, baseline=None, ec=colour, lw=2, label=text)
            if column.has_missing:
                text = f"if {name} is missing" * (part == max(series))
                ax.axhline(means[-1, part], color=colour, lw=1, ls="--", label=text)
        _label_ticks(ax.yaxis, as_shares=model.task.has_classes)
    return finish(ax, path)


def gains(model: Model, result: TargetResults, path: Any, ax: Axes | None) -> Figure:
    """The share of the events in each top share of the rows."""
    (estimate, whole, _), by = outcome_words(model), " by exposure" * model.task.is_rate
    if result.gains is None:
        raise DataError("There is no gains chart: a target is negative, or no row has the event.")
    shares, (top, captured, _) = np.linspace(0, 1, 101), result.gains.row(0)
    title = f"The top {percent(top)} of rows{by} hold {percent(captured)} of the {whole}"
    across = f"rows{by}, from the highest predicted {estimate}"
    with _chart(ax, title, across, f"share of the {whole}") as ax:
        ax.plot(shares, result.captured(shares), color=BLUE, lw=2, label="this model")
        ax.plot([0, 1], [0, 1], color=palette.MUTED, lw=1, ls="--", label="rows in random order")
        _mark(ax, top, captured)
        _label_ticks(ax.xaxis, ax.yaxis, as_shares=True)
    return finish(ax, path)


def calibration(model: Model, result: TargetResults, path: Any, ax: Axes | None) -> Figure:
    """The actual against the predicted, in groups of rows."""
    estimate = outcome_words(model)[0]
    _, predicted, actual = points = result.calibration.to_numpy().T
    title, ends = "What was predicted, and what happened", [points[1:].min(), points[1:].max()]
    with _chart(ax, title, f"predicted {estimate}", f"actual {estimate}") as ax:
        ax.plot(ends, ends, color=palette.MUTED, lw=1, ls="--", label="exactly as predicted")
        ax.plot(predicted, actual, "o", color=BLUE, label="a group of rows")
        _label_ticks(ax.xaxis, ax.yaxis, as_shares=isinstance(result, ClassResults))
    return finish(ax, path)


def residual_charts(name: str, result: NumberResults) -> Iterator[Axes]:
    """A histogram of the residuals and, given rows enough, their range at each prediction."""
    counts, edges = result.residual_histogram()
    across = f"actual − predicted {name} (the outer bars hold all beyond them)"
    with _chart(narrow_axes(), "How far off the predictions are", across, "rows") as ax:
        ax.bar(edges[:-1], counts, np.diff(edges), align="edge", fc=BLUE, ec=palette.PAPER, lw=0.5)
        _label_ticks(ax.xaxis, ax.yaxis)
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    yield ax
    centres, low, middle, high = result.residuals_by_prediction().T
    if len(centres) > 1:
        title = "Where they are off"
        with _chart(narrow_axes(), title, f"predicted {name}", "actual − predicted") as ax:
            ax.axhline(0, color=palette.INK, lw=1)
            ax.vlines(centres, low, high, palette.tint(BLUE, 0.35), lw=5, label="8 rows in 10")
            ax.plot(centres, middle, "o", color=BLUE, ms=5, label="the median of a group of rows")
            _label_ticks(ax.xaxis, ax.yaxis)
        yield ax


def _percentage(share: float, _: float) -> str:
    return f"{rounded(100 * share)}%"


def _label_ticks(*axes: Axis, as_shares: bool = False) -> None:
    """Percentages or numbers without exponents, and so few that they cannot touch."""
    for axis in axes:
        most = 3 if axis is axis.axes.xaxis and axis.axes.bbox.width < _NARROW else 6
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_percentage if as_shares else lambda value, _: rounded(value, 12))


def _column_axis(ax: Axes, column: Column, cells: Any) -> Any:
    """Set the horizontal ticks in a column's units. Returns the places of these cells there."""
    if column.kind in (Kind.DATE, Kind.DATETIME):
        return np.asarray(cells).astype(np.int64).astype("datetime64[us]")
    _label_ticks(ax.xaxis)
    if column.kind is Kind.DURATION:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 1.8, 3.6, 4.32, 6, 8.64, 10]))
        ax.xaxis.set_major_formatter(lambda tick, _: cell(column, round(tick)))
    return cells


def _mark(ax: Axes, x: Any, y: float, label: str = "") -> None:
    ax.plot(x, y, "o", ms=9, color=GOLD, markeredgecolor=palette.INK, label=label, zorder=3)


def cuts(sums: Arithmetic, index: int | None, path: Any, ax: Axes | None) -> Figure:
    """Chart the column at `index`, or else the column that the node splits on."""
    rows, node = sums.rows, sums.rows.node
    if index is None:
        if rows.split is None:
            raise PlaintreeError(f"Node {node} is a leaf. Name a `column` in `show_work` to plot.")
        index = rows.split.column
    column = rows.model.schema.columns[index]
    found, name = rows.candidates(index, with_totals=False), visible(column.name)
    if not len(found):
        alike = f"The rows of node {node} do not differ in {name}."
        raise PlaintreeError(f"{alike} Plot another column.")
    impurities, measure = found.sides.weighted, f"weighted {sums.impurity_name}"
    best = int(impurities.argmin()) if found.chosen is None else found.chosen
    verdict = "lowest" if found.chosen is None else "chosen"
    title = f"Splitting node {node} on {name}: lower is better"
    if column.is_categorical:
        lowest = np.argsort(impurities, kind="stable")[:_MOST_GROUPINGS].tolist()
        shown = list(dict.fromkeys([*lowest, best]))
        labelled = []
        for each in shown:
            grouping = sums.side(found.cut(each), 0).removeprefix(f"{name} is ")
            caption = sums.decimal(impurities[each]) + f", {verdict}" * (each == best)
            labelled.append((grouping, impurities[each], caption))
        labelled.append(("no split", rows.impurity, sums.decimal(rows.impurity)))
        return finish(_bars(ax, title, measure, labelled, shown.index(best)), path)

    with _chart(ax, title, f"threshold on {name}" + f"{NBSP}(UTC)" * column.zoned, measure) as ax:
        ax.axhline(rows.impurity, color=palette.MUTED, lw=1, ls=":", label="no split")
        step = len(found) // _MOST_POINTS | 1  # odd, since the routes of missing values alternate
        sample = {*range(0, len(found), step), best, len(found) - 1}
        spelled = [(found.cut(each), impurities[each]) for each in sample]
        for side, (text, colour, dashes) in _CURVES.items():
            points = [(cut.threshold, at) for cut, at in spelled if cut.missing_left is side]
            if points := sorted(point for point in points if point[0] < math.inf):
                places, values = zip(*points, strict=True)
                looks = dashes + "o" * (len(points) < 60)
                ax.plot(_column_axis(ax, column, places), values, looks, c=colour, ms=4, label=text)
        cut = found.cut(best)
        caption = f"{verdict}: {sums.side(cut, 0)}, at {sums.decimal(impurities[best])}"
        if cut.threshold < math.inf:
            _mark(ax, _column_axis(ax, column, cut.threshold), impurities[best], caption)
        else:
            ax.axhline(impurities[best], color=GOLD, lw=2, label=caption)
    return finish(ax, path)
