"""Each command on small, usual and ten-times-usual simulated inputs: python benchmarks/commands.py FOLDER"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import HEADER, measure, measure_command

import armsclf

SIZES = (24, 72, 720)
PERMUTATIONS = 200
STAGES = "--stage", "history=age,sex,drug_use", "clinical=positive_symptoms,negative_symptoms,functioning"


def maps(folder, out, n):
    groups = dict.fromkeys(["control", "non-transition", "transition"], n // 3)
    manifest = armsclf.simulate_cohort(
        folder / f"three-groups-{n}", kind="maps", spacing=1.5, groups=groups, effect=0.05, unscanned=n
    )
    analysis, clinical = out / "run/analyses/group", manifest.with_name("clinical.tsv")
    measure_command(f"`run`, {n} maps", "run", manifest, out / "run", "--permutations", PERMUTATIONS)
    measure_command(f"`predict`, {n} maps", "predict", analysis, manifest, out / "new")
    outcome = "--outcome", "group", "--positive", "transition"
    imaging = "--imaging", analysis, "--imaging-classes", "non-transition", "transition"
    people = n + 2 * n // 3
    measure_command(
        f"`risk fit`, {people} people", "risk", "fit", clinical, out / "risk", *outcome, *STAGES, *imaging
    )
    model = out / "risk/model.json"
    measure_command(f"`risk apply`, {people} people", "risk", "apply", model, clinical, out / "applied")


def features(out, n):
    rng = np.random.default_rng(n)
    table = pd.DataFrame(rng.normal(size=(n, 200))).add_prefix("f")
    table = table.assign(participant_id=range(n), group=np.arange(n) % 2, age=rng.uniform(18, 35, n))
    table.to_csv(out / "features.tsv", sep="\t", index=False)
    settings = f"features='f*', covariates='age', permutations={PERMUTATIONS}"
    program = f"import armsclf, sys; armsclf.run(*sys.argv[1:], {settings})"
    measure(
        f"`armsclf.run()`, 200 features of {n} people", "-c", program, out / "features.tsv", out / "table"
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(HEADER)
    measure_command("`--help`", "--help")
    for n in map(int, sys.argv[2:] or SIZES):
        with tempfile.TemporaryDirectory() as out:
            maps(folder, Path(out), n)
            features(Path(out), n)
