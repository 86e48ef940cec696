"""Read a command's model and table, and check that its output overwrites neither."""

import os
import stat
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TextIO

from plaintree.cli.terminal import notice
from plaintree.errors import DataError, PlaintreeError

if TYPE_CHECKING:
    from polars import DataFrame

    from plaintree.model.model import Model

_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".jsonl", ".arff")


def bare_model(path: str) -> "Model":
    """A saved model without its estimator, for which scikit-learn would have to be imported."""
    from plaintree.export.model_file.saving import load

    return load(path)[0]


class FileOptions(dict[str, Any]):
    """The keywords of `read_table` that the user gave. Its methods read a file for a model."""

    def rows(self, model: "Model", file: str, target: str | None = None) -> "DataFrame":
        """The column `target` is also given the name that it had in training."""
        from plaintree.table.files import read_file

        table = read_file(file, schema=model.schema, target=target, **self)
        notice(*table.notes)
        frame, name = table.frame, model.schema.outputs[0].name
        return frame.with_columns(frame[table.target].alias(name)) if table.target else frame

    def labelled(self, model: "Model", file: str, target: str | None) -> "DataFrame":
        """The rows that have a target."""
        name = model.schema.outputs[0].name
        rows = self.rows(model, file, target or name)
        known = rows[name].is_not_nan() if rows[name].dtype.is_float() else rows[name].is_not_null()
        if (labelled := rows.filter(known)).is_empty():
            raise DataError(f"No row of {file} has a value of {name!r} to compare with.")
        if left_out := rows.height - labelled.height:
            notice(f"Left out {left_out:,} of {rows.height:,} rows, which have no {name!r}.")
        return labelled

    def row(self, model: "Model", file: str, number: int) -> "DataFrame":
        """`number` counts from 1, below the header."""
        from plaintree.table.files import read_batches

        if number < 1:
            raise PlaintreeError("--row counts from 1, the first row below the header.")
        before = 0
        for _, batch in read_batches(file, model.schema, **self):
            notice(*batch.notes)
            if number <= before + batch.frame.height:
                return batch.frame.slice(number - before - 1, 1)
            before += batch.frame.height
        raise DataError(f"There is no row {number:,} in {file}: its rows are 1 to {before:,}.")


def check_output(
    output: str | None, model: str | None = None, table: str | None = None, is_table: bool = False
) -> None:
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
    if output == "-":
        raise PlaintreeError("This is written to a file, not to standard output. Name one with -o.")
    if not is_table and output.lower().removesuffix(".gz").endswith(_TABLE_ENDINGS):
        raise PlaintreeError(
            f"The output {output} is named like a table, and only `plaintree predict` writes one. "
            "Give it another ending."
        )
    if os.path.isdir(path := os.path.expanduser(output)) or not os.path.basename(path):
        raise PlaintreeError(f"The output {output!r} is a folder. Name a file.")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise PlaintreeError(f"There is no folder {folder} to write {output} in.")


def _identity(file: str | TextIO) -> tuple[int, int] | None:
    """A regular file's device and inode, which are the same for all its names and streams."""
    with suppress(OSError, ValueError, AttributeError):
        status = os.stat(os.path.expanduser(file) if isinstance(file, str) else file.fileno())
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None
