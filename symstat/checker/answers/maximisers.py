"""Estimates that a formula does not determine: tied maximisers, and roots of an equation."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from symstat.checker.answers.comparison import Outcome
from symstat.checker.answers.domain import Domain, list_bounds
from symstat.checker.answers.evaluation import Evaluators
from symstat.checker.answers.resolution import Resolver, get_key
from symstat.checker.premises import Premises
from symstat.model.model import Model
from symstat.numeric.arithmetic import EVALUATION_ERRORS, Number
from symstat.numeric.sampling import Numbers
from symstat.syntax.build import make_call, make_product
from symstat.syntax.tree import ONE, Add, Neg, Node, Relation, make_variable, map_children

TIE_TOLERANCE = 1e-70  # relative; far below the square of any difference between two estimates
NUMERICAL_TIE_TOLERANCE = 1e-10  # relative, where the estimate is a float from a search
ROUNDED_TIE_TOLERANCE = 1e-2  # relative, for an answer that may be a tied maximiser, rounded
RELABELLING_TOLERANCE = 5e-2  # relative, for an answer that is rounded to two digits
_ROOT_GRID = sorted(sign * 2.0 ** (step / 2) for sign in (1, -1) for step in range(-24, 25))


class Likelihood:
    """The likelihood of `model`, which is zero outside the closure of the parameter space.

    `estimates` maps each parameter to the resolved formula of its derived estimate.
    """

    def __init__(
        self,
        model: Model,
        resolver: Resolver,
        estimates: Mapping[str, Node],
        evaluators: Evaluators,
    ) -> None:
        self.estimates, self.evaluators = estimates, evaluators
        self.is_mixture = any(sample.distribution.components for sample in model.samples)
        ranges = [model.space.get_range(make_variable(name)) for name in estimates]
        self.integers = {get_key(range_) for range_ in ranges if range_.integer}
        limits = [
            bound if range_.integer else _relax_strict_inequalities(bound)
            for range_ in ranges
            for bound in list_bounds(range_)
        ]
        limits += map(_relax_strict_inequalities, model.space.constraints)
        density = Premises(model=model).likelihood() or ONE
        if not any(sample.distribution.discrete for sample in model.samples):
            density = _relax_strict_inequalities(density)
        self.tree = resolver.resolve(
            make_product([*(make_call("indicator", c) for c in limits), density])
        )

    def review_difference(self, key: str | None, point: Numbers, actual: Number) -> Outcome:
        """Decide whether `actual`, which is not the derived value of `key`, is right too."""
        try:
            evaluate = self.evaluators.evaluate_precisely
            best = point | {name: evaluate(tree, point) for name, tree in self.estimates.items()}
            maximum = self._evaluate(best)
        except ZeroDivisionError, ValueError:  # the estimate is a limit of the likelihood
            return Outcome.DIFFERENT
        except EVALUATION_ERRORS:
            return Outcome.SKIPPED
        if key is not None and key in self.estimates:
            return Outcome.TIED if self._attains(maximum, best, key, actual) else Outcome.DIFFERENT
        # Any other result is a function of the maximiser, and is unique only if that is.
        is_tied = any(self._attains(maximum, best, *pair) for pair in self._list_neighbours(best))
        return Outcome.UNDECIDED if is_tied else Outcome.DIFFERENT

    def review_numerical_difference(self, key: str, point: Numbers, actual: Number) -> Outcome:
        """Decide whether `actual` is a second maximiser, beside the numerical estimate of `key`."""
        try:
            evaluate, number = (
                self.evaluators.evaluate_precisely,
                self.evaluators.arithmetic.to_number,
            )
            best = point | {name: evaluate(tree, point) for name, tree in self.estimates.items()}
            estimate = number(best[key])
            maximum, *between, other = (
                self._evaluate_or_zero(best | {key: estimate + (actual - estimate) * step / 8})
                for step in range(9)
            )
        except EVALUATION_ERRORS:
            return Outcome.DIFFERENT
        if min(between) >= other or other < (1 - ROUNDED_TIE_TOLERANCE) * maximum:
            is_relabelled = self._may_be_relabelled(key, best, float(actual))
            return Outcome.UNDECIDED if is_relabelled else Outcome.DIFFERENT
        is_tied = abs(other - maximum) <= NUMERICAL_TIE_TOLERANCE * maximum
        return Outcome.TIED if is_tied else Outcome.UNDECIDED

    def _may_be_relabelled(self, key: str, best: Numbers, actual: float) -> bool:
        """Return whether `actual` may estimate `key` with a mixture's components exchanged."""
        others = [float(best[name]) for name in self.estimates if name != key]
        complements = [1 - float(best[name]) for name in self.estimates]
        return self.is_mixture and any(
            math.isclose(actual, value, rel_tol=RELABELLING_TOLERANCE)
            for value in (*others, *complements)
        )

    def _evaluate_or_zero(self, point: Numbers) -> Number:
        try:
            return self._evaluate(point)
        except ZeroDivisionError, ValueError:
            return 0

    def is_maximiser_unique(self, point: Numbers) -> bool:
        """Return whether the likelihood at `point` falls on each side of each estimate."""
        return self.review_difference(None, point, math.nan) is Outcome.DIFFERENT

    def _evaluate(self, point: Numbers) -> Number:
        return self.evaluators.arithmetic.to_number(
            self.evaluators.evaluate_precisely(self.tree, point)
        )

    def _list_neighbours(self, best: Numbers) -> Iterator[tuple[str, Number]]:
        for name in self.estimates:
            value = self.evaluators.arithmetic.to_number(best[name])
            step = 1 if name in self.integers else 1e-15 * (abs(value) or 1)
            yield from ((name, value + step), (name, value - step))

    def _attains(self, maximum: Number, best: Numbers, name: str, value: Number) -> bool:
        """Return whether the likelihood is `maximum` with `value` for the parameter `name`."""
        if name in self.integers and abs(value - int(value + 0.5 - (value < 0))) > TIE_TOLERANCE:
            return False
        with suppress(*EVALUATION_ERRORS):
            difference = abs(self._evaluate(best | {name: value}) - maximum)
            return bool(maximum > 0 and difference <= TIE_TOLERANCE * maximum)
        return False


