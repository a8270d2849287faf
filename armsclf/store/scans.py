"""What is known about each scan in OUT. A scan's record vouches for its other files."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_pascal

from armsclf.cohort import Participant
from armsclf.errors import InputError
from armsclf.imaging import MEASURES_VERSION, METHOD_VERSION, load_template
from armsclf.settings.imaging import ImagingSettings
from armsclf.stats.records import Number, Record
from armsclf.store.derivatives import MASK_ENDING, ScanFiles
from armsclf.store.files import read_json, write_json
from armsclf.store.hashes import ImageHashes, file_hash
from armsclf.store.output import OutputFolder, Receipt
from armsclf.store.provenance import Provenance, read_record

Stage = Literal["finished", "failed", "unfinished", "stale"]


class Recipe(ImagingSettings):
    """All that a map depends on, apart from its scan and mask. The template counts by its content.

    A setting that a stored recipe lacks takes its default, so a new one must default to what was done before.
    """

    template: str | None = None  # type: ignore[assignment]
    method_version: int = 1

    @classmethod
    def of(cls, settings: ImagingSettings) -> "Recipe":
        values = dict(settings.part(ImagingSettings)) | {"template": load_template(settings).fingerprint}
        return cls(**values, method_version=METHOD_VERSION)

    def settings(self, template: Path | None) -> ImagingSettings:
        return ImagingSettings(**self.model_dump(exclude={"template", "method_version"}), template=template)

    def differences(self, other: "Recipe") -> list[str]:
        return _differences(dict(self), dict(other))


class Verdict(Record):
    status: str
    reason: str
    measures: dict[str, Number] = {}


class StoredFile(Receipt):
    name: str

    @classmethod
    def of(cls, path: Path) -> "StoredFile":
        return cls(name=path.name, bytes=path.stat().st_size, sha256=file_hash(path))


class ScanOutcome(Verdict):
    """`files` are the scan's products, by their roles. `volumes` are millilitres."""

    stage: Stage
    volumes: dict[str, float] = {}
    fingerprint: str | None = None
    map_sha256: str | None = None
    files: dict[str, StoredFile] = {}
    traceback: str | None = None


class ScanOrigin(Provenance):
    participant_id: str
    session_id: str | None


class ScanRecord(ScanOutcome, ScanOrigin):
    """sub-X_provenance.json."""

    recipe: Recipe
    measures_version: int = 1

    def receipts(self, folder: Path) -> list[StoredFile]:
        """Of the products in `folder`. 0.1.0 hashed only the map, and listed a mask that was handed back."""
        files = dict(self.files)
        if "map" in files:
            files["map"] = files["map"].model_copy(update={"sha256": self.map_sha256})
        if "mask" in files and "mask" in self.inputs and not files["mask"].sha256:
            path = folder / files["mask"].name
            if path.is_file() and file_hash(path) == self.inputs["mask"].sha256:
                del files["mask"]
        return list(files.values())


class MapSidecar(Record):
    """The .json beside a map, whose keys are capitalised as in BIDS, unless they name a column."""

    model_config = ConfigDict(alias_generator=to_pascal, populate_by_name=True)

    description: str = "RAVENS map: its sum times the voxel volume is the scan's grey-matter volume."
    template: str | None = None
    tiv_ml: float | None = Field(None, alias="tiv_ml")
    volumes: dict[str, float] = {}
    quality: Verdict | None = None
    recipe: Recipe
    scan_fingerprint: str | None = None
    provenance: ScanOrigin | None = None


def sidecar_of(path: Path) -> MapSidecar | None:
    """None for other programs' maps."""
    path = path.with_name(path.name.partition(".nii")[0] + ".json")
    try:
        content = read_json(path)
        return MapSidecar.model_validate(content) if "Recipe" in content else None
    except ValidationError:
        raise InputError(
            f"{path} is damaged or from a newer armsclf. Upgrade, or make the map again."
        ) from None
    except (OSError, ValueError, TypeError):
        return None


