"""Heads whose brain has given way to fluid, by a known amount, inside an unchanged skull."""

import numpy as np
from scipy import ndimage

from armsclf.arrays import Volume
from armsclf.imaging.atlas import atlas_labels, labels_of, labels_on
from armsclf.imaging.filters import dilate, distance_to, erode, fill_holes, smooth
from armsclf.imaging.sampling import compose, grid_of, resample
from armsclf.imaging.simulation import AIR, CSF, GREY, WHITE, simulate_head

CEREBRA_LATERAL_VENTRICLES = [41, 92]
FREESURFER_LATERAL_VENTRICLES, FREESURFER_VENTRICLES = [4, 43], [4, 43, 5, 44, 14, 15]


def without_outer_tenth(tissues):
    """For `simulate_head`'s `alter`: the tenth of the brain that lies nearest the skull becomes fluid."""
    brain, steps = np.isin(tissues.data, [GREY, WHITE]), tissues.spacing
    outline = fill_holes(erode(dilate(brain, steps, 3), steps, 3))
    depth = smooth(distance_to(~outline, steps, 8), 0.7)
    return np.where(brain & (depth < np.percentile(depth[brain], 10)), CSF, tissues.data)


def head_with_ventricles(seed, ml, size=0.9, **scanner):
    """A simulated scan whose lateral ventricles have grown to about `ml`, and all ventricles' true volume."""
    ventricles = []

    def enlarge(tissues):
        regions = labels_on(atlas_labels(), grid_of(tissues))
        distance = smooth(distance_to(np.isin(regions, CEREBRA_LATERAL_VENTRICLES), tissues.spacing, 16), 0.5)
        grown = distance <= np.quantile(distance, 1000 * ml / size**3 / distance.size)
        ventricles.append(grown | (np.isin(regions, labels_of("ventricle")) & (tissues.data == CSF)))
        return np.where(grown, CSF, tissues.data)

    head = simulate_head(seed, size=size, alter=enlarge, **scanner)
    alone = simulate_head(seed, size=size, alter=lambda _: np.where(ventricles[0], CSF, AIR), **scanner)
    return head.t1, alone.csf.total_ml


def with_ventricles_pushed_out(t1, freesurfer, ml):
    """A real 1 mm scan whose ventricles push the brain aside until they hold `ml`, and their volume."""
    grid, labels = grid_of(t1), labels_on(freesurfer, grid_of(t1))
    lateral, every = (
        np.isin(labels, each) for each in (FREESURFER_LATERAL_VENTRICLES, FREESURFER_VENTRICLES)
    )
    outline = fill_holes(erode(dilate(labels > 0, t1.spacing, 4), t1.spacing, 4))
    freedom = np.minimum(distance_to(~outline, t1.spacing, 12) / 12, 1)
    field = np.zeros((3, *grid.shape), np.float32)

    def pushed(image):
        return resample(Volume(image.astype(np.float32), t1.affine), grid, None, field)

    while pushed(every).total_ml < ml:
        now = pushed(lateral).data
        pressure = 0.3 * smooth(now, 3) + 2 * smooth(now, 7) + 6 * smooth(now, 14)
        flow = np.stack(np.gradient(pressure)) * freedom
        field = compose(field, 1.2 * flow / np.abs(flow).max())

    # Stretched walls and choroid plexus would be far thicker than real ones, so the inside is filled anew.
    ventricles = Volume(ndimage.binary_fill_holes(pushed(every).data > 0.5), t1.affine)
    share = smooth(ventricles.data, 0.5)
    fluid = np.percentile(t1.data[lateral], 25) * np.random.default_rng(0).normal(1, 0.12, grid.shape)
    scan = Volume(((1 - share) * pushed(t1.data).data + share * fluid).astype(np.float32), t1.affine)
    return scan, ventricles.total_ml
