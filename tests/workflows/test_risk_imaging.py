"""The SVM as the last stage, on the files of real runs."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import armsclf
from armsclf import odds
from armsclf.cli import main
from armsclf.settings.risk import OddsSettings
from armsclf.store.files import read_tsv, write_tsv
from tests.odds.cohorts import blind_scans
from tests.workflows.risk_tables import with_cell
from tests.workflows.studies import QUICK, feature_rows, saved

pytestmark = pytest.mark.usefixtures("without_figures")
# The analysis's pair is (T, NT), so its decision values point away from the event.
RUN = QUICK | {"features": "f*", "classes": ["HC", "T", "NT"], "covariates": "none", "components": 3}
FIT = {"outcome": "group", "positive": "T", "stage": "history=age", "imaging_classes": ["NT", "T"]}


def people(seed=0, n=60):
    rows = feature_rows(n=n, seed=seed, labels=("NT", "T"))
    rows["participant_id"] = "sub-" + rows["participant_id"]
    return with_cell(rows, slice(0, 9), "group", "HC")


def analyse(rows, folder, **settings):
    return armsclf.run(saved(rows, folder / "features.tsv"), folder / "svm", **RUN | settings).analysis.folder


def fit(rows, analysis, folder, **settings):
    return armsclf.risk_fit(
        saved(rows, folder / "clinic.tsv"), folder / "risk", **FIT | {"imaging": analysis} | settings
    )


def log_ratios(table):
    return logit(table["imaging"]) - logit(table["history"])


@pytest.fixture(scope="module")
def svm(tmp_path_factory):
    return analyse(people(), tmp_path_factory.mktemp("svm"))


@pytest.fixture(scope="module")
def fitted(svm, tmp_path_factory):
    return fit(pd.concat([people(), people(seed=1, n=30)]), svm, tmp_path_factory.mktemp("risk"))


@pytest.fixture(scope="module")
def predicted(svm, tmp_path_factory):
    """New people, and four of the SVM's training people."""
    folder = tmp_path_factory.mktemp("new")
    table = saved(pd.concat([people(seed=2, n=50), people()[-4:]]), folder / "new.tsv")
    return table, armsclf.predict(svm / "model.armsclf", table, folder / "predict").folder


def test_folds_are_shared_controls_are_left_out_and_the_unscanned_keep_their_risk(fitted, svm):
    table, folds = fitted.probabilities.set_index("participant_id"), read_tsv(svm / "predictions.tsv")
    folds = folds.set_index("participant_id")["fold"].astype(int)
    scanned, unscanned = table[table["scanned"]], table[~table["scanned"]]
    assert list(scanned["fold"]) == list(folds[scanned.index])
    assert (len(scanned), len(unscanned), len(fitted.metrics["left_out"])) == (50, 20, 20)
    assert unscanned["imaging"].equals(unscanned["history"])
    assert fitted.metrics["imaging"]["everyone"]["n"] == 50
    assert fitted.metrics["imaging"]["everyone"]["auc_change_ci"][0] > 0.1


def test_nobodys_label_reaches_their_own_ratio(svm, tmp_path):
    """Relabelling a fold, and scrambling every value that could have seen it, leaves its ratios alone."""
    first = fit(people(), svm, tmp_path)
    before, column = first.probabilities, first.model.imaging.column
    other = shutil.copytree(svm, tmp_path / "other")
    predictions, calibration = read_tsv(other / "splits.tsv"), read_tsv(other / "calibration.tsv")
    inside = predictions["fold"] == "1"
    predictions.loc[inside, "true"] = predictions["true"].replace({"T": "NT", "NT": "T"})
    for table, seen in ((predictions, ~inside), (calibration, calibration["outer_fold"] != "1")):
        table.loc[seen, column] = table.loc[seen, column].to_numpy()[::-1]
    write_tsv(other / "splits.tsv", predictions)
    write_tsv(other / "predictions.tsv", predictions.drop(columns="split"))
    write_tsv(other / "calibration.tsv", calibration)
    labels = predictions.set_index("participant_id")["true"]
    after = fit(
        people().assign(group=lambda rows: rows["participant_id"].map(labels)), other, tmp_path
    ).probabilities
    own = before["fold"] == 1
    assert (before["outcome"] != after["outcome"])[own].all()
    assert (log_ratios(before)[own] != 0).all()
    np.testing.assert_array_equal(before["probability"][own], after["probability"][own])


