"""Who is compared with whom in an AUC."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.staging import Risks
from armsclf.stats.delong import Aucs, mean_roc, paired_aucs
from armsclf.stats.folds import comparable_folds


@dataclass(frozen=True, eq=False)
class Ranking:
    """People are compared within `strata` (splits, n): those whom one fit scored, at one site.

    Across folds, a person's own outcome is missing from their fit and present in the other's, which drags an
    AUC below 0.5. Averaging the splits first would not mend that. Scores have the shape of `strata`, and
    leave the prior out.
    """

    events: Booleans
    strata: Integers
    over_folds: bool
    by_comparisons: bool
    inflation: float

    @classmethod
    def of(cls, risks: Risks, events: Booleans) -> "Ranking":
        sites = np.zeros(len(events), np.intp) if risks.sites is None else risks.sites
        held_out, by_comparisons = risks.held_out, risks.sites is not None
        if held_out is None:
            return cls(events, sites[None], False, by_comparisons, risks.inflation)
        splits = np.arange(len(held_out.folds))[:, None]
        pooled = sites * len(splits) + splits
        folded = pooled * (held_out.folds.max(initial=0) + 1) + held_out.folds
        over_folds = bool(len(np.intersect1d(folded[:, events], folded[:, ~events]))) and (
            held_out.is_blind or comparable_folds(held_out.folds[0], events) is not None
        )
        strata = folded if over_folds else pooled
        return cls(events, strata, over_folds, by_comparisons or held_out.is_blind, risks.inflation)

    def aucs(self, scores: Sequence[Floats]) -> Aucs:
        rows, n_splits = np.array([one.ravel() for one in scores]), len(self.strata)
        events = np.tile(self.events, n_splits)
        return paired_aucs(rows, events, self.strata.ravel(), self.inflation, self.by_comparisons, n_splits)

    def roc(self, scores: Floats) -> tuple[Floats, Floats]:
        """False-positive rates and sensitivities of the curve whose area `aucs` gives."""
        events = np.tile(self.events, len(self.strata))
        return mean_roc(scores.ravel(), events, self.strata.ravel(), self.by_comparisons)
