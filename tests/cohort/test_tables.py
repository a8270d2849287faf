import json
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.cohort import match_ids, read_people
from armsclf.cohort.tables import sheets
from armsclf.errors import InputError
from armsclf.settings.cohort import TableSettings
from armsclf.store.files import write_tsv
from tests.cohort.trees import write

CLEAN = "participant_id\tgroup\tage\nA1\tÜbergang\t25.5\nA2\tNone\t31.25\nA3\tNA\tn/a\n"
SEMICOLONS = CLEAN.replace("\t", ";").replace(".", ",")
SAVED_AS = {
    "commas": CLEAN.replace("\t", ",").encode(),
    "spaces after commas": CLEAN.replace("\t", ", ").encode(),
    "decimal commas": SEMICOLONS.encode(),
    "quoted decimal commas": CLEAN.replace("\t", ",").replace("25.5", '"25,5"').encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "blank rows": (CLEAN.replace("\nA2", "\n\n \t \t \nA2") + "\t\t\n").encode(),
    "title": ("Study 7, wave 2; final\n\nSubject\tall\n" + CLEAN).encode(),
    "separator line": ("sep=;\n" + SEMICOLONS).encode(),
    "trailing separators": CLEAN.replace("\n", "\t\n").encode(),
    "index column": "".join(f"{n or ''}\t{row}\n" for n, row in enumerate(CLEAN.splitlines())).encode(),
    "header in words": CLEAN.replace("participant_id\tgroup\tage", "Participant ID \tGROUP\tAge").encode(),
    "repeated header": CLEAN.replace("A3", "participant_id\tgroup\tage\nA3").encode(),
    "footer": (CLEAN + "Total\t\t56.75\nExported from the clinic\n").encode(),
    "short row": CLEAN.replace("\tn/a", "").encode(),
}


def assert_is_the_clean_table(people):
    assert people.ids == ["A1", "A2", "A3"]
    assert len(people.columns) == 2
    assert people.categories("group", named=["NA"]).tolist() == ["Übergang", "None", "NA"]
    np.testing.assert_array_equal(people.numbers("age"), [25.5, 31.25, np.nan])


@pytest.mark.parametrize("form", SAVED_AS)
def test_table_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    (tmp_path / "a.csv").write_bytes(SAVED_AS[form])
    assert_is_the_clean_table(read_people(tmp_path / "a.csv"))


def test_workbook_reads_like_the_clean_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("data")
    rows = [["A1", "Übergang", 25.5], ["A2", "None", 31.25], ["A3", "NA", None]]
    for row in [["Title"], [], ["participant_id", "group", "age"], *rows]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert_is_the_clean_table(read_people(tmp_path / "a.xlsx"))


def column_of(tmp_path, cells, name="x"):
    rows = "\n".join(f"p{index}|{cell}" for index, cell in enumerate(cells))
    return read_people(write(tmp_path / "a.tsv", f"id|{name}\n{rows}"))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234", "2,345.5"], [1234, 2345.5]),
        (["1.234", "2.345,5"], [1234, 2345.5]),
        (["1 234,5", "−3", "2E-1", "89+"], [1234.5, -3, 0.2, 89]),
        (["NA", ".", "", "NaN", "1"], [np.nan] * 4 + [1]),
    ],
)
def test_numbers_are_read_as_their_column_means_them(tmp_path, cells, numbers):
    np.testing.assert_array_equal(column_of(tmp_path, cells).numbers("x"), numbers)


@pytest.mark.parametrize("cell", ["1,234", "20-25", "inf", "1e999", "1_000", "#DIV/0!", "<5"])
def test_doubtful_number_is_refused_by_column_and_row(tmp_path, cell):
    people = column_of(tmp_path, ["7", cell, "9"])
    assert people.is_numeric("x")
    with pytest.raises(InputError, match=r"'x'.*a\.tsv row 3, p1"):
        people.numbers("x")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_any_number_survives_either_decimal_mark(tmp_path_factory, numbers, mark):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("id;x\n" + "".join(f"p{i};{x!r}\n".replace(".", mark) for i, x in enumerate(numbers)))
    assert read_people(path).column("x").numbers().tolist() == numbers


@given(st.lists(st.text("'=+-@a\"\t,;é<", min_size=1, max_size=5).map(lambda text: text + "z"), min_size=1))
def test_text_that_we_wrote_is_read_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "written.tsv"
    write_tsv(path, pd.DataFrame({"participant_id": [f"p{i}" for i in range(len(texts))], "=x": texts}))
    assert read_people(path).text("=x").tolist() == [text.strip() for text in texts]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,age\n", "no rows"),
        ("id,age\na,25,5\n", "more cells than column names in row 2"),
        ("id,age,remark\na,25,5,\nb,30,\n", "more cells than column names in row 2"),
        ("id,age\na,1\n,2\n", "no id in row 3"),
        ("id,age\nsub-a,1\nb,2\n a ,3\n", r"duplicate IDs: sub-a \(rows 2, 4\)"),
        ('id,age\na,"1\nb,2\n', "row 2.*quotation mark"),
        ("id,subject,age\na,b,1\n", "several columns of IDs"),
        ("partcipant_id,age\na,1\n", "Did you mean 'partcipant_id'"),
        ("id age\na 1\n", "tabs, commas or semicolons"),
    ],
)
def test_broken_table_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_people(tmp_path / "a.csv")


