import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from armsclf.report import formats


@given(st.floats(1e-4, 1) | st.floats(0.049, 0.051))
@example(0.05)
@example(0.049999)
@example(0.0500001)
def test_a_printed_p_value_is_close_and_on_the_same_side_of_the_threshold(p):
    shown = float(formats.p_value(p))
    assert shown == pytest.approx(p, rel=0.05)
    assert (shown < 0.05, shown > 0.05) == (p < 0.05, p > 0.05)


@pytest.mark.parametrize(
    ("p", "text"),
    [(0, "p < 0.0001"), (1 / 5001, "p = 0.00020"), (None, "not tested"), (math.nan, "not tested")],
)
def test_a_p_value_is_never_zero(p, text):
    assert formats.p_statement(p) == text


def test_only_a_perfect_score_is_printed_as_perfect():
    assert [formats.percent(share) for share in (1, 0.9999, 0.0001, 0)] == [
        "100.0%",
        ">99.9%",
        "<0.1%",
        "0.0%",
    ]
    assert [formats.auc(area) for area in (1, 0.996, 0.99)] == ["1.00", ">0.99", "0.99"]


def test_numbers_have_a_true_minus_and_no_negative_zero():
    assert [formats.number(value) for value in (-1.5, -0.001, None)] == ["−1.50", "0.00", "n/a"]
