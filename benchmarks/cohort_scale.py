"""Time dry runs of large simulated cohorts, and the reading of large tables.

    python benchmarks/cohort_scale.py

Each case is a fresh process, so its figures include starting Python and the imports.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd


def people(n):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "participant_id": [f"sub-{index:05}" for index in range(n)],
            "group": random.choice(["HC", "ARMS-NT", "ARMS-T"], n),
            "age": random.uniform(16, 40, n).round(1),
            "sex": random.choice(["F", "M"], n),
        }
    )


def bids_folder(root, n, sessions=False):
    table = people(n)
    for one, age in zip(table.participant_id, table.age, strict=True):
        anat = root / one / ("ses-1/anat" if sessions else "anat")
        anat.mkdir(parents=True)
        (anat / f"{one}{'_ses-1' if sessions else ''}_T1w.nii.gz").touch()
        if sessions:
            (root / one / f"{one}_sessions.tsv").write_text(f"session_id\tage\nses-1\t{age}\n")
    table.to_csv(root / "participants.tsv", sep="\t", index=False)
    return [root]


def map_manifest(root, n):
    table = people(n).assign(map=lambda table: table.participant_id + ".nii")
    header = nib.Nifti1Image(np.zeros((121, 145, 121), np.uint8), np.diag([1.5, 1.5, 1.5, 1])).to_bytes()[
        :4096
    ]
    for name in table["map"]:
        (root / name).write_bytes(header)  # A dry run reads no voxels.
    table.to_csv(root / "maps.tsv", sep="\t", index=False)
    return [root / "maps.tsv"]


def feature_table(root, n, width, **style):
    values = pd.DataFrame(np.random.default_rng(1).normal(2.5, 0.3, (n, width)).round(3)).add_prefix("f")
    people(n).join(values).to_csv(root / "features.csv", index=False, **style)
    return [root / "features.csv", "--features", "f*"]


FEWER = ["--where", "age<27"]  # An analysis takes at most 10,000 people.
CASES = {
    "BIDS, 2,000 people": lambda root: bids_folder(root, 2000),
    "BIDS, 2,000 people with a sessions.tsv each": lambda root: bids_folder(root, 2000, sessions=True),
    "BIDS, 20,000 people": lambda root: [*bids_folder(root, 20_000), *FEWER],
    "2,000 ready maps": lambda root: map_manifest(root, 2000),
    "2,000 people x 200 features": lambda root: feature_table(root, 2000, 200),
    "the same with decimal commas": lambda root: feature_table(root, 2000, 200, sep=";", decimal=","),
    "20,000 people x 200 features": lambda root: [*feature_table(root, 20_000, 200), *FEWER],
    "60 people x 100,000 features": lambda root: feature_table(root, 60, 100_000),
}


def build(name, root):
    return CASES[name](root)


def main():
    for name in CASES:
        # A child's peak memory starts from its parent's, so another process makes the input.
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as builder:
            (root := Path(folder, "input")).mkdir()
            source, *options = builder.submit(build, name, root).result()
            command = [
                *(sys.executable, "-m", "armsclf"),
                "run",
                source,
                Path(folder, "out"),
                "--dry-run",
            ]
            start = time.perf_counter()
            process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            if status:
                sys.exit(f"{name}: the dry run failed.")
            cpu = usage.ru_utime + usage.ru_stime
            print(f"{name:45} {wall:5.1f} s  {cpu:5.1f} CPU s  {usage.ru_maxrss / 1024:5.0f} MB", flush=True)


if __name__ == "__main__":
    main()
