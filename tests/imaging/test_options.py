"""Templates, registration methods, the maps' resolution, own masks, and the picture."""

import subprocess
import sys
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import from_matvec
from PIL import Image

from armsclf import imaging
from armsclf.arrays import Volume
from armsclf.cohort import read_volume
from armsclf.errors import InputError
from armsclf.imaging import analysis_mask, icbm_path, load_template, ravens_from_t1
from armsclf.imaging.icbm import icbm
from armsclf.imaging.sampling import grid_of, resample
from armsclf.report.scan_picture import save_scan_picture
from armsclf.settings.imaging import ImagingSettings
from tests.imaging.phantoms import map_correlation, rigid_motion, with_header


def saved(volume, path):
    nib.save(nib.Nifti1Image(volume.data, volume.affine), path)
    return path


def run(t1, **options):
    settings = ImagingSettings(**{"resolution": 3} | options)
    return ravens_from_t1(t1, load_template(settings), settings)


def assert_similar(result, tidy):
    assert result.quality.status == "pass"
    assert 0.9 < map_correlation(result.ravens, tidy.ravens) < 0.9999
    assert result.ravens.total_ml == pytest.approx(tidy.grey.total_ml, rel=0.005)
    assert result.quality.measures["template_fit"] > result.quality.measures["affine_fit"] + 0.03


@pytest.mark.extended
def test_registering_on_tissues_gives_a_similar_map_of_the_same_volume(head, tidy):
    assert_similar(run(head.t1, register_on="tissues"), tidy)


@pytest.mark.parametrize("resolution", [1.7, 4])
@pytest.mark.extended
def test_resolution_changes_the_maps_grid_but_no_tissue_or_volume(head, tidy, resolution):
    result = run(head.t1, resolution=resolution)
    assert result.quality.status == "pass"
    assert result.ravens.spacing == pytest.approx([resolution] * 3)
    assert result.ravens.total_ml == pytest.approx(tidy.grey.total_ml, rel=0.003)
    np.testing.assert_array_equal(result.grey.data, tidy.grey.data)
    assert result.volumes == tidy.volumes


@pytest.mark.extended
def test_maps_follow_the_users_template(tmp_path, head, tidy):
    shift = from_matvec(np.eye(3), [0, 3, 0])
    path = saved(with_header(icbm().at(1.5), shift), tmp_path / "my brain_2.nii.gz")
    assert load_template(ImagingSettings(template=path)).name == "mybrain2"
    result = run(head.t1, template=path)
    assert result.quality.status == "pass"
    expected = resample(with_header(tidy.ravens, shift), grid_of(tidy.ravens))
    assert map_correlation(result.ravens, expected) > 0.98 > map_correlation(result.ravens, tidy.ravens)


def test_the_fingerprint_follows_content_and_resolution_not_the_path(tmp_path):
    def fingerprint(spacing, name, resolution=1.5):
        path = saved(icbm().at(spacing), tmp_path / name)
        return load_template(ImagingSettings(template=path, resolution=resolution)).fingerprint

    assert fingerprint(4.0, "a.nii") == fingerprint(4.0, "b.nii")
    assert len({fingerprint(4.0, "a.nii"), fingerprint(2.0, "a.nii"), fingerprint(4.0, "a.nii", 2)}) == 3


def test_a_template_with_a_skull_or_outside_mni_space_or_missing_is_refused(tmp_path, head):
    astray = with_header(icbm().at(4.0), rigid_motion(head.t1, (0, 0, 0), (40, 0, 0)))
    for volume in (head.t1, astray):
        with pytest.raises(InputError, match="without skull, in MNI space"):
            load_template(ImagingSettings(template=saved(volume, tmp_path / "template.nii")))
    with pytest.raises(InputError, match=r"--template: .* does not exist"):
        load_template(ImagingSettings(template=tmp_path / "missing.nii"))


def test_naming_the_default_template_does_not_import_numba():
    code = (
        "import sys; from armsclf.imaging import METHOD_VERSION, flag_outliers, load_template;"
        "from armsclf.settings.imaging import ImagingSettings; load_template(ImagingSettings()).fingerprint;"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_every_public_name_loads():
    assert all(getattr(imaging, name) for name in imaging.__all__)


def test_the_analysis_mask_holds_the_grey_matter_on_any_grid(tidy):
    grey = read_volume(icbm_path("gm"))
    flipped = Volume(grey.data[::-2, ::2, ::2], grey.affine @ from_matvec(np.diag([-2, 2, 2]), [196, 0, 0]))
    for volume in (tidy.ravens, flipped):
        mask = analysis_mask(volume.data.shape, volume.affine)
        assert volume.data[mask].sum() > 0.995 * volume.data.sum()
        assert Volume(mask, volume.affine).total_ml < 2400


def test_the_users_mask_is_kept_voxel_for_voxel_whatever_its_grid_and_values(process, head):
    brain = head.grey.data + head.white.data + head.csf.data > 0.5
    mirrored = head.t1.affine @ from_matvec(np.diag([-1, 1, 1]), [len(brain) - 1, 0, 0])
    result = process(head.t1, Volume(255 * brain[::-1].astype(np.uint8), mirrored))
    assert result.quality.status == "pass"
    np.testing.assert_array_equal(result.mask.data, brain)
    assert result.grey.total_ml == pytest.approx(head.grey.total_ml, rel=0.03)


def test_the_picture_is_small_and_shows_the_grey_matter_of_its_own_side(tmp_path, coarse, head, tidy):
    def orange_by_side(morphometry):
        save_scan_picture(head.t1, morphometry, coarse[0], tmp_path / "scan.jpg")
        pixels = np.asarray(Image.open(tmp_path / "scan.jpg"), int)
        height, width = len(pixels) // 3, 176
        axial = pixels[height : 2 * height, -width:]
        return [np.sum(half[..., 0] - half[..., 2] > 120) for half in np.split(axial, 2, axis=1)]

    left, right = orange_by_side(tidy)
    assert (tmp_path / "scan.jpg").stat().st_size < 200_000
    assert left == pytest.approx(right, rel=0.2) and left > 1500
    only_left = tidy.grey.data * (np.arange(len(tidy.grey.data)) < len(tidy.grey.data) / 2)[:, None, None]
    left, right = orange_by_side(replace(tidy, grey=Volume(only_left, tidy.grey.affine)))
    assert right < 0.2 * left
