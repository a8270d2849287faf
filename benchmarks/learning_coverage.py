"""How often the 95% intervals of a cross-validation hold the truth.

python benchmarks/learning_coverage.py --cohorts 300

The truth is what the final model, trained on the whole cohort, reaches on 1,000 new people. "Plain" is the
same interval without the allowance for cross-validation. The last figure is for an external validation on
as many new people as the cohort has.
"""

import argparse

import numpy as np
from learning_cohorts import simulated_people

from armsclf.learning import Classes, Folds, MapSource, Sample, build_model, performance
from armsclf.learning.fitting import Fit
from armsclf.learning.search import Search
from armsclf.settings.learning import LearningSettings
from armsclf.stats.delong import auc_interval

DESIGNS = [((17, 16), 0), ((17, 16), 2.5), ((25, 8), 2.5), ((35, 35), 0), ((35, 35), 1.5), ((35, 35), 4)]
FIGURES = ("balanced_accuracy", "accuracy", "sensitivity", "specificity", "ppv", "npv")


def draw(sizes, effect, rng):
    labels = np.repeat([0, 1], sizes)
    people = simulated_people(len(labels), rng)
    rows = people.rows + np.outer(effect * labels, people.pattern)
    return Sample(MapSource(rows), Classes(labels, "AB"), people.covariates)


def estimates(labels, values, folds=None):
    pair = performance(labels, values[:, 0] > 0, values, "AB", folds).pairs[0]
    return [*(getattr(pair, name) for name in FIGURES), pair.auc]


def one_cohort(sizes, effect, seed):
    """Whether each interval covers: rows for ours, the plain one and the external one."""
    rng, settings = np.random.default_rng(seed), LearningSettings(seed=seed)
    sample = draw(sizes, effect, rng)
    folds = Folds.deal(sample.target.codes, settings)
    search, labels = Search(sample, settings, folds), sample.target.codes
    values = search.cross_validate()[1][0].T
    choice = search.candidates[search.choose([folds.everyone])[0, 0]]
    model = build_model(sample, Fit.of(search, folds.everyone, choice))

    def on_new_people(times):
        new = draw(np.multiply(sizes, times), effect, rng)
        return estimates(new.target.codes, model.decision_values(new.source.matrix, new.covariates))

    ours, plain = estimates(labels, values, folds), estimates(labels, values)
    plain[-1] = auc_interval(ours[-1].value, [np.bincount(labels[each.test]) for each in folds.holdouts])
    truth = on_new_people(1000 // len(labels))
    return [
        [e.low <= t.value <= e.high if e and t else np.nan for e, t in zip(row, truth, strict=True)]
        for row in (ours, plain, on_new_people(1))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=300)
    cohorts = parser.parse_args().cohorts
    seeds = range(1000, 1000 + cohorts)  # the allowance was set on seeds below 1000
    print(
        f"Coverage in %: ours / plain / external. Standard error {100 * (0.95 * 0.05 / cohorts) ** 0.5:.1f}."
    )
    print(f"{'classes, effect':18}", *(f"{name:18}" for name in (*FIGURES, "auc")))
    for sizes, effect in DESIGNS:
        coverage = 100 * np.nanmean([one_cohort(sizes, effect, seed) for seed in seeds], axis=0)
        cells = ["{:.0f} / {:.0f} / {:.0f}".format(*column) for column in coverage.T]
        print(*(f"{cell:18}" for cell in (f"{sizes}, {effect}", *cells)), flush=True)


if __name__ == "__main__":
    main()
