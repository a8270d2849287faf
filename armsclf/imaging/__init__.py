"""One T1 scan to one RAVENS map."""

from armsclf.imaging.affine import align_affine
from armsclf.imaging.anatomy import Anatomy, find_anatomy
from armsclf.imaging.bias import correct_bias
from armsclf.imaging.brain import Brain, extract_brain
from armsclf.imaging.intensities import TissueSignals, measure_signals
from armsclf.imaging.morphometry import METHOD_VERSION, Morphometry, ravens_from_t1
from armsclf.imaging.outliers import flag_outliers
from armsclf.imaging.prepare import crop_to_brain, prepare_scan
from armsclf.imaging.priors import Priors, warp_priors
from armsclf.imaging.quality import Quality
from armsclf.imaging.registration import register
from armsclf.imaging.template import Template, analysis_mask, icbm_path, load_template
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
