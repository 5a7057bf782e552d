"""The assertions of a derivation. A claim holds the tree that is displayed."""

from dataclasses import dataclass, field
from enum import Enum
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import Div, MatrixLiteral, Node, Relation

UP_TO_A_CONSTANT = "+C"  # as a sign: the sides differ by a term that is free of the parameters


@dataclass(frozen=True)
class Claim:
    """`statement` is true wherever `assumptions` hold, or else only at `point`.

    Under `propto`, the two sides differ by a factor that is free of the parameters.
    """

    statement: Relation
    assumptions: tuple[Relation, ...] = field(default=(), kw_only=True)
    point: Numbers | None = field(default=None, kw_only=True)

    @property
    def tested_relation(self) -> Relation:
        """The relation that the verifier evaluates."""
        return self.statement


@dataclass(frozen=True)
class ExpectationClaim(Claim):
    """`statement` equates expectations, which are computed by quadrature or summation.

    If one side is zero, the other need only be within the error of that computation.
    """

    def list_pairs(self) -> list[tuple[Node, Node]]:
        return list(pairwise(self.statement.operands))


@dataclass(frozen=True)
class EntrywiseClaim(ExpectationClaim):
    """The right side is a symmetric matrix, whose upper triangle equals `definitions`."""

    definitions: tuple[Node, ...]

    def list_pairs(self) -> list[tuple[Node, Node]]:
        matrix = self.statement.operands[-1]
        assert isinstance(matrix, MatrixLiteral)
        indices = combinations_with_replacement(range(matrix.width), 2)
        return [
            (definition, entry)
            for definition, (j, k) in zip(self.definitions, indices, strict=True)
            for entry in {matrix.rows[j][k], matrix.rows[k][j]}
        ]


@dataclass(frozen=True)
class RootClaim(Claim):
    """The statement is an equation in `unknown` that `root` satisfies and other values do not."""

    unknown: Node
    root: Node


@dataclass(frozen=True)
class EquivalentEquationClaim(Claim):
    """The statement is the equation `expression = 0`, with `unknowns` for the parameters.

    For any values of them, its left side less its right is `expression` over `factor`.
    """

    expression: Node
    factor: Node
    unknowns: tuple[tuple[Node, Node], ...]  # each with the parameter that it stands for


@dataclass(frozen=True)
class ProportionalityClaim(Claim):
    """As functions of `variables` alone, `definition` is proportional to the right side,
    or to the density of the distribution that stands there."""

    variables: tuple[Node, ...]
    definition: Node  # of the left side, up to a constant
    constant: Node | None = None  # a divisor of the right side, which is costly and cancels

    @property
    def tested_relation(self) -> Relation:
        right = self.statement.operands[-1]
        if isinstance(right, Div) and right.denominator == self.constant:
            right = right.numerator
        return Relation((self.definition, right), self.statement.ops[-1:])


@dataclass(frozen=True)
class MaximumClaim(Claim):
    """Each side after the first is where the objective is largest in `variable`.

    `other_estimates` gives the remaining variables, with their values at the maximum.
    """

    objective: Node
    variable: Node
    other_estimates: tuple[tuple[Node, Node], ...] = ()


class Verdict(Enum):
    HOLDS = "holds"
    FAILS = "fails"
    UNDECIDED = "undecided"


class Decision(NamedTuple):
    verdict: Verdict
    counterexample: Numbers | None = None
