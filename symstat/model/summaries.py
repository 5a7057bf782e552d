"""Summaries given instead of data: `sum(x)`, `mean(x)`, `sum(x^2)`, `sum(log(x))`, `max(x)`."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from sympy import Add, Dummy, Expr, Rational, S, Symbol, exp, expand, log

from symstat.algebra.functions import (
    Aggregate,
    MedianAggregate,
    SampleMaximum,
    SampleMinimum,
    SampleProduct,
    SampleSum,
)
from symstat.algebra.simplify import collect_terms, expand_logs
from symstat.errors import DataError
from symstat.model.model import Model
from symstat.syntax.parser import parse_expression
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ONE,
    Div,
    IndexedReduction,
    Node,
    Sym,
    get_symbol,
    make_variable,
    map_children,
)

_AGGREGATES_BY_OP = {
    kind.op: kind
    for kind in (SampleSum, SampleProduct, SampleMaximum, SampleMinimum, MedianAggregate)
}


class AggregateReader:
    """A parser and expander of sums, means and extrema over the samples of a model."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def to_sympy(self, key: Node) -> Expr:
        """Convert the summary `key` to SymPy, with each variable resolved to its column."""
        aggregates: dict[Symbol, Expr] = {}

        def convert_node(node: Node) -> Node:
            match node:
                case Sym(base, "" | "n", "bar"):
                    return convert_node(
                        Div(
                            IndexedReduction("sum", Sym(base), "i"),
                            IndexedReduction("sum", ONE, "i"),
                        )
                    )
                case Div(IndexedReduction("sum") as top, IndexedReduction("sum", one)) if (
                    one == ONE
                ):
                    total = build_aggregate(top)
                    return create_placeholder(total / total.size)
                case Sym(base, "(1)" | "(n)" as sub):
                    return convert_node(
                        IndexedReduction("min" if sub == "(1)" else "max", Sym(base), "i")
                    )
                case Sym("S", sub) if len(sub) == 2:
                    return convert_node(
                        parse_expression(
                            f"sum(({sub[0]} - mean({sub[0]})) ({sub[1]} - mean({sub[1]})))"
                        )
                    )
                case IndexedReduction():
                    return create_placeholder(build_aggregate(node))
                case Sym():
                    return self.resolve_column(node)
            return map_children(node, convert_node)

        def build_aggregate(node: IndexedReduction) -> Aggregate:
            body = self.model.to_sympy(convert_node(node.body))
            indices = {
                self.model.scope[s].index
                for s in body.free_symbols & self.model.scope.find_columns()
            }
            if len(indices) != 1:
                raise DataError(f"{to_text(key)} is not a summary of one sample of the model.")
            index = indices.pop()
            return _AGGREGATES_BY_OP[node.op](
                body.xreplace(aggregates), index, self.model.sizes[index]
            )

        def create_placeholder(value: Expr) -> Sym:
            aggregates[Symbol(name := f"?{len(aggregates)}")] = value
            return Sym(name)

        return self.model.to_sympy(convert_node(key)).xreplace(aggregates)

    def resolve_column(self, symbol: Sym) -> Node:
        for column in sorted(self.model.scope.find_columns(), key=str):
            column_node = get_symbol(make_variable(column.name))
            if symbol.base.lower() == column_node.base.lower() and symbol.sub in (
                "",
                column_node.sub,
            ):
                return column_node
        return symbol

    def expand_aggregates(self, expr: Expr) -> Expr:
        """Return `expr` with each sum expanded into a linear combination of sums of monomials."""
        if not isinstance(expr, Aggregate):
            return (
                expr.func(*map(self.expand_aggregates, expr.args)) if expr.has(Aggregate) else expr
            )
        if isinstance(expr, SampleProduct):
            return exp(self.expand_aggregates(SampleSum(log(expr.body), expr.index, expr.size)))
        if not isinstance(expr, SampleSum):
            return expr
        inner = {part: Dummy() for part in expr.body.atoms(Aggregate)}
        body = expand(expr.body.xreplace(inner), log=False, power_base=False)
        terms = (t for term in Add.make_args(body) for t in expand_logs(term, self.model.scope))
        parts = collect_terms(terms, self.model.scope.find_columns(expr.index))
        total = Add(
            *(c * (expr.size if p == 1 else SampleSum(p, *expr.args[1:])) for p, c in parts.items())
        )
        return total.xreplace(
            {dummy: self.expand_aggregates(part) for part, dummy in inner.items()}
        )


class Summaries(AggregateReader):
    """The aggregates that the given summaries determine.

    Each sum is expanded into monomials, so that `sum(x)` and `sum(x^2)` determine the sum of
    squares about the mean, and conversely.
    """

    def __init__(self, model: Model, given: Mapping[Node, Fraction]) -> None:
        super().__init__(model)
        self.known_sums = dict[Expr, Expr]()
        sides = [
            (self.expand_aggregates(self.to_sympy(key)), Rational(value))
            for key, value in given.items()
        ]
        self.solve_equations(
            a.exp - log(b) if isinstance(a, exp) and b > 0 else a - b for a, b in sides
        )

    def solve_equations(self, zeros: Iterable[Expr]) -> None:
        """Solve each of `zeros` = 0 that has one unknown sum, and add it to `known_sums`."""
        residuals = list(zeros)
        while residuals:
            residuals = sorted(
                (residual.xreplace(self.known_sums) for residual in residuals),
                key=lambda g: len(g.atoms(Aggregate)),
            )
            residual = residuals.pop(0)
            unknown = residual.atoms(Aggregate)
            parts = collect_terms(
                Add.make_args(expand(residual)),
                set().union(*(u.body.free_symbols for u in unknown)),
            )
            if len(unknown) == 1 and set(parts) - {S.One} == unknown:
                aggregate = unknown.pop()
                self.known_sums[aggregate] = -parts.get(S.One, S.Zero) / parts[aggregate]

    def get_value(self, aggregate: Aggregate) -> Expr | None:
        """Return `aggregate` as an expression without sums, or None if it is undetermined."""
        value = self.expand_aggregates(aggregate).xreplace(self.known_sums)
        return None if value.has(Aggregate) else value
