import json

import numpy as np
import pytest

from armsclf.cohort import load_cohort, read_people
from armsclf.errors import InputError
from armsclf.settings.cohort import CohortSettings, TableSettings
from tests.cohort.trees import choose, save, thickness_rows, touch, write

RNG = np.random.default_rng(0)
AGES = [19, 22.5, 31, 27, 35, 24]
HEADS = np.array([1410, 1525.5, 1630, 1290, 1488, 1702])


def numbers_of(tmp_path, name, values, sidecar=None, seen=None, **settings):
    path = save(tmp_path / "a.tsv", {name: values}, sidecar)
    return read_people(path, TableSettings(**settings)).numbers(name, seen).tolist()


@pytest.mark.parametrize("name", ["age", "Age at scan", "age_years"])
@pytest.mark.parametrize("wrong", [300, 1994, -24, 0])
def test_an_impossible_age_is_refused_unless_it_is_allowed(tmp_path, name, wrong):
    with pytest.raises(InputError, match=r"row 8, p06\), which cannot be an age.*--allow age"):
        numbers_of(tmp_path, name, [*AGES, wrong])
    assert numbers_of(tmp_path, name, [*AGES, wrong], allow="age") == [*AGES, wrong]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age_months", [300, 280]),
        ("dosage", [300, 1994]),
        ("age", [0, 0.5, 2, 104]),
        ("age", [-1.2, -0.4, -0.1, 0.2, 0.5, 1]),
        ("tiv", [-1.2, -0.4, -0.1, 0.2, 0.5, 1]),
        ("tiv", HEADS.tolist()),
        ("ICV", (HEADS / 1000).tolist()),
        ("eTIV", (HEADS * 1000).tolist()),
    ],
)
def test_other_columns_infants_z_scores_and_any_one_unit_pass(tmp_path, name, values):
    assert numbers_of(tmp_path, name, values) == values


@pytest.mark.parametrize(("units", "per_year"), [("months", 12), ("Days", 365.25), ("week", 365.25 / 7)])
def test_ages_are_converted_where_the_sidecar_states_their_units(tmp_path, units, per_year):
    ages = numbers_of(tmp_path, "age", np.multiply(AGES, per_year), {"age": {"Units": units}})
    assert ages == pytest.approx(AGES)


def test_a_code_is_not_converted_into_an_age(tmp_path):
    with pytest.raises(InputError, match="'999'"):
        numbers_of(tmp_path, "age", [*range(220, 400, 15), 999], {"age": {"Units": "months"}})


def two_tables(tmp_path, name, first, second):
    """Each of `first` and `second` is one person's value, and the sidecar's entry."""
    main = save(tmp_path / "a.tsv", {name: [first[0], "n/a"]}, {name: first[1]})
    extra = save(tmp_path / "b.tsv", {name: ["n/a", second[0]]}, {name: second[1]})
    return read_people(main, TableSettings(table=extra))


@pytest.mark.parametrize(
    ("name", "first", "second", "merged"),
    [
        ("age", (20, {"Units": "years"}), (300, {"Units": "months"}), [20, 25]),
        ("age", (240, {"Units": "months"}), (25, {}), [20, 25]),
        ("tiv", (1500, {"Units": "ml"}), (1.6e6, {"Units": "mm^3"}), [1500, 1600]),
        ("dose", (2, {"Units": "mg"}), (3, {"Units": "MG"}), [2, 3]),
    ],
)
def test_two_tables_are_brought_to_one_unit(tmp_path, name, first, second, merged):
    assert two_tables(tmp_path, name, first, second).numbers(name).tolist() == merged


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"Units": "weeks"}, {"Units": "days"}, "Units weeks and days"),
        ({"Levels": {"1": "yes"}}, {"Levels": {"1": "no"}}, "explain 1 as 'yes' and as 'no'"),
    ],
)
def test_two_tables_whose_sidecars_disagree_are_not_mixed(tmp_path, first, second, message):
    with pytest.raises(InputError, match=message):
        two_tables(tmp_path, "x", (1, first), (1, second)).numbers("x")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tiv", [*HEADS, 1.5e6]),
        ("icv", [*HEADS, 15_000]),
        ("eTIV", [*HEADS * 1000, 1500]),
        ("EstimatedTotalIntraCranialVol", [*HEADS * 1000, 0]),
        ("tiv_ml", HEADS * 1000),
    ],
)
def test_an_impossible_head_size_is_refused(tmp_path, name, values):
    with pytest.raises(InputError, match=r"cannot be a head size.*--allow head-size"):
        numbers_of(tmp_path, name, values)


