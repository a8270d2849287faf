from pathlib import Path

import pandas as pd
import pytest

import armsclf

pytestmark = pytest.mark.extended
PIPELINES = Path(__file__).parents[2] / "pipelines"
QUICK = {"permutations": 9, "repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Simulated maps with the paper's columns: 45 people to train on, and 5 new controls."""
    groups = {"HC": 20, "ARMS-E": 15, "ARMS-L": 15}
    path = armsclf.simulate_cohort(tmp_path_factory.mktemp("cohort"), kind="maps", spacing=8, groups=groups)
    rows = pd.read_csv(path, sep="\t").rename(columns={"group": "state"})
    rank = rows.groupby("state").cumcount()
    outcome = rows["state"].replace({"ARMS-E": "ARMS-NT", "ARMS-L": "ARMS-T"}).mask(rank < 2, "n/a")
    rows.assign(outcome=outcome, sample=(rank >= 15).map({True: "new", False: "training"})).to_csv(
        path, sep="\t", index=False
    )
    return path


@pytest.mark.release
def test_both_analyses_run_and_are_validated_on_the_new_controls(manifest, tmp_path):
    study = PIPELINES / "koutsouleris-2009.toml"
    analyses = armsclf.run(manifest, tmp_path / "out", study=study, **QUICK).analyses
    assert {name: each.metrics["n"] for name, each in analyses.items()} == {"states": 45, "transition": 39}
    for name, analysis in analyses.items():
        validation = armsclf.predict(analysis.model, manifest, tmp_path / name, study=study, jobs=1)
        assert [sum(row) for row in validation.metrics["confusion"]] == [5, 0, 0]


def test_the_variants_run(manifest, tmp_path, without_figures):
    study = PIPELINES / "koutsouleris-2009-variants.toml"
    without, fixed, one_out = armsclf.run(manifest, tmp_path, study=study, **QUICK).analyses.values()
    assert without.metrics["model"]["components"] is None
    assert {fold["components"] for fold in fixed.metrics["folds"]} == {17}
    assert one_out.predictions["fold"].is_unique
