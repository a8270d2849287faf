"""A real `dask scheduler` and two `dask worker` processes, on loopback only."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.workflows.waiting import wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(folder):
    """Yield the scheduler's address and process, and the workers' processes. They run in `folder`."""
    from distributed import Client

    folder.mkdir()
    processes = []

    def start(*arguments):
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        with (folder / f"{len(processes)}.log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            processes.append(subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log))

    try:
        contact = folder / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--local-directory", folder, "--no-nanny")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
        yield SimpleNamespace(address=address, scheduler=processes[0], workers=processes[1:])
    finally:
        for process in reversed(processes):
            process.kill()
            process.wait()
