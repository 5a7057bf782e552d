"""Derivatives of matrix formulas. SymPy's own derivative of a log determinant is silently 0.

Every rule is one of differentials: d(AB) = dA B + A dB, d(A^-1) = -A^-1 dA A^-1, and
d log|A| = tr(A^-1 dA). The gradient is G when the differential is tr(G^T dV).
"""

from collections.abc import Iterator
from typing import NamedTuple

from sympy import Symbol

from symstat.algebra.matrix.polynomials import (
    Atom,
    Factor,
    Polynomial,
    Word,
    from_factors,
    make_identity,
    sum_polynomials,
)


class _Differential(NamedTuple):
    """`left dV right`, or the same with dV transposed."""

    left: Polynomial
    is_transposed: bool
    right: Polynomial


def compute_gradient(objective: Polynomial, variable: Atom) -> Polynomial:
    """Return the gradient of the scalar `objective` in the shape of `variable`, whose entries are
    treated as independent."""
    parts = []
    for left, is_transposed, right in _differentiate_polynomial(objective, variable):
        cycled = right * left
        cycled = (
            cycled * make_identity(variable.shape[0]).polynomial if cycled.scalar_value else cycled
        )
        parts.append(cycled if is_transposed else cycled.transpose)
    return sum_polynomials(parts)


def compute_scalar_derivative(
    objective: Polynomial, variable: Symbol, logarithm: Atom
) -> Polynomial:
    """Differentiate `objective` by `variable`, which occurs only in coefficients and
    `logarithm`."""
    logs = ((c / variable, ()) for c, word in objective if word == (Factor(logarithm),))
    return Polynomial([*logs, *((c.diff(variable), word) for c, word in objective)])


def _differentiate_polynomial(polynomial: Polynomial, variable: Atom) -> Iterator[_Differential]:
    for coefficient, word in polynomial:
        for index, factor in enumerate(word):
            before, after = (
                from_factors(*word[:index]).scale_coefficients(coefficient),
                from_factors(*word[index + 1 :]),
            )
            for left, is_transposed, right in _differentiate_factor(factor, variable):
                yield _Differential(before * left, is_transposed, right * after)


def _differentiate_factor(factor: Factor, variable: Atom) -> Iterator[_Differential]:
    """Yield the differentials of `factor`. A trace or a logarithm is an entire term, so its
    differentials may be permuted cyclically."""
    atom, one = factor.atom, from_factors()
    if atom == variable:
        differentials = [_Differential(one, False, one)]
    else:
        differentials = list(_differentiate_polynomial(atom.inner, variable)) if atom.inner else []
    for left, is_transposed, right in differentials:
        if atom.kind == "log" and atom.inner:
            left = atom.inner.inverse * left
        if factor.is_transposed:
            left, is_transposed, right = right.transpose, not is_transposed, left.transpose
        if factor.is_inverse:
            inverse = from_factors(factor)
            left, right = (inverse * left).scale_coefficients(-1), right * inverse
        yield _Differential(left, is_transposed, right)


def rotate_trace(word: Word, factor: Factor) -> Word | None:
    """Return B if the scalar `word` can be written tr(F B) with `factor` as F, or else None."""
    inner = word[0].atom.inner if len(word) == 1 and word[0].atom.kind == "trace" else None
    word = inner.terms[0][1] if inner else word
    if word.count(factor) != 1:
        return None
    index = word.index(factor)
    return (*word[index + 1 :], *word[:index]) or (Factor(make_identity(factor.shape[0])),)
