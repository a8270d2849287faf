"""The real command in a process group of its own, as a shell would start it."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil

from tests.workflows.waiting import wait_until


class Command:
    """`armsclf ARGUMENTS`, started at once. `before` runs in the new process first."""

    def __init__(self, *arguments, before=lambda: None, env=None, cwd=None):
        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A test run in the background ignores it.
            before()

        self.process = subprocess.Popen(
            [sys.executable, "-m", "armsclf", *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=env,
            cwd=cwd,
            start_new_session=True,
            preexec_fn=prepare,
        )

    def wait_for(self, condition):
        """Fail at once if the command ends first."""
        wait_until(lambda: condition() or self.process.poll() is not None, seconds=900)
        assert self.process.poll() is None, self.finish().messages

    def workers(self):
        return psutil.Process(self.process.pid).children()

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def finish(self, expected_code=None):
        _, messages = self.process.communicate(timeout=900)
        assert "Traceback" not in messages, messages
        assert expected_code in (None, self.process.returncode), messages
        return SimpleNamespace(code=self.process.returncode, messages=messages)


def file_size_limit(size):
    """For `before`: writing past `size` bytes then fails, as it does on a full disk."""
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def modification_times(folder, pattern):
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in folder.rglob(pattern)}
