"""`predict --explain`, and the subgroups and links of a validation."""

import re
from html import unescape
from urllib.parse import unquote

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.affines import apply_affine

import armsclf
from armsclf.store.people import OWN_CORRECTION
from armsclf.workflows.simulate import LOSS_CENTRES_MM
from tests.store.test_released_files import MAP, RELEASED, stored_table
from tests.workflows.studies import QUICK, feature_rows, rows_of, saved, with_changed_maps
from tests.workflows.test_predict import predicted
from tests.workflows.test_targets import SCORE, TIME, followed, run

pytestmark = pytest.mark.xdist_group("maps")


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fused")
    sources = ["one=f0,f1,f4,f5", "two=f2,f3,f6,f7"]
    return armsclf.run(
        saved(feature_rows(), folder / "t.tsv"), folder / "out", source=sources, **QUICK
    ).analysis


def assert_adds_up(result):
    sums = result.contributions.drop(columns=["source", "part", "deviation"]).groupby("participant_id").sum()
    assert set(sums.index) == set(result.people)
    values = result.predictions.set_index("participant_id").loc[sums.index, sums.columns]
    np.testing.assert_allclose(sums, values, atol=1e-5, rtol=0)


def linked_files(page):
    addresses = re.findall(r'<a href="([^"#][^"]*)"', page.read_text(encoding="utf-8"))
    return {(page.parent / unquote(unescape(address))).resolve() for address in addresses}


def test_a_loss_planted_in_one_person_shows_in_their_map(analysis, new_manifest, tmp_path):
    healthy = rows_of(new_manifest).query("group == 'control'")[:1].assign(participant_id="sub-healthy")
    grid = nib.load(healthy["map"].item())
    points = apply_affine(grid.affine, np.moveaxis(np.indices(grid.shape), 0, -1))
    planted = np.linalg.norm(points - LOSS_CENTRES_MM[1], axis=-1) < 18
    ill = with_changed_maps(
        healthy.assign(participant_id="sub-ill"), lambda x: x * (1 - 0.6 * planted), tmp_path
    )
    result = predicted(analysis.model, pd.concat([healthy, ill]), tmp_path, explain="all")
    assert_adds_up(result)

    maps = {who: nib.load(page.with_suffix(".nii.gz")).get_fdata() for who, page in result.people.items()}
    toward_late = maps["sub-ill"][..., 1]
    assert planted.flat[toward_late.argmax()]
    assert toward_late[planted].sum() > 0 > maps["sub-healthy"][..., 1][planted].sum()
    regions = result.contributions.query("participant_id == 'sub-ill' and source == 'maps'")
    np.testing.assert_allclose(
        maps["sub-ill"].sum(axis=(0, 1, 2)), regions.filter(like="decision").sum(), atol=1e-5
    )
    top = regions.loc[regions["decision_control_vs_late"].idxmax()]
    assert top["part"] == "right rostral middle frontal"
    assert top["deviation"] < 0
    assert top["part"] in result.people["sub-ill"].read_text()
    assert all(path.is_file() for path in linked_files(result.people["sub-ill"]))


def test_a_lacking_source_adds_nothing_and_the_page_cautions(fused, tmp_path):
    rows = feature_rows(4, seed=1)
    rows.loc[0, ["f2", "f3", "f6", "f7"]] = rows.loc[1, "f0"] = np.nan
    result = predicted(fused.model, rows, tmp_path, explain=["s1p000", "S1P001"])
    assert_adds_up(result)
    assert result.contributions.groupby("participant_id")["source"].nunique().tolist() == [1, 2]
    assert "scored without two" in result.people["s1p000"].read_text()
    assert "missing, so imputed" in result.people["s1p001"].read_text()


def test_after_a_correction_the_rows_add_up_for_controls_too(fused, tmp_path):
    rows = feature_rows(14, seed=1).assign(f0=lambda rows: rows["f0"] + 1)
    result = predicted(fused.model, rows, tmp_path, correct_shift="HC", explain=["s1p000", "s1p001"])
    assert_adds_up(result)
    parts = result.contributions.set_index("part")
    assert parts.loc[OWN_CORRECTION, "participant_id"] == "s1p000"


@pytest.mark.parametrize(("options", "words"), [(SCORE, "Predicted score: "), (TIME, "A risk of ")])
def test_a_number_and_a_risk_are_explained(tmp_path, options, words):
    rows = followed(3, seed=1)[:1].assign(f1=4.5)
    (tmp_path / "new").mkdir()
    result = predicted(run(followed(), tmp_path, **options).model, rows, tmp_path / "new", explain="all")
    assert_adds_up(result)
    columns = result.contributions.dropna(subset="source").set_index("part")
    assert columns.iloc[:, -1].idxmax() == "f1"
    assert words in result.people["s1p000"].read_text()


def test_a_model_of_the_first_release_is_explained(tmp_path):
    people = stored_table("new/participants.tsv").assign(map=str(RELEASED / "predict" / MAP))
    result = predicted(RELEASED / "run/analyses/group", people, tmp_path, explain="all")
    assert_adds_up(result)
    (page,) = result.people.values()
    assert "No probability" in page.read_text()
    assert page.with_suffix(".nii.gz").is_file()


def test_any_id_gets_a_file_of_its_own_and_stays_text(fused, tmp_path):
    ids = [
        "../../up",
        "<script>alert(1)</script>",
        "a#b%20c",
        "Case",
        "case",
        "x" * 300,
        "Zoë.1",
        ".a",
        "NUL",
    ]
    result = predicted(
        fused.model, feature_rows(9, seed=1).assign(participant_id=ids), tmp_path, explain="all"
    )
    pages = set((result.folder / "people").iterdir())
    assert len({page.name.casefold() for page in pages}) == len(ids)
    assert not any(page.name.startswith((".", "NUL.")) for page in pages)
    assert result.people["Zoë.1"].name == "Zoë.1.html"
    assert pages | {fused.report, result.folder / "qc.tsv"} <= linked_files(result.report)
    assert not any("<script>alert" in page.read_text() for page in [result.report, *pages])


def test_an_unknown_id_is_refused_and_one_left_out_is_named(fused, tmp_path):
    rows = feature_rows(4, seed=1)
    with pytest.raises(armsclf.InputError, match=r"--explain names s1p00x.*Did you mean"):
        predicted(fused.model, rows, tmp_path, explain="s1p00x")
    result = predicted(fused.model, rows, tmp_path, explain="s1p001", exclude="s1p001")
    assert "Not explained, because they were left out: s1p001." in result.report.read_text()


def test_a_validations_subgroups_hold_only_the_new_people_of_known_outcome(fused, tmp_path):
    new = feature_rows(41, seed=1).assign(site=lambda rows: np.where(rows.index < 20, "A", "B"), smokes="no")
    new.loc[40, "group"] = None
    rows = pd.concat([new, feature_rows()[:3].assign(site="A", smokes="yes")])
    result = predicted(fused.model, rows, tmp_path, subgroups="smokes")
    counted = result.predictions.query("not in_training").dropna(subset="true")
    assert len(counted) == 40
    sizes = result.subgroups.groupby("variable", sort=False)["n"].sum()
    assert sizes.to_dict() == dict.fromkeys(["site", "sex", "age", "smokes"], 40)
    at_a = counted[:20]
    assert result.subgroups["balanced_accuracy"][0] == pytest.approx(
        (at_a["true"] == at_a["predicted"]).mean()
    )
    assert (result.folder / "figures/subgroups.pdf").is_file()
