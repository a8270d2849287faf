import json
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.affines import apply_affine
from scipy.ndimage import gaussian_filter

import armsclf
from armsclf.store.classifier import load_model
from armsclf.workflows.simulate import LOSS_CENTRES_MM
from tests.workflows.studies import QUICK, feature_rows, rows_of, saved, with_changed_maps

pytestmark = [pytest.mark.xdist_group("maps"), pytest.mark.usefixtures("without_figures")]


@pytest.fixture(scope="module")
def validation(analysis, new_manifest, tmp_path_factory):
    return armsclf.predict(analysis.model, new_manifest, tmp_path_factory.mktemp("validation"), jobs=1)


def predicted(model, rows, folder, **settings):
    return armsclf.predict(model, saved(rows, folder / "new.tsv"), folder / "out", jobs=1, **settings)


def test_new_people_are_validated_without_a_shift(validation):
    table, metrics = validation.predictions, validation.metrics
    assert metrics["accuracy"] == pytest.approx((table["true"] == table["predicted"]).mean())
    assert metrics["balanced_accuracy"] > 0.7
    assert not metrics["shift"]["detected"]
    assert not table["in_training"].any()


def test_a_result_does_not_depend_on_the_rest_of_the_batch(analysis, new_manifest, validation, tmp_path):
    alone = predicted(analysis.model, rows_of(new_manifest).iloc[[5]].drop(columns="group"), tmp_path)
    together = validation.predictions.iloc[[5]].drop(columns="true").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone.predictions, together, check_exact=True)
    assert alone.metrics is None


def test_controls_alone_give_a_hit_rate_and_no_balanced_accuracy(analysis, new_manifest, tmp_path):
    result = predicted(analysis.model, rows_of(new_manifest).query("group == 'control'"), tmp_path)
    assert result.metrics["accuracy"] == pytest.approx((result.predictions["predicted"] == "control").mean())
    assert result.metrics["balanced_accuracy"] is None
    assert not result.metrics["shift"]["detected"]


def test_doubtful_people_are_flagged_and_training_people_do_not_count(
    analysis, manifest, new_manifest, tmp_path
):
    new = rows_of(new_manifest).assign(age=26.0)
    rows = pd.concat(
        [
            with_changed_maps(
                rows_of(manifest)[:1].assign(participant_id="sub-a", age=26.0), np.copy, tmp_path
            ),
            new[1:2].assign(participant_id="sub-b", age=70.0),
            with_changed_maps(
                new[2:3].assign(participant_id="sub-c"), lambda x: gaussian_filter(x, 2), tmp_path
            ),
            new[3:4].assign(participant_id="sub-d"),
        ]
    )
    result = predicted(analysis.model, rows, tmp_path)
    flags = result.predictions["flags"].fillna("")
    assert flags[0] == "in the training set"
    assert "age outside the training range" in flags[1]
    assert flags[2] == "map unlike the training maps"
    assert flags[3] == ""
    assert result.metrics["n_validated"] == 3


def around_the_late_groups_loss(rows):
    """The worst place for a scanner to find less grey matter."""
    grid = nib.load(rows["map"][0])
    points = apply_affine(grid.affine, np.moveaxis(np.indices(grid.shape), 0, -1))
    return np.linalg.norm(points - LOSS_CENTRES_MM[1], axis=-1) < 35


def test_a_scanner_shift_is_reported_and_corrected(analysis, new_manifest, validation, tmp_path):
    rows = rows_of(new_manifest)
    dimmed = around_the_late_groups_loss(rows)
    typical = np.mean([nib.load(path).get_fdata() for path in rows["map"]], axis=0)
    rows = with_changed_maps(rows, lambda voxels: voxels - 0.5 * dimmed * typical, tmp_path)
    shifted = predicted(analysis.model, rows, tmp_path).metrics
    corrected = predicted(analysis.model, rows, tmp_path, correct_shift="control").metrics
    assert shifted["shift"]["detected"]
    assert shifted["balanced_accuracy"] < validation.metrics["balanced_accuracy"] - 0.2
    assert corrected["balanced_accuracy"] > validation.metrics["balanced_accuracy"] - 0.1


def test_a_scanner_that_halves_differences_is_reported_and_partly_corrected(analysis, new_manifest, tmp_path):
    rows = rows_of(new_manifest)
    gain = 1 - 0.5 * around_the_late_groups_loss(rows)
    rows = with_changed_maps(rows, lambda voxels: gain * voxels, tmp_path)
    shifted = predicted(analysis.model, rows, tmp_path).metrics
    corrected = predicted(analysis.model, rows, tmp_path, correct_shift="control").metrics
    assert shifted["shift"]["detected"]
    assert corrected["balanced_accuracy"] > shifted["balanced_accuracy"] + 0.2


def test_maps_that_lie_beside_the_template_are_refused(analysis, new_manifest, tmp_path):
    rows = with_changed_maps(rows_of(new_manifest)[:2], lambda voxels: voxels[1:], tmp_path)
    with pytest.raises(armsclf.InputError, match="not warped to MNI space"):
        predicted(analysis.model, rows, tmp_path)


