"""Inequalities, and turning them into bounds on symbols."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from sympy import Expr, Mul, S, Symbol, ceiling, floor

from symstat.algebra.functions import MaxFunction, MinFunction
from symstat.algebra.monotone import INFINITIES, match_monotone
from symstat.algebra.rational import compute_coefficients, compute_factorization, find_atoms
from symstat.algebra.scope import Bound, Domain, Scope
from symstat.algebra.signs import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE, compute_signs
from symstat.algebra.simplify import factor_if_shorter


class Inequality(NamedTuple):
    """`difference > 0` if `strict`, else `difference >= 0`."""

    difference: Expr
    strict: bool = True

    def is_proved(self, scope: Scope) -> bool:
        """Return whether the inequality provably holds for all values allowed by `scope`."""
        return compute_signs(self.difference, scope) <= (POSITIVE if self.strict else NONNEGATIVE)

    def is_refuted(self, scope: Scope) -> bool:
        return compute_signs(self.difference, scope) <= (NONPOSITIVE if self.strict else NEGATIVE)

    def to_negation(self) -> Inequality:
        return Inequality(-self.difference, not self.strict)


def make_inequality(left: Expr, op: str, right: Expr) -> Inequality:
    small, large = (left, right) if op[0] == "<" else (right, left)
    difference = S.One if large is S.Infinity or small is S.NegativeInfinity else large - small
    return Inequality(difference, strict=len(op) == 1)


def solve_for_bound(
    inequality: Inequality, symbol: Symbol, scope: Scope
) -> tuple[bool, Bound] | None:
    """Return (is_lower, bound) for `symbol`, or None unless `inequality` is monotone in it."""
    difference = inequality.difference
    function = match_monotone(difference, symbol, scope)
    if (
        function is None
        and difference.is_Add
        and not any(p < 0 for _, p in compute_factorization(difference).powers)
    ):
        # `a k + b k - n` is monotone in k once its terms are collected.
        atoms = [atom for atom in find_atoms(difference) if symbol in atom.free_symbols]
        terms = compute_coefficients(difference, symbol) if atoms == [symbol] else ()
        function = (
            match_monotone(terms[0] + terms[1] * symbol, symbol, scope) if len(terms) == 2 else None
        )
    if function is None or not function.has_preimage(S.Zero, scope):
        return None
    value = function.compute_preimage(S.Zero)
    if value.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit, *INFINITIES):
        return None
    return function.is_increasing, Bound(factor_if_shorter(value, scope), not inequality.strict)


def add_bound(domain: Domain, is_lower: bool, bound: Bound, scope: Scope) -> Domain:
    """Return `domain` with `bound` added and redundant bounds removed."""
    if domain.integer and bound.value.is_number:
        rounded = ceiling(bound.value) if is_lower else floor(bound.value)
        is_excluded = rounded == bound.value and not bound.closed
        step = 1 if is_lower else -1
        bound = Bound(rounded + (step if is_excluded else 0), True)

    def is_at_least_as_tight(tight: Bound, loose: Bound) -> bool:
        difference = (tight.value - loose.value) * (1 if is_lower else -1)
        return Inequality(difference, strict=tight.closed and not loose.closed).is_proved(scope)

    bounds = domain.lower_bounds if is_lower else domain.upper_bounds
    if any(is_at_least_as_tight(old, bound) for old in bounds):
        return domain
    bounds = (*(old for old in bounds if not is_at_least_as_tight(bound, old)), bound)
    return (
        replace(domain, lower_bounds=bounds) if is_lower else replace(domain, upper_bounds=bounds)
    )


def narrow_scope(scope: Scope, inequality: Inequality, symbol: Symbol) -> Scope | None:
    """Return `scope` with `inequality` as a bound on `symbol`, or None if it is not solvable."""
    solution = solve_for_bound(inequality, symbol, scope)
    return solution and scope.declare_symbol(symbol, add_bound(scope[symbol], *solution, scope))


def assume_inequality(scope: Scope, inequality: Inequality) -> Scope:
    """Return `scope` with `inequality` as a bound on its last declared symbol, if possible."""
    if inequality.is_proved(scope):
        return scope
    symbol = scope.find_last_symbol(inequality.difference)
    return (symbol and narrow_scope(scope, inequality, symbol)) or scope


def is_consistent(inequalities: Iterable[Inequality], scope: Scope) -> bool:
    """Return False if `inequalities` are proved contradictory, as `0 < x < 1` for an integer x."""
    for inequality in inequalities:
        if inequality.is_refuted(scope):
            return False
        scope = assume_inequality(scope, inequality)
    return True


def drop_signed_factors(inequality: Inequality, scope: Scope) -> Inequality:
    """Return `inequality` without the factors whose sign is known in `scope`."""
    number, powers = compute_factorization(inequality.difference)
    factors = [S.One if number > 0 else S.NegativeOne if number < 0 else S.Zero]
    for base, power in powers:
        signs = compute_signs(base**power, scope)
        factors.append(
            {POSITIVE: S.One, NEGATIVE: S.NegativeOne}.get(signs, base ** (2 - power % 2))
        )
    return Inequality(Mul(*factors), inequality.strict)


def get_endpoints(domain: Domain) -> tuple[Bound, Bound]:
    """Return the lower and upper endpoints of `domain`, each as one expression."""

    def combine_bounds(bounds: tuple[Bound, ...], extreme: type[Expr], default: Expr) -> Bound:
        if len(bounds) > 1:
            values = (bound.value for bound in bounds)
            return Bound(extreme(*values), any(bound.closed for bound in bounds))
        return bounds[0] if bounds else Bound(default, False)

    return combine_bounds(domain.lower_bounds, MaxFunction, S.NegativeInfinity), combine_bounds(
        domain.upper_bounds, MinFunction, S.Infinity
    )
