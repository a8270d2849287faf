"""The one search behind cross-validation, calibration, permutations, fitted models and the estimators.

It serves a block of `codes`, of shape (vectors, people). No vector's results depend on the others.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.learning.blending import Blend, merit_weights, source_blends, standardised, winner_weights
from armsclf.learning.candidates import Predictor
from armsclf.learning.coupling import couple_pairs
from armsclf.learning.folds import Folds, Holdout
from armsclf.learning.learners import Learner, learner_for
from armsclf.learning.moments import Moments
from armsclf.learning.pca import Components, Decompositions, most_components
from armsclf.learning.sample import Sample
from armsclf.learning.targets import Target
from armsclf.learning.targets.classes import Classes
from armsclf.settings.learning import LearningSettings

_KEPT_VALUES = 2**26
_MOST_VALUES = 2**23
_FEWEST_TO_TRAIN_ON = 2


@dataclass(frozen=True, eq=False)
class Combination:
    """What a holdout's inner folds decided. The model's value is the sum of the blends, plus `intercept`.

    With several pairs of classes, that sum is first multiplied by `coupling`.
    """

    blends: dict[str, Blend]
    source_weights: dict[str, Floats]  # (vectors, outputs)
    intercept: Floats  # likewise
    scales: Floats  # likewise: values over these are comparable between models
    coupling: Floats | None = None  # (vectors, outputs, outputs)

    def total(self, parts: Iterable[Floats]) -> Floats:
        """From each source's values, of shape (vectors, outputs, people)."""
        values = np.asarray(sum(parts))
        coupled = values if self.coupling is None else self.coupling @ values
        return np.asarray(coupled + self.intercept[..., None])


class SourceSearch:
    """One source's candidates. Whoever lacks the source is not trained on, and gets the value 0."""

    def __init__(
        self,
        decompositions: Decompositions,
        learner: Learner,
        target: Target,
        codes: Integers,
        reference: Booleans,
        one_winner: bool,
    ) -> None:
        self.learner = learner
        self.target = target
        self.codes = codes
        self.present = decompositions.source.present
        self._decompositions, self._reference, self._one_winner = decompositions, reference, one_winner
        self._shape = (len(learner.candidates), len(codes), target.n_outputs)
        self.stands_alone = one_winner and isinstance(target, Classes)
        self._held_out: dict[bytes, Floats] = {}

    def pca(self, train: Booleans) -> Components:
        return self._decompositions.of(train & self.present, self._reference)

    def candidate_values(self, train: Booleans, test: Booleans) -> Floats:
        """Of shape (candidates, vectors, outputs, test people)."""
        train = train & self.present
        if train.sum() < _FEWEST_TO_TRAIN_ON:
            return np.zeros((*self._shape, test.sum()), np.float32)
        if (key := train.tobytes()) not in self._held_out:
            if len(self._held_out) * prod(self._shape) * len(train) > _KEPT_VALUES:
                del self._held_out[next(iter(self._held_out))]
            self._held_out[key] = self.learner.held_out(self.pca(train), self.codes)
        return np.compress(test[~train], self._held_out[key], axis=3)

    def inner_values(self, holdout: Holdout) -> Floats:
        """The candidates' held-out values for the holdout's `inner_people`."""
        return np.concatenate([self.candidate_values(*split) for split in holdout.inner_splits], axis=3)

    def blend(self, holdout: Holdout, inner_values: Floats) -> Blend:
        """Weigh the candidates. The best SVM, if it is to stand alone, stays as it is."""
        has = self.present[holdout.inner_people]
        values = inner_values if has.all() else np.compress(has, inner_values, axis=3)
        codes = self.codes[:, holdout.inner_people[has]]
        if not has.any():
            return Blend(
                np.full(self._shape, 1 / self._shape[0]), np.zeros(self._shape), np.zeros(self._shape[1:])
            )
        if self.stands_alone:
            weights = winner_weights(self.target.score(values, codes), self.target.n_outputs)
            return Blend(weights, weights, np.zeros(self._shape[1:]))
        moments = Moments.of(
            values, self.target.responses(codes), len(holdout.inner), self.learner.balances_merit
        )
        if self._one_winner:
            return standardised(winner_weights(moments.t[..., 0], 1), moments, self.target)
        return standardised(merit_weights(moments, self.learner.priors), moments, self.target)

    def values(self, holdout: Holdout, blend: Blend) -> Floats:
        """The blend's values for the test people, of shape (vectors, outputs, people)."""
        train, test = holdout.train & self.present, holdout.test
        if not self._one_winner or train.sum() < _FEWEST_TO_TRAIN_ON:
            return np.asarray(blend(self.candidate_values(train, test)) * self.present[test])
        values, winners = np.empty((*self._shape[1:], test.sum())), blend.weights[:, :, 0].argmax(axis=0)
        for winner in np.unique(winners):
            rows, learner = winners == winner, self.learner.only(self.learner.candidates[winner])
            found = learner.held_out(self.pca(train), self.codes[rows])[0][..., test[~train]]
            values[rows] = blend.factors[winner, rows, :, None] * found + blend.offset[rows, :, None]
        return np.asarray(values * self.present[test])

    def predictor(self, train: Booleans, blend: Blend) -> Predictor:
        """The blend fitted to the first vector of codes."""
        learner, factors, weights = self.learner, blend.factors[:, 0], blend.weights[:, 0]
        if self._one_winner:
            winner = int(weights[:, 0].argmax())
            learner = learner.only(learner.candidates[winner])
            factors = factors[[winner]]
            weights = weights[[winner]]
        fitted = learner.fit(self.pca(train), self.codes[:1], factors, weights)
        return replace(fitted, offset=fitted.offset + blend.offset[0])


