"""The steps that say whether a posterior, or a mean under it, exists, and why."""

from sympy import Expr, S, Symbol

from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.scope import Bound, Domain, Role
from symstat.derivation.messages import Message, Text, chain_conditions, join_sentences, to_prose
from symstat.derivation.number_nodes import to_rounded_node, to_short_node
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.errors import CannotDerive
from symstat.probability.integrability import Existence
from symstat.probability.kernel_existence import (
    find_comparison_limit,
    find_numeric_roots,
    flatten_powers,
)
from symstat.syntax.build import make_equation
from symstat.syntax.tree import LimitNode, Node, Relation, make_variable, substitute_variables
from symstat.tasks.sections.numbers import list_input_claims
from symstat.verify.claims import Claim, Verdict


def write_impropriety(
    total: Node, existence: Existence, builder: ScalarBuilder, noun: Message | str | None = None
) -> None:
    """Write why `total` is infinite. It normalises `noun`, which is the posterior by default."""
    _write_divergence(total, "kernel", existence, builder)
    noun, depends_on_data = noun or Message("integrability.posterior"), existence.depends_on_data
    builder.add_remark(
        Message("integrability.improper", distribution=noun, depends_on_data=depends_on_data)
    )


def write_nonexistence(
    subject: Text, meaning: Node, existence: Existence, builder: ScalarBuilder
) -> None:
    """Write why the expectation `meaning`, which `subject` names, does not exist."""
    conclusion = Message(
        "integrability.no_mean",
        subject=to_prose(subject),
        depends_on_data=existence.depends_on_data,
    )
    _write_divergence(meaning, "integrand", existence, builder, conclusion)


def write_propriety(
    existence: Existence, has_numbers: bool, builder: ScalarBuilder
) -> tuple[Relation, ...]:
    """Write when a kernel with no closed-form total is proper. Return the conditions assumed."""
    is_prior_proper = all(prior.is_proper for prior in builder.model.priors)
    if existence.verdict is None:
        if has_numbers:
            raise CannotDerive(
                "symstat cannot decide whether this posterior is proper, so it gives no numbers.",
                hint="Leave out the data to get the kernel, or use gibbs.",
            )
        if not is_prior_proper:
            builder.add_remark(Message("integrability.undecided"))
        return ()
    if conditions := builder.add_assumptions(existence.conditions):
        if existence.growth is not None:
            growth = _describe_growth("kernel", existence, builder)
            builder.add_remark(Message("integrability.growth_sentence", growth=growth, inputs=()))
        builder.add_remark(
            Message(
                "integrability.finite_if",
                conditions=chain_conditions(conditions),
                is_necessary=existence.conditions_are_necessary,
            )
        )
    elif not is_prior_proper:
        builder.add_remark(
            Message("integrability.proper", depends_on_data=existence.depends_on_data)
        )
    return conditions


def _write_divergence(
    total: Node,
    function_kind: str,
    existence: Existence,
    builder: ScalarBuilder,
    conclusion: Message | None = None,
) -> None:
    """Write `conclusion`, then why `total` diverges. `function_kind` is a case of `function`."""
    approach, integrand = existence.approach, existence.integrand
    if existence.verdict is None or approach is None:
        builder.add_step(join_sentences(conclusion, Message("integrability.infinite")), total)
        return
    variable, point = builder.to_tree(approach.variable), _round_roots(approach.point, builder)
    is_series = integrand is not None and integrand.ranges[0].is_integer
    if existence.undefined_part is not None:
        part = builder.to_tree(existence.undefined_part)
        reason = Message("integrability.not_real", part=part, variable=variable, point=point)
        builder.add_step(join_sentences(conclusion, reason))
        return
    if is_series and not approach.point.is_infinite:
        index = make_equation(variable, point)
        reason = Message("integrability.infinite_term", total=total, index=index)
        builder.add_step(join_sentences(conclusion, reason))
        return
    growth = _describe_growth("summand" if is_series else function_kind, existence, builder)
    formulas = [] if existence.growth is None else [_round_roots(existence.growth, builder)]
    inputs = list_input_claims(formulas, builder) if existence.depends_on_data else []
    if claim := _build_limit_claim(existence, builder):
        reason = Message("integrability.growth_by_limit", growth=growth, inputs=inputs)
        builder.add_step(join_sentences(conclusion, reason), claim)
        text = join_sentences(Message("integrability.comparison", is_series=is_series))
    else:
        text = join_sentences(
            conclusion,
            Message("integrability.growth_sentence", growth=growth, inputs=inputs),
            Message("integrability.so_comparison", is_series=is_series),
        )
    builder.add_step(text, total, theorem="limit_comparison")
    if conditions := chain_conditions(builder.to_relations(existence.conditions)):
        builder.add_remark(Message("integrability.converges_only_if", conditions=conditions))


