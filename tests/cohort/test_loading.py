from pathlib import Path

import pytest

from armsclf.cohort import load_cohort
from armsclf.errors import InputError
from armsclf.settings.cohort import CohortSettings
from tests.cohort.trees import choose, touch, with_scans, write

EXAMPLES = Path(__file__).parents[2] / "data_manifest" / "examples"


def load(path, **settings):
    return load_cohort(path, CohortSettings(**settings))


def images(cohort):
    return {one.participant_id: one.image and one.image.name for one in cohort.participants}


def test_only_real_t1_scans_count_and_near_misses_are_reported(tmp_path):
    with_scans(tmp_path, "HC_01")
    with_scans(tmp_path / "derivatives", "09")
    with_scans(tmp_path / "sourcedata", "09")
    names = [
        "._sub-01_T1w.nii",
        "sub-01_part-phase_T1w.nii",
        "sub-01_part-mag_run-1_T1w.nii",
        "sub-01_T2w.nii",
    ]
    touch(tmp_path / "sub-01/anat", *names)
    touch(tmp_path, "sub-02/anat/sub-020_T1w.nii", "sub-02/sub-02_T1w.nii")
    cohort = load(tmp_path)
    assert images(cohort) == {"sub-01": names[2], "sub-02": None, "sub-HC_01": "sub-HC_01_T1w.nii.gz"}
    assert "sub-020_T1w.nii" in cohort.notes[0]
    assert "sub-02/sub-02_T1w.nii" in cohort.notes[0]
    assert cohort.problems == cohort.table_problems == ()


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [
        ({}, "acq-a_run-2"),
        ({"run_label": "010"}, "acq-a_run-10"),
        ({"acquisition_label": "acq-b"}, "acq-b_run-1"),
        ({"reconstruction_label": "norm"}, "acq-a_rec-norm_run-1"),
    ],
)
def test_one_scan_is_chosen_by_rule_or_by_filter(tmp_path, settings, chosen):
    names = ["acq-a_run-10", "acq-a_run-2", "acq-b_run-1", "acq-a_rec-norm_run-1"]
    touch(tmp_path, *(f"sub-1/anat/sub-1_{name}_T1w.nii" for name in names))
    assert images(load(tmp_path, **settings)) == {"sub-1": f"sub-1_{chosen}_T1w.nii"}


@pytest.fixture
def two_sessions(tmp_path):
    for one, session in [("1", "12m"), ("1", "baseline"), ("2", "12m")]:
        touch(tmp_path, f"sub-{one}/ses-{session}/anat/sub-{one}_ses-{session}_T1w.nii")
    write(tmp_path / "participants.tsv", "participant_id|age\n1|19\n2|30")
    write(tmp_path / "sub-1/sub-1_sessions.tsv", "session_id|age\nses-12m|21\nses-baseline|20")
    return tmp_path


def test_several_sessions_need_a_choice_even_for_someone_with_one(two_sessions):
    cohort = load(two_sessions, participant_label="2")
    assert "ses-12m (2), ses-baseline (1). Choose one with --session-label" in cohort.problems[0]
    assert cohort.participants[0].image is not None


def test_chosen_session_is_never_substituted_and_gives_the_age(two_sessions):
    cohort = load(two_sessions, session_label="baseline")
    assert [one.session_id for one in cohort.usable] == ["ses-baseline"]
    assert cohort.participants[1].reason == "no T1w scan of ses-baseline"
    assert cohort.people.numbers("age").tolist() == [20, 30]


def test_mistyped_session_and_participant_get_suggestions(two_sessions):
    session, participant = load(two_sessions, session_label="basline", participant_label="11").problems
    assert "Did you mean 'baseline'" in session
    assert "Did you mean '1'" in participant


def test_dangling_links_give_one_message(tmp_path):
    for path in list(with_scans(tmp_path, "1", "2", "3").glob("sub-[12]/anat/*")):
        path.unlink()
        path.symlink_to(f"../../.git/annex/objects/{path.name}")
    cohort = load(tmp_path)
    (problem,) = cohort.problems
    assert "datalad get" in problem
    assert all(images(cohort).values())
    assert load(tmp_path, participant_label="sub-3").problems == ()


def test_rows_and_scans_are_matched_and_the_unmatched_listed(tmp_path):
    write(
        with_scans(tmp_path, "007", "008", "010") / "participants.tsv",
        "participant_id|x\n7|a\n sub-008 |b\n009|c",
    )
    cohort = load(tmp_path)
    assert cohort.people.text("x").dropna().to_dict() == {"sub-007": "a", "sub-008": "b", "sub-009": "c"}
    assert cohort.all_notes == ["participants.tsv has no row for sub-010.", "Left out, no T1w scan: sub-009."]


def test_broken_table_does_not_block_the_scans(tmp_path):
    write(with_scans(tmp_path, "1") / "participants.tsv", "participant_id|x\n1|a\nsub-1|b")
    cohort = load(tmp_path)
    assert (len(cohort.usable), cohort.problems) == (1, ())
    assert choose(tmp_path).problems == cohort.table_problems
    assert "duplicate IDs" in cohort.table_problems[0]


def test_folder_above_a_data_set_points_to_it(tmp_path):
    with_scans(tmp_path / "rawdata", "1")
    with pytest.raises(InputError, match=r"Did you mean .*rawdata"):
        load(tmp_path)


