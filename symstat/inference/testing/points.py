"""Points of the parameter space, at which a formula may have a removable singularity."""

from collections.abc import Mapping
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol

from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.simplify import is_defined
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.probability.expectations import build_interior_scope
from symstat.syntax.tree import Relation
lazy from symstat.algebra.asymptotics import Approach, Context, find_limit


class ParameterPoint(NamedTuple):
    """A value for each parameter, such as the estimates."""

    statistics: StatisticRegistry
    values: Mapping[Symbol, Expr]  # in the symbols of the estimates
    estimates: Mapping[Symbol, Expr]  # each of those symbols as a formula in the data
    conditions: tuple[Relation, ...] = ()
    is_closed: bool = True
    limit_parameter: Symbol | None = None  # at whose value the likelihood is only a limit

    def evaluate_expression(self, expr: Expr) -> Expr:
        """Return `expr` at this point, or its limit in `limit_parameter`; else it is undefined."""
        value = self.statistics.substitute_values(expr, self.values)
        if self.limit_parameter is not None and not is_defined(value):
            limit = self._find_limit(expr, self.limit_parameter)
            value = self.statistics.substitute_values(limit, self.values)
        return self.statistics.substitute_names(value)

    def _find_limit(self, expr: Expr, parameter: Symbol) -> Expr:
        """Return the finite limit of `expr` from each side within the range, or else NaN."""
        point, scope = self.values[parameter], self.statistics.scope
        ends = zip((-1, 1), get_endpoints(scope[parameter]), strict=True)
        context = Context(build_interior_scope(scope))
        limits = (
            find_limit(expr, Approach(parameter, point, side), context)
            for side, end in ends
            if end.value != point
        )
        first, *others = [S.NaN if limit is None else limit.value for limit in limits]
        if not is_defined(first) or first.has(S.Infinity, S.NegativeInfinity, S.ImaginaryUnit):
            return S.NaN
        is_two_sided = all(is_defined(other) and context.is_zero(other - first) for other in others)
        return first if is_two_sided else S.NaN


def remove_singularity(point: ParameterPoint, likelihood: Likelihood) -> ParameterPoint:
    """Return `point`, with a `limit_parameter` if `likelihood` has a removable singularity there.

    `t e^(t x) / (e^t - 1)` has one at `t = 0`. Only one parameter may cause it, since an iterated
    limit need not be the joint limit.
    """
    terms = [term for term in likelihood.terms if likelihood.scope.has_parameter(term)]
    singular = [
        parameter
        for parameter, value in point.values.items()
        if not all(is_defined(term.xreplace({parameter: value})) for term in terms)
    ]
    if len(singular) != 1 or likelihood.scope.has_parameter(point.values[singular[0]]):
        return point
    extended = point._replace(limit_parameter=singular[0])
    return extended if is_defined(extended.evaluate_expression(Add(*terms))) else point
