"""Public functions beside their peers, on small, usual and large simulated inputs: python functions.py"""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.maskers import NiftiMasker
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from armsclf.cohort import read_grid, read_people, read_volume
from armsclf.imaging import analysis_mask
from armsclf.imaging.simulation import simulate_map
from armsclf.learning import ArmsClassifier
from armsclf.learning.maps import MapSpace
from armsclf.learning.svm.grid import COSTS, GAMMAS
from armsclf.screening import MapGauge
from armsclf.store.nifti import write_volume
from armsclf.workflows.map_files import _read_row, template_grey


def compare(title, ours, peer_name, peer):
    """Print CPU milliseconds and the peak of traced memory, after a first call that compiles and imports."""
    cells = []
    for work in (ours, peer):
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        start = time.process_time()
        work()
        cells.append(f"{1000 * (time.process_time() - start):,.0f} ms, {peak / 1e6:.0f} MB")
    print(f"| {title} | {cells[0]} | {peer_name} | {cells[1]} |", flush=True)


def images(folder, spacing):
    path = folder / "map.nii.gz"
    write_volume(path, simulate_map(0, spacing=spacing))
    grid = read_grid(path)
    mask = analysis_mask(*grid)
    masker = NiftiMasker(
        nib.Nifti1Image(mask.astype(np.uint8), grid.affine), smoothing_fwhm=8, standardize=None
    ).fit()
    compare(
        f"`read_volume`, {spacing} mm",
        partial(read_volume, path),
        "nibabel",
        lambda: nib.load(path).get_fdata(dtype="float32"),
    )
    ours = partial(_read_row, MapSpace(grid, mask, 8), MapGauge.on(grid, mask, template_grey()), path)
    compare(
        f"Read, smooth, mask, check and fingerprint, {spacing} mm",
        ours,
        "`NiftiMasker`",
        partial(masker.transform, path),
    )


def table(folder, n):
    path = folder / "table.tsv"
    pd.DataFrame(np.random.default_rng(0).normal(size=(n, 50))).add_prefix("f").to_csv(
        path, sep="\t", index_label="id"
    )

    def ours():
        people = read_people(path)
        return [people.numbers(name) for name in people.columns]

    compare(f"`read_people`, {n:,} × 50", ours, "`pandas.read_csv`", partial(pd.read_csv, path, sep="\t"))


def estimator(n):
    rows, labels = np.random.default_rng(0).normal(size=(n, 200)), np.arange(n) % 2
    # Scores of unit variance have a mean squared distance of twice their number.
    grid = {"svc__C": COSTS, "svc__gamma": np.array(GAMMAS) / 20}
    pipeline = make_pipeline(
        StandardScaler(), PCA(10, whiten=True, random_state=0), SVC(class_weight="balanced")
    )
    peer = GridSearchCV(pipeline, grid, scoring="balanced_accuracy")
    ours = partial(ArmsClassifier(components=10, selection="best", repeats=1).fit, rows, labels)
    compare(
        f"`ArmsClassifier.fit`, {n:,} × 200, the best of 12 SVMs",
        ours,
        "`GridSearchCV`",
        partial(peer.fit, rows, labels),
    )


if __name__ == "__main__":
    print("| Function | armsclf | Peer | The peer's |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for spacing in (3, 1.5, 0.7):
            images(Path(folder), spacing)
        for n in (100, 2000, 20_000):
            table(Path(folder), n)
        for n in (30, 200, 2000):
            estimator(n)
