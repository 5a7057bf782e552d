"""Finding, for the user's data, a maximum that has no closed form."""

import math
from collections.abc import Sequence

import numpy as np
from sympy import Expr, S

from symstat.derivation.messages import Message, Text, join_sentences
from symstat.derivation.number_nodes import to_literal, to_rounded_node, to_short_node
from symstat.derivation.steps import Table
from symstat.errors import CannotDerive, DataError
from symstat.inference.likelihood.boundary_limits import (
    BoundaryLimit,
    find_boundary_limits,
    find_range,
)
from symstat.inference.likelihood.supremum import reconcile_maxima
from symstat.numeric.arithmetic import Number
from symstat.numeric.high_precision import CONTEXT
from symstat.numeric.optimise import OptimizationResult
from symstat.numeric.search import MaximumSearch
from symstat.numeric.vectorized import Array
from symstat.probability.data_context import build_context
from symstat.syntax.build import make_equation, make_number, make_relation
from symstat.syntax.tree import Group, Node
from symstat.tasks.mle.no_maximum import NoMaximumWriter
from symstat.tasks.sections.likelihood.maximization import add_hat
from symstat.tasks.sections.likelihood.score_equations import (
    ScoreEquationWriter,
    make_derivative_node,
)
from symstat.tasks.sections.numbers import substitute_values
from symstat.verify.claims import Claim

MAX_ROWS = 8
MAX_SCORE_COLUMNS = 3
SINGULARITY_OFFSET = 1e-18  # from a removable singularity, for a limit to the precision of a float


