"""All that needs antspyx, and so Python 3.13."""

import ants
import nibabel as nib
import numpy as np
import pytest

from armsclf.cohort import read_volume
from armsclf.store.provenance import versions
from tests.imaging import test_real_scans as real
from tests.imaging.test_options import assert_similar, run

pytestmark = pytest.mark.extended


def test_syn_gives_a_similar_map_of_the_same_volume(head, tidy):
    assert_similar(run(head.t1, registration="syn"), tidy)


def test_syn_repeats_exactly(head):
    first, second = (run(head.t1, registration="syn", resolution=4).ravens.data for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.release
def test_syn_improves_on_the_affine_and_keeps_the_volume_of_a_real_scan(real_data):
    scan = read_volume(next(real_data.glob("*/sub-IXI015/anat/*_T1w.nii.gz")))
    real.assert_better_than_affine(real.run(scan, registration="syn"), real.run(scan))


def test_its_version_is_recorded():
    assert versions()["antspyx"] == ants.__version__


def test_ants_warps_the_scan_with_the_saved_field_as_we_do(tmp_path, head, tidy):
    field, scan = str(tmp_path / "field.nii.gz"), str(tmp_path / "scan.nii")
    nib.save(tidy.warp.to_nifti(), field)
    nib.save(nib.Nifti1Image(head.grey.data, head.grey.affine), scan)
    fixed = ants.split_channels(ants.image_read(field))[0]
    by_ants = ants.apply_transforms(fixed, ants.image_read(scan), [field]).numpy()
    np.testing.assert_allclose(by_ants, tidy.warp.to_template(head.grey).data, atol=0.02)
