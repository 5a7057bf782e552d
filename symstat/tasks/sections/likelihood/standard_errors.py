"""What follows from the estimates: a function of them, standard errors, and Wald intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

from sympy import Add, Expr, Rational, S, Symbol

from symstat.algebra.display_trees import build_display_tree, build_ordered_sum
from symstat.algebra.functions import Probit
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.derivation.builder import DerivationBuilder
from symstat.derivation.messages import Message
from symstat.derivation.number_nodes import to_literal, to_rounded_node
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.inference.likelihood.observed_information import (
    SymmetricEntries,
    build_likelihood_interior,
    compute_delta_variance,
    compute_hessian_terms,
    invert_entries,
    simplify_at_estimate,
)
from symstat.inference.likelihood.standard_errors import (
    is_displayable,
    list_standard_error_forms,
    simplify_plug_in,
)
from symstat.syntax.build import (
    decorate_variable,
    extend_relation,
    make_equation,
    make_product,
    make_sum,
)
from symstat.syntax.tree import Apply, Neg, Node, Relation, Sym, make_variable, substitute_variables
from symstat.tasks.sections.likelihood.estimates import PreciseEvaluator
from symstat.tasks.sections.likelihood.maximization import add_hat, map_to_hats
from symstat.tasks.sections.likelihood.score_equations import make_derivative_node
from symstat.tasks.sections.likelihood.transformed_intervals import (
    WaldInterval,
    write_transformed_interval,
)
from symstat.tasks.sections.numbers import build_value_claim
from symstat.verify.claims import Claim


@dataclass
class LikelihoodFit:
    """The estimates of a model. Its methods evaluate formulas in the parameters at them."""

    builder: ScalarBuilder
    log_likelihood: Apply
    estimates: Mapping[Symbol, Expr]  # in the data, and in the hats that have no closed form
    is_closed: bool
    assumptions: tuple[Relation, ...]
    irregularity: Message | None = None  # why the usual standard errors do not apply
    evaluate_precisely: PreciseEvaluator | None = None

    def __post_init__(self) -> None:
        self.scope = build_likelihood_interior(self.builder.likelihood)

    def to_tree(self, expr: Expr) -> Node:
        scope = Scope(self.builder.scope.domains | self.scope.domains)
        return substitute_variables(
            build_display_tree(expr, scope), map_to_hats(self.builder.parameters)
        )

    def substitute_estimates(self, expr: Expr) -> Expr:
        plug_in = self.builder.statistics.expand_aliases(expr).xreplace(self.estimates)
        return simplify_plug_in(plug_in, self.builder.scope) if self.is_closed else plug_in

    def build_quantity(self, expr: Expr, name: Node) -> Quantity:
        """Return `expr` at the estimates, with the evidence of the statement about `name`."""
        value = self.builder.calculator.compute_value(self.to_tree(expr))
        return replace(
            self.builder.build_quantity(self.substitute_estimates(expr)),
            value=None if value is None else float(value),
            evidence=self.builder.find_evidence(name),
        )

    def build_statement(self, name: Node, *forms: Node) -> Claim | Relation:
        """Define `name` as `forms[0]`, and equate it to `forms`: a claim if in closed form."""
        self.builder.define_name(name, forms[0])
        statement = make_equation(name, *forms)
        return Claim(statement, assumptions=self.assumptions) if self.is_closed else statement


def write_target(target: Expr, fit: LikelihoodFit) -> tuple[Node, Quantity]:
    """Write the estimate of `target`, and return its name and value."""
    builder = fit.builder
    name = builder.create_symbol("tau", "eta", "phi", "g")
    estimate, plug_in = add_hat(name), fit.substitute_estimates(target)
    forms = [fit.to_tree(target)]
    if fit.is_closed and is_displayable(plug_in):
        forms.append(builder.to_tree(plug_in))
    heading = Message("wald.target_heading", parameter_count=len(builder.parameters))
    builder.begin_section(SectionKind.TARGET, heading)
    builder.add_step(
        Message("wald.invariance", target=make_equation(name, builder.to_tree(target))),
        fit.build_statement(estimate, *forms),
        boxed=True,
        theorem="invariance",
    )
    if claim := build_value_claim([estimate], builder):
        builder.add_remark(Message("wald.target_value", value=claim))
    elif builder.calculator.can_evaluate(estimate):
        builder.add_remark(Message("wald.no_finite_value"))
    return estimate, fit.build_quantity(target, estimate)


class _Estimate(NamedTuple):
    expr: Expr  # in the parameters
    name: Node
    standard_error: Expr


def write_intervals(
    level: Fraction, target: tuple[Expr, Node] | None, fit: LikelihoodFit
) -> dict[str, Quantity]:
    """Write the Wald intervals at `level`. `target` is a function with the name of its estimate."""
    builder = fit.builder
    count = len(builder.parameters) + (1 if target else 0)
    builder.begin_section(SectionKind.STANDARD_ERRORS, Message("wald.errors_heading", count=count))
    if fit.irregularity:
        builder.add_step(Message("wald.irregular", irregularity=fit.irregularity))
        return {}
    estimates = _write_standard_errors(target, fit)
    z = builder.create_symbol("z", "c", "q")
    builder.begin_section(SectionKind.INTERVALS, Message("wald.intervals_heading", count=count))
    quantile = write_critical_value(builder, z, level)
    results, rows = {}, list[Row]()
    for key, (expr, name, error) in estimates.items():
        se = Apply(Sym("se"), (name,))
        margin = make_product([z, se])
        nodes = se, make_sum([name, Neg(margin)]), make_sum([name, margin])
        claims = [claim for node in nodes if (claim := build_value_claim([node], builder))]
        if len(claims) == len(nodes):
            rows.append(Row(claims[0], side_formulas=tuple(claims[1:])))
        results[f"se[{key}]"] = fit.build_quantity(error, se)
        results[f"lower[{key}]"] = fit.build_quantity(expr - quantile * error, se)
        results[f"upper[{key}]"] = fit.build_quantity(expr + quantile * error, se)
    if rows:
        builder.add_step(Message("wald.interval_values"), *rows)
        for expr, name, _ in estimates.values():
            interval = WaldInterval(decorate_variable(name, accent=""), name, z, expr, fit.scope)
            write_transformed_interval(
                interval, builder, lambda: builder.create_symbol("eta", "xi", "zeta")
            )
    return results


def _write_standard_errors(
    target: tuple[Expr, Node] | None, fit: LikelihoodFit
) -> dict[str, _Estimate]:
    """Write the standard errors of the parameters and of `target`; return them by result key."""
    builder, parameters = fit.builder, fit.builder.model.parameters
    covariances = [invert_entries(e, parameters) for e in _write_information(fit) if e]
    estimates, rows = {}, []
    for p in parameters:
        name = add_hat(make_variable(p.name))
        error, row = _build_standard_error(name, [c[p, p] for c in covariances], fit)
        estimates[p.name] = _Estimate(p, name, error)
        rows.append(row)
    builder.add_step(Message("wald.inverse_information", parameter_count=len(parameters)), *rows)
    if target is not None:
        expr, name = target
        variances = [compute_delta_variance(expr, c, fit.scope) for c in covariances]
        error, row = _build_standard_error(name, variances, fit)
        estimates["target"] = _Estimate(expr, name, error)
        builder.add_step(Message("wald.delta_method"), row, theorem="delta_method")
    return estimates


def write_critical_value(builder: DerivationBuilder, z: Node, level: Fraction) -> Expr:
    """Define `z` as the two-sided normal critical value at `level`, and return its expression."""
    probability = (1 + level) / 2
    quantile = Probit(Rational(probability))
    definition = builder.define_name(z, build_display_tree(quantile, Scope({})))
    value = extend_relation(
        definition, "approx", to_rounded_node(NormalDist().inv_cdf(float(probability)))
    )
    percentage = f"{float(100 * level):g}"
    builder.add_step(
        Message("wald.critical_value", percentage=percentage, value=Claim(value, point={}))
    )
    return quantile


def _build_standard_error(
    name: Node, variances: list[Expr], fit: LikelihoodFit
) -> tuple[Expr, Claim | Relation]:
    """Return the standard error of `name` from its equal `variances`, and its statement."""
    scope = Scope(fit.builder.scope.domains | fit.scope.domains)
    forms = list_standard_error_forms(variances, scope)
    return forms[-1], fit.build_statement(Apply(Sym("se"), (name,)), *map(fit.to_tree, forms))


def _write_information(fit: LikelihoodFit) -> tuple[SymmetricEntries, SymmetricEntries | None]:
    """Write the observed information. Return its entries as names, and in closed form or None."""
    builder, parameters = fit.builder, fit.builder.model.parameters
    hessian_terms = compute_hessian_terms(builder.likelihood.terms, parameters, fit.scope)
    entries = {pair: -Add(*terms) for pair, terms in hessian_terms.items()}
    rows = [
        Claim(
            make_equation(
                Neg(
                    make_derivative_node(
                        fit.log_likelihood, make_variable(p.name), make_variable(q.name)
                    )
                ),
                build_ordered_sum((-t for t in terms), fit.scope),
            )
        )
        for (p, q), terms in hessian_terms.items()
    ]
    builder.add_step(Message("wald.information", parameter_count=len(parameters)), *rows)
    simplified = (
        simplify_at_estimate(entries, fit.estimates, builder.likelihood) if fit.is_closed else None
    )
    letter = next(filter(builder.statistics.names.is_unused, "JIH"), "J")
    names, statements = {}, []
    for (p, q), entry in entries.items():
        sub = f"{parameters.index(p) + 1}{parameters.index(q) + 1}" if len(parameters) > 1 else ""
        domain = Domain(Role.KNOWN, (Bound(S.Zero, False),) if p == q else ())
        names[p, q] = builder.statistics.define_alias(entry, [Sym(letter, sub).name], domain)
        name = make_variable(names[p, q].name)
        builder.define_name(name, fit.to_tree(entry))
        if fit.evaluate_precisely and (value := fit.evaluate_precisely(entry)) is not None:
            builder.register_value(name, to_literal(value))
        if simplified:
            statements.append(
                Claim(
                    make_equation(name, fit.to_tree(simplified[p, q])), assumptions=fit.assumptions
                )
            )
            names[p, q] = names[p, q] if simplified[p, q] != 0 else S.Zero
    if statements:
        builder.add_step(
            Message("wald.information_at_estimate"),
            Row(statements[0], side_formulas=tuple(statements[1:])),
        )
    else:
        builder.add_remark(
            Message("wald.information_names", names=map(builder.to_tree, names.values()))
        )
    return names, simplified
