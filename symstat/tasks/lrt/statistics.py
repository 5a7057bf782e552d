"""The sections on the three test statistics, and on the p-value."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from sympy import Add, Expr, Mul, Symbol, log, sqrt

from symstat.algebra.display_trees import build_ordered_sum
from symstat.algebra.functions import AbsoluteValue
from symstat.algebra.scope import Domain, Role
from symstat.derivation.builder import Link
from symstat.derivation.messages import Formula, Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.estimation.information_bounds import invert_information
from symstat.inference.likelihood.observed_information import SymmetricEntries
from symstat.inference.testing.hypotheses import (
    build_quadratic_form,
    build_wald_statistic,
    is_on_boundary,
)
from symstat.inference.testing.points import ParameterPoint, remove_singularity
from symstat.inference.testing.statistics import (
    NestedFits,
    build_chi_squared_tail,
    is_expansion_short,
)
from symstat.probability.expectations import build_interior_scope
from symstat.syntax.build import make_call, make_equation, make_product, make_sum
from symstat.syntax.tree import TWO, Apply, Deriv, LimitNode, Neg, Node, Sym, make_variable
from symstat.tasks.sections.expectation.information import InformationWriter
from symstat.tasks.sections.expectation.writer import check_independence
from symstat.tasks.sections.numbers import substitute_values
from symstat.tasks.sections.results import NamedResult, ResultSet, arrange_rows
from symstat.verify.claims import Claim, ExpectationClaim


def create_ratio_nodes(builder: ScalarBuilder) -> tuple[Sym, Node]:
    """Return a symbol for the likelihood ratio, and -2 times its logarithm."""
    ratio = builder.create_symbol("Lambda", "rho")
    return ratio, Neg(make_product([TWO, make_call("log", ratio)]))


@dataclass
class HypothesisTestWriter:
    results: ResultSet
    null_values: Mapping[Symbol, Expr]
    log_likelihood: Apply
    unrestricted: ParameterPoint
    restricted: ParameterPoint

    def __post_init__(self) -> None:
        self.builder = self.results.builder
        likelihood, scope = self.builder.likelihood, build_interior_scope(self.builder.scope)
        self.restricted = remove_singularity(self.restricted, likelihood)
        self.fits = NestedFits(likelihood, scope, self.unrestricted, self.restricted)
        self.claims: list[Claim] = []
        self.assumptions = (*self.unrestricted.conditions, *self.restricted.conditions)

    def write_ratio(self) -> Sym:
        """Write the likelihood ratio statistic, and return its symbol."""
        builder, point = self.builder, self.restricted
        indicators = (
            condition._replace(difference=point.evaluate_expression(condition.difference))
            for condition in builder.likelihood.support_conditions
        )
        conditions = builder.to_relations(
            condition for condition in indicators if not condition.difference.has(*point.estimates)
        )
        self.assumptions += conditions
        name = builder.create_symbol("D", "G", "R")
        ratio, statistic = create_ratio_nodes(builder)
        builder.begin_section(SectionKind.TEST_STATISTICS, Message("lrt.ratio_heading"))
        text = Message("lrt.ratio", ratio=ratio, conditions=conditions, statistic=statistic)
        self.results["lr"] = self.write_deviance(name, text)._replace(conditions=conditions)
        return name

    def write_deviance(self, name: Sym, text: Message) -> NamedResult:
        """Write `name` as twice the log-likelihood at `unrestricted` minus that at `restricted`."""
        terms, in_data = self.fits.compute_deviance()
        maximum = self._substitute_point(self.log_likelihood, self.unrestricted)
        null_maximum = self._write_null_log_likelihood()
        links: list[Link] = [
            ("=", make_product([TWO, make_sum([maximum, Neg(null_maximum)])]), None),
            ("=", build_ordered_sum((term for term in terms if term != 0), self.fits.scope), None),
        ]
        self._write_statistic("lr", name, text, links, Add(*terms), in_data)
        if self._is_estimate_at_singularity():
            terms = self.fits.move_estimate_to_singularity().compute_deviance().terms
        # A zero count multiplies log 0, and that term is zero.
        nonzero_terms = (term for term in terms if not self._has_zero_coefficient(term))
        return NamedResult(name, in_data, numeric_form=self.builder.to_tree(Add(*nonzero_terms)))

    def write_wald_and_score(self) -> None:
        """Write both statistics, or why the Fisher information that they need is unavailable."""
        builder = self.builder
        builder.begin_section(SectionKind.TEST_STATISTICS, Message("lrt.wald_score_heading"))
        try:
            check_independence(builder.model, "The information")
            information = InformationWriter(builder)
        except CannotDerive as error:
            builder.add_step(Message("lrt.information_unavailable", error=error.message))
            return
        if information.is_infinite:
            builder.add_step(Message("lrt.information_infinite"))
            return
        information.entries = {
            pair: builder.statistics.rewrite_sums(entry)
            for pair, entry in information.entries.items()
        }
        information.write_entries()
        covariance = invert_information(information.entries, builder.model, self.fits.scope)
        self._write_wald(information, covariance)
        if not is_on_boundary(self.null_values, builder.model):
            self._write_score(information, covariance)

    def write_summary(self) -> None:
        heading = Message("lrt.summary_heading", count=len(self.claims))
        self.builder.begin_section(SectionKind.TEST_STATISTICS, heading)
        self.builder.add_step(Message("lrt.summary"), *self.claims, boxed=True)

    def write_p_value(self, statistic: Sym) -> None:
        """Write the p-value of the likelihood ratio `statistic`, by Wilks' theorem."""
        builder, df = self.builder, len(self.null_values)
        builder.begin_section(SectionKind.P_VALUE)
        if is_on_boundary(self.null_values, builder.model):
            builder.add_step(Message("lrt.boundary"))
            return
        symbol, name = Symbol(statistic.name), builder.create_symbol("p", "P", "q")
        builder.statistics.scope = builder.scope.declare_symbol(symbol, Domain(Role.DATA))
        tail = build_chi_squared_tail(symbol, df)
        builder.add_step(
            Message("lrt.p_value", df=df, statistic=statistic),
            builder.define_name(name, builder.to_tree(tail)),
            boxed=True,
            summary=Message("lrt.p_value_summary"),
            theorem="wilks",
        )
        ratio = self.results.entries["lr"]
        assert isinstance(ratio, NamedResult)
        # Rounding can make the statistic negative.
        numeric_form = builder.to_tree(tail.xreplace({sqrt(symbol): sqrt(AbsoluteValue(symbol))}))
        expr = tail.xreplace({symbol: ratio.expr})
        self.results["p_value"] = NamedResult(name, expr, numeric_form=numeric_form)

    def _write_wald(self, information: InformationWriter, covariance: SymmetricEntries) -> None:
        builder, point = self.builder, self.unrestricted
        build_statistic = partial(
            build_wald_statistic, self.null_values, parameters=builder.model.parameters
        )
        value = point.evaluate_expression(build_statistic(covariance))
        differences = (point.evaluate_expression(p - v) for p, v in self.null_values.items())
        text = Message("lrt.wald", differences=map(builder.to_tree, differences))
        links: list[Link] = [("=", builder.to_tree(value), None)]
        reference = self._apply_at_point(information.build_inverse_formula(build_statistic), point)
        name, in_data = builder.create_symbol("W", "Z", "Q"), self.fits.substitute_estimates(value)
        self._write_statistic("wald", name, text, links, value, in_data, reference)

    def _write_score(self, information: InformationWriter, covariance: SymmetricEntries) -> None:
        builder = self.builder
        statistic = self.fits.compute_score_statistic(self.null_values, covariance)
        if statistic is None:
            builder.add_remark(Message("lrt.score_undefined"))
            return
        symbols, value = self._write_score_vector(statistic.scores), statistic.value
        links: list[Link] = [
            ("=", builder.to_tree(build_quadratic_form(symbols, statistic.covariance)), None),
            ("=", builder.to_tree(value), None),
        ]
        formula = information.build_inverse_formula(partial(build_quadratic_form, symbols))
        is_limit = self.restricted.limit_parameter is not None
        reference = None if is_limit else self._apply_at_point(formula, self.restricted)
        name, in_data = builder.create_symbol("R", "V", "C"), self.fits.substitute_estimates(value)
        self._write_statistic("score", name, Message("lrt.score"), links, value, in_data, reference)

    def _write_score_vector(self, scores: Mapping[Symbol, Expr]) -> dict[Symbol, Symbol]:
        """Write `scores`, the derivatives at the null, and return the symbol of each."""
        builder, parameters = self.builder, self.builder.model.parameters
        is_limit = self.restricted.limit_parameter is not None
        base, symbols, rows = builder.create_symbol("U", "Y", "K").base, {}, list[Formula]()
        for parameter, score in scores.items():
            subscript = str(parameters.index(parameter) + 1) if len(parameters) > 1 else ""
            symbols[parameter] = symbol = Symbol(Sym(base, subscript).name)
            name = make_variable(symbol.name)
            derivative = Deriv(self.log_likelihood, make_variable(parameter.name))
            if is_limit:
                rows.append(builder.define_name(name, builder.to_tree(score)))
            else:
                builder.define_name(name, self._apply_at_point(derivative, self.restricted))
                equation = make_equation(name, builder.to_tree(score))
                rows.append(ExpectationClaim(equation, assumptions=self.assumptions))
            builder.statistics.scope = builder.scope.declare_symbol(symbol, Domain(Role.DATA))
        variables = map(builder.to_tree, scores)
        text = Message("lrt.scores", function=self.log_likelihood.head, parameters=variables)
        builder.add_step(
            text, *arrange_rows(rows, 2), theorem="series_expansion" if is_limit else ""
        )
        return symbols

    def _write_statistic(
        self,
        key: str,
        name: Sym,
        text: Message,
        links: list[Link],
        value: Expr,
        in_data: Expr,
        reference: Node | None = None,
    ) -> None:
        """Write the chain `links`, which ends in `value`, and record `in_data` under `key`.

        The chain is verified against `reference`, or else against its first link.
        """
        builder = self.builder
        builder.define_name(name, links[0][1])
        builder.define_reference(name, reference or links[0][1])
        if is_expansion_short(in_data, value):
            links = [*links, ("=", builder.to_tree(in_data), None)]
        builder.add_step(text, *builder.build_chain(name, links, self.assumptions))
        self.results[key] = NamedResult(name, in_data, numeric_form=builder.to_tree(value))
        self.claims.append(Claim(make_equation(name, links[-1][1]), assumptions=self.assumptions))

    def _write_null_log_likelihood(self) -> Node:
        """Return the log-likelihood at `restricted`; if that is a limit, write and name it."""
        builder, point = self.builder, self.restricted
        if (parameter := point.limit_parameter) is None:
            return self._substitute_point(self.log_likelihood, point)
        others = {p: value for p, value in point.values.items() if p != parameter}
        function = self._substitute_point(self.log_likelihood, point._replace(values=others))
        variable, location = make_variable(parameter.name), builder.to_tree(point.values[parameter])
        name = builder.create_symbol("ell_0", "L_0")
        limit = builder.to_tree(point.evaluate_expression(Add(*builder.likelihood.terms)))
        builder.define_name(name, limit)
        builder.add_step(
            Message("lrt.removable_singularity", point=make_equation(variable, location)),
            make_equation(name, LimitNode(function, variable, location), limit),
            theorem="series_expansion",
        )
        return name

    def _substitute_point(self, node: Node, point: ParameterPoint) -> Node:
        values = {make_variable(p.name): self.builder.to_tree(v) for p, v in point.values.items()}
        return substitute_values(node, values)

    def _apply_at_point(self, node: Node, point: ParameterPoint) -> Node:
        """Return `node` at `point`, where it holds parameters through names or derivatives."""
        function = self.builder.define_hidden_name(node, self.builder.parameters)
        return self._substitute_point(function, point)

    def _is_estimate_at_singularity(self) -> bool:
        """Return whether the data put the estimate at the removable singularity of the null."""
        if (parameter := self.restricted.limit_parameter) is None:
            return False
        difference = self.unrestricted.values[parameter] - self.restricted.values[parameter]
        return self.builder.calculator.compute_value(self.builder.to_tree(difference)) == 0

    def _has_zero_coefficient(self, term: Expr) -> bool:
        """Return whether `term` is a logarithm whose coefficient is zero at the data."""
        coefficient = Mul(*(f for f in Mul.make_args(term) if not isinstance(f, log)))
        calculator, to_tree = self.builder.calculator, self.builder.to_tree
        return coefficient != term and calculator.compute_value(to_tree(coefficient)) == 0
