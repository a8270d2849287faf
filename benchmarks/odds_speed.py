"""Time `risk fit`, `risk apply` and the public statistics, beside scikit-learn and scipy.

python benchmarks/odds_speed.py [--people 1000 10000 100000]

The row for the hepatitis table needs ARMSCLF_TEST_DATA.
"""

import argparse
import os
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import HEADER, measure_command
from scipy import stats
from sklearn.metrics import roc_auc_score

from armsclf import odds

OUTCOME = ("--outcome", "outcome", "--positive", "1")
HEPATITIS_STAGES = (
    "history=age,sex,steroid,antivirals",
    "clinical=fatigue,malaise,anorexia,liver_*,sp*,ascites,varices",
    "lab=bilirubin,alk_phosphate,sgot,albumin,protime",
)


def write_table(path, n):
    """50 correlated predictors, 20 of them real, with 5% of the cells empty."""
    random = np.random.default_rng(n)
    events = random.random(n) < 0.25
    values = (
        random.normal(size=(n, 50))
        + random.normal(size=(n, 1))
        + 0.5 * np.outer(events, np.arange(50) % 5 < 2)
    )
    values[random.random(values.shape) < 0.05] = np.nan
    table = pd.DataFrame(values.round(4), columns=[f"{'abc'[k % 3]}{k}" for k in range(50)])
    table.assign(participant_id=[f"p{k}" for k in range(n)], outcome=events.astype(int)).to_csv(
        path, sep="\t", index=False
    )


def time_commands(folder, sizes):
    print(HEADER)
    if data := os.environ.get("ARMSCLF_TEST_DATA"):
        table = Path(data) / "reference" / "hepatitis" / "data.tsv"
        measure_command(
            "`risk fit`, hepatitis (155 × 18)",
            "risk",
            "fit",
            table,
            folder / "hepatitis",
            *OUTCOME,
            "--stage",
            *HEPATITIS_STAGES,
        )
    for n in sizes:
        table, fit = folder / f"{n}.tsv", folder / f"fit-{n}"
        write_table(table, n)
        measure_command(
            f"`risk fit`, {n:,} × 50", "risk", "fit", table, fit, *OUTCOME, "--stage", "a=a*", "b=b*", "c=c*"
        )
        measure_command(
            f"`risk apply`, {n:,} × 50", "risk", "apply", fit, table, folder / f"apply-{n}", *OUTCOME
        )


def time_functions(n):
    random = np.random.default_rng(0)
    events = random.random(n) < 0.25
    scores = random.normal(events)

    def sensitivity(high, low, axis):
        return (high > np.quantile(low, 0.9, axis=axis, keepdims=True, method="inverted_cdf")).mean(axis)

    jobs = {
        "AUC with its interval | `roc_auc_score`, no interval": (
            lambda: odds.roc_curve(scores, events).auc,
            lambda: roc_auc_score(events, scores),
        ),
        "BCa interval | `scipy.stats.bootstrap`": (
            lambda: odds.sensitivity_at_specificity(scores, events, 0.9),
            lambda: stats.bootstrap(
                (scores[events], scores[~events]), sensitivity, n_resamples=2000, batch=200
            ),
        ),
    }
    print(f"\n| {n:,} people | Peer | CPU ms | Peer's CPU ms |\n|---|---|---|---|")
    for title, pair in jobs.items():
        ours, peer = (
            1000 * min(timeit.repeat(job, timer=time.process_time, number=1, repeat=3)) for job in pair
        )
        print(f"| {title} | {ours:.1f} | {peer:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[1000, 10_000, 100_000])
    with tempfile.TemporaryDirectory() as name:
        time_commands(Path(name), parser.parse_args().people)
    time_functions(10_000)
