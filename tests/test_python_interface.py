"""What a notebook's user meets: keywords in help, and DataFrames, arrays and results as arguments."""

import inspect
import json
import pydoc
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import armsclf
from armsclf import InputError
from armsclf.cli import COMMANDS
from armsclf.cohort import read_table
from armsclf.cohort.tables.frames import write_frame
from armsclf.settings.risk import RiskFitSettings
from armsclf.settings.run import RunSettings
from tests.workflows.studies import QUICK, feature_rows, saved

RISK = {"outcome": "group", "positive": "ARMS", "stage": {"tests": ["f4", "f5"]}, "bootstraps": 100}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_signature_and_help_have_every_keyword_with_its_default(command):
    parameters, text = inspect.signature(command.function).parameters, pydoc.render_doc(command.function)
    for name, field in command.settings.model_fields.items():
        assert parameters[name].default == field.default
        assert f"{name} : " in text
    assert "**settings" not in text


@pytest.mark.parametrize("name", armsclf.__all__)
def test_public_functions_and_estimators_describe_their_parameters(name):
    public = getattr(armsclf, name)
    is_error = inspect.isclass(public) and issubclass(public, Exception)
    headings = [line.split(" : ")[0].split(", ") for line in inspect.getdoc(public).splitlines()]
    described = {word for words in headings for word in words}
    assert set(() if is_error else inspect.signature(public).parameters) <= described


def test_importing_the_package_and_asking_for_help_loads_no_numerical_library():
    program = "import sys, armsclf; help(armsclf.run); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


@pytest.mark.extended
def test_an_editor_completes_keywords_from_the_stub():
    import jedi

    project = jedi.Project(Path(armsclf.__file__).parents[1])
    script = jedi.Script("import armsclf\narmsclf.run('in', 'out', permu", project=project)
    assert "permutations=" in [one.name for one in script.complete()]


def test_arrays_series_and_numpy_scalars_stand_for_lists_and_numbers():
    given = RunSettings(
        features=pd.Index(["a", "b"]),
        exclude=pd.Series([7, 8], dtype="Int64"),
        classes=pd.Series([False, True], dtype="category").unique(),
        include=np.array(["x"]),
        describe={"d": 1}.keys(),
        source={"blood": np.array(["c", "e"])},
        folds=np.int64(4),
        smoothing=np.float32(2),
        scale_components=np.False_,
        target=np.str_("dx"),
    )
    lists = {"features": ["a", "b"], "exclude": ["7", "8"], "classes": ["false", "true"], "describe": "d"}
    assert given == RunSettings(
        **lists, include="x", source="blood=c,e", folds=4, smoothing=2, scale_components=False, target="dx"
    )
    assert RiskFitSettings(stage={"s": pd.Index(["a", "b"])}).stage == ("s=a,b",)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.iloc[:, ::-1],
        lambda rows: rows.set_index("participant_id"),
        lambda rows: rows.set_index("participant_id", drop=False),
        lambda rows: rows.set_index("participant_id").rename_axis(None),
        lambda rows: rows.set_index("participant_id").rename_axis("code"),
        lambda rows: rows.set_index(["participant_id", "group"]),
        lambda rows: rows.set_axis([9, 3]),
        lambda rows: rows.convert_dtypes(),
        lambda rows: rows.astype("category"),
        lambda rows: rows.astype({"x": "float32"}),
    ],
)
def test_every_form_of_a_dataframe_reads_as_the_same_table(change, tmp_path):
    rows = pd.DataFrame({"participant_id": ["007", "8"], "group": ['a\t"b",;', None], "x": [1.234, np.nan]})
    frame = change(rows)
    before = frame.copy()
    write_frame(frame, tmp_path / "frame", None)
    table = read_table(tmp_path / "frame")
    assert table.ids == ["007", "8"]
    assert sorted(table.header) == ["group", "participant_id", "x"]
    assert (table.column("group"), table.column("x")) == (['a\t"b",;', ""], ["1.234", ""])
    pd.testing.assert_frame_equal(frame, before)


def test_paths_in_a_dataframe_start_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.nii", "b.nii.gz"):
        (tmp_path / name).touch()
    rows = pd.DataFrame({"participant_id": ["a", "b", "c"], "T1w": ["a.nii", Path("b.nii.gz"), None]})
    images = armsclf.run(rows, "out", "participant", dry_run=True).cohort["image"]
    assert list(images.dropna()) == [str(tmp_path / "a.nii"), str(tmp_path / "b.nii.gz")]


def test_dataframes_give_the_result_of_their_files_and_leave_no_copy(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    rows = feature_rows().assign(secret="Jane Roe")
    rows.loc[3, "f1"] = np.nan
    names = rows.columns[rows.columns.str.startswith("f")]
    from_file = armsclf.run(saved(rows, tmp_path / "all.tsv"), tmp_path / "a", features=list(names), **QUICK)

    main = rows.drop(columns=names).astype({"group": "category"})
    more = rows.set_index("participant_id")[names].convert_dtypes()
    result = armsclf.run(main, tmp_path / "b", table=more, features=names, **QUICK)
    pd.testing.assert_frame_equal(result.analysis.predictions, from_file.analysis.predictions)
    record = (result.analysis.folder / "provenance.json").read_text()
    assert json.loads(record)["settings"]["table"] == ["DataFrame-table"]
    assert not list(scratch.glob("armsclf*"))
    assert not [path for path in result.out.rglob("*") if path.is_file() and b"Jane" in path.read_bytes()]

    armsclf.run(main, result, table=more, features=names, **QUICK)
    assert (result.analysis.folder / "provenance.json").read_text() == record
    assert not list(result.out.rglob("earlier-*"))

    new = feature_rows(seed=1)
    predicted = armsclf.predict(result, new, tmp_path / "new", jobs=1)
    assert predicted.metrics["n_validated"] == len(new)
    fit = armsclf.risk_fit(rows, tmp_path / "risk", imaging=result, **RISK)
    applied = armsclf.risk_apply(fit, new, tmp_path / "applied", imaging=predicted)
    assert applied.probabilities["scanned"].all()
    with pytest.raises(InputError, match="the result of `risk_fit` itself"):
        armsclf.risk_apply(fit.model, new, tmp_path / "refused")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones((3, 3)), "`input` should be a path or a DataFrame, but its type is ndarray"),
        (feature_rows().drop(columns="participant_id"), "DataFrame has no column 'participant_id'"),
        (feature_rows().iloc[:0], "DataFrame has column names but no rows"),
        (pd.concat({"a": feature_rows()}, axis=1), "several levels of column names"),
    ],
)
def test_what_is_no_usable_table_is_refused_with_its_cause(table, message, tmp_path):
    with pytest.raises(InputError, match=message):
        armsclf.run(table, tmp_path / "out", features="f*")


def test_a_message_calls_a_dataframe_by_no_path(tmp_path):
    with pytest.raises(InputError, match="and DataFrame gives features"):
        armsclf.run(feature_rows(), tmp_path, "participant", features="f*")


@pytest.mark.extended
def test_the_examples_of_the_reference_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["validation"].metrics["n_validated"] == 15
