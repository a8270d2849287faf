"""The template that maps are warped to. A rerun needs only its name and fingerprint, so numba loads late."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from armsclf.arrays import Volume
from armsclf.cohort.images import read_volume
from armsclf.errors import InputError, ScanError
from armsclf.settings.imaging import ImagingSettings

ICBM_NAME = "MNI152NLin2009aSym"
_LEAST_OVERLAP = 0.85


@dataclass(frozen=True, eq=False)
class Template:
    """A T1 brain without skull in MNI space. `name` is its BIDS space label."""

    name: str
    path: Path
    resolution: float

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the file's content and the resolution."""
        return hashlib.sha256(self.path.read_bytes() + f"{self.resolution:g}".encode()).hexdigest()[:16]

    @cached_property
    def source(self) -> Volume:
        """The image on its own grid, with white matter at about 1."""
        return read_brain(self.path)

    @cached_property
    def t1(self) -> Volume:
        """The image on the maps' grid."""
        from armsclf.imaging.atlas import on_mni_grid

        return on_mni_grid(self.source, self.resolution)


def load_template(settings: ImagingSettings) -> Template:
    """Return the template that the settings name, ICBM152 2009a by default."""
    if settings.template is None:
        return Template(ICBM_NAME, icbm_path("t1"), settings.resolution)

    from armsclf.imaging.atlas import overlap_with_atlas

    stem = settings.template.name.split(".")[0]
    name = "".join(letter for letter in stem if letter.isascii() and letter.isalnum())
    template = Template(name or "custom", settings.template, settings.resolution)
    overlap = overlap_with_atlas(template.source)
    if overlap < _LEAST_OVERLAP:
        raise InputError(
            f"--template: {template.path.name} overlaps the MNI brain by only {overlap:.0%}. "
            "Give a T1 image without skull, in MNI space."
        )
    return template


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
    data = np.maximum(volume.data, 0, order="C")
    tissue = data[data > data.mean()]
    return Volume(data / np.float32(np.percentile(tissue, 90) if len(tissue) else 1), volume.affine)
