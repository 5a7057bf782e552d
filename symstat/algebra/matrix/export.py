"""A matrix formula as plain SymPy. A sample of vectors is the matrix that has them as its rows."""

from collections.abc import Mapping
from functools import partial, reduce
from operator import mul

import sympy
from sympy import Expr, MatrixExpr, MatrixSymbol, OneMatrix, Symbol
from sympy.matrices.expressions.matexpr import MatrixElement

from symstat.algebra.conversion import to_sympy
from symstat.algebra.export import export_expression
from symstat.algebra.matrix.conversion import MatrixAlgebra
from symstat.syntax import tree as t
from symstat.syntax.build import get_factors
from symstat.syntax.tree import Node, Sym


def _to_dimension(name: str) -> Expr:
    return sympy.S.One if name == "1" else Symbol(name)


def build_matrix_symbols(algebra: MatrixAlgebra, samples: Mapping[Sym, str]) -> dict[Node, Expr]:
    """Return a `MatrixSymbol` for each array; `samples` maps columns of vectors to their sizes."""
    return {
        symbol: MatrixSymbol(symbol.base, Symbol(samples[symbol]), Symbol(atom.shape[0]))
        if symbol in samples
        else MatrixSymbol(symbol.name, *map(_to_dimension, atom.shape))
        for symbol, atom in algebra.atoms.items()
        if isinstance(symbol, Sym)
    }


def export_matrix_expression(
    node: Node, algebra: MatrixAlgebra, samples: Mapping[Sym, str], symbols: dict[str, Expr]
) -> Expr:
    """Return `node` as a SymPy expression in the public `symbols`."""
    arrays = {
        key: symbols[array.name] for key, array in build_matrix_symbols(algebra, samples).items()
    }

    def stack_columns(vector: Node, count: Expr) -> Expr:
        """Return the matrix that has `vector` as its column for each of `count` observations."""
        if vector in samples:
            return arrays[vector].T
        if isinstance(vector, t.Add):
            return sympy.MatAdd(*(stack_columns(term, count) for term in vector.terms))
        return visit(vector) * OneMatrix(1, count)

    def visit(node: Node) -> Expr:
        value = convert_node(node)
        return (
            sympy.Trace(value) if isinstance(value, MatrixExpr) and value.shape == (1, 1) else value
        )

    def convert_node(node: Node) -> Expr:
        match node:
            case Sym() if node in arrays:
                return arrays[node]
            case t.Add(terms):
                return reduce(lambda a, b: a + b, map(visit, terms))
            case t.Neg(body):
                return -visit(body)
            case t.Mul(factors):
                return reduce(mul, map(visit, factors))
            case t.Div(numerator, denominator):
                return visit(numerator) / visit(denominator)
            case t.Pow(base, power) if not t.is_variable(node):
                return visit(base) ** visit(power)
            case t.IndexedReduction("sum", body, _, _, Node() as last):
                count = visit(last)
                columns = stack_columns(get_factors(body)[0], count)
                return columns * (columns.T if isinstance(body, t.Mul) else OneMatrix(count, 1))
            case t.Call("multigamma", (size, a)):
                return sympy.multigamma(visit(a), visit(size), evaluate=False)
            case t.Call("entry", (body, *indices)):
                positions = [
                    Symbol(t.get_name(index), integer=True, positive=True) - 1 for index in indices
                ]
                return MatrixElement(visit(body), *(*positions, 0)[:2])
            case t.Call(name, (arg,)) if name in _FUNCTIONS:
                return _FUNCTIONS[name](visit(arg))
        return export_expression(to_sympy(node, algebra.scope.squared_names), symbols)

    return visit(node)


_FUNCTIONS = {
    "transpose": sympy.Transpose,
    "det": sympy.Determinant,
    "tr": sympy.Trace,
    "identity": sympy.Identity,
    "ones": lambda size: OneMatrix(size, 1),
    "diag": sympy.DiagMatrix,
    "log": partial(sympy.log, evaluate=False),
    "exp": sympy.exp,
    "sqrt": sympy.sqrt,
    "Gamma": sympy.gamma,
}
