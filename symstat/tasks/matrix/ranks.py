"""The rank conditions for a quadratic to have a unique maximum, and their failure at the data."""

from typing import Literal

from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, Prose, join_sentences
from symstat.inference.matrix.kernels import (
    QuadraticKernel,
    find_design_matrix,
    list_unsigned_symbols,
)
from symstat.syntax.build import make_call, make_product, make_relation, make_sum
from symstat.syntax.tree import ZERO, Node, Sym, make_variable


def assume_definiteness(builder: MatrixBuilder, quadratic: QuadraticKernel) -> Prose:
    """Add the conditions for `quadratic` to be definite, and return the text that states them."""
    matrix = builder.to_tree(quadratic.matrix)
    symbols = list_unsigned_symbols(quadratic, builder.algebra.scope)
    nonzero = [make_relation(make_variable(s.name), "!=", ZERO) for s in symbols]
    builder.conditions += nonzero
    if quadratic.is_definite:
        text = Message("matrix_ranks.definite", matrix=matrix)
    elif design := find_design_matrix(quadratic):
        rank = make_relation(make_call("rank", design.tree), "=", make_variable(design.shape[1]))
        builder.conditions.append(rank)
        text = Message("matrix_ranks.full_rank", design=design.tree, rank=rank, matrix=matrix)
    else:
        builder.conditions.append(make_relation(make_call("det", matrix), ">", ZERO))
        text = Message("matrix_ranks.invertible", matrix=matrix)
    assumption = Message("matrix_ranks.nonzero", conditions=nonzero) if nonzero else None
    return join_sentences(assumption, text)


def describe_null_direction(
    builder: MatrixBuilder,
    quadratic: QuadraticKernel,
    vector: Node,
    function: Literal["likelihood", "density", "posterior"],
) -> Prose:
    """Return the text that `function` is constant in `vector` along a null direction."""
    design = find_design_matrix(quadratic)
    matrix = design.tree if design else builder.to_tree(quadratic.matrix)
    u, t = builder.create_symbol(*map(Sym, "uvz")), builder.create_symbol(*map(Sym, "tsc"))
    equation = make_relation(make_product([matrix, u]), "=", ZERO)
    nonzero, shifted = make_relation(u, "!=", ZERO), make_sum([vector, make_product([t, u])])
    return join_sentences(
        Message("matrix_ranks.dependent", matrix=matrix, equation=equation, nonzero=nonzero),
        Message("matrix_ranks.constant", function=function, shifted=shifted, vector=vector, t=t),
    )
