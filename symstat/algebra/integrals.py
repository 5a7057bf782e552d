"""Definite integrals in closed form, by recognising the kernel of a beta, gamma or normal density.

Nothing is searched for, so the time is bounded, and "no closed form" is a quick answer.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Mul, S, Symbol, beta, exp, expand, gamma, log, sqrt

from symstat.algebra.functions import (
    AbsoluteValue,
    Aggregate,
    DefiniteIntegral,
    IntervalIndicator,
    LowerBeta,
    LowerGamma,
    Phi,
    UpperGamma,
)
from symstat.algebra.inequalities import Inequality
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import compute_weak_sign, is_nonnegative, is_positive
from symstat.algebra.simplify import (
    collect_terms,
    compute_derivative,
    factor_expression,
    factor_if_shorter,
    split_factors,
    split_powers,
)
from symstat.errors import CannotDerive

MAX_EXPANDED_TERMS = 24  # of a polynomial factor, multiplied out


class IntegralResult(NamedTuple):
    """The value of an integral or a sum, which is finite exactly where its `conditions` hold.

    Like `(e^b - 1)/b`, the formula may have a removable singularity.
    """

    value: Expr
    conditions: tuple[Inequality, ...] = ()
    rule: str = ""  # the rule applied, such as "beta"; empty if there were several

    def scale_value(self, factor: Expr) -> IntegralResult:
        return self._replace(value=factor * self.value)


def sum_results(results: Iterable[IntegralResult | None]) -> IntegralResult | None:
    result_list = list(results)
    if None in result_list:
        return None
    conditions = dict.fromkeys(
        condition for result in filter(None, result_list) for condition in result.conditions
    )
    rules = {result.rule for result in filter(None, result_list)}
    value = Add(*(result.value for result in filter(None, result_list)))
    return IntegralResult(value, tuple(conditions), rules.pop() if len(rules) == 1 else "")


def compute_integral(
    expr: Expr, x: Symbol, low: Expr, high: Expr, scope: Scope
) -> IntegralResult | None:
    if expr == 0:
        return IntegralResult(S.Zero)
    if any(part.has(x) for part in expr.atoms(Aggregate, DefiniteIntegral)):
        return None
    if any(indicator.has(x) for indicator in expr.atoms(IntervalIndicator)):
        return _integrate_piecewise(expr, x, low, high, scope)
    try:
        result = _Integrator(x, low, high, scope).integrate_expression(expr, substitutions=1)
    except CannotDerive:
        return None
    return result and result._replace(
        conditions=tuple(n for n in result.conditions if not n.is_proved(scope))
    )


def _integrate_piecewise(
    expr: Expr, x: Symbol, low: Expr, high: Expr, scope: Scope
) -> IntegralResult | None:
    """Integrate `expr` separately between the numeric breakpoints of its indicators."""
    indicators = [indicator for indicator in expr.atoms(IntervalIndicator) if indicator.has(x)]
    breakpoints = {low, high, *(end for indicator in indicators for end in indicator.args[1:3])}
    if any(indicator.args[0] != x for indicator in indicators) or not all(
        end.is_number for end in breakpoints
    ):
        return None
    results = []
    for a, b in pairwise(sorted(end for end in breakpoints if low <= end <= high)):
        states = {
            indicator: S(int(bool(indicator.args[1] <= a and b <= indicator.args[2])))
            for indicator in indicators
        }
        results.append(compute_integral(expr.xreplace(states), x, a, b, scope))
    return sum_results(results)


def expand_polynomial_factors(expr: Expr, x: Symbol) -> list[Expr]:
    """Expand the polynomial factors of `expr`: `(1 + x) e^(-x)` gives `e^(-x)` and `x e^(-x)`. A
    single term means that nothing was expanded."""
    sums = [f for f in Mul.make_args(expr) if f.has(x) and _is_polynomial_power(f)]
    expanded = Add.make_args(expand(Mul(*sums), power_exp=False, power_base=False, log=False))
    rest = Mul(*(f for f in Mul.make_args(expr) if f not in sums))
    return [term * rest for term in expanded] if len(expanded) <= MAX_EXPANDED_TERMS else [expr]


def _is_polynomial_power(factor: Expr) -> bool:
    base, power = factor.as_base_exp()
    return bool(base.is_Add and power.is_Integer and 0 < power < 7)


class KernelForm(NamedTuple):
    """`constant * product of base^power * exp(constant_exponent + sum of coefficient * part)`"""

    constant: Expr
    powers: dict[Expr, Expr]
    exponent: dict[Expr, Expr]
    constant_exponent: Expr


def decompose_kernel(expr: Expr, x: Symbol) -> KernelForm | None:
    constant, varying = split_factors(expr, {x})
    powers, exponent = dict[Expr, Expr](), list[Expr]()
    for factor in Mul.make_args(varying) if varying != 1 else ():
        base, power = factor.as_base_exp()
        if base.has(x) and power.has(x):
            return None
        if base.has(x):
            powers[base] = powers.get(base, S.Zero) + power
        else:
            for multiple, part in (split_factors(term, {x}) for term in Add.make_args(power)):
                pieces = Add.make_args(expand(part, log=False, power_base=False))
                exponent += [multiple * log(base) * piece for piece in pieces]
    parts = collect_terms(exponent, {x})
    constant_exponent = parts.pop(S.One, S.Zero)
    return KernelForm(
        constant, {base: p for base, p in powers.items() if p != 0}, parts, constant_exponent
    )


def _make_gamma(a: Expr) -> Expr:
    return gamma(a, evaluate=bool(a.is_Rational and 0 < a < 12))


def _make_upper_gamma(a: Expr, x: Expr) -> Expr:
    """Return `UpperGamma(a, x)`, in elementary form if `a` is a small positive integer."""
    if a.is_Integer and 0 < a < 5:
        return exp(-x) * Add(*(gamma(a) / gamma(j + 1) * x**j for j in range(a)))
    return UpperGamma(a, x)


def _make_beta(a: Expr, b: Expr) -> Expr:
    is_small = a.is_Rational and b.is_Rational and min(a, b) > 0 and a + b < 12
    return (
        _make_gamma(a) * _make_gamma(b) / _make_gamma(a + b)
        if is_small
        else beta(a, b, evaluate=False)
    )


@dataclass(frozen=True)
class _Integrator:
    x: Symbol
    low: Expr
    high: Expr
    outer_scope: Scope

    @property
    def scope(self) -> Scope:
        lowers, uppers = (
            () if end in INFINITIES else (Bound(end, False),) for end in (self.low, self.high)
        )
        return self.outer_scope.declare_symbol(
            self.x, Domain(Role.PARAMETER, lowers, uppers), last=True
        )

    def integrate_expression(self, expr: Expr, substitutions: int) -> IntegralResult | None:
        x, expr = self.x, split_powers(expr, self.scope)
        if absolute_values := [part for part in expr.atoms(AbsoluteValue) if part.has(x)]:
            return self.integrate_absolute_value(expr, absolute_values[0], substitutions)
        if kernel := decompose_kernel(expr, x):
            rules = (
                self.integrate_power,
                self.integrate_beta,
                self.integrate_beta_prime,
                self.integrate_gamma,
                self.integrate_by_parts,
                self.integrate_wald,
            )
            for rule in rules:
                if result := rule(kernel.powers, kernel.exponent):
                    result = result._replace(
                        rule=result.rule or rule.__name__.removeprefix("integrate_")
                    )
                    return result.scale_value(kernel.constant * exp(kernel.constant_exponent))
            if result := self.integrate_normal(*kernel[1:]):
                return result.scale_value(kernel.constant)._replace(rule="normal")
        if len(terms := expand_polynomial_factors(expr, x)) > 1:
            return sum_results(self.integrate_expression(term, substitutions) for term in terms)
        if not substitutions:
            return None
        if {self.low, self.high} == set(INFINITIES) and not expr.has(exp):
            half = replace(self, low=S.Zero)
            return sum_results(
                half.integrate_expression(expr.xreplace({x: side * x}), 0) for side in (1, -1)
            )
        if any(part.has(x) for part in expr.atoms(log)) and is_nonnegative(
            self.low, self.outer_scope
        ):
            low, high = (-S.Infinity if end == 0 else log(end) for end in (self.low, self.high))
            changed = expr.xreplace({log(x): x, x: exp(x)}) * exp(x)
        else:
            low, high = exp(self.low), exp(self.high)
            changed = expr.xreplace({x: log(x)}).replace(exp, self.extract_power) / x
        return replace(self, low=low, high=high).integrate_expression(changed, 0)

    def extract_power(self, exponent: Expr) -> Expr:
        parts = collect_terms(Add.make_args(expand(exponent, log=False)), {self.x})
        power = parts.pop(log(self.x), S.Zero)
        return self.x**power * exp(Add(*(c * part for part, c in parts.items())))

    def integrate_absolute_value(
        self, expr: Expr, absolute_value: Expr, substitutions: int
    ) -> IntegralResult | None:
        """Integrate `expr` on each side of the root of `absolute_value`."""
        if (line := self.match_linear(inside := absolute_value.args[0])) is None:
            return None
        root, sign = line[0], compute_weak_sign(line[1], self.outer_scope)
        if known := compute_weak_sign(inside, self.scope):
            return self.integrate_expression(
                expr.xreplace({absolute_value: known * inside}), substitutions
            )
        if not sign or not all(
            end in INFINITIES or is_nonnegative(side * (end - root), self.outer_scope)
            for side, end in ((-1, self.low), (1, self.high))
        ):
            return None
        # Each half is measured from the root, so that both are integrals over positive values.
        return sum_results(
            replace(
                self, low=S.Zero, high=S.Infinity if end in INFINITIES else side * (end - root)
            ).integrate_expression(
                expr.xreplace({absolute_value: sign * side * inside}).xreplace(
                    {self.x: root + side * self.x}
                ),
                substitutions,
            )
            for side, end in ((-1, self.low), (1, self.high))
        )

    def match_linear(self, base: Expr) -> tuple[Expr, Expr] | None:
        """Return (root, slope) if `base` is `slope (x - root)`, or else None."""
        slope = compute_derivative(base, self.x)
        if slope.has(self.x) or slope == 0:
            return None
        return factor_if_shorter(-base.xreplace({self.x: S.Zero}) / slope, self.outer_scope), slope

    def evaluate_endpoint(self, base: Expr, end: Expr) -> Expr:
        """Return the positive linear function `base` at the endpoint `end`."""
        return (
            S.Infinity
            if end in INFINITIES
            else factor_if_shorter(base.xreplace({self.x: end}), self.outer_scope)
        )

    def integrate_power(
        self, powers: dict[Expr, Expr], exponent: dict[Expr, Expr]
    ) -> IntegralResult | None:
        if exponent or len(powers) > 1:
            return None
        if not powers:
            is_finite = self.low not in INFINITIES and self.high not in INFINITIES
            return IntegralResult(self.high - self.low) if is_finite else DIVERGENT_RESULT
        ((base, power),) = powers.items()
        if (line := self.match_linear(base)) is None:
            return None
        contains_root = all(
            end in INFINITIES or is_positive(side * (end - line[0]), self.outer_scope)
            for side, end in ((-1, self.low), (1, self.high))
        )
        if contains_root and power.is_Integer and power < 0:
            return DIVERGENT_RESULT
        ends, new_power = (
            [self.evaluate_endpoint(base, end) for end in (self.low, self.high)],
            power + 1,
        )
        conditions = [
            Inequality(new_power if end == 0 else -new_power)
            for end in ends
            if end in (0, S.Infinity)
        ]
        if new_power == 0:
            return (
                DIVERGENT_RESULT if conditions else IntegralResult(log(ends[1] / ends[0]) / line[1])
            )

        low, high = (S.Zero if end in (0, S.Infinity) else end**new_power for end in ends)

        return IntegralResult((high - low) / (new_power * line[1]), tuple(conditions))

    def integrate_beta(
        self, powers: dict[Expr, Expr], exponent: dict[Expr, Expr]
    ) -> IntegralResult | None:
        """Integrate powers of one increasing and one decreasing linear factor."""
        lines = {base: line for base in powers if (line := self.match_linear(base))}
        slopes = {
            compute_weak_sign(slope, self.outer_scope): base for base, (_, slope) in lines.items()
        }
        if exponent or len(powers) != 2 or set(slopes) != {1, -1}:
            return None
        (left, up), (right, down) = lines[slopes[1]], lines[slopes[-1]]
        a, b, width = powers[slopes[1]] + 1, powers[slopes[-1]] + 1, right - left
        start, stop = (
            factor_if_shorter((end - left) / width, self.outer_scope)
            for end in (self.low, self.high)
        )
        conditions = [Inequality(a)] if start == 0 else []
        conditions += [Inequality(b)] if stop == 1 else []
        if (start, stop) == (0, 1):
            value = _make_beta(a, b)
        elif start == 0 or stop == 1:
            value = LowerBeta(a, b, stop) if start == 0 else LowerBeta(b, a, 1 - start)
        elif Inequality(a).is_proved(self.outer_scope):
            value = LowerBeta(a, b, stop) - LowerBeta(a, b, start)
        else:
            return None
        return IntegralResult(
            up ** (a - 1) * (-down) ** (b - 1) * width ** (a + b - 1) * value, tuple(conditions)
        )

    def integrate_beta_prime(
        self, powers: dict[Expr, Expr], exponent: dict[Expr, Expr]
    ) -> IntegralResult | None:
        """Integrate `x^p (s + c x^k)^q` over x > 0, or `(s + c (x - m)^2)^q` over the reals."""
        x, sums = self.x, [base for base in powers if base != self.x]
        if exponent or len(sums) != 1 or self.high is not S.Infinity:
            return None
        parts = collect_terms(Add.make_args(expand(sums[0], power_base=False)), {x})
        constant, copies, q = parts.pop(S.One, S.Zero), 1, powers[sums[0]]
        if self.low in INFINITIES and x not in powers and set(parts) - {x} == {x**2}:
            constant, copies = constant - parts.pop(x, 0) ** 2 / (4 * parts[x**2]), 2
        elif self.low != 0 or len(parts) != 1:
            return None
        ((part, c),) = parts.items()
        if part.as_base_exp()[0] != x or not (
            direction := compute_weak_sign(k := part.as_base_exp()[1], self.outer_scope)
        ):
            return None
        a, constant = (powers.get(x, S.Zero) + 1) / k, factor_if_shorter(constant, self.outer_scope)
        value = copies * constant ** (q + a) * c**-a * _make_beta(a, -q - a) / (direction * k)
        return IntegralResult(value, tuple(map(Inequality, (a, -q - a, constant, c))))

    def integrate_gamma(
        self, powers: dict[Expr, Expr], exponent: dict[Expr, Expr]
    ) -> IntegralResult | None:
        """Integrate `x^p exp(-b x^k)`; if k = 1, x may be shifted."""
        x = self.x
        if len(exponent) != 1 or len(powers) > 1:
            return None
        ((part, rate),) = exponent.items()
        (base, k), b = part.as_base_exp(), factor_if_shorter(-rate, self.outer_scope)
        if base != x or not (direction := compute_weak_sign(k, self.outer_scope)):
            return None
        if k == 1 and not powers:
            low, high = (
                S.Zero if e in INFINITIES else exp(rate * e) for e in (self.low, self.high)
            )
            conditions = [
                Inequality(b * s) for s, e in ((-1, self.low), (1, self.high)) if e in INFINITIES
            ]
            return IntegralResult((low - high) / b, tuple(conditions), "exponential")
        (base, p), scale = next(iter(powers.items()), (x, S.Zero)), S.One
        ends = [self.evaluate_endpoint(base, end) for end in (self.low, self.high)]
        if base != x:
            line = self.match_linear(base)
            if k != 1 or line is None or compute_weak_sign(line[1], self.outer_scope) <= 0:
                return None
            scale, b = exp(-b * line[0]) / line[1], b / line[1]
        if self.low in INFINITIES or not is_nonnegative(ends[0], self.outer_scope):
            return None
        a = (p + 1) / k
        first, last = (
            S.Zero
            if (e, direction) in ((0, 1), (S.Infinity, -1))
            else S.Infinity
            if e in (0, S.Infinity)
            else b * e**k
            for e in ends[::direction]
        )
        if last is S.Infinity:
            value = _make_gamma(a) if first == 0 else _make_upper_gamma(a, first)
        else:
            value = _make_upper_gamma(a, first) - _make_upper_gamma(a, last)
            value = LowerGamma(a, last) if first == 0 and value.has(UpperGamma) else value
        if last is not S.Infinity and not is_positive(b, self.outer_scope):
            return None
        conditions = [Inequality(b), Inequality(a)] if first == 0 else [Inequality(b)]
        return IntegralResult(scale * value * b**-a / (direction * k), tuple(conditions))

    def integrate_by_parts(
        self, powers: dict[Expr, Expr], exponent: dict[Expr, Expr]
    ) -> IntegralResult | None:
        """Integrate `x^p e^(b x)` between finite limits, for a small integer p and any b."""
        x, p = self.x, powers.get(self.x, S.Zero)
        if set(exponent) != {x} or set(powers) != {x} or not (p.is_Integer and 0 < p < 5):
            return None
        if self.low in INFINITIES or self.high in INFINITIES:
            return None
        b = exponent[x]
        terms = (gamma(p + 1) / gamma(p - j + 1) * x ** (p - j) / (-b) ** j for j in range(p + 1))
        primitive = exp(b * x) * Add(*terms) / b
        return IntegralResult(
            primitive.xreplace({x: self.high}) - primitive.xreplace({x: self.low})
        )

    def integrate_wald(
        self, powers: dict[Expr, Expr], exponent: dict[Expr, Expr]
    ) -> IntegralResult | None:
        """Integrate `x^p exp(-a x - b/x)` for a half-integer p, as in an inverse Gaussian density.
        Each step up from p = -3/2 is a derivative in a, and each step down one in b."""
        x, steps = self.x, powers.get(self.x, S.Zero) + S(3) / 2
        if set(exponent) != {x, 1 / x} or set(powers) != {x} or not steps.is_Integer:
            return None
        if (self.low, self.high) != (0, S.Infinity) or abs(steps) > 4:
            return None
        a, b = Dummy(), Dummy()
        value = sqrt(S.Pi) / sqrt(b) * exp(-2 * sqrt(a) * sqrt(b))
        for _ in range(abs(steps)):
            value = -compute_derivative(value, a if steps > 0 else b)
        rates = {
            a: factor_expression(-exponent[x], self.outer_scope),
            b: factor_expression(-exponent[1 / x], self.outer_scope),
        }
        return IntegralResult(value.xreplace(rates), tuple(map(Inequality, rates.values())))

    def integrate_normal(
        self, powers: dict[Expr, Expr], exponent: dict[Expr, Expr], c: Expr
    ) -> IntegralResult | None:
        """Integrate `x^p exp(-a x^2/2 + b x + c)` by parts, for an integer p."""
        x, p = self.x, powers.get(self.x, S.Zero)
        if set(exponent) - {x} != {x**2} or set(powers) - {x} or not (p.is_Integer and 0 <= p < 7):
            return None
        a, b = (
            factor_expression(c, self.outer_scope)
            for c in (-2 * exponent[x**2], exponent.get(x, S.Zero))
        )
        if {self.low, self.high}.isdisjoint(INFINITIES) and not is_positive(a, self.outer_scope):
            return None
        low, high = (
            Phi(e if e in INFINITIES else (e - b / a) * sqrt(a)) for e in (self.low, self.high)
        )
        inside = Phi(-low.args[0]) if high == 1 and isinstance(low, Phi) else high - low
        moments = [
            S.Zero,
            sqrt(2 * S.Pi / a)
            * exp(factor_expression(c + b**2 / (2 * a), self.outer_scope))
            * inside,
        ]
        for j in range(p):
            low, high = (
                S.Zero
                if e in INFINITIES
                else e**j * exp(factor_expression(c + b * e - a * e**2 / 2, self.outer_scope))
                for e in (self.low, self.high)
            )
            moments.append((b * moments[-1] + j * moments[-2] + low - high) / a)
        return IntegralResult(moments[-1], (Inequality(a),))


DIVERGENT_RESULT = IntegralResult(S.Infinity, (Inequality(S.Zero),))
