"""A parameter with its range of integration or summation, and the subranges that bounds select."""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Expr, S, Symbol, ceiling, floor

from symstat.algebra.display_trees import build_domain_tree
from symstat.algebra.functions import (
    Ceiling,
    DefiniteIntegral,
    DefiniteSum,
    Floor,
    MaxFunction,
    MinFunction,
)
from symstat.algebra.inequalities import Inequality, get_endpoints, solve_for_bound
from symstat.algebra.integrals import IntegralResult, compute_integral
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.sums import compute_sum
from symstat.errors import CannotDerive
from symstat.probability.formula_context import FormulaContext
from symstat.syntax.tree import IndexedReduction, Integral, Node, Relation, make_variable


class IntegrationRange(NamedTuple):
    """A parameter and its range. If `is_integer`, the range includes both endpoints."""

    symbol: Symbol
    low: Expr
    high: Expr
    is_integer: bool = False

    @classmethod
    def from_domain(cls, symbol: Symbol, domain: Domain) -> IntegrationRange:
        low, high = get_endpoints(domain)
        return cls(symbol, low.value, high.value, domain.integer)

    @property
    def endpoints(self) -> tuple[Expr, Expr]:
        return self.low, self.high

    def build_integral_tree(self, body: Node, context: FormulaContext) -> Node:
        low, high = map(context.to_tree, self.endpoints)
        if self.is_integer:
            return IndexedReduction("sum", body, self.symbol.name, low, high)
        return Integral(body, make_variable(self.symbol.name), low, high)

    def build_integral(self, body: Expr) -> Expr:
        return (DefiniteSum if self.is_integer else DefiniteIntegral)(body, *self[:3])

    def compute_integral(self, body: Expr, context: FormulaContext) -> IntegralResult | None:
        method = compute_sum if self.is_integer else compute_integral
        return method(body, self.symbol, self.low, self.high, context.scope)

    def build_relation(self, scope: Scope) -> Relation:
        """Return the range as inequalities, such as `0 < p < 1`."""
        lowers, uppers = (
            () if end in INFINITIES else (Bound(end, self.is_integer),) for end in self.endpoints
        )
        domain = Domain(Role.PARAMETER, lowers, uppers)
        return build_domain_tree(make_variable(self.symbol.name), domain, scope)


def solve_for_limits(
    conditions: Sequence[Inequality], limits: IntegrationRange, context: FormulaContext
) -> tuple[Bound, Bound]:
    """Return the lower and upper bound that `conditions` put on the variable of `limits`."""
    bounds = [Bound(-S.Infinity, False), Bound(S.Infinity, False)]
    for condition in conditions:
        solution = solve_for_bound(condition, limits.symbol, context.scope)
        if solution is None or bounds[index := 0 if solution[0] else 1].value not in INFINITIES:
            raise CannotDerive(f"symstat cannot turn this into a range of {limits.symbol.name}.")
        bounds[index] = solution[1]
    return bounds[0], bounds[1]


def clip_range(
    low: Bound, high: Bound, limits: IntegrationRange, context: FormulaContext
) -> IntegrationRange:
    """Return the intersection of `limits` with the interval from `low` to `high`."""
    has_low, has_high = low.value not in INFINITIES, high.value not in INFINITIES
    if not limits.is_integer:
        return limits._replace(
            low=_clamp_value(low.value, limits, context.scope) if has_low else limits.low,
            high=_clamp_value(high.value, limits, context.scope) if has_high else limits.high,
        )
    first = MaxFunction(_round_bound(low, 1), limits.low) if has_low else limits.low
    last = _round_bound(high, -1) if has_high else limits.high
    if limits.high not in (last, S.Infinity):
        last = MinFunction(last, limits.high)
    return limits._replace(low=first, high=last)


def _clamp_value(value: Expr, limits: IntegrationRange, scope: Scope) -> Expr:
    for end, sign, extremum in ((limits.low, 1, MaxFunction), (limits.high, -1, MinFunction)):
        if end not in INFINITIES and not is_nonnegative(sign * (value - end), scope):
            is_outside = is_nonnegative(sign * (end - value), scope)
            value = end if is_outside else extremum(value, end)
    return value


def _round_bound(bound: Bound, direction: int) -> Expr:
    """Return the nearest integer that satisfies `bound`; `direction` is 1 for a lower one."""
    rounds_up = bound.closed == (direction > 0)
    if bound.value.is_Rational:
        rounded = ceiling(bound.value) if rounds_up else floor(bound.value)
    else:
        rounded = (Ceiling if rounds_up else Floor)(bound.value)
    return rounded if bound.closed else rounded + direction
