"""The change of variable that takes the parameters out of a density: x = mu + sigma z."""

from collections.abc import Iterator
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol, exp, log, sqrt

from symstat.algebra.display_forms import combine_powers, evaluate_special_values
from symstat.algebra.integrals import decompose_kernel
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import is_positive
from symstat.algebra.simplify import (
    compute_derivative,
    compute_log_terms,
    factor_expression,
    factor_if_shorter,
    split_factors,
    split_powers,
)


class Substitution(NamedTuple):
    """`x = value(z)`, an increasing function, for z between two ends."""

    old_variable: Symbol
    new_variable: Symbol
    value: Expr
    low: Expr
    high: Expr
    outer_scope: Scope

    @property
    def scope(self) -> Scope:
        return declare_interval(self.new_variable, self.low, self.high, self.outer_scope)

    def transform_expression(self, expr: Expr) -> Expr:
        scope, z = self.scope, self.new_variable
        changed = evaluate_special_values(
            split_powers(expr.xreplace({self.old_variable: self.value}), scope), scope
        )
        changed = changed.replace(
            lambda part: isinstance(part, log) and part.has(z),
            lambda part: Add(*compute_log_terms(part.args[0], scope)),
        )
        changed = changed.replace(
            lambda part: part.is_Add and part.has(z) and not part.has(exp),
            lambda part: _factor_bracket(part, z, scope),
        )
        return split_powers(changed, scope)

    def transform_density(self, density: Expr) -> Expr:
        scope = self.scope
        expr = self.transform_expression(density) * split_powers(
            compute_derivative(self.value, self.new_variable), scope
        )
        return combine_powers(expr, scope)


def _factor_bracket(bracket: Expr, z: Symbol, scope: Scope) -> Expr:
    """Factor `bracket` if that removes a symbol: `s^2 + s^2 z^2` becomes `s^2 (1 + z^2)`."""
    form = factor_expression(bracket, scope)
    return form if split_factors(form, {z})[1].free_symbols < bracket.free_symbols else bracket


def declare_interval(x: Symbol, low: Expr, high: Expr, scope: Scope) -> Scope:
    lowers, uppers = (() if end in INFINITIES else (Bound(end, False),) for end in (low, high))
    return scope.declare_symbol(x, Domain(Role.DATA, lowers, uppers), last=True)


def find_standardization(
    density: Expr, x: Symbol, z: Symbol, low: Expr, high: Expr, scope: Scope
) -> Substitution | None:
    """Return the substitution that minimises the symbols in `density` and its range, if any."""

    def count_symbols(expr: Expr, variable: Symbol, *ends: Expr) -> int:
        parts = split_factors(expr, {variable})[1], variable, *ends
        return len(set().union(*(part.free_symbols for part in parts)))

    best, min_count = None, count_symbols(density, x, low, high) + density.has(log(x))
    for value, start, stop in _generate_substitutions(density, x, z, low, high, scope):
        substitution = Substitution(x, z, value, start, stop, scope)
        if (
            value != z
            and (count := count_symbols(substitution.transform_density(density), z, start, stop))
            < min_count
        ):
            best, min_count = substitution, count
    return best


def _generate_substitutions(
    density: Expr, x: Symbol, z: Symbol, low: Expr, high: Expr, scope: Scope
) -> Iterator[tuple[Expr, Expr, Expr]]:
    if (low, high) == (-S.Infinity, S.Infinity):
        yield from ((line, low, high) for line in _generate_affine_maps(density, x, z, scope))
    elif (low, high) == (0, S.Infinity) and density.has(log(x)):
        inner = density.xreplace({log(x): z, x: exp(z)}).xreplace({z: x})
        yield from ((exp(line), -high, high) for line in _generate_affine_maps(inner, x, z, scope))
    elif (low, high) == (0, S.Infinity):
        decomposition = decompose_kernel(
            split_powers(density, declare_interval(x, low, high, scope)), x
        )
        if (
            decomposition and len(decomposition.exponent) == 1
        ):  # a Weibull density becomes an exponential one
            ((part, rate),) = decomposition.exponent.items()
            base, power = part.as_base_exp()
            if base == x and not power.is_number and is_positive(power, scope):
                yield (
                    split_powers((z / -rate) ** (1 / power), declare_interval(z, low, high, scope)),
                    low,
                    high,
                )
    elif low not in (0, -S.Infinity) and density.has(x):
        if high is S.Infinity:
            yield low + z, S.Zero, high
        else:
            yield low + factor_if_shorter(high - low, scope) * z, S.Zero, S.One


def _generate_affine_maps(density: Expr, x: Symbol, z: Symbol, scope: Scope) -> Iterator[Expr]:
    """Yield `centre + scale z` for each candidate scale in `density`."""
    brackets = [part for part in density.atoms(Add) if x in part.args or -x in part.args]
    centres = {x - part if x in part.args else x + part for part in brackets}
    centre = centres.pop() if len(centres) == 1 else S.Zero
    centre = S.Zero if centre.has(x) else centre
    yield centre + z
    for symbol in sorted(density.free_symbols - {x}, key=str):
        if is_positive(symbol, scope):
            yield from (
                centre + s * z for s in (symbol, sqrt(symbol), 1 / symbol, 1 / sqrt(symbol))
            )