def test_a_head_size_in_another_unit_than_the_models_is_converted_if_stated_else_refused(tmp_path):
    with pytest.raises(InputError, match="the unit that the model was fitted on"):
        numbers_of(tmp_path, "tiv", [1.5e6], seen=(1100, 1900))
    assert numbers_of(tmp_path, "tiv", [1.5e6], {"tiv": {"Units": "mm3"}}, seen=(1100, 1900)) == [1500]


def test_ages_must_be_of_the_models_kind(tmp_path):
    with pytest.raises(InputError, match="around 300, which is not years"):
        numbers_of(tmp_path, "age", [25], seen=(200, 400))
    with pytest.raises(InputError, match="cannot be an age"):
        numbers_of(tmp_path, "age", [-1.2, -0.4, -0.1, 0.2, 0.5, 1], seen=(10, 40))
    assert numbers_of(tmp_path, "age", [-1.2], seen=(-3, 3)) == [-1.2]


def test_each_persons_sessions_sidecar_is_read_over_the_data_sets(tmp_path):
    sidecars = {
        "1": {"age": {"Units": "months"}, "gaf": {"Levels": {"0": "not assessed"}}},
        "2": {"smoker": {"Levels": {"1": "yes", "2": "no"}}},
    }
    (tmp_path / "sessions.json").write_text(json.dumps({"age": {"Units": "days"}}))
    for who, row in {"1": "300|0|1", "2": "7305|55|2"}.items():
        touch(tmp_path, f"sub-{who}/ses-a/anat/sub-{who}_ses-a_T1w.nii")
        path = write(
            tmp_path / f"sub-{who}/sub-{who}_sessions.tsv", f"session_id|age|gaf|smoker\nses-a|{row}"
        )
        path.with_suffix(".json").write_text(json.dumps(sidecars[who]))
    people = load_cohort(tmp_path, CohortSettings()).people
    assert people.numbers("age").tolist() == [25, 20]
    np.testing.assert_array_equal(people.numbers("gaf"), [np.nan, 55])
    assert people.categories("smoker").tolist() == ["yes", "no"]


@pytest.mark.parametrize("value", [1e200, -3.4e38])
def test_a_huge_feature_is_refused_by_its_cell(tmp_path, value):
    rows = thickness_rows()
    rows.loc[5, "r1_thickness"] = value
    (problem,) = choose(save(tmp_path / "a.tsv", rows), features="*_thickness", allow="codes").problems
    assert "row 7, p05), beyond the limit" in problem


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("v", range(1, 41), False),
        ("v", range(40), False),
        ("v", RNG.permutation(40) + 101.0, False),
        ("v", RNG.choice(70, 40, replace=False), False),
        ("v", range(1, 200, 5), False),
        ("v", [*range(1, 21), *range(1, 21)], False),
        ("v", [*range(1, 40), None], False),
        ("X.1", RNG.choice(2000, 40, replace=False), False),
        ("v", np.sort(RNG.normal(4000, 400, 40).round()), True),
        ("v", np.sort(RNG.normal(100, 15, 40).round()), True),
        ("v", np.sort(RNG.normal(2.5, 0.1, 40)), True),
        ("X", RNG.integers(0, 30, 40), True),
    ],
)
def test_a_column_that_counts_the_rows_is_no_feature_but_a_sorted_measurement_is(
    tmp_path, name, values, is_feature
):
    path = save(tmp_path / "a.tsv", thickness_rows().assign(**{name: list(values)}))
    selection = choose(path, features="*", where="age<30")
    assert selection.problems == ()
    assert (name in selection.training.features["features"]) == is_feature
    assert (f"{name} (it counts the rows" in selection.notes[0]) != is_feature


def test_the_number_in_the_id_is_no_feature_unless_it_is_named_in_full(tmp_path):
    numbers = np.sort(RNG.choice(9000, 40, replace=False))
    path = save(
        tmp_path / "a.tsv", thickness_rows().assign(participant_id=[f"P{n}" for n in numbers], v=numbers)
    )
    assert "v" not in choose(path, features="*").training.features["features"]
    assert "v" in choose(path, features=["*", "v"]).training.features["features"]
