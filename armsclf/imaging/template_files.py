"""Finding and reading a template's file."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from armsclf.arrays import Volume, in_order
from armsclf.cohort.images import read_volume
from armsclf.errors import InputError, ScanError


def icbm_path(kind: Literal["t1", "gm", "wm"]) -> Path:
    """A file of nilearn's ICBM152 2009a at 1 mm, found without the seconds that importing nilearn takes."""
    package = find_spec("nilearn")
    assert package is not None and package.origin is not None
    name = f"mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz"
    return Path(package.origin).parent / "datasets" / "data" / name


def read_brain(path: Path) -> Volume:
    """Read a template, and scale its white matter to about 1."""
    try:
        volume = read_volume(path)
    except ScanError as error:
        raise InputError(f"--template: {error}") from error
    data = np.maximum(in_order(volume.data, "C"), 0)
    tissue = data[data > data.mean()]
    return Volume(data / np.float32(np.percentile(tissue, 90) if len(tissue) else 1), volume.affine)
