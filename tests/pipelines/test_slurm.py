"""The batch scripts, run by bash with stand-ins for sbatch and armsclf."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import armsclf
from armsclf.store.files import write_tsv

SCRIPTS = Path(__file__).parents[2] / "pipelines" / "slurm"
AWKWARD_IDS = ["sub-01", "two words", "$(touch hacked)", "-5a", 'say "x"', "=1+1", "it's"]

# Each writes down its arguments. sbatch then runs the script at once, task after task.
RECORDER = """#!{python} -S
import json, os, subprocess, sys
words = sys.argv[1:]
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps([os.path.basename(sys.argv[0]), *words]), file=calls)
"""
ARMSCLF = RECORDER + 'sys.exit(int(os.environ.get("DRY_RUN_CODE", 0)) if "--dry-run" in words else 3)'
REAL_DRY_RUN = """
if "--dry-run" in words:
    os.execv(sys.executable, [sys.executable, "-m", "armsclf", *words])
"""
SBATCH = (
    RECORDER
    + """
start = next(i for i, word in enumerate(words) if not word.startswith("--"))
last = next((int(word.split("-")[-1]) for word in words[:start] if word.startswith("--array")), 0)
for task in range(last + 1):
    subprocess.run(["bash", *words[start:]], env=os.environ | {{"SLURM_ARRAY_TASK_ID": str(task)}})
print("4711;cluster")
"""
)


@pytest.fixture
def bash(tmp_path):
    """Run a script, and return its exit code and the calls that it led to."""
    for name, source in {"armsclf": ARMSCLF, "sbatch": SBATCH}.items():
        (tmp_path / name).write_text(source.format(python=sys.executable))
        (tmp_path / name).chmod(0o755)
    cohort = {"participant_id": [*AWKWARD_IDS, "sub-noscan"], "image": ["t1.nii"] * len(AWKWARD_IDS) + [None]}
    write_tsv(tmp_path / "my out" / "cohort.tsv", pd.DataFrame(cohort))
    calls = tmp_path / "calls"
    calls.touch()

    def run(script, *arguments, **variables):
        environment = os.environ | variables | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CALLS": calls}
        done = subprocess.run(["bash", SCRIPTS / script, *arguments], env=environment, cwd=tmp_path)
        return done.returncode, [json.loads(line) for line in calls.read_text().splitlines()]

    return run


def labels_by_task(calls):
    tasks = [call for call in calls if call[4:5] == ["participant"] and "--dry-run" not in call]
    return [[word.partition("=")[2] for word in call if "--participant-label" in word] for call in tasks]


def test_the_array_covers_each_scan_once_and_ids_stay_text(bash, tmp_path):
    code, calls = bash("submit.sh", "my bids", "my out", SCANS_PER_TASK="3")
    assert code == 0
    assert labels_by_task(calls) == [AWKWARD_IDS[:3], AWKWARD_IDS[3:6], AWKWARD_IDS[6:]]
    assert not (tmp_path / "hacked").exists()


def test_the_group_job_follows_the_array_with_the_same_options(bash):
    _, calls = bash("submit.sh", "my bids", "my out", "--classes", "at risk", "control")
    assert "--dependency=afterany:4711" in calls[-2]
    assert calls[-1] == ["armsclf", "run", "my bids", "my out", "group", "--classes", "at risk", "control"]
    assert calls[-3][:8] == [*calls[-1][:4], "participant", *calls[-1][5:]]


def test_resubmitting_some_scans_still_analyses_everyone(bash):
    _, calls = bash("submit.sh", "my bids", "my out", ONLY="sub-01 'sub-two words'")
    assert labels_by_task(calls) == [["sub-01", "sub-two words"]]
    assert calls[-1] == ["armsclf", "run", "my bids", "my out", "group"]


def test_nothing_is_submitted_when_the_dry_run_finds_a_problem(bash):
    code, calls = bash("submit.sh", "my bids", "my out", DRY_RUN_CODE="2")
    assert code == 2
    assert [call[0] for call in calls] == ["armsclf", "armsclf"]


@pytest.mark.parametrize("kind", ["maps", pytest.param("features", marks=pytest.mark.extended)])
def test_a_study_without_scans_gets_no_array(bash, tmp_path, kind):
    manifest = armsclf.simulate_cohort(tmp_path / "in", kind="maps", spacing=8, groups={"a": 8, "b": 8})
    options = ["--features", "age", "--covariates", "none"] if kind == "features" else []
    (tmp_path / "armsclf").write_text(RECORDER.format(python=sys.executable) + REAL_DRY_RUN)
    code, calls = bash("submit.sh", manifest, "out", *options, PYTHONPATH=SCRIPTS.parents[1])
    [submitted] = [call for call in calls if call[0] == "sbatch"]
    assert code == 0 and submitted[1:3] == ["--output=out/logs/group-%j.log", str(SCRIPTS / "group.sbatch")]


@pytest.mark.parametrize("script", ["participant.sbatch", "group.sbatch"])
def test_a_requeued_job_adds_to_its_log(script):
    directives = (SCRIPTS / script).read_text().partition("\nset ")[0].splitlines()
    assert {"#SBATCH --requeue", "#SBATCH --open-mode=append"} <= set(directives)


def test_a_task_past_the_end_of_the_list_processes_nobody(bash, tmp_path):
    (tmp_path / "ids").write_text("sub-01\nsub-02\n")
    assert bash("participant.sbatch", "ids", "2", "in", "out", SLURM_ARRAY_TASK_ID="1") == (0, [])
