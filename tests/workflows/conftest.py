import pytest

import armsclf
from tests.workflows.studies import QUICK


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """45 simulated ready maps in three groups."""
    groups = {"control": 15, "early": 15, "late": 15}
    return armsclf.simulate_cohort(
        tmp_path_factory.mktemp("maps"), kind="maps", spacing=6, effect=0.5, groups=groups
    )


@pytest.fixture(scope="session")
def new_manifest(tmp_path_factory):
    groups = {"control": 14, "early": 8, "late": 8}
    return armsclf.simulate_cohort(
        tmp_path_factory.mktemp("new"), kind="maps", spacing=6, effect=0.5, groups=groups, seed=1
    )


@pytest.fixture(scope="session")
def analysis(manifest, tmp_path_factory):
    return armsclf.run(manifest, tmp_path_factory.mktemp("out"), **QUICK | {"permutations": 39}).analysis
