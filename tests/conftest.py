import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

# CI names this file to a second Python, which has antspyx.
collect_ignore = [] if find_spec("ants") else ["imaging/test_antspyx.py"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--extended", action="store_true", help="also run extended tests, and allow no skip")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        # One worker runs a whole file, so that its fixtures are made once.
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.location[0]))
        if item.get_closest_marker("release"):
            item.add_marker(pytest.mark.extended)
    if not config.getoption("--extended"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("extended")])
        items[:] = [item for item in items if not item.get_closest_marker("extended")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--extended"):
        report.outcome = "failed"
        report.longrepr = f"--extended allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans and reference values."""
    if "ARMSCLF_TEST_DATA" not in os.environ:
        pytest.skip("ARMSCLF_TEST_DATA does not name the folder of real data")
    return Path(os.environ["ARMSCLF_TEST_DATA"]).resolve()


@pytest.fixture
def without_figures(monkeypatch):
    """For tests of numbers and messages: figures are put together, but not rendered."""
    monkeypatch.setattr("armsclf.report.style._settle_layout", lambda figure: None)
    monkeypatch.setattr("armsclf.report.style.StyledFigure.savefig", lambda *arguments, **options: None)
