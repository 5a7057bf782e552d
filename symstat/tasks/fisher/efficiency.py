"""The sections on whether the bound is attained, exactly or asymptotically."""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Expr

from symstat.derivation.messages import Formula, Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.inference.estimation.information_bounds import find_efficient_candidate
from symstat.inference.likelihood.observed_information import SymmetricEntries
from symstat.syntax.build import make_call, make_equation, make_relation, make_sum
from symstat.syntax.tree import Deriv, DistributionNode, Node, make_variable
from symstat.tasks.sections.expectation.information import InformationWriter
from symstat.tasks.sections.expectation.writer import make_signed_term
from symstat.tasks.sections.likelihood.likelihood_function import (
    define_likelihood,
    define_statistics,
)
from symstat.tasks.sections.likelihood.maximization import add_hat
from symstat.verify.claims import ExpectationClaim


class Estimand(NamedTuple):
    """A parameter or a target, with its Cramér-Rao bound."""

    expr: Expr
    name: Node
    bound: Expr


def write_efficiency(
    estimands: Sequence[Estimand], covariance: SymmetricEntries, information: InformationWriter
) -> None:
    """Write whether an unbiased estimator of each of `estimands` attains its bound."""
    builder = information.builder
    likelihood = define_likelihood(builder)
    define_statistics(builder.statistics.by_definition.values(), builder)
    builder.begin_section(SectionKind.EFFICIENCY)
    for index, (expr, name, _) in enumerate(estimands):
        candidate = find_efficient_candidate(
            expr, covariance, builder.likelihood, information.scope
        )
        terms = (
            make_signed_term(
                weight, Deriv(make_call("log", likelihood), make_variable(p.name)), builder.to_tree
            )
            for p, weight in candidate.weights.items()
            if weight != 0
        )
        tree = make_sum([builder.to_tree(expr), *terms])
        formula: Formula = tree
        if candidate.display_form is not None:
            formula = ExpectationClaim(make_equation(tree, builder.to_tree(candidate.display_form)))
        if index:
            builder.add_step(Message("fisher.next_candidate", name=name), formula)
        else:
            builder.add_step(Message("fisher.candidate", likelihood=likelihood, name=name), formula)
        if candidate.is_statistic:
            builder.add_remark(Message("fisher.attained"))
        elif information.is_closed:
            builder.add_remark(Message("fisher.not_attained"))
        else:
            builder.add_remark(Message("fisher.attainment_undecided"))


def write_asymptotic_normality(estimands: Sequence[Estimand], builder: ScalarBuilder) -> None:
    """Write the limiting distribution of the maximum likelihood estimator of `estimands`."""
    statements = [
        make_relation(
            add_hat(name),
            "approx",
            DistributionNode("Normal", (name, builder.to_tree(bound)), ("", "")),
        )
        for _, name, bound in estimands
    ]
    builder.begin_section(SectionKind.ASYMPTOTICS)
    builder.add_step(Message("fisher.normality"), *statements, theorem="asymptotic_normality")
