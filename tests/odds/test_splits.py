"""Several splits whose folds never looked at the outcomes, and sites."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from armsclf import odds
from armsclf.settings.risk import OddsSettings
from armsclf.stats.delong import paired_aucs
from tests.odds.cohorts import blind_scans, simulate_sample

DEFAULT, PAPER = OddsSettings(), OddsSettings(method="paper")


def noise(seed, n):
    return np.random.default_rng([seed, 2]).normal(size=n)


def test_risks_are_the_mean_of_each_splits_own_and_the_auc_compares_people_within_folds():
    sample = simulate_sample(0, n=50, n_events=15, n_candidates=3, n_real=3)
    scans = blind_scans(0, noise(0, 50) + sample.events, 3, jitter=0.5)
    together = odds.cross_validate_odds(sample, PAPER, scans).held_out.risks()
    alone = [odds.cross_validate_odds(sample, PAPER, [one]).held_out.risks() for one in scans]
    np.testing.assert_allclose(together.log_ratios, np.mean([one.log_ratios for one in alone], axis=0))
    areas, pairs = [], []
    for risks, split in zip(alone, scans, strict=True):
        for fold in (split.folds == number for number in range(5)):
            if odds.has_both(events := sample.events[fold]):
                areas.append(roc_auc_score(events, risks.evidence[fold, -1]))
                pairs.append(events.sum() * (~events).sum())
    auc = odds.assess(together, sample.events).auc.value
    assert auc == pytest.approx(np.average(areas, weights=pairs))
    rates, heights = odds.Ranking.of(together, sample.events).roc(together.scores[-1])
    assert np.trapezoid(heights, rates) == pytest.approx(auc)


def test_repeating_one_split_does_not_narrow_delongs_interval():
    events, folds = np.arange(60) < 20, np.arange(60) % 5
    scores = noise(0, 60) + events
    once = paired_aucs(scores, events, folds)
    numbered = np.concatenate([folds + 5 * split for split in range(4)])
    repeated = paired_aucs(np.tile(scores, 4), np.tile(events, 4), numbered, times_each=4)
    np.testing.assert_allclose(repeated.covariance, once.covariance)


def test_no_effect_gives_chance_where_pooling_the_splits_would_not():
    found = []
    for seed in range(60):
        sample = simulate_sample(seed, n=33, n_events=5, n_candidates=2)
        rounded = tuple(replace(one, values=np.sign(one.values)) for one in sample.candidates)
        chosen, scans = OddsSettings(method="paper", screening=False), blind_scans(seed, noise(seed, 33), 4)
        risks = odds.cross_validate_odds(replace(sample, candidates=rounded), chosen, scans).held_out.risks()
        pooled = roc_auc_score(sample.events, risks.evidence[:, -1])
        found.append((odds.assess(risks, sample.events).auc.value, pooled))
    within_folds, pooled = np.mean(found, axis=0)
    assert within_folds == pytest.approx(0.5, abs=0.045)
    assert pooled < 0.43


@pytest.mark.parametrize("method", ["cautious", "paper", "graded"])
@pytest.mark.parametrize("n_left", [0, 1])
def test_a_fold_may_take_all_the_events_or_all_but_one(method, n_left):
    folds = np.arange(30) % 5
    events = np.isin(np.arange(30), [0, 5, 10 + n_left])
    sample = replace(simulate_sample(0, n=30, n_candidates=3), events=events)
    scans = replace(blind_scans(0, noise(0, 30), 1)[0], folds=folds)
    chosen = OddsSettings(method=method)
    validation = odds.cross_validate_odds(sample, chosen, [scans])
    for risks in (validation.held_out.risks(), odds.ridge_risks(sample, chosen, validation.splits)):
        assert np.isfinite(odds.assess(risks, events).log_loss)
        assert n_left or not risks.log_ratios[folds == 0].any()
    assert odds.assess_combinations(validation.held_out, chosen).each[-1].at_threshold.fn <= 3


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_the_final_ratio_suits_one_classifier_and_not_the_mean_of_ten(kind):
    events = np.arange(4000) < 1000
    values = np.array(
        [one.values for one in blind_scans(0, noise(0, 4000) + 1.5 * events - 0.75, 10, jitter=1)]
    )
    of_one, of_all, of_mean = (
        odds.fit_imaging_ratio(each, events, kind).extremes[0]
        for each in (values[0], values, values.mean(axis=0))
    )
    assert of_all == pytest.approx(of_one, rel=0.08)
    assert of_mean > 1.2 * of_all


@pytest.mark.parametrize("kind", ["continuous", "binary"])
@pytest.mark.parametrize(("effect", "is_shown"), [(0, False), (1.5, True)])
def test_a_scan_adds_only_what_it_shows_within_sites(kind, effect, is_shown):
    sample = simulate_sample(0, n=300, n_events=100, n_candidates=0)
    sites = (noise(1, 300) + 1.5 * sample.events > 0.5).astype(int)
    scans = blind_scans(0, noise(0, 300) + 3 * sites - 1.5 + effect * (sample.events - 0.5), 2)

    def gain(of):
        risks = odds.cross_validate_odds(of, OddsSettings(imaging_ratio=kind), scans).held_out.risks()
        return odds.gain(risks.without_last_stage(), risks, of.events)

    pooled, within = gain(sample), gain(replace(sample, sites=sites))
    assert (pooled.is_shown, pooled.log_loss_change.value < -0.05) == (True, True)
    assert within.is_shown == is_shown
    assert (within.log_loss_change.value < -0.005) == is_shown
