"""The names that pairs of classes take in tables and file names."""

import re
from collections.abc import Sequence

from armsclf.learning.targets.classes import class_pairs
from armsclf.stats.records import Record


class Pair(Record):
    """Two classes, the columns of their decision values, and the stem of their pattern's files."""

    negative: str
    positive: str
    column: str
    scaled_column: str
    pattern: str

    @property
    def title(self) -> str:
        return f"{self.negative} vs {self.positive}"


def describe_pairs(classes: Sequence[str]) -> list[Pair]:
    """A pair's number keeps file names distinct whatever the labels are."""
    named = ((classes[first], classes[second]) for first, second in class_pairs(len(classes)))
    return [
        Pair(
            negative=negative,
            positive=positive,
            column=f"decision_{negative}_vs_{positive}",
            scaled_column=f"scaled_{negative}_vs_{positive}",
            pattern=f"pair-{number}_{file_name(negative)}_vs_{file_name(positive)}",
        )
        for number, (negative, positive) in enumerate(named, 1)
    ]


def file_name(text: str) -> str:
    """At most 40 characters and 80 bytes, since disks limit a name's bytes."""
    return re.sub(r"[^\w+-]+", "_", text)[:40].encode()[:80].decode(errors="ignore")
