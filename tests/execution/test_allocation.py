import os
from types import SimpleNamespace

import joblib
import psutil
import pytest

from armsclf.execution import allocation
from armsclf.execution.allocation import GB, allocated_cpus, cgroup_memory_limits, default_workers


@pytest.fixture
def without_slurm(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def big_node(monkeypatch, without_slurm):
    """64 CPUs and 256 GB, of which this process holds half a gigabyte."""
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=256 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=GB // 2))
    monkeypatch.setattr(allocation, "cgroup_memory_limits", list)


@pytest.mark.parametrize(
    ("variables", "worker_gb", "expected"),
    [
        ({}, 1.5, 64),
        ({}, 8, 32),
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, 1.5, 4),
        ({"SLURM_CPUS_ON_NODE": "16"}, 1.5, 16),
        ({"SLURM_CPUS_PER_TASK": "8", "SLURM_MEM_PER_NODE": "7168"}, 1.5, 4),
        ({"SLURM_CPUS_PER_TASK": "8", "SLURM_MEM_PER_NODE": "7168"}, 3, 2),
        ({"SLURM_CPUS_PER_TASK": "8", "SLURM_MEM_PER_CPU": "1024"}, 1.5, 5),
        ({"SLURM_CPUS_PER_TASK": "8", "SLURM_MEM_PER_NODE": "0"}, 1.5, 8),
        ({"SLURM_CPUS_PER_TASK": "8", "SLURM_MEM_PER_NODE": "500"}, 1.5, 1),
    ],
)
def test_default_workers_fit_the_allocation(big_node, monkeypatch, variables, worker_gb, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert default_workers(worker_gb) == expected


def test_default_workers_fit_a_container(big_node, monkeypatch):
    monkeypatch.setattr(allocation, "cgroup_memory_limits", lambda: [64 * GB, 5 * GB])
    assert default_workers(1.5) == 3


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="No affinity masks here")
def test_the_affinity_mask_limits_the_cpus(without_slurm):
    mask = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(mask)})
    try:
        assert allocated_cpus() == 1
    finally:
        os.sched_setaffinity(0, mask)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
            "sys/fs/cgroup/slurm/job_7/memory.max": "4096\n",
            "sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n",
            "sys/fs/cgroup/slurm/job_8/memory.max": "1\n",
        },
        {
            "proc/self/cgroup": "4:memory:/slurm/job_7\n3:cpuset:/\n0::/\n",
            "sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes": "4096\n",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_the_memory_limit_of_the_jobs_own_control_group_is_found(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_memory_limits(tmp_path)) == [4096]
