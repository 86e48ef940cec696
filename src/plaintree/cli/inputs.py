"""Read what commands are given, and guard it against what they write."""

import os
import stat
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from plaintree.cli.arguments import Reading
from plaintree.cli.terminal import notice
from plaintree.errors import DataError, PlaintreeError

if TYPE_CHECKING:
    import polars as pl

    from plaintree.model.model import Model


def check_output(output: str | None, model: str | None = None, table: str | None = None) -> None:
    """Refuse, before any work is done, an output that is also an input or cannot be written."""
    inputs = [model] if model else []
    if table:
        from plaintree.table.files import files_of

        inputs += files_of(table)
    written = _identity(output or sys.stdout)
    for path in inputs:
        if written and written == _identity(sys.stdin if path == "-" else path):
            raise PlaintreeError(
                f"The output {output or 'of this command'} is also an input, which it would "
                "overwrite. Write to another file."
            )
    if output is None:
        return
    if os.path.isdir(path := os.path.expanduser(output)) or not os.path.basename(path):
        raise PlaintreeError(f"The output {output!r} is a folder. Name a file.")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise PlaintreeError(f"There is no folder {folder} to write {output} in.")


def _identity(file: object) -> tuple[int, int] | None:
    """What a regular file has in common under all its names, and as an open stream."""
    with suppress(OSError, ValueError, AttributeError):
        status = os.stat(os.path.expanduser(file) if isinstance(file, str) else file.fileno())  # type: ignore[attr-defined]
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None


def bare_model(path: str) -> "Model":
    """A saved model without its estimator, for which scikit-learn would have to be imported."""
    from plaintree.export.model_file.document import reading_document
    from plaintree.export.model_file.models import read_model

    with reading_document(path) as document:
        return read_model(document)


def rows_to_score(model: "Model", file: str, reading: Reading) -> "pl.DataFrame":
    from plaintree.table.files import read_file

    table = read_file(file, schema=model.schema, **reading)
    notice(*table.notes)
    return table.frame


def labelled_rows(
    model: "Model", file: str, target: str | None, reading: Reading
) -> "pl.DataFrame":
    """The rows of a file that have a true answer, which gets the name that the model knows."""
    from plaintree.table.files import read_file

    name = model.schema.outputs[0].name
    table = read_file(file, schema=model.schema, target=target or name, **reading)
    notice(*table.notes)
    frame = table.frame.with_columns(table.frame[table.target or name].alias(name))
    return with_answers(frame, name, file)


def with_answers(frame: "pl.DataFrame", target: str, file: str) -> "pl.DataFrame":
    answers = frame[target]
    labelled = frame.filter(
        answers.is_not_nan() if answers.dtype.is_float() else answers.is_not_null()
    )
    if labelled.is_empty():
        raise DataError(f"No row of {file} has a value of {target!r} to compare with.")
    if left_out := frame.height - labelled.height:
        notice(f"Left out {left_out:,} of {frame.height:,} rows, which have no {target!r}.")
    return labelled


def one_row(model: "Model", file: str, number: int, reading: Reading) -> "pl.DataFrame":
    """Row `number` of a file, counting from 1 below the header."""
    from plaintree.table.files import read_batches

    if number < 1:
        raise PlaintreeError("--row counts from 1, the first row below the header.")
    before = 0
    for batch in read_batches(file, model.schema, **reading):
        notice(*batch.notes)
        if number <= before + batch.frame.height:
            return batch.frame.slice(number - before - 1, 1)
        before += batch.frame.height
    raise DataError(f"There is no row {number:,} in {file}: its rows are 1 to {before:,}.")
