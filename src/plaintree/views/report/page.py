"""Gather the report's parts, and fill in the page."""

import math
import os
import re
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import plaintree
from plaintree import progress
from plaintree.arrays import Array
from plaintree.atomic import replacing
from plaintree.errors import DataError, PlaintreeError
from plaintree.inspect.drift import overlap
from plaintree.inspect.evaluation import NumberResults, expected_cost, leads_with_auc
from plaintree.inspect.resampling import FOREST_SIZE, SplitAudit, Stability, compare, small_tree
from plaintree.learn.labelled import Labelled
from plaintree.learn.sizing import cut_back
from plaintree.model.conditions import Condition, Interval
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.schema import Column, Kind
from plaintree.threads import thread_count
from plaintree.views import summary
from plaintree.views.display import Grid
from plaintree.views.evaluation import Evaluation, segments, segments_table
from plaintree.views.nodes import EventText, node_texts, output_index, target_names
from plaintree.views.numerals import number, percent, rounded, threshold
from plaintree.views.picture import charts
from plaintree.views.picture.diagram import MAX_LEAVES, Diagram, PlotOptions, split_text
from plaintree.views.picture.scorecard import plot_scorecard
from plaintree.views.picture.tree import plot_tree
from plaintree.views.report.explorer import explorer_data
from plaintree.views.text import Rules, default_route
from plaintree.views.wording import MISSING, brief, class_labels, class_noun, visible

_MOST_RULES = 1000
_MOST_GROUPS = 12  # a larger tree's groups and segments are those of its best subtree
_MOST_CLASSES = 30  # in a confusion matrix

