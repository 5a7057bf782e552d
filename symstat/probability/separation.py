"""A function of several parameters as a sum of products of functions of one parameter each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sympy import Add, Expr, Mul, S, Symbol, expand, log

from symstat.algebra.scope import Scope
from symstat.algebra.simplify import compute_log_terms, has_minus, split_exponentials, split_powers
from symstat.probability.integration_range import IntegrationRange

MAX_PRODUCT_COUNT = 8


@dataclass(frozen=True)
class SeparatedProduct:
    """`coefficient` times one factor for each of some parameters."""

    coefficient: Expr
    factors: Mapping[Symbol, Expr]


def separate_variables(
    function: Expr, parameters: Sequence[Symbol], scope: Scope
) -> list[SeparatedProduct] | None:
    """Return products that add up to `function`, or None if it does not separate.

    `(t - c)/c` gives `t (1/c)` and `-1`; `log(t/c)` gives `log t` and `-log c`.
    """

    def is_coupled(expr: Expr) -> bool:
        return len(expr.free_symbols.intersection(parameters)) > 1

    def expand_products(expr: Expr) -> list[Expr] | None:
        if not is_coupled(expr):
            return [expr]
        if isinstance(expr, log):
            terms = compute_log_terms(expr.args[0], scope)
            return None if any(map(is_coupled, terms)) else terms
        if expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and 1 < expr.exp < 5:
            return expand_products(expand(expr, deep=False))
        if not (expr.is_Add or expr.is_Mul):
            product = split_exponentials(split_powers(expr, scope))
            return None if any(map(is_coupled, Mul.make_args(product))) else [product]
        products = [] if expr.is_Add else [S.One]
        for argument in expr.args:
            if (argument_terms := expand_products(argument)) is None:
                return None
            products = (
                products + argument_terms
                if expr.is_Add
                else [a * b for a in products for b in argument_terms]
            )
        return products

    products = expand_products(function)
    if products is None or len(products) > MAX_PRODUCT_COUNT:
        return None
    factor_lists = [Mul.make_args(product) for product in products]
    if any(is_coupled(factor) for factors in factor_lists for factor in factors):
        return None
    return _merge_univariate([_group_factors(factors, parameters) for factors in factor_lists])


def _group_factors(factors: Sequence[Expr], parameters: Sequence[Symbol]) -> SeparatedProduct:
    groups = {p: Mul(*(factor for factor in factors if factor.has(p))) for p in parameters}
    return SeparatedProduct(
        Mul(*(factor for factor in factors if not factor.has(*parameters))),
        {parameter: group for parameter, group in groups.items() if group != 1},
    )


def _merge_univariate(products: Sequence[SeparatedProduct]) -> list[SeparatedProduct]:
    """Add up the terms in the same single parameter, whose poles may cancel one another."""
    groups: dict[object, list[SeparatedProduct]] = {}
    for index, product in enumerate(products):
        groups.setdefault(
            next(iter(product.factors)) if len(product.factors) == 1 else index, []
        ).append(product)
    return [
        group[0]
        if len(group) == 1
        else SeparatedProduct(S.One, {key: Add(*(p.coefficient * p.factors[key] for p in group))})
        for key, group in groups.items()
    ]


def split_sign(product: SeparatedProduct) -> tuple[bool, Expr]:
    """Return whether `product` is written with a minus sign, and its coefficient without it."""
    is_negative = has_minus(product.coefficient)
    return is_negative, -product.coefficient if is_negative else product.coefficient


def are_independent(
    variables: Sequence[Symbol], log_terms: Sequence[Expr], ranges: Sequence[IntegrationRange]
) -> bool:
    """Return whether no path through `log_terms` or the `ranges` connects two of `variables`."""
    hyperedges = [term.free_symbols for term in log_terms]
    hyperedges += [{r.symbol, *r.low.free_symbols, *r.high.free_symbols} for r in ranges]
    components = [{limits.symbol} for limits in ranges]
    for symbols in hyperedges:
        connected = [component for component in components if component & symbols]
        components = [c for c in components if c not in connected] + [set().union(*connected)]
    return all(len(component.intersection(variables)) <= 1 for component in components)
