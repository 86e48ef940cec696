"""Find the column that a name means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from plaintree.errors import DataError
from plaintree.table.files.cells import Cells, listed, shown


def positional(index: int) -> str:
    """The name of a column that has none."""
    return f"column_{index + 1}"


def position(name: str) -> int | None:
    """The index that a name from `positional` stands for."""
    return int(match[1]) - 1 if (match := re.fullmatch(r"column_([0-9]+)", name)) else None


def loosely(name: str) -> str:
    """What is left of a name without its case, blanks and underscores."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)|^# ", "", unicodedata.normalize("NFKC", name).casefold())


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is there: itself, or the only other spelling of it."""
    wanted, present = list(wanted), set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        spellings = defaultdict(list)
        for name in present - found.keys():
            spellings[loosely(name)].append(name)
        for name in wanted:
            if name not in found and len(spellings[loosely(name)]) == 1:
                found[name] = spellings[loosely(name)].pop()
    return found


def find_column(wanted: str | int, cells: Cells) -> str:
    """The column of this name, or else at this position, counted from 1 or back from -1."""
    names = cells.frame.columns
    if isinstance(wanted, str) and (found := match_names([wanted], names)):
        return found[wanted]
    if re.fullmatch(r"-?[0-9]{1,9}", str(wanted)) and 0 < abs(number := int(wanted)) <= len(names):
        return names[number - 1 if number > 0 else number]
    raise no_such_column([str(wanted)], cells, names)


def no_such_column(absent: Sequence[str], cells: Cells, spare: Sequence[str]) -> DataError:
    """The error for columns that are not there, with the nearest of the `spare` names."""
    by_key = {loosely(name): name for name in spare}
    if not cells.has_header:
        advice = (
            f"It seems to have no header, so its columns are numbered 1 to {cells.frame.width}. "
            "If its first row holds the names, add --header."
        )
    elif close := get_close_matches(loosely(absent[0]), by_key, n=1):
        advice = f"Did you mean {shown(by_key[close[0]])}?"
    else:
        advice = f"Its columns are {listed(map(shown, cells.frame.columns), most=12)}."
    noun = "column" if len(absent) == 1 else "columns"
    return DataError(f"{cells.file} has no {noun} {listed(map(shown, absent))}. {advice}")
