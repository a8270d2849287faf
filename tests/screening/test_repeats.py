import numpy as np
import pytest

from armsclf.screening import find_repeats, repeated_ids


def measures(n, width=30, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, width)) + 0.7 * rng.normal(size=(n, 1))


def again(rows, error=0.15):
    return rows + np.random.default_rng(9).normal(0, error, rows.shape)


def test_one_second_visit_is_found_whatever_the_units():
    rows = measures(80)
    rows = np.vstack([rows, again(rows[[17]])]) * np.logspace(-3, 6, 30) + 5
    assert find_repeats(rows)[0] == [(17, 80)]


@pytest.mark.parametrize("visits", [2, 3, 5])
def test_everyone_is_found_when_everyone_is_repeated(visits):
    pairs, _ = find_repeats(again(np.repeat(measures(20), visits, axis=0)))
    assert pairs == [
        (a, b) for a in range(20 * visits) for b in range(a + 1, 20 * visits) if a // visits == b // visits
    ]


def test_visits_are_found_despite_empty_cells():
    rows = again(np.repeat(measures(30), 2, axis=0))
    rows[np.random.default_rng(1).random(rows.shape) < 0.1] = np.nan
    assert find_repeats(rows)[0] == [(row, row + 1) for row in range(0, 60, 2)]


@pytest.mark.parametrize(("width", "pairs"), [(3, []), (12, [(0, 3)])])
def test_a_copy_is_found_among_few_people_unless_it_has_few_values(width, pairs):
    assert find_repeats(measures(3, width)[[0, 1, 2, 0]])[0] == pairs


@pytest.mark.parametrize("width", [1, 2, 3, 6, 30])
@pytest.mark.parametrize("step", [1e-9, 0.1, 1.5])
def test_rows_that_could_match_by_chance_are_no_repeats(width, step):
    assert find_repeats(np.rint(measures(600, width) / step))[0] == []


@pytest.mark.parametrize("width", [2, 30])
def test_relatives_may_be_alike_and_make_no_chance_match_look_real(width):
    rows, families = again(np.repeat(measures(100, width), 3, axis=0), 0.01), np.arange(300) // 3
    assert find_repeats(rows)[0]
    assert find_repeats(rows, list(families))[0] == []


def test_a_person_in_two_families_is_found():
    rows = np.vstack([measures(40), again(measures(40)[:1])])
    assert find_repeats(rows, list(np.arange(41) // 2))[0] == [(0, 40)]


def test_sketches_know_a_second_visit_and_no_stranger():
    rows = measures(100, width=300)
    _, sketches = find_repeats(rows)
    assert sketches.include(again(rows)).all()
    assert not sketches.include(measures(1000, width=300, seed=1)).any()


@pytest.mark.parametrize(
    "ids",
    [
        ["sub-01_ses-1", "sub-01_ses-2"],
        ["sub-ab", "sub-ab_ses-12m"],
        ["P07_V1", "P07_V2"],
        ["7-baseline", "7-followup"],
        ["sub-07", "sub-07rescan"],
        ["s1_ses-1.long.s1", "s1_ses-2.long.s1"],
    ],
)
def test_ids_that_differ_in_the_visit_are_one_person(ids):
    assert repeated_ids(["other", *ids]) == [(1, 2)]


@pytest.mark.parametrize(
    "ids",
    [
        [f"site1_T{number:02}" for number in range(12)] + ["site2_T01", "site2_T02"],
        ["01_1", "01_2"],
        ["T1", "T2", "V1", "V2"],
        ["sub-01_ses-1", "sub-02_ses-1"],
        ["a1", "A1"],
    ],
)
def test_other_ids_are_other_people(ids):
    assert repeated_ids(ids) == []
