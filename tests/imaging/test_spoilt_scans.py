"""What goes wrong in the scanner, or on the way to the file, must be mended or named."""

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsclf.arrays import Volume
from armsclf.cohort import read_volume
from armsclf.imaging import find_anatomy, undo_overflow
from armsclf.imaging.gaps import missing_share
from tests.imaging.phantoms import blurred, folded, map_correlation, with_motion, without_slices


@pytest.fixture(scope="module")
def anatomy(head):
    return find_anatomy(head.t1)


@pytest.fixture(scope="module")
def brain(head):
    return head.grey.data + head.white.data + head.csf.data > 0.5


def stored(data, affine, folder):
    nib.save(nib.Nifti1Image(data, affine), folder / "scan.nii")
    return read_volume(folder / "scan.nii")


def test_a_head_that_does_not_move_is_scanned_as_it_is(head):
    np.testing.assert_allclose(with_motion(head.t1, 0, 0, 0).data, head.t1.data, atol=0.1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda t1: with_motion(t1, 1, 3, 3),
        pytest.param(lambda t1: blurred(t1, 9), marks=pytest.mark.extended),
    ],
    ids=["motion", "blur"],
)
def test_motion_or_blur_that_changes_the_map_fails(process, head, tidy, spoil):
    result = process(spoil(head.t1))
    assert map_correlation(result.ravens, tidy.ravens) < 0.9
    assert result.quality.status == "fail" and "head moves" in result.quality.reason


@pytest.mark.parametrize("axis", [pytest.param(axis, marks=pytest.mark.extended) for axis in (0, 1)] + [2])
def test_12_mm_of_lost_slices_fail(process, head, axis):
    quality = process(without_slices(head.t1, axis, int(0.6 * head.t1.data.shape[axis]), 6)).quality
    assert quality.status == "fail" and "Slices seem to be missing" in quality.reason


def test_a_brain_with_3_percent_of_nan_fails_with_that_share(process, head, tmp_path):
    lost = np.random.default_rng(0).random(head.t1.data.shape) < 0.03
    quality = process(stored(np.where(lost, np.nan, head.t1.data), head.t1.affine, tmp_path)).quality
    assert quality.measures["missing"] == pytest.approx(0.03, abs=0.002)
    assert quality.status == "fail" and "NaN" in quality.reason


def test_nan_in_the_air_or_around_a_stripped_brain_is_not_missing(head, brain, anatomy):
    assert missing_share(Volume(head.t1.data, head.t1.affine, ~brain), anatomy, has_skull=False) < 1e-4
    air = ~brain & (head.t1.data < 40)
    assert missing_share(Volume(head.t1.data, head.t1.affine, air), anatomy, has_skull=True) < 1e-4


def test_blank_slices_count_as_missing(head, anatomy):
    data, tissue = head.t1.data.copy(), head.grey.data + head.white.data
    data[:, :, 60:62] = 0
    share = missing_share(Volume(data, head.t1.affine), anatomy, has_skull=True)
    assert share == pytest.approx(tissue[:, :, 60:62].sum() / tissue.sum(), rel=0.15)


@settings(max_examples=10, deadline=None)
@given(st.sampled_from([8, 16]), st.floats(0.45, 1.15))
def test_signal_that_wrapped_to_negative_is_restored(head, bits, white):
    unsigned = np.minimum(head.t1.data / 1000 * white * 2 ** (bits - 1), 2**bits - 1).astype(f"uint{bits}")
    wrapped = Volume(unsigned.view(f"int{bits}").astype(np.float32), head.t1.affine)
    np.testing.assert_allclose(undo_overflow(wrapped).data, unsigned, atol=0.01 * 2**bits)


def test_a_scan_that_is_centred_on_zero_is_not_taken_for_wrapped(head):
    centred = Volume(head.t1.data - head.t1.data.max() / 2, head.t1.affine)
    np.testing.assert_array_equal(undo_overflow(centred).data, centred.data)


def test_a_face_folded_onto_the_occipital_lobe_warns(process, head, brain):
    back, front = np.flatnonzero(brain.any(axis=(0, 2)))[[0, -1]]
    quality = process(folded(head.t1, 1, back, front + 1)).quality
    assert quality.status == "warn" and "wrap-around" in quality.reason
