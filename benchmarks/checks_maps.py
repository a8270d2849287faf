"""False alarms and detection of the checks on maps: python checks_maps.py IXI70_OUT FOLDER [DRAWS]

IXI70_OUT is the output of `armsclf run` on ixi70. Second scans are simulated from four of its scans, by
moving the head and changing the contrast and noise, and are kept in FOLDER. It needs ARMSCLF_TEST_DATA.
"""

import os
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial.transform import Rotation

import armsclf
from armsclf.arrays import Volume
from armsclf.cohort import read_map, read_volume
from armsclf.imaging import analysis_mask, icbm_path
from armsclf.imaging.sampling import grid_of, resample
from armsclf.imaging.simulation import GreyMatterLoss, simulate_map
from armsclf.screening import MapGauge, MapLimits, find_batch, find_repeats
from armsclf.workflows.map_files import template_grey
from armsclf.workflows.simulate import LOSS_CENTRES_MM
from armsclf.workflows.sources.map_checks import CHANCE, LEAST_SMOOTHNESS_RATIO

IXI = Path(os.environ["ARMSCLF_TEST_DATA"]) / "ixi70"


def maps_in(folder):
    return [read_map(path) for path in sorted(folder.glob("sub-*/anat/*_ravens.nii.gz"))]


def second_scans(folder, rng):
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"again{number}.nii" for number in range(4)]
    for number, path in enumerate(sorted(IXI.glob("sub-*/anat/*_T1w.nii.gz"))[:4]):
        scan = read_volume(path)
        turn = Rotation.from_euler("xyz", rng.normal(0, 4, 3), degrees=True).as_matrix()
        centre = np.array(scan.data.shape) / 2
        moved = ndimage.affine_transform(scan.data, turn, centre - turn @ centre).clip(0)
        moved /= np.percentile(moved[moved > moved.mean()], 85)
        again = np.abs(moved ** (1 + 0.1 * number) + rng.normal(0, 0.03, moved.shape))
        nib.Nifti1Image(again.astype(np.float32), scan.affine).to_filename(folder / names[number])
    pd.DataFrame({"participant_id": range(4), "t1w": names}).to_csv(
        folder / "scans.tsv", sep="\t", index=False
    )
    return maps_in(armsclf.run(folder / "scans.tsv", folder / "out", "participant", jobs=1).out)


def measurer(example, fwhm):
    """Measures arrays on the example's grid, after smoothing them as another program would."""
    gauge = MapGauge.on(grid_of(example), analysis_mask(*grid_of(example)), template_grey())

    def measure(data, more=0):
        sigma = np.hypot(fwhm, more) / 2.3548 / example.spacing
        return gauge.measure(Volume(ndimage.gaussian_filter(data, sigma), example.affine))

    return measure


def alarms(maps, labels):
    """The shares that fail and that get a warning, and whether repeats or a batch refuse the cohort."""
    statuses = np.array(MapLimits.of(maps).judge(maps, are_members=True).statuses)
    smoothness = np.log([[one.smoothness_mm] for one in maps])
    batch = find_batch(smoothness, labels, least_difference=np.log(LEAST_SMOOTHNESS_RATIO), chance=CHANCE)
    pairs, _ = find_repeats(np.array([one.sketch for one in maps]))
    return np.mean(statuses == "fail"), np.mean(statuses == "warn"), bool(pairs), bool(batch)


def report(title, tidy, changed, rng, count, labels=None):
    """Draw 20 to 70 people. Those of the second class have their changed map."""
    found = []
    for _ in range(count):
        people = rng.permutation(len(tidy))[: rng.integers(20, 71)]
        classes = np.arange(len(people)) % 2 if labels is None else labels[people]
        found.append(
            alarms(
                [(changed if ill else tidy)[row] for row, ill in zip(people, classes, strict=True)], classes
            )
        )
    print(f"| {title} | " + " | ".join(f"{share:.2%}" for share in np.mean(found, axis=0)) + " |", flush=True)


