"""How each target's main measure is named and written."""

from dataclasses import dataclass

from armsclf.learning.performance.base import Figures, Gain
from armsclf.learning.targets import Measure
from armsclf.report.formats import Format, is_known, number, percent, span, with_interval
from armsclf.stats.estimates import Estimate


def amount(value: float | None) -> str:
    """A number in the target's own unit: three significant digits, or all that precede the decimal mark."""
    if not is_known(value) or abs(value) >= 100 or value == 0:
        return number(value, 0)
    return f"{value:#.3g}".removesuffix(".").replace("-", "−")


def _points(gain: float | None) -> str:
    return number(100 * gain if is_known(gain) else None, 1)


def _three_decimals(value: float | None) -> str:
    return number(value, 3)


@dataclass(frozen=True)
class Wording:
    """`name` is as it stands within a sentence, and `subject` is what the measure is about."""

    name: str
    subject: str
    meaning: str
    format: Format
    gain_format: Format
    gain_title: str

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    def bounds(self, score: Estimate) -> str:
        return span(score.bounds, self.format)

    def with_interval(self, score: Estimate) -> str:
        return with_interval(score, self.format)

    def gain_bounds(self, gain: Gain) -> str:
        return span(gain.gain.bounds, self.gain_format)


WORDINGS: dict[Measure, Wording] = {
    "balanced_accuracy": Wording(
        "balanced accuracy",
        "the classes",
        "Balanced accuracy is the share of each class that was classified correctly, averaged over the "
        "classes.",
        percent,
        _points,
        "Gain, points",
    ),
    "mae": Wording(
        "mean absolute error",
        "the target",
        "The mean absolute error (MAE) is in the target’s unit, and lower is better.",
        amount,
        amount,
        "Error lower by",
    ),
    "c_index": Wording(
        "C-index",
        "the time to the event",
        "The C-index is how often, of two participants at one site, "
        "the one with the earlier event has the higher risk score.",
        _three_decimals,
        _three_decimals,
        "Gain",
    ),
}


def wording(figures: Figures) -> Wording:
    return WORDINGS[figures.measure]
