import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = [path.name for path in sorted(FOLDER.glob("*.ipynb"))]


def test_there_are_four_notebooks_and_none_stores_outputs():
    assert len(NAMES) == 4
    for name in NAMES:
        cells = json.loads((FOLDER / name).read_text(encoding="utf-8"))["cells"]
        assert not any(cell.get("outputs") for cell in cells), name


@pytest.mark.extended
@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_runs_and_draws_without_a_warning(name, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(FOLDER / name, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert [output.text for output in outputs if "Warning:" in output.get("text", "")] == []
