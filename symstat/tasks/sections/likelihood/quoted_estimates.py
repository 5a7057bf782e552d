"""Maximum likelihood estimates for a handout that uses them, and does not derive them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from sympy import Expr, Symbol

from symstat.algebra.inequalities import Inequality
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.errors import CannotDerive
from symstat.inference.likelihood.estimate_forms import rewrite_in_means, simplify_assumption
from symstat.inference.likelihood.profile import (
    compute_estimates,
    list_assumptions,
    maximize_likelihood,
)
from symstat.syntax.build import make_equation
from symstat.syntax.tree import Node, make_variable
from symstat.tasks.sections.likelihood.degeneracy import find_degeneracy
from symstat.tasks.sections.likelihood.likelihood_function import define_statistics
from symstat.verify.claims import Claim, MaximumClaim


class QuotedEstimates(NamedTuple):
    estimates: Mapping[Symbol, Expr]  # in named statistics
    assumptions: tuple[Inequality, ...]

    def build_claims(
        self,
        names: Mapping[Symbol, Node],
        objective: Node,
        builder: ScalarBuilder,
        *display_forms: Node,
        fixed_values: tuple[tuple[Node, Node], ...] = (),
    ) -> list[Claim]:
        """Return the claims that `names` equal the estimates and jointly maximise `objective`.

        `display_forms` replace the formulas in named statistics. `fixed_values` holds the
        parameters that are not estimated.
        """
        trees = [builder.to_tree(estimate) for estimate in self.estimates.values()]
        for parameter, tree in zip(self.estimates, trees, strict=True):
            builder.define_name(names[parameter], tree)
        assumptions, (first, *others) = builder.to_relations(self.assumptions), self.estimates
        pairs = zip(self.estimates, display_forms or trees, strict=True)
        statement, *rest = (make_equation(names[parameter], tree) for parameter, tree in pairs)
        other_estimates = tuple((make_variable(other.name), names[other]) for other in others)
        joint = MaximumClaim(
            statement,
            objective,
            make_variable(first.name),
            other_estimates + fixed_values,
            assumptions=assumptions,
        )
        return [joint, *(Claim(other, assumptions=assumptions) for other in rest)]


def find_closed_estimates(
    builder: ScalarBuilder, fixed: Mapping[Symbol, Expr] | None = None
) -> QuotedEstimates | None:
    """Return the estimates with `fixed` held constant, or None unless all have a closed form."""
    solution = None
    with suppress(CannotDerive):
        solution = (
            maximize_likelihood(builder.likelihood, fixed)
            if fixed or not find_degeneracy(builder)
            else None
        )
    if solution is None or solution.implicit_problem is not None:
        return None
    if any(stage.maximum.estimate is None for stage in solution.stages):
        return None
    estimates = compute_estimates(solution.stages)
    ordered = {
        p: next(iter(rewrite_in_means(estimates[p], builder.statistics)), estimates[p])
        for p in builder.model.parameters
        if p in estimates
    }
    assumptions = tuple(
        simplify_assumption(a, builder.scope) for a in list_assumptions(solution.stages)
    )
    define_statistics(builder.statistics.by_definition.values(), builder)
    return QuotedEstimates(ordered, assumptions)
