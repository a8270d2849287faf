"""CPU time of a permutation with 70 people and 3 classes, against the same search with scikit-learn's SVC.

python benchmarks/learning_speed.py --derivatives OUT

OUT holds the maps of ixi70, whose table is found through ARMSCLF_TEST_DATA. Without it, the people are
simulated. SVC is handed its kernels, ready and sliced, and only its fits and decision values are timed.
"""

import argparse
import os
import time

import numpy as np
from learning_cohorts import Scenario, real_maps
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

from armsclf.learning import Classes, Folds, MapSource, PermutationTest, Sample
from armsclf.learning.search import Search
from armsclf.settings.learning import LearningSettings

DESIGNS = {
    "default": ({}, 200),
    "leave-one-out": ({"validation": "leave-one-out"}, 100),
    "linear kernel": ({"kernel": "linear"}, 50),
    "covariates fitted on controls": ({"controls": "A"}, 10),
}


def svc_seconds(search, labels):
    """One multiclass SVC for each candidate and inner training set. The five outer fits are left out."""
    seconds = 0.0
    for train in search.folds.inner_training_sets:
        for candidate in search.candidates:
            scores = search.pca(train).scores[:, : candidate.components]
            distances = euclidean_distances(scores, scores[train], squared=True)
            kernel = np.exp(-candidate.gamma * distances / distances[train].mean())
            inside, outside = kernel[train], kernel[~train]
            svm = SVC(
                kernel="precomputed", C=candidate.c, class_weight="balanced", decision_function_shape="ovo"
            )
            start = time.process_time()
            svm.fit(inside, labels[train]).decision_function(outside)
            seconds += time.process_time() - start
    return seconds


def seconds_each(work, items):
    start = time.process_time()
    work(items)
    return (time.process_time() - start) / len(items)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--derivatives")
    if derivatives := parser.parse_args().derivatives:
        people, table = real_maps(derivatives, os.environ["ARMSCLF_TEST_DATA"])
        sample = Sample(
            MapSource(people.rows), Classes(table.age_group.factorize()[0], "ABC"), table[["sex"]]
        )
    else:
        sample = Scenario((25, 20, 25)).sample(np.random.default_rng(0))

    tests, seconds = {}, {}
    for name, (options, count) in DESIGNS.items():
        settings = LearningSettings(**options)
        tests[name] = PermutationTest(sample, settings, Folds.deal(sample.target.codes, settings))
        tests[name].run([0])  # compiles
        seconds[name] = seconds_each(tests[name].run, range(count))
        print(f"{name}: {1000 * seconds[name]:.0f} ms a permutation, {seconds[name] * 5000:.0f} s for 5000")

    test = tests["default"]
    search, searches = Search(sample, test.settings, test.folds), len(test.shufflers)
    labels = np.array([test.shufflers[0].permutation(index) for index in range(200)])
    ours, theirs = seconds_each(test.statistics, labels), svc_seconds(search, labels[0])
    print(f"{len(search.candidates)} candidates, {len(test.folds.inner_training_sets)} training sets")
    print(f"one search: {1000 * ours:.1f} ms, SVC {theirs:.2f} s, ratio 1/{theirs / ours:.0f}")
    ratio = theirs / seconds["default"]
    print(
        f"a permutation's {searches} searches: 1/{searches * ratio:.0f} of SVC's, 1/{ratio:.0f} of just one"
    )


if __name__ == "__main__":
    main()
