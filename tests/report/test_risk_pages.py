import numpy as np
import pandas as pd
import pytest
from rich.console import Console

import armsclf
from armsclf import odds
from armsclf.report.risk import calculator_page
from tests.workflows.risk_tables import clinical_rows
from tests.workflows.studies import saved

MARKUP = "</script><script>alert(1)</script>[bold]$x^$"
FIGURES = ("probabilities", "roc", "combinations", "calibration", "decision", "ratios", "predictors")


TYPED = odds.RiskModel(
    prior=0.5,
    stages=[
        {"name": "history", "predictors": []},
        {
            "name": "clinical",
            "predictors": [
                {"name": "functioning", "curve": [[40, 20], [60, 1], [80, 0.2]], "seen": [38, 82]},
                {"name": "cannabis", "categories": {"never": 0.25, "weekly": 1, "daily": 3}},
            ],
        },
    ],
    imaging=odds.ImagingRatio(kind="continuous", slope=2),
)


def fit(folder, **settings):
    rows = clinical_rows().rename(columns={"gaf": MARKUP}).replace({"drug_use": {"yes": MARKUP}})
    rows["sex"] = 1 + (rows["sex"] == "F")
    stages = {"history": ["sex", "drug_use"], MARKUP: ["panss", MARKUP]}
    return armsclf.risk_fit(
        saved(rows, folder / "a.tsv"), folder / "out", outcome="transition", stage=stages, seed=7, **settings
    )


def open_calculator(page, model, folder):
    (folder / "calculator.html").write_text(calculator_page(model), "utf-8")
    page.goto((folder / "calculator.html").as_uri())


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("risk"))


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("graded"), method="graded")


def test_every_figure_is_a_file_and_a_plot(fitted):
    files = {path.name for path in (fitted.out / "figures").iterdir()}
    assert files == {f"{name}.{ending}" for name in FIGURES for ending in ("png", "pdf")}
    drawn = sum(len(axes.collections[0].get_segments()) for axes in fitted.plot().axes)
    assert drawn == 90
    with pytest.raises(armsclf.InputError, match="Did you mean 'roc'"):
        fitted.plot("rocs")


def test_page_and_summary_lead_with_the_cross_validated_figure_and_keep_text_as_text(fitted):
    console = Console(width=200)
    with console.capture() as printed:
        console.print(fitted.summary())
    for text in (printed.get(), fitted.page):
        assert text.index(f"Cross-validated AUC {fitted.metrics['auc']:.2f}") < text.index("optimistic")
    assert MARKUP in printed.get()
    assert "<script>alert" not in fitted.page + (fitted.out / "calculator.html").read_text("utf-8")
    assert "seed 7" in fitted.page
    assert "Mann–Whitney" in fitted.page
    assert fitted._repr_html_().startswith("<iframe")


def test_a_model_without_effect_says_so(tmp_path):
    table = saved(clinical_rows().assign(same=1, empty=None), tmp_path / "a.tsv")
    result = armsclf.risk_fit(table, tmp_path / "out", outcome="transition", stage="a=same,empty")
    assert "No clear evidence" in result.page
    assert "everyone keeps the prior of 33.3%" in result.page


@pytest.mark.extended
def test_the_first_screen_has_the_finding_and_who_was_left_out(fitted, page):
    page.goto((fitted.out / "report.html").as_uri())
    assert page.locator("#qualifications li", has_text="Left out").bounding_box()["y"] < 780
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == len(FIGURES)


