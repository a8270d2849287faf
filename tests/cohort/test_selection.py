import json

import pytest

from armsclf.cohort import Needs, load_cohort, select_for_model
from armsclf.settings.cohort import CohortSettings, SelectionSettings
from tests.cohort.trees import choose, touch, with_scans, write

TABLE = """
    participant_id|group|Age|gender|site|kin|code|f1|f2|remark
    1|AVH+|20|M|1|10|1|0.1|5|fine
    2|AVH+|89+|female|2|10|1|0.2|4|fine
    3|AVH+|22,5|Male|1|n/a|1|0.3|7|late
    4|AVH-|23|F|2|n/a|2|0.4|2|fine
    5|AVH-|24|other|1|11|2|0.5|1|fine
    6|AVH-|25|F|2|12|2|0.6|3|fine
    7|n/a|26|M|1|13|3|0.7|9|fine
"""


@pytest.fixture
def study(tmp_path):
    write(tmp_path / "participants.tsv", TABLE)
    return with_scans(tmp_path, *"1234567")


def changed(study, old, new):
    write(study / "participants.tsv", TABLE.replace(old, new))
    return study


def test_defaults_give_labels_typed_covariates_and_the_unlabelled(study):
    selection = choose(study, site="site", family="kin", covariates=["age", "sex", "Site"])
    training = selection.training
    assert selection.problems == ()
    assert training.labels == ("AVH+",) * 3 + ("AVH-",) * 3
    assert training.covariates.to_dict("list") == {
        "age": [20, 89, 22.5, 23, 24, 25],
        "sex": ["M", "F", "M", "F", "other", "F"],
    }
    assert training.site == tuple("121212")
    assert training.family[0] == training.family[1]
    assert len(set(training.family)) == 5
    assert selection.unlabelled.ids == ("7",)


def test_frame_has_everyone_with_values_as_read(study):
    frame = choose(with_scans(study, "8"), unusable={"1": "failed QC"}, exclude="2").frame
    assert list(frame) == [
        "participant_id",
        "session_id",
        "image",
        "included",
        "reason",
        "group",
        "site",
        "age",
        "sex",
    ]
    assert frame.included.tolist() == [False] * 2 + [True] * 4 + [False] * 2
    assert frame.reason[[0, 1, 7]].tolist() == ["failed QC", "excluded", "not in the table"]
    assert frame.loc[1, ["age", "sex"]].tolist() == ["89+", "female"]


def test_classes_keep_their_order_and_other_labels_are_only_scored(study):
    selection = choose(changed(study, "7|n/a", "7|HC"), classes=["AVH-", "avh+"])
    assert selection.classes == ("AVH-", "AVH+")
    assert selection.unlabelled.labels == ("HC",)


def test_coded_classes_keep_their_codes_and_can_be_named_by_level(study):
    (study / "participants.json").write_text(json.dumps({"code": {"Levels": {"1": "ill", "2": "well"}}}))
    assert choose(study, target="code", classes=["well", "1"]).classes == ("2", "1")


def test_problems_come_together_each_with_a_suggestion(study):
    problems = choose(
        study, classes=["AVH+", "AHV-"], covariates="gendr", exclude="77", where="agee<3"
    ).problems
    assert [problem.split("Did you mean ")[1].split("?")[0] for problem in problems] == [
        "'7'",
        "'Age'",
        "'AVH-'",
        "'gender'",
    ]


@pytest.mark.parametrize("age", ["20-25", "young", "n/a", "-999"])
def test_bad_age_names_the_column_and_person_and_exclude_is_a_way_out(study, age):
    (problem,) = choose(changed(study, "|23|", f"|{age}|")).problems
    assert "'age'" in problem.lower()
    assert "value for 4" in problem or "row 5, 4" in problem
    assert choose(study, exclude="4").problems == choose(study, covariates="none").problems == ()


