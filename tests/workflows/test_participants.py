import errno
import json
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from armsclf import imaging
from armsclf.cohort import read_volume
from armsclf.errors import InputError, ScanError
from armsclf.settings.imaging import ImagingSettings
from armsclf.store import hashes
from armsclf.store import scans as scan_records
from armsclf.store.files import read_json, read_tsv
from armsclf.store.output import OutputFolder
from armsclf.workflows.participants import not_ready_message, process_scans, refresh_qc, scan_states
from tests.workflows.stand_ins import InProcessWorkers, person, write_scan

SETTINGS = ImagingSettings(resolution=4)


pytestmark = pytest.mark.usefixtures("instant")


@pytest.fixture
def people(tmp_path):
    return [person(tmp_path / "in", f"sub-{n}", n) for n in (1, 2, 3)]


def process(people, out, settings=SETTINGS, fatal=()):
    """Return whom the workers were given."""
    workers = InProcessWorkers(fatal)
    assert process_scans(people, OutputFolder(out), settings, workers).keys() == {
        one.participant_id for one in people
    }
    return workers.given


def stages(people, out, settings=SETTINGS):
    return [state.stage for state in scan_states(people, out, settings).values()]


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_a_scan_gets_its_bids_files_and_a_sidecar_that_tells_its_origin(tmp_path, out):
    one = person(tmp_path, "sub-01", 1, "ses-base")
    process([one], out)
    space = imaging.load_template(SETTINGS).name
    endings = [
        *("desc-brain_mask.nii.gz", "dseg.nii.gz", "seg-CerebrA_dseg.nii.gz", "label-GM_probseg.nii.gz"),
        *(f"space-{space}_label-GM_ravens.nii.gz", f"space-{space}_label-GM_ravens.json"),
        *(f"from-T1w_to-{space}_mode-image_xfm.nii.gz", "desc-quality_T1w.jpg", "provenance.json"),
    ]
    folder = out / "sub-01" / "ses-base" / "anat"
    assert names(folder) == {f"sub-01_ses-base_{ending}" for ending in endings}
    origin = read_json(next(folder.glob("*ravens.json")))["Provenance"]
    assert origin["settings"]["resolution"] == 4 and "numba" in origin["versions"]
    assert origin["inputs"]["scan"]["path"] == str(one.image)


def test_stored_maps_keep_their_volume_and_grid(people, out):
    process(people[:1], out)
    truth = read_volume(people[0].image)
    ravens, grey = (read_volume(next(out.rglob(f"*{name}.nii.gz"))) for name in ("ravens", "probseg"))
    np.testing.assert_array_equal(ravens.data, truth.data)
    np.testing.assert_array_equal(grey.affine, truth.affine)
    assert grey.total_ml == pytest.approx(truth.total_ml, rel=1e-4)
    assert grey.data.min() >= 0 and grey.data.max() <= 1


def test_a_rerun_processes_nobody_and_reads_no_scan(people, out, monkeypatch):
    assert process(people, out) == ["sub-1", "sub-2", "sub-3"]
    monkeypatch.setattr(hashes, "file_hash", lambda path: pytest.fail(f"{path} was read"))
    assert process(people, out) == []


