"""The steps that take a mean under a prior or a posterior, in closed form or by quadrature."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Add, Expr, Mul

from symstat.derivation.messages import Message, Prose, Text, chain_conditions, to_prose
from symstat.derivation.number_nodes import to_literal, to_rounded_node
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.distributions.distribution import Distribution
from symstat.probability.closed_means import (
    cancel_normalizer,
    compute_conditional_mean,
    integrate_summands,
    list_unproved_conditions,
)
from symstat.probability.formula_context import expand_condition
from symstat.probability.integrability import Existence, Integrand, is_real_and_defined
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernel_existence import check_existence, screen_existence
from symstat.probability.log_densities import expand_log_density
from symstat.probability.numeric_kernel import NumericKernel
from symstat.syntax.build import (
    make_dotted_product,
    make_equation,
    make_product,
    make_relation,
    make_sum,
)
from symstat.syntax.tree import (
    Apply,
    DistributionNode,
    Node,
    Relation,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.bayes.existence import write_nonexistence
from symstat.tasks.sections.numbers import build_value_claim, check_summaries
from symstat.verify.claims import Claim
lazy from symstat.numeric.density import NumericDensity, NumericMassFunction
lazy from symstat.numeric.named_density import NamedDensity

type Mean = tuple[Expr, float | None]  # a formula, and its value if the user's numbers fix it


@dataclass(frozen=True)
class _MeanRequest:
    """The arguments of `ParameterDistribution.write_mean`."""

    subject: Prose
    name: Node
    function: Expr
    subranges: Sequence[IntegrationRange]
    compute_value: Callable[[], float] | None


@dataclass
class ParameterDistribution:
    builder: ScalarBuilder
    density: Apply
    ranges: Sequence[IntegrationRange]  # from the innermost integral to the outermost
    log_terms: Sequence[Expr]  # the terms of the log-kernel
    summands: Sequence[Expr] = ()  # the terms of the density
    point_masses: Sequence[tuple[Expr, Expr]] = ()  # or else each value with its probability
    is_numerically_stable: bool = True  # whether its closed forms are free of cancellation
    # The innermost conditional density, and the marginal of the other parameters.
    factorization: tuple[Expr, ParameterDistribution] | None = None
    conditions: tuple[Relation, ...] = ()  # under which the last mean written is finite
    family_node: DistributionNode | None = None  # its named family, with positional arguments

    @classmethod
    def from_family(
        cls,
        builder: ScalarBuilder,
        density: Apply,
        limits: IntegrationRange,
        terms: Sequence[Expr],
        member: Distribution,
    ) -> ParameterDistribution:
        """Return `member` of a named family as the distribution of one parameter.

        Numbers go into the family's formula, since an expanded square in `terms` would cancel.
        """
        formula = member.density
        if builder.calculator.numbers:
            terms = [t for t in expand_log_density(formula, builder.scope) if t.has(limits.symbol)]
        summands = [builder.to_sympy(formula)]
        return cls(builder, density, [limits], terms, summands, family_node=member.node)

    @classmethod
    def from_conditionals(
        cls,
        builder: ScalarBuilder,
        density: Apply,
        ranges: Sequence[IntegrationRange],
        terms: Sequence[Expr],
        factors: Sequence[Node],
    ) -> ParameterDistribution:
        """Return the product of `factors`, the density of each parameter given the later ones."""
        joint = cls(builder, density, ranges, terms, [Mul(*map(builder.to_sympy, factors))])
        if len(ranges) > 1:
            variables = tuple(make_variable(limits.symbol.name) for limits in ranges[1:])
            name, formula = replace(density, args=variables), make_product(factors[1:])
            builder.define_function(name, formula)
            outer_terms = expand_log_density(formula, builder.scope)
            outer = cls.from_conditionals(builder, name, ranges[1:], outer_terms, factors[1:])
            joint.factorization = builder.to_sympy(factors[0]), outer
        return joint

    @cached_property
    def kernel(self) -> NumericKernel:
        return NumericKernel(self.builder, self.ranges, self.log_terms, self.family_node)

    @property
    def marginal(self) -> NumericDensity | NumericMassFunction | NamedDensity:
        return self.kernel.marginal

    def to_float(self, expr: Expr) -> float:
        return self.kernel.to_float(expr)

    def can_evaluate(self, *trees: Node) -> bool:
        """Return whether the parameters are the only unknowns in the kernel and in `trees`."""
        builder = self.builder
        endpoints = (end for limits in self.ranges for end in limits.endpoints)
        formulas = [*trees, *map(builder.to_tree, (*self.log_terms, *endpoints))]
        check_summaries(formulas, builder)
        return bool(builder.calculator.numbers) and not builder.calculator.find_missing_names(
            formulas, excluding=builder.parameters
        )

    def check_existence(
        self, function: Expr, subranges: Sequence[IntegrationRange] = ()
    ) -> Existence:
        """Decide whether |`function`| has a finite mean, over `subranges` if they are given."""
        return check_existence(self._build_integrand(function, subranges), self.builder)

    def build_mean_definition(
        self, function: Node, subranges: Sequence[IntegrationRange] = ()
    ) -> Node:
        body = make_product([function, self.density])
        if self.point_masses:
            return make_sum(
                substitute_variables(body, {self.density.args[0]: self.builder.to_tree(value)})
                for value, _ in self.point_masses
            )
        for limits in subranges or self.ranges:
            body = limits.build_integral_tree(body, self.builder)
        return body

    def write_mean(
        self,
        subject: Text,
        name: Node,
        function: Expr,
        subranges: Sequence[IntegrationRange] = (),
        compute_value: Callable[[], float] | None = None,
        is_bounded: bool = False,
    ) -> Mean | None:
        """Write the mean of `function`, which `subject` describes. Return None if not finite.

        With `subranges`, the integral is restricted to them, and `compute_value` evaluates it.
        If `is_bounded`, as a probability is, the mean needs no proof of existence.
        """
        builder, tree = self.builder, self.builder.to_tree(function)
        request = _MeanRequest(to_prose(subject), name, function, subranges, compute_value)
        if function == 0:
            builder.add_step(_introduce_mean(request), builder.define_name(name, tree))
            return function, 0.0
        if self.point_masses:
            return self._write_table_mean(request)
        integrand = self._build_integrand(function, subranges)
        existence = Existence(True) if is_bounded else screen_existence(integrand, builder)
        if existence and existence.verdict is False:
            meaning = self.build_mean_definition(tree, subranges)
            write_nonexistence(subject, meaning, existence, builder)
            return None
        if self.factorization:
            conditional, outer = self.factorization
            if (inner_mean := self._write_inner_mean(function, conditional)) is not None:
                mean = outer.write_mean(subject, name, inner_mean, is_bounded=is_bounded)
                self.conditions = outer.conditions
                return mean
        return self._write_integral_mean(request, existence)

    def write_value(self, name: Node, value: float | None, claim: Claim | None = None) -> None:
        """Write the number that `name` equals: by `claim` if there is one, else as `value`."""
        if claim is not None:
            write_value_remark([claim], self.builder)
        elif value is not None:
            self.builder.register_value(name, to_literal(value))
            equation = make_relation(name, "approx", to_rounded_node(value))
            self.builder.add_step(
                Message("posterior_means.numeric_value", equation=equation), is_computed=True
            )

    def _build_integrand(self, function: Expr, subranges: Sequence[IntegrationRange]) -> Integrand:
        return Integrand(tuple(self.log_terms), function, tuple(subranges or self.ranges))

    def _write_integral_mean(
        self, request: _MeanRequest, existence: Existence | None
    ) -> Mean | None:
        """Write a closed form if its conditions can hold, and otherwise the integral itself."""
        builder, function, subranges = self.builder, request.function, request.subranges
        meaning = self.build_mean_definition(builder.to_tree(function), subranges)
        builder.define_reference(request.name, meaning)
        integral = None
        # With an unknown normalising constant, a multiple integral is too slow to verify.
        if self.is_numerically_stable or len(self.ranges) == 1:
            summands = [function * summand for summand in self.summands]
            integral = integrate_summands(summands, subranges or self.ranges, builder)
        if integral and not self.is_numerically_stable:
            integral = cancel_normalizer(integral, builder)
        unproved = list_unproved_conditions(integral, builder) if integral else []
        is_divergent = any(expand_condition(c, builder).is_refuted(builder.scope) for c in unproved)
        has_parameter = any(builder.scope.has_parameter(c.difference) for c in unproved)
        if integral and not is_divergent and not has_parameter:
            conditions = builder.to_relations(unproved)
            if not (is_violated(conditions, builder) and existence and existence.verdict):
                return self._write_closed_mean(request, integral.value, conditions)
        existence = existence or self.check_existence(function, subranges)
        if existence.verdict is False or (existence.verdict is None and is_divergent):
            write_nonexistence(request.subject, meaning, existence, builder)
            return None
        return self._write_unevaluated_mean(request, existence)

    def _write_table_mean(self, request: _MeanRequest) -> Mean | None:
        builder, name, theta = self.builder, request.name, self.ranges[0].symbol
        tree = builder.to_tree(request.function)
        images = {v: request.function.xreplace({theta: v}) for v, _ in self.point_masses}
        support = [
            (value, probability)
            for value, probability in self.point_masses
            if builder.calculator.compute_value(builder.to_tree(probability)) != 0
        ]
        if poles := [value for value, _ in support if not is_real_and_defined(images[value])]:
            pole = make_equation(builder.to_tree(theta), builder.to_tree(poles[0]))
            builder.add_step(
                Message(
                    "posterior_means.undefined", subject=request.subject, function=tree, pole=pole
                )
            )
            return None
        is_defined = all(map(is_real_and_defined, images.values()))
        table = self if is_defined else replace(self, point_masses=support)
        formula = Add(*(images[value] * probability for value, probability in table.point_masses))
        builder.define_reference(name, table.build_mean_definition(tree))
        formula_tree = builder.to_tree(formula)
        builder.add_step(_introduce_mean(request), Claim(make_equation(name, formula_tree)))
        builder.register_formula(name, formula_tree)
        return formula, self._write_exact_value(name, build_value_claim([name], builder))

    def _write_closed_mean(
        self, request: _MeanRequest, formula: Expr, conditions: tuple[Relation, ...]
    ) -> Mean | None:
        builder, name = self.builder, request.name
        self.conditions = conditions
        definition = builder.get_definition(name) or name
        statement = make_equation(name, definition, builder.to_tree(formula))
        builder.add_step(
            _introduce_mean(request, conditions), Claim(statement, assumptions=conditions)
        )
        builder.register_formula(name, statement.operands[-1])
        if is_violated(conditions, builder):
            builder.add_remark(Message("posterior_means.infinite"))
            return None
        claim = build_value_claim([name], builder)
        # Quadrature keeps the digits that a closed form with a computed constant may cancel.
        if claim is None or not (self.is_numerically_stable or len(self.ranges) > 1):
            with suppress(ArithmeticError):
                if (value := self._compute_numeric_mean(request)) is not None:
                    self.write_value(name, value)
                    return formula, value
        return formula, self._write_exact_value(name, claim)

    def _write_unevaluated_mean(self, request: _MeanRequest, existence: Existence) -> Mean:
        """Write a mean that has no closed form. It has a value only if it is known to exist."""
        builder, name = self.builder, request.name
        formula = request.function * Add(*self.summands)
        for limits in request.subranges or self.ranges:
            formula = limits.build_integral(formula)
        self.conditions = builder.to_relations(existence.conditions)
        statement = make_equation(name, builder.get_definition(name) or name)
        if existence.verdict is None:
            text = Message("posterior_means.mean_if_finite", subject=request.subject)
            builder.add_step(text, statement)
            if self.can_evaluate(builder.to_tree(request.function)):
                builder.add_remark(Message("posterior_means.undecided"))
            return formula, None
        builder.add_step(_introduce_mean(request, self.conditions), statement)
        try:
            value = self._compute_numeric_mean(request)
        except ArithmeticError as error:
            builder.add_remark(Message("posterior_means.not_computable", cause=str(error)))
            return formula, None
        self.write_value(name, value)
        return formula, value

    def _write_exact_value(self, name: Node, claim: Claim | None) -> float | None:
        value = self.builder.calculator.compute_value(name) if claim else None
        write_value_remark([claim], self.builder)
        return None if value is None else float(value)

    def _compute_numeric_mean(self, request: _MeanRequest) -> float | None:
        endpoints = (end for limits in request.subranges for end in limits.endpoints)
        if not self.can_evaluate(*map(self.builder.to_tree, (request.function, *endpoints))):
            return None
        if request.compute_value:
            return request.compute_value()
        return None if request.subranges else self.kernel.compute_mean(request.function)

    def _write_inner_mean(self, function: Expr, conditional: Expr) -> Expr | None:
        """Write the mean of `function` over the first parameter, whose density is `conditional`."""
        builder, limits = self.builder, self.ranges[0]
        if not function.has(limits.symbol):
            return function
        if (mean := compute_conditional_mean(function, conditional, limits, builder)) is None:
            return None
        body = make_dotted_product(map(builder.to_tree, (function, conditional)))
        builder.add_step(
            Message("posterior_means.inner_mean", variable=builder.to_tree(limits.symbol)),
            Claim(make_equation(limits.build_integral_tree(body, builder), builder.to_tree(mean))),
        )
        return mean


def is_violated(conditions: Sequence[Relation], builder: ScalarBuilder) -> bool:
    """Return whether one of `conditions` is false at the user's numbers."""
    return False in map(builder.calculator.evaluate_condition, conditions)


def attach_evidence(quantity: Quantity, name: Node, builder: ScalarBuilder) -> Quantity:
    """Return `quantity` with the evidence for `name`, if no statement displays its formula."""
    return replace(quantity, evidence=quantity.evidence or builder.find_evidence(name))


def write_value_remark(statements: Sequence[Claim | Node | None], builder: ScalarBuilder) -> None:
    """Append those of `statements` that are not None, which give values, to the last step."""
    if values := list(filter(None, statements)):
        builder.add_remark(Message("posterior_means.values", values=values))


def _introduce_mean(request: _MeanRequest, conditions: Sequence[Relation] = ()) -> Message:
    return Message(
        "posterior_means.mean", subject=request.subject, conditions=chain_conditions(conditions)
    )
