"""The section that maximises a likelihood under a null hypothesis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from sympy import Expr, Symbol

from symstat.algebra.scope import Domain, Role, Scope
from symstat.derivation.messages import Message
from symstat.derivation.number_nodes import to_literal
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.likelihood.profile import iterate_constraints
from symstat.inference.likelihood.statistics import Statistic
from symstat.inference.testing.points import ParameterPoint
from symstat.inference.testing.statistics import simplify_estimates
from symstat.probability.expectations import build_interior_scope
from symstat.syntax.build import decorate_variable, make_equation, make_product
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    Node,
    Relation,
    get_name,
    get_symbol,
    make_variable,
    substitute_variables,
)
from symstat.tasks.mle import task
from symstat.tasks.sections.likelihood.likelihood_function import (
    build_indicators,
    define_statistics,
)
from symstat.tasks.sections.likelihood.quoted_estimates import (
    QuotedEstimates,
    find_closed_estimates,
)
from symstat.tasks.sections.numbers import build_value_claim
from symstat.tasks.sections.results import arrange_rows


def list_null_equations(fixed: Mapping[Symbol, Expr], builder: ScalarBuilder) -> list[Relation]:
    """Return `parameter = value` for each item of `fixed`."""
    return [make_equation(make_variable(p.name), builder.to_tree(v)) for p, v in fixed.items()]


def declare_estimate_symbol(parameter: Symbol, accent: str, builder: ScalarBuilder) -> Symbol:
    """Declare and return `parameter` with `accent`, in the interior of its range."""
    symbol = Symbol(get_name(decorate_variable(make_variable(parameter.name), accent=accent)))
    domain, scope = builder.model.scope[parameter].to_interior(), builder.model.scope
    lowers, uppers = (
        tuple(bound for bound in ends if not scope.has_parameter(bound.value))
        for ends in (domain.lower_bounds, domain.upper_bounds)
    )
    builder.extra_symbols[symbol] = Domain(Role.PARAMETER, lowers, uppers)
    builder.statistics.scope = builder.scope.declare_symbol(symbol, builder.extra_symbols[symbol])
    return symbol


def write_restricted_estimates(
    fixed: Mapping[Symbol, Expr], likelihood: Node, builder: ScalarBuilder
) -> ParameterPoint:
    """Write and return the maximiser of the unrestricted `likelihood` under the null `fixed`."""
    free = {
        p: declare_estimate_symbol(p, "tilde", builder)
        for p in builder.model.parameters
        if p not in fixed
    }
    point = {p: fixed.get(p, p).xreplace(free) for p in builder.model.parameters}
    if not free:
        return ParameterPoint(builder.statistics, point, {})
    builder.begin_section(SectionKind.NULL_FIT)
    names = {p: make_variable(symbol.name) for p, symbol in free.items()}
    null, parameters = list_null_equations(fixed, builder), list(map(builder.to_tree, free))
    old_statistics = list(builder.statistics.by_definition.values())
    quoted = find_closed_estimates(builder, fixed)
    if quoted is None:
        builder.add_step(
            Message("lrt_null.implicit", null=null, parameters=parameters, estimates=names.values())
        )
        _write_numeric_estimates(fixed, names, builder)
        return ParameterPoint(builder.statistics, point, {}, is_closed=False)
    lead = Message("lrt_null.closed", null=null, parameters=parameters)
    quoted = _write_estimates(quoted, fixed, names, lead, old_statistics, likelihood, builder)
    in_data = {free[p]: estimate for p, estimate in quoted.estimates.items()}
    return ParameterPoint(
        builder.statistics, point, in_data, builder.to_relations(quoted.assumptions)
    )


def write_branch_maximum(
    fixed: Mapping[Symbol, Expr], likelihood: Node, builder: ScalarBuilder
) -> ParameterPoint:
    """Return the maximiser on one of several branches, as formulas in the data."""
    parameters = builder.model.parameters
    if len(fixed) == len(parameters):
        return ParameterPoint(builder.statistics, fixed, {})
    old_statistics = list(builder.statistics.by_definition.values())
    quoted = find_closed_estimates(builder, fixed)
    if quoted is None:
        raise CannotDerive(
            "This null has several branches, and symstat finds no closed form for the estimates "
            "on one of them.",
            hint="Test each branch by itself, and take the smallest statistic.",
        )
    names = {p: _create_estimate_name(p, builder) for p in quoted.estimates}
    lead = Message("lrt_null.branch_maximum", null=list_null_equations(fixed, builder))
    quoted = _write_estimates(quoted, fixed, names, lead, old_statistics, likelihood, builder)
    point = {p: fixed.get(p, p).xreplace(quoted.estimates) for p in parameters}
    return ParameterPoint(builder.statistics, point, {}, builder.to_relations(quoted.assumptions))


def _create_estimate_name(parameter: Symbol, builder: ScalarBuilder) -> Node:
    """Return `parameter` with a tilde and the first subscript index that is not yet defined."""
    variable = make_variable(parameter.name)
    subscripts = (f"{get_symbol(variable).sub}{index}" for index in count(1))
    names = (decorate_variable(variable, accent="tilde", sub=subscript) for subscript in subscripts)
    return next(name for name in names if builder.get_definition(name) is None)


def _write_estimates(
    quoted: QuotedEstimates,
    fixed: Mapping[Symbol, Expr],
    names: Mapping[Symbol, Node],
    lead: Message,
    old_statistics: Sequence[Statistic],
    likelihood: Node,
    builder: ScalarBuilder,
) -> QuotedEstimates:
    """Write the restricted estimates under `names`, and return them simplified."""
    for condition in builder.to_relations(quoted.assumptions):
        if builder.calculator.evaluate_condition(condition) is False:
            raise CannotDerive(
                f"The derivation needs {to_text(condition)}, which these data break."
            )
    scope = build_interior_scope(builder.scope)
    quoted = quoted._replace(estimates=simplify_estimates(quoted.estimates, scope))
    indicators = build_indicators(
        (
            constraint._replace(difference=constraint.difference.xreplace(fixed), strict=False)
            for constraint in iterate_constraints(list(fixed), scope)
        ),
        builder,
    )
    values = {make_variable(p.name): builder.to_tree(value) for p, value in fixed.items()}
    objective = make_product([substitute_variables(likelihood, values), *indicators])
    fixed_values = tuple(
        (p, builder.to_tree(fixed[builder.to_sympy(p)].xreplace(quoted.estimates))) for p in values
    )
    new = [s for s in builder.statistics.by_definition.values() if s not in old_statistics]
    claims = quoted.build_claims(names, objective, builder, fixed_values=fixed_values)
    builder.add_step(lead, *arrange_rows(claims, 2), punctuation="," if new else ".")
    if new:
        definitions = define_statistics(new, builder)
        builder.add_remark(Message("lrt_null.statistics", definitions=definitions))
    return quoted


def _write_numeric_estimates(
    fixed: Mapping[Symbol, Expr], names: Mapping[Symbol, Node], builder: ScalarBuilder
) -> None:
    """Write the values of `names`, by maximising the model with the parameters `fixed` known."""
    model, calculator = builder.model, builder.calculator
    if any(model.scope.has_parameter(value) for value in fixed.values()):
        raise CannotDerive("symstat finds no closed form for the estimates under this null.")
    for parameter, name in names.items():  # the claims about it hold for any value
        builder.define_reference(name, make_variable(parameter.name))
    values = {
        parameter: calculator.compute_value(builder.to_tree(value))
        for parameter, value in fixed.items()
    }
    if None in values.values():
        return
    known = {p: replace(model.scope[p], role=Role.KNOWN) for p in fixed}
    restricted = replace(model, scope=Scope(model.scope.domains | known))
    results = task.derive_mle(restricted, calculator.copy_with_values(values)).results
    estimates = [r.value for r in results.values() if isinstance(r, Quantity)]
    for name, value in zip(names.values(), estimates, strict=False):
        if isinstance(value, float):
            builder.register_value(name, to_literal(value))
    if claims := [c for name in names.values() if (c := build_value_claim([name], builder))]:
        builder.add_remark(Message("lrt_null.numeric", estimates=claims))
