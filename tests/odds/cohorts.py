"""Simulated cohorts with a known truth."""

import numpy as np

from armsclf.odds import CandidatePredictor, RiskSample, Scans, deal_folds

STAGES = ("history", "clinical", "blood")


def simulate_sample(seed, n=40, n_events=11, n_candidates=25, n_real=0, effect=1.0, correlation=0.0):
    """Normal predictors in three stages. The first `n_real` rise by `effect` SDs with the event."""
    random = np.random.default_rng(seed)
    events = random.permutation(np.arange(n) < n_events)
    values = np.sqrt(1 - correlation) * random.normal(size=(n_candidates, n))
    values += np.sqrt(correlation) * random.normal(size=n)
    values[:n_real] += effect * events
    order = sorted(range(n_candidates), key=lambda index: index % len(STAGES))
    return RiskSample(
        tuple(CandidatePredictor(f"x{i}", STAGES[i % len(STAGES)], values[i]) for i in order), events
    )


def simulate_scans(seed, events, effect=0.0, folds=None):
    """Nested held-out values of a nearest-centroid classifier on 20 features, the first of them real."""
    features = np.random.default_rng([seed, 1]).normal(size=(len(events), 20))
    features[:, 0] += effect * events
    folds = deal_folds(events, 5, seed) if folds is None else folds

    def held_out(people):
        values = np.full(len(events), np.nan)
        for fold in np.unique(folds[people]):
            training, tested = people & (folds != fold), people & (folds == fold)
            high, low = (features[training & side].mean(axis=0) for side in (events, ~events))
            decisions = (features - (high + low) / 2) @ (high - low)
            values[tested] = decisions[tested] / decisions[training].std()
        return values

    calibration = np.array([held_out(folds != fold) for fold in range(folds.max() + 1)])
    return Scans(held_out(folds >= 0), folds, calibration)


def scan_beside_findings(seed, n, repeats):
    """Three real findings, and a scan that measures them again or one as good that is independent of them."""
    sample = simulate_sample(seed, n=n, n_events=round(0.275 * n), n_candidates=3, n_real=3)
    noise = np.random.default_rng([seed, 1]).normal(size=n)
    total = sum(one.values for one in sample.candidates) / 3**0.5
    values = total + 0.5 * noise if repeats else noise + 1.5 * sample.events
    folds = deal_folds(sample.events, 5, seed)
    return sample, Scans(values, folds, np.where(folds == np.arange(5)[:, None], np.nan, values))


def blind_scans(seed, values, n_splits, jitter=0.0):
    """Five folds dealt at random in each split, whose classifier adds noise of its own to `values`."""
    random, scans = np.random.default_rng([seed, 3]), []
    for _ in range(n_splits):
        own = values + jitter * random.normal(size=len(values))
        scans.append(Scans(own, random.permutation(len(values)) % 5, np.tile(own, (5, 1)), is_blind=True))
    return scans
