"""Writes the steps from the user's formula, or from a truncation, to a normalised density."""

from collections.abc import Callable
from dataclasses import replace

from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.steps import Row
from symstat.distributions.distribution import Distribution, Piece
from symstat.distributions.expectation import build_range_integral, rename_variable
from symstat.distributions.formulas import build_from_formula
from symstat.syntax.build import make_equation, make_relation, make_sum
from symstat.syntax.tree import (
    ONE,
    Apply,
    Deriv,
    Neg,
    Node,
    Relation,
    Sym,
    get_symbol,
    substitute_variables,
)
from symstat.verify.claims import Claim


def build_total_mass(
    pieces: tuple[Piece, ...], distribution: Distribution, builder: ScalarBuilder
) -> Node:
    """Return the integral or the sum of `pieces` over their ranges."""
    variable = distribution.variables[0]
    symbol, used_names = (
        get_symbol(variable),
        {symbol.name for symbol in builder.model.scope.domains},
    )
    is_observed = builder.to_sympy(variable) in builder.model.observed
    dummy = Sym(symbol.base) if symbol.sub and (is_observed or distribution.discrete) else variable
    if dummy != variable and symbol.base in used_names:
        dummy = builder.create_symbol(*"uvt")
    renamed = rename_variable(replace(distribution, pieces=pieces), dummy)
    return make_sum(build_range_integral(piece.formula, piece, renamed) for piece in renamed.pieces)


def write_formula(
    introduce: Callable[[Message], Message],
    distribution: Distribution,
    density: Apply,
    support: Relation,
    builder: ScalarBuilder,
) -> None:
    """Write the steps from the user's formula to `density`, which must be defined already.

    `introduce` returns the first sentence, given the noun for the function that the user stated.
    """
    renaming: dict[Node, Node] = {distribution.variables[0]: density.args[0]}
    is_discrete = distribution.discrete
    stated = build_from_formula(distribution.node, distribution.variables).pieces
    if len(stated) == 1:  # the range of a prior may come from the likelihood
        stated = (replace(stated[0], range=distribution.pieces[0].range),)

    def build_rows(
        left: Node, operator: str, pieces: tuple[Piece, ...], is_claim: bool
    ) -> list[Row]:
        rows, is_piecewise = [], len(pieces) > 1
        for piece in pieces:
            condition = substitute_variables(piece.range, renaming)
            assert isinstance(condition, Relation)
            statement = make_relation(left, operator, substitute_variables(piece.formula, renaming))
            claim = Claim(statement, assumptions=(condition,) if is_piecewise else ())
            side_formula = condition if is_piecewise else support
            rows.append(Row(claim if is_claim else statement, side_formulas=(side_formula,)))
        return rows

    opening = introduce(Message("densities.density", is_discrete=is_discrete))
    density_rows = build_rows(density, "=", distribution.pieces, True)
    if distribution.form == "cdf":
        cdf = replace(density, head=builder.create_symbol("F", "G"))
        builder.add_step(introduce(Message("densities.cdf")), *build_rows(cdf, "=", stated, False))
        rows = (
            _build_derivative_row(
                substitute_variables(piece.formula, renaming), density, row, is_discrete
            )
            for piece, row in zip(stated, density_rows, strict=True)
        )
        builder.add_step(Message("densities.from_cdf", is_discrete=is_discrete), *rows)
    elif distribution.normalizer is not None:
        builder.add_step(opening, *build_rows(density, "propto", stated, False))
        total = build_total_mass(stated, distribution, builder)
        builder.add_step(
            Message("densities.total", is_discrete=is_discrete),
            Claim(make_equation(total, distribution.normalizer)),
            punctuation=",",
        )
        builder.add_step(Message("densities.normalized"), *density_rows)
    else:
        operator = "propto" if distribution.form else "="
        builder.add_step(opening, *build_rows(density, operator, distribution.pieces, True))
    if len(stated) > 1:
        formula = substitute_variables(distribution.density, renaming)
        builder.add_step(Message("densities.piecewise"), Claim(make_equation(density, formula)))


def _build_derivative_row(cdf: Node, density: Apply, row: Row, is_discrete: bool) -> Row:
    """Return the claim of `row` with the derivative or the difference of `cdf` as a middle side."""
    (x,), claim = density.args, row.formula
    assert isinstance(claim, Claim)
    previous = substitute_variables(cdf, {x: make_sum([x, Neg(ONE)])})
    derivative = make_sum([cdf, Neg(previous)]) if is_discrete else Deriv(cdf, x)
    statement = make_equation(density, derivative, claim.statement.operands[1])
    return Row(replace(claim, statement=statement))


def write_truncation(
    opening: Message, distribution: Distribution, untruncated: Node, builder: ScalarBuilder
) -> Message:
    """Write the mass of the density `untruncated` on the support. Return the next step's text."""
    assert distribution.normalizer is not None
    total = build_total_mass((Piece(untruncated, distribution.support[0]),), distribution, builder)
    builder.add_step(
        join_sentences(opening, Message("densities.truncation_probability")),
        Claim(make_equation(total, distribution.normalizer)),
        punctuation=",",
    )
    return Message("densities.truncated")
