"""The two-by-two table of a test: its rates and its likelihood ratios."""

import math
from dataclasses import astuple, dataclass
from functools import partial

from armsclf.arrays import Booleans
from armsclf.stats.estimates import Estimate, IntervalMethod, Z, mean_of_shares, proportion
from armsclf.stats.records import Record


@dataclass(frozen=True)
class Counts:
    """True and false positives and negatives."""

    tp: int
    fn: int
    fp: int
    tn: int

    @classmethod
    def of(cls, positive: Booleans, events: Booleans) -> "Counts":
        tp, fp = int((positive & events).sum()), int((positive & ~events).sum())
        return cls(tp, int(events.sum()) - tp, fp, int((~events).sum()) - fp)

    @property
    def has_empty_cell(self) -> bool:
        return 0 in astuple(self)


class Rates(Record):
    """The figures of a two-by-two table, with rates as shares."""

    tp: int
    tn: int
    fp: int
    fn: int
    sensitivity: Estimate
    specificity: Estimate
    accuracy: Estimate = Estimate()
    balanced_accuracy: Estimate = Estimate()
    fpr: Estimate = Estimate()
    ppv: Estimate
    npv: Estimate
    lr_positive: Estimate = Estimate()
    lr_negative: Estimate = Estimate()


def accuracy(
    counts: Counts,
    correction: float = 0,
    event_weight: float = 1,
    *,
    method: IntervalMethod = "exact",
    inflation: float = 1,
) -> Rates:
    """Rates with intervals. Only the ratios take the `correction`, and PPV and NPV the weight."""
    tp, fn, fp, tn = astuple(counts)
    share = partial(proportion, method=method, inflation=inflation)
    sensitivity, specificity = share(tp, tp + fn), share(tn, tn + fp)
    # With one outcome only, PPV and NPV are 0 or 1 for any test.
    has_both = sensitivity and specificity
    lr_positive, lr_negative = likelihood_ratios(counts, correction, inflation)
    return Rates(
        **vars(counts),
        sensitivity=sensitivity,
        specificity=specificity,
        accuracy=share(tp + tn, tp + fn + fp + tn),
        balanced_accuracy=mean_of_shares([sensitivity, specificity]),
        fpr=share(fp, tn + fp),
        ppv=share(tp, tp + fp, event_weight) if has_both else Estimate(),
        npv=share(tn, tn + fn, 1 / event_weight) if has_both else Estimate(),
        lr_positive=lr_positive,
        lr_negative=lr_negative,
    )


def likelihood_ratios(
    counts: Counts, correction: float = 0, inflation: float = 1
) -> tuple[Estimate, Estimate]:
    """LR+ and LR− with intervals on the log scale, after adding `correction` to each cell."""
    tp, fn, fp, tn = (
        (cell + correction) / inflation for cell in (counts.tp, counts.fn, counts.fp, counts.tn)
    )
    return _ratio(tp, tp + fn, fp, fp + tn), _ratio(fn, tp + fn, tn, fp + tn)


def _ratio(events: float, all_events: float, others: float, all_others: float) -> Estimate:
    if not (all_events and all_others and events + others):
        return Estimate()
    if not (events and others):
        return Estimate(math.inf if events else 0.0)
    value = events / all_events / (others / all_others)
    spread = math.exp(Z * math.sqrt(1 / events - 1 / all_events + 1 / others - 1 / all_others))
    return Estimate(value, value / spread, value * spread)
