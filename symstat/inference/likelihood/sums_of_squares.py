"""Splitting a sum of squared residuals: sum (x_i - mu)^2 = S_xx + n (bar x - mu)^2."""

from itertools import combinations_with_replacement
from typing import NamedTuple

from sympy import Add, Expr, Mul, S

from symstat.algebra.functions import SampleSum
from symstat.algebra.scope import Bound, Domain, Role
from symstat.algebra.signs import is_positive
from symstat.algebra.simplify import collect_terms, has_minus, split_factors
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.syntax.tree import get_symbol, make_variable


class SquareDecomposition(NamedTuple):
    """A sum of `weight * (deviations + at_means)^2`, and its value in named statistics."""

    total: SampleSum
    result: Expr
    weight: Expr
    deviations: tuple[Expr, ...] = ()  # none if the data are not centred
    mean_residual: Expr = S.Zero


def decompose_squares(total: SampleSum, statistics: StatisticRegistry) -> SquareDecomposition:
    """The residual is `c + sum_k c_k u_k`, with parameters in the c and data in the u.

    If c holds a parameter, each u is centred at its mean, and the cross terms with c vanish.
    """
    index, parameters = total.index, set(statistics.model.parameters)
    weight, square = split_factors(total.body, parameters)
    columns = statistics.scope.find_columns(index)
    intercept = Add(*(term for term in square.base.args if columns.isdisjoint(term.free_symbols)))
    centred = statistics.scope.has_parameter(intercept)
    varying = Add.make_args(square.base - intercept if centred else square.base)
    # Covariates come before the response, whose spread they bound from below.
    groups = sorted(collect_terms(varying, parameters).items(), key=lambda group: group[0] == 1)
    multiples, values = zip(
        *(_move_coefficient(part, value, columns) for part, value in groups), strict=True
    )

    means = [
        statistics.define_mean(value, weight, index) if centred else S.Zero for value in values
    ]
    letters = [_get_base_name(value, mean) for value, mean in zip(values, means, strict=True)]
    sums: dict[tuple[int, int], Expr] = {}
    for j, k in combinations_with_replacement(range(len(values)), 2):
        body = weight * (values[j] - means[j]) * (values[k] - means[k])
        if columns.isdisjoint(body.free_symbols):
            sums[j, k] = body * total.size
            continue
        lowers = [Bound(S.Zero, not is_positive(body, statistics.scope))] * (j == k)
        if (j, k) == (1, 1):  # Cauchy-Schwarz
            lowers.append(Bound(sums[0, 1] ** 2 / sums[0, 0], True))
        name = f"{'S' if centred else 'T'}_{letters[j]}{letters[k]}"
        domain = Domain(Role.DATA, tuple(lowers))
        sums[j, k] = statistics.define_statistic(SampleSum(body, index, total.size), [name], domain)

    spread = Add(*((2 - (j == k)) * multiples[j] * multiples[k] * s for (j, k), s in sums.items()))
    if not centred:
        return SquareDecomposition(total, spread, weight)
    at_means = intercept + Add(*map(Mul, multiples, means, strict=False))
    result = spread + statistics.substitute_names(statistics.build_sum(weight, index)) * at_means**2
    deviations = (c * (u - mean) for c, u, mean in zip(multiples, values, means, strict=True))
    return SquareDecomposition(total, result, weight, tuple(deviations)[::-1], at_means)


def _move_coefficient(multiple: Expr, value: Expr, columns: set[Expr]) -> tuple[Expr, Expr]:
    """`beta * (-2 x_i)` as `(-2 beta) * x_i`."""
    number, rest = value.as_coeff_Mul()
    if value.is_Add and all(has_minus(term) for term in value.args if term.has(*columns)):
        number, rest = S.NegativeOne, -value
    return number * multiple, rest


def _get_base_name(value: Expr, mean: Expr) -> str:
    symbol = value if value.is_Symbol else mean
    return get_symbol(make_variable(symbol.name)).base if symbol.is_Symbol else "z"
