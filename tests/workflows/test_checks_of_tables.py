import numpy as np
import pandas as pd
import pytest

import armsclf
from armsclf.cli import main
from armsclf.store.files import read_tsv
from tests.workflows.risk_tables import FIT, clinical_rows
from tests.workflows.studies import QUICK, feature_rows, saved

pytestmark = pytest.mark.usefixtures("without_figures")
FEATURES = [f"f{number}" for number in range(12)]


def run(rows, folder, **settings):
    return armsclf.run(saved(rows, folder / "t.tsv"), folder / "out", features="f*", **QUICK | settings)


def predict(model, rows, folder, **settings):
    return armsclf.predict(model, saved(rows, folder / "new.tsv"), folder / "new", jobs=1, **settings)


def visited_again(rows, ids):
    noise = np.random.default_rng(5).normal(0, 0.05, (len(rows), 12))
    return rows.assign(participant_id=ids, **(rows[FEATURES] + noise))


def spoilt(rows):
    rows.loc[3, FEATURES], rows.loc[8, FEATURES] = -999, np.nan
    rows.loc[[10, 11], "f2"] = np.nan
    return rows


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """With two bad rows, two gaps, and an unlabelled second visit of the first person."""
    rows = spoilt(feature_rows(60))
    rows = pd.concat([rows, visited_again(rows[:1], "zz").assign(group=None)])
    return run(rows, tmp_path_factory.mktemp("trained"))


def test_bad_rows_fail_as_scans_do_and_gaps_are_imputed(trained):
    assert list(trained.failed) == ["s0p003", "s0p008"]
    assert trained.analysis.metrics["n"] == 58
    assert "2 of 708 values" in " ".join(trained.analysis.metrics["notes"])
    quality = read_tsv(trained.out / "qc.tsv").set_index("participant_id")
    assert quality["status"].value_counts().to_dict() == {"pass": 59, "fail": 2}
    assert quality.loc["s0p003", "reason"] in (trained.out / "report.html").read_text()
    assert list(read_tsv(trained.analysis.folder / "unlabelled.tsv")["in_training"]) == ["true"]


def test_a_dry_run_finds_bad_rows_and_include_overrules_them(tmp_path, capsys):
    table = saved(spoilt(feature_rows()), tmp_path / "t.tsv")
    command = ["run", str(table), str(tmp_path / "out"), "--features=f*", "--permutations=0", "--repeats=1"]
    assert main([*command, "--dry-run"]) == 0
    assert "s0p003 failed quality control" in capsys.readouterr().out
    assert main([*command, "--include", "s0p003"]) == 3
    assert "although they failed quality control: s0p003" in " ".join(capsys.readouterr().out.split())


def test_predict_judges_each_row_by_the_models_limits(trained, tmp_path):
    new = pd.concat([spoilt(feature_rows(20, seed=1)), visited_again(feature_rows(60)[20:21], "zz")])
    result = predict(trained.analysis.model, new, tmp_path)
    assert result.failed == ["s1p003", "s1p008"]
    assert list(result.predictions["in_training"]) == [False] * 18 + [True]
    assert result.predictions.filter(like="decision").notna().all(axis=None)
    assert (read_tsv(result.folder / "qc.tsv")["status"] == "fail").sum() == 2

    with pytest.raises(armsclf.InputError, match=r"(?s)100% are -999.*--include"):
        predict(trained.analysis.model, new[3:4], tmp_path)
    forced = predict(trained.analysis.model, new[3:4], tmp_path, allow="quality")
    assert "Overridden by --allow quality" in forced.report.read_text()


