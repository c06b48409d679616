from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger import Quantity

amounts = st.integers(-(10**15), 10**15).map(lambda milli: Quantity(f"{milli}m"))


def test_a_sum_keeps_its_unit_and_an_empty_one_still_compares():
    assert str(sum([Quantity("1Gi"), Quantity("512Mi")])) == "1536Mi"
    nothing = sum([])
    assert nothing <= Quantity("1") and Quantity("1") > nothing and nothing == Quantity("0")
    assert (str(Quantity("1Gi") - nothing), str(nothing - Quantity("1Gi"))) == ("1Gi", "-1Gi")


@pytest.mark.parametrize(
    ("amount", "factor", "product"),
    [
        ("100m", 1.1, "110m"),  # 110.00000000000001 in floats
        ("1Gi", 1.5, "1536Mi"),
        ("1Gi", 1.2, "1288490188800m"),  # as the API server prints 1.2Gi
        ("1", Fraction(1, 3), "334m"),
        ("-1", Fraction(1, 3), "-334m"),
        ("2", Decimal("0.35"), "700m"),
    ],
)
def test_a_factor(amount, factor, product):
    assert str(Quantity(amount) * factor) == str(factor * Quantity(amount)) == product


def test_division():
    assert (str(Quantity("1Gi") / 4), str(Quantity("1") / 0.4)) == ("256Mi", "2500m")
    assert Quantity("700m") / Quantity("1") == 0.7
    assert Quantity("4") // Quantity("1050m") == 3
    for zero in (0, Quantity(0)):
        with pytest.raises(ZeroDivisionError):
            Quantity(1) / zero


@pytest.mark.parametrize("text", ["q + 1", "1 - q", "q * q", "q * '2'", "2 / q", "q // 2", "q < 1", "q + False"])
def test_a_bare_number_is_no_amount(text):
    with pytest.raises(TypeError):
        eval(text, {"q": Quantity("1Gi")})


def test_it_pads_as_text():
    assert f"{Quantity('1Gi'):>5}|{abs(Quantity('-5m'))}" == "  1Gi|5m"


@given(amounts, st.integers(1, 50))
def test_laws(amount, times):
    assert sum([amount] * times) == amount * times
    assert amount * times / times == amount
    assert abs(amount / times * times) >= abs(amount)
    assert amount - amount == 0
