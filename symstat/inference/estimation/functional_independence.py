"""Tests of functional independence, from gradients at sampled points."""

from collections.abc import Sequence

from sympy import Expr

from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.simplify import compute_derivative
from symstat.model.model import Model
from symstat.numeric.arithmetic import EVALUATION_ERRORS, Number, get_multiprecision
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.numeric.sampling import Sampler
from symstat.syntax.tree import make_variable


def is_independent_set(functions: Sequence[Expr], model: Model, point_count: int) -> bool:
    """Return whether `functions` are independent, from gradients at `point_count` points.

    With one point, none may be a function of the rest. With many, none may be an affine combination
    of the rest. Forty-digit arithmetic distinguishes a determinant from zero.
    """
    sampler, evaluator = Sampler(model.space), Evaluator(Definitions(), get_multiprecision())
    variables = [make_variable(parameter.name) for parameter in model.parameters]
    gradients = [
        [
            evaluator.compile_function(
                build_display_tree(compute_derivative(function, p), model.scope), variables
            )
            for p in model.parameters
        ]
        for function in functions
    ]
    for numbers in filter(None, map(sampler.sample_point, range(sampler.INTERIOR_COUNT))):
        point = evaluator.make_point(numbers)
        try:
            parameter_points = [
                list(
                    map(
                        get_multiprecision().to_number,
                        sampler.resample_variables(variables, numbers, index),
                    )
                )
                for index in range(point_count)
            ]
            rows = [
                [
                    derivative(point, *values)
                    for values in parameter_points
                    for derivative in gradient
                ]
                for gradient in gradients
            ]
        except EVALUATION_ERRORS:
            continue
        return _has_full_rank(rows)
    return False


def _has_full_rank(rows: list[list[Number]]) -> bool:
    """Return whether `rows` are linearly independent, by Gram-Schmidt orthogonalisation."""
    basis: list[list[Number]] = []
    for row in rows:
        squared_norm = sum(a * a for a in row)
        for unit in basis:
            projection = sum(a * b for a, b in zip(row, unit, strict=True))
            row = [a - projection * b for a, b in zip(row, unit, strict=True)]
        if (squared_residual := sum(a * a for a in row)) <= 1e-50 * squared_norm:
            return False
        basis.append([a / squared_residual**0.5 for a in row])
    return True
