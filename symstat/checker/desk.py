"""Where the checker is in a section, with all that it has noted on the way."""

from collections.abc import Sequence

from symstat.checker.compare import Comparer, Link
from symstat.checker.context import Policy
from symstat.checker.equations import Table
from symstat.checker.names import function_name, is_value_name
from symstat.checker.statements import Statement
from symstat.syntax.printer import to_text
from symstat.syntax.tree import ZERO, Apply, Node, Sym, get_symbol, is_variable


class Desk:
    def __init__(self, statements: Sequence[Statement], comparer: Comparer) -> None:
        self.statements, self.comparer, self.context = statements, comparer, comparer.context
        self.table = Table(comparer)
        self.position = 0
        self.seen: set[Sym] = set()
        self.fresh: set[Sym] = set()  # first seen in the last few statements
        self.previous = -2  # the last statement that was more than an inequality

    @property
    def statement(self) -> Statement:
        return self.statements[self.position]

    def recent_words(self, count: int = 90) -> str:
        return self.statement.chain.preceding_text[-count:]

    def words_around(self, tree: Node) -> str:
        """Those that lead to the statement, and the rest of the line on which a side ends."""
        sides = (side for side in self.statement.sides if side.tree is tree)
        notes = (side.source[side.tokens[-1].end :][:120].splitlines()[:1] for side in sides)
        return " ".join([self.recent_words(), *next(notes, [])]).lower()

    def has_no_meaning(self, node: Node) -> bool:
        if not (is_value_name(node) or function_name(node)) or (
            is_variable(node) and get_symbol(node).accent == "bar" and node in self.context.values
        ):
            return False
        found = self.comparer.written_out(Link(node, "=", ZERO), Policy())
        if found is None:
            return False
        if is_variable(node):
            return not found[1].used
        if isinstance(node, Apply):
            return to_text(node) in found[1].unknown
        return bool(found[1].unknown) and not found[1].used
