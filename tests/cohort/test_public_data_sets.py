import json

import numpy as np
import pandas as pd
import pytest

import armsclf
from armsclf.errors import InputError
from armsclf.store.files import read_tsv
from tests.cohort.trees import choose, rebuild

# What stands between each data set and an analysis with its own group column and the default covariates.
OBSTACLES = {
    "bids-examples-ds102": ["no column 'group'"],
    "ds000030": [],
    "ds000201": ["--session-label", "no column 'group'", "no column 'age'. Did you mean 'AgeGroup'"],
    "ds000214": [],
    "ds000245": ["no column 'group'"],
    "ds002424": ["no column 'age'. Did you mean 'age_ses-T1'"],
    "ds003653": ["--session-label", "'HCconvertedMDD' has 1"],
    "ds003944": ["has no T1w scans"],
    "ds004199": ["no column 'age'"],
    "ds004302": [],
    "ds004392": ["no column 'group'"],
    "ds005073": [],
}


@pytest.mark.parametrize("name", OBSTACLES)
def test_public_data_set_gives_its_counts_and_its_obstacles(real_data, tmp_path, name):
    expected = json.loads((real_data / "bids-tables/EXPECTED.json").read_text())[name]
    target = expected["group_column"] or "group"
    root = rebuild(real_data / "bids-tables" / name, tmp_path / name)
    try:
        armsclf.run(root, tmp_path / "out", target=target, dry_run=True)
        problems = ()
    except InputError as error:
        problems = error.problems
    frame = read_tsv(tmp_path / "out/cohort.tsv")
    assert len(frame) == expected["n_participants"]
    assert frame.image.notna().sum() == expected["n_participants_with_t1w"]
    assert frame.sex.value_counts().to_dict() == expected["sex_counts"]
    assert (frame[target].value_counts().to_dict() if target in frame else None) == expected["group_counts"]
    for obstacle, problem in zip(OBSTACLES[name], problems, strict=True):
        assert obstacle in problem


def test_top_coded_age_and_coded_sex_are_read(real_data, tmp_path):
    root = rebuild(real_data / "bids-tables/ds004392", tmp_path / "study")
    covariates = choose(root, target="handedness").training.covariates
    assert covariates.age.mean() == pytest.approx(70.3715, abs=1e-4)
    assert covariates.sex.value_counts().to_dict() == {"M": 39, "F": 19}


def test_real_feature_table_gives_its_measures(real_data):
    path = real_data / "psychosis-table/freesurfer.tsv"
    measures = pd.read_csv(path, sep="\t").drop(columns=["participant_id", "group", "age", "sex"])
    selection = choose(path, features="*")
    assert selection.problems == ()
    np.testing.assert_allclose(selection.training.features["features"], measures, rtol=1e-12)
