"""Which distribution an `E[...]` in a document is taken under."""

from fractions import Fraction
from functools import partial

from symstat.checker.context import Context
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.distribution import Distribution
from symstat.distributions.expectation import (
    build_expectation,
    build_sample_expectation,
    rename_variable,
)
from symstat.errors import SymstatError
from symstat.syntax.build import make_number, make_product, make_sum
from symstat.syntax.tree import (
    Add,
    Div,
    IndexedReduction,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Sym,
    find_free_symbols,
    get_children,
    get_symbol,
    list_symbols,
    make_variable,
    substitute_variables,
)

HIGHEST_DEGREE = 4  # of a polynomial in a sample
_RANDOM = ("X", "Y", "Z", "x", "y", "z")


def expectation(body: Node, context: Context, law: str) -> Node | None:
    """Under the model; or, by `law`, under a "stated" `X ~ ...` or an "arbitrary" distribution."""
    if law == "arbitrary":
        return _under_any_law(body)
    distributions = _stated(context) if law else _modelled(context)
    random = [
        s
        for s in list_symbols(body)
        if s in find_free_symbols(body) and s.base.lower() in distributions
    ]
    if any(
        s.base in _RANDOM and s.base.lower() not in distributions and s.base.isupper()
        for s in list_symbols(body)
    ):
        return None
    if len({symbol.base.lower() for symbol in random}) != 1 or any(s.accent for s in random):
        return None
    distribution, size = distributions[random[0].base.lower()]
    dummy = Sym("?" + random[0].base)
    mean = partial(build_expectation, distribution=rename_variable(distribution, dummy))
    if (
        len(random) == 1
        and not any(isinstance(part, IndexedReduction) for part in (*get_children(body), body))
        and not _has_sum(body)
    ):
        return mean(substitute_variables(body, {random[0]: dummy}))
    degree = _degree(body, random[0].base)
    has_covariates = any(s.sub == "i" for s in list_symbols(distribution.node))
    if (
        degree is None
        or degree > HIGHEST_DEGREE
        or has_covariates
        or not all(s.sub in "ijk" and s.sub for s in random)
    ):
        return None
    return build_sample_expectation(body, random[0].base, size, degree, mean, dummy)


def _has_sum(node: Node) -> bool:
    return isinstance(node, IndexedReduction) or any(map(_has_sum, get_children(node)))


def _modelled(context: Context) -> dict[str, tuple[Distribution, Node]]:
    model = context.premises.model
    samples = (s for s in model.samples if len(s.variables) == 1) if model else ()
    return {
        get_symbol(s.distribution.variables[0]).base.lower(): (
            s.distribution,
            make_variable(str(s.size)),
        )
        for s in samples
        if s.distribution.censoring is None
    }


def _stated(context: Context) -> dict[str, tuple[Distribution, Node]]:
    found: dict[str, tuple[Distribution, Node]] = {}
    for letter, law in context.laws.items():
        try:
            found[letter] = resolve_distribution(law, [Sym(letter)]), Sym("n")
        except SymstatError:
            continue
    return found


def _degree(node: Node, base: str) -> int | None:
    """As a polynomial in a column, if it is one."""
    if isinstance(node, Sym):
        return int(node.base == base)
    degrees = [_degree(child, base) for child in get_children(node)]
    known = [degree for degree in degrees if degree is not None]
    if len(known) < len(degrees):
        return None
    match node:
        case Add() | Neg() | IndexedReduction("sum"):
            return max(known)
        case Mul():
            return sum(known)
        case Div() if known[1] == 0:
            return known[0]
        case Pow(_, Num(text)) if text.isdigit():
            return known[0] * int(text)
    return None if any(known) else 0


def _under_any_law(body: Node) -> Node | None:
    """A distribution on two points, each a symbol of its own. What holds for it is very likely a
    property of all expectations; what fails may only need independence."""
    random = [symbol for symbol in find_free_symbols(body) if symbol.base in _RANDOM]
    first, second = (
        substitute_variables(body, {s: Sym(f"?{s.base.lower()}{mark}", s.sub) for s in random})
        for mark in "ab"
    )
    return Div(make_sum([first, make_product([make_number(Fraction(2)), second])]), Num("3"))
