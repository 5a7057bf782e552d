"""Maximising a likelihood over one parameter, with the argument that the maximum is global."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from sympy import Add, Expr, Symbol

from symstat.algebra.functions import MaxFunction, MinFunction
from symstat.algebra.inequalities import (
    Inequality,
    assume_inequality,
    drop_signed_factors,
    is_consistent,
)
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Bound, Role, Scope
from symstat.algebra.signs import NEGATIVE, compute_signs, compute_weak_sign, is_nonnegative
from symstat.algebra.simplify import (
    factor_expression,
    factor_if_shorter,
    factor_with_signs,
    is_defined,
)
from symstat.inference.likelihood.boundary import (
    BoundaryCase,
    find_boundary_values,
    find_finiteness_conditions,
)
from symstat.inference.likelihood.connectedness import (
    find_interior_singularities,
    has_convex_domain,
)
from symstat.inference.likelihood.log_likelihood import CountPartition
from symstat.inference.likelihood.score import (
    EquationStep,
    differentiate_terms,
    extract_sign_factor,
    list_equation_steps,
    match_score_polynomial,
)


@dataclass(frozen=True)
class Maximum:
    """A maximum over one parameter, the others being held fixed."""

    parameter: Symbol
    scope: Scope
    low: Bound
    high: Bound
    score: tuple[Expr, ...]
    estimate: Expr | None  # None if there is no maximum, or if every value is one
    conditions: tuple[Inequality, ...] = ()
    boundary_cases: tuple[BoundaryCase, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StationaryMaximum(Maximum):
    """The score passes once from positive to negative."""

    steps: tuple[EquationStep, ...]  # none if no sample has a stationary point, as with one trial
    root: Expr
    second_derivative: (
        tuple[Expr, ...] | None
    )  # the second derivative, if it is negative everywhere
    factored_score: Expr


@dataclass(frozen=True, kw_only=True)
class BoundaryMaximum(Maximum):
    """The score has one sign."""

    is_increasing: bool
    is_strict: bool


@dataclass(frozen=True)
class FlatMaximum(Maximum):
    """The likelihood does not depend on the parameter inside its range."""


@dataclass(frozen=True)
class MaximizationProblem:
    """A log-likelihood, in a scope where the parameter comes last and ranges over its interior."""

    terms: Sequence[Expr]
    parameter: Symbol
    scope: Scope
    low: Bound
    high: Bound
    partitions: Sequence[CountPartition]

    def find_maximum(self) -> Maximum | None:
        parameter, scope = self.parameter, self.scope
        score = tuple(differentiate_terms(self.terms, parameter, scope))
        changing = extract_sign_factor(Add(*score), scope)
        if changing == 0:
            return self.find_flat_maximum(score)
        maximum: Maximum | None = None
        if changing.is_Integer:
            maximum = self.find_boundary_maximum(score, rises=changing == 1)
        elif not scope[parameter].integer:
            maximum = self.find_stationary_maximum(score, changing)
        return None if maximum is None or self.has_interior_singularity() else maximum

    def has_interior_singularity(self) -> bool:
        """Return whether the range contains a pole, which voids an argument from signs."""
        return not has_convex_domain(self.terms, [self.parameter], self.scope) and bool(
            find_interior_singularities(self.terms, self.parameter, self.scope).points
        )

    def find_boundary_maximum(self, score: tuple[Expr, ...], rises: bool) -> BoundaryMaximum | None:
        parameter, scope = self.parameter, self.scope
        end, strictly = (
            (self.high if rises else self.low).value,
            0 not in compute_signs(Add(*score), scope),
        )
        setting = parameter, scope, self.low, self.high, score
        conditions = find_finiteness_conditions(self.terms, parameter, end, scope)
        if conditions is None:
            return (
                BoundaryMaximum(*setting, None, is_increasing=rises, is_strict=True)
                if strictly
                else None
            )
        if scope[parameter].integer and not (end.is_Integer or self.is_integer_valued(end)):
            return None
        if not all(is_nonnegative(condition.difference, scope) for condition in conditions):
            return None
        return BoundaryMaximum(
            *setting, end, tuple(conditions), is_increasing=rises, is_strict=strictly
        )

    def find_flat_maximum(self, score: tuple[Expr, ...]) -> FlatMaximum | None:
        """Between ends that the data set, the midpoint will do. Otherwise they say nothing."""
        low, high, scope = self.low.value, self.high.value, self.scope
        setting = self.parameter, scope, self.low, self.high, score
        if not any(end.has(*scope.find_by_role(Role.DATA)) for end in (low, high)):
            return FlatMaximum(*setting, None)
        if low in INFINITIES or high in INFINITIES:
            return None
        if scope[self.parameter].integer:
            return (
                FlatMaximum(*setting, low)
                if self.low.closed and self.is_integer_valued(low)
                else None
            )
        return FlatMaximum(*setting, factor_if_shorter((low + high) / 2, scope))

    def is_integer_valued(self, end: Expr) -> bool:
        if isinstance(end, MaxFunction | MinFunction) or end.is_Add:
            return all(arg.is_Integer or self.is_integer_valued(arg) for arg in end.args)
        number, symbol = end.as_coeff_Mul()
        return bool(number.is_Integer and symbol.is_Symbol and self.scope[symbol].integer)

    def find_stationary_maximum(
        self, score: tuple[Expr, ...], changing: Expr
    ) -> StationaryMaximum | None:
        """`changing` is the factor of the score that gives it its sign."""
        parameter, scope = self.parameter, self.scope
        if (carrier := match_score_polynomial(changing, parameter, scope)) is None:
            return None
        at_ends = [
            carrier.build_sign_condition(end.value, sign, scope)
            for end, sign in ((self.low, 1), (self.high, -1))
        ]
        # A factor such as S_xx, which can only be zero by accident, must not be.
        factors = factor_with_signs(Add(*score), scope).powers
        fixed = [base**power for base, power in factors if not base.has(parameter) and power > 0]
        weak = [
            drop_signed_factors(Inequality(compute_weak_sign(f, scope) * f), scope)
            for f in fixed
            if compute_weak_sign(f, scope)
        ]
        conditions = [c for c in dict.fromkeys(at_ends + weak) if not c.is_proved(scope)]
        if any(scope.has_parameter(c.difference) or c.is_refuted(scope) for c in conditions):
            return None
        inside = reduce(assume_inequality, conditions, scope)
        for partition in self.partitions:
            carrier = replace(
                carrier,
                coefficients=tuple(
                    partition.substitute_total(factor_expression(t, scope))
                    for t in carrier.coefficients
                ),
            )
        if (root := carrier.find_root(inside)) is None:
            return None

        cases, clamped = [], root
        for condition, end, rises in zip(
            at_ends, (self.low, self.high), (False, True), strict=True
        ):
            if condition not in conditions:
                continue
            if is_nonnegative(condition.difference, scope):
                others = tuple(other for other in conditions if other != condition)
                setting = condition, carrier.function.compute_preimage(root), end, rises
                case = self.build_boundary_case(*setting, ()) or self.build_boundary_case(
                    *setting, others
                )
                cases += [case] if case else []
            elif carrier.is_nonincreasing(scope):
                bounded = find_finiteness_conditions(self.terms, parameter, end.value, scope) == []
                cases.append(
                    BoundaryCase(
                        condition,
                        False,
                        rises,
                        end.value if bounded else None,
                        matches_formula=bounded,
                    )
                )
                if bounded:
                    extreme = (
                        MinFunction if rises == carrier.function.is_increasing else MaxFunction
                    )
                    clamped = extreme(clamped, carrier.function.compute_image(end.value))

        curvature = tuple(differentiate_terms(score, parameter, inside))
        termwise = all(compute_weak_sign(term, inside) < 0 for term in curvature)
        concave = termwise and compute_signs(Add(*curvature), inside) == NEGATIVE
        return StationaryMaximum(
            *(
                parameter,
                inside,
                self.low,
                self.high,
                score,
                carrier.function.compute_preimage(clamped),
            ),
            tuple(conditions),
            tuple(cases),
            steps=tuple(list_equation_steps(score, carrier, parameter, root, inside))
            * is_consistent(conditions, scope),
            root=carrier.function.compute_preimage(root),
            second_derivative=curvature if concave else None,
            factored_score=changing * factor_expression(Add(*score) / changing, inside),
        )

    def build_boundary_case(
        self,
        condition: Inequality,
        root: Expr,
        end: Bound,
        rises: bool,
        given: tuple[Inequality, ...],
    ) -> BoundaryCase | None:
        """The samples for which a condition only just fails."""
        parameter, scope = self.parameter, reduce(assume_inequality, given, self.scope)
        values = find_boundary_values(condition.difference, self.partitions, scope)
        if values is None:
            return None
        terms = [
            factor_if_shorter(term.xreplace(values), scope)
            for term in self.terms
            if term.has(parameter)
        ]
        score = tuple(differentiate_terms(terms, parameter, scope))
        score_signs = compute_signs(Add(*score) * (1 if rises else -1), scope)
        if -1 in score_signs or 1 not in score_signs:
            return None
        bounded = find_finiteness_conditions(terms, parameter, end.value, scope) == []
        if not bounded and 0 in score_signs:
            return None
        limit = root.xreplace(values)
        agrees = bounded and is_defined(limit) and _is_equal(limit, end.value)
        estimate = end.value if bounded else None
        details = score, 0 not in score_signs, agrees, given, tuple(values.items())
        return BoundaryCase(condition, True, rises, estimate, *details)


def _is_equal(left: Expr, right: Expr) -> bool:
    try:
        return is_zero(left - right)
    except ZeroDivisionError:
        return False
