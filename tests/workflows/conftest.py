import pytest

import armsclf
from tests.workflows.stand_ins import InstantImaging
from tests.workflows.studies import QUICK


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def instant(monkeypatch):
    """Imaging that takes no time, in this process."""
    stand_in = InstantImaging()
    monkeypatch.setattr("armsclf.imaging.ravens_from_t1", stand_in)
    monkeypatch.setattr("armsclf.report.scan_picture.save_scan_picture", lambda *a: a[-1].write_text("jpg"))
    monkeypatch.setattr("armsclf.store.hashes._SETTLING_SECONDS", 0)
    return stand_in


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """45 simulated ready maps in three groups."""
    groups = {"control": 15, "early": 15, "late": 15}
    return armsclf.simulate_cohort(
        tmp_path_factory.mktemp("maps"), kind="maps", spacing=6, effect=0.35, groups=groups
    )


@pytest.fixture(scope="session")
def new_manifest(tmp_path_factory):
    groups = {"control": 14, "early": 8, "late": 8}
    return armsclf.simulate_cohort(
        tmp_path_factory.mktemp("new"), kind="maps", spacing=6, effect=0.35, groups=groups, seed=1
    )


@pytest.fixture(scope="session")
def analysis(manifest, tmp_path_factory):
    return armsclf.run(manifest, tmp_path_factory.mktemp("out"), **QUICK | {"permutations": 39}).analysis
