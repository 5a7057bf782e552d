"""A null hypothesis as values for some parameters, and the three statistics that test it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from sympy import Add, Expr, Matrix, Mul, S, Symbol, Tuple

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.functions import AbsoluteValue
from symstat.algebra.rational import is_zero
from symstat.algebra.signs import compute_signs
from symstat.algebra.simplify import compute_derivative, is_defined
from symstat.errors import CannotDerive, ModelError, Span
from symstat.inference.likelihood.observed_information import (
    SymmetricEntries,
    get_entry,
    invert_entries,
)
from symstat.inference.likelihood.profile import iterate_constraints
from symstat.inference.testing.branches import find_branches
from symstat.model.model import Model
from symstat.probability.expectations import build_interior_scope
from symstat.syntax.tree import Node
lazy from symstat.algebra.asymptotics import Context


def solve_null(equations: Sequence[tuple[Node, Node]], model: Model) -> list[dict[Symbol, Expr]]:
    """Return the branches of the null, each as values for some parameters in terms of the rest."""
    branches: list[dict[Symbol, Expr]] = [{}]
    for sides in equations:
        left, right = _convert_equation(sides, model)
        span = sides[0].span
        if all(_is_contradiction((left - right).xreplace(fixed), model) for fixed in branches):
            raise ModelError("This contradicts the rest of the null.", span)
        branches = [
            new for fixed in branches for new in _restrict_branch(fixed, left, right, span, model)
        ]
        if not branches and left in model.parameters:
            raise ModelError(f"The null puts {left.name} outside its range.", span)
        if not branches:
            names = " or ".join(p.name for p in model.parameters if (left - right).has(p))
            raise ModelError(f"No value of {names} in its range satisfies the null.", span)
    if not all(branches):
        raise ModelError("This null restricts nothing.", equations[0][0].span)
    outside = [_find_violated_range(fixed, model) for fixed in branches]
    if outside[0] is not None and None not in outside:
        raise ModelError(f"The null puts {outside[0].name} outside its range.")
    feasible = [fixed for fixed, name in zip(branches, outside, strict=True) if name is None]
    maximal: list[dict[Symbol, Expr]] = []
    for fixed in sorted(feasible, key=len):
        if not any(_is_superset_branch(other, fixed) for other in maximal):
            maximal.append(fixed)
    return maximal


def _convert_equation(sides: tuple[Node, Node], model: Model) -> tuple[Expr, Expr]:
    """Return both sides as expressions, which must contain a parameter and no data."""
    (left, right), scope, span = map(model.to_sympy, sides), model.scope, sides[0].span
    if any(side.free_symbols & {*model.observed, *scope.find_columns()} for side in (left, right)):
        raise ModelError("A null cannot hold the data.", span)
    if not scope.has_parameter(left) and not scope.has_parameter(right):
        names = ", ".join(parameter.name for parameter in model.parameters)
        raise ModelError(
            "This part of the null holds no parameter.", span, f"The parameters are {names}."
        )
    return left, right


def _is_contradiction(difference: Expr, model: Model) -> bool:
    return not is_defined(difference) or not (
        is_zero(difference) or model.scope.has_parameter(difference)
    )


def _restrict_branch(
    fixed: dict[Symbol, Expr], left: Expr, right: Expr, span: Span | None, model: Model
) -> Iterator[dict[Symbol, Expr]]:
    """Yield the branches into which the equation `left = right` splits the branch `fixed`."""
    difference, scope = (left - right).xreplace(fixed), build_interior_scope(model.scope)
    if _is_contradiction(difference, model):
        return
    if is_zero(difference):
        yield fixed
        return
    parameters = sorted(
        (p for p in model.parameters if difference.has(p)), key=lambda p: not left.has(p)
    )
    branches = find_branches(difference, parameters, model.scope)
    if branches is None:
        raise CannotDerive("symstat cannot solve this null for a parameter.", span)
    for parameter, value in branches:
        values = {p: old.xreplace({parameter: value}) for p, old in fixed.items()}
        residual = difference.xreplace({parameter: value})
        if value.has(S.ImaginaryUnit) or not is_defined(Tuple(value, residual, *values.values())):
            continue
        # Inverting a root or a power can give a value that does not satisfy the equation.
        if (
            difference.has(AbsoluteValue)
            or is_zero(residual := simplify_for_display(residual, scope))
            or (residual.is_number and Context(scope).is_zero(residual))  # log 100 / log 10 - 2
        ):
            yield values | {parameter: value}
        elif 0 in compute_signs(residual, scope):
            raise CannotDerive("symstat cannot solve this null for a parameter.", span)


def _find_violated_range(fixed: Mapping[Symbol, Expr], model: Model) -> Symbol | None:
    """Return a parameter that `fixed` puts outside its range, if there is one."""
    scope = build_interior_scope(model.scope)
    for parameter in model.parameters:
        for limit in iterate_constraints([parameter], model.scope):
            if limit._replace(difference=limit.difference.xreplace(fixed)).is_refuted(scope):
                return parameter
        value = fixed.get(parameter, parameter)
        if scope[parameter].integer and value.is_number and not value.is_Integer:
            return parameter
    return None


def _compute_residuals(branch: Mapping[Symbol, Expr], on: Mapping[Symbol, Expr]) -> list[Expr]:
    """Return the residuals of the equations of `branch` on the branch `on`."""
    return [(parameter - value).xreplace(on) for parameter, value in branch.items()]


def _is_superset_branch(outer: Mapping[Symbol, Expr], inner: Mapping[Symbol, Expr]) -> bool:
    return all(
        is_defined(difference) and is_zero(difference)
        for difference in _compute_residuals(outer, inner)
    )


def is_pairwise_disjoint(branches: Sequence[Mapping[Symbol, Expr]], model: Model) -> bool:
    """Return whether `branches` have equal dimensions and are proved pairwise disjoint."""
    return all(
        len(first) == len(second)
        and any(
            is_defined(difference) and 0 not in compute_signs(difference, model.scope)
            for difference in _compute_residuals(first, second)
        )
        for first, second in combinations(branches, 2)
    )


def is_on_boundary(fixed: Mapping[Symbol, Expr], model: Model) -> bool:
    limits = iterate_constraints(model.parameters, model.scope)
    return any(is_zero(limit.difference.xreplace(fixed)) for limit in limits)


def build_wald_statistic(
    fixed: Mapping[Symbol, Expr], covariance: SymmetricEntries, parameters: Sequence[Symbol]
) -> Expr:
    """Return h' (H V H')^-1 h for V = `covariance`; h = 0 is the null and H its Jacobian."""
    differences = [parameter - value for parameter, value in fixed.items()]
    jacobian = Matrix(
        [[compute_derivative(difference, p) for p in parameters] for difference in differences]
    )
    covariance_matrix = Matrix(
        [[get_entry(covariance, p, q) for q in parameters] for p in parameters]
    )
    null_covariance, keys = jacobian * covariance_matrix * jacobian.T, list(fixed)
    entries = {
        (p, q): null_covariance[j, k]
        for j, p in enumerate(keys)
        for k, q in enumerate(keys)
        if j <= k
    }
    return build_quadratic_form(
        dict(zip(keys, differences, strict=True)), invert_entries(entries, keys)
    )


def build_quadratic_form(vector: Mapping[Symbol, Expr], matrix: SymmetricEntries) -> Expr:
    pairs = ((p, q) for p, q in matrix if p in vector and q in vector)
    return Add(*(Mul(2 - (p == q), vector[p], vector[q], matrix[p, q]) for p, q in pairs))
