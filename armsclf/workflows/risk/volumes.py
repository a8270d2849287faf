"""The scans' volumes as predictors."""

from collections.abc import Iterable
from pathlib import Path

from armsclf.cohort import People, read_people
from armsclf.cohort.volumes import VOLUMES_NAME, matches_any
from armsclf.settings.risk import RiskApplySettings, RiskFitSettings
from armsclf.store.files import read_tsv


def joined_by_volumes(
    people: People, table: Path, settings: RiskFitSettings | RiskApplySettings, wanted: Iterable[str]
) -> People:
    """The people of `table`, joined by the volumes.tsv of --imaging if only that has a `wanted` column."""
    if settings.imaging is None or not (path := _volumes_of(settings.imaging)).is_file():
        return people
    lacking = [name for name in read_tsv(path).columns[1:] if people.find(name) is None]
    for pattern in wanted:
        # A pattern such as g* was meant for gaf, and must not start to take in gm_ml.
        is_for_volumes = pattern.lower().endswith("_ml") or not matches_any(pattern, people.columns)
        if is_for_volumes and matches_any(pattern, lacking):
            both = settings.model_copy(update={"table": (*settings.table, path)})
            return read_people(table, both, settings.session_label)
    return people


def _volumes_of(imaging: Path) -> Path:
    """The study's, for an analysis in OUT/analyses/NAME."""
    above = imaging.resolve().parent
    is_analysis = above.name == "analyses" and not (imaging / VOLUMES_NAME).is_file()
    return (above.parent if is_analysis else imaging) / VOLUMES_NAME
