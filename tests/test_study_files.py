import pytest

from armsclf import InputError
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.settings.run import PredictSettings
from armsclf.settings.study import analyses_for, settings_for

STUDY = """
seed = 7
session-label = 1
table = "more.tsv"
covariates = "age"

[[analyses]]
name = "states"
classes = ["HC", "early", "late"]

[[analyses]]
name = "outcome"
target = "transition"
seed = 8

[predict]
target = "diagnosis"

[risk]
outcome = "transition"

[risk.fit.stage]
history = ["age", "sex"]
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_flags_win_over_an_analysis_and_that_over_the_top_level(study):
    assert [each.seed for each in analyses_for(study, {})] == [7, 8]
    assert [each.seed for each in analyses_for(study, {"seed": 9})] == [9, 9]


def test_values_may_be_typed_loosely_and_paths_are_relative_to_the_file(study):
    first, _ = analyses_for(study, {})
    assert (first.session_label, first.covariates) == ("1", ("age",))
    assert first.table == (study.parent / "more.tsv",)


def test_name_picks_one_of_several_analyses(study):
    assert [each.target for each in analyses_for(study, {"name": "outcome"})] == ["transition"]
    with pytest.raises(InputError, match="Did you mean 'outcome'"):
        analyses_for(study, {"name": "outcomes"})


def test_each_command_takes_its_section_and_the_shared_settings_that_it_knows(study):
    predict, fit = settings_for(PredictSettings, study, {}), settings_for(RiskFitSettings, study, {})
    assert (predict.target, predict.session_label) == ("diagnosis", "1")
    assert (fit.seed, fit.outcome, fit.stage) == (7, "transition", ("history=age,sex",))
    assert settings_for(RiskApplySettings, study, {}).outcome == "transition"


def test_analyses_may_be_named_by_their_heading(study):
    study.write_bytes(b'\xef\xbb\xbf[analyses.a]\r\ntarget = "x"\r\n[analyses.b]\r\ntarget = "y"\r\n')
    assert [(each.name, each.target) for each in analyses_for(study, {})] == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("permutation = 5", "Did you mean 'permutations'"),
        ("[[analyses]]\nresolution = 2", "holds for every analysis"),
        ("target = group", "not valid TOML"),
        ("kernel = 'linar'", "Did you mean 'linear'"),
        ("folds = 1", "--folds should be greater than or equal to 3"),
        ("permutations = true", "--permutations"),
        ("predict = 3", "should be a table"),
        ("dry-run = true\ndry_run = false", "twice"),
        ("#" * 1_000_001, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_a_study_file_is_named(study, text, message):
    study.write_text(text)
    with pytest.raises(InputError, match=message):
        analyses_for(study, {})
