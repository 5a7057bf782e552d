"""Results as plain SymPy, for users: `Sum(x[i], (i, 1, n))/n`."""

from collections.abc import Callable
from functools import partial
from statistics import median

import sympy
from sympy import Expr, Symbol
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.printing.latex import LatexPrinter

from symstat.algebra import functions
from symstat.algebra.scope import Scope
from symstat.algebra.signs import is_nonnegative, is_positive
from symstat.syntax.tree import Pow, get_symbol, make_variable


class _OrderStatistic(ExprWithLimits):  # type: ignore[misc]
    """An order statistic over an index, which SymPy cannot express for a symbolic size."""

    reduce_values: Callable[..., Expr]

    def doit(self, **hints: object) -> Expr:
        ((index, first, last),) = self.limits
        if not last.is_Integer:
            return self
        return type(self).reduce_values(
            *(self.function.subs(index, j) for j in range(first, last + 1))
        )

    def _latex(self, printer: LatexPrinter) -> str:
        name = type(self).__name__.removeprefix("Sample").lower()
        index, body = map(printer._print, (self.limits[0][0], self.function))
        return rf"\operatorname*{{{name}}}_{{{index}}} {body}"


class SampleMax(_OrderStatistic):
    reduce_values = sympy.Max


class SampleMin(_OrderStatistic):
    reduce_values = sympy.Min


class SampleMedian(_OrderStatistic):
    """The sample median, which evaluates once the observations are numbers."""

    @staticmethod
    def reduce_values(*values: Expr) -> Expr:
        return Median(*values)


class Median(sympy.Function):  # type: ignore[misc]
    @classmethod
    def eval(cls, *values: Expr) -> Expr | None:
        return median(values) if all(value.is_number for value in values) else None


def _build_interval_indicator(x: Expr, low: Expr, high: Expr, at_low: Expr, at_high: Expr) -> Expr:
    inside = sympy.Interval(low, high, not at_low, not at_high).as_relational(x)
    return sympy.Piecewise((1, inside), (0, True))


_SYMPY_EQUIVALENTS: dict[type[Expr], Callable[..., Expr]] = {
    sympy.Eq: partial(sympy.Eq, evaluate=False),
    sympy.Le: partial(sympy.Le, evaluate=False),
    functions.DefiniteIntegral: lambda body, *limits: sympy.Integral(body, limits),
    functions.DefiniteSum: lambda body, *limits: sympy.Sum(body, limits),
    functions.IntervalIndicator: _build_interval_indicator,
    functions.Digamma: sympy.digamma,
    functions.Trigamma: sympy.trigamma,
    functions.Phi: lambda z: (1 + sympy.erf(z / sympy.sqrt(2))) / 2,
    functions.Probit: lambda p: sympy.sqrt(2) * sympy.erfinv(2 * p - 1),
    functions.LowerGamma: sympy.lowergamma,
    functions.UpperGamma: sympy.uppergamma,
    functions.LowerBeta: lambda a, b, x: sympy.betainc(a, b, 0, x),
    functions.Floor: sympy.floor,
    functions.Ceiling: sympy.ceiling,
    functions.MaxFunction: sympy.Max,
    functions.MinFunction: sympy.Min,
    functions.AbsoluteValue: sympy.Abs,
    functions.EqualityIndicator: sympy.KroneckerDelta,
}
_SYMPY_REDUCTIONS = {
    "sum": sympy.Sum,
    "prod": sympy.Product,
    "max": SampleMax,
    "min": SampleMin,
    "median": SampleMedian,
}


def build_public_symbols(scope: Scope) -> dict[str, Expr]:
    """Map each name in `scope` to its SymPy symbol. A column is an `IndexedBase`, and `sigma^2` is
    `sigma**2`."""
    symbols: dict[str, Expr] = {}
    for symbol, domain in scope.domains.items():
        tree = make_variable(symbol.name)
        base_symbol = get_symbol(tree)
        assumptions = {"integer" if domain.integer else "real": True}
        if is_nonnegative(symbol, scope):
            assumptions["positive" if is_positive(symbol, scope) else "nonnegative"] = True
        if domain.index is not None:
            stem = base_symbol.name.removesuffix(f"_{base_symbol.sub}")
            symbols[domain.index.name] = Symbol(domain.index.name, integer=True, positive=True)
            symbols[symbol.name] = sympy.IndexedBase(stem, **assumptions)[
                symbols[domain.index.name]
            ]
            symbols.setdefault(stem, symbols[symbol.name].base)
        else:
            symbols[base_symbol.name] = Symbol(base_symbol.name, **assumptions)
            symbols[symbol.name] = symbols[base_symbol.name] ** (2 if isinstance(tree, Pow) else 1)
    return symbols | {array.name: export_expression(array, symbols) for array in scope.arrays}


def export_expression(expr: Expr, symbols: dict[str, Expr]) -> Expr:
    if isinstance(expr, partial):  # a matrix formula is built only now, since SymPy is slow at it
        return expr.func(*expr.args, symbols)
    if expr.is_Atom:
        return symbols[expr.name] if expr.is_Symbol else expr
    if isinstance(expr, functions.DefiniteIntegral) and not symbols[expr.args[1].name].is_Symbol:
        symbols = symbols | {expr.args[1].name: sympy.Dummy(positive=True)}  # for sigma^2
    args = [export_expression(arg, symbols) for arg in expr.args]
    if isinstance(expr, functions.Aggregate):
        return _SYMPY_REDUCTIONS[expr.op](args[0], (args[1], 1, args[2]))
    return _SYMPY_EQUIVALENTS.get(expr.func, expr.func)(*args)
