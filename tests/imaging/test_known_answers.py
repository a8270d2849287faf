"""Simulated heads and phantoms, whose tissues and volume changes are known."""

import numpy as np
import pytest
from nibabel.affines import apply_affine
from scipy import ndimage
from threadpoolctl import threadpool_limits

from armsclf.arrays import Volume
from armsclf.imaging import Warp, find_anatomy, ravens_map
from armsclf.imaging.icbm import mni_grid
from armsclf.imaging.sampling import grid_of, resample
from armsclf.imaging.simulation import GreyMatterLoss, simulate_head
from tests.imaging.phantoms import dice, grey_dice, map_correlation, rescanned, world_coordinates


def ml_within(volume, centre, radius):
    near = np.linalg.norm(world_coordinates(volume) - centre, axis=-1) < radius
    return Volume(volume.data * near, volume.affine).total_ml


@pytest.mark.parametrize(
    "scanner",
    [
        {"grey_signal": 0.5, "noise": 0.02, "bias": 0.3, "size": 0.8},
        {"grey_signal": 0.75, "noise": 0.035, "spacing": (1.2, 1.2, 2.0), "size": 0.98},
    ],
    ids=["high contrast and strong bias", "low contrast and anisotropic"],
)
def test_simulated_grey_matter_is_found_on_any_scanner(process, scanner):
    head = simulate_head(1, **scanner)
    result = process(head.t1)
    assert result.quality.status == "pass"
    assert grey_dice(result, head) > 0.9
    assert result.grey.total_ml == pytest.approx(head.grey.total_ml, rel=0.03)
    assert result.quality.measures["wm_ml"] == pytest.approx(head.white.total_ml, rel=0.05)


def test_the_mask_holds_the_cortex_and_dura_and_marrow_stay_out_of_grey_matter(head, tidy):
    assert tidy.mask.data[head.grey.data > 0.5].mean() > 0.999
    other_tissue = head.grey.data + head.white.data + head.csf.data < 0.1
    assert tidy.grey.data[other_tissue].sum() < 0.003 * tidy.grey.data.sum()


def test_outputs_are_on_the_scans_grid_and_agree(head, tidy):
    for volume in (tidy.mask, tidy.labels, tidy.grey):
        assert grid_of(volume).matches(grid_of(head.t1))
    assert set(np.unique(tidy.labels.data)) == {0, 1, 2, 3}
    assert dice(tidy.labels.data == 2, head.white.data > 0.5) > 0.9
    assert tidy.grey.data.min() == 0 and tidy.grey.data.max() <= 1
    assert not tidy.grey.data[tidy.mask.data == 0].any()
    inside_skull = sum(tidy.volumes[name] for name in ("gm_ml", "wm_ml", "csf_ml"))
    assert inside_skull == pytest.approx(tidy.intracranial.total_ml)


def test_the_map_holds_the_scans_grey_matter_volume_without_folds(tidy):
    assert tidy.ravens.total_ml == pytest.approx(tidy.grey.total_ml, rel=0.003)
    assert tidy.warp.jacobian.min() > 0


def test_a_known_warp_and_affine_give_the_known_density():
    grid = mni_grid(3.0)
    field = np.zeros((3, *grid.shape), np.float32)
    field[0] = 0.25 * (np.arange(grid.shape[0]) - 27)[:, None, None]
    ball = Volume(np.zeros(grid.shape, np.float32), grid.affine)
    ball.data[np.linalg.norm(world_coordinates(ball), axis=-1) < 30] = 1
    ravens = ravens_map(ball, Warp(grid, field, np.diag([0.8, 0.9, 1, 1])))
    assert ravens.data.max() == pytest.approx(1.25 * 0.8 * 0.9, rel=1e-4)
    assert ravens.total_ml == pytest.approx(ball.total_ml, rel=0.003)


def test_a_local_swelling_shows_in_the_map_at_its_place(process, head, tidy):
    place = np.array([-42.0, -10.0, 5.0])
    centre = apply_affine(tidy.warp.affine, place)
    offsets = world_coordinates(head.t1) - centre
    sources = centre + offsets * (1 - 0.14 * np.exp(-((offsets / 26) ** 2).sum(axis=-1, keepdims=True)))
    voxels = np.moveaxis(apply_affine(np.linalg.inv(head.t1.affine), sources), -1, 0)
    swollen = process(Volume(ndimage.map_coordinates(head.t1.data, voxels), head.t1.affine))

    before = Volume(head.grey.data * (np.linalg.norm(offsets, axis=-1) < 12), head.t1.affine)
    after = ndimage.map_coordinates(before.data, voxels, order=1)
    ball = tidy.warp.to_template(Volume(np.linalg.norm(offsets, axis=-1) < 12, head.t1.affine)).data
    true_gain = after.sum() / before.data.sum() - 1
    assert true_gain > 0.3
    assert np.sum(ball * swollen.ravens.data) / np.sum(ball * tidy.ravens.data) - 1 == pytest.approx(
        true_gain, rel=0.3
    )
    mirrored = place * [-1, 1, 1]
    assert ml_within(swollen.ravens, mirrored, 15) == pytest.approx(
        ml_within(tidy.ravens, mirrored, 15), rel=0.02
    )


def test_a_loss_of_grey_matter_shows_in_the_map_on_its_own_side(process, head, tidy):
    left, right = (-45, 20, 20), (45, 20, 20)
    patient = simulate_head(0, losses=[GreyMatterLoss(left, 20, 0.3)])
    lost = Volume(tidy.ravens.data - process(patient.t1).ravens.data, tidy.ravens.affine)
    true_ml = head.grey.total_ml - patient.grey.total_ml
    assert ml_within(lost, left, 30) == pytest.approx(true_ml, rel=0.2)
    assert abs(ml_within(lost, right, 30)) < 0.1 * true_ml


def test_bias_correction_flattens_white_matter():
    head = simulate_head(2, bias=0.3, noise=0.01)
    anatomy = find_anatomy(head.t1)
    white = resample(head.white, grid_of(anatomy.scan)).data > 0.99
    before, after = (
        each.data[white].std() / each.data[white].mean() for each in (anatomy.scan, anatomy.corrected)
    )
    assert before > 0.06
    assert after < 0.02


def test_a_rescan_gives_the_same_volume_and_map(process, head, tidy):
    again = process(rescanned(head.t1, 1000, seed=0))
    assert again.grey.total_ml == pytest.approx(tidy.grey.total_ml, rel=0.01)
    assert map_correlation(again.ravens, tidy.ravens) > 0.98


def test_results_repeat_exactly_whatever_the_number_of_threads(process, head, tidy):
    before = head.t1.data.copy()
    with threadpool_limits(2):
        again = process(head.t1)
    np.testing.assert_array_equal(again.ravens.data, tidy.ravens.data)
    assert again.quality == tidy.quality
    np.testing.assert_array_equal(head.t1.data, before)
