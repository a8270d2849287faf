"""Ridge logistic regression on the same folds: the yardstick for the odds-form model."""

import numpy as np
from scipy.special import logit

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.odds.candidates import RiskSample
from armsclf.odds.fitting import inner_folds
from armsclf.odds.folds import Splits
from armsclf.odds.imaging import Scans
from armsclf.odds.staging import Risks
from armsclf.settings.risk import OddsSettings
from armsclf.stats.roc import has_both
from armsclf.stats.standardising import mean_and_sd, standardise

_INVERSE_PENALTIES = (0.001, 0.01, 0.1, 1.0, 10.0)


def ridge_risks(
    sample: RiskSample, settings: OddsSettings, splits: Splits, scans: Scans | None = None
) -> Risks:
    """Held-out risks from all candidates, uncut and unscreened. Inner folds choose the penalty."""
    prior, log_ratios = np.empty((2, len(sample.events)))
    for fold, trained, tested in splits:
        columns = [candidate.values for candidate in sample.candidates]
        if scans:
            columns.append(np.where(tested, scans.values, scans.calibration[fold]))
        values, training = np.column_stack(columns), sample.take(trained)
        best = _best_penalty(values[trained], training.events, inner_folds(training, settings.seed))
        (log_odds,) = _log_odds(values[trained], training.events, values[tested], (best,))
        prior[tested] = settings.prior or training.risk
        log_ratios[tested] = log_odds - logit(training.events.mean())
    bounds = settings.low_risk, settings.high_risk
    return Risks(
        ("ridge",),
        prior,
        log_ratios[:, None],
        *bounds,
        splits.folds,
        sample.families,
        event_weight=sample.event_weight,
    )


def _best_penalty(values: Floats, events: Booleans, folds: Integers) -> float:
    losses = np.zeros(len(_INVERSE_PENALTIES))
    for fold in np.unique(folds):
        tested = folds == fold
        if has_both(events[~tested]):
            log_odds = _log_odds(values[~tested], events[~tested], values[tested], _INVERSE_PENALTIES)
            losses += np.logaddexp(0, np.where(events[tested], -log_odds, log_odds)).sum(axis=1)
    return _INVERSE_PENALTIES[int(losses.argmin())]


def _log_odds(training: Floats, events: Booleans, tested: Floats, penalties: tuple[float, ...]) -> Floats:
    """Of shape (penalties, tested people). A missing value counts as the training mean."""
    from sklearn.linear_model import LogisticRegression

    moments = mean_and_sd(training)
    training, tested = standardise(training, moments), standardise(tested, moments)
    regression = LogisticRegression(warm_start=True, max_iter=1000)
    # Equal weights do what C does, whose name differs between releases of scikit-learn.
    fits = (regression.fit(training, events, sample_weight=np.full(len(events), c)) for c in penalties)
    return np.array([fit.decision_function(tested) for fit in fits])
