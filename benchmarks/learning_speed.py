"""CPU time of one permutation of the whole analysis of 70 people, against the same with stock libraries.

python -m benchmarks.learning_speed --derivatives OUT

OUT holds the maps of ixi70, whose table is found through ARMSCLF_TEST_DATA. Without it, the people are
simulated. The stock libraries are handed their kernels or component scores, and only their fits and
predictions are timed, on one split and for the hypothesis of the whole alone.
"""

import argparse
import os
import time

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from armsclf.learning import Classes, MapSource, Numbers, PermutationTest, Sample, Survival
from armsclf.learning.folds import deal_splits
from armsclf.learning.search import Search
from armsclf.settings.learning import LearningSettings
from benchmarks.learning_cohorts import real_maps, simulated_people


def stock_seconds(target, candidate, pca, codes):
    train, scores = pca.train, pca.scores[:, : candidate.components]
    penalty = pca.variances.sum() / candidate.c
    if isinstance(target, Numbers):
        peer, X, y = Ridge(penalty), scores, target.numbers[codes]
    elif isinstance(target, Survival):
        peer = CoxPHSurvivalAnalysis(penalty)
        X = scores
        y = Surv.from_arrays(target.events[codes], target.times[codes])
    else:
        scores = scores / scores[train].std(axis=0) if candidate.components else scores
        distances = euclidean_distances(scores, scores[train], squared=True)
        usual = distances[train].mean()
        X = (
            np.exp(-candidate.gamma * distances / usual)
            if candidate.gamma
            else 2 * scores @ scores[train].T / usual
        )
        peer = SVC(
            kernel="precomputed", C=candidate.c, class_weight="balanced", decision_function_shape="ovo"
        )
        y = codes
    inside, outside, known = X[train], X[~train], y[train]
    start = time.process_time()
    getattr(peer.fit(inside, known), "decision_function", peer.predict)(outside)
    return time.process_time() - start


def compare(name, sample, **options):
    settings = LearningSettings(**options)
    test = PermutationTest(sample, settings, deal_splits(len(sample), settings))
    test.run([0])  # compiles
    start = time.process_time()
    test.run(range(test.chunk_size))
    ours = (time.process_time() - start) / test.chunk_size

    folds, (codes,) = test.splits[0], test.shufflers[0].permutations([0])
    source = Search(sample, settings, folds).sources["maps"]
    sets = folds.inner_training_sets + [
        each.train for each in folds.holdouts if settings.selection == "ensemble"
    ]
    fits = ((candidate, source.pca(train)) for train in sets for candidate in source.learner.candidates)
    theirs = (
        len(test.splits)
        * len(test.hypotheses)
        * sum(stock_seconds(sample.target, *fit, codes) for fit in fits)
    )
    print(
        f"{name:32} {1000 * ours:6.1f} ms, {5000 * ours:5.0f} s for 5000; stock {theirs:5.2f} s, ratio "
        f"1/{theirs / ours:.0f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--derivatives")
    rng, derivatives = np.random.default_rng(0), parser.parse_args().derivatives
    people = (
        real_maps(derivatives, os.environ["ARMSCLF_TEST_DATA"])[0]
        if derivatives
        else simulated_people(70, rng)
    )
    age = people.covariates.age.to_numpy()
    rank = age.argsort().argsort()

    def sample(target):
        return Sample({"maps": MapSource(people.rows)}, target, people.covariates[["sex"]])

    two, three = sample(Classes(rank // 35, "AB")), sample(Classes(rank // 24, "ABC"))
    compare("two classes", two)
    compare("three classes", three)
    compare("three classes, one winner, one split", three, selection="best", repeats=1)
    compare("two classes, leave-one-out", two, validation="leave-one-out")
    compare("two classes, fitted on controls", two, controls="A")
    compare("regression", sample(Numbers.of(age)))
    compare("Cox", sample(Survival.of(rng.exponential(1 / age), rng.random(70) < 0.5, 0.02)))


if __name__ == "__main__":
    main()
