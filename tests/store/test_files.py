import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsclf.store.files import read_tsv, replacing, write_tsv


@given(st.lists(st.text("=+-@'\"\t 01aé", min_size=1), min_size=1, max_size=5))
def test_text_survives_a_table_and_is_never_a_formula(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "cells.tsv"
    write_tsv(path, pd.DataFrame({"n": 1, "text": cells}))
    assert list(read_tsv(path)["text"]) == cells
    as_opened = pd.read_csv(path, sep="\t", dtype=str)["text"]
    assert all(cell[0] not in "=+-@\t" or cell[1:].isdigit() for cell in as_opened)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "result").write_text("earlier")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "result") as draft:
        draft.write_text("ha")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result": "earlier"}
