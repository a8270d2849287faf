"""Volumes and verdicts of every real scan: python -m benchmarks.imaging_real [--earlier OUT] [--save TSV]

OUT holds an earlier release's derivatives of these scans, whose maps are compared with today's.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from armsclf.arrays import Volume
from armsclf.cohort import read_volume
from armsclf.imaging.atlas import atlas_regions, labels_on
from armsclf.imaging.sampling import grid_of
from benchmarks.imaging_scans import data, names_in, process, reference_labels, scan
from tests.imaging.atrophy import FREESURFER_VENTRICLES
from tests.imaging.phantoms import dice, map_correlation

# Each structure's labels in FreeSurfer and in DLMUSE.
STRUCTURES = {
    "ventricle": (FREESURFER_VENTRICLES, [4, 11, 49, 50, 51, 52]),
    "caudate": ([11, 50], [36, 37]),
    "putamen": ([12, 51], [57, 58]),
    "hippocampus": ([17, 53], [47, 48]),
    "thalamus": ([10, 49], [59, 60]),
}


def against_labels(found, reference, is_freesurfer):
    labels, row = labels_on(reference, grid_of(found.regions)).round(), {}
    for structure, (freesurfer, dlmuse) in STRUCTURES.items():
        regions = [region for region in atlas_regions() if region.name.endswith(structure)]
        ours = np.isin(found.regions.data, [region.label for region in regions])
        theirs = np.isin(labels, freesurfer if is_freesurfer else dlmuse)
        row[f"ours {structure}"] = sum(found.volumes[region.column] for region in regions)
        row[f"theirs {structure}"] = Volume(theirs, found.regions.affine).total_ml
        row[f"dice {structure}"] = dice(ours, theirs)
    return row


def measure(dataset, name, earlier):
    found = process(scan(name))
    row = {"dataset": dataset, "name": name, "status": found.quality.status, **found.quality.measures}
    if reference := reference_labels(name):
        row |= against_labels(found, reference, dataset == "heads")
    for path in earlier.glob(f"sub-{name}/anat/*_ravens.nii.gz") if earlier else ():
        row["earlier"] = map_correlation(found.ravens, read_volume(path), fwhm=0)
    print(name, found.quality.status, found.quality.reason, flush=True)
    return row


def print_agreement(title, scans):
    ours, theirs, overlap = (
        scans.filter(like=prefix).dropna().set_axis(list(STRUCTURES), axis=1)
        for prefix in ("ours ", "theirs ", "dice ")
    )
    figures = {"correlation": ours.corrwith(theirs), "ratio": (ours / theirs).mean(), "Dice": overlap.mean()}
    print(f"\n{title}, {len(ours)} scans\n{pd.DataFrame(figures).T.round(3).to_string()}")


def print_ageing(scans):
    people = pd.read_csv(data() / "ixi70/participants.tsv", sep="\t", index_col=0).rename(lambda id: id[4:])
    volumes = scans.loc[people.index].assign(brain_ml=scans["gm_ml"] + scans["wm_ml"])
    design = np.column_stack([people["age"] / 10, people["sex"] == "M", np.ones(len(people))])
    freedom = len(people) - design.shape[1]
    for column in ("tiv_ml", "brain_ml", "ventricles_ml"):
        slopes, squares, *_ = np.linalg.lstsq(design, volumes[column])
        error = np.sqrt(squares[0] / freedom * np.linalg.inv(design.T @ design)[0, 0])
        p = 2 * stats.t.sf(abs(slopes[0]) / error, freedom)
        print(f"{column} per decade, given sex: {slopes[0]:+.1f} (standard error {error:.1f}, p = {p:.2g})")


def main(earlier, save):
    datasets = ("heads", "odd-scans", "ixi70", "ixi20")
    rows = [measure(dataset, name, earlier) for dataset in datasets for name in names_in(dataset)]
    scans = pd.DataFrame(rows).set_index("name")
    if save:
        scans.to_csv(save, sep="\t")
    of = dict(list(scans.groupby("dataset")))
    print(pd.crosstab(scans["dataset"], scans["status"]))
    measures = scans.drop(columns="status").filter(regex=r"^\S+$")
    print(measures.groupby("dataset").agg(["min", "max"]).T.round(5).to_string())
    print(pd.concat([of["heads"], of["odd-scans"]]).filter(regex="_ml$|motion|earlier").round(5).to_string())
    print_agreement("FreeSurfer", of["heads"])
    print_agreement("DLMUSE, the first of ixi70", of["ixi70"][:30])
    print_agreement("DLMUSE, ixi70", of["ixi70"])
    print_agreement("DLMUSE, ixi20", of["ixi20"])
    print_ageing(scans)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--save", type=Path)
    main(**vars(parser.parse_args()))