def test_manifest_paths_are_relative_to_the_manifest(tmp_path):
    touch(tmp_path, "a b/1.nii", "a b/m.nii")
    cohort = load(write(tmp_path / "lists/m.tsv", "id|T1w|mask\n01|..\\a b\\1.nii|../a b/m.nii\n02|n/a|n/a"))
    (one,) = cohort.usable
    assert (cohort.images, cohort.problems, one.participant_id) == ("scans", (), "01")
    assert one.image.samefile(tmp_path / "a b/1.nii")
    assert one.mask.samefile(tmp_path / "a b/m.nii")


def test_manifest_with_sessions_keeps_one_row_for_each_person(tmp_path):
    path = write(touch(tmp_path, "a.nii", "b.nii") / "m.tsv", "id|session_id|map\n1|1|a.nii\n1|2|b.nii")
    with pytest.raises(InputError, match="--session-label"):
        load(path)
    assert images(load(path, session_label="ses-2")) == {"1": "b.nii"}


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("id|t1w\n../../x|a.nii", "cannot be file names"),
        ("id|t1w\na\\b|a.nii", "cannot be file names"),
        ("id|session_id|t1w\n1|x/../../..|a.nii", "cannot be file names"),
        ("id|t1w\nab|a.nii\nAB|a.nii", "differ only in case"),
        ("id|t1w\n1|b.nii", "do not exist"),
        ("id|t1w\n1|" + "x" * 5000, "do not exist"),
        ("id|t1w|map\n1|a.nii|a.nii", "both"),
        ("id|path\n1|a.nii", "Rename 'path'"),
    ],
    ids=lambda text: text[:25],
)
def test_unusable_manifest_is_a_problem(tmp_path, manifest, message):
    (problem,) = load(write(touch(tmp_path, "a.nii") / "m.tsv", manifest)).problems
    assert message in problem


def test_brain_masks_are_matched_by_id_in_the_scans_own_space(tmp_path):
    with_scans(tmp_path / "raw", "1", "10", "2")
    names = ["desc-brain_mask", "space-MNI_desc-brain_mask", "desc-preproc_T1w", "dseg"]
    touch(tmp_path / "masks", "10.nii", *(f"sub-1/anat/sub-1_{name}.nii.gz" for name in names))
    cohort = load(tmp_path / "raw", brain_masks=tmp_path / "masks")
    masks = [one.mask and one.mask.name for one in cohort.participants]
    assert masks == ["sub-1_desc-brain_mask.nii.gz", "10.nii", None]
    assert "No brain mask is given for sub-2" in cohort.notes[0]


@pytest.mark.parametrize("name", ["scans.tsv", "maps.csv", "features.tsv"])
def test_example_manifests_are_read(tmp_path, name):
    (path := tmp_path / name).write_bytes((EXAMPLES / name).read_bytes())
    cells = path.read_text().replace(",", " ").split()
    touch(tmp_path, *(cell for cell in cells if ".nii" in cell))
    selection = choose(path, features="*_thickness" if name == "features.tsv" else ())
    assert selection.problems == ()
    assert selection.classes == ("ARMS-NT", "ARMS-T", "HC")
    assert (len(selection.training), len(selection.unlabelled)) == (3, 1)


def t1_scans(root, **entities):
    names = ((who, f"sub-{who}{part}_T1w.nii") for who, parts in entities.items() for part in parts)
    return touch(root, *(f"sub-{who}/anat/{name}" for who, name in names))


def test_a_scan_in_a_templates_space_is_never_used_unless_it_is_allowed(tmp_path):
    t1_scans(tmp_path, a=["_space-MNI305"], b=["_space-Talairach", "_acq-x_run-1"], c=["_space-orig"])
    cohort = load(tmp_path)
    assert images(cohort) == {
        "sub-a": None,
        "sub-b": "sub-b_acq-x_run-1_T1w.nii",
        "sub-c": "sub-c_space-orig_T1w.nii",
    }
    assert "its volumes are not the participant's" in cohort.participants[0].reason
    manifest = write(tmp_path / "m.tsv", "id|t1w\na|sub-a/anat/sub-a_space-MNI305_T1w.nii")
    assert "no image to work on" in load(manifest).problems[0]
    assert "Overridden by --allow standard-space: a" in load(manifest, allow="standard-space").notes[0]


def test_a_scan_with_contrast_agent_is_the_last_resort(tmp_path):
    cohort = load(t1_scans(tmp_path, a=["_ce-gad", "_acq-x_run-2"], b=["_ce-gad"], c=["_ce-gd", "_ce-none"]))
    assert list(images(cohort).values()) == [
        "sub-a_acq-x_run-2_T1w.nii",
        "sub-b_ce-gad_T1w.nii",
        "sub-c_ce-none_T1w.nii",
    ]
    assert "The scans of sub-b were made with a contrast agent" in cohort.notes[-1]


@pytest.mark.parametrize("label", ["1", "01", "run-001"])
def test_a_run_index_is_a_number(tmp_path, label):
    cohort = load(t1_scans(tmp_path, a=["_run-1", "_run-2"], b=["_run-01", "_run-10"]), run_label=label)
    assert list(images(cohort).values()) == ["sub-a_run-1_T1w.nii", "sub-b_run-01_T1w.nii"]


def test_a_mask_matches_whole_labels_and_a_run_by_its_number(tmp_path):
    t1_scans(tmp_path / "raw", a=["_acq-a+b"], b=["_acq-a+b"], c=["_run-1"])
    names = [
        "sub-a_acq-a+b_mask.nii",
        "sub-a_acq-a+c_mask.nii",
        "sub-b_acq-a+c_mask.nii",
        "sub-c_run-01_mask.nii",
    ]
    cohort = load(tmp_path / "raw", brain_masks=touch(tmp_path / "masks", *names))
    assert [one.mask and one.mask.name for one in cohort.participants] == [names[0], None, names[3]]
