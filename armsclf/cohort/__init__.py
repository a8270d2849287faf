"""Who is in the study: BIDS folders, manifests, tables and their images."""

from armsclf.cohort.description import describe_groups
from armsclf.cohort.draft import Failures, cohort_frame
from armsclf.cohort.fingerprints import duplicate_images, image_fingerprint, is_among
from armsclf.cohort.images import header_warnings, read_grid, read_map, read_volume
from armsclf.cohort.loading import load_cohort, load_cohorts, notes_on_headers
from armsclf.cohort.records import Cohort, Participant, Roster, Selection, Volumes
from armsclf.cohort.selection import Needs, select, select_for_model
from armsclf.cohort.sites import Site, SiteRule, find_site
from armsclf.cohort.tables.identifiers import bids_id, id_key, match_ids, spelling_of
from armsclf.cohort.tables.joining import read_people
from armsclf.cohort.tables.people import People
from armsclf.cohort.tables.reading import Table, read_table
from armsclf.cohort.tables.sheets import read_edited_json, read_text
from armsclf.cohort.targets import evident_yes, read_times
from armsclf.cohort.variables import read_groups
from armsclf.cohort.volumes import with_volumes

__all__ = [
    "Cohort",
    "Failures",
    "Needs",
    "Participant",
    "People",
    "Roster",
    "Selection",
    "Site",
    "SiteRule",
    "Table",
    "Volumes",
    "bids_id",
    "cohort_frame",
    "describe_groups",
    "duplicate_images",
    "evident_yes",
    "find_site",
    "header_warnings",
    "id_key",
    "image_fingerprint",
    "is_among",
    "load_cohort",
    "load_cohorts",
    "match_ids",
    "notes_on_headers",
    "read_edited_json",
    "read_grid",
    "read_groups",
    "read_map",
    "read_people",
    "read_table",
    "read_text",
    "read_times",
    "read_volume",
    "select",
    "select_for_model",
    "spelling_of",
    "with_volumes",
]
