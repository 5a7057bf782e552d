"""Each rule of matrix calculus, against finite differences of a function written in NumPy."""

import numpy as np
import pytest
from numpy import trace
from numpy.linalg import inv, slogdet

from symstat.algebra.matrix.calculus import compute_gradient
from symstat.algebra.matrix.conversion import MatrixAlgebra
from symstat.algebra.scope import Scope
from symstat.distributions.matrices import parse_matrix_formula
from symstat.syntax.tree import Sym

SHAPES = {"b": "p1", "y": "n1", "X": "np", "A": "nn", "B": "nn"}
SIZES = {"n": 4, "p": 3, "1": 1}
RULES = [
    ("y^T X b", "b", lambda b, y, X, A, B: y.T @ X @ b),
    ("y^T X b", "X", lambda b, y, X, A, B: y.T @ X @ b),
    ("y^T A y", "y", lambda b, y, X, A, B: y.T @ A @ y),
    ("(y - X b)^T A (y - X b)", "b", lambda b, y, X, A, B: (y - X @ b).T @ A @ (y - X @ b)),
    ("(y - X b)^T A (y - X b)", "X", lambda b, y, X, A, B: (y - X @ b).T @ A @ (y - X @ b)),
    ("y^T A^-1 B y", "A", lambda b, y, X, A, B: y.T @ inv(A) @ B @ y),
    ("tr(A)", "A", lambda b, y, X, A, B: trace(A)),
    ("tr(A B A^T)", "A", lambda b, y, X, A, B: trace(A @ B @ A.T)),
    ("tr((A + B)^-1 B)", "A", lambda b, y, X, A, B: trace(inv(A + B) @ B)),
    ("tr((X^T A X)^-1)", "X", lambda b, y, X, A, B: trace(inv(X.T @ A @ X))),
    ("det(A)", "A", lambda b, y, X, A, B: slogdet(A)[1]),  # a determinant stands for its logarithm
    ("det(A^-1 B)", "A", lambda b, y, X, A, B: slogdet(inv(A) @ B)[1]),
    ("det(A^T + B)", "A", lambda b, y, X, A, B: slogdet(A.T + B)[1]),
    ("det(X^T A X)", "X", lambda b, y, X, A, B: slogdet(X.T @ A @ X)[1]),
]


def value_of(polynomial, arrays):
    def of_factor(factor):
        atom = factor.atom
        if atom.kind == "identity":
            return np.eye(SIZES[atom.shape[0]])
        value = value_of(atom.inner, arrays) if atom.inner else arrays[atom.tree.name]
        value = value.T if factor.is_transposed else value
        return inv(value) if factor.is_inverse else value

    def of_word(first, *rest):
        return of_factor(first) @ of_word(*rest) if rest else of_factor(first)

    return sum(float(coefficient) * of_word(*word) for coefficient, word in polynomial)


@pytest.mark.parametrize(("text", "name", "function"), RULES)
def test_a_gradient_is_the_slope_along_each_entry(text, name, function):
    random, algebra, arrays = np.random.default_rng(1), MatrixAlgebra(Scope({}), {}), {}
    for letter, shape in SHAPES.items():
        algebra.declare_array(Sym(letter), tuple(shape))
        rows, columns = (SIZES[size] for size in shape)
        arrays[letter] = random.normal(size=(rows, columns)) + 3 * np.eye(rows, columns)
    slopes = np.zeros_like(arrays[name])
    for place in np.ndindex(slopes.shape):
        step = np.zeros_like(slopes)
        step[place] = 1e-6
        up, down = (function(**arrays | {name: arrays[name] + s}) for s in (step, -step))
        slopes[place] = np.sum(up - down) / 2e-6
    read = algebra.expand_logarithm if text.startswith("det") else algebra.to_polynomial
    derived = compute_gradient(read(parse_matrix_formula(text)), algebra.atoms[Sym(name)])
    assert value_of(derived, arrays) == pytest.approx(slopes, rel=1e-5, abs=1e-7)
