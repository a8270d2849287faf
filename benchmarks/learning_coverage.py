"""How often the 95% intervals of a cross-validation hold the truth.

python -m benchmarks.learning_coverage --cohorts 300

The truth is what the final model, trained on the whole cohort, reaches on 2,000 new people. Each cell gives
the coverage of our interval, of the same without the allowance for cross-validation, and of an external
validation on as many new people as the cohort has. The last column is for the paired test of the model
against one with as much signal in other features, which should seldom find a difference.
"""

import argparse
import re

import numpy as np

from armsclf.learning import Classes, MapSource, Numbers, Sample, Survival, cross_validate
from armsclf.learning.cross_validation import Extras
from armsclf.learning.performance.base import inflation_of, paired_gain
from armsclf.learning.performance.classes import classes_performance
from armsclf.learning.performance.numbers import numbers_performance
from armsclf.learning.performance.survival import survival_performance
from armsclf.learning.rivals import Rival
from armsclf.settings.learning import LearningSettings
from benchmarks.learning_cohorts import simulated_people

DESIGNS = [
    *(((17, 16), effect) for effect in (0, 2.5)),
    ((25, 8), 2.5),
    *(((35, 35), effect) for effect in (0, 1.5, 4)),
    *(((150, 150), effect) for effect in (0, 1)),
    *(((340, 170), effect) for effect in (0, 1)),
    *(((23, 23, 24), effect) for effect in (0, 1.5)),
    *((("number", 70), effect) for effect in (0, 1)),
    *((("time", 70), effect) for effect in (0, 1)),
]
RATES = ("accuracy", "sensitivity", "specificity", "ppv", "npv", "auc")


def draw(sizes, effect, rng, times=1):
    """A sample, and the same people with other features of like worth."""
    if sizes[0] in ("number", "time"):
        signal = rng.normal(size=sizes[1] * times)
        event = np.exp(-1.5 * signal) * rng.exponential(size=len(signal))
        leaving = rng.exponential(2, len(signal))
        survival = Survival.of(np.minimum(event, leaving), event <= leaving, 0.7)
        target = Numbers.of(signal) if sizes[0] == "number" else survival
    else:
        signal = np.repeat(np.arange(len(sizes)), np.multiply(sizes, times))
        target = Classes(signal, "ABC"[: len(sizes)])
    cohorts = (simulated_people(len(signal), rng) for _ in range(2))
    return [
        Sample({"x": MapSource(each.rows + np.outer(effect * signal, each.pattern))}, target, each.covariates)
        for each in cohorts
    ]


def estimates(target, values, inflation=1):
    if isinstance(target, Numbers):
        found = numbers_performance(target, values, inflation)
        return {"mae": found.mae, "r2": found.r2}
    if isinstance(target, Survival):
        found = survival_performance(target, values, values[0], inflation)
        return {"c_index": found.c_index, "auc": found.auc}
    found = classes_performance(target, values, values, inflation=inflation)
    return {"balanced_accuracy": found.balanced_accuracy} | {
        name: getattr(found.pairs[0], name) for name in RATES
    }


def one_cohort(sizes, effect, seed, options):
    rng = np.random.default_rng(seed)
    sample, twin = draw(sizes, effect, rng)
    cv = cross_validate(
        sample, LearningSettings(seed=seed, **options), Extras(False, rivals={"twin": Rival(twin)})
    )
    model, inflation = cv.model(), inflation_of(cv.folds)

    def on_new_people(times):
        new = draw(sizes, effect, rng, times)[0]
        return estimates(new.target, model.values({"x": new.sources["x"].matrix}, new.covariates))

    truths = on_new_people(2000 // len(sample))
    kinds = (
        estimates(sample.target, cv.scaled_values, inflation),
        estimates(sample.target, cv.scaled_values),
        on_new_people(1),
    )
    covered = {
        name: [
            each[name].low <= truth.value <= each[name].high if each[name] and truth else np.nan
            for each in kinds
        ]
        for name, truth in truths.items()
    }
    gains = (paired_gain(sample.target, cv.values, cv.rivals["twin"], factor) for factor in (inflation, 1))
    return covered | {"paired": [not gain.gain_p_value <= 0.05 for gain in gains]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=300)
    parser.add_argument(
        "--first-seed", type=int, default=1000, help="the allowance was set on seeds below 1000"
    )
    parser.add_argument("--paper", action="store_true", help="one winner and one split")
    parser.add_argument("--only", default="", help="a regular expression for the rows")
    arguments = parser.parse_args()
    options = {"selection": "best", "repeats": 1} if arguments.paper else {}
    print(f"Coverage in %. Standard error {100 * (0.95 * 0.05 / arguments.cohorts) ** 0.5:.1f}.")
    for sizes, effect in (design for design in DESIGNS if re.search(arguments.only, str(design))):
        results = [
            one_cohort(sizes, effect, arguments.first_seed + seed, options)
            for seed in range(arguments.cohorts)
        ]
        shares = {name: 100 * np.nanmean([each[name] for each in results], axis=0) for name in results[0]}
        cells = (f"{name} {'/'.join(f'{share:.0f}' for share in row)}" for name, row in shares.items())
        print(f"{sizes}, effect {effect}:", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
