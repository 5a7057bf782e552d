"""Rewriting a formula in the variables of the model, with every other name expanded.

In a resolved formula a scalar is a symbol with the variable's name (`sigma^2` is one symbol), an
observation is `entry(column, index)` or `order_statistic(column, rank)`, and each sum has limits.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from symstat.distributions.family import parse_formula
from symstat.errors import ParseError
from symstat.numeric.definitions import get_column_key
from symstat.numeric.sampling import Range, Space
from symstat.syntax.build import make_call
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    CONSTANTS,
    ONE,
    TWO,
    Apply,
    Call,
    Div,
    IndexedReduction,
    Integral,
    LimitNode,
    Node,
    Pow,
    Sym,
    find_free_symbols,
    get_name,
    get_symbol,
    is_variable,
    list_symbols,
    map_children,
    walk_tree,
)

MAX_DEPTH = 30  # of nested definitions and sums
ACCESSORS = ("entry", "order_statistic")
_FUNCTIONS = {  # by name and number of primes
    ("psi", 0): "digamma",
    ("psi", 1): "trigamma",
    ("psi_1", 0): "trigamma",
    ("Phi", 0): "Phi",
    ("Phiinv", 0): "probit",
}


class UnresolvedName(Exception):
    """A formula has a name with no value in the model. The message is for the user."""


@dataclass(frozen=True)
class _Bindings:
    """The bound variables around a subtree. `index` is that of the innermost sum."""

    variables: Mapping[Node, Node] = field(default_factory=dict)
    index: Sym | None = None
    depth: int = 0


@dataclass(frozen=True)
class Resolver:
    """`definitions` holds the handout's names. They hide the conventional `S^2` and `S_xy`."""

    space: Space
    definitions: Mapping[Node, Node]
    allows_vectors: bool = False  # whether a bare `x` outside a sum means `x_i`

    def resolve(self, tree: Node) -> Node:
        """Return `tree` in the model's variables, or raise `UnresolvedName`."""
        return self._visit(tree, _Bindings())

    def list_columns(self) -> list[Range]:
        return [range_ for range_ in self.space.ranges if range_.size is not None]

    def _visit(self, node: Node, bindings: _Bindings) -> Node:
        if bindings.depth > MAX_DEPTH:
            raise UnresolvedName("It is nested too deeply.")
        match node:
            case Sym() | Pow(Sym(), _) if is_variable(node):
                return self._resolve_variable(node, bindings)
            case Div(
                IndexedReduction("sum", lower=None) as total,
                IndexedReduction("sum", body, lower=None),
            ) if body == ONE:
                resolved = self._resolve_reduction(total, bindings)
                return Div(resolved, resolved.upper or ONE)
            case IndexedReduction():
                return self._resolve_reduction(node, bindings)
            case Integral(body, variable) | LimitNode(body, variable):
                dummy = Sym(f"?{bindings.depth}")
                inner = _Bindings(
                    {**bindings.variables, variable: dummy}, bindings.index, bindings.depth + 1
                )
                outer = map_children(
                    replace(node, body=ONE, variable=ONE), lambda end: self._visit(end, bindings)
                )
                return replace(outer, body=self._visit(body, inner), variable=dummy)  # type: ignore[call-arg]
            case Apply(head, (argument,), (), _, primes) if (head.name, primes) in _FUNCTIONS:
                return make_call(_FUNCTIONS[head.name, primes], self._visit(argument, bindings))
            case Apply():
                raise UnresolvedName(f"{to_text(node)} has no formula that symstat knows.")
        return map_children(node, lambda child: self._visit(child, bindings))

    def _resolve_reduction(self, node: IndexedReduction, bindings: _Bindings) -> IndexedReduction:
        index = Sym(f"?{bindings.depth}")
        inner = _Bindings({**bindings.variables, Sym(node.index): index}, index, bindings.depth + 1)
        body = self._visit(node.body, inner)
        lower, upper = node.lower or ONE, node.upper or self._infer_size(node, body, index)
        limits = self._visit(lower, bindings), self._visit(upper, bindings)
        return IndexedReduction(node.op, body, index.name, *limits)

    def _infer_size(self, node: IndexedReduction, body: Node, index: Sym) -> Node:
        """Return the length of the columns that `index` runs over in the resolved `body`."""
        columns = self.list_columns()
        entries = (p for p in walk_tree(body) if isinstance(p, Call) and p.name in ACCESSORS)
        keys = {entry.args[0] for entry in entries if index in list_symbols(entry.args[1])}
        indexed = {column.size for column in columns if Sym(get_key(column)) in keys}
        if len(sizes := indexed or {column.size for column in columns}) != 1:
            raise UnresolvedName(f"{to_text(node)} is not over one sample of the model.")
        return sizes.pop() or ONE

    def _resolve_variable(self, node: Node, bindings: _Bindings) -> Node:
        symbol = get_symbol(node)
        if (exact := self._look_up(node, bindings)) is not None:
            return exact
        if node != symbol:
            root = self._look_up(symbol, bindings)
            variance = self._expand_variance(symbol, bindings) if root is None else None
            return variance or Pow(self._resolve_variable(symbol, bindings), TWO)
        if (square := self._look_up(Pow(symbol, TWO), bindings)) is not None:
            return make_call("sqrt", square)
        if (statistic := self._expand_statistic(symbol, bindings)) is not None:
            return statistic
        raise UnresolvedName(f"{symbol.name} is not in the model.")

    def _look_up(self, variable: Node, bindings: _Bindings) -> Node | None:
        """Search the bound variables, then the model's scalars, then the handout's names."""
        if variable in bindings.variables:
            return bindings.variables[variable]
        name, scalars = get_name(variable), [r for r in self.space.ranges if r.size is None]
        if any(range_.variable == variable for range_ in scalars):
            return Sym(name)
        if variable in self.definitions and not self._is_entry(get_symbol(variable)):
            inner = replace(bindings, depth=bindings.depth + 1)
            return self._visit(self.definitions[variable], inner)
        observed = (get_name(range_.variable) for range_ in scalars if range_.observed)
        return next((Sym(other) for other in observed if other.lower() == name.lower()), None)

    def _is_entry(self, symbol: Sym) -> bool:
        column = self._find_column(symbol.base)
        return bool(column and not symbol.accent and symbol.sub == get_symbol(column.variable).sub)

    def _find_column(self, letter: str) -> Range | None:
        columns = {get_symbol(column.variable).base: column for column in self.list_columns()}
        return columns.get(letter) or columns.get(letter.lower())

    def _expand_statistic(self, symbol: Sym, bindings: _Bindings) -> Node | None:
        """Expand `x`, `x_j`, `x_1`, `x_(n)`, `bar(x)`, `tilde(x)`, `S_xy` or a free index."""
        if symbol.base == "S" and len(symbol.sub) == 2 and all(map(self._find_column, symbol.sub)):
            x, y = list(symbol.sub.lower())
            return self._visit(parse_formula(f"sum(({x} - mean({x})) ({y} - mean({y})))"), bindings)
        if symbol.name in {get_symbol(column.variable).sub for column in self.list_columns()}:
            return symbol
        if (column := self._find_column(symbol.base)) is None:
            return None
        if not symbol.accent:
            return self._resolve_entry(symbol, column, bindings)
        variable = get_symbol(column.variable)
        if symbol.sub not in ("", to_text(column.size or ONE)):
            return None
        reductions = {
            "bar": Div(
                IndexedReduction("sum", variable, variable.sub),
                IndexedReduction("sum", ONE, variable.sub),
            ),
            "tilde": IndexedReduction("median", variable, variable.sub),
        }
        return (
            self._visit(reductions[symbol.accent], bindings)
            if symbol.accent in reductions
            else None
        )

    def _resolve_entry(self, symbol: Sym, column: Range, bindings: _Bindings) -> Node | None:
        key, variable = Sym(get_key(column)), get_symbol(column.variable)
        size = to_text(column.size or ONE)
        subscript = {"min": "(1)", "max": f"({size})"}.get(symbol.sub, symbol.sub)
        if not subscript and bindings.index is None and not self.allows_vectors:
            raise UnresolvedName(
                f"{symbol.name} is a whole sample; write sum({symbol.name}) or the like."
            )
        if not subscript or (
            subscript == variable.sub and Sym(subscript) not in bindings.variables
        ):
            entry = make_call("entry", key, bindings.index or Sym(variable.sub))
        else:
            try:
                position = self._visit(parse_formula(subscript), bindings)
            except ParseError, UnresolvedName:
                return None
            entry = make_call("order_statistic" if subscript[0] == "(" else "entry", key, position)
        return make_call("sqrt", entry) if isinstance(column.variable, Pow) else entry

    def _expand_variance(self, symbol: Sym, bindings: _Bindings) -> Node | None:
        """Expand `S^2` or `S_X^2`, the sample variance with divisor n - 1."""
        observed = [column for column in self.list_columns() if column.observed]
        column = self._find_column(symbol.sub) if symbol.sub else None
        if not symbol.sub and len(observed) == 1:
            column = observed[0]
        if column is None or symbol.base not in ("S", "s") or symbol.accent:
            return None
        x, size = get_symbol(column.variable).base, to_text(column.size or ONE)
        return self._visit(parse_formula(f"sum(({x} - mean({x}))^2)/({size} - 1)"), bindings)


def get_key(range_: Range) -> str:
    """Return the key of a variable in a point: `sigma^2` for a scalar, `x[i]` for a column."""
    is_scalar = range_.size is None
    return get_name(range_.variable) if is_scalar else get_column_key(get_symbol(range_.variable))


def list_keys(*trees: Node) -> set[str]:
    """Return the keys of the variables that the resolved `trees` depend on."""
    return {symbol.name for tree in trees for symbol in find_free_symbols(tree)} - CONSTANTS
