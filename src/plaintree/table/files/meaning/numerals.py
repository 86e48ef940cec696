"""Parse formatted numbers, such as 1.234,5 and ($1,200) and 12 %."""

import math
import re
from statistics import multimode

import polars as pl

_SIGN = "[$¢-¥֏؋৳฿៛\u20a0-\u20c0]"  # of a currency; Python's re has no \p{Sc}
_CODES = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč|Rs\.?"
_CURRENCY = rf"[A-Z]{{0,3}}{_SIGN}|{_CODES}"
SYNONYMS = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "kr.": "kr", "Rs.": "Rs", "lbs": "lb"}
_MEASURE = r"kg|mg|lbs?|km/h|km|cm|mm|ms|min|ml|[kM]?Hz|kWh?|[kMG]B|°[CF]?|mph|m2"
_LETTER_MEASURE = r"[gmshlLVW]"  # only after a blank: 1990s is not a time
_BEFORE = rf"(?:{_CURRENCY}) ?"
_AFTER = rf"(?: ?(?:%|{_CURRENCY}|{_MEASURE})| {_LETTER_MEASURE})"
_GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
IP_ADDRESS = re.compile(rf"(?:{_OCTET}\.){{3}}{_OCTET}")
_WORD_AFTER = re.compile(r"[-+]?[\d.,]+( [^\W\d_][\w/]*(?: [a-z]{1,4})?|[a-zµμ]{2,})")
FORMS = {".": "1,234.5", ",": "1.234,5", "": "1234"}  # how a model records each decimal mark
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"

# A quick test that every number passes, and few other texts.
_LOOSELY = rf"[-+−–(]?[\d.,{_GROUPING}]*{_EXPONENT}[-−–?kKMB]*"
LOOKS_NUMERIC = re.compile(rf"(?=.*[-\d])[-+−–( ]*(?:{_BEFORE})?{_LOOSELY}{_AFTER}?[-−–)]?$")
# Cells that do not reveal the decimal mark: 1.234 may be a fraction or a thousand; 12 has no mark.
AMBIGUOUS = r"^[-+]?(?:[1-9][0-9]{0,2}\.[0-9]{3}|[0-9]{1,3})$"


def _pattern(decimal: str) -> str:
    point, group = (",", f"[.{_GROUPING}]") if decimal == "," else (r"\.", f"[,{_GROUPING}]")
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{lakhs}|[0-9]+)"
    digits = rf"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+){_EXPONENT}"
    amount = rf"(?:{_BEFORE})?{digits}{_AFTER}?"
    return (
        rf"^(?:[-+]? ?{amount}|{amount}-|{_BEFORE}[-+]{digits}|\({amount}\)"
        rf"|{_BEFORE}\({digits}\)|{_BEFORE}-|-\??\s(?:{_CURRENCY}))$"  # accounts write 0 as $ -
    )


def is_abbreviated(text: pl.Series) -> bool:
    """Whether K and M multiply these numbers. A few whole ones, such as 4K or 3M, may be names."""
    short = text.filter(text.str.contains(r"^\p{Sc}?[\d.]+[kKMB]$")).unique()
    are_amounts = len(short) > 10 or short.str.contains(r"\.").any()
    return short.str.contains(r"\p{Sc}").any() or (are_amounts and short.str.contains("[kK]").any())


def unabbreviated(text: pl.Series) -> pl.Series:
    for letter, power in ("[kK]", 3), ("M", 6), ("B", 9):
        text = text.str.replace(rf"(\d){letter}$", f"${{1}}e{power}")
    return text


def parse(cells: pl.Series, decimal: str, word: str) -> tuple[pl.Series, str, pl.Series | None]:
    """Parse normalised text; `decimal` is "" if it has no marks. 12% is 12, not 0.12.

    Returns the values (null where the text is no number), their form, such as "1.234,5 €", and
    each cell's currency or unit, if any has one.
    """
    # Minus signs become hyphens, and a whole price such as 12,- becomes 12,00.
    text = cells.str.replace_all("[−–]", "-").str.replace(r"(\d[.,])--?", "${1}00")
    text = _without_word(text, word)
    text = text.set(~text.str.contains(_pattern(decimal)).fill_null(False), None)
    is_negative = text.str.contains(r"^[^0-9]*[-(]|-$")
    bare, units = text, None
    if text.str.contains(rf"[^-+0-9eE.,(){_GROUPING}]").any():
        bare = text.str.replace(rf"{_BEFORE}|{_AFTER}([-)]?)$", "$1")
        units = text.str.extract(rf"({_CURRENCY}|%|{_MEASURE}|{_LETTER_MEASURE})")
        units = units.replace(SYNONYMS)
    group = "." if decimal == "," else ","
    digits = bare.str.strip_chars("-+() ").str.replace_all(f"[{group}{_GROUPING}]", "")
    digits = digits.str.replace(",", ".", literal=True).replace("", "0")
    values = to_numbers(digits)
    values = (0 - values).zip_with(is_negative.fill_null(False), values).alias(text.name)
    is_plain = cells.cast(pl.Float64, strict=False).equals(values.cast(pl.Float64))
    unit = word or ("" if units is None else str(units.drop_nulls().first() or ""))
    return values, "" if is_plain else f"{FORMS[decimal]} {unit}".strip(), units


def to_numbers(cells: pl.Series, has_point: bool = False) -> pl.Series:
    """Cast plain numerals: to integers, unless more of them can be read as floats."""
    whole = cells.clear() if has_point else cells.cast(pl.Int64, strict=False)
    if whole.count() == cells.count() and not has_point:
        return whole
    floats = cells.cast(pl.Float64, strict=False)
    floats = floats.fill_nan(None) if math.isnan(floats.sum()) else floats
    return floats if has_point or floats.count() > whole.count() else whole


def shared_word(texts: list[str]) -> str:
    """The unit after most of many different numbers, such as "bhp" or "sq ft"; or ""."""
    words = [match[1].strip() for match in map(_WORD_AFTER.fullmatch, texts) if match]
    word = min(multimode(words)) if len(words) > 10 else ""
    n_shared = sum(_singular(each) == _singular(word) for each in words)
    return word if word != "th" and n_shared >= 0.8 * len(texts) else ""


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 2 else word  # ms is not the plural of m


def _without_word(text: pl.Series, word: str) -> pl.Series:
    if not word[:1].isalpha():
        return text
    plural = "s?" if len(_singular(word)) > 1 else ""
    return text.str.replace(rf"(\d) ?{pl.escape_regex(_singular(word))}{plural}$", "$1")


def unit_of(form: str) -> str:
    return form.partition(" ")[2]
