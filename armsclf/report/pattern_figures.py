"""Where the classes differ: slices of the pattern maps, the interactive viewer, and weights of features."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from nibabel import Nifti1Image
from nibabel.affines import apply_affine, from_matvec
from scipy.ndimage import map_coordinates

from armsclf.arrays import Floats, Volume
from armsclf.report.content import AnalysisContent, PatternPart, numbers, texts
from armsclf.report.style import COLOURS, DOUBLE_COLUMN, INK, figure_style, fitted_labels, new_figure

FEATURES_SHOWN = 15
# The brain's extent in MNI millimetres, along x, y and z.
_BOX = np.array([[-76, 76], [-110, 78], [-72, 86]])
_AXIAL_LEVELS = (-28, -10, 8, 26, 46)
_COLOUR_MAP = "RdBu_r"


@figure_style()
def slices_figure(content: AnalysisContent, shown: Sequence[PatternPart]) -> Figure:
    """A row for each pair: three planes through the pattern's peak, and axial slices of the whole brain."""
    threshold = content.metrics.cluster_threshold
    figure = new_figure(DOUBLE_COLUMN, 1.5 * len(shown) + 0.1)
    for axes, part in zip(figure.subplots(len(shown), squeeze=False).flat, shown, strict=True):
        _draw_slices(axes, content.patterns[part.stem].volume, content.background, threshold)
        title, group = fitted_labels([part.title, part.contrast.group], width=54, lines=1)
        axes.set_title(
            f"{title}: {content.relatively}less (red) and more (blue) grey matter in {group}", loc="left"
        )
        scale = ScalarMappable(Normalize(-1, 1), _colours_beyond(threshold))
        bar = figure.colorbar(scale, cax=axes.inset_axes((1.01, 0.1, 0.01, 0.8)), ticks=[-1, 0, 1])
        bar.outline.set_linewidth(0.4)
    return figure


@figure_style()
def weights_figure(content: AnalysisContent, shown: Sequence[PatternPart]) -> Figure:
    """For each pair, the features that weigh most, and how many folds agree on their sign."""
    tables = [content.weights[part.stem] for part in shown]
    heights = [0.9 + 0.13 * min(len(table), FEATURES_SHOWN) for table in tables]
    figure = new_figure(5.5, sum(heights))
    for axes, part, table in zip(figure.subplots(len(shown), squeeze=False).flat, shown, tables, strict=True):
        largest = table.iloc[np.argsort(-np.abs(numbers(table, "weight")), kind="stable")[:FEATURES_SHOWN]]
        weights, places = numbers(largest, "weight"), np.arange(len(largest))
        axes.barh(places, weights, color=[COLOURS[int(weight > 0)] for weight in weights], height=0.7)
        axes.axvline(0, color=INK, linewidth=0.6)
        axes.set_yticks(places, fitted_labels(list(texts(largest, "feature")), width=40, lines=1))
        title, group = fitted_labels([part.title, part.contrast.group], width=54, lines=1)
        axes.set(
            xlim=(-1.05, 1.05),
            ylim=(len(places) - 0.4, -0.6),
            xlabel=f"Weight (positive: lower in {group})",
        )
        axes.set_title(title)
        agreement = axes.secondary_yaxis("right")
        agreement.set_ticks(places, [f"{share:.0%}" for share in numbers(largest, "consistency")])
        agreement.set_ylabel("Folds with this sign")
    return figure


def viewer_page(pattern: Volume, background: Volume | None, threshold: float, spacing: float) -> str:
    """nilearn's slice viewer as a page for a frame, with voxels of `spacing` millimetres."""
    from nilearn.plotting import view_img

    box = _BOX + np.array([-12, 12])  # room for the viewer's labels
    points = np.stack(
        np.meshgrid(*(np.arange(low, high, spacing) for low, high in box), indexing="ij"), axis=-1
    )
    affine = from_matvec(spacing * np.eye(3), box[:, 0])
    view = view_img(
        Nifti1Image(_sample(pattern, points), affine),
        bg_img=Nifti1Image(_sample(background, points), affine) if background else False,
        cut_coords=_peak(pattern),
        threshold=threshold,
        cmap=_COLOUR_MAP,
        vmax=1,
        black_bg=True,
        dim=0,
        resampling_interpolation="nearest",
    )
    # nilearn links to an icon on the web, and draws its element IDs at random.
    page = re.sub(r"<link\b[^>]*>", "", view.get_standalone())
    return re.sub(r"(?<=-)[0-9a-f]{32}\b", "pattern", page)


def _draw_slices(axes: Axes, pattern: Volume, background: Volume | None, threshold: float) -> None:
    peak = _peak(pattern).round()
    levels = np.array(_AXIAL_LEVELS)
    levels[np.abs(levels - peak[2]).argmin()] = peak[2]
    left = 0.0
    for axis, position in [(0, peak[0]), (1, peak[1]), *((2, level) for level in levels)]:
        points = _plane(axis, position)
        height, width = np.ptp(points[:, 0], axis=0).max(), np.ptp(points[0], axis=0).max()
        extent = (left, left + width, -height / 2, height / 2)
        axes.imshow(
            _blend(pattern, background, points, threshold),
            interpolation="none",
            origin="lower",
            extent=extent,
        )
        axes.text(
            left + width / 2,
            -100,
            f"{'xyz'[axis]} = {position:z.0f}".replace("-", "−"),
            ha="center",
            va="top",
        )
        if axis:
            axes.text(left + 8, 80, "L", size=6)
            axes.text(left + width - 8, 80, "R", size=6, ha="right")
        left += width
    axes.set(xlim=(0, left), ylim=(-118, 98))
    axes.set_axis_off()


def _blend(pattern: Volume, background: Volume | None, points: Floats, threshold: float) -> Floats:
    """The colours of a plane: the brain in grey on white, under the pattern where it passes the threshold."""
    grey = np.ones(points.shape[:-1])
    if background:
        anatomy = _sample(background, points) / background.data.max()
        inside = np.clip(anatomy / 0.15, 0, 1)
        grey = 1 - inside + inside * (0.15 + 0.85 * anatomy)
    values = _sample(pattern, points)
    colours = colormaps[_COLOUR_MAP]((values + 1) / 2)[..., :3]
    return np.where((np.abs(values) >= threshold)[..., None], colours, grey[..., None]).clip(0, 1)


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


def _peak(pattern: Volume) -> Floats:
    voxel = np.unravel_index(np.abs(pattern.data).argmax(), pattern.data.shape)
    return np.asarray(apply_affine(pattern.affine, voxel).clip(_BOX[:, 0], _BOX[:, 1] - 4))


def _colours_beyond(threshold: float) -> ListedColormap:
    values = np.linspace(-1, 1, 256)
    colours = colormaps[_COLOUR_MAP]((values + 1) / 2)
    colours[np.abs(values) < threshold] = 1
    return ListedColormap(colours)
