"""The opening of a handout on estimators, and the notation for statistics as random variables."""

from typing import Literal

from sympy import Expr

from symstat.algebra.scope import Role
from symstat.derivation.messages import Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.errors import ModelError
from symstat.inference.likelihood.log_likelihood import build_likelihood
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.syntax.tree import Node, Sym, get_symbol, list_symbols, substitute_variables
from symstat.tasks.sections.expectation.writer import capitalize_symbol
from symstat.tasks.sections.introduction import build_ranges, write_constants, write_model

type Goal = Literal["unstated", "estimate", "information", "sufficiency"]


def begin_derivation(model: Model, inputs: Inputs, goal: Goal = "unstated") -> ScalarBuilder:
    """Return a builder whose first steps state `model`, its parameters and `goal`."""
    if not model.parameters:
        raise ModelError("The model has no unknown parameter.")
    builder = ScalarBuilder(build_likelihood(model), inputs)
    write_model(builder, separator=";")
    write_constants(builder)
    ranges = build_ranges(model.parameters, builder)
    builder.add_remark(
        Message("estimation_goals.goal", goal=goal, parameters=builder.parameters, ranges=ranges)
    )
    return builder


def capitalize_statistic(statistic: Expr, builder: ScalarBuilder) -> Node:
    """Return `statistic` with `bar(X)` for `bar(x)`, and define the two to be equal."""
    tree, names = builder.to_tree(statistic), dict[Node, Node]()
    for sample in builder.model.samples:
        for name, variable in zip(sample.names, sample.distribution.variables, strict=True):
            lower, upper = get_symbol(variable), capitalize_symbol(name, builder)
            for symbol in list_symbols(tree):
                is_datum = builder.scope.get_role(builder.to_sympy(symbol)) in (Role.DATA, 0)
                if symbol.base == lower.base != upper.base and is_datum:
                    names[symbol] = Sym(upper.base, symbol.sub, symbol.accent)
                    builder.define_name(names[symbol], symbol)
    return substitute_variables(tree, names)