class NumericalSearch:
    """The numerical maximum of what remains of a log-likelihood."""

    def __init__(self, equation_writer: ScoreEquationWriter) -> None:
        self.equation_writer = equation_writer
        self.builder, self.variables = equation_writer.builder, equation_writer.variables
        builder, problem = equation_writer.builder, equation_writer.problem
        self.writer = NoMaximumWriter(builder, problem, equation_writer.objective)
        self.context = build_context(problem.scope, builder.calculator, builder.to_tree)
        self.scores = list(map(equation_writer.build_sum, equation_writer.scores))
        ranges = [find_range(p, problem, self.context) for p in problem.parameters]
        self.search = MaximumSearch(
            self.variables,
            equation_writer.build_sum([t for t in problem.terms if t.has(*problem.parameters)]),
            self.scores,
            list(map(equation_writer.build_sum, equation_writer.hessian_terms.values())),
            [builder.to_tree(difference) for difference, _ in problem.constraints],
            [(self._convert_bound(low), self._convert_bound(high)) for low, high in ranges],
            equation_writer.concavity_proof is not None,
            builder.calculator,
        )
        if any(axis.low >= axis.high for axis in self.search.axes):
            raise DataError("No value of the parameters puts all of these data inside the support.")

    def _convert_bound(self, bound: Expr) -> Node | None:
        return None if bound.is_infinite else self.builder.to_tree(bound)

    def _evaluate_constant(self, expr: Expr) -> Number | None:
        return self.search.compiler.evaluate_constant(self.writer.to_tree(expr))

    def write_result(self) -> OptimizationResult | None:
        """Write the maximum and return it; return None if the data have no unique one."""
        peaks, limits = self.search.find_peaks(), list[BoundaryLimit]()
        is_proved = (
            self.equation_writer.concavity_proof is not None
            and bool(peaks)
            and peaks[0].kind == "top"
        )
        if len(self.variables) == 1 and not is_proved:
            limits += find_boundary_limits(self.equation_writer.problem, self.context)
        if pole := next((limit for limit in limits if limit.limit.value is S.Infinity), None):
            self.writer.write_limit(pole)
            return None
        peaks = reconcile_maxima(peaks, limits, self._evaluate_constant)
        if not peaks or peaks[0].kind == "stuck":
            raise CannotDerive(
                "symstat's numerical search did not settle on a maximum for these data.",
                hint="The likelihood may be flat along a ridge, or largest on a curved boundary.",
            )
        best = peaks[0]
        if best.kind in ("top", "edge"):
            self._write_maximum(best, peaks[1:])
            return best
        increasing_limits = (
            limit
            for limit in limits
            if (limit.boundary_direction,) == best.boundary_directions
            and limit.limit.direction == -1
        )
        if best.kind == "unreached" and (boundary := next(increasing_limits, None)):
            self.writer.write_limit(boundary)
        else:
            self.writer.write_search_result(best, self.search.axes)
        return None

    def evaluate_at_maximum(self, formula: Expr, peak: OptimizationResult) -> float | None:
        """Return `formula`, or its limit, at a `peak` that was found in high precision."""
        if peak.precise_point is None or peak.kind != "top":
            return None
        point: Sequence[Number] = peak.precise_point
        if self._is_singular(peak):
            point = [CONTEXT.mpf(x) + SINGULARITY_OFFSET for x in peak.point.tolist()]
        value = self.search.compiler.compile_tree(self.builder.to_tree(formula))(point)
        return None if value is None else float(value)

    def _is_singular(self, peak: OptimizationResult) -> bool:
        """Return whether the formula of the log-likelihood is undefined at `peak`."""
        return self.search.precise_objective.evaluate(peak.point.tolist()) is None

    def _write_maximum(
        self, best: OptimizationResult, others: Sequence[OptimizationResult]
    ) -> None:
        builder, inputs = self.builder, self.writer.describe_inputs()
        for variable, value in zip(self.variables, best.point.tolist(), strict=True):
            builder.register_value(add_hat(variable), to_literal(value))
        if best.kind == "edge":
            text = Message(
                "numerical_maximum.boundary", path=self.writer.list_limits(best, self.search.axes)
            )
            builder.add_step(join_sentences(inputs, text), is_computed=True)
        elif best.standard_errors is None:
            text = Message("numerical_maximum.high_precision")
            builder.add_step(
                join_sentences(inputs, self._describe_search(others), text), is_computed=True
            )
            self._write_singularity(best)
        else:
            text = Message(
                "numerical_maximum.iterations",
                is_concave=bool(self.equation_writer.concavity_proof),
            )
            builder.add_step(
                join_sentences(inputs, self._describe_search(others), text),
                table=self.build_table(best),
            )
        ties = [
            peak
            for peak in others
            if peak.kind in ("top", "edge")
            and math.isclose(peak.value, best.value, rel_tol=1e-13, abs_tol=1e-9)
            and not np.allclose(peak.point, best.point, rtol=1e-4, atol=1e-12)
        ]
        if ties:
            text = Message("numerical_maximum.tie", points=_list_points([best, *ties]))
            builder.add_remark(text, is_caveat=True)

    def _write_singularity(self, best: OptimizationResult) -> None:
        """Add a remark if the formula of the log-likelihood is undefined at `best`."""
        if self._is_singular(best):
            pairs = zip(self.variables, best.point.tolist(), strict=True)
            values = [make_equation(variable, to_short_node(value)) for variable, value in pairs]
            function = self.equation_writer.objective.head
            self.builder.add_remark(
                Message("numerical_maximum.singularity", values=values, function=function)
            )

    def _describe_search(self, others: Sequence[OptimizationResult]) -> Message | None:
        if self.equation_writer.concavity_proof is not None:
            return None
        points = _list_points([peak for peak in others if peak.kind == "top"])
        return Message("numerical_maximum.search", points=points)

    def build_table(self, best: OptimizationResult) -> Table:
        """Return the table of Newton iterates towards `best`, computed from rounded values."""
        assert best.standard_errors is not None
        decimal_counts = [4 - math.floor(math.log10(error)) for error in best.standard_errors]
        rows, claims = [], []
        for step, point in enumerate(self.compute_iterates(best, decimal_counts)):
            cells = [
                to_literal(float(x), decimals)
                for x, decimals in zip(point, decimal_counts, strict=True)
            ]
            derivatives = [
                substitute_values(score, dict(zip(self.variables, cells, strict=True)))
                for score in self.scores
            ]
            values = [
                to_rounded_node(self.builder.calculator.compute_value(derivative) or 0)
                for derivative in (derivatives if len(cells) <= MAX_SCORE_COLUMNS else ())
            ]
            numbers = self.builder.calculator.numbers
            claims += [
                Claim(make_relation(s, "approx", v), point=numbers)
                for s, v in zip(derivatives, values, strict=False)
            ]
            rows.append((make_number(step), *cells, *values))
        derivatives = [
            make_derivative_node(self.equation_writer.objective, variable)
            for variable in self.variables
        ]
        headers: tuple[Text, ...] = (
            Message("numerical_maximum.step_header"),
            *((node,) for node in (*self.variables, *derivatives)),
        )
        return Table(headers[: len(rows[0])], tuple(rows), tuple(claims))

    def compute_iterates(
        self, best: OptimizationResult, decimal_counts: Sequence[int]
    ) -> list[Array]:
        """Return undamped Newton iterates that converge to `best`, rounded to `decimal_counts`."""
        assert best.standard_errors is not None

        def round_point(point: Array, dropped_digits: int) -> Array:
            return np.array(
                [
                    round(x, decimals - dropped_digits)
                    for x, decimals in zip(point, decimal_counts, strict=True)
                ]
            )

        for dropped_digits, offset in ((4, 0.5), (4, 0), (3, 0.1), (3, 0), (2, 0), (1, 0)):
            iterates = [round_point(best.point + offset * best.standard_errors, dropped_digits)]
            while len(iterates) <= MAX_ROWS and math.isfinite(
                self.search.landscape.compute_value(iterates[-1])
            ):
                gradient, hessian = self.search.landscape.compute_derivatives(iterates[-1])
                if not (np.isfinite(hessian).all() and np.linalg.det(hessian)):
                    break
                next_point = round_point(iterates[-1] - np.linalg.solve(hessian, gradient), 0)
                if (next_point == iterates[-1]).all():
                    if (np.abs(next_point - best.point) < 1e-3 * best.standard_errors).all():
                        return iterates
                    break
                iterates.append(next_point)
        return [round_point(best.point, 0)]


def _list_points(peaks: Sequence[OptimizationResult]) -> list[Node]:
    """Return the coordinates of the first four `peaks`."""
    return [
        Group("()" if len(peak.point) > 1 else "", tuple(map(to_rounded_node, peak.point)))
        for peak in peaks[:4]
    ]
