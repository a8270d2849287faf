"""The default models against scikit-learn's, on real tasks and on simulated sources.

python -m benchmarks.learning_accuracy PART --derivatives OUT70 OUT20

tasks    trained on 70 people and tested on the rest, beside a ridge classifier and a linear SVC
seeds    the SD of the cross-validated balanced accuracy over seeds, with 70 people
age      age from ixi70's maps, beside RidgeCV on the same folds
sources  what a second simulated source adds or costs
size     ways to allow for head size, with losses planted in ixi70's maps

OUT70 and OUT20 hold the maps of ixi70 and ixi20. The tables are found through ARMSCLF_TEST_DATA.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, RidgeClassifierCV, RidgeCV
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from armsclf.learning import ArmsClassifier, Classes, MapSource, Numbers, Sample, TableSource, cross_validate
from armsclf.learning.cross_validation import Extras
from armsclf.learning.rivals import source_rivals
from armsclf.settings.learning import LearningSettings
from benchmarks.learning_cohorts import read_maps, simulated_people

BARE = Extras(calibration=False)
TRAINED = 70


def ixi(data, derivatives):
    """Coordinates that keep the maps' distances, and the people."""
    tables = [pd.read_csv(data / name / "participants.tsv", sep="\t") for name in ("ixi70", "ixi20")]
    maps = np.vstack([read_maps(out, table)[0] for out, table in zip(derivatives, tables, strict=True)])
    rows = maps[:, maps.max(axis=0) > 0].astype(float)
    return np.linalg.cholesky(rows @ rows.T), pd.concat(tables, ignore_index=True)


def real_tasks(data, derivatives):
    """For each: rows, labels, covariates, and whether it is a table."""
    rows, people = ixi(data, derivatives)
    male, older = (people.sex == "M").to_numpy(), (people.age > people.age.median()).to_numpy()
    psychosis = pd.read_csv(data / "psychosis-table" / "freesurfer.tsv", sep="\t", index_col=0)
    cnp = pd.read_csv(data / "reference" / "cnp" / "data.tsv", sep="\t", index_col=0)
    return {
        "IXI age": (rows, older, male[:, None], False),
        "IXI sex": (rows, male, people[["age"]], False),
        "psychosis-table": (
            psychosis.drop(columns=["group", "age", "sex"]),
            psychosis.group.factorize()[0],
            psychosis[["age", "sex"]],
            True,
        ),
        "cnp": (cnp.drop(columns=["outcome", "age", "male"]), cnp.outcome, cnp[["age", "male"]], True),
    }


def one_draw(rows, labels, covariates, is_table, seed):
    """Balanced accuracy and AUC of ours, ridge and the linear SVC."""
    train = np.random.default_rng(seed).permutation(len(labels)) < TRAINED
    X = np.hstack([covariates, rows])
    ours = ArmsClassifier(covariates=range(covariates.shape[1]), standardise=is_table, random_state=seed)
    values = [ours.fit(X[train], labels[train]).decision_function(X[~train])]

    rows = (
        make_pipeline(StandardScaler(), SimpleImputer()).fit(rows[train]).transform(rows)
        if is_table
        else rows
    )
    rows = rows - LinearRegression().fit(covariates[train], rows[train]).predict(covariates)
    penalties = rows[train].var(axis=0).sum() * np.logspace(-3, 3, 13)
    for peer in (
        RidgeClassifierCV(penalties, class_weight="balanced"),
        SVC(kernel="linear", class_weight="balanced"),
    ):
        values.append(peer.fit(rows[train], labels[train]).decision_function(rows[~train]))
    return [
        (balanced_accuracy_score(labels[~train], each > 0), roc_auc_score(labels[~train], each))
        for each in values
    ]


def tasks(data, derivatives, draws):
    for name, (*arrays, is_table) in real_tasks(data, derivatives).items():
        found = np.array(
            [one_draw(*(np.asarray(each, float) for each in arrays), is_table, seed) for seed in range(draws)]
        )
        cells = (
            f"{who} {a:.3f} / {b:.3f}"
            for who, (a, b) in zip(("ours", "ridge", "SVC"), found.mean(axis=0), strict=True)
        )
        error = (found[:, 0, 0] - found[:, 1, 0]).std() / np.sqrt(draws)
        print(f"{name:16}", *cells, f"standard error of the lead {error:.3f}", sep="  ", flush=True)


def seeds(data, derivatives, draws):
    for name, (rows, labels, covariates, is_table) in real_tasks(data, derivatives).items():
        variances = []
        for draw in range(3):
            people = np.random.default_rng(draw).permutation(len(labels)) < TRAINED
            source = (TableSource if is_table else MapSource)(np.asarray(rows, float)[people])
            sample = Sample(
                {"x": source},
                Classes(np.asarray(labels)[people], "AB"),
                pd.DataFrame(np.asarray(covariates, float)[people]),
            )
            found = [
                cross_validate(sample, LearningSettings(seed=seed), BARE).statistics[0] for seed in range(20)
            ]
            variances.append(np.var(found, ddof=1))
        print(
            f"{name:16} SD over 20 seeds, in 3 cohorts: {100 * np.sqrt(np.mean(variances)):.1f} points",
            flush=True,
        )


