from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.learning.candidates import Candidate
from armsclf.learning.svm.grid import COSTS, GAMMAS, SvmGrid
from armsclf.learning.svm.learner import FIT_TOLERANCE, Svm
from armsclf.learning.targets.classes import Classes, decide
from tests.learning.samples import plain_classes, plain_values


def problem(seed, sizes, dimensions=6, n_test=7):
    rng = np.random.default_rng(seed)
    labels = np.append(rng.permutation(np.repeat(np.arange(len(sizes)), sizes)), np.zeros(n_test, int))
    train = np.arange(len(labels)) < sum(sizes)
    scores = rng.normal(size=(len(labels), dimensions)) + labels[:, None] / 2
    return scores - scores[train].mean(axis=0), labels, train


def solved(scores, labels, train, grid, n_classes):
    pca = SimpleNamespace(train=train, scores=scores, variances=np.ones(scores.shape[1]), remainders=0)
    learner = Svm((grid,), Classes(labels[0], "ABCD"[:n_classes]), FIT_TOLERANCE)
    return learner.held_out(pca, labels)


def grid_of(candidate):
    return SvmGrid((candidate.components,), (candidate.gamma,), (candidate.c,))


@given(
    seed=st.integers(0, 1000),
    sizes=st.lists(st.integers(1, 40), min_size=2, max_size=4),
    dimensions=st.integers(1, 30),
    gamma=st.sampled_from([None, *GAMMAS]),
    c=st.sampled_from(COSTS),
)
def test_decision_values_match_svc(seed, sizes, dimensions, gamma, c):
    scores, labels, train = problem(seed, sizes, dimensions)
    candidate = Candidate(dimensions, gamma, c)
    values = solved(scores, labels[None], train, grid_of(candidate), len(sizes))[0, 0]
    np.testing.assert_allclose(values.T, plain_values(scores, labels, train, candidate)[~train], atol=2e-3)


def test_warm_starts_reach_the_solutions_of_svc():
    scores, labels, train = problem(1, (14, 9, 19), dimensions=30)
    grid = SvmGrid((1, 2, 3, 10, 30), GAMMAS, COSTS)
    values = solved(scores, labels[None], train, grid, 3).reshape(-1, 3, 7)
    for found, candidate in zip(values, grid.candidates, strict=True):
        expected = plain_values(scores[:, : candidate.components], labels, train, candidate)[~train]
        np.testing.assert_allclose(found.T, expected, atol=2e-3)


def test_a_large_training_set_matches_svc():
    scores, labels, train = problem(2, (700, 500), dimensions=20)
    candidate = Candidate(20, 2.0, 4.0)
    values = solved(scores, labels[None], train, grid_of(candidate), 2)[0, 0]
    np.testing.assert_allclose(values.T, plain_values(scores, labels, train, candidate)[~train], atol=1e-3)


def test_identical_people_of_both_classes_match_svc():
    scores, labels, train = problem(3, (20, 13), dimensions=2)
    scores = np.sign(scores) - np.sign(scores[train]).mean(axis=0)
    candidate = Candidate(2, 0.5, 4.0)
    values = solved(scores, labels[None], train, grid_of(candidate), 2)[0, 0]
    np.testing.assert_allclose(values.T, plain_values(scores, labels, train, candidate)[~train], atol=1e-3)


def test_a_label_vector_gives_the_same_bits_in_any_block():
    scores, labels, train = problem(4, (10, 12, 14))
    block = np.random.default_rng(0).permuted(np.tile(labels, (23, 1)), axis=1)
    grid = SvmGrid((1, 3, 6), GAMMAS, COSTS)
    together = solved(scores, block, train, grid, 3)
    alone = np.concatenate([solved(scores, row[None], train, grid, 3) for row in block], axis=1)
    np.testing.assert_array_equal(together, alone)


def test_a_pair_that_lacks_a_class_abstains():
    scores, labels, train = problem(5, (10, 10))
    values = solved(scores, labels[None], train, SvmGrid((6,), (0.5,), COSTS), 3)
    assert values[..., 0, :].all()
    assert not values[..., 1:, :].any()


@pytest.mark.parametrize(("rule", "winner"), [("largest", 1), ("vote", 0)])
def test_the_widest_win_beats_two_narrow_ones_only_by_the_papers_rule(rule, winner):
    a_beats_b, a_beats_c, b_beats_c = -0.4, -0.4, -0.7
    assert decide(np.array([[a_beats_b], [a_beats_c], [b_beats_c]]), 3, rule) == [winner]


def test_a_tied_vote_goes_to_the_widest_margins():
    a_beats_b, c_beats_a, b_beats_c = -0.2, 0.9, -0.1
    assert decide(np.array([[a_beats_b], [c_beats_a], [b_beats_c]]), 3, "vote") == [2]


@given(st.integers(0, 1000), st.integers(2, 6))
def test_the_largest_absolute_value_decides(seed, n_classes):
    values = np.random.default_rng(seed).normal(size=(20, n_classes * (n_classes - 1) // 2))
    np.testing.assert_array_equal(decide(values.T, n_classes, "largest"), plain_classes(values, n_classes))
