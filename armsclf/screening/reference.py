"""What a model keeps of one source's training people, to judge and recognise new people by."""

from dataclasses import dataclass, field

from armsclf.screening.map_limits import MapLimits
from armsclf.screening.repeats import Sketches
from armsclf.screening.rows import RowLimits


@dataclass(frozen=True, eq=False)
class Reference:
    """It names nobody. Models of 0.1.0 have only `fingerprints`, which recognise exact copies."""

    fingerprints: list[str] = field(default_factory=list)
    hashes_text: bool = False  # as those models do: a row's digits, and not its bytes
    sketches: Sketches | None = None
    row_limits: RowLimits | None = None
    map_limits: MapLimits | None = None