def test_each_split_is_validated_with_its_own_folds_and_values(fitted, svm, tmp_path):
    rows, column, other = people()[10:], fitted.model.imaging.column, shutil.copytree(svm, tmp_path / "other")
    events = (rows["group"] == "T").to_numpy()
    scans = blind_scans(0, events - 0.5, 11, jitter=1)
    splits, nested = [], []
    for split, one in enumerate(scans, 1):
        one.calibration[:] += np.random.default_rng(split).normal(size=one.calibration.shape)
        own = rows[["participant_id"]].assign(split=split, true=rows["group"])
        splits.append(own.assign(fold=one.folds + 1, **{column: -one.values}))
        for fold, values in enumerate(one.calibration):
            nested.append(own.assign(outer_fold=fold + 1, **{column: -values})[one.folds != fold])
    write_tsv(other / "splits.tsv", pd.concat(splits))
    write_tsv(other / "calibration.tsv", pd.concat(nested))

    result = fit(rows, other, tmp_path, stage=())
    expected = odds.cross_validate_odds(odds.RiskSample((), events), OddsSettings(), scans)
    np.testing.assert_allclose(result.probabilities["probability"], expected.held_out.risks().probability)
    assert result.metrics["auc"] == pytest.approx(odds.assess(expected.held_out.risks(), events).auc.value)
    assert result.model.imaging.slope == pytest.approx(expected.fit.imaging.slope)
    assert list(result.probabilities["fold"]) == list(scans[0].folds + 1)
    assert "each of the SVM’s 11 splits" in result.page


