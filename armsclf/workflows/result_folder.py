"""What results share: they are views of a folder's files, and show their report in a notebook."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from armsclf import report
from armsclf.errors import InputError, did_you_mean, listing
from armsclf.store.files import read_tsv

_ID = "participant_id"
# Text even where it looks like numbers, as a site called 1 does.
_TEXT_COLUMNS = {
    *(_ID, "session_id", "reason", "site", "sources", "family", "flags"),
    *("feature", "sign", "region", "variable", "level", "source", "part"),
}
# A number that reads back as it was written, which 007 does not.
_WHOLE_NUMBER = r"(0|[1-9]\d{0,14})(\.0)?"


def typed_table(path: Path, text_columns: Collection[str] = _TEXT_COLUMNS) -> pd.DataFrame:
    """A table that armsclf wrote, with its numbers and flags as such."""
    table = read_tsv(path)
    has_classes = table.columns.str.startswith(("decision_", "scaled_")).any()
    for name in set(table.columns) - {*text_columns, *(("true", "predicted") if has_classes else ())}:
        table[name] = _typed(table[name])
    return table


def _typed(cells: pd.Series) -> pd.Series:
    if len(cells) and cells.isin(["true", "false"]).all():
        return (cells == "true").astype(bool)
    texts = cells.to_numpy(object, na_value="nan")
    for kind in (np.int64, np.float64):
        with suppress(ValueError, OverflowError):
            return pd.Series(texts.astype(kind), cells.index)
    return cells


def read_cohort(folder: Path) -> pd.DataFrame:
    """cohort.tsv, whose other columns are as the input had them."""
    return read_tsv(folder / "cohort.tsv").assign(included=lambda table: table["included"] == "true")


def are_numbers(people: pd.DataFrame) -> bool:
    """Whether pandas would read these IDs as numbers, and lose nothing by it."""
    return bool(people[_ID].astype(str).str.fullmatch(_WHOLE_NUMBER).all())


def with_numbers_as_ids(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{_ID: _typed(table[_ID].astype("string"))}) if _ID in table else table


@dataclass(frozen=True)
class ResultFolder:
    folder: Path
    numeric_ids: bool = field(default=False, repr=False, kw_only=True)
    _read_at_once: ClassVar[tuple[str, ...]] = ()

    @property
    def report(self) -> Path:
        """The path of report.html."""
        return self.folder / "report.html"

    @cached_property
    def page(self) -> str:
        """The HTML of the report."""
        return self.report.read_text(encoding="utf-8")

    def table(self, name: str) -> pd.DataFrame:
        """Any .tsv file of the folder, by its name."""
        name = name.removesuffix(".tsv")
        if not (path := self.folder / f"{name}.tsv").is_file():
            names = sorted(one.stem for one in self.folder.glob("*.tsv"))
            hint = did_you_mean(name, names)
            raise InputError(f"{self.folder} has no table '{name}'.{hint} It has {listing(names) or 'none'}.")
        table = self._read(path)
        return with_numbers_as_ids(table) if self.numeric_ids else table

    def opened(self, has_text_ids: bool = False) -> Self:
        """The result as its caller gets it. It keeps its main figures even if a later run takes the folder.

        pandas merges numbers only with numbers, so IDs such as 1001 are numbers unless they came as text.
        """
        result = replace(self, numeric_ids=not has_text_ids and are_numbers(self._everyone))
        for name in self._read_at_once:
            getattr(result, name)
        with suppress(FileNotFoundError):  # An archive may have been stripped of its pages.
            result.page  # noqa: B018
        return result

    @property
    def _everyone(self) -> pd.DataFrame:
        return self.table("cohort")

    def _read(self, path: Path) -> pd.DataFrame:
        if path.stem == "cohort":
            return read_cohort(path.parent)
        return read_tsv(path) if path.stem == "groups" else typed_table(path)

    def __fspath__(self) -> str:
        return str(self.folder)

    def _repr_html_(self) -> str:
        return report.notebook_frame(self.page)


class ModelResult(ResultFolder):
    """What an analysis and `predict` both have."""

    _read_at_once = ("metrics", "predictions")

    @property
    def cohort(self) -> pd.DataFrame:
        """Everyone in the input, and why anyone was left out."""
        return self.table("cohort")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each participant. An analysis's are cross-validated."""
        return self.table("predictions")

    @cached_property
    def subgroups(self) -> pd.DataFrame | None:
        """The performance by site, sex, age and the columns of `subgroups`, if it was measured."""
        return self.table("subgroups") if (self.folder / "subgroups.tsv").is_file() else None

    @cached_property
    def _reported_predictions(self) -> pd.DataFrame:
        """Reports take IDs as text, and must not see what a user does to `predictions`."""
        return typed_table(self.folder / "predictions.tsv")
