"""The decay rate of a density at an infinite endpoint of its support."""

from typing import NamedTuple

from sympy import Add, Expr, S, expand, log

from symstat.algebra.inequalities import Inequality
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.signs import is_positive
from symstat.algebra.simplify import collect_terms, expand_terms, split_powers
from symstat.probability.expectations import RandomVariable
from symstat.probability.log_densities import expand_log_density
from symstat.probability.substitution import declare_interval


class Tail(NamedTuple):
    """An asymptotic log-density `-power log|x|`, with an optional term `-c |x|^order`."""

    endpoint: Expr
    power: Expr | None  # None if the density falls faster than any power
    order: Expr  # 0 if there is no such term

    @property
    def heavy_condition(self) -> Inequality:
        """Return the condition for decay slower than every exponential."""
        return Inequality(1 - self.order)

    @property
    def light_condition(self) -> Inequality:
        """Return the condition for decay faster than every exponential."""
        return Inequality(self.order - 1)


def analyze_tails(variable: RandomVariable) -> list[Tail | None]:
    """Return the tail of `variable` at each infinite endpoint; None for an unsupported form."""
    return [_analyze_tail(variable, end) for end in variable.endpoints[::-1] if end in INFINITIES]


def _analyze_tail(variable: RandomVariable, end: Expr) -> Tail | None:
    x, distribution = variable.symbol, variable.distribution
    if distribution.choices or distribution.components or len(distribution.pieces) > 1:
        return None
    tail_scope = declare_interval(x, S.One, S.Infinity, variable.outer_scope)
    terms = expand_log_density(distribution.density, variable.scope)
    reflected = (
        split_powers(term.xreplace({x: x if end > 0 else -x}), tail_scope) for term in terms
    )
    pieces = (piece for term in reflected for piece in expand_terms(expand(term, log=False)))
    power, order, is_power = S.Zero, S.Zero, True
    for part, coefficient in collect_terms(pieces, {x}).items():
        base, exponent = part.as_base_exp()
        if part == 1 or (base == x and is_positive(-exponent, tail_scope)):
            continue
        if base == x and order == 0 and is_positive(exponent, tail_scope):
            order, is_power = exponent, False
        elif isinstance(base, log) and (degree := _find_degree(base.args[0], variable)) is not None:
            power, is_power = power - coefficient * degree, is_power and exponent == 1
        else:
            return None
    return Tail(end, expand(power) if is_power else None, order)


def _find_degree(polynomial: Expr, variable: RandomVariable) -> Expr | None:
    x = variable.symbol
    parts = collect_terms(Add.make_args(expand(polynomial, power_base=False)), {x}).keys() - {S.One}
    bases, powers = zip(*(part.as_base_exp() for part in parts), strict=True)
    highest = (
        p for p in powers if all(q == p or is_positive(p - q, variable.outer_scope) for q in powers)
    )
    degree = next(highest, None) if set(bases) == {x} else None
    return degree if degree is not None and is_positive(degree, variable.outer_scope) else None
