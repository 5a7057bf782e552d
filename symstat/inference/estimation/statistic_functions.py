"""An estimator as a function of one statistic whose distribution is known."""

from sympy import Expr, Symbol

from symstat.algebra.display_forms import combine_powers
from symstat.algebra.functions import SampleSum
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import factor_expression, factor_if_shorter, is_defined
from symstat.model.model import Model
from symstat.model.summaries import AggregateReader
from symstat.probability.expectations import RandomVariable


def is_centered_sum_of_squares(total: SampleSum, x: Symbol, model: Model) -> bool:
    """Return whether `total` equals the sum of the squared deviations of `x` from its mean."""
    limits, reader = total.args[1:], AggregateReader(model)
    squares = SampleSum((x - SampleSum(x, *limits) / total.size) ** 2, *limits)
    return is_zero(reader.expand_aggregates(total) - reader.expand_aggregates(squares))


def compute_cochran_parameters(size: Expr, variance: Expr, scope: Scope) -> list[Expr]:
    """Return the gamma shape and rate of the centered sum of squares of a normal sample."""
    return [factor_expression(value, scope) for value in ((size - 1) / 2, 1 / (2 * variance))]


def simplify_integrand(function: Expr, variable: RandomVariable) -> tuple[Expr, Expr]:
    """Return `function` and the density of `variable`, in the forms in which they are displayed."""
    scope = variable.scope
    return factor_if_shorter(function, scope), combine_powers(variable.density, scope)


def find_undefined_endpoint(function: Expr, variable: RandomVariable) -> Expr | None:
    """Return an endpoint of `variable` with positive probability where `function` is undefined."""
    for endpoint in variable.endpoints if variable.distribution.discrete else ():
        if not (endpoint.is_infinite or is_defined(function.xreplace({variable.symbol: endpoint}))):
            return endpoint
    return None
