"""What the imaging benchmarks share: the real scans under $ARMSCLF_TEST_DATA, and the default processing."""

import os
import sys
from functools import cache
from pathlib import Path

from armsclf.cohort import read_volume
from armsclf.imaging import load_template, ravens_from_t1
from armsclf.settings.imaging import ImagingSettings


def data():
    return Path(os.environ["ARMSCLF_TEST_DATA"])


def names_in(dataset):
    return [path.name.removeprefix("sub-") for path in sorted(data().glob(f"{dataset}/sub-*"))]


def scan(name):
    return read_volume(next(data().glob(f"*/sub-{name}/anat/*_T1w.nii.gz")))


def reference_labels(name):
    """FreeSurfer's or DLMUSE's labels of a scan, or None."""
    path = next(data().glob(f"*-labels/sub-{name}.nii.gz"), None)
    return path and read_volume(path)


@cache
def _template():
    return load_template(ImagingSettings())


def process(t1):
    return ravens_from_t1(t1, _template(), ImagingSettings())


def run_parts(*parts):
    """Run the functions that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    for chosen in sys.argv[1:] or by_name:
        by_name[chosen]()
