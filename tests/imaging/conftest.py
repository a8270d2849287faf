import pytest

from armsclf.imaging import load_template, ravens_from_t1
from armsclf.imaging.simulation import simulate_head
from armsclf.settings.imaging import ImagingSettings


@pytest.fixture(scope="session")
def coarse():
    """The template and settings of quick 3 mm maps."""
    settings = ImagingSettings(resolution=3)
    return load_template(settings), settings


@pytest.fixture(scope="session")
def process(coarse):
    return lambda t1, mask=None: ravens_from_t1(t1, *coarse, mask)


@pytest.fixture(scope="session")
def head():
    return simulate_head(0)


@pytest.fixture(scope="session")
def tidy(process, head):
    """The result for the simulated head as it is."""
    return process(head.t1)
