import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import armsclf
from tests.workflows.risk_tables import FIT, clinical_rows, with_cell
from tests.workflows.studies import saved

pytestmark = pytest.mark.usefixtures("without_figures")
TYPED = """{"format_version": 1, "prior": 0.2, "stages": [
  {"name": "history", "predictors": [
    {"name": "drug_use", "positive": "Yes", "negative": "No", "sensitivity": 0.8, "specificity": 0.6}]},
  {"name": "clinical", "predictors": [
    {"name": "gaf", "rule": "<=", "cutoff": 50, "lr_positive": 3, "lr_negative": 0.5}]}]}"""
GRADED = """{"prior": 0.2, "stages": [{"name": "clinical", "predictors": [
  {"name": "drug_use", "categories": {"no": 0.2, "past": 1, "yes": 2}},
  {"name": "gaf", "curve": [[40, 4], [60, 1], [70, 0.25]]}]}]}"""


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("risk")
    return armsclf.risk_fit(saved(clinical_rows(), folder / "clinic.tsv"), folder / "out", **FIT)


def apply(model, rows, folder, **settings):
    if isinstance(model, str):
        (folder / "typed.json").write_text(model, encoding="utf-8-sig")
        model = folder / "typed.json"
    return armsclf.risk_apply(model, saved(rows, folder / "new.tsv"), folder / "new", **settings)


def test_the_training_table_gives_the_apparent_figures_and_is_not_called_a_validation(fitted, tmp_path):
    result = apply(fitted.out, clinical_rows(), tmp_path, outcome="transition")
    np.testing.assert_allclose(
        result.probabilities["probability"], fitted.probabilities["apparent_probability"]
    )
    assert result.metrics["at_threshold"]["tp"] == fitted.combinations["tp"].iloc[-1]
    assert "Not a validation" in result.page


def test_new_people_with_outcomes_are_an_external_validation(fitted, tmp_path):
    rows = with_cell(clinical_rows(seed=1), 0, "transition", "n/a")
    result = apply(fitted.out / "model.json", rows, tmp_path, outcome="transition")
    expected = roc_auc_score(rows["transition"][1:] == "yes", result.probabilities["probability"][1:])
    assert (result.metrics["auc"], result.metrics["n_validated"]) == (pytest.approx(expected), 89)
    assert "External AUC" in result.page


