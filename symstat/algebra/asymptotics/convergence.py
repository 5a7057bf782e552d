"""Whether an integral or a series converges absolutely, from its ends and its poles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from sympy import Expr, S, Symbol

from symstat.algebra.asymptotics.context import Context, Undecided
from symstat.algebra.asymptotics.expansion import Expander
from symstat.algebra.asymptotics.limits import Approach, run_expansion_by_cases
from symstat.algebra.asymptotics.monomials import ONE, Monomial, exponentiate_term, iterated_log
from symstat.algebra.asymptotics.series import IdenticallyZero, InsufficientOrder, Series
from symstat.algebra.asymptotics.singularities import find_singular_points
from symstat.algebra.inequalities import Inequality

MAX_LOG_DEPTH = 4


@dataclass(frozen=True)
class Convergence:
    """`verdict` is True if it converges under `conditions`, False if it diverges, else None.

    If `conditions_are_necessary`, it diverges wherever one of them fails. `approach` is the
    point at which it diverges or is undecided, or else the first that gives a condition; near
    that point the integrand is a non-zero constant times `growth`, where that is known.
    """

    verdict: bool | None
    conditions: tuple[Inequality, ...] = ()
    conditions_are_necessary: bool = True
    approach: Approach | None = None
    growth: Expr | None = None


def decide_convergence(
    log_kernel: Expr,
    variable: Symbol,
    low: Expr,
    high: Expr,
    context: Context,
    *,
    factor: Expr = S.One,
    is_series: bool = False,
) -> Convergence:
    """Decide whether |`factor`| exp(`log_kernel`) has a finite integral over (`low`, `high`).

    With `is_series`, it is summed over the integers from `low` to `high`; its terms are taken
    to be finite, so only an infinite end is examined.
    """
    ends = [Approach(variable, low, 1), Approach(variable, high, -1)]
    results = [
        decide_local_convergence(log_kernel, factor, approach, context)
        for approach in ends
        if approach.point.is_infinite or not is_series
    ]
    if not is_series and all(result.verdict is not False for result in results):
        results += _decide_at_poles(log_kernel, factor, ends, context)
    return combine_convergence(results)


def combine_convergence(results: Sequence[Convergence]) -> Convergence:
    """Return the convergence of a sum of non-negative integrals, from that of each."""
    for verdict in (False, None):
        if decisive := next((result for result in results if result.verdict is verdict), None):
            return decisive
    conditional = [result for result in results if result.conditions]
    if not conditional:
        return Convergence(True)
    conditions = tuple(dict.fromkeys(c for result in conditional for c in result.conditions))
    are_necessary = all(result.conditions_are_necessary for result in conditional)
    first = conditional[0]
    return Convergence(True, conditions, are_necessary, first.approach, first.growth)


def _decide_at_poles(
    log_kernel: Expr, factor: Expr, ends: list[Approach], context: Context
) -> Iterator[Convergence]:
    (variable, low, _), (_, high, _) = ends
    for expr in (factor, log_kernel):
        singular = find_singular_points(expr, variable, low, high, context)
        if not singular.is_complete:
            yield Convergence(None)
        for point in (*singular.points, *singular.possible):
            for side in (1, -1):
                approach = Approach(variable, point, side)
                result = decide_local_convergence(log_kernel, factor, approach, context)
                if point in singular.points or (result.verdict and not result.conditions):
                    yield result
                else:
                    yield Convergence(None, approach=approach)
                if result.verdict is False and point in singular.points:
                    return


def decide_local_convergence(
    log_kernel: Expr, factor: Expr, approach: Approach, context: Context
) -> Convergence:
    """Decide whether |`factor`| exp(`log_kernel`) is integrable on one side of one point."""

    def compute(expander: Expander) -> Convergence:
        try:
            logarithm = expander.ring.add(
                _expand_log_factor(factor, expander), expander.expand(log_kernel)
            )
        except IdenticallyZero:
            return Convergence(True)
        verdict, conditions, are_necessary = _apply_bertrand_test(logarithm, approach, expander)
        growth = _get_growth(logarithm, approach, expander) if conditions or not verdict else None
        return Convergence(verdict, conditions, are_necessary, approach, growth)

    result = _merge_cases(run_expansion_by_cases(compute, approach, context))
    return result or _decide_by_bound(log_kernel, factor, approach, context)


def _merge_cases(cases: list[Convergence] | None) -> Convergence | None:
    """Return the verdict on which all `cases` agree, under the conditions of all of them."""
    if not cases or len({case.verdict for case in cases}) > 1:
        return None
    if len(set(cases)) == 1:
        return cases[0]
    conditions = tuple(dict.fromkeys(c for case in cases for c in case.conditions))
    return Convergence(cases[0].verdict, conditions, not conditions, cases[0].approach)


def _expand_log_factor(factor: Expr, expander: Expander) -> Series:
    return expander.expand_log_magnitude(factor) if factor != 1 else Series()


def _decide_by_bound(
    log_kernel: Expr, factor: Expr, approach: Approach, context: Context
) -> Convergence:
    """Where `factor` has no leading term, as for `x sin x`, an upper bound may still converge."""

    def compute(expander: Expander) -> Convergence:
        if (bound := expander.expand(factor).bound) is None:
            return Convergence(True)
        logarithm = expander.ring.add(
            expander.ring.collect(bound.get_log_terms()), expander.expand(log_kernel)
        )
        verdict, conditions, _ = _apply_bertrand_test(logarithm, approach, expander)
        return Convergence(verdict or None, conditions, False, approach)

    result = _merge_cases(run_expansion_by_cases(compute, approach, context))
    return result or Convergence(None, approach=approach)


def _apply_bertrand_test(
    logarithm: Series, approach: Approach, expander: Expander
) -> tuple[bool, tuple[Inequality, ...], bool]:
    """Compare the integrand, as a function of t, with 1/(t log t log log t ...).

    Return the verdict, its conditions, and whether they are necessary.
    """
    ring, context = expander.ring, expander.ring.context
    borderline = [(iterated_log(depth), S.One) for depth in range(1, MAX_LOG_DEPTH + 1)]
    jacobian = [] if approach.point.is_infinite else [(iterated_log(1), S(-2))]
    excess = ring.collect([*logarithm.terms, *borderline, *jacobian], [logarithm.error])
    open_coefficients: list[Expr] = []  # those that the verdict depends on, largest term first
    for monomial, coefficient in excess.terms:
        if ring.compare(monomial) <= 0:
            raise Undecided("more logarithms than the test has")
        signs = context.get_signs(coefficient)
        if signs in ({1}, {-1}):
            return _derive_conditions(open_coefficients, signs == {-1}, context)
        if signs != {0}:
            open_coefficients.append(coefficient)
    raise InsufficientOrder


def _derive_conditions(
    coefficients: list[Expr], converges_if_all_zero: bool, context: Context
) -> tuple[bool, tuple[Inequality, ...], bool]:
    """The integral converges if the first of `coefficients` that is not zero is negative."""
    possible = [context.get_signs(coefficient) for coefficient in coefficients]
    if converges_if_all_zero and all(1 not in signs for signs in possible):
        return True, (), True
    if not converges_if_all_zero and all(-1 not in signs for signs in possible):
        return False, (), True
    if -1 not in possible[0] and len(coefficients) > 1:
        raise Undecided(coefficients[0])
    verdict, conditions, are_necessary = _derive_conditions(
        coefficients[1:], converges_if_all_zero, context
    )
    condition = Inequality(-coefficients[0], strict=not verdict or bool(conditions))
    return True, (condition,), are_necessary and (not conditions or 0 not in possible[0])


def _get_growth(logarithm: Series, approach: Approach, expander: Expander) -> Expr | None:
    try:
        large = expander.ring.split(logarithm)[0]
    except Undecided:
        return None
    monomials = (exponentiate_term(*term) for term in large)
    return reduce(Monomial.__mul__, monomials, ONE).to_expr(approach.t)
