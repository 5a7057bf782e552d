"""Maximising over several parameters, one at a time.

Each stage is a global maximum for every value of the parameters that remain, so the last stage
is the global maximum of the whole likelihood.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from sympy import Add, Expr, Pow, S, Symbol, log

from symstat.algebra.functions import (
    NONSMOOTH_FUNCTIONS,
    Aggregate,
    SampleMaximum,
    SampleMinimum,
    SampleSum,
)
from symstat.algebra.inequalities import (
    Inequality,
    add_bound,
    assume_inequality,
    drop_signed_factors,
    get_endpoints,
    solve_for_bound,
)
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.simplify import (
    compute_derivative,
    count_nodes,
    expand_logs,
    expand_terms,
    factor_expression,
    factor_if_shorter,
    is_defined,
    regroup_terms,
    split_powers,
)
from symstat.errors import CannotDerive
from symstat.inference.likelihood.log_likelihood import (
    CountPartition,
    Likelihood,
    combine_like_terms,
)
from symstat.inference.likelihood.maximum import BoundaryMaximum, MaximizationProblem, Maximum
from symstat.inference.likelihood.nonsmooth_maxima import (
    MedianMaximum,
    RatioMaximum,
    find_median_maximum,
    find_ratio_maximum,
)
from symstat.inference.likelihood.statistics import Statistic

MAX_ATTEMPTS = 40  # at a single parameter, in the search for an order that works


@dataclass(frozen=True)
class ProfileStage:
    maximum: Maximum
    profile: tuple[Expr, ...] | None  # with the estimate put in, if later parameters feel it
    partitions: Sequence[CountPartition]
    feasibility_conditions: tuple[
        Inequality, ...
    ]  # what the data must satisfy for any value to be possible
    named_statistics: tuple[Statistic, ...] = ()  # the statistics that the profile brings in


@dataclass(frozen=True)
class ImplicitProblem:
    """The parameters that have no closed form, with what is left to maximise over them."""

    parameters: tuple[Symbol, ...]
    terms: tuple[Expr, ...]
    constraints: tuple[Inequality, ...]
    scope: Scope  # in which they are strictly inside their limits
    ratio_maximum: RatioMaximum | None = None  # for a whole number


class ProfileSolution(NamedTuple):
    stages: Sequence[ProfileStage]
    implicit_problem: ImplicitProblem | None = None


def maximize_likelihood(
    likelihood: Likelihood, fixed: Mapping[Symbol, Expr] | None = None
) -> ProfileSolution | None:
    """A closed form if any order of the parameters gives one, else as much of one as there is.

    `fixed` gives some parameters values, which may hold the others.
    """
    terms, model = _restrict_terms(likelihood, fixed), likelihood.statistics.model
    scope = likelihood.scope
    limits = [*likelihood.support_conditions, *iterate_constraints(model.parameters, scope)]
    for parameter in model.parameters:
        scope = scope.declare_symbol(
            parameter, replace(scope[parameter], lower_bounds=(), upper_bounds=()), last=True
        )
    if fixed:
        moved = (limit._replace(difference=limit.difference.xreplace(fixed)) for limit in limits)
        limits = [limit for limit in dict.fromkeys(moved) if scope.has_parameter(limit.difference)]
    free = [parameter for parameter in model.parameters if parameter not in (fixed or ())]
    return _ProfileSearch(likelihood).find_solution(terms, free, limits, scope)


def _restrict_terms(likelihood: Likelihood, fixed: Mapping[Symbol, Expr] | None) -> Sequence[Expr]:
    """The terms with some parameters fixed, which may free a sum of them, so that it has a name."""
    if not fixed:
        return likelihood.terms
    statistics = likelihood.statistics
    terms = [statistics.substitute_values(term, fixed) for term in likelihood.terms]
    statistics.define_sums(terms)
    return combine_like_terms(list(map(statistics.substitute_names, terms)), statistics.model)


def iterate_constraints(parameters: Sequence[Symbol], scope: Scope) -> Iterator[Inequality]:
    for parameter in parameters:
        domain = scope[parameter]
        yield from (
            Inequality(parameter - value, not closed) for value, closed in domain.lower_bounds
        )
        yield from (
            Inequality(value - parameter, not closed) for value, closed in domain.upper_bounds
        )


def compute_estimates(
    stages: Sequence[ProfileStage], last: Expr | None = None
) -> dict[Symbol, Expr]:
    """Each estimate in terms of the data, and of any parameters that remain. `last` replaces that
    of the last stage."""
    found: dict[Symbol, Expr] = {}
    for stage in reversed(stages):
        estimate = stage.maximum.estimate if found or last is None else last
        assert estimate is not None
        if estimate.has(*found):
            scope = Scope(stage.maximum.scope.domains | stages[-1].maximum.scope.domains)
            estimate = factor_if_shorter(estimate.xreplace(found), scope)
            for partition in stage.partitions:
                estimate = min(estimate, partition.cancel_total(estimate, scope), key=count_nodes)
        found[stage.maximum.parameter] = estimate
    return found


def list_assumptions(stages: Sequence[ProfileStage]) -> list[Inequality]:
    """What the estimates assume of the data: each condition whose failure they do not cover."""
    formulas = compute_estimates(stages).values()
    covered = [
        case.violated_condition
        for stage in stages
        for case in stage.maximum.boundary_cases
        if case.matches_formula
        and all(is_defined(f.xreplace(dict(case.statistic_values))) for f in formulas)
    ]
    return [c for stage in stages for c in stage.maximum.conditions if c not in covered]


class _ProfileSearch:
    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.attempt_count = likelihood, 0

    def find_solution(
        self,
        terms: Sequence[Expr],
        parameters: list[Symbol],
        limits: list[Inequality],
        scope: Scope,
    ) -> ProfileSolution | None:
        if not parameters:
            return ProfileSolution([])
        partial = []
        for parameter in parameters:
            self.attempt_count += 1
            rest = [other for other in parameters if other != parameter]
            found = None
            with suppress(CannotDerive):
                if self.attempt_count <= MAX_ATTEMPTS:
                    found = self.eliminate_parameter(parameter, terms, rest, limits, scope)
            if found is not None and found.implicit_problem is None:
                return found
            partial += [found] if found is not None else []
        if partial:
            return max(partial, key=lambda solution: len(solution.stages))
        if any(scope[p].integer or _is_nonsmooth(terms, p) for p in parameters):
            return None
        inside = self.likelihood.statistics.add_extremum_bounds(_restrict_scope(scope, limits))
        return ProfileSolution(
            [], ImplicitProblem(tuple(parameters), tuple(terms), tuple(limits), inside)
        )

    def find_maximum(self, problem: MaximizationProblem) -> Maximum | None:
        terms, parameter, statistics = problem.terms, problem.parameter, self.likelihood.statistics
        if _is_nonsmooth(terms, parameter):
            return find_median_maximum(problem, statistics)
        if any(total.has(parameter) for term in terms for total in term.atoms(Aggregate)):
            problem = replace(problem, scope=statistics.add_extremum_bounds(problem.scope))
        found = problem.find_maximum()
        if isinstance(found, BoundaryMaximum):
            conditions = (self._reduce_to_extremum(c, found.scope) for c in found.conditions)
            found = replace(found, conditions=tuple(conditions))
        if found and any(c.difference.has(*problem.scope.find_columns()) for c in found.conditions):
            return None
        return found or (find_ratio_maximum(problem) if problem.scope[parameter].integer else None)

    def _reduce_to_extremum(self, condition: Inequality, scope: Scope) -> Inequality:
        """Replace a `condition` on every observation by the same on the smallest or the largest."""
        statistics = self.likelihood.statistics
        for column in condition.difference.free_symbols & scope.find_columns():
            multiple = compute_derivative(condition.difference, column)
            kind = SampleMinimum if multiple.is_Rational and multiple > 0 else SampleMaximum
            index = scope[column].index
            statistic = statistics.by_definition.get(
                kind(column, index, statistics.model.sizes[index])
            )
            if multiple.is_Rational and statistic is not None:
                return condition._replace(
                    difference=condition.difference.xreplace({column: statistic.symbol})
                )
        return condition

    def eliminate_parameter(
        self,
        parameter: Symbol,
        terms: Sequence[Expr],
        rest: list[Symbol],
        limits: list[Inequality],
        scope: Scope,
    ) -> ProfileSolution | None:
        partitions = self.likelihood.partitions
        parameter_limits = [limit for limit in limits if limit.difference.has(parameter)]
        others = [limit for limit in limits if limit not in parameter_limits]
        outer = _restrict_scope(scope, others)
        domain = _build_domain(parameter, parameter_limits, outer)
        if domain is None:
            return None
        # What the other symbols must satisfy for this parameter to have any value.
        gaps = (
            high.value - low.value
            for low, high in product(domain.lower_bounds, domain.upper_bounds)
        )
        room = [Inequality(gap, strict=False) for gap in gaps]
        room = [drop_signed_factors(limit, outer) for limit in room if not limit.is_proved(outer)]
        others += [limit for limit in room if scope.has_parameter(limit.difference)]
        feasible = tuple(limit for limit in room if limit not in others)
        inner = _restrict_scope(outer, room).declare_symbol(
            parameter, domain.to_interior(), last=True
        )

        maximum = self.find_maximum(
            MaximizationProblem(terms, parameter, inner, *get_endpoints(domain), partitions)
        )
        if maximum is None or any(scope.has_parameter(c.difference) for c in maximum.conditions):
            return None
        if isinstance(maximum, RatioMaximum) and maximum.threshold is None:
            remainder = ImplicitProblem(
                (parameter,), tuple(terms), tuple(parameter_limits), maximum.scope, maximum
            )
            return None if rest else ProfileSolution([], remainder)
        if maximum.estimate is not None and _has_parametric_radical(maximum.estimate, scope):
            return None
        if maximum.estimate is None or not rest:
            return ProfileSolution([ProfileStage(maximum, None, partitions, feasible)])
        for condition in maximum.conditions:
            if not any(
                case.violated_condition == condition and not case.is_equality
                for case in maximum.boundary_cases
            ):
                scope = assume_inequality(scope, condition)
        coupled = any(term.has(parameter) and term.has(*rest) for term in terms)
        coupled = coupled or maximum.estimate.has(*rest)
        scope = self.extend_scope(scope)
        profile = (
            self.build_profile(terms, maximum, _restrict_scope(scope, others)) if coupled else None
        )
        named: tuple[Statistic, ...] = ()
        if profile and isinstance(maximum, MedianMaximum):
            statistics = self.likelihood.statistics
            totals = {t for term in profile for t in term.atoms(SampleSum) if t.has(maximum.median)}
            symbols = [statistics.define_sum(t, "D") for t in totals if not scope.has_parameter(t)]
            named = tuple(s for s in statistics.by_definition.values() if s.symbol in symbols)
            profile, scope = (
                tuple(map(statistics.substitute_names, profile)),
                self.extend_scope(scope),
            )
        later = self.find_solution(profile or terms, rest, others, scope)
        stage = ProfileStage(maximum, profile, partitions, feasible, named)
        return later and ProfileSolution([stage, *later.stages], later.implicit_problem)

    def extend_scope(self, scope: Scope) -> Scope:
        new = {s: d for s, d in self.likelihood.scope.domains.items() if s not in scope.domains}
        parameters = {s: scope[s] for s in scope.find_by_role(Role.PARAMETER)}
        others = {s: d for s, d in scope.domains.items() if s not in parameters}
        return Scope(others | new | parameters) if new else scope

    def build_profile(
        self, terms: Sequence[Expr], maximum: Maximum, scope: Scope
    ) -> tuple[Expr, ...]:
        """The terms with an estimate put in for its parameter."""
        kept, changed = [], []
        for term in terms:
            new = term.xreplace({maximum.parameter: maximum.estimate})
            new = split_powers(new, scope) if new != term else new
            if new != term and not new.has(log):
                changed.append(factor_if_shorter(new, scope))
            else:
                kept += (
                    expand_logs(new, scope) if new != term and scope.has_parameter(new) else [new]
                )
        together = factor_expression(Add(*changed), scope)
        changed = [together] if count_nodes(together) < sum(map(count_nodes, changed)) else changed
        terms = combine_like_terms(kept + changed, self.likelihood.statistics.model)
        stays_whole = any(scope.has_parameter(t) for term in terms for t in term.atoms(Aggregate))
        if stays_whole:
            pieces = (piece for term in terms for piece in expand_terms(term))
            terms = regroup_terms([t for piece in pieces for t in expand_logs(piece, scope)], scope)
        return tuple(terms)


def _has_parametric_radical(estimate: Expr, scope: Scope) -> bool:
    """The root of a quadratic in other parameters gives a profile that nobody wants to read."""
    roots = (part.base for part in estimate.atoms(Pow) if part.exp is S.Half)
    return any(scope.has_parameter(bracket) for base in roots for bracket in base.atoms(Add))


def _is_nonsmooth(terms: Sequence[Expr], parameter: Symbol) -> bool:
    return any(part.has(parameter) for term in terms for part in term.atoms(*NONSMOOTH_FUNCTIONS))


def _restrict_scope(scope: Scope, limits: Sequence[Inequality]) -> Scope:
    """The scope with the parameters strictly inside their limits."""
    for limit in sorted(limits, key=lambda limit: len(limit.difference.free_symbols)):
        scope = assume_inequality(
            scope, limit._replace(strict=limit.strict or scope.has_parameter(limit.difference))
        )
    return scope


def _build_domain(parameter: Symbol, limits: Sequence[Inequality], scope: Scope) -> Domain | None:
    """A bound that another implies, but for its end point, is dropped: the supremum is the same."""
    domain, closed = scope[parameter], dict[Expr, bool]()
    for limit in sorted(limits, key=lambda limit: count_nodes(limit.difference)):
        so_far = scope.declare_symbol(parameter, domain.to_interior(), last=True)
        if (found := solve_for_bound(limit, parameter, so_far)) is None:
            return None
        is_lower, bound = found
        closed[bound.value] = bound.closed and closed.get(bound.value, True)
        domain = add_bound(domain, is_lower, bound._replace(closed=True), scope)
    lowers, uppers = (
        tuple(Bound(value, closed[value]) for value, _ in bounds)
        for bounds in (domain.lower_bounds, domain.upper_bounds)
    )
    return replace(domain, lower_bounds=lowers, upper_bounds=uppers)
