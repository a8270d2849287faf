"""Results opened from their folders, and IDs that merge with the input's."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import armsclf
from armsclf import InputError
from armsclf.store.files import read_tsv
from tests.workflows.studies import QUICK, feature_rows, saved

RELEASED = Path(__file__).parents[1] / "data" / "release-0.1.0"
RISK = {"outcome": "group", "positive": "ARMS", "stage": {"site": ["f0", "f5"]}, "bootstraps": 100}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Every command, on a manifest whose IDs pandas reads as numbers."""
    root = tmp_path_factory.mktemp("study")
    manifest = saved(feature_rows().assign(participant_id=range(90, 130)), root / "people.tsv")
    new = saved(feature_rows(seed=1).assign(participant_id=range(200, 240)), root / "new.tsv")
    results = {"run": armsclf.run(manifest, root / "run", features="f*", **QUICK)}
    results["predict"] = armsclf.predict(results["run"], new, root / "predict", jobs=1)
    results["fit"] = armsclf.risk_fit(manifest, root / "fit", imaging=results["run"], **RISK)
    results["apply"] = armsclf.risk_apply(results["fit"], new, root / "apply", imaging=results["predict"])
    return root, results


def test_a_loaded_result_is_the_one_that_its_command_returned(study):
    root, results = study
    for name, result in results.items():
        loaded = armsclf.load(root / name)
        assert type(loaded) is type(result)
        assert loaded.plot().axes
        assert "iframe" in loaded._repr_html_()
        if name == "run":
            assert_frame_equal(loaded.cohort, result.cohort)
            assert list(loaded.qc["status"]) == list(result.qc["status"])
            loaded, result = loaded.analysis, result.analysis
        assert loaded.metrics == result.metrics
        table = "probabilities" if name in ("fit", "apply") else "predictions"
        assert_frame_equal(getattr(loaded, table), getattr(result, table))
    assert armsclf.load(root / "run/analyses/group") == results["run"].analysis
    assert armsclf.load(root / "apply").model == results["apply"].content.model


def test_tables_read_back_with_the_values_that_were_computed(study):
    fit = study[1]["fit"]
    for name, computed in fit.content.tables.items():
        numbers = computed.select_dtypes(["number", "bool"])
        assert_frame_equal(fit.table(name)[numbers.columns], numbers, check_dtype=False, check_exact=True)
    with pytest.raises(InputError, match="Did you mean 'predictors'"):
        fit.table("predictor")


def test_every_table_merges_with_the_manifest_as_a_file_and_as_a_result(study):
    root, results = study
    inputs = {"run": "people", "fit": "people", "predict": "new", "apply": "new"}
    for name, manifest in inputs.items():
        people = pd.read_csv(root / f"{manifest}.tsv", sep="\t")[["participant_id"]]
        tables = [pd.read_csv(path, sep="\t") for path in (root / name).rglob("*.tsv")]
        result = results[name].analysis if name == "run" else results[name]
        tables += [result.table(path.name) for path in result.folder.glob("*.tsv")]
        tables = [table for table in tables if "participant_id" in table]
        assert len(tables) >= 2
        for table in tables:
            assert len(table.merge(people)) == len(table) >= len(people)


def test_the_spelling_of_ids_is_kept_and_changes_no_fold_or_value(study, tmp_path):
    spellings = [f"sub-{one}" if one % 2 else str(one) for one in range(90, 130)]
    rows = feature_rows().assign(participant_id=spellings)
    analysis = armsclf.run(rows, tmp_path, features="f*", **QUICK).analysis
    for path in (tmp_path / "qc.tsv", analysis.folder / "predictions.tsv"):
        assert set(read_tsv(path)["participant_id"]) == set(spellings)
    first = study[1]["run"].analysis.predictions
    assert_frame_equal(analysis.predictions.iloc[:, 1:], first.iloc[:, 1:])


@pytest.mark.parametrize(
    "ids", [range(40), [str(one) for one in range(40)], [f"{one:03}" for one in range(40)]]
)
def test_a_dataframes_ids_come_back_as_its_numbers_or_its_text(ids, tmp_path):
    rows = feature_rows().assign(participant_id=ids)
    cohort = armsclf.run(rows, tmp_path, features="f*", dry_run=True).cohort
    assert list(cohort["participant_id"]) == list(ids)


@pytest.mark.parametrize("name", ["run", "table-run", "predict", "table-predict", "risk-fit", "risk-apply"])
def test_results_of_the_first_release_open(name):
    result = armsclf.load(RELEASED / name)
    result = result.analysis if name.endswith("run") else result
    table = "probabilities" if name.startswith("risk") else "predictions"
    stored = pd.read_csv(result.folder / f"{table}.tsv", sep="\t").select_dtypes("float").dropna(axis=1)
    assert_frame_equal(getattr(result, table)[stored.columns], stored)
    assert result.metrics["n"] > 0


def test_what_is_no_finished_result_is_refused_with_its_cause(study, tmp_path):
    root = study[0]
    armsclf.run(feature_rows(), tmp_path / "dry", features="f*", dry_run=True)
    for name in ("cut", "damaged"):
        shutil.copytree(root / "run", tmp_path / name)
    record = tmp_path / "cut/analyses/group/provenance.json"
    record.write_text(record.read_text().replace('"finished": true', '"finished": false'))
    (tmp_path / "damaged/analyses/group/metrics.json").write_text("{")
    (tmp_path / "empty").mkdir()
    causes = {
        root / "runs": "does not exist. Did you mean 'run'",
        root / "new.tsv": "is a file",
        root: "Choose one of its folders: apply, fit, predict, run",
        tmp_path / "empty": "holds no result of armsclf",
        tmp_path / "dry": "dry run",
        tmp_path / "cut": "incomplete",
        tmp_path / "damaged": "missing or was altered",
    }
    for folder, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            armsclf.load(folder)
