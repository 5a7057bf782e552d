"""Seeded vectors and matrices that are well away from singular, and points made of them."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from symstat.numeric.arithmetic import Arithmetic, Number
from symstat.numeric.definitions import Definitions, get_column_key
from symstat.numeric.evaluate import Evaluator
from symstat.numeric.matrices import Matrix
from symstat.numeric.matrix_evaluate import MatrixEvaluator
from symstat.numeric.sampling import Numbers, Sampler, Space
from symstat.syntax.tree import Node, Sym, get_symbol


def sample_matrix(
    random: Random,
    shape: tuple[int, int],
    is_definite: bool = False,
    has_integer_entries: bool = False,
) -> Number:
    """Return a random matrix of `shape`, with a positive determinant if square.
    `has_integer_entries` selects small integer entries.
    """
    rows, columns = shape
    entries = [
        random.choice((-1, 0, 1, 1, 2)) if has_integer_entries else random.uniform(-1.2, 1.2)
        for _ in range(rows * columns)
    ]
    array = np.array(entries, dtype=float).reshape(shape)
    if is_definite:
        array = array @ array.T / (1 if has_integer_entries else rows) + np.eye(rows)
    elif rows == columns:
        array += np.eye(rows) * (2 if has_integer_entries else 1.2 * rows)
    return Matrix(array, is_symmetric=is_definite) if array.size > 1 else array.item()


class MatrixVariable(NamedTuple):
    """Its sizes are names. `sample` is that of a sample of such vectors."""

    symbol: Sym
    shape: tuple[str, str]
    is_positive: bool = False  # definite, if it is square
    sample_size: str = ""


class MatrixSampler(Sampler):
    """Sizes change from point to point, and differ from one another, so that a product in the
    wrong order has no value. Every number is positive, and every degree of freedom ample."""

    WELL_CONDITIONED_COUNT, MAX_ATTEMPTS = 2, 40

    def __init__(
        self, variables: Sequence[MatrixVariable], long: Sequence[str], ample: Sequence[str]
    ) -> None:
        """`long` names the sizes that count observations."""
        super().__init__(Space(()))
        self.variables, self.sample_sizes, self.degrees_of_freedom = (
            {v.symbol: v for v in variables},
            long,
            ample,
        )

    def create_evaluator(self, definitions: Definitions, arithmetic: Arithmetic) -> Evaluator:
        return MatrixEvaluator(definitions, arithmetic)

    def sample_point(self, attempt_index: int) -> Numbers:
        random = Random(attempt_index)
        sizes = dict.fromkeys(size for v in self.variables.values() for size in v.shape)
        short = (size for size in sizes if size not in ("1", *self.sample_sizes))
        numbers: Numbers = {size: 2 + (attempt_index + k) % 2 for k, size in enumerate(short)}
        numbers |= {
            size: (5, 6, 8, 9)[(attempt_index + k) % 4] for k, size in enumerate(self.sample_sizes)
        }
        for symbol, variable in self.variables.items():
            count = numbers[variable.sample_size] if variable.sample_size else 1
            column = [self._sample_variable(variable, numbers, random) for _ in range(count)]
            numbers[symbol.name] = column[0]
            if variable.sample_size:
                numbers[get_column_key(symbol)] = column
        return numbers

    def resample_variables(
        self, variables: Sequence[Node], numbers: Numbers, attempt_index: int
    ) -> list[Number]:
        random = Random(f"redraw {attempt_index}")
        return [
            self._sample_variable(self.variables[get_symbol(v)], numbers, random) for v in variables
        ]

    def _sample_variable(
        self, variable: MatrixVariable, numbers: Numbers, random: Random
    ) -> Number:
        rows, columns = (1 if size == "1" else numbers[size] for size in variable.shape)
        if variable.shape == ("1", "1"):
            return random.uniform(0.7, 2.3) + 5 * (variable.symbol.name in self.degrees_of_freedom)
        is_square = variable.shape[0] == variable.shape[1]
        value = sample_matrix(random, (rows, columns), variable.is_positive and is_square)
        return Matrix(abs(value.array) + 0.3) if variable.is_positive and not is_square else value
