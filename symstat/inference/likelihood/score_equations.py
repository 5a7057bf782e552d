"""The score equations of a problem without a closed form, arranged as in a textbook."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sympy import Expr, Mul, S, log

from symstat.algebra.scope import Role
from symstat.algebra.signs import compute_weak_sign, is_positive
from symstat.algebra.simplify import factor_unless_longer, has_minus, regroup_terms, split_factors
from symstat.inference.likelihood.profile import ImplicitProblem
from symstat.inference.likelihood.score import differentiate_terms


class ScoreEquation(NamedTuple):
    """The equation `sum(left) = sum(right)`; the score is `factor` times their difference."""

    left: Sequence[Expr]
    right: Sequence[Expr]
    factor: Expr


def compute_score_terms(problem: ImplicitProblem) -> list[Sequence[Expr]]:
    """Return the terms of the derivative in each parameter of `problem`."""
    terms, scope = problem.terms, problem.scope
    return [regroup_terms(differentiate_terms(terms, p, scope), scope) for p in problem.parameters]


def arrange_score_equation(
    score: Sequence[Expr], problem: ImplicitProblem, sample_sizes: Iterable[Expr]
) -> ScoreEquation:
    """Return `sum(score) = 0` per observation, with the parameters of `problem` on the left."""
    factor = _find_common_factor(score, problem, set(sample_sizes))
    terms = [factor_unless_longer(term / factor, problem.scope) for term in score]
    left = [term for term in terms if term.has(*problem.parameters)]
    if len(left) == len(terms) and not all(map(has_minus, left)):
        left = [term for term in left if not has_minus(term)]
    right = [-term for term in terms if term not in left]
    if all(map(has_minus, left)):
        left, right, factor = [-t for t in left], [-t for t in right], -factor
    right = _combine_logarithms(right)
    return ScoreEquation(sorted(left, key=has_minus), sorted(right, key=has_minus), factor)


def _find_common_factor(score: Sequence[Expr], problem: ImplicitProblem, sizes: set[Expr]) -> Expr:
    """Return the factor by which the terms of `score` are divided."""
    scope, unknowns = problem.scope, set(problem.parameters)
    shared = set.intersection(*(set(Mul.make_args(term)) for term in score or [S.One]))
    factor = Mul(*(f for f in shared if not f.has(*unknowns) and compute_weak_sign(f, scope)))
    if len(sizes) == 1 and any(split_factors(term / factor, sizes)[1] in sizes for term in score):
        factor *= next(iter(sizes))
    data = set(scope.find_by_role(Role.DATA))
    data_terms = [term for term in score if term.has(*data)]
    if len(data_terms) == 1 < len(score):  # isolate the only statistic from the parameters
        coefficient, statistic = split_factors(data_terms[0], data)
        coefficient = split_factors(coefficient, unknowns)[1]
        if not statistic.has(*unknowns) and is_positive(coefficient, scope):
            factor *= coefficient
    return factor


def _combine_logarithms(terms: list[Expr]) -> list[Expr]:
    """Return `terms` with those of the form `log(a)` or `-log(b)` merged into one."""
    logs = [term for term in terms if isinstance(-term if has_minus(term) else term, log)]
    if len(logs) <= 1:
        return terms
    argument = Mul(*(1 / (-t).args[0] if has_minus(t) else t.args[0] for t in logs))
    return [log(argument), *(term for term in terms if term not in logs)]