# The editor's templates include some of the report's.
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("plaintree.views", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
TEMPLATES.filters |= {"figures": summary.Figures, "percent": percent, "counted": counted}
_GROUPS = 3  # named on the first screen, at each end


class Report:
    """A web page about a model. `html` is all of it."""

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to an .html file."""
        check_name(path)
        with replacing(path) as draft:
            draft.write_text(self.html, "utf-8")

    def __str__(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"<Report of {len(self.html) // 1000:,} kB: call save('report.html') to write it>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Report" sandbox="allow-scripts" srcdoc="{escape(self.html)}" '
            'style="width:100%;height:720px;border:0"></iframe>'
        )


def check_name(path: str | os.PathLike[str]) -> None:
    """Refuse a name that no browser opens, which may be that of the user's data or model."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise PlaintreeError(f"A report's name must end in .html, and {str(path)!r} does not.")


def write_report(
    model: Model, given: Labelled, title: str | None, output: str | int, n_jobs: int | None
) -> Report:
    known = given.learnable(model.schema.class_counts).class_weighted(model)
    options, threads = PlotOptions(title=title, output=output), thread_count(n_jobs)
    if not given.table.n_rows:
        raise DataError("There are no rows with a target to report on.")
    output_index(model, options.output)
    evaluation = Evaluation(model, given.table, given.targets, _MOST_CLASSES)
    found = overlap(model, known, threads)
    small = model if model.is_ensemble else cut_back(model, _MOST_GROUPS)
    grouped = small_tree(model, known, 8, threads) if model.is_ensemble else small
    frame = segments(small, None if found == "same" and not model.is_ensemble else given)
    parts: dict[str, Any] = {
        "title": f"What predicts {target_names(model)}" if title is None else visible(title),
        "version": plaintree.__version__,
        "model": model,
        "small": small,
        "summary": summary.Sentences(model),
        "beats_guessing": summary.beats_guessing(model),
        "tiles": list(_tiles(model)),
        "groups": _groups(grouped),
        "importances": summary.column_shares(model),
        "importance_meaning": summary.importance_meaning(model),
        "rows": counted(given.table.n_rows, "row"),
        "overlap": found,
        "is_weighted": (given if model.task.is_rate else known).weights is not None,
        "segments": segments_table(small, frame.drop("node", strict=False)),
        "evaluation": evaluation.blocks(),
        "charts": [_inline(chart.figure) for chart in _charts(model, evaluation)],
        "costs": _costs(model),
        "scorecard": model.is_sum and _inline(plot_scorecard(model, None, None).figure),
    }
    if not model.is_ensemble:
        parts |= _tree_parts(model, known, options, found == "same", threads)
    progress.report("Writing the report")
    return Report(TEMPLATES.get_template("report/page.html").render(parts))


def _tree_parts(
    model: Model, rows: Labelled, options: PlotOptions, trained_on: bool, threads: int
) -> dict[str, Any]:
    diagram = Diagram(model, options._replace(max_leaves=MAX_LEAVES, curves=False))
    audit, comparison = SplitAudit(model, rows, threads), compare(model, rows, trained_on, threads)
    sizing, rules = comparison.sizing, Rules(model)
    has_curve = sizing.size_curve and sizing.score
    curve = has_curve and charts.size_curve(sizing, len(rules), None, charts.narrow_axes())
    return {
        "explorer": explorer_data(diagram, audit),
        "picture": _inline(plot_tree(model, options)),
        "rules": sorted(rules, key=lambda rule: -rule.rows)[:_MOST_RULES],
        "rule_columns": list(_rule_columns(model)),
        "route": list(default_route(model)),
        "legend": diagram.style.text.legend,
        "stability": [_stability_row(model, *each) for each in audit.top_stability().items()],
        "draws": audit.draws,
        "comparison": comparison,
        "forest_size": FOREST_SIZE,
        "size_curve": curve and _inline(curve),
    }


def _rule_columns(model: Model) -> Iterator[tuple[str, Array, Callable[[int], str]]]:
    """Each column's header, the nodes' keys for sorting, and how to word a node."""
    for text in node_texts(model):
        yield f"predicted {text.name}", text.predicted, text.prediction
        if model.task.has_classes:
            yield "share", text.rates, text.overall
        if isinstance(text, EventText):
            yield "training rows", text.events, text.overall
    rows = model.tree.n_node_samples
    yield "rows", rows, lambda node: f"{rows[node]:,}"
    yield "node", np.arange(len(rows)), str


def _costs(model: Model) -> Grid | None:
    if not model.output.costs:
        return None
    names = class_labels(model.schema.outputs[0])
    rows = [[name, *map(number, row)] for name, row in zip(names, model.output.costs, strict=True)]
    return Grid(["actual \\ predicted", *names], rows, "<" + ">" * len(names))


def _stability_row(model: Model, node: int, found: Stability) -> tuple[Any, ...]:
    """The node, its question, where 9 in 10 thresholds lie, and the columns chosen instead."""
    split, columns = model.tree.split(node), model.schema.columns
    cuts = found.thresholds[:0] if columns[split.column].ordered else found.thresholds
    ends = np.quantile(cuts, [0.05, 0.95], method="nearest").tolist() if len(cuts) else []
    span = " to ".join(dict.fromkeys(threshold(columns[split.column], cut) for cut in ends))
    others = [f"{visible(columns[index].name)} ({percent(share)})" for index, share in found.others]
    return node, found, split_text(columns[split.column], split, True).question, span, others


def _charts(model: Model, evaluation: Evaluation) -> Iterator[Axes | Figure]:
    """Gains and calibration for the first target, and the residuals of each numeric one."""
    if evaluation.calibration.height > 1:
        if evaluation.gains is not None:
            yield evaluation.plot_gains(ax=charts.narrow_axes())
        yield evaluation.plot_calibration(ax=charts.narrow_axes())
    for output, result in zip(model.schema.outputs, evaluation.results, strict=True):
        if isinstance(result, NumberResults):
            yield from charts.residual_charts(visible(output.name), result)


def _inline(figure: Any) -> Markup:
    """The figure as inline SVG. It needs no XML namespaces there, so the page holds no URL."""
    opening, rest = figure._repr_svg_().split(">", 1)
    return Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", opening) + ">" + rest)


def _tiles(model: Model) -> Iterator[tuple[str, str, str]]:
    """Each held-out figure, the most useful first, with its meaning and what guessing gets."""
    score, ranking, costs = model.findings.score, model.findings.ranking, expected_cost(model)
    if not score:
        return
    names, words = class_labels(model.schema.outputs[0]), summary.Figures(score)
    if costs:
        constant = f"Always saying {names[costs[2]]} costs {rounded(costs[1], 3)}."
        yield rounded(costs[0], 3), "is the average cost of its errors, per row", constant
    guess = summary.guess(model)
    against, share = f"{guess} gets {words.baseline}.", percent(max(score.value, 0))
    if errors := summary.typical_errors(model):
        yield errors[0], "is its typical error", f"{guess} is off by {errors[1]}."
    elif score.metric == "R²":
        yield share, "of the variation is explained", f"{guess} explains none."
    elif score.metric == "D²":
        yield share, "of a guess's error is removed (D²)", f"{guess} removes none."
    elif score.metric == "concordance":
        meaning = "of the time it picks, of two rows, the one whose event comes first"
        yield percent(score.value), meaning, "Tossing a coin gets 50%."
    elif score.metric != "accuracy":
        yield words.value, f"is its {words.metric}", against
    elif not (ranking and leads_with_auc(model)):
        yield words.value, "of its answers are right", against
    if ranking:
        name = class_noun(names[ranking.positive])
        if (captured := ranking.captured(0.1)) is not None:
            meaning = f"of all {name} rows are found by checking its top 10%"
            yield percent(captured), meaning, "Checking at random finds 10%."
        meaning = f"of the time it picks the {name} row from a mixed pair"
        yield percent(ranking.auc.value), meaning, "Tossing a coin gets 50%."


def _groups(model: Model) -> dict[str, list[tuple[str, str, list[str]]]]:
    """Under each heading, some leaves of a small tree: a figure, the rows and the conditions."""
    tree, text = model.tree, node_texts(model)[0]
    leaves = np.flatnonzero(tree.is_leaf)
    if len(leaves) == 1 or tree.n_outputs > 1:
        return {}
    if model.task.has_classes and model.positive is None:
        leaves = leaves[np.argsort(-(text.rows * text.rates)[leaves], kind="stable")]
        firsts = np.unique(text.predicted[leaves], return_index=True)[1]
        chosen = {"The main group for each answer": leaves[np.sort(firsts)][: 2 * _GROUPS]}
    else:
        values = text.rates if model.task.has_classes else text.means
        subject = f"share of {text.class_nouns[text.rated[0]]}" if text.class_nouns else text.name
        leaves = leaves[np.argsort(-values[leaves], kind="stable")]
        half = np.clip(np.sum(values[leaves] > values[0]), len(leaves) // 2 or 1, _GROUPS)
        chosen = {f"Highest {subject}": leaves[:half]}
        chosen[f"Lowest {subject}"] = leaves[half:][::-1][:_GROUPS]
    paths = {
        node: [_in_words(model.schema.columns[index], each) for index, each in path.items()]
        for node, _, path in tree.walk()
    }
    return {
        heading: [(text.observed(n), counted(text.rows[n], "row"), paths[n]) for n in nodes]
        for heading, nodes in chosen.items()
    }


def _in_words(column: Column, branch: Condition) -> str:
    """`age is over 30 and up to 49`. Missing values are named only if training had some."""
    name, words = visible(column.name), brief(column, branch, True, 4)
    if isinstance(branch, Interval) and not words.startswith(f"{name} is "):
        over = "after" if column.kind in (Kind.DATE, Kind.DATETIME) else "over"
        ends = zip((over, "up to"), (branch.low, branch.high), strict=True)
        bounds = [f"{word} {threshold(column, at)}" for word, at in ends if math.isfinite(at)]
        words = f"{name} is {' and '.join(bounds)}"
    takes_missing = branch.missing and column.has_missing and not words.endswith(MISSING)
    return words + f" (or {MISSING})" * takes_missing
