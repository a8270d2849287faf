from .affine import align_affine
from .anatomy import Anatomy, find_anatomy
from .atlas import (
    ATLAS_NAME,
    GLOBAL_VOLUMES,
    Region,
    atlas_labels,
    atlas_regions,
    atlas_territories,
    labels_on,
    region_columns,
    regional_sums,
    volume_columns,
)
from .bias import correct_bias
from .brain import Brain, extract_brain
from .icbm import analysis_mask
from .intensities import TissueSignals, measure_signals
from .morphometry import Morphometry, ravens_from_t1
from .outliers import flag_outliers
from .prepare import crop_to_brain, prepare_scan, undo_overflow
from .priors import Priors, warp_priors
from .quality import Quality
from .regions import find_regions
from .registration import register
from .skull import Cavity, find_cavity
from .template import Template, load_template
from .template_files import icbm_path
from .tissues import Tissues, segment
from .version import MEASURES_VERSION, METHOD_VERSION
from .warp import Warp, ravens_map

__all__ = [
    "ATLAS_NAME",
    "GLOBAL_VOLUMES",
    "MEASURES_VERSION",
    "METHOD_VERSION",
    "Anatomy",
    "Brain",
    "Cavity",
    "Morphometry",
    "Priors",
    "Quality",
    "Region",
    "Template",
    "TissueSignals",
    "Tissues",
    "Warp",
    "align_affine",
    "analysis_mask",
    "atlas_labels",
    "atlas_regions",
    "atlas_territories",
    "correct_bias",
    "crop_to_brain",
    "extract_brain",
    "find_anatomy",
    "find_cavity",
    "find_regions",
    "flag_outliers",
    "icbm_path",
    "labels_on",
    "load_template",
    "measure_signals",
    "prepare_scan",
    "ravens_from_t1",
    "ravens_map",
    "region_columns",
    "regional_sums",
    "register",
    "segment",
    "undo_overflow",
    "volume_columns",
    "warp_priors",
]
