"""What results share: they are views of a folder's files, and show their report in a notebook."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from armsclf import report
from armsclf.store.files import read_tsv

_TEXT_COLUMNS = {
    *("participant_id", "site", "sources", "family", "flags"),
    *("feature", "sign", "region", "variable", "level"),
}


def typed_table(path: Path) -> pd.DataFrame:
    table = read_tsv(path)
    has_classes = table.columns.str.startswith("decision_").any()
    for name in set(table.columns) - _TEXT_COLUMNS - ({"true", "predicted"} if has_classes else set()):
        is_flag = name == "in_training"
        table[name] = (
            (table[name] == "true").astype(bool) if is_flag else pd.to_numeric(table[name].astype(object))
        )
    return table


@dataclass(frozen=True)
class ResultFolder:
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return typed_table(self.folder / "predictions.tsv")

    @cached_property
    def subgroups(self) -> pd.DataFrame | None:
        """The performance by site, sex, age and the columns of --subgroups, if it was measured."""
        path = self.folder / "subgroups.tsv"
        return typed_table(path) if path.is_file() else None

    def __fspath__(self) -> str:
        return str(self.folder)

    def _repr_html_(self) -> str:
        return report.notebook_frame(self.report.read_text(encoding="utf-8"))
