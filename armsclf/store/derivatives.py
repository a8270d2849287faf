"""The names of one scan's derivatives."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from armsclf.cohort import bids_id
from armsclf.imaging.atlas import ATLAS_NAME
from armsclf.store.hashes import content_hash

RECORD_ENDING = "provenance.json"
MASK_ENDING = "desc-brain_mask.nii.gz"
_LONGEST_LABEL = 64


@dataclass(frozen=True)
class ScanFiles:
    """Where one scan's derivatives go."""

    out: Path
    participant_id: str
    session_id: str | None

    @cached_property
    def entities(self) -> list[str]:
        session = [_entity("ses", self.session_id)] if self.session_id else []
        return [_entity("sub", bids_id(self.participant_id)), *session]

    @property
    def prefix(self) -> str:
        return "_".join(self.entities)

    @cached_property
    def folder(self) -> Path:
        return self.out.joinpath(*self.entities, "anat")

    @cached_property
    def record(self) -> Path:
        return self.named(RECORD_ENDING)

    def named(self, ending: str) -> Path:
        return self.folder / f"{self.prefix}_{ending}"

    def name_in_out(self, file_name: str) -> str:
        """Only the name's last part counts, so that no record can point to another folder."""
        return (self.folder / Path(file_name).name).relative_to(self.out).as_posix()

    def products(self, space: str) -> dict[str, Path]:
        return {
            "mask": self.named(MASK_ENDING),
            "labels": self.named("dseg.nii.gz"),
            "regions": self.named(f"seg-{ATLAS_NAME}_dseg.nii.gz"),
            "grey": self.named("label-GM_probseg.nii.gz"),
            "map": self.named(f"space-{space}_label-GM_ravens.nii.gz"),
            "sidecar": self.named(f"space-{space}_label-GM_ravens.json"),
            "warp": self.named(f"from-T1w_to-{space}_mode-image_xfm.nii.gz"),
            "picture": self.named("desc-quality_T1w.jpg"),
        }


def _entity(key: str, identifier: str) -> str:
    """`key-label`, distinct for each identifier and safe as a file name whatever the identifier holds."""
    label = quote(identifier.removeprefix(f"{key}-"), safe="+")
    if len(label) > _LONGEST_LABEL:
        label = label[: _LONGEST_LABEL - 16] + content_hash(label)[:16]
    return f"{key}-{label}"
