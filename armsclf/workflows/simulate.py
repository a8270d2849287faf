"""Simulated cohorts on disk: heads or ready maps with planted losses, and made-up clinical findings."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from armsclf.errors import InputError
from armsclf.execution.progress import progress
from armsclf.settings.run import SimulationSettings
from armsclf.store.dataset import DESCRIPTION_NAME, read_description
from armsclf.store.files import PRIVATE_FOLDER, refuse_unusable_folder, write_json, write_tsv
from armsclf.store.output import OutputFolder

# Group k has the first k of these losses: in the left temporal lobe, then in the right frontal lobe.
LOSS_CENTRES_MM = ((-52.0, -22.0, -2.0), (36.0, 36.0, 24.0))
LOSS_RADIUS_MM = 26.0


def write_cohort(out: Path, settings: SimulationSettings) -> Path:
    """Return the BIDS folder or, for ready maps, the manifest.

    Beside participants.tsv lie clinical.tsv, and at-risk.tsv: a manifest of its people with their follow-up.
    """
    recipe = settings.model_dump()
    refuse_unusable_folder(out)
    is_in_use = any(path.name != PRIVATE_FOLDER for path in out.glob("*"))
    if is_in_use and read_description(out).get("Simulation") != recipe:
        raise InputError(f"{out} already holds other files. Give an empty or new folder.")
    description = {"Name": "Simulated cohort: no real people", "BIDSVersion": "1.10.0", "Simulated": True}
    folder = OutputFolder(out)
    with folder.draft() as draft:
        write_json(draft / DESCRIPTION_NAME, description | {"Simulation": recipe})

    people = _people(settings)
    scanned = people.iloc[: sum(settings.groups.values())]
    ending = "T1w" if settings.kind == "scans" else "label-GM_map"
    files = [f"{who}/anat/{who}_{ending}.nii.gz" for who in scanned["participant_id"]]
    with progress(f"Simulating {settings.kind}", len(files)) as advance:
        for person, file in zip(scanned.itertuples(), files, strict=True):
            if not (out / file).exists():
                with folder.draft() as draft:
                    _write_image(draft / file, person, settings)
            advance(1)

    demographics = scanned[["participant_id", "group", "age", "sex"]]
    at_risk = people[people["severity"] > 0]
    if settings.kind == "maps":
        demographics = demographics.assign(map=files)
    followed = at_risk.drop(columns=["severity", "loss", "size", "seed"])
    with folder.draft() as draft:
        write_tsv(draft / "clinical.tsv", followed.drop(columns=["transition", "months"]))
        image = {"t1w" if settings.kind == "scans" else "map": pd.Series(files)}
        write_tsv(draft / "at-risk.tsv", followed.drop(columns="group").assign(**image))
        write_tsv(draft / "participants.tsv", demographics)
    return out if settings.kind == "scans" else out / "participants.tsv"


def _write_image(path: Path, person: Any, settings: SimulationSettings) -> None:
    from armsclf.imaging.simulation import GreyMatterLoss, simulate_head, simulate_map
    from armsclf.store.nifti import write_volume

    losses = [GreyMatterLoss(at, LOSS_RADIUS_MM, person.loss) for at in LOSS_CENTRES_MM[: person.severity]]
    if settings.kind == "scans":
        head = simulate_head(person.seed, spacing=settings.spacing, losses=losses, size=person.size)
        write_volume(path, head.t1, step=1)
    else:
        ready = simulate_map(person.seed, spacing=settings.spacing, losses=losses)
        write_volume(path, ready, in_template=True, step=2**-10)


def _people(settings: SimulationSettings) -> pd.DataFrame:
    rng = np.random.default_rng(settings.seed)
    names = list(settings.groups)
    severity = rng.permutation(np.repeat(np.arange(len(names)), list(settings.groups.values())))
    severity = np.append(severity, rng.choice(np.arange(len(names))[-2:], settings.unscanned))
    n, ill = len(severity), severity == len(names) - 1
    # The groups are matched for age and sex, as the 2009 study's were.
    alike = pd.Series(severity).groupby([severity, np.arange(n) < n - settings.unscanned])
    rank, count = alike.cumcount().to_numpy(), alike.transform("size").to_numpy()
    male = rank % 2 == 0
    return pd.DataFrame(
        {
            "participant_id": [f"sub-sim{settings.seed}n{number:03}" for number in range(1, n + 1)],
            "group": np.array(names)[severity],
            "age": (18 + 17 * (rank + rng.random(n)) / count).round(1),
            "sex": np.where(male, "M", "F"),
            "drug_use": np.where(rng.random(n) < 0.25 + 0.35 * ill, "yes", "no"),
            "positive_symptoms": rng.normal(13 + 3 * ill, 3).round().astype(int),
            "negative_symptoms": rng.normal(14 + 3 * ill, 4).round().astype(int),
            "functioning": rng.normal(62 - 7 * ill, 9).round().astype(int),
            "omega_3": rng.normal(5.5 - 0.7 * ill, 1).round(2),
            "severity": severity,
            "loss": settings.effect * rng.uniform(0.5, 1.5, n),
            "size": rng.normal(0.88 + 0.03 * male, 0.015),
            "seed": rng.integers(2**32, size=n),
            "transition": ill.astype(int),
            "months": np.where(ill, 1 + 35 * rng.beta(1.2, 2.5, n), rng.uniform(6, 48, n)).round(1),
        }
    )
