"""Refuse a design that cannot work, from the outcomes alone and before any map is read."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from armsclf.errors import InputError, did_you_mean, listing
from armsclf.learning.folds import Folds, deal_splits
from armsclf.learning.pca import most_components
from armsclf.learning.residuals import Names
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.learning.targets.numbers import Numbers
from armsclf.learning.targets.survival import Survival
from armsclf.settings.learning import LearningSettings

MOST_PEOPLE = 10_000
MOST_LEFT_OUT_IN_TURN = 500
_FEWEST_FOLDS = 3


def check_design(
    target: Target,
    settings: LearningSettings,
    sites: Names | None = None,
    families: Names | None = None,
    n_covariates: int = 0,
    n_features: int | None = None,
) -> None:
    """Raise an `InputError` with every problem of the design. `n_covariates` does not count the site."""
    n_people = len(target.codes)
    if n_people == 0:
        raise InputError("Nobody has an outcome to learn from. Check --target.")
    if n_people > MOST_PEOPLE:
        raise InputError(
            f"There are {n_people:,} participants, and an analysis takes at most {MOST_PEOPLE:,}. "
            "Choose fewer with --where, and score the rest with armsclf predict."
        )
    (folds,) = deal_splits(n_people, settings.model_copy(update={"repeats": 1}), sites, families)
    if isinstance(target, Classes):
        problems = [
            *_class_problems(target, settings, folds),
            *_control_problems(target, settings, n_covariates),
            *_classes_by_site(target, settings, folds, sites),
        ]
    else:
        problems = [*_outcome_problems(target, settings, folds)]
    problems += _site_problems(settings, folds)
    problems += _size_problems(settings, folds, n_covariates + (sites is not None), n_features)
    if problems:
        raise InputError(*problems)


def _outcome_problems(target: Target, settings: LearningSettings, folds: Folds) -> Iterator[str]:
    if settings.controls is not None:
        yield "--controls names a class, and this target has none. Leave it out."
    if (count := folds.families.max() + 1) < 2 * settings.folds:
        yield (
            f"{settings.folds} folds need {2 * settings.folds} participants or families, "
            f"and there are {count}."
        )
    if isinstance(target, Numbers) and np.ptp(target.true) == 0:
        yield "Everyone has the same value of the target. Choose another with --target."
    if isinstance(target, Survival):
        times, events = target.true
        if events.sum() < settings.folds:
            yield f"{settings.folds} folds need {settings.folds} events, and there are {events.sum()}."
        elif not times[events].min() <= target.horizon <= times.max():
            yield (
                f"--horizon {target.horizon:g} must lie between the first event, {times[events].min():g}, "
                f"and the longest follow-up, {times.max():g}. Give it in the units of --follow-up."
            )


def _class_problems(target: Classes, settings: LearningSettings, folds: Folds) -> Iterator[str]:
    labels, classes = target.codes, target.names
    if len(classes) < 2:
        yield f"A classifier needs two classes or more, and has only {listing(classes)}. Check --classes."
    sizes = [len(np.unique(folds.families[labels == label])) for label in range(len(classes))]
    small = [
        f"'{name}' has {size}" for name, size in zip(classes, sizes, strict=True) if size < settings.folds
    ]
    if small:
        units = "participants" if folds.families.max() + 1 == len(labels) else "families"
        fewer = f"Use --folds {min(sizes)}, or choose" if min(sizes) >= _FEWEST_FOLDS else "Choose"
        yield (
            f"{settings.folds} folds need at least {settings.folds} {units} in each class, but "
            f"{listing(small)}. {fewer} larger classes with --classes."
        )


def _control_problems(target: Classes, settings: LearningSettings, n_covariates: int) -> Iterator[str]:
    labels, classes = target.codes, target.names
    if settings.controls is None:
        return
    if settings.controls not in classes:
        yield (
            f"--controls names '{settings.controls}', but the classes are {listing(classes)}."
            f"{did_you_mean(settings.controls, classes)} Choose one of them."
        )
        return
    count = int((labels == classes.index(settings.controls)).sum())
    needed = ceil((n_covariates + 2) * settings.folds / (settings.folds - 2))
    if n_covariates and count < needed:
        yield (
            f"Fitting {n_covariates} covariate(s) on '{settings.controls}' alone needs {needed} of them, "
            f"and there are {count}. Leave out --controls, or name fewer --covariates."
        )


def _classes_by_site(
    target: Classes, settings: LearningSettings, folds: Folds, sites: Names | None
) -> Iterator[str]:
    if sites is None or folds.sites.max() == 0:
        return
    labels, classes = target.codes, target.names
    names = np.unique(np.array(list(sites), dtype=str))
    counts = np.zeros((len(classes), len(names)), int)
    np.add.at(counts, (labels, folds.sites), 1)
    for first, second in target.pairs:
        if counts[first].any() and counts[second].any() and not (counts[first] * counts[second]).any():
            yield (
                f"No site has participants of both '{classes[first]}' and '{classes[second]}', so a "
                "difference between them is confounded with site. Check --site, "
                "or choose classes that share a site with --classes."
            )
    if settings.validation != "leave-one-site-out":
        return
    elsewhere = counts.sum(axis=1, keepdims=True) - counts
    for label, site in np.argwhere((elsewhere < settings.folds) & (counts > 0)):
        yield (
            f"Without the site '{names[site]}', {elsewhere[label, site]} participants of '{classes[label]}' "
            f"are left to train on, and {settings.folds} are needed. Use --validation k-fold."
        )


def _site_problems(settings: LearningSettings, folds: Folds) -> Iterator[str]:
    if settings.validation != "leave-one-site-out":
        return
    if folds.sites.max() == 0:
        yield "Leave-one-site-out needs two sites or more. Name their column with --site."
    if len(set(zip(folds.families, folds.sites, strict=True))) > folds.families.max() + 1:
        yield (
            "Some families have members at several sites, so leaving a site out would train on relatives. "
            "Keep each family's members of one site with --exclude, or use --validation k-fold."
        )


def _size_problems(
    settings: LearningSettings, folds: Folds, n_covariates: int, n_features: int | None
) -> Iterator[str]:
    sizes = np.bincount(folds.outer)
    if settings.validation == "leave-one-out" and len(sizes) > MOST_LEFT_OUT_IN_TURN:
        yield (
            f"Leave-one-out takes at most {MOST_LEFT_OUT_IN_TURN} participants or families, and there are "
            f"{len(sizes):,}. Use --validation k-fold."
        )
    if n_features == 0:
        yield "There is nothing to classify from. Check --features, or that the maps are not empty."
        return
    smallest = len(folds.outer) - int(sizes.max())
    most = most_components(smallest, n_covariates, n_features or smallest)
    if most < 1 and n_covariates:
        yield (
            f"{n_covariates} covariate(s) leave nothing to learn from a training set of {smallest} "
            "participants. Name fewer --covariates."
        )
    elif isinstance(settings.components, int) and settings.components > most:
        yield (
            f"--components {settings.components} is more than the {most} that the smallest training set "
            f"({smallest} participants) allows. Choose at most {most}, or 'search'."
        )
