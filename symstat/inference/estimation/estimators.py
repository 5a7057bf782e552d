"""An estimator as a function of sums over the sample, and the means of polynomials in those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Mul, S, Symbol, expand, factorial
from sympy.utilities.iterables import multiset_partitions

from symstat.algebra.functions import Aggregate, SampleSum
from symstat.algebra.simplify import (
    collect_terms,
    count_nodes,
    expand_terms,
    factor_expression,
    split_factors,
)
from symstat.errors import CannotDerive
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.model.options import match_observation
from symstat.model.summaries import AggregateReader
from symstat.probability.expectations import Expectation, RandomVariable

MAX_FACTORS = 6  # in a product of sums whose mean is computed


class ObservationSource(NamedTuple):
    """The observations that a random term depends on: a sample, or one observation of it."""

    sample_index: int
    observation_index: int | None = None


class Summand(NamedTuple):
    """`coefficient` times the sum of `weight * body` over `source`. Only `body` is random."""

    source: ObservationSource
    coefficient: Expr
    weight: Expr
    body: Expr


@dataclass(frozen=True)
class Estimator:
    expr: Expr  # with named random statistics expanded
    statistics: StatisticRegistry
    random_variables: Sequence[RandomVariable]  # one for each sample

    @cached_property
    def single_observations(self) -> dict[Symbol, tuple[Symbol, int]]:
        matches = ((s, match_observation(s, self.statistics.model)) for s in self.expr.free_symbols)
        return {symbol: single for symbol, single in matches if single}

    @cached_property
    def random_symbols(self) -> set[Symbol]:
        return {*self.statistics.model.observed, *self.single_observations}

    def find_random_atoms(self, expr: Expr) -> list[Expr]:
        """Return the outermost random aggregates in `expr`, and the observations outside them."""
        if expr in self.random_symbols or (
            isinstance(expr, Aggregate) and expr.has(*self.random_symbols)
        ):
            return [expr]
        return list(
            dict.fromkeys(atom for arg in expr.args for atom in self.find_random_atoms(arg))
        )

    def find_sources(self, expr: Expr) -> set[ObservationSource]:
        samples = self.statistics.model.samples
        observations = (
            self.single_observations.get(s, (s, None))
            for s in expr.free_symbols & self.random_symbols
        )
        return {
            ObservationSource(k, index)
            for x, index in observations
            for k, s in enumerate(samples)
            if x in s.variables
        }

    def extract_summand(self, part: Expr) -> Expr:
        """Return `part`, a sum or a function of one observation, in a generic observation."""
        inner = part.body if isinstance(part, SampleSum) else part
        return inner.xreplace({symbol: x for symbol, (x, _) in self.single_observations.items()})

    @cached_property
    def flat_expr(self) -> Expr:
        """Return `expr` with nested sums expanded."""
        sums = AggregateReader(self.statistics.model)
        nested = (
            a
            for a in self.find_random_atoms(self.expr)
            if isinstance(a, SampleSum) and a.body.has(Aggregate)
        )
        return self.expr.xreplace({total: sums.expand_aggregates(total) for total in nested})

    def _is_single_source(self, part: Expr) -> bool:
        """Return whether `part` is one sum over one sample, or a function of one observation."""
        inner = part.body if isinstance(part, SampleSum) else part
        has_sum = any(isinstance(atom, Aggregate) for atom in self.find_random_atoms(inner))
        return not has_sum and len(self.find_sources(part)) == 1

    def decompose_linear(self) -> tuple[Expr, list[Summand]] | None:
        """Split the estimator into a constant and independent sums, or return None."""
        groups, bodies = (
            collect_terms(expand_terms(self.flat_expr), self.random_symbols),
            dict[ObservationSource, Expr](),
        )
        constant, scope = groups.pop(S.One, S.Zero), self.statistics.scope
        for part, coefficient in groups.items():
            if not self._is_single_source(part):
                return None
            (source,) = self.find_sources(part)
            bodies[source] = bodies.get(source, S.Zero) + self.simplify_coefficient(
                coefficient
            ) * self.extract_summand(part)
        if any(
            source.observation_index and ObservationSource(source.sample_index) in bodies
            for source in bodies
        ):
            return None
        summands = []
        for source, summand in bodies.items():
            summand = factor_expression(summand, scope) if summand.is_Add else summand
            rest, body = split_factors(summand, self.random_symbols)
            summands.append(Summand(source, *split_factors(rest, scope.find_columns()), body))
        return self.simplify_coefficient(constant), summands

    def simplify_coefficient(self, expr: Expr) -> Expr:
        """Simplify the non-random `expr`, using the named statistics of the covariates."""
        if expr.has(Aggregate):
            expr = self.statistics.rewrite_sums(expr)
        return min(expr, factor_expression(expr, self.statistics.scope), key=count_nodes)

    def sum_over_source(self, value: Expr, source: ObservationSource) -> Expr:
        index = self.statistics.model.samples[source.sample_index].index
        if index is None or source.observation_index:
            return value
        terms = (
            Add.make_args(expand(value))
            if value.has(*self.statistics.scope.find_columns())
            else [value]
        )
        return Add(*(self.statistics.build_sum(term, index) for term in terms))

    def expand_monomials(self, power: int) -> dict[tuple[Expr, ...], Expr] | None:
        """Return the estimator to `power` as a map from monomials to coefficients, or None."""
        parts = {part: Dummy() for part in self.find_random_atoms(self.flat_expr)}
        masked = self.flat_expr.xreplace(parts)
        if not all(map(self._is_single_source, parts)) or not masked.is_polynomial(*parts.values()):
            return None
        groups = {S.One: S.One}
        for _ in range(power):
            products = (
                c * part * t
                for part, c in groups.items()
                for t in _expand_in_variables(masked, {*parts.values()})
            )
            groups = collect_terms(products, {*parts.values()})
        monomials = {
            tuple(
                p
                for p, dummy in parts.items()
                for _ in range(monomial.as_powers_dict().get(dummy, 0))
            ): c
            for monomial, c in groups.items()
        }
        return monomials if max(map(len, monomials), default=0) <= MAX_FACTORS else None

    def compute_product_mean(
        self, parts: Sequence[Expr], used: dict[tuple[int, Expr], Expectation]
    ) -> Expr:
        """Return the mean of the product of `parts`: a sum over partitions of cumulant products.

        The cumulants of independent terms add. The required moments are stored in `used`.
        """

        def compute_moment(sample: int, bodies: Sequence[Expr]) -> Expr:
            weight, body = split_factors(Mul(*bodies), self.random_symbols)
            used[sample, body] = mean = self.random_variables[sample].compute_mean(body)
            if mean.is_divergent or not mean.is_closed:
                raise CannotDerive("This needs a moment that is infinite, or has no closed form.")
            return weight * mean.value

        def compute_cumulant(group: Sequence[Expr]) -> Expr:
            sources = set().union(*map(self.find_sources, group))
            single_sources = {source for source in sources if source.observation_index}
            if len({source.sample_index for source in sources}) > 1 or len(single_sources) > 1:
                return S.Zero
            source = (single_sources or sources).pop()
            terms = (
                (-1) ** (len(blocks) - 1)
                * factorial(len(blocks) - 1)
                * Mul(*(compute_moment(source.sample_index, block) for block in blocks))
                for blocks in _iterate_partitions(list(map(self.extract_summand, group)))
            )
            return self.sum_over_source(
                factor_expression(Add(*terms), self.statistics.scope), source
            )

        get_cumulant = cache(compute_cumulant)
        return Add(
            *(
                Mul(*(get_cumulant(tuple(group)) for group in groups))
                for groups in _iterate_partitions(parts)
            )
        )


def _expand_in_variables(polynomial: Expr, variables: set[Symbol]) -> list[Expr]:
    """Return the terms of `polynomial`, expanded in `variables` only."""
    if not polynomial.has(*variables):
        return [polynomial]
    if polynomial.is_Add:
        return [
            piece for term in polynomial.args for piece in _expand_in_variables(term, variables)
        ]
    if polynomial.is_Symbol:
        return [polynomial]
    factors = [polynomial.base] * polynomial.exp if polynomial.is_Pow else polynomial.args
    return [
        Mul(*choice) for choice in product(*(_expand_in_variables(f, variables) for f in factors))
    ]


def _iterate_partitions(items: Sequence[Expr]) -> Iterator[list[list[Expr]]]:
    for blocks in multiset_partitions(len(items)) if items else [[]]:
        yield [[items[index] for index in block] for block in blocks]
