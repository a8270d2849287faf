"""The parts of an analysis's page that say where the effect lies: its patterns, and the voxel-wise test."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from armsclf.imaging.atlas import atlas_regions
from armsclf.report.brain_pictures import Overlay, viewer_page
from armsclf.report.content import AnalysisContent, PatternPart, numbers, texts
from armsclf.report.findings import doubt_of_pattern
from armsclf.report.formats import counted, interval, number, p_value, percent
from armsclf.report.page import Picture
from armsclf.report.pattern_figures import (
    pattern_overlay,
    slices_figure,
    t_overlay,
    voxelwise_figure,
    weights_figure,
)
from armsclf.report.style import publish
from armsclf.stats.significance import ALPHA

_ROWS_SHOWN = 10
_EFFECTS = {"cohens_d": "Cohen’s d", "partial_r": "Partial r"}


@dataclass(frozen=True)
class Listing:
    """The first rows of a table, whose first `n_text` columns hold words."""

    caption: str
    cells: pd.DataFrame
    n_text: int


@dataclass(frozen=True)
class MapView:
    """Clusters with the places of their peaks, and the viewer that goes there."""

    clusters: Listing
    peaks: list[list[float]]
    viewer: str


@dataclass(frozen=True)
class PatternSection:
    part: PatternPart
    picture: Picture
    doubt: str
    view: MapView | None = None


@dataclass(frozen=True)
class VoxelwiseSection:
    """There is a picture and a view only if some voxel is significant."""

    part: PatternPart
    voxels_were_tested: bool
    picture: Picture | None
    view: MapView | None
    effects: Listing | None


def pattern_section(content: AnalysisContent, part: PatternPart, folder: Path | None) -> PatternSection:
    draw = weights_figure if part.stem in content.weights else slices_figure
    picture = publish(draw(content, [part]), f"{part.stem}_pattern", folder, content.metrics.simulated)
    doubt = doubt_of_pattern(content.metrics, part)
    if part.stem in content.weights:
        return PatternSection(part, picture, doubt)
    clusters = content.patterns[part.stem].clusters
    measures = {
        "Peak": map(number, numbers(clusters, "peak")),
        "Folds with this sign": (percent(share, 0) for share in numbers(clusters, "consistency")),
    }
    view = _map_view(content, part, pattern_overlay(content, part), clusters, pd.DataFrame(measures))
    return PatternSection(part, picture, doubt, view)


def voxelwise_section(content: AnalysisContent, part: PatternPart, folder: Path | None) -> VoxelwiseSection:
    maps, picture, view = content.voxelwise.get(part.stem), None, None
    if maps and len(maps.clusters):
        figure = voxelwise_figure(content, [part])
        picture = publish(figure, f"{part.stem}_voxelwise", folder, content.metrics.simulated)
        measures = {
            "Peak t": map(number, numbers(maps.clusters, "peak")),
            "Family-wise p": map(p_value, numbers(maps.clusters, "p_fwe")),
        }
        view = _map_view(content, part, t_overlay(content, part), maps.clusters, pd.DataFrame(measures))
    effects = _effects(content, part) if part.stem in content.effects else None
    return VoxelwiseSection(part, maps is not None, picture, view, effects)


def _map_view(
    content: AnalysisContent,
    part: PatternPart,
    overlay: Overlay,
    clusters: pd.DataFrame,
    measures: pd.DataFrame,
) -> MapView:
    words = {
        "Grey matter": content.relatively + texts(clusters, "sign") + f" in {part.contrast.group}",
        "Region": texts(clusters, "region"),
    }
    text = pd.DataFrame({heading: column for heading, column in words.items() if (column != "").any()})
    places = {
        "Size, ml": ["<0.1" if size < 0.05 else number(size, 1) for size in numbers(clusters, "size_ml")],
        **{axis: [number(mm, 0) for mm in numbers(clusters, axis)] for axis in "xyz"},
    }
    cells = pd.concat([text, pd.DataFrame(places), measures], axis=1)[:_ROWS_SHOWN]
    caption = (
        "Clusters" if len(cells) == len(clusters) else f"The {len(cells)} highest of {len(clusters)} clusters"
    )
    peaks = np.column_stack([numbers(clusters, axis) for axis in "xyz"])[:_ROWS_SHOWN]
    # Every viewer carries its own copy of the brain, so many viewers get coarser voxels.
    spacing = 2 if len(content.patterns) <= 3 else 3
    viewer = viewer_page(overlay, content.background, spacing)
    return MapView(Listing(caption, cells, text.shape[1]), peaks.tolist(), viewer)


def _effects(content: AnalysisContent, part: PatternPart) -> Listing | None:
    """The file is sorted by p."""
    table = content.effects[part.stem].dropna(subset="t")
    if table.empty:
        return None
    unit = "column" if content.metrics.inputs[part.source].kind == "table" else "region"
    names = {region.column: region.name for region in atlas_regions()} if unit == "region" else {}
    top, effect = table[:_ROWS_SHOWN], next(name for name in _EFFECTS if name in table)
    are_sums = unit == "region" and content.metrics.regions_are_sums
    heading = "Grey matter in region" if are_sums else unit.capitalize()
    limits = zip(numbers(top, f"{effect}_low"), numbers(top, f"{effect}_high"), strict=True)
    cells = {
        heading: [names.get(name, name) for name in texts(top, "region")],
        "Participants": [f"{n:,.0f}" for n in numbers(top, "n")],
        _EFFECTS[effect]: map(number, numbers(top, effect)),
        "95% CI": map(interval, limits),
        "Uncorrected p": map(p_value, numbers(top, "p")),
    }
    caption = f"{counted(len(table), unit)}, not corrected for their number"
    if table["p_fwe"].notna().any():
        cells["Family-wise p"] = map(p_value, numbers(top, "p_fwe"))
        n_significant = (table["p_fwe"] <= ALPHA).sum()
        caption = f"{n_significant or 'None'} of {counted(len(table), unit)} had family-wise p ≤ {ALPHA}"
    if len(top) < len(table):
        caption += f"; these {len(top)} have the smallest p"
    return Listing(caption, pd.DataFrame(cells), 1)
