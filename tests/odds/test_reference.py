"""Values from R's pROC, and the counts printed in the papers."""

import json

import numpy as np
import pandas as pd
import pytest

from armsclf import odds
from armsclf.settings.risk import OddsSettings

PAPER = OddsSettings(method="paper")


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-11)


@pytest.fixture(params=["hepatitis", "cnp"])
def reference(request, real_data):
    folder = real_data / "reference" / request.param
    data, posteriors = (pd.read_csv(folder / name, sep="\t") for name in ("data.tsv", "posteriors.tsv"))
    return data, json.loads((folder / "reference.json").read_text()), posteriors


@pytest.fixture
def published(reference):
    data, expected, _ = reference
    groups = expected["clark_pipeline"]["groups"]
    candidates = [
        odds.CandidatePredictor(n, stage, data[n].to_numpy(float)) for stage in groups for n in groups[stage]
    ]
    return odds.cross_validate_odds(odds.RiskSample(tuple(candidates), data["outcome"].to_numpy(bool)), PAPER)


def assert_same_test(counts, expected):
    assert (counts.tp, counts.fn, counts.fp, counts.tn) == tuple(
        expected[k] for k in ("tp", "fn", "fp", "tn")
    )
    for ratio, key in zip(odds.likelihood_ratios(counts), ("lr_pos", "lr_neg"), strict=True):
        assert ratio.value == close(float(expected[key]["value"]))
        if expected[key]["ci95"]:
            assert [ratio.low, ratio.high] == close(expected[key]["ci95"])


def test_each_predictor_matches_proc(reference):
    data, expected, _ = reference
    for name, wanted in expected["predictors"].items():
        roc = odds.roc_curve(data[name], data["outcome"])
        assert roc.higher_is_positive == wanted["higher_is_positive"]
        assert [roc.area, roc.variance] == close([wanted["auc"], wanted["delong_var"]])
        assert [roc.auc.low, roc.auc.high] == close(wanted["delong_ci95"])
        assert [roc.delong_p, roc.mann_whitney_p] == close([wanted["p_vs_half"], wanted["mann_whitney_p"]])
        for point, best in zip(roc.youden(), wanted["youden"], strict=True):
            assert [point.midpoint, point.observed] == close(
                [best["threshold_midpoint"], best["observed_criterion"]]
            )
            assert_same_test(point.counts, best)
        for at in wanted["sens_at_spec"]:
            assert roc.sensitivity_at(at["specificity"]) == close(at["step"])
            assert roc.sensitivity_at(at["specificity"], interpolate=True) == close(at["interpolated"])


def test_paired_comparisons_match_proc(reference):
    data, expected, _ = reference
    for wanted in expected["paired_delong"]:
        signs = [1 if expected["predictors"][wanted[key]]["higher_is_positive"] else -1 for key in "ab"]
        found = odds.compare_aucs(signs[0] * data[wanted["a"]], signs[1] * data[wanted["b"]], data["outcome"])
        assert [found.z, found.p_value] == close([wanted["z"], wanted["p"]])


def test_bca_interval_is_within_two_steps_of_r(reference):
    data, expected, _ = reference
    wanted = expected["bootstrap"]
    found = odds.sensitivity_at_specificity(data[wanted["predictor"]], data["outcome"], 0.9, 10_000)
    step = 1 / expected["predictors"][wanted["predictor"]]["n_pos"]
    assert found.value == close(wanted["estimate"])
    assert [found.low, found.high] == pytest.approx(wanted["bca95"], abs=2 * step + 1e-9)


def test_paper_method_selects_the_same_tests(reference, published):
    selected = {one.name: one for stage in published.fit.model().stages for one in stage.predictors}
    wanted = reference[1]["clark_pipeline"]["selected"]
    assert list(selected) == list(wanted)
    for name, one in selected.items():
        assert (one.rule, one.cutoff) == (wanted[name]["rule"], close(wanted[name]["cutoff"]))
        assert [one.lr_positive, one.lr_negative] == close([wanted[name]["lr_pos"], wanted[name]["lr_neg"]])


