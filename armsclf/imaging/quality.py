"""From a scan's measures to its status."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Quality:
    """`reason` is empty for a scan that passes."""

    status: Literal["pass", "warn", "fail"]
    reason: str
    measures: dict[str, float]


class Limit(NamedTuple):
    """A scan warns, then fails, as a measure passes first `warn` and then `fail`."""

    measure: str
    warn: float
    fail: float
    reason: str

    def passed_by(self, value: float, limit: float) -> bool:
        return not (value <= limit if self.fail > self.warn else value >= limit)


NOISY_BACKGROUND = Limit(
    "background_noise",
    0.08,
    0.12,
    "The background is noisy, as in MP2RAGE, which defeats the brain mask. "
    "Give a denoised scan, or your own masks with --brain-masks.",
)
# Causes come before their effects.
LIMITS = (
    NOISY_BACKGROUND,
    Limit("missing", 0.002, 0.02, "{:.1%} of the brain is missing: its voxels are NaN, or its slices blank."),
    Limit("coverage", 0.997, 0.992, "The brain is cut off: the scan covers only {:.1%} of it."),
    Limit("cut_cm2", 9, 18, "The edge of the field of view cuts off the brain, across {:.0f} cm²."),
    Limit(
        "slice_jump",
        1.85,
        2.0,
        "Slices seem to be missing or out of order: two neighbours differ {:.1f} times as much as those "
        "around them. Convert the scan again, and look for wrap-around.",
    ),
    Limit(
        "affine_fit",
        0.57,
        0.52,
        "The scan does not line up with the template (affine fit {:.2f}). "
        "Check that it is T1-weighted and that its header gives the right orientation.",
    ),
    Limit("mask_missed", 0.01, 0.025, "The brain mask leaves out {:.1%} of the brain."),
    Limit("mask_excess", 0.04, 0.08, "{:.0%} of the brain mask lies far outside the brain."),
    Limit(
        "affine_drift_mm", 3, 4.5, "The alignment is unstable: it moved {:.0f} mm once the skull was gone."
    ),
    Limit("template_fit", 0.78, 0.73, "The warped brain does not match the template (fit {:.2f})."),
    Limit("motion", 1.5, 2.3, "The scan is blurred or ringing, as when the head moves (motion {:.1f})."),
    Limit(
        "too_bright_ml",
        1,
        inf,
        "{:.0f} ml of the brain are too bright, as when the face or neck is folded onto it (wrap-around).",
    ),
    Limit("voxel_mm", 2.6, inf, "The voxels are {:.1f} mm long, too coarse to resolve the cortex."),
    Limit("contrast_to_noise", 5, 2, "Grey and white matter differ by only {:.1f} times the noise."),
    Limit("bias", 3.5, inf, "The bias field is strong: it varies {:.1f}-fold over the brain."),
    Limit(
        "stretch",
        1.4,
        1.6,
        "The brain is {:.1f} times as stretched along one axis as along another. Check the voxel size.",
    ),
    Limit("gm_ml", 400, 250, "There are only {:.0f} ml of grey matter."),
    Limit("gm_ml", 1150, 1400, "There are {:.0f} ml of grey matter, more than a brain holds."),
    Limit("wm_ml", 250, 150, "There are only {:.0f} ml of white matter."),
    Limit("folded_voxels", 0, 0.5, "The warp folds in {:.0f} voxels."),
    Limit("volume_error", 0.005, 0.01, "The map's volume is {:.1%} off the scan's grey-matter volume."),
)
_MOST_REASONS = 3


def judge(measures: Mapping[str, float], own_mask: bool = False) -> Quality:
    """Compare the measures with their limits. With the user's own mask, the background does not matter."""
    limits = [limit for limit in LIMITS if not (own_mask and limit is NOISY_BACKGROUND)]
    failed = [limit for limit in limits if limit.passed_by(measures[limit.measure], limit.fail)]
    warned = [limit for limit in limits if limit.passed_by(measures[limit.measure], limit.warn)]
    reasons = [limit.reason.format(measures[limit.measure]) for limit in failed or warned]
    status: Literal["pass", "warn", "fail"] = "fail" if failed else "warn" if warned else "pass"
    return Quality(status, " ".join(reasons[:_MOST_REASONS]), dict(measures))