def faults(maps, out):
    grid = grid_of(maps[0])
    white = resample(read_volume(icbm_path("wm")), grid).data / 255
    native = [
        resample(read_volume(path), grid).data for path in sorted(out.glob("sub-*/anat/*probseg*"))[:10]
    ]
    data = [one.data for one in maps[:10]]
    return {
        "Lowest 45 mm cut off": [one * (np.arange(one.shape[2]) > 30) for one in data],
        "Front and back swapped": [one[:, ::-1] for one in data],
        "Left and right swapped": [one[::-1] for one in data],
        "0 to 255": [255 * one for one in data],
        "White matter": [white] * 10,
        "Native space": native,
    }


def detection(fwhm, tidy, measure, spoilt, again, rng, count):
    def others_than(row):
        return [tidy[other] for other in rng.permutation(len(tidy))[:40] if other != row]

    for name, arrays in spoilt.items():
        bad = [measure(data) for data in arrays]
        cohorts = ([bad[draw % 10], *others_than(draw % 10)] for draw in range(count))
        hits = [MapLimits.of(one).judge(one, are_members=True).statuses[0] == "fail" for one in cohorts]
        print(f"| {name}, {fwhm} mm | {np.mean(hits):.0%} |")
    seconds, hits = [measure(one.data).sketch for one in again], []
    for draw in range(count):
        row = draw % len(again)
        cohort = np.array([one.sketch for one in [tidy[row], *others_than(row)]])
        known = find_repeats(cohort)[1].include(np.array([seconds[row]]))[0]
        hits.append(known and find_repeats(np.vstack([seconds[row], cohort]))[0] == [(0, 1)])
    print(f"| A second scan, in run and predict, {fwhm} mm | {np.mean(hits):.0%} |")


if __name__ == "__main__":
    out, rng, count = Path(sys.argv[1]), np.random.default_rng(0), int(sys.argv[3]) if sys.argv[3:] else 200
    maps, again = maps_in(out), second_scans(Path(sys.argv[2]), rng)
    is_older = (pd.read_csv(IXI / "participants.tsv", sep="\t")["age"] > 50).to_numpy(int)
    x, y, z = nib.affines.apply_affine(maps[0].affine, np.indices(maps[0].data.shape).T).T
    effects = {
        "40% less grey matter": np.float32(0.6),
        "half of the frontal lobes lost": np.where(y > 10, 0.5, 1).astype(np.float32),
        "ventricles over the deep grey matter": (x / 22) ** 2 + ((y + 12) / 35) ** 2 + ((z - 18) / 14) ** 2
        > 1,
    }
    print("| Cohorts | Fail | Warn | Refused for repeats | Refused for smoothness |\n|---|---|---|---|---|")
    measured = {}
    for fwhm in (0, 8):
        measure = measurer(maps[0], fwhm)
        tidy = [measure(one.data) for one in maps]
        measured[fwhm] = tidy, measure
        report(f"IXI, {fwhm} mm: young and old", tidy, tidy, rng, count, is_older)
        for name, factor in effects.items():
            report(f"IXI, {fwhm} mm: {name}", tidy, [measure(one.data * factor) for one in maps], rng, count)
        more = [measure(one.data, more=6) for one in maps]
        report(f"IXI, {fwhm} mm: one class smoothed by 6 mm more", tidy, more, rng, count)
    for spacing in (3, 8):
        losses = [GreyMatterLoss(centre, 26, 0.9) for centre in LOSS_CENTRES_MM]
        measure = measurer(simulate_map(0, spacing=spacing), 0)
        tidy, ill = (
            [measure(simulate_map(seed, spacing=spacing, losses=lost).data) for seed in range(200)]
            for lost in ((), losses)
        )
        report(f"Simulated, voxels of {spacing} mm: the largest effect", tidy, ill, rng, count)
    print("\n| One map among 40 | Found |\n|---|---|")
    for fwhm, (tidy, measure) in measured.items():
        detection(fwhm, tidy, measure, faults(maps, out), again, rng, count)
