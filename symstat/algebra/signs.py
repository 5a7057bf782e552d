"""Proving the sign of an expression from the bounds of its symbols.

The answer is the set of signs that could not be ruled out. A polynomial is decided one atom at
a time: between two bounds by its Bernstein coefficients, beyond one by its Taylor coefficients.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import comb

from sympy import Add, Expr, Rational, S, beta, binomial, cos, exp, factorial, gamma, log, sin

from symstat.algebra.functions import (
    AbsoluteValue,
    Aggregate,
    EqualityIndicator,
    IntervalIndicator,
    LowerBeta,
    LowerGamma,
    MaxFunction,
    MinFunction,
    Phi,
    Trigamma,
    UpperGamma,
)
from symstat.algebra.rational import compute_coefficients, compute_factorization, find_atoms
from symstat.algebra.scope import Bound, Scope

Signs = frozenset[int]
POSITIVE, ZERO, NEGATIVE = frozenset({1}), frozenset({0}), frozenset({-1})
NONNEGATIVE, NONPOSITIVE = POSITIVE | ZERO, NEGATIVE | ZERO
ANY_SIGN = POSITIVE | ZERO | NEGATIVE
MAX_BASIS_CHANGE_COST = 100_000  # the degree times the number of non-zero coefficients

_EliminatedAtoms = frozenset[
    Expr
]  # atoms already replaced by their bounds, which must not come back


def is_positive(expr: Expr, scope: Scope) -> bool:
    return compute_signs(expr, scope) == POSITIVE


def is_nonnegative(expr: Expr, scope: Scope) -> bool:
    return compute_signs(expr, scope) <= NONNEGATIVE


def compute_weak_sign(expr: Expr, scope: Scope) -> int:
    """1 if the expression is never negative, -1 if it is never positive, and otherwise 0."""
    possible_signs = compute_signs(expr, scope)
    return 1 if possible_signs <= NONNEGATIVE else -1 if possible_signs <= NONPOSITIVE else 0


def compute_signs(expr: Expr, scope: Scope, done: _EliminatedAtoms = frozenset()) -> Signs:
    if expr.is_Rational:
        return frozenset({(expr.p > 0) - (expr.p < 0)})
    if (possible_signs := scope.cache.get(key := (expr, done))) is None:
        scope.cache[key] = ANY_SIGN  # in case bounds lead round in a circle
        possible_signs = scope.cache[key] = _derive_signs(expr, scope, done)
    return possible_signs


def _multiply_signs(factors: Iterable[Signs]) -> Signs:
    possible_signs = POSITIVE
    for factor in factors:
        possible_signs = frozenset(a * b for a in possible_signs for b in factor)
    return possible_signs


def _add_signs(terms: Sequence[Signs]) -> Signs:
    seen = frozenset().union(*terms)
    if seen >= POSITIVE | NEGATIVE:
        return ANY_SIGN
    return seen - ZERO if any(0 not in term for term in terms) else seen


def _exponentiate_signs(base: Signs, power: int) -> Signs:
    """An expression is taken to be defined, so a denominator is not zero."""
    return frozenset(s ** (2 - power % 2) for s in base if s or power > 0) or ANY_SIGN


def _derive_signs(expr: Expr, scope: Scope, done: _EliminatedAtoms) -> Signs:
    if expr.is_number and (value := expr.evalf(30)).is_Number:
        decided = value.is_extended_real and abs(value) > 1e-25
        return (POSITIVE if value > 0 else NEGATIVE) if decided else ANY_SIGN
    if expr.is_Mul:
        return _multiply_signs(compute_signs(factor, scope, done) for factor in expr.args)
    if expr.is_Pow and expr.exp.is_Integer:
        return _exponentiate_signs(compute_signs(expr.base, scope, done), int(expr.exp))
    if not expr.is_Add:
        return _compute_polynomial_signs((S.Zero, S.One), expr, scope, done)
    possible_signs = _add_signs([compute_signs(term, scope, done) for term in expr.args])
    if len(possible_signs) == 1:
        return possible_signs
    number, powers = compute_factorization(expr)
    factors = (
        _exponentiate_signs(_compute_factor_signs(base, scope, done), power)
        for base, power in powers
    )
    return possible_signs & _multiply_signs([compute_signs(number, scope), *factors])


def _compute_factor_signs(expr: Expr, scope: Scope, done: _EliminatedAtoms) -> Signs:
    if not expr.is_Add or expr.is_number:
        return compute_signs(expr, scope, done)
    if len(expr.args) > 80:  # the search for a proof would not end
        return ANY_SIGN

    def rank(atom: Expr) -> tuple[int, bool]:
        latest = max((scope.rank.get(symbol, -1) for symbol in atom.free_symbols), default=-1)
        return latest, not atom.is_Symbol

    atom = max(find_atoms(expr), key=rank)
    possible_signs = _compute_polynomial_signs(compute_coefficients(expr, atom), atom, scope, done)
    if len(possible_signs) > 1 and isinstance(atom, MaxFunction | MinFunction):
        cases = (compute_signs(expr.xreplace({atom: arg}), scope, done) for arg in atom.args)
        possible_signs &= frozenset().union(*cases)
    return possible_signs


def _compute_polynomial_signs(
    terms: Sequence[Expr], atom: Expr, scope: Scope, done: _EliminatedAtoms
) -> Signs:
    """The signs of `terms[0] + terms[1] atom + ...`."""
    possible_signs = ANY_SIGN
    for attempt in _generate_sign_enclosures(terms, atom, scope, done):
        possible_signs &= attempt
        if len(possible_signs) <= 1:
            break
    return possible_signs or ANY_SIGN


def _generate_sign_enclosures(
    terms: Sequence[Expr], atom: Expr, scope: Scope, done: _EliminatedAtoms
) -> Iterator[Signs]:
    lowers, uppers = (
        [bound for bound in bounds if not (done and bound.value.has(*done))]
        for bounds in _find_bounds(atom, scope)
    )
    degree = len(terms) - 1
    if _is_too_large(terms):
        lowers, uppers = ([b for b in bounds if b.value == 0] for bounds in (lowers, uppers))

    def each(exprs: Iterable[Expr]) -> list[Signs]:
        return [compute_signs(e, scope, done if e.is_Atom else done | {atom}) for e in exprs]

    def taylor(at: Expr) -> Sequence[Expr]:
        if at == 0:
            return terms
        powers = [j for j, term in enumerate(terms) if term != 0]
        return [
            Add(terms[k], *(comb(j, k) * terms[j] * at ** (j - k) for j in powers if j > k))
            for k in range(degree + 1)
        ]

    for direction, bounds in ((1, lowers), (-1, uppers)):
        for value, closed in bounds:
            possible_signs = each(
                -term if direction**k < 0 else term for k, term in enumerate(taylor(value))
            )
            yield _add_signs(possible_signs) | (possible_signs[0] if closed else frozenset())
    for low, high in product(lowers, uppers):
        scaled = [t * (high.value - low.value) ** j for j, t in enumerate(taylor(low.value))]
        if _is_too_large(scaled):
            continue
        powers = [j for j, term in enumerate(scaled) if term != 0]
        possible_signs = each(
            Add(*(Rational(comb(k, j), comb(degree, j)) * scaled[j] for j in powers if j <= k))
            for k in range(degree + 1)
        )
        ends = [
            sign
            for sign, end in ((possible_signs[0], low), (possible_signs[-1], high))
            if end.closed
        ]
        yield _add_signs(possible_signs).union(*ends)
    if degree == 2:
        leading, room = each([terms[2], 4 * terms[2] * terms[0] - terms[1] ** 2])
        if 0 not in leading and room <= NONNEGATIVE:
            yield leading | (room & ZERO)


def _is_too_large(terms: Sequence[Expr]) -> bool:
    """Return whether a change of basis would take too long for the coefficients `terms`."""
    return len(terms) * sum(term != 0 for term in terms) > MAX_BASIS_CHANGE_COST


def _find_bounds(atom: Expr, scope: Scope) -> tuple[Sequence[Bound], Sequence[Bound]]:
    """The lower and the upper bounds of an atom."""
    if atom in scope.domains:
        return scope[atom].lower_bounds, scope[atom].upper_bounds
    if atom.is_number and atom.evalf().is_Number and 1e-100 < abs(atom.evalf()) < 1e100:
        middle, slack = Rational(str(value := atom.evalf(30))), abs(Rational(str(value))) / 10**25
        return [Bound(middle - slack, True)], [Bound(middle + slack, True)]
    if isinstance(atom, exp):
        return _build_bounds_from_signs(
            S.One, compute_signs(atom.exp, scope), [Bound(S.Zero, False)]
        )
    if isinstance(atom, log):
        return _build_bounds_from_signs(S.Zero, compute_signs(atom.args[0] - 1, scope), [])
    if atom.is_Pow and (base := compute_signs(atom.base, scope)) <= NONNEGATIVE:
        side = _multiply_signs(
            [compute_signs(atom.base - 1, scope), compute_signs(atom.exp, scope)]
        )
        return _build_bounds_from_signs(S.One, side, [Bound(S.Zero, 0 in base)])
    if isinstance(atom, MaxFunction | MinFunction):
        args = [Bound(arg, True) for arg in atom.args]
        cases = frozenset().union(*(compute_signs(arg, scope) for arg in atom.args))
        lowers, uppers = _build_bounds_from_signs(S.Zero, cases, [])
        return (lowers + args, uppers) if isinstance(atom, MaxFunction) else (lowers, uppers + args)
    if isinstance(atom, Aggregate):
        return _build_bounds_from_signs(S.Zero, compute_signs(atom.body, scope), [])
    if isinstance(atom, AbsoluteValue):
        return [Bound(S.Zero, 0 in compute_signs(atom.args[0], scope))], []
    if isinstance(atom, EqualityIndicator | IntervalIndicator | Phi):
        return [Bound(S.Zero, not isinstance(atom, Phi))], [Bound(S.One, not isinstance(atom, Phi))]
    if isinstance(atom, sin | cos):
        return [Bound(S.NegativeOne, True)], [Bound(S.One, True)]
    if isinstance(atom, Trigamma) and is_positive(a := atom.args[0], scope):
        return [Bound(1 / a + 1 / (2 * a**2), False)], [Bound(1 / a + 1 / a**2, False)]
    if isinstance(atom, gamma | beta | factorial | binomial | LowerGamma | UpperGamma | LowerBeta):
        positive = all(is_nonnegative(arg, scope) for arg in atom.args)
        if isinstance(atom, binomial):
            positive = positive and is_positive(atom.args[0] - atom.args[1] + 1, scope)
        return [Bound(S.Zero, False)] * positive, []
    return [], []


def _build_bounds_from_signs(
    value: Expr, side: Signs, lowers: list[Bound]
) -> tuple[list[Bound], list[Bound]]:
    """Bounds for an atom, given the signs of `atom - value`."""
    bound = [Bound(value, 0 in side)]
    return lowers + bound * (side <= NONNEGATIVE), bound * (side <= NONPOSITIVE)
