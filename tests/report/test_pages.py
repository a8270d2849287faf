import re
import subprocess
import sys
from urllib.parse import unquote

import pandas as pd
import pytest

from armsclf.report import StudyContent, analysis_page, prediction_page, study_page
from armsclf.report.study import EMBEDDED_PICTURES
from tests.report.contents import HOSTILE, LOSS_AT, analysis, prediction, quality


def links(page):
    return [unquote(link) for link in re.findall(r'(?:href|src)="(?!data:|#)([^"]*)"', page)]


def test_an_analysis_links_only_to_its_saved_figures_and_escapes_labels(tmp_path):
    left_out = [{"participant_id": HOSTILE[0], "reason": HOSTILE[0]}]
    page = analysis_page(analysis(HOSTILE[:2], left_out=left_out, notes=[HOSTILE[0]]), tmp_path)
    assert re.findall("<script.*", page) == ["<script>"]  # The tables' hints alone.
    assert "&lt;script&gt;" in page
    assert "Simulated data." in page
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("figures/*")}
    assert set(links(page)) == files
    assert len(files) == 2 * page.count("<img") == 14


def test_an_untested_leave_one_out_analysis_without_pca_has_a_page():
    choice = {"components": None, "c": 1.0, "gamma": None}
    content = analysis(
        ("HC", "ARMS"),
        settings={"permutations": 0, "validation": "leave-one-out", "components": "none", "kernel": "linear"},
        simulated=False,
        peak={"balanced_accuracy": 0.7, **choice},
        by_components=[{"balanced_accuracy": 0.7, **choice}],
        folds=[{"fold": 1, "n_test": 1, **choice}],
        model=choice,
    )
    page = analysis_page(content)
    assert "Not tested against chance." in page
    assert "Not tested against chance: this may be noise" in page
    assert not re.search(r"\b(None|nan|Simulated)\b", re.sub(r'"data:[^"]*"', "", page))
    assert links(page) == []


def test_one_unlabelled_person_has_a_page():
    content = prediction([0], labelled=False)
    assert f"sub-000 was classified as {content.predictions['predicted'][0]}." in prediction_page(content)


def test_controls_alone_have_a_page_without_roc_curves():
    page = prediction_page(prediction([0] * 45))
    assert "A partial validation." in page
    assert "ROC curves" not in page


def test_the_worst_scans_come_first_and_only_their_pictures_are_embedded(tmp_path):
    page = study_page(StudyContent("scans", quality=quality(tmp_path, 40)), tmp_path)
    assert re.findall(r'<td class="text">sub-(\d+)', page) == [f"{number:04}" for number in range(39, -1, -1)]
    assert "38 passed, 1 got a warning and 1 failed" in page
    assert page.count('<img src="data:') == EMBEDDED_PICTURES
    assert len(links(page)) == 39 - EMBEDDED_PICTURES
    assert all((tmp_path / link).is_file() for link in links(page))
    assert str(tmp_path) not in page


def test_scans_that_all_failed_have_a_page(tmp_path):
    table = quality(tmp_path, 3).tail(1).drop(columns="template_fit")
    assert "0 passed, 0 got a warning and 1 failed" in study_page(
        StudyContent("scans", quality=table), tmp_path
    )


def test_scans_that_never_ran_are_told_from_bad_scans(tmp_path):
    table = quality(tmp_path, 3).assign(stage=["finished", "finished", "unfinished"])
    page = study_page(StudyContent("scans", quality=table), tmp_path)
    assert "1 of the failed only lack a current result" in page


def test_a_feature_table_gets_its_counts_and_links(tmp_path):
    cohort = pd.DataFrame({"participant_id": ["a", "b"], "included": [True, False], "reason": ["", "no age"]})
    analyses = {"a #1": analysis(p_value=0.4).metrics}
    page = study_page(StudyContent("features", cohort, analyses=analyses), tmp_path)
    assert links(page) == ["analyses/a #1/report.html"]
    assert "1 included and 1 not" in page
    assert "Not significantly better than chance" in page


def test_the_quality_page_and_summaries_load_no_heavy_library():
    code = (
        "import sys; from armsclf.report import study_page, analysis_summary;"
        "sys.exit(' '.join({'matplotlib', 'nilearn', 'sklearn', 'numba'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def opened(page, path, text):
    path.write_text(text, encoding="utf-8")
    page.goto(path.as_uri())


@pytest.mark.extended
def test_the_first_screen_holds_the_findings_and_every_viewer_works_offline(page, tmp_path):
    left_out = [{"participant_id": f"sub-x{number}", "reason": f"reason {number}"} for number in range(200)]
    content = analysis(HOSTILE[:3], kind="scans", left_out=left_out, repeats=[0.7, 0.6])
    opened(page, tmp_path / "report.html", analysis_page(content))
    box = page.locator("#qualifications").bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]
    assert page.evaluate("document.body.scrollWidth") <= page.viewport_size["width"]

    viewers = page.locator("details:has(iframe)").all()
    assert len(viewers) == 3
    for viewer in viewers:
        viewer.evaluate("details => details.open = true")
        canvas = viewer.frame_locator("iframe").locator("canvas").first
        canvas.click(position={"x": 400, "y": 120})
        before = canvas.evaluate("canvas => canvas.toDataURL()")
        canvas.click(position={"x": 480, "y": 200})
        assert canvas.evaluate("canvas => canvas.toDataURL()") != before


@pytest.mark.extended
def test_a_click_on_a_cluster_opens_its_viewer_at_the_peak(page, tmp_path):
    opened(page, tmp_path / "report.html", analysis_page(analysis(kind="maps")))
    closed = page.locator(".map").last
    assert "less in ARMS-T" in closed.locator("tr[data-peak]").inner_text()
    frame = closed.locator("iframe").element_handle().content_frame()
    frame.wait_for_function("window.viewer", polling=50)
    frame.evaluate("() => { viewer.numSlice = {X: 1, Y: 1, Z: 1}; viewer.init(); }")
    closed.get_by_role("button").click()
    frame.wait_for_function("viewer.numSlice.X != 1 && viewer.canvas.width > 500")
    assert list(frame.evaluate("viewer.coordinatesSlice").values()) == pytest.approx(LOSS_AT, abs=2)
    assert frame.evaluate("viewer.voxelValue") > 0.9


@pytest.mark.extended
def test_a_thousand_scans_can_be_searched_filtered_sorted_and_viewed(page, tmp_path):
    table = quality(tmp_path, 1000)
    opened(page, tmp_path / "report.html", study_page(StudyContent("scans", quality=table), tmp_path))
    visible = page.locator("#scans tbody:not([hidden])")
    page.select_option("#status", "pass")
    assert visible.count() == 998
    page.select_option("#status", "")
    page.fill("#search", "BIAS field")
    assert visible.locator("td").first.inner_text() == "sub-0998"

    page.fill("#search", "sub-0500")
    visible.locator("a").click()
    assert visible.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 40

    page.fill("#search", "")
    page.click("#scans th:has-text('Grey matter') button")
    assert visible.locator("td").first.inner_text() == table["participant_id"][table["gm_ml"].idxmin()]


@pytest.mark.extended
def test_a_quality_page_without_its_folder_says_where_the_picture_is(page, tmp_path):
    table = quality(tmp_path, 30)
    opened(page, tmp_path / "report.html", study_page(StudyContent("scans", quality=table), tmp_path))
    table["picture"][0].write_text("no longer a picture")
    page.locator("#scans a").last.click()
    page.get_by_text("In the output folder it is a #folder/sub-0000.jpg").wait_for(timeout=5000)
