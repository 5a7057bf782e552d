"""The likelihood ratio, Wald and score tests of a null hypothesis."""

from collections.abc import Sequence

from sympy import Integer

from symstat.derivation.messages import Message
from symstat.derivation.results import Derivation, Status
from symstat.derivation.sections import SectionKind
from symstat.inference.likelihood.fisher_information import find_support_parameters
from symstat.inference.testing.hypotheses import solve_null
from symstat.inference.testing.points import ParameterPoint
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.syntax.build import make_relation
from symstat.syntax.tree import Call, Node, Sym, make_variable
from symstat.tasks.lrt.branches import write_branches
from symstat.tasks.lrt.restricted_estimates import (
    declare_estimate_symbol,
    write_restricted_estimates,
)
from symstat.tasks.lrt.statistics import HypothesisTestWriter
from symstat.tasks.mle.task import write_maximum
from symstat.tasks.sections.expectation.introduction import begin_derivation
from symstat.tasks.sections.expectation.writer import reject_probability_vector
from symstat.tasks.sections.introduction import describe_data
from symstat.tasks.sections.results import NamedResult, ResultSet


def derive_lrt(model: Model, inputs: Inputs, equations: Sequence[tuple[Node, Node]]) -> Derivation:
    """Derive the tests of the null whose `equations` are pairs of left and right sides."""
    reject_probability_vector(model, "A test")
    builder = begin_derivation(model, inputs)
    branches = solve_null(equations, model)
    title = Message("titles.lrt", data=describe_data(model))
    null = (make_relation(left, "=", right) for left, right in equations)
    builder.add_remark(Message("lrt.goal", null=null))
    results = ResultSet(builder)
    outcome, fit = write_maximum(builder)
    if fit is None:
        builder.add_remark(Message("lrt.no_maximum"))
        return results.build_derivation("lrt", title, "none", outcome.conditions)

    hats = {p: declare_estimate_symbol(p, "hat", builder) for p in model.parameters}
    if not fit.is_closed:  # the claims about an implicit estimate hold for any value
        for parameter, hat in hats.items():
            builder.define_reference(make_variable(hat.name), make_variable(parameter.name))
    in_data = {hats[p]: e for p, e in outcome.estimates.items()} if fit.is_closed else {}
    maximum = ParameterPoint(builder.statistics, hats, in_data, fit.assumptions, fit.is_closed)
    logarithm = builder.get_definition(fit.log_likelihood)
    assert isinstance(logarithm, Call)
    status: Status
    if len(branches) > 1:
        test = HypothesisTestWriter(results, {}, fit.log_likelihood, maximum, maximum)
        status, conditions = outcome.status, write_branches(branches, test, logarithm.args[0])
    else:
        restricted = write_restricted_estimates(branches[0], logarithm.args[0], builder)
        test = HypothesisTestWriter(results, branches[0], fit.log_likelihood, maximum, restricted)
        _write_statistics(test)
        status = "closed_form" if maximum.is_closed and restricted.is_closed else "implicit"
        conditions = list(restricted.conditions)
    results.write_values(Message("results.test_heading"))
    return results.build_derivation("lrt", title, status, [*outcome.conditions, *conditions])


def _write_statistics(test: HypothesisTestWriter) -> None:
    """Write the statistics of a null with one branch, and the p-value if the model is regular."""
    builder, model = test.builder, test.builder.model
    statistic = test.write_ratio()
    test.results["df"] = NamedResult(Sym("df"), Integer(len(test.null_values)))
    has_variable_support = bool(find_support_parameters(model))
    if has_variable_support or any(model.scope[p].integer for p in model.parameters):
        test.write_summary()
        builder.begin_section(SectionKind.REGULARITY)
        builder.add_step(Message("lrt.irregular", has_variable_support=has_variable_support))
    else:
        test.write_wald_and_score()
        test.write_summary()
        test.write_p_value(statistic)
