"""Who is in the study: BIDS folders, manifests, tables and their images."""

from armsclf.cohort.fingerprints import duplicate_images, image_fingerprint, is_among
from armsclf.cohort.images import Grid, read_grid, read_map, read_volume

__all__ = [
    "Grid",
    "duplicate_images",
    "image_fingerprint",
    "is_among",
    "read_grid",
    "read_map",
    "read_volume",
]
