"""Quality control of ready maps, against the cohort's own maps. It never sees the labels.

The limits are wide enough for any illness: they catch a map of something else, not an unusual brain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.screening.maps import MapMeasures
from armsclf.screening.verdicts import Rule, Verdicts

_MEASURES = ("gm_ml", "in_brain", "grey_matter_fit", "empty_brain", "smoothness_mm")
_LEAST_IN_BRAIN = 0.5
_LEAST_FIT = 0.55  # Real maps reach 0.8 to 0.9, flipped and unwarped ones 0.5 at most.
_FAILING_FIT, _DOUBTFUL_FIT = 0.75, 0.88  # of the median
_FAILING_VOLUME, _DOUBTFUL_VOLUME, _DOUBTFUL_SMOOTHNESS = 4.0, 2.0, 1.2  # factors, either way
_FAILING_EMPTY, _DOUBTFUL_EMPTY = 0.05, 0.015  # above the median
_FEWEST_FOR_SIDES, _SIDED_SDS, _MIRRORED_SDS = 15, 2.0, 5.0
LIMITS_IN_WORDS = {
    "gm_ml": f"Warns {_DOUBTFUL_VOLUME:g} times above or below the median; fails {_FAILING_VOLUME:g} times.",
    "grey_matter_fit": f"Warns below {_DOUBTFUL_FIT:.0%} of the median; fails below {_FAILING_FIT:.0%}.",
    "empty_brain": f"Warns {_DOUBTFUL_EMPTY:g} above the median; fails {_FAILING_EMPTY:g} above it.",
    "smoothness_mm": f"Warns {_DOUBTFUL_SMOOTHNESS:g} times above or below the median; never fails.",
}

_OUTSIDE = "Only {in_brain:.0%} of it lies in the template's brain"
_MISFIT = (
    "Its fit to the template's grey matter is {grey_matter_fit:.2f}, not about {usual.grey_matter_fit:.2f}"
)
_EMPTY = "It is empty in {empty_brain:.0%} of the template's grey matter"
_VOLUME = "It holds {gm_ml:,.0f} ml, not about {usual.gm_ml:,.0f} ml"
_SMOOTHNESS = "Its smoothness is {smoothness_mm:.1f} mm, not about {usual.smoothness_mm:.1f} mm"
_MIRRORED = "Its asymmetries mirror those of the other maps: left and right are swapped."
_NOT_GREY = "Like most of the cohort's maps, it does not look like grey matter in MNI space."


@dataclass(frozen=True, eq=False)
class MapLimits:
    """The medians of a cohort's maps."""

    gm_ml: float
    grey_matter_fit: float
    empty_brain: float
    smoothness_mm: float
    least_sidedness: float  # -1 where left and right cannot be told apart
    asymmetry: Floats  # the mean of the maps' signs

    @classmethod
    def of(cls, maps: Sequence[MapMeasures]) -> "MapLimits":
        # The faulty maps may be the greater part, as when they are those of one class.
        grey = [one for one in maps if one.grey_matter_fit >= _LEAST_FIT]
        maps = grey if len(grey) >= len(maps) / 4 else maps
        medians = {
            name: float(np.quantile(np.nan_to_num(values), 0.5, method="lower"))
            for name, values in measures_of(maps).items()
            if name != "in_brain"
        }
        signs = np.array([one.asymmetry for one in maps])
        asymmetry = signs.mean(axis=0).astype(np.float16)
        sidedness = _sidedness(maps, asymmetry, len(maps))
        median = np.median(sidedness)
        spread = 1.4826 * np.median(np.abs(sidedness - median))
        is_sided = len(maps) >= _FEWEST_FOR_SIDES and median > _SIDED_SDS * spread
        least = min(-median / 2, median - _MIRRORED_SDS * spread) if is_sided else -1
        return cls(**medians, least_sidedness=float(least), asymmetry=asymmetry)

    @classmethod
    def of_any_grey_matter(cls) -> "MapLimits":
        """For want of a cohort: they ask only that a map fits the template and is whole."""
        return cls(math.nan, _LEAST_FIT / _FAILING_FIT, 0, math.nan, -1, np.empty(0))

    @property
    def is_grey_matter(self) -> bool:
        """Whether the usual map looks like grey matter in MNI space."""
        return self.grey_matter_fit >= _LEAST_FIT

    def judge(self, maps: Sequence[MapMeasures], are_members: bool = False) -> Verdicts:
        """Each map's verdict depends on that map alone. `are_members` if the limits came from these maps."""
        measures = measures_of(maps)
        fit, emptier = measures["grey_matter_fit"], measures["empty_brain"] - self.empty_brain
        sidedness = _sidedness(maps, self.asymmetry, len(maps) if are_members else None)
        # Heavy smoothing lowers the fit too, and is reported as what it is.
        is_blurred = measures["smoothness_mm"] > _DOUBTFUL_SMOOTHNESS**2 * self.smoothness_mm
        least_fit = np.where(is_blurred, _FAILING_FIT**2, _FAILING_FIT) * self.grey_matter_fit
        is_misfit = self.is_grey_matter & (fit < least_fit)

        def differs(name: str, factor: float) -> Booleans:
            usual = getattr(self, name)
            return np.asarray((measures[name] > factor * usual) | (measures[name] < usual / factor))

        rules = [
            Rule("fail", measures["in_brain"] < _LEAST_IN_BRAIN, f"{_OUTSIDE}: it is not in MNI space."),
            Rule(
                "fail", is_misfit & (fit < 0.1), f"{_MISFIT}: it is of another tissue, such as white matter."
            ),
            Rule("fail", is_misfit, f"{_MISFIT}: it is cut off, flipped, or not warped to MNI space."),
            Rule("fail", emptier > _FAILING_EMPTY, f"{_EMPTY}: it is cut off."),
            Rule("fail", differs("gm_ml", _FAILING_VOLUME), f"{_VOLUME}: it has another scale."),
            Rule("fail", sidedness < self.least_sidedness, _MIRRORED),
            Rule("warn", np.full(len(maps), not self.is_grey_matter), _NOT_GREY),
            Rule("warn", differs("smoothness_mm", _DOUBTFUL_SMOOTHNESS), f"{_SMOOTHNESS}."),
            Rule("warn", fit < _DOUBTFUL_FIT * self.grey_matter_fit, f"{_MISFIT}."),
            Rule("warn", emptier > _DOUBTFUL_EMPTY, f"{_EMPTY}."),
            Rule("warn", differs("gm_ml", _DOUBTFUL_VOLUME), f"{_VOLUME}."),
        ]
        return Verdicts.by_first(rules, measures, usual=[self] * len(maps))


def measures_of(maps: Sequence[MapMeasures]) -> dict[str, Floats]:
    return {name: np.array([getattr(one, name) for one in maps]) for name in _MEASURES}


def _sidedness(maps: Sequence[MapMeasures], asymmetry: Floats, n_members: int | None) -> Floats:
    """How well each map's asymmetries agree with the cohort's. A member's own part in those is taken out."""
    if not len(asymmetry):
        return np.zeros(len(maps))
    signs = np.array([one.asymmetry for one in maps], np.float32)
    own = np.abs(signs).sum(axis=1) / n_members if n_members else 0
    return np.asarray((signs @ asymmetry.astype(np.float32) - own) / len(asymmetry))
