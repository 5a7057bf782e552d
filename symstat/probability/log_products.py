"""The product whose logarithm has given terms, as it is displayed."""

from collections.abc import Iterable

from sympy import Add, Expr, Mul, S, exp, log

from symstat.algebra.display_trees import (
    build_display_tree,
    build_exponential,
    build_ordered_sum,
    build_power_tree,
)
from symstat.algebra.functions import SampleProduct, SampleSum
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import count_nodes, expand_terms, has_minus
from symstat.syntax.build import make_product, make_quotient
from symstat.syntax.tree import ONE, Node, Pow


def exponentiate_to_tree(terms: Iterable[Expr], scope: Scope) -> Node:
    """Return exp(sum of `terms`) as a display tree.

    `k log p - n t - sum log x_i` becomes `p^k e^(-n t) / prod x_i`.
    """
    powers: dict[Expr, Expr] = {}
    exponent = []
    for term in terms:
        if (power := _match_power(term)) is None:
            exponent.append(term)
        else:
            powers[power[0]] = powers.get(power[0], S.Zero) + power[1]
    powers = _absorb_numbers(
        {base: min(p, Add(*expand_terms(p)), key=count_nodes) for base, p in powers.items()}
    )
    numeric_bases = [base for base, power in powers.items() if base.is_number and power.is_number]
    number = Mul(*(base ** powers.pop(base) for base in numeric_bases if not base.is_Function))
    negative = [base for base, p in powers.items() if all(map(has_minus, Add.make_args(p)))]
    # theta^(-n) and (2 pi v)^(-n/2) read well as they are, unless there is a fraction anyway.
    if all(_is_kept_in_numerator(base, powers[base], scope) for base in negative):
        negative = []

    def build_product(bases: Iterable[Expr], sign: int) -> Node:
        ordered = sorted(
            bases, key=lambda base: (not base.is_number, isinstance(base, SampleProduct))
        )
        return make_product(build_power_tree(base, sign * powers[base], scope) for base in ordered)

    numerator, denominator = (
        build_product((base for base in powers if base not in negative), 1),
        build_product(negative, -1),
    )
    exponential = build_exponential(build_ordered_sum(exponent, scope)) if exponent else ONE
    if isinstance(exponential, Pow):
        numerator, exponential = make_product([numerator, exponential]), ONE
    return make_product(
        [build_display_tree(number, scope), make_quotient(numerator, denominator), exponential]
    )


def exponentiate_terms(terms: Iterable[Expr]) -> Expr:
    """Return exp(sum of `terms`) as a SymPy product."""
    powers = ((_match_power(term), term) for term in terms)
    return Mul(*(exp(term) if power is None else power[0] ** power[1] for power, term in powers))


def _is_kept_in_numerator(base: Expr, power: Expr, scope: Scope) -> bool:
    if scope.has_parameter(base):
        return not base.is_Function and abs(power) not in (S.One, S.Half)
    return base.has(S.Pi) and not power.is_number


def _match_power(term: Expr) -> tuple[Expr, Expr] | None:
    for factor in Mul.make_args(term):
        if isinstance(factor, log):
            return factor.args[0], term / factor
    for factor in Mul.make_args(term):
        if isinstance(factor, SampleSum) and (inner := _match_power(factor.body)):
            return SampleProduct(inner[0] ** inner[1], factor.index, factor.size), term / factor
    return None


def _absorb_numbers(powers: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """Merge numeric bases of `powers` into symbols: `(2 pi)^c v^c` becomes `(2 pi v)^c`."""
    powers = {base: power for base, power in powers.items() if power != 0}
    for number in [base for base in powers if base.is_number and not base.is_Function]:
        symbols = (base for base in powers if base.is_Symbol and powers[base] == powers[number])
        if (symbol := next(symbols, None)) is not None:
            kept = ((base, power) for base, power in powers.items() if base != number)
            powers = {number * base if base == symbol else base: power for base, power in kept}
    return powers
