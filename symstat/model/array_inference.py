"""Inference of which symbols are vectors or matrices from their use in formulas."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from symstat.model.shapes import (
    SCALAR,
    ShapedNode,
    ShapeEnvironment,
    ShapeMismatchError,
    get_shape_key,
)
from symstat.syntax.build import get_factors, get_terms
from symstat.syntax.tree import (
    CONSTANTS,
    TWO,
    Add,
    Apply,
    Call,
    Div,
    IndexedReduction,
    Mul,
    Neg,
    Node,
    Pow,
    Sym,
    walk_tree,
)
from symstat.syntax.vocabulary import LETTERS

COVARIANCE_NAMES = ("Sigma", "Lambda", "Omega", "Psi")
_DEFAULT_SCALAR_NAMES = ("n", "N", "p", "d", "k", "sigma", "tau", "lambda", "rho", "nu", "kappa")
MATRIX_CALL_NAMES = ("transpose", "tr", "det", "norm", "entry", "diag")
MAX_PASSES = 12


class _VectorRequiredError(Exception):
    """Raised with the symbols that must be vectors but were assumed to be scalars."""


class _ShapeProbe(ShapeEnvironment):
    def __init__(self, shapes: ShapeEnvironment, scalars: set[str]) -> None:
        vars(self).update(vars(shapes.copy()))
        self.scalars = scalars

    def handle_trailing_scalar(self, factor: Node) -> None:
        if candidates := _find_array_candidates(factor, self.scalars | set(_DEFAULT_SCALAR_NAMES)):
            raise _VectorRequiredError(candidates)


class ArrayInference:
    def __init__(self, declared: ShapeEnvironment, trees: Sequence[Node]) -> None:
        """Infer the arrays in `trees` and add them to `declared`."""
        self.trees, self.declared = trees, declared
        parts = [part for tree in trees for part in walk_tree(tree)]
        self.products = list(dict.fromkeys(part for part in parts if isinstance(part, Mul)))
        matrix_arguments = [
            p.args[0] for p in parts if isinstance(p, Call) and p.name in MATRIX_CALL_NAMES
        ]
        self.scalars = {get_shape_key(s) for part in parts for s in _find_scalars(part)}
        self.scalars -= {get_shape_key(node) for node in matrix_arguments if isinstance(node, Sym)}
        self.scalars -= self.declared.arrays.keys()
        for part in parts:
            if (isinstance(part, Call) and part.name == "transpose") or (
                isinstance(part, Call)
                and part.name in MATRIX_CALL_NAMES
                and not has_explicit_arrays(part.args[0])
            ):
                self.declare_arrays(_find_array_candidates(part.args[0], self.scalars))
        self.declare_arrays(s for s in parts if isinstance(s, Sym) and s.base in COVARIANCE_NAMES)
        self.guessed = set[str]()  # inferred only from being capitals in a product
        for _ in range(MAX_PASSES):
            known = set(self.declared.arrays)
            is_new = self.declare_arrays(
                s for p in parts for s in _find_capital_matrices(p, self.scalars, known)
            )
            self.guessed |= self.declared.arrays.keys() - known
            if not (self._infer_more_arrays() or is_new):
                break

    def declare_arrays(self, symbols: Iterable[Sym]) -> bool:
        count = len(self.declared.arrays)
        for symbol in symbols:
            if get_shape_key(symbol) not in self.scalars:
                self.declared.declare_array(symbol)
        return len(self.declared.arrays) > count

    def _find_missing_arrays(self, side: ShapedNode) -> list[Sym]:
        """Return the symbols in `side` wrongly assumed scalar, such as `b`, or the u of `u v^T`."""
        if side.shape == SCALAR:
            return _find_array_candidates(side.node, self.scalars)
        factors = get_factors(side.node.body if isinstance(side.node, Neg) else side.node)
        before = [
            a for a, b in pairwise(factors) if has_explicit_arrays(b) and side.shape.rows == "1"
        ]
        return (
            _find_array_candidates(before[0], self.scalars | set(_DEFAULT_SCALAR_NAMES))
            if before
            else []
        )

    def _infer_more_arrays(self) -> bool:
        """Declare the arrays that shape errors imply; return whether another pass is needed."""
        shapes: ShapeEnvironment = _ShapeProbe(self.declared, self.scalars)
        is_new = False
        for tree in (*self.products, *self.trees):
            try:
                inferred = shapes.infer_shapes([tree])
                shapes = shapes if isinstance(tree, Mul) else inferred
            except _VectorRequiredError as error:
                is_new |= self.declare_arrays(error.args[0])
            except ShapeMismatchError as mismatch:
                is_new |= any(
                    self.declare_arrays(self._find_missing_arrays(s))
                    for s in (mismatch.first, mismatch.second)
                )
        return is_new


def _is_capital(node: Node) -> bool:
    is_letter = isinstance(node, Sym) and (len(node.base) == 1 or node.base in LETTERS)
    return is_letter and isinstance(node, Sym) and node.base[0].isupper() and node.base != "N"


def has_explicit_arrays(node: Node) -> bool:
    """Return whether `node` contains a transpose or an identity, as `x^T A x` does."""
    return any(isinstance(p, Call) and p.name in ("transpose", "identity") for p in walk_tree(node))


def _find_array_candidates(node: Node, scalars: set[str]) -> list[Sym]:
    """Return the symbols that must be arrays if `node` is one; scalars come first in a product."""
    match node:
        case Sym() if node.name not in CONSTANTS and get_shape_key(node) not in scalars:
            return [node] if len(node.base) == 1 or node.base in LETTERS else []
        case Neg(body) | Div(body) | IndexedReduction(_, body) | Call("transpose", (body,)):
            return _find_array_candidates(body, scalars)
        case Pow(body) | Apply(Sym("E"), (body,)):
            return _find_array_candidates(body, scalars)
        case Add(terms):
            return [
                s
                for term in terms
                if not has_explicit_arrays(term)
                for s in _find_array_candidates(term, scalars)
            ]
        case Mul(factors) if not has_explicit_arrays(node):
            candidates = [
                _find_array_candidates(factor, scalars | set(_DEFAULT_SCALAR_NAMES))
                for factor in factors
            ]
            last = next(filter(None, reversed(candidates)), [])
            return [s for symbols in candidates for s in symbols if _is_capital(s) or s in last]
    return []


def _find_capital_matrices(node: Node, scalars: set[str], arrays: set[str]) -> Iterator[Sym]:
    """Yield the capitals in `node` that are inverted, in `|...|`, or times a possible matrix."""

    def strip_power(factor: Node) -> Node:
        return factor.base if isinstance(factor, Pow) else factor

    match node:
        case Pow(Sym() as base, Neg()) | Call("abs", (Sym() as base,)) if _is_capital(base):
            yield base
        case Mul(factors):
            candidates = [
                f for f in map(strip_power, factors) if isinstance(f, Sym) and _is_capital(f)
            ]
            candidates = [symbol for symbol in candidates if get_shape_key(symbol) not in scalars]
            has_array = any(isinstance(f, Sym) and get_shape_key(f) in arrays for f in factors)
            has_transpose = any(isinstance(f, Call) and f.name == "transpose" for f in factors)
            if len(candidates) > 1 or has_array or has_transpose:
                yield from candidates


def _find_scalars(node: Node) -> Iterator[Sym]:
    """Yield the symbols of `node` in positions where a matrix is invalid."""

    def iterate_scalar_factors(tree: Node) -> Iterator[Sym]:
        for term in get_terms(tree):
            factors = get_factors(term.body if isinstance(term, Neg) else term)
            if not any(isinstance(f, Call) and f.name == "transpose" for f in factors):
                operands = (f.numerator if isinstance(f, Div) else f for f in factors)
                operands = (
                    f.base if isinstance(f, Pow) and f.exponent == TWO else f for f in operands
                )
                yield from (f for f in operands if isinstance(f, Sym))

    match node:
        case (
            Div(_, operand)
            | IndexedReduction(upper=Node() as operand)
            | Call("log" | "Gamma", (operand,))
        ):
            yield from iterate_scalar_factors(operand)
        case Pow(base, exponent):
            yield from iterate_scalar_factors(exponent)
            yield from [base] if isinstance(base, Sym) and base.base[0].islower() else []