@pytest.mark.extended
@pytest.mark.parametrize("method", ["fitted", "graded"])
@pytest.mark.parametrize(
    "imaging",
    [
        odds.ImagingRatio(kind="continuous", slope=0.9, midpoint=0.2, spread=0.7, shrinkage=0.6, sign=-1),
        odds.ImagingRatio(kind="binary", lr_positive=3, lr_negative=0.4, shrinkage=0.8),
    ],
)
def test_the_calculator_agrees_with_python(request, page, tmp_path, method, imaging):
    model = request.getfixturevalue(method).model.model_copy(update={"imaging": imaging})
    random = np.random.default_rng(0)
    open_calculator(page, model, tmp_path)
    assert "For research use only" in page.inner_text("p.finding")

    def some_value(one):
        if choices := one.codes or list(one.levels):
            return random.choice(choices)
        return random.uniform(*one.seen) if method == "graded" else one.cutoff + random.integers(-1, 2)

    advised = set()
    for prior in (0.03, model.prior, 0.6) * 6:
        typed = {one.name: some_value(one) for one in model.informative} | {"scan": round(random.normal(), 2)}
        typed = {name: value if random.random() < 0.6 else None for name, value in typed.items()}
        page.fill("#prior", str(prior))
        for field, value in zip(page.locator(".answer").all(), typed.values(), strict=True):
            is_choice = field.evaluate("field => field.tagName") == "SELECT"
            (field.select_option if is_choice else field.fill)("" if value is None else str(value))
        expected = model.predict(
            pd.DataFrame([typed]), imaging.sign * np.array([typed["scan"]], dtype=float), prior
        )
        found = float(page.get_attribute("#probability", "data-value"))
        assert found == pytest.approx(expected.risks.probability[0], abs=1e-9)
        assert page.get_attribute("#advice", "data-stage") == expected.advice.stage[0]
        assert page.inner_text("#group") == f"{expected.risks.group_of(expected.risks.probability)[0]} risk"
        advised.add(expected.advice.stage[0])
    assert len(advised) >= 3


@pytest.mark.extended
@pytest.mark.parametrize(
    ("field", "typed"), [("#prior", "28"), ("input.answer", "high"), ("input.answer", "1,500")]
)
def test_the_calculator_gives_no_probability_for_bad_input(fitted, page, field, typed):
    page.goto((fitted.out / "calculator.html").as_uri())
    assert page.inner_text("#probability") == "33.3%"
    page.locator(field).first.fill(typed)
    assert page.inner_text("#probability") == "–"


@pytest.mark.extended
@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        ("functioning", "540", "38 to 82"),
        ("Scaled decision value", "500", "-10 to 10"),
        ("Scaled decision value", "−154", "-10 to 10"),
        ("Scaled decision value", "-1,359", "-1.359 or -1359"),
    ],
)
def test_the_calculator_names_a_doubtful_field_and_gives_no_risk(page, tmp_path, name, typed, words):
    open_calculator(page, TYPED, tmp_path)
    field = page.locator(f"[data-name='{name}']")
    field.fill(typed)
    assert (page.inner_text("#probability"), page.inner_text("#group")) == ("–", "")
    assert page.inner_text("#advice").startswith(f"{name}: ")
    assert words in page.locator("fieldset", has=field).locator(".fault:visible").inner_text()
    field.fill("")
    assert (page.inner_text("#probability"), page.locator(".fault:visible").count()) == ("50.0%", 0)


@pytest.mark.extended
def test_the_calculator_settles_a_risk_only_if_its_stage_cannot_undo_it(page, tmp_path):
    open_calculator(page, TYPED, tmp_path)
    assert "Nothing to enter" in page.locator("fieldset", has_text="history").inner_text()
    page.fill("[data-name=functioning]", "35")
    assert page.inner_text("#probability") == "95.2%"
    assert "missing from clinical could still give 83.3% to 98.4%" in page.inner_text("#advice")
    page.fill("#prior", "0.7")
    assert "settled" in page.inner_text("#advice")


@pytest.mark.extended
def test_on_a_phone_just_the_tables_that_are_cut_off_say_so(graded, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((graded.out / "report.html").as_uri())
    page.wait_for_selector(".scroll-hint")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    states = page.locator(".scroll:visible").evaluate_all(
        "all => all.map(one => [one.scrollWidth > one.clientWidth + 1, !one.previousElementSibling.hidden])"
    )
    assert set(map(tuple, states)) == {(True, True), (False, False)}


def test_the_calibration_plot_has_a_smooth_curve_and_a_histogram_of_each_outcome(fitted):
    (axes,), table = fitted.plot("calibration").axes, fitted.probabilities
    (curve,) = (line for line in axes.lines if line.get_gid() == "smooth curve")
    assert table["probability"].min() <= curve.get_xdata().min() < 0.1 < 0.8 < curve.get_xdata().max()
    above, below = ((bars.values - bars.baseline).sum() for bars in (one.get_data() for one in axes.patches))
    assert above / -below == pytest.approx(30 / 60)
