"""Numbers as people write them: with either decimal mark, and with or without thousands separators."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import numpy as np

from armsclf.arrays import Floats
from armsclf.cohort.tables.cells import is_placeholder


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_NUMBER_BY_DECIMAL_MARK = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PLAIN_CELLS = {mark: re.compile(f"[0-9\teE{mark}+-]*") for mark in ".,"}
# Thousands have three digits after the mark, and no zero before it.
_SURE_DECIMAL = {mark: re.compile(rf"[{mark}](?:(?!\d{{3}}\t)|(?<=\t0.)|(?<=\d{{4}}.))") for mark in ".,"}
_LARGE_WHOLE_NUMBER = re.compile(r"\t-?\d{2,}\t")
_DRESSED_NUMBER = re.compile(r"\([\d.,]+\)|[+-]?\d[\d.,]*\s?(-|%|[cm]m[23²³]?|ml|[km]g)", re.IGNORECASE)
_USUAL_GAPS = frozenset({"", "n/a", "NA", "NaN", "nan"})
_TOP_CODED = re.compile(r"(?<=^\d\d)\+$")  # BIDS writes the oldest ages as 89+.
_ONE_FOR_ANY_DIGIT = str.maketrans("23456789", "1" * 8)

# Whether a mark that a column leaves in doubt is the decimal mark, to judge by the whole table.
UsualMark = Callable[[str], bool]


class Parsed(NamedTuple):
    """The numbers (NaN where missing), and the positions of the cells that give none."""

    numbers: Floats
    unreadable: list[int]
    ambiguous: list[int]


def number_readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number: none, one or both."""
    text = _TOP_CODED.sub("", unicodedata.normalize("NFKC", cell).replace("−", "-"))
    values = {
        mark: float(re.sub(rf"[^\deE+{mark}-]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items()
        if pattern.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def is_dressed_number(cell: str) -> bool:
    """Whether the cell is a number with something around it: (0.5), 0.5-, 12% or 2.5 mm."""
    return bool(_DRESSED_NUMBER.fullmatch(cell))


def decimal_marks(cells: Collection[str]) -> set[str]:
    """The decimal marks that some cell leaves no doubt about."""
    # Millions of cells have only a few shapes.
    shapes = set("\t".join(cells).translate(_ONE_FOR_ANY_DIGIT).split("\t"))
    readings = (number_readings(shape) for shape in shapes if "." in shape or "," in shape)
    return {mark for values in readings if len(values) == 1 for mark in values}


def plain_numbers(cells: Sequence[str], usual_mark: UsualMark) -> list[float] | None:
    """Convert a tidy column in one go, which is what makes large tables quick. None if it is not tidy."""
    text = "\t" + "\t".join(cells) + "\t"
    has_gaps = "\t\t" in text or "n" in text or "N" in text
    if has_gaps:
        text = "\t" + "\t".join([cell for cell in cells if cell not in _USUAL_GAPS]) + "\t"
    mark = "," if "," in text else "."
    if not _PLAIN_CELLS[mark].fullmatch(text):
        return None
    in_doubt = mark in text and not _SURE_DECIMAL[mark].search(text)
    if in_doubt and (_LARGE_WHOLE_NUMBER.search(text) or not usual_mark(mark)):
        return None
    if has_gaps or mark == ",":
        cells = ["nan" if cell in _USUAL_GAPS else cell.replace(",", ".") for cell in cells]
    with suppress(ValueError):
        numbers = list(map(float, cells))
        return numbers if math.isfinite(sum(numbers)) or math.inf not in map(abs, numbers) else None
    return None


def parse_numbers(cells: Sequence[str], usual_mark: UsualMark) -> Parsed:
    """1,234 and 1.234 are ambiguous unless the column's other cells or, failing them, the table settle it."""
    if (numbers := plain_numbers(cells, usual_mark)) is not None:
        return Parsed(np.array(numbers), [], [])

    readings = {cell: number_readings(cell) for cell in set(cells)}
    known = {cell: min(values.values()) for cell, values in readings.items() if len({*values.values()}) == 1}
    doubtful = {cell: values for cell, values in readings.items() if values and cell not in known}
    known |= _settled(doubtful, known, usual_mark) if doubtful else {}
    known |= {cell: math.nan for cell in readings if is_placeholder(cell)}
    unread = [index for index, cell in enumerate(cells) if cell not in known]
    return Parsed(
        np.array([known.get(cell, math.nan) for cell in cells], dtype=np.float64),
        [index for index in unread if cells[index] not in doubtful],
        [index for index in unread if cells[index] in doubtful],
    )


def _settled(
    doubtful: dict[str, dict[str, float]], known: dict[str, float], usual_mark: UsualMark
) -> dict[str, float]:
    """The value of each doubtful cell for which there is evidence."""
    marks = decimal_marks(known)
    groups_thousands = any(sum(map(cell.count, ".,")) > 1 for cell in known)
    # Among 740 and 551, 1.250 is nearer to its column as a thousand, whatever the table's other columns do.
    typical = median(map(abs, known.values())) if known else 0
    as_decimal = median(min(map(abs, values.values())) for values in doubtful.values())
    like_thousands = typical > as_decimal * math.sqrt(1000)
    settled = {}
    for cell, values in doubtful.items():
        mark = "," if "," in cell else "."
        if marks == {mark} or (not marks and not like_thousands and usual_mark(mark)):
            settled[cell] = values[mark]
        elif len(marks) == 1 and groups_thousands:
            settled[cell] = values[min(marks)]
    return settled
