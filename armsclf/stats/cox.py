"""Cox's proportional hazards with a ridge penalty, and Breslow's treatment of tied times."""

import numpy as np

from armsclf.arrays import Booleans, Floats, Integers
from armsclf.compiled import kernel

_MOST_STEPS = 2000
_LARGEST_STEP = 1.0  # in anyone's log hazard; within it, Newton's step along a line is safe


def fit_cox(columns: Floats, times: Floats, events: Booleans, penalty: float) -> Floats:
    """The coefficients that maximise the log partial likelihood less penalty / 2 × their squared length."""
    centred = np.ascontiguousarray((columns - columns.mean(axis=0)).T)
    return np.asarray(cox_paths(centred, times[None], events[None], np.array([penalty], float), 1e-14)[0, 0])


def cumulative_hazard(times: Floats, events: Booleans, log_hazards: Floats, until: Floats) -> Floats:
    """Breslow's baseline, for a log hazard of 0, at each of the times `until`."""
    distinct, moment = np.unique(times, return_inverse=True)
    at_risk = np.bincount(moment, np.exp(log_hazards))[::-1].cumsum()[::-1]
    steps = np.append(0, (np.bincount(moment, events) / at_risk).cumsum())
    return np.asarray(steps[np.searchsorted(distinct, until, side="right")])


@kernel
def _risk_sets(times: Floats, events: Booleans) -> tuple[Integers, Floats]:
    """People from the latest time to the earliest, and at the last of each time its number of events."""
    order = np.argsort(-times)
    happened, count = np.zeros(len(times)), 0
    for place, person in enumerate(order):
        count += events[person]
        if place + 1 == len(order) or times[order[place + 1]] < times[person]:
            happened[place], count = count, 0
    return order, happened


@kernel
def _expect_events(
    hazards: Floats, order: Integers, happened: Floats, at_risk: Floats, expected: Floats
) -> None:
    """Fill in the summed hazards at each place of `order`, and each person's expected number of events."""
    total = 0.0
    for place, person in enumerate(order):
        total += hazards[person]
        at_risk[place] = total
    total = 0.0
    for place in range(len(order) - 1, -1, -1):
        total += happened[place] / at_risk[place]
        expected[order[place]] = total * hazards[order[place]]


@kernel
def martingale_residuals(times: Floats, events: Booleans) -> Floats:
    """Events less those expected if everyone had the same hazard. All have the shape (vectors, people)."""
    expected, ones, at_risk = np.empty(times.shape), np.ones(times.shape[1]), np.empty(times.shape[1])
    for vector in range(len(times)):
        order, happened = _risk_sets(times[vector], events[vector])
        _expect_events(ones, order, happened, at_risk, expected[vector])
    return np.asarray(events - expected)


@kernel
def _curvature(
    change: Floats, hazards: Floats, expected: Floats, order: Integers, happened: Floats, at_risk: Floats
) -> float:
    """Minus the log partial likelihood's second derivative along a `change` of the log hazards."""
    curvature = weighted = 0.0
    for place, person in enumerate(order):
        weighted += hazards[person] * change[person]
        curvature += (
            expected[person] * change[person] ** 2 - happened[place] * (weighted / at_risk[place]) ** 2
        )
    return curvature


@kernel
def cox_paths(
    columns: Floats, times: Floats, events: Booleans, penalties: Floats, tolerance: float
) -> Floats:
    """Coefficients of shape (penalties, vectors, columns), by preconditioned conjugate gradients.

    `columns` (columns, people) are centred, and converge fastest if they are orthogonal. `times` and `events`
    are (vectors, people). Each penalty starts from the last one's solution, so the largest should come first.
    """
    n_columns, n_people = columns.shape
    variances = (columns**2).sum(axis=1) / n_people
    found = np.zeros((len(penalties), len(times), n_columns))
    hazards, expected, at_risk, change, surplus = np.empty((5, n_people))
    gradient, earlier, direction, reach = np.zeros((4, n_columns))
    for vector in range(len(times)):
        order, happened = _risk_sets(times[vector], events[vector])
        beta, n_events = np.zeros(n_columns), happened.sum()
        hazards[:] = 1
        for index, penalty in enumerate(penalties):
            for column in range(n_columns):
                reach[column] = 1 / (penalty + n_events * variances[column])
            last_size = 0.0
            for _ in range(_MOST_STEPS):
                _expect_events(hazards, order, happened, at_risk, expected)
                for person in range(n_people):
                    surplus[person] = events[vector, person] - expected[person]
                size = overlap = 0.0
                for column in range(n_columns):
                    slope = -penalty * beta[column]
                    for person in range(n_people):
                        slope += columns[column, person] * surplus[person]
                    earlier[column], gradient[column] = gradient[column], slope
                    size += slope * slope * reach[column]
                    overlap += slope * earlier[column] * reach[column]
                if size <= tolerance:
                    break

                memory = max(0.0, (size - overlap) / last_size) if last_size else 0.0  # Polak and Ribière's
                last_size = size
                change[:] = 0
                ascent = length = 0.0
                for column in range(n_columns):
                    along = direction[column] = gradient[column] * reach[column] + memory * direction[column]
                    ascent += along * gradient[column]
                    length += along * along
                    for person in range(n_people):
                        change[person] += along * columns[column, person]
                step = ascent / (
                    penalty * length + _curvature(change, hazards, expected, order, happened, at_risk)
                )
                furthest = 0.0
                for person in range(n_people):
                    furthest = max(furthest, abs(step * change[person]))
                step /= max(1.0, furthest / _LARGEST_STEP)
                for column in range(n_columns):
                    beta[column] += step * direction[column]
                for person in range(n_people):
                    hazards[person] *= np.exp(step * change[person])
            found[index, vector] = beta
    return found
