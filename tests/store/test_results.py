import errno
import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from armsclf.errors import InputError
from armsclf.execution.locks import locked
from armsclf.settings.run import RunSettings
from armsclf.store.files import read_json, write_text
from armsclf.store.output import OutputFolder
from armsclf.store.provenance import provenance
from armsclf.store.results import refuse_unfinished, results_folder


def run(folder, seed, command="run"):
    """A stand-in analysis. Return whether it had work to do."""
    with (
        locked(folder, "results"),
        results_folder(OutputFolder(folder), provenance(command, {"seed": seed}, {})) as results,
    ):
        if not results.finished:
            (results.draft / "patterns").mkdir()
            for name in ("metrics.json", "report.html", f"patterns/{seed}.txt"):
                (results.draft / name).write_text(f"{name} of {seed}")
    return not results.finished


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and ".armsclf" not in path.parts]
    return {p.relative_to(folder).as_posix(): p.read_text() for p in files if p.name != "provenance.json"}


def expected(seed, under=""):
    return {
        under + name: f"{name} of {seed}" for name in ("metrics.json", "report.html", f"patterns/{seed}.txt")
    }


def test_the_record_holds_versions_settings_seed_and_inputs(tmp_path):
    table = tmp_path / "table.tsv"
    table.write_bytes(b"cells")
    record = json.loads(provenance("run", RunSettings(seed=7), {"table": table}).model_dump_json())
    assert record["seed"] == 7 and record["settings"]["folds"] == 5
    assert {"armsclf", "numba", "numpy", "python"} <= set(record["versions"])
    assert record["inputs"] == {"table": {"path": str(table), "sha256": hashlib.sha256(b"cells").hexdigest()}}


def test_the_key_follows_content_and_settings_but_not_places_or_workers(tmp_path):
    here, there, other = (tmp_path / name for name in ("here", "there", "other"))
    for path, text in {here: "same", there: "same", other: "different"}.items():
        path.write_text(text)

    def key(source=here, table=here, **settings):
        return provenance("run", RunSettings(table=table, **settings), {"input": source}).key

    assert key() == key(there, there, jobs=3, scheduler="tcp://127.0.0.1:8786")
    assert len({key(), key(source=other), key(table=other), key(seed=1)}) == 4


def test_a_finished_run_is_recognised_even_after_a_move(tmp_path):
    assert run(tmp_path / "a", 1)
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert not run(tmp_path / "b", 1)
    assert contents(tmp_path / "b") == expected(1)


def test_other_settings_move_earlier_results_aside_and_say_so(tmp_path, caplog):
    (tmp_path / "notes.txt").write_text("mine")
    for seed in (1, 2, 3):
        run(tmp_path, seed)
    earlier = expected(1, "earlier-1/") | expected(2, "earlier-2/")
    assert contents(tmp_path) == expected(3) | earlier | {"notes.txt": "mine"}
    assert read_json(tmp_path / "earlier-1" / "provenance.json")["seed"] == 1
    assert str(tmp_path / "earlier-2") in caplog.text


@pytest.mark.parametrize("name", ["report.html", "provenance.json"])
def test_a_users_file_with_one_of_our_names_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text('{"versions": 3}')
    run(tmp_path, 1)
    assert (tmp_path / "earlier-1" / name).read_text() == '{"versions": 3}'


def test_a_deleted_file_is_made_again_and_an_edited_one_is_kept(tmp_path):
    run(tmp_path, 1)
    (tmp_path / "metrics.json").unlink()
    (tmp_path / "report.html").write_text("edited")
    assert run(tmp_path, 1)
    assert contents(tmp_path) == expected(1) | {"earlier-1/report.html": "edited"}


def test_an_interrupted_run_leaves_earlier_results_alone_and_keeps_its_scratch(tmp_path):
    run(tmp_path, 1)
    second = provenance("run", {"seed": 2}, {})
    with pytest.raises(KeyboardInterrupt), results_folder(OutputFolder(tmp_path), second) as results:
        (results.draft / "metrics.json").write_text("half")
        (results.scratch / "chunk").touch()
        raise KeyboardInterrupt
    assert contents(tmp_path) == expected(1)
    with results_folder(OutputFolder(tmp_path), provenance("run", {"seed": 3}, {})) as results:
        assert not any(results.scratch.iterdir())
    with results_folder(OutputFolder(tmp_path), second) as results:
        assert not results.finished and (results.scratch / "chunk").exists()
    assert not results.scratch.exists()


@pytest.mark.parametrize("step", range(15))
@pytest.mark.parametrize("next_seed", [1, 2])
def test_a_fault_at_any_step_of_publishing_loses_and_mixes_nothing(tmp_path, monkeypatch, step, next_seed):
    run(tmp_path, 1)
    steps, replace = iter(range(100)), Path.replace

    def failing(source, target):
        if next(steps) == step:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Path, "replace", failing)
        run(tmp_path, 2)
    if {name: text for name, text in contents(tmp_path).items() if "earlier" not in name} != expected(1):
        with pytest.raises(InputError, match="incomplete"):
            refuse_unfinished(tmp_path)

    run(tmp_path, next_seed)
    refuse_unfinished(tmp_path)
    found = contents(tmp_path)
    assert {name: text for name, text in found.items() if "earlier" not in name} == expected(next_seed)
    assert set(expected(1).values()) <= set(found.values())


