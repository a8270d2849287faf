"""Make the label images in armsclf/imaging/cerebra: python data_manifest/make_atlas.py CEREBRA.nii.gz"""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from armsclf.arrays import Volume
from armsclf.cohort import read_volume
from armsclf.imaging import icbm_path
from armsclf.imaging.atlas import ATLAS_FOLDER, CISTERNS, labels_of
from armsclf.imaging.sampling import grid_of, resample

REACH_MM = 10
CISTERNS_MM = (2, 15)


def save(labels, affine, name):
    image = nib.Nifti1Image(labels.astype(np.uint8), affine)
    image.set_sform(affine, "mni")
    image.to_filename(ATLAS_FOLDER / name)


def probability(kind, cerebra):
    stored = read_volume(icbm_path(kind))
    return resample(Volume(stored.data / stored.data.max(), stored.affine), grid_of(cerebra)).data


def main(path):
    cerebra = read_volume(Path(path))
    original = cerebra.data.astype(np.uint8)
    grey, white = probability("gm", cerebra), probability("wm", cerebra)

    # Deep structures are measured whole, so they must not grow. What is nearest to them stays unlabelled.
    distance, nearest = ndimage.distance_transform_edt(original == 0, return_indices=True)
    extended = original[tuple(nearest)]
    extended *= np.isin(extended, labels_of("cortex")) & (distance <= REACH_MM)
    labels = np.where(original > 0, original, extended * (grey > 0.3))
    save(labels, cerebra.affine, "labels.nii.gz")

    from_ventricles = ndimage.distance_transform_edt(~np.isin(original, labels_of("ventricle")))
    cisterns = (grey + white < 0.4) & (from_ventricles > CISTERNS_MM[0]) & (from_ventricles < CISTERNS_MM[1])
    territories = np.select([labels > 0, cisterns], [labels, np.uint8(CISTERNS)], extended)
    save(territories, cerebra.affine, "territories.nii.gz")


if __name__ == "__main__":
    main(*sys.argv[1:])