def test_with_a_site_a_validation_compares_people_within_it(fitted, tmp_path):
    rows = clinical_rows(seed=1).assign(site=np.arange(90) // 45)
    result = apply(fitted.out, rows, tmp_path, outcome="transition", site="site")
    halves = result.probabilities.groupby(rows["site"])
    expected = np.mean([roc_auc_score(one["outcome"].astype(int), one["probability"]) for _, one in halves])
    assert result.metrics["auc"] == pytest.approx(expected)
    assert "External AUC within sites" in result.page


def test_a_local_prior_scales_everyones_odds(fitted, tmp_path):
    own, local = (
        apply(fitted.out, clinical_rows(5), tmp_path, prior=p).probabilities["probability"]
        for p in (None, 0.2)
    )
    np.testing.assert_allclose(local / (1 - local), own / (1 - own) * (1 / 4) / (1 / 2))


def test_a_typed_model_works_on_partial_results(tmp_path):
    rows = clinical_rows(4).assign(drug_use=["yes", "no", None, "yes"], gaf=[None, None, None, 50])
    table = apply(TYPED, rows, tmp_path).probabilities
    np.testing.assert_allclose(table["probability"], [1 / 3, 1 / 13, 1 / 5, 3 / 5])
    assert list(table["next_stage"]) == ["clinical", "", "history", ""]
    assert list(table["risk_group"]) == ["intermediate", "low", "intermediate", "intermediate"]


def test_a_typed_curve_is_straight_between_its_points_and_flat_beyond_them(tmp_path):
    rows = clinical_rows(4).assign(drug_use=["past", None, "Yes", "no"], gaf=[50, 20, 90, None])
    table = apply(GRADED, rows, tmp_path).probabilities
    np.testing.assert_allclose(table["probability"], [1 / 3, 1 / 2, 1 / 9, 1 / 21])


def test_a_risk_is_not_settled_while_the_rest_of_its_stage_could_undo_it(tmp_path):
    rows = clinical_rows(2).assign(drug_use=["no", "no"], gaf=[None, 60])
    table = apply(GRADED, rows, tmp_path).probabilities
    assert list(table["risk_group"]) == ["low", "low"]
    assert list(table["next_stage"]) == ["clinical", ""]
    assert list(apply(GRADED, rows, tmp_path, prior=0.1).probabilities["next_stage"]) == ["", ""]


def test_absent_columns_and_other_units_are_pointed_out(fitted, tmp_path):
    rows = clinical_rows(1).rename(columns={"panss": "pans"}).assign(gaf=500)
    notes = " ".join(apply(fitted.out, rows, tmp_path).metrics["notes"])
    assert "no column 'panss'" in notes
    assert "Did you mean 'pans'?" in notes
    assert "Check the units" in notes


def test_another_coding_of_sex_is_refused(tmp_path):
    rows = clinical_rows()
    armsclf.risk_fit(
        saved(rows.assign(sex=1 + (rows["sex"] == "F")), tmp_path / "a.tsv"), tmp_path / "out", **FIT
    )
    with pytest.raises(armsclf.InputError, match="only the codes 1 and 2"):
        apply(tmp_path / "out", rows.assign(sex=0 + (rows["sex"] == "F")), tmp_path)


@pytest.mark.parametrize(
    ("model", "rows", "words"),
    [
        (TYPED.replace("0.2,", "20,"), None, ["prior", "20"]),
        (TYPED.replace('"cutoff"', '"cutof"'), None, ["'gaf'", "Did you mean 'cutoff'?"]),
        (TYPED.replace("0.8", "80"), None, ["'drug_use'", "fractions"]),
        (TYPED.replace('"rule": "<=", ', ""), None, ["'gaf'", "rule and cutoff"]),
        (TYPED.replace("0.5}", "0}"), None, ["lr_negative"]),
        (TYPED.replace("0.2,", "0,2,"), None, ["line 1"]),
        (TYPED.replace('"format_version": 1', '"format_version": 2'), None, ["newer armsclf"]),
        (GRADED.replace("[60,", "[30,"), None, ["'gaf': a curve needs", "rising"]),
        (GRADED.replace('"curve"', '"curv"'), None, ["'gaf'", "Did you mean 'curve'?"]),
        (GRADED.replace('"past": 1', '"past": 0'), None, ["'drug_use', categories, past"]),
        (GRADED, with_cell(clinical_rows(), 1, "drug_use", "often"), ["'often'", "past"]),
        (json.dumps([1]), None, ["not a risk model"]),
        (TYPED, with_cell(clinical_rows(), 1, "drug_use", "often"), ["'drug_use'", "'often'", "row 3"]),
        (TYPED, with_cell(clinical_rows(), 1, "gaf", "low"), ["'gaf'", "row 3"]),
        (TYPED, clinical_rows().iloc[:, :2], ["none of the model's columns"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_bad_models_and_tables_are_named(tmp_path, model, rows, words):
    with pytest.raises(armsclf.InputError) as error:
        apply(model, clinical_rows() if rows is None else rows, tmp_path)
    assert [word for word in words if word not in str(error.value)] == []


def test_people_that_the_model_was_fitted_on_never_count_in_a_validation(fitted, tmp_path):
    mixed = pd.concat([clinical_rows()[:40], clinical_rows(30, seed=1)])
    metrics = apply(fitted.out, mixed, tmp_path, outcome="transition").metrics
    assert (metrics["n_validated"], len(metrics["left_out"])) == (30, 40)
    all_but_one = apply(fitted.out, clinical_rows()[1:], tmp_path, outcome="transition")
    assert "auc" not in all_but_one.metrics
    assert "fitted on this participant" in all_but_one.page


def test_another_study_with_the_same_ids_counts_and_a_lone_model_says_what_it_cannot_check(fitted, tmp_path):
    others = clinical_rows(seed=1).assign(participant_id=clinical_rows()["participant_id"])
    for model, words in ((fitted.out, "other participants"), (TYPED, "cannot be checked")):
        metrics = apply(model, others, tmp_path, outcome="transition").metrics
        assert metrics["n_validated"] == 90
        assert words in " ".join(metrics["notes"])


def test_people_who_left_early_do_not_make_a_right_model_look_too_low(tmp_path):
    rows = clinical_rows().assign(months=lambda rows: np.where(rows["transition"] == "yes", 3, 24))
    rows.loc[rows.index % 3 == 1, "months"] = 6
    horizon = {"follow_up": "months", "horizon": 12}
    fitted = armsclf.risk_fit(saved(rows, tmp_path / "a.tsv"), tmp_path / "out", **FIT, **horizon)
    np.testing.assert_allclose(fitted.probabilities["prior"], 1 / 3)
    result = apply(fitted.out, rows, tmp_path, outcome="transition", **horizon)
    np.testing.assert_allclose(
        result.probabilities.dropna(subset="outcome")["probability"],
        fitted.probabilities["apparent_probability"],
    )
    assert "33.3% had the event" in result.page
    assert abs(result.metrics["calibration"]["intercept"]) < 0.3


def test_without_every_finding_the_outcomes_tell_whether_an_id_is_the_same_person(fitted, tmp_path):
    rows = clinical_rows()[1:].drop(columns="gaf")
    renumbered = rows.assign(participant_id=np.roll(rows["participant_id"], 1))
    left_out = [
        apply(fitted.out, one, tmp_path, outcome="transition").metrics["left_out"]
        for one in (rows, renumbered)
    ]
    assert list(map(len, left_out)) == [89, 0]


def test_training_people_are_known_under_other_ids_and_among_strangers_with_their_ids(fitted, tmp_path):
    rows, strangers = clinical_rows(), clinical_rows(seed=1)
    renamed = pd.concat(
        [rows[:20].assign(participant_id=[f"x{number}" for number in range(20)]), strangers[:10]]
    )
    half_reused = pd.concat(
        [rows[:20], strangers[20:40].assign(participant_id=rows["participant_id"]), strangers[:10]]
    )
    for table, known in ((renamed, renamed[:20]), (half_reused, rows[:20])):
        metrics = apply(fitted.out, table, tmp_path, outcome="transition").metrics
        assert {one["participant_id"] for one in metrics["left_out"]} >= set(known["participant_id"])
        assert metrics["n_validated"] >= 9
