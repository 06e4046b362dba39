import re
from dataclasses import dataclass
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from softdeep import learning, regions
from softdeep.regions import display

from helpers import gaussian


def cells(html):
    return [re.findall(r"<t[hd]>(.*?)</t[hd]>", row) for row in re.findall("<tr>.*?</tr>", html)]


def test_a_small_machine_shows_every_parameter():
    assert cells(regions.gbm(2)._repr_html_()) == [
        ["", "bias", "v₁", "h¹₁"],
        ["v₁", "0", "", ""],
        ["h¹₁", "0", "1", ""],
        ["h²₁", "−1", "2", "−2"],
    ]


def test_a_large_machine_shows_each_blocks_range():
    html = regions.general_position_rbm(2, 300)._repr_html_()
    assert cells(html)[1] == ["weights[1, 0]", "300 × 2", "600", "1", "300"]
    assert len(html) < 1000


def test_a_count_shows_its_first_regions():
    html = regions.count_regions(regions.gbm(4))._repr_html_()
    assert "<b>16 regions on the whole space</b> (exact;" in html
    assert cells(html)[4][:2] == ["1100", "−3 v₁ + 3"]
    assert "and 6 more" in html


def test_a_stopped_count_says_that_it_is_not_exact():
    count = regions.count_regions(gaussian((2, 4, 3)), time_limit=0)
    assert f"between {count.lower} and {count.upper} regions" in count._repr_html_()
    assert "not exact" in count._repr_html_()


def test_an_estimate_shows_how_sure_it_is():
    rows = dict(cells(regions.estimate_regions(regions.gbm(1), rng=0)._repr_html_()))
    assert (rows["observed"], rows["sample_limited"]) == ("2", "False")
    machine, data = regions.rbm([[0, 0]]), [[0, 1], [1, 1]]
    exact = dict(cells(learning.evaluate(machine, data)._repr_html_()))
    assert (exact["log_likelihood"], exact["method"]) == ("−1.3862944", "exact")
    assert "interval" not in exact
    result = learning.evaluate(machine, data, method="ais", base="uniform", steps=2, rng=0)
    assert dict(cells(result._repr_html_()))["effective_sample_size"] == "100"


def test_a_results_text_stays_text():
    @dataclass
    class Result:
        name: str
        sizes: tuple

    html = display.result_html(Result("<script>", (10**70, Fraction(1, 3))))
    assert cells(html) == [["name", "&lt;script&gt;"], ["sizes", "about 1.000e+70, 1/3"]]


@given(
    st.fractions() | st.integers(-(10**400), 10**400) | st.decimals(-9, 9, places=3).map(Fraction)
)
def test_a_piece_is_exact_unless_it_says_otherwise(value):
    text = display.piece_text([], value, [])
    read = Fraction(text.removeprefix("≈ ").replace("−", "-"))
    assert abs(read - value) <= (abs(value) * Fraction(1, 2000) if "≈" in text else 0)


@pytest.mark.parametrize(("layers", "text"), [((1, 1, 1, 1), "101"), ((1, 2, 1), "10 1")])
def test_a_state_is_spaced_by_layers(layers, text):
    assert display.state_text([1, 0, 1], layers) == text


def test_a_long_count_is_exact_if_it_is_a_power_of_two_and_otherwise_marked():
    assert [display.count_text(n) for n in (2**20, 2**150, 2**150 + 1)] == [
        "1,048,576",
        "2¹⁵⁰",
        "about 1.427e+45",
    ]
