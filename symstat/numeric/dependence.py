"""Linear dependence among columns of data, up to their rounding errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symstat.numeric.arithmetic import Number
from symstat.numeric.matrices import Array
from symstat.numeric.rounding import Rounding

CONSTANT_COLUMN = -1  # the column index that stands for a column of ones
ARITHMETIC_ERROR = 2e-16  # relative, of each term of a combination computed in floats
MAX_RELATIVE_RESIDUAL = 1e-3  # however large the errors of the other columns are
SCREENING_ROW_COUNT = 200


@dataclass(frozen=True)
class Dependency:
    """Column `target` is the sum of `coefficients[j]` times column j, over earlier columns j."""

    target: int
    coefficients: Mapping[int, float]


def find_dependencies(
    columns: Sequence[Sequence[Number]], roundings: Sequence[Rounding], with_constant: bool
) -> list[Dependency]:
    """Return a Dependency for each column that is a combination of earlier ones up to rounding.

    The result is invariant under scaling of a column. Dependence that follows from having fewer
    rows than columns is not reported.
    """
    stride = len(columns[0]) // (SCREENING_ROW_COUNT + 4 * len(columns))
    if stride > 1:
        subset = [column[::stride] for column in columns]
        if not find_dependencies(subset, roundings, with_constant):
            return []
    design = _Design(columns, roundings)
    candidates = design.find_candidates(with_constant)
    basis, dependencies = list[int](), list[Dependency]()
    for target in range(len(columns)):
        bases = (
            [basis, [CONSTANT_COLUMN, *basis]][: 1 + with_constant] if target in candidates else []
        )
        fits = (design.fit_column(target, indices) for indices in bases)
        if (dependency := next(filter(None, fits), None)) is None:
            basis.append(target)
        else:
            dependencies.append(dependency)
    return dependencies


class _Design:
    """The columns and a last column of ones, with each row and column scaled to size 1."""

    def __init__(self, columns: Sequence[Sequence[Number]], roundings: Sequence[Rounding]) -> None:
        self.roundings = [*roundings, Rounding()]
        ones = np.ones(len(columns[0]))
        self.raw = np.array([*(np.asarray(column, dtype=float) for column in columns), ones]).T
        # One row far larger than the rest must not hide the residuals of the rest.
        sizes = abs(self.raw)
        medians = np.median(sizes, axis=0)
        self.row_scales = (sizes / np.where(medians > 0, medians, np.inf)).max(axis=1)
        scaled = self.raw / self.row_scales[:, None]
        self.column_scales = np.where(scaled.any(axis=0), abs(scaled).max(axis=0), 1.0)
        self.scaled = scaled / self.column_scales

    def find_candidates(self, with_constant: bool) -> set[int]:
        """Return the columns that a QR decomposition shows to be near the span of earlier ones."""
        order = [*([CONSTANT_COLUMN] if with_constant else []), *range(len(self.roundings) - 1)]
        matrix = self.scaled[:, order]
        distances = abs(np.linalg.qr(matrix, mode="r").diagonal())
        limits = 10 * MAX_RELATIVE_RESIDUAL * np.linalg.norm(matrix, axis=0)
        rows = zip(order, distances, limits, strict=False)
        return {index for index, distance, limit in rows if distance <= limit} | {
            *order[len(distances) :]
        }

    def fit_column(self, target: int, basis: list[int]) -> Dependency | None:
        """Return the simplest combination of `basis` that equals `target` up to rounding."""
        if len(basis) >= len(self.raw):
            return None
        coefficients = self._solve_least_squares(target, basis)
        if not self._is_within_rounding(target, basis, coefficients):
            return None
        # A term that only fits rounding noise would make the dependence need its column.
        for threshold in (1e-4, 1e-8, 1e-12, 0.0):
            kept = [i for i, c in zip(basis, coefficients, strict=True) if abs(c) > threshold]
            if dependency := self._fit_short_decimals(target, kept):
                return dependency
        return None

    def _fit_short_decimals(self, target: int, basis: list[int]) -> Dependency | None:
        units = self.column_scales[target] / self.column_scales[basis]
        solution = self._solve_least_squares(target, basis)
        for digit_count in (3, 12, 17):
            rounded = [float(f"{value:.{digit_count}g}") for value in solution * units]
            scaled = solution if digit_count == 17 else np.array(rounded) / units
            if self._is_within_rounding(target, basis, scaled):
                return Dependency(target, dict(zip(basis, rounded, strict=True)))
        return None

    def _solve_least_squares(self, target: int, basis: list[int]) -> Array:
        """Return the least squares coefficients, after one step of iterative refinement."""
        matrix, column = self.scaled[:, basis], self.scaled[:, target]
        solution = np.linalg.lstsq(matrix, column, rcond=1e-15)[0]
        return solution + np.linalg.lstsq(matrix, column - matrix @ solution, rcond=1e-15)[0]

    def _is_within_rounding(self, target: int, basis: list[int], coefficients: Array) -> bool:
        column = self.scaled[:, target]
        residual = np.linalg.norm(column - self.scaled[:, basis] @ coefficients)
        inherited = abs(coefficients) @ [self._compute_error(index, target) for index in basis]
        deviations = self.raw[:, target] - np.median(self.raw[:, target])
        limit = max(
            MAX_RELATIVE_RESIDUAL * self._compute_norm(deviations, target),
            ARITHMETIC_ERROR * np.linalg.norm(column),
        )
        return bool(residual <= self._compute_error(target, target) + min(inherited, limit))

    def _compute_error(self, index: int, target: int) -> float:
        """Return the norm of the error bound of column `index`, in a fit of column `target`.

        A writer uses one decimal format for a file. Columns with different numbers of digits,
        such as the powers of a decimal, are therefore exact.
        """
        rounding, sizes = self.roundings[index], abs(self.raw[:, index])
        errors = max(rounding.relative_error, ARITHMETIC_ERROR) * sizes
        if rounding.relative_error or rounding.has_same_decimal_format(self.roundings[target]):
            if rounding.decimal_count is not None:
                errors = np.maximum(errors, 10.0**-rounding.decimal_count / 2)
            if rounding.digit_count is not None:
                exponents = np.floor(np.log10(np.maximum(sizes, 1e-280)))
                errors = np.maximum(errors, 10.0 ** (exponents + 1 - rounding.digit_count) / 2)
        return self._compute_norm(errors, index)

    def _compute_norm(self, values: Array, index: int) -> float:
        return float(np.linalg.norm(values / self.row_scales / self.column_scales[index]))