def test_touching_a_scan_or_moving_the_folders_redoes_nothing(people, out, tmp_path):
    process(people, out)
    os.utime(people[0].image, (1, 1))
    shutil.copytree(tmp_path / "in", tmp_path / "copy")
    moved = shutil.copytree(out, tmp_path / "moved", ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree(out)
    copies = [replace(one, image=tmp_path / "copy" / one.image.name) for one in people]
    assert process(people, moved) == process(copies, moved) == []
    assert all(state.map.is_relative_to(moved) for state in scan_states(copies, moved, SETTINGS).values())


def test_a_changed_scan_is_redone_although_its_size_and_date_are_the_same(people, out):
    process(people, out)
    before = people[1].image.stat()
    write_scan(people[1].image, 99)
    os.utime(people[1].image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert stages(people, out) == ["finished", "stale", "finished"]
    assert process(people, out) == ["sub-2"]


def test_either_half_of_an_image_pair_counts(tmp_path, out):
    one = replace(person(tmp_path, "sub-1", 1), image=tmp_path / "pair.hdr")
    for seed in (1, 2):
        nib.Nifti1Pair.from_image(nib.load(write_scan(tmp_path / "t1.nii", seed))).to_filename(one.image)
        assert process([one], out) == ["sub-1"]


def test_a_new_or_changed_mask_redoes_its_scan(people, out, tmp_path):
    process(people, out)
    for seed in (7, 8):
        people[0] = replace(people[0], mask=write_scan(tmp_path / "mask.nii", seed))
        assert process(people, out) == ["sub-1"]


def test_a_mask_edited_in_place_and_handed_back_is_not_overwritten(people, out):
    process(people, out)
    mask = write_scan(next(out.glob("sub-1/anat/*mask.nii.gz")), 5)
    edited = mask.read_bytes()
    people[0] = replace(people[0], mask=mask)
    assert (process(people, out), process(people, out)) == (["sub-1"], [])
    assert mask.read_bytes() == edited


def test_maps_of_other_settings_are_stale_and_the_reason_names_the_setting(people, out):
    other = ImagingSettings(resolution=4, register_on="tissues")
    process(people, out)
    process(people[:1], out, other)
    assert stages(people, out, other) == ["finished", "stale", "stale"]
    state = scan_states(people, out, SETTINGS)["sub-1"]
    assert state.map is None and "register_on" in state.reason


def test_a_new_method_version_makes_every_map_stale(people, out, monkeypatch):
    process(people, out)
    monkeypatch.setattr(scan_records, "METHOD_VERSION", imaging.METHOD_VERSION + 1)
    assert stages(people, out) == ["stale"] * 3


def test_a_template_counts_by_content_and_its_files_do_not_linger(people, out, tmp_path):
    brain = imaging.load_template(SETTINGS).t1
    for name, power in {"own": 1, "copy": 1, "other": 2}.items():
        (tmp_path / name).mkdir()
        nib.Nifti1Image(brain.data**power, brain.affine).to_filename(tmp_path / name / "brain.nii")
    own, copy, other = (
        ImagingSettings(resolution=4, template=tmp_path / name / "brain.nii")
        for name in ("own", "copy", "other")
    )
    process(people, out)
    (out / "sub-1" / "anat" / "notes.txt").touch()
    process(people, out, own)
    assert stages(people, out, copy) == ["finished"] * 3
    assert stages(people, out, other) == ["stale"] * 3
    left = names(out / "sub-1" / "anat")
    assert "notes.txt" in left and not any(imaging.load_template(SETTINGS).name in name for name in left)


def test_an_unusable_scan_is_remembered_until_it_changes_and_its_old_map_goes(people, out):
    process(people, out)
    people[0].image.write_bytes(people[0].image.read_bytes()[:2000])
    assert (process(people, out), process(people, out)) == (["sub-1"], [])
    state = scan_states(people, out, SETTINGS)["sub-1"]
    assert (state.stage, state.status) == ("failed", "fail") and "truncated" in state.reason
    assert names(out / "sub-1" / "anat") == {"sub-1_provenance.json"}
    write_scan(people[0].image, 1)
    assert process(people, out) == ["sub-1"]


def test_a_crash_is_reported_and_tried_again(people, out):
    process(people, out, fatal=["sub-2"])
    qc = refresh_qc(OutputFolder(out))
    assert list(qc["status"]) == ["pass", "fail", "pass"] and "killed" in qc["reason"][1]
    assert process(people, out) == ["sub-2"]


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("ITK\nfailed")])
def test_an_unexpected_error_is_reported_and_tried_again(people, out, instant, error):
    instant.error = error
    process(people, out)
    assert type(error).__name__ in scan_states(people, out, SETTINGS)["sub-3"].reason
    instant.error = None
    assert len(process(people, out)) == 3


@pytest.mark.parametrize("step", range(15))
def test_a_full_disk_at_any_file_leaves_no_mixed_or_finished_scan(people, out, monkeypatch, step):
    process(people[:1], out, ImagingSettings(resolution=4, register_on="tissues"))
    steps, rename = iter(range(100)), Path.replace

    def failing(source, target):
        if next(steps) == step:
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "replace", failing)
        process(people, out)
    assert not any(state.settled for state in scan_states(people, out, SETTINGS).values())
    assert len(process(people, out)) == 3
    assert not any(out.rglob("earlier-*"))


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:100])])
@pytest.mark.parametrize("pattern", ["*ravens.nii.gz", "*provenance.json"])
def test_a_lost_or_half_copied_file_is_made_again(people, out, damage, pattern):
    process(people, out)
    damage(next(out.glob(f"sub-3/anat/{pattern}")))
    assert process(people, out) == ["sub-3"]


