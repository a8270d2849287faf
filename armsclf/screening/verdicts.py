"""What quality control says of each person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from armsclf.arrays import Booleans, Floats


class Rule(NamedTuple):
    """`reason` may name measures in braces, which are filled in for each person."""

    status: Literal["warn", "fail"]
    applies: Booleans
    reason: str


@dataclass(frozen=True, eq=False)
class Verdicts:
    statuses: list[str]
    reasons: list[str]
    measures: Mapping[str, Floats]

    @classmethod
    def by_first(cls, rules: Sequence[Rule], measures: Mapping[str, Floats], **details: Any) -> "Verdicts":
        """The first rule that applies to a person decides."""
        applies = np.array([rule.applies for rule in rules])
        statuses, reasons = ["pass"] * applies.shape[1], [""] * applies.shape[1]
        for person in np.flatnonzero(applies.any(axis=0)).tolist():
            rule = rules[int(applies[:, person].argmax())]
            theirs = {name: values[person] for name, values in {**measures, **details}.items()}
            statuses[person], reasons[person] = rule.status, rule.reason.format(**theirs)
        return cls(statuses, reasons, measures)

    def table(self, ids: Sequence[str]) -> pd.DataFrame:
        """Indexed by ID: the status, the reason, and then the measures."""
        columns = {"status": self.statuses, "reason": self.reasons, **self.measures}
        return pd.DataFrame(columns, index=pd.Index(ids, name="participant_id", dtype=object))
