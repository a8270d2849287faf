"""However a scan is stored or posed, it gives the map of a tidy copy."""

import numpy as np
import pytest
from nibabel.affines import from_matvec
from nibabel.orientations import apply_orientation, inv_ornt_aff

from armsclf.arrays import Grid, Volume
from armsclf.imaging import align_affine, prepare_scan
from armsclf.imaging.affine import pose_distance
from armsclf.imaging.sampling import resample
from tests.imaging.phantoms import map_correlation, moved, rigid_motion, with_header, world_coordinates


def assert_same(result, tidy, correlation=0.995, volume=0.005):
    assert result.quality.status == "pass", result.quality.reason
    assert map_correlation(result.ravens, tidy.ravens) > correlation
    assert result.grey.total_ml == pytest.approx(tidy.grey.total_ml, rel=volume)


@pytest.mark.parametrize(
    "order", [[(0, -1), (1, 1), (2, 1)], [(2, 1), (0, -1), (1, -1)]], ids=["mirrored", "sagittal"]
)
def test_any_axis_order_or_handedness_gives_the_same_map(process, head, tidy, order):
    affine = head.t1.affine @ inv_ornt_aff(np.array(order), head.t1.data.shape)
    result = process(Volume(apply_orientation(head.t1.data, order), affine))
    np.testing.assert_allclose(result.ravens.data, tidy.ravens.data, atol=1e-3)
    np.testing.assert_array_equal(result.labels.data, apply_orientation(tidy.labels.data, order))


@pytest.mark.extended
def test_an_oblique_header_with_a_far_origin_gives_the_same_map(process, head, tidy):
    assert_same(process(with_header(head.t1, rigid_motion(head.t1, (20, -15, 30), (900, -700, 400)))), tidy)


@pytest.mark.parametrize("degrees", [(45, 0, 0), (-45, 0, 0), (0, 45, 0), (0, 0, -45), (-26, 26, 26)])
def test_a_head_tilted_by_45_degrees_is_aligned(head, tidy, degrees):
    motion = rigid_motion(head.t1, degrees)
    found = align_affine(prepare_scan(moved(head.t1, degrees, order=1)))
    assert pose_distance(found, motion @ tidy.warp.affine) < 1.5


@pytest.mark.extended
def test_a_head_tilted_in_its_grid_gives_the_same_map(process, head, tidy):
    assert_same(process(moved(head.t1, (45, 0, 0))), tidy, 0.98, 0.01)


@pytest.mark.release
def test_a_sheared_grid_gives_the_same_map(process, head, tidy):
    shear = np.eye(4)
    shear[1, 2:] = 0.1, -5
    sheared = Grid(head.t1.data.shape, head.t1.affine @ shear)
    assert_same(process(resample(head.t1, sheared)), tidy, 0.98, 0.01)


@pytest.mark.release
def test_much_neck_gives_the_same_map(process, head, tidy):
    with_neck = np.pad(head.t1.data, ((0, 0), (0, 0), (70, 0)), "edge")
    with_neck[:, 20:80, :25] = 1200  # shoulders
    assert_same(process(Volume(with_neck, head.t1.affine @ from_matvec(np.eye(3), [0, 0, -70]))), tidy)


@pytest.mark.extended
def test_a_defaced_scan_gives_the_same_map(process, head, tidy):
    _, y, z = np.moveaxis(world_coordinates(with_header(head.t1, np.linalg.inv(tidy.warp.affine))), -1, 0)
    face = (y > 35) & (z < -40)
    assert head.t1.data[face].sum() > 0.02 * head.t1.data.sum()
    assert_same(process(Volume(head.t1.data * ~face, head.t1.affine)), tidy)


def test_a_stripped_scan_gives_the_same_map_and_an_estimate_of_the_tiv(process, head, tidy):
    brain = head.grey.data + head.white.data + head.csf.data > 0.5
    result = process(Volume(head.t1.data * brain, head.t1.affine))
    assert_same(result, tidy, 0.99, 0.01)
    assert not result.has_skull
    assert result.volumes["tiv_ml"] == pytest.approx(tidy.volumes["tiv_ml"], rel=0.05)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: (data - data.mean()) / data.std(),
        lambda data: np.where(data < 30, -data, data) * 1e-7,
        lambda data: data + 500,
    ],
    ids=["standardised", "tiny, with negative air", "offset"],
)
@pytest.mark.release
def test_negative_values_and_any_scale_give_the_same_map(process, head, tidy, change):
    assert_same(process(Volume(change(head.t1.data), head.t1.affine)), tidy)


@pytest.mark.release
def test_half_millimetre_voxels_give_the_same_map_and_outputs_on_their_own_grid(process, head, tidy):
    finer = head.t1.affine @ from_matvec(np.diag([0.25, 1, 1]), [-0.375, 0, 0])
    scan = Volume(np.repeat(head.t1.data, 4, axis=0), finer)
    result = process(scan)
    assert_same(result, tidy, 0.98, 0.01)
    assert result.grey.data.shape == scan.data.shape
    assert result.ravens.total_ml == pytest.approx(result.grey.total_ml, rel=0.003)
