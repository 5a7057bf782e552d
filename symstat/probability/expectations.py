"""Closed-form expectations of a function of one observation, with intermediate terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Mul, Pow, S, Symbol, exp, expand, expand_mul, log
from sympy.functions.combinatorial.numbers import stirling

from symstat.algebra.asymptotics import combine_convergence
from symstat.algebra.conversion import to_sympy
from symstat.algebra.display_forms import evaluate_special_values, simplify_for_display
from symstat.algebra.functions import (
    AbsoluteValue,
    DefiniteIntegral,
    DefiniteSum,
    EqualityIndicator,
    IntervalIndicator,
    LowerBeta,
    LowerGamma,
    UpperGamma,
)
from symstat.algebra.inequalities import (
    Inequality,
    assume_inequality,
    drop_signed_factors,
    make_inequality,
)
from symstat.algebra.integrals import (
    IntegralResult,
    compute_integral,
    decompose_kernel,
    expand_polynomial_factors,
    sum_results,
)
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import compute_signs, compute_weak_sign
from symstat.algebra.simplify import (
    collect_terms,
    compute_derivative,
    factor_expression,
    factor_if_shorter,
    has_minus,
    split_factors,
    split_powers,
)
from symstat.algebra.sums import compute_sum
from symstat.distributions.distribution import Distribution, Piece
from symstat.distributions.expectation import get_inclusive_limits, get_pieces
from symstat.errors import CannotDerive
from symstat.model.model import Model
from symstat.probability.existence import decide_absolute_convergence
from symstat.probability.substitution import Substitution, declare_interval, find_standardization
from symstat.syntax.tree import Call, Node, get_symbol, make_variable

MAX_DERIVATIVES = 4  # under the integral sign


def get_variable(distribution: Distribution, model: Model) -> Symbol:
    return model.to_sympy(distribution.variables[0])


def get_piece_limits(piece: Piece, distribution: Distribution, model: Model) -> tuple[Expr, Expr]:
    low, high = map(model.to_sympy, get_inclusive_limits(piece, distribution))
    return low, high


def integrate_density(
    distribution: Distribution, model: Model, weight: Expr = S.One
) -> IntegralResult | None:
    """Return the integral or sum of `weight` times the density of `distribution`."""
    x, method = (
        get_variable(distribution, model),
        compute_sum if distribution.discrete else compute_integral,
    )
    return sum_results(
        method(
            weight * model.to_sympy(piece.formula),
            x,
            *get_piece_limits(piece, distribution, model),
            model.scope,
        )
        for piece in get_pieces(distribution)
    )


def build_interior_scope(scope: Scope) -> Scope:
    """Return `scope` with open ranges for continuous parameters, as densities require."""
    inner = [p for p in scope.find_by_role(Role.PARAMETER) if not scope[p].integer]
    return Scope(scope.domains | {p: scope[p].to_interior() for p in inner})


class IntegralTerm(NamedTuple):
    """`constant` times the sum or integral of `kernel`, which evaluates to `result`."""

    constant: Expr
    kernel: Expr
    x: Symbol
    low: Expr
    high: Expr
    is_discrete: bool
    result: IntegralResult | None = None

    @property
    def unevaluated(self) -> Expr:
        return (DefiniteSum if self.is_discrete else DefiniteIntegral)(
            self.kernel, self.x, self.low, self.high
        )

    @property
    def value(self) -> Expr:
        return self.constant * (self.unevaluated if self.result is None else self.result.value)


@dataclass(frozen=True)
class Expectation:
    """An expectation that is finite under `conditions`. `value` may contain an integral."""

    value: Expr
    conditions: tuple[Inequality, ...] = ()
    terms: tuple[IntegralTerm, ...] = ()
    substitution: Substitution | None = None
    is_divergent: bool = False  # for every value of the parameters
    conditions_are_necessary: bool = True  # whether it diverges where `conditions` fail
    is_decided: bool = True  # whether it is proved finite under `conditions`

    @property
    def is_closed(self) -> bool:
        return not self.value.has(DefiniteIntegral)

    def require_decided(self, subject: str) -> None:
        """Raise `CannotDerive` unless the existence of `subject`, this mean, is decided."""
        if not self.is_decided:
            hint = "State a narrower range for the parameters, as in 'theta > 2'."
            raise CannotDerive(f"symstat cannot tell whether {subject} is finite.", hint=hint)


@dataclass(frozen=True)
class RandomVariable:
    """A random variable; `outer_scope` declares the symbols in its `distribution`."""

    distribution: Distribution
    outer_scope: Scope

    def to_sympy(self, node: Node) -> Expr:
        return to_sympy(node, self.outer_scope.squared_names)

    @cached_property
    def variables(self) -> list[Symbol]:
        return list(map(self.to_sympy, self.distribution.variables))

    @property
    def symbol(self) -> Symbol:
        return self.variables[0]

    @cached_property
    def dummy(self) -> Symbol:
        """Return an unused symbol for a change of variable."""
        used_letters = {
            get_symbol(make_variable(s.name)).base.lower()
            for s in (*self.outer_scope.domains, self.symbol)
        }
        return Symbol(next((letter for letter in "zuvwy" if letter not in used_letters), "zeta"))

    @cached_property
    def endpoints(self) -> tuple[Expr, Expr]:
        piece = Piece(self.distribution.density, self.distribution.support[0])
        low, high = map(self.to_sympy, get_inclusive_limits(piece, self.distribution))
        return low, high

    @cached_property
    def scope(self) -> Scope:
        if self.symbol in self.outer_scope.domains and self.distribution.trials is not None:
            return self.outer_scope
        discrete = self.distribution.discrete
        lowers, uppers = (
            () if end in INFINITIES else (Bound(end, discrete),) for end in self.endpoints
        )
        return self.outer_scope.declare_symbol(
            self.symbol, Domain(Role.DATA, lowers, uppers), last=True
        )

    @cached_property
    def density(self) -> Expr:
        return self.to_sympy(self.distribution.density)

    @cached_property
    def substitution(self) -> Substitution | None:
        distribution = self.distribution
        if distribution.discrete or distribution.components or len(distribution.pieces) > 1:
            return None
        return find_standardization(
            self.density, self.symbol, self.dummy, *self.endpoints, self.outer_scope
        )

    @cached_property
    def _mean_cache(self) -> dict[Expr, Expectation]:
        return {}

    def compute_mean(self, function: Expr) -> Expectation:
        """Return the cached expectation of `function` of this variable."""
        if function not in self._mean_cache:
            self._mean_cache[function] = self._derive_mean(function)
        return self._mean_cache[function]

    def _derive_mean(self, function: Expr) -> Expectation:
        distribution = self.distribution
        if not function.has(*self.variables):
            return Expectation(function)
        if distribution.trials is not None:
            return Expectation(
                simplify_for_display(self._compute_multinomial_mean(function), self.outer_scope)
            )
        if distribution.choices:
            pairs = zip(
                map(self.to_sympy, distribution.choices), distribution.probabilities, strict=True
            )
            terms = (
                _evaluate_equalities(function.xreplace({self.symbol: v})) * self.to_sympy(p)
                for v, p in pairs
            )
            return self._build_expectation(Add(*terms), (), ())
        if not distribution.discrete and not self.is_regular(function):
            return self._decide_existence(function, self._build_unevaluated_mean(function))
        substitutions = (
            [self.substitution] if self.substitution and not function.has(IntervalIndicator) else []
        )
        attempts = [
            self._integrate_terms(list(self._build_substituted_terms(function, c)), c)
            for c in substitutions
        ]
        if not any(attempt.is_closed for attempt in attempts):
            attempts.append(self._integrate_terms(list(self._build_terms(function)), None))
        best = min(attempts, key=lambda attempt: not attempt.is_closed)
        # Terms of opposite signs may each have an infinite total, and their sum a finite one.
        if (
            best.is_divergent
            and len(best.terms)
            + len(expand_polynomial_factors(function * self.density, self.symbol))
            > 2
        ):
            return self._decide_existence(function, self._build_unevaluated_mean(function))
        return best if best.is_closed else self._decide_existence(function, best)

    def _build_unevaluated_mean(self, function: Expr) -> Expectation:
        parts = tuple(self._build_terms(function))
        return Expectation(Add(*(part.value for part in parts)), terms=parts)

    def _decide_existence(self, function: Expr, mean: Expectation) -> Expectation:
        """Return `mean` with the convergence result for the endpoints and poles of its terms."""
        result = combine_convergence(
            [
                decide_absolute_convergence(
                    p.kernel, p.x, p.low, p.high, p.is_discrete, self.outer_scope
                )
                for p in self._build_terms(function)
            ]
        )
        if result.verdict is False:
            return replace(mean, value=S.Infinity, is_divergent=True)
        conditions = [
            drop_signed_factors(condition, self.outer_scope) for condition in result.conditions
        ]
        return replace(
            mean,
            conditions=reduce_conditions([*mean.conditions, *conditions], self.outer_scope)[1],
            conditions_are_necessary=result.conditions_are_necessary
            and set(mean.conditions) <= set(conditions),
            is_decided=result.verdict is not None,
        )

    def _build_substituted_terms(
        self, function: Expr, substitution: Substitution
    ) -> Iterator[IntegralTerm]:
        density, inner = (
            substitution.transform_density(self.density),
            substitution.transform_expression(function),
        )
        z, scope = substitution.new_variable, substitution.scope
        polynomials = (
            form for form in (inner, factor_expression(inner, scope)) if form.is_polynomial(z)
        )
        polynomial = next(polynomials, None)
        terms = (
            expand_polynomial_factors(inner, z)
            if polynomial is None
            else Add.make_args(expand(polynomial))
        )
        for part, multiple in collect_terms(terms, {z}).items():
            body = factor_if_shorter(multiple, scope) * part * density
            yield _build_integral_term(body, z, substitution.low, substitution.high, False, scope)

    def _build_terms(self, function: Expr) -> Iterator[IntegralTerm]:
        distribution = self.distribution
        for weight, component in distribution.components:
            parts = RandomVariable(component, self.outer_scope)._build_terms(function)
            yield from (p._replace(constant=self.to_sympy(weight) * p.constant) for p in parts)
        piece_indicators = {
            p: self.to_sympy(Call("indicator", (p.range,)))
            for p in distribution.pieces[1:] and distribution.pieces
        }
        for piece in () if distribution.components else get_pieces(distribution):
            low, high = map(self.to_sympy, get_inclusive_limits(piece, distribution))
            piece_function = function.xreplace(
                {indicator: S(int(p == piece)) for p, indicator in piece_indicators.items()}
            )
            piece_function, low, high = self._restrict_to_indicators(piece_function, low, high)
            scope = (
                self.scope
                if distribution.discrete
                else declare_interval(self.symbol, low, high, self.outer_scope)
            )
            yield _build_integral_term(
                piece_function * self.to_sympy(piece.formula),
                self.symbol,
                low,
                high,
                distribution.discrete,
                scope,
            )

    def _restrict_to_indicators(
        self, function: Expr, low: Expr, high: Expr
    ) -> tuple[Expr, Expr, Expr]:
        """Move indicator factors of `function` into `low` and `high`, if provably in range."""
        step = int(self.distribution.discrete)
        for factor in Mul.make_args(function):
            indicator, power = factor.as_base_exp()
            if not (
                isinstance(indicator, EqualityIndicator | IntervalIndicator)
                and indicator.args[0] == self.symbol
                and power.is_positive
            ):
                continue
            if isinstance(indicator, EqualityIndicator):
                start = stop = indicator.args[1]
            else:
                _, first, last, has_first, has_last = indicator.args
                start = low if first in INFINITIES else first + step * (1 - has_first)
                stop = high if last in INFINITIES else last - step * (1 - has_last)
            pairs = ((low, start), (start, stop), (stop, high))
            is_inside = all(
                a == b or make_inequality(a, "<=", b).is_proved(self.outer_scope) for a, b in pairs
            )
            has_integer_limits = all(end in (low, high) or end.is_Integer for end in (start, stop))
            if is_inside and (has_integer_limits if step else start != stop):
                function, low, high = function / factor, start, stop
        return function, low, high

    def is_regular(self, function: Expr) -> bool:
        """Return whether `function` provably has no pole in the support; `|u|/u` has none."""
        if absolute_values := function.atoms(AbsoluteValue):
            function = factor_expression(
                function.xreplace({c: c.args[0] for c in absolute_values}), self.scope
            )
        poles = [part.base for part in function.atoms(Pow) if has_minus(part.exp)]
        poles += [part.args[0] for part in function.atoms(log)]
        return not any(
            pole.has(self.symbol) and 0 in compute_signs(pole, self.scope) for pole in poles
        )

    def _integrate_terms(
        self, parts: Sequence[IntegralTerm], substitution: Substitution | None
    ) -> Expectation:
        parts = [
            p._replace(result=_integrate_term(p, self.outer_scope, MAX_DERIVATIVES)) for p in parts
        ]
        conditions = [
            condition for part in parts if part.result for condition in part.result.conditions
        ]
        result = self._build_expectation(Add(*(part.value for part in parts)), conditions, parts)
        if self.distribution.components and not result.is_divergent:  # keep the weighted sum
            result = replace(
                result,
                value=Add(*(simplify_for_display(part.value, self.outer_scope) for part in parts)),
            )
        terms = (
            expand_polynomial_factors(self.density, self.symbol)
            if not self.distribution.components
            else []
        )
        is_sharp = all(compute_weak_sign(term, self.scope) > 0 for term in terms) or len(terms) == 1
        return replace(result, substitution=substitution, conditions_are_necessary=is_sharp)

    def _build_expectation(
        self, value: Expr, conditions: Sequence[Inequality], parts: Sequence[IntegralTerm]
    ) -> Expectation:
        kept = tuple(
            dict.fromkeys(
                drop_signed_factors(n, self.outer_scope)
                for n in conditions
                if not n.is_proved(self.outer_scope)
            )
        )
        if any(condition.is_refuted(self.outer_scope) for condition in kept) or value.has(
            S.ComplexInfinity, S.NaN
        ):
            return Expectation(S.Infinity, kept, tuple(parts), is_divergent=True)
        scope, kept = reduce_conditions(kept, self.outer_scope)
        return Expectation(simplify_for_display(value, scope), kept, tuple(parts))

    def _compute_multinomial_mean(self, function: Expr) -> Expr:
        """Return the mean of `function`, from the factorial moments n (n - 1) ... p^j q^k ..."""
        counts, distribution = self.variables, self.distribution
        assert distribution.trials is not None
        if not function.is_polynomial(*counts):
            raise CannotDerive("symstat finds the mean only of a polynomial in multinomial counts.")
        marker, summands = Dummy(), []
        for part, coefficient in collect_terms(
            Add.make_args(expand(function)), set(counts)
        ).items():
            powers, term = part.as_powers_dict(), coefficient
            for count, cell in zip(
                counts, map(self.to_sympy, distribution.probabilities), strict=True
            ):
                k = int(powers.get(count, 0))
                term *= Add(*(stirling(k, j) * (cell * marker) ** j for j in range(k + 1)))
            for power, multiple in collect_terms(Add.make_args(expand(term)), {marker}).items():
                offsets = range(0 if power == 1 else power.as_base_exp()[1])
                summands.append(
                    multiple * Mul(*(self.to_sympy(distribution.trials) - j for j in offsets))
                )
        return Add(*summands)


def reduce_conditions(
    conditions: Sequence[Inequality], scope: Scope
) -> tuple[Scope, tuple[Inequality, ...]]:
    """Return `scope` assuming `conditions`, and those that the others do not imply."""
    kept = list(dict.fromkeys(conditions))
    for condition in list(kept):
        if condition.is_proved(
            reduce(assume_inequality, (other for other in kept if other != condition), scope)
        ):
            kept.remove(condition)
    return reduce(assume_inequality, kept, scope), tuple(kept)


def _evaluate_equalities(expr: Expr) -> Expr:
    return expr.replace(EqualityIndicator, lambda a, b: S(int(a == b)))


def _build_integral_term(
    body: Expr, x: Symbol, low: Expr, high: Expr, discrete: bool, scope: Scope
) -> IntegralTerm:
    """Return the integral term of `body`, with its constant extracted and powers collected."""
    body = split_powers(body, scope)
    decomposition = decompose_kernel(body, x)
    if decomposition is None or any(part.has(x**2) for part in decomposition.exponent):
        constant, kernel = split_factors(body, {x})
        return IntegralTerm(constant, kernel, x, low, high, discrete)
    powers, exponent = dict(decomposition.powers), {}
    for part, c in decomposition.exponent.items():
        if isinstance(part, log):  # e^(t log b) is b^t
            powers[part.args[0]] = powers.get(part.args[0], S.Zero) + c
        else:
            exponent[part] = factor_if_shorter(c, scope)
    kernel = Mul(*(base ** expand_mul(power) for base, power in powers.items()))
    if discrete and x in exponent:
        kernel *= Pow(_split_exponential(exponent.pop(x)), x, evaluate=False)
    kernel *= exp(Add(*(c * part for part, c in exponent.items())))
    return IntegralTerm(
        decomposition.constant * _split_exponential(decomposition.constant_exponent),
        kernel,
        x,
        low,
        high,
        discrete,
    )


def _split_exponential(exponent: Expr) -> Expr:
    """Return exp(`exponent`) as a product: `e^(n log q + t)` becomes `q^n e^t`."""
    factors = []
    for term in Add.make_args(expand_mul(exponent)):
        logs = [factor for factor in Mul.make_args(term) if isinstance(factor, log)]
        factors.append(logs[0].args[0] ** (term / logs[0]) if len(logs) == 1 else exp(term))
    return Mul(*factors)


def _integrate_term(part: IntegralTerm, scope: Scope, depth: int) -> IntegralResult | None:
    kernel, x, method = part.kernel, part.x, compute_sum if part.is_discrete else compute_integral
    if any(indicator.has(x) for indicator in kernel.atoms(IntervalIndicator, EqualityIndicator)):
        return None
    inner = declare_interval(x, part.low, part.high, scope)
    result = method(kernel, x, part.low, part.high, scope)
    if result is None and kernel.has(Add) and (form := factor_expression(kernel, inner)) != kernel:
        result = method(form, x, part.low, part.high, scope)
    is_incomplete = result is not None and result.value.has(LowerBeta, LowerGamma, UpperGamma)
    if (result is not None and not is_incomplete) or part.is_discrete or not depth:
        return result
    if len(terms := expand_polynomial_factors(kernel, x)) > 1:
        return (
            sum_results(_integrate_term(part._replace(kernel=t), scope, depth) for t in terms)
            or result
        )
    return (
        result
        or _integrate_by_differentiation(part, scope, depth)
        or _integrate_by_shifting(part, scope)
    )


def _integrate_by_shifting(part: IntegralTerm, scope: Scope) -> IntegralResult | None:
    """Integrate a kernel `x^p (a + b x)^q`, for a small integer p, by u = a + b x."""
    x, bracket = part.x, Dummy()
    decomposition = decompose_kernel(
        factor_expression(part.kernel, declare_interval(x, part.low, part.high, scope)), x
    )
    if (
        decomposition is None
        or decomposition.exponent
        or len(decomposition.powers) != 2
        or {part.low, part.high} & {*INFINITIES}
    ):
        return None
    p, base = (
        decomposition.powers.get(x, S.Zero),
        next(base for base in decomposition.powers if base != x),
    )
    if not (p.is_Integer and 0 < p < 5 and base.is_polynomial(x)) or (
        derivative := compute_derivative(base, x)
    ).has(x):
        return None
    line = (bracket - base.xreplace({x: S.Zero})) / derivative
    terms = (
        term * bracket ** decomposition.powers[base] for term in Add.make_args(expand(line**p))
    )
    result = sum_results(
        compute_integral(t.xreplace({bracket: base}), x, part.low, part.high, scope) for t in terms
    )
    return result and result.scale_value(
        decomposition.constant * exp(decomposition.constant_exponent)
    )._replace(rule="")


def _integrate_by_differentiation(
    part: IntegralTerm, scope: Scope, depth: int
) -> IntegralResult | None:
    """Integrate `part` by differentiation under the integral sign.

    `log(b)^k` is the k-th derivative of `b^s` at s = 0, and `x^k` is that of `e^(s x)`.
    """
    x, s = part.x, Symbol(f"?s{depth}")
    for factor in Mul.make_args(part.kernel):
        base, k = factor.as_base_exp()
        is_line = base == x and part.low in INFINITIES
        if not (k.is_Integer and 0 < k <= depth and (is_line or isinstance(base, log))):
            continue
        raised = part.kernel / factor * (exp(s * x) if is_line else base.args[0] ** s)
        extended_scope = scope.declare_symbol(s, Domain(Role.KNOWN))
        result = _integrate_term(part._replace(kernel=raised), extended_scope, depth - k)
        if result is None:
            return None
        value = result.value
        try:
            for _ in range(k):
                value = compute_derivative(value, s)
        except CannotDerive:
            return None
        conditions = tuple(
            Inequality(condition.difference.xreplace({s: S.Zero}))
            for condition in result.conditions
        )
        if (value := value.xreplace({s: S.Zero})).has(S.ComplexInfinity, S.NaN):
            return None
        return IntegralResult(evaluate_special_values(value, scope), conditions, "derivative")
    return None
