"""The dialect of each engine."""

import datetime as dt
import math
import re
from collections import Counter
from decimal import Decimal

from plaintree.errors import PlaintreeError
from plaintree.export.inputs import ASCII_LOWER
from plaintree.export.sql.dialect import Dialect
from plaintree.table.schema import DATE_KINDS, Column, Kind, Level

# PostgreSQL stores a column that was created as Age, without quotes, as age. A name resolves to
# the innermost table that has it, so this finds "Age", or else age, or else fails.
_EITHER_CASE = """
CROSS JOIN LATERAL (  -- finds each column, whether or not it was created with quotes
  SELECT found.* FROM (SELECT{absent}) AS absent,
    LATERAL (SELECT {unquoted} FROM (SELECT t.*) AS t) AS unquoted,
    LATERAL (SELECT {quoted} FROM (SELECT t.*) AS t) AS found
) AS _found"""


class _PostgresFamily(Dialect):
    longest_sum = 800
    has_intervals = True
    exact = '{} COLLATE "C"'

    def as_time(self, cell: str, column: Column, markers: list[str]) -> str:
        present = self.present(cell, markers)
        if column.kind is Kind.DURATION:  # by way of text, so that it may be a TIME
            return f"CAST({self.as_text(present)} AS INTERVAL)"
        return f"CAST({present} AS {self.timestamp_types[column.zoned]})"

    def misreads(self, cell: str, column: Column, present: str, table: list[str]) -> str:
        # A cast that adds or drops a zone would use the connection's.
        test = f"{self.as_text(present)} {'!' * column.zoned}~ '.*:.*[-+A-Z].*'"
        return test if column.kind in DATE_KINDS else ""


class DuckDB(_PostgresFamily):
    name = "DuckDB"
    drivers = "duckdb", "_duckdb"
    if_large = "DuckDB needs about 15 kB of memory for each."
    # A lateral join would change the order of the rows.
    cleaning = "FROM (\n  SELECT {{{fields}\n  }} AS _clean, *\n  FROM {table}{where}\n) AS t"
    field = "{name}: {value}"
    every_column = "t.* EXCLUDE (_clean)"
    # Trimming takes as long as the whole tree, so plain ASCII with nothing to trim is spared it.
    folded = """LOWER(IF(
      {0} LIKE ' %' OR {0} LIKE '% ' OR {0} LIKE '%.'
      OR strlen({0}) > length({0}),
      RTRIM(TRIM({0}), '.'), {0}))"""
    # Not isnan, which DuckDB answers from a Parquet file's statistics. They leave NaN out.
    is_nan = "NOT isfinite({})"
    is_real = "typeof({}) = 'FLOAT'"
    check = "IF({wrong},\n    error({message}), TRUE)"

    def is_among(self, cell: str, words: list[str]) -> str:
        # The test of the type spares a typed column from being printed as text.
        return f"typeof({cell}) = 'VARCHAR' AND {super().is_among(cell, words)}"


class Postgres(_PostgresFamily):
    name = "PostgreSQL"
    drivers = "psycopg", "psycopg2", "pg8000"
    if_large = "Run SET jit = off first, or PostgreSQL may spend long compiling them."
    most_columns = 1_600
    double_type = "float8"
    # Without the OFFSET, the planner copies each expression into every test.
    cleaning = "FROM {table}, LATERAL (\n  SELECT{fields}\n  OFFSET 0\n) AS _clean{where}"
    is_nan = "{} = 'NaN'"
    is_real = "pg_typeof({}) = 'real'::regtype"

    def fold(self, name: str) -> str:
        return name.encode(errors="replace")[:63].decode(errors="ignore")

    def find_columns(self, names: list[str]) -> tuple[str, dict[str, str]]:
        lowered = {name: self.fold(name.translate(ASCII_LOWER)) for name in names}
        copies = Counter(lowered.values())
        quoted, absent, unquoted = {}, [], []
        for name, lower in lowered.items():
            if lower != self.fold(name) and copies[lower] == 1:
                quoted[name], message = self.identifier(name), self.text(f"No column {name}")
                absent.append(f"\n      CONCAT({message})::int AS {self.identifier(lower)}")
                unquoted.append(f"{self.identifier(lower)} AS {quoted[name]}")
        join = _EITHER_CASE.format(
            absent=",".join(absent), unquoted=", ".join(unquoted), quoted=", ".join(quoted.values())
        )
        return join * bool(quoted), {name: f"_found.{each}" for name, each in quoted.items()}

    def text(self, value: str) -> str:
        # Without the E, a server's setting decides whether a backslash can escape the quote.
        return "E" * ("\\" in value) + super().text(value.replace("\\", "\\\\"))

    def double(self, value: float) -> str:
        return f"{value!r}::float8"


