"""What a worker does with one scan."""

import shutil
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsclf import imaging
from armsclf.arrays import Volume
from armsclf.cohort import Participant, header_warnings, image_fingerprint, read_volume
from armsclf.errors import ScanError
from armsclf.execution.locks import locked
from armsclf.settings.imaging import ImagingSettings
from armsclf.store.files import replacing, write_json
from armsclf.store.hashes import ImageHashes, file_hash
from armsclf.store.jobs import private_draft, turn
from armsclf.store.nifti import write_nifti, write_probabilities, write_volume
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import InputFile, provenance
from armsclf.store.scans import (
    MapSidecar,
    Recipe,
    ScanOrigin,
    ScanOutcome,
    ScanRecord,
    ScanState,
    Stage,
    StoredFile,
    Verdict,
    current_state,
    files_of,
    publish_scan,
    recorded_state,
    scan_hashes,
)

_SAME_MAP_CORRELATION = 0.9999


@dataclass(frozen=True)
class ScanDone:
    """`notices` say which files were moved aside. What a worker prints may never reach the user."""

    state: ScanState
    notices: list[str]


@dataclass(frozen=True)
class ScanJob:
    out: Path
    settings: ImagingSettings
    recipe: Recipe

    def __call__(self, person: Participant) -> ScanDone:
        """Bring a person's derivatives up to date. A full disk is raised: the next scan would meet it too."""
        with locked(self.out, files_of(person, self.out).prefix), private_draft(self.out) as draft:
            if (state := self._state(person)).is_current:  # Another job got here first.
                return ScanDone(state, [])
            # Hashed before it is read, a scan that changes meanwhile is found stale next time.
            origin = self._origin(person, scan_hashes(person, ImageHashes(self.out)))
            try:
                outcome = self._process(person, origin, draft, state.map)
            except OSError:
                raise
            except ScanError as error:
                outcome = _without_map("failed", str(error))
            except Exception as error:
                cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(": .")
                outcome = _without_map(
                    "unfinished", f"Processing stopped with {cause}.", traceback.format_exc()
                )
            return self._conclude(person, origin, outcome, draft)

    def record_crash(self, person: Participant, cause: str) -> ScanDone:
        """Note that a worker died on this person, so that every job's qc.tsv can say so."""
        with locked(self.out, files_of(person, self.out).prefix), private_draft(self.out) as draft:
            outcome = _without_map("unfinished", f"It was cut short: {cause}.")
            return self._conclude(person, self._origin(person, {}), outcome, draft)

    def _process(
        self, person: Participant, origin: ScanOrigin, draft: Path, stored_map: Path | None
    ) -> ScanOutcome:
        from armsclf.report.scan_picture import save_scan_picture

        assert person.image is not None
        t1 = read_volume(person.image)
        brain_mask = read_volume(person.mask) if person.mask else None
        template = imaging.load_template(self.settings)
        result = imaging.ravens_from_t1(t1, template, self.settings, brain_mask)

        files = files_of(person, draft)
        paths = files.products(template.name)
        write_volume(paths["mask"], result.mask)
        write_volume(paths["labels"], result.labels)
        write_probabilities(paths["grey"], result.grey)
        write_volume(paths["regions"], result.regions)
        if stored_map and _is_same_map(stored_map, result.ravens):
            shutil.copy2(stored_map, paths["map"])  # Models know their training people by their maps.
        else:
            write_volume(paths["map"], result.ravens, in_template=True)
        write_nifti(paths["warp"], result.warp.to_nifti())
        with replacing(paths["picture"]) as picture:
            save_scan_picture(t1, result, template, picture)
        quality = _verdict(result.quality, header_warnings(person.image))
        fingerprint = image_fingerprint(t1)
        sidecar = MapSidecar(
            template=template.name,
            tiv_ml=result.volumes["tiv_ml"],
            volumes=result.volumes,
            quality=quality,
            recipe=self.recipe,
            scan_fingerprint=fingerprint,
            provenance=origin,
        )
        write_json(paths["sidecar"], sidecar.model_dump(by_alias=True))
        if self._owner(person).is_input(files.name_in_out(paths["mask"].name)):
            del paths["mask"]  # It was edited in place and handed back.
        return ScanOutcome(
            **dict(quality),
            stage="finished",
            volumes=result.volumes,
            fingerprint=fingerprint,
            map_sha256=file_hash(paths["map"]),
            files={role: StoredFile.of(path) for role, path in paths.items()},
        )

    def _state(self, person: Participant) -> ScanState:
        return current_state(person, self.out, self.recipe, ImageHashes(self.out))

    def _owner(self, person: Participant) -> OutputFolder:
        return OutputFolder(self.out, [person.image, person.mask, self.settings.template], quiet=True)

    def _origin(self, person: Participant, hashes: dict[str, str]) -> ScanOrigin:
        places = {"scan": person.image, "mask": person.mask}
        inputs = {role: InputFile(sha256=digest, path=str(places[role])) for role, digest in hashes.items()}
        made = dict(provenance("run participant", self.settings, hashes)) | {"inputs": inputs}
        return ScanOrigin(**made, participant_id=person.participant_id, session_id=person.session_id)

    def _conclude(
        self, person: Participant, origin: ScanOrigin, outcome: ScanOutcome, draft: Path
    ) -> ScanDone:
        out, files = self._owner(person), files_of(person, self.out)
        record = ScanRecord(
            **dict(origin), **dict(outcome), recipe=self.recipe, measures_version=imaging.MEASURES_VERSION
        )
        with turn(self.out, files.prefix):
            if (state := self._state(person)).is_current:  # No lock kept another job from doing the same.
                return ScanDone(state, [])
            publish_scan(out, draft, record)
            return ScanDone(recorded_state(record, files.folder), out.notices)


def _is_same_map(path: Path, made: Volume) -> bool:
    stored = read_volume(path).data
    inside = (stored > 0) | (made.data > 0)
    return bool(np.corrcoef(stored[inside], made.data[inside])[0, 1] >= _SAME_MAP_CORRELATION)


def _without_map(stage: Stage, reason: str, trace: str | None = None) -> ScanOutcome:
    return ScanOutcome(stage=stage, status="fail", reason=reason, traceback=trace)


def _verdict(quality: "imaging.Quality", warnings: list[str]) -> Verdict:
    """The verdict on the voxels, together with the warnings about the header."""
    status = "warn" if warnings and quality.status == "pass" else quality.status
    reason = " ".join([quality.reason, *warnings]).strip()
    return Verdict.model_validate({"status": status, "reason": reason, "measures": quality.measures})
