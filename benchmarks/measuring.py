"""Time and peak memory of a whole command, its worker processes included."""

import resource
import subprocess
import sys
import time
from contextlib import suppress

import psutil

HEADER = "| Job | Wall s | CPU s | Peak GB |\n|---|---|---|---|"


def measure(title, *arguments):
    """Run Python with these arguments, and print a row of a Markdown table."""
    cpu_before, start, peak = _cpu_of_children(), time.perf_counter(), 0
    worker_cpu = {}
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while True:
        with suppress(subprocess.TimeoutExpired):
            errors = process.communicate(timeout=0.1)[1]
            break
        with suppress(psutil.Error):
            workers = process.children(recursive=True)
            peak = max(peak, sum(each.memory_info().rss for each in [process, *workers]))
            worker_cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in workers}
    if process.returncode:
        sys.exit(f"{title} ended with code {process.returncode}:\n{errors}")
    wall, cpu = time.perf_counter() - start, max(_cpu_of_children() - cpu_before, sum(worker_cpu.values()))
    print(f"| {title} | {wall:.1f} | {cpu:.1f} | {peak / 1e9:.2f} |", flush=True)


def measure_command(title, *arguments):
    measure(title, "-m", "armsclf", *arguments)


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
