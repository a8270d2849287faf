"""The odds-form model as it is stored in model.json, and its use on new people."""

import math
import operator
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from armsclf.arrays import Floats
from armsclf.errors import InputError, listing
from armsclf.odds.bayes import posterior
from armsclf.odds.imaging import IMAGING_STAGE, ImagingRatio
from armsclf.odds.staging import Risks
from armsclf.settings.base import Several

Rule = Literal[">", ">=", "<", "<=", "="]
RULES = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}
Probability = Annotated[float, Field(gt=0, lt=1)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Predictor(_Stored):
    """A finding is positive by `rule` and `cutoff` if it is a number, or by `positive` if it is text.

    `seen` is the range of the numbers that the model was fitted on or, if there were just two, `codes` holds
    them. `published` ratios are never shrunk.
    """

    name: str
    rule: Rule | None = None
    cutoff: float | None = None
    positive: Several[str] = ()
    negative: Several[str] = ()
    lr_positive: PositiveFloat
    lr_negative: PositiveFloat
    published: bool = False
    seen: tuple[float, float] | None = None
    codes: tuple[float, float] | None = None

    @model_validator(mode="before")
    @classmethod
    def _ratios_from_rates(cls, typed: Any) -> Any:
        if not isinstance(typed, dict) or not {"sensitivity", "specificity"} <= typed.keys():
            return typed
        rest = dict(typed)
        sensitivity, specificity = rates = rest.pop("sensitivity"), rest.pop("specificity")
        if not all(isinstance(rate, float) and 0 < rate < 1 for rate in rates):
            raise ValueError("sensitivity and specificity must be fractions above 0 and below 1")
        if rest.keys() & {"lr_positive", "lr_negative"}:
            raise ValueError("give either the ratios or sensitivity and specificity")
        return rest | {
            "lr_positive": sensitivity / (1 - specificity),
            "lr_negative": (1 - sensitivity) / specificity,
        }

    @model_validator(mode="after")
    def _has_one_definition(self) -> Self:
        given = [self.rule is not None, self.cutoff is not None, bool(self.positive), bool(self.negative)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give rule and cutoff for numbers, or the positive and negative values for text")
        if set(self.positive) & set(self.negative):
            raise ValueError("a value cannot be both positive and negative")
        return self

    @property
    def definition(self) -> str:
        return " or ".join(self.positive) or f"{self.rule} {self.cutoff:.10g}"

    def results(self, values: pd.Series) -> Floats:
        """1 where positive, 0 where negative, and NaN where missing."""
        if self.rule is not None and self.cutoff is not None:
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            return np.where(np.isnan(numbers), np.nan, RULES[self.rule](numbers, self.cutoff))
        if unknown := set(values.dropna()) - {*self.positive, *self.negative}:
            raise InputError(
                f"Column '{self.name}' has {listing(sorted(map(repr, unknown)))}, but the model knows only "
                f"{listing(self.positive + self.negative)}."
            )
        return np.where(values.isna(), np.nan, values.isin(self.positive))


class Stage(_Stored):
    """The log ratios of the predictors that are not published are multiplied by `shrinkage`."""

    name: str = Field(min_length=1)
    shrinkage: float = Field(1, ge=0, le=1)
    predictors: tuple[Predictor, ...]

    def log_ratios(self, predictor: Predictor) -> Floats:
        """What a positive and a negative result add to the log odds."""
        factor = 1 if predictor.published else self.shrinkage
        return np.asarray(factor * np.log([predictor.lr_positive, predictor.lr_negative]))

    @property
    def informative(self) -> list[Predictor]:
        return [predictor for predictor in self.predictors if self.log_ratios(predictor).any()]


class Outcome(_Stored):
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


class RiskModel(_Stored):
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

    def predict(
        self, findings: pd.DataFrame, scans: Floats | None = None, prior: float | None = None
    ) -> Prediction:
        """Risks from whichever columns `findings` has, and from scaled decision values (NaN if none)."""
        n = len(findings)
        # For each stage: the evidence at hand, and the least and the most that missing results could add.
        evidence, least, most = np.zeros((3, n, len(self.stage_names)))
        missing: list[list[str]] = [[] for _ in range(n)]
        for stage, name, log_ratios, extremes in self._terms(findings, scans):
            absent = np.isnan(log_ratios)
            evidence[:, stage] += np.where(absent, 0, log_ratios)
            least[absent, stage] += extremes.min()
            most[absent, stage] += extremes.max()
            for person in np.flatnonzero(absent):
                missing[person].append(name)
        priors = np.full(n, self.prior if prior is None else prior)
        risks = Risks(self.stage_names, priors, evidence, self.low_risk, self.high_risk)
        return Prediction(risks, _advise(risks, least, most), missing)

    def _terms(self, findings: pd.DataFrame, scans: Floats | None) -> list[tuple[int, str, Floats, Floats]]:
        absent = np.full(len(findings), math.nan)
        terms = []
        for index, stage in enumerate(self.stages):
            for predictor in stage.informative:
                results = (
                    predictor.results(findings[predictor.name]) if predictor.name in findings else absent
                )
                extremes = stage.log_ratios(predictor)
                terms.append(
                    (index, predictor.name, results * extremes[0] + (1 - results) * extremes[1], extremes)
                )
        if self.imaging and self.imaging.extremes.any():
            log_ratios = self.imaging.log_ratios(absent if scans is None else scans)
            terms.append((len(self.stages), IMAGING_STAGE, log_ratios, self.imaging.extremes))
        return terms


def _advise(risks: Risks, least: Floats, most: Floats) -> Advice:
    """The first stage with a result outstanding, for those whose risk is still open."""
    outstanding = (least != 0) | (most != 0)
    advised = risks.open[:, -1] & outstanding.any(axis=1)
    first = outstanding.argmax(axis=1)
    lowest, highest = (
        np.where(
            advised,
            posterior(risks.prior, risks.evidence[:, -1] + bound[np.arange(len(first)), first]),
            np.nan,
        )
        for bound in (least, most)
    )
    return Advice(np.where(advised, np.array(risks.stages)[first], "").tolist(), lowest, highest)
