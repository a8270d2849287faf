"""Whole analyses of simulated ready maps of 121 x 145 x 121 voxels: python large_analyses.py FOLDER [N ...]

The maps are kept in FOLDER for the next run. 2,000 of them take 2 GB.
"""

import sys
import tempfile
from pathlib import Path

from measuring import HEADER, measure_command

import armsclf

PERMUTATIONS = {300: 1000, 2000: 0}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(HEADER)
    for n in map(int, sys.argv[2:] or PERMUTATIONS):
        groups, permutations = {"control": n // 2, "patient": n // 2}, PERMUTATIONS.get(n, 0)
        manifest = armsclf.simulate_cohort(
            folder / f"maps-{n}", kind="maps", spacing=1.5, groups=groups, effect=0.03
        )
        with tempfile.TemporaryDirectory(dir=folder) as out:
            command = "run", manifest, f"{out}/run", "--permutations", permutations
            measure_command(f"`run`, {n} maps, {permutations} permutations", *command)
            measure_command("the same again, with nothing to do", *command)
            measure_command(
                f"`predict`, {n} maps", "predict", f"{out}/run/analyses/group", manifest, f"{out}/new"
            )
