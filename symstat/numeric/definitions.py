"""What names mean, and the keys under which a point holds a sample."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from symstat.syntax.tree import (
    CONSTANTS,
    TWO,
    Apply,
    Call,
    IndexedReduction,
    Integral,
    LimitNode,
    Node,
    Pow,
    Sym,
    get_children,
    get_symbol,
    walk_tree,
)


def get_column_key(symbol: Sym) -> str:
    return f"{symbol.name.removesuffix('_' + symbol.sub)}[{symbol.sub}]"


def get_size_key(index: str) -> str:
    return f"#{index}"


class FunctionDefinition(NamedTuple):
    parameters: tuple[Node, ...]
    body: Node


@dataclass
class Definitions:
    """What names mean: values such as `k` and `E[theta]`, and functions such as `L(theta)`."""

    values: dict[Node, Node] = field(default_factory=dict)
    functions: dict[tuple[Sym, int, int], FunctionDefinition] = field(default_factory=dict)

    def define_function(self, call: Apply, body: Node) -> None:
        """Define `call` as `body`. `pi(theta)` and `pi(theta | x)` are different functions;
        conditioning arguments are not bound.
        """
        self.functions[call.head, len(call.args), len(call.given)] = FunctionDefinition(
            call.args, body
        )

    def get_function(self, call: Apply) -> FunctionDefinition | None:
        return self.functions.get((call.head, len(call.args), len(call.given)))

    def has_integral(self, node: Node) -> bool:
        """Return whether `node`, or a definition that it uses, contains an integral."""
        for part in walk_tree(node):
            if isinstance(part, Apply):
                function = self.get_function(part)
                meaning = self.values.get(part, function.body if function else None)
                if meaning is not None and self.has_integral(meaning):
                    return True
            elif isinstance(part, Integral):
                return True
        return False

    def walk_subtrees(self, node: Node) -> Iterator[Node]:
        """Iterate over the subtrees of `node` and of the functions that it calls."""
        for part in walk_tree(node):
            yield part
            if isinstance(part, Apply) and (function := self.get_function(part)):
                yield from self.walk_subtrees(function.body)

    def find_columns(self, node: IndexedReduction) -> dict[str, str]:
        """Return the symbols indexed by a sum in `node` or its definitions, with their keys."""
        end = f"_{node.index}"
        names = sorted(name for name in self.find_free_names(node.body) if name.endswith(end))
        return {name: f"{name.removesuffix(end)}[{node.index}]" for name in names}

    def find_free_names(self, node: Node) -> set[str]:
        """Return the names on which `node` depends, directly or through definitions."""
        if isinstance(node, Sym | Pow | Apply | Call | IndexedReduction) and node in self.values:
            return self.find_free_names(self.values[node])
        if isinstance(node, Sym):
            square = self.values.get(Pow(node, TWO))
            return self.find_free_names(square) if square else {node.name} - CONSTANTS
        if isinstance(node, IndexedReduction):
            inside = self.find_free_names(node.body) - {node.index}
            columns = self.find_columns(node)
            is_counted = node.lower is None or node.upper is None
            limits = [self.find_free_names(limit) for limit in (node.lower, node.upper) if limit]
            free_names = {columns.get(name, name) for name in inside}.union(*limits)
            return free_names | {get_size_key(node.index)} if is_counted else free_names
        if isinstance(node, Integral):
            limits = [self.find_free_names(limit) for limit in (node.lower, node.upper) if limit]
            return (self.find_free_names(node.body) - {get_symbol(node.variable).name}).union(
                *limits
            )
        if isinstance(node, LimitNode):
            return self.find_free_names(node.body) - {
                get_symbol(node.variable).name
            } | self.find_free_names(node.value)
        free_names = set().union(*map(self.find_free_names, get_children(node)))
        if isinstance(node, Apply) and (function := self.get_function(node)):
            free_names |= self.find_free_names(function.body) - {
                get_symbol(p).name for p in function.parameters
            }
        return free_names
