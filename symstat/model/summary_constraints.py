"""Inequalities that the summaries of every sample in a model's support satisfy."""

import math
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import combinations, permutations, product

from sympy import Add, Expr, S, Symbol

from symstat.algebra.functions import (
    AbsoluteValue,
    Aggregate,
    SampleMaximum,
    SampleMinimum,
    SampleSum,
)
from symstat.algebra.monotone import match_monotone
from symstat.algebra.scope import Bound, Scope
from symstat.algebra.signs import compute_weak_sign, is_positive
from symstat.algebra.simplify import compute_derivative
from symstat.model.model import Model
from symstat.syntax.tree import make_variable

type FormulaEvaluator = Callable[[Expr], float | None]


@dataclass(frozen=True)
class Constraint:
    """The inequality `smaller <= larger`, or `smaller < larger` if it is strict."""

    smaller: Expr
    larger: Expr
    is_strict: bool = False
    is_support: bool = False  # one side is a bound of the support


def list_constraints(
    model: Model, aggregates: Set[Aggregate], evaluate: FormulaEvaluator
) -> Iterator[Constraint]:
    """Yield necessary conditions on the columns of `aggregates`, the simplest first."""
    scope, ordered = model.scope, sorted(aggregates, key=str)
    symbols = set[Symbol]().union(*(aggregate.body.free_symbols for aggregate in ordered))
    columns = [_Column(x, model, evaluate) for x in sorted(symbols & scope.find_columns(), key=str)]
    for column in columns:
        yield from column.list_support_constraints()
    for aggregate in ordered:
        yield from _list_sign_constraints(aggregate, scope)
        yield from _list_order_constraints(*aggregate.args)
    for column in columns:
        bodies = (
            a.body for a in ordered if a.body.free_symbols & scope.find_columns() == {column.x}
        )
        functions = [body for body in dict.fromkeys(bodies) if not body.has(Aggregate)]
        yield from column.list_moment_constraints(functions)
        yield from column.list_function_constraints(functions)
    for first, second in combinations(columns, 2):
        if first.index == second.index:
            yield from _list_cauchy_schwarz(first, second)


def _list_sign_constraints(aggregate: Aggregate, scope: Scope) -> Iterator[Constraint]:
    body = aggregate.body
    if _is_even(body):
        yield Constraint(S.Zero, aggregate)
    elif not body.has(Aggregate) and (sign := compute_weak_sign(body, scope)):
        smaller, larger = (S.Zero, aggregate) if sign > 0 else (aggregate, S.Zero)
        yield Constraint(smaller, larger, is_positive(sign * body, scope), is_support=True)


def _is_even(expr: Expr) -> bool:
    """Return whether `expr` is an absolute value or a positive even power."""
    return isinstance(expr, AbsoluteValue) or bool(
        expr.is_Pow and expr.exp.is_even and expr.exp > 0
    )


def _list_order_constraints(body: Expr, index: Symbol, size: Expr) -> Iterator[Constraint]:
    smallest, largest = SampleMinimum(body, index, size), SampleMaximum(body, index, size)
    yield Constraint(smallest, largest)
    yield Constraint(smallest, mean := SampleSum(body, index, size) / size)
    yield Constraint(mean, largest)


def _list_cauchy_schwarz(first: _Column, second: _Column) -> Iterator[Constraint]:
    x, y, total = first.x, second.x, first.build_sum
    for u, v in ((x, y), (x - first.mean, y - second.mean)):
        yield Constraint(total(u * v) ** 2, total(u**2) * total(v**2))


