"""Equivalent forms of a closed-form estimate: in named statistics, in sums, in sample means."""

from typing import Literal

from sympy import Expr, S

from symstat.algebra.display_forms import collect_subexpressions
from symstat.algebra.functions import SampleSum
from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import count_nodes, factor_expression
from symstat.inference.likelihood.statistics import StatisticRegistry

MAX_EXPANDED_SIZE = 24  # an estimate with more nodes is given in named statistics only

type EstimateKind = Literal["mean", "proportion", "reciprocal_mean"]


def list_estimate_forms(
    stage_estimate: Expr, estimate: Expr, statistics: StatisticRegistry, *, include_named: bool
) -> list[Expr]:
    """Return the forms in which to display `estimate`.

    `stage_estimate` is the same estimate in terms of the other parameters. With `include_named`,
    the form in named statistics precedes the expanded one.
    """
    means = rewrite_in_means(estimate, statistics)
    is_shorter = count_nodes(stage_estimate) <= count_nodes(estimate)
    if is_shorter and statistics.scope.has_parameter(stage_estimate):
        return [stage_estimate, *means]
    expanded = statistics.expand_names(estimate, keep_standard=True)
    if count_nodes(expanded) > MAX_EXPANDED_SIZE:
        return [estimate, *means]
    return [estimate, expanded, *means] if include_named else [expanded, *means]


def rewrite_in_means(estimate: Expr, statistics: StatisticRegistry) -> list[Expr]:
    """Return `estimate` in sample means if the sample sizes then cancel, or else an empty list."""
    sums = {
        statistic.symbol: total
        for total, statistic in statistics.by_definition.items()
        if isinstance(total, SampleSum) and total.body.is_Symbol and estimate.has(statistic.symbol)
    }
    sizes = [total.size for total in sums.values()]
    if not (sums and all(size.is_Symbol for size in sizes) and estimate.has(*sizes)):
        return []
    # The symbol of each sum denotes its mean here, so that no unused mean is defined.
    scaled = estimate.xreplace({symbol: total.size * symbol for symbol, total in sums.items()})
    scaled = factor_expression(scaled, statistics.scope)
    if scaled.has(*sizes):
        return []
    means = {s: statistics.define_mean(total.body, S.One, total.index) for s, total in sums.items()}
    return [scaled.xreplace(means)]


def classify_estimate(estimate: Expr, statistics: StatisticRegistry) -> EstimateKind | None:
    """Return the standard statistic that `estimate` equals, or None."""
    expanded = statistics.expand_names(estimate)
    for sample in statistics.model.samples:
        if sample.index is None:
            continue
        mean = SampleSum(sample.variables[0], sample.index, sample.size) / sample.size
        if expanded == mean:
            domain = statistics.scope[sample.variables[0]]
            bounds = [bound.value for bound in domain.lower_bounds + domain.upper_bounds]
            return "proportion" if domain.integer and bounds == [0, 1] else "mean"
        if expanded == 1 / mean:
            return "reciprocal_mean"
    return None


def simplify_assumption(assumption: Inequality, scope: Scope) -> Inequality:
    """Return `assumption` with the repeated subexpressions of its difference collected."""
    return assumption._replace(difference=collect_subexpressions(assumption.difference, scope))
