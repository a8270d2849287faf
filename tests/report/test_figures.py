from dataclasses import replace
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from armsclf.errors import InputError
from armsclf.report import plot_analysis, plot_prediction, plot_quality
from armsclf.report.style import fitted_labels, publish
from tests.report.contents import HOSTILE, analysis, map_pattern, prediction, quality

TWO = ("HC", "ARMS")


@pytest.mark.parametrize("validation", ["k-fold", "leave-one-out", "leave-one-site-out"])
def test_the_area_under_each_drawn_curve_is_the_reported_auc(validation):
    content = analysis(n=50, settings={"validation": validation})
    for axes, pair in zip(plot_analysis(content, "roc").axes, content.metrics.pairs, strict=True):
        x, y = axes.lines[0].get_data()
        assert np.trapezoid(y, x) == pytest.approx(pair.auc.value, abs=0.002)


def test_true_classes_are_the_rows_of_the_confusion_matrix():
    content = analysis(TWO, confusion=[[9, 1], [4, 6]])
    [axes] = plot_analysis(content, "confusion").axes
    assert axes.get_ylabel() == "True class"
    assert {text.get_position(): text.get_text() for text in axes.texts}[0, 1] == "4\n(40%)"


def test_the_histogram_holds_every_permutation():
    for axes in plot_analysis(analysis(), "permutations").axes:
        assert axes.patches[0].get_data().values.sum() == 999


def test_people_of_the_training_set_are_not_drawn_in_a_validation():
    [axes] = plot_prediction(prediction([0, 1] * 10, TWO, in_training=6)).axes
    assert sum(len(line.get_ydata()) for line in axes.lines if line.get_linestyle() == "None") == 14


@pytest.mark.parametrize("flipped", [False, True])
def test_a_loss_on_the_left_is_red_and_on_the_left_however_it_is_stored(flipped):
    content = analysis(TWO, kind="maps")
    content = replace(content, patterns=dict.fromkeys(content.patterns, map_pattern(flipped)[0]))
    _, coronal, *axial = (image.get_array() for image in plot_analysis(content, "patterns").axes[0].images)
    for plane in (coronal, axial[2]):
        columns = np.nonzero(plane[..., 0] > plane[..., 2] + 0.1)[1]
        assert 0 < columns.max() < plane.shape[1] / 2


@pytest.mark.parametrize("kind", ["confusion", "decisions", "patterns"])
def test_labels_are_drawn_literally_also_when_the_user_saves_the_figure(kind):
    labels = (r"$\broken$", "_hidden")
    figure = plot_analysis(analysis(labels), kind)
    figure.savefig(BytesIO(), dpi=30)
    assert set(labels) <= {text.get_text() for text in figure.findobj(Text)}


def test_shortened_labels_stay_distinct():
    assert len(set(fitted_labels(HOSTILE, width=10, lines=1))) == len(HOSTILE)


@pytest.mark.filterwarnings("error:Glyph")
def test_letters_that_the_fonts_may_lack_are_not_drawn_as_boxes():
    figure = plot_analysis(analysis(("患者", "Ψύχωση")), "confusion")
    figure.savefig(BytesIO(), dpi=30)
    first, second = (label.get_text() for label in figure.axes[0].get_yticklabels())
    assert first in ("患者", r"\u60a3\u8005")
    assert second == "Ψύχωση"


def test_files_suit_a_journal_whatever_the_users_settings(tmp_path):
    theirs = {"text.usetex": True, "savefig.bbox": "tight", "pdf.fonttype": 3}
    with matplotlib.rc_context(theirs):
        publish(plot_analysis(analysis(TWO), "confusion"), "confusion", tmp_path)
        assert {name: matplotlib.rcParams[name] for name in theirs} == theirs
    png = Image.open(tmp_path / "figures/confusion.png")
    assert png.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert png.width / 300 * 25.4 == pytest.approx(89, abs=0.5)
    pdf = (tmp_path / "figures/confusion.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"/Subtype /Image" not in pdf


def test_a_figure_that_the_result_lacks_names_those_it_has():
    with pytest.raises(InputError, match=r"no figure 'permutations'.*confusion, roc"):
        plot_analysis(analysis(settings={"permutations": 0}), "permutations")


def test_the_quality_figure_counts_every_measured_scan(tmp_path):
    for axes in plot_quality(quality(tmp_path, 12)).axes:
        assert axes.patches[-1].get_data().values.sum() == 11


@pytest.mark.parametrize("kind", ["features", "maps"])
def test_a_pattern_at_chance_says_so_on_its_figure(kind):
    content = analysis(TWO, kind=kind)
    pairs = [pair.model_copy(update={"p_value": 0.4}) for pair in content.metrics.pairs]
    at_chance = replace(content, metrics=content.metrics.model_copy(update={"pairs": pairs}))
    for each, expected in (
        (content, []),
        (at_chance, ["Not significantly better than chance (p = 0.40): this may be noise"]),
    ):
        texts = [text.get_text() for text in plot_analysis(each, "patterns").findobj(Text)]
        assert [text for text in texts if "noise" in text] == expected


def test_the_learning_curve_is_in_per_cent_and_keeps_chance_in_view():
    points = [{"n_train": n, "mean": n / 50, "least": n / 50 - 0.1, "greatest": 0.9} for n in (35, 40)]
    [axes] = plot_analysis(analysis(TWO, learning_curve=points), "learning_curve").axes
    np.testing.assert_allclose(axes.lines[0].get_xydata(), [[35, 70], [40, 80]])
    low, high = axes.get_ylim()
    assert 40 < low < 50 < 90 < high < 100


def test_the_decision_plot_names_the_class_under_each_column_of_dots():
    content = analysis()
    axes = plot_analysis(content, "decisions").axes[-1]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["ARMS-NT", "ARMS-T"]
    of_second = content.predictions.query("true == 'ARMS-T'")[content.metrics.pairs[-1].scaled_column]
    np.testing.assert_allclose(axes.lines[1].get_ydata(), of_second)
    assert np.abs(axes.lines[1].get_xdata() - 1).max() < 0.5


def test_the_calibration_histogram_tells_the_class_from_the_rest():
    content = analysis(TWO)
    [axes] = plot_analysis(content, "calibration").axes
    heights, edges, base = axes.patches[0].get_data()
    counts = np.histogram(content.predictions.query("true == 'ARMS'")["probability_ARMS"], edges)[0]
    np.testing.assert_allclose((heights - base) / (heights - base).sum(), counts / 30, atol=1e-9)


def test_of_many_classes_only_the_first_pairs_are_drawn():
    assert len(plot_analysis(analysis(tuple("ABCDEFG"), n=70), "roc").axes) == 6
