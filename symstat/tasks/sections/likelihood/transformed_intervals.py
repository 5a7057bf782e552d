"""The paragraph for a Wald interval that leaves the parameter space, on a log or logit scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sympy import Expr

from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.scope import Scope
from symstat.derivation.builder import DerivationBuilder
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.steps import Row
from symstat.inference.estimation.parameter_ranges import find_bounds
from symstat.syntax.build import (
    decorate_variable,
    make_call,
    make_equation,
    make_product,
    make_quotient,
    make_sum,
)
from symstat.syntax.tree import (
    ONE,
    ZERO,
    Apply,
    Deriv,
    Div,
    Neg,
    Node,
    Pow,
    Sym,
    get_symbol,
    substitute_variables,
)
from symstat.tasks.sections.numbers import build_value_claim
from symstat.verify.claims import Claim


@dataclass(frozen=True)
class WaldInterval:
    """`estimate` ± `quantile` se(`estimate`), for `variable`, which is `function` of the
    parameters in `scope`."""

    variable: Node
    estimate: Node
    quantile: Node
    function: Expr
    scope: Scope


class _Transform(NamedTuple):
    """An increasing map from the range of a variable onto the real line."""

    name: str
    bounds: tuple[Node | None, Node | None]
    forward: Node
    derivative: Div
    build_inverse: Callable[[Node], Node]


def write_transformed_interval(
    interval: WaldInterval, builder: DerivationBuilder, create_symbol: Callable[[], Sym]
) -> None:
    """Write `interval` on a transformed scale, if the data put a limit outside its range."""
    evaluate, variable = builder.calculator.compute_value, interval.variable
    estimate = evaluate(interval.estimate)
    margin = evaluate(make_product([interval.quantile, _build_standard_error(interval.estimate)]))
    if estimate is None or margin is None:
        return
    estimate, margin = float(estimate), float(margin)
    (low, low_value), (high, high_value) = _find_tightest_bounds(interval, builder)
    is_below, is_above = estimate - margin < low_value, estimate + margin > high_value
    if not (is_below or is_above) or not low_value < estimate < high_value:
        return
    transform, eta = _build_transform(interval, low, high), create_symbol()
    builder.register_value(eta, transform.forward)
    value = math.sqrt(estimate) if isinstance(variable, Pow) else estimate
    point = builder.calculator.numbers | {get_symbol(variable).name: value}
    lower, upper = transform.bounds
    violation = Message(
        "wald.limit_outside",
        limit="both" if is_below and is_above else "lower" if is_below else "upper",
        variable=variable,
        domain=Message("wald.domain", lower=lower, upper=upper),
    )
    builder.add_step(
        join_sentences(violation, Message("wald.transformation", scale=transform.name)),
        Row(
            make_equation(eta, transform.forward),
            side_formulas=(
                Claim(make_equation(variable, transform.build_inverse(eta)), point=point),
                Claim(make_equation(Deriv(eta, variable), transform.derivative), point=point),
            ),
        ),
        is_caveat=True,
    )
    _write_limits(interval, transform, decorate_variable(eta, accent="hat"), builder)


def _write_limits(
    interval: WaldInterval, transform: _Transform, eta: Node, builder: DerivationBuilder
) -> None:
    """Write the limits of `interval` through `transform`; `eta` is the transformed estimate."""
    at_estimate, error = {interval.variable: interval.estimate}, _build_standard_error(eta)
    derivative = substitute_variables(transform.derivative, at_estimate)
    assert isinstance(derivative, Div)
    formulas = {
        eta: substitute_variables(transform.forward, at_estimate),
        error: Div(
            make_product([derivative.numerator, _build_standard_error(interval.estimate)]),
            derivative.denominator,
        ),
    }
    for name, formula in formulas.items():
        builder.register_value(name, formula)
    builder.add_step(
        Message("wald.transformed_error"),
        *filter(None, (build_value_claim(pair, builder) for pair in formulas.items())),
        theorem="delta_method",
    )
    margin = make_product([interval.quantile, error])
    limits = (transform.build_inverse(make_sum([eta, term])) for term in (Neg(margin), margin))
    builder.add_step(
        Message("wald.transformed_limits", variable=interval.variable),
        *filter(None, (build_value_claim([limit], builder) for limit in limits)),
    )


def _build_standard_error(estimate: Node) -> Apply:
    return Apply(Sym("se"), (estimate,))


def _find_tightest_bounds(
    interval: WaldInterval, builder: DerivationBuilder
) -> list[tuple[Expr | None, float]]:
    """Return the lower and the upper bound, each with its value; None where there is none."""
    tightest = []
    for bounds, sign in zip(find_bounds(interval.function, interval.scope), (1, -1), strict=True):
        values = (
            (b, builder.calculator.compute_value(build_display_tree(b, interval.scope)))
            for b in bounds
        )
        known: list[tuple[Expr | None, float]] = [(None, -sign * math.inf)]
        known += [(bound, float(value)) for bound, value in values if value is not None]
        tightest.append(max(known, key=lambda pair: sign * pair[1]))
    return tightest


def _build_transform(interval: WaldInterval, start: Expr | None, end: Expr | None) -> _Transform:
    variable = interval.variable
    low, high = (None if b is None else build_display_tree(b, interval.scope) for b in (start, end))
    above, below = _make_difference(variable, low or ZERO), _make_difference(high or ZERO, variable)
    if high is None:
        return _Transform(
            "log",
            (low or ZERO, None),
            make_call("log", above),
            Div(ONE, above),
            lambda eta: make_sum([low or ZERO, make_call("exp", eta)]),
        )
    if low is None:
        return _Transform(
            "log",
            (None, high),
            Neg(make_call("log", below)),
            Div(ONE, below),
            lambda eta: _make_difference(high, make_call("exp", Neg(eta))),
        )
    assert start is not None and end is not None
    width = build_display_tree(end - start, interval.scope)
    return _Transform(
        "logit",
        (low, high),
        make_call("log", Div(above, below)),
        Div(width, make_product([above, below])),
        lambda eta: make_sum(
            [low, make_quotient(width, make_sum([ONE, make_call("exp", Neg(eta))]))]
        ),
    )


def _make_difference(left: Node, right: Node) -> Node:
    if right == ZERO:
        return left
    return make_sum([left, right.body if isinstance(right, Neg) else Neg(right)])
