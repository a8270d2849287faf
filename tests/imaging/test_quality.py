"""Scans, alignments and masks that are wrong must not pass, and the reason must name the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.arrays import Volume
from armsclf.errors import ScanError
from armsclf.imaging import flag_outliers
from armsclf.imaging.filters import dilate, erode
from armsclf.imaging.quality import LIMITS, judge
from armsclf.imaging.simulation import simulate_head
from tests.imaging.phantoms import (
    map_correlation,
    rigid_motion,
    with_header,
    with_mp2rage_background,
    with_signals,
    world_coordinates,
)


@pytest.fixture(scope="module")
def why_it_fails(process):
    def reason(t1, mask=None):
        try:
            quality = process(t1, mask).quality
        except ScanError as error:
            return str(error)
        assert quality.status == "fail", quality
        return quality.reason

    return reason


@pytest.fixture(scope="module")
def mni(head, tidy):
    """The MNI coordinates x, y and z of each voxel of the head."""
    return np.moveaxis(world_coordinates(with_header(head.t1, np.linalg.inv(tidy.warp.affine))), -1, 0)


def test_a_tidy_scan_passes_and_its_measures_are_the_simulated_ones(tidy):
    assert (tidy.quality.status, tidy.quality.reason) == ("pass", "")
    assert tidy.quality.measures["noise"] == pytest.approx(0.03, abs=0.008)
    assert tidy.quality.measures["contrast"] == pytest.approx(0.38, abs=0.03)


def test_a_slab_fails(why_it_fails, head):
    assert "slab only 60 mm thick" in why_it_fails(Volume(head.t1.data[:, :, 45:75], head.t1.affine))


def test_a_field_of_view_that_misses_the_top_of_the_brain_fails(why_it_fails, head):
    top = np.flatnonzero(head.grey.data.any(axis=(0, 1)))[-1]
    assert "cuts off the brain" in why_it_fails(Volume(head.t1.data[:, :, : top - 4], head.t1.affine))


@pytest.mark.extended
def test_a_brain_cut_off_by_oblique_zeros_fails(why_it_fails, head, mni):
    assert "cut off" in why_it_fails(Volume(head.t1.data * (mni[2] + mni[1] / 2 > -70), head.t1.affine))


@pytest.mark.parametrize(
    "signals", [(0.55, 0.4, 1), (0.8, 0.6, 0.1), (0.9, 0.75, 1)], ids=["T2", "FLAIR", "proton density"]
)
def test_other_contrasts_fail(why_it_fails, head, signals):
    assert "T1-weighted" in why_it_fails(with_signals(head, *signals))


def test_images_of_no_head_fail(why_it_fails, head):
    block = np.zeros_like(head.t1.data)
    assert "blank" in why_it_fails(Volume(block, head.t1.affine))
    block[10:-10, 10:-10, 10:-10] = 1
    assert why_it_fails(Volume(block, head.t1.affine))
    assert why_it_fails(Volume(np.random.default_rng(0).random(block.shape, np.float32), head.t1.affine))


@pytest.mark.extended
def test_an_mp2rage_background_fails_until_a_mask_is_given(why_it_fails, process, head, tidy):
    scan = with_mp2rage_background(head.t1, 700)
    assert "MP2RAGE" in why_it_fails(scan)
    rescued = process(scan, Volume(head.grey.data + head.white.data + head.csf.data, head.t1.affine))
    assert rescued.quality.status == "pass"
    assert map_correlation(rescued.ravens, tidy.ravens) > 0.98


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.diag([1, -1, 1, 1]), "orientation"),
        (np.diag([1, 1, -1, 1]), "orientation"),
        (np.diag([1, 1.7, 1, 1]), "voxel size"),
    ],
    ids=["back to front", "upside down", "wrong voxel size"],
)
@pytest.mark.extended
def test_a_wrong_header_fails(why_it_fails, head, change, cause):
    assert cause in why_it_fails(with_header(head.t1, change))


@pytest.mark.parametrize("error", ["on the scalp", "shifted", "turned"])
@pytest.mark.release
def test_a_wrong_alignment_fails(why_it_fails, monkeypatch, head, tidy, error):
    wrong = {
        "on the scalp": tidy.warp.affine @ np.diag([1.2, 1.17, 1.2, 1]),
        "shifted": rigid_motion(head.t1, (0, 0, 0), (0, 0, 12)) @ tidy.warp.affine,
        "turned": rigid_motion(head.t1, (25, 0, 0)) @ tidy.warp.affine,
    }
    monkeypatch.setattr("armsclf.imaging.anatomy.align_head", lambda _: (wrong[error], False))
    assert "does not line up" in why_it_fails(head.t1)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("eroded", "leaves out"),
        ("shifted", "leaves out"),
        ("without cerebellum", "leaves out"),
        ("with the skull", "far outside"),
        ("empty", "empty"),
    ],
)
@pytest.mark.release
def test_a_wrong_mask_fails(why_it_fails, head, tidy, mni, error, cause):
    mask = tidy.mask.data > 0
    wrong = {
        "eroded": erode(mask, head.t1.spacing, 6),
        "shifted": np.roll(mask, 5, axis=1),
        "without cerebellum": mask & ~((mni[2] < -30) & (mni[1] < -45)),
        "with the skull": dilate(mask, head.t1.spacing, 12),
        "empty": mask & False,
    }
    assert cause in why_it_fails(head.t1, Volume(wrong[error], head.t1.affine))


def test_a_mask_of_somewhere_else_fails(why_it_fails, head, tidy):
    elsewhere = with_header(tidy.mask, rigid_motion(head.t1, (0, 0, 0), (500, 0, 0)))
    assert "mask" in why_it_fails(head.t1, elsewhere)


@pytest.mark.extended
def test_thick_slices_and_heavy_noise_warn(process):
    quality = process(simulate_head(0, spacing=(2, 2, 4), noise=0.075, grey_signal=0.78).t1).quality
    assert quality.status == "warn"
    assert "4.0 mm" in quality.reason and "times the noise" in quality.reason


@pytest.mark.parametrize("measure", sorted({limit.measure for limit in LIMITS}))
def test_a_measure_that_is_not_a_number_fails(tidy, measure):
    assert judge(tidy.quality.measures | {measure: np.nan}).status == "fail"


@pytest.mark.parametrize("damage", [{"folded_voxels": 1}, {"volume_error": 0.011}])
def test_a_fold_or_lost_volume_fails(tidy, damage):
    assert judge(tidy.quality.measures | damage).status == "fail"


def cohort(size, seed=0):
    rng = np.random.default_rng(seed)
    measures = {"gm_ml": rng.normal(620, 40, size), "noise": rng.normal(0.022, 0.002, size), "voxel_mm": 1.0}
    return pd.DataFrame(measures, index=[f"sub-{number}" for number in range(size)])


@given(st.integers(0, 100), st.integers(0, 1000))
def test_an_ordinary_cohort_has_no_outliers(size, seed):
    assert flag_outliers(cohort(size, seed)).tolist() == [""] * size


def test_outliers_are_named_with_their_measure_and_good_extremes_are_not():
    measures = cohort(30)
    measures.loc["sub-1", "gm_ml"] = 300
    measures.loc[["sub-2", "sub-3", "sub-4"], "noise"] = [0.06, 0.001, np.nan]
    reasons = flag_outliers(measures)
    assert reasons[reasons != ""].index.tolist() == ["sub-1", "sub-2"]
    assert "grey-matter volume is unusually low" in reasons["sub-1"]
    assert "noise is unusually high" in reasons["sub-2"]
    assert not flag_outliers(measures.iloc[:9]).any()
