"""The template that maps are warped to. A rerun needs only its name and fingerprint, so numba loads late."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from armsclf.arrays import Volume
from armsclf.errors import InputError
from armsclf.imaging.template_files import icbm_path, read_brain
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
        from armsclf.imaging.icbm import icbm

        return icbm().t1 if self.path == icbm_path("t1") else read_brain(self.path)

    @cached_property
    def t1(self) -> Volume:
        """The image on the maps' grid."""
        from armsclf.imaging.icbm import on_mni_grid

        return on_mni_grid(self.source, self.resolution)


def load_template(settings: ImagingSettings) -> Template:
    """Return the template that the settings name, ICBM152 2009a by default."""
    if settings.template is None:
        return Template(ICBM_NAME, icbm_path("t1"), settings.resolution)

    from armsclf.imaging.icbm import overlap_with_icbm

    stem = settings.template.name.split(".")[0]
    name = "".join(letter for letter in stem if letter.isascii() and letter.isalnum())
    template = Template(name or "custom", settings.template, settings.resolution)
    overlap = overlap_with_icbm(template.source)
    if overlap < _LEAST_OVERLAP:
        raise InputError(
            f"--template: {template.path.name} overlaps the MNI brain by only {overlap:.0%}. "
            "Give a T1 image without skull, in MNI space."
        )
    return template
