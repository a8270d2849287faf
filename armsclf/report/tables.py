"""The performance tables, as text that a page or a terminal lays out."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import pandas as pd

from armsclf.learning.metrics import Performance
from armsclf.report.content import numbers, texts
from armsclf.report.formats import auc, interval, number, p_value, percent, percent_interval
from armsclf.stats.estimates import Estimate
from armsclf.stats.two_by_two import Rates
from armsclf.store.metrics import AnalysisMetrics, PredictionSummary

_RATES = {
    "sensitivity": "Sensitivity, %",
    "specificity": "Specificity, %",
    "accuracy": "Accuracy, %",
    "fpr": "FPR, %",
    "ppv": "PPV, %",
    "npv": "NPV, %",
}
_COUNTS = {"tp": "True positives", "tn": "True negatives", "fp": "False positives", "fn": "False negatives"}


@dataclass(frozen=True)
class Cell:
    value: str
    interval: str = ""


@dataclass(frozen=True)
class TextTable:
    """One column for each class or pair, and one row for each measure."""

    title: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]

    def parts(self, most: int) -> list["TextTable"]:
        """Split a wide table into parts of equal width, with at most `most` columns."""
        count = ceil(len(self.columns) / most)
        width = ceil(len(self.columns) / count)
        return [
            TextTable(
                self.title + (" (continued)" if start else ""),
                self.columns[start : start + width],
                [(label, cells[start : start + width]) for label, cells in self.rows],
            )
            for start in range(0, len(self.columns), width)
        ]


def class_table(metrics: Performance) -> TextTable:
    """Who was classified as what, and each class against the rest."""
    counts = [
        (f"Truly {name}", [Cell(f"{n:,}") for n in row])
        for name, row in zip(metrics.classes, metrics.confusion, strict=True)
    ]
    rates = [_rate_row(label, metrics.per_class, key) for key, label in _RATES.items()]
    return TextTable("Each predicted class against the rest", metrics.classes, counts + rates)


def pair_table(metrics: Performance) -> TextTable:
    """Each pair's own SVM on the people of its two classes."""
    pairs = metrics.pairs
    rows = [(label, [Cell(f"{getattr(pair, key):,}") for pair in pairs]) for key, label in _COUNTS.items()]
    rows.append(_rate_row("Balanced accuracy, %", pairs, "balanced_accuracy"))
    rows += [_rate_row(label, pairs, key) for key, label in _RATES.items()]
    rows.append(("AUC", [Cell(auc(pair.auc.value), interval(pair.auc.bounds)) for pair in pairs]))
    if any(pair.p_value for pair in pairs):
        rows.append(("Permutation p", [Cell(p_value(pair.p_value)) for pair in pairs]))
    return TextTable("Each pair of classes; the second is positive", [pair.title for pair in pairs], rows)


def people_table(metrics: Performance | PredictionSummary, predictions: pd.DataFrame) -> pd.DataFrame:
    """Each person's classes and scaled decision values, without the columns that are empty."""
    headings = {
        "participant_id": "Participant",
        "true": "True class",
        "predicted": "Predicted",
        "flags": "Flags",
    }
    words = [texts(predictions, column).rename(heading) for column, heading in headings.items()]
    values = [
        pd.Series(map(number, numbers(predictions, pair.scaled_column)), predictions.index, name=pair.title)
        for pair in metrics.pairs
    ]
    return pd.concat([column for column in words if (column != "").any()] + values, axis=1)


def group_table(groups: pd.DataFrame) -> pd.DataFrame:
    """The classes' descriptions, with each variable named once and its test beside it."""
    cells = groups.astype("string").fillna("")
    first = ~cells["variable"].duplicated()
    classes = cells.drop(columns=["variable", "level", "missing", "test", "statistic", "p_value"])
    p_values = pd.Series(map(p_value, numbers(groups, "p_value")), groups.index).where(
        cells["test"] != "", ""
    )
    missing = cells["missing"].where(first & (cells["missing"] != "0"), "")
    columns = [
        cells["variable"].where(first, "").rename("Variable"),
        cells["level"].rename(""),
        classes,
        *([missing.rename("Missing")] if (missing != "").any() else []),
        p_values.rename("p"),
        cells["test"].rename("Test"),
    ]
    return pd.concat(columns, axis=1)


def choice_table(metrics: AnalysisMetrics) -> pd.DataFrame:
    """The candidate that each fold chose, and the final model's."""
    choices = pd.DataFrame(
        [*map(dict, metrics.folds), {"fold": "Final model", "n_test": 0, **dict(metrics.model)}]
    )
    headings = {"fold": "Fold", "n_test": "Held out", "components": "Components", "c": "C", "gamma": "Gamma"}
    return choices[list(headings)].rename(columns=headings).dropna(axis=1).astype(str)


def cluster_table(clusters: pd.DataFrame) -> pd.DataFrame:
    peaks = numbers(clusters, "peak")
    table = pd.DataFrame(
        {
            "Grey matter": ["less" if peak > 0 else "more" for peak in peaks],
            "Region": list(texts(clusters, "region")),
            "Size, ml": [number(size, 1) for size in numbers(clusters, "size_ml")],
            "Peak": [number(peak) for peak in peaks],
            **{axis: [number(mm, 0) for mm in numbers(clusters, axis)] for axis in "xyz"},
            "Folds with this sign": [percent(share, 0) for share in numbers(clusters, "consistency")],
        }
    )
    return table if (table["Region"] != "").any() else table.drop(columns="Region")


def _rate_row(label: str, results: Sequence[Rates], key: str) -> tuple[str, list[Cell]]:
    rates: list[Estimate] = [getattr(result, key) for result in results]
    return label, [
        Cell(percent(rate.value, sign=""), percent_interval(rate.bounds, sign="")) for rate in rates
    ]
