"""The mean, variance and mode of a member of a family, with the conditions that they need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sympy import Expr

from symstat.algebra.inequalities import Inequality, is_consistent, make_inequality
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.distributions.family import Family
from symstat.syntax.build import make_product, make_relation, make_sum
from symstat.syntax.tree import (
    TWO,
    Apply,
    Integral,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    make_variable,
    substitute_variables,
)

SUMMARY_OPERATORS = {"mean": Sym("E"), "variance": Sym("Var"), "mode": Sym("mode")}


class SummaryCase(NamedTuple):
    """One case of a mean, a variance or a mode."""

    value: Expr
    conditions: tuple[Relation, ...]
    inequalities: tuple[Inequality, ...]  # the same conditions, for algebra


def list_summary_cases(
    family: Family, key: str, arguments: Mapping[Node, Node], builder: ScalarBuilder
) -> list[SummaryCase]:
    """Return the satisfiable cases of the summary `key`, without the conditions that are proved."""
    cases = []
    for relations, value in family.get_cases(key, arguments):
        conditions = {}
        for left, op, right in (
            link for relation in relations for link in relation.iterate_links()
        ):
            sides = builder.to_sympy(left), builder.to_sympy(right)
            inequality = make_inequality(sides[0], op, sides[1])
            expanded = inequality._replace(
                difference=builder.statistics.expand_aliases(inequality.difference)
            )
            # `b + k > 1` keeps the shape of the parameter, but `k + 1/2 > 1` is `k > 1/2`.
            relation = make_relation(builder.to_tree(sides[0]), op, builder.to_tree(sides[1]))
            if any(side.is_Add and side.as_coeff_Add()[0] for side in sides):
                (relation,) = builder.to_relations(
                    [inequality._replace(difference=inequality.difference.primitive()[1])]
                )
            if not expanded.is_proved(builder.scope):
                conditions[relation] = expanded
        if is_consistent(conditions.values(), builder.scope):
            cases.append(
                SummaryCase(builder.to_sympy(value), tuple(conditions), tuple(conditions.values()))
            )
    return cases


def define_summaries(
    density: Apply, low: Node, high: Node, builder: ScalarBuilder, means: Sequence[SummaryCase]
) -> dict[str, Apply]:
    """Define the mean and the variance as integrals of `density`. Return each summary's name.

    The variance is taken about the first of `means`, which is verified separately: the error of a
    computed mean could exceed the standard deviation.
    """
    (variable,) = density.args
    names = {
        key: Apply(head, density.args, density.given) for key, head in SUMMARY_OPERATORS.items()
    }
    centre = builder.to_tree(means[0].value) if means else names["mean"]
    squared_deviation = Pow(make_sum([variable, Neg(centre)]), TWO)
    for key, weight in (("mean", variable), ("variance", squared_deviation)):
        builder.define_reference(
            names[key], Integral(make_product([weight, density]), variable, low, high)
        )
    return names


def attach_conditions(
    quantity: Quantity, conditions: Iterable[Relation], builder: ScalarBuilder
) -> Quantity:
    """Return `quantity` with `conditions`, their aliases expanded, as specific to it."""
    aliases = {
        make_variable(symbol.name): builder.to_tree(value)
        for symbol, value in builder.statistics.aliases.items()
    }
    expanded = (
        Relation(tuple(substitute_variables(side, aliases) for side in c.operands), c.ops)
        for c in conditions
    )
    return replace(
        quantity,
        conditions=tuple(dict.fromkeys(c for c in expanded if c not in builder.assumptions)),
    )
