"""Who is analysed when scans fail. Simulated maps stand in for imaging, which has tests of its own."""

import json

import pandas as pd
import pytest

import armsclf
from armsclf.workflows.participants import ScanState
from armsclf.workflows.run import study as run
from tests.workflows.studies import QUICK, rows_of, saved

pytestmark = [pytest.mark.xdist_group("maps"), pytest.mark.usefixtures("without_figures")]


@pytest.fixture
def study(manifest, tmp_path, monkeypatch):
    """The first scan failed quality control, the second gave no map, and the third's worker died."""
    rows = rows_of(manifest).query("group != 'early'")
    states = {
        who: ScanState(who, None, "finished", "pass", map=tmp_path / path, measures={"gm_ml": 700 + index})
        for index, (who, path) in enumerate(zip(rows["participant_id"], rows["map"], strict=True))
    }
    a, b, c = list(states)[:3]
    states[a] = ScanState(a, None, "finished", "fail", "The brain is cut off.", map=states[a].map)
    states[b] = ScanState(b, None, "failed", "fail", "It is 4-D.")
    states[c] = ScanState(c, None, "unfinished", "fail", "It was cut short.")
    monkeypatch.setattr(run, "process_scans", lambda *_, **__: states)
    monkeypatch.setattr("armsclf.workflows.run.analysis.analysis_page", lambda *_: "")
    return saved(rows.rename(columns={"map": "t1w"}), tmp_path / "scans.tsv"), (a, b, c)


def test_failed_scans_are_left_out_and_named(study, tmp_path):
    scans, failed = study
    result = armsclf.run(scans, tmp_path / "out", **QUICK)
    assert set(result.failed) == set(failed)
    assert result.analysis.metrics["n"] == 27
    assert "The brain is cut off" in json.dumps(result.analysis.metrics["left_out"])
    cohort = pd.read_csv(tmp_path / "out" / "cohort.tsv", sep="\t")
    assert set(cohort["participant_id"][~cohort["included"]]) == set(failed)


def test_the_user_can_overrule_quality_control_and_the_report_is_told(study, tmp_path):
    scans, (a, b, c) = study
    result = armsclf.run(scans, tmp_path / "out", include=a.removeprefix("sub-"), exclude=[b, c], **QUICK)
    assert not result.failed
    assert a in set(result.analysis.predictions["participant_id"])
    assert any(a in note for note in result.analysis.metrics["notes"])


def test_the_group_level_asks_only_for_the_scans_that_never_finished(study, tmp_path):
    scans, (_, _, c) = study
    with pytest.raises(armsclf.InputError, match=f"--participant-label {c}$"):
        armsclf.run(scans, tmp_path / "out", "group", **QUICK)
