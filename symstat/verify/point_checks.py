"""Check one claim at one point in one arithmetic: True, False, or None if inconclusive."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice, product

from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST, Number
from symstat.numeric.evaluate import COMPARISONS, Evaluator, Point
from symstat.numeric.sampling import Numbers, Range, Sampler
from symstat.syntax.build import make_relation
from symstat.syntax.tree import Add, DistributionNode, Neg, Node, Num, Relation
from symstat.verify.claims import (
    UP_TO_A_CONSTANT,
    Claim,
    EquivalentEquationClaim,
    ExpectationClaim,
    MaximumClaim,
    ProportionalityClaim,
    RootClaim,
)

# For `theta | x ~ Beta(a, b)`: the density of the left side, and that of the named distribution.
DensityResolver = Callable[[Node, Node], tuple[Node, Node]]


@dataclass
class PointCheck:
    evaluator: Evaluator
    sampler: Sampler
    densities: DensityResolver | None
    parameters: Sequence[Node]
    numbers: Numbers
    point: Point
    tolerance: float
    has_indicator: bool  # whether an indicator, or the support of a named distribution, occurs
    claim: Claim

    def check_claim(self) -> bool | None:
        self.evaluator.cancellation_error = 0
        self.evaluator.arithmetic.flags.has_underflowed = False
        claim = self.claim
        if isinstance(claim, ExpectationClaim):
            values = (
                (self.compute_value(left), self.compute_value(right))
                for left, right in claim.list_pairs()
            )
            return all(
                self.is_close(a, b) or (0 in (a, b) and abs(a - b) < 1e-9) for a, b in values
            )
        if isinstance(claim, RootClaim):
            return self.check_root(claim)
        if isinstance(claim, ProportionalityClaim):
            left, right = claim.tested_relation.operands
            if claim.tested_relation.ops == ("~",) and self.densities:
                right = self.densities(claim.statement.operands[0], right)[1]
            check = replace(self, parameters=claim.variables)
            return check.compare_across_parameters(left, right, proportional=True)
        if isinstance(claim, EquivalentEquationClaim):
            return self.check_equivalent_equation(claim)
        if isinstance(claim, MaximumClaim):
            return self.check_maximum(claim)
        return _combine_outcomes(
            self.check_link(*has_root) for has_root in claim.statement.iterate_links()
        )

    def compute_value(self, node: Node) -> Number:
        return _require_finite(self.evaluator.compile_tree(node)(self.point))

    def is_close(self, left: Number, right: Number) -> bool:
        """Compare `left` and `right` with a relative tolerance, since likelihoods are small. If one
        is exactly 0, the other must be at the level of rounding error.
        """
        scale = max(abs(left), abs(right)) if left and right else self.tolerance**2
        return bool(abs(left - right) <= self.tolerance * scale)

    def has_underflowed(self, left: Number, right: Number) -> bool:
        """Return whether only one side is 0, after an exponential underflowed in this run."""
        return (left == 0) != (right == 0) and self.evaluator.arithmetic.flags.has_underflowed

    def check_link(self, left: Node, op: str, right: Node) -> bool | None:
        if op == "~" and isinstance(right, DistributionNode) and self.densities:
            density, named_density = self.densities(left, right)
            return self.compare_across_parameters(density, named_density, proportional=False)
        if op == UP_TO_A_CONSTANT:
            return self.check_constant_difference(left, right)
        uses_indicator = self.has_indicator and self.claim.point is None
        if op == "propto" or (op == "=" and uses_indicator and self.parameters):
            return self.compare_across_parameters(left, right, proportional=op == "propto")
        self.evaluator.derivative_error = 0
        a, b = self.compute_value(left), self.compute_value(right)
        if op == "approx":
            # In this arithmetic the unit underflows only if the sides do.
            arithmetic = self.evaluator.arithmetic
            return bool(
                abs(a - b)
                <= 0.501
                * arithmetic.power(arithmetic.to_number(10), _get_last_digit_exponent(right))
            )
        if a == b == 0 and (uses_indicator or self.evaluator.arithmetic.epsilon == FAST.epsilon):
            return None  # both are outside a support, or have perhaps underflowed
        is_tiny = self.tolerance > 1e-10 and any(0 < abs(side) < 1e-75 for side in (a, b))
        is_unresolved = is_tiny or abs(a - b) < self.evaluator.derivative_error
        if is_unresolved and not self.is_close(a, b):
            return COMPARISONS[op](a, b) or None  # below the resolution of a finite difference
        if not self.is_close(a, b):
            if abs(a - b) < self.evaluator.cancellation_error or self.has_underflowed(a, b):
                return None
            return COMPARISONS[op](a, b)
        if a == b == 0 and is_unresolved:
            return COMPARISONS[op](a, b) or None
        # A strict inequality that holds within the tolerance may be due to rounding.
        return COMPARISONS[op](0, 0) or (None if COMPARISONS[op](a, b) else False)

    def sample_alternatives(self, variables: Sequence[Node]) -> Iterator[list[Number]]:
        """Yield values of `variables` independent of the data, to cover both indicator values."""
        number = self.evaluator.arithmetic.to_number
        for attempt_index in range(40):
            values = self.sampler.resample_variables(variables, self.numbers, attempt_index)
            scale_factor = (1, 0.4, 2.5)[attempt_index % 3] if self.has_indicator else 1
            integer_flags = (isinstance(value, float) and value.is_integer() for value in values)
            yield [
                number(v if is_integer else v * scale_factor)
                for v, is_integer in zip(values, integer_flags, strict=True)
            ]

    def compare_across_parameters(self, left: Node, right: Node, proportional: bool) -> bool | None:
        sides = [self.evaluator.compile_function(side, self.parameters) for side in (left, right)]
        allowed = [
            self.evaluator.compile_function(c, self.parameters) for c in self.claim.assumptions
        ]
        current = [self.compute_value(parameter) for parameter in self.parameters]
        ratios = [] if proportional else [1]
        for values in (
            current,
            *islice(self.sample_alternatives(self.parameters), 14 if self.has_indicator else 3),
        ):
            try:
                if not all(test(self.point, *values) for test in allowed):
                    continue
                a, b = (_require_finite(side(self.point, *values)) for side in sides)
            except EVALUATION_ERRORS:
                continue
            if self.has_underflowed(a, b):
                continue
            if (a == 0) != (b == 0):
                return False
            if a != 0:
                ratios.append(a / b)
        if not all(ratio > 0 and self.is_close(ratio, ratios[0]) for ratio in ratios):
            return False
        return len(ratios) > 1 or None

    def check_constant_difference(self, left: Node, right: Node) -> bool | None:
        sides = [self.evaluator.compile_function(side, self.parameters) for side in (left, right)]
        a, b = self.compute_value(left), self.compute_value(right)
        outcomes = []
        for values in islice(self.sample_alternatives(self.parameters), 3):
            with suppress(*EVALUATION_ERRORS):
                c, d = (_require_finite(side(self.point, *values)) for side in sides)
                size = max(map(abs, (a, b, c, d)))
                outcomes.append(bool(abs((a - b) - (c - d)) <= self.tolerance * size))
        return all(outcomes) if outcomes else None

    def check_root(self, claim: RootClaim) -> bool | None:
        root = self.compute_value(claim.root)
        step = 1e-3 * (abs(root) or 1)

        def has_root(left: Node, right: Node) -> bool:
            residual = self.evaluator.compile_function(Add((left, Neg(right))), [claim.unknown])
            below, at, above = (
                _require_finite(residual(self.point, root + k * step)) for k in (-1, 0, 1)
            )
            return bool(below * above < 0 and abs(at) <= 1e-3 * min(abs(below), abs(above)))

        return all(has_root(left, right) for left, _, right in claim.statement.iterate_links())

    def check_equivalent_equation(self, claim: EquivalentEquationClaim) -> bool | None:
        left, right = claim.statement.operands
        unknowns, parameters = zip(*claim.unknowns, strict=True)
        residual = self.evaluator.compile_function(Add((left, Neg(right))), unknowns)
        current = _require_finite(
            residual(self.point, *map(self.compute_value, parameters))
        ) * self.compute_value(claim.factor)
        self.evaluator.derivative_error = 0
        expected = self.compute_value(claim.expression)
        if self.is_close(current, expected):
            return True
        return None if abs(current - expected) < self.evaluator.derivative_error else False

    def check_maximum(self, claim: MaximumClaim) -> bool | None:
        first, *rest = claim.statement.operands[1:]
        if not all(
            self.is_close(self.compute_value(first), self.compute_value(side)) for side in rest
        ):
            return False
        variables, estimates = zip((claim.variable, first), *claim.other_estimates, strict=True)
        best = [self.compute_value(estimate) for estimate in estimates]
        objective = self.evaluator.compile_function(claim.objective, variables)
        ranges = map(self.sampler.space.get_range, variables)
        limits = [c for range_ in ranges for c in _list_bound_conditions(range_)] + [
            *self.sampler.space.constraints
        ]
        tests = [self.evaluator.compile_function(limit, variables) for limit in limits]

        def evaluate_objective(values: Sequence[Number]) -> Number:
            try:
                inside = all(test(self.point, *values) for test in tests)
                return _require_finite(objective(self.point, *values)) if inside else -1
            except EVALUATION_ERRORS:
                return -1

        def iterate_neighbors(size: float) -> Iterator[list[Number]]:
            steps = [(x, x - size * (abs(x) or 1), x + size * (abs(x) or 1)) for x in best]
            return map(list, product(*steps))

        # The estimate may be a limit that an open end keeps the objective from reaching.
        maximum = evaluate_objective(best)
        maximum = maximum if maximum > 0 else max(map(evaluate_objective, iterate_neighbors(1e-13)))
        candidates = [*islice(self.sample_alternatives(variables), 6)]
        if maximum <= 0:  # underflow or overflow, unless another point has a positive value
            is_exceeded = (
                self.evaluator.arithmetic is not FAST
                and max(map(evaluate_objective, candidates)) > 0
            )
            return False if is_exceeded else None
        for index, size in product(range(len(best)), (-0.2, -1e-3, 1e-3, 0.2)):
            step = size * (abs(best[index]) or 1)
            is_integer = self.sampler.space.get_range(variables[index]).integer
            moved = best[index] + ((int(step) or (1 if size > 0 else -1)) if is_integer else step)
            candidates.append([*best[:index], moved, *best[index + 1 :]])
        return bool(max(map(evaluate_objective, candidates)) <= maximum * (1 + 1e-10))


def _list_bound_conditions(range_: Range) -> Iterator[Relation]:
    for bounds, strict, weak in (
        (range_.lower_bounds, ">", ">="),
        (range_.upper_bounds, "<", "<="),
    ):
        for value, closed in bounds:
            yield make_relation(range_.variable, weak if closed else strict, value)


def _combine_outcomes(outcomes: Iterator[bool | None]) -> bool | None:
    seen = set(outcomes)
    return False if False in seen else None if None in seen else True


def _require_finite(value: Number) -> Number:
    if not abs(value) < math.inf:
        raise OverflowError
    return value


def _get_last_digit_exponent(node: Node) -> int:
    """Return the decimal exponent of the last digit of the rounded number `node`."""
    digits = node.body if isinstance(node, Neg) else node
    if not isinstance(digits, Num):
        raise ValueError("only a rounded number can be judged under ≈")
    return int(Decimal(digits.text).as_tuple().exponent)
