"""The imaging stage on simulated cohorts, with the classifier's own held-out values from all its splits.

python -m benchmarks.odds_imaging [--cohorts 100]
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from armsclf import learning, odds
from armsclf.settings.learning import LearningSettings
from armsclf.settings.risk import OddsSettings
from armsclf.stats.delong import paired_aucs
from benchmarks.odds_validity import header, mean_and_error, row
from tests.odds.cohorts import simulate_sample

N_NEW = 2000


@dataclass(frozen=True)
class Design:
    """Six findings, of which `n_real` differ by 1 SD. Ten of the scan's 50 features differ by `effect` SDs.

    With `site_effect`, those ten also differ between two sites, which have 80% and 20% of the events
    and 30% and 70% of the others.
    """

    n: int = 40
    n_events: int = 11
    n_real: int = 0
    effect: float = 0
    site_effect: float = 0

    def simulate(self, seed):
        sample = simulate_sample(seed, self.n, self.n_events, 6, self.n_real)
        random = np.random.default_rng([seed, 1])
        sites = (random.random(self.n) < np.where(sample.events, 0.8, 0.3)).astype(int)
        features = random.normal(size=(self.n, 50))
        features[:, :10] += (self.effect * sample.events + self.site_effect * sites)[:, None]
        return replace(sample, sites=sites if self.site_effect else None), features


def classify(features, events, seed):
    source = {"features": learning.TableSource(features)}
    sample = learning.Sample(source, learning.Classes(events, ("no", "yes")))
    validation = learning.cross_validate(sample, LearningSettings(seed=seed))
    scans = [
        odds.Scans(split.scaled_values[0], split.folds.outer, split.nested[:, 0], is_blind=True)
        for split in validation.splits
    ]
    return scans, validation.model()


def scaled_values(model, features):
    return model.values({"features": features})[0] / model.scales[0]


def one_cohort(design, seed, variants):
    """For each variant, which changes the sample or the settings, the figures of a row."""
    sample, features = design.simulate(seed)
    scans, classifier = classify(features, sample.events, seed)
    new_people, new_features = replace(design, n=N_NEW, n_events=round(0.275 * N_NEW)).simulate(10**6)
    new_values, events = scaled_values(classifier, new_features), sample.events
    for of_sample, of_settings in variants:
        validation = odds.cross_validate_odds(
            replace(sample, **of_sample), OddsSettings(seed=seed, **of_settings), scans
        )
        risks, fit = validation.held_out.risks(), validation.fit
        totals = fit.terms(new_people, new_values) @ fit.weights(fit.all_stages).sum(axis=1)
        sites = None if fit.training.sites is None else new_people.sites
        truth = paired_aucs(totals, new_people.events, sites, by_comparisons=True).areas[0]
        auc, gain = odds.assess(risks, events).auc, odds.gain(risks.without_last_stage(), risks, events)
        yield {
            "auc": auc.value,
            "truth": truth,
            "pooled": paired_aucs(risks.evidence[:, -1], events).areas[0],
            "above": auc.low > truth,
            "covered": auc.low <= truth <= auc.high,
            "loss": gain.log_loss_change.value,
            "shown": gain.is_shown,
        }


def validity(name, design, cohorts, variants=None):
    variants = variants or {"": ({}, {})}
    results = [list(one_cohort(design, seed, variants.values())) for seed in range(cohorts)]
    for variant, each in zip(variants, zip(*results, strict=True), strict=True):
        found = {key: [one[key] for one in each] for key in each[0]}
        means = (f"{np.mean(found[key]):.2f}" for key in ("truth", "pooled"))
        covered, above, shown = (f"{np.mean(found[key]):.1%}" for key in ("covered", "above", "shown"))
        auc, loss = mean_and_error(found["auc"]), mean_and_error(found["loss"])
        sizes = f"{design.n_events} of {design.n}", str(cohorts)
        row(name + variant, *sizes, auc, *means, covered, above, loss, shown)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100, help="Null cohorts; fewer of the others.")
    cohorts = parser.parse_args().cohorts
    aucs = "Cross-validated AUC", "True AUC", "Pooled AUC"
    intervals = "Interval covers the truth", "Lies above it"
    header("Cohort", "Events", "Cohorts", *aucs, *intervals, "Scan's change in log loss", "Shown to add")
    validity("No effect", Design(), cohorts, {"": ({}, {}), ", graded": ({}, {"method": "graded"})})
    ignored = {"": ({}, {}), ", `--site none`": ({"sites": None}, {})}
    validity("The scan shows its site", Design(150, 40, site_effect=2), cohorts // 2, ignored)
    validity("No effect", Design(33, 5), cohorts // 3)
    validity("Real findings, useless scan", Design(n_real=3), cohorts // 3)
    validity("Real scan", Design(effect=1), cohorts // 3)
    validity("Both real", Design(150, 40, n_real=3, effect=0.5), cohorts // 3)


if __name__ == "__main__":
    main()
