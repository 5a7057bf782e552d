"""Evaluating resolved formulas: in floats, or with a bound on the rounding error."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from random import Random
from typing import NamedTuple

from symstat.checker.answers.resolution import ACCESSORS, list_keys
from symstat.numeric.arithmetic import (
    EVALUATION_ERRORS,
    EXACT,
    FAST,
    Arithmetic,
    Number,
    get_multiprecision,
)
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import BoundNames, Compiled, Evaluator, Point
from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import Call, IndexedReduction, Node, get_symbol

DIGITS = 100
EVALUATION_BUDGET = 25_000  # terms of sums and integrands, for one formula at one point


class Estimate(NamedTuple):
    """A value, and the size of its rounding error."""

    value: Number
    error: Number


class _SampleEvaluator(Evaluator):
    """Adds the accessors of columns, and caches each sum that no enclosing index affects."""

    def _compile_call(self, node: Call, bound: BoundNames) -> Compiled:
        if node.name not in ACCESSORS:
            return super()._compile_call(node, bound)
        key, get_position = get_symbol(node.args[0]).name, self._compile_node(node.args[1], bound)
        is_sorted = node.name == "order_statistic"

        def get_entry(point: Point) -> Number:
            position = get_position(point)
            if position != int(position) or not 1 <= position <= len(point[key]):
                raise ZeroDivisionError(f"{key} has no entry {position}")
            if is_sorted and (key, sorted) not in point:
                point[key, sorted] = sorted(point[key])
            return point[(key, sorted) if is_sorted else key][int(position) - 1]

        return get_entry

    def _compile_reduction(self, node: IndexedReduction, bound: BoundNames) -> Compiled:
        compute = super()._compile_reduction(node, bound)
        if bound & list_keys(node):
            return compute

        def get_cached(point: Point) -> Number:
            if compute not in point:
                point[compute] = compute(point)
            return point[compute]

        return get_cached

    def evaluate(self, tree: Node, numbers: Numbers) -> Number:
        self.evaluation_budget = EVALUATION_BUDGET
        value = self.compile_tree(tree)(
            dict(numbers) if self.arithmetic is FAST else self.make_point(numbers)
        )
        if not abs(value) < math.inf:
            raise OverflowError
        return value


class Evaluators:
    """One evaluator for each arithmetic, with `digits` digits in the precise ones.

    A pole raises `ZeroDivisionError`, and an argument outside a function's domain `ValueError`.
    """

    def __init__(self, digits: int = DIGITS) -> None:
        # A wide epsilon keeps an estimate on the boundary that it equals but for rounding.
        self.arithmetic = replace(
            _distinguish_poles(get_multiprecision(digits)), epsilon=10 ** (-0.8 * digits)
        )
        perturbed = _perturb(self.arithmetic, 10.0 ** -(digits // 2))
        self._fast, self._exact, self._precise, self._perturbed = (
            _SampleEvaluator(Definitions(), arithmetic)
            for arithmetic in (FAST, EXACT, self.arithmetic, perturbed)
        )

    def evaluate_float(self, tree: Node, numbers: Numbers) -> float | None:
        """Return None where floats give no value."""
        try:
            return float(self._fast.evaluate(tree, numbers))
        except EVALUATION_ERRORS:
            return None

    def evaluate_precisely(self, tree: Node, numbers: Numbers) -> Number:
        """Return a `Fraction` if every operation is rational, and otherwise an mpf."""
        exact = {key: _to_fraction(value) for key, value in numbers.items()}
        with suppress(ValueError, TypeError):  # an irrational operation, or an mpf in the point
            return self._exact.evaluate(tree, exact)
        return self._precise.evaluate(tree, exact)

    def estimate(self, tree: Node, numbers: Numbers) -> Estimate:
        """The error is the change in the value when every inexact operation is perturbed, so
        `1 - Phi(40)` is known to have no correct digit."""
        value = self.evaluate_precisely(tree, numbers)
        if isinstance(value, Fraction):
            return Estimate(self.arithmetic.to_number(value), 0)
        exact = {key: _to_fraction(entry) for key, entry in numbers.items()}
        try:
            return Estimate(value, abs(self._perturbed.evaluate(tree, exact) - value))
        except EVALUATION_ERRORS:
            raise FloatingPointError("the value is not stable under rounding") from None


def _to_fraction(value: Number) -> Number:
    """Read a float as the number that it abbreviates: 0.95 is 19/20, and 0.333... is 1/3."""
    if isinstance(value, list):
        return list(map(_to_fraction, value))
    if not isinstance(value, float):
        return value
    if (
        len(text := repr(value)) > 15
        and float(ratio := Fraction(value).limit_denominator(1000)) == value
    ):
        return ratio
    return Fraction(text)


def _distinguish_poles(base: Arithmetic) -> Arithmetic:
    def log(value: Number) -> Number:
        if value == 0:
            raise ZeroDivisionError("log(0)")
        return base.log(value)

    def power(value: Number, exponent: Number) -> Number:
        if value == 0 and exponent < 0:
            raise ZeroDivisionError("a negative power of 0")
        return base.power(value, exponent)

    def gamma(value: Number) -> Number:
        if value <= 0 and value == int(value):
            raise ZeroDivisionError("a pole of the gamma function")
        return base.gamma(value)

    def exp(value: Number) -> Number:
        if not (result := base.exp(value)):
            raise OverflowError("exp underflows")
        return result

    return replace(
        base, log=log, power=power, gamma=gamma, exp=exp, log_gamma=lambda x: log(gamma(x))
    )


def _perturb(base: Arithmetic, noise: float) -> Arithmetic:
    """Return `base` with a relative error of about `noise` in each result that may be inexact."""
    random = Random(0)

    def add_noise(value: Number) -> Number:
        return value + value * (noise * random.uniform(0.1, 1))

    def wrap(function: Callable[..., Number]) -> Callable[..., Number]:
        return lambda *arguments: add_noise(function(*arguments))

    def fsum(terms: Sequence[Number]) -> Number:
        if all(abs(term) < 1e30 and term == int(term) for term in terms):
            return base.fsum(terms)
        return base.fsum(list(map(add_noise, terms)))

    functions = {name: wrap(getattr(base, name)) for name in ("exp", "log", "log_gamma", "special")}
    return replace(base, fsum=fsum, **functions)  # type: ignore[arg-type]
