"""Real scans, at the default settings unless an option is under test."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from armsclf.arrays import Volume
from armsclf.cohort import read_volume
from armsclf.imaging import analysis_mask, load_template, ravens_from_t1
from armsclf.imaging.atlas import labels_of, labels_on
from armsclf.imaging.filters import erode, smooth
from armsclf.imaging.sampling import grid_of, resample
from armsclf.settings.imaging import ImagingSettings
from tests.imaging.atrophy import FREESURFER_VENTRICLES
from tests.imaging.phantoms import dice, map_correlation, moved, rescanned, white_signal, with_motion

pytestmark = pytest.mark.extended


def run(t1, mask=None, **options):
    settings = ImagingSettings(**options)
    return ravens_from_t1(t1, load_template(settings), settings, mask)


def assert_better_than_affine(found, default):
    assert found.quality.status == "pass"
    assert found.quality.measures["template_fit"] > found.quality.measures["affine_fit"] + 0.05
    assert found.ravens.total_ml == pytest.approx(default.grey.total_ml, rel=0.005)


@pytest.fixture(scope="module")
def path_of(real_data):
    return lambda name: next(real_data.glob(f"*/sub-{name}/anat/*_T1w.nii.gz"))


@pytest.fixture(scope="module")
def scan(path_of):
    return lambda name: read_volume(path_of(name))


@pytest.fixture(scope="module")
def result(scan):
    return cache(lambda name: run(scan(name)))


@pytest.fixture(scope="module")
def reference(real_data, scan):
    """Automatic anatomical labels of an IXI scan: all of them, the grey matter, and the white."""
    regions = pd.read_csv(real_data / "ixi-labels/labels.tsv", sep="\t").groupby("tissue")["index"]

    def read(name):
        labels = resample(read_volume(real_data / f"ixi-labels/sub-{name}.nii.gz"), grid_of(scan(name))).data
        return labels > 0.5, *(np.isin(labels.round(), regions.get_group(each)) for each in ("GM", "WM"))

    return read


@pytest.mark.parametrize("name", ["colin27", "stripped", "defaced07mm", "IXI015", "IXI072"])
def test_good_scans_pass_and_keep_their_volume(result, name):
    found = result(name)
    assert (found.quality.status, found.quality.reason) == ("pass", "")
    assert found.ravens.total_ml == pytest.approx(found.grey.total_ml, rel=0.005)
    assert found.warp.jacobian.min() > 0
    analysed = analysis_mask(found.ravens.data.shape, found.ravens.affine)
    assert found.ravens.data[analysed].sum() > 0.99 * found.ravens.data.sum()


def test_a_cut_off_brain_fails_with_the_cause(result):
    assert result("cutoff").quality.status == "fail"
    assert result("cutoff").quality.reason.startswith("The brain is cut off")


def test_thick_slices_are_flagged(result):
    assert result("thickslices").quality.status == "warn"
    assert "4.8 mm" in result("thickslices").quality.reason


def test_a_childs_brain_is_found_inside_its_thin_skull(result):
    child = result("child")
    assert (child.quality.status, child.quality.reason) == ("pass", "")
    assert child.quality.measures["template_fit"] > 0.86


def test_the_tiv_and_the_ventricles_agree_with_freesurfer(real_data, result):
    found = result("aomic1")
    labels = labels_on(read_volume(real_data / "heads-labels/sub-aomic1.nii.gz"), grid_of(found.regions))
    ventricles = Volume(np.isin(labels, FREESURFER_VENTRICLES), found.regions.affine)
    assert found.volumes["tiv_ml"] == pytest.approx(1561, rel=0.08)
    assert found.volumes["ventricles_ml"] == pytest.approx(ventricles.total_ml, rel=0.2)
    assert dice(np.isin(found.regions.data, labels_of("ventricle")), ventricles.data) > 0.76


@pytest.mark.parametrize(
    ("mm", "correlations", "status"), [(1.1, (0.9, 0.97), "warn"), (2.5, (0, 0.9), "fail")]
)
def test_motion_is_judged_by_how_far_it_changes_the_map(scan, result, mm, correlations, status):
    found = run(with_motion(scan("IXI015"), 0, mm, mm, "nods"))
    assert correlations[0] < map_correlation(found.ravens, result("IXI015").ravens) < correlations[1]
    assert found.quality.status == status and "head moves" in found.quality.reason


def test_tissues_match_the_reference_labels(scan, result, reference):
    _, grey, white = reference("IXI015")
    assert dice(result("IXI015").labels.data == 1, grey) > 0.765
    assert dice(result("IXI015").labels.data == 2, white) > 0.844
    # The reference spills into fluid and bone, which are darker than the grey matter around them.
    t1 = scan("IXI015").data
    solid = grey & (t1 * smooth(grey, 5) > 0.8 * smooth(t1 * grey, 5))
    assert result("IXI015").mask.data[solid].mean() > 0.99


@pytest.mark.parametrize("name", ["colin27", "IXI072"])
@pytest.mark.release
def test_a_rescan_gives_the_same_volume_and_map(scan, result, name):
    again = run(rescanned(scan(name), white_signal(scan(name), result(name)), seed=0))
    assert again.grey.total_ml == pytest.approx(result(name).grey.total_ml, rel=0.01)
    assert again.volumes["tiv_ml"] == pytest.approx(result(name).volumes["tiv_ml"], rel=0.01)
    assert map_correlation(again.ravens, result(name).ravens) > 0.98


@pytest.mark.parametrize("degrees", [(45, 0, 0), (-45, 0, 0), (0, 45, 0), (0, 0, 45)])
@pytest.mark.release
def test_a_tilted_head_gives_the_same_map(scan, result, degrees):
    tilted = run(moved(scan("IXI072"), degrees, margin=20))
    assert tilted.quality.status == "pass"
    assert map_correlation(tilted.ravens, result("IXI072").ravens) > 0.98


@pytest.mark.parametrize(
    "option",
    [{"register_on": "tissues"}, {"resolution": 1}, {"resolution": 3}],
    ids=str,
)
@pytest.mark.release
def test_each_option_improves_on_the_affine_and_keeps_the_volume(scan, result, option):
    assert_better_than_affine(run(scan("IXI015"), **option), result("IXI015"))


@pytest.mark.parametrize("register_on", ["intensity", "tissues"])
@pytest.mark.release
def test_colin27_as_the_template_draws_a_brain_to_its_own_folds(scan, path_of, result, register_on):
    found = run(scan("IXI015"), template=path_of("stripped"), register_on=register_on)
    assert found.quality.status == "pass"
    assert found.ravens.total_ml == pytest.approx(found.grey.total_ml, rel=0.005)
    colin = resample(result("stripped").grey, found.warp.grid).data > 0.5
    ours, default = (
        dice(each.warp.to_template(each.grey).data > 0.5, colin) for each in (found, result("IXI015"))
    )
    assert ours > default + 0.03


@pytest.mark.release
def test_the_users_mask_is_used_and_a_tight_one_fails(scan, reference):
    t1, (brain, grey, _) = scan("IXI015"), reference("IXI015")
    found = run(t1, Volume(brain, t1.affine), resolution=3)
    assert found.quality.status == "pass"
    np.testing.assert_array_equal(found.mask.data, brain)
    assert dice(found.labels.data == 1, grey) > 0.765
    assert run(t1, Volume(erode(brain, t1.spacing, 4), t1.affine), resolution=3).quality.status == "fail"
