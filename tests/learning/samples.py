"""Small samples, and the whole method written plainly with scikit-learn on the features themselves."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from armsclf.learning import Classes, MapSource, Numbers, Sample, Survival, TableSource
from armsclf.learning.fitting import build_model, fit_sources


def make_sample(sizes=(11, 10, 12), seed=0, effect=1.0, table=False, sites=0, n_features=60):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n = len(labels)
    covariates = pd.DataFrame({"age": rng.normal(30, 8, n), "sex": rng.choice(["F", "M"], n)})
    rows = rng.normal(size=(n, n_features)) + np.outer(covariates.age, rng.normal(size=n_features)) / 10
    rows += effect * rng.normal(size=(len(sizes), n_features))[labels] / 2
    if table:
        rows *= np.geomspace(0.01, 1e5, n_features)
        rows[rng.random(rows.shape) < 0.03] = np.nan
    features = TableSource(rows) if table else MapSource((rows + 100).astype(np.float32))
    site = np.array([f"site {index % sites}" for index in labels.argsort().argsort()]) if sites else None
    return Sample({"x": features}, Classes(labels, "ABCD"[: len(sizes)]), covariates, site)


def relabelled(sample, labels, **changes):
    return replace(sample, target=replace(sample.target, codes=labels), **changes)


def with_rows(sample, rows):
    return replace(sample, sources={"x": type(sample.sources["x"])(rows)})


def rows_of(sample):
    source = sample.sources["x"]
    return source.table if isinstance(source, TableSource) else source.matrix


def plain_residuals(sample, settings, train):
    rows = rows_of(sample).astype(float)
    if isinstance(sample.sources["x"], TableSource):
        rows = make_pipeline(StandardScaler(), SimpleImputer()).fit(rows[train]).transform(rows)
    design = pd.get_dummies(sample.covariates, drop_first=True).to_numpy(float)
    fitted_on = train.copy()
    if settings.controls:
        fitted_on &= sample.target.codes == sample.target.names.index(settings.controls)
    rows = rows - LinearRegression().fit(design[fitted_on], rows[fitted_on]).predict(design)
    return rows - rows[train].mean(axis=0)


def plain_scores(sample, settings, train, components):
    rows = plain_residuals(sample, settings, train)
    if components is None:
        return rows
    return (
        PCA(components, whiten=settings.scale_components, svd_solver="full").fit(rows[train]).transform(rows)
    )


def plain_values(scores, labels, train, candidate):
    """Everyone's decision values, of shape (people, pairs)."""
    scores = scores / np.sqrt(2 * scores[train].var(axis=0).sum())
    if candidate.gamma is None:
        scores, kernel = scores * np.sqrt(2), {"kernel": "linear"}
    else:
        kernel = {"gamma": candidate.gamma}
    values = []
    for pair in combinations(np.unique(labels), 2):
        own = train & np.isin(labels, pair)
        svm = SVC(C=candidate.c, class_weight="balanced", tol=1e-7, **kernel).fit(scores[own], labels[own])
        values.append(svm.decision_function(scores) + _centring(svm, scores[own], labels[own]))
    return np.column_stack(values)


def _centring(svm, scores, labels):
    """With every multiplier at a bound, a whole range of intercepts is optimal. Move to its middle.

    LIBSVM means to as well, but takes an end when rounding leaves a multiplier a hair inside its bound.
    """
    signs = np.where(labels == labels.max(), 1, -1)
    shares = np.zeros(len(labels))
    shares[svm.support_] = np.abs(svm.dual_coef_[0])
    shares /= svm.C * svm.class_weight_[(signs > 0).astype(int)]
    if ((shares > 1e-9) & (shares < 1 - 1e-9)).any():
        return 0
    errors, can_rise = signs - svm.decision_function(scores), (shares < 0.5) == (signs > 0)
    return (errors[can_rise].max() + errors[~can_rise].min()) / 2


def plain_classes(values, n_classes):
    pairs = list(combinations(range(n_classes), 2))
    return np.array([pairs[np.abs(row).argmax()][int(row[np.abs(row).argmax()] > 0)] for row in values])


