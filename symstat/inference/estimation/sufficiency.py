"""Factorisation of a log-likelihood as `sum eta_j(theta) T_j(x) - A(theta) + log h(x)`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sympy import Add, Expr, S, Symbol, exp, log

from symstat.algebra.functions import AbsoluteValue, MaxFunction, MinFunction
from symstat.algebra.inequalities import Inequality, solve_for_bound
from symstat.algebra.integrals import expand_polynomial_factors
from symstat.algebra.monotone import match_monotone
from symstat.algebra.rational import (
    compute_coefficients,
    compute_factorization,
    find_atoms,
    is_zero,
)
from symstat.algebra.scope import Scope
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.simplify import (
    collect_terms,
    compute_derivative,
    expand_logs,
    expand_terms,
    factor_expression,
    split_factors,
)
from symstat.inference.estimation.functional_independence import is_independent_set
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.model.model import Model
from symstat.model.summaries import AggregateReader
from symstat.probability.expectations import build_interior_scope
from symstat.probability.log_densities import expand_log_density
from symstat.probability.substitution import declare_interval


class LikelihoodFactorization(NamedTuple):
    natural_parameters: dict[Expr, Expr]  # each eta_j, by its statistic
    parameter_terms: tuple[Expr, ...]  # the terms of -A
    data_terms: tuple[Expr, ...]  # the terms of log h
    is_independent: bool  # whether no combination of the eta_j is constant


def factorize_likelihood(likelihood: Likelihood) -> LikelihoodFactorization | None:
    model = likelihood.statistics.model
    scope, observed, parameters = (
        build_interior_scope(model.scope),
        set(model.random_variables),
        {*model.parameters},
    )
    mixed, rest, base = list[Expr](), list[Expr](), list[Expr]()
    for piece in _expand_log_likelihood(likelihood, scope):
        coefficient, part = split_factors(piece, observed)
        if part.has(*parameters):
            return None
        (base if not coefficient.has(*parameters) else rest if part == 1 else mixed).append(piece)
    by_data = _merge_proportional(collect_terms(mixed, observed), scope)
    by_parameter = _merge_proportional(
        {part: eta for eta, part in collect_terms(mixed, parameters).items()}, scope
    )
    for natural in (by_data, by_parameter):
        if is_independent_set(list(natural.values()), model, point_count=len(natural) + 1):
            return LikelihoodFactorization(natural, tuple(rest), tuple(base), True)
    return LikelihoodFactorization(by_data, tuple(rest), tuple(base), False)


def _expand_log_likelihood(likelihood: Likelihood, scope: Scope) -> Iterator[Expr]:
    """Yield the expanded log terms of `likelihood`, eliminating each partition's last count."""
    statistics = likelihood.statistics
    sums, last = AggregateReader(statistics.model), dict[Expr, Expr]()
    for counts, total in likelihood.partitions:
        expanded = [statistics.expand_names(count) for count in counts]
        last[expanded[-1]] = total - Add(*expanded[:-1])
    for term in likelihood.explicit_terms:
        if not scope.has_parameter(term):
            yield term
            continue
        terms = expand_terms(sums.expand_aggregates(term).xreplace(last))
        for x in (x for x in statistics.model.observed if scope[x].index is None):
            terms = [piece for term in terms for piece in expand_polynomial_factors(term, x)]
        yield from (piece for term in terms for piece in expand_logs(term, scope))


def _merge_proportional(natural: dict[Expr, Expr], scope: Scope) -> dict[Expr, Expr]:
    """Merge the statistics in `natural` whose coefficients are proportional."""
    groups: dict[Expr, Expr] = {}
    for part, eta in natural.items():
        if is_zero(eta):
            continue
        ratios = ((other, factor_expression(eta / other, scope)) for other in groups)
        key, ratio = next((r for r in ratios if not scope.has_parameter(r[1])), (eta, S.One))
        groups[key] = groups.get(key, S.Zero) + ratio * part
    contents = ((eta, *part.primitive()) for eta, part in groups.items())
    return {part: content * eta for eta, content, part in contents}


class SupportStatistic(NamedTuple):
    """The likelihood is zero unless `condition` holds, which uses the data via `statistic`."""

    statistic: Expr
    condition: Inequality


