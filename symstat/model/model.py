"""A statistical model: its observations, its parameters, and the domain of each symbol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from sympy import Expr, Symbol

from symstat.algebra.conversion import to_sympy
from symstat.algebra.display_trees import build_display_tree, build_inequality_tree
from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Bound, Role, Scope
from symstat.distributions.distribution import Distribution
from symstat.distributions.family import Family
from symstat.errors import Span
from symstat.numeric.sampling import Range, RangeBound, Space
from symstat.syntax.build import make_relation, make_sum
from symstat.syntax.tree import ONE, ZERO, Neg, Node, Num, Sym, get_name, make_variable, walk_tree


@dataclass(frozen=True)
class Sample:
    """Independent observations `X_i`, i = 1, ..., size; or, with no index, one observation."""

    names: tuple[Sym, ...]  # as the user wrote them; the distribution has them in lower case
    distribution: Distribution
    index: Symbol | None
    size: Expr

    @property
    def variables(self) -> list[Symbol]:
        return [Symbol(get_name(variable)) for variable in self.distribution.variables]


@dataclass(frozen=True)
class Prior:
    parameters: tuple[Symbol, ...]
    distribution: Distribution

    @property
    def parameter(self) -> Symbol:
        return self.parameters[0]

    @property
    def is_proper(self) -> bool:
        """Return whether the density is known including its normalising constant."""
        distribution = self.distribution
        return (
            not distribution.inherits_support
            or distribution.normalizer is not None
            or bool(distribution.choices)
        )


class ProbabilityVector(NamedTuple):
    """A probability vector `p_k`, k = 1, ..., size, whose length is a symbol."""

    probability: Symbol
    index: Symbol
    size: Symbol
    trials: Symbol


class ConjugatePrior(NamedTuple):
    """The hyperparameters of a prior that symstat built, and its family if it has one."""

    names: tuple[Symbol, ...] = ()
    family: Family | None = None


def _reject_revision(*_: object) -> Model:
    raise NotImplementedError


@dataclass(frozen=True)
class Model:
    samples: tuple[Sample, ...]
    priors: tuple[Prior, ...]
    scope: Scope
    constraints: tuple[Inequality, ...]  # those not expressible as bounds in `scope`
    stated_sizes: Mapping[str, int]  # from `i = 1..10`: the derivation is for any n, and this is n

    # Returns the model with one of its `distributions` replaced, or with added constraints.
    revise_model: Callable[..., Model] = field(default=_reject_revision, compare=False)
    declared_known: frozenset[Symbol] = frozenset()  # the symbols that the user declared known
    declared_unknown: tuple[Node, ...] = ()  # as written, after `unknown`
    omitted_priors: tuple[Span | None, ...] = ()  # the statements of priors that were not read
    conjugate: ConjugatePrior = field(default_factory=ConjugatePrior)
    probability_vector: ProbabilityVector | None = None
    omitted_probability: Node | None = (
        None  # the name of the probability that a Dirichlet prior leaves out
    )

    @property
    def distributions(self) -> list[Distribution]:
        return [s.distribution for s in self.samples] + [p.distribution for p in self.priors]

    @property
    def parameters(self) -> list[Symbol]:
        return self.scope.find_by_role(Role.PARAMETER)

    @property
    def observed(self) -> list[Symbol]:
        return [variable for sample in self.samples for variable in sample.variables]

    @property
    def random_variables(self) -> list[Symbol]:
        """Return the observed variables and their censoring indicators."""
        censorings = filter(None, (sample.distribution.censoring for sample in self.samples))
        return [*self.observed, *(self.to_sympy(censoring.indicator) for censoring in censorings)]

    @property
    def sizes(self) -> dict[Symbol, Expr]:
        """Return the sample size for each index."""
        sizes = {sample.index: sample.size for sample in self.samples if sample.index is not None}
        return sizes | (
            {self.probability_vector.index: self.probability_vector.size}
            if self.probability_vector
            else {}
        )

    def to_sympy(self, node: Node) -> Expr:
        return to_sympy(node, self.scope.squared_names)

    @cached_property
    def space(self) -> Space:
        """Return the domains as syntax trees, for the verifier and for data validation."""
        ranges = {symbol: self._build_range(symbol) for symbol in self.scope.domains}
        constraints = [build_inequality_tree(c, self.scope) for c in self.constraints]
        for prior in (prior for prior in self.priors if prior.distribution.choices):
            ranges[prior.parameter] = self._build_range(prior.parameter, prior.distribution.choices)
        for sample in self.samples:
            distribution, variables = sample.distribution, sample.variables
            if distribution.choices:
                ranges[variables[0]] = self._build_range(variables[0], choices=distribution.choices)
            if distribution.trials is not None:
                remaining_trials = distribution.trials
                for variable in variables[:-1]:
                    ranges[variable] = self._build_range(variable, upper_limit=remaining_trials)
                    remaining_trials = make_sum(
                        [remaining_trials, Neg(make_variable(variable.name))]
                    )
                ranges[variables[-1]] = self._build_range(
                    variables[-1], choices=(remaining_trials,)
                )
                constraints.append(make_relation(remaining_trials, ">=", ZERO))
        for symbol in (
            self.scope.find_columns(self.probability_vector.index)
            if self.probability_vector
            else ()
        ):
            if self.probability_vector and symbol in (
                self.probability_vector.probability,
                *self.observed,
            ):
                total = (
                    make_variable(self.probability_vector.trials.name)
                    if symbol in self.observed
                    else ONE
                )
                ranges[symbol] = replace(ranges[symbol], total=total)
        parts = (part for sample in self.samples for part in walk_tree(sample.distribution.node))
        landmarks = tuple(float(part.value) for part in parts if isinstance(part, Num))
        return Space(tuple(ranges.values()), tuple(constraints), landmarks)

    def _build_range(
        self, symbol: Symbol, choices: tuple[Node, ...] = (), upper_limit: Node | None = None
    ) -> Range:
        base_range, domain = build_range(self.scope, symbol), self.scope[symbol]
        return replace(
            base_range,
            upper_bounds=(RangeBound(upper_limit, True),)
            if upper_limit
            else base_range.upper_bounds,
            choices=choices,
            size=None
            if domain.index is None
            else build_display_tree(self.sizes[domain.index], self.scope),
            observed=domain.role == Role.DATA,
        )


def build_range(scope: Scope, symbol: Symbol) -> Range:
    """Return the bounds of `symbol` in `scope` as syntax trees, for sampling points."""

    def convert_bounds(bounds: tuple[Bound, ...]) -> tuple[RangeBound, ...]:
        return tuple(
            RangeBound(build_display_tree(value, scope), closed) for value, closed in bounds
        )

    domain = scope[symbol]
    return Range(
        make_variable(symbol.name),
        convert_bounds(domain.lower_bounds),
        convert_bounds(domain.upper_bounds),
        domain.integer,
    )