def plain_choice(sample, settings, folds, people, candidates):
    """The candidate with the best balanced accuracy over the folds of `people`; the first in a tie."""
    predicted = np.zeros((len(candidates), len(sample)), int)
    for fold in np.unique(folds[people]):
        train, test = people & (folds != fold), folds == fold
        counts = {candidate.components for candidate in candidates}
        scores = {count: plain_scores(sample, settings, train, count) for count in counts}
        for row, candidate in zip(predicted, candidates, strict=True):
            values = plain_values(scores[candidate.components], sample.target.codes, train, candidate)
            row[test] = plain_classes(values[test], len(sample.target.names))
    accuracies = [balanced_accuracy_score(sample.target.codes[people], row[people]) for row in predicted]
    return candidates[np.round(accuracies, 9).argmax()]


def plain_ensemble(sample, settings, folds, people, candidates):
    """Everyone's values from the ensemble of `people`, of shape (people, pairs)."""
    labels = sample.target.codes

    def values(train):
        scores = {
            count: plain_scores(sample, settings, train, count)
            for count in {c.components for c in candidates}
        }
        return np.array([plain_values(scores[each.components], labels, train, each) for each in candidates])

    final = values(people)
    held_out = np.zeros(final.shape)
    for fold in np.unique(folds[people]):
        held_out[:, folds == fold] = values(people & (folds != fold))[:, folds == fold]
    is_linear = np.array([each.gamma is None for each in candidates])
    priors = np.where(is_linear, 1 / is_linear.sum(), 1 / (~is_linear).sum())
    columns = []
    for output, pair in enumerate(sample.target.pairs):
        first, second = (held_out[:, people & (labels == label), output] for label in pair)
        m, n = first.shape[1], second.shape[1]
        sd = np.sqrt((m * first.var(axis=1) + n * second.var(axis=1)) / (m + n))
        t = (second.mean(axis=1) - first.mean(axis=1)) / sd * np.sqrt(m * n / (m + n))
        z = (
            np.hstack([final, held_out])[..., output].T - (first.mean(axis=1) + second.mean(axis=1)) / 2
        ) / sd
        columns.append(np.average(z, axis=1, weights=priors * np.exp(t / 2)))
    found, inner = np.split(np.column_stack(columns), 2)
    return (
        found
        if len(columns) == 1
        else plain_coupling(found, inner[people], labels[people], sample.target.pairs)
    )


def plain_coupling(values, held_out, labels, pairs):
    """The differences between the classes' mean weighted leads, with boundaries near the midpoints."""

    def compare(column, pair):
        first, second = (column[labels == label] for label in pair)
        n = len(first) + len(second)
        sd = np.sqrt((len(first) * first.var() + len(second) * second.var()) / n)
        return (second.mean() - first.mean()) / sd, sd, n, (first.mean() + second.mean()) / 2

    scores = np.zeros((labels.max() + 1, len(values) + len(held_out)))
    for column, own, (first, second) in zip(np.vstack([values, held_out]).T, held_out.T, pairs, strict=True):
        d, sd, n, _ = compare(own, (first, second))
        lead = column / sd * (np.clip(d, 0, 3) + 2 / np.sqrt(n)) / len(scores)
        scores[first] -= lead
        scores[second] += lead
    differences = np.array([scores[second] - scores[first] for first, second in pairs])
    d, _, _, midpoints = np.transpose(list(map(compare, differences[:, len(values) :], pairs)))
    design = np.array([np.eye(len(scores))[second] - np.eye(len(scores))[first] for first, second in pairs])
    offsets = LinearRegression(fit_intercept=False).fit(design, midpoints, np.exp(-(d.clip(0, 8) ** 2) / 8))
    return differences[:, : len(values)].T - offsets.predict(design)


def with_target(sample, kind, effect=1.0, seed=0):
    """The same people with a number, or a time to an event, that follows their first features."""
    rng, rows = np.random.default_rng(seed), np.nan_to_num(rows_of(sample)[:, :8].astype(float))
    signal = effect * ((rows - rows.mean(axis=0)) / rows.std(axis=0)).sum(axis=1) / np.sqrt(8)
    if kind == "number":
        return replace(sample, target=Numbers.of(20 + signal + rng.normal(size=len(sample))))
    if kind == "time":
        event, leaving = rng.exponential(np.exp(-signal)), rng.exponential(2, len(sample))
        return replace(sample, target=Survival.of(np.minimum(event, leaving).round(2), event <= leaving, 0.5))
    return sample


def fold_model(cv, fold):
    """The model that scored a fold of the first split."""
    holdout, combination = cv.folds[0].holdouts[fold], cv.splits[0].combinations[fold]
    return build_model(cv.search, fit_sources(cv.search, holdout.train, combination), combination, cv.readout)
