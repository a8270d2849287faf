"""An SVM's decision value as a likelihood ratio."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, model_validator

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.bayes import DECIMALS
from armsclf.stats.two_by_two import Counts, likelihood_ratios

IMAGING_STAGE = "imaging"
LARGEST_Z = 2.0


class ImagingRatio(BaseModel):
    """Continuous: ln LR = slope × z, where z = (value − midpoint) / spread, clipped to ±2.

    Binary: LR+ above a decision value of 0, and LR− otherwise. Higher values mean the event.
    Either log ratio is multiplied by `shrinkage`, for what the scan repeats of the clinical findings.
    A value is `sign` times the `column` that the classifier `model_id` gives for the pair `classes`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())

    kind: Literal["continuous", "binary"]
    slope: NonNegativeFloat = 0
    midpoint: float = 0
    spread: PositiveFloat = 1
    lr_positive: PositiveFloat = 1
    lr_negative: PositiveFloat = 1
    shrinkage: float = Field(1, ge=0, le=1)
    model_id: str | None = None
    classes: tuple[str, str] | None = None
    column: str | None = None
    sign: Literal[1, -1] = 1

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.slope if self.kind == "binary" else (self.lr_positive, self.lr_negative) != (1, 1):
            raise ValueError(
                "a continuous ratio has a slope, and a binary one has lr_positive and lr_negative"
            )
        return self

    def log_ratios(self, values: Floats) -> Floats:
        """NaN where there is no scan."""
        if self.kind == "binary":
            ratios = np.where(values > 0, self.lr_positive, self.lr_negative)
            return np.where(np.isnan(values), np.nan, self.shrinkage * np.log(ratios))
        z: Floats = np.clip((values - self.midpoint) / self.spread, -LARGEST_Z, LARGEST_Z)
        return self.shrinkage * self.slope * z

    @property
    def extremes(self) -> Floats:
        """The log ratios of the most positive and of the most negative scan."""
        return self.log_ratios(np.array([np.inf, -np.inf]))


@dataclass(frozen=True, eq=False)
class Scans:
    """An analysis's scaled decision values for n people, NaN for those without a scan.

    `values` (n,) are held out by `folds` (n,), which count from 0 and are −1 without a scan.
    `calibration` (folds, n) holds the nested held-out values of each fold's training people.
    """

    values: Floats
    folds: Integers
    calibration: Floats


def fit_imaging_ratio(
    values: Floats, events: Booleans, kind: Literal["continuous", "binary"] = "continuous"
) -> ImagingRatio:
    """Calibrate on held-out decision values. An SVM that does no better than chance gets LR 1."""
    scanned = ~np.isnan(values)
    values, events = values[scanned], events[scanned]
    with_event, without = values[events], values[~events]
    if min(len(with_event), len(without)) < 2:
        return ImagingRatio(kind=kind)
    if kind == "binary":
        positive, negative = (ratio.value for ratio in likelihood_ratios(Counts.of(values > 0, events), 0.5))
        useful = positive > negative and np.ptp(np.sign(values)) > 0
        return (
            ImagingRatio(kind=kind, lr_positive=positive, lr_negative=negative)
            if useful
            else ImagingRatio(kind=kind)
        )

    gap = with_event.mean() - without.mean()
    if gap <= 1e-9:
        return ImagingRatio(kind=kind)
    squares = with_event.var() * len(with_event) + without.var() * len(without)
    # An SVM can give one value to each class. The floor keeps Cohen's d finite.
    spread = max(np.sqrt(squares / (len(values) - 2)), gap / 10)
    d = gap / spread
    t_squared = d**2 / (1 / len(with_event) + 1 / len(without))
    midpoint = (with_event.mean() + without.mean()) / 2
    return ImagingRatio(kind=kind, slope=max(0, 1 - 1 / t_squared) * d, midpoint=midpoint, spread=spread)


def share_not_repeated(imaging: Floats, clinical: Floats, events: Booleans) -> float:
    """The factor in [0, 1] for imaging log ratios (NaN without a scan) that are added to clinical ones.

    Multiplying ratios assumes that they are independent within each outcome. This is 1 less the slope of
    the clinical log ratios on the imaging ones there, which makes the sum's squared error least.
    """
    products = squares = 0.0
    for side in (events, ~events):
        if (people := side & ~np.isnan(imaging)).any():
            centred = imaging[people] - imaging[people].mean()
            products, squares = products + centred @ clinical[people], squares + centred @ centred
    return round(float(np.clip(1 - products / squares, 0, 1)), DECIMALS) if squares > 1e-12 else 1.0
