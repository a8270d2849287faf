"""The atlas's regions in one scan, and their volumes."""

import numpy as np
from numpy.typing import NDArray

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.compiled import kernel
from armsclf.imaging.anatomy import Anatomy
from armsclf.imaging.atlas import CISTERNS, atlas_regions, atlas_territories, labels_at, labels_of
from armsclf.imaging.filters import dilate, erode
from armsclf.imaging.sampling import voxels_of
from armsclf.imaging.warp import Warp

Labels = NDArray[np.uint8]

# Fluid this close to the brain's surface is in a sulcus or a cistern.
_OUTER_MM = 6.0
_NECK_RADIUS_MM = 3.1


def find_regions(anatomy: Anatomy, warp: Warp) -> tuple[Volume, dict[str, float]]:
    """Label a scan through its warp to ICBM152. Returns the labels, and each region's millilitres.

    The warp places the regions, and the scan's own tissues decide what counts in them. Deep structures
    count all tissue, since their grey matter is mixed with white.
    """
    scan, depth = anatomy.scan, anatomy.priors.depth
    # A user's mask may leave out the ventricles.
    inside = anatomy.brain.mask | (depth > _OUTER_MM)
    grey, white = anatomy.tissues.grey.data, anatomy.tissues.white.data
    in_template = warp.voxels_in_template(voxels_of(inside), scan.affine)
    territories = np.zeros(inside.shape, np.uint8)
    territories[inside] = labels_at(atlas_territories(), in_template, warp.grid.affine)
    ventricles = _ventricles(territories, inside & (grey + white < 0.5), depth, scan.spacing)

    territory, ventricle, grey, white = (each[inside] for each in (territories, ventricles, grey, white))
    fluid = 1 - grey - white
    members = {
        "cortex": (territory, grey),
        "deep": (territory, grey + white),
        "ventricle": (ventricle, fluid),
    }
    sums = {kind: np.bincount(labels, share, 256) for kind, (labels, share) in members.items()}
    volumes = {
        region.column: float(sums[region.kind][region.label]) * scan.voxel_ml for region in atlas_regions()
    }

    is_cortex = _is_kind(territory, "cortex") & (grey >= np.maximum(white, fluid))
    is_deep = _is_kind(territory, "deep") & (fluid <= 0.5)
    labels = np.zeros_like(territories)
    labels[inside] = np.where(is_cortex | is_deep, territory, ventricle * (fluid > 0.5))
    return Volume(labels, scan.affine), volumes


def _is_kind(labels: Labels, kind: str) -> Booleans:
    return np.asarray(np.isin(np.arange(256), labels_of(kind))[labels])


def _ventricles(territories: Labels, is_fluid: Booleans, depth: Floats, spacing: Floats) -> Labels:
    """The ventricles with their walls, which are partly fluid.

    No warp follows large ventricles to their ends, so they spread through the scan's fluid. The cisterns
    spread too, which stops the ventricles where no membrane shows between the two.
    """
    placed, is_deep = territories * _is_kind(territories, "ventricle"), depth > _OUTER_MM
    cisterns = np.uint8(CISTERNS) * ((territories == CISTERNS) | ~is_deep)
    # Fluid that joins a lateral ventricle without any narrow neck belongs to it, whatever the atlas says.
    wide = erode(is_fluid, spacing, _NECK_RADIUS_MM) & is_deep
    cores = _spread(placed * np.isin(placed, _lateral_labels(), kind="table"), wide) * wide
    bodies = _spread(cores, dilate(cores > 0, spacing, _NECK_RADIUS_MM))

    reached = _spread(np.select([placed > 0, bodies > 0], [placed, bodies], cisterns), is_fluid)
    # Horns that are thinner than a voxel hold no seed.
    return np.where((reached == 0) | (reached == CISTERNS), placed, reached)


def _lateral_labels() -> list[int]:
    return [region.label for region in atlas_regions() if region.name.endswith("lateral ventricle")]


def _spread(seeds: Labels, passable: Booleans) -> Labels:
    """Give each passable voxel, and each next to one, the label of the nearest seed through such voxels."""
    return _flood(np.pad(seeds * passable, 1), np.pad(passable, 1))[1:-1, 1:-1, 1:-1]


@kernel
def _flood(labels: Labels, passable: Booleans) -> Labels:
    """Breadth first, in place. Seeds must be passable, and the faces must not."""
    _, ny, nz = labels.shape
    flat, is_open = labels.reshape(-1), passable.reshape(-1)
    queue, end = np.empty(np.count_nonzero(is_open), np.int64), 0
    for voxel in range(len(flat)):
        if flat[voxel]:
            queue[end] = voxel
            end += 1
    for turn in range(len(queue)):
        if turn == end:
            break
        voxel = queue[turn]
        for step in (1, -1, nz, -nz, ny * nz, -ny * nz):
            if not flat[voxel + step]:
                flat[voxel + step] = flat[voxel]
                if is_open[voxel + step]:
                    queue[end] = voxel + step
                    end += 1
    return labels
