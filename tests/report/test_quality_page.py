"""The list of scans: its limits, its controls, and how it looks on paper and on a phone."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from PIL import Image

from armsclf.imaging.quality import LIMITS
from armsclf.report import StudyContent, study_page
from armsclf.report.quality_measures import MEASURES, limits_in_words
from armsclf.report.study import EMBEDDED_PICTURES
from tests.report.contents import quality


def show_scans(page, folder, n=40):
    table = quality(folder, n)
    table = table.assign(**{one.column: table["gm_ml"] for one in MEASURES[:6] if one.column not in table})
    for path in table["picture"].dropna():
        Image.new("RGB", (1200, 330), "grey").save(path)
    (folder / "report.html").write_text(study_page(StudyContent("scans", quality=table), folder), "utf-8")
    page.goto((folder / "report.html").as_uri())


def test_scans_show_their_fixed_limits_and_ready_maps_their_relative_ones(tmp_path):
    scans = study_page(StudyContent("scans", quality=quality(tmp_path, 5)), tmp_path)
    assert "Warns below 0.78; fails below 0.73." in scans
    assert "Warns below 400 or above 1150; fails below 250 or above 1400." in scans
    assert all(f">{limit.measure}<" in scans for limit in LIMITS)
    assert limits_in_words("bias", are_scans=True) == "Warns above 3.5; never fails."

    table = pd.DataFrame({"participant_id": ["a", "b"], "status": "pass", "gm_ml": [60, 70]})
    maps = study_page(StudyContent("maps", quality=table), tmp_path)
    assert "Warns 2 times above or below the median" in maps
    assert "below 400" not in maps


def test_a_histogram_marks_its_warnings_by_shape_too(tmp_path):
    page = study_page(StudyContent("scans", quality=quality(tmp_path, 5)), tmp_path)
    assert re.findall('<text class="(.*?)".*>(.)</text>', page) == [("warn", "▲")] * 2


@pytest.mark.extended
def test_the_list_follows_its_controls_after_going_back(page, tmp_path):
    show_scans(page, tmp_path)
    page.select_option("#status", "warn")
    page.uncheck("#pictures")
    (tmp_path / "other.html").write_text("<p>Another page")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.get_by_text("1 of 40 shown").wait_for(timeout=5000)
    assert (page.input_value("#status"), page.is_checked("#pictures")) == ("warn", False)
    assert (page.locator("#scans tbody:visible").count(), page.locator("img:visible").count()) == (1, 0)


@pytest.mark.extended
@pytest.mark.parametrize("who", ["sub-0030", "sub-0005"])
def test_one_picture_opens_alone_and_in_place(page, tmp_path, who):
    """The first is within the file, and the second beside it."""
    show_scans(page, tmp_path)
    page.uncheck("#pictures")
    opener = page.locator(f"#scans tbody:has-text('{who}') .opener")
    opener.scroll_into_view_if_needed()
    place = opener.bounding_box()["y"]
    opener.click()
    page.locator("img:visible").wait_for()
    assert page.locator("#scans figure:visible").all_inner_texts() == [f"Mask, tissues and warp of {who}"]
    assert opener.bounding_box()["y"] == pytest.approx(place, abs=2)
    opener.click()
    assert page.locator("img:visible").count() == 0
    page.check("#pictures")
    assert page.locator("img:visible").count() == EMBEDDED_PICTURES


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not on the PATH")
def test_each_printed_sheet_has_its_headings_and_each_picture_its_id(page, tmp_path):
    show_scans(page, tmp_path)
    page.pdf(path=tmp_path / "printed.pdf", format="A4")

    def read(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    sheets = read("pdftotext", "printed.pdf", "-").split("\f")
    images = re.findall(r"^ +(\d+) +\d+ image", read("pdfimages", "-list", "printed.pdf"), re.MULTILINE)
    assert len(images) == EMBEDDED_PICTURES
    for number in set(images):
        text = sheets[int(number) - 1]
        captioned = re.findall(r"warp of (sub-\d+)", text)
        assert len(captioned) == images.count(number)
        assert all(text.count(who) == 2 for who in captioned)
        assert "Contrast" in text


@pytest.mark.extended
def test_a_phone_shows_whole_pictures_and_reasons_and_says_that_the_table_scrolls(page, tmp_path):
    page.set_viewport_size({"width": 375, "height": 700})
    show_scans(page, tmp_path)
    page.locator(".scroll-hint:has(+ .scroll > #scans)").wait_for(timeout=5000)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for left in (0, 1000):
        page.locator(".scroll:has(#scans)").evaluate("(frame, left) => frame.scrollTo(left, 0)", left)
        for part in ("img", ".reason", "td"):
            box = page.locator(f"#scans .warn {part}").first.bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= 375
