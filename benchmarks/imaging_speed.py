"""The whole command against stock ANTs, on Colin27 at 1 mm: python benchmarks/imaging_speed.py

Needs $ARMSCLF_TEST_DATA. The baseline takes minutes; --no-baseline skips it.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

DATA = Path(os.environ["ARMSCLF_TEST_DATA"])


def run_command(dataset, label):
    """Process one scan in a new process. Returns its CPU seconds and its largest process's peak GB."""
    with tempfile.TemporaryDirectory() as out:
        arguments = ["run", DATA / dataset, out, "participant", "--participant-label", label, "--jobs", "1"]
        process = subprocess.Popen([sys.executable, "-m", "armsclf", *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status or not any(Path(out).glob("sub-*/anat/*_ravens.nii.gz")):
            sys.exit(f"sub-{label} gave no map.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main():
    run_command("ixi70", "IXI013")  # Compiles the kernels, if this is their first use.
    results = {}
    for dataset, label in [("ixi70", "IXI013"), ("odd-scans", "colin27"), ("odd-scans", "defaced07mm")]:
        results[label] = run_command(dataset, label)
        print("armsclf, {}: {:.1f} CPU s, peak {:.2f} GB".format(label, *results[label]), flush=True)
    if "--no-baseline" not in sys.argv:
        scans = [
            DATA / f"odd-scans/sub-{name}/anat/sub-{name}_T1w.nii.gz" for name in ("colin27", "stripped")
        ]
        script = Path(__file__).with_name("imaging_baseline.py")
        steps = json.loads(subprocess.check_output([sys.executable, script, *scans]).splitlines()[-1])
        total = sum(steps.values())
        print(f"Stock ANTs, colin27: {total:.1f} CPU s {steps}")
        print(f"armsclf takes 1/{total / results['colin27'][0]:.1f} of the baseline's time.")


if __name__ == "__main__":
    main()
