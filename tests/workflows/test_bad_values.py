"""Codes, NA and repeated rows, through the whole commands."""

import pandas as pd
import pytest

import armsclf
from armsclf.errors import InputError
from tests.workflows.risk_tables import FIT, clinical_rows, with_cell
from tests.workflows.studies import QUICK, feature_rows, saved

pytestmark = pytest.mark.usefixtures("without_figures")


def fit(rows, folder, **settings):
    return armsclf.risk_fit(
        saved(rows, folder / "a.tsv"), folder / "out", **FIT | {"bootstraps": 100} | settings
    )


@pytest.fixture(scope="module")
def risk_model(tmp_path_factory):
    return fit(clinical_rows(), tmp_path_factory.mktemp("risk")).out


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    rows = saved(feature_rows(), folder / "a.tsv")
    return armsclf.run(rows, folder / "out", features="f*", **QUICK).analyses["group"].model


@pytest.mark.parametrize(
    ("column", "code", "settings"),
    [
        ("gaf", -999, {}),
        ("drug_use", -99, {"cutoff": "drug_use=yes"}),
        ("drug_use", "unknown", {"cutoff": "drug_use=yes"}),
    ],
)
def test_risk_fit_stops_for_a_code_and_then_treats_it_as_a_gap(tmp_path, column, code, settings):
    coded = with_cell(clinical_rows(), [1, 11, 21], column, code)
    with pytest.raises(InputError, match=f"--missing {code}"):
        fit(coded, tmp_path, **settings)
    assert fit(coded, tmp_path, missing=code, **settings).metrics["missing"] == {column: 3}


def test_a_code_is_not_the_outcomes_other_value(tmp_path):
    rows = clinical_rows().replace({"transition": {"no": "-999"}})
    with pytest.raises(InputError, match="--missing -999"):
        fit(rows, tmp_path, positive="yes")


def test_na_is_no_negative_finding_and_row_numbers_are_no_predictor(tmp_path):
    rows = with_cell(clinical_rows(), [1, 2], "drug_use", "NA").replace({"drug_use": {"yes": "daily"}})
    rows = rows.assign(order=range(90))
    metrics = fit(rows, tmp_path, stage="all=drug_use,o*", cutoff="drug_use=daily").metrics
    assert (metrics["missing"], metrics["n_candidates"]) == ({"drug_use": 2}, 1)
    assert "'order' is no predictor" in metrics["notes"][0]


@pytest.mark.parametrize("code", [-999, 999])
def test_risk_apply_knows_a_code_even_in_one_person(risk_model, tmp_path, code):
    def apply(gaf, **settings):
        path = saved(clinical_rows(1, seed=1).assign(gaf=gaf), tmp_path / "new.tsv")
        return armsclf.risk_apply(risk_model, path, tmp_path / "out", **settings)

    with pytest.raises(InputError, match=f"--missing {code}"):
        apply(code)
    assert apply(code, missing=code).probabilities.equals(apply("n/a").probabilities)
    assert "Overridden by --allow codes" in apply(code, allow="codes").metrics["notes"][0]


def test_a_risk_model_with_a_repeated_key_is_damaged(risk_model, tmp_path):
    text = (risk_model / "model.json").read_text().replace('"rule":', '"cutoff": 1, "rule":', 1)
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(InputError, match="damaged: it has the key 'cutoff' twice"):
        armsclf.risk_apply(
            tmp_path / "model.json", saved(clinical_rows(), tmp_path / "a.tsv"), tmp_path / "out"
        )


@pytest.mark.parametrize(("column", "value"), [("f2", -999), ("f2", 99), ("age", 300)])
def test_predict_knows_a_bad_value_even_in_one_person(classifier, tmp_path, column, value):
    path = saved(feature_rows(1, seed=1).assign(**{column: value}), tmp_path / "new.tsv")
    with pytest.raises(InputError, match=f"Column '{column}' has '{value}'.*--missing"):
        armsclf.predict(classifier, path, tmp_path / "out", jobs=1)


def test_predict_takes_the_rows_that_the_condition_picks(classifier, tmp_path):
    first = feature_rows(4, seed=1)
    both = pd.concat([first.assign(visit="later", f0=0.5), first.assign(visit="first")])
    picked, alone = (
        armsclf.predict(
            classifier, saved(rows, tmp_path / "new.tsv"), tmp_path / "out", jobs=1, **settings
        ).predictions
        for rows, settings in [(both, {"where": "visit=first"}), (first, {})]
    )
    pd.testing.assert_frame_equal(picked, alone)