def test_of_two_jobs_with_the_same_key_one_does_the_work(tmp_path):
    with ThreadPoolExecutor(4) as jobs:
        assert sum(jobs.map(run, [tmp_path] * 4, [1] * 4)) == 1


def test_another_commands_folder_is_refused(tmp_path):
    run(tmp_path, 1, "risk fit")
    with pytest.raises(InputError, match=r"risk fit.*folder of its own"):
        run(tmp_path, 2, "risk apply")
    assert contents(tmp_path) == expected(1)


def test_a_newer_format_is_refused(tmp_path):
    run(tmp_path, 1)
    path = tmp_path / "provenance.json"
    path.write_text(json.dumps(read_json(path) | {"format_version": 99}))
    with pytest.raises(InputError, match="newer armsclf"):
        run(tmp_path, 1)


def unlocked(folder, seed, midway):
    """The stand-in analysis where locks do nothing. `midway` is what other jobs do meanwhile."""
    with results_folder(OutputFolder(folder), provenance("run", {"seed": seed}, {})) as results:
        (results.scratch / "chunk").touch()
        (results.draft / "metrics.json").write_text(f"metrics.json of {seed}")
        midway()
        assert (results.scratch / "chunk").exists()
        for name in ("report.html", f"patterns/{seed}.txt"):
            write_text(results.draft / name, f"{name} of {seed}")


@pytest.mark.parametrize("other_seed", [1, 2])
def test_without_locks_a_job_that_comes_and_goes_spoils_nothing(tmp_path, other_seed):
    unlocked(tmp_path, 1, midway=lambda: run(tmp_path, other_seed))
    assert contents(tmp_path) == expected(1) | (expected(2, "earlier-1/") if other_seed == 2 else {})
    assert not run(tmp_path, 1)
    assert not any(tmp_path.glob(f".armsclf/scratch-{provenance('run', {'seed': 1}, {}).key[:16]}"))


def test_without_locks_jobs_that_finish_together_each_leave_whole_results(tmp_path):
    together = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: unlocked(tmp_path, seed, together.wait), range(4)))
    wanted = {}
    for record in tmp_path.rglob("provenance.json"):
        under = "" if record.parent == tmp_path else f"{record.parent.name}/"
        wanted |= expected(read_json(record)["seed"], under)
    assert contents(tmp_path) == wanted and len(set(wanted.values())) == 12


def test_a_job_that_stalls_and_loses_its_turn_does_not_call_a_mixture_finished(tmp_path, monkeypatch):
    monkeypatch.setattr("armsclf.store.jobs._LONGEST_TURN_SECONDS", 0)
    out = OutputFolder(tmp_path)

    def stall_before_the_report(draft, name):
        if name == "report.html":
            run(tmp_path, 2)
        OutputFolder.move_in(out, draft, name)

    out.move_in = stall_before_the_report
    with pytest.raises(OSError, match="Another job"), results_folder(out, provenance("run", {}, {})) as mine:
        for name in ("metrics.json", "report.html"):
            (mine.draft / name).write_text("mine")
    with pytest.raises(InputError, match="incomplete"):
        refuse_unfinished(tmp_path)


def test_an_input_among_earlier_results_is_refused_before_the_work(tmp_path):
    run(tmp_path, 1)
    out = OutputFolder(tmp_path, [tmp_path / "patterns" / "1.txt"])
    with pytest.raises(InputError, match=r"1\.txt is an input"):
        results_folder(out, provenance("run", {"seed": 2}, {})).__enter__()
    assert contents(tmp_path) == expected(1)


def test_an_input_with_the_name_of_any_result_is_never_moved(tmp_path):
    (tmp_path / "new-kind.tsv").write_text("mine")
    out = OutputFolder(tmp_path, [tmp_path / "new-kind.tsv"])
    with (
        pytest.raises(InputError, match="is an input"),
        results_folder(out, provenance("run", {}, {})) as results,
    ):
        (results.draft / "new-kind.tsv").write_text("ours")
    assert contents(tmp_path) == {"new-kind.tsv": "mine"}


def test_a_record_cannot_have_files_outside_its_folder_moved(tmp_path):
    run(tmp_path / "out", 1)
    (tmp_path / "mine").touch()
    path = tmp_path / "out" / "provenance.json"
    path.write_text(json.dumps(read_json(path) | {"files": {"../mine": hashlib.sha256().hexdigest()}}))
    run(tmp_path / "out", 1)
    run(tmp_path / "out", 2)
    assert (tmp_path / "mine").exists()
