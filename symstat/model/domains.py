"""Inference of each symbol's domain from the constraints of the statements and the families."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Mul, S, Symbol, exp

from symstat.algebra.functions import MaxFunction, MinFunction
from symstat.algebra.inequalities import Inequality, narrow_scope, solve_for_bound
from symstat.algebra.scope import Role, Scope
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import factor_with_signs, has_minus
from symstat.errors import CannotDerive, ModelError, Span

MAX_STEPS = 2000  # two bounds can narrow each other indefinitely
UNRESOLVED_DOMAIN_MESSAGE = "symstat cannot work out the parameter space from this."


class DomainConstraint(NamedTuple):
    """A required inequality, with the error message for when it is unsatisfiable."""

    inequality: Inequality
    error_message: str
    span: Span | None

    def replace_inequality(self, difference: Expr, strict: bool) -> DomainConstraint:
        return self._replace(inequality=Inequality(difference, strict))


def propagate_constraints(
    scope: Scope, constraints: Iterable[DomainConstraint], fixed_symbols: Set[Symbol] = frozenset()
) -> tuple[Scope, list[DomainConstraint]]:
    """Return `scope` narrowed by `constraints`, and the constraints that no bound can express.

    A product that must be positive, such as the mean `lambda t_i`, is assumed to have positive
    factors; the handout states the resulting ranges. `fixed_symbols` must not be narrowed.
    """
    pending = sorted(
        constraints, key=lambda constraint: len(constraint.inequality.difference.free_symbols)
    )
    unresolved: list[DomainConstraint] = []
    step_count = 0
    while pending:
        constraint = pending.pop(0)
        if (step_count := step_count + 1) > MAX_STEPS:
            raise CannotDerive(UNRESOLVED_DOMAIN_MESSAGE, constraint.span, constraint.error_message)
        if constraint.inequality.is_proved(scope):
            continue
        if constraint.inequality.is_refuted(scope):
            raise ModelError(constraint.error_message, constraint.span)
        if (parts := _split_by_factors(constraint, scope)) is not None or (
            parts := _reduce_to_exponent(constraint, scope) or _split_extremum(constraint)
        ):
            pending[:0] = parts
        elif (narrowed := _apply_bound(constraint, scope, fixed_symbols)) is not None:
            scope, consequences = narrowed
            pending, unresolved = consequences + pending + unresolved, []
        else:
            unresolved.append(constraint)
    return scope, unresolved


def _split_by_factors(constraint: DomainConstraint, scope: Scope) -> list[DomainConstraint] | None:
    difference, strict = constraint.inequality
    if difference.is_Add:
        number, powers = factor_with_signs(difference, scope)
        if [power for _, power in powers] == [1]:
            return None
        factors = [(base, S(power)) for base, power in powers]
        for index, (base, power) in enumerate(factors):
            if (
                base.is_Add
                and has_minus(base.as_coeff_Add()[0])
                and not compute_weak_sign(base, scope)
            ):
                factors[index], number = (-base, power), number * (-1) ** (power % 2)
    elif difference.is_Pow or difference.is_Mul:
        number, rest = difference.as_coeff_Mul()
        factors = [f.args if f.is_Pow else (f, S.One) for f in Mul.make_args(rest)]
    else:
        return None
    sign, parts = -1 if has_minus(number) else 1, []
    for base, power in factors:
        is_even = power.is_Integer and power % 2 == 0
        if is_even and not (strict and base.is_Symbol and not scope.has_parameter(base)):
            continue
        direction = compute_weak_sign(base, scope) or 1
        sign *= 1 if is_even else direction
        parts.append(constraint.replace_inequality(direction * base, strict or has_minus(power)))
    return parts if sign > 0 else None


def _reduce_to_exponent(
    constraint: DomainConstraint, scope: Scope
) -> list[DomainConstraint] | None:
    """Rewrite a `constraint` such as `1 - exp(-a t_i) >= 0` as `a t_i >= 0`, or return None."""
    exponents = [part.exp for part in constraint.inequality.difference.atoms(exp)]
    if len(exponents) != 1 or not exponents[0].has(*scope.find_columns()):
        return None
    inner = Dummy()
    difference = constraint.inequality.difference.xreplace({exp(exponents[0]): exp(inner)})
    bound = (
        solve_for_bound(Inequality(difference), inner, scope)
        if difference.free_symbols == {inner}
        else None
    )
    sign = 1 if bound and bound[0] else -1
    return bound and [
        constraint.replace_inequality(
            sign * (exponents[0] - bound[1].value), constraint.inequality.strict
        )
    ]


def _split_extremum(constraint: DomainConstraint) -> list[DomainConstraint] | None:
    """Split `min(a, b) > c` into `a > c` and `b > c`, and likewise `max(a, b) < c`."""
    difference, strict = constraint.inequality
    for term in Add.make_args(difference):
        multiple, part = term.as_coeff_Mul()
        if isinstance(part, MinFunction if multiple > 0 else MaxFunction):
            return [
                constraint.replace_inequality(difference - term + multiple * arg, strict)
                for arg in part.args
            ]
    return None


def _apply_bound(
    constraint: DomainConstraint, scope: Scope, fixed_symbols: Set[Symbol]
) -> tuple[Scope, list[DomainConstraint]] | None:
    """Return `scope` with `constraint` as a bound on its last symbol, or None if impossible.

    Also return the constraints that keep the range of that symbol non-empty.
    """
    symbols = constraint.inequality.difference.free_symbols
    symbol = scope.find_last_symbol(constraint.inequality.difference)
    if symbol is None or any(scope[s].index not in (None, scope[symbol].index) for s in symbols):
        return None
    narrowed = narrow_scope(scope, constraint.inequality, symbol)
    if narrowed is None or narrowed[symbol] == scope[symbol]:
        return None
    if symbol in fixed_symbols and scope[symbol].role == Role.PARAMETER:
        hint = f"But its prior gives {symbol.name} values outside that range."
        raise ModelError(constraint.error_message, constraint.span, hint)
    if symbol in fixed_symbols:
        raise CannotDerive(
            f"{constraint.error_message} It may not, as {symbol.name} is random.", constraint.span
        )
    domain = narrowed[symbol]
    return narrowed, [
        DomainConstraint(
            Inequality(high.value - low.value, strict=not (low.closed and high.closed)),
            f"No value of {symbol.name} meets all that the model asks of it.",
            constraint.span,
        )
        for low in domain.lower_bounds
        for high in domain.upper_bounds
    ]
