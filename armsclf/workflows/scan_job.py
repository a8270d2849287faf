"""What a worker does with one scan."""

import traceback
from dataclasses import dataclass
from pathlib import Path

from armsclf import imaging
from armsclf.cohort import Participant, header_warnings, image_fingerprint, read_volume
from armsclf.errors import ScanError
from armsclf.execution.locks import locked
from armsclf.settings.imaging import ImagingSettings
from armsclf.store.files import replacing, write_json
from armsclf.store.hashes import ImageHashes, file_hash
from armsclf.store.nifti import write_nifti, write_probabilities, write_volume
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
    input_hashes,
    recorded_state,
)


@dataclass(frozen=True)
class ScanJob:
    out: Path
    settings: ImagingSettings
    recipe: Recipe

    def __call__(self, person: Participant) -> ScanState:
        """Bring a person's derivatives up to date. A full disk is raised: the next scan would meet it too."""
        with locked(self.out, files_of(person, self.out).prefix):
            hashes = ImageHashes(self.out)
            state = current_state(person, self.out, self.recipe, hashes)
            if state.settled:  # Another job got here first.
                return state
            # Hashed before it is read, a scan that changes meanwhile is found stale next time.
            origin = self._origin(person, input_hashes(person, hashes))
            try:
                outcome = self._process(person, origin)
            except OSError:
                raise
            except ScanError as error:
                outcome = self._without_map(person, "failed", str(error))
            except Exception as error:
                cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(": .")
                outcome = self._without_map(
                    person, "unfinished", f"Processing stopped with {cause}.", traceback.format_exc()
                )
            return self._conclude(person, origin, outcome)

    def record_crash(self, person: Participant, cause: str) -> ScanState:
        """Note that a worker died on this person, so that every job's qc.tsv can say so."""
        with locked(self.out, files_of(person, self.out).prefix):
            state = current_state(person, self.out, self.recipe, ImageHashes(self.out))
            if state.settled:
                return state
            outcome = self._without_map(person, "unfinished", f"It was cut short: {cause}.")
            return self._conclude(person, self._origin(person, {}), outcome)

    def _process(self, person: Participant, origin: ScanOrigin) -> ScanOutcome:
        from armsclf.report.scan_picture import save_scan_picture

        assert person.image is not None
        t1 = read_volume(person.image)
        brain_mask = read_volume(person.mask) if person.mask else None
        template = imaging.load_template(self.settings)
        result = imaging.ravens_from_t1(t1, template, self.settings, brain_mask)

        files = files_of(person, self.out)
        paths = files.products(template.name)
        files.remove(keep=person.mask)
        if paths["mask"] != person.mask:
            write_volume(paths["mask"], result.mask)
        write_volume(paths["labels"], result.labels)
        write_probabilities(paths["grey"], result.grey)
        write_volume(paths["map"], result.ravens, in_template=True)
        write_nifti(paths["warp"], result.warp.to_nifti())
        with replacing(paths["picture"]) as draft:
            save_scan_picture(t1, result, template, draft)
        quality = _verdict(result.quality, header_warnings(person.image))
        fingerprint = image_fingerprint(t1)
        sidecar = MapSidecar(
            template=template.name,
            quality=quality,
            recipe=self.recipe,
            scan_fingerprint=fingerprint,
            provenance=origin,
        )
        write_json(paths["sidecar"], sidecar.model_dump(by_alias=True))
        return ScanOutcome(
            **dict(quality),
            stage="finished",
            fingerprint=fingerprint,
            map_sha256=file_hash(paths["map"]),
            files={
                role: StoredFile(name=path.name, bytes=path.stat().st_size) for role, path in paths.items()
            },
        )

    def _without_map(
        self, person: Participant, stage: Stage, reason: str, trace: str | None = None
    ) -> ScanOutcome:
        files_of(person, self.out).remove(keep=person.mask)
        return ScanOutcome(stage=stage, status="fail", reason=reason, traceback=trace)

    def _origin(self, person: Participant, hashes: dict[str, str]) -> ScanOrigin:
        places = {"scan": person.image, "mask": person.mask}
        inputs = {role: InputFile(sha256=digest, path=str(places[role])) for role, digest in hashes.items()}
        made = dict(provenance("run participant", self.settings, hashes)) | {"inputs": inputs}
        return ScanOrigin(**made, participant_id=person.participant_id, session_id=person.session_id)

    def _conclude(self, person: Participant, origin: ScanOrigin, outcome: ScanOutcome) -> ScanState:
        files, record = (
            files_of(person, self.out),
            ScanRecord(**dict(origin), **dict(outcome), recipe=self.recipe),
        )
        write_json(files.record, record)
        return recorded_state(record, files.folder)


def _verdict(quality: "imaging.Quality", warnings: list[str]) -> Verdict:
    """The verdict on the voxels, together with the warnings about the header."""
    status = "warn" if warnings and quality.status == "pass" else quality.status
    reason = " ".join([quality.reason, *warnings]).strip()
    return Verdict.model_validate({"status": status, "reason": reason, "measures": quality.measures})
