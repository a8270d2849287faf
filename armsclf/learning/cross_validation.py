"""Nested cross-validation of the true outcomes, on every split, and what stands beside it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from armsclf.arrays import Booleans, Floats
from armsclf.learning.candidates import Candidate
from armsclf.learning.fitting import SourceFit, build_model, fit_sources
from armsclf.learning.folds import Folds, deal_splits, final_holdout
from armsclf.learning.model import Model
from armsclf.learning.residuals import Coding
from armsclf.learning.rivals import Rival, learning_curve
from armsclf.learning.sample import Sample
from armsclf.learning.search import Combination, Search
from armsclf.learning.targets import Readout
from armsclf.learning.targets.numbers import Numbers
from armsclf.settings.learning import LearningSettings
from armsclf.threads import one_thread

_SPLITS_OF_THE_LEARNING_CURVE = 5


@dataclass(frozen=True, eq=False)
class Split:
    """One split's held-out results. Values have the shape (outputs, people)."""

    folds: Folds
    values: Floats
    combinations: list[Combination]  # of each outer fold
    inner: dict[str, Floats]  # each source's held-out candidates, which weigh those of the final model
    candidate_values: Floats  # (candidates, outputs, people) of the first source, in the outer folds
    rivals: dict[str, Floats]
    # (folds, outputs, people): scaled values from a cross-validation of each training set
    nested: Floats = field(default_factory=lambda: np.empty(0))
    columns: dict[str, Floats] = field(default_factory=dict)  # of each training set's readout
    curve: list[tuple[float, float]] = field(default_factory=list)

    @property
    def scales(self) -> Floats:
        """Of the model that scored each person."""
        return np.asarray(np.array([each.scales[0] for each in self.combinations])[self.folds.outer].T)

    @property
    def scaled_values(self) -> Floats:
        return self.values / self.scales


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Held-out results, averaged over the splits. A positive decision value means a pair's second class."""

    sample: Sample
    settings: LearningSettings
    splits: list[Split]

    @property
    def folds(self) -> list[Folds]:
        return [split.folds for split in self.splits]

    @cached_property
    def search(self) -> Search:
        return Search(self.sample, self.settings, self.splits[0].folds)

    @cached_property
    def values(self) -> Floats:
        """Of shape (outputs, people)."""
        return _mean(split.values for split in self.splits)

    @property
    def scaled_values(self) -> Floats:
        return self.values / _mean(split.scales for split in self.splits)

    @property
    def columns(self) -> dict[str, Floats]:
        """Probabilities and the like, each calibrated within its training set."""
        return {name: _mean(split.columns[name] for split in self.splits) for name in self.splits[0].columns}

    @property
    def rivals(self) -> dict[str, Floats]:
        return {name: _mean(split.rivals[name] for split in self.splits) for name in self.splits[0].rivals}

    @property
    def statistics(self) -> Floats:
        """What the permutations test: one for each of the target's hypotheses."""
        target = self.sample.target
        hypotheses = target.hypotheses()
        return np.concatenate([each.statistic(self.values[None], target.codes[None]) for each in hypotheses])

    @property
    def candidate_scores(self) -> Floats:
        """Each of the first source's candidates alone. The best of these has seen the test people."""
        target, values = self.sample.target, _mean(split.candidate_values for split in self.splits)
        return np.round(target.score(values[:, None], target.codes[None])[:, 0], 11)

    @cached_property
    def final(self) -> Combination:
        """That of the model trained on everyone."""
        with one_thread():
            return self.search.combine(final_holdout(self.folds), self._inner_values)

    @property
    def _inner_values(self) -> dict[str, Floats]:
        return {
            name: np.concatenate([split.inner[name] for split in self.splits], axis=3)
            for name in self.sample.sources
        }

    @property
    def class_values(self) -> Floats:
        """Each class's mean scaled value in held-out people, of shape (classes, outputs).

        Every fold couples the pairs in its own way, so coupled values are those of the final model's.
        """
        codes, values = self.sample.target.codes, self.scaled_values
        if self.final.coupling is not None:
            people, sources = final_holdout(self.folds).inner_people, self.sample.sources
            parts = (
                self.final.blends[name](inner) * sources[name].present[people]
                for name, inner in self._inner_values.items()
            )
            codes, values = codes[people], self.final.total(parts)[0]
        return np.array([values[:, codes == code].mean(axis=1) for code in np.unique(codes)])

    @property
    def readout(self) -> Readout:
        """That of the final model, from each split's held-out values on its scale."""
        held_out = np.array([split.scaled_values for split in self.splits]) * self.final.scales.T
        return self.sample.target.readout(held_out)

    @property
    def learning_curve(self) -> Floats:
        """Of shape (splits, sizes, 2): the training sets' mean size, and the measure."""
        return np.array([split.curve for split in self.splits if split.curve])

    @cached_property
    def fits(self) -> dict[str, SourceFit]:
        """Each source's part of the final model."""
        return fit_sources(self.search, np.ones(len(self.sample), bool), self.final)

    def model(self) -> Model:
        return build_model(self.search, self.fits, self.final, self.readout)

    def heaviest(self, combination: Combination) -> tuple[str, Candidate]:
        """The source with the most weight, and its candidate with the most."""
        name = max(combination.blends, key=lambda name: combination.source_weights[name].mean())
        weights = combination.blends[name].weights.mean(axis=(1, 2))
        return name, self.search.sources[name].learner.candidates[int(weights.argmax())]

    @property
    def unseen_levels(self) -> Booleans:
        """Whose site or other level had no effect fitted in one of their training sets."""
        sample, unseen = self.sample, np.zeros(len(self.sample), bool)
        for holdout in (holdout for folds in self.folds for holdout in folds.holdouts):
            coding = Coding.fit(sample.columns, holdout.train & self.search.reference)
            for flags in coding.unseen(sample.columns, len(sample)).values():
                unseen |= flags & holdout.test
        return unseen


