from .affine import align_affine
from .anatomy import Anatomy, find_anatomy
from .bias import correct_bias
from .brain import Brain, extract_brain
from .icbm import analysis_mask
from .intensities import TissueSignals, measure_signals
from .morphometry import Morphometry, ravens_from_t1
from .outliers import flag_outliers
from .prepare import crop_to_brain, prepare_scan
from .priors import Priors, warp_priors
from .quality import Quality
from .registration import register
from .template import Template, load_template
from .template_files import icbm_path
from .tissues import Tissues, segment
from .version import METHOD_VERSION
from .warp import Warp, ravens_map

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
