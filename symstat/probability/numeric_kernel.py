"""Normalising constants, means and probabilities under a kernel, by quadrature."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import cast

from sympy import Add, Expr, S
lazy import numpy as np

from symstat.algebra.asymptotics import NumericRoot, find_singular_points
from symstat.algebra.display_trees import build_ordered_sum
from symstat.errors import CannotDerive, DataError
from symstat.probability.formula_context import FormulaContext, build_data_context
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.tail_integrals import integrate_tail
from symstat.syntax.tree import DistributionNode, Node, make_variable
lazy from symstat.numeric.density import NumericDensity, NumericMassFunction, TailIntegrator
lazy from symstat.numeric.joint_density import GRID_SIZES, JointDensity
lazy from symstat.numeric.level_sets import (
    Marginal,
    compute_discrete_quantiles,
    compute_quantile_average,
    compute_target_quantiles,
)
lazy from symstat.numeric.named_density import NamedDensity, create_named_density, has_extreme_shape
lazy from symstat.numeric.optimise import Axis
lazy from symstat.numeric.vectorized import Array, BatchEvaluator


@contextmanager
def translate_integration_errors() -> Iterator[None]:
    """Re-raise an `ArithmeticError` from quadrature as `CannotDerive`."""
    try:
        yield
    except ArithmeticError as error:
        message = f"symstat cannot compute an integral for these data, as {error}."
        raise CannotDerive(message) from None


@dataclass(frozen=True)
class NumericKernel:
    """The density proportional to exp(sum of `log_terms`) on `ranges`, at the user's numbers.

    Its methods raise `ArithmeticError` where quadrature fails.
    """

    context: FormulaContext
    ranges: Sequence[IntegrationRange]
    log_terms: Sequence[Expr]
    family_node: DistributionNode | None = None

    @cached_property
    def density(self) -> NumericDensity | NumericMassFunction | JointDensity:
        scope = self.context.scope
        if any(scope.has_parameter(end) for limits in self.ranges for end in limits.endpoints):
            raise ArithmeticError("the range of one parameter depends on another")
        axes = list(map(self._build_axis, self.ranges))
        if any(
            low > high or (low == high and not limits.is_integer)
            for (low, high), limits in zip(axes, self.ranges, strict=True)
        ):
            raise DataError("No value that the prior allows puts these data inside the support.")
        if len(axes) == 1:
            try:
                return self._build_density(self.ranges[0], has_precise_tails=False)
            except ArithmeticError:
                return self._build_density(self.ranges[0], has_precise_tails=True)
        if len(axes) not in GRID_SIZES or any(limits.is_integer for limits in self.ranges):
            raise CannotDerive(
                "symstat integrates numerically over at most three continuous parameters.",
                hint="Use gibbs for the full conditionals.",
            )
        return JointDensity(self._compile_log_kernel(), axes, self._evaluator.scales)

    @cached_property
    def marginal(self) -> NumericDensity | NumericMassFunction | NamedDensity:
        """The source of probabilities and quantiles, if there is one parameter."""
        if self.family_node is None:
            return cast("NumericDensity | NumericMassFunction", self.density)
        compute_value = self.context.calculator.compute_value
        arguments = [float(compute_value(argument) or 0) for argument in self.family_node.args]
        if not has_extreme_shape(self.family_node.name, arguments):
            with suppress(ArithmeticError):
                density = cast("NumericDensity", self.density)
                if density.relative_tolerance < 1e-6:
                    return density
        return create_named_density(self.family_node.name, arguments)

    def to_float(self, expr: Expr) -> float:
        if expr.is_infinite:
            return float(expr)
        return float(self.context.calculator.compute_value(self.context.to_tree(expr)) or 0)

    def compile_function(self, function: Node) -> Callable[[Array], Array]:
        """Return `function` as a map from rows of parameter values to its values."""
        evaluate = self._evaluator.compile_formulas([function])
        return lambda rows: evaluate(rows.reshape(len(rows), len(self.ranges)))[:, 0]

    def compute_mode(self) -> float | None:
        return cast("NumericDensity | NumericMassFunction", self.density).mode

    def compute_mean(self, function: Expr, tree: Node | None = None) -> float:
        """Return the mean of `function`, which must exist. `tree` is a stable form of it."""
        evaluate = self.compile_function(tree or self.context.to_tree(function))
        try:
            mean = self.density.compute_mean(evaluate)
        except ArithmeticError:
            if len(self.ranges) > 1:
                raise
            densities = {r: self._build_density(r, True) for r in self._split_at_poles(function)}
            log_total = np.logaddexp.reduce([density.log_total for density in densities.values()])
            mean = sum(
                math.exp(density.log_total - log_total)
                * density.compute_mean(evaluate, self._create_tail_integrator(function, limits))
                for limits, density in densities.items()
            )
        if not math.isfinite(mean):
            raise ArithmeticError("it is beyond the range of floating point")
        return mean

    def compute_probability(self, limits: IntegrationRange) -> float:
        return self.marginal.compute_probability(*map(self.to_float, limits.endpoints))

    def compute_mean_probability(self, other: NumericKernel, low: Expr, high: Expr) -> float:
        """Return the mean of P(`low` < `other` < `high`); the bounds depend on this parameter."""
        finite_bounds = [bound for bound in (low, high) if not bound.is_infinite]
        evaluate = self._evaluator.compile_formulas(list(map(self.context.to_tree, finite_bounds)))

        def compute_probabilities(points: Array) -> Array:
            bounds = dict(zip(finite_bounds, evaluate(points[:, None]).T, strict=True))
            cdf = cast("NumericDensity", other.marginal).compute_cdf
            infinity = np.full_like(points, math.inf)
            difference: Array = cdf(bounds.get(high, infinity)) - cdf(bounds.get(low, -infinity))
            return difference.clip(0)

        if isinstance(self.marginal, NumericDensity):
            return self.marginal.compute_mean(compute_probabilities)
        return compute_quantile_average(
            compute_probabilities, cast("NumericDensity", self.marginal)
        )

    @cached_property
    def _evaluator(self) -> BatchEvaluator:
        variables = [make_variable(limits.symbol.name) for limits in self.ranges]
        return BatchEvaluator(variables, self.context.calculator)

    def _compile_log_kernel(self) -> Callable[[Array], Array]:
        return self.compile_function(build_ordered_sum(self.log_terms, self.context.scope))

    def _build_axis(self, limits: IntegrationRange) -> Axis:
        return Axis(*map(self.to_float, limits.endpoints))

    def _build_density(
        self, limits: IntegrationRange, has_precise_tails: bool
    ) -> NumericDensity | NumericMassFunction:
        """Return the kernel on `limits`, the range of the one parameter or a subrange of it."""
        integrator = self._create_tail_integrator(S.One, limits) if has_precise_tails else None
        return (NumericMassFunction if limits.is_integer else NumericDensity)(
            self._compile_log_kernel(), self._build_axis(limits), self._evaluator.scales, integrator
        )

    def _create_tail_integrator(self, function: Expr, limits: IntegrationRange) -> TailIntegrator:
        return partial(integrate_tail, Add(*self.log_terms), function, limits, self.context)

    def _split_at_poles(self, function: Expr) -> list[IntegrationRange]:
        (limits,) = self.ranges
        if limits.is_integer:
            return [limits]
        context = build_data_context(self.context, [limits.symbol])
        poles = find_singular_points(function, *limits[:3], context).points
        if any(pole.has(NumericRoot) for pole in poles):  # a tail integral needs an exact endpoint
            raise ArithmeticError("a pole of the integrand has no closed form")
        endpoints = [limits.low, *sorted(poles, key=self.to_float), limits.high]
        return [limits._replace(low=low, high=high) for low, high in pairwise(endpoints)]


def compute_quantiles(
    function: Expr,
    kernels: Sequence[NumericKernel],
    point_masses: Sequence[tuple[Expr, Expr]],
    probabilities: list[float],
) -> list[float]:
    """Return the quantiles of `function` at `probabilities`, for independent `kernels`.

    `point_masses`, if not empty, are the values of the one parameter with their probabilities.
    """
    first, context = kernels[0], kernels[0].context
    variables = [make_variable(kernel.ranges[0].symbol.name) for kernel in kernels]
    evaluator = BatchEvaluator(variables, context.calculator)
    evaluate = evaluator.compile_formulas([context.to_tree(function)])
    if point_masses:
        points, weights = np.array([list(map(first.to_float, pair)) for pair in point_masses]).T
    elif function.is_Symbol:
        return list(map(first.marginal.compute_quantile, probabilities))
    elif isinstance(first.marginal, NumericMassFunction):
        points, weights = first.marginal.points, first.marginal.probabilities
    else:
        marginals = [cast("Marginal", kernel.marginal) for kernel in kernels]
        return compute_target_quantiles(lambda rows: evaluate(rows)[:, 0], marginals, probabilities)
    return compute_discrete_quantiles(evaluate(points[:, None])[:, 0], weights, probabilities)
