"""What the text of a cell means: missing, a number, or a spelling of a category."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np

from armsclf.arrays import Floats

SEX_NAMES = ("sex", "gender")

_BLANK = frozenset({"", "n/a", "#n/a", "nan", "<na>", "#null!"})
# These may be labels, so they mean "missing" only among numbers, sexes, and yes and no.
_PLACEHOLDERS = frozenset({"na", "n.a.", "null", ".", "-", "--", "–", "—", "?"})
_YES_OR_NO = frozenset({"yes", "no", "y", "n", "true", "false"})
_SEXES = {
    **dict.fromkeys(("m", "male", "man", "männlich"), "M"),
    **dict.fromkeys(("f", "female", "woman", "w", "weiblich"), "F"),
    **dict.fromkeys(("o", "other"), "other"),
}


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_NUMBER_BY_DECIMAL_MARK = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PLAIN_NUMBERS = {mark: re.compile(f"[0-9 eE{mark}+-]*") for mark in ".,"}
_USUAL_GAPS = frozenset({"", "n/a", "NA"})
_TOP_CODED = re.compile(r"(?<=^\d\d)\+$")  # BIDS writes the oldest ages as 89+.


def name_key(name: str) -> str:
    """A column's name without case, spaces and underscores."""
    return re.sub(r"[\s_]", "", name.casefold())


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANK


def is_placeholder(cell: str) -> bool:
    return is_blank(cell) or cell.lower() in _PLACEHOLDERS


def is_yes_or_no(cell: str) -> bool:
    return spelling_key(cell) in _YES_OR_NO


def spelling_key(label: str) -> str:
    """What two spellings of one label share: case, letter width, spacing and a final full stop aside."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def plain_code(cell: str) -> str:
    """Write the code 1.0 as 1, which it was before a program made the column a float."""
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", cell)


def standard_sex(label: str) -> str:
    return _SEXES.get(spelling_key(label), label)


def number_readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number: none, one or both."""
    text = _TOP_CODED.sub("", unicodedata.normalize("NFKC", cell).replace("−", "-"))
    values = {
        mark: float(re.sub(rf"[^\deE+{mark}-]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items()
        if pattern.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell leaves no doubt about."""
    marks: set[str] = set()
    for cell in cells:
        if any(mark in cell and mark not in marks for mark in ".,"):
            values = number_readings(cell)
            marks.update(values if len(values) == 1 else ())
    return marks


def _plain_numbers(cells: Sequence[str], usual_mark: Callable[[str], bool]) -> Floats | None:
    """Convert a tidy column in one go, which is what makes large tables quick."""
    is_given = [cell not in _USUAL_GAPS for cell in cells]
    text = " ".join(compress(cells, is_given))
    mark = "," if "," in text else "."
    if _PLAIN_NUMBERS[mark].fullmatch(text) and usual_mark(mark):
        with suppress(ValueError):
            given = np.array(text.replace(",", ".").split(), dtype=np.float64)
            if len(given) == sum(is_given) and np.isfinite(given).all():
                numbers = np.full(len(cells), np.nan)
                numbers[np.array(is_given, dtype=bool)] = given
                return numbers
    return None


def parse_numbers(
    cells: Sequence[str], usual_mark: Callable[[str], bool]
) -> tuple[Floats, list[int], list[int]]:
    """Return the numbers (NaN where missing), and the positions of unreadable and of ambiguous cells.

    1,234 and 1.234 are ambiguous unless the column's other cells settle them or, where they
    are silent, `usual_mark` says that the cell's mark is the table's decimal mark.
    """
    if (numbers := _plain_numbers(cells, usual_mark)) is not None:
        return numbers, [], []

    distinct = set(cells)
    marks = decimal_marks(distinct)
    groups_thousands = any("." in cell and "," in cell and number_readings(cell) for cell in distinct)
    known = {cell: math.nan for cell in distinct if is_placeholder(cell)}
    doubtful = set()
    for cell in distinct - known.keys():
        values = number_readings(cell)
        mark = "," if "," in cell else "."
        if len(set(values.values())) == 1:
            known[cell] = values.popitem()[1]
        elif values and (marks == {mark} or (not marks and usual_mark(mark))):
            known[cell] = values[mark]
        elif values and len(marks) == 1 and groups_thousands:
            known[cell] = values[min(marks)]
        elif values:
            doubtful.add(cell)
    unread = [index for index, cell in enumerate(cells) if cell not in known]
    return (
        np.array([known.get(cell, math.nan) for cell in cells], dtype=np.float64),
        [index for index in unread if cells[index] not in doubtful],
        [index for index in unread if cells[index] in doubtful],
    )
