"""Tables as R, FreeSurfer, REDCap and spreadsheets write them."""

import csv
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from armsclf.cohort import load_cohorts, read_people
from armsclf.errors import InputError
from armsclf.settings.run import RunSettings
from tests.cohort.trees import choose, save, thickness_rows, touch, with_scans, write

ROWS = thickness_rows(12)
FEATURES = ROWS.filter(like="thickness")


def assert_gives_the_features(path, **settings):
    selection = choose(path, **{"features": "*_thickness"} | settings)
    assert selection.problems == ()
    assert selection.training.labels == tuple(ROWS.group)
    np.testing.assert_array_equal(selection.training.features["features"], FEATURES)
    return selection


@pytest.mark.parametrize("options", [{"sep": ","}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("row_names", ["numbers", "IDs"])
def test_output_of_write_csv_is_read_although_a_class_is_called_patient(tmp_path, options, row_names):
    rows = ROWS.set_index("participant_id").rename_axis(None) if row_names == "IDs" else ROWS
    rows.to_csv(tmp_path / "a.csv", quoting=csv.QUOTE_NONNUMERIC, **options)
    assert_gives_the_features(tmp_path / "a.csv")


def test_row_numbers_are_not_taken_for_ids(tmp_path):
    ROWS.drop(columns="participant_id").to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="its first column has no name"):
        read_people(tmp_path / "a.csv")


@pytest.mark.parametrize("folder", ["{}", "{}/", "/data/subjects/sub-{}", "sub-{}_ses-1", "sub-{}_T1w"])
def test_freesurfer_tables_are_joined_with_their_shared_columns(tmp_path, folder):
    folders = [folder.format(one) for one in ROWS.participant_id]
    etiv = np.random.default_rng(0).normal(1.5e6, 1e5, 12)
    shared = {"BrainSegVolNotVent": (0.7 * etiv).round()}
    tables = {
        "lh.aparc.thickness": {**FEATURES.iloc[:, :4], **shared, "eTIV": etiv.round(6)},
        "rh.aparc.a2009s.thickness": {
            **FEATURES.iloc[:, 4:],
            **shared,
            "eTIV": [f"{one:.6e}" for one in etiv],
        },
        "Measure:volume": {"Left-Hippocampus": etiv / 400, **shared, "EstimatedTotalIntraCranialVol": etiv},
    }
    paths = [tmp_path / name for name in ("lh.txt", "rh.txt", "aseg.txt")]
    for path, (corner, columns) in zip(paths, tables.items(), strict=True):
        pd.DataFrame({corner: folders, **columns})[::-1].to_csv(path, sep="\t", index=False)
    people = save(tmp_path / "people.tsv", ROWS.iloc[:, :4])
    covariates = assert_gives_the_features(
        people, table=paths, covariates=["eTIV", "BrainSegVolNotVent", "Left-Hippocampus"]
    ).training.covariates
    np.testing.assert_allclose(covariates, np.transpose([etiv, 0.7 * etiv, etiv / 400]), rtol=1e-6)


def test_sessions_in_freesurfers_ids_need_a_choice(tmp_path):
    aseg = write(tmp_path / "aseg.txt", "Measure:volume|CSF\nsub-a_ses-1|900\nsub-a_ses-2.long.sub-a|950")
    settings = RunSettings(table=aseg)
    with pytest.raises(InputError, match="--session-label"):
        read_people(write(tmp_path / "a.tsv", "id|x\na|1"), settings)
    assert read_people(tmp_path / "a.tsv", settings, "2").numbers("CSF").tolist() == [950]


def events():
    later = thickness_rows(14, seed=1).assign(redcap_event_name="month_12_arm_1")
    both = pd.concat([later, ROWS.assign(redcap_event_name="baseline_arm_1")])
    return both.rename(columns={"participant_id": "record_id"})


def test_a_condition_picks_each_persons_row_of_a_redcap_export(tmp_path):
    events().to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=r"duplicate IDs.*--where 'redcap_event_name=month_12_arm_1'"):
        choose(path, features="*_thickness", where="sex=F")
    selection = assert_gives_the_features(path, where=["redcap_event_name=baseline_arm_1", "age<99"])
    assert selection.left_out == dict.fromkeys(
        ["p12", "p13"], "does not meet redcap_event_name=baseline_arm_1"
    )


def test_a_condition_picks_the_rows_of_an_added_table_too(tmp_path):
    events().to_csv(tmp_path / "a.csv", index=False)
    root = with_scans(tmp_path / "bids", *ROWS.participant_id)
    assert_gives_the_features(root, table=tmp_path / "a.csv", where="redcap_event_name=baseline_arm_1")


