import gzip
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import armsclf
from armsclf.arrays import Volume
from armsclf.cohort import (
    duplicate_images,
    header_warnings,
    image_fingerprint,
    is_among,
    read_grid,
    read_map,
    read_volume,
)
from armsclf.errors import ScanError

DATA = np.random.default_rng(0).integers(0, 1000, (12, 14, 10)).astype(np.int16)
AFFINE = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 1, 30], [0, 0, 0, 1]])
HALF_TURN = np.array([[-1.5, 0, 0, 10], [0, 0, 1, -20], [0, 2, 0, 30], [0, 0, 0, 1]])


def saved(path, image):
    nib.save(image, path)
    return path


def nifti(data=DATA, affine=AFFINE):
    return nib.Nifti1Image(data, affine)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("a.nii", nifti()),
        ("a.nii.gz", nifti(DATA.astype(np.float64))),
        ("a.nii.gz", nifti(DATA[..., None])),
        ("a.nii.gz", nib.Nifti2Image(DATA, AFFINE)),
        ("a.img", nib.Nifti1Pair(DATA, AFFINE)),
        ("a.mgz", nib.MGHImage(DATA, AFFINE)),
    ],
)
def test_every_format_gives_the_same_volume(tmp_path, name, image):
    volume = read_volume(saved(tmp_path / name, image))
    assert volume.data.dtype == np.float32
    np.testing.assert_array_equal(volume.data, DATA)
    np.testing.assert_allclose(volume.affine, AFFINE, atol=1e-5)
    assert read_grid(tmp_path / name).shape == DATA.shape


def test_slope_and_intercept_are_applied(tmp_path):
    image = nifti()
    image.header.set_slope_inter(0.5, -3)
    np.testing.assert_array_equal(read_volume(saved(tmp_path / "a.nii", image)).data, DATA * 0.5 - 3)


@pytest.mark.parametrize(
    ("unit", "scale"), [("meter", 1e-3), ("micron", 1e3), ("unknown", 1e-3), ("meter", 1)]
)
def test_affine_is_in_millimetres_whatever_the_unit(tmp_path, unit, scale):
    image = nifti(affine=np.diag([scale] * 3 + [1]) @ AFFINE)
    image.header.set_xyzt_units(unit, "sec")
    np.testing.assert_allclose(read_volume(saved(tmp_path / "a.nii", image)).affine, AFFINE, atol=1e-4)


@pytest.mark.parametrize("code", [1, 2, 4])
def test_sheared_sform_is_preferred_to_the_qform(tmp_path, code):
    sheared = AFFINE + np.diag([0.05, 0, 0, 0])
    image = nifti()
    image.set_qform(AFFINE, 1)
    image.set_sform(sheared, code)
    np.testing.assert_allclose(read_grid(saved(tmp_path / "a.nii", image)).affine, sheared, atol=1e-6)


def test_qform_serves_when_there_is_no_sform(tmp_path):
    image = nifti(affine=None)
    image.header.set_qform(AFFINE, 1)
    np.testing.assert_allclose(read_grid(saved(tmp_path / "a.nii", image)).affine, AFFINE, atol=1e-5)


@pytest.mark.parametrize("read", [read_volume, read_map])
def test_nan_is_zero(tmp_path, read):
    data = np.where(DATA < 100, np.nan, DATA).astype(np.float32)
    np.testing.assert_array_equal(
        read(saved(tmp_path / "a.nii", nifti(data))).data, np.where(DATA < 100, 0, DATA)
    )


def with_mirrored_qform():
    image = nifti()
    image.set_qform(AFFINE @ np.diag([-1, 1, 1, 1]), 1)
    image.set_sform(AFFINE, 1)
    return image


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (with_mirrored_qform(), "handedness"),
        (nifti(affine=None), "neither qform nor sform"),
        (nifti(np.stack([DATA, DATA], axis=-1)), "4-D"),
        (nifti(DATA[:, :, 0]), "not a 3-D"),
        (nifti(DATA * 0), "blank"),
        (nifti(DATA.astype(np.complex64)), "complex"),
        (nifti(affine=np.diag([1, 1, 500, 1])), "cannot be a scan"),
    ],
)
def test_unusable_image_fails_with_its_cause(tmp_path, image, cause):
    with pytest.raises(ScanError, match=cause):
        read_volume(saved(tmp_path / "a.nii.gz", image))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.mgz"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_truncated_file_fails(tmp_path, name, share):
    path = saved(tmp_path / name, nifti())
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ScanError, match=r"truncated|damaged"):
        read_volume(path)


def test_flipped_bit_in_compressed_voxels_fails(tmp_path):
    content = bytearray(gzip.compress(nifti().to_bytes(), compresslevel=0))
    content[-100] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(content)
    with pytest.raises(ScanError, match="damaged"):
        read_volume(tmp_path / "a.nii.gz")


def test_missing_empty_and_annexed_files_are_told_apart(tmp_path):
    (tmp_path / "empty.nii").touch()
    (tmp_path / "link.nii").symlink_to(".git/annex/objects/x")
    for name, cause in [
        ("none.nii", "does not exist"),
        ("empty.nii", "empty file"),
        ("link.nii", "datalad get"),
    ]:
        with pytest.raises(ScanError, match=cause):
            read_volume(tmp_path / name)


