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
# Scaled decision values are in SDs, so no scan lies further than this from the midpoint.
_FURTHEST = 10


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

    @property
    def plausible(self) -> tuple[float, float]:
        """The range that holds the `column` of any real scan."""
        reach = float(np.ceil(abs(self.midpoint) + _FURTHEST * max(self.spread, 1)))
        return -reach, reach


@dataclass(frozen=True, eq=False)
class Scans:
    """One split of an analysis: the scaled decision values of n people, NaN for those without a scan.

    `values` (n,) are held out by `folds` (n,), which count from 0 and are −1 without a scan.
    `calibration` (folds, n) holds the nested held-out values of each fold's training people. Folds that were
    dealt without a look at the outcomes are blind, and any of them may lack an outcome.
    """

    values: Floats
    folds: Integers
    calibration: Floats
    is_blind: bool = False


def fit_imaging_ratio(
    values: Floats,
    events: Booleans,
    kind: Literal["continuous", "binary"] = "continuous",
    sites: Integers | None = None,
) -> ImagingRatio:
    """Calibrate on held-out decision values. An SVM that does no better than chance gets LR 1.

    `values` may have a row for each split. They are not averaged, since a new person gets the value of one
    SVM, which is noisier. With `sites`, only the difference that shows within sites counts.
    """
    values = np.atleast_2d(values)
    scanned = ~np.isnan(values[0])
    values, events = values[:, scanned], events[scanned]
    if min(events.sum(), (~events).sum()) < 2:
        return ImagingRatio(kind=kind)
    sites = np.zeros(len(events), np.intp) if sites is None else sites[scanned]
    return (_binary_ratio if kind == "binary" else _continuous_ratio)(values, events, sites)


def _binary_ratio(values: Floats, events: Booleans, sites: Integers) -> ImagingRatio:
    calls, n_splits = values > 0, len(values)
    counts = Counts.of(calls.ravel(), np.tile(events, n_splits))
    positive, negative = (ratio.value for ratio in likelihood_ratios(counts, 0.5 * n_splits))
    if positive <= negative or np.ptp(np.sign(values)) == 0:
        return ImagingRatio(kind="binary")
    share = _share_within_sites(calls.mean(axis=0), events, sites)
    return ImagingRatio(kind="binary", lr_positive=positive**share, lr_negative=negative**share)


def _continuous_ratio(values: Floats, events: Booleans, sites: Integers) -> ImagingRatio:
    with_event, without = values[:, events], values[:, ~events]
    n_events, n_others = with_event.shape[1], without.shape[1]
    gap = (with_event.mean() - without.mean()) * _share_within_sites(values.mean(axis=0), events, sites)
    if gap <= 1e-9:
        return ImagingRatio(kind="continuous")
    squares = with_event.var() * n_events + without.var() * n_others
    # An SVM can give one value to each class. The floor keeps Cohen's d finite.
    spread = max(np.sqrt(squares / (len(events) - 2)), gap / 10)
    d = gap / spread
    t_squared = d**2 / (1 / n_events + 1 / n_others)
    midpoint = (with_event.mean() + without.mean()) / 2
    return ImagingRatio(
        kind="continuous", slope=max(0, 1 - 1 / t_squared) * d, midpoint=midpoint, spread=spread
    )


def _share_within_sites(values: Floats, events: Booleans, sites: Integers) -> float:
    """How much of the outcomes' difference in `values` is left once each site has a level of its own."""
    if np.ptp(sites) == 0:
        return 1.0
    rates = np.bincount(sites, events)[sites] / np.bincount(sites)[sites]
    surplus, gap = events - rates, values[events].mean() - values[~events].mean()
    if gap <= 0 or not surplus.any():
        return 0.0
    return float(np.clip(surplus @ values / (surplus @ surplus) / gap, 0, 1))


def share_not_repeated(imaging: Floats, clinical: Floats, events: Booleans) -> float:
    """The factor in [0, 1] for imaging log ratios (NaN without a scan) that are added to clinical ones.

    Multiplying ratios assumes that they are independent within each outcome. This is 1 less the slope of
    the clinical log ratios on the imaging ones there, which makes the sum's squared error least.
    `imaging` may have a row for each split.
    """
    products = squares = 0.0
    clinical, events = np.broadcast_to(clinical, imaging.shape), np.broadcast_to(events, imaging.shape)
    for side in (events, ~events):
        if (people := side & ~np.isnan(imaging)).any():
            centred = imaging[people] - imaging[people].mean()
            products += float(centred @ clinical[people])
            squares += float(centred @ centred)
    return round(float(np.clip(1 - products / squares, 0, 1)), DECIMALS) if squares > 1e-12 else 1.0
