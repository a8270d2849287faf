"""Faults while the real command analyses a table. Each must end in the numbers of an unbroken run."""

import os
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest

import armsclf
from armsclf.store.files import read_json
from tests.execution.dask_cluster import dask_cluster
from tests.workflows.real_command import Command, file_size_limit, modification_times
from tests.workflows.studies import feature_rows, saved

pytestmark = pytest.mark.extended
PERMUTATIONS = 1000
ANALYSIS = Path("analyses", "group")


def analyse(table, out, *options, jobs=1, permutations=PERMUTATIONS, **how):
    settings = "--features", "f*", "--repeats", 1, "--permutations", permutations, "--jobs", jobs
    return Command("run", table, out, *settings, *options, **how)


def numbers(folder):
    names = "metrics.json", "permutations.tsv", "predictions.tsv", "calibration.tsv"
    return {name: (folder / name).read_text() for name in names}


def has_stored_permutations(out):
    return any(out.glob(f"{ANALYSIS}/.armsclf/scratch-*/permutations-*"))


def permutations_at_start(messages):
    """How many were done when the progress began, or None if none was left to do."""
    found = re.search(r"Permutations: (\d+)/", messages)
    return found and int(found[1])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return saved(feature_rows(30, effect=0.5), tmp_path_factory.mktemp("table") / "features.tsv")


@pytest.fixture(scope="module")
def unbroken(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    analyse(table, out).finish(0)
    return out


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_interrupted_permutations_resume(table, unbroken, out, number, code):
    command = analyse(table, out)
    command.wait_for(lambda: has_stored_permutations(out))
    command.signal(number)
    command.finish(code)
    assert not (out / ANALYSIS / "metrics.json").exists()
    assert 0 < permutations_at_start(analyse(table, out, jobs=2).finish(0).messages) < PERMUTATIONS
    assert numbers(out / ANALYSIS) == numbers(unbroken / ANALYSIS)


def test_a_full_disk_keeps_the_permutations_and_shows_no_result(table, unbroken, out):
    assert "repeat the command" in analyse(table, out, before=file_size_limit(20_000)).finish(1).messages
    assert [path.name for path in (out / ANALYSIS).iterdir()] == [".armsclf"]
    assert permutations_at_start(analyse(table, out).finish(0).messages) is None
    assert numbers(out / ANALYSIS) == numbers(unbroken / ANALYSIS)


def test_a_killed_worker_costs_no_permutation(table, unbroken, out):
    command = analyse(table, out)
    command.wait_for(lambda: has_stored_permutations(out))
    [worker] = command.workers()
    worker.kill()
    command.finish(0)
    assert numbers(out / ANALYSIS) == numbers(unbroken / ANALYSIS)


def test_a_moved_analysis_is_not_redone(table, unbroken, out, tmp_path):
    before = modification_times(shutil.copytree(unbroken, out) / ANALYSIS, "[!.]*.*sv")
    analyse(shutil.copy(table, tmp_path / "renamed.tsv"), out, jobs=2).finish(0)
    assert before and modification_times(out / ANALYSIS, "[!.]*.*sv") == before


def test_a_reused_name_keeps_the_earlier_results(table, unbroken, out):
    shutil.copytree(unbroken, out)
    assert "earlier-1" in analyse(table, out, "--seed", 1, permutations=0).finish(0).messages
    assert numbers(out / ANALYSIS / "earlier-1") == numbers(unbroken / ANALYSIS)
    assert read_json(out / ANALYSIS / "provenance.json")["seed"] == 1
    assert not (out / ANALYSIS / "permutations.tsv").exists()


def test_permutations_on_dask_survive_a_killed_worker(table, unbroken, out, tmp_path):
    with dask_cluster(tmp_path / "dask") as cluster:
        command = analyse(table, out, "--scheduler", cluster.address, jobs=4)
        command.wait_for(lambda: has_stored_permutations(out))
        assert psutil.Process(cluster.workers[0].pid).children() and not command.workers()
        cluster.workers[0].kill()
        command.finish(0)
    assert numbers(out / ANALYSIS) == numbers(unbroken / ANALYSIS)


@pytest.mark.release
def test_a_read_only_installation_without_a_home_works_and_caches_its_kernels(table, unbroken, tmp_path):
    source = Path(armsclf.__file__).parent
    package = shutil.copytree(
        source, tmp_path / "site" / "armsclf", ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions don't bind root. A file in the place of a folder stops everyone.
    for blocked in [
        tmp_path / "home",
        *(init.with_name("__pycache__") for init in package.rglob("__init__.py")),
    ]:
        blocked.touch()
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    environment = {name: value for name, value in os.environ.items() if not re.match("XDG_|MPL|NUMBA_", name)}
    environment |= {"PYTHONPATH": package.parent, "HOME": tmp_path / "home", "TMPDIR": temporary}

    kernels = []
    for out in (tmp_path / "first", tmp_path / "second"):
        messages = analyse(table, out, env=environment, cwd=tmp_path).finish(0).messages
        assert "cache" not in messages.replace(str(tmp_path), "").lower()
        assert numbers(out / ANALYSIS) == numbers(unbroken / ANALYSIS)
        kernels.append(modification_times(temporary, "*.nbc"))
    assert kernels[0] and kernels[0] == kernels[1]
