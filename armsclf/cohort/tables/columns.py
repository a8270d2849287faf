"""One column of a table, read as numbers or as categories."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armsclf.arrays import Floats
from armsclf.cohort.tables import cells as meaning
from armsclf.cohort.tables.codes import likely_codes
from armsclf.cohort.tables.identifiers import grouped
from armsclf.cohort.tables.numbers import Parsed, UsualMark, is_dressed_number, number_readings, parse_numbers
from armsclf.cohort.tables.quantities import quantity_of
from armsclf.cohort.tables.reading import Texts
from armsclf.errors import InputError, did_you_mean, listing


@dataclass(frozen=True, eq=False)
class Column:
    """A cell for each person, and its place ("a.tsv row 3"; empty if the person has no row)."""

    name: str
    source: str
    cells: Texts
    places: Texts
    levels: Mapping[str, str]
    units: str
    usual_mark: UsualMark
    precedence: int

    @cached_property
    def _parsed(self) -> Parsed:
        return parse_numbers(self.cells.tolist(), self.usual_mark)

    @property
    def is_sex(self) -> bool:
        return meaning.name_key(self.name) in meaning.SEX_NAMES

    @property
    def is_coded(self) -> bool:
        """Whether the sidecar's Levels explain every value."""
        return bool(self.levels) and set(self.labels()) - {None} <= self.levels.keys()

    @property
    def is_numeric(self) -> bool:
        """Whether most values are numbers. The others are then mistakes, not categories."""
        if self.is_sex and self.is_coded:
            return False
        unread = self.cells[self._parsed.unreadable]
        words = [
            cell for cell in unread if not (is_dressed_number(cell) or meaning.is_spreadsheet_error(cell))
        ]
        return not words or 2 * len(words) <= sum(not meaning.is_placeholder(c) for c in self.cells)

    def numbers(self) -> Floats:
        numbers, unreadable, ambiguous = self._parsed
        self._refuse_errors()
        if unreadable:
            raise InputError(
                f"Column '{self.name}' must hold numbers, but has {self.cite(unreadable)}. "
                "Write a plain number. Where the value is missing, write n/a or name the code with --missing."
            )
        if ambiguous:
            raise InputError(
                f"Column '{self.name}' has {self.cite(ambiguous)}, where the mark may be a decimal mark or "
                "separate thousands. Save the table with one decimal mark and no thousands separators."
            )
        return numbers

    def labels(self, named: Collection[str] = ()) -> list[str | None]:
        """The cells as written, with 1 for 1.0 and None where missing. NA is missing unless it is `named`."""
        self._refuse_errors()
        distinct = set(self.cells)
        meant = {*named, *self.levels, *(("-", "−", "–") if "+" in distinct else ())}
        label = {
            cell: meaning.plain_code(cell)
            for cell in distinct
            if not (meaning.is_blank(cell) if cell in meant else meaning.is_placeholder(cell))
        }
        return [label.get(cell) for cell in self.cells]

    def categories(self, *, decode: bool = True, named: Collection[str] = ()) -> list[str | None]:
        """The labels, with one spelling for each sex and for yes and no, and codes decoded by Levels.

        Other labels that differ only in spelling are refused, unless Levels or `named` list them.
        """
        labels = self.labels(named)
        counts = Counter(label for label in labels if label is not None)
        key = (lambda label: meaning.standard_sex(label).casefold()) if self.is_sex else meaning.spelling_key
        category = {}
        for spellings in grouped((label for label, _ in counts.most_common()), key).values():
            if self.is_sex or meaning.is_yes_or_no(spellings[0]):
                category.update(dict.fromkeys(spellings, spellings[0]))
            elif len(spellings) == 1 or set(spellings) <= {*named, *self.levels}:
                category.update(zip(spellings, spellings, strict=True))
            else:
                rare = [index for index, label in enumerate(labels) if label in spellings[1:]]
                raise InputError(
                    f"Column '{self.name}' has '{spellings[0]}' and also {self.cite(rare)}. "
                    "Spell them alike if they are one category, or more differently if they are not."
                )
        if decode:
            category = {label: self.decoded(name) for label, name in category.items()}
        return [None if label is None else category[label] for label in labels]

    def decoded(self, label: str) -> str:
        # Levels of a word describe it at length. Only those of a code, or of a sex, name it.
        names = self.levels if len(set(self.levels.values())) == len(self.levels) else {}
        if self.is_sex:
            spelt = meaning.standard_sex(label)
            return spelt if spelt in ("M", "F") else meaning.standard_sex(names.get(label, label))
        return names.get(label, label) if number_readings(label) else label

    def category(self, typed: str, flag: str, *, decode: bool = True, named: Collection[str] = ()) -> str:
        """The category that a user means by a label, a code or the code's level."""
        named = {*named, typed}
        pairs = zip(self.labels(named), self.categories(decode=decode, named=named), strict=True)
        category = {label: name for label, name in pairs if label is not None and name is not None}
        typed = meaning.plain_code(typed.strip())
        if typed in category:
            return category[typed]
        keys = {meaning.spelling_key(one) for one in (typed, self.decoded(typed))}
        meant = {
            name
            for label, name in category.items()
            if keys & {meaning.spelling_key(one) for one in (label, self.decoded(label))}
        }
        if len(meant) == 1:
            return meant.pop()
        raise InputError(
            f"{flag} names '{typed}', which column '{self.name}' of {self.source} does not have."
            f"{did_you_mean(typed, category)} Its values are {listing(sorted(category)) or 'all missing'}."
        )

    def converted(self, units: str) -> "Column":
        """An age or a head size in other units. Codes stay as they are, so that they are still noticed."""
        quantity = quantity_of(self.name)
        old, new = (quantity and quantity.size_of(one) for one in (self.units, units))
        if not old or not new or old == new:
            return self
        numbers = self._parsed.numbers
        is_measured = ~np.isnan(numbers) & ~np.isin(numbers, likely_codes(numbers))
        texts = np.array([f"{number * old / new:.6f}" for number in numbers], dtype=object)
        return replace(self, cells=np.where(is_measured, texts, self.cells), units=units)

    @cached_property
    def _errors(self) -> dict[int, str]:
        errors = set(filter(meaning.is_spreadsheet_error, set(self.cells)))
        return {index: cell for index, cell in enumerate(self.cells) if cell in errors} if errors else {}

    def _refuse_errors(self) -> None:
        if not self._errors:
            return
        cited = listing((f"{cell} ({self.places[index]})" for index, cell in self._errors.items()), most=5)
        if meaning.UNSAVED_FORMULA in cited:
            cited = cited.replace(meaning.UNSAVED_FORMULA, "a formula without a saved value")
            way_out = "Open the workbook in a spreadsheet program, and save it again."
        else:
            way_out = "Correct the spreadsheet's formula, or write n/a where the value is missing."
        raise InputError(f"Column '{self.name}' has {cited}. {way_out}")

    def cite(self, positions: Sequence[int]) -> str:
        return listing((f"{self.cells[index][:40]!r} ({self.places[index]})" for index in positions), most=5)
