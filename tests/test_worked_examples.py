"""Each task page's worked example is run as it is printed, and must show what the page says of it."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from armsclf.cli import main
from armsclf.store.files import read_json

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "docs" / "how-to"
pytestmark = pytest.mark.extended


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run a page's Python and its commands in a folder that holds only the study files."""

    def run_page(name):
        monkeypatch.chdir(tmp_path)
        for study in ROOT.glob("pipelines/*.toml"):
            shutil.copy(study, tmp_path)
        text = (PAGES / f"{name}.md").read_text("utf-8")
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if language == "python":
                exec(block, {})
                continue
            for line in block.replace("\\\n", " ").splitlines():
                program, *words = shlex.split(line)
                one_job = [] if words[0] == "risk" else ["--jobs", "1"]
                assert (program, main([*words, *one_job])) == ("armsclf", 0), line
        named = re.findall(r"`((?:out|risk|validation|corrected|new-controls)/[\w./-]*)`", text)
        assert [path for path in named if not Path(path).exists()] == []

    return run_page


def metrics(folder):
    return read_json(Path(folder, "metrics.json"))


def test_the_site_is_found_and_each_is_held_out_in_turn(follow):
    follow("multi-site")
    pooled, new_site = metrics("out/analyses/pooled"), metrics("out/analyses/new-site")
    assert pooled["found_site"] == "site" and pooled["p_value"] <= 0.05
    assert [fold["site"] for fold in new_site["folds"]] == ["north", "south", "west"]


def test_ready_maps_and_freesurfer_tables_both_find_the_planted_loss(follow):
    follow("cat12-freesurfer")
    maps, tables = metrics("out/analyses/cat12"), metrics("out/analyses/freesurfer")
    assert maps["covariates"] == ["age", "sex", "TIV"] and tables["n_features"] == 12
    assert max(maps["p_value"], tables["p_value"]) <= 0.05


def test_a_fused_model_keeps_those_without_a_map(follow):
    follow("fused-model")
    fused = metrics("out/analyses/fused")
    assert {name: source["n"] for name, source in fused["sources"].items()} == {"maps": 45, "clinical": 50}
    assert fused["n"] == 50 and fused["p_value"] <= 0.05


def test_a_time_to_transition_is_predicted_without_dropping_the_censored(follow):
    follow("time-to-transition")
    found = metrics("out/analyses/transition")
    assert (found["n"], found["horizon"]) == (120, 24) and found["p_value"] <= 0.05
    assert pd.read_csv("out/analyses/transition/predictions.tsv", sep="\t")["risk"].between(0, 1).all()


def test_another_centres_shift_is_reported_and_its_controls_correct_it(follow):
    follow("another-centre")
    plain, corrected = metrics("validation"), metrics("corrected")
    assert plain["shift"]["detected"]
    assert plain["pairs"][0]["specificity"] < 0.5 and plain["pairs"][0]["auc"] > 0.8
    assert corrected["balanced_accuracy"] > plain["balanced_accuracy"] + 0.1


def test_the_2009_study_is_validated_on_its_new_controls(follow):
    follow("koutsouleris-2009")
    trained = metrics("out/analyses/transition")
    assert (trained["n"], trained["settings"]["selection"], len(trained["repeats"])) == (30, "best", 1)
    assert [sum(row) for row in metrics("new-controls")["confusion"]] == [5, 0, 0]


def test_the_2016_procedure_looks_better_in_sample_than_cross_validated(follow):
    follow("clark-2016")
    assert metrics("risk")["apparent_auc"] > metrics("risk")["auc"] > 0.5
