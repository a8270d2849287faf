"""Intracranial, ventricular and regional volumes of simulated heads, whose answers are known."""

import numpy as np
import pytest
from nibabel.affines import from_matvec

from armsclf.arrays import Volume
from armsclf.imaging import regional_sums, volume_columns
from armsclf.imaging.atlas import atlas_labels, atlas_regions, labels_on
from armsclf.imaging.icbm import icbm
from armsclf.imaging.sampling import grid_of
from armsclf.imaging.simulation import CSF, DURA, GreyMatterLoss, simulate_head
from tests.imaging.atrophy import head_with_ventricles, without_outer_tenth
from tests.imaging.phantoms import grey_dice, world_coordinates


def brain_ml(head):
    return head.grey.total_ml + head.white.total_ml


def test_the_tiv_ends_within_the_simulated_dura(head, tidy):
    with_dura = simulate_head(0, alter=lambda tissues: np.where(tissues.data == DURA, CSF, tissues.data))
    assert tidy.has_skull
    assert head.csf.total_ml < tidy.volumes["tiv_ml"] - brain_ml(head) < with_dura.csf.total_ml


def test_the_tiv_stays_when_a_tenth_of_the_brain_becomes_fluid(process, head, tidy):
    patient = simulate_head(0, alter=without_outer_tenth)
    lost = brain_ml(head) - brain_ml(patient)
    assert lost / brain_ml(head) == pytest.approx(0.1, abs=0.005)
    volumes = process(patient.t1).volumes
    assert volumes["tiv_ml"] == pytest.approx(tidy.volumes["tiv_ml"], rel=0.01)
    assert volumes["csf_ml"] - tidy.volumes["csf_ml"] == pytest.approx(lost, rel=0.2)


@pytest.mark.extended
def test_ventricles_of_150_ml_are_measured_within_a_tenth(process):
    t1, true_ml = head_with_ventricles(0, 150)
    assert true_ml > 145
    assert process(t1).volumes["ventricles_ml"] == pytest.approx(true_ml, rel=0.1)


@pytest.mark.extended
def test_a_small_brain_in_a_thin_skull_is_found(process):
    child = simulate_head(3, size=0.78, skull=0.4)
    result = process(child.t1)
    assert result.quality.status == "pass"
    assert grey_dice(result, child) > 0.93
    assert result.grey.total_ml == pytest.approx(child.grey.total_ml, rel=0.03)


def test_every_region_has_a_volume_and_lies_on_its_own_side(head, tidy):
    assert list(tidy.volumes) == volume_columns() and min(tidy.volumes.values()) > 0
    assert grid_of(tidy.regions).matches(grid_of(head.t1))
    rightwards = world_coordinates(tidy.regions)[..., 0]
    place = {region.name: rightwards[tidy.regions.data == region.label] for region in atlas_regions()}
    for name in ("putamen", "hippocampus", "lateral ventricle", "superior temporal"):
        assert place[f"left {name}"].mean() + 15 < place[f"right {name}"].mean()


@pytest.mark.extended
def test_a_loss_of_cortex_shows_in_its_own_region(process, tidy):
    volumes = process(simulate_head(0, losses=[GreyMatterLoss((-56, -15, 0), 25, 0.3)]).t1).volumes
    kept = {name: volumes[name] / tidy.volumes[name] for name in volumes}
    assert kept["left_superior_temporal_ml"] < 0.9
    assert kept["right_superior_temporal_ml"] == pytest.approx(1, abs=0.02)


def test_a_maps_regional_sums_find_a_filled_region_in_any_axis_order():
    grid = grid_of(icbm().grey)
    label = next(region.label for region in atlas_regions() if region.name == "left thalamus")
    filled = Volume(0.5 * (labels_on(atlas_labels(), grid) == label), grid.affine)
    mirror = from_matvec(np.diag([-1, 1, 1]), [grid.shape[0] - 1, 0, 0])
    for image in (filled, Volume(filled.data[::-1], filled.affine @ mirror)):
        sums = regional_sums(image)
        assert sums.pop("left_thalamus_ml") == pytest.approx(filled.total_ml)
        assert filled.total_ml > 3 and not any(sums.values())