def test_analyses_pick_their_own_rows_but_not_different_scans(tmp_path):
    path = write(touch(tmp_path, "a.nii", "b.nii") / "m.tsv", "id|visit|x|t1w\n1|1|5|a.nii\n1|2|6|b.nii")
    _, cohorts = load_cohorts(path, [RunSettings(where=f"visit={n}", features="x") for n in (1, 2)])
    assert [one.people.numbers("x").item() for one in cohorts] == [5, 6]
    with pytest.raises(InputError, match="pick different scans"):
        load_cohorts(path, [RunSettings(where=f"visit={n}") for n in (1, 2)])


@pytest.mark.parametrize(
    ("table", "numbers"),
    [
        ("id;x\na;740\nb;1.250", None),
        ("id;x\na;740\nb;1.000", None),
        ("id;x\na;740\nb;1,250", None),
        ("id;x\na;1.250", None),
        ("id,x,y\na,740,0.5\nb,1.250,2.5", None),
        ("id;x\na;740\nb;1.250\nc;1.000.000", [740, 1250, 1e6]),
        ("id;x;y\na;1.250;0.5", [1.25]),
        ("id;x;b;c;d;e\na;2.125;2.250;2.375;2.500;2.625", [2.125]),
        ("id,x\na,3\nb,2.125", [3, 2.125]),
        ("id,x\na,300\nb,66.667", [300, 66.667]),
    ],
)
def test_a_mark_that_may_separate_thousands_is_never_read_as_a_decimal_one(tmp_path, table, numbers):
    people = read_people(write(tmp_path / "a.csv", table))
    for read in (lambda: people.numbers("x"), lambda: people.features(["x"], {})["x"]):
        if numbers:
            assert read().tolist() == numbers
        else:
            with pytest.raises(InputError, match="decimal mark or separate thousands"):
                read()


@pytest.mark.parametrize("form", ["({})", "{}-", "{} mm", "{}%", "#REF!", "#BEZUG!"])
def test_a_column_of_unreadable_numbers_is_refused_and_not_passed_over(tmp_path, form):
    rows = ROWS.assign(r0_thickness=ROWS.r0_thickness.map(form.format))
    (problem,) = choose(save(tmp_path / "a.tsv", rows), features="*_thickness").problems
    assert problem.startswith("Column 'r0_thickness'")


def workbook(path, cell, value, *replacements):
    """`replacements` are pairs of old and new XML, for what only a spreadsheet program writes."""
    book = openpyxl.Workbook()
    for row in [["id", "group", "score"], ["a", "x", 1], ["b", "y", 2]]:
        book.active.append(row)
    book.active[cell] = value
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {
            name: archive.read(name).decode().replace("<v />", "<v></v>") for name in archive.namelist()
        }
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            for old, new in replacements:
                text = text.replace(old, new)
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize(
    ("cell", "value", "replacements", "message"),
    [
        ("B3", "#REF!", [], "#REF! in cell B3"),
        ("C2", "#DIV/0!", [], "#DIV/0! in cell C2"),
        ("A3", "#REF!", [], "#REF! in cell A3 in place of an ID"),
        ("C1", "#REF!", [], "#REF! in cell C1 in place of a column's name"),
        ("B2", "=B3", [], "a formula without a saved value in cell B2"),
        ("C3", "=C2+1", [("<v></v>", "<v>0</v>")], "a formula without a saved value in cell C3"),
    ],
)
def test_an_error_or_an_uncalculated_formula_is_refused_by_its_cell(
    tmp_path, cell, value, replacements, message
):
    with pytest.raises(InputError, match=message):
        people = read_people(workbook(tmp_path / "a.xlsx", cell, value, *replacements))
        people.categories("group"), people.numbers("score")


@pytest.mark.parametrize(
    ("saved", "number"), [(("<v></v>", "<v>0</v>"), 0), (('<c r="C3">', '<c r="C3" t="str">'), np.nan)]
)
def test_a_calculated_formula_gives_its_value_even_zero_or_nothing(tmp_path, saved, number):
    path = workbook(tmp_path / "a.xlsx", "C3", "=C2-1", saved, (' fullCalcOnLoad="1"', ""))
    np.testing.assert_array_equal(read_people(path).numbers("score"), [1, number])


def test_an_error_in_a_column_that_is_not_used_stops_nothing(tmp_path):
    assert read_people(workbook(tmp_path / "a.xlsx", "B3", "#REF!")).numbers("score").tolist() == [1, 2]
