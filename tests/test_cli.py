import io
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from armsclf.cli import COMMANDS, main
from armsclf.settings.study import flag
from armsclf.store.files import read_tsv


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_every_setting(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*name.split(), "--help"])
    text = capsys.readouterr().out
    assert all(flag(setting) in text for setting in COMMANDS[name].settings.model_fields)


def test_help_loads_no_numerical_library():
    program = "import sys, armsclf.cli; armsclf.cli.main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name a command"),
        ("rnu a b", "Did you mean 'run'?"),
        ("risk fitt a b", "Did you mean 'risk fit'?"),
        ("run a", "OUT"),
        ("run a b gruop", "Did you mean 'group'?"),
        ("run a b --permutaions 3", "Did you mean '--permutations'?"),
        ("run a b --jobs 0", "--jobs should be greater than or equal to 1"),
        ("run a b --study nowhere.toml", "cannot be read"),
        ("risk fit a b --imaging x --imaging y", "--imaging takes one value, but has 'x' and 'y'"),
        ("run a b --study x --study y", "--study takes one value"),
        ("run a b --jobs 1 --n_cpus 2", "--jobs takes one value"),
        ("risk fit a b --screening --no-screening", "--no-screening and its opposite"),
        ("run nowhere b", "does not exist"),
        ("run a a-file", "is not a folder"),
        ("predict nowhere a b", "There is no model"),
        ("predict a-file a b", "is not a classifier saved by armsclf"),
    ],
)
def test_bad_usage_exits_2_with_a_message(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a-file").write_text("text")
    assert main(words.split()) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["a-file"]


def test_flags_may_be_spelled_as_bids_apps_spell_them_and_precede_the_level(tmp_path):
    for who in ("01", "02"):
        (tmp_path / f"in/sub-{who}/anat").mkdir(parents=True)
        (tmp_path / f"in/sub-{who}/anat/sub-{who}_T1w.nii.gz").write_text("not read")
    places = [str(tmp_path / "in"), str(tmp_path / "out")]
    assert main(["run", *places, "--dry_run", "participant", "--participant_label", "02"]) == 0
    assert list(read_tsv(tmp_path / "out" / "cohort.tsv")["participant_id"]) == ["sub-02"]


@pytest.fixture
def given(monkeypatch):
    """What the command line hands to `run`."""
    values = {}

    def record(*_, **settings):
        values.update(settings)
        return SimpleNamespace(summary=lambda: "LR− of 精神病")

    monkeypatch.setitem(COMMANDS, "run", replace(COMMANDS["run"], function=record))
    return values


def test_flags_that_every_bids_app_takes_are_accepted(given, capsys):
    words = "run a b participant --n_cpus 3 --skip_bids_validator --mem_mb=8000 -w work --random-seed 4 -v"
    assert main(words.split()) == 0
    assert given == {"level": "participant", "jobs": "3", "seed": "4"}
    assert "no use for --skip-bids-validator, --mem-mb=8000, -w, -v" in capsys.readouterr().err


def test_a_repeated_list_counts_twice_and_codes_may_be_negative(given):
    assert (
        main(["run", "a", "b", "--missing", "-999", "-9.5", "--missing", "x=-9", "--seed=1", "--seed=1"]) == 0
    )
    assert given == {"missing": ["-999", "-9.5", "x=-9"], "seed": "1"}


def test_output_survives_a_narrow_code_page(given, monkeypatch):
    monkeypatch.setattr(
        sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", write_through=True)
    )
    with pytest.raises(SystemExit, match="0"):
        main(["risk", "fit", "--help"])
    assert main(["run", "a", "b"]) == 0
    assert b"--imaging-ratio" in written.getvalue()
    assert rb"of \u7cbe" in written.getvalue()
