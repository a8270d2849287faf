import subprocess
import sys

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
