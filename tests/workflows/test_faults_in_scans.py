"""Faults while the real command processes simulated heads. Each must end in the files of an unbroken run."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import psutil
import pytest

from armsclf.imaging.simulation import simulate_head
from armsclf.store.files import read_tsv, write_json
from armsclf.threads import ONE_THREAD
from tests.execution.dask_cluster import dask_cluster
from tests.workflows.real_command import Command, file_size_limit, modification_times
from tests.workflows.studies import feature_rows, saved
from tests.workflows.waiting import is_gone, wait_until

pytestmark = pytest.mark.extended
IDS = ["sub-1", "sub-2"]
PROGRAMS = Path(sys.executable).parent
MAPS = "sub-*_ravens.nii.gz"


def write_head(bids, identifier, seed):
    t1 = simulate_head(seed, spacing=3).t1
    path = bids / identifier / "anat" / f"{identifier}_T1w.nii"
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.Nifti1Image(t1.data, t1.affine).to_filename(path)


def process(bids, out, *options, jobs=1, **how):
    return Command("run", bids, out, "participant", "--resolution", 4, "--jobs", jobs, *options, **how)


def outputs(out):
    """Every image and qc.tsv, byte for byte. Leftover drafts would be among them."""
    paths = [*out.rglob("*.nii.gz"), *out.rglob("*.jpg"), out / "qc.tsv"]
    return {path.relative_to(out): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def bids(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bids")
    write_json(folder / "dataset_description.json", {"Name": "Simulated heads", "BIDSVersion": "1.10.0"})
    for seed, identifier in enumerate(IDS):
        write_head(folder, identifier, seed)
    return folder


@pytest.fixture(scope="module")
def unbroken(bids, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    process(bids, out).finish(0)
    assert len(modification_times(out, MAPS)) == len(IDS)
    return out


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interrupted_run_resumes(bids, unbroken, out, number, code):
    command = process(bids, out)
    command.wait_for(
        lambda: any(out.glob(".armsclf/drafts/*/files/sub-2/anat/*"))
    )  # in the middle of writing
    workers = command.workers()
    command.signal(number)
    command.finish(code)
    wait_until(lambda: all(is_gone(worker.pid) for worker in workers))
    assert not (out / "qc.tsv").exists()

    finished = modification_times(out / "sub-1", "*")
    process(bids, out, jobs=2).finish(0)
    assert modification_times(out / "sub-1", "*") == finished
    assert outputs(out) == outputs(unbroken)


@pytest.mark.release
def test_a_full_disk_stops_the_run_and_fails_nobody(bids, unbroken, out):
    shutil.copytree(unbroken, out)
    shutil.rmtree(out / "sub-2")
    largest = max(path.stat().st_size for path in unbroken.glob("sub-2/anat/*"))
    assert "repeat the command" in process(bids, out, before=file_size_limit(largest - 1)).finish(1).messages
    assert not any(out.glob("sub-2/anat/*.json"))
    process(bids, out).finish(0)
    assert outputs(out) == outputs(unbroken)


def test_a_killed_worker_costs_one_participant_until_the_next_run(bids, unbroken, out):
    command = process(bids, out)
    command.wait_for((out / ".armsclf" / "locks" / "sub-1.lock").exists)
    [worker] = command.workers()
    worker.kill()
    command.finish(3)
    qc = read_tsv(out / "qc.tsv")
    assert list(qc["stage"]) == ["unfinished", "finished"]
    assert qc["status"][0] == "fail" and "killed" in qc["reason"][0]
    process(bids, out).finish(0)
    assert outputs(out) == outputs(unbroken)


def test_after_a_move_only_a_changed_scan_is_redone(bids, unbroken, out, tmp_path):
    copy = shutil.copytree(bids, tmp_path / "bids", copy_function=shutil.copy)
    before = modification_times(shutil.copytree(unbroken, out), MAPS)
    write_head(copy, "sub-2", seed=9)
    assert "scan changed" in process(copy, out).finish(0).messages
    assert [
        path.parts[0] for path, time in modification_times(out, MAPS).items() if time != before[path]
    ] == ["sub-2"]


def test_a_rerun_starts_no_worker_and_loads_no_heavy_library(bids, unbroken, out):
    shutil.copytree(unbroken, out)
    messages = process(bids, out, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).finish(0).messages
    imported = [line.rpartition("|")[2].strip() for line in messages.splitlines()]
    assert imported.count("armsclf.execution.processes") == 1
    assert not {"ants", "numba", "nilearn", "sklearn"} & set(imported)


def test_the_slurm_group_job_names_missing_and_stale_scans(bids, unbroken, out, tmp_path):
    copy = shutil.copytree(bids, tmp_path / "bids")
    people = feature_rows(12).assign(participant_id=[f"sub-{n}" for n in range(1, 13)])
    saved(people, copy / "participants.tsv")
    for name in people["participant_id"][2:]:
        (copy / name / "anat").mkdir(parents=True)
        (copy / name / "anat" / f"{name}_T1w.nii").symlink_to(copy / "sub-1" / "anat" / "sub-1_T1w.nii")
    shutil.copytree(unbroken, out)
    script = Path(__file__).parents[2] / "pipelines" / "slurm" / "group.sbatch"
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}

    def to_resubmit(*options):
        command = ["bash", script, copy, out, "--resolution", "4", *options]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 2 and not (out / "analyses").exists()
        return set(done.stderr.rpartition("--participant-label")[2].split())

    assert to_resubmit() == set(people["participant_id"][2:])
    assert to_resubmit("--register-on", "tissues") == set(people["participant_id"])


def test_concurrent_jobs_share_one_out(bids, unbroken, out):
    jobs = [process(bids, out, "--participant-label", label) for label in ("1", "1", "2")]
    for job in jobs:
        job.finish(0)
    assert outputs(out) == outputs(unbroken)


@pytest.mark.release
def test_one_job_means_one_computing_thread_and_nothing_is_written_at_home(bids, unbroken, out, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    environment |= dict.fromkeys(ONE_THREAD, "4") | {"HOME": str(home)}
    command = process(bids, out, "--participant-label", "1", env=environment, cwd=home)
    counts = set()

    def count_threads():
        try:
            parent = psutil.Process(command.process.pid)
            counts.add((parent.num_threads(), *(worker.num_threads() for worker in parent.children())))
        except psutil.NoSuchProcess:
            pass
        return command.process.poll() is not None

    wait_until(count_threads)
    command.finish(0)
    assert (3, 1) in counts  # The command's other two threads only wait for the worker, and show progress.
    assert counts <= {(1,), (2,), (3,), (1, 1), (2, 1), (3, 1)}
    assert not any(home.iterdir())


@pytest.mark.release
def test_scans_on_dask_survive_a_killed_worker(bids, unbroken, out, tmp_path):
    with dask_cluster(tmp_path / "dask") as cluster:
        command = process(
            os.path.relpath(bids, tmp_path), "out", "--scheduler", cluster.address, jobs=2, cwd=tmp_path
        )
        command.wait_for(lambda: len(list(out.glob(".armsclf/locks/sub-*"))) >= 2)
        [helper] = psutil.Process(cluster.workers[0].pid).children()
        cluster.workers[0].kill()
        command.finish(0)
        assert is_gone(helper.pid)
    assert outputs(out) == outputs(unbroken)


def test_out_passes_the_bids_validator(bids, unbroken, out, tmp_path):
    """With a session, an ID that BIDS does not allow, a failed scan and an analysis."""
    copy = shutil.copytree(bids, tmp_path / "bids")
    scan = copy / "sub-1" / "anat" / "sub-1_T1w.nii"
    for name, content in {
        "sub-HC_4": scan.read_bytes(),
        "sub-5": b"broken",
        "sub-6": scan.read_bytes(),
    }.items():
        (copy / name / "ses-a" / "anat").mkdir(parents=True)
        (copy / name / "ses-a" / "anat" / f"{name}_ses-a_T1w.nii").write_bytes(content)
    process(copy, shutil.copytree(unbroken, out)).finish(3)
    table = saved(feature_rows(), tmp_path / "features.tsv")
    Command("run", table, out, "--features", "f*", "--permutations", 0).finish(0)

    validator = shutil.which("bids-validator-deno", path=PROGRAMS)
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    done = subprocess.run([validator, out, "--json"], env=environment, capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert {"1", "6"} <= set(report["summary"]["subjects"]) and report["summary"]["totalFiles"] > 9
