"""What subgroups.tsv shows, in words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armsclf.learning.performance.base import Figures
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.learning.performance.subgroups import DIFFERENCE_COLUMN, compared_figures
from armsclf.report.content import numbers
from armsclf.report.findings import Statement
from armsclf.report.formats import p_statement
from armsclf.report.measures import wording
from armsclf.stats.significance import ALPHA


@dataclass(frozen=True)
class Panel:
    """A column of the table, its value in everyone, and what guessing gives if that is one number."""

    column: str
    title: str
    overall: float
    guessing: float | None = None


def subgroup_findings(table: pd.DataFrame | None, figures: Figures) -> Iterator[Statement]:
    """A caution for each variable whose levels differ by more than chance. It names the widest gap."""
    if table is None or table.empty:
        return
    compared = [panel for panel in panels_of(figures) if panel.column in compared_figures(figures)]
    for variable, rows in table[numbers(table, DIFFERENCE_COLUMN) < ALPHA].groupby("variable", sort=False):
        known = [panel for panel in compared if rows[panel.column].notna().any()]
        panel = max(known, key=lambda panel: np.ptp(numbers(rows.dropna(subset=panel.column), panel.column)))
        values = numbers(rows, panel.column)
        least, most = (
            f"{wording(figures).format(values[place])} ({rows['level'].iloc[place]})"
            for place in (np.nanargmin(values), np.nanargmax(values))
        )
        yield Statement(
            f"Differs by {variable}",
            f"{panel.title} ranged from {least} to {most}; corrected "
            f"{p_statement(numbers(rows, DIFFERENCE_COLUMN)[0])}. The overall result does not hold for all.",
            caution=True,
        )


def panels_of(figures: Figures, fitted: Callable[[list[str]], list[str]] = list) -> list[Panel]:
    """`fitted` shortens the classes' names."""
    title, overall = wording(figures).title, figures.score.value
    if isinstance(figures, NumbersPerformance):
        return [Panel("mae", title, overall), Panel("bias", "Predicted minus true", figures.bias.value)]
    panels = [Panel(figures.measure, title, overall, figures.guessing)]
    if isinstance(figures, ClassesPerformance):
        names = fitted(figures.classes)
        for column, name, each in zip(compared_figures(figures), names, figures.per_class, strict=True):
            rate = "Specificity" if column == "specificity" else "Sensitivity"
            panels.append(Panel(column, f"{rate} ({name})", each.sensitivity.value))
    return panels
