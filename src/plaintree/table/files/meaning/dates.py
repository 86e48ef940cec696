"""Parse dates, datetimes, times of day and durations in their common formats."""

import re
from datetime import date, timedelta
from itertools import pairwise

import polars as pl

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name: str(number) for number, name in enumerate(_MONTHS.split(), 1)}
_MONTH_NUMBERS |= {"sept": "9"} | {name[:3]: number for name, number in _MONTH_NUMBERS.items()}
_MONTH = "|".join(_MONTH_NUMBERS)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d)?")
_SECOND = r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
_CLOCK = rf":(?P<minute>\d\d){_SECOND} ?(?P<half>[ap])?(?:\.?m\.?)?"
# Its three parts, a, b and c, are the day, the month and the year in some order.
_DAY = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    rf"(?P<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., ] ?(?P<c>\d{{4}}|\d\d?)"
)
_ZONE = r"(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)"
_DATE = rf"{_DAY}(?:(?:t|,? )(?P<hour>\d\d?){_CLOCK} ?{_ZONE}?)?$"
# 1.2.10 is a version, and 1 2 10 is a list.
_NO_DATE = r"^(?:\d\.\d\d?|\d\d\.\d)\.\d\d?$|^\d+ \d+ \d+$|^\d\d?\D\d\d?\D\d$"
_TIME = rf"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<hour>\d{{1,4}}){_CLOCK}$"
_DOTTED_TIME = r"^([01]\d|2[0-3])\.([0-5]\d)\.([0-5]\d)$"
_ZONES = {"est": "-05", "edt": "-04", "cst": "-06", "cdt": "-05", "mst": "-07", "mdt": "-06"}
_ZONES |= {"pst": "-08", "pdt": "-07", "cet": "+01", "cest": "+02"}
_YEAR = r"(?:19|20)\d\d"
# Other formats, each with its rewrite to one that `_DATE` matches. A month becomes its first day.
_RESPELLINGS = {
    rf"^({_YEAR})[-/](0[1-9]|1[0-2])$": "$1-$2-01",
    rf"^(0?[1-9]|1[0-2])/({_YEAR})$": "$2-$1-01",
    rf"^({_MONTH})[-. ] ?({_YEAR})$": "1 $1 $2",
    rf"^(\d\d?)({_MONTH})(\d\d)": "$1 $2 $3",
    r"^(\d{4})年(\d\d?)月(\d\d?)日": "$1-$2-$3",
    r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)": "$1-$2-$3 $4:$5:$6",
    rf"^[a-z]{{3}} ({_MONTH}) (\d\d?) (\d\d:[\d:]+(?: \S+)?) (\d{{4}})$": "$2 $1 $4 $3",
    r"(\d{4})(?::|,? at )(\d\d?:)": "$1 $2",
    r"(\d \d\d?) ?([ap]m)$": "$1:00 $2",
}
SPELLED_OUT = "spelled-out dates"
# How a model records each convention. The key "" is for times that all have three parts.
FORMS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%Y/%m/%d"}
FORMS |= {"hm": "%H:%M", "ms": "%M:%S", "": "h:mm:ss"}
BIRTH = re.compile(r"(?i)birth|geburt|naissance|nacimiento|(^|[\W_])(dob|born)($|[\W_])")
# Quick tests that every date or time passes, and few other texts.
LOOKS_DATED = re.compile(rf"(?i)(?!{_NO_DATE})(?:{'|'.join([_DAY, *_RESPELLINGS])})")
LOOKS_TIMED = re.compile(rf"(?i){_TIME}|{_DOTTED_TIME}")

LONG_TIME = timedelta(hours=10)  # beside a time this long, 19:10 is not minutes and seconds
# In years from now. A two-digit year up to the first is in the future; past the second, it is not.
NEAR_FUTURE, _FAR_FUTURE = 10, 35


def is_season(text: str) -> bool:
    """Whether the text is two consecutive years, such as 2011-12."""
    return bool(re.fullmatch(r"\d{4}.\d\d", text)) and int(text[5:]) == (int(text[:4]) + 1) % 100


def _respelled(text: pl.Series) -> pl.Series:
    text = text.str.to_lowercase()
    if text.str.contains(_DATE).all():
        return text
    for pattern, usual in _RESPELLINGS.items():
        text = text.str.replace(pattern, usual)
    return text.str.replace_many({f" {name}": offset for name, offset in _ZONES.items()})


def parse_iso(text: pl.Series) -> pl.Series | None:
    """Fast path for a column written wholly as 2024-01-31 or as 2024-01-31 10:30:00."""
    if not (first := _ISO.fullmatch(str(text.drop_nulls().first()))):
        return None
    form = "%Y-%m-%d" + (f"{first[1]}%H:%M:%S" if first[1] else "")
    values = text.str.to_datetime(form, time_unit="us", strict=False)
    is_valid = values.count() == text.count() and (text.str.len_bytes() == first.end()).all()
    return _dates_if_midnight(values) if is_valid else None


