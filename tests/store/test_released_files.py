"""Every release must give the answers that 0.1.0 gave from the files that 0.1.0 stored."""

import json
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import armsclf

RELEASED = Path(__file__).parents[1] / "data" / "release-0.1.0"
MAP = "sub-sim1n001/anat/sub-sim1n001_space-MNI152NLin2009aSym_label-GM_ravens.nii.gz"
STAGES = {
    "history": ["age", "sex", "drug_use"],
    "clinical": ["positive_symptoms", "negative_symptoms", "functioning"],
}


def stored_table(name):
    return pd.read_csv(RELEASED / name, sep="\t")


def assert_same_predictions(found, expected, tolerance=1e-5):
    numbers = expected.filter(regex="^(decision|scaled)_|unlikeness").columns
    np.testing.assert_allclose(found[numbers], expected[numbers], rtol=1e-4, atol=tolerance)
    assert list(found["predicted"]) == list(expected["predicted"])


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    """The stored classifier of scans, on a scan that it processes afresh."""
    out = tmp_path_factory.mktemp("predict")
    return armsclf.predict(RELEASED / "run/analyses/group", RELEASED / "new", out, jobs=1)


def test_a_classifier_of_scans_gives_a_new_scan_the_same_value(scanned):
    # Imaging reorders its sums to suit the CPU.
    assert_same_predictions(scanned.predictions, stored_table("predict/predictions.tsv"), tolerance=0.02)


def test_a_scan_gives_the_same_map(scanned):
    now, then = (nib.load(folder / MAP).get_fdata() for folder in (scanned.folder, RELEASED / "predict"))
    inside = (now > 0) | (then > 0)
    assert np.corrcoef(now[inside], then[inside])[0, 1] >= 0.9999
    assert now.sum() == pytest.approx(then.sum(), rel=1e-3)


def test_a_risk_model_takes_new_predictions_of_its_classifier(scanned, tmp_path):
    applied = armsclf.risk_apply(
        RELEASED / "risk-fit/model.json", RELEASED / "new/clinical.tsv", tmp_path, imaging=scanned.folder
    )
    expected = stored_table("risk-apply/probabilities.tsv")
    np.testing.assert_allclose(applied.probabilities["probability"], expected["probability"], atol=0.01)


def test_stored_derivatives_keep_their_map(tmp_path):
    out = shutil.copytree(RELEASED / "predict", tmp_path / "out")
    before = (out / MAP).stat().st_mtime_ns
    result = armsclf.predict(RELEASED / "run/analyses/group", RELEASED / "new", out, jobs=1)
    assert (out / MAP).stat().st_mtime_ns == before
    assert pd.read_csv(out / "volumes.tsv", sep="\t").notna().all(axis=None)
    assert_same_predictions(result.predictions, stored_table("predict/predictions.tsv"))


def test_a_classifier_of_scans_takes_their_stored_maps(tmp_path):
    people = stored_table("new/participants.tsv").assign(map=str(RELEASED / "predict" / MAP))
    people.to_csv(tmp_path / "maps.tsv", sep="\t", index=False)
    result = armsclf.predict(RELEASED / "run/analyses/group", tmp_path / "maps.tsv", tmp_path / "out", jobs=1)
    assert_same_predictions(result.predictions, stored_table("predict/predictions.tsv"))


def test_a_classifier_of_ready_maps_gives_the_same_values(tmp_path):
    folder = RELEASED / "maps-model"
    result = armsclf.predict(folder / "model.armsclf", folder / "new/participants.tsv", tmp_path, jobs=1)
    assert_same_predictions(result.predictions, stored_table("maps-model/predictions.tsv"))


@pytest.mark.parametrize(
    ("trained", "predicted", "options"),
    [
        ("table-run", "table-predict", {}),
        ("table-run", "table-corrected", {"correct_shift": "control"}),
        ("table-linear", "table-linear-predict", {}),
    ],
)
def test_a_classifier_of_a_table_gives_the_same_values(trained, predicted, options, tmp_path):
    model = RELEASED / trained / "analyses/group"
    result = armsclf.predict(model, RELEASED / "new-features.tsv", tmp_path, jobs=1, **options)
    assert_same_predictions(result.predictions, stored_table(f"{predicted}/predictions.tsv"))
    assert result.metrics["model_id"] == json.loads((model / "metrics.json").read_text())["model_id"]


def test_a_classifier_of_a_table_knows_its_training_rows(tmp_path):
    result = armsclf.predict(RELEASED / "table-run/analyses/group", RELEASED / "features.tsv", tmp_path)
    assert result.predictions["in_training"].all()


def test_a_risk_model_gives_the_same_probabilities_from_stored_predictions(tmp_path):
    model, table = RELEASED / "risk-fit/model.json", RELEASED / "new/clinical.tsv"
    applied = armsclf.risk_apply(model, table, tmp_path, imaging=RELEASED / "predict")
    stages = ["prior", "history", "clinical", "imaging", "probability"]
    expected = stored_table("risk-apply/probabilities.tsv")
    np.testing.assert_allclose(applied.probabilities[stages], expected[stages], atol=1e-9)


def test_a_risk_model_knows_its_training_people(tmp_path):
    model, table = RELEASED / "risk-fit/model.json", RELEASED / "cohort/clinical.tsv"
    assert armsclf.risk_apply(model, table, tmp_path, outcome="group").metrics["same_people"]


def test_a_stored_analysis_gives_the_same_risk_model(tmp_path):
    fit = armsclf.risk_fit(
        RELEASED / "cohort/clinical.tsv",
        tmp_path,
        outcome="group",
        positive="transition",
        stage=STAGES,
        imaging=RELEASED / "run/analyses/group",
    )
    stored = json.loads((RELEASED / "risk-fit/model.json").read_text())
    assert fit.model.imaging.model_id == stored["imaging"]["model_id"]
    assert fit.model.imaging.slope == pytest.approx(stored["imaging"]["slope"])
    columns = ["probability", "apparent_probability", "fold"]
    expected = stored_table("risk-fit/probabilities.tsv")
    np.testing.assert_allclose(fit.probabilities[columns], expected[columns], atol=1e-6)