def test_paper_method_gives_the_same_posteriors_and_staging(reference, published):
    data, expected, posteriors = reference
    stages, risks = published.apparent.stages, published.apparent.risks()
    for name in expected["clark_pipeline"]["combinations"]:
        found = published.apparent.risks([stages.index(stage) for stage in name.split("+")])
        assert found.probability == close(posteriors[name].to_numpy())
    assert risks.staged().probability == close(posteriors["staged"].to_numpy())
    assessed, staged = (
        odds.assess(risks, data["outcome"].to_numpy(bool)),
        expected["clark_pipeline"]["staged"],
    )
    assert {stage.name: stage.n_tested for stage in assessed.stages} == staged["n_tested"]
    assert assessed.staged.n_undecided == staged["n_undecided_at_end"]


def test_paper_method_rates_every_combination_alike(reference, published):
    wanted = reference[1]["clark_pipeline"]
    found = odds.assess_combinations(published.apparent, PAPER)
    names = ["+".join(one.stages) for one in found.each]
    assert names == list(wanted["combinations"])
    for one, expected in zip(found.each, wanted["combinations"].values(), strict=True):
        assert [one.auc.value, one.auc.low, one.auc.high] == close(
            [expected["auc"], *expected["delong_ci95"]]
        )
        best = max(expected["youden"], key=lambda point: point["specificity"])
        assert_same_test(one.at_threshold, best)
        assert one.threshold == close(best["threshold_midpoint"])
    for pair in wanted["paired_delong"]:
        comparison = found.comparisons[names.index(pair["a"]), names.index(pair["b"])]
        assert [comparison.z, comparison.p_value] == close([pair["z"], pair["p"]])


def test_edge_cases_match_proc(real_data):
    cases = json.loads((real_data / "reference" / "edge_cases.json").read_text())
    rounded = cases.pop("rounded_specificity")
    for case in cases.values():
        roc = odds.roc_curve(case["x"], case["y"])
        assert [roc.area, roc.variance] == close([case["auc"], case["delong_var"]])
        assert [point.midpoint for point in roc.youden()] == [float(one) for one in case["youden_exact"]]
    roc = odds.roc_curve(rounded["x"], rounded["y"])
    for at in rounded["at"]:
        assert roc.sensitivity_at(at["specificity"]) == close(at["step"])
        assert roc.sensitivity_at(at["specificity"], interpolate=True) == close(at["interpolated"])


def test_counts_of_the_papers_give_their_statistics(real_data):
    papers = json.loads((real_data / "reference" / "papers.json").read_text())
    clark = papers["clark"]
    cases = [(one, one["exact"], 1e-9) for one in (*papers["koutsouleris_table4"], clark["full_model"])]
    cases += [
        (clark[name], clark[name]["printed"], 0.005)
        for name in ("negative_plus_delta", "clinical", "fatty_acids")
    ]
    for counts, wanted, tolerance in cases:
        found = odds.accuracy(odds.Counts(*(counts[cell] for cell in ("tp", "fn", "fp", "tn"))))
        values = {
            key: 100 * getattr(found, key).value for key in ("sensitivity", "specificity", "ppv", "npv")
        }
        values |= {"lr_pos": found.lr_positive.value, "lr_neg": found.lr_negative.value}
        for key in values.keys() & wanted.keys():
            assert values[key] == pytest.approx(wanted[key], abs=tolerance)
    printed = clark["full_model"]["printed"]
    rates = odds.accuracy(odds.Counts(8, 3, 1, 27), event_weight=0.275 / 0.725 * 28 / 11)
    assert np.round([rates.ppv.value, rates.npv.value], 3) * 100 == close([printed["ppv"], printed["npv"]])