def age(data, derivatives, draws):
    rows, people = (each[:TRAINED] for each in ixi(data, derivatives))
    ages = people.age.to_numpy()
    cv = cross_validate(Sample({"x": MapSource(rows)}, Numbers.of(ages)), LearningSettings(), BARE)
    peer = np.zeros(TRAINED)
    for holdout in (holdout for folds in cv.folds for holdout in folds.holdouts):
        fit = RidgeCV(np.logspace(-2, 6, 17)).fit(rows[holdout.train], ages[holdout.train])
        peer[holdout.test] += fit.predict(rows[holdout.test]) / len(cv.folds)
    print(f"MAE in years: ours {-cv.statistics[0]:.2f}, RidgeCV {np.abs(peer - ages).mean():.2f}")


def sources(data, derivatives, draws):
    for n, first in ((70, 1.5), (70, 2.5), (200, 1.0), (200, 1.5)):
        target, leads = Classes(np.arange(n) % 2, "AB"), {}
        for kind, second in (("like", first), ("noise", 0)):
            for seed in range(draws):
                cohorts = (simulated_people(n, np.random.default_rng([seed, index])) for index in range(2))
                effects = zip("ab", cohorts, (first, second), strict=True)
                sample = Sample(
                    {
                        name: MapSource(each.rows + np.outer(effect * target.codes, each.pattern))
                        for name, each, effect in effects
                    },
                    target,
                )
                cv = cross_validate(
                    sample, LearningSettings(seed=seed), Extras(False, rivals=source_rivals(sample))
                )
                alone = [target.estimate(cv.rivals[f"only {name}"]).value for name in "ab"]
                leads.setdefault(kind, []).append(
                    (alone[0], cv.statistics[0] - (max(alone) if second else alone[0]))
                )
        cells = (
            f"{kind}: {100 * np.mean(found, axis=0)[1]:+.1f} ± "
            f"{100 * np.std(found, axis=0)[1] / draws**0.5:.1f}"
            for kind, found in leads.items()
        )
        print(
            f"{n} people, {np.mean(leads['like'], axis=0)[0]:.0%} from one source. Against the better one,",
            *cells,
            flush=True,
        )


def size(data, derivatives, draws):
    people = pd.read_csv(data / "ixi70" / "participants.tsv", sep="\t")
    volumes = pd.read_csv(Path(derivatives[0], "volumes.tsv"), sep="\t", index_col=0)
    people["tiv_ml"] = volumes.loc[people.participant_id, "tiv_ml"].to_numpy()
    maps, places = read_maps(derivatives[0], people)
    temporal = maps * (np.linalg.norm(places - (-45, -15, -10), axis=1) < 30)
    both = np.vstack([maps, temporal])[:, maps.max(axis=0) > 0].astype(float)
    # Coordinates that keep the distances, and last each map's sum.
    whole, part = np.split(np.column_stack([np.linalg.cholesky(both @ both.T), both.sum(axis=1)]), 2)
    unusual = people.tiv_ml - people.groupby("sex").tiv_ml.transform("mean")
    ways = {"age, sex": ["age", "sex"], "and TIV": ["age", "sex", "tiv_ml"], "global scaling": ["age", "sex"]}
    cases = {"5% loss everywhere": 0.05 * whole, "10% temporal loss": 0.1 * part, "smaller heads": 0 * whole}
    for case, loss in cases.items():
        found = {way: [] for way in ways}
        for seed in range(draws):
            liability = np.random.default_rng(seed).normal(size=len(people))
            if case == "smaller heads":
                liability -= (unusual / unusual.std()).to_numpy()
            ill = liability > np.median(liability)
            rows = whole - ill[:, None] * loss
            for way, covariates in ways.items():
                source = MapSource(rows[:, :-1] / (rows[:, -1:] if way == "global scaling" else 1))
                sample = Sample({"x": source}, Classes(ill, "AB"), people[covariates])
                found[way].append(
                    cross_validate(sample, LearningSettings(seed=seed, repeats=3), BARE).statistics[0]
                )
        print(
            f"{case:20}", *(f"{way} {np.mean(each):.1%}" for way, each in found.items()), sep="  ", flush=True
        )


def main():
    parts = {part.__name__: part for part in (tasks, seeds, age, sources, size)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--derivatives", nargs=2)
    parser.add_argument("--draws", type=int, default=200)
    arguments = parser.parse_args()
    parts[arguments.part](
        Path(os.environ.get("ARMSCLF_TEST_DATA", "")), arguments.derivatives, arguments.draws
    )


if __name__ == "__main__":
    main()
