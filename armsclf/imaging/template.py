"""The template that maps are warped to, and the atlas that finds the brain and its tissues."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from armsclf.arrays import Booleans, Floats, Volume
from armsclf.cohort.images import Grid, read_volume
from armsclf.errors import InputError, ScanError
from armsclf.imaging.filters import dilate, distance_to, fill_holes, smooth
from armsclf.imaging.sampling import blur_for, box_grid, resample
from armsclf.settings.imaging import ImagingSettings

ICBM_NAME = "MNI152NLin2009aSym"
# Any brain in MNI space, with a margin for the warp.
_BOX_MM = ((-81, -114, -78), (81, 84, 90))
# MNI templates end here, in the middle of the medulla.
LOWEST_MM = -72.0


def mni_grid(spacing: float) -> Grid:
    return box_grid(*_BOX_MM, spacing)


def icbm_path(kind: Literal["t1", "gm", "wm"]) -> Path:
    """A file of nilearn's ICBM152 2009a at 1 mm, found without the seconds that importing nilearn takes."""
    package = find_spec("nilearn")
    assert package is not None and package.origin is not None
    name = f"mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz"
    return Path(package.origin).parent / "datasets" / "data" / name


def on_mni_grid(volume: Volume, spacing: float) -> Volume:
    return resample(blur_for(volume, spacing), mni_grid(spacing))


@dataclass(frozen=True, eq=False)
class Template:
    """A T1 brain without skull in MNI space. `name` is its BIDS space label."""

    name: str
    path: Path
    resolution: float
    fingerprint: str

    @cached_property
    def source(self) -> Volume:
        """The image as stored, with white matter at about 1."""
        return _read_brain(self.path)

    @cached_property
    def t1(self) -> Volume:
        """The image on the maps' grid."""
        return on_mni_grid(self.source, self.resolution)


def load_template(settings: ImagingSettings) -> Template:
    """Return the template that the settings name, ICBM152 2009a by default."""
    if settings.template is None:
        return _template(ICBM_NAME, icbm_path("t1"), settings.resolution)
    path = settings.template
    _check(path)
    stem = "".join(letter for letter in path.name.split(".")[0] if letter.isascii() and letter.isalnum())
    return _template(stem or "custom", path, settings.resolution)


def _template(name: str, path: Path, resolution: float) -> Template:
    digest = hashlib.sha256(path.read_bytes() + f"{resolution:g}".encode())
    return Template(name, path, resolution, digest.hexdigest()[:16])


def _read_brain(path: Path) -> Volume:
    try:
        volume = read_volume(path)
    except ScanError as error:
        raise InputError(f"--template: {error}") from error
    data = np.maximum(volume.data, 0, order="C")
    tissue = data[data > data.mean()]
    return Volume(data / np.float32(np.percentile(tissue, 90) if len(tissue) else 1), volume.affine)


def _check(path: Path) -> None:
    given = _read_brain(path)
    inside, expected = on_mni_grid(given, 4).data > 0.2, atlas().at(4.0).data > 0.2
    overlap = 2 * (inside & expected).sum() / (inside.sum() + expected.sum())
    if overlap < 0.85:
        raise InputError(
            f"--template: {path.name} overlaps the MNI brain by only {overlap:.0%}. "
            "Give a T1 image without skull, in MNI space."
        )


class Atlas:
    """ICBM152 2009a with its tissue probabilities. It guides segmentation whatever the template is."""

    SPACING = 2.0
    REACH_MM = 16.0

    def __init__(self) -> None:
        self._levels: dict[float, Volume] = {}

    @cached_property
    def t1(self) -> Volume:
        return _read_brain(icbm_path("t1"))

    def at(self, spacing: float) -> Volume:
        if spacing not in self._levels:
            self._levels[spacing] = on_mni_grid(self.t1, spacing)
        return self._levels[spacing]

    @cached_property
    def grey(self) -> Volume:
        return self._probability("gm")

    @cached_property
    def white(self) -> Volume:
        return self._probability("wm")

    @cached_property
    def reach(self) -> Volume:
        """Millimetres inside the brain plus `REACH_MM`, so that all that is far outside is 0."""
        t1 = self.at(self.SPACING)
        brain = fill_holes(t1.data > 0.3)
        outside, inside = (distance_to(side, t1.spacing, self.REACH_MM) for side in (brain, ~brain))
        depth = np.where(brain, inside - self.SPACING / 2, self.SPACING / 2 - outside)
        return Volume(smooth(depth + self.REACH_MM, 0.6), t1.affine)

    def _probability(self, kind: Literal["gm", "wm"]) -> Volume:
        stored = read_volume(icbm_path(kind))
        return on_mni_grid(Volume(stored.data / stored.data.max(), stored.affine), self.SPACING)


@cache
def atlas() -> Atlas:
    return Atlas()


def analysis_mask(shape: tuple[int, ...], affine: Floats, template: Path | None = None) -> Booleans:
    """The voxels of any grid in MNI space that the classifier uses: the template's brain, and 3 mm around."""
    source = atlas().t1 if template is None else _read_brain(template)
    brain = on_mni_grid(source, 1.5)
    region = dilate(fill_holes(brain.data > 0.15), brain.spacing, 3.1)
    x, y, z = shape
    return resample(Volume(smooth(region, 0.5), brain.affine), Grid((x, y, z), affine)).data > 0.5
