"""The paragraphs that explain why the user's data have no maximum likelihood estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from sympy import Expr, S

from symstat.algebra.display_trees import build_display_tree
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.number_nodes import to_short_node
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.steps import Table
from symstat.inference.likelihood.boundary_limits import BoundaryLimit, get_objective
from symstat.inference.likelihood.profile import ImplicitProblem
from symstat.numeric.optimise import Axis, OptimizationResult
from symstat.syntax.build import make_number, make_relation, make_sum
from symstat.syntax.tree import Apply, Neg, Node, make_variable
from symstat.tasks.sections.numbers import build_value_claim, list_input_claims, substitute_values


@dataclass(frozen=True)
class NoMaximumWriter:
    """`objective` is the name of the function whose terms are in `problem`."""

    builder: ScalarBuilder
    problem: ImplicitProblem
    objective: Apply

    @property
    def variables(self) -> list[Node]:
        return [make_variable(parameter.name) for parameter in self.problem.parameters]

    def to_tree(self, expr: Expr) -> Node:
        return build_display_tree(expr, self.problem.scope)

    def describe_inputs(self) -> Message | None:
        """Return the sentence that gives the values of the statistics, if there are any."""
        inputs = list_input_claims([self.to_tree(get_objective(self.problem))], self.builder)
        return Message("mle_estimates.inputs", inputs=inputs) if inputs else None

    def write_limit(self, boundary: BoundaryLimit) -> None:
        """Write that the supremum is the limit `boundary`, which is infinite or at infinity."""
        (variable,), (approach, limit, _) = self.variables, boundary
        point = self.to_tree(approach.point)
        if approach.point.is_infinite:
            path: Node | Message = make_relation(variable, "to", point)
        else:
            path = Message(
                "no_maximum.approach",
                is_from_above=bool(approach.side > 0),
                variable=variable,
                point=point,
            )
        is_unbounded = limit.value is S.Infinity
        text = join_sentences(
            self.describe_inputs(),
            Message(
                "no_maximum.limit", is_unbounded=is_unbounded, path=path, function=self.objective
            ),
            Message("no_maximum.conclusion"),
        )
        table = None if is_unbounded else self._tabulate_differences(boundary)
        self.builder.add_step(text, table=table, is_computed=True)

    def _tabulate_differences(self, boundary: BoundaryLimit) -> Table | None:
        """Return the distance below the limit at the first three powers of ten that approach it."""
        (variable,), builder = self.variables, self.builder
        terms = map(self.to_tree, (boundary.limit.value, get_objective(self.problem)))
        difference = make_sum([next(terms), Neg(next(terms))])
        rows, previous = [], math.inf
        for exponent in range(1, 10):
            point = make_number(boundary.boundary_direction * 10**exponent)
            formula = substitute_values(difference, {variable: point})
            value = builder.calculator.compute_value(formula)
            if (
                value
                and 1e-15 < value < previous
                and (claim := build_value_claim([formula], builder))
            ):
                rows.append((point, claim))
                previous = value
            if len(rows) == 3:
                headers = (variable,), Message("no_maximum.distance_header")
                cells = tuple((point, claim.statement.operands[-1]) for point, claim in rows)
                return Table(headers, cells, tuple(claim for _, claim in rows))
        return None

    def write_search_result(self, peak: OptimizationResult, axes: Sequence[Axis]) -> None:
        """Write the outcome `peak` of a numerical search that found no unique maximum."""
        if peak.kind == "flat":
            variables = compress(self.variables, peak.boundary_directions)
            sentences = [Message("no_maximum.flat", variables=variables)]
        else:
            path = self.list_limits(peak, axes)
            sentences = [
                Message("no_maximum.search", is_unbounded=peak.kind == "unbounded", path=path),
                Message("no_maximum.conclusion"),
            ]
        self.builder.add_step(join_sentences(self.describe_inputs(), *sentences), is_computed=True)

    def list_limits(self, peak: OptimizationResult, axes: Sequence[Axis]) -> list[Node]:
        """Return `variable -> bound` for each variable that tends to a bound at `peak`."""
        return [
            make_relation(variable, "to", self._format_bound(axis[direction > 0]))
            for variable, axis, direction in zip(
                self.variables, axes, peak.boundary_directions, strict=True
            )
            if direction
        ]

    def _format_bound(self, value: float) -> Node:
        return self.to_tree(S(value)) if math.isinf(value) else to_short_node(value)
