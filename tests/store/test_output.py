"""The owner of a folder, and the jobs that share it."""

import errno
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.errors import InputError
from armsclf.execution.locks import locked, refreshed
from armsclf.store import jobs
from armsclf.store.files import write_text
from armsclf.store.output import OutputFolder

KILLED_IN_ITS_TURN = """
import os, signal, sys
from pathlib import Path
from armsclf.store.output import OutputFolder

out = OutputFolder(Path(sys.argv[1]))
out.move_in = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
with out.draft() as draft:
    (draft / "table.tsv").write_text("never seen")
"""


def write(folder, text, name="table.tsv", inputs=()):
    with OutputFolder(folder, inputs).draft() as draft:
        write_text(draft / name, text)


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".armsclf" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@given(st.lists(st.tuples(st.sampled_from(["armsclf", "user"]), st.sampled_from(["a.tsv", "in/b.tsv"]))))
def test_just_the_users_files_are_kept_whoever_writes_when(tmp_path_factory, steps):
    folder, last, displaced = tmp_path_factory.mktemp("out"), {}, []
    (folder / "in").mkdir()
    for number, (who, name) in enumerate(steps[:12]):
        text = f"{who} {number}"
        if who == "user":
            (folder / name).write_text(text)
        else:
            write(folder, text, name)
            displaced += [last[name]] if last.get(name, "").startswith("user") else []
        last[name] = text
    found = visible(folder)
    assert {name: found.pop(name) for name in last} == last
    assert sorted(found.values()) == sorted(displaced)


def test_an_edit_that_keeps_size_and_date_is_noticed_and_named(tmp_path, caplog):
    write(tmp_path, "1")
    before = (tmp_path / "table.tsv").stat()
    (tmp_path / "table.tsv").write_text("7")
    os.utime(tmp_path / "table.tsv", ns=(before.st_atime_ns, before.st_mtime_ns))
    write(tmp_path, "2")
    assert visible(tmp_path) == {"table.tsv": "2", "earlier-1/table.tsv": "7"}
    assert str(tmp_path / "earlier-1" / "table.tsv") in caplog.text


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_moved_aside_and_not_written_through(tmp_path, exists):
    target, out = tmp_path / "mine.tsv", tmp_path / "out"
    out.mkdir()
    if exists:
        target.write_text("mine")
    (out / "table.tsv").symlink_to(target)
    write(out, "ours")
    assert (out / "earlier-1" / "table.tsv").readlink() == target
    assert visible(tmp_path).get("mine.tsv") == ("mine" if exists else None)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_known_under_any_name(tmp_path, link, caplog):
    write(tmp_path / "out", "read")
    link(tmp_path / "alias", tmp_path / "out" / "table.tsv")
    write(tmp_path / "out", "new", inputs=[tmp_path / "alias"])
    assert visible(tmp_path / "out") == {"table.tsv": "read"}
    assert "is an input" in caplog.text


def test_a_folder_in_a_files_place_and_a_file_in_a_folders_are_refused(tmp_path):
    write_text(tmp_path / "table.tsv" / "notes", "mine")
    for name in ("table.tsv", "table.tsv/notes/deeper"):
        with pytest.raises(InputError, match="folder"):
            write(tmp_path, "ours", name)
    assert visible(tmp_path) == {"table.tsv/notes": "mine"}


def test_a_subfolder_on_another_disk_gets_its_files(tmp_path, monkeypatch):
    rename = Path.replace

    def within_a_folder(source, target):
        if source.parent != target.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", within_a_folder)
    write(tmp_path, "ours")
    assert visible(tmp_path) == {"table.tsv": "ours"}


def test_a_draft_that_was_deleted_meanwhile_is_not_published(tmp_path):
    with pytest.raises(OSError, match="was deleted"), OutputFolder(tmp_path).draft() as draft:
        subprocess.run(["rm", "-r", tmp_path / ".armsclf"], check=True)
        write_text(draft / "second.tsv", "half of it")
    assert visible(tmp_path) == {}


@pytest.mark.parametrize("same_machine", [True, False])
def test_a_job_killed_in_its_turn_holds_nobody_up(tmp_path, monkeypatch, same_machine):
    write(tmp_path, "first")
    assert subprocess.run([sys.executable, "-c", KILLED_IN_ITS_TURN, tmp_path]).returncode == -signal.SIGKILL
    monkeypatch.setattr(jobs, "_LONGEST_TURN_SECONDS", 1e9 if same_machine else 0.2)
    if not same_machine:
        monkeypatch.setattr(jobs, "_machine", lambda: "elsewhere")
    write(tmp_path, "second")
    assert visible(tmp_path) == {"table.tsv": "second"}
    assert len(jobs.drafts_in(tmp_path)) == (0 if same_machine else 1)  # Another machine's job may be alive.


def test_many_jobs_never_take_each_others_files_for_the_users(tmp_path):
    (tmp_path / "table.tsv").write_text("mine")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, [tmp_path] * 24, map(str, range(24))))
    found = visible(tmp_path)
    assert found.pop("table.tsv").isdigit() and found == {"earlier-1/table.tsv": "mine"}


def test_without_locks_a_slow_job_does_not_leave_an_old_summary(tmp_path, monkeypatch):
    monkeypatch.setattr("armsclf.execution.locks.locked", lambda *_: threading.Lock())
    done = ["slow"]

    def sum_up():
        seen = " ".join(done)
        if "quick" not in done:  # Another job comes and goes between this one's reading and writing.
            done.append("quick")
            refreshed(tmp_path, "summary", sum_up)
        write(tmp_path, seen)

    refreshed(tmp_path, "summary", sum_up)
    assert visible(tmp_path) == {"table.tsv": "slow quick"}


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_stops_nobody(tmp_path, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.lockf", unsupported)
    write_text(tmp_path / ".armsclf" / "locks" / "results.lock", "left by a job on another node")
    with locked(tmp_path, "results"):
        write(tmp_path, "done")
    assert visible(tmp_path) == {"table.tsv": "done"}


def test_a_lock_keeps_another_process_out(tmp_path):
    attempt = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'a'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    command = [sys.executable, "-S", "-c", attempt, tmp_path / ".armsclf" / "locks" / "results.lock"]
    with locked(tmp_path, "results"):
        assert subprocess.run(command, capture_output=True).returncode == 1
    assert subprocess.run(command).returncode == 0
