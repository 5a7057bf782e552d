"""A finished derivation, and the results that it reaches."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sympy import Expr

from symstat.algebra.scope import Scope
from symstat.derivation.figures import LazyFigures
from symstat.derivation.messages import Text
from symstat.derivation.steps import Step
from symstat.syntax.tree import Node, Relation
from symstat.verify.evidence import Evidence

type Status = Literal["closed_form", "implicit", "none"]


@dataclass(frozen=True)
class Quantity:
    """A result with its statistics written out, and its value if the user's numbers fix it.

    `evidence` is that of the statement in the steps that gives this formula. `conditions` are
    those that only some results need, this one among them.
    """

    expr: Expr  # for matrices, a `partial` that builds the expression when it is exported
    tree: Node
    value: float | list[Any] | None = None
    evidence: Evidence | None = field(default=None, compare=False)
    conditions: tuple[Relation, ...] = ()


@dataclass(frozen=True)
class NamedDistribution:
    """A result that is a member of a family of distributions."""

    family: str
    parameters: tuple[Quantity, ...]
    tree: Node


@dataclass(frozen=True)
class Derivation:
    task: str
    title: Text
    status: Status
    steps: tuple[Step, ...]
    results: Mapping[str, Quantity | NamedDistribution]
    conditions: tuple[Relation, ...]
    scope: Scope  # of the user's own symbols
    notation: tuple[tuple[Node, Node], ...]  # each named statistic, with its definition
    figures: LazyFigures = field(default=LazyFigures(), compare=False)
    accented_notation: tuple[tuple[Node, Node], ...] = ()  # the same for `hat(p)` and `bar(x)`

    def get_conditions(self, key: str) -> tuple[Relation, ...]:
        """Return the conditions of the result under `key`, without those of other results."""
        specific = {
            name: result.conditions
            for name, result in self.results.items()
            if isinstance(result, Quantity)
        }
        foreign = set[Relation]().union(*specific.values())
        shared = (condition for condition in self.conditions if condition not in foreign)
        return (*shared, *specific.get(key, ()))