class Search:
    """Each source gets its own model, and their held-out values are combined inside the training folds.

    By default the search is for the sample's own outcomes, with the learner that suits its target.
    """

    def __init__(
        self,
        sample: Sample,
        settings: LearningSettings,
        folds: Folds,
        codes: Integers | None = None,
        learner: Learner | None = None,
    ) -> None:
        self.sample, self.target = sample, sample.target
        self.codes = self.target.codes[None] if codes is None else codes
        self.reference = np.ones(len(sample), bool)
        if settings.controls is not None and isinstance(self.target, Classes):
            self.reference = self.codes[0] == self.target.names.index(settings.controls)
        self._combinations: dict[tuple[bytes, tuple[str, ...]], Combination] = {}
        self.sources = {}
        for name, decompositions in sample.decompositions.items():
            source = decompositions.source
            smallest = int(source.present.mean() * folds.smallest_training_set)
            own = learner or learner_for(
                self.target, settings, most_components(smallest, len(sample.columns), source.shape[1])
            )
            one_winner = settings.selection == "best"
            self.sources[name] = SourceSearch(
                decompositions, own, self.target, self.codes, self.reference, one_winner
            )

    @classmethod
    def in_blocks(
        cls, sample: Sample, settings: LearningSettings, folds: Folds, codes: Integers
    ) -> Iterator["Search"]:
        """Searches that fit in memory. Covariates fitted on controls give each vector its own components."""
        search_for: Callable[[Integers], Search] = partial(cls, sample, settings, folds)
        values_each = search_for(codes).n_candidates * sample.target.n_outputs * len(sample)
        size = max(1, _MOST_VALUES // values_each) if settings.controls is None else 1
        return (search_for(codes[start : start + size]) for start in range(0, len(codes), size))

    @property
    def n_candidates(self) -> int:
        return sum(len(source.learner.candidates) for source in self.sources.values())

    def combination(self, holdout: Holdout, names: Sequence[str] = ()) -> Combination:
        """What the holdout's inner folds decide for the sources of `names`, or for all."""
        if (key := (holdout.inner.tobytes(), tuple(names))) not in self._combinations:
            inner = {name: self.sources[name].inner_values(holdout) for name in names or self.sources}
            self._combinations[key] = self.combine(holdout, inner)
        return self._combinations[key]

    def combine(self, holdout: Holdout, inner: Mapping[str, Floats]) -> Combination:
        """Weigh each source's candidates by its `inner_values`, and then the sources."""
        sources, people = {name: self.sources[name] for name in inner}, holdout.inner_people
        codes = self.codes[:, people]
        blends = {name: each.blend(holdout, inner[name]) for name, each in sources.items()}
        present = np.array([each.present[people] for each in sources.values()])

        def blended() -> Floats:
            return np.array([blends[name](inner[name]) for name in sources]) * present[:, None, None]

        weights: dict[str, Floats] = dict.fromkeys(sources, np.ones((len(codes), self.target.n_outputs)))
        if len(sources) > 1:
            shares = source_blends(blended(), present, self.target, codes, len(holdout.inner))
            for name, share in zip(sources, shares, strict=True):
                blends[name] = blends[name].then(share.factors[0], share.offset)
                weights[name] = share.weights[0]
        scales = np.ones((len(codes), self.target.n_outputs))
        if len(sources) == 1 and all(each.stands_alone for each in sources.values()):
            # Training people's own values would not do: they sit on the margins whatever the candidate.
            scales = np.nan_to_num(Moments.of(blended(), self.target.responses(codes)).sd[0], posinf=1)
            return Combination(blends, weights, np.zeros(scales.shape), scales)

        has_any = present.any(axis=0) if present.any() else np.ones(len(people), bool)

        def total() -> Floats:
            return np.asarray(blended().sum(axis=0)[..., has_any])

        if isinstance(self.target, Classes) and self.target.n_outputs > 1:
            coupling, intercept = couple_pairs(total(), codes[:, has_any], self.target, len(holdout.inner))
            return Combination(blends, weights, intercept, scales, coupling)
        factor, intercept = self.target.units(total, codes[:, has_any])
        return Combination(
            {name: blend.then(factor) for name, blend in blends.items()}, weights, intercept, scales
        )

    def held_out(
        self, holdouts: Sequence[Holdout], names: Sequence[str] = (), scaled: bool = False
    ) -> Floats:
        """Values of shape (vectors, outputs, people), and 0 for whoever none of the holdouts tests."""
        values = np.zeros((len(self.codes), self.target.n_outputs, len(self.sample)))
        for holdout in (each for each in holdouts if each.inner_splits):
            chosen = self.combination(holdout, names)
            parts = (self.sources[name].values(holdout, blend) for name, blend in chosen.blends.items())
            found = chosen.total(parts)
            values[..., holdout.test] = found / chosen.scales[..., None] if scaled else found
        return values
