"""Linear dependence up to rounding among the columns of a matrix model's data."""

from collections.abc import Iterator, Mapping

import numpy as np

from symstat.model.dependent_columns import (
    compute_exact_combination,
    find_rounded_dependencies,
    infer_column_rounding,
)
from symstat.model.matrix_model import MatrixModel
from symstat.numeric.dependence import find_dependencies
from symstat.numeric.matrices import Array
from symstat.syntax.tree import Sym, get_symbol


def restore_array_dependencies(
    model: MatrixModel, arrays: Mapping[Sym, Array], is_large: bool
) -> dict[Sym, Array]:
    """Return the arrays that have a dependent column, with that column made an exact combination.

    Large arrays are evaluated in floats, so their exact dependencies are reported as well.
    """
    restored: dict[Sym, Array] = {}
    observed = {get_symbol(factor.variable) for factor in model.samples}
    find = find_dependencies if is_large else find_rounded_dependencies
    for group in _group_by_row_count(model, arrays, observed):
        positions = [(symbol, k) for symbol in group for k in range(arrays[symbol].shape[1])]
        columns = [arrays[symbol][:, k] for symbol, k in positions]
        roundings = [infer_column_rounding(arrays[s][:, k], s in observed) for s, k in positions]
        # A sample of vectors has a mean. A regression has a constant only in its design.
        for dependency in find(columns, roundings, group[-1] in model.sample_sizes):
            symbol, k = positions[dependency.target]
            if symbol not in restored:
                restored[symbol] = arrays[symbol].astype(object)
            restored[symbol][:, k] = compute_exact_combination(columns, dependency)
    samples = [symbol for symbol in arrays if symbol in observed and symbol in model.sample_sizes]
    if len(samples) > 1 and len({arrays[symbol].shape[1] for symbol in samples}) == 1:
        restored |= _restore_pooled_dependencies({s: arrays[s] for s in samples}, restored)
    return restored


def _restore_pooled_dependencies(
    samples: Mapping[Sym, Array], restored: Mapping[Sym, Array]
) -> dict[Sym, Array]:
    """Return `samples` with the same exact coefficients in each dependency that they all share.

    A pooled scatter matrix is singular only then. Each sample has a separate constant.
    """
    if not samples.keys() <= restored.keys():
        return {}
    lengths = [len(array) for array in samples.values()]
    indicators = np.repeat(np.eye(len(samples), dtype=int), lengths, axis=0)
    data = list(np.vstack(list(samples.values())).T)
    columns = [*(column.tolist() for column in indicators.T), *data]
    roundings = [infer_column_rounding(column, is_response=True) for column in columns]
    stacked = np.vstack([restored[symbol] for symbol in samples])
    for dependency in find_dependencies(columns, roundings, with_constant=False):
        stacked[:, dependency.target - len(samples)] = compute_exact_combination(
            columns, dependency
        )
    return dict(zip(samples, np.split(stacked, np.cumsum(lengths)[:-1]), strict=True))


def has_dependent_columns(array: Array) -> bool:
    """Return whether a rounded column of `array` is a combination of the others."""
    roundings = [infer_column_rounding(column, is_response=True) for column in array.T]
    return bool(find_rounded_dependencies(list(array.T), roundings, with_constant=False))


def _group_by_row_count(
    model: MatrixModel, arrays: Mapping[Sym, Array], observed: set[Sym]
) -> Iterator[list[Sym]]:
    """Yield the arrays with one row per observation of each sample, covariates first."""
    atoms = model.algebra.atoms
    sizes = {
        symbol: model.sample_sizes.get(symbol) or atoms[symbol].shape[0]
        for symbol in atoms
        if isinstance(symbol, Sym) and symbol not in model.positive_symbols
    }
    for size in {sizes[symbol] for symbol in observed if symbol in sizes}:
        if group := [symbol for symbol in arrays if sizes.get(symbol) == size]:
            yield sorted(group, key=lambda s: (s in observed, arrays[s].shape[1] == 1))
