"""The performance tables, as text that a page or a terminal lays out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import pandas as pd

from armsclf.learning.pairs import Pair
from armsclf.learning.performance.base import Figures, Gain, Measured
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.learning.performance.survival import SurvivalPerformance
from armsclf.learning.targets.classes import probability_column
from armsclf.report.content import drawn, numbers, texts
from armsclf.report.findings import BASELINE_NAMES
from armsclf.report.formats import auc, interval, number, p_value, percent, percent_interval
from armsclf.report.measures import amount, wording
from armsclf.stats.estimates import Estimate
from armsclf.stats.two_by_two import Rates
from armsclf.store.metrics import AnalysisMetrics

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


def performance_tables(figures: Figures) -> list[TextTable]:
    if isinstance(figures, NumbersPerformance):
        return [_number_table(figures)]
    if isinstance(figures, SurvivalPerformance):
        return [_survival_table(figures), _risk_group_table(figures)]
    assert isinstance(figures, ClassesPerformance)
    return [class_table(figures), pair_table(figures)]


def _number_table(figures: NumbersPerformance) -> TextTable:
    words = wording(figures)
    rows = {
        "Mean absolute error": Cell(amount(figures.mae.value), words.bounds(figures.mae)),
        "The same, guessing the mean": Cell(amount(figures.mae_of_mean)),
        "Root mean squared error": Cell(amount(figures.rmse)),
        "Mean of predicted minus true": Cell(amount(figures.bias.value), words.bounds(figures.bias)),
        "R²": Cell(number(figures.r2.value), interval(figures.r2.bounds)),
    }
    return TextTable(
        "Predicted against true values", ["Everyone"], [(label, [cell]) for label, cell in rows.items()]
    )


def _survival_table(figures: SurvivalPerformance) -> TextTable:
    by = f"by time {figures.horizon:g}"
    rows = {
        "C-index": Cell(number(figures.c_index.value, 3), interval(figures.c_index.bounds, 3)),
        f"AUC for the event {by}": Cell(auc(figures.auc.value), interval(figures.auc.bounds)),
        f"Predicted risk {by}, %": Cell(percent(figures.predicted_risk, sign="")),
        f"Kaplan–Meier risk {by}, %": _share(figures.observed_risk),
    }
    return TextTable("Time to the event", ["Everyone"], [(label, [cell]) for label, cell in rows.items()])


def _risk_group_table(figures: SurvivalPerformance) -> TextTable:
    groups = figures.risk_groups
    rows = [
        ("Participants", [Cell(f"{group.n:,}") for group in groups]),
        ("Events, at any time", [Cell(f"{group.n_events:,}") for group in groups]),
        ("Predicted risk, %", [Cell(percent(group.predicted, sign="")) for group in groups]),
        ("Kaplan–Meier risk, %", [_share(group.observed) for group in groups]),
    ]
    return TextTable(
        f"Risk by time {figures.horizon:g} in thirds of the risk score",
        [group.name for group in groups],
        rows,
    )


def comparison_tables(metrics: AnalysisMetrics) -> list[TextTable]:
    """The model beside its sources, and beside simpler models."""
    words = wording(metrics)

    def cells(score: Measured, gain: Gain) -> list[Cell]:
        return [
            Cell(words.format(score.score.value), words.bounds(score.score)),
            Cell(words.gain_format(gain.gain.value), words.gain_bounds(gain)),
            Cell(p_value(gain.gain_p_value)),
        ]

    columns = [words.title, words.gain_title, "Paired p"]
    sources = [
        (name, [*cells(each, each), Cell(f"{each.n:,}"), Cell(percent(each.weight, 0))])
        for name, each in metrics.sources.items()
    ]
    baselines = [
        (BASELINE_NAMES[name].removeprefix("the ").capitalize(), cells(each, each))
        for name, each in metrics.baselines.items()
    ]
    tables = [
        TextTable(
            "Each source alone, and the gain from adding it to the others",
            [*columns, "Participants", "Weight"],
            sources,
        ),
        TextTable(
            "Baselines on the same folds, and the model’s gain over each or, if that is better, "
            "over guessing",
            columns,
            baselines,
        ),
    ]
    return [table for table in tables if table.rows]


def class_table(metrics: ClassesPerformance) -> TextTable:
    """Who was classified as what, and each class against the rest."""
    counts = [
        (f"Truly {name}", [Cell(f"{n:,}") for n in row])
        for name, row in zip(metrics.classes, metrics.confusion, strict=True)
    ]
    rates = [_rate_row(label, metrics.per_class, key) for key, label in _RATES.items()]
    return TextTable("Each predicted class against the rest", metrics.classes, counts + rates)


def pair_table(metrics: ClassesPerformance) -> TextTable:
    """Each pair's own SVM on the people of its two classes."""
    pairs = drawn(metrics.pairs)
    rows = [(label, [Cell(f"{getattr(pair, key):,}") for pair in pairs]) for key, label in _COUNTS.items()]
    rows.append(_rate_row("Balanced accuracy, %", pairs, "balanced_accuracy"))
    rows += [_rate_row(label, pairs, key) for key, label in _RATES.items()]
    rows.append(("AUC", [Cell(auc(pair.auc.value), interval(pair.auc.bounds)) for pair in pairs]))
    if any(pair.p_value for pair in pairs):
        rows.append(("Permutation p", [Cell(p_value(pair.p_value)) for pair in pairs]))
    which = "Each pair" if len(pairs) == len(metrics.pairs) else f"The first {len(pairs)} pairs"
    return TextTable(f"{which} of classes; the second is positive", [pair.title for pair in pairs], rows)


