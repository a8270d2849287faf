"""Volumes as outputs, covariates, features and conditions. Simulated maps stand in for scans."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import armsclf
from armsclf.execution.workers import Workers
from armsclf.imaging.atlas import GLOBAL_VOLUMES, atlas_regions, atlas_territories
from tests.workflows.studies import QUICK, rows_of, saved

pytestmark = [pytest.mark.xdist_group("maps"), pytest.mark.usefixtures("without_figures")]


@pytest.fixture(autouse=True)
def in_this_process(instant, monkeypatch):
    def each(self, function, items, *_, **__):
        return ((item, function(item)) for item in items)

    monkeypatch.setattr(Workers, "attempt", each)
    monkeypatch.setattr(Workers, "map", each)
    monkeypatch.setattr("armsclf.workflows.run.analysis.analysis_page", lambda *_: "")
    monkeypatch.setattr("armsclf.workflows.predict.outputs.prediction_page", lambda *_: "")
    monkeypatch.setattr("armsclf.workflows.predict.cohort.study_page", lambda *_: "")
    monkeypatch.setattr("armsclf.workflows.risk.writing.risk_page", lambda *_: "")
    monkeypatch.setattr("armsclf.report.study_page", lambda *_: "")
    monkeypatch.setattr("armsclf.report.style.publish", lambda *_: None)


@pytest.fixture
def rows(manifest):
    return rows_of(manifest).query("group != 'early'")


@pytest.fixture
def scans(rows, tmp_path):
    return saved(rows.rename(columns={"map": "t1w"}), tmp_path / "scans.tsv")


@pytest.fixture
def new_rows(new_manifest):
    return rows_of(new_manifest).query("group != 'early'").head(4)


def volumes_in(out):
    return pd.read_csv(out / "volumes.tsv", sep="\t", index_col="participant_id")


def maps_in(out, rows):
    return rows.assign(map=[next((out / who).rglob("*_ravens.nii.gz")) for who in rows["participant_id"]])


def test_the_participant_level_writes_everyones_volumes_and_regions(scans, tmp_path):
    armsclf.run(scans, out := tmp_path / "out", "participant")
    volumes = volumes_in(out)
    assert list(volumes)[:5] == ["tiv_ml", "gm_ml", "wm_ml", "csf_ml", "ventricles_ml"]
    assert {"left_thalamus_ml", "right_superior_temporal_ml"} < set(volumes)
    assert volumes.shape == (30, 107) and volumes.notna().all(axis=None)
    who = volumes.index[0]
    assert (out / who / "anat" / f"{who}_seg-CerebrA_dseg.nii.gz").is_file()
    sidecar = json.loads(next((out / who).rglob("*_ravens.json")).read_text())
    assert sidecar["tiv_ml"] == pytest.approx(volumes.at[who, "tiv_ml"], abs=1e-3)


def test_a_failed_scan_has_no_volumes_in_the_table(scans, instant, tmp_path):
    instant.status = "fail"
    armsclf.run(scans, tmp_path / "out", "participant")
    assert volumes_in(tmp_path / "out").isna().all(axis=None)


def test_head_size_is_a_covariate_and_the_groups_table_has_five_volumes(scans, tmp_path):
    analysis = armsclf.run(scans, tmp_path / "out", **QUICK).analysis
    assert analysis.metrics["covariates"] == ["age", "sex", "tiv_ml"]
    assert not any("head size" in note for note in analysis.metrics["notes"])
    groups = pd.read_csv(analysis.folder / "groups.tsv", sep="\t")
    assert groups["variable"].str.contains(r"\(ml\)").sum() == len(GLOBAL_VOLUMES)
    scaled = armsclf.run(scans, tmp_path / "out", scaling="global", **QUICK).analysis
    assert scaled.metrics["covariates"] == ["age", "sex"]


def test_without_skulls_head_size_is_no_covariate_and_the_report_says_why(scans, instant, tmp_path):
    instant.has_skull = False
    metrics = armsclf.run(scans, tmp_path / "out", **QUICK).analysis.metrics
    assert metrics["covariates"] == ["age", "sex"]
    assert "estimated from the brain" in " ".join(metrics["notes"])
    assert "No covariate adjusts for head size" in " ".join(metrics["notes"])


def test_volumes_serve_as_the_columns_of_a_table_would(scans, rows, tmp_path):
    options = QUICK | {
        "features": "left_*temporal_ml",
        "covariates": ["age", "ventricles_ml"],
        "where": "tiv_ml>1380",
    }
    assert armsclf.run(scans, tmp_path / "out", dry_run=True, **options).planned
    measured = armsclf.run(scans, tmp_path / "out", **options).analysis.predictions
    table = rows.drop(columns="map").join(volumes_in(tmp_path / "out"), on="participant_id")
    typed = armsclf.run(saved(table, tmp_path / "table.tsv"), tmp_path / "typed", **options).analysis
    assert len(measured) == (table["tiv_ml"] > 1380).sum() < len(table)
    pd.testing.assert_frame_equal(measured, typed.predictions, atol=0.01)


@pytest.mark.parametrize("source", [["maps"], ["regions"], ["maps", "regions"]])
def test_new_people_score_alike_from_their_scans_and_from_their_maps(source, scans, new_rows, tmp_path):
    model = armsclf.run(scans, tmp_path / "out", source=source, **QUICK).analysis.model
    new = saved(new_rows.rename(columns={"map": "t1w"}), tmp_path / "new.tsv")
    from_scans = armsclf.predict(model, new, out := tmp_path / "scanned")
    assert len(volumes_in(out)) == 4
    maps = saved(maps_in(out, new_rows), tmp_path / "maps.tsv")
    from_maps = armsclf.predict(model, maps, tmp_path / "mapped")
    pd.testing.assert_frame_equal(from_scans.predictions, from_maps.predictions)

    for path in out.rglob("*_ravens.json"):
        sidecar = json.loads(path.read_text())
        path.write_text(json.dumps({key: sidecar[key] for key in sidecar.keys() - {"tiv_ml", "Volumes"}}))
    with pytest.raises(armsclf.InputError, match="which armsclf measures in T1 scans"):
        armsclf.predict(model, maps, tmp_path / "refused")


def test_a_users_own_head_size_is_never_replaced_by_armsclfs(rows, new_rows, tmp_path):
    own = rows.rename(columns={"map": "t1w"}).assign(tiv_ml=np.linspace(1200, 1700, len(rows)))
    model = armsclf.run(saved(own, tmp_path / "own.tsv"), tmp_path / "out", **QUICK).analysis.model
    new = saved(new_rows.rename(columns={"map": "t1w"}), tmp_path / "new.tsv")
    with pytest.raises(armsclf.InputError, match="needs the column 'tiv_ml'"):
        armsclf.predict(model, new, tmp_path / "new")


def test_ready_maps_get_regional_sums(rows, tmp_path):
    armsclf.run(saved(rows, tmp_path / "maps.tsv"), out := tmp_path / "out", **QUICK)
    image, atlas = nib.load(rows["map"].iloc[0]), atlas_territories()
    values = image.get_fdata()
    places = nib.affines.apply_affine(np.linalg.solve(atlas.affine, image.affine), np.argwhere(values > 0))
    places = np.floor(places + 0.501).astype(int).clip(0, np.array(atlas.data.shape) - 1)
    label = next(one.label for one in atlas_regions() if one.column == "left_insula_ml")
    expected = values[values > 0][atlas.data[tuple(places.T)] == label].sum() * 0.216
    assert volumes_in(out).at[rows["participant_id"].iloc[0], "left_insula_ml"] == pytest.approx(
        expected, 1e-3
    )
    assert "only if the map is modulated" in (out / "volumes.json").read_text()


def test_the_regions_of_ready_maps_find_a_planted_loss_in_new_people(tmp_path):
    def simulated(seed, **groups):
        folder = tmp_path / f"cohort-{seed}"
        manifest = armsclf.simulate_cohort(
            folder, kind="maps", spacing=6, effect=0.5, groups=groups, seed=seed
        )
        return rows_of(manifest).query("group != 'early'")

    rows = simulated(0, control=15, early=15, late=15)
    broken = tmp_path / "broken.nii.gz"
    broken.write_text("not an image")
    rows = rows.assign(map=[broken, *rows["map"][1:]])
    result = armsclf.run(saved(rows, tmp_path / "maps.tsv"), tmp_path / "out", source="regions", **QUICK)
    assert list(result.failed) == [rows["participant_id"].iloc[0]]
    assert "only if the maps are modulated" in " ".join(result.analysis.metrics["notes"])
    new = saved(simulated(1, control=14, early=8, late=8), tmp_path / "new.tsv")
    assert armsclf.predict(result.analysis.model, new, tmp_path / "new").metrics["balanced_accuracy"] > 0.85


@pytest.mark.parametrize("level", ["participant", "group"])
def test_derivatives_of_an_earlier_release_gain_volumes_and_keep_their_maps(level, scans, tmp_path):
    armsclf.run(scans, out := tmp_path / "out", "participant")
    before = volumes_in(out)
    for path in out.rglob("sub-*_provenance.json"):
        record = json.loads(path.read_text())
        (path.parent / record["files"].pop("regions")["name"]).unlink()
        path.write_text(
            json.dumps({key: record[key] for key in record.keys() - {"volumes", "measures_version"}})
        )
    (out / "volumes.tsv").unlink()
    ages = {path: path.stat().st_mtime_ns for path in out.rglob("*_ravens.nii.gz")}
    armsclf.run(scans, out, level, **QUICK)
    pd.testing.assert_frame_equal(volumes_in(out), before)
    assert len(list(out.rglob("*seg-CerebrA_dseg.nii.gz"))) == len(ages) == 30
    assert ages == {path: path.stat().st_mtime_ns for path in ages}


def test_ids_without_their_prefix_reuse_the_derivatives_and_come_back_without_it(scans, rows, tmp_path):
    armsclf.run(scans, out := tmp_path / "out", "participant")
    records = {path: path.read_text() for path in out.rglob("sub-*_provenance.json")}
    bare = rows.rename(columns={"map": "t1w"})
    bare["participant_id"] = bare["participant_id"].str.removeprefix("sub-")
    armsclf.run(bare, out, "participant")
    assert {path: path.read_text() for path in out.rglob("sub-*_provenance.json")} == records
    loaded = armsclf.load(out)
    for table in (loaded.cohort, loaded.qc, loaded.volumes):
        assert sorted(table["participant_id"]) == sorted(bare["participant_id"])


def test_volumes_are_predictors_of_a_risk_model_and_of_its_new_people(rows, scans, new_rows, tmp_path):
    analysis = armsclf.run(scans, out := tmp_path / "out", **QUICK).analysis
    clinic = saved(rows[["participant_id", "group", "age"]], tmp_path / "clinic.tsv")
    stage = "size=tiv_ml,*_thalamus_ml"
    options = {"outcome": "group", "positive": "late", "stage": stage, "method": "graded"}
    found = armsclf.risk_fit(clinic, tmp_path / "found", **options, imaging=analysis.folder)
    named = armsclf.risk_fit(clinic, tmp_path / "named", **options, table=out / "volumes.tsv")
    predictors = found.predictors.set_index("predictor")
    assert list(predictors.index) == ["tiv_ml", "left_thalamus_ml", "right_thalamus_ml"]
    assert found.model.stages == named.model.stages
    auc = roc_auc_score(rows["group"] == "late", volumes_in(out)["left_thalamus_ml"][rows["participant_id"]])
    assert predictors["auc"]["left_thalamus_ml"] == pytest.approx(max(auc, 1 - auc))

    new = saved(new_rows.rename(columns={"map": "t1w"}), tmp_path / "new.tsv")
    scored = armsclf.predict(analysis.model, new, tmp_path / "predicted", jobs=1).folder
    applied = armsclf.risk_apply(found.out, new, tmp_path / "applied", imaging=scored).probabilities
    assert (set(applied["missing"]), applied["size"].nunique()) == ({""}, 4)
