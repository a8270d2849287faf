"""The study's page compares its analyses, and links to what was made from them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import armsclf
from armsclf.learning.performance.base import INFLATION_OF_ONE_SPLIT
from armsclf.store.results import finished_analyses
from armsclf.workflows.run.comparisons import compare_analyses
from tests.workflows.studies import QUICK, feature_rows, saved
from tests.workflows.test_targets import SCORE, TIME, followed

pytestmark = pytest.mark.usefixtures("without_figures")
SIGNAL, NOISE = {"name": "signal", "features": "f[0-3]"}, {"name": "noise", "features": "f[4-9]"}


def analyse(rows, folder, **settings):
    table = saved(rows, folder / "people.tsv")
    return armsclf.run(table, folder / "out", **QUICK | settings).analyses[settings["name"]]


def compared(folder):
    return compare_analyses(folder / "out", finished_analyses(folder / "out"))


def page_of(folder):
    return (folder / "out" / "report.html").read_text("utf-8")


def test_classes_are_paired_by_person_whatever_their_order_and_rule(tmp_path):
    rows = feature_rows(n=60, effect=2.5)
    rows.loc[::6, ["group", "f0"]] = "other", 4
    signal = analyse(rows, tmp_path, **SIGNAL, classes=["HC", "ARMS", "other"])
    noise = analyse(rows[::-1], tmp_path, **NOISE, classes=["other", "ARMS", "HC"], rule="vote", repeats=2)
    (found,) = compared(tmp_path)

    people = [one.predictions.set_index("participant_id") for one in (signal, noise)]
    right = [(one["true"] == one["predicted"]).astype(int) for one in people]
    changes = (right[0] - right[1]).groupby(people[0]["true"])
    lead, error = changes.mean().mean(), np.sqrt(INFLATION_OF_ONE_SPLIT * (changes.sem() ** 2).sum()) / 3
    assert (found.first, found.second) == ("signal", "noise")
    assert lead == pytest.approx(signal.metrics["balanced_accuracy"] - noise.metrics["balanced_accuracy"])
    assert found.lead.gain.value == pytest.approx(lead)
    assert found.lead.gain.bounds == pytest.approx(norm.interval(0.95, lead, error), abs=1e-5)
    assert ">Better<" in page_of(tmp_path)


@pytest.mark.parametrize(("target", "measure"), [(SCORE, "mae"), (TIME, "c_index")])
def test_numbers_and_times_are_compared_by_their_own_measure(tmp_path, target, measure):
    rows = followed().assign(site=np.arange(80) // 40)
    signal, noise = (analyse(rows, tmp_path, **target, **one).metrics[measure] for one in (SIGNAL, NOISE))
    (found,) = compared(tmp_path)
    assert (found.first, found.lead.is_shown) == ("signal", True)
    assert found.lead.gain.value == pytest.approx(abs(signal - noise))


def test_relatives_widen_the_interval_and_a_copy_is_not_shown_to_differ(tmp_path):
    rows = feature_rows().assign(kin=np.arange(40) // 2)
    for one in (SIGNAL, NOISE, SIGNAL | {"name": "copy"}):
        analyse(rows, tmp_path, **one, family="kin")
    copies, related, _ = compared(tmp_path)
    assert (copies.lead.gain.value, copies.lead.is_shown) == (0, False)
    assert "Not shown to differ" in page_of(tmp_path)

    for path in tmp_path.glob("out/analyses/*/predictions.tsv"):
        saved(pd.read_csv(path, sep="\t").drop(columns="family"), path)
    margins = [one.lead.gain.value - one.lead.gain.low for one in (related, compared(tmp_path)[1])]
    assert margins[0] == pytest.approx(np.sqrt(2) * margins[1])


def test_other_people_other_outcomes_and_a_damaged_analysis_are_not_compared(tmp_path):
    rows = feature_rows()
    analyse(rows, tmp_path, **SIGNAL)
    analyse(rows[1:], tmp_path, **NOISE)
    analyse(rows.assign(group=np.roll(rows["group"], 1)), tmp_path, **SIGNAL | {"name": "relabelled"})
    assert "so none are compared" in page_of(tmp_path)
    damaged = analyse(rows, tmp_path, **SIGNAL | {"name": "damaged"})
    assert len(compared(tmp_path)) == 1
    (damaged.folder / "predictions.tsv").write_text("participant_id\nsub-1\n")
    assert compared(tmp_path) == []


def test_the_page_links_to_results_within_its_folder(tmp_path):
    model = analyse(feature_rows(), tmp_path, **SIGNAL).model
    armsclf.predict(model, saved(feature_rows(seed=1), tmp_path / "new.tsv"), tmp_path / "out" / "new #1")
    analyse(feature_rows(), tmp_path, **SIGNAL)
    assert '<a href="new%20%231/report.html">Predictions (new #1)</a>' in page_of(tmp_path)
