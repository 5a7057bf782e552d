"""Seeded points that cover a domain: both signs, many scales and sizes, ties and end points."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from symstat.checker.answers.domain import MAX_SAMPLE_SIZE, Domain, Slot
from symstat.checker.answers.evaluation import Evaluators
from symstat.checker.answers.resolution import list_keys
from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import Node, get_children

SIMPLE_POINT_COUNT = 40
POINT_COUNT = 360
MAX_ENTRY_COUNT = 30_000  # over all points, where a large sample size is fixed
MAX_EXPONENT = 9  # scales run from 1e-9 to 1e9, and further around the formulas' own constants
_SIZES = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 11, 24)
_LARGE_SIZES = (40, 101, 250)
_PATTERNS = ("spread", "spread", "spread", "equal", "outlier", "clustered", "wide", "ends")


def find_constants(trees: Iterable[Node], evaluators: Evaluators) -> list[float]:
    """Return the magnitudes of the largest constant subtrees, near which a case may change."""
    constants, stack = set[float](), list(trees)
    while stack:
        tree = stack.pop()
        value = None if list_keys(tree) else evaluators.evaluate_float(tree, {})
        if value is None:
            stack += get_children(tree)
        elif 1e-100 < abs(value) < 1e100:
            constants.add(abs(value))
    return sorted(constants)


def draw_simple_points(domain: Domain, count: int = SIMPLE_POINT_COUNT) -> Iterator[Numbers]:
    """Yield points of small round numbers, which make the most readable counterexamples."""
    for seed in range(count):
        random = Random(seed)

        def choose(slot: Slot, random: Random = random, seed: int = seed) -> float:
            if slot.is_size:
                return 2 + seed % 2 + seed // 16
            if math.isfinite(slot.high - slot.low):
                share = random.random() if slot.is_integer else random.choice((0.25, 0.5, 0.75))
                return slot.low + share * (slot.high - slot.low)
            return _offset_from_end(
                slot, random.randint(1, 4 + seed // 8), random.choice((1, 1, -1))
            )

        if (numbers := domain.build_point(choose)) is not None:
            yield numbers


def draw_wide_points(domain: Domain, constants: Sequence[float]) -> Iterator[Numbers]:
    """Yield points from the whole domain, with values and sample sizes near `constants`."""
    thresholds = [c for c in constants if _SIZES[-4] < c < MAX_SAMPLE_SIZE]
    large_sizes = [
        *_LARGE_SIZES * 3,
        *(int(c) + step for c in thresholds[:4] for step in (0, 1, 2)),
    ]
    fixed_size = max((domain.fixed.get(key, 1) for key in domain.size_keys), default=1)
    count = min(POINT_COUNT, int(MAX_ENTRY_COUNT / fixed_size))
    sizes = [*(None for _ in range(count)), *large_sizes]
    for seed, size in enumerate(sizes):
        chooser = _RandomChooser(Random(f"wide {seed}"), constants, size)
        if (numbers := domain.build_point(chooser)) is not None:
            yield numbers


@dataclass(frozen=True)
class _Profile:
    """How the entries of one variable are drawn. `sign` 0 gives each entry a random sign."""

    pattern: str
    scale: float
    sign: int
    share: float  # the position of the typical entry between two finite ends
    target: float | None  # a constant of the formulas, used where it is inside the range


class _RandomChooser:
    def __init__(self, random: Random, constants: Sequence[float], size: int | None) -> None:
        self.random, self.constants, self.size = random, constants, size
        self.common_scale = self._draw_scale() if random.random() < 0.5 else None
        self.profiles: dict[str, _Profile] = {}

    def __call__(self, slot: Slot) -> float:
        if slot.is_size:
            return self.size or self.random.choice(_SIZES)
        if slot.key not in self.profiles:
            self.profiles[slot.key] = self._draw_profile()
        profile = self.profiles[slot.key]
        is_typical = profile.pattern == "equal" or (profile.pattern == "outlier" and slot.index > 0)
        if profile.target is not None and slot.low <= profile.target <= slot.high:
            return profile.target * (1 if is_typical else self.random.uniform(0.9, 1.1))
        if math.isfinite(slot.high - slot.low):
            share = profile.share if is_typical else self._draw_entry_share(profile)
            return slot.low + share * (slot.high - slot.low)
        distance = profile.scale if is_typical else self._draw_distance(profile)
        sign = profile.sign or (1 if is_typical else self.random.choice((1, -1)))
        return _offset_from_end(slot, distance, sign)

    def _draw_profile(self) -> _Profile:
        random, sign = self.random, self.random.choice((0, 0, 1, -1))
        has_target = random.random() < 0.2
        return _Profile(
            random.choice(_PATTERNS),
            (self.common_scale or self._draw_scale()) * random.choice((1, 2, random.uniform(1, 5))),
            sign,
            self._draw_share(),
            (sign or 1) * random.choice([0.0, *self.constants]) if has_target else None,
        )

    def _draw_scale(self) -> float:
        kind = self.random.random()
        if kind < 0.2 and self.constants:
            constant = self.random.choice(self.constants) ** self.random.choice((1, 1, -1, 0.5))
            return float(constant * 10.0 ** self.random.randint(-1, 1))
        limit = 1 if kind < 0.6 else MAX_EXPONENT
        return 10.0 ** self.random.randint(-limit, limit)

    def _draw_share(self) -> float:
        margin = 10.0 ** -self.random.randint(1, MAX_EXPONENT)
        uniform = self.random.random()
        return self.random.choice((0, 1, margin, 1 - margin, 0.5, uniform, uniform, uniform))

    def _draw_entry_share(self, profile: _Profile) -> float:
        uniform = self.random.random()
        match profile.pattern:
            case "ends":
                return float(uniform < profile.share)
            case "wide":
                return math.pow(10, -MAX_EXPONENT * uniform)
            case "clustered":
                return 0.98 * profile.share + 0.02 * uniform
        return uniform

    def _draw_distance(self, profile: _Profile) -> float:
        match profile.pattern:
            case "ends":
                return profile.scale * self.random.randint(0, 2)
            case "wide":
                return math.pow(10, self.random.uniform(-MAX_EXPONENT, MAX_EXPONENT))
            case "clustered":
                return profile.scale * (1 + 1e-3 * self.random.random())
        return profile.scale * self.random.expovariate(1)


def _offset_from_end(slot: Slot, distance: float, sign: int) -> float:
    """Return the value at `distance` from the slot's finite end, or else from zero."""
    if math.isfinite(slot.low):
        return slot.low + distance
    return slot.high - distance if math.isfinite(slot.high) else sign * distance
