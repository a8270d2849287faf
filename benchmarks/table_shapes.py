"""Whole runs on simulated tables of every shape, with no permutations and one split.

    python benchmarks/table_shapes.py [PEOPLExCOLUMNS[xCLASSES] ...]

Each is a fresh process, so its figures include starting Python. The DataFrame is read from a pickle.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import HEADER, measure, measure_command

SHAPES = ("70x200", "1000x20", "5000x20", "60x100000", "120x200x20")
QUICK = {"features": "f*", "permutations": 0, "repeats": 1}
TARGETS = {
    "classes": {},
    "regression": {"target": "score", "task": "regression"},
    "time to event": {"target": "event", "follow_up": "months"},
}


def simulated_table(n, width, n_classes):
    rng, classes = np.random.default_rng(n), np.arange(n) % n_classes
    features = rng.normal(size=(n, width)) + 0.5 * (classes[:, None] % 2) * (np.arange(width) < 5)
    people = {
        "participant_id": [f"p{number:05}" for number in range(n)],
        "group": [f"class-{code}" for code in classes],
        "age": rng.uniform(18, 35, n).round(1),
        "sex": rng.choice(["F", "M"], n),
        "score": features[:, 0] + rng.normal(size=n),
        "months": rng.exponential(20 * np.exp(-features[:, 0] / 2)).round(1) + 0.1,
        "event": rng.integers(2, size=n),
    }
    return pd.DataFrame(people).join(pd.DataFrame(features.round(4)).add_prefix("f"))


def time_shape(folder, n, width, n_classes=2):
    table, shape = simulated_table(n, width, n_classes), f"{n:,} × {width:,}"
    if n_classes > 2:
        shape += f", {n_classes} groups"
    table.to_csv(folder / "table.tsv", sep="\t", index=False)
    table.to_pickle(folder / "table.pickle")
    # Only a tall table costs each kind of target differently.
    for name in TARGETS if n > width else ["classes"]:
        flags = [word for key, value in (QUICK | TARGETS[name]).items() for word in (f"--{key}", value)]
        measure_command(f"{shape}, {name}, command line", "run", folder / "table.tsv", folder / name, *flags)
    program = (
        f"import armsclf, pandas, sys; armsclf.run(pandas.read_pickle(sys.argv[1]), sys.argv[2], **{QUICK})"
    )
    measure(f"{shape}, classes, DataFrame", "-c", program, folder / "table.pickle", folder / "frame")


if __name__ == "__main__":
    print(HEADER)
    for shape in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            time_shape(Path(folder), *map(int, shape.split("x")))
