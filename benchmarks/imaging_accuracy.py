"""Accuracy and repeatability of imaging: python -m benchmarks.imaging_accuracy [PART...]

The parts are simulated, rescans, masks and bias (default: all). All but the first need $ARMSCLF_TEST_DATA.
"""

import os
import time

import numpy as np
import pandas as pd

from armsclf.arrays import Volume
from armsclf.cohort import read_volume
from armsclf.imaging import correct_bias, find_anatomy, load_template, ravens_from_t1
from armsclf.imaging.filters import dilate, erode, fill_holes
from armsclf.imaging.native import to_native
from armsclf.imaging.sampling import grid_of, resample
from armsclf.imaging.simulation import simulate_head
from armsclf.settings.imaging import ImagingSettings
from benchmarks.imaging_scans import data, run_parts
from tests.imaging.phantoms import dice, grey_dice, map_correlation, rescanned, white_signal

SCANNERS = {
    "2 mm": {},
    "1 mm": {"spacing": 1.0},
    "0.9 x 0.9 x 1.5 mm": {"spacing": (0.9, 0.9, 1.5)},
    "2 mm, high contrast, strong bias": {"grey_signal": 0.5, "bias": 0.3},
    "1.5 mm, low contrast": {"spacing": 1.5, "grey_signal": 0.75, "noise": 0.04},
    "1 mm, 8% noise": {"spacing": 1.0, "noise": 0.08},
    "2 mm, low contrast, 7% noise": {"grey_signal": 0.8, "noise": 0.07},
}


def ixi_scans():
    return sorted(data().glob("ixi70/sub-*/anat/*_T1w.nii.gz"))


def simulated():
    settings = ImagingSettings(resolution=3)
    for seed, (name, scanner) in enumerate(SCANNERS.items(), start=10):
        head = simulate_head(seed, **scanner)
        found = ravens_from_t1(head.t1, load_template(settings), settings)
        overlap, error = grey_dice(found, head), found.grey.total_ml / head.grey.total_ml - 1
        print(f"{name}: grey-matter Dice {overlap:.3f}, volume {error:+.1%}, {found.quality.status}")


def rescans():
    settings = ImagingSettings()
    template = load_template(settings)
    for seed, path in enumerate([*ixi_scans()[-8:], *data().glob("odd-scans/sub-colin27/anat/*.nii.gz")]):
        t1 = read_volume(path)
        first = ravens_from_t1(t1, template, settings)
        for name, order in {"cubic": 3, "trilinear": 1}.items() if seed % 4 == 0 else [("cubic", 3)]:
            second = ravens_from_t1(rescanned(t1, white_signal(t1, first), seed, order), template, settings)
            change = second.grey.total_ml / first.grey.total_ml - 1
            correlation = map_correlation(first.ravens, second.ravens)
            print(f"{path.name}, {name}: volume {change:+.2%}, correlation {correlation:.4f}", flush=True)


def masks():
    """Dice against the reference labels, given their closed outline as the mask."""
    regions = pd.read_csv(data() / "ixi-labels/labels.tsv", sep="\t").groupby("tissue")["index"]
    scores = []
    for path in ixi_scans()[:30]:
        t1, labels = read_volume(path), read_volume(data() / f"ixi-labels/{path.parts[-3]}.nii.gz")
        reference = resample(labels, grid_of(t1)).data.round()
        mask = Volume(fill_holes(erode(dilate(reference > 0, t1.spacing, 4), t1.spacing, 4)), t1.affine)
        found = to_native(find_anatomy(t1, mask).tissues, grid_of(t1), mask).labels.data
        truth = (np.isin(reference, regions.get_group(tissue)) for tissue in ("GM", "WM"))
        scores.append([dice(found == code, region) for code, region in enumerate(truth, start=1)])
    print("First 30 scans with the labels' mask: Dice {:.3f} grey, {:.3f} white".format(*np.mean(scores, 0)))


def bias():
    """How far the corrected scan changes when the scan gets the uneven gain of eight surface coils."""
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"
    import ants

    def n4(scan, anatomy):
        image, mask = (
            ants.from_numpy(each.astype(np.float32), spacing=tuple(map(float, scan.spacing)))
            for each in (scan.data, anatomy.brain.mask)
        )
        return ants.n4_bias_field_correction(image, mask).numpy()

    methods = {"N4": n4, "armsclf": lambda scan, anatomy: correct_bias(scan, anatomy.priors).data}
    rows = []
    for seed, path in enumerate(ixi_scans()[-4:]):
        anatomy = find_anatomy(read_volume(path))
        scan, tissue = anatomy.scan, anatomy.tissues.csf.data + ~anatomy.brain.mask < 0.1
        uneven = Volume(scan.data * coil_gain(scan, seed), scan.affine)
        for name, method in methods.items():
            start = time.process_time()
            ratio = method(uneven, anatomy)[tissue] / method(scan, anatomy)[tissue]
            rows.append((name, 100 * ratio.std() / ratio.mean(), (time.process_time() - start) / 2))
        added = uneven.data[tissue] / scan.data[tissue]
        rows.append(("uncorrected", 100 * added.std() / added.mean(), 0))
    print(pd.DataFrame(rows, columns=["method", "SD %", "CPU s"]).groupby("method").mean().round(2))


def coil_gain(scan, seed):
    rng = np.random.default_rng(seed)
    x, y, z = np.ix_(
        *((np.arange(n) - n / 2) * mm for n, mm in zip(scan.data.shape, scan.spacing, strict=True))
    )
    power = 0
    for angle in np.arange(8) * np.pi / 4:
        squared = (
            (x - 110 * np.cos(angle)) ** 2 + (y - 130 * np.sin(angle)) ** 2 + (z - rng.normal(0, 30)) ** 2
        )
        power = power + rng.uniform(0.5, 1.5) * (1 + squared / 60**2) ** -3
    return np.sqrt(power / np.median(power)).astype(np.float32)


if __name__ == "__main__":
    run_parts(simulated, rescans, masks, bias)