def test_a_table_model_scores_a_new_site_and_refuses_a_new_coding_of_sex(tmp_path):
    rows = feature_rows(60).assign(site=lambda table: np.where(table.index < 30, "A", "B"))
    model = armsclf.run(
        saved(rows, tmp_path / "t.tsv"), tmp_path / "run", features="f*", site="site", **QUICK
    )
    new = pd.concat([feature_rows(20, seed=1).assign(site="C"), rows[:1].assign(participant_id="zz")])
    result = predicted(model.analysis.folder, new[new.columns[::-1]], tmp_path)
    assert result.predictions["flags"][:20].str.contains("site not seen").all()
    assert list(result.predictions["in_training"]) == [False] * 20 + [True]
    assert result.metrics["accuracy"] >= 0.75
    with pytest.raises(armsclf.InputError, match="sex"):
        predicted(model.analysis.model, new.assign(sex=new["sex"].map({"M": 1, "F": 2})), tmp_path)


def test_the_model_holds_no_id_no_path_and_no_pickle(analysis, manifest):
    with zipfile.ZipFile(analysis.model) as archive:
        text = archive.read("model.json").decode()
        arrays = {name: np.load(archive.open(name)) for name in archive.namelist() if name != "model.json"}
    assert "sim0n" not in text
    assert manifest.parent.name not in text
    assert all(array.dtype.kind in "fiub" for array in arrays.values())
    (components,) = (array for name, array in arrays.items() if name.endswith("-components.npy"))
    assert len(components) == max(member["components"] or 0 for member in analysis.metrics["members"])


@pytest.mark.parametrize("share", [0.0, 0.001, 0.3, 0.6])
def test_a_damaged_model_is_refused(analysis, tmp_path, share):
    whole = bytearray(analysis.model.read_bytes())
    (tmp_path / "cut").write_bytes(whole[: int(share * len(whole))])
    whole[int(share * len(whole))] ^= 0xFF
    (tmp_path / "flipped").write_bytes(whole)
    for name in ("cut", "flipped"):
        with pytest.raises(armsclf.InputError, match="damaged"):
            load_model(tmp_path / name)


def test_a_newer_model_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "armsclf model", "format_version": 99}))
    with pytest.raises(armsclf.InputError, match="newer armsclf"):
        load_model(tmp_path / "model")


def test_training_rows_of_whole_numbers_are_recognised(tmp_path):
    rows = feature_rows(effect=0)
    rows.update((rows.filter(like="f") * 10).round())
    model = armsclf.run(
        saved(rows, tmp_path / "t.tsv"), tmp_path / "run", features="f*", **QUICK
    ).analysis.model
    result = predicted(model, rows, tmp_path)
    assert result.predictions["in_training"].all()
    assert result.metrics["n_validated"] == 0


def test_a_damaged_map_changes_nobody_elses_result(analysis, new_manifest, validation, tmp_path):
    rows = rows_of(new_manifest)
    (tmp_path / "half.nii.gz").write_bytes(Path(rows["map"][2]).read_bytes()[:5000])
    rows.loc[2, "map"] = str(tmp_path / "half.nii.gz")
    result = predicted(analysis.model, rows, tmp_path)
    assert result.failed == [rows["participant_id"][2]]
    others = validation.predictions.drop(index=2).reset_index(drop=True)
    pd.testing.assert_frame_equal(result.predictions, others, check_exact=True)
    with pytest.raises(armsclf.InputError, match="truncated"):
        predicted(analysis.model, rows[2:3], tmp_path)


@pytest.mark.release
def test_a_model_carries_its_own_template_and_recognises_its_scans(real_data, tmp_path):
    template = tmp_path / "colin.nii.gz"
    template.write_bytes((real_data / "odd-scans/sub-stripped/anat/sub-stripped_T1w.nii.gz").read_bytes())
    people = pd.read_csv(real_data / "ixi70/participants.tsv", sep="\t").groupby("sex").head(4)
    *training, new = people["participant_id"]
    settings = QUICK | {"target": "sex", "covariates": "none", "folds": 3, "participant_label": training}
    run = armsclf.run(real_data / "ixi70", tmp_path / "run", template=template, resolution=3, **settings)
    template.unlink()

    known = training[0]
    result = armsclf.predict(
        run.analysis.model, real_data / "ixi70", tmp_path / "new", participant_label=[known, new]
    )
    assert list(result.predictions["in_training"]) == [True, False]
    then, now = (
        next(folder.glob(f"{known}/anat/*colin*_ravens.nii.gz")) for folder in (run.out, result.folder)
    )
    np.testing.assert_array_equal(nib.load(then).get_fdata(), nib.load(now).get_fdata())

    manifest = pd.DataFrame({"participant_id": [known], "map": [str(now)]})
    assert predicted(run.analysis.model, manifest, tmp_path).predictions["in_training"][0]
    sidecar = now.with_name(now.name.replace(".nii.gz", ".json"))
    sidecar.write_text(sidecar.read_text().replace('"elastic"', '"syn"'))
    with pytest.raises(armsclf.InputError, match="differs in registration"):
        predicted(run.analysis.model, manifest, tmp_path)
