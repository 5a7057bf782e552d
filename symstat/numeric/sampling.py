"""The ranges of a problem's variables, and seeded points inside them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST, Arithmetic
from symstat.numeric.definitions import Definitions, get_column_key, get_size_key
from symstat.numeric.evaluate import Evaluator, Point
from symstat.syntax.tree import Node, Pow, Relation, get_symbol

Numbers = dict[str, Any]


class RangeBound(NamedTuple):
    value: Node
    closed: bool


@dataclass(frozen=True)
class Range:
    """Where one variable lives. Its ends may depend on the variables before it."""

    variable: Node
    lower_bounds: tuple[RangeBound, ...] = ()
    upper_bounds: tuple[RangeBound, ...] = ()
    integer: bool = False
    choices: tuple[Node, ...] = ()
    size: Node | None = None  # the length of a column
    observed: bool = False
    total: Node | None = None  # what a column adds up to


@dataclass(frozen=True)
class Space:
    ranges: tuple[Range, ...]
    constraints: tuple[Relation, ...] = ()
    reference_values: tuple[
        float, ...
    ] = ()  # the numbers in the problem, near which things may happen

    def get_range(self, variable: Node) -> Range:
        return next(r for r in self.ranges if get_symbol(r.variable) == get_symbol(variable))

    def narrow_range(self, variable: Node, low: Node, high: Node) -> Space:
        """Return a copy with the range of `variable` added or restricted to `low` and `high`."""
        current_range = next((r for r in self.ranges if r.variable == variable), Range(variable))
        new = replace(
            current_range,
            lower_bounds=(*current_range.lower_bounds, RangeBound(low, True)),
            upper_bounds=(*current_range.upper_bounds, RangeBound(high, True)),
        )
        ranges = tuple(new if r is current_range else r for r in self.ranges)
        return replace(self, ranges=ranges if current_range in self.ranges else (*ranges, new))


def _generate_rows(numbers: Numbers) -> Iterator[Point]:
    """Yield `numbers`, and then a copy for each observation, with its values for `x_i`."""
    yield dict(numbers)
    columns = {key: value for key, value in numbers.items() if isinstance(value, list)}
    for index in range(max(map(len, columns.values()), default=0)):
        yield numbers | {
            key[:-1].replace("[", "_"): column[min(index, len(column) - 1)]
            for key, column in columns.items()
            if column
        }


class Sampler:
    """Draws points that grow wilder with their number.

    The first few are tame, for the sake of quadrature. Later ones range widely, and after those
    come samples that sit on an end of their support, so that `k = 0` is met too, or that huddle
    round some other number of the problem.
    """

    WELL_CONDITIONED_COUNT, INTERIOR_COUNT = 4, 12
    MAX_ATTEMPTS = 400  # points drawn in search of some that meet a claim's assumptions

    def __init__(self, space: Space) -> None:
        self.space, self.evaluator = space, Evaluator(Definitions(), FAST)

    def create_evaluator(self, definitions: Definitions, arithmetic: Arithmetic) -> Evaluator:
        """Return an evaluator in `arithmetic` for the points of this sampler."""
        return Evaluator(definitions, arithmetic)

    def sample_point(self, attempt_index: int) -> Numbers | None:
        """Return the point numbered `attempt_index`, or None if it violates a constraint."""
        random, numbers = Random(attempt_index), dict[str, Any]()
        try:
            for range_ in self.space.ranges:
                edgy = (
                    range_.observed
                    and attempt_index >= self.INTERIOR_COUNT
                    and attempt_index % 3 > 0
                )
                edge = random.choice(["low", "high", "same", ""]) if edgy else ""
                self._sample_range(range_, numbers, random, attempt_index, edge)
            tests = list(map(self.evaluator.compile_tree, self.space.constraints))
            inside = all(test(point) for test in tests for point in _generate_rows(numbers))
        except EVALUATION_ERRORS:
            return None
        return numbers if inside else None

    def resample_variables(
        self, variables: Sequence[Node], numbers: Numbers, attempt_index: int
    ) -> list[float]:
        """Return new values for `variables`, sampled independently of the data."""
        random, numbers = Random(f"redraw {attempt_index}"), dict(numbers)
        drawn = {}
        for range_ in sorted(map(self.space.get_range, variables), key=self.space.ranges.index):
            name = get_symbol(range_.variable).name
            drawn[name] = value = self._sample_value(range_, numbers, random, attempt_index)
            numbers[name] = math.sqrt(value) if isinstance(range_.variable, Pow) else value
        return [drawn[get_symbol(variable).name] for variable in variables]

    def _sample_range(
        self, range_: Range, numbers: Numbers, random: Random, attempt_index: int, edge: str
    ) -> None:
        symbol = get_symbol(range_.variable)

        def value() -> float:
            drawn = self._sample_value(range_, numbers, random, attempt_index, edge)
            return math.sqrt(drawn) if isinstance(range_.variable, Pow) else drawn

        if range_.size is None:
            numbers[symbol.name] = value()
            return
        size = numbers[get_size_key(symbol.sub)] = int(
            self.evaluator.compile_tree(range_.size)(numbers)
        )
        siblings = [key for key in numbers if key.endswith(f"[{symbol.sub}]")]
        column: list[float] = []
        for row_index in range(size):
            for key in siblings:
                numbers[key[:-1].replace("[", "_")] = numbers[key][row_index]
            column.append(column[0] if column and edge == "same" else value())
        for _ in range(8 if attempt_index < self.WELL_CONDITIONED_COUNT else 0):
            # Were all observations the same, k = n would hide a slip in a factor with n - k.
            column[-1] = value() if len(set(column)) == 1 else column[-1]
        if range_.total is not None:
            # Shares are whole 1024ths, so that they add up exactly.
            total, parts = (
                self.evaluator.compile_tree(range_.total)(numbers),
                1 if range_.integer else 1024,
            )
            weights = [random.uniform(0.3, 1) for _ in column]
            draws = random.choices(range(size), weights, k=int(total * parts))
            column, numbers[symbol.sub] = [draws.count(k) / parts for k in range(size)], float(size)
        numbers[get_column_key(symbol)] = column
        # Outside a sum, `x_i` and `x` stand for a typical observation.
        numbers[symbol.name] = column[-1]
        numbers.setdefault(symbol.base, column[-1])

    def _sample_value(
        self, range_: Range, numbers: Point, random: Random, attempt_index: int, edge: str = ""
    ) -> float:
        compile = self.evaluator.compile_tree
        if range_.choices:
            return float(compile(random.choice(range_.choices))(numbers))
        lowers = [(compile(value)(numbers), not closed) for value, closed in range_.lower_bounds]
        uppers = [(compile(value)(numbers), closed) for value, closed in range_.upper_bounds]
        low, low_open = max(lowers, default=(-math.inf, True))
        high, high_closed = min(uppers, default=(math.inf, False))
        if range_.integer and lowers:
            low, low_open = (math.floor(low) + 1 if low_open else math.ceil(low)), False
        if range_.integer and uppers:
            high, high_closed = (math.floor(high) if high_closed else math.ceil(high) - 1), True
        if low > high:
            raise ValueError("empty range")
        if edge == "low" and not low_open:
            return float(low)
        if edge == "high" and high_closed:
            return float(high)
        if lowers and uppers:
            if range_.integer:
                return float(random.randint(int(low), int(high)))
            margin = 0.2 if attempt_index < self.WELL_CONDITIONED_COUNT else 0.03
            return float(low + (high - low) * random.uniform(margin, 1 - margin))
        if (
            range_.observed
            and not edge
            and attempt_index >= self.INTERIOR_COUNT
            and attempt_index % 2
        ):
            nearby = [
                *self.space.reference_values,
                *(v for v in numbers.values() if isinstance(v, float)),
            ]
            value = Random(attempt_index).choice(nearby or [0.0]) + random.uniform(-0.6, 0.6)
            if low <= (value := round(value) if range_.integer else value) <= high:
                return float(value)
        distance = self._sample_offset(range_, random, attempt_index)
        if lowers or uppers:
            return float(low + distance if lowers else high - distance)
        return distance * random.choice([-0.5, 0.5] if not range_.integer else [-1, 1])

    def _sample_offset(self, range_: Range, random: Random, attempt_index: int) -> float:
        if range_.integer:
            return random.randint(
                2 if attempt_index < self.WELL_CONDITIONED_COUNT and not range_.observed else 0,
                4 if attempt_index < 5 * self.INTERIOR_COUNT else 9,
            )
        if attempt_index < self.WELL_CONDITIONED_COUNT:
            return random.uniform(1.3, 3.7)
        return float(
            10 ** random.uniform(-1, 0.8 if attempt_index < 10 * self.INTERIOR_COUNT else 4)
        )
