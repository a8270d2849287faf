"""Local correlation: how well two images match, whatever their contrast and bias."""

import numpy as np

from armsclf.arrays import Floats
from armsclf.compiled import kernel
from armsclf.imaging.filters import as_float32, box_mean

# Added to variances, so that noise in flat regions does not count as structure. White matter is about 1.
VARIANCE_FLOOR = 1e-3


class LocalCorrelation:
    """The mean over windows of r x |r|, the signed squared correlation with a fixed image.

    Only voxels with weight count, even within a window: the scalp cannot attract a template that has none.
    """

    def __init__(self, fixed: Floats, weight: Floats, radius: int = 2) -> None:
        self.fixed, self.weight, self.radius = as_float32(fixed), as_float32(weight), radius
        self.total_weight = max(float(self.weight.sum(dtype=np.float64)), 1.0)
        # The match reads the moving image here only: in and next to the voxels with weight.
        self.reads = box_mean(self.weight, 1) > 0
        self._per_weight = 1 / np.maximum(box_mean(self.weight, radius), np.float32(1e-3))
        self._mean = box_mean(self.weight * self.fixed, radius) * self._per_weight
        square = box_mean(self.weight * self.fixed**2, radius) * self._per_weight
        self._variance = square - self._mean**2 + np.float32(VARIANCE_FLOOR)

    def __call__(self, moving: Floats) -> tuple[float, Floats]:
        """The match, and the gradient of its weighted sum as a displacement of `moving`, (3, x, y, z)."""
        weighted = self.weight * moving
        a, b, c = (box_mean(x, self.radius) for x in (weighted, weighted * moving, weighted * self.fixed))
        flat = (x.ravel() for x in (a, b, c, self._mean, self._variance, self.weight, self._per_weight))
        total = _window_derivatives(*flat)
        a, b, c = (box_mean(x, self.radius) for x in (a, b, c))
        return total / self.total_weight, _force(self.fixed, moving, self.weight, a, b, c)


@kernel
def _window_derivatives(
    sums: Floats,
    squares: Floats,
    products: Floats,
    fixed_mean: Floats,
    fixed_variance: Floats,
    weight: Floats,
    per_weight: Floats,
) -> float:
    """Return the weighted sum of r x |r|, and replace each window sum by the derivative by it."""
    total = 0.0
    for i in range(len(sums)):
        mean = sums[i] * per_weight[i]
        variance = squares[i] * per_weight[i] - mean * mean + np.float32(VARIANCE_FLOOR)
        covariance = products[i] * per_weight[i] - mean * fixed_mean[i]
        slope = weight[i] * abs(covariance) / (variance * fixed_variance[i])
        total += slope * covariance
        by_product = np.float32(2) * slope * per_weight[i]
        by_square = -by_product * covariance / variance
        products[i], squares[i] = by_product, by_square
        sums[i] = -by_product * fixed_mean[i] - by_square * mean
    return total


@kernel
def _force(
    fixed: Floats, moving: Floats, weight: Floats, constant: Floats, by_moving: Floats, by_fixed: Floats
) -> Floats:
    nx, ny, nz = moving.shape
    force = np.zeros((3, nx, ny, nz), np.float32)
    for i in range(1, nx - 1):
        for j in range(1, ny - 1):
            for before in range(nz - 2):
                k = before + 1
                pull = constant[i, j, k] + by_moving[i, j, k] * moving[i, j, k]
                pull = np.float32(0.5) * weight[i, j, k] * (pull + by_fixed[i, j, k] * fixed[i, j, k])
                force[0, i, j, k] = pull * (moving[i + 1, j, k] - moving[i - 1, j, k])
                force[1, i, j, k] = pull * (moving[i, j + 1, k] - moving[i, j - 1, k])
                force[2, i, j, k] = pull * (moving[i, j, k + 1] - moving[i, j, before])
    return force
