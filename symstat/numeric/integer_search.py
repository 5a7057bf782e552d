"""The local maxima of a function of an integer, from the signs of its successive differences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symstat.numeric.arithmetic import Number
from symstat.numeric.calculator import Calculator
from symstat.numeric.high_precision import CONTEXT, PreciseCompiler, PreciseFunction
from symstat.numeric.optimise import SCAN_BUDGET
from symstat.numeric.vectorized import BatchEvaluator
from symstat.syntax.tree import Node

MAX_SCAN_LENGTH = 200_000  # consecutive values, in floats
MAX_OFFSET = 10**24  # from the first value, in high precision
MAX_LANDMARKS = 50
TIE_TOLERANCE = 1e-90


class IntegerMaximum(NamedTuple):
    """`maximisers` are the equally high best local maxima, in order; there may be none."""

    maximisers: list[int]
    height: Number
    is_still_rising: bool  # at the largest value examined, which is not the end of the range


@dataclass(frozen=True)
class IntegerSearch:
    """`difference` is `objective(k + 1) - objective(k)`, for `first <= k < last`."""

    variable: Node
    objective: Node
    difference: Node
    first: int
    last: float  # an integer, or infinite
    is_unimodal: bool
    calculator: Calculator

    @cached_property
    def compiler(self) -> PreciseCompiler:
        return PreciseCompiler([self.variable], self.calculator)

    @cached_property
    def _functions(self) -> list[PreciseFunction]:
        return list(map(self.compiler.compile_tree, (self.objective, self.difference)))

    def find_maximum(self) -> IntegerMaximum:
        """Bisect each change of the difference from positive to negative on a geometric grid."""
        signs = [(k, sign) for k in self._create_grid() if (sign := self._get_sign(k))]
        padded = [(self.first - 1, 1), *signs]
        padded += [(int(self.last), -1)] if self.last < math.inf else []
        peaks = [
            self._bisect(low, high)
            for (low, left), (high, right) in pairwise(padded)
            if left > right
        ]
        neighbours = {k + step for k in peaks for step in (0, 1) if k + step <= self.last}
        heights = {k: self._evaluate(k) for k in sorted(neighbours)}
        best = max(heights.values(), default=CONTEXT.ninf)
        maximisers = [k for k, height in heights.items() if height > best - TIE_TOLERANCE]
        if best > 1e20 or best < -1e20:  # the tolerance is lost in rounding
            maximisers = [k for k, height in heights.items() if height == best > -math.inf]
        return IntegerMaximum(maximisers, best, padded[-1][1] > 0)

    def _evaluate(self, k: int) -> Number:
        value = self._functions[0]([k])
        return CONTEXT.ninf if value is None else value

    def _get_sign(self, k: int) -> int:
        """Return the sign of the difference at `k`; 0 if it is negligible or undefined."""
        value = self._functions[1]([k])
        if value is None:
            value = self._evaluate(k + 1) - self._evaluate(k)
        return int(value > TIE_TOLERANCE) - int(value < -TIE_TOLERANCE)

    def _bisect(self, low: int, high: int) -> int:
        """Return a `k` in (`low`, `high`] at which the function stops rising."""
        while high - low > 1:
            middle = (low + high) // 2
            is_rising = self._get_sign(middle) > 0 or self._evaluate(middle) == -math.inf
            low, high = (middle, high) if is_rising else (low, middle)
        return high

    def _create_grid(self) -> Sequence[int]:
        points = [self.first + offset for offset in _generate_offsets(self.is_unimodal)]
        if not self.is_unimodal:
            points += [k + step for k in self._scan_in_floats() for step in (-1, 0, 1)]
        points += [int(self.last) - 1] if self.last < math.inf else []
        return sorted({k for k in points if self.first <= k < self.last})

    def _scan_in_floats(self) -> list[int]:
        """Return the best of the first consecutive values, and the best of the data's values."""
        surface = BatchEvaluator([self.variable], self.calculator)
        difference, objective = (
            surface.compile_formulas([t]) for t in (self.difference, self.objective)
        )
        count = int(
            min(self.last - self.first, MAX_SCAN_LENGTH, SCAN_BUDGET // surface.sample_size)
        )
        if count < 1:
            return []
        steps = difference(float(self.first) + np.arange(count, dtype=float)[:, None])[:, 0]
        # Before the last undefined difference, the likelihood is zero.
        start = int(np.flatnonzero(~(steps < np.inf)).max(initial=-1)) + 1
        points = [self.first + start + int(np.argmax(np.append(0, np.cumsum(steps[start:]))))]
        landmarks = np.round(
            np.concatenate([[self.first], *surface.columns.values()]).astype(float)
        )
        landmarks = landmarks[(landmarks > self.first + count)][:count]
        if len(landmarks):
            heights = np.nan_to_num(objective(landmarks[:, None])[:, 0], nan=-np.inf)
            points += map(int, landmarks[np.argsort(-heights)[:MAX_LANDMARKS]])
        return points


def _generate_offsets(is_sparse: bool) -> Iterator[int]:
    offset = 0
    while offset <= MAX_OFFSET:
        yield offset
        offset = offset * (100 if is_sparse else 2 if offset < 10**7 else 10) or 1
