"""The estimator that a handout studies, and its first two moments."""

from dataclasses import dataclass
from typing import NamedTuple

from sympy import Expr

from symstat.algebra.scope import Scope
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.inference.estimation.estimators import Estimator
from symstat.probability.expectations import Expectation
from symstat.syntax.tree import TWO, Apply, Node, Pow
from symstat.tasks.risk.enumeration import build_enumerated_moment
from symstat.tasks.sections.expectation.writer import ExpectationWriter, make_mean_node


class EstimatorMoments(NamedTuple):
    """The mean and the variance, each None if it is not finite."""

    mean: Expectation | None = None
    variance: Expectation | None = None
    value_at_mean: Expr | None = None  # the estimator, with its only sum replaced by its mean


class Reduction(NamedTuple):
    """The estimator and its square as functions of one variable, or their means given it."""

    writer: ExpectationWriter
    function: Expr
    square: Expr


@dataclass
class EstimatorContext:
    builder: ScalarBuilder
    name: Node
    estimator: Estimator
    writers: list[ExpectationWriter]  # for one observation of each sample

    @property
    def scope(self) -> Scope:
        """The scope in which the means of observations are computed."""
        return self.writers[0].random_variable.outer_scope

    def define_moment(self, order: int, fallback: Node | None = None) -> Apply:
        """Return `E[T^order]`, defined by enumerating samples if possible, else by `fallback`."""
        name = make_mean_node(self.name if order == 1 else Pow(self.name, TWO))
        if definition := build_enumerated_moment(self.estimator, order, self.writers) or fallback:
            self.builder.define_reference(name, definition)
        return name
