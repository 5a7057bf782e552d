"""Whether an integral over several parameters converges.

An upper bound that is a product of one-variable integrands proves convergence. Without one, the
integrand is examined along each parameter with the others held fixed, and along the curves on
which several parameters approach their ends together. Divergence on any of these is divergence,
because it persists for nearby values of the constants.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, product
from operator import itemgetter
from typing import NamedTuple

from sympy import Expr, Pow, Rational, S, Symbol, default_sort_key, log

from symstat.algebra.asymptotics import Approach, Context, Convergence
from symstat.algebra.asymptotics.convergence import decide_local_convergence
from symstat.algebra.asymptotics.expansion import substitute_row
from symstat.algebra.functions import AbsoluteValue, Aggregate
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.simplify import compute_derivative
from symstat.probability.integrability import (
    MAX_ROW_COUNT,
    ContextFactory,
    Existence,
    Integrand,
    IntegrationLimits,
    combine_results,
    decide_univariate,
    decide_with_bound,
    is_real_and_defined,
)
from symstat.probability.separation import SeparatedProduct, separate_variables

# Values that no model singles out, one for each parameter.
_GENERIC_VALUES = (Rational(6180339, 10**7), Rational(4142135, 10**7), Rational(7320508, 10**7))
_EXTREME_SCALE = 10**6
MAX_DIMENSION = len(_GENERIC_VALUES)


class _Interval(NamedTuple):
    symbol: Symbol
    low: Expr
    high: Expr
    is_integer: bool = False


def decide_existence(
    integrand: Integrand,
    create_context: ContextFactory,
    dominating_terms: Sequence[Expr] | None = None,
) -> Existence:
    """Decide `integrand`, whose kernel is at most a constant times that of `dominating_terms`."""
    context, is_univariate = create_context({}), len(integrand.ranges) == 1
    result = decide_univariate(integrand, context) if is_univariate else Existence(None)
    if result.verdict is not None:
        return result
    for terms in filter(None, (None if is_univariate else integrand.log_terms, dominating_terms)):
        if _has_integrable_bound(replace(integrand, log_terms=tuple(terms)), context):
            return Existence(True)
    if not 1 < len(integrand.ranges) <= MAX_DIMENSION or any(
        r.is_integer for r in integrand.ranges
    ):
        return result
    integrand, results = _map_to_box(integrand), []
    for result in chain(
        _examine_slices(integrand, create_context), _examine_paths(integrand, create_context)
    ):
        if result.verdict is False:
            return result
        has_parameter = any(
            condition.difference.has(*integrand.variables) for condition in result.conditions
        )
        results.append(Existence(None) if has_parameter else result)
        if results[-1].verdict is None and context.data is None:
            break
    return combine_results(results)


def _has_integrable_bound(integrand: Integrand, context: Context) -> bool:
    """Drop each coupling term that is never positive, and integrate what is left as a product."""
    variables, scope = integrand.variables, context.scope
    if any(end.has(*variables) for limits in integrand.ranges for end in (limits.low, limits.high)):
        return False
    coupled = [t for t in integrand.log_terms if len(t.free_symbols.intersection(variables)) > 1]
    if not all(is_nonnegative(-term, scope) for term in coupled):
        return False
    terms = [term for term in integrand.log_terms if term not in coupled]
    products = separate_variables(integrand.factor, variables, scope)
    if products is None and not _is_bounded_by_one(integrand.factor, scope):
        return False
    parts = dict.fromkeys(
        Integrand(
            tuple(t for t in terms if t.has(limits.symbol)),
            p.factors.get(limits.symbol, S.One),
            (limits,),
        )
        for p in products or [SeparatedProduct(S.One, {})]
        for limits in integrand.ranges
    )
    return all(decide_univariate(part, context).is_unconditional for part in parts)


def _is_bounded_by_one(expr: Expr, scope: Scope) -> bool:
    return is_nonnegative(1 - expr, scope) and is_nonnegative(1 + expr, scope)


def _map_to_box(integrand: Integrand) -> Integrand:
    """Rescale to (0, 1) each finite range whose limits hold other variables, as on a simplex."""
    for index, limits in enumerate(integrand.ranges):
        width = limits.high - limits.low
        if width.has(*integrand.variables) and not width.has(S.Infinity):
            change = {limits.symbol: limits.low + width * limits.symbol}
            terms = (*(term.xreplace(change) for term in integrand.log_terms), log(width))
            ranges = list(integrand.ranges)
            ranges[index] = _Interval(limits.symbol, S.Zero, S.One)
            integrand = Integrand(terms, integrand.factor.xreplace(change), tuple(ranges))
    return integrand


def _examine_slices(integrand: Integrand, create_context: ContextFactory) -> Iterator[Existence]:
    """Decide each variable alone: for all values of the others, or else at a spread of them."""
    context = create_context({})
    for limits in integrand.ranges:
        terms = tuple(term for term in integrand.log_terms if term.has(limits.symbol))
        part, others = (
            Integrand(terms, integrand.factor, (limits,)),
            [r for r in integrand.ranges if r != limits],
        )
        general = decide_univariate(part, context)
        if general.verdict is False or general.is_unconditional or context.data is None:
            yield general
            continue
        for values in product(*map(_choose_values, others, _GENERIC_VALUES, strict=False)):
            fixed = {other.symbol: value for other, value in zip(others, values, strict=True)}
            yield replace(decide_univariate(part, create_context(fixed)), fixed_values=fixed)


def _choose_values(limits: IntegrationLimits, generic: Expr) -> list[Expr]:
    """Return a value in the middle of a range, and one near each of its ends."""
    offsets = [generic, generic / _EXTREME_SCALE, generic * _EXTREME_SCALE]
    if limits.low.is_infinite and limits.high.is_infinite:
        return [generic, -offsets[2], offsets[2]]
    if limits.low.is_infinite or limits.high.is_infinite:
        return [limits.high - d if limits.low.is_infinite else limits.low + d for d in offsets]
    return [limits.low + (limits.high - limits.low) * d for d in (*offsets[:2], 1 - offsets[1])]


def _examine_paths(integrand: Integrand, create_context: ContextFactory) -> Iterator[Existence]:
    """Decide each curve on which two or more variables approach their ends as powers."""
    base = create_context({})
    ends = {limits.symbol: _list_approaches(limits, integrand, base) for limits in integrand.ranges}
    degrees = {symbol: _find_degrees(symbol, integrand) for symbol in ends}
    for count in range(2, len(ends) + 1):
        for moving in combinations(ends, count):
            primary, *secondaries = moving
            values = {
                limits.symbol: generic
                if limits.symbol in moving
                else _choose_values(limits, generic)[0]
                for limits, generic in zip(integrand.ranges, _GENERIC_VALUES, strict=False)
                if limits.symbol != primary
            }
            context = _declare_positive(create_context(values), secondaries)
            choices = product(*(degrees[symbol] for symbol in moving))
            powers = dict.fromkeys(tuple(first / d for d in rest) for first, *rest in choices)
            for approaches, exponents in product(product(*(ends[s] for s in moving)), powers):
                yield _decide_path(integrand, approaches, exponents, context)


def _decide_path(
    integrand: Integrand,
    approaches: Sequence[Approach],
    exponents: Sequence[Expr],
    context: Context,
) -> Existence:
    """Substitute `constant * t^exponent` for the distance of each variable but the first."""
    primary, *secondaries = approaches
    path, log_jacobian = {}, S.Zero
    for (symbol, point, side), exponent in zip(secondaries, exponents, strict=True):
        if point.is_infinite:
            path[symbol] = (1 if point > 0 else -1) * symbol * primary.t**exponent
        else:
            path[symbol] = point + side * symbol / primary.t**exponent
        log_jacobian += (1 if point.is_infinite else -1) * exponent * log(primary.t)
    factor = integrand.factor.xreplace(path)

    def decide_kernel(log_kernel: Expr) -> Convergence:
        return decide_local_convergence(
            log_kernel.xreplace(path) + log_jacobian, factor, primary, context
        )

    result = decide_with_bound(decide_kernel, integrand.log_terms, context)
    return replace(Existence.from_convergence(result, integrand), path=path, integrand=None)


def _declare_positive(context: Context, symbols: Sequence[Symbol]) -> Context:
    positive = Domain(Role.PARAMETER, (Bound(S.Zero, False),))
    return replace(context, scope=Scope(context.scope.domains | dict.fromkeys(symbols, positive)))


def _list_approaches(
    limits: IntegrationLimits, integrand: Integrand, context: Context
) -> list[Approach]:
    """Return both ends of a range, and each centre in it at which a scale may collapse."""
    ends = [Approach(limits.symbol, limits.low, 1), Approach(limits.symbol, limits.high, -1)]
    centres = (
        centre
        for centre in _find_centers(limits.symbol, integrand, context)
        if all(
            e.point.is_infinite or context.get_signs(e.side * (centre - e.point)) == {1}
            for e in ends
        )
    )
    return [*ends, *(Approach(limits.symbol, centre, 1) for centre in dict.fromkeys(centres))]


def _find_centers(symbol: Symbol, integrand: Integrand, context: Context) -> Iterator[Expr]:
    """Yield the root of each linear residual in a coupling term, such as `x_i - symbol`.

    For a column, that is the most frequent observation, where the kernel is most singular.
    """
    others = [variable for variable in integrand.variables if variable != symbol]
    coupled = [e for e in (*integrand.log_terms, integrand.factor) if e.has(*others)]
    bases = (
        p.base if p.is_Pow else p.args[0] for e in coupled for p in e.atoms(Pow, AbsoluteValue)
    )
    for residual in sorted({base for base in bases if base.has(symbol)}, key=default_sort_key):
        derivative = compute_derivative(residual, symbol)
        if residual.has(*others, Aggregate) or derivative.has(symbol):
            continue
        root = -residual.xreplace({symbol: S.Zero}) / derivative
        if not (columns := context.get_columns(root)):
            yield root
        elif rows := context.data and context.data.get_distinct_rows(columns, MAX_ROW_COUNT):
            yield from filter(
                is_real_and_defined, [substitute_row(root, max(rows, key=itemgetter(1))[0])]
            )


def _find_degrees(symbol: Symbol, integrand: Integrand) -> list[Expr]:
    """Return the degrees with which `symbol` occurs; terms balance where their powers match."""
    powers = (power for term in integrand.log_terms for power in term.atoms(Pow))
    degrees = {abs(p.exp) for p in powers if p.exp.is_Rational and p.base.has(symbol)}
    return sorted({S.One, *degrees})[:3]