class SQLite(Dialect):
    """It has no dates, durations or booleans, stores NaN as NULL, and lets any cell hold text."""

    name = "SQLite"
    drivers = ("sqlite3",)
    if_large = "SQLite's time to prepare them grows with the square of their number."
    most_columns = 2_000
    deepest_case = 6  # before 3.46 its parser has a stack of 100
    longest_sum = 800
    greatest = "MAX"
    time_forms = "text such as '2026-03-11 14:30:00'", "text such as '2026-03-11 14:30:00+01:00'"
    has_booleans = False
    exact = "{} COLLATE BINARY"
    folded = "LOWER(RTRIM(TRIM({}), '.'))"
    # The error for a bad JSON path quotes the path.
    check = (
        "CASE WHEN {wrong}\n"
        "    THEN json_extract('0', {message} || ' It has: ' || {cell}) ELSE 1 END"
    )

    def double(self, value: float) -> str:
        # Older versions misread numbers that are tiny, or written nearly halfway between two.
        if 0 < abs(value) < 1e-250:
            return f"({self.double(value * 2.0**500)} * {self.double(2.0**-500)})"
        error = float(Decimal(repr(value)) - Decimal(value))
        return repr(value) if abs(error) < 0.45 * math.ulp(value) else f"{value:.17e}"

    def timestamp(self, moment: dt.datetime, zoned: bool) -> str:
        return self.text(moment.isoformat(" ", "microseconds"))

    def as_number(self, cell: str, column: Column, markers: list[str]) -> str:
        return f"CAST({self.present(cell, markers)} AS REAL)"

    def as_time(self, cell: str, column: Column, markers: list[str]) -> str:
        if column.kind is Kind.DURATION:
            return super().as_time(cell, column, markers)
        if not column.zoned:
            return f"REPLACE(SUBSTR({self.present(cell, markers)}, 1, 26), 'T', ' ')"
        # Its date functions round to milliseconds, so the fraction goes around them.
        fraction = f"SUBSTR(PRINTF('%.9f', '0' || SUBSTR({cell}, 20)), 2, 7)"
        return f"{self._utc_seconds(cell)} || {fraction}"

    def _utc_seconds(self, cell: str) -> str:
        return f"DATETIME(SUBSTR({cell}, 1, 19) || LTRIM(SUBSTR({cell}, 20), '.0123456789'))"

    def present(self, cell: str, markers: list[str]) -> str:
        if markers:
            return super().present(cell, markers)
        return f"NULLIF({cell} COLLATE RTRIM, '')"

    def misreads(self, cell: str, column: Column, present: str, table: list[str]) -> str:
        # Left alone, it reads '$20' as 0 and '1,234' as 1, and sorts '11/03/2026' as it is spelled.
        if column.kind not in DATE_KINDS:
            return f"{present} <> CAST({cell} AS NUMERIC)"
        signs = [f"{cell} NOT GLOB '[0-9][0-9][0-9][0-9]-[0-1][0-9]-[0-3][0-9]*'"]
        if column.zoned:
            signs.append(f"{self._utc_seconds(cell)} IS NULL")
        else:
            signs.append(f"DATETIME(SUBSTR({cell}, 1, 19)) IS NULL")
            signs.append(f"SUBSTR({cell}, 11) GLOB '*[^0-9:. T]*'")
        return f"{present} IS NOT NULL AND (" + "\n      OR ".join(signs) + ")"


