"""voxelwise/ of whole analyses."""

import nibabel as nib
import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import gaussian_filter

import armsclf
from tests.workflows.studies import QUICK, feature_rows, rows_of, saved, with_changed_maps

TESTED = QUICK | {"permutations": 39}


def two_groups(manifest):
    return rows_of(manifest).query("group != 'late'").reset_index(drop=True)


def t_of_last(columns, values):
    """By the textbook's least squares, with an intercept."""
    design = np.column_stack([np.ones(len(values)), *columns])
    slopes, squares, *_ = np.linalg.lstsq(design, values, rcond=None)
    variance = squares / (len(design) - design.shape[1]) * np.linalg.inv(design.T @ design)[-1, -1]
    return slopes[-1] / np.sqrt(variance)


def test_the_planted_loss_is_found_and_named_without_any_option(analysis):
    stem = "pair-1_control_vs_early"
    files = {path.name.removeprefix(stem) for path in analysis.folder.glob(f"voxelwise/{stem}*")}
    assert files == {"_t.nii.gz", "_pfwe.nii.gz", "_regions.tsv", "_clusters.tsv"}
    for clusters in (analysis.voxelwise[stem].clusters, analysis.patterns[stem].clusters):
        assert clusters["sign"][0] == "less"
        assert "temporal" in clusters["region"][0]
    first = analysis.effects[stem].iloc[0]
    assert "temporal" in first["region"]
    assert first["cohens_d_high"] < 0
    assert first["p_fwe"] == 1 / 40
    page = analysis.report.read_text()
    assert "less in early" in page
    assert "39 Freedman–Lane permutations" in page
    assert analysis.plot("voxelwise").axes


def test_t_is_that_of_the_smoothed_and_scaled_maps_of_those_who_have_one(manifest, tmp_path):
    rows = two_groups(manifest).assign(score=np.random.default_rng(0).normal(size=30))
    rows.loc[[0, 20], "map"] = None
    options = {"source": ["maps", "clinic=score"], "covariates": ["age"], "scaling": "global"}
    result = armsclf.run(saved(rows, tmp_path / "rows.tsv"), tmp_path / "out", **options, **QUICK).analysis

    rows = rows.dropna(subset="map")
    (path,) = result.folder.glob("voxelwise/*_t.nii.gz")
    t = nib.load(path).get_fdata()
    maps = [nib.load(each).get_fdata() for each in rows["map"]]
    smoothed = np.array([gaussian_filter(each / each.sum(), 8 / 2.35482 / 6)[t != 0] for each in maps])
    assert np.count_nonzero(t) > 5000
    expected = t_of_last([rows["age"], rows["group"] == "early"], smoothed)
    np.testing.assert_allclose(t[t != 0], expected, atol=0.01)
    assert sorted(table["n"].max() for table in result.effects.values()) == [28, 30]
    assert not list(result.folder.glob("voxelwise/*pfwe*"))
    assert all(table["p_fwe"].isna().all() for table in result.effects.values())


def test_maps_that_do_not_look_like_mni_space_get_no_names(manifest, tmp_path):
    rows = with_changed_maps(two_groups(manifest), lambda data: np.roll(data, 2, (0, 1, 2)), tmp_path)
    result = armsclf.run(saved(rows, tmp_path / "rows.tsv"), tmp_path / "out", **QUICK).analysis
    (pattern,) = result.patterns.values()
    assert len(pattern.clusters)
    assert pattern.clusters["region"].isna().all()
    assert not result.effects
    assert "CerebrA" not in result.report.read_text()


def test_a_number_gets_partial_correlations_within_sites(tmp_path):
    rows = feature_rows().assign(site=np.repeat(["a", "b"], 20))
    rows["score"] = -rows["f5"] + 3 * (rows["site"] == "b") + np.random.default_rng(0).normal(0, 0.5, 40)
    options = {"target": "score", "task": "regression", "covariates": ["age"], "features": "f*"}
    result = armsclf.run(saved(rows, tmp_path / "rows.tsv"), tmp_path / "out", **options, **TESTED).analysis
    first = result.effects["score"].iloc[0]
    t = t_of_last([rows["age"], rows["site"] == "b", rows["score"]], rows[["f5"]].to_numpy())[0]
    assert (first["region"], first["t"]) == ("f5", pytest.approx(t))
    assert first["p"] == pytest.approx(2 * stats.t.cdf(t, 36))
    assert first["partial_r"] == pytest.approx(t / np.sqrt(t**2 + 36))


def test_what_goes_with_an_early_event_has_a_positive_effect(tmp_path):
    rows, rng = feature_rows(60, effect=0), np.random.default_rng(0)
    times = rng.exponential(20 * np.exp(-1.5 * rows["f7"]))
    rows = rows.assign(months=np.minimum(times, 30).round(2) + 0.01, event=(times < 30).astype(int))
    options = {"target": "event", "follow_up": "months", "features": "f*"}
    result = armsclf.run(saved(rows, tmp_path / "rows.tsv"), tmp_path / "out", **options, **TESTED).analysis
    table = result.effects["event"]
    assert list(table["region"][table["p_fwe"] <= 0.05]) == ["f7"]
    assert table["partial_r_low"][0] > 0
