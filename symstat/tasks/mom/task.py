"""The method of moments: equate, solve, and compare with maximum likelihood."""

from collections.abc import Mapping

from sympy import Expr, S

from symstat.algebra.functions import SampleSum
from symstat.algebra.scope import Bound, Domain, Role
from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.results import Derivation, Status
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.estimation.functional_independence import is_independent_set
from symstat.inference.estimation.inversion import invert_equations
from symstat.inference.estimation.moment_equations import are_estimates_equal, build_solution_scope
from symstat.model.data import Inputs
from symstat.model.model import Model, Sample
from symstat.probability.expectations import Expectation, reduce_conditions
from symstat.syntax.tree import make_variable
from symstat.tasks.mom.equations import MomentEquationWriter
from symstat.tasks.sections.expectation.introduction import begin_derivation
from symstat.tasks.sections.expectation.variance import write_variance
from symstat.tasks.sections.expectation.writer import ExpectationWriter, check_independence
from symstat.tasks.sections.introduction import describe_data
from symstat.tasks.sections.likelihood.likelihood_function import define_likelihood
from symstat.tasks.sections.likelihood.maximization import add_hat
from symstat.tasks.sections.likelihood.quoted_estimates import find_closed_estimates
from symstat.tasks.sections.numbers import build_value_claim
from symstat.tasks.sections.results import ResultSet, arrange_rows

MAX_EXTRA_ORDERS = 3  # of moments that are skipped because lower moments determine them


def derive_mom(model: Model, inputs: Inputs) -> Derivation:
    check_independence(model, "A moment")
    sample, *others = model.samples
    if others or len(sample.variables) > 1 or len(model.scope.find_columns()) > 1:
        message = "The method of moments needs one sample, whose observations all have one law."
        raise CannotDerive(message, model.samples[-1].distribution.node.span)
    title = Message("titles.mom", data=describe_data(model))
    builder = begin_derivation(model, inputs, "estimate")
    writer, results = ExpectationWriter.from_sample(sample, builder), ResultSet(builder)
    builder.begin_section(SectionKind.MEAN, Message("mom.heading", count=len(model.parameters)))
    means = _write_moments(writer)
    if means is None:
        return results.build_derivation("mom", title, "none")
    equations = _write_equations(means, sample, writer)
    conditions = [condition for mean in means.values() for condition in mean.conditions]
    scope, signs = build_solution_scope(equations, conditions, builder.scope)
    builder.assume_conditions(*builder.to_relations(signs))
    inversion = invert_equations(equations, model.parameters, scope)
    if len(inversion.unsolved) > 1:
        names = " and ".join(p.name for p in model.parameters)
        raise CannotDerive(f"symstat cannot solve the moment equations for {names}.")
    solution = MomentEquationWriter(builder, equations, inversion, scope)
    solution.write_solution(results)
    if not solution.write_numbers(results, conditions + signs):
        return ResultSet(builder).build_derivation("mom", title, "none")
    _write_comparison(solution)
    status: Status = "implicit" if inversion.unsolved else "closed_form"
    reduced = reduce_conditions(conditions, writer.random_variable.outer_scope)[1]
    relations = (*writer.to_relations(reduced), *builder.to_relations(signs))
    return results.build_derivation("mom", title, status, relations)


def _write_moments(writer: ExpectationWriter) -> dict[int, Expectation] | None:
    """Write the lowest moments that identify the parameters, and return them by their order.

    Return None if one of them diverges.
    """
    builder, model, x = writer.builder, writer.builder.model, writer.random_variable.symbol
    means: dict[int, Expectation] = {}
    for order in range(1, len(model.parameters) + MAX_EXTRA_ORDERS + 1):
        mean, name = writer.random_variable.compute_mean(x**order), writer.define_mean(x**order)
        if mean.is_divergent:
            builder.add_step(Message("mom.divergent", is_sum=writer.is_discrete, name=name))
            return None
        if not mean.is_closed:
            raise CannotDerive(f"symstat finds no closed form for moment {order} of this model.")
        conditions = chain_conditions(writer.to_relations(mean.conditions))
        text = Message("mom.moment", order=order, conditions=conditions)
        builder.add_step(text, *writer.build_rows(name, x**order))
        writer.register_lemma(x**order)
        values = [moment.value for moment in (*means.values(), mean)]
        if is_independent_set(values, model, point_count=1):
            means[order] = mean
        else:
            builder.add_remark(
                Message("mom.redundant", is_first=not means, parameters=builder.parameters)
            )
        if len(means) == len(model.parameters):
            return means
    raise CannotDerive("The first few moments of this model do not fix its parameters.")


def _write_equations(
    means: Mapping[int, Expectation], sample: Sample, writer: ExpectationWriter
) -> dict[Expr, Expr]:
    """Return a map from the symbol of each sample moment to its population moment.

    If `means` has the first two moments, write the variance, which replaces the second.
    """
    statistics, (x,), index = writer.builder.statistics, sample.variables, sample.index
    values = {order: mean.value for order, mean in means.items()}
    if index is None:
        return {x**order: value for order, value in values.items()}
    if is_centered := {1, 2} <= means.keys():
        name, square = (
            writer.random_symbols[0],
            writer.define_mean(writer.random_variable.symbol**2),
        )
        values[2] = write_variance(name, square, [means[1], means[2]], writer).expr
        writer.builder.add_remark(Message("mom.centered"))
    equations: dict[Expr, Expr] = {}
    for order, value in values.items():
        domain = Domain(Role.DATA, () if order % 2 else (Bound(S.Zero, True),))
        if order == 1:
            symbol = statistics.define_mean(x, S.One, index)
        elif order == 2 and is_centered:
            squares = SampleSum((x - next(iter(equations))) ** 2, index, sample.size)
            symbol = statistics.define_statistic(squares / sample.size, "vwV", domain)
        else:
            definition = SampleSum(x**order, index, sample.size) / sample.size
            symbol = statistics.define_statistic(definition, [f"m_{order}", f"M_{order}"], domain)
        equations[symbol] = value
    return equations


def _write_comparison(solution: MomentEquationWriter) -> None:
    """Write the maximum likelihood estimates, and whether they equal those of `solution`."""
    builder, mle = solution.builder, find_closed_estimates(solution.builder)
    builder.begin_section(SectionKind.MAXIMUM_LIKELIHOOD)
    if mle is None:
        builder.add_step(Message("mom.no_closed_mle"))
        return
    names = {p: add_hat(make_variable(p.name)) for p in mle.estimates}
    formulas = [
        builder.to_tree(builder.statistics.expand_names(estimate, keep_standard=True))
        for estimate in mle.estimates.values()
    ]
    claims = mle.build_claims(names, define_likelihood(builder), builder, *formulas)
    builder.add_step(Message("mom.mle"), *arrange_rows(claims, 2))
    if are_estimates_equal(mle.estimates, solution.values, builder.statistics):
        builder.add_remark(Message("mom.methods_agree"))
        return
    assumptions = builder.to_relations(mle.assumptions)
    values = list(filter(None, (build_value_claim([name], builder) for name in names.values())))
    if values and all(map(builder.calculator.evaluate_condition, assumptions)):
        builder.add_remark(Message("mom.mle_values", values=values))
