"""Simulated clinical tables."""

import numpy as np
import pandas as pd

FIT = {"outcome": "transition", "stage": {"history": ["sex", "drug_use"], "clinical": ["panss", "gaf"]}}


def clinical_rows(n=90, seed=0):
    random = np.random.default_rng(seed)
    events = np.arange(n) % 3 == 0
    return pd.DataFrame(
        {
            "participant_id": [f"s{seed}p{number:03}" for number in range(n)],
            "transition": np.where(events, "yes", "no"),
            "sex": np.where(random.random(n) < 0.3 + 0.45 * events, "M", "F"),
            "drug_use": np.where(random.random(n) < 0.2 + 0.5 * events, "yes", "no"),
            "panss": random.normal(14 + 4 * events, 3).round(1),
            "gaf": random.normal(62 - 11 * events, 9).round(),
        }
    )


def with_cell(rows, row, column, value):
    changed = rows.astype({column: object})
    changed.loc[row, column] = value
    return changed