def test_a_record_of_a_newer_format_is_refused(people, out):
    process(people, out)
    record = next(out.glob("sub-1/anat/*provenance.json"))
    record.write_text(json.dumps(read_json(record) | {"format_version": 99}))
    with pytest.raises(InputError, match="newer armsclf"):
        process(people, out)


def test_awkward_ids_get_distinct_folders_inside_out(tmp_path, out):
    ids = ["../../up", "a/b", "a%2Fb", "a b", "AVH+", "AVH-", "é", "*", "x" * 300, "x" * 301]
    people = [person(tmp_path / "in", identifier, seed) for seed, identifier in enumerate(ids)]
    assert (process(people, out), process(people, out)) == (ids, [])
    assert names(tmp_path) == {"in", "out"}
    assert sorted(refresh_qc(OutputFolder(out))["participant_id"]) == sorted(ids)


def test_the_message_tells_unfinished_from_failed_and_is_safe_to_paste(tmp_path, out, instant):
    ids = ["sub-good", "sub-bad", "sub-killed", "$(never) ran"]
    good, bad, killed, never = people = [person(tmp_path, name, seed) for seed, name in enumerate(ids)]
    process([good, killed], out, fatal=["sub-killed"])
    instant.error = ScanError("Not a T1.")
    process([bad], out)
    assert not_ready_message(scan_states([good, bad], out, SETTINGS).values()) == ""
    lines = not_ready_message(scan_states(people, out, SETTINGS).values()).splitlines()
    assert shlex.split(lines[-1]) == ["--participant-label", "sub-killed", f"sub-{never.participant_id}"]
    assert ["quality control" in line for line in lines if "sub-bad" in line] == [True]


def test_qc_has_everyone_after_many_jobs_and_no_scan_is_done_twice(tmp_path, out, monkeypatch, instant):
    people = [person(tmp_path / "in", f"sub-{n:02}", n) for n in range(8)]
    calls = []
    monkeypatch.setattr(imaging, "ravens_from_t1", lambda *a: calls.append(1) or instant(*a))

    def job(one):
        refresh_qc(
            OutputFolder(out), process_scans([one], OutputFolder(out), SETTINGS, InProcessWorkers()).values()
        )

    with ThreadPoolExecutor(16) as jobs:
        list(jobs.map(job, [one for one in people for _ in range(2)]))
    assert list(read_tsv(out / "qc.tsv")["participant_id"]) == [one.participant_id for one in people]
    assert len(calls) == 8


def test_qc_names_stale_and_missing_scans_and_gives_the_pictures(people, out):
    process(people[:2], out)
    write_scan(people[1].image, 99)
    table = refresh_qc(OutputFolder(out), scan_states(people, out, SETTINGS).values())
    written = read_tsv(out / "qc.tsv")
    assert list(written["stage"]) == ["finished", "stale", "unfinished"]
    assert list(written["status"]) == ["pass", "fail", "fail"]
    assert float(written["gm_ml"][0]) == pytest.approx(read_volume(people[0].image).total_ml, rel=1e-5)
    assert table["picture"][0].is_file() and "picture" not in written


def test_qc_warns_of_an_outlier_that_another_job_processed(tmp_path, out):
    people = [person(tmp_path / "in", f"sub-{n:02}", n) for n in range(25)]
    scan = nib.load(people[0].image, mmap=False)
    nib.Nifti1Image(scan.get_fdata() / 3, scan.affine).to_filename(people[0].image)
    process(people, out)
    table = refresh_qc(OutputFolder(out))
    assert list(table["status"]) == ["warn"] + ["pass"] * 24
    assert table["reason"][0]


def test_qc_of_nobody_has_its_columns(out):
    refresh_qc(OutputFolder(out))
    assert {"participant_id", "status", "reason", "gm_ml"} <= set(read_tsv(out / "qc.tsv").columns)


@pytest.mark.parametrize(("voxels", "status"), [("pass", "warn"), ("fail", "fail")])
def test_a_warning_about_the_header_joins_the_verdict(people, out, instant, voxels, status):
    instant.status = voxels
    enhanced = replace(people[0], image=write_scan(out.parent / "sub-1_ce-gad_T1w.nii", 1))
    process([enhanced, people[1]], out)
    first, second = scan_states([enhanced, people[1]], out, SETTINGS).values()
    assert (first.status, second.status) == (status, voxels)
    assert "contrast agent" in first.reason
