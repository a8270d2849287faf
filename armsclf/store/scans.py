"""What is known about each scan in OUT. A scan's record is written last, and vouches for its other files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, ValidationError
from pydantic.alias_generators import to_pascal

from armsclf.cohort import Participant
from armsclf.errors import InputError
from armsclf.imaging import METHOD_VERSION, load_template
from armsclf.settings.imaging import ImagingSettings
from armsclf.stats.records import Number, Record
from armsclf.store.derivatives import ScanFiles
from armsclf.store.files import read_json
from armsclf.store.hashes import ImageHashes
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


class StoredFile(Record):
    name: str
    bytes: int


class ScanOutcome(Verdict):
    """`files` are the scan's products, by their roles."""

    stage: Stage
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


class MapSidecar(Record):
    """The .json beside a map, whose keys are capitalised as in BIDS."""

    model_config = ConfigDict(alias_generator=to_pascal, populate_by_name=True)

    description: str = "RAVENS map: its sum times the voxel volume is the scan's grey-matter volume."
    template: str | None = None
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

    @property
    def settled(self) -> bool:
        return self.stage in ("finished", "failed")


def input_hashes(person: Participant, hashes: ImageHashes) -> dict[str, str]:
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
        changed = record.recipe.differences(wanted) or _differences(used, input_hashes(person, hashes))
        if changed:
            return ScanState(**who, stage="stale", reason=f"It is out of date: {', '.join(changed)} changed.")
    return recorded_state(record.model_copy(update=who), files.folder)


def recorded_state(record: ScanRecord, folder: Path) -> ScanState:
    """The state that a record claims, provided that its files are there."""
    who = record.participant_id, record.session_id
    paths = {role: folder / file.name for role, file in record.files.items()}
    for role, path in paths.items():
        if _size(path) != record.files[role].bytes:
            return ScanState(*who, "unfinished", reason=f"Its {role} file is missing or was altered.")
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
    )


def _differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in then | now if then.get(name) != now.get(name)]


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None
