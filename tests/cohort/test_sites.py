import json

import pandas as pd
import pytest

import armsclf
from armsclf.cohort import find_site, load_cohort, read_people
from armsclf.settings.cohort import CohortSettings, SelectionSettings
from tests.cohort.trees import choose, with_scans

N = 24
PRISMA = {"Manufacturer": "Siemens", "ManufacturersModelName": "Prisma_fit", "MagneticFieldStrength": 3}
SIGNA = {"Manufacturer": "GE", "ManufacturersModelName": "Signa", "MagneticFieldStrength": 1.5}


def study(root, sidecars=(), **columns):
    people = {"participant_id": range(10, 10 + N), "group": ["a", "b"] * (N // 2), "age": 30, "sex": "F"}
    pd.DataFrame(people | columns).to_csv(root / "participants.tsv", sep="\t", index=False)
    with_scans(root, *people["participant_id"])
    for who, content in zip(people["participant_id"], sidecars, strict=False):
        (root / f"sub-{who}/anat/sub-{who}_T1w.json").write_text(json.dumps(content))
    return root


def halves(first, second):
    return [first] * (N // 2) + [second] * (N // 2)


@pytest.mark.parametrize("name", ["site", "Scanner", "CENTRE", "center"])
def test_a_column_named_for_the_site_is_the_site(tmp_path, name):
    people = read_people(study(tmp_path, **{name: halves(1, 2)}) / "participants.tsv", CohortSettings(), None)
    assert list(find_site(people, SelectionSettings()).values) == halves("1", "2")
    assert find_site(people, SelectionSettings(site="none")) is None


@pytest.mark.parametrize(
    ("columns", "settings", "found"),
    [
        ({"site": "x", "scanner": halves("p", "q")}, {}, "scanner"),
        ({"site": halves("x", "y")}, {"where": "site=x"}, None),
        ({"site": halves("x", "y")}, {"target": "site"}, None),
        ({"site": halves("x", "y")}, {"covariates": ["age", "site"]}, "site"),
        ({"center": [number / 7 for number in range(N)]}, {}, None),
    ],
)
def test_a_column_that_is_constant_or_something_else_is_passed_over(tmp_path, columns, settings, found):
    selection = choose(study(tmp_path, **columns), **settings)
    assert (selection.site and selection.site.rule.name, selection.problems) == (found, ())
    assert "site" not in selection.training.covariates


def test_scanners_that_differ_in_the_sidecars_are_sites_for_new_people_too(tmp_path):
    root = study(tmp_path, [SIGNA] * (N // 2), site="x")
    (root / "T1w.json").write_text(json.dumps(PRISMA))
    (root / "acq-other_T1w.json").write_text(json.dumps({"Manufacturer": "Philips"}))
    selection = choose(root)
    assert list(selection.training.site) == halves("ge, signa, 1.5 T", "siemens, prisma fit, 3 T")
    assert "sidecars" in selection.notes[-1]

    cohort = load_cohort(root, CohortSettings())
    last = cohort.participants[-1]
    alone = selection.site.rule.read(
        cohort.people.take([last.participant_id]), {last.participant_id: last.image}
    )
    assert list(alone.values) == [selection.training.site[-1]]


@pytest.mark.parametrize(
    ("first", "second", "n_sites"),
    [
        ({}, {"Manufacturer": "SIEMENS ", "MagneticFieldStrength": 2.89362}, 0),
        ({"DeviceSerialNumber": 7}, {}, 0),
        (
            {"DeviceSerialNumber": 7, "StationName": "old"},
            {"DeviceSerialNumber": "7", "StationName": "new"},
            0,
        ),
        ({"DeviceSerialNumber": 7}, {"DeviceSerialNumber": 8}, 2),
        ({"InstitutionName": "Basel"}, {"InstitutionName": "Munich"}, 2),
    ],
)
def test_only_another_scanner_is_another_site(tmp_path, first, second, n_sites):
    selection = choose(study(tmp_path, halves(PRISMA | first, PRISMA | second)))
    assert len(set(selection.training.site or ())) == n_sites


def test_a_site_for_each_class_is_refused_with_the_way_out(tmp_path):
    root = study(tmp_path, [PRISMA, SIGNA] * (N // 2))
    with pytest.raises(
        armsclf.InputError, match=r"(?s)No site has participants of both.*sidecars.*--site none"
    ):
        armsclf.run(root, tmp_path / "out", dry_run=True)
    (plan,) = armsclf.run(root, tmp_path / "out", dry_run=True, site="none").planned
    assert "is not adjusted for" in plan.selection.notes[-1]


def test_a_scanner_for_each_class_within_the_sites_is_a_batch(tmp_path):
    root = study(tmp_path, [PRISMA, SIGNA] * (N // 2), site=halves("x", "y"))
    with pytest.raises(armsclf.InputError, match=r"Within the sites, the scanner.*--allow batch"):
        armsclf.run(root, tmp_path / "out", dry_run=True)
    assert armsclf.run(root, tmp_path / "out", dry_run=True, allow="batch").planned


def test_a_found_site_with_a_gap_names_the_way_out(tmp_path):
    (problem,) = choose(study(tmp_path, site=[*halves("x", "y")[1:], None])).problems
    assert "no value for 33" in problem
    assert "--site none" in problem
