"""What a model keeps of one source's training people, to judge and recognise new people by."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armsclf.screening.map_limits import MapLimits
from armsclf.screening.repeats import Sketches
from armsclf.screening.rows import RowLimits

_PARTS = {"sketches": Sketches, "row_limits": RowLimits, "map_limits": MapLimits}


@dataclass(frozen=True, eq=False)
class Reference:
    """It names nobody. Models of 0.1.0 have only `fingerprints`, which recognise exact copies."""

    fingerprints: list[str] = field(default_factory=list)
    sketches: Sketches | None = None
    row_limits: RowLimits | None = None
    map_limits: MapLimits | None = None

    def to_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """What JSON can hold, and the arrays."""
        description: dict[str, Any] = {"fingerprints": sorted(self.fingerprints)}
        arrays = {}
        for name in _PARTS:
            for key, value in vars(part).items() if (part := getattr(self, name)) else ():
                if isinstance(value, np.ndarray):
                    arrays[f"{name}/{key}"] = value
                else:
                    description.setdefault(name, {})[key] = value
        return description, arrays

    @classmethod
    def from_parts(cls, description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Reference":
        fields = {name: dict(description[name]) for name in _PARTS if name in description}
        for path, array in arrays.items():
            name, key = path.split("/")
            fields[name][key] = array
        parts = {name: _PARTS[name](**values) for name, values in fields.items()}
        return cls(list(description["fingerprints"]), **parts)
