"""The performance within subgroups, such as each site: subgroups.tsv."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.performance.base import FEWEST, Figures
from armsclf.learning.performance.classes import ClassesPerformance
from armsclf.learning.performance.figures import figures_of
from armsclf.learning.performance.numbers import NumbersPerformance
from armsclf.learning.performance.survival import SurvivalPerformance
from armsclf.learning.targets import Target
from armsclf.learning.targets.survival import RISK_COLUMN, Survival
from armsclf.stats.estimates import Estimate, Z

MISSING_LEVEL = "not given"
DIFFERENCE_COLUMN = "p_difference"
_MOST_NUMBERS_AS_LEVELS = 4


def subgroup_table(
    variables: pd.DataFrame,
    target: Target,
    values: Floats,
    scaled: Floats,
    columns: Mapping[str, Floats],
    inflation: float = 1,
    strata: Integers | None = None,
) -> pd.DataFrame:
    """A row for each level of each of the `variables`, which have a row for each person.

    The other arguments are those of `figures_of`. `p_difference` tests whether a variable's levels differ
    in any of the `compared_figures`, and is corrected for all the variables and figures.
    """
    rows = []
    for variable, column in variables.items():
        for level, people in levels(column):
            figures = figures_of(
                target.take(people),
                values[:, people],
                scaled[:, people],
                {RISK_COLUMN: columns[RISK_COLUMN][people]} if isinstance(target, Survival) else {},
                inflation,
                None if strata is None else strata[people],
            )
            rows.append({"variable": variable, "level": level, "n": figures.n, **_cells(figures)})
    if not rows:
        return pd.DataFrame(columns=["variable", "level", "n"])
    table = pd.DataFrame(rows)
    table[DIFFERENCE_COLUMN] = table["variable"].map(_differences(table, compared_figures(figures)))
    return table


def compared_figures(figures: Figures) -> list[str]:
    """The columns in which subgroups are compared. Each class has its own, since their mean hides much."""
    if not isinstance(figures, ClassesPerformance):
        return [figures.measure]
    if len(figures.classes) == 2:
        return ["specificity", "sensitivity"]
    return [f"sensitivity_{name}" for name in figures.classes]


def levels(column: pd.Series) -> Iterator[tuple[str, Booleans]]:
    """Categories in order, or the thirds of a number, named by their ranges. Ties stay together."""
    known = column.notna().to_numpy()
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(float, na_value=np.nan)
        groups = numbers
        if column.nunique() > _MOST_NUMBERS_AS_LEVELS:
            groups = np.searchsorted(np.nanquantile(numbers, [1 / 3, 2 / 3]), numbers).astype(float)
        members = [known & (groups == group) for group in np.unique(groups[known])]
        yield from zip(_ranges([numbers[people] for people in members]), members, strict=True)
    else:
        for level in sorted(column.dropna().unique()):
            yield str(level), column.isin([level]).to_numpy()
    if not known.all():
        yield MISSING_LEVEL, ~known


def _ranges(groups: list[Floats]) -> list[str]:
    """With three significant digits, or as many more as keep the groups' ends apart."""
    ends = {end for group in groups for end in (group.min(), group.max())}
    for digits in range(3, 18):
        texts = {end: np.format_float_positional(end, digits, fractional=False, trim="-") for end in ends}
        if len(set(texts.values())) == len(ends) and all(abs(end) < 10**digits for end in ends):
            break
    return [" to ".join(dict.fromkeys([texts[group.min()], texts[group.max()]])) for group in groups]


def _cells(figures: Figures) -> dict[str, float]:
    if isinstance(figures, NumbersPerformance):
        estimates = {"mae": figures.mae, "bias": figures.bias, "r2": figures.r2}
        guessing = figures.mae_of_mean if figures.n >= FEWEST else np.nan
        return _resting_on(figures.n, estimates) | {"mae_of_mean": guessing}
    if isinstance(figures, SurvivalPerformance):
        return {
            "n_events": figures.n_events,
            **_resting_on(figures.n_events, {"c_index": figures.c_index}),
            **_resting_on(figures.n, {"observed_risk": figures.observed_risk}),
            "predicted_risk": figures.predicted_risk,
        }
    assert isinstance(figures, ClassesPerformance)
    sizes = figures.class_sizes
    cells: dict[str, float] = {f"n_{name}": size for name, size in sizes.items()}
    cells |= _resting_on(figures.n_scarcest, {"balanced_accuracy": figures.balanced_accuracy})
    for name, each in zip(compared_figures(figures), figures.per_class, strict=True):
        cells |= _resting_on(sizes[each.name], {name: each.sensitivity})
    if len(sizes) == 2:
        cells |= _resting_on(figures.n_scarcest, {"auc": figures.pairs[0].auc})
    return cells


def _resting_on(count: int, estimates: Mapping[str, Estimate]) -> dict[str, float]:
    cells: dict[str, float] = {}
    for name, estimate in estimates.items():
        cells |= (estimate if count >= FEWEST else Estimate()).columns(name)
    return cells


def _differences(table: pd.DataFrame, figures: list[str]) -> pd.Series:
    """Each variable's smallest p-value, after Bonferroni's correction."""
    p_values = pd.DataFrame(
        {
            variable: [_cochrans_q(rows[[f"{name}_low", f"{name}_high"]].dropna()) for name in figures]
            for variable, rows in table.groupby("variable")
        }
    )
    return (p_values.min() * p_values.count().sum()).clip(upper=1)


def _cochrans_q(intervals: pd.DataFrame) -> float:
    """The p-value that estimates differ, from their intervals, whose middles stay clear of 0% and 100%."""
    from scipy.special import chdtrc

    low, high = intervals.to_numpy(float).T
    if len(low) < 2 or (high <= low).any():
        return np.nan
    middles, weights = (low + high) / 2, (2 * Z / (high - low)) ** 2
    return float(chdtrc(len(low) - 1, weights @ (middles - np.average(middles, weights=weights)) ** 2))
