import os
import sys
from functools import partial

import psutil
import pytest

from armsclf.errors import InputError
from armsclf.execution.workers import Crash, WorkerError, start_workers
from armsclf.settings.execution import ExecutionSettings
from tests.execution import worker_tasks as tasks
from tests.execution.dask_cluster import dask_cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("cluster") / "dask") as running:
        yield running


@pytest.fixture
def workers(cluster):
    with start_workers(ExecutionSettings(scheduler=cluster.address)) as workers:
        yield workers


@pytest.mark.extended
def test_a_crash_on_dask_costs_only_its_item(workers):
    results = dict(workers.attempt(tasks.square_unless_13, range(30)))
    assert isinstance(results.pop(13), Crash)
    assert results == {n: n * n for n in range(30) if n != 13}


@pytest.mark.extended
def test_dask_leaves_items_as_they_are_and_keeps_their_order(workers):
    items = [(len, "looks like a task"), ["a", "list"], {"a": 1}, "text"]
    assert [result for _, result in workers.map(repr, items, in_order=True)] == list(map(repr, items))


@pytest.mark.extended
def test_an_exception_on_dask_reaches_the_caller_with_its_type(workers):
    with pytest.raises(FileNotFoundError):
        list(workers.map(partial(tasks.announce_and_sleep, "/no/such/folder", 0), [1]))


@pytest.mark.extended
def test_a_shared_argument_reaches_each_dask_worker_once_and_no_process_lingers(cluster, tmp_path):
    with start_workers(ExecutionSettings(scheduler=cluster.address)) as workers:
        pids = {pid for _, pid in workers.map(tasks.CountsArrivals(tmp_path), range(40))}
    assert len(list(tmp_path.iterdir())) == len(pids) <= 2
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.extended
def test_a_large_shared_argument_reaches_dask_workers_whole(workers):
    large = bytes(range(256)) * 4000
    assert dict(workers.map(large.count, [0, 255])) == {0: 4000, 255: 4000}


@pytest.mark.extended
def test_items_run_under_a_nanny_without_its_slow_allocator():
    from distributed import Client, LocalCluster

    name = "MALLOC_TRIM_THRESHOLD_"
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        with Client(cluster, set_as_default=False) as client:
            assert client.submit(os.getenv, name).result()
        with start_workers(ExecutionSettings(scheduler=cluster.scheduler_address)) as workers:
            assert list(workers.map(os.getenv, [name])) == [(name, None)]


@pytest.mark.extended
def test_a_lost_scheduler_ends_the_run_with_a_message(tmp_path):
    with (
        dask_cluster(tmp_path / "dask") as doomed,
        pytest.raises(WorkerError, match="scheduler was lost"),
        start_workers(ExecutionSettings(scheduler=doomed.address)) as workers,
    ):
        for _ in workers.map(tasks.nap, [0.1] * 100):
            doomed.scheduler.kill()


@pytest.mark.extended
def test_a_malformed_address_is_an_input_error():
    with pytest.raises(InputError, match="No Dask scheduler"):
        start_workers(ExecutionSettings(scheduler="tcp://127.0.0.1:port")).__enter__()


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"dask\[distributed\]"):
        start_workers(ExecutionSettings(scheduler="tcp://127.0.0.1:0")).__enter__()