def test_a_site_that_follows_the_classes_is_found_and_gives_no_result(tmp_path):
    rows = feature_rows(80, effect=0)
    is_north = (rows["group"] == "HC") != (rows.index % 16 < 2)
    rows = rows.assign(
        Centre=np.where(is_north, "north", "south"), **rows[FEATURES].add(2 * is_north, axis=0)
    )
    found, ignored = run(rows, tmp_path).analysis, run(rows, tmp_path, site="none", name="none").analysis
    assert found.metrics["balanced_accuracy"] < 0.65 < 0.8 < ignored.metrics["balanced_accuracy"]
    assert "The site is taken from column" in found.report.read_text()
    assert ignored.metrics["found_site"] is None

    new = feature_rows(2, seed=1).assign(site=["north", "east"], age=25)
    flags = predict(found.model, new, tmp_path).predictions["flags"].fillna("")
    assert list(flags.str.contains("site not seen")) == [False, True]


@pytest.mark.parametrize(("ending", "evidence"), [("_ses-2", "their IDs"), ("x", "their features")])
def test_second_visits_are_refused_unless_they_share_a_family(tmp_path, ending, evidence):
    once = feature_rows(20, effect=0).assign(person=range(20))
    rows = pd.concat([once, visited_again(once, once["participant_id"] + ending)])
    with pytest.raises(armsclf.InputError) as raised:
        run(rows, tmp_path, dry_run=True)
    (problem,) = raised.value.problems
    assert all(words in problem for words in (evidence, f"(s0p000, s0p000{ending})", "--family"))
    assert run(rows, tmp_path, dry_run=True, family="person").planned


def test_gaps_in_one_class_are_refused_and_an_overruled_check_is_said_first(tmp_path, capsys):
    rows = feature_rows(effect=0)
    gaps = (np.random.default_rng(0).random((40, 12)) < 0.4) & (rows[["group"]] == "ARMS").to_numpy()
    rows[FEATURES] = rows[FEATURES].mask(gaps)
    with pytest.raises(
        armsclf.InputError, match=r"Missing values are confounded with the classes.*--allow batch"
    ):
        run(rows, tmp_path, dry_run=True)
    options = ["--features=f*", "--permutations=0", "--repeats=1", "--allow=batch"]
    assert main(["run", str(tmp_path / "t.tsv"), str(tmp_path / "out"), *options]) == 0
    assert "Overridden by --allow batch" in capsys.readouterr().out
    page = (tmp_path / "out/analyses/group/report.html").read_text()
    assert page.index("Overridden by --allow batch") < page.index("<h2")


@pytest.mark.parametrize("ending", ["_v2", "x"])
def test_risk_fit_refuses_repeated_people(tmp_path, ending):
    once = clinical_rows(60).assign(person=range(60))
    table = saved(
        pd.concat([once, once.assign(participant_id=once["participant_id"] + ending)]), tmp_path / "t.tsv"
    )
    with pytest.raises(armsclf.InputError, match=r"one participant.*--family"):
        armsclf.risk_fit(table, tmp_path / "out", **FIT)
    assert armsclf.risk_fit(table, tmp_path / "out", family="person", **FIT).metrics["families"]
    allowed = armsclf.risk_fit(table, tmp_path / "out", allow="repeated-people", **FIT)
    assert "Overridden by --allow repeated-people" in allowed.page


def test_a_validation_is_not_flattered_by_new_sites_with_unlike_shares_of_patients(tmp_path):
    trained = saved(feature_rows(), tmp_path / "train.tsv")
    model = armsclf.run(trained, tmp_path / "out", features="f*", **QUICK).analysis.model
    new, is_north = feature_rows(200, effect=0, seed=1), np.arange(200) < 100
    is_patient = np.arange(200) % 100 < np.where(is_north, 80, 20)
    new = new.assign(site=np.where(is_north, "north", "south"), group=np.where(is_patient, "ARMS", "HC"))
    new.loc[is_north, ["f0", "f1", "f2", "f3"]] -= 1.5
    result = armsclf.predict(model, saved(new, tmp_path / "new.tsv"), tmp_path / "new")
    low, high = result.metrics["pairs"][0]["auc_ci"]
    assert result.metrics["balanced_accuracy"] > 0.7 and low < 0.5 < high
    page = result.report.read_text()
    assert "Not clearly better than guessing" in page and "guessing by the site" in page
