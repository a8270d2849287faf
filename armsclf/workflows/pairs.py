"""The names that classes and their pairs take in tables and file names."""

import re
from collections.abc import Sequence

import pandas as pd

from armsclf.arrays import Floats
from armsclf.learning import class_pairs


def file_name(text: str) -> str:
    return re.sub(r"[^\w+-]+", "_", text)[:40]


def describe_pairs(classes: Sequence[str]) -> list[dict[str, str]]:
    """Each pair's classes and columns. Its number keeps file names distinct whatever the labels are."""
    return [
        {
            "negative": classes[first],
            "positive": classes[second],
            "column": f"decision_{classes[first]}_vs_{classes[second]}",
            "scaled_column": f"scaled_{classes[first]}_vs_{classes[second]}",
            "pattern": f"pair-{number}_{file_name(classes[first])}_vs_{file_name(classes[second])}",
        }
        for number, (first, second) in enumerate(class_pairs(len(classes)), 1)
    ]


def pair_columns(classes: Sequence[str], kind: str, values: Floats) -> pd.DataFrame:
    """Values of shape (rows, pairs) under each pair's `column` or `scaled_column`."""
    return pd.DataFrame(values, columns=[pair[kind] for pair in describe_pairs(classes)])