@dataclass(frozen=True)
class ScanState:
    """One scan's state for given settings.

    finished: it has a map, which may still have failed quality control.
    failed: it cannot give a map, and trying again would change nothing.
    unfinished: it has not been processed, or its worker died.
    stale: it was processed, but the scan, its mask or the way of making maps has changed since.

    One that `needs_measuring` is settled, but has the volumes and checks of an earlier release.
    """

    participant_id: str
    session_id: str | None
    stage: Stage
    status: str = "fail"
    reason: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    map: Path | None = None
    map_hash: str | None = None
    picture: Path | None = None
    fingerprint: str | None = None
    volumes: dict[str, float] = field(default_factory=dict)
    needs_measuring: bool = False

    @property
    def settled(self) -> bool:
        return self.stage in ("finished", "failed")

    @property
    def is_current(self) -> bool:
        return self.settled and not self.needs_measuring


def scan_hashes(person: Participant, hashes: ImageHashes) -> dict[str, str]:
    images = {"scan": person.image, "mask": person.mask}
    return {role: hashes.of(path) for role, path in images.items() if path is not None}


def files_of(person: Participant, out: Path) -> ScanFiles:
    return ScanFiles(out, person.participant_id, person.session_id)


def current_state(person: Participant, out: Path, wanted: Recipe, hashes: ImageHashes) -> ScanState:
    """Compare a person's record with their scan and with the `wanted` recipe."""
    files = files_of(person, out)
    who: dict[str, Any] = {"participant_id": person.participant_id, "session_id": person.session_id}
    record = read_record(files.record, ScanRecord)
    if record is None:
        return ScanState(**who, stage="unfinished", reason="It has not been processed to the end.")
    if record.stage != "unfinished":
        used = {role: source.sha256 for role, source in record.inputs.items()}
        changed = record.recipe.differences(wanted) or _differences(used, scan_hashes(person, hashes))
        if changed:
            return ScanState(**who, stage="stale", reason=f"It is out of date: {', '.join(changed)} changed.")
    state = recorded_state(record.model_copy(update=who), files.folder)
    if state.settled and _mask_was_edited(record, files, hashes):
        return _altered(person.participant_id, person.session_id, "mask")
    return state


def recorded_state(record: ScanRecord, folder: Path) -> ScanState:
    """The state that a record claims, provided that its files are there."""
    who = record.participant_id, record.session_id
    paths = {role: folder / file.name for role, file in record.files.items()}
    for role, path in paths.items():
        if _size(path) != record.files[role].bytes:
            return _altered(*who, role)
    return ScanState(
        *who,
        record.stage,
        record.status,
        record.reason,
        record.measures,
        map=paths.get("map"),
        map_hash=record.map_sha256,
        picture=paths.get("picture"),
        fingerprint=record.fingerprint,
        volumes=record.volumes,
        needs_measuring=record.stage != "unfinished" and record.measures_version < MEASURES_VERSION,
    )


def _mask_was_edited(record: ScanRecord, files: ScanFiles, hashes: ImageHashes) -> bool:
    """A correction of a few voxels may keep the size. Only a mask newer than its record is worth reading."""
    mask = record.files.get("mask")
    if mask is None or mask.sha256 is None:
        return False
    path = files.folder / mask.name
    try:
        return path.stat().st_mtime > files.record.stat().st_mtime and hashes.of(path) != mask.sha256
    except FileNotFoundError:  # Another job is replacing it.
        return True


def _altered(participant_id: str, session_id: str | None, role: str) -> ScanState:
    reason = f"Its {role} file is missing or was altered."
    return ScanState(participant_id, session_id, "unfinished", reason=reason)


def publish_scan(out: OutputFolder, draft: Path, record: ScanRecord) -> None:
    """Put a scan's drafted files in the place of those that its last record names. Call it in a `turn`.

    The record goes in first. So it knows whatever a kill leaves, and claims nothing until all are there.
    """
    files = ScanFiles(out.path, record.participant_id, record.session_id)
    earlier = read_record(files.record, ScanRecord)
    old = {files.name_in_out(one.name): one for one in (earlier.receipts(files.folder) if earlier else ())}
    new = {files.name_in_out(one.name): one for one in record.files.values()}
    out.refuse_inputs(new)
    for name in old | new:
        aside = out.remove(name, old.get(name), successor=new[name].sha256 if name in new else None)
        if aside and name.endswith(MASK_ENDING):
            out.say(f"To make the maps from edited masks, add --brain-masks {shlex.quote(str(aside))}")
    record_name = files.name_in_out(files.record.name)
    write_json(draft / record_name, record)
    out.put(draft, record_name)
    for name in new:
        out.move_in(draft, name)


def _differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in then | now if then.get(name) != now.get(name)]


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None