def test_gap_in_someone_unlabelled_only_leaves_them_out(study):
    selection = choose(changed(study, "|26|", "||"))
    assert (selection.problems, selection.left_out) == ((), {"7": "no value for age"})


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age<24", "134"),
        (["age >= 22.5", "sex=female,other"], "2456"),
        ("site==1", "135"),
        ("kin!=10", "56"),
        ("remark!=late", "12456"),
    ],
)
def test_filter_keeps_those_who_meet_every_condition(study, where, kept):
    assert choose(study, where=where).training.ids == tuple(kept)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": "age"}, "cannot read"),
        ({"where": "age<20 and age>3"}, "cannot read"),
        ({"where": "age<old"}, "plain number"),
        ({"where": "remark=lat"}, "Did you mean 'late'"),
        ({"where": "age<1"}, "Nobody is left to analyse"),
        ({"where": "code=1"}, "only the class"),
        ({"where": "code=1", "classes": ["AVH+", "AVH-"]}, "Nobody is left in class AVH-"),
        ({"target": "gender", "covariates": "sex"}, "both the target and a covariate"),
        ({"covariates": ["none", "age"]}, "not both"),
        ({"include": "x"}, "--include names x"),
        ({"features": ["f1", "AGE"]}, "only one role"),
        ({"features": "g*"}, "no column that can be a feature"),
        ({"features": "*", "family": "kin"}, "code, which has one value in each class"),
    ],
)
def test_unworkable_setting_is_one_problem(study, settings, message):
    (problem,) = choose(study, **settings).problems
    assert message in problem


def test_feature_pattern_never_takes_in_a_column_with_another_role(study):
    selection = choose(
        study / "participants.tsv", features="*", target="code", site="site", family="kin", exclude="7"
    )
    assert selection.problems == ()
    assert selection.training.features["features"].to_dict("list") == {
        "f1": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        "f2": [5, 4, 7, 2, 1, 3],
    }


def test_one_file_under_two_ids_blocks_the_analysis_but_not_the_scans(tmp_path):
    path = write(touch(tmp_path, "a.nii") / "m.tsv", "id|group|t1w\n1|a|a.nii\n2|b|./a.nii")
    assert load_cohort(path, CohortSettings()).problems == ()
    (problem,) = choose(path, covariates="none").problems
    assert "1, 2 have the same image" in problem


def for_model(tmp_path, table, target=None):
    cohort = load_cohort(write(tmp_path / "new.tsv", table), CohortSettings(), with_images=False)
    model = {
        "classes": ["HC", "ARMS"],
        "covariates": {"age": None, "sex": ["F", "M"]},
        "sources": {"features": ["f1", "f2"]},
    }
    return select_for_model(cohort, SelectionSettings(), Needs("classes", **model), target)


def test_model_takes_one_person_with_its_own_columns_in_its_own_order(tmp_path):
    selection = for_model(tmp_path, "id|F2|f1|Gender|age|group\n1|2|1|male|30|hc", "group")
    assert (selection.problems, selection.scored.labels) == ((), ("HC",))
    assert selection.scored.features["features"].to_numpy().tolist() == [[1, 2]]
    assert selection.scored.covariates.iloc[0].tolist() == [30, "M"]
    assert selection.frame.included.all()


def test_model_scores_other_labels_without_validating_on_them(tmp_path):
    selection = for_model(tmp_path, "id|f1|f2|sex|age|group\n1|1|2|M|30|HC\n2|1|2|M|30|FEP", "group")
    assert selection.scored.labels == ("HC", None)
    assert "FEP" in selection.notes[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id|f1|f2|sex|age\n1|1|2|1|30", "has seen only F, M"),
        ("id|f1|f2|sex\n1|1|2|M", "needs the column 'age'"),
        ("id|f1|sex|age\n1|1|M|30", "of the model's features: f2"),
        ("id|f1|f2|sex|age\n1|1|2|M|n/a", "no value for 1"),
    ],
)
def test_model_refuses_what_it_cannot_use(tmp_path, table, message):
    (problem,) = for_model(tmp_path, table).problems
    assert message in problem


def test_broken_sidecar_blocks_the_analysis_but_not_the_list_of_people(study):
    (study / "participants.json").write_text('{"sex": ')
    selection = choose(study)
    assert ["not valid JSON" in problem for problem in selection.problems] == [True]
    assert selection.frame.group.notna().sum() == 6


def test_order_of_rows_does_not_change_the_sample(tmp_path):
    header, *rows = TABLE.strip().splitlines()
    first, second = (
        choose(write(tmp_path / "a.tsv", "\n".join([header, *order])), features="f*").training
        for order in (rows, rows[::-1])
    )
    assert (first.ids, first.labels) == (second.ids, second.labels)
    assert first.features["features"].equals(second.features["features"])
    assert first.covariates.equals(second.covariates)


def test_subgroups_are_site_sex_and_age_even_if_the_model_ignores_them(study):
    selection = choose(study, covariates=["none"], site="none", subgroups=["remark", "Gender"])
    assert list(selection.training.subgroups) == ["site", "sex", "age", "remark"]
    (problem,) = choose(study, subgroups=["remarks"]).problems
    assert "no column 'remarks'" in problem
    assert "--subgroups" in problem