def find_support_statistics(likelihood: Likelihood) -> tuple[list[SupportStatistic], bool]:
    """Return the support statistics of `likelihood`: the tightest bound per parameter and side.

    Also returns whether the set of possible parameters is known to fix every such statistic.
    """
    model, scope = likelihood.statistics.model, likelihood.scope
    sides, statistics, coupled = (
        dict[tuple[Symbol, bool], dict[Expr, Inequality]](),
        list[SupportStatistic](),
        set(),
    )
    for condition in likelihood.support_conditions:
        parameters = [p for p in model.parameters if condition.difference.has(p)]
        if len(parameters) == 1 and (
            bound := solve_for_bound(condition, parameters[0], build_interior_scope(scope))
        ):
            sides.setdefault((parameters[0], bound[0]), {})[bound[1].value] = condition
        else:
            statistics.append(SupportStatistic(_find_data_symbol(condition, likelihood), condition))
            coupled |= set(parameters)
    for (parameter, is_lower), conditions in sides.items():
        sign, domain = 1 if is_lower else -1, scope[parameter]
        middle = Add(*conditions) / len(conditions)
        binding = [
            value
            for value, _ in (domain.lower_bounds if is_lower else domain.upper_bounds)
            if not scope.has_parameter(value)
            and not any(
                is_nonnegative(sign * (end - value), scope) for end in (*conditions, middle)
            )
        ]
        first, *others = conditions.values()
        if not others and not binding:
            statistics.append(SupportStatistic(_find_data_symbol(first, likelihood), first))
        else:
            tightest = (MaxFunction if is_lower else MinFunction)(*binding, *conditions)
            statistics.append(
                SupportStatistic(tightest, first._replace(difference=sign * (parameter - tightest)))
            )
    bounds = sum(len(scope[p].lower_bounds + scope[p].upper_bounds) for p in coupled)
    is_rounded = any(
        scope[p].integer
        and not all(e.statistic.is_Symbol and scope[e.statistic].integer for e in statistics)
        for p, _ in sides
    )
    return statistics, bounds <= 1 and len(statistics) - len(sides) <= len(
        coupled
    ) and not is_rounded


def _find_data_symbol(condition: Inequality, likelihood: Likelihood) -> Expr:
    named = (statistic.symbol for statistic in likelihood.statistics.by_definition.values())
    return next(
        s for s in (*named, *likelihood.statistics.model.observed) if condition.difference.has(s)
    )


MinimalityWitness = Literal["corner", "zero", "exponential"]


def analyze_order_statistics(model: Model) -> tuple[bool, MinimalityWitness | None]:
    """Analyse a one-sample `model` whose likelihood does not factorise.

    Return whether it depends only on `|x|`, and the feature of the likelihood that identifies each
    observation's value, if known.
    """
    (sample,), scope = model.samples, build_interior_scope(model.scope)
    (x,), terms = sample.variables, expand_log_density(sample.distribution.density, scope)
    terms = [term for term in terms if scope.has_parameter(term)]
    is_even = not scope[x].lower_bounds + scope[x].upper_bounds and all(
        t.xreplace({x: -x}) == t for t in terms
    )
    scope = declare_interval(x, S.Zero, S.Infinity, scope) if is_even else scope
    parts = {split_factors(piece, {x})[1] for term in terms for piece in expand_terms(term)}
    mixed_parts = [part for part in parts if scope.has_parameter(part)]
    if len(mixed_parts) != 1:
        return is_even, None
    witnesses = (
        _find_minimality_witness(mixed_parts[0], x, p, scope)
        for p in model.parameters
        if mixed_parts[0].has(p)
    )
    return is_even, next(filter(None, witnesses), None)


def _find_minimality_witness(
    part: Expr, x: Symbol, parameter: Symbol, scope: Scope
) -> MinimalityWitness | None:
    base, power = part.as_base_exp()
    if scope[parameter].integer:
        return None
    if power.has(parameter) and (base == x or isinstance(part, exp)):
        rate = power if base == x else compute_derivative(power, x)
        return "exponential" if rate.has(parameter) and not rate.has(x) else None
    if not isinstance(part, log | AbsoluteValue):
        return None
    numerator_factors = [
        b
        for b, k in compute_factorization(part.args[0]).powers
        if k > 0 and b.has(x) and b.has(parameter)
    ]
    atoms = [
        atom for factor in numerator_factors for atom in find_atoms(factor) if atom.has(parameter)
    ]
    if len(numerator_factors) != 1 or len(atoms) != 1 or atoms[0].has(x):
        return None
    terms = compute_coefficients(numerator_factors[0], atoms[0])
    is_irreducible = len(terms) == 2 or (
        len(terms) == 3 and is_nonnegative(4 * terms[0] * terms[2] - terms[1] ** 2, scope)
    )
    ratios = (factor_expression(a / b, scope) for a in terms for b in terms if 0 not in (a, b))
    if not is_irreducible or not any(r.has(x) and match_monotone(r, x, scope) for r in ratios):
        return None
    if isinstance(part, log):
        return "zero"
    return None if scope[parameter].lower_bounds + scope[parameter].upper_bounds else "corner"
