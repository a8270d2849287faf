"""The whole chain, from simulated heads to probabilities, as an installed package runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from armsclf.workflows.simulate import LOSS_CENTRES_MM, LOSS_RADIUS_MM

ROOT = Path(__file__).parents[1]


@pytest.mark.extended
def test_the_demo_runs_from_a_wheel_and_finds_what_it_planted(tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*install, ROOT], check=True)
    assert (tmp_path / "site" / "armsclf" / "py.typed").exists()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-m", "armsclf", "demo", "out", "--group-size", "6", "--permutations", "99"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    assert any((tmp_path / "site").rglob("*.nbi")), "the installed copy ran, and cached its kernels"

    out = tmp_path / "out"
    metrics = json.loads((out / "analyses/group/metrics.json").read_text())
    assert metrics["p_value"] < 0.05
    clusters = pd.read_csv(
        out / f"analyses/group/patterns/{metrics['pairs'][0]['pattern']}_clusters.tsv", sep="\t"
    )
    assert clusters["sign"][0] == "less"
    assert (
        np.linalg.norm(clusters.loc[0, ["x", "y", "z"]].to_numpy(float) - LOSS_CENTRES_MM[0]) < LOSS_RADIUS_MM
    )
    assert json.loads((out / "validation/metrics.json").read_text())["n_validated"] == 8
    assert pd.read_csv(out / "risk-applied/probabilities.tsv", sep="\t")["probability"].between(0, 1).all()
    for folder in (".", "analyses/group", "validation", "risk", "risk-applied"):
        assert "simulated" in (out / folder / "report.html").read_text("utf-8").lower()
        assert folder == "." or f'href="{folder}/report.html"' in (out / "report.html").read_text("utf-8")