def people_table(
    predictions: pd.DataFrame, pairs: Sequence[Pair], classes: Sequence[str]
) -> tuple[pd.DataFrame, int]:
    """Each person's outcome and prediction, and how many of the columns hold text."""
    words = {"participant_id": "Participant", "flags": "Flags"}
    figures: dict[str, tuple[str, Callable[[float], str]]]
    if classes:
        words = {"participant_id": "Participant", "true": "True class", "predicted": "Predicted"} | words
        figures = {
            probability_column(name): (f"Probability of {name}", partial(percent, digits=0))
            for name in classes
        }
        figures |= {pair.scaled_column: (pair.title, number) for pair in drawn(pairs)}
    else:
        figures = {
            "true": ("True", amount),
            "predicted": ("Predicted", amount),
            "age_gap": ("Brain-age gap", amount),
            "event": ("Event", partial(number, digits=0)),
            "time": ("Time", amount),
            "risk_score": ("Risk score", number),
            "risk": ("Risk by the horizon", partial(percent, digits=0)),
        }
    text = [
        column
        for name, heading in words.items()
        if ((column := texts(predictions, name).rename(heading)) != "").any()
    ]
    values = [
        pd.Series(map(written, numbers(predictions, name)), predictions.index, name=heading)
        for name, (heading, written) in figures.items()
        if name in predictions
    ]
    return pd.concat(text + values, axis=1), len(text)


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
        *([p_values.rename("p"), cells["test"].rename("Test")] if (cells["test"] != "").any() else []),
    ]
    return pd.concat(columns, axis=1)


def choice_table(metrics: AnalysisMetrics) -> pd.DataFrame:
    """The heaviest member in each fold, and in the final model."""
    choices = pd.DataFrame(
        [*map(dict, metrics.folds), {"fold": "Final model", "n_test": 0, **dict(metrics.model)}]
    )
    choices["components"] = choices["components"].map("{:.0f}".format, na_action="ignore").fillna("all")
    choices["gamma"] = choices["gamma"].astype(object).fillna("linear")
    headings = {
        "fold": "Fold",
        "site": "Site",
        "n_test": "Held out",
        "components": "Components",
        "c": "C",
        "gamma": "Gamma",
    }
    if metrics.task != "classes":  # Their candidates differ only in the penalty.
        del headings["components"], headings["gamma"]
    return choices[list(headings)].rename(columns=headings).dropna(axis=1, how="all").fillna("").astype(str)


def _rate_row(label: str, results: Sequence[Rates], key: str) -> tuple[str, list[Cell]]:
    return label, [_share(getattr(result, key)) for result in results]


def _share(share: Estimate) -> Cell:
    return Cell(percent(share.value, sign=""), percent_interval(share.bounds, sign=""))
