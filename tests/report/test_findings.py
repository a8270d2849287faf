"""The words that lead a report, as the terminal prints them."""

from dataclasses import replace
from io import StringIO

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from armsclf.report import analysis_summary, findings, prediction_findings, prediction_summary
from armsclf.report.findings import left_out
from armsclf.report.methods.paragraphs import analysis_methods
from armsclf.store.metrics import LeftOut
from armsclf.store.prediction_metrics import validation_metrics
from tests.report.contents import CLASSES, HOSTILE, analysis, performance, prediction


def printed(summary):
    console = Console(file=StringIO(), width=80)
    console.print(summary)
    return console.file.getvalue()


def words(summary):
    return " ".join(printed(summary).split())


def test_a_clear_result_is_stated_without_caution():
    metrics = analysis().metrics
    headline = findings.headline(metrics)
    assert (headline.topic, headline.caution) == ("Better than chance", False)
    assert f"{metrics.balanced_accuracy.value:.1%}" in headline.text
    assert not any(each.caution for each in findings.qualifications(metrics))


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"p_value": 0.0504}, "Not significantly better than chance"),
        ({"settings": {"permutations": 0}}, "Not tested against chance"),
        ({"covariates_only": 0.95}, "Better than chance, but no better than the covariates alone"),
    ],
)
def test_a_weak_result_says_so_first(changes, verdict):
    headline = findings.headline(analysis(**changes).metrics)
    assert (headline.topic, headline.caution) == (verdict, True)


QUALITY_AS_GOOD = {
    "measure": "balanced_accuracy",
    "balanced_accuracy": 0.7,
    "balanced_accuracy_ci": [0.55, 0.8],
    "gain": 0.03,
    "gain_ci": [-0.1, 0.16],
    "gain_p_value": 0.6,
}


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"n_permutations": 10, "p_value": 1 / 11}, "cannot reach 0.05"),
        ({"p_value": 0.045}, "could put it on the other side"),
        ({"balanced_accuracy_ci": [0.3, 0.8]}, "still reaches chance"),
        ({"baselines": {"quality": QUALITY_AS_GOOD}}, "Quality is linked to the classes"),
        ({"covariates": [], "covariates_only": None}, "None was used"),
        ({"left_out": [{"participant_id": "sub-7", "reason": "no scan"}]}, "1 participant: sub-7 (no scan)"),
    ],
)
def test_what_weakens_a_result_is_said(changes, warning):
    cautions = [each.text for each in findings.qualifications(analysis(**changes).metrics) if each.caution]
    assert any(warning in text for text in cautions)


def test_a_pair_that_was_not_told_apart_is_named():
    content = analysis()
    content.metrics.pairs[2] = content.metrics.pairs[2].model_copy(update={"p_value": 0.3})
    assert "Not discriminated: ARMS-NT vs ARMS-T." in words(analysis_summary(content))


def test_the_peak_appears_once_and_labelled_where_one_candidate_is_chosen():
    assert "97.5%" not in words(analysis_summary(analysis()))
    text = words(analysis_summary(analysis(settings={"selection": "best"})))
    assert text.count("97.5% with") == 1
    assert "Peak (optimistic, not the result): 97.5%" in text


def test_the_tables_hold_the_counts_and_rates_of_the_metrics():
    content = analysis()
    text = words(analysis_summary(content))
    assert "Truly ARMS-T {} {} {}".format(*content.metrics.confusion[2]) in text
    assert "False positives {} {} {}".format(*(pair.fp for pair in content.metrics.pairs)) in text
    first = content.metrics.per_class[0].model_dump()
    low, high = first["sensitivity_ci"]
    assert f"Sensitivity, % {100 * first['sensitivity']:.1f} ({100 * low:.1f}–{100 * high:.1f})" in text


def test_odd_labels_stay_text_and_fit_the_terminal():
    text = printed(analysis_summary(analysis(HOSTILE)))
    assert "[bold]x[/nope]" in text
    assert "\x1b" not in text
    assert "…" not in text
    assert max(map(cell_len, text.splitlines())) <= 80


