"""The risk model on simulated cohorts whose truth is known.

python -m benchmarks.odds_validity [--cohorts 300]
"""

import argparse
from unittest.mock import patch

import numpy as np

from armsclf import odds
from armsclf.settings.risk import OddsSettings
from armsclf.stats.calibration import log_losses
from armsclf.stats.delong import paired_aucs
from tests.odds.cohorts import scan_beside_findings, simulate_sample

DEFAULT, PAPER = OddsSettings(), OddsSettings(method="paper")
SCENARIOS = {
    "No effect": {},
    "6 real predictors": {"n_real": 6},
    "Correlated": {"n": 150, "n_events": 40, "n_candidates": 12, "n_real": 12, "correlation": 0.6},
}


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def clinical(scenario, settings, cohorts):
    new_people = simulate_sample(cohorts, **scenario | {"n": 4000, "n_events": 1100})
    results = []
    for seed in range(cohorts):
        sample = simulate_sample(seed, **scenario)
        validation = odds.cross_validate_odds(sample, settings)
        fit, assessed = validation.fit, odds.assess(validation.held_out.risks(), sample.events)
        totals = np.round(fit.terms(new_people, None) @ fit.weights(fit.all_stages).sum(axis=1), 10)
        truth = odds.roc_curve(totals, new_people.events, True).area if scenario else 0.5
        apparent = paired_aucs(validation.apparent.risks().probability, sample.events).areas[0]
        excess, auc = assessed.log_loss - assessed.prior_log_loss, assessed.auc
        results.append(
            (auc.value, excess, apparent, truth, assessed.calibration.slope.value, auc.low > truth)
        )
    auc, excess, apparent, truth, slope, too_high = np.transpose(results)
    slope = f"{np.nanmedian(slope):.2f}" if scenario else ""
    areas = mean_and_error(auc), f"{truth.mean():.2f}", f"{apparent.mean():.2f}"
    return *areas, mean_and_error(excess), slope, f"{too_high.mean():.1%}"


def overlap(n, repeats, cohorts):
    """The final model in new people: what the scan changes in the log loss, and the calibration slope."""
    new_people, new_scans = scan_beside_findings(cohorts, 4000, repeats)
    results = []
    for seed in range(cohorts):
        sample, scans = scan_beside_findings(seed, n, repeats)
        fit, events = odds.fit_odds(sample, DEFAULT, scans.values), new_people.events
        terms = fit.terms(new_people, new_scans.values)
        *clinical, own = fit.weights(fit.all_stages).sum(axis=1)
        without, *with_scan = (
            odds.posterior(fit.prior, terms @ [*clinical, factor]) for factor in (0, own, 1)
        )
        changes = [(log_losses(one, events) - log_losses(without, events)).mean() for one in with_scan]
        results.append(changes + [odds.measure_calibration(one, events).slope.value for one in with_scan])
    *changes, slope, unshrunk_slope = np.transpose(results)
    kind = "Repeats the findings" if repeats else "Independent of them"
    row(
        kind,
        str(n),
        *map(mean_and_error, changes),
        f"{np.nanmedian(slope):.2f}",
        f"{np.nanmedian(unshrunk_slope):.2f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cohorts", type=int, default=300, help="Null cohorts; a third as many of the others."
    )
    cohorts = parser.parse_args().cohorts
    aucs = "Cross-validated AUC", "True AUC", "In-sample AUC"
    header("Cohort", "Method", *aucs, "Log loss − prior's", "Calibration slope", "Interval above the truth")
    for name, scenario in SCENARIOS.items():
        count = cohorts // 3 if scenario else cohorts
        row(name, "default", *clinical(scenario, DEFAULT, count))
        row(name, "paper", *clinical(scenario, PAPER, count))
    with (
        patch("armsclf.odds.cutoffs.FACTOR_SPREAD", 1e3),
        patch("armsclf.odds.staging.CROSS_VALIDATION_INFLATION", 1),
        patch("armsclf.stats.delong.auc_interval", lambda area, *_: odds.Estimate(area, area, area)),
    ):
        row("No effect", "free factors, plain DeLong", *clinical({}, DEFAULT, cohorts))
    with patch("armsclf.odds.cutoffs.FACTOR_SPREAD", 1e3):
        row("6 real predictors", "free factors", *clinical({"n_real": 6}, DEFAULT, cohorts // 3))
    header(
        "Scan",
        "People",
        "Change in log loss",
        "Without the factor",
        "Calibration slope",
        "Without the factor",
    )
    for repeats in (True, False):
        for n in (40, 150):
            overlap(n, repeats, cohorts // 3)


if __name__ == "__main__":
    main()
