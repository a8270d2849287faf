"""The names and formats of the files that make OUT a BIDS derivative data set."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nibabel as nib
import numpy as np

from armsclf.arrays import Volume
from armsclf.errors import InputError
from armsclf.workflows.files import read_json, replacing, write_json, write_text
from armsclf.workflows.provenance import content_hash, versions

RECORD_ENDING = "provenance.json"
_LONGEST_LABEL = 64
# A power of two, so that a probability of 1 is read back as exactly 1.
_PROBABILITY_STEP = 2.0**-10

_NOT_IN_BIDS = [
    "/*.html",
    "/*.tsv",
    f"/{RECORD_ENDING}",
    "/analyses",
    "/earlier-*",
    "/logs",
    "/risk",
    "/risk-applied",
    "/validation",
    "/sub-*[^a-zA-Z0-9]*",  # IDs that BIDS does not allow, such as sub-HC_01
    "/sub-*/ses-*[^a-zA-Z0-9]*",
    "/figures",
    f"*_{RECORD_ENDING}",
    "*_desc-quality_T1w.jpg",
    "*_ravens.json",
    "*_ravens.nii.gz",
    "*_xfm.nii.gz",
]


@dataclass(frozen=True)
class ScanFiles:
    """Where one scan's derivatives go."""

    out: Path
    participant_id: str
    session_id: str | None

    @property
    def entities(self) -> list[str]:
        session = [_entity("ses", self.session_id)] if self.session_id else []
        return [_entity("sub", self.participant_id), *session]

    @property
    def prefix(self) -> str:
        return "_".join(self.entities)

    @property
    def folder(self) -> Path:
        return self.out.joinpath(*self.entities, "anat")

    @property
    def record(self) -> Path:
        return self.named(RECORD_ENDING)

    def named(self, ending: str) -> Path:
        return self.folder / f"{self.prefix}_{ending}"

    def products(self, space: str) -> dict[str, Path]:
        return {
            "mask": self.named("desc-brain_mask.nii.gz"),
            "labels": self.named("dseg.nii.gz"),
            "grey": self.named("label-GM_probseg.nii.gz"),
            "map": self.named(f"space-{space}_label-GM_ravens.nii.gz"),
            "sidecar": self.named(f"space-{space}_label-GM_ravens.json"),
            "warp": self.named(f"from-T1w_to-{space}_mode-image_xfm.nii.gz"),
            "picture": self.named("desc-quality_T1w.jpg"),
        }

    def remove(self, keep: Path | None) -> None:
        """Delete the record, then the products for any template, and what a killed writer left."""
        self.record.unlink(missing_ok=True)
        for pattern in (*(path.name for path in self.products("*").values()), ".draft-*"):
            for path in self.folder.glob(pattern):
                if path != keep:
                    path.unlink(missing_ok=True)


def _entity(key: str, identifier: str) -> str:
    """`key-label`, distinct for each identifier and safe as a file name whatever the identifier holds."""
    label = quote(identifier.removeprefix(f"{key}-"), safe="+")
    if len(label) > _LONGEST_LABEL:
        label = label[: _LONGEST_LABEL - 16] + content_hash(label)[:16]
    return f"{key}-{label}"


def write_volume(path: Path, volume: Volume, *, in_template: bool = False, step: float | None = None) -> None:
    """Write a NIfTI with both forms set. With `step`, voxels are stored as 16-bit multiples of it."""
    data = volume.data if step is None else np.rint(volume.data / step).astype(np.int16)
    image = nib.Nifti1Image(data, volume.affine)
    image.set_qform(volume.affine, "mni" if in_template else "scanner")
    image.set_sform(volume.affine, "mni" if in_template else "scanner")
    image.header.set_xyzt_units("mm")
    if step is not None:
        image.header.set_slope_inter(step, 0)
    write_nifti(path, image)


def write_probabilities(path: Path, volume: Volume) -> None:
    write_volume(path, volume, step=_PROBABILITY_STEP)


def write_nifti(path: Path, image: nib.Nifti1Image) -> None:
    with replacing(path) as draft:
        image.to_filename(draft)


def refuse_foreign_dataset(out: Path) -> None:
    """Raw data and other pipelines' derivatives have files with the same names as ours."""
    path = out / "dataset_description.json"
    try:
        is_ours = not path.exists() or read_json(path)["GeneratedBy"][0]["Name"] == "armsclf"
    except (ValueError, LookupError, TypeError):
        is_ours = False
    if not is_ours:
        raise InputError(
            f"{out} is a BIDS data set that armsclf did not make, and its files could be overwritten. "
            "Choose another folder for the output, such as derivatives/armsclf in the data set."
        )


def describe_dataset(out: Path) -> None:
    """Write dataset_description.json and .bidsignore, keeping what the user has added to them."""
    refuse_foreign_dataset(out)
    path = out / "dataset_description.json"
    earlier = read_json(path) if path.exists() else {}
    description: dict[str, Any] = {
        "Name": "Grey-matter maps and classifiers from armsclf",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        **earlier,
        "GeneratedBy": [{"Name": "armsclf", "Version": versions()["armsclf"]}],
    }
    if description != earlier:
        write_json(path, description)

    path = out / ".bidsignore"
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    if missing := [pattern for pattern in _NOT_IN_BIDS if pattern not in lines]:
        write_text(path, "".join(f"{line}\n" for line in (*lines, *missing)))
