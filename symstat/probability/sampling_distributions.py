"""The distribution of a sum or an extremum of i.i.d. observations."""

from collections.abc import Iterator
from typing import NamedTuple

from sympy import Expr, S, Symbol, exp

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.integrals import compute_integral
from symstat.algebra.monotone import INFINITIES, match_monotone
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Domain, Role, Scope
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import compute_derivative, factor_expression, is_defined
from symstat.algebra.sums import compute_sum
from symstat.distributions.distribution import Distribution, find_family
from symstat.distributions.formulas import build_from_formula, make_interval
from symstat.model.model import Model
from symstat.probability.expectations import Expectation, RandomVariable
from symstat.probability.kernels import list_family_conditions, make_distribution
from symstat.syntax.tree import DistributionNode, make_variable


class SumDistribution(NamedTuple):
    """The `distribution` of the sample sum of `summand`, which is `sign * body - shift`."""

    sign: int
    shift: Expr
    summand: Expr
    mgf: Expectation  # of one summand
    distribution: Distribution


def find_sum_distribution(
    body: Expr, count: Expr, variable: RandomVariable, t: Symbol, s: Symbol, model: Model
) -> SumDistribution | None:
    """Return the distribution of `s`, the sum of `count` copies of `body`, by its mgf in `t`."""
    scope = variable.outer_scope
    for sign, shift in _list_sign_shifts(body, variable):
        summand = sign * body - shift
        mgf = variable.compute_mean(exp(t * summand))
        if not mgf.is_closed or mgf.is_divergent:
            continue
        log_derivative = count * _compute_log_derivative(mgf.value, t, scope)
        mean, variance = (
            f.xreplace({t: S.Zero}) for f in (log_derivative, compute_derivative(log_derivative, t))
        )
        if not is_defined(mean) or not is_defined(variance):
            continue
        for candidate in _match_moments(
            factor_expression(mean, scope), factor_expression(variance, scope), variable, s, model
        ):
            candidate_mgf = RandomVariable(candidate, scope).compute_mean(exp(t * s))
            if candidate_mgf.is_closed and is_zero(
                _compute_log_derivative(candidate_mgf.value, t, scope) - log_derivative
            ):
                return SumDistribution(sign, shift, summand, mgf, candidate)
    return None


def _list_sign_shifts(body: Expr, variable: RandomVariable) -> list[tuple[int, Expr]]:
    """Return candidate (sign, shift) pairs for which `sign * body - shift` starts at zero."""
    candidates = [(compute_weak_sign(body, variable.scope) or 1, S.Zero)]
    if function := match_monotone(body, variable.symbol, variable.scope):
        low, high = [function.compute_image(end) for end in variable.endpoints][
            :: 1 if function.is_increasing else -1
        ]
        candidates += [
            (sign, sign * end) for sign, end in ((1, low), (-1, high)) if end not in INFINITIES
        ]
    return list(dict.fromkeys(candidates))


def _compute_log_derivative(mgf: Expr, t: Symbol, scope: Scope) -> Expr:
    return factor_expression(compute_derivative(mgf, t) / mgf, scope)


def _match_moments(
    m: Expr, v: Expr, variable: RandomVariable, s: Symbol, model: Model
) -> Iterator[Distribution]:
    """Yield the distribution with mean `m` and variance `v` in each family closed under sums."""
    scope = variable.outer_scope
    if not variable.distribution.discrete:
        candidates = {"Normal": (m, v), "Gamma": (m**2 / v, m / v)}
    elif is_zero(m - v):
        candidates = {"Poisson": (m,)}
    else:
        candidates = {"Binomial": (m**2 / (m - v), 1 - v / m), "NegBin": (m**2 / (v - m), m / v)}
    for name, raw in candidates.items():
        family = find_family(name)
        if family and all(map(is_defined, raw)):
            values = [simplify_for_display(value, scope) for value in raw]
            if all(
                condition.is_proved(scope)
                for condition in list_family_conditions(family, values, model)
            ):
                yield make_distribution(
                    family, [build_display_tree(value, scope) for value in values], s
                )


def build_distribution(
    density: Expr, x: Symbol, low: Expr, high: Expr, discrete: bool, scope: Scope
) -> Distribution:
    """Return the distribution of `x` with `density` (or mass function) from `low` to `high`."""
    variable, inner = (
        make_variable(x.name),
        scope.declare_symbol(x, Domain(Role.PARAMETER), last=True),
    )
    support = make_interval(
        variable, *((build_display_tree(end, scope), discrete) for end in (low, high))
    )
    node = DistributionNode(
        "Mass" if discrete else "Density", (build_display_tree(density, inner), support), ("", "")
    )
    return build_from_formula(node, [variable])


def compute_interval_probability(
    low: Expr, high: Expr, variable: RandomVariable, scope: Scope
) -> Expr | None:
    """Return the probability from `low` to `high`, or None; the density must be one piece.

    The integration variable is `variable.dummy`, so the limits may contain `variable.symbol`.
    """
    distribution, z = variable.distribution, variable.dummy
    if distribution.choices or len(distribution.pieces) > 1:
        return None
    method = compute_sum if distribution.discrete else compute_integral
    integral = method(variable.density.xreplace({variable.symbol: z}), z, low, high, scope)
    return (
        None
        if integral is None or integral.conditions
        else simplify_for_display(integral.value, scope)
    )
