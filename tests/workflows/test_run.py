import json
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.affines import apply_affine
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

import armsclf
from armsclf.cli import main
from armsclf.store.files import read_tsv
from armsclf.workflows.simulate import LOSS_CENTRES_MM, LOSS_RADIUS_MM
from tests.workflows.studies import QUICK, feature_rows, rows_of, saved

pytestmark = pytest.mark.xdist_group("maps")


def test_metrics_agree_with_scikit_learn_on_the_predictions(analysis):
    metrics, table = analysis.metrics, analysis.predictions
    assert metrics["classes"] == ["control", "early", "late"]
    assert metrics["confusion"] == confusion_matrix(table["true"], table["predicted"]).tolist()
    assert metrics["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(table["true"], table["predicted"])
    )
    assert sorted(set(table["fold"])) == [1, 2, 3, 4, 5]


def test_p_values_count_the_stored_permutations(analysis):
    null, metrics = pd.read_csv(analysis.folder / "permutations.tsv", sep="\t"), analysis.metrics
    for column, figures in [
        ("balanced_accuracy", metrics),
        *((pair["column"], pair) for pair in metrics["pairs"]),
    ]:
        as_good = (null[column] >= figures["balanced_accuracy"] - 1e-9).sum()
        assert figures["p_value"] == pytest.approx((as_good + 1) / 40)
    assert metrics["p_value"] < 0.05


def test_the_largest_decision_value_names_the_predicted_class(analysis):
    pairs = analysis.metrics["pairs"]
    for _, row in analysis.predictions.iterrows():
        pair = max(pairs, key=lambda pair, row=row: abs(row[pair["column"]]))
        assert row["predicted"] == pair["positive" if row[pair["column"]] > 0 else "negative"]


def test_calibration_holds_each_folds_training_people_and_nobody_else(analysis):
    calibration, people = pd.read_csv(analysis.folder / "calibration.tsv", sep="\t"), analysis.predictions
    assert calibration.notna().all(axis=None)
    for fold, rows in calibration.groupby("outer_fold"):
        assert list(rows["participant_id"]) == list(people["participant_id"][people["fold"] != fold])


@pytest.mark.parametrize(("pair", "centre"), [(0, LOSS_CENTRES_MM[0]), (2, LOSS_CENTRES_MM[1])])
def test_a_planted_loss_is_found_where_it_was_planted(analysis, pair, centre):
    pattern = analysis.patterns[analysis.metrics["pairs"][pair]["pattern"]]
    top = pattern.clusters.iloc[0]
    assert (top["sign"], top["peak"]) == ("less", 1)
    assert np.linalg.norm(top[["x", "y", "z"]].to_numpy(float) - centre) < LOSS_RADIUS_MM
    assert top["consistency"] > 0.9
    assert np.abs(pattern.volume.data).max() == 1


def test_swapping_the_classes_negates_the_pattern(manifest, tmp_path):
    forth, back = (
        armsclf.run(manifest, tmp_path, classes=classes, name=classes[0], **QUICK).analysis
        for classes in (["control", "late"], ["late", "control"])
    )
    (one,), (other,) = forth.patterns.values(), back.patterns.values()
    np.testing.assert_allclose(one.volume.data, -other.volume.data, atol=1e-5)

    scored = read_tsv(forth.folder / "unlabelled.tsv")
    assert (forth.metrics["n"], forth.metrics["n_unlabelled"], len(scored)) == (30, 15, 15)
    assert not set(scored["participant_id"]) & set(forth.predictions["participant_id"])


def test_clusters_get_their_names_from_an_atlas(manifest, tmp_path):
    grid = nib.load(rows_of(manifest)["map"][0])
    x = apply_affine(grid.affine, np.moveaxis(np.indices(grid.shape), 0, -1))[..., 0]
    nib.Nifti1Image(np.where(x < 0, 3, 7).astype(np.uint8), grid.affine).to_filename(
        tmp_path / "sides.nii.gz"
    )
    (tmp_path / "sides.tsv").write_text("index\tname\n3\tLeft half\n7\tRight half\n")
    result = armsclf.run(
        manifest, tmp_path / "out", classes=["control", "early"], atlas=tmp_path / "sides.nii.gz", **QUICK
    )
    (pattern,) = result.analysis.patterns.values()
    assert pattern.clusters["region"][0] == "Left half (100%)"


def test_neither_jobs_nor_row_order_changes_a_byte(manifest, analysis, tmp_path):
    backwards = saved(rows_of(manifest)[::-1], tmp_path / "backwards.tsv")
    again = armsclf.run(backwards, tmp_path / "out", permutations=39, repeats=1, jobs=2).analysis
    for name in ("predictions.tsv", "calibration.tsv", "permutations.tsv"):
        assert (again.folder / name).read_bytes() == (analysis.folder / name).read_bytes()
    assert again.metrics["model_id"] == analysis.metrics["model_id"]


