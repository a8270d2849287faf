"""Time the participant level on 2,000 people who are all finished: python benchmarks/rerun.py [PEOPLE]

One simulated head is processed. The others are links to its scan and to its derivatives.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import psutil

from armsclf.imaging.simulation import simulate_head


def timed_run(title, bids, out, *options):
    def cpu_seconds():
        times = psutil.Process().cpu_times()
        return times.children_user + times.children_system

    start, cpu_start = time.perf_counter(), cpu_seconds()
    command = [sys.executable, "-m", "armsclf", "run", bids, out, "participant", *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=300)
    print(f"{title}: {time.perf_counter() - start:.1f} s, {cpu_seconds() - cpu_start:.1f} CPU s")


def clone(folder, name):
    (folder / name / "anat").mkdir(parents=True)
    for source in (folder / "sub-0" / "anat").iterdir():
        target = folder / name / "anat" / source.name.replace("sub-0", name)
        if source.name.endswith("provenance.json"):
            target.write_text(source.read_text().replace("sub-0", name))
        else:
            target.hardlink_to(source)


def main(people=2000):
    with tempfile.TemporaryDirectory() as folder:
        bids, out = Path(folder, "bids"), Path(folder, "out")
        (bids / "sub-0" / "anat").mkdir(parents=True)
        t1 = simulate_head(0).t1
        scan = bids / "sub-0" / "anat" / "sub-0_T1w.nii"
        nib.Nifti1Image(t1.data, t1.affine).to_filename(scan)
        timed_run("One scan at 2 mm", bids, out)
        for number in range(1, people):
            clone(bids, f"sub-{number}")
            clone(out, f"sub-{number}")
        time.sleep(3)  # The hashes of newer files are not remembered.
        gigabytes = people * scan.stat().st_size / 1e9
        timed_run(f"{people} people, after copying the input ({gigabytes:.1f} GB to hash)", bids, out)
        timed_run(f"{people} people, nothing changed", bids, out)
        timed_run(
            f"One finished person of {people}, as in an array job", bids, out, "--participant-label", "1"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
