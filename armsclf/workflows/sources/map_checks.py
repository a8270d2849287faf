"""The checks of a cohort's maps, in the words of a report or a refusal."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from armsclf.arrays import Grid
from armsclf.cohort import duplicate_images
from armsclf.errors import InputError, listing
from armsclf.screening import MapLimits, Verdicts, measures_of, share_beyond
from armsclf.store.scans import ScanState
from armsclf.workflows.map_files import MapFacts, template_grey
from armsclf.workflows.map_grids import grid_key
from armsclf.workflows.refusals import batch_problem
from armsclf.workflows.run.plans import Plan

LEAST_SMOOTHNESS_RATIO = 1.06  # Young and old brains differ by 2%.
# Each measure of how maps were made, with the least ratio between classes that no illness explains.
_PROCESSING = {
    "smoothness_mm": (
        LEAST_SMOOTHNESS_RATIO,
        "The maps' smoothness is confounded with {}",
        "Make all maps in the same way. Best give them unsmoothed, and smooth them with --smoothing.",
    ),
    "voxel_mm": (
        1.15,
        "The scans' voxel size is confounded with {}",
        "Give --site a column of protocols, or choose participants of one protocol with --where.",
    ),
}
_LEAST_CROPPING = 0.002
# The sizes above already rule out false alarms, so even a small study's batch may count.
CHANCE = 0.02


def map_quality(facts: Mapping[str, MapFacts], limits: MapLimits, are_members: bool = False) -> pd.DataFrame:
    """A map of armsclf's also fails if its scan did, going by its sidecar."""
    verdicts = limits.judge([one.measures for one in facts.values()], are_members)
    for row, one in enumerate(facts.values()):
        if one.scan_failure:
            verdicts.statuses[row], verdicts.reasons[row] = "fail", f"Its scan failed: {one.scan_failure}"
    return verdicts.table(list(facts))


def new_map_quality(who: str, facts: MapFacts, limits: MapLimits | None) -> pd.DataFrame:
    """A model without limits takes any map on its grid. One from another grid must be a whole brain."""
    if limits or facts.is_from_other_grid:
        return map_quality({who: facts}, limits or MapLimits.of_any_grey_matter())
    return Verdicts(["pass"], [""], measures_of([facts.measures])).table([who])


def scan_quality(states: Mapping[str, ScanState], of_maps: pd.DataFrame) -> pd.DataFrame:
    """The scans' own verdicts and measures, with the further measures of their maps."""
    scans = (states[who] for who in of_maps.index)
    table = pd.DataFrame(
        [{"status": scan.status, "reason": scan.reason, **scan.measures} for scan in scans], of_maps.index
    )
    return table.join(of_maps.drop(columns=table.columns, errors="ignore"))


def refuse_copies(facts: Mapping[str, MapFacts]) -> None:
    """Unlike a second scan, the very same image is a slip that no option should get round."""
    of_scans = {who: one.scan_fingerprint for who, one in facts.items() if one.scan_fingerprint}
    of_maps = {who: one.fingerprint for who, one in facts.items()}
    if groups := duplicate_images(of_scans) or duplicate_images(of_maps):
        raise InputError(
            *(
                f"{listing(group)} have the same image, which would leak across folds. "
                "Correct the data, or leave all but one of them out with --exclude."
                for group in groups
            )
        )


def processing_batches(plan: Plan, quality: pd.DataFrame) -> Iterator[str]:
    for name, values in quality.filter(list(_PROCESSING)).dropna(axis=1).items():
        ratio, finding, way_out = _PROCESSING[name]
        if batch := plan.find_batch(np.log(values.to_frame()), least_difference=np.log(ratio), chance=CHANCE):
            figures = plan.contrast(
                batch, f"{np.exp(batch.inside):.1f} mm", f"{np.exp(batch.outside):.1f} mm"
            )
            yield batch_problem(f"{finding.format(plan.subject)}: {figures}.", way_out)


def cropping_batch(plan: Plan, grids: Mapping[str, Grid]) -> Iterator[str]:
    """What a crop took from a map is read as no grey matter."""
    distinct = {grid_key(grid): grid for grid in grids.values()}
    if len(distinct) < 2:
        return
    shares = dict(zip(distinct, share_beyond(list(distinct.values()), template_grey()), strict=True))
    lost = pd.DataFrame([shares[grid_key(grid)] for grid in grids.values()], list(grids))
    if batch := plan.find_batch(lost, least_difference=_LEAST_CROPPING, chance=CHANCE):
        figures = plan.contrast(batch, f"{batch.inside:.1%}", f"{batch.outside:.1%}")
        yield batch_problem(
            f"The maps' cropping is confounded with {plan.subject}: "
            f"the grey matter outside their box is {figures}.",
            "Write all maps with the same bounding box.",
        )
