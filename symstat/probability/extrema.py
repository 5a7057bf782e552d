"""The distribution of a sample's maximum or minimum, and of its minimum given its maximum."""

from typing import NamedTuple

from sympy import Expr, S, Symbol

from symstat.algebra.display_forms import combine_powers, simplify_for_display
from symstat.algebra.functions import AbsoluteValue, Aggregate, SampleMaximum, SampleMinimum
from symstat.algebra.monotone import match_monotone
from symstat.algebra.simplify import compute_derivative
from symstat.probability.expectations import RandomVariable
from symstat.probability.sampling_distributions import (
    build_distribution,
    compute_interval_probability,
)
from symstat.syntax.tree import Relation


class ExtremumDistribution(NamedTuple):
    """The distribution of `statistic`, whose value is written as the observation's symbol x.

    It is at most x (or at least x, for a minimum) exactly if every observation is in `interval`.
    """

    statistic: Aggregate
    function: Expr  # of x, which equals the original extremum
    is_maximum: bool
    interval: tuple[Expr, Expr]
    probability: Expr  # that every observation is in `interval`
    density: Expr
    support: Relation
    variable: RandomVariable


class ConditionalMinimum(NamedTuple):
    """The minimum given the maximum. Each other observation exceeds it with `probability`."""

    variable: RandomVariable
    probability: Expr


def find_extremum_distribution(
    extremum: Aggregate, column: Symbol, observation: RandomVariable
) -> ExtremumDistribution | None:
    """Return the distribution of the order statistic of `column` that determines `extremum`.

    Return None unless the body of `extremum` is monotone, or is |x| on a symmetric support.
    """
    x, (low, high), size = observation.symbol, observation.endpoints, extremum.size
    is_discrete, outer_scope = observation.distribution.discrete, observation.outer_scope
    function, is_maximum = extremum.body.xreplace({column: x}), isinstance(extremum, SampleMaximum)
    if function == AbsoluteValue(x) and is_maximum and low == -high and not is_discrete:
        statistic, low, function, interval = extremum, S.Zero, x, (-x, x)
    elif monotone := match_monotone(function, x, observation.scope):
        is_maximum = is_maximum == monotone.is_increasing
        interval = (low, x) if is_maximum else (x, high)
        statistic = (SampleMaximum if is_maximum else SampleMinimum)(column, *extremum.args[1:])
    else:
        return None
    flat = build_distribution(S.One, x, low, high, is_discrete, outer_scope)
    (support,), scope = flat.support, RandomVariable(flat, outer_scope).scope
    p = compute_interval_probability(*interval, observation, scope)
    if p is None:
        return None
    sign = 1 if is_maximum else -1
    if is_discrete:
        density = p**size - simplify_for_display(p.xreplace({x: x - sign}), scope) ** size
    else:
        derivative = simplify_for_display(sign * compute_derivative(p, x), scope)
        density = combine_powers(size * p ** (size - 1) * derivative, scope)
    distribution = build_distribution(density, x, low, high, is_discrete, outer_scope)
    variable = RandomVariable(distribution, outer_scope)
    return ExtremumDistribution(
        statistic, function, is_maximum, interval, p**size, density, support, variable
    )


def find_conditional_minimum(
    observation: RandomVariable, size: Expr, u: Symbol
) -> ConditionalMinimum | None:
    """Return the minimum `u` of `size` continuous observations, given that their maximum is x.

    Return None if the distribution function of `observation` has no closed form.
    """
    x, low, scope = observation.symbol, observation.endpoints[0], observation.scope
    cdf = compute_interval_probability(low, x, observation, scope)
    if cdf is None:
        return None
    between = simplify_for_display(cdf - cdf.xreplace({x: u}), scope)
    derivative = compute_derivative(cdf, x).xreplace({x: u})
    density = (size - 1) * derivative * between ** (size - 2) / cdf ** (size - 1)
    variable = RandomVariable(build_distribution(density, u, low, x, False, scope), scope)
    return ConditionalMinimum(variable, between / cdf)