def test_controls_alone_give_no_balanced_accuracy_and_no_predictive_values():
    content = prediction([0] * 45)
    text = words(prediction_summary(content))
    assert f"Of 45 participants in HC, {content.metrics.confusion[0][0]} were classified correctly" in text
    assert "The sample lacks ARMS-NT and ARMS-T" in text
    assert text.count("PPV, % n/a n/a n/a NPV, % n/a n/a n/a") == 2


def test_six_right_answers_are_too_few_to_judge_by():
    content = prediction([0, 0, 1, 1, 2, 2], effect=30)
    assert content.metrics.score.value == 1
    assert "Too few to judge" in words(prediction_summary(content))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"effect": 3}, "Better than guessing"),
        ({"effect": 0}, "Not clearly better than guessing"),
        ({"labelled": False}, "Not validated"),
        ({"in_training": 30}, "Not validated"),
        ({"in_training": 3}, "Balanced accuracy in 27 new participants"),
        ({"shift": {"size": 1, "p_value": 0, "detected": True}}, "see --correct-shift"),
        (
            {"shift": {"size": 1, "p_value": 0, "detected": True}, "corrected_from": 10},
            "not independent evidence",
        ),
    ],
)
def test_a_prediction_claims_only_what_was_validated(options, expected):
    assert expected in words(prediction_summary(prediction([0, 1, 2] * 10, **options)))


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"resolution": 3}, "3 mm voxels"),
        ({"registration": "syn"}, "SyN"),
        ({"register_on": "tissues"}, "10/150/250"),
        ({"brain_masks": "masks"}, "brain masks supplied"),
        ({"smoothing": 6}, "kernel of 6 mm"),
        ({"where": "age<40"}, "age<40"),
        ({"site": "centre"}, "age, sex and centre were removed"),
        ({"family": "kin"}, "Relatives were kept in one fold"),
        ({"controls": "HC"}, "fitted on the HC class"),
        ({"components": "none"}, "No principal component analysis"),
        ({"components": 17}, "keeping 17 components"),
        ({"scale_components": False}, "left unscaled"),
        ({"kernel": "linear", "selection": "best"}, "linear kernel"),
        ({"scaling": "global"}, "were divided by"),
        ({"selection": "best"}, "inner folds chose"),
        ({"rule": "vote"}, "majority vote"),
        ({"folds": 4}, "4-fold"),
        ({"validation": "leave-one-out"}, "leave-one-out"),
        ({"validation": "leave-one-site-out"}, "over 5 sites"),
        ({"permutations": 0}, "No permutation test"),
        ({"seed": 12}, "seed 12"),
    ],
)
def test_the_methods_follow_each_setting(settings, phrase):
    assert phrase in " ".join(analysis_methods(analysis(kind="scans", settings=settings).metrics))
    assert phrase not in " ".join(analysis_methods(analysis(kind="scans").metrics))


def test_the_methods_of_ready_maps_claim_no_imaging():
    assert "RAVENS" not in " ".join(analysis_methods(analysis(kind="maps").metrics))


@pytest.mark.parametrize(
    ("recognised", "topic"),
    [(0, "Nobody in ARMS-T was recognised"), (2, "Most participants in ARMS-T were missed")],
)
def test_a_missed_class_is_not_hidden_by_a_good_average(recognised, topic):
    true = np.repeat([0, 1, 2], [30, 30, 10])
    called = np.repeat([0, 1, 2], [30, 40 - recognised, recognised])
    content = prediction(true)
    figures = performance(true, np.array([[-1, -1, 0], [1, 0, -1], [0, 1, 1]], float)[called], CLASSES)
    metrics = validation_metrics(content.summary, figures)
    assert metrics.beats_guessing
    found = prediction_findings.headline(replace(content, metrics=metrics))
    assert (found.topic, found.caution) == (topic, True)
    assert f"30 of 30 in HC, 30 of 30 in ARMS-NT and {recognised} of 10 in ARMS-T" in found.text


def test_only_the_loss_of_an_eligible_participant_is_a_caution():
    ineligible = LeftOut(participant_id="1", reason="does not meet age<40")
    assert not left_out([ineligible]).caution
    assert left_out([ineligible, LeftOut(participant_id="2", reason="excluded")]).caution