def test_huge_image_is_refused_before_allocating(tmp_path):
    header = nifti().header
    header.set_data_shape((3000, 3000, 3000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(100))
    tracemalloc.start()
    with pytest.raises(ScanError, match="too large"):
        read_volume(tmp_path / "a.nii")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@given(st.dictionaries(st.integers(0, 351), st.integers(0, 255), min_size=20, max_size=60))
def test_garbled_header_gives_a_volume_or_a_scan_error(tmp_path_factory, changes):
    content = bytearray(nifti().to_bytes())
    for position, value in changes.items():
        content[position] = value
    (path := tmp_path_factory.getbasetemp() / "garbled.nii").write_bytes(content)
    try:
        assert np.isfinite(read_volume(path).data).all()
    except ScanError as error:
        assert "garbled.nii" in str(error)


@given(st.permutations([0, 1, 2]), st.tuples(*[st.sampled_from([-1, 1])] * 3))
def test_fingerprint_ignores_axis_order(order, flips):
    turned = nifti().as_reoriented(np.column_stack([order, flips]))
    copy = Volume(turned.get_fdata(dtype=np.float32), turned.affine)
    assert image_fingerprint(copy) == image_fingerprint(Volume(DATA, AFFINE))


def test_copy_rounded_on_saving_is_recognised_and_a_similar_image_is_not(tmp_path):
    random = np.random.default_rng(1)
    original = random.random((20, 20, 20))
    rounded = read_volume(saved(tmp_path / "a.nii", nib.Nifti1Image(original, AFFINE, dtype=np.int16)))
    assert not np.array_equal(rounded.data, original.astype(np.float32))
    prints = {"first": image_fingerprint(Volume(original, AFFINE))}
    for index in range(200):
        prints[f"like{index}"] = image_fingerprint(
            Volume(original + random.normal(0, 0.003, original.shape), AFFINE)
        )
    assert is_among(image_fingerprint(rounded), prints.values())
    assert not is_among(prints["like0"], [prints["first"]])
    assert duplicate_images(prints | {"copy": image_fingerprint(rounded)}) == [["first", "copy"]]


def test_fingerprints_in_saved_models_stay_valid():
    ramp = Volume(np.arange(1000).reshape(10, 10, 10) ** 2 % 97, np.eye(4))
    assert is_among(
        image_fingerprint(ramp), ["v1-0a6d1bcdf7dae670ff49f3d4e9471aaed2a1d1ecd6c3faa43ede247ddd67e02f"]
    )


def test_real_scans_have_distinct_fingerprints(real_data):
    paths = sorted(real_data.glob("ixi?0/sub-*/anat/*_T1w.nii*"))
    assert len(paths) == 90
    assert duplicate_images({path.name: image_fingerprint(read_volume(path)) for path in paths}) == []


def with_quaternion(path, length, sform_code):
    image = nifti()
    image.set_qform(AFFINE, 1)
    content = bytearray(image.to_bytes())
    content[252:256] = np.array([1, sform_code], "<i2").tobytes()
    content[256:268] = np.array([0, length / np.sqrt(2), length / np.sqrt(2)], "<f4").tobytes()
    content[280:328] = HALF_TURN[:3].astype("<f4").tobytes()
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("sform_code", [0, 1])
def test_a_quaternion_rounded_to_over_length_one_is_read_but_a_longer_one_is_damaged(tmp_path, sform_code):
    volume = read_volume(with_quaternion(tmp_path / "a.nii", 1.0000005, sform_code))
    np.testing.assert_allclose(volume.affine, HALF_TURN, atol=1e-5)
    assert header_warnings(tmp_path / "a.nii") == []
    with pytest.raises(ScanError, match="damaged header"):
        read_volume(with_quaternion(tmp_path / "a.nii", 1.2, sform_code))


@pytest.mark.parametrize(
    ("degrees", "scale", "message"),
    [(3, 1, None), (25, 1, "are 25° apart"), (0, 1.12, "differ in scale by 12%")],
)
def test_forms_that_lie_apart_give_a_warning(tmp_path, degrees, scale, message):
    turn = Rotation.from_rotvec(np.full(3, degrees / np.sqrt(3)), degrees=True).as_matrix()
    image = nifti(affine=nib.affines.from_matvec(scale * turn) @ AFFINE)
    image.set_qform(AFFINE, 1)
    warnings = header_warnings(saved(tmp_path / "a.nii.gz", image))
    assert [message in warning for warning in warnings] == ([True] if message else [])


def test_a_dry_run_tells_what_the_headers_show(tmp_path, caplog):
    image = nifti(affine=np.diag([1.2, 1.2, 1.2, 1]) @ AFFINE)
    image.set_qform(AFFINE, 1)
    saved(tmp_path / "a.nii", image)
    (tmp_path / "b.nii").touch()
    (tmp_path / "scans.csv").write_text("id,t1w\na,a.nii\nb,b.nii\n")
    armsclf.run(tmp_path / "scans.csv", tmp_path / "out", "participant", dry_run=True)
    assert "will fail: b.nii is an empty file" in caplog.text
    assert "a: The header's qform and sform differ in scale by 20%" in caplog.text


def test_an_mgh_file_without_an_orientation_is_refused(tmp_path):
    content = bytearray(nib.MGHImage(DATA, AFFINE).to_bytes())
    content[28:30] = bytes(2)
    (tmp_path / "a.mgz").write_bytes(gzip.compress(content))
    with pytest.raises(ScanError, match="goodRASFlag, so its orientation is unknown"):
        read_volume(tmp_path / "a.mgz")
