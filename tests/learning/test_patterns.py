import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from armsclf.arrays import Volume
from armsclf.learning.patterns import cluster_table
from armsclf.learning.svm.learner import support_vector_difference


def test_each_support_vector_is_paired_with_its_nearest_opponent():
    first, second = np.array([[0.0, 0], [10, 0]]), np.array([[1.0, 0], [10, 2], [10, 5]])
    by_hand = np.mean([[-1, 0], [0, -2], [-1, 0], [0, -2], [0, -5]], axis=0)
    np.testing.assert_allclose(support_vector_difference(first, second), by_hand)


@given(st.integers(0, 10_000), st.integers(1, 9), st.integers(1, 9))
def test_swapping_the_classes_negates_the_difference(seed, m, n):
    first, second = np.split(np.random.default_rng(seed).normal(size=(m + n, 3)), [m])
    np.testing.assert_allclose(
        support_vector_difference(first, second), -support_vector_difference(second, first)
    )


def test_clusters_are_listed_by_their_peak_in_millimetres():
    data, affine = np.zeros((20, 20, 20)), np.diag([-2.0, 2, 2, 1])
    data[2:6, 2:6, 2:6], data[3, 4, 5] = 0.6, 0.8
    data[10:15, 10:15, 10:15], data[11, 12, 13] = -0.7, -1
    data[18, 18, 18] = 0.9  # too small to be a cluster
    table = cluster_table(Volume(data, affine), Volume(np.full(data.shape, 0.8), affine))
    assert table[["sign", "size_ml", "peak", "x", "y", "z", "consistency"]].to_numpy().tolist() == [
        ["more", 1.0, -1.0, -22, 24, 26, 0.8],
        ["less", 0.512, 0.8, -6, 8, 10, 0.8],
    ]
