"""Solving `function(parameters) = symbol` for the parameters, one at a time."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sympy import Expr, S, Symbol, sqrt

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.monotone import match_monotone
from symstat.algebra.rational import compute_factorization, is_zero
from symstat.algebra.scope import Scope
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import count_nodes, factor_expression, split_powers
from symstat.errors import CannotDerive
from symstat.inference.likelihood.score import match_score_polynomial


class Elimination(NamedTuple):
    """`left = symbol`, with the earlier unknowns substituted, gives `unknown = value`."""

    left: Expr
    symbol: Expr
    unknown: Symbol
    value: Expr


class Inversion(NamedTuple):
    steps: tuple[Elimination, ...]
    unsolved: tuple[tuple[Expr, Expr], ...]  # each symbol that is left, with its function

    def back_substitute(self, scope: Scope) -> dict[Symbol, Expr]:
        """Return each solved unknown in terms of the symbols and the unsolved unknowns."""
        values: dict[Symbol, Expr] = {}
        for step in reversed(self.steps):
            values[step.unknown] = simplify_for_display(step.value.xreplace(values), scope)
        return values


def invert_equations(
    functions: Mapping[Expr, Expr], unknowns: Sequence[Symbol], scope: Scope
) -> Inversion:
    """Solve `function = symbol` for `unknowns`; `functions` is keyed by symbol.

    The elimination order that solves the most equations, with the shortest result, is used.
    """

    def eliminate_unknowns(
        equations: Mapping[Expr, Expr], remaining: Sequence[Symbol]
    ) -> Inversion:
        candidates = [Inversion((), tuple(equations.items()))]
        for symbol in sorted(
            equations, key=lambda s: len(equations[s].free_symbols & {*remaining})
        ):
            for unknown in (unknown for unknown in remaining if equations[symbol].has(unknown)):
                value = None
                with suppress(CannotDerive):
                    value = solve_equation(equations[symbol] - symbol, unknown, functions, scope)
                if value is None:
                    continue
                others = {
                    other: simplify_for_display(function.xreplace({unknown: value}), scope)
                    for other, function in equations.items()
                    if other != symbol
                }
                subsolution = eliminate_unknowns(
                    others, [other for other in remaining if other != unknown]
                )
                step = Elimination(equations[symbol], symbol, unknown, value)
                candidates.append(subsolution._replace(steps=(step, *subsolution.steps)))
            if any(not inversion.unsolved for inversion in candidates):
                break
        return min(
            candidates, key=lambda i: (len(i.unsolved), sum(count_nodes(s.value) for s in i.steps))
        )

    return eliminate_unknowns(functions, unknowns)


def solve_equation(
    residual: Expr, unknown: Symbol, definitions: Mapping[Expr, Expr], scope: Scope
) -> Expr | None:
    """Solve `residual` = 0 for `unknown`, or return None.

    Of several roots, return the one that equals `unknown` when `definitions` are substituted.
    """
    if function := match_monotone(residual, unknown, scope):
        return simplify_for_display(function.compute_preimage(S.Zero), scope)
    factors = [
        base
        for base, power in compute_factorization(residual).powers
        if power > 0 and base.has(unknown)
    ]
    if len(factors) > 1:
        factors = [factor for factor in factors if is_zero(factor.xreplace(definitions))]
    polynomial = match_score_polynomial(factors[0], unknown, scope) if len(factors) == 1 else None
    if polynomial is None:
        return None
    if len(polynomial.coefficients) == 2:
        return simplify_for_display(
            polynomial.function.compute_preimage(
                -polynomial.coefficients[0] / polynomial.coefficients[1]
            ),
            scope,
        )
    c, b, a = polynomial.coefficients
    branch = compute_weak_sign(
        factor_expression((2 * a * polynomial.unknown + b).xreplace(definitions), scope), scope
    )
    if not branch:
        return None
    discriminant_root = sqrt(factor_expression(b**2 - 4 * a * c, scope))
    discriminant_root = min(
        discriminant_root, split_powers(discriminant_root, scope), key=count_nodes
    )
    return polynomial.function.compute_preimage(
        simplify_for_display(-b / (2 * a), scope) + branch * discriminant_root / (2 * a)
    )
