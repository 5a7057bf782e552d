"""The pictures of a derivation, as sampled curves."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from symstat.derivation.messages import Text
from symstat.syntax.tree import Node


class Curve(NamedTuple):
    """`heights` are at the figure's abscissas, and are not finite where nothing is drawn."""

    label: str
    y_values: tuple[float, ...]


@dataclass(frozen=True)
class Figure:
    """Functions of one variable. The first curve is the subject, and the rest are its context."""

    variable: Node
    quantity: Text  # the label of the vertical axis
    caption: Text
    x_values: tuple[float, ...]
    curves: tuple[Curve, ...]
    is_discrete: bool = False
    maximum: tuple[float, float] | None = None
    y_minimum: float | None = None  # the bottom of the vertical axis, where it is not zero


@dataclass(frozen=True, eq=False)
class LazyFigures:
    """Figures that are computed on first access, since that imports NumPy."""

    factory: Callable[[], Iterable[Figure]] = tuple

    @cached_property
    def computed(self) -> tuple[Figure, ...]:
        return tuple(self.factory())

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyFigures, (partial(tuple, self.computed),)
