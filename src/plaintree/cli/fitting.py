"""The commands that grow a tree or change one."""

from functools import partial
from typing import Literal, TypeAlias

from typer import Option

import plaintree
from plaintree.cli.files import FileOptions, check_output
from plaintree.cli.options import MODEL, TABLE, option, output_option, refuse, typed
from plaintree.cli.terminal import notice, say
from plaintree.errors import ParameterError, PlaintreeError, require
from plaintree.model.criteria import CRITERIA

Task: TypeAlias = Literal["classification", "regression"]
Criterion: TypeAlias = Literal[tuple(CRITERIA)]  # type: ignore[valid-type]
Prune: TypeAlias = Literal["cv", "1se", "none"]

_TASK = Option(None, help="By default, the target decides.")
_CRITERION = Option(None, help="How a split is scored. By default, gini or squared_error.")
_PRUNE = Option(
    None,
    help="The size that cross-validates best (the default), the smallest within one standard "
    "error of that, or the full tree.",
)
_IGNORE = option("COLUMN", "Leave this column out. Repeatable.")
_CATEGORICAL = option("COLUMN", "Read this column as categories. Repeatable.")
_TIME = option("COLUMN", "Score on later rows by this column. Repeat for its parts.")
_GROUPS = option("COLUMN", "Hold out together the rows that share this column's value.")
_MAX_LEAVES = option("N", "The most leaves.", min=2)
_POSITIVE = option("CLASS", "The class of interest. By default, the rarer of two.")
_COSTS = option(
    "CLASS=COST",
    "The cost of missing this class, where any other error costs 1. TRUE:PREDICTED=COST "
    "prices one kind of error. Repeatable.",
)
_CUTOFF = option("P", "Predict the class of interest from this probability up.")
_FIRST = option("COLUMN", "Split on this column first. Repeat for the next level.")
_MONOTONIC = option(
    "COLUMN=1|-1", "As this column rises, the prediction never falls (1) or rises (-1). Repeatable."
)
_TARGET_HELP = "The column to predict, by name or by position from 1."


def fit(
    reading: FileOptions,
    file: str = TABLE,
    target: str = option("COLUMN", _TARGET_HELP, default=...),
    output: str | None = output_option("MODEL", "Save the model, as .json or .json.gz."),
    task: Task | None = _TASK,
    ignore: list[str] | None = _IGNORE,
    categorical: list[str] | None = _CATEGORICAL,
    time: list[str] | None = _TIME,
    no_time: bool = Option(False, "--no-time", help="Do not look for a time column."),
    groups: str | None = _GROUPS,
    no_groups: bool = Option(False, "--no-groups", help="Do not look for groups."),
    positive: str | None = _POSITIVE,
    costs: list[str] | None = _COSTS,
    cutoff: float | None = _CUTOFF,
    weights: str | None = option("COLUMN", "A column of row weights."),
    exposure: str | None = option("COLUMN", "Time at risk: predict the target's rate."),
    event: str | None = option("COLUMN", "Whether the target, a time, ended in the event."),
    first: list[str] | None = _FIRST,
    monotonic: list[str] | None = _MONOTONIC,
    max_depth: int | None = option("N", "The most questions on the way to a leaf.", min=1),
    max_leaves: int | None = _MAX_LEAVES,
    min_leaf: int | None = option("N", "The fewest rows in a leaf. Usually 5.", min=1),
    prune: Prune | None = _PRUNE,
    search: Literal["greedy", "thorough"] | None = Option(
        None, help="thorough takes longer to find a better tree of the same size."
    ),
    criterion: Criterion | None = _CRITERION,
    kind: Literal["tree", "sum", "forest"] | None = Option(
        None, help="One tree (the default), small trees that add up, or a random forest."
    ),
    max_splits: int | None = option("N", "The most splits in a sum. By default, 32.", min=1),
    trees: int | None = option("N", "Grow a random forest of this many trees.", min=1),
    seed: int | None = option("N", "Draw other folds, or another forest.", min=0, max=2**32 - 1),
    cluster: str | None = option(
        "local|ADDRESS",
        "For a table larger than memory: start Dask workers here, or use a scheduler's.",
    ),
) -> None:
    """Grow a tree from a table, and print it with its expected score."""
    # The options have the names of `fit`'s keywords.
    settings = dict(locals(), random_state=seed, costs=_read_costs(costs))
    settings["monotonic"] = _pairs("monotonic", monotonic, "COLUMN=1 or COLUMN=-1")
    del settings["reading"], settings["file"], settings["output"], settings["seed"]
    check_output(output, table=file)
    for name in "time", "groups":
        if settings.pop(f"no_{name}"):
            if settings[name]:
                raise PlaintreeError(f"Give --{name} or --no-{name}, not both.")
            settings[name] = False
    model = plaintree.fit(file, **typed(**settings), **reading)
    if output:
        model.save(output)
    say(model.summary())
    if output:
        notice(f"Saved the model to {output}.")


