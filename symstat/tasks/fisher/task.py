"""The Fisher information, the Cramér-Rao bound, and whether an estimator attains it."""

from dataclasses import replace
from operator import itemgetter

from sympy import Add, Expr, Symbol

from symstat.derivation.messages import Message
from symstat.derivation.results import Derivation, Status
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.distributions.expectation import build_expectation
from symstat.inference.estimation.information_bounds import (
    compute_target_bound,
    invert_information,
    is_singular,
    is_singular_at_data,
)
from symstat.inference.likelihood.fisher_information import (
    ObservationLikelihood,
    find_support_parameters,
)
from symstat.inference.likelihood.observed_information import SymmetricEntries
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.syntax.build import make_call, make_dotted_product, make_equation, make_sum
from symstat.syntax.tree import ONE, TWO, Deriv, Div, Group, Node, Pow, Sym, make_variable
from symstat.tasks.fisher.efficiency import Estimand, write_asymptotic_normality, write_efficiency
from symstat.tasks.sections.expectation.information import InformationWriter
from symstat.tasks.sections.expectation.introduction import begin_derivation
from symstat.tasks.sections.expectation.writer import (
    ExpectationWriter,
    check_independence,
    make_mean_node,
)
from symstat.tasks.sections.introduction import describe_data
from symstat.tasks.sections.results import NamedResult, ResultSet, arrange_rows
from symstat.verify.claims import Claim, ExpectationClaim

type NamedEntries = dict[tuple[Symbol, Symbol], NamedResult]  # an upper triangle


def derive_fisher(model: Model, inputs: Inputs, target: Expr | None = None) -> Derivation:
    """Derive the information of `model`, and the bound for `target` or else the parameters."""
    check_independence(model, "The information")
    builder = begin_derivation(model, inputs, "information")
    results = ResultSet(builder)
    status = "none" if _write_irregularity(builder) else _write_bounds(target, results)
    title = Message("titles.fisher", data=describe_data(model))
    return results.build_derivation("fisher", title, status)


def _write_bounds(target: Expr | None, results: ResultSet) -> Status:
    """Write the information and the bound of a regular model, and record them in `results`."""
    builder, model = results.builder, results.builder.model
    information = InformationWriter(builder)
    if information.is_infinite:
        builder.add_step(Message("fisher.infinite"))
        return "none"
    information.write_derivation()
    entries = information.entries
    named = {pair: NamedResult(name, entries[pair]) for pair, name in information.names.items()}
    results["information"] = _to_symmetric_matrix(named, model)
    builder.begin_section(SectionKind.BOUND)
    if is_singular(entries, model):
        builder.add_step(Message("fisher.singular"))
        return "none"
    if is_singular_at_data(entries, builder.statistics, builder.calculator):
        builder.add_step(Message("fisher.singular_at_data"), is_computed=True)
        return "none"
    covariance = invert_information(entries, model, information.scope)
    bounds = _write_inverse(covariance, information)
    if target is None:
        results["crlb"] = _to_symmetric_matrix(bounds, model)
        estimands = [Estimand(p, make_variable(p.name), covariance[p, p]) for p in model.parameters]
    else:
        name = builder.create_symbol("tau", "eta", "phi")
        results["crlb"] = bound = _write_target(target, name, bounds, covariance, information)
        estimands = [Estimand(target, name, bound.expr)]
    write_efficiency(estimands, covariance, information)
    write_asymptotic_normality(estimands, builder)
    results.write_values()
    return "closed_form" if information.is_closed else "implicit"


def _to_symmetric_matrix(
    triangle: NamedEntries, model: Model
) -> NamedResult | list[list[NamedResult]]:
    parameters = model.parameters
    rows = [[triangle.get((p, q)) or triangle[q, p] for q in parameters] for p in parameters]
    return rows if len(rows) > 1 else rows[0][0]


