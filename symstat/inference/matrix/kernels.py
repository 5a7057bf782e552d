"""Kernels of a log density in one unknown: quadratic in a vector, or a scale kernel."""

from dataclasses import dataclass

from sympy import Add, Expr, S, Symbol, log

from symstat.algebra.matrix.calculus import (
    compute_gradient,
    compute_scalar_derivative,
    rotate_trace,
)
from symstat.algebra.matrix.conversion import MatrixAlgebra, find_common_factor
from symstat.algebra.matrix.polynomials import (
    Atom,
    Factor,
    Polynomial,
    from_factors,
    make_identity,
    sum_polynomials,
)
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import is_positive
from symstat.algebra.simplify import has_minus
from symstat.distributions.distribution import find_family
from symstat.distributions.family import Family
from symstat.distributions.matrices import INVERSE_WISHART, WISHART, MatrixFamily
from symstat.errors import CannotDerive
from symstat.model.matrix_model import Unknown
from symstat.model.model import Model
from symstat.probability.kernels import extract_kernel, match_family
from symstat.syntax.printer import to_text


@dataclass(frozen=True)
class QuadraticKernel:
    """Up to a constant, `-scale (v^T matrix v - 2 v^T vector)/2`."""

    scale: Expr
    matrix: Polynomial
    vector: Polynomial

    @property
    def center(self) -> Polynomial:
        """Return `matrix^-1 vector`, expanded only if the inverse then cancels."""
        expanded = self.matrix.inverse * self.vector
        cancels = all(
            len(word) <= len(original)
            for (_, word), (_, original) in zip(expanded, self.vector, strict=False)
        )
        return (
            expanded
            if cancels and len(self.matrix) == 1
            else self.matrix.inverse * self.vector.single_term
        )

    @property
    def is_definite(self) -> bool:
        """Return whether `matrix` is definite for all data: a term is a covariance or precision."""
        return any(len(word) == 1 and word[0].atom.is_symmetric for _, word in self.matrix)


@dataclass(frozen=True)
class ScaleKernel:
    """`u^power exp(-rate u)` or `|U|^power exp(-tr(rate U)/2)`; or the same with u inverted in
    the exponential, as a variance is."""

    power: Expr
    rate: Polynomial
    is_inverse: bool  # the rate is empty where the means fit any data exactly


def is_vector(unknown: Unknown) -> bool:
    return isinstance(unknown, Atom) and unknown.shape[1] == "1"


def match_quadratic_kernel(logarithm: Polynomial, vector: Atom) -> QuadraticKernel:
    gradient = compute_gradient(logarithm, vector).expansion
    dependent = gradient.select_terms(vector)
    matrix = sum_polynomials(
        from_factors(*word[:-1]).scale_coefficients(-c) * _make_identity_for(vector)
        for c, word in dependent
    )
    if (
        not dependent
        or matrix.has_unknown(vector)
        or any(word[-1] != Factor(vector) for _, word in dependent)
    ):
        raise CannotDerive(f"The log density is not quadratic in {to_text(vector.tree)}.")
    rest = gradient - dependent
    scale = matrix.terms[0][0].factor() if len(matrix) == 1 else find_common_factor(matrix + rest)
    scaled = (Polynomial(((c / scale).factor(), word) for c, word in p) for p in (matrix, rest))
    return QuadraticKernel(scale, *scaled)


def _make_identity_for(vector: Atom) -> Polynomial:
    return make_identity(vector.shape[0]).polynomial


def match_scale_kernel(
    logarithm: Polynomial, unknown: Unknown, algebra: MatrixAlgebra
) -> ScaleKernel:
    is_matrix = isinstance(unknown, Atom)
    log_unknown = (
        algebra.expand_log_determinant(unknown.polynomial)
        if isinstance(unknown, Atom)
        else algebra.expand_scalar_log(unknown)
    )
    ((_, log_word),), dependent = log_unknown, logarithm.select_terms(unknown)
    power = sum((c for c, word in dependent if word == log_word), S.Zero)
    rest = dependent - log_unknown.scale_coefficients(power)
    if power != 0 and not rest:
        return ScaleKernel(power, rest, power.could_extract_minus_sign())
    for is_inverse in (True, False):
        if isinstance(unknown, Atom):
            words = [rotate_trace(word, Factor(unknown, False, is_inverse)) for _, word in rest]
            rate = Polynomial((-2 * c, w) for (c, _), w in zip(rest, words, strict=True) if w)
        else:
            words, rate = [], rest.scale_coefficients(-(unknown if is_inverse else 1 / unknown))
        if rest and None not in words and not rate.has_unknown(unknown):
            return ScaleKernel(power, rate, is_inverse)
    name = to_text(unknown.tree) if isinstance(unknown, Atom) else unknown.name
    hint = f"If it is a constant, write 'known {name.removesuffix('^2')}'."
    if not is_matrix:
        hint += " Write a number times a vector as X beta, with one column in X."
    kinds = "a covariance matrix nor its inverse" if is_matrix else "a variance nor a precision"
    raise CannotDerive(f"{name} enters as neither {kinds}, nor is it a mean vector.", hint=hint)


def identify_scale_family(
    kernel: ScaleKernel, unknown: Unknown, algebra: MatrixAlgebra
) -> tuple[Family | MatrixFamily, Expr]:
    """Return the family that has `kernel`, and its shape or degrees of freedom."""
    if isinstance(unknown, Atom):
        size = Symbol(unknown.shape[0])
        if kernel.is_inverse:
            return INVERSE_WISHART, (-2 * kernel.power - size - 1).expand()
        return WISHART, (2 * kernel.power + size + 1).expand()
    rate, positive = Symbol("rate"), (Bound(S.Zero, False),)
    scope = Scope({rate: Domain(Role.KNOWN, positive)} | algebra.scope.domains)
    terms = [kernel.power * log(unknown), -rate * unknown ** (-1 if kernel.is_inverse else 1)]
    family = find_family("InverseGamma" if kernel.is_inverse else "Gamma")
    assert family is not None
    parameters = match_family(
        family, extract_kernel(terms, unknown), Model((), (), scope, (), {}), scope, True
    )
    if parameters is None:
        raise CannotDerive(f"The kernel in {unknown.name} is that of no proper distribution.")
    return family, parameters[0].expand()


def find_design_matrix(quadratic: QuadraticKernel) -> Atom | None:
    """Return X if the matrix of `quadratic` is `X^T W X`."""
    (_, factors), *others = quadratic.matrix
    last = factors[-1]
    if others or last.is_transposed or last.is_inverse or last.atom.kind != "symbol":
        return None
    return last.atom if all(f.atom.is_symmetric for f in factors[1:-1]) else None


def list_unsigned_symbols(quadratic: QuadraticKernel, scope: Scope) -> list[Symbol]:
    """Return the symbols in the scale of `quadratic` that are not positive in `scope`."""
    return sorted((s for s in quadratic.scale.atoms(Symbol) if not is_positive(s, scope)), key=str)


def list_scalar_score_terms(
    logarithm: Polynomial, unknown: Symbol, log_unknown: Polynomial
) -> list[Expr]:
    """Return the terms of the derivative of `logarithm` in `unknown`, negative terms first."""
    score = compute_scalar_derivative(logarithm, unknown, log_unknown.terms[0][1][0].atom)
    terms = Add.make_args(Add(*(coefficient for coefficient, _ in score)).expand())
    return sorted(terms, key=lambda term: not has_minus(term))
