"""What is tested, in whom, and who may change places with whom."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.folds import family_indices, site_indices
from armsclf.learning.residuals import coded_covariates
from armsclf.learning.sample import Sample
from armsclf.stats.permutations import Shuffler, equally_likely, exchangeable
from armsclf.stats.standardising import mean_and_sd, standardise
from armsclf.threads import one_thread

_COLLINEAR = 1e-8


class Contrast:
    """`values` has a number for each person: -1 and +1 for a pair of classes, NaN for whoever is left out.

    `nuisance` is (people, columns), and may be collinear. Each site gets an intercept in any case.
    """

    def __init__(
        self, values: Floats, nuisance: Floats, sites: Integers, families: Integers, seed: int
    ) -> None:
        self.people = np.flatnonzero(~np.isnan(values))
        self.sites = np.unique(sites[self.people], return_inverse=True)[1]
        self.families, self._seed = families[self.people], seed
        self.is_pair = set(values[self.people]) == {-1, 1}

        # Three orthonormal bases of shape (people, columns), each at right angles to those before it.
        members = self.sites[:, None] == np.unique(self.sites)
        with one_thread():
            self.intercepts = members / np.sqrt(members.sum(axis=0))
            self.covariates = _basis_beyond(self.intercepts, nuisance[self.people])
            self.tested = _basis_beyond(self.nuisance, values[self.people, None])
            # What is left of the values once the nuisance is removed is `tested` times this length.
            self.length = float((values[self.people] @ self.tested).sum())
        self.tested *= np.sign(self.length)
        self.length = abs(self.length)

    @property
    def nuisance(self) -> Floats:
        return np.hstack([self.intercepts, self.covariates])

    @property
    def degrees_of_freedom(self) -> int:
        """0 if nothing can be tested: the people are too few, or the nuisance determines the values."""
        return len(self.people) - self.nuisance.shape[1] - 1 if self.tested.size else 0

    def observed(self) -> Floats:
        """The covariates and then the tested values, of shape (1, terms, people)."""
        return np.hstack([self.covariates, self.tested]).T[None]

    def permuted(self, indices: Iterable[int]) -> Floats:
        """Of shape (indices, terms, people). Moving these past the residuals is Freedman and Lane's scheme.

        The intercepts need not move, since nobody leaves their site.
        """
        orders = self._shuffler.permutations(indices)
        return np.ascontiguousarray(self.observed()[0][:, orders].swapaxes(0, 1))

    @cached_property
    def _shuffler(self) -> Shuffler:
        places = np.arange(len(self.people))
        units = exchangeable(self.sites, self.families, np.ones(len(places), bool), places)
        return Shuffler(places, equally_likely, units, self._seed)


def contrasts_of(sample: Sample, present: Booleans, seed: int) -> list[Contrast]:
    """Each pair of classes, the number, or the martingale residuals of a time, in those who are `present`."""
    target, n = sample.target, len(sample)
    covariates = coded_covariates(sample.columns, n)
    sites, families = site_indices(sample.sites, n), family_indices(sample.families, n)
    return [
        Contrast(np.where(present, values, np.nan), covariates, sites, families, seed)
        for values in target.responses(target.codes[None])[0]
    ]


def _basis_beyond(basis: Floats, columns: Floats) -> Floats:
    """An orthonormal basis of what `columns` add to an orthonormal `basis`, whatever their units."""
    scores = standardise(columns, mean_and_sd(columns))
    directions, lengths, _ = np.linalg.svd(scores - basis @ (basis.T @ scores), full_matrices=False)
    return directions[:, lengths > _COLLINEAR * np.sqrt(len(columns))]
