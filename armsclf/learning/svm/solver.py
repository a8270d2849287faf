"""Sequential minimal optimisation for many small SVMs that share one kernel matrix.

This is LIBSVM's method (Fan, Chen and Lin 2005) in terms of the signed coefficients b = y * alpha, whose
errors are y - K b. A step moves weight to the person with the largest error from the partner who gains most.
Each step waits on the one before, so a team of problems steps in turn and the CPU overlaps their work.
No problem's arithmetic depends on its team.
"""

from math import ceil, prod

import numpy as np

from armsclf.arrays import Floats, Integers
from armsclf.compiled import exact_kernel
from armsclf.learning.svm.lanes import (
    LANES,
    count_from,
    largest,
    load,
    ranked,
    smallest,
    spread,
    store,
    where,
)

_TEAM = 32
_OVERSHOOT = np.float32(1.15)  # steps a little past each minimum converge sooner
_MOST_STEPS = 10_000_000
_ZERO = np.float32(0)
_FLAT = np.float32(1e-6)  # the curvature between two identical people
# A coefficient this near its bound, as a share of C, is at it. Otherwise rounding would decide the intercept.
_AT_BOUND = np.float32(1e-5)
# Beyond every rank, with position 0 in their low bits.
_LAST, _FIRST = -(2**31), 2**31 - 2**16


