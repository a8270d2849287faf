"""The table that describes and compares the groups of a study: a paper's Table 1."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from armsclf.arrays import Floats, Integers

_SMALLEST_EXPECTED_COUNT = 5
_MONTE_CARLO_TABLES = 9999


class _Test(NamedTuple):
    test: str = ""
    statistic: float = math.nan
    p_value: float = math.nan


def describe_groups(
    values: pd.DataFrame, labels: Sequence[str | None], classes: Sequence[str]
) -> pd.DataFrame:
    """Compare the classes on each column of `values`, which has a row for each label.

    The result has columns `variable`, `level`, one of text for each class, `missing`, `test`,
    `statistic` and `p_value`. Numbers get "mean (SD)", with Student's t (second class minus
    first) or a one-way ANOVA. Categories get "count (percent)", with Pearson's chi-square or,
    if any expected count is below 5, Fisher's exact test. Missing values are left out.
    """
    members = [np.array([label == name for label in labels], dtype=bool) for name in classes]
    rows = [("n", "", *(str(member.sum()) for member in members), 0, *_Test())]
    for name, column in values.items():
        groups = [column[member].dropna() for member in members]
        missing = int(sum(member.sum() - len(group) for member, group in zip(members, groups, strict=True)))
        is_numeric = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
        lines = _number_lines(groups) if is_numeric else _category_lines(groups)
        rows += [(str(name), level, *cells, missing, *test) for level, cells, test in lines]
    before, after = ["variable", "level"], ["missing", *_Test._fields]
    titles = [f"class {name}" if name in before + after else name for name in classes]
    return pd.DataFrame(rows, columns=[*before, *titles, *after])


def _number_lines(groups: Sequence[pd.Series]) -> Iterator[tuple[str, list[str], _Test]]:
    pooled = pd.concat(groups)
    scale = pooled.std() if pooled.nunique() > 1 else 1.0
    places = max(1, 1 - math.floor(math.log10(scale)))
    cells = [
        f"{group.mean():.{places}f} ({group.std():.{places}f})".replace("nan", "n/a") for group in groups
    ]
    yield "mean (SD)", cells, _compare_means([group.to_numpy(float) for group in groups if len(group)])


def _compare_means(groups: Sequence[Floats]) -> _Test:
    from scipy.special import fdtrc

    if len(groups) < 2 or not any(np.ptp(group) for group in groups):
        return _Test()
    everyone = np.concatenate(groups)
    freedom = len(groups) - 1, len(everyone) - len(groups)
    between = sum(len(group) * (group.mean() - everyone.mean()) ** 2 for group in groups) / freedom[0]
    within = sum(len(group) * group.var() for group in groups) / freedom[1]
    statistic, p_value = float(between / within), float(fdtrc(*freedom, between / within))
    if len(groups) > 2:
        return _Test("ANOVA", statistic, p_value)
    # With two groups, F is the square of Student's t.
    return _Test("t", math.copysign(math.sqrt(statistic), groups[1].mean() - groups[0].mean()), p_value)


def _category_lines(groups: Sequence[pd.Series]) -> Iterator[tuple[str, list[str], _Test]]:
    counts = pd.DataFrame(dict(enumerate(group.astype(str).value_counts() for group in groups)))
    counts = counts.fillna(0).astype(int).sort_index()
    test = _compare_counts(counts.loc[:, counts.sum() > 0].to_numpy())
    for level, row in counts.iterrows():
        cells = [
            f"{n} ({n / total:.0%})" if total else "0" for n, total in zip(row, counts.sum(), strict=True)
        ]
        yield str(level), cells, test
        test = _Test()


def _compare_counts(counts: Integers) -> _Test:
    from scipy.special import chdtrc

    if min(counts.shape) < 2:
        return _Test()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    if expected.min() < _SMALLEST_EXPECTED_COUNT:
        return _fishers_test(counts)
    statistic = float(((counts - expected) ** 2 / expected).sum())
    return _Test("chi-square", statistic, float(chdtrc(math.prod(np.subtract(counts.shape, 1)), statistic)))


def _fishers_test(counts: Integers) -> _Test:
    from scipy import stats  # Importing it takes longer than a small analysis, so the other tests do without.

    if counts.shape == (2, 2):
        return _Test("Fisher", p_value=float(stats.fisher_exact(counts).pvalue))
    method = stats.MonteCarloMethod(n_resamples=_MONTE_CARLO_TABLES, rng=np.random.default_rng(0))
    return _Test("Fisher (Monte Carlo)", p_value=float(stats.fisher_exact(counts, method=method).pvalue))
