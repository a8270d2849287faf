"""Ridge logistic regression on the same folds: the yardstick for the odds-form model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.candidates import RiskSample
from armsclf.odds.folds import Split, inner_folds
from armsclf.odds.staging import Risks
from armsclf.odds.validation import mean_risks
from armsclf.settings.risk import OddsSettings
from armsclf.stats.logistic import held_out_losses
from armsclf.stats.roc import has_both
from armsclf.stats.standardising import mean_and_sd, standardise

_INVERSE_PENALTIES = (0.001, 0.01, 0.1, 1.0, 10.0)


def ridge_risks(sample: RiskSample, settings: OddsSettings, splits: Sequence[Split]) -> Risks:
    """Held-out risks from all candidates, uncut and unscreened. Inner folds choose the penalty."""
    prior, log_ratios = np.zeros((2, len(splits), len(sample.events)))
    columns = [one.values if one.is_ordered else one.indicators(one.values) for one in sample.candidates]
    for index, split in enumerate(splits):
        for trained, tested, scans in split:
            extra = [] if scans is None else [_unless_reversed(scans, sample.events, trained)]
            values = np.column_stack([*columns, *extra])
            training = sample.take(trained)
            prior[index, tested] = settings.prior or training.risk
            if has_both(training.events):
                best = _best_penalty(values[trained], training.events, inner_folds(training, settings.seed))
                log_odds = _log_odds(values[trained], training.events, values[tested], best)
                log_ratios[index, tested] = log_odds - logit(training.events.mean())
    everyone = np.ones((len(sample.events), 1), dtype=bool)
    return mean_risks(("ridge",), prior, log_ratios[..., None], everyone, sample, settings, splits)


def _unless_reversed(scans: Floats, events: Booleans, trained: Booleans) -> Floats:
    """Held-out values can point the wrong way, as in matched groups. A negative slope would use that."""
    known = trained & ~np.isnan(scans)
    is_reversed = has_both(events[known]) and scans[known & events].mean() < scans[known & ~events].mean()
    return np.zeros(len(scans)) if is_reversed else scans


def _best_penalty(values: Floats, events: Booleans, folds: Integers) -> float:
    sds, losses = np.sqrt(_INVERSE_PENALTIES), np.zeros(len(_INVERSE_PENALTIES))
    for tested in (folds == fold for fold in np.unique(folds)):
        scores = standardise(values, mean_and_sd(values[~tested]))
        losses += held_out_losses(scores, events, np.zeros(len(events)), sds, tested)
    return _INVERSE_PENALTIES[int(losses.argmin())]


def _log_odds(training: Floats, events: Booleans, tested: Floats, inverse_penalty: float) -> Floats:
    """A missing value counts as the training mean."""
    from sklearn.linear_model import LogisticRegression

    moments = mean_and_sd(training)
    # Equal weights do what C does, whose name differs between releases of scikit-learn.
    weights = np.full(len(events), inverse_penalty)
    fit = LogisticRegression(max_iter=1000).fit(standardise(training, moments), events, weights)
    return np.asarray(fit.decision_function(standardise(tested, moments)))