def _relax_strict_inequalities(node: Node) -> Node:
    """Replace < and > in `node` by <= and >=; an estimate may be a limit at a bound."""
    node = map_children(node, _relax_strict_inequalities)
    if isinstance(node, Relation):
        return replace(node, ops=tuple({"<": "<=", ">": ">="}.get(op, op) for op in node.ops))
    return node


def solve_equation(equation: Relation, key: str, point: Numbers, domain: Domain) -> Numbers | None:
    """Return `point` with `key` at the root of `equation`, if a scan finds exactly one root."""
    difference = Add((equation.operands[0], Neg(equation.operands[-1])))

    def evaluate(value: float) -> float | None:
        return domain.evaluators.evaluate_float(difference, point | {key: value})

    values = [(x, y) for x in _ROOT_GRID if (y := evaluate(x)) is not None]
    brackets = [(a, b) for (a, f_a), (b, f_b) in pairwise(values) if (f_a > 0) != (f_b > 0)]
    brackets = [pair for pair in brackets if all(domain.contains(point | {key: x}) for x in pair)]
    if len(brackets) != 1:
        return None
    (low, high), sign = brackets[0], (evaluate(brackets[0][0]) or 0) > 0
    while low < (middle := (low + high) / 2) < high and high - low > 1e-18:
        low, high = (middle, high) if ((evaluate(middle) or 0) > 0) == sign else (low, middle)
    return point | {key: round(low, 15)} if abs(evaluate(low) or 0) < 1e-8 else None
