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


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("risk")
    rows = clinical_rows().rename(columns={"gaf": MARKUP}).replace({"drug_use": {"yes": MARKUP}})
    rows["sex"] = 1 + (rows["sex"] == "F")
    stages = {"history": ["sex", "drug_use"], MARKUP: ["panss", MARKUP]}
    return armsclf.risk_fit(
        saved(rows, folder / "a.tsv"), folder / "out", outcome="transition", stage=stages, seed=7
    )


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
@pytest.mark.parametrize(
    "imaging",
    [
        odds.ImagingRatio(kind="continuous", slope=0.9, midpoint=0.2, spread=0.7, shrinkage=0.6, sign=-1),
        odds.ImagingRatio(kind="binary", lr_positive=3, lr_negative=0.4, shrinkage=0.8),
    ],
)
def test_the_calculator_agrees_with_python(fitted, page, tmp_path, imaging):
    model, random = fitted.model.model_copy(update={"imaging": imaging}), np.random.default_rng(0)
    (tmp_path / "calculator.html").write_text(calculator_page(model), "utf-8")
    page.goto((tmp_path / "calculator.html").as_uri())
    assert "For research use only" in page.inner_text("p.finding")
    predictors = [one for stage in model.stages for one in stage.informative]
    advised = set()
    for prior in (0.03, model.prior, 0.6) * 6:
        typed = {
            one.name: random.choice(one.codes or one.positive + one.negative or one.cutoff + np.arange(-1, 2))
            for one in predictors
        } | {"scan": round(random.normal(), 2)}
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
