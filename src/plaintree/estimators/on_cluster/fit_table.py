"""`plaintree.fit` on a cluster: a sample says what the columns mean, and workers read them so."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from plaintree import progress
from plaintree.engine.ranking import rank
from plaintree.errors import DataError, ParameterError
from plaintree.estimators.on_cluster import fitting
from plaintree.learn.cluster.table.files import draw_sample, file_parts
from plaintree.learn.cluster.table.partitions import parts_of
from plaintree.learn.cluster.workers import Lazy, Workers, active_workers, connected
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.encoding import encode
from plaintree.table.files import Reading, interpret
from plaintree.table.files.meaning.by_schema import SchemaReader
from plaintree.table.files.options import Options
from plaintree.table.files.raw import joined
from plaintree.table.schema import Schema
from plaintree.table.screening import Screened, with_known_target
from plaintree.table.sources import Source, is_a, is_path, open_source


class SampledTable(NamedTuple):
    """Files or a Dask frame, of which only a sample comes to the driver."""

    workers: Workers
    parts: list[Lazy]
    sample: Any  # a `Reading` of the files, or a pandas frame
    n_rows: int
    options: Options | None

    def learn(self, estimator: Any, table: Screened, with_score: bool) -> tuple[Model, list[str]]:
        """Fit on the columns that were kept of the sample. The model, and notes on the rows."""
        fitting.refuse_unsupported(estimator)
        names = [*(table.columns.names or ()), *(table.target.names or ())]
        schema = None
        if self.options:
            known = open_source(self.sample.frame)._replace(spellings=self.sample.spellings)
            columns = rank(encode(known.pick(list(map(known.find, names)))), threads=1).columns
            schema = Schema(columns, (), named=True)
        opener = partial(_open_part, names=names, schema=schema, options=self.options)
        spread = fitting.read(estimator, self.workers, self.parts, names[-1], None, opener)
        model = fitting.learn_from(estimator, spread)
        if with_score:
            score = fitting.score_as_grown(estimator, spread)
            model = replace(model, findings=model.findings._replace(score=score))
        notes = [note for note in table.notes if not note.endswith(f" without {names[-1]}.")]
        if table.columns.n_rows < spread.n_rows:
            sample = counted(table.columns.n_rows, "row")
            notes.insert(0, f"The columns and the task were judged by a sample of {sample}.")
        if left_out := self.n_rows - spread.n_rows:
            notes.insert(0, f"Set aside {counted(left_out, 'row')} without {names[-1]}.")
        return model, [*notes, *model.findings.notes]


@contextmanager
def sampled_table(data: Any, cluster: str | None, **reading: Any) -> Iterator[SampledTable]:
    """Without a `cluster`, on the active client's."""
    if not (is_path(data) or is_a(data, "dask.dataframe", "DataFrame")):
        raise ParameterError(
            f"A cluster takes a path or a Dask DataFrame here, not {type(data).__name__}."
        )
    options = Options(**reading) if is_path(data) else None
    with connected(cluster) if cluster else nullcontext(), active_workers() as workers:
        progress.report("Sampling")
        parts = file_parts(workers, data, options) if options else parts_of(data)
        samples, n_rows = draw_sample(workers, parts)
        if not n_rows:
            raise DataError(
                f"There are no rows in {data if options else 'the table'} to learn from."
            )
        yield SampledTable(workers, parts, _joined(samples, options, n_rows), n_rows, options)


def _joined(samples: list[Any], options: Options | None, n_rows: int) -> Reading | Any:
    if options:
        return interpret(joined(samples), options, {}, n_rows)
    import pandas as pd

    return pd.concat(samples)


def _open_part(
    part: Any, names: list[str], schema: Schema | None, options: Options | None
) -> Source | None:
    """The named columns, in the rows that have the last of them."""
    if part is None:
        return None
    if schema and options:
        frame = SchemaReader(schema, replace(options, target=None))(part)
        source = open_source(frame)._replace(spellings={c.name: c.spelling for c in schema.columns})
    else:
        source = open_source(part)
    return with_known_target(source.pick(list(map(source.find, names))), len(names) - 1)