def _write_irregularity(builder: ScalarBuilder) -> bool:
    """Return whether the model is irregular, and if so write why it has no information."""
    model = builder.model
    integers = [builder.to_tree(p) for p in model.parameters if model.scope[p].integer]
    support_parameters = find_support_parameters(model)
    if not integers and not support_parameters:
        return False
    builder.begin_section(SectionKind.REGULARITY)
    if integers:
        builder.add_step(Message("fisher.integer_parameter", parameter=integers[0]))
    else:
        names = map(builder.to_tree, support_parameters)
        builder.add_step(Message("fisher.variable_support", parameters=names))
        _write_score_mean(support_parameters[0], builder)
    builder.add_remark(Message("fisher.no_information"))
    return True


def _write_score_mean(parameter: Symbol, builder: ScalarBuilder) -> None:
    """Write the nonzero mean score of the first sample whose support depends on `parameter`."""
    for sample, density in zip(builder.model.samples, builder.densities, strict=True):
        writer = ExpectationWriter.from_sample(sample, builder)
        observation = writer.random_variable
        if sample.distribution.discrete or not any(e.has(parameter) for e in observation.endpoints):
            continue
        score = Add(*ObservationLikelihood(observation).compute_score(parameter))
        mean = observation.compute_mean(score)
        if mean.is_closed and not (mean.conditions or mean.is_divergent) and mean.value != 0:
            variable = make_variable(parameter.name)
            random_density = replace(density, args=writer.random_symbols)
            name = make_mean_node(Deriv(make_call("log", random_density), variable))
            score_tree = Deriv(make_call("log", density), variable)
            builder.define_name(name, build_expectation(score_tree, observation.distribution))
            claim = ExpectationClaim(make_equation(name, writer.to_tree(mean.value)))
            builder.add_step(Message("fisher.score_mean"), claim)
        return


def _write_inverse(covariance: SymmetricEntries, information: InformationWriter) -> NamedEntries:
    """Write `covariance`, the inverse of the information, and return its named entries."""
    builder, parameters = information.builder, information.builder.model.parameters
    if len(parameters) == 1:
        ((pair, value),) = covariance.items()
        name: Node = Div(ONE, information.names[pair])
        builder.add_step(
            Message("fisher.scalar_bound", parameter=builder.parameters[0]),
            Claim(make_equation(name, builder.to_tree(value))),
            boxed=True,
        )
        return {pair: NamedResult(name, value)}
    symbol = builder.create_symbol("V", "C", "B")
    bounds, claims = {}, []
    for pair, value in covariance.items():
        name = Sym(symbol.base, "".join(str(parameters.index(p) + 1) for p in pair))
        builder.define_name(name, information.build_inverse_formula(itemgetter(pair)))
        bounds[pair] = NamedResult(name, value)
        claims.append(ExpectationClaim(make_equation(name, builder.to_tree(value))))
    builder.add_step(
        Message("fisher.matrix_bound", parameters=Group("()", builder.parameters)),
        information.build_matrix_claim(symbol, covariance, claims),
        boxed=True,
    )
    return bounds


def _write_target(
    target: Expr,
    name: Sym,
    bounds: NamedEntries,
    covariance: SymmetricEntries,
    information: InformationWriter,
) -> NamedResult:
    """Write and return the bound for `target`, which is displayed as `name`."""
    builder = information.builder
    definition = builder.define_name(name, builder.to_tree(target))
    gradient, variance = compute_target_bound(target, covariance, builder.model, information.scope)
    derivatives = {p: Deriv(name, make_variable(p.name)) for p in gradient}
    claims = [Claim(make_equation(derivatives[p], builder.to_tree(gradient[p]))) for p in gradient]
    text = Message("fisher.gradient", definition=definition)
    builder.add_step(text, *arrange_rows(claims, 3), punctuation=",")
    quadratic_form = make_sum(
        make_dotted_product(
            [Pow(derivatives[p], TWO), bound.name]
            if p == q
            else [TWO, derivatives[p], derivatives[q], bound.name]
        )
        for (p, q), bound in bounds.items()
        if p in gradient and q in gradient and covariance[p, q] != 0
    )
    bound_name = builder.create_symbol("B", "b")
    builder.define_name(bound_name, quadratic_form)
    builder.add_step(
        Message("fisher.target_bound", name=name),
        Claim(make_equation(bound_name, quadratic_form, builder.to_tree(variance))),
        boxed=True,
        summary=Message("fisher.target_bound_summary", name=name),
    )
    return NamedResult(bound_name, variance)
