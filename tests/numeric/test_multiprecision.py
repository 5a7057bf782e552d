from fractions import Fraction

import mpmath

from symstat.numeric.multiprecision import create_context


def test_numbers_mix_with_fractions():
    number = create_context(40).mpf(2.5)
    assert max(Fraction(1, 2), number, Fraction(7, 3)) == 2.5
    assert (Fraction(1, 2) - number, Fraction(1, 2) / number * 5, number // 2) == (-2, 1, 1)
    assert f"{number:.3f}" == "2.500"


def test_global_context_is_unchanged():
    before = dict(vars(mpmath.mpf))
    create_context(40)
    assert dict(vars(mpmath.mpf)) == before
