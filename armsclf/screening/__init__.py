"""Checks of one source's people before any learning: quality, repeated people and batches."""

from armsclf.screening.batches import Batch, find_batch, find_gap_batch
from armsclf.screening.identifiers import person_key, repeated_ids
from armsclf.screening.map_limits import MapLimits, measures_of
from armsclf.screening.maps import MapGauge, MapMeasures, share_beyond
from armsclf.screening.matches import agree_beyond_chance, shared_rows
from armsclf.screening.reference import Reference
from armsclf.screening.repeats import Sketches, find_repeats, tell_people_apart
from armsclf.screening.rows import RowLimits
from armsclf.screening.verdicts import Verdicts

__all__ = [
    "Batch",
    "MapGauge",
    "MapLimits",
    "MapMeasures",
    "Reference",
    "RowLimits",
    "Sketches",
    "Verdicts",
    "agree_beyond_chance",
    "find_batch",
    "find_gap_batch",
    "find_repeats",
    "measures_of",
    "person_key",
    "repeated_ids",
    "share_beyond",
    "shared_rows",
    "tell_people_apart",
]
