"""Dates, moments and times of day in their usual spellings."""

import polars as pl

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": "9"} | {
    spelling: str(number)
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3])
}
_MONTH = "|".join(_MONTH_NUMBERS)
_CLOCK = (
    r":(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)? ?(?<half>[ap])?(?:\.?m\.?)?"
)
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?<a>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?<mark>[-/. ]) ?"
    rf"(?<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., ] ?(?<c>\d{{4}}|\d\d?)"
    rf"(?:(?:t|,? )(?<hour>\d\d?){_CLOCK} ?(?<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$"
)
_TIME = rf"^(?:(?<days>-?\d+) days?,? \+?)?(?<hour>\d{{1,4}}){_CLOCK}$"
_DOTTED_TIME = r"^([01]\d|2[0-3])\.([0-5]\d)\.([0-5]\d)$"
FORMS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%Y/%m/%d"}


def looks_dated(text: pl.Series) -> pl.Series:
    # 1.2.10 is a version and 1 2 10 a list
    return text.str.to_lowercase().str.contains(_DATE) & ~text.str.contains(
        r"^(?:\d\.\d\d?|\d\d\.\d)\.\d\d?$|^\d+ \d+ \d+$|^\d\d?\D\d\d?\D\d$"
    )


def looks_timed(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.contains(f"{_TIME}|{_DOTTED_TIME}")


def parse_iso(text: pl.Series) -> pl.Series | None:
    """The fast way, for a column that is wholly 2024-01-31 or 2024-01-31 10:30:00."""
    first = str(text.drop_nulls().first())
    if len(first) not in (10, 19) or first[4] != "-" or first[10:11] not in "T ":
        return None
    values = (
        text.str.to_date("%Y-%m-%d", strict=False)
        if len(first) == 10
        else text.str.to_datetime(f"%Y-%m-%d{first[10]}%H:%M:%S", time_unit="us", strict=False)
    )
    if values.null_count() > text.null_count() or (text.str.len_bytes() != len(first)).any():
        return None
    return values if len(first) == 10 else _narrowed(values)


def parse_dates(text: pl.Series) -> dict[str, pl.Series]:
    """The column under each order that it could be in; the key is "" if order is no question.

    Values are null where the text is no date. If most have a zone, all are in UTC, and those
    without one are null; and the reverse.
    """
    distinct = text.drop_nulls().unique()
    distinct = distinct.filter(looks_dated(distinct))
    parts = distinct.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_leads, month_leads = a.str.contains(r"^\d{4}"), a.str.contains("^[a-z]")
    is_open = ~year_leads & ~month_leads & b.str.contains(r"^\d")
    orders = ["dmy", "mdy"] if parts.select(is_open.any()).item() else [""]
    if parts.select((is_open & (c.str.len_bytes() == 2) & (pl.col("mark") == "-")).any()).item():
        orders.append("ymd")
    readings = {}
    for order in orders:
        ymd = year_leads | (is_open & (order == "ymd"))
        mdy = month_leads | (is_open & (order == "mdy"))
        year = pl.when(ymd).then(a).otherwise(c)
        month = pl.when(mdy).then(a).otherwise(b).replace(_MONTH_NUMBERS)
        day = pl.when(ymd).then(c).when(mdy).then(b).otherwise(a)
        values = _moments(parts, year, month, day)
        readings[order] = text.replace_strict(
            distinct, values, default=None, return_dtype=values.dtype
        )
    return readings


def parse_times(text: pl.Series) -> pl.Series:
    """Times of day and durations, as the time since midnight."""
    colons = text.str.to_lowercase().str.replace(_DOTTED_TIME, "$1:$2:$3")
    parts = colons.str.extract_groups(_TIME).struct.unnest()
    days = pl.duration(days=_number("days"), time_unit="us")
    is_time = pl.col("hour").is_not_null() & (_number("minute") < 60) & (_number("second") < 60)
    return parts.select(pl.when(is_time).then(days + _clock())).to_series().alias(text.name)


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False).fill_null(0)


def _clock() -> pl.Expr:
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(_number("hour"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6)
    return pl.duration(
        hours=hour.otherwise(_number("hour") % 12 + 12 * (half == "p").cast(pl.Int64)),
        minutes=_number("minute"),
        seconds=_number("second"),
        microseconds=fraction.cast(pl.Int64, strict=False).fill_null(0),
        time_unit="us",
    )


def _moments(parts: pl.DataFrame, year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Series:
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))  # as strptime has it
    year = pl.when(year.str.len_bytes() == 4).then(year).otherwise(century + year.str.zfill(2))
    written = pl.concat_str(year, month, day, separator="-")
    moment = written.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + _clock()
    is_valid = (_number("hour") <= 24) & (_number("minute") < 60) & (_number("second") <= 60)
    zone = pl.col("zone")
    if parts["zone"].null_count() * 2 >= parts.height:
        return _narrowed(parts.select(pl.when(is_valid & zone.is_null()).then(moment)).to_series())
    offset = zone.str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    minutes = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    in_utc = (moment - pl.duration(minutes=minutes, time_unit="us")).dt.replace_time_zone("UTC")
    return parts.select(pl.when(is_valid & zone.is_not_null()).then(in_utc)).to_series()


def _narrowed(moments: pl.Series) -> pl.Series:
    """Dates, if every moment is a midnight."""
    return moments.dt.date() if (moments.dt.truncate("1d") == moments).all() else moments
