"""How many workers the CPUs and the memory given to this process allow."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

GB = 2**30
_MB = 2**20


def default_workers(worker_gb: float) -> int:
    """One worker for each CPU, as far as each gets `worker_gb` of memory."""
    cpus = allocated_cpus()
    return max(1, min(cpus, int(spare_memory(cpus) / (worker_gb * GB))))


def allocated_cpus() -> int:
    """The least that the affinity mask, the container's quota and SLURM allow."""
    from joblib import cpu_count

    slurm = _slurm_number("SLURM_CPUS_PER_TASK") or _slurm_number("SLURM_CPUS_ON_NODE")
    return int(min(cpu_count(), slurm) if slurm else cpu_count())


def spare_memory(cpus: int) -> int:
    """Bytes left for workers, beside what this process holds."""
    slurm = _slurm_number("SLURM_MEM_PER_NODE") or _slurm_number("SLURM_MEM_PER_CPU") * cpus
    limits = [*cgroup_memory_limits(), *([slurm * _MB] if slurm else [])]
    held = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(limit - held for limit in limits)]))


def cgroup_memory_limits(root: Path = Path("/")) -> Iterator[int]:
    """The limits of this process's control group and of the groups above it, in versions 1 and 2."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            inner = Path(group.lstrip("/"))
            for level in (inner, *inner.parents):
                with suppress(OSError, ValueError):  # No such file, or "max".
                    yield int((root / "sys/fs/cgroup" / controllers / level / name).read_text())


def _slurm_number(name: str) -> int:
    """0 stands for no limit, as it does in `sbatch --mem=0`."""
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0