def test_a_damaged_map_costs_one_participant(manifest, tmp_path, capsys):
    rows = rows_of(manifest)
    whole = (manifest.parent / rows["map"][3]).read_bytes()
    (tmp_path / "half.nii.gz").write_bytes(whole[: len(whole) // 2])
    rows.loc[3, "map"] = str(tmp_path / "half.nii.gz")
    command = [
        "run",
        str(saved(rows, tmp_path / "m.tsv")),
        str(tmp_path / "out"),
        "--permutations=0",
        "--repeats=1",
    ]
    assert main(command) == 3
    assert rows["participant_id"][3] in capsys.readouterr().out
    cohort = read_tsv(tmp_path / "out" / "cohort.tsv").set_index("participant_id")
    assert list(cohort.index[cohort["included"] == "false"]) == [rows["participant_id"][3]]
    assert json.loads((tmp_path / "out/analyses/group/metrics.json").read_text())["n"] == 44
    assert main(command) == 3


def test_one_image_under_two_ids_is_refused(manifest, tmp_path):
    rows = rows_of(manifest)
    nib.save(nib.load(rows["map"][0]), tmp_path / "copy.nii")
    rows.loc[9, "map"] = str(tmp_path / "copy.nii")
    with pytest.raises(armsclf.InputError, match=f"{rows['participant_id'][9]} have the same image"):
        armsclf.run(saved(rows, tmp_path / "m.tsv"), tmp_path / "out", **QUICK)


def test_maps_of_different_settings_are_not_analysed_together(manifest, tmp_path):
    rows = rows_of(shutil.copytree(manifest.parent, tmp_path / "in") / manifest.name)
    for index, path in enumerate(rows["map"]):
        recipe = {"Recipe": {"registration": "syn" if index == 4 else "elastic"}}
        (tmp_path / path.replace(".nii.gz", ".json")).write_text(json.dumps(recipe))
    with pytest.raises(
        armsclf.InputError, match=f"{rows['participant_id'][4]} were made with other settings"
    ):
        armsclf.run(tmp_path / "in" / manifest.name, tmp_path / "out", dry_run=True)


def test_a_finished_analysis_is_kept_until_its_table_changes(tmp_path):
    rows = feature_rows()
    table = saved(rows, tmp_path / "features.tsv")
    first = armsclf.run(table, tmp_path / "out", features="f*", **QUICK).analysis
    written, before = first.model.stat().st_mtime_ns, first.metrics
    (weights,) = first.weights.values()
    assert set(weights["feature"][weights["weight"] < -0.2]) == {"f0", "f1", "f2", "f3"}  # HC has more

    assert (
        armsclf.run(table, tmp_path / "out", features="f*", **QUICK).analysis.model.stat().st_mtime_ns
        == written
    )
    rows.loc[0, "age"] += 1
    second = armsclf.run(saved(rows, table), tmp_path / "out", features="f*", **QUICK).analysis
    assert second.metrics["model_id"] != before["model_id"]
    assert json.loads((first.folder / "earlier-1" / "metrics.json").read_text()) == before


def test_awkward_labels_stay_distinct_and_inside_the_folder(tmp_path):
    labels = ("../AVH+", "=AVH- <b>é</b>")
    table = saved(feature_rows(labels=labels), tmp_path / "features.tsv")
    result = armsclf.run(table, tmp_path / "out", features="f*", **QUICK).analysis
    assert set(result.predictions["true"]) == set(labels)
    assert "\t=AVH" not in (result.folder / "predictions.tsv").read_text()
    assert "<b>é" not in result.report.read_text()
    assert len(list((result.folder / "patterns").iterdir())) == 1


def test_all_problems_are_listed_before_any_work(manifest, tmp_path):
    with pytest.raises(armsclf.InputError) as raised:
        armsclf.run(manifest, tmp_path, target="gruop", covariates="aeg", name="../x", atlas="none.nii")
    assert len(raised.value.problems) == 4
    assert "Did you mean 'group'?" in str(raised.value)
    assert not any(tmp_path.iterdir())


def test_a_dry_run_writes_only_the_cohort_even_when_it_fails(manifest, tmp_path):
    assert main(["run", str(manifest), str(tmp_path), "--dry-run", "--folds", "20"]) == 2
    assert {path.name for path in tmp_path.iterdir()} == {"cohort.tsv", ".armsclf"}
    assert len(read_tsv(tmp_path / "cohort.tsv")) == 45


def test_real_feature_table_runs_through_the_same_code(real_data, tmp_path):
    table = real_data / "psychosis-table" / "freesurfer.tsv"
    metrics = armsclf.run(table, tmp_path, features=["*_thickness"], **QUICK).analysis.metrics
    assert sorted(map(sum, metrics["confusion"])) == [67, 98]


def test_features_that_do_not_vary_are_refused(tmp_path):
    table = saved(feature_rows().assign(flat=1.0), tmp_path / "features.tsv")
    with pytest.raises(armsclf.InputError, match="same value"):
        armsclf.run(table, tmp_path / "out", features="flat", dry_run=True)


def test_splits_that_are_spread_over_workers_give_the_same_accuracies(tmp_path, monkeypatch):
    table, settings = (
        saved(feature_rows(effect=0.7), tmp_path / "t.tsv"),
        {"features": "f*", "permutations": 0},
    )
    here = armsclf.run(table, tmp_path / "here", **settings).analysis.metrics["repeats"]
    monkeypatch.setattr("armsclf.workflows.run.analysis._FEWEST_PEOPLE_WORTH_WORKERS", 0)
    assert armsclf.run(table, tmp_path / "there", jobs=2, **settings).analysis.metrics["repeats"] == here
    assert len(set(here)) > 1


def test_an_analysis_gives_each_sites_own_result_and_links_to_its_study(tmp_path):
    rows = feature_rows(60, effect=0.6).assign(site=np.repeat(["north", "south"], 30))
    result = armsclf.run(
        saved(rows, tmp_path / "rows.tsv"), tmp_path / "out", features="f*", **QUICK
    ).analysis
    sites = result.subgroups.query("variable == 'site'").set_index("level")
    people = result.predictions
    recalls = (people["true"] == people["predicted"]).groupby([people["site"], people["true"]]).mean()
    assert dict(sites["balanced_accuracy"]) == pytest.approx(dict(recalls.groupby("site").mean()))
    assert {"subgroups.png", "learning_curve.png"} <= {path.name for path in result.folder.glob("figures/*")}
    assert 'href="../../report.html"' in result.report.read_text()
    assert (result.folder / "../../report.html").is_file()
