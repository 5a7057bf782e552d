"""A figure as points in the unit square, which TikZ and SVG draw alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from symstat.derivation.figures import Figure
from symstat.derivation.messages import Message
from symstat.render.messages import get_catalogue

Point = tuple[float, float]
MAX_AXIS_CHARACTERS = 55  # along an axis


class Trace(NamedTuple):
    label: str
    runs: list[list[Point]]  # connected polylines


class Tick(NamedTuple):
    place: float
    text: str


@dataclass(frozen=True)
class Plot:
    traces: list[Trace]
    across: list[Tick]
    upwards: list[Tick]
    is_discrete: bool
    peak: Point | None


def build_plot(figure: Figure) -> Plot | None:
    """Return `figure` scaled to the unit square, or None if it has no visible data."""
    finite_values = sorted(filter(math.isfinite, figure.curves[0].y_values))
    left, right = figure.x_values[0], figure.x_values[-1]
    if len(finite_values) < 2 or not left < right:
        return None
    bottom = figure.y_minimum or 0.0
    top = figure.maximum[1] if figure.maximum else _compute_y_limit(figure)
    if not bottom < top:
        return None
    top += (top - bottom) * 0.08
    offset = min(b - a for a, b in pairwise(figure.x_values)) / 5 if figure.is_discrete else 0
    if figure.is_discrete:
        margin = max(2 * offset, (right - left) / 30)
        left, right = left - margin, right + margin

    def scale_point(x: float, y: float) -> Point:
        return (x - left) / (right - left), (y - bottom) / (top - bottom)

    traces = []
    for curve, shift in zip(figure.curves, (0, -offset, offset), strict=False):
        points = [
            scale_point(x + shift, y) for x, y in zip(figure.x_values, curve.y_values, strict=True)
        ]
        runs = (
            [[p for p in points if 0 <= p[1] <= 1]] if figure.is_discrete else _clip_curve(points)
        )
        if runs := [run for run in runs if run]:
            traces.append(Trace(_format_curve_label(curve.label), runs))
    are_integers = figure.is_discrete and all(x_value % 1 == 0 for x_value in figure.x_values)
    across = list(_generate_ticks(left, right, 7, min_step=1 if are_integers else 0))
    if sum(len(tick.text) + 2 for tick in across) > MAX_AXIS_CHARACTERS:
        across = across[:: 2 if len(across) < 5 else 3]
    if figure.is_discrete and len(figure.x_values) <= 6:
        across = [Tick(scale_point(x, 0)[0], _format_tick(x, f"{x:.4g}")) for x in figure.x_values]
    peak = figure.maximum and scale_point(*figure.maximum)
    return Plot(traces, across, list(_generate_ticks(bottom, top, 5)), figure.is_discrete, peak)


def _compute_y_limit(figure: Figure) -> float:
    """Return a y limit that includes the peaks of `figure`, but not a pole at an endpoint."""

    def find_peak_height(heights: Sequence[float]) -> float:
        inside = heights if figure.is_discrete else heights[3:-3]
        inner, outer = (max(filter(math.isfinite, part), default=0.0) for part in (inside, heights))
        return min(outer, 1.6 * inner)

    first, *rest = (find_peak_height(curve.y_values) for curve in figure.curves)
    return min(max([first, *rest]), 3 * first)


def _clip_curve(points: Sequence[Point]) -> list[list[Point]]:
    """Return the polylines of `points`, clipped to 0 <= y <= 1."""

    def find_intersection(inner: Point, outer: Point) -> list[Point]:
        if math.isnan(outer[1]):
            return []
        edge = float(outer[1] > 1)
        fraction = (edge - inner[1]) / (outer[1] - inner[1])
        return [(inner[0] + fraction * (outer[0] - inner[0]), edge)]

    runs = []
    for is_inside, group in groupby(range(len(points)), lambda k: 0 <= points[k][1] <= 1):
        if is_inside:
            first, *_, last = [*group] * 2
            before = find_intersection(points[first], points[first - 1]) if first else []
            after = find_intersection(points[last], points[last + 1]) if points[last + 1 :] else []
            runs.append([*before, *points[first : last + 1], *after])
    return [run for run in runs if len(run) > 1]


def _generate_ticks(low: float, high: float, max_count: int, min_step: float = 0) -> Iterator[Tick]:
    """Yield ticks in [`low`, `high`] at multiples of 1, 2 or 5 times a power of ten."""
    raw_step = max((high - low) / max_count, min_step)
    power = math.floor(math.log10(raw_step))
    step = next(m * 10.0**power for m in (1, 2, 5, 10) if m * 10.0**power >= raw_step)
    decimals = -math.floor(math.log10(step) + 1e-9)
    size = max(abs(low), abs(high))
    digits = max(0, math.floor(math.log10(size)) + decimals)
    format_spec = f".{max(0, decimals)}f" if 1e-4 < size < 1e7 else f".{digits}e"
    for k in range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1):
        yield Tick((k * step - low) / (high - low), _format_tick(k, format(k * step, format_spec)))


def _format_tick(value: float, text: str) -> str:
    return text if value else "0"


def _format_curve_label(kind: str) -> str:
    return "".join(map(str, get_catalogue().format_text(Message("document.curve", kind=kind))))