def test_relabelling_a_site_and_rerunning_both_models_leaves_its_risks_alone(tmp_path):
    rows = people().assign(site=np.arange(60) // 2 % 4)
    relabelled = rows.assign(
        group=rows["group"].where(rows["site"] > 0, rows["group"].replace({"T": "NT", "NT": "T"}))
    )
    before, after = (
        fit(one, analyse(one, tmp_path, validation="leave-one-site-out", site="site"), tmp_path).probabilities
        for one in (rows, relabelled)
    )
    own = before["outcome"] != after["outcome"]
    assert own.sum() == 12
    assert (log_ratios(before)[own] != 0).all()
    np.testing.assert_array_equal(before["probability"][own], after["probability"][own])
    assert (before["probability"] != after["probability"])[~own].any()


def test_the_binary_option_gives_two_ratios_in_each_fold_without_clinical_stages(svm, tmp_path):
    result = fit(people(), svm, tmp_path, imaging_ratio="binary", stage=())
    assert (result.probabilities.groupby("fold")["probability"].nunique() == 2).all()
    assert result.model.imaging.lr_positive > 2 > 0.5 > result.model.imaging.lr_negative


@pytest.mark.parametrize("validation", ["leave-one-out", "leave-one-site-out"])
def test_other_validations_and_two_classes_need_no_more_flags(tmp_path, validation):
    rows = feature_rows(n=20, effect=2.5, labels=("NT", "T")).assign(site=np.arange(20) // 5)
    svm = analyse(rows, tmp_path, classes=["T", "NT"], validation=validation, site="site", kernel="linear")
    metrics = fit(rows, svm, tmp_path, imaging_classes=()).metrics
    assert (metrics["n_folds"], metrics["auc_over_folds"]) == (
        5 if validation == "leave-one-out" else 4,
        True,
    )
    assert metrics["auc"] > 0.8


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        (with_cell(people(), 10, "group", "T"), {}, "contradicts.*s0p010"),
        (people(), {"imaging_classes": ["T", "NT"]}, "Swap"),
        (people(), {"imaging_classes": ()}, "--imaging-classes NEGATIVE POSITIVE"),
        (people(), {"imaging_classes": ["nt", "T"]}, "Did you mean 'NT'"),
        (people(seed=5), {}, "No ID"),
        (people().assign(kin=np.arange(60) // 4), {"family": "kin"}, "split the families"),
    ],
)
def test_a_table_that_does_not_fit_the_analysis_is_refused(svm, tmp_path, rows, settings, words):
    with pytest.raises(armsclf.InputError, match=words):
        fit(rows, svm, tmp_path, **settings)


def test_the_folder_above_an_analysis_gets_a_hint(svm, tmp_path):
    with pytest.raises(armsclf.InputError, match=r"Did you mean .*analyses"):
        fit(people(), svm.parents[1], tmp_path)


def test_training_scans_never_count_in_an_external_validation(fitted, predicted, tmp_path):
    table, folder = predicted
    result = armsclf.risk_apply(fitted.out, table, tmp_path, imaging=folder, outcome="group")
    assert (result.metrics["n"], result.metrics["n_validated"]) == (54, 40)
    assert list(result.probabilities["in_training"]) == [False] * 50 + [True] * 4
    assert result.metrics["auc"] > 0.8


def test_decision_values_of_another_svm_are_refused(fitted, predicted, svm, tmp_path):
    table, folder = predicted
    model = (fitted.out / "model.json").read_text("utf-8").replace(fitted.model.imaging.model_id, "another")
    (tmp_path / "model.json").write_text(model, "utf-8")
    with pytest.raises(armsclf.InputError, match="another SVM"):
        armsclf.risk_apply(tmp_path / "model.json", table, tmp_path / "out", imaging=folder)
    with pytest.raises(armsclf.InputError, match="output folder of `armsclf predict`"):
        armsclf.risk_apply(fitted.out, table, tmp_path / "out", imaging=svm)


def test_the_svm_may_have_learnt_the_outcome_by_the_horizon_or_at_any_time(svm, tmp_path):
    rows = people().assign(months=lambda rows: np.where(rows["group"] == "T", 6, 24))
    late_in_the_table, late_in_both = with_cell(rows, 10, "group", "T"), with_cell(rows, 11, "months", 24)
    for table, n_events in ((late_in_the_table, 25), (late_in_both, 24)):
        assert fit(table, svm, tmp_path, follow_up="months", horizon=12).metrics["n_events"] == n_events
    with pytest.raises(armsclf.InputError, match="contradicts"):
        fit(with_cell(late_in_the_table, 10, "months", 6), svm, tmp_path, follow_up="months", horizon=12)


def test_the_report_says_when_the_svms_own_test_shows_nothing_beyond_the_site(fitted, tmp_path):
    rows = feature_rows(effect=0, labels=("NT", "T")).assign(site=np.arange(40) // 20)
    svm = analyse(rows, tmp_path, classes=["NT", "T"], site="site", permutations=10)
    assert (
        "does not show that it discriminates between the two classes beyond site"
        in fit(rows, svm, tmp_path).page
    )
    assert "ran no permutation test" in fitted.page


@pytest.mark.parametrize(
    ("settings", "words"), [({}, "another scanner"), ({"correct_shift": "NT"}, "labels of local")]
)
def test_a_shift_of_the_scans_and_its_correction_reach_the_risk_report(
    fitted, svm, tmp_path, settings, words
):
    table = saved(people(seed=3).assign(f8=lambda rows: rows["f8"] + 9), tmp_path / "new.tsv")
    folder = armsclf.predict(svm / "model.armsclf", table, tmp_path / "predict", **settings).folder
    assert words in armsclf.risk_apply(fitted.out, table, tmp_path / "out", imaging=folder).page


def test_the_page_says_whom_each_figure_is_of_and_whether_the_scan_adds(fitted):
    alone = fitted.combinations.set_index(["estimate", "stages"]).loc["cross-validated"].loc["imaging"]
    assert alone["n_with_results"] == 50
    assert alone["auc_with_results"] > alone["auc"]
    for words in (
        "50 scanned. Stages",
        "in all 70 participants after each stage",
        "The scan.</strong> Shown to add.",
    ):
        assert words in fitted.page


def test_the_pages_link_to_each_other_and_to_where_they_came_from(fitted, predicted, svm, tmp_path):
    table, folder = predicted
    applied = armsclf.risk_apply(fitted.out, table, tmp_path / "new #1", imaging=folder)
    for out, origins in ((fitted.out, [svm]), (applied.out, [fitted.out, folder])):
        for name, other in (("report.html", "calculator.html"), ("calculator.html", "report.html")):
            links = re.search("<nav.*</nav>", (out / name).read_text("utf-8"))[0]
            targets = [(out / link).resolve() for link in re.findall('href="(.*?)"', links)]
            assert targets == [out / other, *(one / "report.html" for one in origins)]


def test_a_second_analysis_is_refused_with_the_advice_to_fuse(svm, tmp_path, capsys):
    with pytest.raises(armsclf.InputError, match="--source"):
        fit(people(), [svm, svm], tmp_path)
    assert main(["risk", "fit", "a.tsv", str(tmp_path), "--imaging", "first", "--imaging", "second"]) == 2
    assert "--source" in capsys.readouterr().err


def test_the_volumes_beside_the_scans_are_predictors_without_an_option(svm, predicted, tmp_path):
    def write_volumes(rows, folder):
        noise = np.random.default_rng(0).normal(size=(2, len(rows)))
        volumes = {
            "tiv_ml": 1500 + 100 * noise[0],
            "amygdala_ml": 3 + noise[1] / 5 - (rows["group"] == "T") / 2,
        }
        return saved(rows[["participant_id"]].assign(**volumes), folder / "volumes.tsv")

    study = shutil.copytree(svm.parents[1], tmp_path / "study")
    analysis, volumes = study / "analyses" / svm.name, write_volumes(people(), study)
    assert list(fit(people(), analysis, tmp_path, stage="a=a*").predictors["predictor"]) == ["age"]
    named, found = (fit(people(), analysis, tmp_path, stage="a=*_ml", table=one) for one in (volumes, ()))
    assert found.model == named.model
    assert "amygdala_ml" in [one.name for one in found.model.informative]

    table, folder = predicted[0], shutil.copytree(predicted[1], tmp_path / "predict")
    write_volumes(read_tsv(table), folder)
    alone = found.model.model_copy(update={"imaging": None}).model_dump_json()
    (tmp_path / "model.json").write_text(alone, "utf-8")
    for model in (found.out, tmp_path / "model.json"):
        applied = armsclf.risk_apply(model, table, tmp_path / "new", imaging=folder).probabilities
        assert (set(applied["missing"]), applied["a"].nunique() > 1) == ({""}, True)


def rows_with_sites(column):
    """The features tell the site and nothing else. One site has most of the events."""
    rows = feature_rows(n=160, effect=0, labels=("NT", "T"))
    at_first = (rows["group"] == "T") ^ (rows.index // 2 % 5 == 0)
    features = rows.filter(regex="^f")
    return rows.assign(
        **{column: np.where(at_first, "north", "south")}, **features.add(2.0 * at_first, axis=0)
    )


def test_a_scan_that_reflects_only_its_site_does_not_seem_to_add(tmp_path):
    rows = rows_with_sites("Centre")
    svm = analyse(rows, tmp_path, classes=["NT", "T"], site="none")
    pooled, found, named = (fit(rows, svm, tmp_path, site=site) for site in ("none", None, "centre"))
    assert "Shown to add. It changes" in pooled.page
    assert "Not shown to add. Within sites" in found.page
    assert found.metrics["imaging"] == named.metrics["imaging"]
    assert found.metrics["auc_ci"][0] <= 0.5 < pooled.metrics["auc_ci"][0]

    with pytest.raises(armsclf.InputError, match="No site in 'Centre' has participants with and without"):
        fit(rows.assign(Centre=rows["group"]), svm, tmp_path)


def test_the_analysis_lends_its_site_to_a_table_that_lacks_it(tmp_path):
    rows = rows_with_sites("hospital")
    svm = analyse(rows, tmp_path, classes=["NT", "T"], site="hospital")
    own, lent = (fit(one, svm, tmp_path).metrics for one in (rows, rows.drop(columns="hospital")[::-1]))
    assert (own["site"], lent["site"]) == ("hospital", "hospital")
    assert "'north' (80)" in lent["notes"][0]


def test_the_report_says_what_the_imaging_stage_is_made_of_and_what_counts_twice(fitted, svm, tmp_path):
    assert "the analysis of features, not of maps alone.</li>" in fitted.page
    twice = fit(people().assign(functioning=np.arange(60) % 7), svm, tmp_path, stage="history=f1,functioning")
    assert twice.metrics["classifier"]["shared_predictors"] == ["f1"]
    assert "Caution</span> <strong>The imaging stage." in twice.page


def test_a_fused_analysis_is_the_imaging_stage_of_fit_and_apply(tmp_path):
    fused = analyse(people(), tmp_path, features=(), source=["first=f[0-3]", "second=f[4-9]"], repeats=2)
    result = fit(people(), fused, tmp_path)
    assert result.metrics["classifier"]["sources"] == ["first", "second"]
    assert (result.metrics["n_splits"], result.metrics["imaging"]["everyone"]["n"]) == (2, 50)
    assert "The scan.</strong> Shown to add." in result.page

    table = saved(people(seed=2), tmp_path / "new.tsv")
    scores = armsclf.predict(fused / "model.armsclf", table, tmp_path / "predict").folder
    applied = armsclf.risk_apply(result.out, table, tmp_path / "new", imaging=scores, outcome="group")
    assert applied.metrics["auc"] > 0.8


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"target": "months", "task": "regression"}, "a number"),
        ({"target": "event", "follow_up": "months"}, "a time to an event"),
    ],
)
def test_an_analysis_of_anything_but_classes_is_refused(tmp_path, settings, words):
    rows = people().assign(months=np.arange(60) * 7 % 23 + 1, event=np.arange(60) % 2)
    other = analyse(rows, tmp_path, classes=(), **settings)
    with pytest.raises(armsclf.InputError, match=f"analysis of classes.*{words}"):
        fit(people(), other, tmp_path)
