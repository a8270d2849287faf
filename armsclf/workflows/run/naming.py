"""What an analysis knows of the brain's regions."""

from dataclasses import replace

from armsclf.cohort import Volumes
from armsclf.imaging.atlas import atlas_regions
from armsclf.imaging.naming import Atlas, bundled_atlas, read_atlas
from armsclf.settings.sources import MAPS, REGIONS
from armsclf.workflows.run.inputs import Inputs


def is_in_mni(inputs: Inputs) -> bool:
    """Whether there are maps, and they were made from scans or look like grey matter in MNI space."""
    limits = inputs.sources[MAPS].reference.map_limits if MAPS in inputs.sources else None
    return limits is not None and (inputs.recipe is not None or limits.is_grey_matter)


def cluster_atlas(inputs: Inputs) -> Atlas | None:
    if inputs.plan.settings.atlas:
        return read_atlas(inputs.plan.settings)
    return bundled_atlas() if is_in_mni(inputs) else None


def regional_volumes(inputs: Inputs) -> Volumes | None:
    """The training people's regions, if they or the maps are a source, scaled as the maps are."""
    settings, volumes = inputs.plan.settings, inputs.volumes
    if not volumes or not (is_in_mni(inputs) if MAPS in inputs.sources else REGIONS in inputs.sources):
        return None
    table = volumes.table.reindex(list(inputs.plan.selection.training.ids))
    # Less grey matter in a ventricle would be read as a smaller ventricle, and means a larger one.
    kept = [each.column for each in atlas_regions() if not (volumes.are_sums and each.kind == "ventricle")]
    return replace(
        volumes, table=table[kept].div(table["gm_ml"] if settings.scaling == "global" else 1, axis=0)
    )