def work(
    reading: FileOptions,
    file: str = TABLE,
    target: str | None = option("COLUMN", _TARGET_HELP),
    model: str | None = option("MODEL", "A saved tree that was grown from this file.", "--model"),
    node: int = option("N", "A number in brackets in the printed tree.", min=0, default=0),
    column: str | None = option("COLUMN", "Show its splits and their sums.", "--column"),
    task: Task | None = _TASK,
    ignore: list[str] | None = _IGNORE,
    categorical: list[str] | None = _CATEGORICAL,
    prune: Prune | None = _PRUNE,
    criterion: Criterion | None = _CRITERION,
) -> None:
    """Show the arithmetic that chose a split.

    With --target, the tree is the one that `plaintree fit` grows with the same options.
    """
    settings = typed(task=task, categorical=categorical, prune=prune, criterion=criterion)
    if model:
        refuse(typed(ignore=ignore) | settings, "is for growing a tree, not with --model.")
        fitted = plaintree.load(model)
        rows: object = reading.labelled(fitted.model_, file, target)
    elif target:
        from plaintree.table.screening import open_training_table

        columns = {"target": target, "ignore": ignore or [], "categorical": categorical or []}
        # Read once, since it may be a pipe.
        rows = table = open_training_table(file, None, task, **columns | reading)
        fitted = plaintree.fit(table, str(table.target), **settings)
        notice(*fitted.notes_)
    else:
        raise PlaintreeError("Name the column to predict with --target, or a tree with --model.")
    say(fitted.show_work(rows, node=node, column=column))


def edit(
    reading: FileOptions,
    file: str = TABLE,
    output: str = output_option("MODEL", "Where Save writes.", required=True),
    target: str | None = option("COLUMN", "The column to predict."),
    model: str | None = option("MODEL", "Start from this saved tree.", "--model"),
    task: Task | None = _TASK,
    ignore: list[str] | None = _IGNORE,
    categorical: list[str] | None = _CATEGORICAL,
    time: list[str] | None = _TIME,
    groups: str | None = _GROUPS,
    max_leaves: int | None = _MAX_LEAVES,
    browser: bool = Option(True, help="Open the page in your browser."),
) -> None:
    """Edit a tree in your browser: choose splits, move thresholds, collapse and regrow."""
    require("flask", "edit")
    from plaintree.export.model_file.saving import save
    from plaintree.model.scores import LATER_ROWS
    from plaintree.views.editor.server import serve
    from plaintree.views.editor.session import Session, call

    check_output(output, model, file)
    shared = typed(task=task, categorical=categorical, time=time, groups=groups)
    options = typed(target=target, ignore=ignore) | shared | reading
    if model:
        growing = typed(task=task, ignore=ignore, categorical=categorical, max_leaves=max_leaves)
        refuse(growing, "is for growing a tree, not with --model.")
        fitted = plaintree.load(model)
        if fitted.model_.task.is_rate:
            raise PlaintreeError("The editor takes no model with --exposure or --event.")
        whole = reading.labelled(fitted.model_, file, target)
        options = {"target": fitted.model_.schema.outputs[0].name} | shared
        score = fitted.expected_score_
        if score and score.column in whole and not (time or groups):  # test as it was tested
            options["time" if score.holds_for == LATER_ROWS else "groups"] = score.column
        parts = plaintree.hold_out(whole, **options)
        options, start = options | reading, call("plaintree.load", model)
    elif target:
        whole, parts = None, plaintree.hold_out(file, **options)
        settings = typed(target=parts[0].target, max_leaves=max_leaves) | shared
        fitted, start = plaintree.fit(parts[0], **settings), call("plaintree.fit", ..., **settings)
    else:
        raise PlaintreeError("Name the column to predict with --target, or a tree with --model.")

    notice(*fitted.model_.findings.notes)
    write = partial(save, output, attributes=vars(fitted))
    session = Session(fitted.model_, parts, whole, output, write)
    opening = f"rows, held_out, _ = {call('plaintree.hold_out', file, **options)}"
    if session.saw_held_out:
        rows = call("plaintree.read_table", file, **reading) if reading else repr(file)
        opening = f"rows = {rows}"
    session.preamble = [opening, f"model = {start}"]
    try:
        serve(session, browser, notice)
    finally:
        if session.has_unsaved_edits:
            notice("The last edits were not saved. This Python repeats them:")
            say(session.script())


def decide(
    model: str = MODEL,
    positive: str | None = _POSITIVE,
    costs: list[str] | None = _COSTS,
    cutoff: float | None = _CUTOFF,
    output: str | None = output_option("MODEL", "Save the changed model."),
) -> None:
    """Change a model's costs, cutoff or class of interest, without refitting."""
    from plaintree.learn.decision import Decision, with_decision

    check_output(output, model)
    fitted = plaintree.load(model)
    fitted.model_ = with_decision(fitted.model_, Decision(positive, _read_costs(costs), cutoff))
    if output:
        fitted.save(output)
    say(fitted.summary())
    notice(f"Saved the model to {output}." if output else "To save this model, add -o MODEL.")


def _pairs(name: str, texts: list[str] | None, example: str) -> dict[str, float] | None:
    """The NAME=NUMBER values of an option, as the dict that the library takes."""
    pairs = [text.rsplit("=", 1) for text in texts or ()]
    try:
        return {key: float(number) for key, number in pairs} or None
    except ValueError:
        raise ParameterError(f"--{name} takes {example}.") from None


_read_costs = partial(_pairs, "costs", example="a class and a number, such as --costs bad=5")
