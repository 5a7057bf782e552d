"""The likelihood at an end of a parameter's range, and the samples that put its maximum there."""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Add, Expr, Pow, S, Symbol, default_sort_key, log

from symstat.algebra.inequalities import Inequality, drop_signed_factors, solve_for_bound
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Role, Scope
from symstat.algebra.signs import is_nonnegative, is_positive
from symstat.algebra.simplify import has_minus, is_defined, split_factors
from symstat.errors import CannotDerive
from symstat.inference.likelihood.log_likelihood import CountPartition


class BoundaryCase(NamedTuple):
    """Samples for which the likelihood is monotone, so that the maximum is at an end or nowhere."""

    violated_condition: Inequality  # what these samples fail to satisfy
    is_equality: bool  # whether they can only just fail, as with k = 0
    is_increasing: bool
    estimate: Expr | None  # None if there is no maximum
    score: tuple[Expr, ...] | None = None  # for these samples, where that is simpler
    is_strict: bool = False
    matches_formula: bool = False  # whether the general formula gives the same estimate
    assumptions: tuple[Inequality, ...] = ()  # the other suppositions that it still needs
    statistic_values: tuple[tuple[Expr, Expr], ...] = ()  # of the statistics, for these samples


def find_finiteness_conditions(
    terms: Sequence[Expr], parameter: Symbol, end: Expr, scope: Scope
) -> list[Inequality] | None:
    """The conditions under which a log-likelihood is finite at an end; None if it never is."""
    if end in INFINITIES:
        return None
    poles, conditions = [], []
    for term in terms:
        risky = [part.args[0] for part in term.atoms(log)]
        risky += [part.base for part in term.atoms(Pow) if has_minus(part.exp)]
        for part in sorted((part for part in risky if part.has(parameter)), key=default_sort_key):
            value = part.xreplace({parameter: end})
            if not is_defined(value) or is_zero(value):
                poles.append((split_factors(term, {parameter})[1], part))
            elif not is_positive(value, scope):
                conditions.append(drop_signed_factors(Inequality(value), scope))
    if not poles:
        return list(dict.fromkeys(conditions))
    # A logarithm cannot cancel a power, but two of a kind, or other functions, might.
    kinds = [f == log(part) or (f.as_base_exp()[0] == part and f.exp) for f, part in poles]
    if all(kinds) and len(set(kinds)) == len(kinds) and len({part for _, part in poles}) == 1:
        return None
    raise CannotDerive(f"symstat cannot find the limit of the likelihood in {parameter.name}.")


def find_boundary_values(
    gap: Expr, partitions: Sequence[CountPartition], scope: Scope
) -> dict[Expr, Expr] | None:
    """Values of statistics that say `gap = 0`, for a gap that is never negative."""
    terms = Add.make_args(gap)
    parts = [term.as_coeff_Mul()[1] for term in terms]
    if all(part.is_Symbol for part in parts) and all(is_nonnegative(t, scope) for t in terms):
        values = dict.fromkeys(parts, S.Zero)
        for counts, total in partitions:
            rest = [count for count in counts if count not in values]
            values |= {rest[0]: total} if len(rest) == 1 and rest[0].is_Symbol else {}
        return values
    latest = scope.find_last_symbol(gap)
    solved = latest and solve_for_bound(Inequality(gap), latest, scope)
    return {latest: solved[1].value} if solved and scope[latest].role == Role.DATA else None
