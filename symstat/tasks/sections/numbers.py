"""Substitutes the user's numbers into a result."""

import math
from collections.abc import Iterable, Mapping

from symstat.derivation.builder import DerivationBuilder
from symstat.derivation.number_nodes import to_exact_node, to_rounded_node
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.errors import DataError
from symstat.syntax.build import extend_relation, make_call
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    IndexedReduction,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    get_children,
    get_symbol,
    list_symbols,
    make_variable,
    substitute_variables,
)
from symstat.verify.claims import Claim


def check_summaries(formulas: Iterable[Node], builder: ScalarBuilder) -> None:
    """Raise `DataError` if summary statistics were given but do not determine `formulas`."""
    calculator, values = builder.calculator, builder.calculator.definitions.values
    for part in formulas if calculator.summaries else ():
        if part in values:
            check_summaries([values[part]], builder)
        elif isinstance(part, IndexedReduction) and any(
            "[" in name for name in calculator.find_missing_names([part])
        ):
            is_summary = set(map(get_symbol, builder.parameters)).isdisjoint(list_symbols(part))
            hint = "Give it too, or give the data." if is_summary else "Only the data will do here."
            message = f"The answer needs {to_text(part)}, which these summaries do not fix."
            raise DataError(message, hint=hint)
        elif part in map(
            builder.to_tree, builder.model.sizes.values()
        ) and calculator.find_missing_names([part]):
            raise DataError(f"With summaries, give the sample size {to_text(part)} too.")
        else:
            check_summaries(get_children(part), builder)


def substitute_values(node: Node, values: Mapping[Node, Node]) -> Node:
    """Return `node` with `values` substituted. A value of `sigma^2` gives `sigma^4` too."""
    roots: dict[Node, Node] = {
        get_symbol(v): make_call("sqrt", values[v]) for v in values if isinstance(v, Pow)
    }
    return substitute_variables(node, {**roots, **values})


def build_value_claim(sides: Iterable[Node], builder: DerivationBuilder) -> Claim | None:
    """Return `sides` equated to their value, `k/n = 2/3 approx 0.6667`, or None if unknown."""
    unique_sides = tuple(dict.fromkeys(sides))
    value = builder.calculator.compute_value(unique_sides[-1])
    if value is None or not math.isfinite(value):
        return None
    statement, exact = (
        Relation(unique_sides, ("=",) * (len(unique_sides) - 1)),
        to_exact_node(value),
    )
    if exact is not None and exact != unique_sides[-1]:
        statement = extend_relation(statement, "=", exact)
    if not isinstance(exact.body if isinstance(exact, Neg) else exact, Num):
        statement = extend_relation(statement, "approx", to_rounded_node(value))
    return Claim(statement, point=builder.calculator.numbers)


def list_input_claims(formulas: Iterable[Node], builder: ScalarBuilder) -> list[Claim]:
    """Return a claim for the value of each input in `formulas`: `n = 3`, `k = 2`."""
    used_symbols = {symbol for formula in formulas for symbol in list_symbols(formula)}
    variables = (make_variable(symbol.name) for symbol in builder.scope.domains)
    claims = (
        build_value_claim([v], builder)
        for v in variables
        if get_symbol(v) in used_symbols and v not in builder.parameters
    )
    return [claim for claim in claims if claim is not None]
