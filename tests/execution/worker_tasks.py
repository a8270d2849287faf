"""Small functions for workers to run. They import little, so that workers start quickly."""

import os
import signal
import time
from pathlib import Path


def square(number):
    return number * number


def square_unless_13(number):
    if number == 13:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def die_once(folder, number):
    marker = Path(folder) / f"died-{number}"
    if number == 2 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def nap(seconds):
    time.sleep(seconds)
    return os.getpid()


def announce_and_sleep(folder, seconds, item):
    (Path(folder) / f"started-{os.getpid()}-{item}").touch()
    time.sleep(seconds)
    return item


def chatter(number):
    print("from Python", flush=True)
    os.write(1, b"from C\n")
    return number


def thread_count(_):
    import numpy as np
    import psutil

    np.ones((300, 300)) @ np.ones((300, 300))
    return psutil.Process().num_threads()


class CountsArrivals:
    """A shared argument that leaves a file each time it is unpickled."""

    def __init__(self, folder):
        self.folder = folder

    def __setstate__(self, state):
        self.__dict__.update(state)
        (self.folder / f"{os.getpid()}-{time.monotonic_ns()}").touch()

    def __call__(self, item):
        return os.getpid()
