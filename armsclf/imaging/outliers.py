"""Scans whose measures stand out from their cohort's."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_SCANS = 10
_LIMIT_IN_SDS = 4.0


class _Check(NamedTuple):
    """`sides` says which directions are suspect. The SD is taken as at least `least_spread` of the median."""

    measure: str
    wording: str
    sides: tuple[int, ...]
    least_spread: float


_CHECKS = (
    _Check("gm_ml", "grey-matter volume", (-1, 1), 0.08),
    _Check("wm_ml", "white-matter volume", (-1, 1), 0.10),
    _Check("csf_ml", "CSF volume", (-1, 1), 0.15),
    _Check("voxel_mm", "voxel size", (-1, 1), 0.08),
    _Check("noise", "noise", (1,), 0.15),
    _Check("motion", "motion", (1,), 0.15),
    _Check("contrast", "contrast", (-1, 1), 0.08),
    _Check("bias", "bias field", (1,), 0.12),
    _Check("template_fit", "fit to the template", (-1,), 0.01),
    _Check("warp_roughness", "roughness of the warp", (1,), 0.08),
)


def flag_outliers(measures: "pd.DataFrame") -> "pd.Series":
    """For each row, why it is an outlier, or "". An outlier is over 4 robust SDs from the median.

    A measure is judged once ten scans have it. Missing values and other columns are ignored.
    """
    import pandas as pd

    reasons: list[list[str]] = [[] for _ in range(len(measures))]
    for check in _CHECKS:
        if check.measure not in measures:
            continue
        values = pd.to_numeric(measures[check.measure], errors="coerce").to_numpy(float, na_value=np.nan)
        known = values[np.isfinite(values)]
        if len(known) < _FEWEST_SCANS:
            continue
        median = np.median(known)
        spread = max(1.4826 * np.median(np.abs(known - median)), check.least_spread * abs(median))
        for side in check.sides:
            for row in np.flatnonzero(side * (values - median) > _LIMIT_IN_SDS * spread):
                reasons[row].append(
                    f"Its {check.wording} is unusually {'high' if side > 0 else 'low'} for this cohort: "
                    f"{values[row]:.4g}, against a median of {median:.4g}."
                )
    return pd.Series([" ".join(each) for each in reasons], index=measures.index, dtype=str)
