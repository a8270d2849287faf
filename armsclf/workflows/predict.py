"""`armsclf predict`: a saved model on new people and, with their labels, an external validation."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from armsclf.cohort import Cohort, Selection, is_among, load_cohort, select_for_model
from armsclf.errors import InputError, Problems, ScanError, did_you_mean, listing
from armsclf.learning import SITE, performance
from armsclf.report import PredictionContent, StudyContent, prediction_page, study_page
from armsclf.settings.cohort import SelectionSettings
from armsclf.settings.imaging import ImagingSettings
from armsclf.settings.run import PredictSettings
from armsclf.workflows.analysis_inputs import input_hashes, maps_of, row_fingerprints
from armsclf.workflows.derivatives import refuse_foreign_dataset
from armsclf.workflows.execution import Workers, start_workers
from armsclf.workflows.files import refuse_unusable_folder, replacing, write_json, write_text, write_tsv
from armsclf.workflows.locks import PRIVATE_FOLDER
from armsclf.workflows.map_matrix import MapSpace, common_grid, read_rows, sidecar_of
from armsclf.workflows.pairs import describe_pairs
from armsclf.workflows.participants import ScanState, process_scans
from armsclf.workflows.plans import failed_scans, images_of
from armsclf.workflows.provenance import provenance
from armsclf.workflows.quality import refresh_qc
from armsclf.workflows.results import results_folder
from armsclf.workflows.run_results import PredictResult
from armsclf.workflows.saved_model import MODEL_NAME, SavedModel, load_model
from armsclf.workflows.scan_records import recipe
from armsclf.workflows.scoring import Row, Scored, score_people
from armsclf.workflows.simulated import is_simulated

FEWEST_CONTROLS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Job:
    model: SavedModel
    cohort: Cohort
    settings: PredictSettings
    simulated: bool

    def select(self, failures: Mapping[str, str]) -> Selection:
        origin, coding, settings = self.model.origin, self.model.classifier.coding, self.settings

        def if_present(column: str | None) -> str | None:
            return column if column and self.cohort.people.find(column) else None

        levels = {name: seen for name, seen in coding.levels.items() if name != SITE}
        selection = select_for_model(
            self.cohort,
            SelectionSettings(where=settings.where, include=settings.include, exclude=settings.exclude),
            classes=self.model.classifier.classes,
            covariates={**dict.fromkeys(coding.numeric), **levels},
            site=if_present(origin.site),
            features=origin.feature_names,
            target=settings.target or if_present(origin.target),
            unusable=failures,
        )
        if selection.problems:
            raise InputError(*selection.problems)
        return selection


def predict_cohort(model_path: Path, source: Path, out: Path, settings: PredictSettings) -> PredictResult:
    model = load_model(model_path)
    cohort = load_cohort(source, settings, not model.origin.feature_names)
    job = _Job(model, cohort, settings, model.origin.simulated or is_simulated(source))
    selection = _checked(job, out)

    with start_workers(settings) as workers:
        states = _process(job, selection, out, workers) if cohort.images == "scans" else {}
        failures = failed_scans(states, settings)
        selection = job.select(failures)
        maps = maps_of((cohort.images or "features"), states, selection.scored)
        inputs = input_hashes(out, maps, states, [selection.left_out, job.simulated], selection.scored)
        model_file = model_path / MODEL_NAME if model_path.is_dir() else model_path
        made = provenance("predict", settings, {"model": model_file, **inputs})
        with results_folder(out, made) as results:
            if not results.finished:
                if model.space:
                    rows = _map_rows(model, model.space, maps, failures, workers)
                else:
                    rows = _feature_rows(model, selection.scored.features)
                scored = score_people(model, selection.scored, rows)
                selection = job.select(failures)
                if settings.correct_shift:
                    _check_controls(job, int(scored.of_class(settings.correct_shift).sum()))
                    scored = scored.corrected(settings.correct_shift)
                made.record["summary"] = summary = _summary(job, selection, scored, failures)
                made.record.update({key: summary[key] for key in ("model_id", "classes", "pairs")})
                _write(results.draft, selection, scored, summary)
    return PredictResult(out)


def _checked(job: _Job, out: Path) -> Selection:
    problems = Problems()
    refuse_unusable_folder(out)
    if (out / "analyses").is_dir() or (out / MODEL_NAME).exists():
        problems.add(f"{out} holds the results of `armsclf run`. Give `armsclf predict` a folder of its own.")
    if job.cohort.images == "scans":
        with problems.gathering():
            refuse_foreign_dataset(out)
        if job.model.origin.recipe is None:
            problems.add(
                "The model was trained on another program's maps, so armsclf cannot make matching ones from "
                "scans. Make the maps in the same way, and list them in the 'map' column of a manifest."
            )
    with problems.gathering():
        selection = job.select({})
        if job.settings.correct_shift:
            with problems.gathering():
                _check_controls(job, selection.scored.labels.count(job.settings.correct_shift))
        if job.cohort.images == "maps":
            _check_maps(job.model, images_of(selection.scored))
    problems.raise_if_any()
    for note in selection.notes:
        logger.warning("%s", note)
    return selection


def _check_controls(job: _Job, count: int) -> None:
    name, classes = str(job.settings.correct_shift), job.model.classifier.classes
    if name not in classes:
        raise InputError(
            f"--correct-shift: '{name}' is not one of the model's classes, {listing(classes)}."
            f"{did_you_mean(name, classes)}"
        )
    if count < FEWEST_CONTROLS:
        raise InputError(
            f"--correct-shift needs at least {FEWEST_CONTROLS} new people labelled '{name}', and there "
            f"are {count}. Name the column of labels with --target, or add controls."
        )


def _check_maps(model: SavedModel, maps: Mapping[str, Path]) -> None:
    wanted = model.origin.recipe
    if wanted and (others := [who for who, path in maps.items() if sidecar_of(path).get("Recipe") != wanted]):
        found = sidecar_of(maps[others[0]]).get("Recipe")
        cause = (
            f"differs in {listing(name for name in wanted if wanted[name] != found.get(name))}"
            if found
            else "has no .json file from armsclf beside it"
        )
        raise InputError(
            f"The maps of {listing(others)} were not made with the model's settings: {maps[others[0]].name} "
            f"{cause}. Give the T1 scans instead, and they are processed as the model's were."
        )
    common_grid(maps, model.space.grid if model.space else None)


def _process(job: _Job, selection: Selection, out: Path, workers: Workers) -> dict[str, ScanState]:
    """Make the maps as the model's were made, with the user's own template if it carries one."""
    origin, template = job.model.origin, None
    if origin.template_name:
        template = out / PRIVATE_FOLDER / Path(origin.template_name).name
        with replacing(template) as draft:
            draft.write_bytes(job.model.template)
    stored = {
        name: value for name, value in (origin.recipe or {}).items() if name in ImagingSettings.model_fields
    }
    imaging = ImagingSettings(**stored | {"template": template})
    if differences := [
        name for name, value in recipe(imaging).items() if value != (origin.recipe or {}).get(name)
    ]:
        raise InputError(
            f"This armsclf cannot make maps as the model's were made: the {listing(differences)} differs. "
            f"Process the scans with armsclf {origin.versions['armsclf']}, or train the model again."
        )
    states = process_scans(selection.scored.participants, out, imaging, workers)
    content = StudyContent(
        "scans", selection.frame, refresh_qc(out, states.values()), simulated=job.simulated
    )
    write_text(out / "quality.html", study_page(content, out))
    return states


def _feature_rows(model: SavedModel, features: pd.DataFrame) -> Iterator[Row]:
    known = np.isin(row_fingerprints(features), model.origin.fingerprints)
    return map(Row, range(len(features)), features.to_numpy(float), known)


def _map_rows(
    model: SavedModel, space: MapSpace, maps: Mapping[str, Path], failures: dict[str, str], workers: Workers
) -> Iterator[Row]:
    """Maps that cannot be read give no row, and are added to `failures`."""
    for person, (who, result) in enumerate(read_rows(maps, space, workers)):
        if isinstance(result, ScanError):
            failures[who] = f"failed: {result}"
        else:
            values, facts = result
            fingerprints = filter(None, [facts.fingerprint, sidecar_of(maps[who]).get("ScanFingerprint")])
            yield Row(person, values, any(is_among(each, model.origin.fingerprints) for each in fingerprints))
    if failures.keys() >= maps.keys():
        raise InputError(*(f"{who} {why}" for who, why in failures.items()))


def _summary(job: _Job, selection: Selection, scored: Scored, failures: Mapping[str, str]) -> dict[str, Any]:
    classes, controls = job.model.classifier.classes, job.settings.correct_shift
    shift = scored.shift and asdict(scored.shift) | {"detected": scored.shift.detected}
    return {
        "n": len(selection.scored),
        "classes": list(classes),
        "pairs": describe_pairs(classes),
        "model_id": job.model.model_id,
        "simulated": job.simulated,
        "input_kind": (job.cohort.images or "features"),
        "counts": {name: int((scored.predicted == index).sum()) for index, name in enumerate(classes)},
        "shift": shift,
        "corrected_from": int(scored.of_class(controls).sum()) if controls else 0,
        "left_out": [{"participant_id": who, "reason": why} for who, why in selection.left_out.items()],
        "failed": list(failures),
        "notes": [*selection.notes, *_notes(job, scored)],
    }


def _notes(job: _Job, scored: Scored) -> Iterator[str]:
    origin = job.model.origin
    if not origin.fingerprints:
        yield "The features are too few to recognise training people by. Make sure that none is among these."
    if job.cohort.images == "maps" and origin.recipe is None:
        yield "The model was trained on another program's maps: beyond the grid, no setting can be compared."
    if job.cohort.images == "scans" and origin.own_masks != any(
        one.mask for one in scored.people.participants
    ):
        yield "These scans and the training scans got their brain masks in different ways."
    if job.settings.correct_shift:
        yield (
            f"The correction makes the local '{job.settings.correct_shift}' class score as it did in "
            "cross-validation, on average. Its own hit rate is therefore no independent evidence."
        )


def _write(folder: Path, selection: Selection, scored: Scored, summary: dict[str, Any]) -> None:
    table, metrics = scored.table(), _validation(scored, summary)
    write_tsv(folder / "cohort.tsv", selection.frame)
    write_tsv(folder / "predictions.tsv", table)
    if metrics:
        write_json(folder / "metrics.json", metrics)
    write_text(folder / "report.html", prediction_page(PredictionContent(summary, table, metrics), folder))


def _validation(scored: Scored, summary: dict[str, Any]) -> dict[str, Any] | None:
    """People whom the model was trained on would flatter it, so they do not count."""
    if not any(scored.people.labels):
        return None
    classes = scored.model.classifier.classes
    members = np.array([scored.of_class(name) for name in classes])
    counted = members.any(axis=0)
    figures = performance(
        members.argmax(axis=0)[counted], scored.predicted[counted], scored.values[counted], classes
    )
    found = figures.as_dict()
    pairs = [names | rates for names, rates in zip(summary["pairs"], found["pairs"], strict=True)]
    return found | summary | {"pairs": pairs, "n_validated": figures.n}
