"""Validation that some sample in the support can have the given summaries."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import cached_property
from operator import methodcaller
from typing import Any

from sympy import Abs, Expr, Mul, Rational, S, Symbol, exp, expand, postorder_traversal

from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.functions import AbsoluteValue, Aggregate
from symstat.errors import DataError
from symstat.model.model import Model
from symstat.model.summaries import Summaries
from symstat.model.summary_constraints import Constraint, list_constraints
from symstat.numeric.calculator import Calculator
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Node, get_symbol, make_variable

MAX_EXPONENT = 700  # of a power of e that a float can hold
RELATIVE_TOLERANCE = 1e-12  # for summaries that were computed in floats
# Just under half a unit: equal values are not rounded in opposite directions.
ROUNDING_ERROR = Fraction(499, 1000)

type Measure = Callable[[_SummaryValues], float | None]


@dataclass(frozen=True)
class GivenSummary:
    """A summary as the user gave it: its name, its value, and the rounding error of that."""

    name: str
    value: Fraction
    error: Fraction


def infer_rounding_error(raw: Any) -> Fraction:
    """Return half a unit in the last decimal of `raw`. An integer or a fraction is exact."""
    try:
        exponent = Decimal(str(raw).removesuffix("" if isinstance(raw, str) else ".0")).as_tuple()[
            2
        ]
    except InvalidOperation:
        return Fraction()
    is_decimal = isinstance(exponent, int) and -400 < exponent < 0
    return ROUNDING_ERROR * Fraction(10) ** int(exponent) if is_decimal else Fraction()


def build_summaries(
    model: Model, given: Mapping[Node, GivenSummary], inputs: Calculator
) -> Summaries:
    """Return the aggregates that `given` determines; raise DataError if they are infeasible."""
    # Where two summaries give the same sum, the more precise one is used.
    ordered = dict(sorted(given.items(), key=lambda item: item[1].error))
    checker = _Checker(model, ordered, inputs)
    checker.check_keys()
    checker.check_consistency()
    aggregates = checker.values.list_aggregates()
    for constraint in list_constraints(model, aggregates, checker.values.evaluate_formula):
        checker.check_constraint(constraint)
    for aggregate in sorted(aggregates, key=str):
        checker.check_integer(aggregate)
        checker.check_choice(aggregate)
    return checker.values.summaries


class _SummaryValues:
    """The values of formulas in aggregates, from the given summaries and the data."""

    def __init__(self, model: Model, given: Mapping[Node, Fraction], inputs: Calculator) -> None:
        self.model, self.inputs, self.summaries = model, inputs, Summaries(model, given)
        self.given = given
        self.keys = {self.summaries.to_sympy(key): Rational(value) for key, value in given.items()}
        self.by_formula = {self._normalize_formula(key): value for key, value in self.keys.items()}

    def list_aggregates(self) -> set[Aggregate]:
        formulas = (*self.keys, *self.by_formula, *self.summaries.known_sums)
        aggregates = set[Aggregate]().union(*(formula.atoms(Aggregate) for formula in formulas))
        return {
            aggregate for aggregate in aggregates if not self.model.scope.has_parameter(aggregate)
        }

    def evaluate_formula(self, expr: Expr) -> float | None:
        """Return the value of `expr`, or None if it is undefined or undetermined by the inputs."""
        values = {
            aggregate: self._resolve_aggregate(aggregate) for aggregate in expr.atoms(Aggregate)
        }
        expr = self.keys.get(expr, expr).xreplace(values)
        for kind in (Aggregate, Symbol):  # the sums of the data, then the sizes and constants
            parts = list(expr.atoms(kind))
            numbers = [
                self.inputs.compute_value(build_display_tree(part, self.model.scope))
                for part in parts
            ]
            if None in numbers:
                return None
            exact = (n if isinstance(n, Fraction) else float(n or 0) for n in numbers)
            expr = expr.xreplace(dict(zip(parts, map(Rational, exact), strict=True)))
        return _compute_float(expr)

    def compute_discrepancy(self, key: Node) -> float | None:
        """Return the value that the known sums imply for summary `key`, minus its given value."""
        formula = self.summaries.to_sympy(key)
        implied = self.summaries.expand_aggregates(formula).xreplace(self.summaries.known_sums)
        if any(self._resolve_aggregate(part) != part for part in implied.atoms(Aggregate)):
            return None
        return self.evaluate_formula(implied - Rational(self.given[key]))

    def _resolve_aggregate(self, aggregate: Aggregate) -> Expr:
        formula = self._normalize_formula(aggregate)
        return self.by_formula.get(formula, formula).xreplace(self.summaries.known_sums)

    def _normalize_formula(self, expr: Expr) -> Expr:
        return expand(
            self.summaries.expand_aggregates(expr), log=False, power_base=False, power_exp=False
        )


class _Checker:
    def __init__(
        self, model: Model, given: Mapping[Node, GivenSummary], inputs: Calculator
    ) -> None:
        self.model, self.given, self.inputs = model, given, inputs
        self.values = self._build_values(None)

    def check_keys(self) -> None:
        """Check that no summary involves an unknown parameter, or only data that are given."""
        for key, summary in self.given.items():
            symbols = self.values.summaries.to_sympy(key).free_symbols
            columns = symbols & self.model.scope.find_columns()
            for parameter in self.model.parameters:
                if parameter in symbols and not self.inputs.can_evaluate(
                    make_variable(parameter.name)
                ):
                    message = f"{summary.name} depends on the unknown parameter {parameter.name}."
                    raise DataError(message, hint="Give summaries of the data alone.")
            if all(
                self.inputs.get_column(get_symbol(make_variable(column.name))) for column in columns
            ):
                message = f"Both the data and {summary.name} are given."
                raise DataError(message, hint="Give one or the other.")

    def check_consistency(self) -> None:
        """Check each summary that the others determine."""
        for key, summary in self.given.items():
            measure = methodcaller("compute_discrepancy", key)
            discrepancy, limit = measure(self.values), 1e-9 * abs(summary.value)
            if (
                discrepancy
                and abs(discrepancy) > limit
                and abs(discrepancy) > limit + self._compute_rounding_tolerance(measure)
            ):
                raise DataError(
                    f"These summaries contradict one another: {summary.name} is "
                    f"{_format_number(summary.value)}, but the others give "
                    f"{_format_number(summary.value + discrepancy)}."
                )

    def check_constraint(self, constraint: Constraint) -> None:
        if (smaller := self.values.evaluate_formula(constraint.smaller)) is None:
            return
        if (larger := self.values.evaluate_formula(constraint.larger)) is None:
            return
        tolerance = RELATIVE_TOLERANCE * max(abs(smaller), abs(larger))
        if smaller == larger and not constraint.is_strict:
            return
        if smaller < larger or 0 < smaller - larger <= tolerance:
            return
        measure = methodcaller("evaluate_formula", constraint.larger - constraint.smaller)
        if smaller > larger and smaller - larger <= self._compute_rounding_tolerance(measure):
            return
        sign, sides = "<" if constraint.is_strict else "<=", (constraint.smaller, constraint.larger)
        raise self._build_error(
            f"{f' {sign} '.join(map(self._format_formula, sides))}, which would be "
            f"{_format_number(smaller)} {sign} {_format_number(larger)}",
            constraint.is_support,
        )

    def check_integer(self, aggregate: Aggregate) -> None:
        """Check that a sum, a product or an extreme of integers is an integer."""
        powers = (factor.as_base_exp() for factor in Mul.make_args(aggregate.body))
        integers = {x for x in self.model.scope.find_columns() if self.model.scope[x].integer}
        is_integer = all(
            base in integers and power.is_Integer and power > 0 for base, power in powers
        )
        if not is_integer:
            return
        value = self.values.evaluate_formula(aggregate)
        if value is None or (distance := abs(value - round(value))) <= RELATIVE_TOLERANCE * abs(
            value
        ):
            return
        if distance > self._compute_rounding_tolerance(methodcaller("evaluate_formula", aggregate)):
            formula = self._format_formula(aggregate)
            raise self._build_error(
                f"{formula} to be a whole number, not {_format_number(value)}", True
            )

    def check_choice(self, aggregate: Aggregate) -> None:
        """Check that an extreme of a variable with a finite list of values is one of them."""
        if (
            aggregate.op not in ("min", "max")
            or aggregate.body not in self.model.scope.find_columns()
        ):
            return
        choices = self.model.space.get_range(make_variable(aggregate.body.name)).choices
        allowed, value = (
            list(map(self.inputs.compute_value, choices)),
            self.values.evaluate_formula(aggregate),
        )
        if (
            value is not None
            and allowed
            and all(c is not None and float(c) != value for c in allowed)
        ):
            listed = ", ".join(map(to_text, choices))
            raise self._build_error(
                f"{self._format_formula(aggregate)} to be one of {listed}", True
            )

    @cached_property
    def _perturbed_values(self) -> list[_SummaryValues]:
        return [self._build_values(key) for key, summary in self.given.items() if summary.error]

    def _build_values(self, perturbed_key: Node | None) -> _SummaryValues:
        values = {
            key: summary.value + (summary.error if key == perturbed_key else 0)
            for key, summary in self.given.items()
        }
        return _SummaryValues(self.model, values, self.inputs)

    def _compute_rounding_tolerance(self, measure: Measure) -> float:
        """Return how far the rounding of the summaries can move `measure`, to first order."""
        centre = measure(self.values) or 0.0
        shifted = (measure(values) for values in self._perturbed_values)
        return sum(abs(value - centre) for value in shifted if value is not None)

    def _format_formula(self, expr: Expr) -> str:
        return to_text(build_display_tree(expr, self.model.scope))

    def _build_error(self, requirement: str, is_support: bool) -> DataError:
        listed = ", ".join(f"{s.name} = {_format_number(s.value)}" for s in self.given.values())
        cause = (
            "These summaries are outside the support"
            if is_support
            else "No sample in the support has these summaries"
        )
        return DataError(f"{cause}: {listed}. The model needs {requirement}.")


def _compute_float(expr: Expr) -> float | None:
    """Return the value of a formula with no symbols, or None if it is not a finite real."""
    expr = expr.replace(AbsoluteValue, Abs)
    # The time to evaluate exp(exp(a)) grows exponentially with a, so inner exponents go first.
    for part in postorder_traversal(expr):
        size = abs(part.exp.evalf()) if isinstance(part, exp) else S.Zero
        if not (size.is_Number and size.is_finite and size < MAX_EXPONENT):
            return None
    value = expr.evalf(20)
    return float(value) if value.is_Number and math.isfinite(value) else None


def _format_number(value: float | Fraction) -> str:
    return f"{float(value):.12g}"