class _Column:
    """The constraints on the summaries of one variable `x`."""

    def __init__(self, x: Symbol, model: Model, evaluate: FormulaEvaluator) -> None:
        self.x, self.scope, self.evaluate = x, model.scope, evaluate
        self.index = model.scope[x].index
        self.size = model.sizes[self.index]
        self.mean = self.build_sum(x) / self.size
        self.minimum = SampleMinimum(x, self.index, self.size)
        self.maximum = SampleMaximum(x, self.index, self.size)
        self.lower_bounds, self.upper_bounds = (
            list(model.scope[x].lower_bounds),
            list(model.scope[x].upper_bounds),
        )
        choices = [
            model.to_sympy(choice)
            for choice in model.space.get_range(make_variable(x.name)).choices
        ]
        if choices and all(choice.is_Rational for choice in choices):
            self.lower_bounds.append(Bound(min(choices), True))
            self.upper_bounds.append(Bound(max(choices), True))
        if sign := compute_weak_sign(x, self.scope):
            zero = Bound(S.Zero, not is_positive(sign * x, self.scope))
            (self.lower_bounds if sign > 0 else self.upper_bounds).append(zero)

    def build_sum(self, body: Expr) -> Expr:
        return SampleSum(body, self.index, self.size)

    def list_support_constraints(self) -> Iterator[Constraint]:
        for bounds, direction in ((self.lower_bounds, 1), (self.upper_bounds, -1)):
            for value, is_closed in bounds:
                if value.has(*self.scope.find_columns()):
                    pairs = [(self.build_sum(value), self.build_sum(self.x))]
                else:
                    locations = (self.minimum, self.maximum, self.mean)
                    pairs = [(value, location) for location in locations]
                for first, second in (pair[::direction] for pair in pairs):
                    yield Constraint(first, second, not is_closed, is_support=True)

    def list_moment_constraints(self, functions: Sequence[Expr]) -> Iterator[Constraint]:
        """Yield bounds on the sum of each function, first for the whole sample and then for the
        sample without its known extremes."""
        x, size = self.x, self.evaluate(self.size)
        yield Constraint(self.build_sum((x - self.mean) ** 2), self.build_sum(x**2))
        yield Constraint(S.Zero, self.maximum - self.minimum)
        if size == 1:
            yield Constraint(self.maximum, self.minimum)
            yield Constraint(self.build_sum((x - self.mean) ** 2), S.Zero)
        extremes = [e for e in (self.minimum, self.maximum) if self.evaluate(e) is not None]
        for removed in dict.fromkeys([(), tuple(extremes[: int(size or 0)])]):
            for function in functions:
                yield from self._list_function_bounds(function, removed)
        if self.scope[x].integer and (mean := self.evaluate(self.mean)) is not None:
            # No integer lies between k and k + 1, so (x - k)(x - k - 1) is never negative.
            k = math.floor(mean)
            chord = (2 * k + 1) * self.build_sum(x) - k * (k + 1) * self.size
            yield Constraint(chord, self.build_sum(x**2))

    def list_function_constraints(self, functions: Sequence[Expr]) -> Iterator[Constraint]:
        """Yield the constraints between the summaries of different functions of `x`."""
        x = self.x
        for function, extreme in product(functions, (self.minimum, self.maximum)):
            value = function.xreplace({x: extreme})
            yield Constraint(SampleMinimum(function, self.index, self.size), value)
            yield Constraint(value, SampleMaximum(function, self.index, self.size))
        for inner, outer in permutations((f for f in functions if f != x), 2):
            mean = self.build_sum(inner) / self.size
            if outer == inner**2:
                yield Constraint(self.size * mean**2, self.build_sum(outer))
            elif (shape := match_monotone(inner, x, self.scope)) and match_monotone(
                outer, x, self.scope
            ):
                # Jensen's inequality, for `outer` as a function of `inner`.
                derivative = compute_derivative(outer, x) / compute_derivative(inner, x)
                sign = compute_weak_sign(compute_derivative(derivative, x), self.scope) * (
                    1 if shape.is_increasing else -1
                )
                sides = (
                    self.size * outer.xreplace({x: shape.compute_preimage(mean)}),
                    self.build_sum(outer),
                )
                if sign:
                    yield Constraint(*sides[::sign])

    def _list_function_bounds(
        self, function: Expr, removed: Sequence[Expr]
    ) -> Iterator[Constraint]:
        """Yield bounds on the sum of `function`, given that the sample contains `removed`."""
        x, count = self.x, self.size - len(removed)
        low, high = (
            self._get_endpoint(self.minimum, self.lower_bounds),
            self._get_endpoint(self.maximum, self.upper_bounds),
        )

        def apply_function(value: Expr) -> Expr:
            return function.xreplace({x: value})

        def bound_total(rest: Expr, sign: int) -> Constraint:
            """Return a lower bound if `sign` is 1. `rest` bounds the sum over the other values."""
            sides = rest + Add(*map(apply_function, removed)), self.build_sum(function)
            return Constraint(*sides) if sign > 0 else Constraint(*sides[::-1])

        if self.evaluate(count) == 0:
            yield from (bound_total(S.Zero, sign) for sign in (1, -1))
            return
        if shape := match_monotone(function, x, self.scope):
            direction = 1 if shape.is_increasing else -1
            for end, sign in ((low, direction), (high, -direction)):
                yield from [] if end is None else [bound_total(count * apply_function(end), sign)]
        if not (curvature := self._get_curvature(function)):
            return
        total = self.build_sum(x) - Add(*removed)
        yield bound_total(count * apply_function(total / count), curvature)  # Jensen's inequality
        # The other extreme of a convex sum has the values at the ends of their range.
        if low is not None and high is not None:
            derivative = (apply_function(high) - apply_function(low)) / (high - low)
            yield bound_total(
                count * apply_function(low) + derivative * (total - count * low), -curvature
            )
            yield from (
                [bound_total(count * apply_function(low), -curvature)]
                if self.evaluate(high - low) == 0
                else []
            )
        elif (end := high if low is None else low) is not None:
            yield bound_total(
                (count - 1) * apply_function(end) + apply_function(total - (count - 1) * end),
                -curvature,
            )
        if self.evaluate(count) == 1:
            yield bound_total(apply_function(total), -curvature)

    def _get_endpoint(self, extreme: Expr, bounds: Sequence[Bound]) -> Expr | None:
        """Return `extreme` if its value is known, or else a known bound of the support."""
        endpoints = (
            extreme,
            *(b.value for b in bounds if not b.value.has(*self.scope.find_columns())),
        )
        return next((end for end in endpoints if self.evaluate(end) is not None), None)

    def _get_curvature(self, function: Expr) -> int:
        """Return 1 if `function` is convex on the support, -1 if it is concave, and else 0."""
        if _is_even(function) and function.args[0] == self.x:
            return 1
        if function == self.x or not match_monotone(function, self.x, self.scope):
            return 0
        return compute_weak_sign(
            compute_derivative(compute_derivative(function, self.x), self.x), self.scope
        )
