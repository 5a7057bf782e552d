"""The log-likelihood for a symbolic sample size, term by term, in named statistics."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sympy import Add, Expr, Mul, Pow, S, Symbol, log

from symstat.algebra.functions import EqualityIndicator, IntervalIndicator, SampleSum
from symstat.algebra.inequalities import Inequality, make_inequality, solve_for_bound
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import (
    expand_products,
    factor_expression,
    factor_if_shorter,
    has_minus,
    regroup_terms,
    split_factors,
)
from symstat.errors import CannotDerive
from symstat.inference.likelihood.statistics import Statistic, StatisticRegistry
from symstat.inference.likelihood.sums_of_squares import SquareDecomposition, decompose_squares
from symstat.model.model import Model, Sample
from symstat.probability.log_densities import expand_log_density
from symstat.syntax import tree


class CountPartition(NamedTuple):
    """Counts that add up to a total."""

    counts: tuple[Expr, ...]
    total: Expr

    def substitute_total(self, expr: Expr) -> Expr:
        """`a + 2 n_1 + 2 n_2 + 2 n_3` as `a + 2 n`, wherever it stands."""

        def fold(terms: Expr) -> Expr:
            multiples = {terms.coeff(count) for count in self.counts}
            if len(multiples) > 1 or (multiple := multiples.pop()) == 0 or not multiple.is_number:
                return terms
            return terms + multiple * (self.total - Add(*self.counts))

        return expr.replace(lambda part: part.is_Add, fold)

    def cancel_total(self, expr: Expr, scope: Scope) -> Expr:
        """With whatever cancels between the total and the counts cancelled."""
        opened = expr.xreplace({self.total: Add(*self.counts)} if self.total.is_Symbol else {})
        return self.substitute_total(factor_expression(opened, scope))


@dataclass(frozen=True)
class Likelihood:
    statistics: StatisticRegistry
    explicit_terms: tuple[Expr, ...] = ()  # the terms of the logarithm, with their sums written out
    terms: tuple[Expr, ...] = ()  # the same in named statistics
    decompositions: tuple[SquareDecomposition, ...] = ()
    support_conditions: tuple[Inequality, ...] = ()  # the likelihood is zero unless these hold
    partitions: tuple[CountPartition, ...] = ()
    named_statistics: tuple[Statistic, ...] = ()  # the statistics that it brings in

    @property
    def scope(self) -> Scope:
        return self.statistics.scope

    @property
    def indicator(self) -> Expr:
        return build_indicator(self.support_conditions)

    def substitute_totals(self, expr: Expr) -> Expr:
        for partition in self.partitions:
            expr = partition.substitute_total(expr)
        return expr


def build_indicator(indicators: Iterable[Inequality]) -> Expr:
    """1 where they all hold, and otherwise 0."""
    computed = S.One
    for gap, strict in indicators:
        large = Add(*(term for term in Add.make_args(gap) if not has_minus(term)))
        computed *= IntervalIndicator(large - gap, -S.Infinity, large, 0, int(not strict))
    return computed


def combine_like_terms(terms: Sequence[Expr], model: Model) -> list[Expr]:
    """Terms with the same function of the parameters become one, where the first of them stood."""
    parameters, groups = set(model.parameters), dict[Expr, list[Expr]]()
    for term in terms:
        coefficient, part = split_factors(term, parameters)
        if part is not S.One:
            groups.setdefault(part, []).append(coefficient)
            continue
        for piece in Add.make_args(term):  # constants go by their logarithm or their sum
            part = Mul(*(f for f in Mul.make_args(piece) if isinstance(f, log | SampleSum)))
            groups.setdefault(part, []).append(piece / part)
    merged = (
        _sum_coefficients(coefficients, model.scope) * part for part, coefficients in groups.items()
    )
    return [term for term in merged if term != 0]


def _sum_coefficients(coefficients: Sequence[Expr], scope: Scope) -> Expr:
    """`1/k + (k - 1)/k` is 1."""
    total = Add(*coefficients)
    has_fractions = len(coefficients) > 1 and any(p.exp == -1 for p in total.atoms(Pow))
    return factor_if_shorter(total, scope) if has_fractions else total


def build_likelihood(model: Model) -> Likelihood:
    statistics = StatisticRegistry(model)
    if model.probability_vector:  # `tasks.simplex` has its own few lines
        return Likelihood(statistics)
    indicators = [
        gate for sample in model.samples for gate in _find_support_conditions(sample, statistics)
    ]
    written, splits = list[Expr](), dict[SampleSum, SquareDecomposition]()
    for sample in model.samples:
        terms = combine_like_terms(
            expand_log_density(sample.distribution.density, model.scope), model
        )
        if sample.index is None:
            written += terms
            continue
        for term in _minimize_sum_count(terms, sample.index, model):
            written.append(summed := statistics.build_sum(term, sample.index))
            if statistics.is_square(term, sample.index):
                (total,) = summed.atoms(SampleSum)
                splits[total] = decompose_squares(total, statistics)
    written = combine_like_terms(written, model)
    if any(model.scope.has_parameter(total) for term in written for total in term.atoms(SampleSum)):
        written = regroup_terms(written, model.scope)
    statistics.define_sums(written)
    results = {total: computed.result for total, computed in splits.items()}
    terms = [statistics.substitute_names(term.xreplace(results)) for term in written]
    partitions = tuple(
        filter(None, (_build_partition(sample, statistics) for sample in model.samples))
    )
    return Likelihood(
        statistics,
        tuple(written),
        tuple(terms),
        tuple(splits.values()),
        tuple(indicators),
        partitions,
        tuple(statistics.by_definition.values()),
    )


def _minimize_sum_count(terms: list[Expr], index: Symbol, model: Model) -> list[Expr]:
    """`d t + (1 - d) t` needs one sum, not two: multiply out where that saves a statistic."""
    columns = model.scope.find_columns(index)

    def sums(terms: list[Expr]) -> set[Expr]:
        inners = (
            split_factors(term, columns)[1] for term in terms if model.scope.has_parameter(term)
        )
        return {
            split_factors(part, columns)[1] for inner in inners for part in Add.make_args(inner)
        }

    if not any(inner.is_Mul and any(f.is_Add for f in inner.args) for inner in sums(terms)):
        return terms
    total = expand_products(Add(*terms))
    opened = [part for term in terms for part in Add.make_args(expand_products(term))]
    left = {part.as_coeff_Mul()[1]: part for part in Add.make_args(total)}
    opened = [left.pop(key) for part in opened if (key := part.as_coeff_Mul()[1]) in left]
    return min(terms, combine_like_terms(opened, model), key=lambda terms: len(sums(terms)))


def _find_support_conditions(sample: Sample, statistics: StatisticRegistry) -> Iterator[Inequality]:
    """Every observation is at most theta exactly when the largest is."""
    model = statistics.model
    for variable, chain in zip(sample.variables, sample.distribution.support, strict=True):
        for left, op, right in chain.iterate_links():
            gap, strict = make_inequality(model.to_sympy(left), op, model.to_sympy(right))
            if not model.scope.has_parameter(gap):
                continue
            if sample.distribution.censoring:  # a censored time may lie below the support
                message = "symstat cannot derive with censoring where the support moves."
                raise CannotDerive(message, sample.distribution.node.span)
            if gap.free_symbols & model.scope.find_columns() - {variable}:
                yield _build_covariate_condition(Inequality(gap, strict), sample, statistics)
                continue
            extreme = statistics.define_order_statistic(
                variable, is_maximum=gap.coeff(variable) < 0
            )
            yield Inequality(gap.xreplace({variable: extreme}), strict)


def _build_covariate_condition(
    gate: Inequality, sample: Sample, statistics: StatisticRegistry
) -> Inequality:
    """`y_i <= theta x_i` for every i exactly when theta is at least the largest `y_i/x_i`."""
    scope = statistics.model.scope
    parameter, *others = (p for p in statistics.model.parameters if gate.difference.has(p))
    computed = None if others or sample.index is None else solve_for_bound(gate, parameter, scope)
    if computed is None:
        message = "symstat cannot derive where several parameters and a covariate bound the data."
        raise CannotDerive(message, sample.distribution.node.span)
    extreme = statistics.define_extremum(computed[1].value, sample.index, is_maximum=computed[0])
    return gate._replace(difference=(parameter - extreme) * (1 if computed[0] else -1))


def _build_partition(sample: Sample, statistics: StatisticRegistry) -> CountPartition | None:
    model, distribution = statistics.model, sample.distribution
    if distribution.trials is not None:
        return CountPartition(tuple(sample.variables), model.to_sympy(distribution.trials))
    matches = [
        EqualityIndicator(sample.variables[0], model.to_sympy(value))
        for value in distribution.choices
    ]
    if len(distribution.pieces) > 1:
        matches = [model.to_sympy(tree.Call("indicator", (p.range,))) for p in distribution.pieces]
    if not matches or sample.index is None:
        return None
    counts = (
        statistics.substitute_names(SampleSum(match, sample.index, sample.size))
        for match in matches
    )
    return CountPartition(tuple(counts), sample.size)