@given(st.binary(max_size=60), st.sampled_from([b"", b"id,x\n"]), st.sampled_from(["csv", "xlsx"]))
def test_any_bytes_give_a_table_or_an_input_error(tmp_path_factory, content, header, suffix):
    (path := tmp_path_factory.getbasetemp() / f"bytes.{suffix}").write_bytes(header + content)
    try:
        assert len(read_people(path)) > 0
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_CELLS"])
def test_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sheets, limit, 2)
    with pytest.raises(InputError, match="too large"):
        column_of(tmp_path, "123")


@pytest.mark.parametrize("typed", [["h001", "12"], ["007", "sub-12"], ["1E5"]])
def test_ids_stay_as_they_were_typed(tmp_path, typed):
    assert read_people(write(tmp_path / "a.tsv", "id|x\n" + "|1\n".join(typed) + "|1")).ids == typed


def test_zeros_and_case_are_overlooked_only_where_they_tell_nobody_apart():
    assert match_ids(["7", " hc1", "8.0"], ["sub-007", "sub-HC1", "sub-8"]) == {
        "7": "sub-007",
        " hc1": "sub-HC1",
        "8.0": "sub-8",
    }
    assert match_ids(["1"], ["sub-01", "sub-001"]) == {}
    assert match_ids(["1", "01"], ["sub-01"]) == {"01": "sub-01"}


def test_sexes_have_one_spelling_and_gender_stands_in(tmp_path):
    people = column_of(tmp_path, ["M", "male", "Female", "f", "Other", "NA"], "Gender")
    assert people.categories("sex").tolist() == ["M", "M", "F", "F", "other", pd.NA]
    assert people.category("sex", "female", "--positive") == "F"


def test_codes_are_decoded_only_by_levels(tmp_path):
    assert column_of(tmp_path, ["1", "2.0"], "sex").categories("sex").tolist() == ["1", "2"]
    levels = {"1": "female", "2": {"Description": "Male"}, "9": "missing"}
    (tmp_path / "a.json").write_text(json.dumps({"sex": {"Levels": levels}}))
    assert column_of(tmp_path, ["1", "2.0", "9"], "sex").values("sex").tolist() == ["F", "M", pd.NA]


def test_two_spellings_of_a_label_are_refused_but_yes_and_no_are_merged(tmp_path):
    with pytest.raises(InputError, match=r"'control' and also 'Control' \(a.tsv row 4"):
        column_of(tmp_path, ["control", "control", "Control"]).categories("x")
    assert column_of(tmp_path, ["yes", "Yes", "no", "NA"]).categories("x").tolist() == [
        "yes",
        "yes",
        "no",
        pd.NA,
    ]


def test_mistyped_column_gets_a_suggestion(tmp_path):
    with pytest.raises(InputError, match=r"Did you mean 'diagnosis'\?.*--outcome"):
        column_of(tmp_path, "ab", "diagnosis").resolve("diagnossis", "--outcome")


def joined(tmp_path, extra, **settings):
    main = write(tmp_path / "main.tsv", "participant_id|age\nsub-01|20\nsub-02|n/a\nsub-03|40")
    return read_people(main, TableSettings(table=write(tmp_path / "extra.tsv", extra), **settings))


def test_tables_are_joined_by_id_and_the_unmatched_listed_on_both_sides(tmp_path):
    people = joined(tmp_path, "code|Age|iq\n2|30|110\n1|20.0|90\n9|1|1", id_column="code")
    assert people.numbers("age").tolist() == [20, 30, 40]
    np.testing.assert_array_equal(people.numbers("iq"), [90, 110, np.nan])
    assert people.notes == [
        "extra.tsv has IDs that the input does not: 9.",
        "extra.tsv has no row for sub-03.",
    ]


def test_namesakes_that_disagree_must_be_told_apart(tmp_path):
    people = joined(tmp_path, "id|age\n01|21")
    with pytest.raises(InputError, match=r"disagree.*'main\.age' or 'extra\.age'"):
        people.numbers("age")
    assert people.numbers("extra.age")["sub-01"] == 21


def test_table_that_matches_nobody_and_unknown_id_column_are_refused_together(tmp_path):
    with pytest.raises(InputError, match=r"No ID of extra\.tsv(.|\n)*--id-column names 'cod'.*'code'"):
        joined(tmp_path, "id|code\nx|1", id_column="cod")


def test_phenotype_tables_add_columns_but_never_override_or_block(tmp_path):
    write(tmp_path / "participants.tsv", "participant_id|gender\n01|F\n02|n/a")
    write(tmp_path / "phenotype/scale.tsv", "participant_id|gender|total\nsub-02|1|7\nsub-01|2|5")
    write(tmp_path / "phenotype/diary.tsv", "participant_id|mood\nsub-01|1\nsub-01|2")
    people = read_people(tmp_path)
    assert people.numbers("total").to_dict() == {"01": 5, "02": 7}
    assert people.categories("sex").tolist() == ["F", pd.NA]
    assert "diary.tsv has duplicate IDs" in people.notes[0]
