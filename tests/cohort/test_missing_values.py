import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets

from armsclf.cohort import read_people
from armsclf.cohort.tables.codes import likely_codes
from armsclf.errors import InputError
from armsclf.settings.cohort import TableSettings
from tests.cohort.trees import choose, save, thickness_rows

RNG = np.random.default_rng(0)
SCALES = {
    "gaf": RNG.normal(55, 10, 60).round(),
    "depression": RNG.gamma(2, 6, 60).round(),
    "yes or no": np.resize([0, 0, 0, 1], 60),
    "rating": np.resize([1, 2, 3, 4, 5], 60),
    "z-score": RNG.normal(0, 1, 60).round(2),
    "thickness": RNG.normal(2.5, 0.15, 60).round(3),
    "lesion volume": np.maximum(RNG.normal(0, 20_000, 60), 0).round(),
}
SKEWED = {
    "laboratory value": lambda rng: rng.lognormal(2.5, 1, 60).round(),
    "admissions": lambda rng: rng.negative_binomial(0.5, 0.4, 60),
    "days a week": lambda rng: rng.choice([0, 1, 2, 3, 7], 60, p=[0.55, 0.15, 0.1, 0.08, 0.12]),
    "change score": lambda rng: rng.normal(6, 4, 60).round(),
    "percentile": lambda rng: rng.normal(60, 25, 60).round().clip(1, 99),
    "dose": lambda rng: np.where(np.arange(60) < 30, 0, rng.normal(400, 30, 60).round()),
}


def people_with(tmp_path, columns, sidecar=None, **settings):
    return read_people(save(tmp_path / "a.tsv", columns, sidecar), TableSettings(**settings))


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        *((scale, [-999]) for scale in SCALES),
        ("gaf", [-1]),
        ("gaf", [-99, 888, 999]),
        ("depression", [-9]),
        ("depression", [99, 99]),
        ("yes or no", [9]),
        ("yes or no", [8, 9]),
        ("rating", [9, 9, 9]),
        ("z-score", [99.9]),
        ("thickness", [0]),
        ("lesion volume", [-9998]),
    ],
)
def test_a_code_far_from_its_column_is_found(scale, codes):
    assert likely_codes(np.array([*SCALES[scale], *codes, np.nan])) == sorted(set(codes))


@pytest.mark.parametrize("kind", SKEWED)
def test_skewed_columns_are_hardly_ever_taken_for_codes(kind):
    rng = np.random.default_rng(1)
    assert sum(bool(likely_codes(SKEWED[kind](rng).astype(float))) for _ in range(300)) <= 1


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits", "linnerud"])
def test_real_measurements_are_read_as_they_are(tmp_path, name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).data
    people = people_with(tmp_path, table.copy())
    assert not people.row_counters
    np.testing.assert_array_equal(people.features(list(table), {}), table)
    np.testing.assert_array_equal(np.transpose([people.numbers(one) for one in table]), table)


def test_the_refusal_names_the_cell_and_both_ways_out_work(tmp_path):
    columns = {"family_history": [*SCALES["yes or no"], 9], "school": [*np.resize([9, 10, 12], 61)]}
    with pytest.raises(
        InputError, match=r"'9' \(a.tsv row 62, p60\).*--missing family_history=9\..*--allow codes"
    ):
        people_with(tmp_path, columns).numbers("family_history")

    people = people_with(tmp_path, columns, missing="family_history=9")
    assert [people.numbers(name).isna().sum() for name in columns] == [1, 0]
    assert people.notes == ["--missing makes these cells of a.tsv missing: family_history (1)."]

    people = people_with(tmp_path, columns, allow="codes")
    assert people.numbers("family_history").max() == 9
    assert "Overridden by --allow codes: Column 'family_history'" in people.notes[0]


@pytest.mark.parametrize("cell", ["-999", "-999.0", "-999,00", "−999", "-9.990000e+02", "Not done"])
def test_a_named_code_is_missing_however_it_is_written(tmp_path, cell):
    people = people_with(tmp_path, {"x": ["1", cell], "y": ["a", cell]}, missing=[-999, "not done"])
    np.testing.assert_array_equal(people.numbers("x"), [1, np.nan])
    assert people.categories("y").tolist() == ["a", pd.NA]


