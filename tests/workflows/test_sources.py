"""Several sources in one model, with people who lack some."""

import numpy as np
import pytest

import armsclf
from tests.workflows.studies import QUICK, feature_rows, rows_of, saved

pytestmark = pytest.mark.usefixtures("without_figures")
SOURCES = ["maps", "clinic=c*"]
CLINIC = [f"c{index}" for index in range(6)]


def with_clinic(manifest, seed=0):
    rows, rng = (
        rows_of(manifest).query("group != 'early'").reset_index(drop=True),
        np.random.default_rng(seed),
    )
    rows[CLINIC] = rng.normal(size=(len(rows), 6)) + (rows[["group"]] == "late").to_numpy()
    return rows


def predict(analysis, rows, folder, **options):
    return armsclf.predict(analysis.model, saved(rows, folder / "new.tsv"), folder / "new", jobs=1, **options)


@pytest.fixture(scope="module")
def fused(manifest, tmp_path_factory):
    """The first two have no map, the third no findings, the fourth neither, and the fifth no label."""
    rows, folder = with_clinic(manifest), tmp_path_factory.mktemp("fused")
    rows.loc[[0, 1, 3], "map"], rows.loc[[2, 3], CLINIC], rows.loc[4, "group"] = None, np.nan, None
    options = QUICK | {"permutations": 19}
    return armsclf.run(saved(rows, folder / "people.tsv"), folder / "out", source=SOURCES, **options).analysis


def test_whoever_has_one_source_is_scored_from_it(fused):
    assert list(fused.predictions["sources"][:4]) == ["clinic", "clinic", "maps", "maps, clinic"]
    assert (fused.metrics["n"], len(fused.metrics["left_out"]), fused.metrics["n_unlabelled"]) == (28, 1, 1)
    sources = fused.metrics["sources"]
    assert {name: each["n"] for name, each in sources.items()} == {"maps": 26, "clinic": 27}
    assert min(each["balanced_accuracy"] for each in sources.values()) > 0.7
    assert (len(fused.patterns), len(fused.weights), fused.failed) == (1, 1, {})


def test_a_new_persons_value_is_the_sum_of_their_sources(fused, new_manifest, tmp_path):
    rows = with_clinic(new_manifest, seed=1)
    both, maps, clinic = (
        predict(fused, rows.drop(columns=lacking), tmp_path).predictions for lacking in ([], CLINIC, "map")
    )
    column = "decision_control_vs_late"
    np.testing.assert_allclose(both[column], maps[column] + clinic[column], atol=1e-9)
    assert clinic["flags"].str.contains("scored without maps").all()


def test_a_damaged_map_leaves_a_person_their_other_source(fused, new_manifest, tmp_path):
    rows = with_clinic(new_manifest, seed=1)[:3]
    (tmp_path / "cut.nii.gz").write_bytes(b"\x1f\x8b")
    rows.loc[0, "map"] = "cut.nii.gz"
    result = predict(fused, rows, tmp_path)
    assert list(result.predictions["sources"]) == ["clinic", "maps, clinic", "maps, clinic"]
    assert result.failed == [rows["participant_id"][0]]


def test_a_corrected_model_scores_one_patient_as_the_correcting_run_did(fused, new_manifest, tmp_path):
    rows = with_clinic(new_manifest, seed=1)
    rows[CLINIC] += 1.5
    corrected = predict(fused, rows, tmp_path, correct_shift="control")
    patient = rows[rows["group"] == "late"][:1]
    (tmp_path / "later").mkdir()
    alone = predict(corrected, patient, tmp_path / "later").predictions
    expected = corrected.predictions.merge(patient[["participant_id"]])
    for column in ("decision_control_vs_late", "probability_late"):
        np.testing.assert_allclose(alone[column], expected[column], atol=1e-3)
    again = predict(corrected, rows, tmp_path / "later", correct_shift="control").predictions
    np.testing.assert_allclose(again["probability_late"], corrected.predictions["probability_late"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["a=f1", "a=f2"], "names 'a' twice"),
        (["clinic"], "NAME=PATTERN"),
        (["a=f1", "b=nothing*"], "--source b"),
        (["a=f1", "b=rare"], "Only 4 of the participants to train on have the source 'b'"),
        (["a=f1", "maps"], "nor a 'map' column"),
    ],
)
def test_a_dry_run_refuses_sources_that_cannot_work(tmp_path, source, message):
    rows = feature_rows().assign(rare=[1.5, 2.5, 3.1, 0.4] + [np.nan] * 36)
    with pytest.raises(armsclf.InputError, match=message):
        armsclf.run(saved(rows, tmp_path / "people.tsv"), tmp_path / "out", source=source, dry_run=True)


def test_long_labels_in_any_script_give_files_of_their_own(tmp_path):
    rows = feature_rows(labels=("精神病" * 40 + "甲", "精神病" * 40 + "乙"))
    table = saved(rows, tmp_path / "people.tsv")
    analysis = armsclf.run(
        table, tmp_path / "out", source={"認知" * 30: "f1*", "認知" * 31: ["f2", "f3"]}, **QUICK
    ).analysis
    assert len(analysis.weights) == 2
