"""The paragraphs for estimates with no closed form: their equations, and Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr

from symstat.algebra.display_trees import build_display_tree, build_ordered_sum
from symstat.derivation.messages import Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.inference.likelihood.concavity import ConcavityProof, prove_concavity
from symstat.inference.likelihood.observed_information import compute_hessian_terms
from symstat.inference.likelihood.profile import ImplicitProblem
from symstat.inference.likelihood.score_equations import arrange_score_equation, compute_score_terms
from symstat.syntax.build import make_equation, make_relation, make_sum
from symstat.syntax.tree import (
    ZERO,
    Apply,
    Deriv,
    Div,
    Neg,
    Node,
    Relation,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.likelihood.maximization import add_hat, map_to_hats
from symstat.verify.claims import Claim, EquivalentEquationClaim

MAX_HESSIAN_DIMENSION = 3  # the largest Hessian whose entries are displayed


def make_derivative_node(objective: Apply, *variables: Node) -> Node:
    """Return the derivative of `objective` in `variables`, with primes if it is univariate."""
    if len(objective.args) == 1:
        return Apply(objective.head, objective.args, primes=len(variables))
    if len(set(variables)) == 1:
        return Deriv(objective, variables[0], len(variables))
    return Deriv(Deriv(objective, variables[1]), variables[0])


@dataclass
class ScoreEquationWriter:
    builder: ScalarBuilder
    problem: ImplicitProblem
    objective: Apply
    assumptions: tuple[Relation, ...]

    def __post_init__(self) -> None:
        parameters, terms, scope = self.problem.parameters, self.problem.terms, self.problem.scope
        self.variables = [make_variable(parameter.name) for parameter in parameters]
        self.scores = compute_score_terms(self.problem)
        self.hessian_terms = compute_hessian_terms(terms, parameters, scope)
        self.equations = [
            arrange_score_equation(score, self.problem, self.builder.model.sizes.values())
            for score in self.scores
        ]
        self.concavity_proof = prove_concavity(terms, parameters, scope, self.builder.likelihood)

    def build_sum(self, terms: Sequence[Expr]) -> Node:
        return build_ordered_sum(terms, self.problem.scope)

    def write_equations(self) -> list[Relation]:
        """Write the score equations and Newton's method, and return the equations."""
        builder, count = self.builder, len(self.variables)
        builder.begin_section(SectionKind.SCORE, Message("score_equations.heading", count=count))
        derivatives = [
            make_derivative_node(self.objective, variable) for variable in self.variables
        ]
        scores = (
            make_equation(derivative, self.build_sum(score))
            for derivative, score in zip(derivatives, self.scores, strict=True)
        )
        builder.add_step(
            Message("score_equations.differentiate"),
            *(Claim(score, assumptions=self.assumptions) for score in scores),
        )
        unknowns = tuple((add_hat(variable), variable) for variable in self.variables)
        rows, equations = [], []
        for derivative, (left, right, factor) in zip(derivatives, self.equations, strict=True):
            sides = (
                substitute_variables(self.build_sum(side), map_to_hats(self.variables))
                for side in (left, right)
            )
            equations.append(Relation(tuple(sides), ("=",)))
            rows.append(
                EquivalentEquationClaim(
                    equations[-1],
                    derivative,
                    builder.to_tree(factor),
                    unknowns,
                    assumptions=self.assumptions,
                )
            )
        estimates = [estimate for estimate, _ in unknowns]
        builder.add_step(
            Message("score_equations.equations", estimates=estimates),
            *rows,
            boxed=True,
            summary=Message("score_equations.summary", estimates=estimates),
        )
        builder.add_remark(Message("score_equations.no_closed_form", count=count))
        self.write_newton_method()
        builder.add_remark(
            self.describe_concavity(self.concavity_proof), is_caveat=self.concavity_proof is None
        )
        return equations

    def write_newton_method(self) -> None:
        builder, objective = self.builder, self.objective
        rows = [
            Claim(
                make_equation(
                    make_derivative_node(objective, make_variable(p.name), make_variable(q.name)),
                    self.build_sum(terms),
                ),
                assumptions=self.assumptions,
            )
            for (p, q), terms in self.hessian_terms.items()
        ]
        builder.begin_section(SectionKind.NUMERICAL_METHOD)
        if len(self.variables) == 1:
            (theta,) = self.variables
            step = Div(
                make_derivative_node(objective, theta),
                make_derivative_node(objective, theta, theta),
            )
            update = make_sum([theta, Neg(step)])
            builder.add_step(
                Message("score_equations.newton_scalar", variable=theta, update=update), *rows
            )
            return
        has_hessian = len(self.variables) <= MAX_HESSIAN_DIMENSION
        builder.add_step(
            Message("score_equations.newton_vector", has_hessian=has_hessian),
            *(rows if has_hessian else ()),
        )

    def describe_concavity(self, proof: ConcavityProof | None) -> Message:
        """Return the sentence on whether a root is the global maximum, given `proof`."""
        function, theta, count = self.objective.head, self.variables[0], len(self.variables)
        if proof is None:
            return Message("score_equations.local_maximum", count=count)
        if proof.kind == "exponential family":
            reason = Message("score_equations.exponential_family")
        elif proof.kind == "terms":
            reason = Message("score_equations.concave_terms")
        elif proof.transform is None:
            relation = make_relation(make_derivative_node(self.objective, theta, theta), "<=", ZERO)
            claim = Claim(relation, assumptions=self.assumptions)
            reason = Message("score_equations.concave", claim=claim, function=function)
        else:
            transform = build_display_tree(proof.transform, self.problem.scope)
            reason = Message("score_equations.concave_in", transform=transform, function=function)
        return Message("score_equations.global_maximum", reason=reason, count=count)