class MySQL(Dialect):
    """MariaDB too. It has no booleans or NaN, and reads any text as a number without an error."""

    name = "MySQL"
    drivers = "pymysql", "MySQLdb", "mysql", "mariadb"
    if_large = "The server's max_allowed_packet must exceed the query's size."
    most_columns = 4_096
    longest_name = 64
    quotes = "``"
    text_type = "CHAR CHARACTER SET utf8mb4"
    time_forms = (
        "DATE or DATETIME, or TIMESTAMP if time_zone is UTC",
        "DATE or DATETIME in UTC, or TIMESTAMP if time_zone is UTC",
    )
    has_booleans = False
    reads_blank_as_zero = True
    exact = "CAST({} AS BINARY)"
    bits = "REPLACE(REPLACE({}, X'00', '0'), X'01', '1')"
    # The error for an overflow quotes the expression.
    check = "EXP(LENGTH({message}) * IF({wrong}, 1e3, 0))"

    def alias(self, name: str) -> str:
        return re.sub("[^\0-\uffff]", "_", super().alias(name)).rstrip()

    def text(self, value: str) -> str:
        # The server's sql_mode decides whether a backslash escapes.
        return f"_utf8mb4 X'{value.encode().hex()}'" if "\\" in value else super().text(value)

    def timestamp(self, moment: dt.datetime, zoned: bool) -> str:
        return f"TIMESTAMP '{moment}'"

    def present(self, cell: str, markers: list[str]) -> str:
        return super().present(f"TRIM({cell})", markers) if markers else f"NULLIF(TRIM({cell}), '')"

    def as_number(self, cell: str, column: Column, markers: list[str]) -> str:
        if column.kind is Kind.FLOAT32:  # as text, a FLOAT has six digits
            return super().as_number(cell, column, markers)
        return f"CAST({self.present(cell, markers)} AS DOUBLE)"

    def misreads(self, cell: str, column: Column, present: str, table: list[str]) -> str:
        if column.kind not in DATE_KINDS:
            return f"{present} NOT REGEXP '^[-+]?([0-9]+[.]?|[.][0-9])[0-9]*([eE][-+]?[0-9]+)?$'"
        # A TIMESTAMP is shown in the connection's zone. Only the catalogue knows a column's type.
        *_, schema, name = "DATABASE()", *map(self.text, table)
        return (
            f"{present} NOT REGEXP '^[0-9]{{4}}-(0[1-9]|1[0-2])-[0-3][0-9]([ T][0-9:.]+)?$'\n"
            f"    OR CONVERT_TZ({cell}, @@time_zone, '+00:00') <> {cell} AND NOT EXISTS (\n"
            "      SELECT 1 FROM information_schema.columns WHERE data_type <> 'timestamp'\n"
            f"      AND table_schema = {schema} AND table_name = {name}\n"
            f"      AND column_name = {self.text(column.name)})"
        )


class SQLServer(Dialect):
    """Version 2022 or later. It has no booleans or NaN."""

    name = "SQL Server"
    drivers = "pymssql", "mssql_python"
    if_large = "SQL Server refuses an expression of over 65,535 names and constants."
    most_columns = 4_096
    longest_name = 128
    deepest_case = 10
    quotes = "[]"
    text_type, double_type = "NVARCHAR(MAX)", "FLOAT"
    timestamp_types = "DATETIME2", "DATETIMEOFFSET"
    has_booleans = False
    reads_blank_as_zero = True
    cleaning = "FROM {table}\nCROSS APPLY (\n  SELECT{fields}\n) AS _clean{where}"
    # Every collation ignores trailing spaces, so each text gets a last character.
    exact = "({} + N'|') COLLATE Latin1_General_100_BIN2"

    def text(self, value: str) -> str:
        # A backslash at the end of a line would join it to the next.
        return "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", super().text(value))

    def level(self, value: Level) -> str:
        return self.literal(value + "|" if isinstance(value, str) else value)

    def misreads(self, cell: str, column: Column, present: str, table: list[str]) -> str:
        type_ = f"SQL_VARIANT_PROPERTY({cell}, 'BaseType')"
        if column.kind not in DATE_KINDS:  # it prints a REAL with too few digits to recover it
            return f"{type_} = 'real'" * (column.kind is Kind.NUMBER)
        naive = "'date', 'datetime', 'datetime2', 'smalldatetime'"
        return f"{type_} <> 'datetimeoffset'" if column.zoned else f"{type_} NOT IN ({naive})"

    def form_of(self, column: Column) -> str:
        return super().form_of(column) + ", not REAL" * (column.kind is Kind.NUMBER)


