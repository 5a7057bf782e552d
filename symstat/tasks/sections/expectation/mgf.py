"""The section that derives a moment generating function, or shows that none exists."""

from fractions import Fraction

from sympy import Symbol, exp

from symstat.algebra.inequalities import Inequality
from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.sections import SectionKind
from symstat.probability.moments import is_finite_near_zero, is_smooth_at_zero, solve_mgf_condition
from symstat.probability.tails import Tail, analyze_tails
from symstat.syntax.build import make_call, make_equation, make_number, make_relation
from symstat.syntax.tree import ONE, ZERO, Apply, Div, LimitNode, Relation
from symstat.tasks.sections.expectation.writer import ExpectationWriter
from symstat.tasks.sections.results import NamedResult
from symstat.verify.claims import Claim

# The range of the argument over which an mgf is verified.
MGF_CHECK_RANGE = make_number(Fraction(-1, 4)), make_number(Fraction(1, 4))


def write_mgf(t: Symbol, writer: ExpectationWriter) -> NamedResult | None:
    """Write the mgf in `t`. Return None unless it is proved to be finite near zero."""
    builder, variable = writer.builder, writer.random_variable
    scope, function = variable.outer_scope, exp(t * variable.symbol)
    mgf = variable.compute_mean(function)
    tails = [] if variable.distribution.choices else analyze_tails(variable)
    builder.begin_section(SectionKind.MGF)
    for tail in filter(None, tails):
        if tail.heavy_condition.is_proved(scope):
            _write_heavy_tail(tail, t, writer)
            return None
    is_finite = is_finite_near_zero(mgf, t, scope)
    is_proved, is_closed = is_finite and mgf.is_decided, is_finite and mgf.is_closed
    if not is_proved and (None in tails or mgf.is_closed):
        builder.add_step(Message("moments.mgf_undecided", mean=writer.define_mean(function)))
        return None

    argument = writer.to_tree(t)
    name = Apply(builder.create_symbol("M", "G"), (argument,))
    builder.define_function(name, writer.build_definition(function))
    if is_proved:
        bounds = tuple(to_bound_relation(condition, t, writer) for condition in mgf.conditions)
    else:
        light_conditions = (tail.light_condition for tail in tails if tail)
        bounds = writer.to_relations(c for c in light_conditions if not c.is_proved(scope))
    conditions = tuple(sorted(bounds, key=lambda bound: bound.ops[0] == "<"))
    domain = chain_conditions(conditions)
    if is_singular := is_closed and not is_smooth_at_zero(mgf, t, scope):
        domain.append(make_relation(argument, "!=", ZERO))
    link = ("=", writer.define_mean(function), None)
    builder.add_step(
        Message("moments.mgf_range", conditions=domain)
        if domain
        else Message("moments.mgf_everywhere", argument=argument),
        *writer.build_rows(name, function, link, assumptions=conditions),
    )
    if is_singular:
        equation = make_equation(Apply(name.head, (ZERO,)), ONE)
        builder.add_remark(Message("moments.mgf_at_zero", equation=equation))
    if not is_closed:
        builder.add_remark(Message("moments.no_closed_form", is_sum=writer.is_discrete))
    builder.register_lemma(name, writer.to_tree(mgf.value))
    is_zero = builder.calculator.compute_value(argument) == 0
    return NamedResult(name, mgf.value, conditions, ONE if is_zero else None)


def to_bound_relation(condition: Inequality, t: Symbol, writer: ExpectationWriter) -> Relation:
    """Return `condition` as a bound on `t`, such as `t < lambda`, if it can be solved for `t`."""
    solution = solve_mgf_condition(condition, t, writer.random_variable.outer_scope)
    if solution is None:
        return writer.to_relations([condition])[0]
    operator, bound = solution
    return make_relation(writer.to_tree(t), operator, writer.to_tree(bound))


def _write_heavy_tail(tail: Tail, t: Symbol, writer: ExpectationWriter) -> None:
    builder, x = writer.builder, writer.to_tree(writer.random_variable.symbol)
    ratio = Div(make_call("log", builder.densities[0]), x)
    rate = LimitNode(ratio, x, writer.to_tree(tail.endpoint))
    builder.add_step(Message("moments.heavy_tail"), Claim(make_equation(rate, ZERO)))
    builder.add_remark(
        Message(
            "moments.no_mgf",
            mean=writer.define_mean(exp(t * writer.random_variable.symbol)),
            condition=make_relation(writer.to_tree(t), ">" if tail.endpoint > 0 else "<", ZERO),
            variable=writer.random_symbols[0],
        )
    )
