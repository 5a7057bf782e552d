"""The logarithm of a density, as a list of terms."""

from collections.abc import Iterator, Sequence
from functools import cache

from sympy import Add, Expr, Mul, S, log

from symstat.algebra.conversion import to_sympy
from symstat.algebra.scope import Scope
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.simplify import compute_log_terms, split_powers
from symstat.syntax import tree


def expand_log_density(density: tree.Node, scope: Scope) -> list[Expr]:
    """Return the terms of the logarithm of `density`, in source order."""

    def iterate_terms(node: tree.Node, power: Expr) -> Iterator[Expr]:
        match node:
            case tree.Mul(factors) if all(map(is_nonnegative_node, factors)):
                yield from (term for factor in factors for term in iterate_terms(factor, power))
            case tree.Div(top, bottom) if is_nonnegative_node(bottom):
                yield from (*iterate_terms(top, power), *iterate_terms(bottom, -power))
            case tree.Call("sqrt", (radicand,)):
                yield from iterate_terms(radicand, power / 2)
            case tree.Pow(base, exponent) if is_plain_power(node):
                terms = compute_log_terms(convert_node(base), scope)
                yield from (scale_term(power, convert_node(exponent) * term) for term in terms)
            case tree.Call("exp", (exponent,)) | tree.Pow(tree.Sym("e", "", ""), exponent):
                terms = Add.make_args(split_powers(convert_node(exponent), scope))
                yield from (scale_term(power, term) for term in terms)
            case _:
                yield from (
                    scale_term(power, term) for term in compute_log_terms(convert_node(node), scope)
                )

    def scale_term(power: Expr, term: Expr) -> Expr:
        return term if power is S.One else power * term

    def is_nonnegative_node(node: tree.Node) -> bool:
        """Decide from the syntax of `node` first; SymPy builds powers and exponentials slowly."""
        match node:
            case tree.Call("exp" | "sqrt") | tree.Pow(tree.Sym("e", "", "")):
                return True
        return is_plain_power(node) or is_nonnegative(convert_node(node), scope)

    def is_plain_power(node: tree.Node) -> bool:
        if not isinstance(node, tree.Pow) or isinstance(node.exponent, tree.Num):
            return False
        base = convert_node(node.base)
        return (base.is_Symbol or base.is_Add) and is_nonnegative(base, scope)

    convert_node = cache(lambda node: to_sympy(node, scope.squared_names))
    return _merge_constant_logs(list(iterate_terms(density, S.One)))


def _merge_constant_logs(terms: Sequence[Expr]) -> list[Expr]:
    """Merge the constant logarithms in `terms`: `c log 2 + c log pi` becomes `c log(2 pi)`."""
    merged: dict[object, tuple[Expr, Expr]] = {}
    for index, term in enumerate(terms):
        logs = [f for f in Mul.make_args(term) if isinstance(f, log) and f.is_number]
        if len(logs) == 1:
            coefficient = term / logs[0]
            product = merged.get(coefficient, (coefficient, S.One))[1]
            merged[coefficient] = coefficient, product * logs[0].args[0]
        elif term != 0:
            merged[str(index)] = term, S.Exp1
    return [coefficient * log(number) for coefficient, number in merged.values()]
