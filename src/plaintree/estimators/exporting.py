"""The methods that take a fitted model out of Python, or out of this process."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from plaintree.arrays import Array
from plaintree.estimators.fitted import Fitted
from plaintree.views.display import Text

if TYPE_CHECKING:
    from onnx import ModelProto

    from plaintree.export.verify import Verification


class Exporting(Fitted):
    """Every export takes the table's own typed columns, and gives the answers of `predict`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all. `plaintree.load` reads it back.

        Parameters
        ----------
        path : str or path
            If it ends in `.gz`, the file is compressed.
        """
        from plaintree.estimators.saved import save

        save(self, path)

    def to_sql(
        self,
        dialect: str = "duckdb",
        table: str | Sequence[str] = "data",
        *,
        keep: Sequence[str] | None = None,
        probabilities: bool = True,
    ) -> str:
        """A SELECT that scores each row of a table.

        Parameters
        ----------
        dialect : {"duckdb", "sqlite", "postgres"}, default="duckdb"
        table : str or sequence of str, default="data"
            A table or view, such as `"customers"` or `"sales.customers"`. If a name holds a dot
            itself, give the parts as a list.
        keep : sequence of str, optional
            The table's columns to hand on after the results. By default, all.
        probabilities : bool, default=True
            Whether a classification tree also gives `probability_<class>` columns. A forest
            always does, since it takes its prediction from them.

        Returns
        -------
        str
            The query, whose first column is `prediction`. Its header lists the columns it reads.
        """
        from plaintree.export.sql.query import to_sql

        return Text(to_sql(self._model, dialect, table, keep=keep, probabilities=probabilities))

    def to_onnx(self) -> "ModelProto":
        """An ONNX model with an input for each column. It needs the `onnx` extra.

        Returns
        -------
        onnx.ModelProto
            Its outputs are `prediction` and, for classes, `probabilities`. Each input's
            `doc_string` gives its form, and `onnx_inputs` puts a table in those forms.
        """
        from plaintree.export.onnx.model import to_onnx

        return to_onnx(self._model)

    def onnx_inputs(self, X: Any) -> dict[str, Array]:
        """A path, table or row as the inputs of `to_onnx`'s model: an array for each column."""
        from plaintree.export.onnx.inputs import onnx_inputs
        from plaintree.export.rows import read_rows

        schema = self._model.schema
        return onnx_inputs(schema.columns, read_rows(X, schema)[1])

    def to_python(self) -> str:
        """The source of a module that needs only the standard library.

        It has `predict(row)` and, for classes, `predict_proba(row)`. A row is a dict of cells by
        column name, or a list of them.
        """
        from plaintree.export.python import to_python

        return Text(to_python(self._model))

    def to_dot(self) -> str:
        """A single tree in Graphviz's DOT language."""
        from plaintree.export.dot import to_dot

        return Text(to_dot(self._model))

    def verify(self, X: Any, to: str = "sql", dialect: str = "duckdb") -> "Verification":
        """Run an export on your own rows, in this process, and compare it with the model.

        Parameters
        ----------
        X : path or table
        to : {"sql", "onnx", "python"}, default="sql"
        dialect : {"duckdb", "sqlite"}, default="duckdb"

        Returns
        -------
        Verification
            With `ok`, `n_rows` and `mismatches`. Print it for a report.
        """
        from plaintree.export.verify import verify

        return verify(self._model, X, to, dialect)
