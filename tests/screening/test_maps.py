import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from armsclf.arrays import Volume
from armsclf.cohort import read_volume
from armsclf.imaging import analysis_mask, icbm_path
from armsclf.imaging.sampling import grid_of, resample
from armsclf.imaging.simulation import GreyMatterLoss, simulate_map
from armsclf.screening import MapGauge, MapLimits
from armsclf.workflows.map_files import template_grey


@pytest.fixture(scope="module")
def grid():
    return grid_of(simulate_map(0, spacing=6))


@pytest.fixture(scope="module")
def measure(grid):
    gauge = MapGauge.on(grid, analysis_mask(*grid), template_grey())
    return lambda data: gauge.measure(Volume(data, grid.affine))


@pytest.fixture(scope="module")
def maps(grid):
    """With asymmetries that everyone shares, as real brains have."""
    shared = np.exp(0.05 * np.random.default_rng(0).normal(size=grid.shape))
    return [shared * simulate_map(seed, spacing=6).data for seed in range(24)]


def verdicts(measure, maps):
    measured = [measure(data) for data in maps]
    return MapLimits.of(measured).judge(measured, are_members=True)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data * (np.arange(data.shape[1]) < 27)[:, None], "cut off"),
        (lambda data: data[:, :, ::-1], "flipped"),
        (lambda data: data[::-1], "left and right"),
        (lambda data: data * 100, "another scale"),
        (lambda data: np.roll(data, (2, 3), (1, 2)), "not warped"),
        (lambda data: data.max() - data, "not in MNI space"),
    ],
)
def test_a_faulty_map_fails_with_the_cause(measure, maps, spoil, words):
    found = verdicts(measure, [spoil(maps[0]), *maps[1:]])
    assert found.statuses == ["fail"] + ["pass"] * 23
    assert words in found.reasons[0]


def test_white_matter_maps_fail_even_if_they_are_the_greater_part(measure, maps, grid):
    white = resample(read_volume(icbm_path("wm")), grid).data / 255
    found = verdicts(measure, [white] * 14 + maps[:10])
    assert found.statuses == ["fail"] * 14 + ["pass"] * 10
    assert "white matter" in found.reasons[0]


def test_a_class_with_far_less_grey_matter_is_no_fault(measure):
    losses = [GreyMatterLoss((-52, -22, -2), 35, 0.8)]
    ill = [0.6 * simulate_map(seed, spacing=6, losses=losses).data for seed in range(6)]
    well = [simulate_map(seed, spacing=6).data for seed in range(6, 24)]
    assert "fail" not in verdicts(measure, ill + well).statuses


def test_only_the_volume_depends_on_the_scale(measure, maps):
    once, scaled = vars(measure(maps[0])), vars(measure(256 * maps[0]))
    assert scaled.pop("gm_ml") == pytest.approx(256 * once["gm_ml"])
    for name, value in scaled.items():
        np.testing.assert_allclose(value, once[name])


@pytest.mark.parametrize("fwhm", [24, 36])
def test_smoothness_is_the_width_that_noise_was_smoothed_by(measure, grid, fwhm):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=grid.shape), fwhm / 2.3548 / 6)
    assert measure(1 + noise).smoothness_mm == pytest.approx(fwhm, rel=0.1)
