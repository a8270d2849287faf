"""What the main measures of quality mean, and where they warn or fail."""

from dataclasses import dataclass
from math import isfinite

from armsclf.imaging.quality import LIMITS, Limit
from armsclf.screening import map_limits, rows


@dataclass(frozen=True)
class Measure:
    column: str
    label: str
    digits: int
    meaning: str


MEASURES = (
    Measure("template_fit", "Fit to template", 3, "Local correlation with the template after the warp."),
    Measure("contrast_to_noise", "Contrast to noise", 1, "White less grey matter, in units of the noise."),
    Measure("motion", "Motion", 2, "Ringing and blur, as when the head moves. About 1 in a good 1 mm scan."),
    Measure("bias", "Bias ratio", 2, "The scanner’s brightest shading over its darkest."),
    Measure("gm_ml", "Grey matter, ml", 0, ""),
    Measure("wm_ml", "White matter, ml", 0, ""),
    Measure("csf_ml", "CSF, ml", 0, ""),
    Measure("grey_matter_fit", "Fit to grey matter", 2, "Correlation with the template’s grey matter."),
    Measure("empty_brain", "Share that is empty", 2, "Of the template’s grey matter."),
    Measure("smoothness_mm", "Smoothness, mm", 1, "The FWHM of the map as stored."),
    Measure("empty_cells", "Share of missing values", 2, "Of a participant’s features."),
    Measure("equal_cells", "Share of equal values", 2, "Those that hold the row’s commonest value."),
    Measure("far_cells", "Share of outliers", 2, "Values far outside the other participants’."),
)


def limits_in_words(column: str, are_scans: bool) -> str:
    """Scans have fixed limits. Ready maps and rows are judged against their cohort."""
    fixed = [limit for limit in LIMITS if are_scans and limit.measure == column]
    if not fixed:
        return (map_limits.LIMITS_IN_WORDS | rows.LIMITS_IN_WORDS).get(column, "No fixed limit.")
    warns, fails = _bounds(fixed)
    return f"Warns {warns}; {f'fails {fails}' if fails else 'never fails'}."


def scan_limits() -> list[tuple[str, str, str]]:
    """Each column of qc.tsv that has fixed limits, with where a scan warns and where it fails."""
    columns = dict.fromkeys(limit.measure for limit in LIMITS)
    return [(name, *_bounds([limit for limit in LIMITS if limit.measure == name])) for name in columns]


def _bounds(limits: list[Limit]) -> tuple[str, str]:
    sided = [("above" if limit.fail > limit.warn else "below", limit) for limit in limits]
    return (
        " or ".join(f"{side} {limit.warn:g}" for side, limit in sided),
        " or ".join(f"{side} {limit.fail:g}" for side, limit in sided if isfinite(limit.fail)),
    )