def padded(length: int) -> int:
    return ceil(length / LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Float32 zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(prod(shape) + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + prod(shape)].reshape(shape)


@exact_kernel
def _add_expansion(
    kernel: Floats, offset: int, coefficients: Floats, sign: np.float32, totals: Floats
) -> None:
    """totals += sign * coefficients @ kernel[:, offset:], summed in a fixed order."""
    for problem in range(len(coefficients)):
        for column in range(0, totals.shape[1], LANES):
            total = spread(_ZERO)
            for row in range(len(kernel)):
                total = total + spread(coefficients[problem, row]) * load(kernel, row, offset + column)
            store(totals, problem, column, load(totals, problem, column) + spread(sign) * total)


@exact_kernel
def _measure_reach(kernel: Floats, reach: Floats) -> None:
    """reach[i, j] is the step between two people for each unit by which their errors differ."""
    diagonal = len(reach) - 1  # a spare row
    for i in range(len(kernel)):
        reach[diagonal, i] = kernel[i, i]
    for i in range(len(kernel)):
        for column in range(0, reach.shape[1], LANES):
            shared = load(kernel, i, column)
            curvature = spread(kernel[i, i]) + load(reach, diagonal, column) - (shared + shared)
            curvature = where(curvature < spread(_FLAT), spread(_FLAT), curvature)
            store(reach, i, column, spread(_OVERSHOOT) / curvature)


@exact_kernel
def _optimise(
    kernel: Floats,
    reach: Floats,
    team: Floats,
    slack: np.float32,
    tolerance: np.float32,
    active: Integers,
    coefficients: Floats,
    intercepts: Floats,
) -> None:
    """Step the `active` problems of a team until their errors agree within `tolerance`.

    `team` holds each problem's errors, and its upper and lower bounds drawn in by `slack`.
    """
    errors, upper, lower = team[0], team[1], team[2]
    width = coefficients.shape[1]
    mask = LANES - 1
    while mask < width - 1:
        mask = 2 * mask + 1
    # Unsigned indices spare numba's test for negative ones.
    rising, falling = np.zeros(_TEAM, np.uint32), np.zeros(_TEAM, np.uint32)
    steps = np.zeros(_TEAM, np.float32)
    n_active = len(active)

    for _ in range(_MOST_STEPS):
        for slot in range(n_active):  # take the step, and find the extreme errors that remain
            p = active[slot]
            i, j, step, mid = rising[p], falling[p], spread(steps[p]), spread(intercepts[p])
            high, low = spread(_LAST), spread(_FIRST)
            for column in range(0, width, LANES):
                people = count_from(column)
                b = load(coefficients, p, column)
                error = load(errors, p, column) - step * (load(kernel, i, column) - load(kernel, j, column))
                store(errors, p, column, error)
                # Errors converge on the intercept; measured from it, they keep their precision in a rank.
                rank = ranked(error - mid, people, mask)
                high = where(b < load(upper, p, column), where(high < rank, rank, high), high)
                low = where(load(lower, p, column) < b, where(rank < low, rank, low), low)
            rising[p], falling[p] = largest(high) & mask, smallest(low) & mask

        unfinished = 0
        for slot in range(n_active):
            p = active[slot]
            highest, lowest = errors[p, rising[p]], errors[p, falling[p]]
            intercepts[p] = (highest + lowest) * np.float32(0.5)
            active[np.uint32(unfinished)] = p
            unfinished += highest - lowest > tolerance
        n_active = unfinished
        if n_active == 0:
            return

        for slot in range(n_active):  # choose the partner
            p = active[slot]
            i = rising[p]
            best, top = spread(_LAST), spread(errors[p, i])
            for column in range(0, width, LANES):
                gap = top - load(errors, p, column)
                gain = where(spread(_ZERO) < gap, gap * gap * load(reach, i, column), spread(_ZERO))
                rank = ranked(gain, count_from(column), mask)
                can_fall = load(lower, p, column) < load(coefficients, p, column)
                best = where(can_fall, where(best < rank, rank, best), best)
            falling[p] = largest(best) & mask

        for slot in range(n_active):
            p = active[slot]
            i, j = rising[p], falling[p]
            room = min(upper[p, i] + slack - coefficients[p, i], coefficients[p, j] - (lower[p, j] - slack))
            steps[p] = min((errors[p, i] - errors[p, j]) * reach[i, j], room)
            coefficients[p, i] += steps[p]
            coefficients[p, j] -= steps[p]


@exact_kernel
def solve(
    kernel: Floats,
    weights: Floats,
    costs: Floats,
    tolerance: np.float32,
    coefficients: Floats,
    intercepts: Floats,
    values: Floats,
    work: tuple[Floats, Floats],
) -> None:
    """Fit an SVM for every row of `weights` and every C in `costs`, in place. All is C-ordered float32.

    With w the number of training people and r the number of others, both padded:

    kernel        (training people, w + r)
    weights       (problems, w): each person's weight, signed by class; 0 leaves the person out
    costs         ascending
    coefficients  (costs, problems, w): zeros, or a solution for another kernel to start from
    intercepts    (costs, problems)
    values        (costs, problems, r): receives the other people's decision values
    work          from `workspace`
    """
    n_problems, width = weights.shape
    team, reach = work
    errors, upper, lower = team[0], team[1], team[2]
    _measure_reach(kernel, reach)
    zero, one = spread(_ZERO), spread(np.float32(1))
    active = np.zeros(_TEAM, np.uint32)

    for first in range(0, n_problems, _TEAM):
        last = min(first + _TEAM, n_problems)
        unbounded = np.zeros(_TEAM, np.bool_)
        for c in range(len(costs)):
            b, slack = coefficients[c, first:last], _AT_BOUND * costs[c]
            n_active = 0
            for p in range(last - first):
                if unbounded[p]:  # a solution that touches no bound serves every larger C
                    for column in range(0, width, LANES):
                        store(b, p, column, load(coefficients[c - 1], first + p, column))
                    intercepts[c, first + p] = intercepts[c - 1, first + p]
                    continue
                for column in range(0, width, LANES):
                    bound = load(weights, first + p, column) * spread(costs[c])
                    store(errors, p, column, where(zero < bound, one, where(bound < zero, zero - one, zero)))
                    store(upper, p, column, where(zero < bound, bound, zero) - spread(slack))
                    store(lower, p, column, where(bound < zero, bound, zero) + spread(slack))
                active[n_active] = p
                n_active += 1

            if n_active:
                _add_expansion(kernel, 0, b, np.float32(-1), errors)
                _optimise(kernel, reach, team, slack, tolerance, active[:n_active], b, intercepts[c, first:])

            team_values = values[c, first:last]
            for p in range(last - first):
                if not unbounded[p]:
                    touching = spread(0)
                    for column in range(0, width, LANES):
                        signed = load(b, p, column)
                        limit = where(zero < signed, load(upper, p, column), load(lower, p, column))
                        beyond = where(zero < signed * (signed - limit), spread(1), spread(0))
                        touching = where(touching < beyond, beyond, touching)
                    unbounded[p] = largest(touching) == 0
                for column in range(0, values.shape[2], LANES):
                    store(team_values, p, column, spread(intercepts[c, first + p]))
            _add_expansion(kernel, width, b, np.float32(1), team_values)


def workspace(width: int) -> tuple[Floats, Floats]:
    return aligned_zeros(3, _TEAM, width), aligned_zeros(width + 1, width)
