"""The steps that state the estimator: the user's formula, or the maximum likelihood estimator."""

from collections.abc import Iterable

from sympy import Expr

from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Domain, Role
from symstat.derivation.messages import Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.errors import CannotDerive
from symstat.inference.estimation.estimator_forms import (
    is_weakly_satisfied,
    list_size_conditions,
    rewrite_absolute_maximum,
    rewrite_in_statistics,
    substitute_estimates,
)
from symstat.inference.estimation.estimators import Estimator
from symstat.syntax.build import make_number
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Node, make_variable
from symstat.tasks.risk.context import EstimatorContext
from symstat.tasks.risk.enumeration import map_single_observations
from symstat.tasks.sections.expectation.introduction import capitalize_statistic
from symstat.tasks.sections.expectation.writer import ExpectationWriter
from symstat.tasks.sections.likelihood.likelihood_function import (
    define_likelihood,
    define_statistics,
)
from symstat.tasks.sections.likelihood.maximization import add_hat, is_almost_sure
from symstat.tasks.sections.likelihood.quoted_estimates import find_closed_estimates
from symstat.tasks.sections.results import arrange_rows

FORMULA_HINT = "Give an estimator by its formula."


def write_user_estimator(formula: Expr, target: Expr, builder: ScalarBuilder) -> tuple[Node, Expr]:
    """Write `formula` as the estimator of `target`, and return its name and `formula`."""
    name, statistics = builder.create_symbol("T", "W", "U"), builder.statistics
    for single in formula.free_symbols - {*builder.scope.domains, *builder.model.sizes}:
        statistics.scope = builder.scope.declare_symbol(single, Domain(Role.DATA))
    rewritten = rewrite_in_statistics(formula, statistics)
    define_statistics(statistics.by_definition.values(), builder)
    builder.add_step(
        Message("risk.estimator", target=builder.to_tree(target)),
        builder.define_name(name, capitalize_statistic(rewritten, builder)),
    )
    return name, formula


def write_mle(target: Expr, builder: ScalarBuilder) -> tuple[Node, Expr]:
    """Write the maximum likelihood estimator of `target`, and return its name and its formula."""
    mle, statistics = find_closed_estimates(builder), builder.statistics
    if mle is None:
        message = "symstat finds no closed form for the maximum likelihood estimate."
        raise CannotDerive(message, hint=FORMULA_HINT)
    _require_almost_sure(mle.assumptions, builder)
    parameters = sorted(mle.estimates, key=lambda p: not target.has(p))
    names = {p: add_hat(make_variable(p.name)) for p in parameters}
    mle = mle._replace(estimates={p: mle.estimates[p] for p in parameters})
    formulas = (_to_random_tree(estimate, builder) for estimate in mle.estimates.values())
    claims = mle.build_claims(names, define_likelihood(builder), builder, *formulas)
    claims = claims[: sum(map(target.has, parameters))]
    builder.add_step(Message("risk.mle", count=len(claims)), *arrange_rows(claims, 2))
    estimate = substitute_estimates(target, mle.estimates, builder.scope)
    if target in names:
        return names[target], statistics.expand_names(estimate)
    symbol, formula = builder.create_symbol("tau", "eta", "phi"), _to_random_tree(estimate, builder)
    builder.add_step(
        Message("risk.invariance", target=builder.define_name(symbol, builder.to_tree(target))),
        builder.define_name(add_hat(symbol), formula),
        theorem="invariance",
    )
    return add_hat(symbol), statistics.expand_names(estimate)


def build_estimator_context(name: Node, formula: Expr, builder: ScalarBuilder) -> EstimatorContext:
    """Return the context of the estimator `formula`, and assume sample sizes that define it.

    Where the verifier enumerates samples, it is restricted to small sizes.
    """
    model, statistics = builder.model, builder.statistics
    constants = [s for s in statistics.by_definition.values() if not _is_random(s.symbol, builder)]
    if definitions := define_statistics(constants, builder):
        builder.add_remark(Message("risk.notation", definitions=definitions))
    formula = rewrite_absolute_maximum(formula, model)
    estimator = Estimator(formula, statistics, [])
    write_size_conditions(list_size_conditions(estimator, model, builder.scope), builder)
    for observation, definition in map_single_observations(estimator, builder).items():
        builder.define_reference(observation, definition)
    if estimator.expand_monomials(1) or estimator.decompose_linear():
        sizes = {size for size in model.sizes.values() if size.is_Symbol}
        indices = (index for _, index in estimator.single_observations.values())
        min_size = max([3 if len(sizes) == 1 else 2, *indices])
        for size in map(builder.to_tree, sizes):
            builder.restrict_verification(size, make_number(min_size), make_number(min_size + 1))
    writers = [ExpectationWriter.from_sample(s, builder, keep_index=True) for s in model.samples]
    variables = [writer.random_variable for writer in writers]
    return EstimatorContext(builder, name, Estimator(formula, statistics, variables), writers)


def write_size_conditions(conditions: Iterable[Inequality], builder: ScalarBuilder) -> None:
    """Assume `conditions`, and state those that do not already hold."""
    if relations := builder.add_assumptions(conditions):
        builder.add_remark(Message("risk.size_conditions", conditions=relations))


def _require_almost_sure(conditions: Iterable[Inequality], builder: ScalarBuilder) -> None:
    """Raise `CannotDerive` unless each of `conditions` on the data holds with probability one."""
    for condition in conditions:
        if _is_random(condition.difference, builder) and not (
            is_weakly_satisfied(condition, builder.scope) and is_almost_sure(condition, builder)
        ):
            (relation,) = builder.to_relations([condition])
            message = f"The MLE needs {to_text(relation)}, which some samples break."
            raise CannotDerive(message, hint=FORMULA_HINT)


def _is_random(expr: Expr, builder: ScalarBuilder) -> bool:
    return bool(builder.statistics.expand_names(expr).has(*builder.model.observed))


def _to_random_tree(estimate: Expr, builder: ScalarBuilder) -> Node:
    """Return `estimate` in capitals, with random statistics expanded unless they are standard."""
    for statistic in reversed(builder.statistics.by_definition.values()):
        if _is_random(statistic.symbol, builder) and not statistic.is_standard:
            estimate = estimate.xreplace({statistic.symbol: statistic.definition})
    return capitalize_statistic(estimate, builder)
