import numpy as np
import pytest
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from sktime_bel.kernels import clusters, neighbours


def test_weighted_k_means_is_scipy_s_on_repeated_rows():
    rng = np.random.default_rng(0)
    u, counts = rng.normal(size=(90, 3)), rng.integers(1, 5, 90)
    centres = u[:5].copy()
    expected = kmeans2(u.repeat(counts, axis=0), centres, iter=3, minit="matrix")[0]
    clusters.refine(u, counts / counts.sum(), centres, 3)
    np.testing.assert_allclose(centres, expected)


def test_the_earlier_centre_wins_a_tie_and_an_empty_one_stays():
    centres = np.array([[1.0], [-1.0]])
    clusters.refine(np.array([[0.0]]), np.ones(1), centres, 1)
    assert centres.tolist() == [[0.0], [-1.0]]


@pytest.mark.parametrize("k", [1, 7, 50])
def test_neighbours_are_those_of_a_tree(k):
    rng = np.random.default_rng(0)
    queries, points = rng.normal(size=(30, 4)), rng.normal(size=(50, 4))
    distances, numbers = KDTree(points).query(queries, list(range(1, k + 1)))
    found = neighbours.nearest(queries, points.T.copy(), k)
    np.testing.assert_allclose(found[0], distances**2)
    np.testing.assert_array_equal(found[1], numbers)
