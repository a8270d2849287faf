"""Small BIDS folders and tables for the tests. The images are empty files: nothing here reads voxels."""

import json
import shutil

import numpy as np
import pandas as pd

from armsclf.cohort import load_cohort, select
from armsclf.settings.cohort import CohortSettings, SelectionSettings


def write(path, text):
    """Write a table whose cells are separated by '|' as a tab-separated one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "".join(line.strip().replace("|", "\t") + "\n" for line in text.strip().splitlines()), "utf-8"
    )
    return path


def save(path, columns, sidecar=None):
    """Write columns as a table of people p00, p01 and so on, with a JSON sidecar if one is given."""
    table = pd.DataFrame(columns)
    if "participant_id" not in table:
        table.insert(0, "participant_id", [f"p{row:02}" for row in range(len(table))])
    table.to_csv(path, sep="\t", index=False)
    if sidecar:
        path.with_suffix(".json").write_text(json.dumps(sidecar))
    return path


def thickness_rows(n=40, seed=0):
    """A simulated table of features without an effect, sorted by group."""
    rng = np.random.default_rng(seed)
    people = {
        "participant_id": [f"p{row:02}" for row in range(n)],
        "group": np.repeat(["control", "patient"], n // 2),
        "age": rng.integers(18, 40, n),
        "sex": np.resize(["F", "M"], n),
    }
    return pd.DataFrame(people | {f"r{k}_thickness": rng.normal(2.5, 0.15, n).round(3) for k in range(8)})


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def with_scans(root, *labels):
    return touch(root, *(f"sub-{label}/anat/sub-{label}_T1w.nii.gz" for label in labels))


def rebuild(source, root):
    """Rebuild a public data set's tree from its tables and its list of files."""
    shutil.copytree(source, root, copy_function=shutil.copyfile)
    for folder in (root, *root.glob("*/")):
        folder.chmod(0o755)
    return touch(root, *(source / "anat_files.txt").read_text().split())


def choose(path, unusable=None, **settings):
    """Load a cohort and select from it, as a dry run does."""
    loading = CohortSettings(
        **{name: settings.pop(name) for name in CohortSettings.model_fields if name in settings}
    )
    selecting = SelectionSettings(**settings)
    return select(
        load_cohort(path, loading, not selecting.features, selecting.where),
        selecting,
        {"maps": unusable or {}},
    )