def _round_roots(expr: Expr, builder: ScalarBuilder) -> Node:
    """Return the tree of `expr`, with a rounded decimal for each root that has no closed form."""
    if not (roots := find_numeric_roots(expr)):
        return builder.to_tree(expr)
    scope, decimals = builder.scope, dict[Node, Node]()
    for index, (root, value) in enumerate(roots.items()):
        placeholder = Symbol(f"root_{index}")
        scope = scope.declare_symbol(placeholder, Domain(Role.KNOWN, (Bound(S.Zero, False),)))
        expr = expr.xreplace({root: placeholder if value > 0 else -placeholder})
        decimals[make_variable(placeholder.name)] = to_rounded_node(abs(value))
    return substitute_variables(build_display_tree(expr, scope), decimals)


def _describe_growth(function_kind: str, existence: Existence, builder: ScalarBuilder) -> Message:
    """Return a clause such as "As r tends to 0, the kernel behaves like a multiple of 1/r"."""
    assert existence.approach is not None
    variable, point, _ = existence.approach
    constants = {symbol: Symbol(f"c_{k}") for k, symbol in enumerate(existence.path, 1)}
    curves = [
        make_equation(builder.to_tree(symbol), _round_roots(curve.xreplace(constants), builder))
        for symbol, curve in existence.path.items()
    ]
    fixed_values = [
        Message(
            "integrability.fixed_value",
            variable=builder.to_tree(symbol),
            value=to_short_node(
                float(builder.calculator.compute_value(_round_roots(value, builder)) or 0)
            ),
        )
        for symbol, value in ({} if curves else existence.fixed_values).items()
    ]
    growth, order = existence.growth, None
    if growth is not None:
        order = _round_roots(flatten_powers(growth.xreplace(constants)), builder)
    point_tree = _round_roots(point, builder)
    is_rounded = bool(find_numeric_roots(point))
    return Message(
        "integrability.growth",
        behaviour="unknown" if growth is None else "constant" if growth == 1 else "order",
        curves=curves,
        fixed_values=fixed_values,
        variable=builder.to_tree(variable),
        point=Message("integrability.rounded_root", value=point_tree) if is_rounded else point_tree,
        function=Message("integrability.function", kind=function_kind, has_jacobian=bool(curves)),
        order=order,
    )


def _build_limit_claim(existence: Existence, builder: ScalarBuilder) -> Claim | None:
    """Return the limit of the integrand over its growth, if the verifier can confirm it."""
    approach = existence.approach
    if approach is None or (approach.side < 0 and not approach.point.is_infinite):
        return None  # the verifier takes limits from above
    if (comparison := find_comparison_limit(existence, builder)) is None:
        return None
    ratio, limit, variable, point = map(builder.to_tree, (*comparison, *approach[:2]))
    claim = Claim(
        make_equation(LimitNode(ratio, variable, point), limit),
        point=builder.calculator.numbers if existence.depends_on_data else None,
    )
    return claim if builder.decide_claim(claim).verdict is Verdict.HOLDS else None
