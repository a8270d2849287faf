"""One column of a table, read as numbers or as categories."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.cohort.tables import cells as meaning
from armsclf.cohort.tables.identifiers import grouped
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
    usual_mark: Callable[[str], bool]
    precedence: int

    def take(self, positions: Integers) -> "Column":
        return replace(self, cells=self.cells[positions], places=self.places[positions])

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
        _, unreadable, _ = meaning.parse_numbers(self.cells.tolist(), self.usual_mark)
        return not unreadable or 2 * len(unreadable) <= sum(not meaning.is_placeholder(c) for c in self.cells)

    def numbers(self) -> Floats:
        numbers, unreadable, ambiguous = meaning.parse_numbers(self.cells.tolist(), self.usual_mark)
        if unreadable:
            raise InputError(
                f"Column '{self.name}' must hold numbers, but has {self.cite(unreadable)}. "
                "Write a plain number, or n/a where the value is missing."
            )
        if ambiguous:
            raise InputError(
                f"Column '{self.name}' has {self.cite(ambiguous)}, where the mark may be a decimal mark or "
                "separate thousands. Save the table with one decimal mark and no thousands separators."
            )
        return numbers

    def labels(self) -> list[str | None]:
        """The cells as written, with None where missing and 1 for 1.0."""
        distinct = set(self.cells)
        words = [cell for cell in distinct if not meaning.is_placeholder(cell)]
        closed = (
            self.is_sex or all(map(meaning.is_yes_or_no, words)) or all(map(meaning.number_readings, words))
        )
        is_missing = meaning.is_placeholder if closed else meaning.is_blank
        label = {cell: None if is_missing(cell) else meaning.plain_code(cell) for cell in distinct}
        return [label[cell] for cell in self.cells]

    def categories(self, *, decode: bool = True, distinct: Collection[str] = ()) -> list[str | None]:
        """The labels, with one spelling for each sex and for yes and no, and codes decoded by Levels.

        Other labels that differ only in spelling are refused, unless Levels or `distinct` list them.
        """
        labels = self.labels()
        counts = Counter(label for label in labels if label is not None)
        key = (lambda label: meaning.standard_sex(label).casefold()) if self.is_sex else meaning.spelling_key
        category = {}
        for spellings in grouped((label for label, _ in counts.most_common()), key).values():
            if self.is_sex or meaning.is_yes_or_no(spellings[0]):
                category.update(dict.fromkeys(spellings, spellings[0]))
            elif len(spellings) == 1 or set(spellings) <= {*distinct, *self.levels}:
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
        return names.get(label, label) if meaning.number_readings(label) else label

    def category(self, typed: str, flag: str, *, decode: bool = True, distinct: Collection[str] = ()) -> str:
        """The category that a user means by a label, a code or the code's level."""
        pairs = zip(self.labels(), self.categories(decode=decode, distinct=distinct), strict=True)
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

    def cite(self, positions: Sequence[int]) -> str:
        return listing((f"{self.cells[index][:40]!r} ({self.places[index]})" for index in positions), most=5)


def merge(columns: Sequence[Column]) -> Column:
    """Make one column of several with the same name, which must agree wherever two have a value.

    A column of lower precedence may disagree. It then fills no gaps, for its codes may mean
    something else. Age is the exception: it differs between sessions, but means the same.
    """
    merged, *others = sorted(columns, key=lambda column: -column.precedence)
    for other in others:
        ours, theirs = _comparable(merged), _comparable(other)
        both = [index for index, pair in enumerate(zip(ours, theirs, strict=True)) if None not in pair]
        differing = [index for index in both if ours[index] != theirs[index]]
        if differing and other.precedence == merged.precedence:
            choices = " or ".join(f"'{qualified_name(column)}'" for column in (merged, other))
            raise InputError(
                f"Two columns are called '{merged.name}', and they disagree: {merged.cite(differing[:1])} "
                f"against {other.cite(differing[:1])}. Rename one"
                + ("." if merged.source == other.source else f", or ask for {choices}.")
            )
        if not differing or meaning.name_key(merged.name) == "age":
            gaps = np.array([value is None for value in ours], dtype=bool) & (other.places != "")
            merged = replace(
                merged,
                cells=np.where(gaps, other.cells, merged.cells),
                places=np.where(gaps, other.places, merged.places),
                levels={**other.levels, **merged.levels},
            )
    return merged


def qualified_name(column: Column) -> str:
    """The name that tells a column from its namesakes in other files: bprs.total for total in bprs.tsv."""
    return f"{column.source.rsplit('.', 1)[0]}.{column.name}"


def _comparable(column: Column) -> list[str | None]:
    def value(label: str) -> str:
        if column.is_sex:
            return column.decoded(label)
        numbers = meaning.number_readings(label)
        return repr(min(numbers.values(), key=abs)) if numbers else meaning.spelling_key(label)

    return [None if label is None else value(label) for label in column.labels()]
