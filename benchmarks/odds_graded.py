"""`--method graded` beside the default method and ridge logistic regression, on the same folds.

python -m benchmarks.odds_graded [--seeds 20]

The first two tables need ARMSCLF_TEST_DATA. Tables of survival count the event by a fixed time.
"""

import argparse
import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sksurv import datasets as survival

from armsclf import odds
from armsclf.settings.risk import OddsSettings
from benchmarks.odds_validity import SCENARIOS, header, row
from tests.odds.cohorts import STAGES, simulate_sample


def as_sample(table, events, stages=None):
    """Without `stages`, each third of the columns is one."""
    stages = stages or dict(zip(STAGES, np.array_split(table.columns, len(STAGES)), strict=True))
    candidates = (
        odds.CandidatePredictor(name, stage, table[name].to_numpy(float))
        for stage, names in stages.items()
        for name in names
    )
    return odds.RiskSample(tuple(candidates), np.asarray(events, bool))


def reference(name):
    folder = Path(os.environ["ARMSCLF_TEST_DATA"]) / "reference" / name
    table = pd.read_csv(folder / "data.tsv", sep="\t")
    stages = json.loads((folder / "reference.json").read_text())["clark_pipeline"]["groups"]
    return as_sample(table, table["outcome"], stages)


def by_day(load, day):
    table, outcomes = load()
    status = odds.outcome_by(day, *(outcomes[name] for name in outcomes.dtype.names))
    known = ~np.isnan(status)
    return as_sample(pd.get_dummies(table, drop_first=True)[known], status[known])


def real_tables():
    cancer, diabetes = datasets.load_breast_cancer(as_frame=True), datasets.load_diabetes(as_frame=True)
    return {
        "`hepatitis`": reference("hepatitis"),
        "`cnp`": reference("cnp"),
        "Breast cancer, Wisconsin": as_sample(cancer.data, cancer.target == 0),
        "Diabetes, progression above 180": as_sample(diabetes.data, diabetes.target > 180),
        "GBSG2, 3 years": by_day(survival.load_gbsg2, 1095),
        "WHAS500, 1 year": by_day(survival.load_whas500, 365),
        "Veterans' lung cancer, 90 days": by_day(survival.load_veterans_lung_cancer, 90),
        "ACTG 320, 200 days": by_day(survival.load_aids, 200),
    }


def compare(name, samples, has_effect=True):
    results = []
    for seed, sample in enumerate(samples):
        graded, default = (
            odds.cross_validate_odds(sample, OddsSettings(method=method, seed=seed))
            for method in ("graded", "cautious")
        )
        ridge = odds.ridge_risks(sample, OddsSettings(seed=seed), graded.splits)
        all_risks = graded.held_out.risks(), ridge, default.held_out.risks()
        assessed = [odds.assess(risks, sample.events) for risks in all_risks]
        results.append([(one.auc.value, one.log_loss, one.calibration.slope.value) for one in assessed])
    aucs, losses, slopes = np.transpose(results)
    row(
        name,
        f"{sample.events.sum()} of {len(sample.events)}",
        *(" / ".join(f"{mean:.3f}" for mean in each.mean(axis=1)) for each in (aucs, losses)),
        " / ".join(f"{slope:.2f}" for slope in np.nanmedian(slopes, axis=1)) if has_effect else "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="Of the folds; five times as many cohorts.")
    seeds = parser.parse_args().seeds
    print("Each cell is graded / ridge / default.")
    header("Table", "Events", "AUC", "Log loss", "Calibration slope")
    for name, sample in real_tables().items():
        compare(name, [sample] * seeds)
    two_real = {"n": 240, "n_events": 60, "n_candidates": 6, "n_real": 2, "effect": 0.7}
    for name, scenario in {"2 real predictors of 6": two_real, **SCENARIOS}.items():
        samples = map(partial(simulate_sample, **scenario), range(5 * seeds))
        compare(f"Simulated: {name.lower()}", samples, bool(scenario))


if __name__ == "__main__":
    main()
