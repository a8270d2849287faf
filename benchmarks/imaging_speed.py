"""The whole command for one scan: python -m benchmarks.imaging_speed [PART...]

The parts are scans, ants and earlier (default: all). They need $ARMSCLF_TEST_DATA. ants takes minutes.
earlier compares with the release that the Python in $ARMSCLF_EARLIER_PYTHON has installed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.imaging_scans import data, run_parts


class Cost(NamedTuple):
    cpu_s: float
    peak_gb: float
    disk_mb: float


def cost_of(dataset, label, python=(sys.executable,)):
    """Process one scan in a new process. The peak is that of its largest process."""
    with tempfile.TemporaryDirectory() as out:
        arguments = ["run", data() / dataset, out, "participant", "--participant-label", label, "--jobs", "1"]
        process = subprocess.Popen([*python, "-m", "armsclf", *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status or not any(Path(out).glob("sub-*/anat/*_ravens.nii.gz")):
            sys.exit(f"sub-{label} gave no map.")
        stored = sum(path.stat().st_size for path in Path(out).glob("sub-*/anat/*"))
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, stored / 1e6)


def scans():
    for dataset, label in [("ixi70", "IXI013"), ("odd-scans", "colin27"), ("odd-scans", "defaced07mm")]:
        print(
            "{}: {:.1f} CPU s, peak {:.2f} GB, {:.1f} MB".format(label, *cost_of(dataset, label)), flush=True
        )


def ants():
    images = [data() / f"odd-scans/sub-{name}/anat/sub-{name}_T1w.nii.gz" for name in ("colin27", "stripped")]
    script = Path(__file__).with_name("imaging_baseline.py")
    steps = json.loads(subprocess.check_output([sys.executable, script, *images]).splitlines()[-1])
    total = sum(steps.values())
    print(f"Stock ANTs, colin27: {total:.1f} CPU s {steps}")
    print(f"armsclf takes 1/{total / cost_of('odd-scans', 'colin27').cpu_s:.1f} of that.")


def earlier():
    # -I keeps this clone off the other Python's path.
    python, ratios = (os.environ["ARMSCLF_EARLIER_PYTHON"], "-I"), []
    for _ in range(3):
        now, before = cost_of("odd-scans", "colin27"), cost_of("odd-scans", "colin27", python)
        ratios.append(now.cpu_s / before.cpu_s)
        print(f"colin27: {now.cpu_s:.1f} CPU s, against {before.cpu_s:.1f} earlier", flush=True)
    print(f"The median ratio is {statistics.median(ratios):.2f}.")


if __name__ == "__main__":
    cost_of("ixi70", "IXI013")  # Compiles the kernels, if this is their first use.
    run_parts(scans, ants, earlier)
