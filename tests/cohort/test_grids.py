import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.arrays import Grid, Volume
from armsclf.cohort.grids import covering, moved_to

GRID = Grid((5, 6, 7), nib.affines.from_matvec(np.diag([-1.5, 2, 2.5]), [4, -5.25, 1]))
VOXELS = np.random.default_rng(0).random(GRID.shape, np.float32)


def stored(crop, order, signs):
    image = nib.Nifti1Image(VOXELS, GRID.affine).slicer[crop].as_reoriented(np.column_stack([order, signs]))
    return Volume(np.asarray(image.dataobj), image.affine)


@given(
    st.permutations(range(3)), st.tuples(*[st.sampled_from([-1, 1])] * 3), st.tuples(*[st.integers(0, 2)] * 3)
)
def test_voxels_return_to_their_places_from_any_order_and_crop(order, signs, margins):
    crop = tuple(slice(margin, length - 1) for margin, length in zip(margins, GRID.shape, strict=True))
    expected = np.zeros_like(VOXELS)
    expected[crop] = VOXELS[crop]
    np.testing.assert_array_equal(moved_to(stored(crop, order, signs), GRID).data, expected)


def test_the_covering_grid_of_two_crops_is_the_whole():
    parts = stored(np.s_[2:, :4], (0, 1, 2), (1, 1, 1)), stored(np.s_[:3, 1:], (2, 0, 1), (-1, 1, -1))
    grids = [Grid(part.data.shape, part.affine) for part in parts]
    assert covering(grids[0], grids).matches(GRID)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0.5), (2, 0), (0.5, 0), (1.01, 0)])
def test_voxels_that_lie_elsewhere_are_not_moved(scale, shift):
    affine = GRID.affine @ nib.affines.from_matvec(scale * np.eye(3), [shift, 0, 0])
    assert moved_to(Volume(VOXELS, affine), GRID) is None


def test_a_box_far_off_the_grid_leaves_it_empty():
    affine = GRID.affine @ nib.affines.from_matvec(np.eye(3), [7, -8, 0])
    assert not moved_to(Volume(VOXELS, affine), GRID).data.any()