class BigQuery(Dialect):
    """It refuses to compare values of different types, so its cells need no check."""

    name = "BigQuery"
    drivers = ("google",)
    most_characters = 1_024_000
    quotes = "``"
    backslashed = "'`"
    text_type, double_type = "STRING", "FLOAT64"
    timestamp_types = "DATETIME", "TIMESTAMP"
    cleaning = "FROM {table}\nCROSS JOIN UNNEST([STRUCT({fields}\n)]) AS _clean{where}"
    exact = "COLLATE({}, '')"
    folded = "LOWER(RTRIM(TRIM({}), '.'))"
    is_nan = "IS_NAN({})"

    def alias(self, name: str) -> str:
        return re.sub(r"\W", "_", super().alias(name))


class Snowflake(Dialect):
    name = "Snowflake"
    drivers = ("snowflake",)
    backslashed = "'"
    text_type = "VARCHAR"
    timestamp_types = "TIMESTAMP_NTZ", "TIMESTAMP_TZ"
    cleaning = "FROM {table}, LATERAL (\n  SELECT{fields}\n) AS _clean{where}"
    exact = "COLLATE({}, 'utf8')"
    folded = BigQuery.folded
    is_nan = "{} = 'NaN'::DOUBLE"

    def fold(self, name: str) -> str:
        """It stores a name in capitals, unless the name was created with quotes."""
        is_plain = re.fullmatch("[A-Za-z_][A-Za-z0-9_$]*", name)
        return (name.upper() if is_plain else name)[: self.longest_name]

    def identifier(self, name: str) -> str:
        return super().identifier(self.fold(name))

    def double(self, value: float) -> str:
        return f"'{value!r}'::DOUBLE"  # a bare number would be a decimal

    def misreads(self, cell: str, column: Column, present: str, table: list[str]) -> str:
        types = "'TIMESTAMP_LTZ', 'TIMESTAMP_TZ'" if column.zoned else "'DATE', 'TIMESTAMP_NTZ'"
        return f"TYPEOF(TO_VARIANT({cell})) NOT IN ({types})" * (column.kind in DATE_KINDS)


class Spark(Dialect):
    """Version 3.4 or later. Outside its ANSI mode, a cast that fails gives NULL."""

    name = "Spark"
    quotes = "``"
    backslashed = "'"
    text_type = "STRING"
    timestamp_types = "TIMESTAMP_NTZ", "TIMESTAMP_LTZ"
    time_forms = "DATE or TIMESTAMP_NTZ, or TIMESTAMP if the session is in UTC", "TIMESTAMP_LTZ"
    has_intervals = True
    cleaning = "FROM {table}\nLATERAL VIEW INLINE(ARRAY(STRUCT({fields}\n))) _clean{where}"
    exact = "CAST(CAST({} AS BINARY) AS STRING)"
    is_nan = "ISNAN({})"
    is_real = "TYPEOF({}) = 'float'"
    check = "IF({wrong},\n    RAISE_ERROR({message}), TRUE)"

    def text(self, value: str) -> str:
        return super().text(value).replace("${", "$\\{")  # or it would be a variable

    def misreads(self, cell: str, column: Column, present: str, table: list[str]) -> str:
        if column.kind in DATE_KINDS:
            # It loads any time as a TIMESTAMP, which has a zone. In UTC the types agree.
            own = "'timestamp'" if column.zoned else "'date', 'timestamp_ntz'"
            is_utc = "CURRENT_TIMEZONE() IN ('UTC', 'Etc/UTC', 'GMT', 'Z', '+00:00')"
            return f"TYPEOF({cell}) NOT IN ({own}, IF({is_utc}, 'timestamp', ''))"
        if column.kind is Kind.DURATION:
            return f"TYPEOF({cell}) NOT LIKE 'interval%'"
        return f"{present} IS NOT NULL AND TRY_CAST({cell} AS DOUBLE) IS NULL"


_ENGINES = DuckDB, SQLite, Postgres, MySQL, SQLServer, BigQuery, Snowflake, Spark
DIALECTS = {engine.__name__.lower(): engine() for engine in _ENGINES}
_SYNONYMS = {"postgresql": "postgres", "mariadb": "mysql"}


def dialect_named(name: str) -> Dialect:
    key = str(name).lower().replace(" ", "")
    if dialect := DIALECTS.get(_SYNONYMS.get(key, key)):
        return dialect
    raise PlaintreeError(f"dialect takes one of {', '.join(DIALECTS)}, not {name!r}.")
