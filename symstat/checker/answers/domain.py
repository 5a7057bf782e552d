"""The points at which an answer must hold: the model's space, under the derivation's conditions."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from symstat.checker.answers.evaluation import Evaluators
from symstat.checker.answers.resolution import Resolver, UnresolvedName, get_key, list_keys
from symstat.numeric.arithmetic import EVALUATION_ERRORS
from symstat.numeric.sampling import Numbers, Range, RangeBound
from symstat.syntax.build import make_call, make_relation
from symstat.syntax.tree import ONE, IndexedReduction, Node, Relation, get_symbol

MAX_SAMPLE_SIZE = 3000
PROBABILITY_UNITS = 1024  # a probability vector has multiples of 1/1024, so its sum is exact


@dataclass(frozen=True, slots=True)
class Slot:
    """One number of a point: entry `index` under `key`, which lies between `low` and `high`."""

    key: str
    index: int
    low: float
    high: float
    is_integer: bool
    is_size: bool


type Chooser = Callable[[Slot], float]


class Domain:
    """`fixed` holds the variables that keep one value at every point."""

    def __init__(
        self,
        resolver: Resolver,
        conditions: Iterable[Relation],
        fixed: Numbers,
        evaluators: Evaluators,
    ) -> None:
        self.fixed, self.evaluators, self._resolver = fixed, evaluators, resolver
        self.ranges = [_resolve_range(range_, resolver) for range_ in resolver.space.ranges]
        self._sizes = {
            get_symbol(r.variable).sub: r.size for r in self.ranges if r.size is not None
        }
        self._constant_ends = {
            get_key(range_): self._find_ends(range_, {})
            for range_ in self.ranges
            if not list_keys(*(end.value for end in (*range_.lower_bounds, *range_.upper_bounds)))
        }
        self.size_keys = list_keys(*self._sizes.values())
        bounds = (bound for range_ in resolver.space.ranges for bound in list_bounds(range_))
        self.conditions = self._resolve_conditions([*resolver.space.constraints, *conditions])
        self._bounds = self._resolve_conditions(bounds)

    def contains(self, numbers: Numbers) -> bool:
        """Decide membership without rounding error."""
        try:
            tests = (*self._bounds, *self.conditions)
            return all(self.evaluators.evaluate_precisely(test, numbers) for test in tests)
        except EVALUATION_ERRORS:
            return False

    def build_point(self, choose: Chooser) -> Numbers | None:
        """Return the point nearest to what `choose` proposes, or None if it breaks a condition."""
        numbers = dict(self.fixed)
        try:
            for range_ in self.ranges:
                self._assign(range_, numbers, choose)
        except EVALUATION_ERRORS:
            return None
        is_inside = all(self.evaluators.evaluate_float(c, numbers) for c in self.conditions)
        return numbers if is_inside else None

    def _resolve_conditions(self, conditions: Iterable[Relation]) -> list[Node]:
        """A condition on `x_i` is required of every i. One on an unknown name is omitted."""
        tests = []
        for condition in conditions:
            with suppress(UnresolvedName):
                test: Node = make_call("indicator", self._resolver.resolve(condition))
                for index in sorted(list_keys(test) & self._sizes.keys()):
                    test = IndexedReduction("min", test, index, ONE, self._sizes[index])
                tests.append(test)
        return tests

    def _assign(self, range_: Range, numbers: Numbers, choose: Chooser) -> None:
        key = get_key(range_)
        if range_.size is None:
            if key not in self.fixed:
                numbers[key] = self._choose_entry(range_, numbers, choose, 0, 1)
            return
        index_key, count = (
            get_symbol(range_.variable).sub,
            int(self._evaluate(range_.size, numbers)),
        )
        if count > MAX_SAMPLE_SIZE:
            raise ValueError(f"{key} has {count} entries")
        if key not in self.fixed:
            column = []
            for index in range(count):
                numbers[index_key] = index + 1
                column.append(self._choose_entry(range_, numbers, choose, index, count))
            if range_.total is not None:
                column = _apportion(column, self._evaluate(range_.total, numbers), range_.integer)
            numbers[key] = column
        numbers[index_key] = count  # outside a sum, `x_i` is the last entry

    def _choose_entry(
        self, range_: Range, numbers: Numbers, choose: Chooser, index: int, count: int
    ) -> float:
        key = get_key(range_)
        if range_.choices:
            choices = sorted(self._evaluate(choice, numbers) for choice in range_.choices)
            proposal = choose(Slot(key, index, choices[0], choices[-1], False, False))
            return min(choices, key=lambda choice: abs(choice - proposal))
        ends = self._constant_ends.get(key) or self._find_ends(range_, numbers)
        low, low_is_closed, high, high_is_closed = ends
        if is_size := key in self.size_keys:
            high = min(high, MAX_SAMPLE_SIZE)
        proposal = choose(Slot(key, index, low, high, range_.integer, is_size))
        if range_.integer:  # staggered, so that a common shift changes one entry at a time
            proposal = math.floor(proposal + (index + 0.5) / count)
        value = float(min(max(proposal, low), high))
        is_excluded = (value == low and not low_is_closed) or (value == high and not high_is_closed)
        if low > high or (is_excluded and not range_.integer) or not math.isfinite(value):
            raise ValueError(f"{key} = {value} is outside its range")
        return value

    def _find_ends(self, range_: Range, numbers: Numbers) -> tuple[float, bool, float, bool]:
        """Return the lower and the upper end of `range_`, each followed by whether it is closed."""
        return (
            *self._find_end(range_.lower_bounds, numbers, 1, range_.integer),
            *self._find_end(range_.upper_bounds, numbers, -1, range_.integer),
        )

    def _find_end(
        self, ends: Sequence[RangeBound], numbers: Numbers, sign: int, is_integer: bool
    ) -> tuple[float, bool]:
        """Return the tightest lower (`sign` 1) or upper (-1) end, and whether it is closed."""
        values = ((self.evaluators.evaluate_float(end.value, numbers), end) for end in ends)
        known = [(sign * value, not end.closed) for value, end in values if value is not None]
        value, is_open = max(known, default=(-math.inf, True))
        if is_integer and known:
            return sign * (math.floor(value) + 1 if is_open else math.ceil(value)), True
        return sign * value, not is_open

    def _evaluate(self, tree: Node, numbers: Numbers) -> float:
        if (value := self.evaluators.evaluate_float(tree, numbers)) is None:
            raise ValueError("a size or a total is undefined")
        return value


def list_bounds(range_: Range) -> Iterator[Relation]:
    """Yield the ends of `range_` as inequalities."""
    for ends, operator in ((range_.lower_bounds, ">"), (range_.upper_bounds, "<")):
        for value, closed in ends:
            yield make_relation(range_.variable, f"{operator}=" if closed else operator, value)


def _resolve_range(range_: Range, resolver: Resolver) -> Range:
    def resolve_ends(ends: Sequence[RangeBound]) -> tuple[RangeBound, ...]:
        return tuple(end._replace(value=resolver.resolve(end.value)) for end in ends)

    return replace(
        range_,
        lower_bounds=resolve_ends(range_.lower_bounds),
        upper_bounds=resolve_ends(range_.upper_bounds),
        choices=tuple(map(resolver.resolve, range_.choices)),
        size=range_.size and resolver.resolve(range_.size),
        total=range_.total and resolver.resolve(range_.total),
    )


def _apportion(weights: Sequence[float], total: float, is_integer: bool) -> list[float]:
    """Return counts or probabilities in proportion to `weights` whose sum is exactly `total`."""
    units, weight_sum = 1 if is_integer else PROBABILITY_UNITS, math.fsum(weights)
    cuts = [round(total * units * partial / weight_sum) for partial in accumulate(weights)]
    return [(end - start) / units for start, end in pairwise([0, *cuts])]
