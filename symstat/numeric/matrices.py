"""A matrix as a value, with entries in any of the three arithmetics.

`*` is the matrix product, and a result of one entry is a plain number, so the evaluator needs no
second set of rules. Shapes that do not fit raise `ValueError`, as any undefined value does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, reduce
from operator import mul
from typing import Any

import numpy as np

from symstat.numeric.arithmetic import Arithmetic, Number

Array = Any  # of two dimensions; its entries are floats, or objects in the other arithmetics


def from_array(array: Array) -> Number:
    return array.item() if array.size == 1 else Matrix(array)


def to_array(value: Number) -> Array:
    return value.array if isinstance(value, Matrix) else np.array([[value]])


class Matrix:
    def __init__(self, array: Array, is_symmetric: bool = False) -> None:
        """`is_symmetric` says that it must stay so when an entry is changed."""
        self.array, self.is_symmetric = array, is_symmetric
        self.elimination: tuple[list[Number], Number] | None = None  # its pivots and its inverse

    @property
    def entries(self) -> list[Number]:
        flat_values: list[Number] = self.array.ravel().tolist()
        return flat_values

    def tolist(self) -> list[Any]:
        """Return the entries as floats: a flat list for a vector, a list of rows for a matrix."""
        array = self.array.astype(float)
        flat_values: list[Any] = (array[:, 0] if array.shape[1] == 1 else array).tolist()
        return flat_values

    def iterate_free_indices(self) -> Iterator[int]:
        width = self.array.shape[1]
        flat_indices = range(self.array.size)
        return (k for k in flat_indices if not self.is_symmetric or k // width <= k % width)

    def __getitem__(self, flat_index: int) -> Number:
        return self.array.item(flat_index)

    def replace_entry(self, flat_index: int, value: Number) -> Matrix:
        array, (row, column) = self.array.copy(), divmod(flat_index, self.array.shape[1])
        array[row, column] = value
        if self.is_symmetric:
            array[column, row] = value
        return Matrix(array, self.is_symmetric)

    def __add__(self, other: Number) -> Matrix:
        if not isinstance(other, Matrix) and other == 0:
            return self
        if not isinstance(other, Matrix) or other.array.shape != self.array.shape:
            raise ValueError("the shapes differ")
        return Matrix(self.array + other.array)

    __radd__ = __add__

    def __neg__(self) -> Matrix:
        return Matrix(-self.array)

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, DiagonalMatrix):
            return from_array(self.array * other.weights)
        if isinstance(other, Matrix):
            return from_array(self.array @ other.array)
        if isinstance(other, float) and other and not 1e-60 < abs(other) < 1e60:
            raise OverflowError  # which NumPy would go on to meet with only a warning
        return self if other == 1 else Matrix(self.array * other)

    __rmul__ = __mul__

    def __truediv__(self, other: Number) -> Number:
        return self * (1 / other)

    def __rtruediv__(self, other: Number) -> Number:
        raise ValueError("nothing is divided by a matrix")

    def __abs__(self) -> Number:
        """Return the largest absolute entry, the norm used in tolerance comparisons."""
        return max(map(abs, self.entries))

    def __bool__(self) -> bool:
        return any(self.entries)

    def __eq__(self, other: object) -> bool:
        return not self - other

    def __lt__(self, other: object) -> bool:
        raise ValueError("matrices have no order")

    __le__ = __gt__ = __ge__ = __lt__

    def __float__(self) -> float:
        raise ValueError("a matrix is no number")

    __mod__ = __rmod__ = __lt__

    def __repr__(self) -> str:
        return str(self.tolist())


class DiagonalMatrix(Matrix):
    """It is written out only when it must be, since weights may be as many as the data."""

    def __init__(self, weights: Array) -> None:
        self.weights, self.is_symmetric, self.elimination = weights, True, None

    @cached_property
    def array(self) -> Array:
        return np.diag(self.weights)


def transpose_matrix(value: Number) -> Number:
    return Matrix(value.array.T) if isinstance(value, Matrix) else value


def compute_trace(value: Number) -> Number:
    return sum(_require_square(value).diagonal().tolist())


def make_diagonal(value: Number) -> Number:
    """Return the diagonal matrix of the vector `value`."""
    if (array := to_array(value)).shape[1] != 1:
        raise ValueError("diag is of a vector")
    return DiagonalMatrix(array[:, 0]) if isinstance(value, Matrix) else value


def assemble_blocks(rows: Sequence[Sequence[Number]]) -> Number:
    """Assemble `rows` of blocks; a zero block takes its shape from its row and column."""
    sized = [[to_array(v).shape if v or isinstance(v, Matrix) else (1, 1) for v in r] for r in rows]
    row_counts = [max(row_count for row_count, _ in row) for row in sized]
    widths = [max(width for _, width in column) for column in zip(*sized, strict=True)]
    filled = [
        [
            to_array(v) if v or isinstance(v, Matrix) else np.full((row_count, width), v)
            for v, width in zip(row, widths, strict=True)
        ]
        for row, row_count in zip(rows, row_counts, strict=True)
    ]
    return from_array(np.block(filled))


def _require_square(value: Number) -> Array:
    array = to_array(value)
    if array.shape[0] != array.shape[1]:
        raise ValueError("the matrix is not square")
    return array


@dataclass(frozen=True, eq=False)
class MatrixArithmetic(Arithmetic):
    """An arithmetic whose numbers may be matrices."""

    def convert_array(self, array: Array) -> Number:
        if isinstance(self.to_number(0), float):
            return from_array(array.astype(float))
        return from_array(np.array([list(map(self.to_number, row)) for row in array.tolist()]))

    def make_identity(self, size: Number) -> Number:
        return from_array(np.where(np.eye(int(size)), self.to_number(1), self.to_number(0)))

    def make_ones(self, size: Number) -> Number:
        return self.convert_array(np.ones((int(size), 1), dtype=int))

    def sum_terms(self, terms: Sequence[Number]) -> Number:
        if not any(isinstance(term, Matrix) for term in terms):
            return super().sum_terms(terms)
        total = sum(terms)
        is_noise = self.epsilon and abs(total) < 16 * self.epsilon * max(map(abs, terms))
        return total - total if is_noise else total

    def compute_elimination(
        self, value: Number, is_definite: bool = False
    ) -> tuple[list[Number], Number]:
        """Return the pivots and the inverse of `value`, by Gauss-Jordan elimination. The product of
        the pivots is the determinant. A pivot with few significant digits raises
        `ZeroDivisionError`, so a singular matrix is never inverted and a nearly singular one is
        deferred to higher precision. `is_definite` disables row exchanges, so that the signs of the
        pivots determine definiteness.
        """
        if isinstance(value, DiagonalMatrix) and all(value.weights):
            return value.weights.tolist(), DiagonalMatrix(1 / value.weights)
        if not isinstance(value, Matrix) or is_definite:
            return self._run_gauss_jordan(_require_square(value), is_definite)
        if value.elimination is None:
            value.elimination = self._run_gauss_jordan(_require_square(value), is_definite)
        return value.elimination

    def _run_gauss_jordan(self, array: Array, is_definite: bool) -> tuple[list[Number], Number]:
        size, pivots, doubt = len(array), [], min(1e-6, self.epsilon * 1e10)
        work, before = np.hstack([array, to_array(self.make_identity(size))]), abs(array)
        for k in range(size):
            best = k if is_definite else k + int(abs(work[k:, k]).argmax())
            if best != k:
                work[[k, best]], before[[k, best]] = work[[best, k]], before[[best, k]]
            pivot = work.item(k, k)
            if abs(pivot) <= doubt * before.item(k, k):
                raise ZeroDivisionError("the matrix is singular")
            pivots.append(pivot if best == k else -pivot)
            row = work[k] / pivot
            work -= work[:, k : k + 1] * row
            work[k] = row
        return pivots, from_array(work[:, size:])

    def compute_determinant(self, value: Number) -> Number:
        try:
            return reduce(mul, self.compute_elimination(value)[0])
        except ZeroDivisionError:
            if self.epsilon > 1e-20:
                raise
            return self.to_number(0)

    def compute_log_determinant(self, value: Number) -> Number:
        """Return the log-determinant of `value`, finite even if the determinant overflows."""
        pivots = self.compute_elimination(value)[0]
        if sum(pivot < 0 for pivot in pivots) % 2:
            raise ValueError("the determinant is negative")
        return self.fsum([self.log(abs(pivot)) for pivot in pivots])

    def compute_matrix_power(self, base: Matrix, exponent: Number) -> Number:
        if isinstance(exponent, Matrix) or (2 * exponent) % 1 or abs(exponent) > 20:
            raise ValueError("a matrix has only small whole and half powers")
        if exponent % 1:
            base, exponent = self._compute_matrix_sqrt(base), 2 * exponent
        base = self.compute_elimination(base)[1] if exponent < 0 else base
        factors = [base] * abs(int(exponent)) or [self.make_identity(len(_require_square(base)))]
        return reduce(mul, factors)

    def _compute_matrix_sqrt(self, value: Matrix) -> Number:
        """Return the principal square root of `value`, by Denman-Beavers iteration."""
        root, other = value, self.make_identity(len(_require_square(value)))
        for _ in range(30 if self.epsilon else 0):
            last, inverses = root, [self.compute_elimination(part)[1] for part in (other, root)]
            root, other = (root + inverses[0]) / 2, (other + inverses[1]) / 2
            if abs(root - last) < self.epsilon**0.6 * abs(root):
                return root
        raise ArithmeticError("the matrix has no square root")


@cache
def get_matrix_arithmetic(plain: Arithmetic) -> MatrixArithmetic:
    def number(value: Number) -> Number:
        return (
            matrix_arithmetic.convert_array(value.array)
            if isinstance(value, Matrix)
            else plain.to_number(value)
        )

    def power(base: Number, exponent: Number) -> Number:
        if isinstance(base, Matrix):
            return matrix_arithmetic.compute_matrix_power(base, exponent)
        return plain.power(base, exponent)

    rest = {field.name: getattr(plain, field.name) for field in fields(plain)}
    matrix_arithmetic = replace(MatrixArithmetic(**rest), to_number=number, power=power)
    return matrix_arithmetic
