"""The solution set of an equation in the parameters, as a union of branches."""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Expr, S, Symbol, sqrt

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.functions import NONSMOOTH_FUNCTIONS, AbsoluteValue
from symstat.algebra.monotone import match_monotone
from symstat.algebra.rational import compute_coefficients, compute_factorization, find_atoms
from symstat.algebra.scope import Scope
from symstat.algebra.signs import compute_signs, compute_weak_sign, is_nonnegative, is_positive
from symstat.algebra.simplify import factor_expression
from symstat.probability.expectations import build_interior_scope


class Branch(NamedTuple):
    """The points at which `parameter` equals `value`, a function of the other parameters."""

    parameter: Symbol
    value: Expr


def find_branches(
    residual: Expr, parameters: Sequence[Symbol], scope: Scope
) -> list[Branch] | None:
    """Return branches whose union is the set `residual = 0`, or None if it cannot be enumerated.

    `a b` gives `a = 0` and `b = 0`. Each branch solves for the first of `parameters` that it can.
    """
    branches: list[Branch] = []
    for base, power in compute_factorization(residual).powers:
        if power < 0 or not base.has(*parameters) or 0 not in compute_signs(base, scope):
            continue
        solutions = _solve_factor(base, parameters, scope)
        if solutions is None:
            return None
        branches += solutions
    return list(dict.fromkeys(branches))


def _solve_factor(factor: Expr, parameters: Sequence[Symbol], scope: Scope) -> list[Branch] | None:
    """Return the branches of an irreducible `factor`."""
    if any(part.has(*parameters) for part in factor.atoms(*NONSMOOTH_FUNCTIONS)):
        return _solve_absolute_value(factor, parameters, scope)
    interior = build_interior_scope(scope)
    candidates = [parameter for parameter in parameters if factor.has(parameter)]
    for parameter in candidates:
        if function := match_monotone(factor, parameter, interior):
            return [
                Branch(parameter, simplify_for_display(function.compute_preimage(S.Zero), interior))
            ]
    for parameter in candidates:
        if (values := _solve_polynomial(factor, parameter, interior)) is not None:
            return [Branch(parameter, simplify_for_display(value, interior)) for value in values]
    return None


def _solve_absolute_value(
    factor: Expr, parameters: Sequence[Symbol], scope: Scope
) -> list[Branch] | None:
    """Split `|u| = c` into `u = c` and `u = -c`, which requires `c >= 0`."""
    for atom in find_atoms(factor):
        terms = compute_coefficients(factor, atom) if isinstance(atom, AbsoluteValue) else ()
        if len(terms) != 2 or 0 in compute_signs(terms[1], scope):
            continue
        level = factor_expression(-terms[0] / terms[1], scope)
        if is_positive(-level, scope):
            return []
        if is_nonnegative(level, scope):
            multiple, part = level.as_coeff_Mul()
            level = multiple * part.args[0] if isinstance(part, AbsoluteValue) else level
            return find_branches(atom.args[0] ** 2 - level**2, parameters, scope)
    return (
        find_branches(factor.args[0], parameters, scope) if factor.func is AbsoluteValue else None
    )


def _solve_polynomial(factor: Expr, parameter: Symbol, scope: Scope) -> list[Expr] | None:
    """Return all roots of a polynomial of degree 1 or 2 in a monotone function of `parameter`."""
    atoms = [atom for atom in find_atoms(factor) if atom.has(parameter)]
    function = match_monotone(atoms[0], parameter, scope) if len(atoms) == 1 else None
    if function is None:
        return None
    roots = _find_roots(
        compute_coefficients(factor, atoms[0]), compute_weak_sign(atoms[0], scope), scope
    )
    return roots and [function.compute_preimage(root) for root in roots]


def _find_roots(terms: Sequence[Expr], sign: int, scope: Scope) -> list[Expr] | None:
    """Return the real roots for coefficients `terms`, without those that contradict `sign`."""
    # Where the leading coefficient and the constant both vanish, there is another branch.
    if all(scope.has_parameter(t) and 0 in compute_signs(t, scope) for t in (terms[0], terms[-1])):
        return None
    if len(terms) == 2:
        return [-terms[0] / terms[1]]
    if len(terms) != 3 or 0 in compute_signs(terms[2], scope):
        return None
    c, b, a = terms
    discriminant = factor_expression(b**2 - 4 * a * c, scope)
    if is_positive(-discriminant, scope):
        return []
    if scope.has_parameter(discriminant) and not is_nonnegative(discriminant, scope):
        return None
    roots = [(side * sqrt(discriminant) - b) / (2 * a) for side in (1, -1)]
    return [root for root in roots if not sign or compute_weak_sign(root, scope) != -sign]
