"""The score of one parameter: its sign, its root, and the moves that lead to the root."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, sqrt
from sympy import sign as signum

from symstat.algebra.functions import SampleSum
from symstat.algebra.inequalities import Inequality, drop_signed_factors
from symstat.algebra.monotone import INFINITIES, MonotoneFunction, match_monotone
from symstat.algebra.rational import (
    Factorization,
    compute_coefficients,
    compute_factorization,
    find_atoms,
)
from symstat.algebra.scope import Scope
from symstat.algebra.signs import compute_signs, compute_weak_sign
from symstat.algebra.simplify import (
    build_sample_sum,
    collect_terms,
    compute_derivative,
    count_nodes,
    factor_expression,
    factor_if_shorter,
    factor_unless_longer,
    factor_with_signs,
    has_minus,
    restore_brackets,
    split_factors,
    split_powers,
)


def differentiate_terms(terms: Sequence[Expr], parameter: Symbol, scope: Scope) -> list[Expr]:
    """Term by term, so that each term of the result can be traced to the line above."""
    derivatives = [
        compute_derivative(term, parameter) for term in terms if parameter in term.free_symbols
    ]
    derivatives = [
        derivative.replace(SampleSum, lambda *args: _simplify_sum(SampleSum(*args), scope))
        for derivative in derivatives
    ]
    groups = collect_terms(
        (split_powers(derivative, scope) for derivative in derivatives), {parameter}
    )
    tidied = (
        factor_unless_longer(coefficient * part, scope) for part, coefficient in groups.items()
    )
    return [term for term in tidied if term != 0]


def _simplify_sum(total: SampleSum, scope: Scope) -> Expr:
    if not scope.has_parameter(total):
        return total
    body = split_powers(total.body, scope)
    return build_sample_sum(
        min(restore_brackets(factor_expression(body, scope), body), body, key=count_nodes), total
    )


@dataclass(frozen=True)
class ScorePolynomial:
    """The one factor of a score that changes sign: linear or quadratic in `unknown`, which is a
    monotone function of the parameter. The score is this times something positive."""

    coefficients: tuple[Expr, ...]  # coefficients, from the constant up
    unknown: Expr
    function: MonotoneFunction

    def build_sign_condition(self, end: Expr, sign: int, scope: Scope) -> Inequality:
        """The condition that the carrier has this sign at an end of the parameter's range."""
        at = self.function.compute_image(end)
        if at in INFINITIES:
            value = self.coefficients[-1] * (
                1 if at is S.Infinity else (-1) ** (len(self.coefficients) - 1)
            )
        else:
            value = Add(*(term * at**power for power, term in enumerate(self.coefficients)))
        return drop_signed_factors(Inequality(sign * value), scope)

    def is_nonincreasing(self, scope: Scope) -> bool:
        """Whether it is known never to rise as the parameter grows."""
        direction = 1 if self.function.is_increasing else -1
        return (
            len(self.coefficients) == 2
            and compute_weak_sign(direction * self.coefficients[1], scope) < 0
        )

    def find_root(self, scope: Scope) -> Expr | None:
        """The value of the unknown where the carrier passes from positive to negative."""
        if len(self.coefficients) == 2:
            return factor_expression(-self.coefficients[0] / self.coefficients[1], scope)
        if 0 in compute_signs(self.coefficients[2], scope):
            return None
        sign = compute_weak_sign(self.coefficients[2], scope)
        c, b, a = (sign * term for term in self.coefficients)
        branch = -sign if self.function.is_increasing else sign
        number, rest = (2 * a).as_coeff_Mul()
        top = branch * sqrt(factor_if_shorter(b**2 - 4 * a * c, scope)) - b
        return Factorization(1 / number, ((top, 1), (rest, -1))).to_expression()


def extract_sign_factor(score: Expr, scope: Scope) -> Expr:
    """What is left of a score without its positive factors: 1, -1 or 0 if its sign is known."""
    number, powers = factor_with_signs(score, scope)
    odd = [(base, power, compute_weak_sign(base, scope)) for base, power in powers if power % 2]
    return Mul(signum(number), *(known or base ** signum(power) for base, power, known in odd))


