"""Points on both sides of each boundary between the cases of a formula."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random

from symstat.checker.answers.domain import Domain, Slot
from symstat.checker.answers.resolution import list_keys
from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import (
    Add,
    Call,
    Div,
    IndexedReduction,
    Neg,
    Node,
    Num,
    Relation,
    get_children,
)

MAX_BISECTIONS = 60
MAX_DESCENT_STEPS = 120
MAX_BISECTED_LENGTH = 120  # entries in a point; a longer one is bisected only if no other will do


def list_switches(trees: Iterable[Node]) -> list[Node]:
    """Return formulas that change sign where a max, min, abs, floor or indicator changes case."""
    switches = (switch for tree in trees for switch in _find_switches(tree))
    return [switch for switch in dict.fromkeys(switches) if list_keys(switch)]


def _find_switches(node: Node) -> Iterator[Node]:
    match node:
        case Call("max" | "min", arguments):
            yield from (Add((a, Neg(b))) for a, b in combinations(arguments, 2))
        case Call("abs", (argument,)):
            yield argument
        case Call("floor" | "ceiling", (argument,)):
            yield argument
            yield Add((argument, Neg(Call("floor", (argument,))), Neg(Div(Num("1"), Num("2")))))
        case Relation():
            yield from (Add((left, Neg(right))) for left, _, right in node.iterate_links())
    for switch in (switch for child in get_children(node) for switch in _find_switches(child)):
        if isinstance(node, IndexedReduction) and node.index in list_keys(switch):
            yield from (
                IndexedReduction(op, switch, node.index, node.lower, node.upper)
                for op in ("min", "max")
            )
        else:
            yield switch


class BoundarySearch:
    """`uncrossed` collects the switches for which only one sign was found."""

    def __init__(self, domain: Domain, points: Sequence[Numbers]) -> None:
        self.domain, self.points = domain, sorted(points, key=count_entries)
        self.uncrossed: list[Node] = []

    def visit_boundary(self, switch: Node) -> Iterator[Numbers]:
        """Yield points that approach the zeros of `switch` from both sides."""
        values = [(self._evaluate(switch, point), point) for point in self.points]
        defined = [(value, point) for value, point in values if value]
        positive = [point for value, point in defined if value > 0]
        negative = [point for value, point in defined if value < 0]
        if positive and negative:
            for start, end in self._select_pairs(positive, negative):
                yield from self._bisect(switch, start, end)
        elif defined:
            short = [pair for pair in defined if count_entries(pair[1]) <= MAX_BISECTED_LENGTH]
            yield from self._descend(switch, *min(short or defined, key=lambda pair: abs(pair[0])))

    def _evaluate(self, switch: Node, point: Numbers | None) -> float | None:
        return None if point is None else self.domain.evaluators.evaluate_float(switch, point)

    def _select_pairs(
        self, positive: Sequence[Numbers], negative: Sequence[Numbers]
    ) -> list[tuple[Numbers, Numbers]]:
        """Prefer equal sample sizes, since then the bisection ends at the boundary itself."""
        by_length = {count_entries(point): point for point in reversed(negative)}
        pairs = {
            length: (point, by_length[length])
            for point in reversed(positive)
            if (length := count_entries(point)) in by_length and length <= MAX_BISECTED_LENGTH
        }
        ordered = [pairs[length] for length in sorted(pairs)]
        return [*ordered[:3], *ordered[3:][-1:], (positive[0], negative[0])]

    def _bisect(self, switch: Node, positive: Numbers, negative: Numbers) -> Iterator[Numbers]:
        low, high, previous = 0.0, 1.0, list[Numbers | None]()
        for _ in range(MAX_BISECTIONS):
            share = (low + high) / 2
            point = interpolate(self.domain, positive, negative, share)
            if point is None or (value := self._evaluate(switch, point)) is None:
                return
            if point not in previous:
                yield point
            elif previous[-3:].count(point) == 3 or count_entries(point) > MAX_BISECTED_LENGTH:
                return
            if value == 0:
                return
            previous.append(point)
            low, high = (share, high) if value > 0 else (low, share)

    def _descend(self, switch: Node, value: float, point: Numbers) -> Iterator[Numbers]:
        """Minimise the magnitude of `switch` until its sign changes. A good step is doubled."""
        random = Random(0)
        step = _draw_step(point, random)
        for _ in range(MAX_DESCENT_STEPS):
            candidate = _apply_step(self.domain, point, step)
            new_value = self._evaluate(switch, candidate)
            if candidate and new_value and (new_value > 0) != (value > 0):
                yield candidate
                yield from self._bisect(switch, *((point, candidate)[:: 1 if value > 0 else -1]))
                return
            if candidate and new_value is not None and abs(new_value) < abs(value):
                yield candidate
                if new_value:
                    value, point = new_value, candidate
                    step = replace(step, exponent=max(-500, min(2 * step.exponent, 500)))
                    continue
            step = _draw_step(point, random)
        self.uncrossed.append(switch)


def count_entries(point: Numbers) -> int:
    return sum(len(value) if isinstance(value, list) else 1 for value in point.values())


def get_entry(point: Numbers, slot: Slot) -> float:
    """Return the value of `point` for `slot`; a column that is too short is repeated."""
    value = point[slot.key]
    return float(value[slot.index % len(value)] if isinstance(value, list) else value)


def interpolate(domain: Domain, start: Numbers, end: Numbers, share: float) -> Numbers | None:
    def choose(slot: Slot) -> float:
        first, last = get_entry(start, slot), get_entry(end, slot)
        return first + share * (last - first)

    return domain.build_point(choose)


@dataclass(frozen=True)
class _Step:
    """Multiplies by `2**exponent` the distance of some values from an end of their range."""

    key: str | None  # None for every variable but the sizes
    is_one_entry: bool
    is_from_high: bool
    exponent: float


def _draw_step(point: Numbers, random: Random) -> _Step:
    exponent = random.choice((1, -1)) * 10 ** random.uniform(-3, 1)
    return _Step(
        random.choice([None, *point]), random.random() < 0.3, random.random() < 0.5, exponent
    )


def _apply_step(domain: Domain, point: Numbers, step: _Step) -> Numbers | None:
    factor = math.pow(2, step.exponent)

    def choose(slot: Slot) -> float:
        value = get_entry(point, slot)
        if slot.is_size:
            limit = max(value, MAX_BISECTED_LENGTH)
            return min(value * factor, limit) if slot.key == step.key else value
        if step.key not in (None, slot.key) or (step.is_one_entry and slot.index):
            return value
        end = slot.high if step.is_from_high else slot.low
        origin = end if math.isfinite(end) else 0
        return origin + (value - origin) * factor

    return domain.build_point(choose)
