import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy  # noqa: F401  Loads a BLAS whose threads can be counted.
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from armsclf.execution.workers import Crash, WorkerError, start_workers
from armsclf.settings.execution import ExecutionSettings
from armsclf.threads import ONE_THREAD
from tests.execution import worker_tasks as tasks
from tests.workflows.waiting import is_gone, wait_until

SCRIPT_WITHOUT_MAIN_GUARD = """
import sys
from functools import partial
from armsclf.settings.execution import ExecutionSettings
from armsclf.execution.workers import start_workers
from tests.execution.worker_tasks import announce_and_sleep

with start_workers(ExecutionSettings(jobs=2)) as workers:
    task = partial(announce_and_sleep, sys.argv[1], float(sys.argv[2]))
    print(sorted(result for _, result in workers.map(task, range(4))))
"""


@pytest.fixture
def workers():
    with start_workers(ExecutionSettings(jobs=2)) as workers:
        yield workers


def start_script(folder, seconds):
    script = folder / "script.py"
    script.write_text(SCRIPT_WITHOUT_MAIN_GUARD)
    return subprocess.Popen(
        [sys.executable, script, folder, str(seconds)],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def busy_workers(folder):
    wait_until(lambda: len(list(folder.glob("started-*"))) == 2)
    return [int(path.name.split("-")[1]) for path in folder.glob("started-*")]


def test_every_item_comes_back_with_its_result(workers):
    assert dict(workers.map(tasks.square, range(50))) == {n: n * n for n in range(50)}


def test_results_keep_their_order_on_request(workers):
    naps = [0.3, 0.0, 0.01, 0.02]
    assert [item for item, _ in workers.map(tasks.nap, naps, in_order=True)] == naps


def test_a_killed_worker_costs_only_its_item(workers):
    results = dict(workers.attempt(tasks.square_unless_13, range(30)))
    crash = results.pop(13)
    assert isinstance(crash, Crash) and "killed" in crash.cause
    assert results == {n: n * n for n in range(30) if n != 13}


def test_a_worker_killed_while_idle_costs_nothing(workers):
    [(_, pid)] = workers.map(tasks.nap, [0])
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: is_gone(pid))
    assert list(workers.attempt(tasks.square, [3])) == [(3, 9)]


@pytest.mark.parametrize("in_order", [False, True])
def test_map_repeats_an_item_whose_worker_died(workers, tmp_path, in_order):
    results = [n for _, n in workers.map(partial(tasks.die_once, tmp_path), range(9), in_order=in_order)]
    assert (results if in_order else sorted(results)) == list(range(9))
    assert (tmp_path / "died-2").exists()


def test_map_gives_up_on_an_item_that_kills_every_worker(workers):
    with pytest.raises(WorkerError, match=r"Permutations failed twice.*--jobs"):
        list(workers.map(tasks.square_unless_13, [13], "Permutations"))


def test_an_exception_reaches_the_caller_and_the_workers_go_on(workers):
    with pytest.raises(TypeError):
        list(workers.map(tasks.square, ["text"]))
    assert list(workers.map(tasks.square, [2])) == [(2, 4)]


def test_printing_in_a_worker_does_not_disturb_its_results(workers, capfd):
    assert list(workers.map(tasks.chatter, [1])) == [(1, 1)]
    assert capfd.readouterr().out == ""


def test_a_shared_argument_reaches_each_worker_once(workers, tmp_path):
    pids = {pid for _, pid in workers.map(tasks.CountsArrivals(tmp_path), range(40))}
    assert len(list(tmp_path.iterdir())) == len(pids) <= 2


def test_workers_start_only_for_work_are_reused_and_end_with_the_block():
    before = set(psutil.Process().children())
    with start_workers(ExecutionSettings(jobs=8)) as workers:
        assert list(workers.map(tasks.nap, [])) == []
        assert set(psutil.Process().children()) <= before
        [(_, first)] = workers.map(tasks.nap, [0])
        [(_, second)] = workers.map(tasks.nap, [0])
        assert {child.pid for child in set(psutil.Process().children()) - before} == {first} == {second}
    assert is_gone(first)


def test_libraries_get_one_thread_whatever_the_environment_says(monkeypatch):
    for name in ONE_THREAD.keys() - {"NUMBA_NUM_THREADS"}:
        monkeypatch.setenv(name, "4")
    with threadpool_limits(2), start_workers(ExecutionSettings(jobs=1)) as workers:
        assert list(workers.map(tasks.thread_count, [0])) == [(0, 1)]
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert os.environ["OMP_NUM_THREADS"] == "4"


def test_a_log_gets_few_plain_lines_that_count_earlier_work(workers, capsys):
    list(workers.map(tasks.square, [100] * 40, "Permutations", units=lambda chunk: chunk, done=1000))
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Permutations: 1000/5000"
    assert lines[-1].startswith("Permutations: 5000/5000 in 0:")
    assert len(lines) < 5


def test_a_script_needs_no_main_guard(tmp_path):
    assert start_script(tmp_path, 0).communicate() == ("[0, 1, 2, 3]\n", "")


def test_ctrl_c_does_not_wait_for_running_items(tmp_path):
    script = start_script(tmp_path, 3600)
    pids = busy_workers(tmp_path)
    os.killpg(script.pid, signal.SIGINT)
    _, errors = script.communicate(timeout=120)
    assert errors.count("KeyboardInterrupt") == 1
    assert all(map(is_gone, pids))


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere workers finish their item first")
def test_workers_die_with_a_killed_parent(tmp_path):
    script = start_script(tmp_path, 3600)
    pids = busy_workers(tmp_path)
    script.kill()
    assert script.communicate(timeout=120) == ("", "")
    wait_until(lambda: all(map(is_gone, pids)))


@pytest.mark.extended
def test_a_notebook_gets_its_results_and_one_line_of_progress():
    import nbclient
    import nbformat

    cell = nbformat.v4.new_code_cell(
        "from armsclf.settings.execution import ExecutionSettings\n"
        "from armsclf.execution.workers import start_workers\n"
        "with start_workers(ExecutionSettings(jobs=2)) as workers:\n"
        "    print(dict(workers.map(abs, [-1, -2], 'Scans', in_order=True)))"
    )
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    out, err = ("".join(o.text for o in cell.outputs if o.name == name) for name in ("stdout", "stderr"))
    assert out == "{-1: 1, -2: 2}\n"
    assert "Scans: 2/2 in" in err and err.count("\n") == 1
