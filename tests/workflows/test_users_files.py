"""No command loses a file that it did not write, or takes over another command's folder."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

import armsclf
from armsclf.errors import InputError, ScanError
from armsclf.execution.workers import Workers
from armsclf.settings.imaging import ImagingSettings
from armsclf.store.claims import claim
from armsclf.store.files import read_json, read_tsv, write_json, write_text
from armsclf.store.hashes import file_hash
from armsclf.store.output import OutputFolder
from armsclf.workflows.participants import process_scans, refresh_qc, scan_states
from tests.workflows.stand_ins import InProcessWorkers, person, write_scan
from tests.workflows.studies import QUICK, feature_rows, saved

RELEASED = Path(__file__).parents[1] / "data" / "release-0.1.0"
MODEL, NEW_ROWS = RELEASED / "table-run/analyses/group", RELEASED / "new-features.tsv"
CLINIC = RELEASED / "cohort/clinical.tsv"
RISK = {"outcome": "group", "positive": "transition", "stage": {"history": ["age"]}}
COARSE, FINER = ImagingSettings(resolution=4), ImagingSettings(resolution=4, register_on="tissues")
COMMANDS = {
    "run": lambda out: armsclf.run(RELEASED / "features.tsv", out, features="f*", **QUICK),
    "predict": lambda out: armsclf.predict(MODEL, NEW_ROWS, out),
    "risk fit": lambda out: armsclf.risk_fit(CLINIC, out, **RISK),
    "risk apply": lambda out: armsclf.risk_apply(RELEASED / "risk-fit/model.json", CLINIC, out),
    "demo": armsclf.demo,
    "simulate": armsclf.simulate_cohort,
}


def files(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def moved_aside(folder):
    return {name: content for name, content in files(folder).items() if re.match(r"earlier-\d+/", name)}


@pytest.fixture
def make_maps(instant, tmp_path, out, monkeypatch):
    """The participant level on two scans."""
    monkeypatch.setattr(Workers, "attempt", InProcessWorkers().attempt)
    for number in (1, 2):
        write_scan(tmp_path / f"bids/sub-{number}/anat/sub-{number}_T1w.nii", number)
    return lambda **options: armsclf.run(tmp_path / "bids", out, "participant", resolution=4, **options)


@pytest.mark.parametrize(
    ("name", "source", "command"),
    [
        ("cohort.tsv", NEW_ROWS, lambda table: armsclf.run(table, ".", features="f*", dry_run=True)),
        ("qc.tsv", NEW_ROWS, lambda table: armsclf.run(NEW_ROWS, ".", features="f*", table=table)),
        ("predictions.tsv", NEW_ROWS, lambda table: armsclf.predict(MODEL, table, ".")),
        ("predictors.tsv", CLINIC, lambda table: armsclf.risk_fit(table, ".", **RISK)),
        ("probabilities.tsv", CLINIC, lambda table: armsclf.risk_apply(RELEASED / "risk-fit", table, ".")),
    ],
)
def test_an_input_with_an_outputs_name_is_refused_before_any_work(
    tmp_path, monkeypatch, name, source, command
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(source, name)
    with pytest.raises(InputError, match=f"{name} is an input"):
        command(name)
    assert files(tmp_path) == {name: source.read_bytes()}


def test_a_dry_run_renews_its_own_cohort_and_keeps_the_users(tmp_path):
    (tmp_path / "cohort.tsv").write_text("mine")
    for n in (40, 30):
        armsclf.run(saved(feature_rows(n), tmp_path / "rows.tsv"), tmp_path, features="f*", dry_run=True)
        assert len(read_tsv(tmp_path / "cohort.tsv")) == n
    assert moved_aside(tmp_path) == {"earlier-1/cohort.tsv": b"mine"}


def test_the_users_files_with_our_names_are_moved_aside_and_named(make_maps, out, caplog):
    names = ["report.html", "cohort.tsv", "qc.tsv", "sub-1/anat/sub-1_dseg.nii.gz"]
    names += ["sub-1/anat/sub-1_provenance.json", "sub-2/anat/sub-2_desc-brain_mask.nii.gz"]
    for name in names:
        write_text(out / name, f"my {name}")
    make_maps()
    make_maps(register_on="tissues")
    assert moved_aside(out) == {f"earlier-1/{name}": f"my {name}".encode() for name in names}
    assert all(str(out / "earlier-1" / name) in caplog.text for name in names)


def test_an_array_job_does_not_read_the_users_cohort_table(make_maps, out):
    write_text(out / "cohort.tsv", "")
    make_maps(participant_label="1")
    assert files(out)["cohort.tsv"] == b""


@pytest.mark.parametrize("error", [None, ScanError("Not a T1."), RuntimeError()])
def test_another_pipelines_files_outlast_any_scan(make_maps, instant, out, error):
    endings = ["from-T1w_to-fsnative_mode-image_xfm.nii.gz", "space-other_label-GM_ravens.nii.gz"]
    names = [f"sub-1/anat/sub-1_{ending}" for ending in endings + (["dseg.nii.gz"] if error else [])]
    for name in names:
        write_text(out / name, "theirs")
    instant.error = error
    make_maps()
    assert all(files(out)[name] == b"theirs" for name in names)


def test_a_corrected_mask_is_kept_and_the_advice_puts_it_to_use(make_maps, out, caplog):
    make_maps()
    mask = out / "sub-1/anat/sub-1_desc-brain_mask.nii.gz"
    edited = bytearray(mask.read_bytes())
    edited[4] ^= 1  # The date in the gzip header: other bytes, of the same size.
    mask.write_bytes(edited)
    make_maps()
    assert moved_aside(out) == {f"earlier-1/sub-1/anat/{mask.name}": edited}
    make_maps(brain_masks=re.search("--brain-masks (.*)", caplog.text)[1])
    used = read_json(out / "sub-1/anat/sub-1_provenance.json")["inputs"]["mask"]["path"]
    assert Path(used).read_bytes() == edited


def test_a_mask_that_was_handed_back_stays_the_users(make_maps, out):
    make_maps()
    edited = write_scan(out / "sub-1/anat/sub-1_desc-brain_mask.nii.gz", 5).read_bytes()
    make_maps(brain_masks=out)
    assert moved_aside(out) == {}
    make_maps()
    assert list(moved_aside(out).values()) == [edited]


def test_armsclfs_own_table_can_be_an_input_and_then_stays_as_it_is(make_maps, out):
    make_maps(participant_label="1")
    before = files(out)["qc.tsv"]
    make_maps(table=out / "qc.tsv")
    assert files(out)["qc.tsv"] == before


def test_additions_to_the_description_survive_an_upgrade(make_maps, out):
    makers = [{"Name": "armsclf", "Version": "0.0.1"}, {"Name": "Manual"}]
    write_json(out / "dataset_description.json", {"Authors": ["A"], "GeneratedBy": makers})
    make_maps()
    found = read_json(out / "dataset_description.json")
    assert found["Authors"] == ["A"] and found["GeneratedBy"][1:] == makers[1:]


def test_another_data_set_is_not_written_into(make_maps, out):
    write_json(out / "dataset_description.json", {"Name": "Raw data"})
    with pytest.raises(InputError, match="did not make"):
        make_maps()
    assert list(files(out)) == ["dataset_description.json"]


def test_an_edited_simulated_table_is_kept(out):
    simulated = armsclf.simulate_cohort(out, kind="maps", spacing=8, groups={"a": 1})
    simulated.write_text("edited")
    armsclf.simulate_cohort(out, kind="maps", spacing=8, groups={"a": 1})
    assert moved_aside(out) == {"earlier-1/participants.tsv": b"edited"}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("folder", "maker"),
    [
        ("table-run", "run"),
        ("table-run/analyses/group", None),
        ("table-predict", "predict"),
        ("risk-fit", "risk fit"),
        ("risk-apply", "risk apply"),
    ],
)
def test_a_folder_serves_only_the_command_that_made_it(out, folder, maker, command):
    before = files(shutil.copytree(RELEASED / folder, out))
    if command == maker:
        assert claim(out, command).path == out
    else:
        with pytest.raises(InputError, match=r"folder of its own|new folder"):
            COMMANDS[command](out)
    assert files(out) == before


@pytest.mark.parametrize("command", ["predict", "risk fit", "risk apply", "demo"])
def test_a_study_that_was_cut_off_at_its_first_scan_is_not_taken_over(make_maps, instant, out, command):
    instant.error = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        make_maps()
    with pytest.raises(InputError, match=r"folder of its own|new folder"):
        COMMANDS[command](out)


def test_strangers_among_the_analyses_are_passed_over(make_maps, out):
    shutil.copytree(RELEASED / "table-run", out)
    shutil.copytree(RELEASED / "table-predict", out / "analyses/validation")
    write_text(out / "analyses/other-tool/metrics.json", "[1]")
    write_text(out / "analyses/notes.txt", "mine")
    write_text(shutil.copytree(MODEL, out / "analyses/edited") / "metrics.json", "{}")
    make_maps()
    assert re.findall(r'href="analyses/(\w+)', files(out)["report.html"].decode()) == ["group"]
    with pytest.raises(InputError, match="results of `armsclf predict`"):
        armsclf.run(RELEASED / "features.tsv", out, features="f*", name="validation", dry_run=True)


def released(name, out):
    """A copy with new dates and inodes."""
    return shutil.copytree(RELEASED / name, out, copy_function=shutil.copy)


def test_a_released_study_is_adopted_and_even_an_unseen_edit_is_not_lost(make_maps, out, caplog):
    page = released("table-run", out) / "report.html"
    page.write_bytes(page.read_bytes().replace(b"45 people", b"my people"))
    before = files(out)
    make_maps()
    assert moved_aside(out) == {} and files(out)["report.html"] != before["report.html"]
    assert set(before.values()) <= set(files(out).values())
    assert str(out / ".armsclf" / "replaced") in caplog.text


@pytest.mark.parametrize("name", ["report.html", "cohort.tsv"])
def test_a_plain_edit_of_a_released_file_is_moved_aside(make_maps, out, name):
    edited = (released("table-run", out) / name).read_bytes() + b"My remark\n"
    (out / name).write_bytes(edited)
    make_maps()
    assert moved_aside(out) == {f"earlier-1/{name}": edited}


@pytest.mark.parametrize("handed_back", [False, True])
def test_released_derivatives_give_way_to_new_maps_but_a_users_mask_does_not(
    instant, tmp_path, out, handed_back
):
    folder = released("predict", out) / "sub-sim1n001/anat"
    mask, record = (folder / f"sub-sim1n001_{end}" for end in ("desc-brain_mask.nii.gz", "provenance.json"))
    if handed_back:
        content = read_json(record)
        content["inputs"]["mask"] = {"sha256": file_hash(mask)}
        write_json(record, content)
    kept = [mask.read_bytes()] if handed_back else []
    process_scans([person(tmp_path, "sub-sim1n001", 1)], OutputFolder(out), FINER, InProcessWorkers())
    refresh_qc(OutputFolder(out))
    assert list(moved_aside(out).values()) == kept


def test_without_locks_array_jobs_that_overlap_leave_every_scan_whole(instant, tmp_path, out, monkeypatch):
    for module in ("workflows.scan_job", "execution.locks"):
        monkeypatch.setattr(f"armsclf.{module}.locked", lambda *_: nullcontext())
    people = [person(tmp_path / "in", f"sub-{n}", n) for n in range(4)]

    def job(one):
        folder = OutputFolder(out)
        refresh_qc(folder, process_scans([one], folder, COARSE, InProcessWorkers()).values())

    with ThreadPoolExecutor(12) as jobs:
        list(jobs.map(job, people * 3))
    assert list(read_tsv(out / "qc.tsv")["stage"]) == ["finished"] * 4
    assert all(state.settled for state in scan_states(people, out, COARSE).values())
    assert not any(out.rglob("earlier-*"))
