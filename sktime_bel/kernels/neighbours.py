"""Nearest neighbours by comparing with every point, which beats a tree on a thousand windows."""

import numpy as np

from sktime_bel.kernels._compile import vectorised


@vectorised
def nearest(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the squared distances to each query's k nearest points, in order, and their numbers.

    ``points`` has a column for each point, so that the inner loop vectorises.
    """
    least, numbers = np.empty((len(queries), k)), np.zeros((len(queries), k), dtype=np.int64)
    least.fill(np.inf)
    squares = np.empty(points.shape[1])
    for row in range(len(queries)):
        squares.fill(0.0)
        for j in range(len(points)):
            value = queries[row, j]
            for point in range(len(squares)):
                squares[point] += (points[j, point] - value) ** 2
        for point in range(len(squares)):
            if squares[point] < least[row, k - 1]:
                at = k - 1
                while at and least[row, at - 1] > squares[point]:
                    least[row, at], numbers[row, at] = least[row, at - 1], numbers[row, at - 1]
                    at -= 1
                least[row, at], numbers[row, at] = squares[point], point
    return least, numbers
