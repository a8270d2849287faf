import pickle
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from scipy import ndimage

from armsclf.arrays import Grid, Volume
from armsclf.imaging.naming import Atlas
from armsclf.learning.maps import MapSpace
from armsclf.learning.voxelwise import MapTest, maps, smoothed_row
from armsclf.learning.voxelwise.grids import CoarseGrid
from armsclf.learning.voxelwise.tfce import Enhancer
from armsclf.store.spool import SpooledMatrix
from benchmarks.voxelwise import SCENARIOS, contrast_of, nilearn_masker, run, simulated_people, space_of

AFFINE = from_matvec(np.diag([-1.5, 2, 3]), [30, -30, -30])
SHAPE = (41, 30, 22)
PLACES = nibabel.affines.apply_affine(AFFINE, np.moveaxis(np.indices(SHAPE), 0, -1))
SPACE = MapSpace(Grid(SHAPE, AFFINE), np.linalg.norm(PLACES, axis=-1) < 31)
LABELS = np.repeat([-1, 1], 12)


def noisy_maps(seed=0):
    return 1 + np.random.default_rng(seed).random((len(LABELS), *SHAPE), np.float32)


def rows_of(volumes, space=SPACE):
    return np.array([smoothed_row(space, Volume(data, AFFINE)) for data in volumes])


def enhanced_by_labelling(t, step):
    """The definition, by the midpoint rule."""
    total = np.zeros(t.shape)
    for sign in (-1, 1):
        for height in np.arange(step / 2, np.abs(t).max(), step):
            clusters, _ = ndimage.label(sign * t >= height)
            total += sign * (clusters > 0) * np.bincount(clusters.ravel())[clusters] ** 0.5 * height**2 * step
    return total


@given(st.integers(0, 10_000), st.tuples(*[st.integers(1, 7)] * 3), st.floats(0.3, 1), st.floats(-2, 2))
def test_enhancement_is_the_integral_over_heights(seed, shape, share, mean):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < share
    t = mask * rng.normal(mean, 1.5, shape).round(1).astype(np.float32)
    found = Enhancer(mask).enhance(t[mask])
    np.testing.assert_allclose(found, enhanced_by_labelling(t, 0.02)[mask], rtol=1e-3, atol=1e-4)


def test_enhancement_matches_nilearns():
    from nilearn.mass_univariate._utils import calculate_tfce

    t = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(14, 15, 16)), 1)
    t, mask = (t / t.std()).astype(np.float32), np.ones(t.shape, bool)
    step = np.abs(t).max() / 1000  # nilearn's finest. It does not multiply by it.
    theirs = step * calculate_tfce(t[..., None], ndimage.generate_binary_structure(3, 1), dh=step).ravel()
    np.testing.assert_allclose(Enhancer(mask).enhance(t[mask]), theirs, rtol=0.015, atol=0.1)


@pytest.mark.parametrize(("smoothing", "fwhm"), [(0, 8), (4, 8), (12, 12)])
def test_t_map_matches_nilearns(smoothing, fwhm):
    from nilearn.mass_univariate import permuted_ols

    volumes, space = noisy_maps(), replace(SPACE, smoothing=smoothing)
    age, sites = np.random.default_rng(1).normal(LABELS), np.arange(len(LABELS)) % 2
    values = np.where(np.arange(len(LABELS)) % 5, LABELS, np.nan)
    collinear = np.column_stack([1e6 * age, 3 - age, sites, 1 - sites])
    [ours] = run(MapTest(rows_of(volumes, space), space, [contrast_of(values, collinear, sites)]), 1)

    pair = ~np.isnan(values)
    images = nibabel.Nifti1Image(np.moveaxis(volumes[pair], 0, -1), AFFINE)
    smoothed = nilearn_masker(space, fwhm).transform(images).astype(float)
    theirs = permuted_ols(values[pair, None], smoothed, np.column_stack([age, sites])[pair], n_perm=0)
    np.testing.assert_allclose(ours.t.data[space.mask], theirs["t"][0], atol=2e-3)


def test_planted_loss_and_gain_are_found_and_named():
    volumes, centres = noisy_maps(), np.array([[-15, 0, 3], [15, 4, -6]])
    loss, gain = (np.linalg.norm(PLACES - centre, axis=-1) < 7 for centre in centres)
    volumes[LABELS == 1] += 0.15 * gain - 0.3 * loss
    [result] = run(MapTest(rows_of(volumes), SPACE, [contrast_of(LABELS)]), 99)
    table = result.clusters(Atlas(Volume(1 + (PLACES[..., 0] > 0), AFFINE), {1: "left", 2: "right"}))

    assert list(table) == ["cluster", "sign", "size_ml", "peak", "x", "y", "z", "p_fwe", "region"]
    assert table[["sign", "p_fwe", "region"]].to_numpy().tolist() == [
        ["less", 0.01, "left (100%)"],
        ["more", 0.01, "right (100%)"],
    ]
    assert np.linalg.norm(table[["x", "y", "z"]] - centres, axis=1).max() < 5
    assert table.peak[0] == pytest.approx(result.t.data.min(), abs=1e-3)
    assert table.size_ml.sum() == pytest.approx((result.p_fwe.data <= 0.05).sum() * 0.009, abs=0.01)
    assert (result.p_fwe.data[loss] <= 0.05).all()
    assert (result.p_fwe.data[~SPACE.mask] == 1).all()


