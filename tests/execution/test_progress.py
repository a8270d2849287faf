import threading

import pytest

from armsclf.execution import progress as module
from armsclf.execution.progress import progress, step
from tests.workflows.waiting import wait_until


def test_quick_steps_say_nothing_and_leave_no_thread(capsys):
    threads = set(threading.enumerate())
    with pytest.raises(KeyError), step("Outer"), step("Inner"):
        raise KeyError
    assert capsys.readouterr().err == ""
    assert set(threading.enumerate()) <= threads


def test_only_the_innermost_work_says_that_it_is_still_going(capsys, monkeypatch):
    monkeypatch.setattr(module, "_SECONDS_BETWEEN_UPDATES", 0.01)
    with step("Outer"):
        with progress("Folds", 2) as advance:
            monkeypatch.setattr(module, "_LEAST_SECONDS_BETWEEN_LINES", 0.02)
            wait_until(lambda: "so far" in (text := capsys.readouterr().err) and "Outer" not in text)
            advance(1)
            wait_until(lambda: " left" in capsys.readouterr().err)
        wait_until(lambda: "Outer: 0:00:0" in capsys.readouterr().err)
