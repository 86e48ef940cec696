"""The commands that make a saved model plain."""

from contextlib import suppress
from typing import Literal

from typer import Option

import plaintree
from plaintree.cli.files import FileOptions, bare_model, check_output
from plaintree.cli.options import MODEL, TABLE, TARGET, flag, option, output_option, refuse, typed
from plaintree.cli.terminal import notice, say
from plaintree.errors import PlaintreeError

_NOT_FOR_A_SUM = "is for a single tree. A sum of trees is shown whole."
_FIXED = option("COLUMN", "A column that it must keep. Repeatable.")
_ROW_HELP = "Counting from 1, the first row below the header."


def show(
    model: str = MODEL,
    rules: bool = flag("--rules", "One rule for each leaf."),
    summary: bool = flag("--summary", "What `plaintree fit` printed."),
    notes: bool = flag("--notes", "Every note on how the table was read."),
    exact: bool = flag("--exact", "Rules with every condition in full."),
    intervals: bool = flag("--intervals", "Add 95% intervals."),
    max_depth: int | None = option("N", "Fold what lies deeper.", min=0),
    max_leaves: int | None = option("N", "Fold all but the splits that matter most.", min=1),
) -> None:
    """Print a saved tree or sum, or a tree's rules. Of a forest, print the summary."""
    fitted = plaintree.load(model)
    if rules or exact:
        say(fitted.rules(exact=exact, intervals=intervals))
    elif notes:
        say("\n".join(fitted.notes_) or "There are no notes.")
    elif summary or fitted.model_.is_forest:
        say(fitted.summary())
    else:
        limits = typed(max_depth=max_depth, max_leaves=max_leaves, intervals=intervals or None)
        if fitted.model_.is_sum:
            refuse(limits, _NOT_FOR_A_SUM)
        say(fitted.to_text(**limits))


def explain(
    reading: FileOptions,
    model: str = MODEL,
    file: str = TABLE,
    row: int = option("N", _ROW_HELP, default=1),
    what_if: bool = flag("--what-if", "Add the smallest change that gives another answer."),
    to: str | None = option("ANSWER", "The class or number that it should give."),
    fixed: list[str] | None = _FIXED,
) -> None:
    """Say why a row gets its answer."""
    fitted = plaintree.load(model)
    case = reading.row(fitted.model_, file, row)
    results: list[object] = [fitted.explain(case)]
    if what_if or to is not None or fixed:
        wanted: str | float | None = to
        if to is not None and not fitted.model_.task.has_classes:
            with suppress(ValueError):  # `what_if` says what it takes
                wanted = float(to)
        results.append(fitted.what_if(case, wanted, fixed))
    say("\n\n".join([f"Row {row:,} of {file}", *map(str, results)]))


def plot(
    reading: FileOptions,
    model: str = MODEL,
    output: str = output_option("FILE", "An .svg, .png or .pdf file.", required=True),
    chart: Literal["tree", "importances", "sizes"] = Option(
        "tree", help="The tree, how much each column matters, or the score of each size of tree."
    ),
    effect: str | None = option("COLUMN", "Chart how the prediction changes with it."),
    data: str | None = option("FILE", "Rows for --effect, or with a --row to highlight."),
    row: int | None = option("N", _ROW_HELP),
    max_leaves: int | None = option(
        "N", "Show the best subtree of this size. By default, 12.", min=2
    ),
    max_depth: int | None = option("N", "Fold what lies deeper.", min=1),
    intervals: bool | None = flag("--intervals", "Show each leaf's 95% interval.", None),
    impurity: bool | None = flag("--impurity", "Show each node's impurity.", None),
    node_ids: bool | None = flag("--node-ids", "Show the numbers that `work --node` takes.", None),
    title: str | None = option("TEXT", "In place of the usual one."),
) -> None:
    """Draw a saved tree, or a chart about a model."""
    check_output(output, model, data)
    if row is not None and not data:
        raise PlaintreeError("--row needs the table that holds it: add --data FILE.")
    looks = typed(max_leaves=max_leaves, max_depth=max_depth, intervals=intervals)
    looks |= typed(impurity=impurity, node_ids=node_ids, title=title)
    if effect and (looks or row or chart != "tree"):
        raise PlaintreeError("--effect draws a chart of its own, and takes only --data.")
    if chart != "tree":
        refuse(looks | typed(data=data), f"is for drawing the tree, not for --chart {chart}.")
    from plaintree.learn.labelled import read_features
    from plaintree.views.picture import charts
    from plaintree.views.picture.diagram import PlotOptions
    from plaintree.views.picture.figure import finish
    from plaintree.views.picture.scorecard import plot_scorecard
    from plaintree.views.picture.tree import plot_tree

    fitted = bare_model(model)  # an estimator takes as long to import as the picture to draw
    if effect:
        table = read_features(fitted, reading.rows(fitted, data)) if data else None
        charts.effect(fitted, effect, table, output, None)
    elif chart == "importances":
        charts.importances(fitted, output, None)
    elif chart == "sizes":
        charts.size_curve(fitted.findings, fitted.tree.n_leaves, output, None)
    elif fitted.is_sum:
        looks.pop("title", None)
        refuse(looks | typed(data=data), _NOT_FOR_A_SUM)
        finish(plot_scorecard(fitted, title, None), output)
    else:
        case = reading.row(fitted, data, 1 if row is None else row) if data else None
        plot_tree(fitted, PlotOptions(**looks), output, case)
    notice(f"Wrote {output}.")


def report(
    reading: FileOptions,
    model: str = MODEL,
    file: str = TABLE,
    output: str = output_option("FILE", "An .html file.", required=True),
    target: str | None = TARGET,
) -> None:
    """Write one self-contained web page about a model."""
    check_output(output, model, file)
    fitted = plaintree.load(model)
    fitted.report(reading.labelled(fitted.model_, file, target), path=output)
    notice(f"Wrote {output}.")
