"""Closed forms of sums over integers: geometric, exponential, binomial and logarithmic."""

from collections.abc import Iterator

from sympy import Add, Dummy, Expr, Mul, S, Symbol, beta, binomial, exp, expand_func, factorial, log
from sympy.functions.combinatorial.numbers import stirling

from symstat.algebra.functions import SampleSum
from symstat.algebra.inequalities import Inequality
from symstat.algebra.integrals import (
    DIVERGENT_RESULT,
    IntegralResult,
    decompose_kernel,
    expand_polynomial_factors,
    sum_results,
)
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import (
    build_sample_sum,
    compute_derivative,
    factor_if_shorter,
    split_factors,
    to_gamma_powers,
)

MAX_EXPLICIT_TERMS = 12


def compute_sum(
    expr: Expr, x: Symbol, low: Expr, high: Expr, scope: Scope
) -> IntegralResult | None:
    """Return the sum of `expr` over `x` = `low`, ..., `high`, or None if no rule applies."""
    if expr == 0:
        return IntegralResult(S.Zero)
    if (high - low).is_Integer and high - low < MAX_EXPLICIT_TERMS:
        return IntegralResult(
            Add(*(evaluate_term(expr, x, low + k) for k in range(high - low + 1))), rule="listed"
        )
    if len(terms := expand_polynomial_factors(expr, x)) > 1:
        return sum_results(compute_sum(term, x, low, high, scope) for term in terms)
    kernel = decompose_kernel(expr, x)
    if kernel is None or set(kernel.exponent) - {x}:
        return None
    if (factorial_form := _to_factorials(expr, x)) != expr and (
        result := compute_sum(factorial_form, x, low, high, scope)
    ):
        return result
    powers, r, constant = (
        dict(kernel.powers),
        Dummy(),
        kernel.constant * exp(kernel.constant_exponent),
    )
    ratio = Mul(*map(exp, Add.make_args(kernel.exponent.get(x, S.Zero))))
    degree = (
        powers.pop(x) if powers.get(x, S.NegativeOne).is_Integer and powers.get(x, 0) > 0 else 0
    )
    if not powers and ratio == 1 and high is not S.Infinity:
        if degree > 4:
            return None
        value = _sum_powers(high, degree) - _sum_powers(low - 1, degree)
        return IntegralResult(constant * value, rule="powers")
    if ratio == 1 and low == 0 and (result := _sum_beta_binomial(powers, x, degree, high)):
        return result.scale_value(constant)
    if degree > 12 or (result := _sum_power_series(powers, x, r, low, high)) is None:
        return None
    value = result.value
    for _ in range(degree):  # each factor x comes from differentiating r^x
        value = r * compute_derivative(value, r)
    conditions = [
        Inequality(condition.difference.xreplace({r: ratio})) for condition in result.conditions
    ]
    if ratio == 1 and conditions:
        return DIVERGENT_RESULT
    value = constant * factor_if_shorter(value.xreplace({r: ratio}), scope)
    return IntegralResult(
        value,
        tuple(condition for condition in conditions if not condition.is_proved(scope)),
        result.rule,
    )


def evaluate_term(expr: Expr, x: Symbol, value: Expr) -> Expr:
    """Return `expr` at `x` = `value`, with binomials such as `binomial(m, 0)` evaluated."""
    return expr.xreplace({x: value}).replace(binomial, lambda m, k: expand_func(binomial(m, k)))


def _to_factorials(expr: Expr, x: Symbol) -> Expr:
    """Rewrite each `binomial(x, k)` in `expr` as factorials, which may cancel with others."""
    binomials = (part for part in expr.atoms(binomial) if part.args[0] == x)
    return expr.xreplace(
        {b: factorial(x) / factorial(b.args[1]) / factorial(x - b.args[1]) for b in binomials}
    )


def _sum_powers(m: Expr, degree: int) -> Expr:
    first, second = m * (m + 1) / 2, m * (m + 1) * (2 * m + 1) / 6
    return (m, first, second, first**2, second * (6 * first - 1) / 5)[degree]


def _sum_beta_binomial(
    powers: dict[Expr, Expr], x: Symbol, degree: int, m: Expr
) -> IntegralResult | None:
    """Sum `x^degree binomial(m, x) B(a + x, b + m - x)` using falling factorials of `x`."""
    others = [base for base in powers if not (isinstance(base, binomial) and base.args == (m, x))]
    if list(powers.values()) != [1, 1] or len(others) != 1 or not isinstance(others[0], beta):
        return None
    a, b = others[0].args[0] - x, others[0].args[1] + x - m
    if a.has(x) or b.has(x):
        return None
    terms = (
        stirling(degree, k) * Mul(*(m - j for j in range(k))) * beta(a + k, b, evaluate=False)
        for k in range(degree + 1)
    )
    return IntegralResult(Add(*terms), rule="beta-binomial")


def _sum_power_series(
    powers: dict[Expr, Expr], x: Symbol, r: Symbol, low: Expr, high: Expr
) -> IntegralResult | None:
    """Return the sum of `r^x` times the product of `powers`, for `x` from `low` to `high`."""
    converges = (Inequality(1 - r),)
    if not powers:
        if high is S.Infinity:
            return IntegralResult(r**low / (1 - r), converges, "geometric")
        return IntegralResult((r**low - r ** (high + 1)) / (1 - r), rule="geometric")
    if len(powers) > 1:
        return None
    ((base, power),) = powers.items()
    first: Expr = S.Zero
    if isinstance(base, factorial) and power == -1 and not (first := x - base.args[0]).has(x):
        full_sum = IntegralResult(r**first * exp(r), rule="exponential series")
    elif base == x and power == -1:
        first, full_sum = S.One, IntegralResult(-log(1 - r), converges, "logarithmic")
    elif isinstance(base, binomial) and power == 1 and base.args == (high, x):
        full_sum, high = IntegralResult((1 + r) ** high, rule="binomial"), S.Infinity
    elif (
        isinstance(base, binomial)
        and power == 1
        and base.args[1] == x
        and not (base.args[0] - x).has(x)
    ):
        full_sum = IntegralResult((1 - r) ** (x - base.args[0] - 1), converges, "negative binomial")
    else:
        return None
    skipped = low - first
    if high is not S.Infinity or not (skipped.is_Integer and 0 <= skipped < MAX_EXPLICIT_TERMS):
        return None
    head = Add(*(evaluate_term(base**power * r**x, x, first + k) for k in range(skipped)))
    return full_sum._replace(value=full_sum.value - head)


def compute_forward_difference(term: Expr, k: Symbol) -> Iterator[Expr]:
    """Yield the terms of `term(k + 1) - term(k)`, using Gamma(a + 1) = a Gamma(a)."""
    coefficient, part = split_factors(term, {k})
    if isinstance(part, SampleSum):
        yield from (
            coefficient * build_sample_sum(piece, part)
            for piece in compute_forward_difference(part.body, k)
        )
    elif isinstance(part, log) and (powers := to_gamma_powers(part.args[0])):
        for arg, power in powers:
            step = arg.xreplace({k: k + 1}) - arg
            if not (step.is_Integer and abs(step) < 5):
                yield term
                return
            factors = (arg + j for j in range(min(step, 0), max(step, 0)))
            yield from (coefficient * power * (1 if step > 0 else -1) * log(f) for f in factors)
    elif part.is_Add:
        yield from (
            piece
            for inner in part.args
            for piece in compute_forward_difference(coefficient * inner, k)
        )
    elif part == k:
        yield coefficient
    elif part != 1:
        yield from (coefficient * part.xreplace({k: k + 1}), -term)
