import math

import pytest
from scipy import special

from symstat.numeric.arithmetic import FAST, get_multiprecision
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.numeric.quadrature import integrate_function
from symstat.syntax.parser import parse_expression


def value(text, arithmetic):
    return Evaluator(Definitions(), arithmetic).compile_tree(parse_expression(text))({})


@pytest.mark.parametrize(
    ("text", "expected", "arithmetic"),
    [
        ("int_0^1 t^2 dt", 1 / 3, FAST),
        ("int_3^1 t dt", -4, FAST),
        ("int_0^1 t^700 (1 - t)^300 dt", special.beta(701, 301), FAST),
        ("int_0^1 t^-0.5 (1 - t)^-0.5 dt", math.pi, FAST),
        ("int_2^inf t^-1.5 dt", math.sqrt(2), FAST),
        ("int_{-inf}^0 e^t dt", 1, FAST),
        ("int_{-inf}^inf 1/(1 + t^2) dt", math.pi, FAST),
        ("int_{-inf}^inf t e^(-t^2) dt", 0, FAST),
        ("int_{-inf}^inf exp(-(t - 170)^2/2) dt", math.sqrt(2 * math.pi), get_multiprecision()),
        ("int_{-inf}^inf exp(-10^8 (t - 5)^2) dt", math.sqrt(math.pi) / 1e4, get_multiprecision()),
        ("int_0^1 t^-0.99 (1 - t)^-0.99 dt", special.beta(0.01, 0.01), get_multiprecision()),
    ],
)
def test_integrals(text, expected, arithmetic):
    assert float(value(text, arithmetic)) == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("arithmetic", [FAST, get_multiprecision()], ids=["fast", "precise"])
@pytest.mark.parametrize("text", ["int_0^1 1/t dt", "int_1^inf 1/t dt", "int_0^inf e^t dt"])
def test_a_divergent_integral_has_no_value(text, arithmetic):
    with pytest.raises((ArithmeticError, ValueError)):
        value(text, arithmetic)


@pytest.mark.parametrize(("a", "b"), [(0.001, 0.001), (0.002, 3), (0.5, 0.01)])
def test_strong_poles_at_both_ends(a, b):
    actual = integrate_function(lambda x: x ** (a - 1) * (1 - x) ** (b - 1), 0.0, 1.0, FAST)
    assert actual == pytest.approx(math.gamma(a) * math.gamma(b) / math.gamma(a + b), rel=1e-5)
