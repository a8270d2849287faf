"""A transform between a template and a scan, and the RAVENS map that it gives."""

from dataclasses import dataclass
from functools import cached_property

import nibabel as nib
import numpy as np

from armsclf.arrays import Floats, Grid, Volume
from armsclf.compiled import kernel
from armsclf.imaging.filters import as_float32, smooth
from armsclf.imaging.icbm import REACH_MM, icbm
from armsclf.imaging.sampling import invert, resample, transform, undo
from armsclf.imaging.trilinear import sample_row

RAS_TO_LPS = np.array([-1, -1, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Warp:
    """Takes each voxel of the template's grid to its place in the scan.

    The voxel moves by `displacement` (3, x, y, z; in voxels), then by `affine` (MNI to scan millimetres).
    """

    grid: Grid
    displacement: Floats
    affine: Floats

    def to_template(self, volume: Volume) -> Volume:
        """Resample an image of the scan on the template's grid."""
        return resample(volume, self.grid, self.affine, self.displacement)

    def to_scan(self, volume: Volume, grid: Grid) -> Volume:
        """Resample an image in MNI space on a grid of the scan."""
        unwarped = resample(volume, self.grid, None, self._inverse)
        return resample(unwarped, grid, np.linalg.inv(self.affine))

    def voxels_in_template(self, voxels: Floats, affine: Floats) -> Floats:
        """Where voxels, (3, n), of a grid of the scan lie on the template's grid, to a quarter of a voxel."""
        to_grid = np.linalg.solve(self.affine @ self.grid.affine, affine)
        return undo(self.displacement, transform(to_grid, voxels), 0.25)

    @cached_property
    def _inverse(self) -> Floats:
        return invert(self.displacement)

    @cached_property
    def jacobian(self) -> Floats:
        """The local volume change of the displacement alone. It is negative where the warp folds."""
        return jacobian_determinant(self.displacement)

    def to_nifti(self) -> nib.Nifti1Image:
        """The whole transform as one displacement field, as ANTs stores them: millimetres along LPS."""
        to_scan = self.affine @ self.grid.affine
        by_index, by_field = (to_scan - self.grid.affine).astype(np.float32), to_scan.astype(np.float32)
        indices = np.ogrid[tuple(slice(n) for n in self.grid.shape)]
        # Rounded values compress well. Scaled integers would do better still, but they crash ANTs.
        near_brain = resample(icbm().reach, self.grid).data > REACH_MM - 6
        steps_per_mm = np.where(near_brain, np.float32(32), np.float32(4))
        vectors = np.empty((*self.grid.shape, 1, 3), np.float32, order="F")
        for axis in range(3):
            shift = by_index[axis, 3] + sum(
                by_index[axis, n] * indices[n].astype(np.float32) + by_field[axis, n] * self.displacement[n]
                for n in range(3)
            )
            vectors[..., 0, axis] = np.round(steps_per_mm * RAS_TO_LPS[axis] * shift) / steps_per_mm
        image = nib.Nifti1Image(vectors, self.grid.affine)
        image.set_qform(self.grid.affine, "scanner")
        image.set_sform(self.grid.affine, "scanner")
        image.header.set_intent("vector")
        image.header.set_xyzt_units("mm")
        return image


def ravens_map(tissue: Volume, warp: Warp) -> Volume:
    """Give each template voxel the tissue of the piece of scan that it maps to, so that volume is kept."""
    spacing = float(warp.grid.affine[0, 0])
    samples = max(2, round(spacing / min(float(tissue.spacing.min()), 1.5)))
    to_tissue = np.linalg.solve(tissue.affine, warp.affine @ warp.grid.affine)
    # A border of zeros stands for the world beyond the scan.
    to_tissue[:3, 3] += 1
    padded = as_float32(np.pad(tissue.data, 1))
    mean = _integrate(padded, as_float32(to_tissue), warp.displacement, warp.jacobian, samples)
    return Volume(mean * np.float32(abs(np.linalg.det(warp.affine))), warp.grid.affine)


@kernel
def _integrate(tissue: Floats, matrix: Floats, field: Floats, jacobian: Floats, samples: int) -> Floats:
    """The mean of tissue x Jacobian over samples³ points in each voxel."""
    nx, ny, nz = jacobian.shape
    out = np.zeros_like(jacobian)
    offsets = ((np.arange(samples) + 0.5) / samples - 0.5).astype(np.float32)
    # The three parts of the field and the Jacobian: between four rows, and then between the voxels of that.
    rows, points = np.empty((4, nz + 2), np.float32), np.empty((4, nz), np.float32)
    cells, values = np.empty(nz, np.uint32), np.empty(nz, np.float32)
    for i in range(nx):
        for j in range(ny):
            for di in offsets:
                for dj in offsets:
                    for part in range(4):
                        _row_between(field[part] if part < 3 else jacobian, i, j, di, dj, rows[part])
                    for dk in offsets:
                        for part in range(4):
                            here, beside = rows[part, 1:], rows[part, 2 if dk > 0 else 0 :]
                            for k in range(nz):
                                points[part, k] = here[k] + abs(dk) * (beside[k] - here[k])
                        for k in range(nz):
                            points[0, k] += np.float32(i) + di
                            points[1, k] += np.float32(j) + dj
                            points[2, k] += np.float32(np.int32(k)) + dk
                        sample_row(tissue, matrix, points, cells, nz, values)
                        for k in range(nz):
                            out[i, j, k] += values[k] * points[3, k]
    out /= samples**3
    return out


@kernel
def _row_between(data: Floats, i: int, j: int, di: np.float32, dj: np.float32, out: Floats) -> None:
    """The row at (i + di, j + dj), with its end voxels repeated."""
    nx, ny, nz = data.shape
    p = min(i + 1, nx - 1) if di > 0 else max(i - 1, 0)
    q = min(j + 1, ny - 1) if dj > 0 else max(j - 1, 0)
    for k in range(nz):
        near = data[i, j, k] + abs(dj) * (data[i, q, k] - data[i, j, k])
        far = data[p, j, k] + abs(dj) * (data[p, q, k] - data[p, j, k])
        out[k + 1] = near + abs(di) * (far - near)
    out[0], out[-1] = out[1], out[-2]


@kernel
def jacobian_determinant(field: Floats) -> Floats:
    """The determinant of identity + gradient, by central differences. It is 1 on the grid's faces."""
    out: Floats = np.ones_like(field[0])
    d = np.empty((3, 3), np.float32)
    for i in range(1, out.shape[0] - 1):
        for j in range(1, out.shape[1] - 1):
            for k in range(1, out.shape[2] - 1):
                for axis in range(3):
                    d[axis, 0] = (field[axis, i + 1, j, k] - field[axis, i - 1, j, k]) / 2
                    d[axis, 1] = (field[axis, i, j + 1, k] - field[axis, i, j - 1, k]) / 2
                    d[axis, 2] = (field[axis, i, j, k + 1] - field[axis, i, j, k - 1]) / 2
                    d[axis, axis] += 1
                out[i, j, k] = (
                    d[0, 0] * (d[1, 1] * d[2, 2] - d[1, 2] * d[2, 1])
                    - d[0, 1] * (d[1, 0] * d[2, 2] - d[1, 2] * d[2, 0])
                    + d[0, 2] * (d[1, 0] * d[2, 1] - d[1, 1] * d[2, 0])
                )
    return out


def unfold(field: Floats, smallest: float = 0.05) -> Floats:
    """Smooth a displacement around the voxels that it nearly collapses, until none is left."""
    for _ in range(20):
        collapsed = jacobian_determinant(field) < smallest
        if not collapsed.any():
            break
        share = np.minimum(30 * smooth(collapsed, 1.5), 1)
        field = np.stack([part + share * (smooth(part, 1.0) - part) for part in field])
    return field
