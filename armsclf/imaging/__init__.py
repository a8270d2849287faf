"""One T1 scan to one RAVENS map. Names load on first use, so that a dry run does not import numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armsclf.imaging.affine import align_affine
    from armsclf.imaging.anatomy import Anatomy, find_anatomy
    from armsclf.imaging.atlas import analysis_mask
    from armsclf.imaging.bias import correct_bias
    from armsclf.imaging.brain import Brain, extract_brain
    from armsclf.imaging.intensities import TissueSignals, measure_signals
    from armsclf.imaging.morphometry import Morphometry, ravens_from_t1
    from armsclf.imaging.outliers import flag_outliers
    from armsclf.imaging.prepare import crop_to_brain, prepare_scan
    from armsclf.imaging.priors import Priors, warp_priors
    from armsclf.imaging.quality import Quality
    from armsclf.imaging.registration import register
    from armsclf.imaging.template import Template, icbm_path, load_template
    from armsclf.imaging.tissues import Tissues, segment
    from armsclf.imaging.warp import Warp, ravens_map

__all__ = [
    "METHOD_VERSION",
    "Anatomy",
    "Brain",
    "Morphometry",
    "Priors",
    "Quality",
    "Template",
    "TissueSignals",
    "Tissues",
    "Warp",
    "align_affine",
    "analysis_mask",
    "correct_bias",
    "crop_to_brain",
    "extract_brain",
    "find_anatomy",
    "flag_outliers",
    "icbm_path",
    "load_template",
    "measure_signals",
    "prepare_scan",
    "ravens_from_t1",
    "ravens_map",
    "register",
    "segment",
    "warp_priors",
]

# Raise it with any change that alters a map: stored maps of another version are made again.
METHOD_VERSION = 1

_LIGHTEST_FIRST = ("template", "outliers", "atlas", "anatomy", "morphometry")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _LIGHTEST_FIRST)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
