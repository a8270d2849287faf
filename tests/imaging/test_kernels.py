"""Each compiled kernel against a slow, plain version."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from scipy import ndimage

from armsclf.arrays import Grid, Volume
from armsclf.imaging.correlation import VARIANCE_FLOOR, LocalCorrelation
from armsclf.imaging.filters import box_mean, distance_to, fill_holes, largest_part, neighbour_mean, smooth
from armsclf.imaging.sampling import compose, field_of_view, invert, resample, shrink
from armsclf.imaging.warp import jacobian_determinant, unfold

shapes = st.tuples(*[st.integers(1, 12)] * 3)
seeds = st.integers(0, 1000)


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def wavy_field(size, seed=0, shape=(24, 26, 22)):
    field = ndimage.gaussian_filter(noise((3, *shape), seed) - 0.5, (0, 3, 3, 3), mode="constant")
    return size * field / np.abs(field).max()


@given(shapes, st.tuples(*[st.floats(0.3, 2.5)] * 3))
def test_smoothing_matches_scipy(shape, sigma):
    data, radii = noise(shape), [int(2.5 * width + 0.6) for width in sigma]
    expected = ndimage.gaussian_filter(data, sigma, mode="nearest", radius=radii)
    np.testing.assert_allclose(smooth(data, sigma), expected, atol=1e-5)


@given(shapes, st.integers(0, 3))
def test_box_mean_matches_scipy(shape, radius):
    expected = ndimage.uniform_filter(noise(shape), 2 * radius + 1, mode="nearest")
    np.testing.assert_allclose(box_mean(noise(shape), radius), expected, atol=1e-5)


def test_neighbour_mean_ignores_the_voxel_itself():
    data = np.ones((9, 9, 9), np.float32)
    data[4, 4, 4] = 50
    assert neighbour_mean(data, np.array([0.6, 1.0, 1.2]))[4, 4, 4] == pytest.approx(1, abs=1e-4)


@given(shapes, seeds, st.tuples(*[st.floats(0.5, 3)] * 3), st.floats(0, 6))
def test_distances_within_reach_match_scipy(shape, seed, spacing, reach):
    mask = noise(shape, seed) < 0.03
    mask[0, 0, 0] = True
    expected, found = (
        ndimage.distance_transform_edt(~mask, spacing),
        distance_to(mask, np.array(spacing), reach),
    )
    np.testing.assert_allclose(found[expected < reach], expected[expected < reach], atol=1e-4)
    assert (found[expected > reach + 1e-4] > reach).all()


@given(shapes, seeds)
def test_filling_holes_matches_scipy(shape, seed):
    mask = noise(shape, seed) < 0.7
    np.testing.assert_array_equal(fill_holes(mask), ndimage.binary_fill_holes(mask))


def test_largest_part_drops_the_others():
    line = np.array([1, 0, 1, 1, 0, 0, 0, 1], bool).reshape(-1, 1, 1)
    assert np.flatnonzero(largest_part(line)).tolist() == [2, 3]
    assert not largest_part(line & False).any()


@given(seeds)
def test_resampling_through_a_field_and_an_affine_matches_scipy(seed):
    data, field = noise((20, 21, 22), seed), wavy_field(2, seed)
    matrix = from_matvec(np.eye(3) + 0.3 * (noise((3, 3), seed) - 0.5), [-1, 0.5, 2])
    points = (
        np.tensordot(matrix[:3, :3], np.indices(field.shape[1:]) + field, 1) + matrix[:3, 3, None, None, None]
    )
    margin = np.minimum(points + 0.5, np.reshape(data.shape, (3, 1, 1, 1)) - 0.5 - points).min(axis=0)
    expected = ndimage.map_coordinates(data, points, order=1, mode="nearest") * (margin > 0)
    found = resample(Volume(data, np.eye(4)), Grid(field.shape[1:], np.eye(4)), matrix, field).data
    np.testing.assert_allclose(found[abs(margin) > 1e-3], expected[abs(margin) > 1e-3], atol=1e-4)


def test_field_of_view_ends_half_a_voxel_past_the_last_centre():
    scan = Volume(np.zeros((3, 3, 3)), np.diag([4.0, 4, 4, 1]))
    line = Grid((16, 1, 1), from_matvec(np.eye(3), [-3.5, 0, 0]))
    assert np.flatnonzero(field_of_view(scan, line, np.eye(4))).tolist() == list(range(2, 14))


def test_shrinking_keeps_the_place_and_the_volume_of_a_blob():
    fine = Volume(np.zeros((60, 50, 30), np.float32), np.diag([0.45, 0.45, 1.5, 1]))
    fine.data[20:35, 12:30, 10:15] = 1
    coarse = shrink(fine, 1.0)
    assert coarse.spacing == pytest.approx([1, 1, 1.5])
    assert coarse.total_ml == pytest.approx(fine.total_ml, rel=0.01)
    centres = [each.affine @ [*ndimage.center_of_mass(each.data), 1] for each in (fine, coarse)]
    np.testing.assert_allclose(*centres, atol=0.05)


def test_composition_matches_scipy():
    field, step = wavy_field(3), wavy_field(1, seed=1)
    points = np.indices(field.shape[1:]) + step
    expected = step + [ndimage.map_coordinates(part, points, order=1, mode="nearest") for part in field]
    np.testing.assert_allclose(compose(field, step), expected, atol=1e-4)


@given(seeds)
def test_a_field_and_its_inverse_cancel(seed):
    field = wavy_field(2, seed)
    assert np.abs(compose(field, invert(field))).max() < 0.02


def test_jacobian_matches_numpy_and_shows_folds():
    field = wavy_field(12)
    gradient = np.moveaxis(np.array([np.gradient(part) for part in field]), (0, 1), (-2, -1))
    expected = np.linalg.det(gradient + np.eye(3))[1:-1, 1:-1, 1:-1]
    assert expected.min() < 0
    np.testing.assert_allclose(jacobian_determinant(field)[1:-1, 1:-1, 1:-1], expected, atol=1e-3)


def test_unfolding_removes_a_fold_and_leaves_the_rest():
    field = wavy_field(1)
    field[0, 8, 8, 8] += 4
    assert jacobian_determinant(field).min() < 0
    assert jacobian_determinant(unfold(field)).min() > 0
    np.testing.assert_array_equal(unfold(field)[:, 18:], field[:, 18:])


def plain_correlation(fixed, moving, weight):
    def mean(values):
        return ndimage.uniform_filter(weight * values, 5) / np.maximum(
            ndimage.uniform_filter(weight, 5), 1e-3
        )

    covariance = mean(fixed * moving) - mean(fixed) * mean(moving)
    variances = [mean(each**2) - mean(each) ** 2 + VARIANCE_FLOOR for each in (fixed, moving)]
    return np.sum(weight * covariance * abs(covariance) / (variances[0] * variances[1]))


def test_local_correlation_and_its_force_match_finite_differences():
    fixed, other = wavy_field(1)[:2].astype(float)
    moving, weight = fixed + 0.7 * other, np.pad(noise((16, 18, 14)).astype(float), 4)
    score, force = LocalCorrelation(fixed, weight)(moving.astype(np.float32))
    assert score == pytest.approx(plain_correlation(fixed, moving, weight) / weight.sum(), rel=1e-4)

    direction = wavy_field(1, seed=5)
    change = 1e-4 * np.sum(np.array(np.gradient(moving)) * direction, axis=0)
    gain = plain_correlation(fixed, moving + change, weight) - plain_correlation(
        fixed, moving - change, weight
    )
    assert np.sum(force * direction) == pytest.approx(gain / 2e-4, rel=1e-2)


KERNEL = """
from armsclf.compiled import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.parametrize(("home_is_writable", "second_run"), [(True, "42 1"), (False, "42 0")])
def test_kernels_run_from_a_read_only_installation(tmp_path, home_is_writable, second_run):
    # A file in a folder's place stops even root from writing there.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").mkdir() if home_is_writable else (tmp_path / "home").touch()
    (tmp_path / "script.py").write_text(KERNEL)
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment["HOME"] = str(tmp_path / "home")
    command = [sys.executable, tmp_path / "script.py"]
    printed = [subprocess.check_output(command, env=environment, text=True).strip() for _ in range(2)]
    assert printed == ["42 0", second_run]
