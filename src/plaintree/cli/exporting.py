"""The command that takes a model out of Python."""

import sys
from typing import Annotated, Literal

from typer import Option

import plaintree
from plaintree.atomic import replacing
from plaintree.cli.arguments import ModelPath, Reading, reads_a_table
from plaintree.cli.inputs import check_output, rows_to_score
from plaintree.cli.terminal import emit, notice, say
from plaintree.errors import PlaintreeError


@reads_a_table
def export(
    reading: Reading,
    model: ModelPath,
    to: Annotated[Literal["sql", "onnx", "python", "dot"], Option(help="The language to write.")],
    dialect: Annotated[
        str, Option(metavar="NAME", help="For SQL: duckdb, sqlite or postgres.")
    ] = "duckdb",
    table: Annotated[str, Option(metavar="NAME", help="For SQL: the table to score.")] = "data",
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    verify: Annotated[
        str | None,
        Option(
            metavar="FILE", help="Run the export on these rows, and fail if any answer differs."
        ),
    ] = None,
) -> None:
    """Write a model as SQL, ONNX, Python or DOT."""
    output = None if output == "-" else output
    check_output(output, model, verify)
    if to == "onnx" and not output and sys.stdout.isatty():
        raise PlaintreeError("An ONNX model is not text. Name a file for it: -o model.onnx")
    fitted = plaintree.load(model)
    content = {
        "sql": lambda: fitted.to_sql(dialect, table).encode(),
        "onnx": lambda: fitted.to_onnx().SerializeToString(),
        "python": lambda: fitted.to_python().encode(),
        "dot": lambda: fitted.to_dot().encode(),
    }[to]()
    if verify:
        verification = fitted.verify(rows_to_score(fitted.model_, verify, reading), to, dialect)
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
