"""The lists, counts and suggestions that messages and views have in common."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

_NAMES_SHOWN = 12
_IN_ASCII = dict(zip("├└│─→←−–—×₂²", "+`|-><---x22", strict=True)) | {"≤": "<=", "Σ": "sum"}


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 row`, `1,200 rows`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def listed(items: Sequence[str], conjunction: str = "or") -> str:
    """`a`, `a or b`, `a, b or c`."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def some(items: Iterable[str], count: int | None = None, most: int = 4) -> str:
    """`a, b and c`, or `a, b, c, d and 7 more`. The items may be only the first of `count`."""
    words = list(items)
    left_out = (count or len(words)) - len(words[:most])
    return listed(words[:most] + [f"{left_out:,} more"] * (left_out > 0), "and")


def shown(text: object) -> str:
    """A cell or a name in quotes, cut short if it is long."""
    text = str(text)
    return repr(text if len(text) <= 50 else text[:47] + "...")


def printable(text: str) -> str:
    """The text with a stand-in for each character that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(c): plain for c, plain in _IN_ASCII.items() if not c.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)


def loosely(name: str) -> str:
    """What is left of a name without its case, blanks and underscores."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)|^# ", "", unicodedata.normalize("NFKC", name).casefold())


def nearest(text: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known spelling that `text` most likely meant."""
    by_key = {loosely(each): each for each in known}
    matches = get_close_matches(loosely(text), by_key, n=1, cutoff=likeness)
    return by_key[matches[0]] if matches else None


def suggestion(text: str, known: Iterable[str]) -> str:
    """A question that offers the `nearest` spelling, or nothing if none is near."""
    return "" if (meant := nearest(text, known)) is None else f"Did you mean {meant!r}?"


def hint(name: str, names: Sequence[str], spare: Sequence[str] | None = None) -> str:
    """For a column that is not there: the nearest name, of the `spare` ones, or else all names."""
    advice = suggestion(name, names if spare is None else spare)
    return advice or f"The columns are {some(map(shown, names), most=_NAMES_SHOWN)}."


def distinct_names(
    wanted: Sequence[str], taken: Iterable[str] = (), fold: Callable[[str], str] = str
) -> list[str]:
    """Number each name that is taken or repeats, so that a, b, a becomes a, b, a_2.

    Names are compared by `fold`, which may cut them short.
    """
    used, reserved = set(map(fold, taken)), set(map(fold, wanted))
    copies, names = Counter[str](), []
    for wish in wanted:
        name = wish
        while fold(name) in used or (name != wish and fold(name) in reserved):
            copies[wish] += 1
            number = f"_{copies[wish] + 1}"
            name = (wish if fold(wish + number).endswith(number) else wish[:12]) + number
        used.add(fold(name))
        names.append(name)
    return names
