"""The observed information at the estimate, and the variances that follow from it."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement

from sympy import Add, Expr, Matrix, Mul, S, Symbol

from symstat.algebra.functions import Aggregate
from symstat.algebra.scope import Role, Scope
from symstat.algebra.simplify import (
    compute_derivative,
    count_nodes,
    factor_expression,
    factor_if_shorter,
    regroup_terms,
    split_powers,
)
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.score import differentiate_terms
from symstat.probability.kernels import solve_linear_equation

SymmetricEntries = dict[tuple[Symbol, Symbol], Expr]  # the upper triangle of a symmetric matrix


def build_likelihood_interior(likelihood: Likelihood) -> Scope:
    scope = likelihood.scope
    for parameter in likelihood.statistics.model.parameters:
        scope = scope.declare_symbol(parameter, scope[parameter].to_interior(), last=True)
    return scope


def compute_hessian_terms(
    terms: Sequence[Expr], parameters: Sequence[Symbol], scope: Scope
) -> dict[tuple[Symbol, Symbol], list[Expr]]:
    """The terms of each second derivative."""
    scores = {p: regroup_terms(differentiate_terms(terms, p, scope), scope) for p in parameters}
    pairs = combinations_with_replacement(parameters, 2)
    return {
        (p, q): regroup_terms(differentiate_terms(scores[p], q, scope), scope) for p, q in pairs
    }


def simplify_at_estimate(
    entries: SymmetricEntries, estimates: Mapping[Symbol, Expr], likelihood: Likelihood
) -> SymmetricEntries:
    """Simplified by the score equations, each of which gives a statistic in the parameters."""
    scope = build_likelihood_interior(likelihood)
    values = {
        counts[-1]: total - Add(*counts[:-1])
        for counts, total in likelihood.partitions
        if counts[-1].is_Symbol
    }
    for parameter in likelihood.statistics.model.parameters:
        score = Add(*differentiate_terms(likelihood.terms, parameter, scope)).xreplace(values)
        data = [s for s in reversed(scope.find_by_role(Role.DATA)) if scope[s].index is None]
        roots = (
            (s, solve_linear_equation(score, s, scope))
            for s in data
            if score.has(s) and not score.has(Aggregate)
        )
        if computed := next((pair for pair in roots if pair[1] is not None), None):
            values = {s: v.xreplace(dict([computed])) for s, v in values.items()} | dict([computed])

    def simplest(entry: Expr) -> Expr:
        in_data = [factor_expression(entry.xreplace(estimates), scope)] if estimates else []
        in_data += [p.cancel_total(form, scope) for form in in_data for p in likelihood.partitions]
        in_parameters = factor_expression(entry.xreplace(values), scope)
        # A formula in the estimates is what a textbook gives, unless it is much the longer.
        return min(
            [
                (count_nodes(in_parameters) / 2, 0, in_parameters),
                *((count_nodes(f), 1, f) for f in (entry, *in_data)),
            ],
            key=lambda t: t[:2],
        )[2]

    return {pair: simplest(entry) for pair, entry in entries.items()}


def get_entry(entries: SymmetricEntries, p: Symbol, q: Symbol) -> Expr:
    return entries.get((p, q), entries.get((q, p)))


def invert_entries(entries: SymmetricEntries, parameters: Sequence[Symbol]) -> SymmetricEntries:
    """Block by block, so that a parameter which is orthogonal to the rest keeps a short formula."""

    information_matrix = Matrix(
        [[get_entry(entries, p, q) for q in parameters] for p in parameters]
    )
    computed = dict.fromkeys(entries, S.Zero)
    for block in map(sorted, information_matrix.connected_components()):
        part = information_matrix[block, block]
        determinant = part.det(method="laplace")
        for j, k in combinations_with_replacement(range(len(block)), 2):
            cofactor = part.cofactor(j, k, method="laplace") if len(block) > 1 else S.One
            computed[parameters[block[j]], parameters[block[k]]] = cofactor / determinant
    return computed


def compute_delta_variance(target: Expr, covariance: SymmetricEntries, scope: Scope) -> Expr:
    """g' V g, for the gradient g of a target."""
    first_derivatives = {
        p: factor_if_shorter(split_powers(compute_derivative(target, p), scope), scope)
        for p, _ in covariance
    }
    terms = [
        Mul(2 - (p == q), first_derivatives[p], first_derivatives[q], v)
        for (p, q), v in covariance.items()
    ]
    below = {f for v in covariance.values() for f in Mul.make_args(v) if f.is_Pow and f.base.is_Add}
    determinant = next((f for f in below if all(t == 0 or f in t.args for t in terms)), S.One)
    return Add(*(term / determinant for term in terms)) * determinant
