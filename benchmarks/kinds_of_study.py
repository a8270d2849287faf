"""Each kind of analysis, on a usual and a ten times larger cohort of simulated 1.5 mm maps.

    python benchmarks/kinds_of_study.py FOLDER [PEOPLE ...]

The maps are kept in FOLDER for the next run. All settings are the defaults, but for the permutations.
"""

import sys
import tempfile
from pathlib import Path

from measuring import HEADER, measure, measure_command

import armsclf

PERMUTATIONS = 200
CLINICAL = "clinical=positive_symptoms,negative_symptoms,functioning"
FUSED = {"target": "transition", "source": ["maps", "regions", CLINICAL]}
ANALYSES = {
    "classes": {"target": "transition"},
    "number": {"target": "functioning", "task": "regression"},
    "time": {"target": "transition", "follow_up": "months"},
    "fused": FUSED,
}
FROM_A_DATAFRAME = f"""
import armsclf, os, pandas, sys
os.chdir(sys.argv[1])
armsclf.run(pandas.read_table("at-risk.tsv"), sys.argv[2], permutations={PERMUTATIONS}, **{FUSED})
"""


def flags(settings):
    for name, value in settings.items():
        yield from (f"--{name}", *(value if isinstance(value, list) else [value]))


def time_cohort(folder, out, n):
    groups = {"control": 0, "non-transition": n - n // 3, "transition": n // 3}
    cohort = folder / f"at-risk-{n}"
    armsclf.simulate_cohort(cohort, kind="maps", spacing=1.5, groups=groups, effect=0.05)
    table = cohort / "at-risk.tsv"
    for name, settings in ANALYSES.items():
        settings = settings | {"name": name, "permutations": PERMUTATIONS}
        measure_command(f"{n}: `run`, {name}", "run", table, out / "run", *flags(settings))
    measure(f"{n}: `armsclf.run`, fused", "-c", FROM_A_DATAFRAME, cohort, out / "frame")
    measure(f"{n}: `armsclf.load`", "-c", "import armsclf, sys; armsclf.load(sys.argv[1])", out / "run")

    fused = out / "run/analyses/fused"
    measure_command(f"{n}: `predict`, fused", "predict", fused, table, out / "new")
    measure_command(
        f"{n}: the same, `--explain all`", "predict", fused, table, out / "why", "--explain", "all"
    )
    graded = {
        "outcome": "transition",
        "method": "graded",
        "stage": CLINICAL,
        "imaging": out / "run/analyses/classes",
    }
    measure_command(f"{n}: `risk fit`, graded", "risk", "fit", table, out / "risk", *flags(graded))


if __name__ == "__main__":
    print(HEADER)
    for n in map(int, sys.argv[2:] or (60, 600)):
        with tempfile.TemporaryDirectory(dir=sys.argv[1]) as out:
            time_cohort(Path(sys.argv[1]).resolve(), Path(out).resolve(), n)
