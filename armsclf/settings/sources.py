"""The sources of an analysis, as --source and --features name them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

SourceKind = Literal["maps", "regions", "table"]
MAPS, REGIONS, FEATURES = "maps", "regions", "features"
MOST_SOURCES = 8


class SourceSpec(NamedTuple):
    """`patterns` choose a table's columns."""

    name: str
    kind: SourceKind
    patterns: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--features" if self.name == FEATURES else f"--source {self.name}"


def parse_sources(typed: Sequence[str], features: Sequence[str]) -> list[SourceSpec]:
    """Without any, the maps are the source. Raises ValueError, for pydantic to report."""
    specs = [_parse(text) for text in typed]
    if features:
        specs.append(SourceSpec(FEATURES, "table", tuple(features)))
    names = [spec.name for spec in specs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"--source names '{repeated[0]}' twice. Give each source a name of its own.")
    if len(specs) > MOST_SOURCES:
        raise ValueError(f"There are {len(specs)} sources, and the limit is {MOST_SOURCES}. Merge some.")
    return specs or [SourceSpec(MAPS, "maps")]


def _parse(text: str) -> SourceSpec:
    name, equals, listed = (part.strip() for part in text.partition("="))
    patterns = tuple(filter(None, map(str.strip, listed.split(","))))
    if not equals and name in (MAPS, REGIONS):
        return SourceSpec(name, "maps" if name == MAPS else "regions")
    if not name or not patterns:
        raise ValueError(
            "--source takes maps, regions or NAME=PATTERN,PATTERN, such as clinic=gaf,panss_*. It is "
            f"'{text}'."
        )
    if name in (MAPS, REGIONS):
        raise ValueError(f"--source '{text}': the name '{name}' is taken. Give the columns another.")
    return SourceSpec(name, "table", patterns)
