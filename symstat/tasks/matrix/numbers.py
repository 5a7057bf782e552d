"""Vectors and matrices evaluated at the user's numbers."""

from collections.abc import Iterable

from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Formula, Message
from symstat.derivation.number_nodes import to_exact_node, to_rounded_node
from symstat.derivation.sections import SectionKind
from symstat.numeric.matrices import to_array
from symstat.syntax.build import make_relation
from symstat.syntax.tree import Div, MatrixLiteral, Node, make_variable, walk_tree
from symstat.tasks.sections.results import arrange_rows
from symstat.verify.claims import Claim

MAX_ROWS, MAX_COLUMNS = 12, 5  # of a matrix that is displayed


def write_values(
    builder: MatrixBuilder, intermediate_nodes: Iterable[Node], result_nodes: Iterable[Node]
) -> None:
    """Write the values of `intermediate_nodes` and then of `result_nodes`, if those have any."""
    intermediates = _list_value_formulas(intermediate_nodes, builder)
    if not (results := _list_value_formulas(result_nodes, builder)):
        return
    domains = builder.model.algebra.scope.domains
    sizes = (make_variable(symbol.name) for symbol, domain in domains.items() if domain.integer)
    builder.begin_section(SectionKind.DATA, Message("matrix_model.values_heading"))
    text = Message("matrix_model.sizes", sizes=_list_value_formulas(sizes, builder))
    if intermediates:
        builder.add_step(text, *arrange_rows(intermediates, 2), is_computed=True, punctuation=",")
        text = Message("matrix_model.results")
    builder.add_step(text, *arrange_rows(results, 2), is_computed=True)


def _list_value_formulas(nodes: Iterable[Node], builder: MatrixBuilder) -> list[Formula]:
    return [f for node in dict.fromkeys(nodes) if (f := _build_value_formula(node, builder))]


def _build_value_formula(node: Node, builder: MatrixBuilder) -> Formula | None:
    """Return the equation of `node` and its value; None if that is unknown or too large."""
    if (value := builder.calculator.compute_value(node)) is None:
        return None
    array = to_array(value)
    if len(array) > MAX_ROWS or array.shape[1] > MAX_COLUMNS:
        return None
    entries = array.ravel().tolist()
    exact = list(filter(None, map(to_exact_node, entries)))
    is_exact = len(exact) == len(entries)
    is_exact &= len(exact) == 1 or not any(isinstance(p, Div) for e in exact for p in walk_tree(e))
    literals = exact if is_exact else list(map(to_rounded_node, entries))
    relation = make_relation(
        node,
        "=" if is_exact else "approx",
        MatrixLiteral(tuple(literals), array.shape[1]) if len(literals) > 1 else literals[0],
    )
    return (
        Claim(relation, point=builder.calculator.numbers)
        if is_exact and not builder.calculator.is_large
        else relation
    )
