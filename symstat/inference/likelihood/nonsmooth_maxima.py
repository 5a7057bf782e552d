"""Maxima that differentiation does not find: at a median, and over the whole numbers."""

from dataclasses import dataclass
from functools import reduce

from sympy import Add, Expr, Mul, S, Symbol, exp

from symstat.algebra.functions import (
    AbsoluteValue,
    Aggregate,
    Ceiling,
    Floor,
    MaxFunction,
    MinFunction,
    SampleSum,
    WeightedValue,
)
from symstat.algebra.inequalities import (
    Inequality,
    assume_inequality,
    drop_signed_factors,
    solve_for_bound,
)
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.scope import Role, Scope
from symstat.algebra.signs import compute_weak_sign, is_nonnegative, is_positive
from symstat.algebra.simplify import (
    collect_terms,
    compute_derivative,
    count_nodes,
    factor_if_shorter,
    has_minus,
    split_factors,
    to_gamma_powers,
)
from symstat.algebra.sums import compute_forward_difference
from symstat.inference.likelihood.concavity import extract_summand
from symstat.inference.likelihood.maximum import MaximizationProblem, Maximum
from symstat.inference.likelihood.statistics import StatisticRegistry


@dataclass(frozen=True, kw_only=True)
class MedianMaximum(Maximum):
    """The log-likelihood is a constant less `scale` times the weighted distances to `values`."""

    scale: Expr
    weights: Expr
    values: SampleSum
    median: Symbol


@dataclass(frozen=True, kw_only=True)
class RatioMaximum(Maximum):
    """`L(k + 1)/L(k)` exceeds 1 exactly when k is below a threshold, if that has a formula."""

    log_ratio: tuple[Expr, ...]
    threshold: Expr | None
    is_nonincreasing: bool = False  # whether the ratio is known never to rise


def clamp_estimate(value: Expr, problem: MaximizationProblem, above: Expr | None = None) -> Expr:
    """The nearest value in the range. `above` is known to be at least the lower end if it is."""
    low, high, scope = problem.low.value, problem.high.value, problem.scope
    lows = low.args if isinstance(low, MaxFunction) else [low] * (low not in INFINITIES)
    lows = [
        end for end in lows if not is_nonnegative((value if above is None else above) - end, scope)
    ]
    value = MaxFunction(value, *lows) if lows else value
    return value if high in INFINITIES else MinFunction(value, high)


def find_median_maximum(
    problem: MaximizationProblem, statistics: StatisticRegistry
) -> MedianMaximum | None:
    parameter, scope = problem.parameter, problem.scope
    groups = collect_terms((term for term in problem.terms if term.has(parameter)), {parameter})
    (total, coefficient), *others = groups.items()
    factor, distance = split_factors(
        total.body if isinstance(total, SampleSum) else S.One, {parameter}
    )
    if others or not isinstance(distance, AbsoluteValue):
        return None
    derivative = compute_derivative(inside := distance.args[0], parameter)
    value, weights = (
        factor_if_shorter(parameter - inside / derivative, scope),
        factor * _make_absolute_value(derivative, scope),
    )
    if scope.has_parameter(value * derivative) or not (
        is_positive(-coefficient, scope) and is_nonnegative(factor, scope)
    ):
        return None
    common, weights = split_factors(weights, scope.find_columns())
    median = statistics.define_median(
        value if weights == 1 else WeightedValue(value, weights), total.index
    )
    scope = scope.declare_symbol(median, statistics.scope[median]).declare_symbol(
        parameter, scope[parameter], last=True
    )
    estimate = clamp_estimate(
        median, MaximizationProblem(problem.terms, parameter, scope, problem.low, problem.high, ())
    )
    return MedianMaximum(
        *(parameter, scope, problem.low, problem.high, (), estimate),
        scale=-coefficient * common,
        weights=weights,
        values=SampleSum(value, total.index, total.size),
        median=median,
    )


def _make_absolute_value(expr: Expr, scope: Scope) -> Expr:
    sign = compute_weak_sign(expr, scope)
    return sign * expr if sign else AbsoluteValue(-expr if has_minus(expr) else expr)


def find_ratio_maximum(problem: MaximizationProblem) -> RatioMaximum | None:
    """With no formula for the threshold, the estimate is left open."""
    k, scope = problem.parameter, problem.scope
    pieces = [piece for term in problem.terms for piece in compute_forward_difference(term, k)]
    if any(to_gamma_powers(part) for piece in pieces for part in piece.atoms(Expr) if part.has(k)):
        return None
    groups = collect_terms(pieces, {k})
    constant = groups.pop(S.One, S.Zero)
    terms = (*Add.make_args(constant) * (constant != 0), *(c * part for part, c in groups.items()))
    setting = k, scope, problem.low, problem.high, ()
    if not any(total.has(k) for term in terms for total in term.atoms(Aggregate)):
        ratio = Mul(*map(exp, terms))
        # With p = 0 or 1, say, there would be no threshold.
        known = [s for s in scope.find_by_role(Role.KNOWN) if ratio.has(s) and not scope[s].integer]
        ends = (
            (s, sign, b)
            for s in known
            for sign, bs in ((1, scope[s].lower_bounds), (-1, scope[s].upper_bounds))
            for b in bs
        )
        strict = tuple(
            Inequality(sign * (s - bound.value)) for s, sign, bound in ends if bound.closed
        )
        inside = reduce(assume_inequality, strict, scope)
        for rises in (Inequality(Add(*terms)), drop_signed_factors(Inequality(ratio - 1), inside)):
            if (
                rises.difference.has(k)
                and (found := solve_for_bound(rises, k, inside))
                and not found[0]
            ):
                threshold = found[1].value
                next_one = factor_if_shorter(threshold + 1, scope)
                best = min(Floor(next_one), Ceiling(threshold), key=count_nodes)
                estimate = clamp_estimate(
                    best, problem, next_one if isinstance(best, Floor) else threshold
                )
                return RatioMaximum(
                    *setting, estimate, strict, log_ratio=terms, threshold=threshold
                )
    falls = is_nonnegative(-extract_summand(compute_derivative(Add(*terms), k)), scope)
    return RatioMaximum(*setting, None, log_ratio=terms, threshold=None, is_nonincreasing=falls)
