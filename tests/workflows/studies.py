"""Small simulated studies for tests of whole commands."""

import nibabel as nib
import numpy as np
import pandas as pd

QUICK = {"permutations": 0, "repeats": 1, "jobs": 1}


def rows_of(manifest):
    """A manifest's rows, with paths that stay right wherever the rows are saved."""
    rows = pd.read_csv(manifest, sep="\t")
    return rows.assign(map=[str(manifest.parent / path) for path in rows["map"]])


def saved(rows, path):
    rows.to_csv(path, sep="\t", index=False)
    return path


def with_changed_maps(rows, change, folder):
    """The same rows, pointing to copies whose voxels went through `change`."""
    paths = [str(folder / f"changed-{who}.nii") for who in rows["participant_id"]]
    for source, target in zip(rows["map"], paths, strict=True):
        image = nib.load(source)
        nib.Nifti1Image(change(image.get_fdata()).astype(np.float32), image.affine).to_filename(target)
    return rows.assign(map=paths)


def feature_rows(n=40, effect=1.5, seed=0, labels=("HC", "ARMS")):
    """The second class has less of f0 to f3."""
    rng = np.random.default_rng(seed)
    second = np.arange(n) % 2
    features = rng.normal(size=(n, 12)) - effect * second[:, None] * (np.arange(12) < 4)
    people = {
        "participant_id": [f"s{seed}p{number:03}" for number in range(n)],
        "group": np.array(labels)[second],
        "age": rng.uniform(18, 35, n).round(1),
        "sex": rng.choice(["M", "F"], n),
    }
    return pd.DataFrame(people | {f"f{index}": column for index, column in enumerate(features.T)})
