"""A map on the template: as slices in a figure, and in an interactive viewer."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.ticker import MaxNLocator
from nibabel import Nifti1Image
from nibabel.affines import apply_affine, from_matvec
from scipy.ndimage import map_coordinates

from armsclf.arrays import Floats, Volume

# The brain's extent in MNI millimetres, along x, y and z.
_BOX = np.array([[-76, 76], [-110, 78], [-72, 86]])
_AXIAL_LEVELS = (-28, -10, 8, 26, 46)
_VIEWER_SCRIPT = Path(__file__).with_name("templates") / "viewer.js"


@dataclass(frozen=True, eq=False)
class Overlay:
    """`values` are shown where they pass `threshold` and, if `within` is given, where that is 1.

    The colours run from -`limit` to `limit`.
    """

    values: Volume
    colours: Colormap
    limit: float
    threshold: float = 0
    within: Volume | None = None

    def at(self, points: Floats) -> Floats:
        """0 where nothing is shown."""
        values = _sample(self.values, points)
        shown = np.abs(values) >= self.threshold
        if self.within:
            shown &= _sample(self.within, points) >= 0.5
        return np.where(shown, values, 0)

    @property
    def peak(self) -> Floats:
        sizes = np.abs(self.values.data) * (self.within.data if self.within else 1)
        voxel = np.unravel_index(sizes.argmax(), sizes.shape)
        return np.asarray(apply_affine(self.values.affine, voxel).clip(_BOX[:, 0], _BOX[:, 1] - 4))


def draw_slices(axes: Axes, overlay: Overlay, background: Volume | None, unit: str = "") -> None:
    """Three planes through the peak and axial slices of the whole brain, with a colour bar."""
    peak = overlay.peak.round()
    levels = np.array(_AXIAL_LEVELS)
    levels[np.abs(levels - peak[2]).argmin()] = peak[2]
    left = 0.0
    for axis, position in [(0, peak[0]), (1, peak[1]), *((2, level) for level in levels)]:
        points = _plane(axis, position)
        height, width = (float(np.ptp(edge, axis=0).max()) for edge in (points[:, 0], points[0]))
        extent = (left, left + width, -height / 2, height / 2)
        axes.imshow(_blend(overlay, background, points), interpolation="none", origin="lower", extent=extent)
        place = f"{'xyz'[axis]} = {position:z.0f}".replace("-", "−")
        axes.text(left + width / 2, -100, place, ha="center", va="top")
        if axis:
            axes.text(left + 8, 80, "L", size=6)
            axes.text(left + width - 8, 80, "R", size=6, ha="right")
        left += width
    axes.set(xlim=(0, left), ylim=(-118, 98))
    axes.set_axis_off()
    _draw_scale(axes, overlay, unit)


def viewer_page(overlay: Overlay, background: Volume | None, spacing: float) -> str:
    """nilearn's slice viewer as a page for a frame, with voxels of `spacing` millimetres.

    It moves to a place that is posted to it as [x, y, z].
    """
    from nilearn.plotting import view_img

    box = _BOX + np.array([-12, 12])  # room for the viewer's labels
    points = np.stack(
        np.meshgrid(*(np.arange(low, high, spacing) for low, high in box), indexing="ij"), axis=-1
    )
    affine = from_matvec(spacing * np.eye(3), box[:, 0])
    view = view_img(
        Nifti1Image(overlay.at(points), affine),
        bg_img=Nifti1Image(_sample(background, points), affine) if background else False,
        cut_coords=overlay.peak,
        threshold=overlay.threshold or 1e-6,
        cmap=overlay.colours,
        vmax=overlay.limit,
        black_bg=True,
        dim=0,
        resampling_interpolation="nearest",
    )
    # nilearn links to an icon on the web, and draws its element IDs at random.
    page = re.sub(r"<link\b[^>]*>", "", view.get_standalone())
    page = re.sub(r"(?<=-)[0-9a-f]{32}\b", "pattern", page)
    grid = json.dumps({"corner": box[:, 0].tolist(), "spacing": spacing})
    script = f"<script>const grid = {grid};\n{_VIEWER_SCRIPT.read_text(encoding='utf-8')}</script>"
    page = page.replace("brain = brainsprite(", "brain = window.viewer = brainsprite(")
    return page.replace("</body>", f"{script}</body>")


def red_where_negative() -> Colormap:
    """Without the pale middle, in which small values would be lost on the grey brain."""
    return ListedColormap(colormaps["RdBu"](np.append(np.linspace(0, 0.36, 128), np.linspace(0.64, 1, 128))))


def _draw_scale(axes: Axes, overlay: Overlay, unit: str) -> None:
    values = np.linspace(-overlay.limit, overlay.limit, 256)
    colours = overlay.colours(np.linspace(0, 1, 256))
    colours[np.abs(values) < overlay.threshold] = 1
    scale = ScalarMappable(Normalize(-overlay.limit, overlay.limit), ListedColormap(colours))
    place = axes.inset_axes((1.01, 0.1, 0.01, 0.8))
    bar = axes.figure.colorbar(scale, cax=place, ticks=MaxNLocator(4, integer=True, symmetric=True))
    bar.outline.set_linewidth(0.4)
    place.set_title(unit, size=7, pad=3)


def _blend(overlay: Overlay, background: Volume | None, points: Floats) -> Floats:
    """The colours of a plane: the brain in grey on white, under the overlay."""
    grey = np.ones(points.shape[:-1])
    if background:
        anatomy = _sample(background, points) / _brightest(background)
        inside = np.clip(anatomy / 0.15, 0, 1)
        grey = 1 - inside + inside * (0.15 + 0.85 * anatomy)
    values = overlay.at(points)
    colours = overlay.colours((values / overlay.limit + 1) / 2)[..., :3]
    return np.where((values != 0)[..., None], colours, grey[..., None]).clip(0, 1)


@lru_cache(maxsize=1)
def _brightest(background: Volume) -> float:
    return float(background.data.max())


def _plane(axis: int, position: float) -> Floats:
    """Points of shape (up, across, 3), half a millimetre apart. Right, front and top come last."""
    across, up = (other for other in range(3) if other != axis)
    ups, acrosses = np.meshgrid(
        *(np.arange(low, high, 0.5) for low, high in _BOX[[up, across]]), indexing="ij"
    )
    points = np.full((*ups.shape, 3), float(position))
    points[..., across], points[..., up] = acrosses, ups
    return points


def _sample(volume: Volume, points: Floats) -> Floats:
    voxels = apply_affine(np.linalg.inv(volume.affine), points)
    return np.asarray(map_coordinates(volume.data, np.moveaxis(voxels, -1, 0), np.float32, order=1))
