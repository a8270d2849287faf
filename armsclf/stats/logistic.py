"""Logistic regression beside a fixed offset, which scikit-learn's does not take. Both outcomes must occur."""

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from armsclf.arrays import Booleans, Floats
from armsclf.stats.roc import has_both

_MOST_STEPS = 100
# A Hessian of more multiplications than this costs more than conjugate gradients do.
_MOST_FOR_A_HESSIAN = 500_000
# In log likelihood, before the last step, which squares the error. Choosing a penalty needs less precision.
_TOLERANCE, _ROUGH = 1e-9, 0.1


def fit_intercept(log_odds: Floats, events: Booleans, weights: Floats | None = None) -> float:
    """The shift after which the mean probability is the event rate."""
    counted = np.ones(len(events)) if weights is None else weights
    reach = np.abs(log_odds).max() + 30
    return float(brentq(lambda shift: counted @ (expit(log_odds + shift) - events), -reach, reach))


def fit_line(log_odds: Floats, events: Booleans, weights: Floats) -> Floats:
    """The likeliest intercept and slope. The outcomes must overlap in `log_odds`."""
    design, zeros = np.column_stack([np.ones(len(events)), log_odds]), np.zeros(2)
    return _newton(design, events, np.zeros(len(events)), zeros, zeros, _TOLERANCE, weights)


def ridge_path(
    columns: Floats, events: Booleans, offset: Floats, sds: Floats, tolerance: float = _TOLERANCE
) -> tuple[Floats, Floats]:
    """Free intercepts (sds,), and the likeliest slopes (sds, columns) under a normal prior with each SD.

    Each fit starts from the last, so the smallest SD should come first.
    """
    design = np.column_stack([np.ones(len(events)), columns])
    path = np.zeros((len(sds) + 1, design.shape[1]))
    for step, sd in enumerate(sds):
        penalties = np.append(0, np.full(columns.shape[1], sd**-2))
        path[step + 1] = _newton(design, events, offset, penalties, path[step], tolerance)
    return path[1:, 0], path[1:, 1:]


def held_out_losses(
    columns: Floats, events: Booleans, offset: Floats, sds: Floats, tested: Booleans
) -> Floats:
    """For each SD, the summed log loss of the `tested` under the others' fit. 0 if those lack an outcome."""
    if not has_both(events[~tested]):
        return np.zeros(len(sds))
    intercepts, slopes = ridge_path(columns[~tested], events[~tested], offset[~tested], sds, _ROUGH)
    return _summed_log_loss(intercepts[:, None] + slopes @ columns[tested].T + offset[tested], events[tested])


def _summed_log_loss(log_odds: Floats, events: Booleans, weights: Floats | float = 1) -> Floats:
    """Over the people, who are the last axis."""
    return np.asarray((weights * np.logaddexp(0, np.where(events, -log_odds, log_odds))).sum(axis=-1))


def _newton(
    design: Floats,
    events: Booleans,
    offset: Floats,
    penalties: Floats,
    start: Floats,
    tolerance: float,
    weights: Floats | float = 1,
) -> Floats:
    def loss_at(trial: Floats) -> float:
        return float(_summed_log_loss(offset + design @ trial, events, weights) + penalties @ trial**2 / 2)

    fitted, loss = start, loss_at(start)
    for _ in range(_MOST_STEPS):
        probability = expit(offset + design @ fitted)
        ascent = (weights * (events - probability)) @ design - penalties * fitted
        step = _step(design, weights * probability * (1 - probability) + 1e-12, penalties, ascent)
        if step @ ascent < tolerance:
            return np.asarray(fitted + step)
        while (lower := loss_at(fitted + step)) > loss + _TOLERANCE:
            step /= 2
        fitted, loss = fitted + step, lower
    return fitted


def _step(design: Floats, variances: Floats, penalties: Floats, ascent: Floats) -> Floats:
    if design.size * len(ascent) <= _MOST_FOR_A_HESSIAN:
        weighted = design * np.sqrt(variances)[:, None]
        return np.linalg.solve(weighted.T @ weighted + np.diag(penalties), ascent)

    def times_hessian(vector: Floats) -> Floats:
        return (variances * (design @ vector)) @ design + penalties * vector

    return np.asarray(
        cg(LinearOperator((len(ascent),) * 2, times_hessian, dtype=float), ascent, rtol=1e-2)[0]
    )
