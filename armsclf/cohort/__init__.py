"""Who is in the study: BIDS folders, manifests, tables and their images."""

from armsclf.cohort.description import describe_groups
from armsclf.cohort.fingerprints import duplicate_images, image_fingerprint, is_among
from armsclf.cohort.identifiers import id_key, match_ids
from armsclf.cohort.images import Grid, read_grid, read_map, read_volume
from armsclf.cohort.joining import read_people
from armsclf.cohort.loading import load_cohort
from armsclf.cohort.people import People
from armsclf.cohort.records import Cohort, Participant, Sample, Selection
from armsclf.cohort.selection import cohort_frame, select, select_for_model
from armsclf.cohort.sheets import read_text
from armsclf.cohort.tables import Table, read_table

__all__ = [
    "Cohort",
    "Grid",
    "Participant",
    "People",
    "Sample",
    "Selection",
    "Table",
    "cohort_frame",
    "describe_groups",
    "duplicate_images",
    "id_key",
    "image_fingerprint",
    "is_among",
    "load_cohort",
    "match_ids",
    "read_grid",
    "read_map",
    "read_people",
    "read_table",
    "read_text",
    "read_volume",
    "select",
    "select_for_model",
]