def test_a_named_code_is_never_an_id_and_a_mistyped_column_is_noted(tmp_path):
    people = people_with(tmp_path, {"participant_id": [98, 99], "gaf": [1, 2]}, missing=["99", "gaff=2"])
    assert people.ids == ["98", "99"]
    assert people.notes == ["--missing gaff=2 matches no column. Did you mean 'gaf'?"]


@pytest.mark.parametrize(
    ("column", "code", "settings"),
    [
        ("r3_thickness", -999, {}),
        ("r3_thickness", 0, {}),
        ("age", 99, {}),
        ("sex", -99, {}),
        ("group", -999, {}),
        ("group", "unknown", {}),
        ("iq", 999, {"covariates": "iq"}),
        ("iq", 999, {"describe": "iq"}),
        ("iq", -1, {"where": "iq<130"}),
        ("centre", -99, {"site": "centre"}),
        ("centre", "Unknown", {"family": "centre"}),
    ],
)
def test_a_code_stops_an_analysis_whatever_its_columns_role(tmp_path, column, code, settings):
    rows = thickness_rows().assign(iq=np.resize(range(90, 120, 3), 40), centre=np.resize([1, 2, 9], 40))
    settings = {"features": "*_thickness", **settings}
    assert choose(save(tmp_path / "a.tsv", rows), **settings).problems == ()
    rows = rows.astype({column: object})
    rows.loc[[3, 25], column] = code
    (problem,) = choose(save(tmp_path / "a.tsv", rows), **settings).problems
    assert f"Column '{column}'" in problem
    assert "--missing" in problem
    overruled = choose(tmp_path / "a.tsv", allow="codes", **settings)
    assert overruled.problems == ()
    assert any("Overridden by --allow codes" in note for note in overruled.notes)


@pytest.mark.parametrize("value", [0, -999])
def test_whole_rows_of_codes_are_left_to_quality_control_but_scattered_cells_are_not(tmp_path, value):
    rows = thickness_rows().assign(eTIV=np.linspace(1.3e6, 1.7e6, 40))
    rows.loc[3, "r0_thickness":] = rows.loc[25, "r0_thickness":"r5_thickness"] = value
    settings = {"features": "*_thickness", "covariates": "eTIV"}
    assert choose(save(tmp_path / "a.tsv", rows), **settings).problems == ()
    rows.loc[7, "r2_thickness"] = -999
    (problem,) = choose(save(tmp_path / "a.tsv", rows), **settings).problems
    assert "p07" in problem
    assert "p03" not in problem


@pytest.mark.parametrize("cell", ["NA", "na", "N.A.", ".", "?", "NULL", "-"])
def test_placeholders_are_missing_among_words_too(tmp_path, cell):
    people = people_with(tmp_path, {"use": ["daily", "None", cell]})
    assert people.categories("use").tolist() == ["daily", "None", pd.NA]


def test_a_minus_beside_a_plus_is_a_finding(tmp_path):
    assert people_with(tmp_path, {"test": ["+", "-", "NA"]}).categories("test").tolist() == ["+", "-", pd.NA]


def test_na_is_a_label_only_where_classes_or_levels_name_it(tmp_path):
    rows = thickness_rows().assign(
        group=np.resize(["AD", "HC", "NA", "HC"], 40), region=np.resize(["EU", "NA"], 40)
    )
    path, features = save(tmp_path / "a.tsv", rows), {"features": "*_thickness"}
    selection = choose(path, **features)
    assert (selection.classes, len(selection.unlabelled)) == (("AD", "HC"), 10)
    assert any("'NA' in column 'group' is read as missing" in note for note in selection.notes)
    assert choose(path, classes=["HC", "NA"], **features).classes == ("HC", "NA")
    assert "has no value for p01" in choose(path, site="region", **features).problems[0]
    assert len(set(choose(path, family="region", **features).training.family)) == 21
    save(path, rows, {"region": {"Levels": {"EU": "Europe", "NA": "North America"}}})
    assert set(choose(path, site="region", **features).training.site) == {"EU", "NA"}


@given(st.lists(st.floats(-1e18, 1e18) | st.sampled_from([0, 1, 9, 99, -1, -999, np.nan]), max_size=30))
def test_any_column_is_judged_alike_in_any_order(numbers):
    codes = likely_codes(np.array(numbers, dtype=float))
    assert set(codes) <= set(numbers)
    assert codes == likely_codes(np.array(numbers[::-1], dtype=float))