@dataclass(frozen=True, eq=False)
class Extras:
    """What to work out beside the held-out values. `rivals` are validated on the same folds.

    A rival's value is NaN for whoever has none of its sources.
    """

    calibration: bool = True
    learning_curve: bool = False
    rivals: Mapping[str, Rival] = field(default_factory=dict)


SplitMap = Callable[[Callable[[Folds], Split], list[Folds]], Iterable[Split]]


def cross_validate(
    sample: Sample, settings: LearningSettings, extras: Extras | None = None, map_splits: SplitMap = map
) -> CrossValidation:
    """`map_splits` may spread the splits over processes."""
    splits = deal_splits(len(sample), settings, sample.sites, sample.families)
    validate = partial(_validate, sample.portable(), settings, extras or Extras())
    return CrossValidation(sample, settings, list(map_splits(validate, splits)))


def _validate(sample: Sample, settings: LearningSettings, extras: Extras, folds: Folds) -> Split:
    with one_thread():
        search = Search(sample, settings, folds)
        values, rivals = _held_out(search, settings, folds, extras.rivals)
        combinations = [search.combination(holdout) for holdout in folds.holdouts]
        inner = {name: each.inner_values(final_holdout([folds])) for name, each in search.sources.items()}
        split = Split(folds, values, combinations, inner, _candidate_values(search, folds), rivals)
        if extras.calibration and isinstance(sample.target, Numbers):
            # The age gap's line takes the other folds' values: nested models are smaller, and err otherwise.
            others = np.array([split.scaled_values] * len(folds.holdouts))
            split = replace(split, columns=_calibrated_columns(sample, split, others))
        elif extras.calibration:
            nested = np.vstack(
                [search.held_out(folds.nested(holdout), scaled=True) for holdout in folds.holdouts]
            )
            split = replace(split, nested=nested, columns=_calibrated_columns(sample, split, nested))
        if extras.learning_curve and folds.repeat < _SPLITS_OF_THE_LEARNING_CURVE:
            split = replace(split, curve=learning_curve(search, folds, values))
    return split


def _held_out(
    search: Search, settings: LearningSettings, folds: Folds, rivals: Mapping[str, Rival]
) -> tuple[Floats, dict[str, Floats]]:
    """The model's values and its rivals', fold by fold, while the components that they share are at hand."""
    searches = {name: rival.search(search, settings, folds) for name, rival in rivals.items()}
    values = np.zeros((search.target.n_outputs, len(search.sample)))
    of_rivals: dict[str, Floats] = {name: np.zeros(values.shape) for name in rivals}
    for holdout in folds.holdouts:
        values += search.held_out([holdout])[0]
        for name, rival in rivals.items():
            of_rivals[name] += searches[name].held_out([holdout], rival.sources)[0]
    for name, rival in rivals.items():
        of_rivals[name][:, ~rival.can_score(search.sample)] = np.nan
    return values, of_rivals


def _calibrated_columns(sample: Sample, split: Split, nested: Floats) -> dict[str, Floats]:
    target, values, columns = sample.target, split.values, dict[str, Floats]()
    for holdout, own, combination in zip(split.folds.holdouts, nested, split.combinations, strict=True):
        readout = target.take(holdout.train).readout((own[:, holdout.train] * combination.scales.T)[None])
        for name, column in readout.columns(values[:, holdout.test], target.take(holdout.test)).items():
            columns.setdefault(name, np.empty(len(sample)))[holdout.test] = column
    return columns


def _candidate_values(search: Search, folds: Folds) -> Floats:
    source = next(iter(search.sources.values()))
    parts = [source.candidate_values(holdout.train, holdout.test)[:, 0] for holdout in folds.holdouts]
    return np.concatenate(parts, axis=2)[..., np.argsort(np.argsort(folds.outer, kind="stable"))]


def _mean(arrays: Iterable[Floats]) -> Floats:
    """Summed in order, as the permutations sum them."""
    parts = list(arrays)
    return np.asarray(sum(parts) / len(parts))
