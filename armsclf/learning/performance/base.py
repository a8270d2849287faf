"""What the figures of every target share: the main measure, its intervals, and paired comparisons."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from armsclf.arrays import Floats, Integers
from armsclf.learning.folds import Folds
from armsclf.learning.targets import Measure, Target
from armsclf.learning.targets.numbers import Numbers
from armsclf.stats.estimates import Estimate, Z, family_inflation, normal_estimate, normal_p_value
from armsclf.stats.records import Number, Record

# Everyone trains the models that test the others, which correlates their errors, and the more so with a
# single split. Both factors were set by measured coverage.
INFLATION_OF_ONE_SPLIT, INFLATION_OF_MANY_SPLITS = 2.5, 2.0
# Nothing is concluded from a figure that rests on fewer people of a class, or fewer events.
FEWEST = 5


def inflation_of(splits: list[Folds] | None) -> float:
    """How many times a figure's variance exceeds that of independent test people, as new ones are."""
    if splits is None:
        return 1.0
    return inflation_for(len(splits), splits[0].families)


def inflation_for(n_splits: int, families: Integers | None) -> float:
    factor = INFLATION_OF_MANY_SPLITS + (INFLATION_OF_ONE_SPLIT - INFLATION_OF_MANY_SPLITS) / n_splits
    return factor * family_inflation(families)


def widened(inflation: float) -> str:
    return "" if inflation == 1 else f", with {inflation:.3g} times the variance"


class Figures(Record):
    """A target's figures. `score` is its main `measure`.

    With several sites, `site_chance` is the score of the same predictions when outcomes are shuffled within
    each site: what recognising the site alone would give.
    """

    measure: ClassVar[Measure]
    n: int
    interval_methods: dict[str, str]
    site_chance: float | None = None

    @property
    def score(self) -> Estimate:
        estimate: Estimate = getattr(self, self.measure)
        return estimate

    @property
    @abstractmethod
    def blind_score(self) -> float:
        """The score without any information."""

    @property
    def n_scarcest(self) -> int:
        """The people of the smallest class, or the events: what the score rests on."""
        return self.n

    @property
    def guessing(self) -> float:
        """The best score without any information but the site."""
        if self.site_chance is not None and self.lead(self.site_chance, self.blind_score) > 0:
            return self.site_chance
        return self.blind_score

    def lead(self, score: float, other: float) -> float:
        """By how much a score is the better."""
        return other - score if self.measure == "mae" else score - other

    def is_clearly_better(self, score: Estimate, other: float) -> bool:
        return min(self.lead(score.low, other), self.lead(score.high, other)) > 0


class Measured(Record):
    """In JSON, `score` stands under the name of its `measure`."""

    measure: Measure
    score: Estimate

    @model_validator(mode="before")
    @classmethod
    def _find_score(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "score" in fields:
            return fields
        numbers = [fields[fields["measure"]], *(fields[f"{fields['measure']}_ci"] or ())]
        return fields | {"score": Estimate(*np.array(numbers, dtype=float).tolist())}

    @model_serializer(mode="wrap")
    def _split_intervals(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        names = {"score": self.measure, "score_ci": f"{self.measure}_ci"}
        return {names.get(name, name): value for name, value in super()._split_intervals(dump).items()}


class Gain(Record):
    """By how much one model is better than another, on the same people. For the MAE, by how much lower."""

    gain: Estimate
    gain_p_value: Number

    @property
    def is_shown(self) -> bool:
        return self.gain.low > 0


class Baseline(Gain, Measured):
    """A simpler model on the same folds, and what the model gains over it."""


class SourceResult(Gain, Measured):
    """A source alone in the `n` people who have it, and what it adds in those who have another."""

    n: int
    weight: float


def paired_gain(target: Target, values: Floats, other: Floats, inflation: float) -> Gain:
    """A z-test of the difference in the measure, with the variance of each person's part in it."""
    if np.isnan(target.estimate(other).value):
        return Gain(gain=Estimate(), gain_p_value=np.nan)
    own, rival = target.score(np.array([values, other]), np.array([target.codes] * 2))
    variance = inflation * float(((target.influence(values) - target.influence(other)) ** 2).sum())
    difference = float(own - rival)
    if difference and not variance:  # everyone moved alike, which tells nothing about the spread
        return Gain(gain=Estimate(difference), gain_p_value=np.nan)
    most = np.inf if target.measure == "mae" else 1.0
    return Gain(
        gain=normal_estimate(difference, variance, -most, most),
        gain_p_value=normal_p_value(difference, variance),
    )


def gain_over(rival: Floats, target: Target, values: Floats, inflation: float) -> Gain:
    """Or over guessing, if that is better. In matched groups a rival can score far below chance."""
    target, values, rival = _scored_by(rival, target, values)
    if not len(target.codes):
        return paired_gain(target, values, rival, inflation)
    guess = np.full(rival.shape, target.true.mean() if isinstance(target, Numbers) else 0.0)
    of_rival, of_guess = target.score(np.array([rival, guess]), np.array([target.codes] * 2))
    if of_rival > of_guess:
        return paired_gain(target, values, rival, inflation)
    if isinstance(target, Numbers):
        return paired_gain(target, values, guess, inflation)
    return _gain_over_a_constant(target.estimate(values, inflation), float(of_guess))


def _gain_over_a_constant(score: Estimate, constant: float) -> Gain:
    """It has the score's own interval, which is wider than a z-test's where nearly everyone is right."""
    gain = Estimate(score.value - constant, score.low - constant, score.high - constant)
    margin = gain.value - gain.low if gain.value > 0 else gain.high - gain.value
    return Gain(gain=gain, gain_p_value=normal_p_value(gain.value, (margin / Z) ** 2))


def baseline(target: Target, values: Floats, rival: Floats, inflation: float) -> Baseline:
    gain = gain_over(rival, target, values, inflation)
    target, _, rival = _scored_by(rival, target, values)
    return Baseline(measure=target.measure, score=target.estimate(rival, inflation), **dict(gain))


def _scored_by(rival: Floats, target: Target, values: Floats) -> tuple[Target, Floats, Floats]:
    """Whoever the rival cannot score has NaN there, and does not count."""
    people = np.asarray(~np.isnan(rival).any(axis=0))
    return target.take(people), values[:, people], rival[:, people]
