import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import armsclf
from armsclf.cli import main
from armsclf.store.files import read_json
from tests.workflows.risk_tables import FIT, clinical_rows, with_cell
from tests.workflows.studies import saved

pytestmark = pytest.mark.usefixtures("without_figures")
STUDY = Path(__file__).parents[2] / "pipelines" / "clark-2016.toml"


def fit(rows, folder, **settings):
    return armsclf.risk_fit(saved(rows, folder / "clinic.tsv"), folder / "out", **FIT | settings)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return fit(clinical_rows(), tmp_path_factory.mktemp("risk"))


def test_metrics_follow_from_the_written_probabilities(fitted):
    metrics, table = (
        read_json(fitted.out / "metrics.json"),
        pd.read_csv(fitted.out / "probabilities.tsv", sep="\t"),
    )
    by_fold = [roc_auc_score(rows["outcome"], rows["probability"]) for _, rows in table.groupby("fold")]
    assert metrics["auc"] == pytest.approx(np.mean(by_fold))
    assert metrics["apparent_auc"] == pytest.approx(
        roc_auc_score(table["outcome"], table["apparent_probability"])
    )
    assert metrics["brier"] == pytest.approx(brier_score_loss(table["outcome"], table["probability"]))
    assert 0.8 < metrics["auc"] < metrics["apparent_auc"]
    assert table["clinical"].equals(table["probability"])
    assert (len(fitted.combinations), len(fitted.comparisons)) == (6, 6)


def test_text_predictors_and_directions_are_learnt(fitted):
    predictors = fitted.predictors.set_index("predictor")
    assert predictors["selected"].all()
    assert list(predictors["positive_result"][:2]) == ["M", "yes"]
    assert list(predictors["direction"][2:]) == ["higher", "lower"]


def test_an_untidy_table_gives_the_same_result(fitted, tmp_path):
    rows = clinical_rows().replace({"sex": {"M": "male", "F": "Female"}}).rename(columns={"gaf": "GAF"})
    with_cell(rows, 0, "transition", "Yes").to_csv(
        tmp_path / "a.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False
    )
    pd.testing.assert_frame_equal(
        armsclf.risk_fit(tmp_path / "a.csv", tmp_path / "out", **FIT).probabilities, fitted.probabilities
    )


def test_a_bids_folder_brings_its_phenotype_tables(fitted, tmp_path):
    rows = clinical_rows().assign(participant_id=lambda rows: "sub-" + rows["participant_id"])
    (tmp_path / "phenotype").mkdir()
    saved(rows.iloc[:, :4], tmp_path / "participants.tsv")
    saved(rows[["participant_id", "panss", "gaf"]][::-1], tmp_path / "phenotype" / "ratings.tsv")
    assert armsclf.risk_fit(tmp_path, tmp_path / "out", **FIT).model == fitted.model


def test_own_cutoffs_and_published_ratios_are_used_as_given(tmp_path):
    rows = with_cell(clinical_rows(), 4, "sex", "other")
    result = fit(rows, tmp_path, cutoff=["gaf<50", "sex=F,other"], ratios={"drug_use": [2, 0.5]})
    predictors = result.predictors.set_index("predictor")
    assert list(predictors.loc[["gaf", "sex"], "positive_result"]) == ["< 50", "F or other"]
    assert predictors.loc["gaf", "tp"] == ((rows["gaf"] < 50) & (rows["transition"] == "yes")).sum()
    assert list(predictors.loc["drug_use", ["used_lr_positive", "used_lr_negative"]]) == [2, 0.5]
    assert predictors.loc["sex", "lr_positive"] < 1


