"""The paragraphs that maximise over one parameter, and argue that the maximum is global."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sympy import Expr

from symstat.algebra.display_trees import build_display_tree, build_domain_tree, build_ordered_sum
from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Domain, Role
from symstat.derivation.messages import Message, Rule, chain_conditions, join_sentences
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.inference.likelihood.boundary import BoundaryCase
from symstat.inference.likelihood.maximum import BoundaryMaximum, Maximum, StationaryMaximum
from symstat.inference.likelihood.score import EquationStep
from symstat.syntax.build import decorate_variable, extend_relation, make_equation, make_relation
from symstat.syntax.tree import (
    ZERO,
    Apply,
    Deriv,
    Node,
    Relation,
    get_symbol,
    make_variable,
    substitute_variables,
)
from symstat.verify.claims import Claim, RootClaim


def add_hat(variable: Node) -> Node:
    return decorate_variable(variable, accent="hat")


def map_to_hats(variables: Iterable[Node]) -> dict[Node, Node]:
    """Return the substitution that adds a hat to each of `variables`, in any power of it."""
    return {symbol: add_hat(symbol) for symbol in map(get_symbol, variables)}


def is_almost_sure(condition: Inequality, builder: ScalarBuilder) -> bool:
    """Return whether `condition` is on continuous data, so that equality has probability zero."""
    columns = builder.statistics.expand_names(condition.difference).free_symbols
    observed = [symbol for symbol in builder.model.observed if symbol in columns]
    discrete = (v for s in builder.model.samples if s.distribution.discrete for v in s.variables)
    is_count = any(
        builder.scope[symbol].integer
        for symbol in condition.difference.free_symbols - {*builder.model.sizes.values()}
    )
    return bool(observed) and set(observed).isdisjoint(discrete) and not is_count


@dataclass
class MaximumWriter:
    """Writes the stage that maximises `objective` over the parameter of `maximum`."""

    builder: ScalarBuilder
    maximum: Maximum
    objective: Apply
    earlier_assumptions: tuple[Relation, ...]  # the conditions of the preceding stages
    is_only_parameter: bool

    def __post_init__(self) -> None:
        self.variable = make_variable(self.maximum.parameter.name)
        self.conditions = self.builder.to_relations(self.maximum.conditions)
        self.assumptions = (*self.earlier_assumptions, *self.conditions)

    def to_tree(self, expr: Expr) -> Node:
        return build_display_tree(expr, self.maximum.scope)

    def build_sum(self, terms: Sequence[Expr]) -> Node:
        return build_ordered_sum(terms, self.maximum.scope)

    def build_derivative(self, order: int = 1) -> Node:
        head, args = self.objective.head, self.objective.args
        if len(args) == 1:
            return Apply(head, args, primes=order)
        return Deriv(self.objective, self.variable, order)

    def build_interior_range(self) -> Relation:
        low, high = self.maximum.low, self.maximum.high
        lowers, uppers = (() if end.value.is_infinite else (end,) for end in (low, high))
        domain = Domain(Role.PARAMETER, lowers, uppers).to_interior()
        return build_domain_tree(self.variable, domain, self.maximum.scope)

    def write_derivation(self) -> None:
        others = [arg for arg in self.objective.args if arg != self.variable]
        lead = Message("maximization.differentiate", fixed=others, variable=self.variable)
        score = make_equation(self.build_derivative(), self.build_sum(self.maximum.score))
        if isinstance(self.maximum, StationaryMaximum):
            self.builder.add_step(lead, Claim(score, assumptions=self.earlier_assumptions))
            if self.maximum.steps:
                self.write_solution(self.maximum)
                self.write_maximum_check(self.maximum)
            else:
                self.builder.add_remark(Message("maximization.no_root"))
            for case in filter(self.is_case_shown, self.maximum.boundary_cases):
                self.builder.add_remark(self.describe_case(case))
        elif isinstance(self.maximum, BoundaryMaximum):
            self.write_monotone_case(self.maximum, lead, score)
        else:
            self.write_flat_case(lead, score)

    def write_solution(self, maximum: StationaryMaximum) -> None:
        unknown, root = add_hat(self.variable), self.to_tree(maximum.root)
        rows = []
        for step in maximum.steps:
            left, right = (
                substitute_variables(self.build_sum(side), map_to_hats([self.variable]))
                for side in step[:2]
            )
            claim = RootClaim(
                make_relation(left, "=", right), unknown, root, assumptions=self.assumptions
            )
            rows.append(Row(claim, _get_step_rule(step, unknown) or ()))
        conditions = chain_conditions(self.conditions)
        self.builder.add_step(Message("maximization.set_to_zero", conditions=conditions), *rows)

    def write_maximum_check(self, maximum: StationaryMaximum) -> None:
        if self.is_only_parameter:
            self.builder.begin_section(SectionKind.MAXIMUM_CHECK)
        if maximum.second_derivative is None:
            self._write_sign_change(maximum)
            return
        is_unbounded = maximum.low.value.is_infinite and maximum.high.value.is_infinite
        domain = self.variable if is_unbounded else self.build_interior_range()
        equation = make_equation(
            self.build_derivative(2), self.build_sum(maximum.second_derivative)
        )
        self.builder.add_step(
            Message("maximization.for_every", domain=domain),
            Claim(extend_relation(equation, "<", ZERO), assumptions=self.assumptions),
            punctuation=",",
        )
        self.builder.add_remark(
            Message(
                "maximization.strictly_concave",
                parameter_count=len(self.objective.args),
                function=self.objective.head,
                variable=self.variable,
            )
        )

    def _write_sign_change(self, maximum: StationaryMaximum) -> None:
        root, estimate = self.to_tree(maximum.root), add_hat(self.variable)
        positive, negative = (
            Claim(
                make_relation(self.build_derivative(), sign, ZERO),
                assumptions=(*self.assumptions, make_relation(self.variable, side, root)),
            )
            for sign, side in ((">", "<"), ("<", ">"))
        )
        conclusion = Message(
            "maximization.unimodal",
            parameter_count=len(self.objective.args),
            positive=positive,
            below=make_relation(self.variable, "<", estimate),
            negative=negative,
            above=make_relation(self.variable, ">", estimate),
            estimate=estimate,
            variable=self.variable,
        )
        if len(maximum.score) <= 1:
            self.builder.add_step(join_sentences(Message("maximization.sign_change"), conclusion))
            return
        factored = make_equation(self.build_derivative(), self.to_tree(maximum.factored_score))
        claim = Claim(factored, assumptions=self.earlier_assumptions)
        self.builder.add_step(Message("maximization.factored_score"), claim)
        self.builder.add_remark(conclusion)

    def is_case_shown(self, case: BoundaryCase) -> bool:
        """Return whether the general argument covers `case`; one of probability zero is omitted."""
        return (case.matches_formula and not case.is_equality) or not is_almost_sure(
            case.violated_condition, self.builder
        )

    def describe_case(self, case: BoundaryCase) -> Message:
        (condition,) = self.builder.to_relations([case.violated_condition.to_negation()])
        if case.is_equality:
            condition = Relation(condition.operands, ("=",))
        given = self.builder.to_relations(case.assumptions)
        sign = _get_sign_operator(case)
        derivative = (
            make_equation(self.build_derivative(), self.build_sum(case.score))
            if case.score
            else make_equation(self.build_derivative())
        )
        claim = Claim(
            extend_relation(derivative, sign, ZERO),
            assumptions=(*self.earlier_assumptions, *given, condition),
        )
        outcome = self.describe_outcome(case.is_increasing, case.estimate)
        return Message(
            "maximization.boundary_case",
            conditions=[condition, *given],
            claim=claim,
            outcome=outcome,
        )

    def describe_outcome(self, is_increasing: bool, estimate: Expr | None) -> Message:
        """Return the clause that locates the supremum of a monotone likelihood."""
        bound = self.maximum.high if is_increasing else self.maximum.low
        if estimate is None:
            limit = None if bound.value.is_infinite else self.to_tree(bound.value)
            return Message(
                "maximization.no_maximum",
                is_increasing=bool(is_increasing),
                variable=self.variable,
                limit=limit,
            )
        equation = make_equation(self.variable, self.to_tree(estimate))
        return Message("maximization.at_bound", is_attained=bool(bound.closed), equation=equation)

    def write_monotone_case(self, maximum: BoundaryMaximum, lead: Message, score: Relation) -> None:
        sign = _get_sign_operator(maximum)
        claim = Claim(extend_relation(score, sign, ZERO), assumptions=self.earlier_assumptions)
        self.builder.add_step(lead, Row(claim, side_formulas=(self.build_interior_range(),)))
        outcome = self.describe_outcome(maximum.is_increasing, maximum.estimate)
        self.builder.add_remark(Message("maximization.monotone", outcome=outcome))
        if conditions := chain_conditions(self.conditions):
            self.builder.add_remark(Message("maximization.finite_if", conditions=conditions))

    def write_flat_case(self, lead: Message, score: Relation) -> None:
        is_integer = self.maximum.scope[self.maximum.parameter].integer
        if is_integer:
            self.builder.add_step(Message("maximization.constant", variable=self.variable))
        else:
            claim = Claim(score, assumptions=self.earlier_assumptions)
            self.builder.add_step(lead, Row(claim, side_formulas=(self.build_interior_range(),)))
        if self.maximum.estimate is None:
            self.builder.add_remark(Message("maximization.not_estimable", variable=self.variable))
        else:
            text = Message("maximization.flat", is_integer=bool(is_integer), variable=self.variable)
            self.builder.add_remark(text, is_caveat=True)


def _get_step_rule(step: EquationStep, unknown: Node) -> Rule | None:
    if step.reason in ("zero", "divide"):
        return None
    return Rule("maximization.equation_step", reason=step.reason, unknown=unknown)


def _get_sign_operator(case: BoundaryCase | BoundaryMaximum) -> str:
    """Return the operator that compares the derivative with zero in `case`."""
    operator = ">" if case.is_increasing else "<"
    return operator if case.is_strict else f"{operator}="
