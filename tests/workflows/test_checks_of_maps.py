import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.processing import resample_to_output
from scipy.ndimage import gaussian_filter

import armsclf
from armsclf.store.files import read_tsv
from tests.workflows.studies import QUICK, rows_of, saved, with_changed_maps

pytestmark = [pytest.mark.xdist_group("maps"), pytest.mark.usefixtures("without_figures")]
RELEASED = Path(__file__).parents[1] / "data" / "release-0.1.0" / "maps-model"


def run(rows, folder, **settings):
    return armsclf.run(saved(rows, folder / "m.tsv"), folder / "out", **QUICK | settings)


def predict(model, rows, folder):
    return armsclf.predict(model, saved(rows, folder / "new.tsv"), folder / "new", jobs=1)


def with_changed_images(rows, change, folder):
    paths = [str(folder / f"stored-{who}.nii") for who in rows["participant_id"]]
    for source, target in zip(rows["map"], paths, strict=True):
        change(nib.load(source)).to_filename(target)
    return rows.assign(map=paths)


def rescanned(voxels):
    return 1.1 * voxels * np.random.default_rng(0).normal(1, 0.04, voxels.shape)


def turned_and_cropped(image):
    filled = np.argwhere(image.get_fdata() > 0)
    box = tuple(map(slice, filled.min(axis=0), filled.max(axis=0) + 1))
    exact = nib.Nifti1Image(image.get_fdata(dtype=np.float32), image.affine)
    return exact.slicer[box].as_reoriented([[2, -1], [0, 1], [1, -1]])


def test_faulty_maps_are_left_out_as_if_they_had_been_excluded(manifest, tmp_path):
    rows = rows_of(manifest)
    rows[2:3] = with_changed_maps(rows[2:3], lambda voxels: voxels[:, ::-1], tmp_path)
    rows[5:6] = with_changed_maps(rows[5:6], lambda voxels: 255 * voxels, tmp_path)
    rows[9:10] = with_changed_images(
        rows[9:10], lambda image: resample_to_output(image, 5, order=1), tmp_path
    )
    bad = list(rows["participant_id"][[2, 5, 9]])
    assert list(run(rows, tmp_path, dry_run=True).planned[0].failed) == bad[2:]

    result = run(rows, tmp_path, include=bad[1])
    quality = read_tsv(result.out / "qc.tsv")
    assert list(quality["participant_id"][quality["status"] != "pass"]) == bad
    assert sorted(result.failed) == bad[::2]
    assert "Of 45 maps, 42 passed" in (result.out / "report.html").read_text()
    excluded = run(rows, tmp_path, include=bad[1], exclude=bad[::2], name="excluded")
    assert result.analysis.metrics["model_id"] == excluded.analysis.metrics["model_id"]


def test_a_map_whose_scan_failed_fails_too(analysis, new_manifest, tmp_path):
    rows = with_changed_maps(rows_of(new_manifest)[:2], np.copy, tmp_path)
    sidecar = {"Recipe": {}, "Quality": {"status": "fail", "reason": "The mask is off."}}
    Path(rows["map"][0]).with_suffix(".json").write_text(json.dumps(sidecar))
    assert predict(analysis.model, rows, tmp_path).failed == [rows["participant_id"][0]]


def test_a_second_scan_under_another_id_is_refused(manifest, tmp_path):
    rows = rows_of(manifest)
    rows = pd.concat([rows, with_changed_maps(rows[6:7].assign(participant_id="sub-z"), rescanned, tmp_path)])
    with pytest.raises(armsclf.InputError, match=r"\(sub-sim0n007, sub-z\).*--family"):
        run(rows, tmp_path, smoothing=8)


def test_one_class_smoothed_more_is_refused(manifest, tmp_path):
    rows = rows_of(manifest)
    late = rows["group"] == "late"
    rows[late] = with_changed_maps(rows[late], lambda voxels: gaussian_filter(voxels, 0.5), tmp_path)
    with pytest.raises(
        armsclf.InputError, match=r"smoothness is confounded with.*class 'late'.*--allow batch"
    ):
        run(rows, tmp_path)


def test_a_dry_run_refuses_a_class_that_is_cropped_more_or_on_another_grid(manifest, tmp_path):
    rows = rows_of(manifest)
    late = rows["group"] == "late"
    for change, words in [
        (lambda image: image.slicer[:, :, 4:], "cropping is confounded with"),
        (lambda image: image.slicer[::2], "another grid"),
    ]:
        changed = pd.concat([rows[~late], with_changed_images(rows[late], change, tmp_path)])
        with pytest.raises(armsclf.InputError, match=words):
            run(changed, tmp_path, dry_run=True)


def test_axis_order_and_cropping_change_no_result(manifest, analysis, tmp_path):
    rows = rows_of(manifest)
    rows[::3] = with_changed_images(rows[::3], turned_and_cropped, tmp_path)
    assert run(rows, tmp_path).analysis.metrics["model_id"] == analysis.metrics["model_id"]


def test_predict_resamples_knows_a_second_scan_and_fails_a_faulty_map(
    analysis, manifest, new_manifest, tmp_path
):
    new = rows_of(new_manifest)
    rows = [
        new[:1],
        with_changed_images(
            new[:1].assign(participant_id="sub-t1"), lambda image: resample_to_output(image, 2), tmp_path
        ),
        with_changed_maps(rows_of(manifest)[:1].assign(participant_id="sub-t2"), rescanned, tmp_path),
        with_changed_maps(new[1:2].assign(participant_id="sub-t3"), lambda voxels: 255 * voxels, tmp_path),
    ]
    result = predict(analysis.model, pd.concat(rows), tmp_path)
    values = result.predictions.filter(like="scaled_").to_numpy()
    np.testing.assert_allclose(
        values[1], values[0], atol=0.25 * analysis.predictions.filter(like="scaled_").std().mean()
    )
    assert list(result.predictions["in_training"]) == [False, False, True]
    assert result.failed == ["sub-t3"]
    assert "sub-t1 were resampled" in result.report.read_text()


def test_a_released_model_takes_another_axis_order_but_no_map_outside_mni_space(tmp_path):
    rows = rows_of(RELEASED / "new/participants.tsv")[:2]
    rows[:1] = with_changed_images(rows[:1], turned_and_cropped, tmp_path)
    shift = nib.affines.from_matvec(np.eye(3), [5, 17, -21])
    rows[1:] = with_changed_images(
        rows[1:], lambda image: nib.Nifti1Image(image.get_fdata(), shift @ image.affine), tmp_path
    )
    result = predict(RELEASED / "model.armsclf", rows, tmp_path)
    expected = pd.read_csv(RELEASED / "predictions.tsv", sep="\t").filter(like="decision_")[:1]
    np.testing.assert_allclose(result.predictions.filter(like="decision_"), expected, rtol=1e-4)
    assert result.failed == [rows["participant_id"][1]]
