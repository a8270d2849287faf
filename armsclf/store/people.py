"""The names in what `predict --explain` writes."""

import re
from collections.abc import Sequence

from armsclf.cohort.tables.identifiers import file_name_problems, grouped
from armsclf.learning.pairs import file_name
from armsclf.store.hashes import content_hash

PEOPLE_FOLDER = "people"
CONTRIBUTIONS_NAME = "contributions.tsv"
# The rows of that table that belong to no source.
AVERAGE = "average participant"
OWN_CORRECTION = "correction made without this control"
_HIDDEN_OR_DEVICE = re.compile(r"\.|(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def file_stems(ids: Sequence[str]) -> dict[str, str]:
    """Each ID itself or, where some disk would refuse it or mix it up with another, a safe name like it."""
    namesakes = grouped(ids, str.casefold)

    def is_safe(who: str) -> bool:
        return not file_name_problems(namesakes[who.casefold()]) and not _HIDDEN_OR_DEVICE.match(who)

    return {who: who if is_safe(who) else f"{file_name(who)}_{content_hash(who)[:8]}" for who in ids}
