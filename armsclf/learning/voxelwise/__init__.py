"""A linear model at each voxel or column, with family-wise p-values from permutations."""

from armsclf.learning.voxelwise.contrasts import Contrast, contrasts_of
from armsclf.learning.voxelwise.grids import FWHM_MM, smoothed_row
from armsclf.learning.voxelwise.maps import MapResult, MapTest
from armsclf.learning.voxelwise.permutations import MOST_PERMUTATIONS
from armsclf.learning.voxelwise.tables import TableTest

__all__ = [
    "FWHM_MM",
    "MOST_PERMUTATIONS",
    "Contrast",
    "MapResult",
    "MapTest",
    "TableTest",
    "contrasts_of",
    "smoothed_row",
]
