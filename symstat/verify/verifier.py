"""Deciding a claim by evaluating its displayed formula at seeded points.

Evaluation uses floats first. An unconfirmed claim is retried with 40 digits, and only a
failure at that precision refutes a claim.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from symstat.numeric.arithmetic import (
    EVALUATION_ERRORS,
    FAST,
    Arithmetic,
    get_multiprecision,
    track_absorption,
)
from symstat.numeric.calculator import select_precise_arithmetic
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator, Point
from symstat.numeric.sampling import Numbers, Sampler
from symstat.syntax.tree import (
    Apply,
    Deriv,
    DistributionNode,
    LimitNode,
    Node,
    Relation,
    get_symbol,
    is_indicator,
    list_symbols,
    walk_tree,
)
from symstat.verify.claims import (
    Claim,
    Decision,
    EquivalentEquationClaim,
    ExpectationClaim,
    ProportionalityClaim,
    Verdict,
)
from symstat.verify.point_checks import DensityResolver, PointCheck

MAX_EVALUATIONS = 1_000_000  # evaluations in floats, or their like, on one claim
MAX_UNDECIDED_EVALUATIONS = 100_000  # on a run of `POINT_COUNT` or more undecided points
MULTIPRECISION_COST = 20  # of one evaluation, relative to floats
POINT_COUNT = 4  # points at which a claim must hold
INTEGRAL_POINT_COUNT = 2
INDICATOR_POINT_COUNT = 8  # enough for either of two bounds to be the tighter


class Verifier:
    def __init__(
        self,
        sampler: Sampler,
        definitions: Definitions,
        parameters: Sequence[Node],
        densities: DensityResolver | None = None,
        evaluation_budget: float = math.inf,
    ) -> None:
        """`evaluation_budget` limits the evaluations at one point, for untrusted formulas."""
        self.sampler, self.definitions, self.parameters = sampler, definitions, parameters
        self.densities, self.evaluation_budget = densities, evaluation_budget
        self._float_evaluator = sampler.create_evaluator(definitions, FAST)
        ranges = (range_ for range_ in sampler.space.ranges if range_.observed)
        bounding = {
            s
            for r in ranges
            for end in r.lower_bounds + r.upper_bounds
            for s in list_symbols(end.value)
        }
        self._has_parametric_support = not bounding.isdisjoint(map(get_symbol, parameters))
        self._given_point: tuple[Numbers, Point] | None = None
        self._precise_evaluators: dict[Arithmetic, Evaluator] = {}
        self._precise_given_point: Point | None = None
        self._select_arithmetic = select_precise_arithmetic
        self._sampled_points: list[tuple[Numbers, Point] | None] = []

    def decide_claim(self, claim: Claim, points: int | None = None) -> Decision:
        """Return HOLDS if `claim` is true at enough points, and FAILS if it is false at any."""
        kind = self._has_integral(claim), self._has_indicator(claim)
        required_count, confirmed = points or self._get_required_point_count(claim, *kind), 0
        start = checkpoint = self._count_evaluations()
        undecided_count = 0
        for numbers, outcome in islice(self._check_points(claim, *kind), 6 * required_count):
            if outcome is False:
                return Decision(Verdict.FAILS, numbers)
            confirmed += outcome is True
            if confirmed == required_count:
                return Decision(Verdict.HOLDS)
            count = self._count_evaluations()
            checkpoint, undecided_count = (
                (count, 0) if outcome else (checkpoint, undecided_count + 1)
            )
            is_stalled = (
                undecided_count >= POINT_COUNT and count - checkpoint > MAX_UNDECIDED_EVALUATIONS
            )
            if is_stalled or count - start > MAX_EVALUATIONS:
                break
        return Decision(Verdict.UNDECIDED)

    def copy_with_precision(self, digits: int) -> Verifier:
        verifier = Verifier(
            self.sampler, self.definitions, self.parameters, self.densities, self.evaluation_budget
        )
        verifier._select_arithmetic = lambda numbers: track_absorption(get_multiprecision(digits))
        return verifier

    def _count_evaluations(self) -> float:
        return self._float_evaluator.evaluation_count + MULTIPRECISION_COST * sum(
            evaluator.evaluation_count for evaluator in self._precise_evaluators.values()
        )

    def _get_precise_evaluator(self, numbers: Numbers) -> tuple[Evaluator, Point]:
        """Return the multiprecision evaluator and point for `numbers`. The point of the user's data
        is cached, together with its memoized sums.
        """
        if (arithmetic := self._select_arithmetic(numbers)) not in self._precise_evaluators:
            self._precise_evaluators[arithmetic] = self.sampler.create_evaluator(
                self.definitions, arithmetic
            )
        evaluator = self._precise_evaluators[arithmetic]
        if self._given_point is None or self._given_point[0] is not numbers:
            return evaluator, evaluator.make_point(numbers)
        self._precise_given_point = self._precise_given_point or evaluator.make_point(numbers)
        return evaluator, self._precise_given_point

    def iterate_outcomes(self, claim: Claim) -> Iterator[tuple[Numbers, bool | None]]:
        """Yield each sampled point with the truth value of `claim` there."""
        return self._check_points(claim, self._has_integral(claim), self._has_indicator(claim))

    def _check_points(
        self, claim: Claim, integrates: bool, uses_indicator: bool
    ) -> Iterator[tuple[Numbers, bool | None]]:
        is_approximate = (
            integrates
            or isinstance(claim, EquivalentEquationClaim)
            or any(map(_is_limit_operation, walk_tree(claim.tested_relation)))
        )
        # A quadrature or a limit evaluates at extreme values, where absorption is harmless.
        uses_extreme_values = integrates or any(
            isinstance(part, LimitNode) for part in walk_tree(claim.tested_relation)
        )
        context = self.sampler, self.densities, self.parameters

        def check_point(numbers: Numbers, evaluator: Evaluator, point: Point) -> bool | None:
            evaluator.evaluation_budget = (
                self.evaluation_budget
                if evaluator is self._float_evaluator
                else self.evaluation_budget / 10
            )
            tolerance = 1e-6 if is_approximate else 1e-10
            if claim.point is None:  # otherwise the work grows with the user's sample
                cost = 1 if evaluator is self._float_evaluator else MULTIPRECISION_COST
                evaluator.max_evaluation_count = evaluator.evaluation_count + MAX_EVALUATIONS / cost
            flags = evaluator.arithmetic.flags
            flags.has_absorbed = False
            try:
                outcome = PointCheck(
                    evaluator, *context, numbers, point, tolerance, uses_indicator, claim
                ).check_claim()
            finally:
                evaluator.max_evaluation_count = math.inf
            is_inconclusive = outcome is False and flags.has_absorbed and not uses_extreme_values
            return None if is_inconclusive else outcome

        for numbers, point in self._iterate_points(
            claim, integrates and not (uses_indicator and self._has_parametric_support)
        ):
            outcome, retry = None, True
            try:
                outcome = check_point(numbers, self._float_evaluator, point)
            except EVALUATION_ERRORS as error:
                # With a finite budget, retry in multiprecision only after an overflow.
                retry = self.evaluation_budget == math.inf or (
                    isinstance(error, OverflowError) and not integrates
                )
            if retry and not outcome:
                try:
                    outcome = check_point(numbers, *self._get_precise_evaluator(numbers))
                except EVALUATION_ERRORS:
                    outcome = None
            yield numbers, outcome

    def clear_caches(self) -> None:
        """Clear the compiled expressions; required after a name is redefined."""
        self._float_evaluator.clear_cache()
        self._precise_evaluators.clear()

    def _has_integral(self, claim: Claim) -> bool:
        return isinstance(claim, ExpectationClaim) or self.definitions.has_integral(
            claim.tested_relation
        )

    def _has_indicator(self, claim: Claim) -> bool:
        if isinstance(claim, ExpectationClaim):
            return False
        calls = (side for side in claim.tested_relation.operands if isinstance(side, Apply))
        bodies = (
            function.body for function in map(self.definitions.get_function, calls) if function
        )
        parts = chain(walk_tree(claim.tested_relation), *map(walk_tree, bodies))
        has_support = not isinstance(
            claim, ProportionalityClaim
        )  # that compares kernels inside the range only
        return any(
            (has_support and isinstance(part, DistributionNode)) or is_indicator(part)
            for part in parts
        )

    def _get_required_point_count(
        self, claim: Claim, integrates: bool, uses_indicator: bool
    ) -> int:
        if claim.point is not None:
            return 1
        if self._has_parametric_support and uses_indicator:
            return INDICATOR_POINT_COUNT
        return INTEGRAL_POINT_COUNT if integrates else POINT_COUNT

    def _iterate_points(
        self, claim: Claim, well_conditioned: bool
    ) -> Iterator[tuple[Numbers, Point]]:
        if claim.point is not None:
            if self._given_point is None or self._given_point[0] is not claim.point:
                self._given_point, self._precise_given_point = (
                    (claim.point, self._float_evaluator.make_point(claim.point)),
                    None,
                )
            yield self._given_point
            return
        # Inexpensive claims use two well-conditioned points, then points from a wider range.
        for index in range(
            0 if well_conditioned else self.sampler.WELL_CONDITIONED_COUNT - 2,
            self.sampler.MAX_ATTEMPTS,
        ):
            while len(self._sampled_points) <= index:
                numbers = self.sampler.sample_point(len(self._sampled_points))
                self._sampled_points.append(None if numbers is None else (numbers, dict(numbers)))
            sampled_point = self._sampled_points[index]
            if sampled_point and self._is_admissible(claim.assumptions, sampled_point[1]):
                yield sampled_point

    def _is_admissible(self, conditions: Sequence[Relation], point: Point) -> bool:
        try:
            return all(
                self._float_evaluator.compile_tree(condition)(point) for condition in conditions
            )
        except EVALUATION_ERRORS:
            return False


def _is_limit_operation(node: Node) -> bool:
    return isinstance(node, Deriv | LimitNode) or (isinstance(node, Apply) and node.primes > 0)
