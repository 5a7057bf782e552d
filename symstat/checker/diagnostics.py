"""What the checker says about one claim."""

from dataclasses import dataclass, field
from typing import Any, Literal

from symstat.syntax.tree import Node

Value = float | list[Any]  # a matrix is a list of rows
Verdict = Literal["correct", "wrong", "given", "unchecked"]
VERDICTS: tuple[Verdict, ...] = ("correct", "wrong", "given", "unchecked")


@dataclass(frozen=True)
class Counterexample:
    """Values at which two sides differ. Under `∝` or `+ C` it takes two values of the parameter."""

    values: dict[str, Value]
    left: Value
    right: Value
    second_point: Counterexample | None = None
    text: str = ""  # where the two are not the values of the sides, but shapes that do not fit


@dataclass(frozen=True)
class Diagnostic:
    verdict: Verdict
    reason: str
    counterexample: Counterexample | None = None
    hint: str = ""
    term: Node | None = None  # where the sides differ
    repaired: Node | None = None
    start: int = 0  # of the right-hand side, or of the new equation, in the source
    end: int = 0
    tree: Node | None = None  # the claim, if it could be read
    text: str = field(default="")  # the claim as it was written


GIVEN_DIAGNOSTIC = Diagnostic("given", "It defines or sets up what follows.")
