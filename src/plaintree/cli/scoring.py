"""The commands that apply a model to a table, or export it to be applied elsewhere."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from typer import Argument, Exit, Option

import plaintree
from plaintree import progress
from plaintree.atomic import replacing
from plaintree.cli.files import FileOptions, bare_model, check_output
from plaintree.cli.options import MODEL, TABLE, TARGET, option, output_option
from plaintree.cli.terminal import emit, notice, say
from plaintree.errors import PlaintreeError
from plaintree.phrases import counted, shown, some

_LEAF = Option(False, "--leaf", help="Add the number of each row's leaf, as in the printed tree.")
_INTERVAL = Option(False, "--interval", help="Add a low and a high for each row's true value.")
_COVERAGE = option("SHARE", "The share of true values that --interval covers. By default, 0.9.")
_AT = option("TIME", "For survival, the chance of lasting this long. Repeatable.")
_CHART = option("FILE", "Draw this chart: .svg, .png or .pdf.")
_SEGMENTS_FILE = "Rows with known targets. Without it, the figures are the training rows'."
_DIALECTS = "duckdb, sqlite, postgres, mysql, sqlserver, bigquery, snowflake or spark"
_LANGUAGES = {".sql": "sql", ".onnx": "onnx", ".py": "python", ".dot": "dot", ".gv": "dot"}


def predict(
    reading: FileOptions,
    model: str = MODEL,
    file: str = TABLE,
    output: str | None = output_option(
        "FILE", "A .csv, .tsv, .csv.gz or .parquet file. By default, CSV on standard output."
    ),
    leaf: bool = _LEAF,
    interval: bool = _INTERVAL,
    coverage: float | None = _COVERAGE,
    at: list[float] | None = _AT,
) -> None:
    """Add a prediction to each row of a table.

    The input's cells come out unchanged, followed by `prediction` and each class's probability.
    """
    from plaintree.export.predictions import Scored, csv_blocks, score, write_predictions
    from plaintree.model.intervals import coverage_of
    from plaintree.table.files import read_batches

    output = None if output == "-" else output
    check_output(output, model, file, is_table=True)
    fitted, covered, done = bare_model(model), coverage_of(coverage or interval), 0

    def scored() -> Iterator[Scored]:
        nonlocal done
        told: set[str] = set()
        for raw, batch in read_batches(file, fitted.schema, **reading):
            notice(*(note for note in batch.notes if note not in told))
            told.update(batch.notes)
            yield score(fitted, raw.frame, batch.frame, leaf, covered, at or ())
            done += batch.frame.height
            if output:
                progress.report("Predicting")

    if output:
        write_predictions(scored(), output)
        notice(f"Wrote {counted(done, 'row')} to {output}.")
    else:
        for block in csv_blocks(scored()):
            emit(block)


def evaluate(
    reading: FileOptions,
    model: str = MODEL,
    file: str = TABLE,
    target: str | None = TARGET,
    gains: str | None = _CHART,
    calibration: str | None = _CHART,
) -> None:
    """Score a model on rows whose true targets are known.

    Prints the scores beside those of a constant prediction, the errors, gains and calibration.
    """
    from plaintree.learn.labelled import read_answered
    from plaintree.views.evaluation import Evaluation

    fitted = bare_model(model)
    rows = read_answered(fitted, reading.labelled(fitted, file, target))
    say(result := Evaluation(fitted, rows.table, rows.targets))
    for path, draw in (gains, result.plot_gains), (calibration, result.plot_calibration):
        if path:
            check_output(path, model, file)
            draw(path)
            notice(f"Wrote {path}.")


def segments(
    reading: FileOptions,
    model: str = MODEL,
    file: str | None = Argument(None, metavar="[FILE]", help=_SEGMENTS_FILE),
    target: str | None = TARGET,
) -> None:
    """List the leaves by their rate or mean, highest first, with their lift."""
    from plaintree.learn.labelled import read_answered
    from plaintree.views.evaluation import segments, segments_table

    fitted = bare_model(model)
    rows = read_answered(fitted, reading.labelled(fitted, file, target)) if file else None
    say("\n\n".join(map(str, segments_table(fitted, segments(fitted, rows)))))


def check(
    reading: FileOptions, model: str = MODEL, file: str = TABLE, target: str | None = TARGET
) -> None:
    """Check new rows for drift from the training rows. Exits with 3 if there is any."""
    from plaintree.views.evaluation import Drift

    fitted = bare_model(model)
    say(result := Drift(fitted, reading.rows(fitted, file, target)))
    if not result.ok:
        raise Exit(3)


def export(
    reading: FileOptions,
    model: str = MODEL,
    to: Literal["sql", "onnx", "python", "dot"] | None = Option(
        None, help="The language to write. By default, the output's ending decides."
    ),
    dialect: str = option("NAME", f"For SQL: {_DIALECTS}.", default="duckdb"),
    table: str = option("NAME", "For SQL: the table to score.", default="data"),
    leaf: bool = _LEAF,
    interval: bool = _INTERVAL,
    coverage: float | None = _COVERAGE,
    output: str | None = output_option("FILE", "By default, standard output."),
    verify: str | None = option(
        "FILE", "Run the export on these rows, and fail if any answer differs."
    ),
) -> None:
    """Write a model as SQL, ONNX, Python or DOT."""
    output = None if output == "-" else output
    check_output(output, model, verify)
    if not (language := to or _LANGUAGES.get(Path(output or "").suffix.lower())):
        raise PlaintreeError("Name the language: --to sql, onnx, python or dot.")
    if language == "onnx" and not output and sys.stdout.isatty():
        raise PlaintreeError("An ONNX model is not text. Name a file for it: -o model.onnx")
    if (leaf or interval or coverage) and language != "sql":
        raise PlaintreeError("--leaf and --interval are for SQL only.")
    fitted = plaintree.load(model)
    sql = {"dialect": dialect, "table": table, "leaf": leaf, "interval": coverage or interval}
    exported = getattr(fitted, f"to_{language}")(**sql if language == "sql" else {})
    content = exported.SerializeToString() if language == "onnx" else exported.encode()
    parsed = [each.name for each in fitted.model_.used_columns.values() if each.spelling.form]
    if parsed and language != "dot":  # an export does not read text such as $1,200
        notice(
            f"The export takes {some(map(shown, parsed))} as numbers or dates, not as the training "
            "file wrote them. Convert them where you load the rows."
        )
    if verify:
        from plaintree.export.verify import verify as run_export

        verification = run_export(fitted.model_, verify, language, dialect, **reading)
        if output:
            say(verification)
        else:
            notice(*str(verification).splitlines())
        if not verification.ok:
            raise PlaintreeError("The export does not agree with the model, so it was not written.")
    if output:
        with replacing(output) as draft:
            draft.write_bytes(content)
        notice(f"Wrote {output}.")
    else:
        emit(content)