def parse_dates(text: pl.Series, last_year: int, name: str) -> dict[str, tuple[pl.Series, bool]]:
    """Parse in each possible date order. The only key is "" if the order is unambiguous.

    Two-digit years fall in the hundred years up to `last_year`. If that is 0, they are inferred
    from the years and the column's `name`; the flag beside the values says whether that succeeded.

    Invalid cells are null. If most cells have a time zone, the values are in UTC and cells without
    a zone are invalid; otherwise cells with a zone are invalid.
    """
    distinct = text.drop_nulls().unique()
    usual = _respelled(distinct)
    is_date = usual.str.contains(_DATE) & ~usual.str.contains(_NO_DATE)
    distinct = distinct.filter(is_date)
    parts = usual.filter(is_date).str.extract_groups(_DATE).struct.unnest()
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_leads, month_leads = a.str.contains(r"^\d{4}"), a.str.contains("^[a-z]")
    is_open = ~year_leads & ~month_leads & b.str.contains(r"^\d")
    orders = ["dmy", "mdy"] if parts.select(is_open.any()).item() else [""]
    if parts.select((is_open & (c.str.len_bytes() == 2) & (pl.col("mark") == "-")).any()).item():
        orders.append("ymd")
    by_order = {}
    for order in orders:
        ymd = year_leads | (is_open & (order == "ymd"))
        mdy = month_leads | (is_open & (order == "mdy"))
        year = pl.when(ymd).then(a).otherwise(c).cast(pl.Int64, strict=False)
        month = pl.when(mdy).then(a).otherwise(b).replace(_MONTH_NUMBERS)
        day = pl.when(ymd).then(c).when(mdy).then(b).otherwise(a)
        short = parts.select(year.filter(year < 100).unique().sort()).to_series().to_list()
        last = last_year or _last_year(short, is_past=bool(BIRTH.search(name)))
        values = _datetimes(parts, _in_full(year, last or 2099), month, day)
        by_order[order] = text.replace_strict(distinct, values, default=None), bool(last)
    return by_order


def _last_year(years: list[int], is_past: bool) -> int:
    """The last of the hundred years that these sorted two-digit years are in; 0 if ambiguous."""
    now, latest = date.today().year % 100, max(years, default=0)
    soon = now + NEAR_FUTURE
    if not is_past and latest <= now + _FAR_FUTURE:
        return 2000 + soon if latest <= soon else 0
    breaks = [(a, b) for a, b in pairwise([-1, *years]) if b - a > 5]
    end, restart = next(((a, b) for a, b in breaks if b > soon), (latest, latest))
    if end <= now or (not is_past and restart - end > 30):  # such as loans from 1998 until 2040
        return 2000 + max(end, now)
    # The last century's years run through this year's digits, as births from 1920 to 2005 do.
    return 2000 + max((a for a, b in breaks if a <= now and b <= soon), default=now)


def parse_times(text: pl.Series) -> tuple[dict[str, pl.Series], str]:
    """Parse durations, and times of day as the time since midnight.

    A cell such as 45:30 may be hours and minutes (key "hm") or minutes and seconds ("ms"). The key
    is "" if there is no such cell. Also returns the key that the column itself suggests, if any.
    """
    distinct = text.drop_nulls().unique()
    colons = distinct.str.to_lowercase().str.replace(_DOTTED_TIME, "$1:$2:$3")
    parts = colons.str.extract_groups(_TIME).struct.unnest()
    days = pl.duration(days=_number("days"), time_unit="us")
    is_time = pl.col("hour").is_not_null() & (_number("minute") < 60) & (_number("second") < 60)
    values = parts.select(pl.when(is_time).then(days + _clock())).to_series()
    is_short = distinct.str.contains(r"^\d+:\d\d$")
    by_unit = {"hm": values, "ms": (values / 60).zip_with(is_short, values)}
    short, long = values.filter(is_short), values.filter(~is_short)
    if (short <= timedelta(hours=24)).all():
        is_clock = long.is_empty() or (long >= LONG_TIME).any() or parts["half"].count()
        likely = "hm" if is_clock else ""
    else:  # a stopwatch shows the hours only from 1:00:00 on
        likely = "ms" if long.count() and (short < timedelta(hours=60)).all() else ""
    units = by_unit.items() if is_short.any() else [("", values)]
    return {unit: text.replace_strict(distinct, each, default=None) for unit, each in units}, likely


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


def _in_full(year: pl.Expr, last_year: int) -> pl.Expr:
    return pl.when(year < 100).then(last_year - (last_year - year) % 100).otherwise(year)


def _datetimes(parts: pl.DataFrame, year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Series:
    written = pl.concat_str(year, month, day, separator="-")
    moment = written.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + _clock()
    is_valid = (_number("hour") <= 24) & (_number("minute") < 60) & (_number("second") <= 60)
    zone = pl.col("zone")
    if parts["zone"].null_count() * 2 >= parts.height:
        local = pl.when(is_valid & zone.is_null()).then(moment)
        return _dates_if_midnight(parts.select(local).to_series())
    offset = zone.str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    minutes = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    in_utc = (moment - pl.duration(minutes=minutes, time_unit="us")).dt.replace_time_zone("UTC")
    return parts.select(pl.when(is_valid & zone.is_not_null()).then(in_utc)).to_series()


def _dates_if_midnight(values: pl.Series) -> pl.Series:
    """Convert to dates if every value is at midnight."""
    return values.dt.date() if (values.dt.truncate("1d") == values).all() else values
