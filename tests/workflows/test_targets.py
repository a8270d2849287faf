"""Numbers and times to an event, from the table to the report and on to new people."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score
from sksurv.metrics import concordance_index_censored

import armsclf
from tests.workflows.studies import QUICK, feature_rows, saved

SCORE = {"target": "score", "task": "regression"}
TIME = {"target": "transition", "follow_up": "months"}


def followed(n=80, seed=0):
    """The score and the hazard follow f0 to f3."""
    rows, rng = feature_rows(n, seed=seed), np.random.default_rng(seed + 100)
    signal = rows[["f0", "f1", "f2", "f3"]].mean(axis=1)
    onset, lost = rng.exponential(12 * np.exp(-1.5 * signal)), rng.uniform(6, 60, n)
    return rows.drop(columns="group").assign(
        score=(20 + 5 * signal + rng.normal(0, 2, n)).round(1),
        transition=(onset <= lost).astype(int),
        months=np.minimum(onset, lost).round(2),
    )


def run(rows, folder, **options):
    table = saved(rows, folder / "people.tsv")
    return armsclf.run(table, folder / "out", **QUICK | {"features": "f*"} | options).analysis


def predict(analysis, rows, folder):
    return armsclf.predict(analysis.model, saved(rows, folder / "new.tsv"), folder / "new", jobs=1)


def test_a_regression_reports_what_scikit_learn_finds_in_its_predictions(tmp_path):
    analysis = run(followed(), tmp_path, **SCORE, permutations=39, repeats=2)
    for result in (analysis, predict(analysis, followed(seed=1), tmp_path)):
        true, predicted = result.predictions["true"], result.predictions["predicted"]
        assert result.metrics["mae"] == pytest.approx(mean_absolute_error(true, predicted))
        assert result.metrics["r2"] == pytest.approx(r2_score(true, predicted))
        assert result.metrics["r2"] > 0.6
    assert analysis.metrics["p_value"] == 1 / 40
    assert analysis.metrics["chance"] > 2 * analysis.metrics["mae"]
    splits = pd.read_csv(analysis.folder / "splits.tsv", sep="\t")
    np.testing.assert_allclose(
        splits.groupby("participant_id")["predicted"].mean(), analysis.predictions["predicted"]
    )


def test_a_true_age_changes_only_the_gap(tmp_path):
    rows = followed().assign(age=lambda rows: rows["score"] + 10)
    analysis = run(rows, tmp_path, target="age", task="regression")
    assert analysis.metrics["covariates"] == ["sex"]
    new = followed(seed=1).assign(age=30)
    young, old = (predict(analysis, new.assign(age=age), tmp_path).predictions for age in (20, 40))
    assert young["predicted"].equals(old["predicted"])
    assert (young["age_gap"] > old["age_gap"]).all()
    assert "age_gap" not in predict(analysis, new.drop(columns="age"), tmp_path).predictions


@pytest.mark.parametrize("spelling", [(0, 1), ("No", "Yes"), ("well", "ill")])
def test_a_time_to_an_event_keeps_the_censored(tmp_path, spelling):
    rows, new = (
        each.assign(transition=each["transition"].map(dict(enumerate(spelling))))
        for each in (followed(), followed(seed=1))
    )
    analysis = run(rows, tmp_path, **TIME, horizon=24, classes=spelling if "ill" in spelling else ())
    for result, people in ((analysis, rows), (predict(analysis, new, tmp_path), new)):
        table = result.predictions
        assert list(table["event"]) == list(people["transition"] == spelling[1])
        expected = concordance_index_censored(table["event"] == 1, table["time"], table["risk_score"])[0]
        assert result.metrics["c_index"] == pytest.approx(expected)
        assert expected > 0.7
        assert table["risk"].between(0, 1).all()


def test_a_pattern_takes_in_neither_the_follow_up_nor_a_copy_of_the_outcome(tmp_path):
    rows = followed().drop(columns="score")
    (weights,) = run(rows, tmp_path, **TIME, features="*").weights.values()
    assert set(weights["feature"]) == set(rows.filter(regex=r"^f\d"))
    for copy in ({"days": rows["months"] * 30.4}, {"converted": 1 - rows["transition"]}):
        with pytest.raises(armsclf.InputError, match="the target under another name"):
            run(rows.assign(**copy), tmp_path, **TIME, features="*")


def test_a_score_is_never_silently_taken_as_classes(tmp_path, without_figures):
    rows = followed().assign(severity=np.arange(80) % 6, stage=np.arange(80) % 3)
    with pytest.raises(armsclf.InputError, match=r"6 different numbers.*--task regression"):
        run(rows, tmp_path, target="severity")
    assert len(run(rows, tmp_path, target="severity", task="classes").metrics["classes"]) == 6
    assert "--task regression" in " ".join(run(rows, tmp_path, target="stage").metrics["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "sex", "task": "regression"}, "needs numbers"),
        (SCORE | {"classes": [1, 2]}, "has no --classes"),
        (SCORE | {"horizon": 12}, "--horizon needs --follow-up"),
        (SCORE | {"follow_up": "months"}, "Leave out --task"),
        (TIME | {"target": "sex"}, "--classes NO_EVENT EVENT"),
        (TIME | {"follow_up": "f0"}, "negative times"),
        (TIME | {"horizon": 730}, "units of --follow-up"),
        (TIME | {"covariates": "months"}, "both the follow-up and a covariate"),
    ],
)
def test_a_dry_run_refuses_a_target_that_cannot_work(tmp_path, options, message):
    with pytest.raises(armsclf.InputError, match=message):
        run(followed(), tmp_path, **options, dry_run=True)


def test_gaps_that_follow_a_number_are_a_batch(tmp_path):
    rows = followed()
    rows.loc[rows["score"] > rows["score"].median(), ["f8", "f9", "f10"]] = np.nan
    with pytest.raises(armsclf.InputError, match="Missing values are confounded with the target"):
        run(rows, tmp_path, **SCORE)
