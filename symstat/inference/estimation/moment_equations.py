"""The scope of the moment equations, and the comparison of their solution with another."""

from collections.abc import Mapping, Sequence
from functools import reduce

from sympy import Expr, Symbol

from symstat.algebra.inequalities import Inequality, assume_inequality
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Scope
from symstat.algebra.signs import is_positive
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.model.summaries import AggregateReader
from symstat.probability.expectations import build_interior_scope, reduce_conditions


def build_solution_scope(
    equations: Mapping[Expr, Expr], conditions: Sequence[Inequality], scope: Scope
) -> tuple[Scope, list[Inequality]]:
    """Return the scope in which `equations` can be solved, and the signs that it adds to `scope`.

    `equations` maps each sample moment to its population moment, which exists under `conditions`.
    At a solution, a sample moment is positive if its population moment is.
    """
    interior = reduce_conditions(conditions, build_interior_scope(scope))[0]
    signs = [
        Inequality(moment) for moment, mean in equations.items() if is_positive(mean, interior)
    ]
    new_signs = [sign for sign in signs if not sign._replace(strict=False).is_proved(scope)]
    return reduce(assume_inequality, signs, interior), new_signs


def are_estimates_equal(
    first: Mapping[Symbol, Expr], second: Mapping[Symbol, Expr], statistics: StatisticRegistry
) -> bool:
    """Return whether `second` has the same estimate as `first` for each parameter of `first`."""
    reader = AggregateReader(statistics.model)
    differences = (statistics.expand_names(value - second.get(p, p)) for p, value in first.items())
    return all(is_zero(reader.expand_aggregates(difference)) for difference in differences)
