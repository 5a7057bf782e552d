"""Whether an integral or a series against a log-kernel converges, from its ends and its poles.

The normalising constant of a posterior, and each expectation under it, is such an integral.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from sympy import Add, Expr, Mul, Pow, S, Symbol, default_sort_key, log

from symstat.algebra.asymptotics import (
    Approach,
    Context,
    Convergence,
    decide_convergence,
    find_leading_term,
    find_limit,
    find_singular_points,
)
from symstat.algebra.asymptotics.expansion import MAX_DISTINCT_ROWS, substitute_row
from symstat.algebra.asymptotics.singularities import restrict_context
from symstat.algebra.functions import SampleSum
from symstat.algebra.inequalities import Inequality
from symstat.algebra.signs import is_nonnegative

# Returns a context in which some parameters have the given values, besides the user's numbers.
type ContextFactory = Callable[[Mapping[Symbol, Expr]], Context]

MAX_ROW_COUNT = 10**7


class IntegrationLimits(Protocol):
    """A variable of integration with its limits; of summation, if `is_integer`."""

    @property
    def symbol(self) -> Symbol: ...
    @property
    def low(self) -> Expr: ...
    @property
    def high(self) -> Expr: ...
    @property
    def is_integer(self) -> bool: ...


@dataclass(frozen=True)
class Integrand:
    """|`factor`| times the exponential of the sum of `log_terms`; `ranges` start innermost."""

    log_terms: tuple[Expr, ...]
    factor: Expr
    ranges: tuple[IntegrationLimits, ...]

    @property
    def variables(self) -> list[Symbol]:
        return [limits.symbol for limits in self.ranges]


@dataclass(frozen=True)
class Existence:
    """`verdict` is True if the integral is finite under `conditions`, False if not, else None.

    A divergence is at `approach`, where `integrand` behaves like `growth`. With several
    variables, the others are held at `fixed_values`, or else move along `path`, in which each
    symbol stands for a positive constant. If `depends_on_data`, the verdict is only for the
    user's numbers, and `conditions` are those that hold in general.
    """

    verdict: bool | None
    conditions: tuple[Inequality, ...] = ()
    conditions_are_necessary: bool = True
    approach: Approach | None = None
    growth: Expr | None = None
    integrand: Integrand | None = None
    fixed_values: Mapping[Symbol, Expr] = field(default_factory=dict)
    path: Mapping[Symbol, Expr] = field(default_factory=dict)
    depends_on_data: bool = False
    undefined_part: Expr | None = None  # a logarithm or a root with a negative argument there

    @classmethod
    def from_convergence(cls, result: Convergence, integrand: Integrand) -> Existence:
        return cls(
            result.verdict,
            result.conditions,
            result.conditions_are_necessary,
            result.approach,
            result.growth,
            integrand,
        )

    @property
    def is_unconditional(self) -> bool:
        """Whether it is proved finite with no condition."""
        return self.verdict is True and not self.conditions


def combine_results(results: Sequence[Existence]) -> Existence:
    """Return the existence of an integral that is finite exactly if each of `results` is."""
    for verdict in (False, None):
        if decisive := next((result for result in results if result.verdict is verdict), None):
            return decisive
    conditional = [result for result in results if result.conditions]
    if not conditional:
        return Existence(True)
    return replace(
        conditional[0],
        conditions=tuple(dict.fromkeys(c for result in conditional for c in result.conditions)),
        conditions_are_necessary=all(result.conditions_are_necessary for result in conditional),
    )


def decide_univariate(integrand: Integrand, context: Context) -> Existence:
    """Decide an `integrand` that has one range."""
    (limits,) = integrand.ranges
    if undefined := _find_negative_argument(integrand, context):
        return Existence(False, approach=undefined[1], undefined_part=undefined[0])
    if limits.is_integer and (pole := _find_infinite_term(integrand, context)) is not None:
        return Existence(False, approach=Approach(limits.symbol, pole), integrand=integrand)
    if limits.is_integer and _can_have_infinite_term(integrand, context):
        return Existence(None)

    def decide_kernel(log_kernel: Expr) -> Convergence:
        return decide_convergence(
            log_kernel,
            limits.symbol,
            limits.low,
            limits.high,
            context,
            factor=integrand.factor,
            is_series=limits.is_integer,
        )

    return Existence.from_convergence(
        decide_with_bound(decide_kernel, integrand.log_terms, context), integrand
    )


def decide_with_bound(
    decide_kernel: Callable[[Expr], Convergence], log_terms: Sequence[Expr], context: Context
) -> Convergence:
    """Apply `decide` to the log-kernel and, if that is undecided, to an upper bound of it."""
    result = decide_kernel(Add(*log_terms))
    if result.verdict is not None:
        return result
    bounds = [_bound_by_extreme_rows(term, context) for term in log_terms]
    if bounds != list(log_terms) and (bounded := decide_kernel(Add(*bounds))).verdict:
        return replace(bounded, conditions_are_necessary=False)
    return result


def is_real_and_defined(value: Expr) -> bool:
    """Return whether a substitution has left `value` real and finite."""
    return not value.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit)


def _bound_by_extreme_rows(term: Expr, context: Context) -> Expr:
    """Bound minus a sum of non-negative terms by keeping only the most extreme observations.

    In a long sample, a sum such as that of x_i^k has too many orders of growth to expand.
    """
    totals = [factor for factor in Mul.make_args(term) if isinstance(factor, SampleSum)]
    if len(totals) != 1 or context.data is None:
        return term
    coefficient, body = term / totals[0], totals[0].body
    if not is_nonnegative(-coefficient * body, context.scope):
        return term
    columns = context.get_columns(body)
    rows = [row for row, _ in context.data.get_distinct_rows(columns, MAX_ROW_COUNT) or ()]
    if len(rows) <= MAX_DISTINCT_ROWS:
        return term
    indices = range(len(rows))
    kept = {pick(indices, key=lambda k: rows[k][c]) for c in columns for pick in (min, max)}
    return Add(*(coefficient * substitute_row(body, rows[k]) for k in kept))


def _find_negative_argument(integrand: Integrand, context: Context) -> tuple[Expr, Approach] | None:
    """Return a logarithm or a root in the factor, and a point near which it has no real value."""
    (limits,) = integrand.ranges
    bounds = limits.symbol, limits.low, limits.high
    roots = (p for p in integrand.factor.atoms(Pow) if p.exp.is_Rational and not p.exp.is_Integer)
    for part in sorted({*roots, *integrand.factor.atoms(log)}, key=default_sort_key):
        argument = part.args[0]
        if not argument.has(limits.symbol) or -1 not in restrict_context(
            context, *bounds
        ).get_signs(argument):
            continue
        zeros = (
            () if limits.is_integer else find_singular_points(1 / argument, *bounds, context).points
        )
        approaches = [
            Approach(limits.symbol, limits.low, 1),
            Approach(limits.symbol, limits.high, -1),
        ]
        approaches += [Approach(limits.symbol, zero, side) for zero in zeros for side in (1, -1)]
        for approach in approaches:
            leading = find_leading_term(argument, approach, context)
            if leading and context.get_signs(leading[0]) == {-1}:
                return part, approach
    return None


def _can_have_infinite_term(integrand: Integrand, context: Context) -> bool:
    """Return whether the factor of a series has a pole that `context` cannot locate."""
    (limits,) = integrand.ranges
    bounds = limits.symbol, limits.low - S.Half, limits.high + S.Half
    singular = find_singular_points(integrand.factor, *bounds, context)
    points = (
        *singular.possible,
        *(p for p in singular.points if context.substitute_values(p).free_symbols),
    )
    return not singular.is_complete or any(point.is_integer is not False for point in points)


def _find_infinite_term(integrand: Integrand, context: Context) -> Expr | None:
    """Return an integer in the range of a series at which its term is infinite or undefined."""
    (limits,), log_kernel = integrand.ranges, Add(*integrand.log_terms)
    bounds = limits.symbol, limits.low - S.Half, limits.high + S.Half
    for expr in (integrand.factor, log_kernel):
        for point in map(
            context.substitute_values, find_singular_points(expr, *bounds, context).points
        ):
            if not point.is_Integer:
                continue
            limit = find_limit(log_kernel, Approach(limits.symbol, point), context)
            value = context.substitute_values(integrand.factor.xreplace({limits.symbol: point}))
            log_weight = None if limit is None else limit.value
            if log_weight is S.Infinity or (
                log_weight is not S.NegativeInfinity and not is_real_and_defined(value)
            ):
                return point
    return None
