"""Comparing an answer with the derived result at one point, and searching for a difference."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from symstat.checker.answers.boundaries import (
    BoundarySearch,
    count_entries,
    get_entry,
    list_switches,
)
from symstat.checker.answers.domain import MAX_SAMPLE_SIZE, Domain, Slot
from symstat.checker.answers.sampling import draw_simple_points, draw_wide_points, find_constants
from symstat.numeric.arithmetic import EVALUATION_ERRORS, Number
from symstat.numeric.sampling import Numbers
from symstat.syntax.build import make_call, make_sum
from symstat.syntax.tree import ZERO, Neg, Node, Num, map_children, walk_tree

FLOAT_TOLERANCE = 1e-11  # floats that agree this closely are not recomputed
PRECISE_POINT_COUNT = 4  # the first points are recomputed in any case
MAX_SWITCHES = 24
MAX_SINGULAR_SHARE = 0.2  # of generic points; a removable singularity is rarer
MIN_AGREEMENTS = 4


class Outcome(Enum):
    EQUAL = auto()
    DIFFERENT = auto()
    TIED = auto()  # different, but both maximise the likelihood
    SKIPPED = auto()  # outside the domain, or beyond the arithmetic
    SINGULAR = auto()  # the answer divides by zero
    UNDEFINED = auto()  # the answer takes a root or a logarithm of a negative number
    UNDECIDED = auto()  # different, but the point is no counterexample


class Component(NamedTuple):
    """One number of a result, as resolved formulas. `slack` allows for rounded decimals."""

    expected: Node
    actual: Node
    label: str = ""
    slack: Node = ZERO


class Evidence(NamedTuple):
    outcome: Outcome
    point: Numbers
    component: Component | None = None
    expected: float = 0.0
    actual: float = 0.0


@dataclass
class Report:
    """`failure` is a counterexample, or else a point that prevents the verdict `correct`."""

    failure: Evidence | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    is_exhaustive: bool = True  # whether every boundary was within reach

    @property
    def is_wrong(self) -> bool:
        return self.failure is not None and self.failure.outcome is Outcome.DIFFERENT

    @property
    def is_correct(self) -> bool:
        agreements = sum(outcome in (Outcome.EQUAL, Outcome.TIED) for outcome in self.outcomes)
        return self.failure is None and self.is_exhaustive and agreements >= MIN_AGREEMENTS


def _confirm_difference(point: Numbers, actual: Number) -> Outcome:
    return Outcome.DIFFERENT


@dataclass(frozen=True)
class Comparison:
    """`review` has the last word on a difference, given the point and the answer's value."""

    components: Sequence[Component]
    domain: Domain
    review: Callable[[Numbers, Number], Outcome] = _confirm_difference
    tolerance: float = 1e-25  # relative

    def list_trees(self) -> list[Node]:
        return [tree for part in self.components for tree in (part.expected, part.actual)]

    def compare_at(self, point: Numbers, is_precise: bool = False) -> Evidence:
        """Return the evidence of the component that is least favourable to the answer."""
        worst = Evidence(Outcome.EQUAL, point)
        for component in self.components:
            if is_precise or not self._agrees_in_floats(component, point):
                evidence = self._compare_precisely(component, point)
                if evidence.outcome is Outcome.DIFFERENT:
                    return evidence
                worst = max(worst, evidence, key=lambda other: other.outcome.value)
        return worst

    def is_equal_at(self, point: Numbers) -> bool:
        """Return whether all components agree at `point`, without the cost of `review`."""
        return replace(self, review=_confirm_difference).compare_at(point).outcome is Outcome.EQUAL

    def _agrees_in_floats(self, component: Component, point: Numbers) -> bool:
        evaluate = self.domain.evaluators.evaluate_float
        expected, actual = evaluate(component.expected, point), evaluate(component.actual, point)
        if expected is None or actual is None:
            return False
        slack = evaluate(component.slack, point) or 0
        tolerance = max(FLOAT_TOLERANCE, self.tolerance)
        return abs(expected - actual) <= tolerance * abs(expected) + 0.99 * slack

    def _compare_precisely(self, component: Component, point: Numbers) -> Evidence:
        estimate, skipped = self.domain.evaluators.estimate, Evidence(Outcome.SKIPPED, point)
        try:
            expected = estimate(component.expected, point)
        except EVALUATION_ERRORS:
            return skipped
        try:
            actual, slack = estimate(component.actual, point), estimate(component.slack, point)
        except (ZeroDivisionError, ValueError) as error:
            outcome = Outcome.UNDEFINED if isinstance(error, ValueError) else Outcome.SINGULAR
            return Evidence(outcome, point, component) if self.domain.contains(point) else skipped
        except EVALUATION_ERRORS:
            return skipped
        scale, noise = abs(expected.value), 1e6 * (expected.error + actual.error)
        if (
            abs(expected.value - actual.value)
            <= self.tolerance * scale + slack.value * 1.001 + noise
        ):
            return Evidence(Outcome.EQUAL, point) if noise <= 1e-6 * scale else skipped
        if not self.domain.contains(point):
            return skipped
        outcome, values = (
            self.review(point, actual.value),
            (float(expected.value), float(actual.value)),
        )
        is_printable = values[0] != values[1] and all(map(math.isfinite, values))
        if outcome is Outcome.DIFFERENT and not is_printable:
            outcome = Outcome.UNDECIDED
        return Evidence(outcome, point, component, *values)

    def search_domain(self) -> Report:
        """Try simple points, then the whole domain, then both sides of every boundary."""
        trees, evaluators = self.list_trees(), self.domain.evaluators
        constants = find_constants([*trees, *self.domain.conditions], evaluators)
        report, points = Report(), list[Numbers]()
        for point in chain(
            draw_simple_points(self.domain), draw_wide_points(self.domain, constants)
        ):
            points.append(point)
            if self._record(point, report):
                return report
        self._check_singularities(points, report)
        switches, search = list_switches(trees), BoundarySearch(self.domain, points)
        for point in chain.from_iterable(map(search.visit_boundary, switches[:MAX_SWITCHES])):
            if self._record(point, report):
                return report
        derived = list_switches(component.expected for component in self.components)
        thresholds = find_constants(set(search.uncrossed) - set(derived), evaluators)
        needs_larger_sample = (
            self.domain.size_keys and max(thresholds, default=0) >= MAX_SAMPLE_SIZE
        )
        report.is_exhaustive = len(switches) <= MAX_SWITCHES and not needs_larger_sample
        return report

    def search_points(self, points: Iterable[Numbers]) -> Report:
        """Try only `points`, which cannot confirm an answer that has cases."""
        report = Report(is_exhaustive=not list_switches(part.actual for part in self.components))
        for point in points:
            evidence = self.compare_at(point)
            report.outcomes.append(evidence.outcome)
            if (
                evidence.outcome.value >= Outcome.UNDEFINED.value
                or evidence.outcome is Outcome.DIFFERENT
            ):
                report.failure = evidence
                break
        return report

    def _record(self, point: Numbers, report: Report) -> bool:
        """Add the outcome at `point` to `report`, and return whether it is a counterexample."""
        evidence = self.compare_at(point, len(report.outcomes) < PRECISE_POINT_COUNT)
        report.outcomes.append(evidence.outcome)
        if evidence.outcome is Outcome.DIFFERENT:
            report.failure = self._shrink(evidence)
        elif evidence.outcome in (Outcome.UNDEFINED, Outcome.UNDECIDED):
            report.failure = report.failure or evidence
        return report.is_wrong

    def _check_singularities(self, points: Sequence[Numbers], report: Report) -> None:
        """A division by zero is forgiven at degenerate samples, but not throughout a region."""
        generic = [
            pair for pair in zip(points, report.outcomes, strict=True) if _is_generic(pair[0])
        ]
        singular = [point for point, outcome in generic if outcome is Outcome.SINGULAR]
        if len(singular) > MAX_SINGULAR_SHARE * len(generic):
            report.failure = report.failure or Evidence(Outcome.UNDEFINED, singular[0])

    def _shrink(self, evidence: Evidence) -> Evidence:
        """Return a counterexample with fewer observations and fewer digits, if there is one."""
        for list_candidates in (self._list_subsamples, self._list_roundings):
            results = map(self.compare_at, filter(None, list_candidates(evidence.point)))
            evidence = next((r for r in results if r.outcome is Outcome.DIFFERENT), evidence)
        return evidence

    def _list_subsamples(self, point: Numbers) -> Iterator[Numbers | None]:
        for size in (size for size in (2, 3, 4, 6, 10, 30) if size < count_entries(point)):
            yield self.domain.build_point(
                lambda slot, size=size: min(
                    get_entry(point, slot), size if slot.is_size else math.inf
                )  # type: ignore[misc]
            )

    def _list_roundings(self, point: Numbers) -> Iterator[Numbers | None]:
        for digits in range(1, 13):

            def choose(slot: Slot, digits: int = digits) -> float:
                value = get_entry(point, slot)
                return value if slot.is_size else float(f"{value:.{digits}g}")

            yield self.domain.build_point(choose)


def _is_generic(point: Numbers) -> bool:
    """Return whether no column of `point` is constant and no scalar is zero."""
    return all(len(set(v)) > 1 if isinstance(v, list) else v != 0 for v in point.values())


def build_slack(tree: Node, min_digits: int) -> Node:
    """Return how far `tree` moves if each decimal of `min_digits` or more digits was rounded."""

    def shift(node: Node, decimal: Num) -> Node:
        if node != decimal:
            return map_children(node, lambda child: shift(child, decimal))
        value = Decimal(decimal.text)
        return Num(f"{value + Decimal(5).scaleb(int(value.as_tuple().exponent) - 1):f}")

    decimals = (
        part
        for part in dict.fromkeys(walk_tree(tree))
        if isinstance(part, Num)
        and "." in part.text
        and len(Decimal(part.text).normalize().as_tuple().digits) >= min_digits
    )
    return make_sum(
        make_call("abs", make_sum([shift(tree, decimal), Neg(tree)])) for decimal in decimals
    )