def test_screening_can_be_turned_off(tmp_path):
    rows = clinical_rows().assign(noise=np.arange(90) // 3 % 7 + (np.arange(90) == 0))
    selected = [
        fit(rows, tmp_path, stage="a=noise", screening=on).predictors["selected"][0] for on in (True, False)
    ]
    assert selected == [False, True]


def test_people_who_left_early_are_not_counted_as_non_transitions(tmp_path):
    rows = clinical_rows().assign(months=lambda rows: np.where(rows["transition"] == "yes", 6.0, 24))
    rows.loc[[0, 1, 2, 4], "months"] = [18, 3, 3, np.nan]
    result = fit(rows, tmp_path, follow_up="months", horizon=12)
    assert {one["participant_id"] for one in result.metrics["left_out"]} == {"s0p001", "s0p002", "s0p004"}
    assert result.probabilities["outcome"][0] == 0
    assert result.model.prior == pytest.approx(29 / 87)
    later = fit(with_cell(rows, 1, "months", 9), tmp_path, follow_up="months", horizon=12)
    assert later.model.prior == pytest.approx(29 / 88)


def test_relatives_share_a_fold_and_other_outcomes_are_left_out(tmp_path):
    rows = with_cell(clinical_rows(), 89, "transition", "lost").assign(kin=np.arange(90) // 2)
    result = fit(rows, tmp_path, family="kin", positive="yes", negative="no")
    assert result.metrics["left_out"] == [{"participant_id": "s0p089", "reason": "transition is 'lost'"}]
    assert (result.probabilities.groupby(np.arange(89) // 2)["fold"].nunique() == 1).all()


def test_other_settings_keep_the_earlier_results_and_the_same_ones_change_nothing(tmp_path):
    first = fit(clinical_rows(), tmp_path)
    record, metrics = (read_json(first.out / name) for name in ("provenance.json", "metrics.json"))
    assert fit(clinical_rows(), tmp_path).page == first.page
    assert read_json(first.out / "provenance.json") == record
    fit(clinical_rows(), tmp_path, method="paper")
    assert read_json(first.out / "earlier-1" / "metrics.json") == metrics


@pytest.mark.parametrize(
    ("cell", "settings", "words"),
    [
        ((3, "gaf", "high"), {}, ["'gaf'", "'high'", "row 5"]),
        ((3, "transition", "maybe"), {"positive": "yes"}, ["'transition'", "'maybe'", "row 5", "--negative"]),
        ((3, "drug_use", "unsure"), {}, ["'drug_use'", "row 5", "--cutoff"]),
        ((slice(None), "transition", "yes"), {}, ["'transition'", "0 without"]),
        ((3, "panss", -1), {"stage": "a=gaf", "follow_up": "panss", "horizon": 1}, ["'panss'", "row 5"]),
        (
            None,
            {"stage": ["a=gaff", "b=pans"], "outcome": "transitoin"},
            ["'gaf'?", "'panss'?", "'transition'?"],
        ),
        (None, {"prior": 28}, ["--prior", "28"]),
        (None, {"outcome": None}, ["--outcome"]),
        (None, {"outcome": "sex", "stage": "a=gaf"}, ["--positive", "F, M"]),
        (None, {"stage": ()}, ["--stage"]),
        (None, {"stage": "gaf"}, ["NAME=COLUMN"]),
        (None, {"stage": "a=*"}, ["'transition' tells the outcome"]),
        (None, {"stage": ["a=gaf", "b=gaf"]}, ["'a' and 'b'"]),
        (None, {"stage": "probability=gaf"}, ["'probability' is taken"]),
        (None, {"stage": [f"s{number}=gaf" for number in range(9)]}, ["9 stages"]),
        (None, {"cutoff": "gaf=50"}, ["'gaf<=50'"]),
        (None, {"cutoff": "gaf>low"}, ["'low'"]),
        (None, {"ratios": "gaf=2,0.5"}, ["--cutoff"]),
        (None, {"ratios": "drug_use=2,0"}, ["above 0"]),
        (None, {"horizon": 12}, ["--follow-up"]),
        (None, {"low_risk": 0.95}, ["--high-risk"]),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, cell, settings, words):
    with pytest.raises(armsclf.InputError) as error:
        fit(with_cell(clinical_rows(), *cell) if cell else clinical_rows(), tmp_path, **settings)
    assert [word for word in words if word not in str(error.value)] == []
    assert not (tmp_path / "out" / "metrics.json").exists()


def test_the_ready_study_runs_on_a_simulated_cohort(tmp_path):
    stages = tomllib.loads(STUDY.read_text("utf-8"))["risk"]["fit"]["stage"]
    rows, random = clinical_rows(n=40), np.random.default_rng(0)
    rows = rows.assign(
        **{name: random.normal(size=40) for stage in stages.values() for name in stage if name not in rows}
    )
    result = armsclf.risk_fit(saved(rows, tmp_path / "a.tsv"), tmp_path / "out", study=STUDY)
    assert result.model.stage_names == tuple(stages)
    assert result.predictors.set_index("predictor").loc["gaf", "selected"]
    applied = armsclf.risk_apply(result.out / "model.json", tmp_path / "a.tsv", tmp_path / "new", study=STUDY)
    np.testing.assert_allclose(
        applied.probabilities["probability"], result.probabilities["apparent_probability"]
    )


@pytest.mark.parametrize("name", ["hepatitis", "cnp"])
def test_the_command_reproduces_the_reference_posteriors(real_data, tmp_path, name):
    folder = real_data / "reference" / name
    groups = json.loads((folder / "reference.json").read_text())["clark_pipeline"]["groups"]
    stages = [f"{stage}={','.join(columns)}" for stage, columns in groups.items()]
    flags = ["--outcome", "outcome", "--positive", "1", "--method", "paper", "--stage", *stages]
    assert main(["risk", "fit", str(folder / "data.tsv"), str(tmp_path), *flags]) == 0
    found, expected = (
        pd.read_csv(path, sep="\t") for path in (tmp_path / "probabilities.tsv", folder / "posteriors.tsv")
    )
    assert list(found["participant_id"]) == list(expected["id"])
    np.testing.assert_allclose(found["apparent_probability"], expected["+".join(groups)], rtol=1e-8)


def test_a_graded_model_gives_each_value_a_ratio_and_applies_as_it_was_fitted(tmp_path):
    rows = with_cell(clinical_rows(), slice(0, 9), "gaf", None)
    rows["drug_use"] = rows["drug_use"].where(rows.index % 4 > 0, "past")
    own = {"cutoff": ["panss>=16", "sex=M"], "ratios": {"sex": [2, 0.5]}}
    result = fit(rows, tmp_path, method="graded", **own)
    sex, drug_use, panss, gaf = (one for stage in result.model.stages for one in stage.predictors)
    assert sex.categories == pytest.approx({"F": 0.5, "M": 2})
    assert drug_use.categories["no"] < drug_use.categories["past"] < drug_use.categories["yes"]
    assert (panss.definition, panss.lr_negative < 1 < panss.lr_positive) == (">= 16", True)
    assert result.predictors.set_index("predictor").loc["gaf", "log_lr_per_unit"] == gaf.slope < 0
    applied = armsclf.risk_apply(result.out, tmp_path / "clinic.tsv", tmp_path / "new").probabilities
    np.testing.assert_allclose(applied["probability"], result.probabilities["apparent_probability"])
    assert applied["probability"].nunique() > 60
    assert "Youden index" not in result.page


def test_the_graded_method_points_out_a_stray_category_and_refuses_free_text(tmp_path):
    result = fit(with_cell(clinical_rows(), 3, "drug_use", "yse"), tmp_path, method="graded")
    assert "'yse'" in result.metrics["notes"][0]
    with pytest.raises(armsclf.InputError, match="90 kinds of text"):
        fit(clinical_rows().assign(sex=lambda rows: rows["participant_id"]), tmp_path, method="graded")
