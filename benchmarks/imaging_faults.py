"""How often spoilt real scans are caught: python -m benchmarks.imaging_faults [PART...]

The parts are motion, gaps and wrap (default: all). They need $ARMSCLF_TEST_DATA.
"""

import nibabel as nib
import numpy as np
import pandas as pd

from armsclf.arrays import Volume
from armsclf.errors import ScanError
from benchmarks.imaging_scans import process, run_parts, scan
from tests.imaging.phantoms import blurred, folded, map_correlation, with_motion, without_slices

# The limits were set on other draws of motion, and without these IXI scans.
MOVING = ["IXI034", "aomic1", "IXI130", "prismanorm", "IXI316", "philips", "IXI483", "IXI632"]
SPOILT = ["IXI034", "prismanorm"]


def verdict(t1, still):
    try:
        found = process(t1)
    except ScanError as error:
        return {"correlation": 0.0, "status": "fail", "reason": str(error)}
    return {
        "correlation": round(map_correlation(found.ravens, still.ravens), 3),
        "status": found.quality.status,
        "grey": round(found.grey.total_ml / still.grey.total_ml - 1, 3),
        **{name: found.quality.measures[name] for name in ("motion", "slice_jump", "too_bright_ml")},
        "reason": found.quality.reason[:40],
    }


def judge_all(names, spoil):
    """`spoil` yields the kind of fault and the spoilt scan, given a scan and its result."""
    rows = []
    for name in names:
        t1 = upright(scan(name))
        still = process(t1)
        for kind, spoilt in spoil(t1, still):
            rows.append({"kind": kind, **verdict(spoilt, still)})
            print(name, *rows[-1].values(), sep="\t", flush=True)
    return pd.DataFrame(rows)


def upright(t1):
    image = nib.as_closest_canonical(nib.Nifti1Image(t1.data, t1.affine))
    return Volume(np.ascontiguousarray(image.dataobj), image.affine)


def brain_extent(still, axis):
    return np.flatnonzero(np.moveaxis(still.labels.data == 1, axis, 0).any(axis=(1, 2)))[[0, -1]]


def motion():
    rng = np.random.default_rng(2027)

    def spoil(t1, _):
        for kind in ("jerks", "jerks", "drift", "nods"):
            mm, axis = np.exp(rng.uniform(np.log(0.5), np.log(3))), rng.integers(3)
            yield kind, with_motion(t1, rng.integers(10**6), mm, mm * rng.integers(2), kind, axis)
        yield "blur", blurred(t1, rng.uniform(2, 7))

    cases = judge_all(MOVING, spoil)
    harm = pd.cut(cases["correlation"], [-1, 0.9, 0.97, 2], right=False)
    print(pd.crosstab([cases["kind"] == "blur", harm], cases["status"]))
    print(cases.groupby(["kind", "status"])["grey"].agg(["min", "median", "max"]))


def gaps():
    def spoil(t1, still):
        for axis in range(3):
            first, last = brain_extent(still, axis)
            for mm, place in [(12, 0.15), (12, 0.5), (12, 0.7), (6, 0.35)]:
                count = round(mm / t1.spacing[axis])
                start = round(first + place * (last - first) - count / 2)
                yield f"{mm} mm at {place} of axis {axis}", without_slices(t1, axis, start, count)

    cases = judge_all(SPOILT, spoil)
    print(pd.crosstab(cases["kind"], cases["status"]))


def wrap():
    def spoil(t1, still):
        for axis, name in enumerate(["the ears", "the face", "the neck"]):
            first, last = brain_extent(still, axis)
            margin = round(4 / t1.spacing[axis])
            yield name, folded(t1, axis, max(first - margin, 0), min(last + margin + 1, t1.data.shape[axis]))

    cases = judge_all(SPOILT, spoil)
    print(pd.crosstab(cases["kind"], cases["status"]))


if __name__ == "__main__":
    run_parts(motion, gaps, wrap)
