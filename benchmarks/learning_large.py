"""The least-squares SVMs of large samples beside the ordinary ones: their accuracy and their speed.

python -m benchmarks.learning_large [PEOPLE ...]

Both are cross-validated on one split. The real tables come with scikit-learn and scikit-survival.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_classification
from sksurv.datasets import load_flchain

from armsclf.learning import Classes, Sample, TableSource
from armsclf.learning.folds import deal_splits
from armsclf.learning.search import Search
from armsclf.learning.svm.grid import plan_grids
from armsclf.learning.svm.learner import Svm
from armsclf.settings.learning import LearningSettings

DRAWS = 3
SETTINGS = LearningSettings(repeats=1)


def tasks(n, seed):
    rng = np.random.default_rng(seed)
    for name, width, share, effect in (("linear", 300, 0.5, 0.5), ("linear, 10% cases", 20, 0.1, 1.2)):
        labels = rng.random(n) < share
        yield name, rng.normal(size=(n, width)) + effect * np.outer(labels, np.arange(width) < 5), labels
    rows = rng.normal(size=(n, 10))
    yield "interaction", rows, rows[:, 0] * rows[:, 1] + 0.3 * rng.normal(size=n) > 0
    yield "clusters", *make_classification(n, 30, n_informative=8, n_clusters_per_class=3, random_state=seed)
    rows, digits = load_digits(return_X_y=True)
    some = rng.permutation(len(rows))[:n]
    yield "real: odd digits", rows[some], digits[some] % 2
    table, outcomes = load_flchain()
    some = rng.permutation(len(table))[:n]
    rows = pd.get_dummies(table.drop(columns="chapter")).to_numpy(float)
    yield "real: death in flchain", rows[some], outcomes["death"][some]


def held_out(rows, labels, ordinary, n_vectors=1):
    """The balanced accuracy, and the CPU seconds for each vector of labels."""
    sample = Sample({"x": TableSource(rows)}, Classes(labels, "AB"))
    (folds,), rng = deal_splits(len(labels), SETTINGS), np.random.default_rng(0)
    codes = np.array([sample.target.codes, *(rng.permutation(labels) for _ in range(n_vectors - 1))])
    learner = Svm(plan_grids(SETTINGS, rows.shape[1]), sample.target) if ordinary else None
    start = time.process_time()
    values = Search(sample, SETTINGS, folds, codes, learner).held_out(folds.holdouts)
    return sample.target.estimate(values[0]).value, (time.process_time() - start) / n_vectors


def compare(n):
    found = {}
    for seed in range(DRAWS):
        for name, rows, labels in tasks(n, seed):
            found.setdefault(name, []).append([held_out(rows, labels, each)[0] for each in (False, True)])
    for name, accuracies in found.items():
        print(
            "{:,} people, {:24} least squares {:.1%}, ordinary {:.1%}".format(
                n, name, *np.mean(accuracies, 0)
            )
        )
    seconds = (10 * held_out(rows, labels, each, 100)[1] for each in (False, True))
    print(
        "One permutation of ten splits: least squares {:.3f} s, ordinary {:.3f} s".format(*seconds),
        flush=True,
    )


if __name__ == "__main__":
    for n in map(int, sys.argv[1:] or (600, 2000)):
        compare(n)
