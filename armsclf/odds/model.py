"""The odds-form model as it is stored in model.json, and its use on new people."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, model_validator

from armsclf.arrays import Booleans, Floats
from armsclf.errors import listing
from armsclf.odds.bayes import posterior
from armsclf.odds.imaging import IMAGING_STAGE, ImagingRatio
from armsclf.odds.predictors import AnyPredictor, Stored
from armsclf.odds.staging import Risks
from armsclf.settings.base import Several

Probability = Annotated[float, Field(gt=0, lt=1)]


class Stage(Stored):
    """The log ratios of the predictors that are not published are multiplied by `shrinkage`."""

    name: str = Field(min_length=1)
    shrinkage: float = Field(1, ge=0, le=1)
    predictors: tuple[AnyPredictor, ...]

    def factor(self, predictor: AnyPredictor) -> float:
        return 1 if predictor.published else self.shrinkage

    def log_ratios(self, predictor: AnyPredictor) -> Floats:
        """What each of the predictor's `results` adds to the log odds."""
        return np.asarray(self.factor(predictor) * np.log([ratio for _, ratio in predictor.results]))

    @property
    def informative(self) -> list[AnyPredictor]:
        return [predictor for predictor in self.predictors if self.log_ratios(predictor).any()]


class Outcome(Stored):
    column: str | None = None
    positive: str | None = None
    negative: Several[str] = ()
    left_out: Several[str] = ()
    horizon: PositiveFloat | None = None


@dataclass(frozen=True, eq=False)
class Advice:
    """The next stage worth doing ("" for none), and the least and most that the probability could become."""

    stage: list[str]
    lowest: Floats
    highest: Floats


@dataclass(frozen=True, eq=False)
class Prediction:
    risks: Risks
    advice: Advice
    missing: list[list[str]]


class RiskModel(Stored):
    """Prior odds times one likelihood ratio for each finding. A missing finding has a ratio of 1.

    A person is called positive if the product of their ratios is above `threshold_ratio`.
    """

    format_version: Literal[1] = 1
    description: str = ""
    outcome: Outcome = Outcome()
    prior: Probability
    low_risk: Probability = 0.1
    high_risk: Probability = 0.9
    threshold_ratio: PositiveFloat | None = None
    stages: tuple[Stage, ...] = ()
    imaging: ImagingRatio | None = None
    cohort_hash: str | None = None
    simulated: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.low_risk >= self.high_risk:
            raise ValueError("low_risk must be below high_risk")
        if not self.stage_names:
            raise ValueError("a model needs at least one stage")
        for names in (self.stage_names, [one.name for stage in self.stages for one in stage.predictors]):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"{listing(repeated)} must stand only once")
        return self

    @property
    def stage_names(self) -> tuple[str, ...]:
        return (*(stage.name for stage in self.stages), *([IMAGING_STAGE] if self.imaging else []))

    @property
    def informative(self) -> list[AnyPredictor]:
        return [predictor for stage in self.stages for predictor in stage.informative]

    def predict(
        self, findings: pd.DataFrame, scans: Floats | None = None, prior: float | None = None
    ) -> Prediction:
        """Risks from whichever columns `findings` has, and from scaled decision values (NaN if none)."""
        n = len(findings)
        # For each stage: the evidence at hand, and the least and the most that missing results could add.
        evidence, least, most = np.zeros((3, n, len(self.stage_names)))
        asked, answered = np.zeros((2, n, len(self.stage_names)), dtype=bool)
        missing: list[list[str]] = [[] for _ in range(n)]
        for stage, name, log_ratios, extremes in self._terms(findings, scans):
            absent = np.isnan(log_ratios)
            evidence[:, stage] += np.where(absent, 0, log_ratios)
            least[absent, stage] += extremes.min()
            most[absent, stage] += extremes.max()
            asked[:, stage], answered[~absent, stage] = True, True
            for person in np.flatnonzero(absent):
                missing[person].append(name)
        priors = np.full(n, self.prior if prior is None else prior)
        risks = Risks(self.stage_names, priors, evidence, answered | ~asked, self.low_risk, self.high_risk)
        return Prediction(risks, _advise(risks, answered, least, most), missing)

    def _terms(self, findings: pd.DataFrame, scans: Floats | None) -> list[tuple[int, str, Floats, Floats]]:
        absent = np.full(len(findings), math.nan)
        terms = []
        for index, stage in enumerate(self.stages):
            for one in stage.informative:
                log_ratios = one.log_ratios(findings[one.name]) if one.name in findings else absent
                terms.append((index, one.name, stage.factor(one) * log_ratios, stage.log_ratios(one)))
        if self.imaging and self.imaging.extremes.any():
            log_ratios = self.imaging.log_ratios(absent if scans is None else scans)
            terms.append((len(self.stages), IMAGING_STAGE, log_ratios, self.imaging.extremes))
        return terms


def _advise(risks: Risks, answered: Booleans, least: Floats, most: Floats) -> Advice:
    """The first stage with a result outstanding, for those whose risk is still open.

    A low or high risk stays open while the results missing from the stages reached so far could undo it.
    """
    evidence, group = risks.evidence[:, -1], risks.group_of(risks.probability)
    reached = np.logical_or.accumulate(answered[:, ::-1], axis=1)[:, ::-1]
    still_open = risks.open[:, -1]
    for bound in (least, most):
        still_open |= (
            risks.group_of(posterior(risks.prior, evidence + (bound * reached).sum(axis=1))) != group
        )
    outstanding = (least != 0) | (most != 0)
    advised, first = still_open & outstanding.any(axis=1), outstanding.argmax(axis=1)
    lowest, highest = (
        np.where(advised, posterior(risks.prior, evidence + bound[np.arange(len(first)), first]), np.nan)
        for bound in (least, most)
    )
    return Advice(np.where(advised, np.array(risks.stages)[first], "").tolist(), lowest, highest)