def test_interpolation_keeps_the_nodes_and_never_exceeds_them():
    grid = CoarseGrid(SPACE)
    values = 1 + np.random.default_rng(0).random(grid.mask.sum())
    between = grid.interpolate(values)
    assert grid.strides.tolist() == [3, 2, 1]
    np.testing.assert_allclose(between[grid.nodes], values)
    assert between.max() == pytest.approx(values.max())
    assert between[between > 0].min() == pytest.approx(values.min())


def test_maps_on_disk_read_in_blocks_give_the_same_result(tmp_path, monkeypatch):
    rows, contrasts = rows_of(noisy_maps()), [contrast_of(LABELS)]
    [whole] = run(MapTest(rows, SPACE, contrasts), 9)
    monkeypatch.setattr(maps, "_BLOCK_CELLS", 50_000)
    with (tmp_path / "rows").open("w+b") as file:
        matrix = SpooledMatrix(file, rows.shape[1])
        for row in rows:
            matrix.append(row)
        [in_blocks] = run(MapTest(matrix, SPACE, contrasts), 9)
    np.testing.assert_allclose(in_blocks.t.data, whole.t.data, atol=1e-6)
    np.testing.assert_array_equal(in_blocks.p_fwe.data, whole.p_fwe.data)


def test_a_permutation_depends_only_on_the_seed_and_its_index():
    rows = rows_of(noisy_maps())
    work = MapTest(rows, SPACE, [contrast_of(LABELS, seed=seed) for seed in (0, 1)]).permutations
    sent = pickle.dumps(work.run)
    null = work.run(range(12))
    np.testing.assert_array_equal(pickle.loads(sent)([11, 3]), null[[11, 3]])
    assert len(np.unique(null)) == null.size
    assert len(sent) < rows.nbytes / 4


def test_three_against_three_cannot_be_significant():
    """Of 20 ways to split them, two give the observed map or its negative."""
    people, labels = simulated_people(6, np.random.default_rng(0), side=6), np.repeat([-1, 1], 3)
    [result] = run(MapTest(people.rows + 20 * labels[:, None], people.space, [contrast_of(labels)]), 1000)
    assert result.p_fwe.data.min() == pytest.approx(0.1, abs=0.025)


def test_what_cannot_be_tested_has_no_t_and_no_cluster():
    rows, space = np.random.default_rng(0).random((24, 27), np.float32), space_of(np.ones((3, 3, 3), bool), 4)
    rows[:, :2] = 0, 0.3
    nobody, two = np.full(24, np.nan), np.where(np.arange(24) % 12, np.nan, LABELS)
    untestable = [contrast_of(LABELS, sites=LABELS + 1), contrast_of(LABELS, 2 * LABELS)]
    untestable += [contrast_of(values) for values in (nobody, two, np.ones(24))]
    usual, *others = run(MapTest(rows, space, [contrast_of(LABELS), *untestable]), 19)
    assert np.flatnonzero(usual.t.data == 0).tolist() == [0, 1]
    for contrast, result in zip(untestable, others, strict=True):
        assert contrast.degrees_of_freedom == 0
        assert not result.t.data.any()
        assert (result.p_fwe.data == 1).all()
        assert result.clusters().empty


def test_people_stay_in_their_site_and_twins_stay_together():
    families = np.array([7, 7, 3, 3, 9, 9, 4, 4, 20, 21, 22, 5, 5, 6, 6])
    sites = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 0])
    contrast = contrast_of(np.random.default_rng(0).normal(size=15), sites=sites, families=families)
    orders = (contrast.permuted(range(100))[:, 0, :, None] == contrast.observed()[0, 0]).argmax(axis=2)
    for order in orders:
        assert sorted(order) == list(range(15))
        assert (sites[order] == sites).all()
        assert ((families[order, None] == families[order]) == (families[:, None] == families)).all()
    assert [set(orders[:, person]) for person in (0, 8, 11)] == [{0, 1, 2, 3}, {8, 9, 10}, {11, 14}]


def false_alarms(name, n_cohorts):
    return sum(SCENARIOS[name].rejects(seed) for seed in range(n_cohorts))


def test_families_and_sites_raise_no_false_alarms_where_free_shuffling_does():
    assert false_alarms("families of 1 to 3, sites and age", 20) <= 3
    assert false_alarms("control: twins, shuffled freely", 10) >= 5


@pytest.mark.extended
def test_family_wise_error_is_about_five_percent():
    names = [name for name in SCENARIOS if not name.startswith(("limit", "control"))]
    counts = [false_alarms(name, 40) for name in names]
    assert max(counts) <= 7
    assert 0.025 < sum(counts) / (40 * len(names)) < 0.075
