"""Finding one person under several IDs, by the names of visits in them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from armsclf.cohort import id_key

_SESSION = re.compile(r"(?<=.)[_.\- ]ses(sion)?-.+")
_VISIT = re.compile(
    r"(?<=\d)[_.\- ]?"
    r"((ses|session|visit|wave|run|scan|time|timepoint|tp|month|week|year|v|t)[_\-]?\d{1,2}"
    r"|(baseline|bl|follow[_\-]?up|fu|rescan|retest|repeat|pre|post)[_\-]?\d{0,2})$"
)
# As in site1_T01 to site1_T40, where the number counts people.
_MOST_VISITS = 8


def person_key(participant_id: str) -> str:
    """The ID without a trailing name of a visit, such as _ses-2, _V1 or -followup."""
    key = id_key(participant_id).casefold()
    return _SESSION.sub("", key) if _SESSION.search(key) else _VISIT.sub("", key)


def repeated_ids(ids: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of positions whose IDs differ only in the name of a visit."""
    rows_by_person = defaultdict(list)
    for row, one in enumerate(ids):
        rows_by_person[person_key(one)].append(row)
    counts_people = any(len(rows) > _MOST_VISITS for rows in rows_by_person.values())
    pairs = []
    for first, *others in rows_by_person.values():
        names = {id_key(ids[row]).casefold() for row in (first, *others)}
        if len(names) > 1 and (not counts_people or any(map(_SESSION.search, names))):
            pairs += [(first, other) for other in others]
    return pairs
