"""The files of `predict --explain`: contributions.tsv, and a page and a map for each person."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from armsclf.arrays import Volume
from armsclf.execution.workers import Workers
from armsclf.imaging.template_files import icbm_path, read_brain
from armsclf.learning.targets.classes import ClassReadout
from armsclf.report import ModelContent, PersonContent, person_page
from armsclf.settings.sources import MAPS
from armsclf.store.classifier import SavedModel
from armsclf.store.files import write_text, write_tsv
from armsclf.store.people import CONTRIBUTIONS_NAME, PEOPLE_FOLDER
from armsclf.store.prediction_metrics import PredictionSummary
from armsclf.store.scans import ScanState
from armsclf.workflows.predict.explanations import explain, with_own_correction
from armsclf.workflows.predict.outputs import Predictions

_FEWEST_MAPS_WORTH_WORKERS = 10


def write_people(
    draft: Path,
    found: Predictions,
    links: Mapping[str, str],
    states: Mapping[str, ScanState],
    workers: Workers,
) -> None:
    saved, folder, stems = found.model, draft / PEOPLE_FOLDER, found.summary.explained
    people = found.selection.scored.take(stems)
    map_paths = {who: folder / f"{stem}.nii.gz" for who, stem in stems.items()}
    tables = explain(saved, people, map_paths, states, workers)

    results, contents = found.table.set_index("participant_id", drop=False), []
    for who, label in zip(people.ids, people.labels, strict=True):
        result = results.loc[who]
        values = result[saved.value_columns].to_numpy(float)
        if label and label == found.job.settings.correct_shift and not result["in_training"]:
            tables[who] = with_own_correction(saved, tables[who], values)
        shares = {group.name: group.shares_below(values) for group in saved.training_groups}
        contents.append(PersonContent(result, tables[who], shares))

    everyones = pd.concat(tables, names=["participant_id"]).reset_index(level=0)
    write_tsv(draft / CONTRIBUTIONS_NAME, everyones)
    write = partial(_write_page, folder, found.summary, _model_content(saved), links)
    if sum(path.exists() for path in map_paths.values()) >= _FEWEST_MAPS_WORTH_WORKERS:
        list(workers.map(write, contents, "Participants' pages"))
    else:
        list(map(write, contents))


def _model_content(saved: SavedModel) -> ModelContent:
    readout = saved.model.readout
    return ModelContent(
        groups=saved.training_groups,
        shares=readout.shares if isinstance(readout, ClassReadout) else [],
        covariates=[*saved.needs.covariates, *(["site"] if saved.origin.site else [])],
        is_relative=any(each.space and each.space.scaling == "global" for each in saved.sources.values()),
        is_corrected=bool(saved.corrected_from),
    )


def _write_page(
    folder: Path,
    summary: PredictionSummary,
    model: ModelContent,
    links: Mapping[str, str],
    person: PersonContent,
) -> None:
    stem, maps = summary.explained[person.participant_id], []
    if (person.contributions["source"] == MAPS).any():
        image = nib.Nifti1Image.from_filename(folder / f"{stem}.nii.gz")
        voxels = np.asarray(image.dataobj).reshape(*image.shape[:3], -1)
        maps = [Volume(each, image.affine) for each in np.moveaxis(voxels, -1, 0)]
    page = person_page(summary, model, person, maps, _brain() if maps else None, links)
    write_text(folder / f"{stem}.html", page)


@cache
def _brain() -> Volume:
    return read_brain(icbm_path("t1"))