def match_score_polynomial(
    polynomial: Expr, parameter: Symbol, scope: Scope
) -> ScorePolynomial | None:
    atoms = [atom for atom in find_atoms(polynomial) if parameter in atom.free_symbols]
    if len(atoms) != 1 or any(power < 0 for _, power in compute_factorization(polynomial).powers):
        return None
    unknown, terms = atoms[0], compute_coefficients(polynomial, atoms[0])
    centre = (
        factor_expression(-terms[-2] / terms[-1] / (len(terms) - 1), scope)
        if len(terms) > 3
        else S.Zero
    )
    if centre.is_Rational and centre != 0:  # `a (1 - p)^5 + b` was multiplied out
        side = compute_weak_sign(unknown - centre, scope) or 1
        terms = compute_coefficients(
            polynomial.xreplace({unknown: centre + side * unknown}), unknown
        )
        unknown = side * (unknown - centre)
    stride = math.gcd(*(power for power, term in enumerate(terms) if term != 0))
    unknown, terms = unknown**stride, terms[::stride]
    function = match_monotone(unknown, parameter, scope)
    return ScorePolynomial(terms, unknown, function) if function and len(terms) <= 3 else None


StepReason = Literal["zero", "denominators", "cancel", "collect", "divide", "quadratic", "invert"]


class EquationStep(NamedTuple):
    """An equation, as the terms of its two sides, and how it follows from the one before."""

    left: tuple[Expr, ...]
    right: tuple[Expr, ...]
    reason: StepReason


def list_equation_steps(
    score: Sequence[Expr], carrier: ScorePolynomial, parameter: Symbol, root: Expr, scope: Scope
) -> list[EquationStep]:
    """From a score of zero to the unknown at `root`, and on to the parameter: one move a line."""
    equation_steps: list[EquationStep] = []
    for move in _generate_steps(score, carrier, parameter, root, scope):
        sides = {Add(*move.left), Add(*move.right)}
        if equation_steps and sides == {
            Add(*equation_steps[-1].left),
            Add(*equation_steps[-1].right),
        }:
            equation_steps[-1] = move._replace(reason=equation_steps[-1].reason)
        else:
            equation_steps.append(move)
    return equation_steps


def _generate_steps(
    score: Sequence[Expr], carrier: ScorePolynomial, parameter: Symbol, root: Expr, scope: Scope
) -> Iterator[EquationStep]:
    left = tuple(term for term in score if not has_minus(term))
    right = tuple(-term for term in score if has_minus(term))
    left, right = (left, right) if left else (right, ())
    yield EquationStep(left, right, "zero")

    denominators: dict[Expr, int] = {}
    numbers = 1
    for number, powers in (factor_with_signs(term, scope) for term in score):
        numbers = math.lcm(numbers, number.q)
        for base, power in powers:
            denominators[base] = max(denominators.get(base, 0), -power)
    is_product = len(score) == 1
    multiplier = Mul(*(base**power for base, power in denominators.items()))
    if multiplier != 1 and not is_product:
        left, right = (
            tuple(factor_unless_longer(term * numbers * multiplier, scope) for term in side)
            for side in (left, right)
        )
        yield EquationStep(left, right, "denominators")

    unknown, terms = carrier.unknown, carrier.coefficients
    if len(terms) == 3:
        sign = compute_weak_sign(terms[2], scope)
        parts = [factor_if_shorter(sign * term, scope) * unknown**k for k, term in enumerate(terms)]
        yield EquationStep(tuple(reversed(parts)), (), "collect")
        yield EquationStep((unknown,), (root,), "quadratic")
    else:
        sign = compute_weak_sign(terms[1], scope) or (
            -1 if has_minus(factor_expression(terms[1], scope)) else 1
        )
        constant, derivative = (
            factor_if_shorter(-sign * terms[0], scope),
            factor_if_shorter(sign * terms[1], scope),
        )
        on_left = any(parameter in term.free_symbols for term in left) and not right
        sides = ((derivative * unknown,), (constant,))
        holding = [term for term in (*left, *right) if term.has(parameter)]
        is_lone = len(holding) == 1 and not split_factors(holding[0], {parameter})[1].has(Add)
        yield EquationStep(
            sides[not on_left], sides[on_left], "cancel" if is_product or is_lone else "collect"
        )
        yield EquationStep((unknown,), (root,), "divide")
    if unknown != parameter:
        yield EquationStep((parameter,), (carrier.function.compute_preimage(root),), "invert")
