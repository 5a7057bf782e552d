"""The symbol table: the role and domain of each symbol.

SymPy cannot say 0 < theta < 1, so its symbols carry no assumptions and the bounds are kept here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from sympy import Expr, Symbol


class Role(IntEnum):
    """The role of a symbol, in the order in which terms are printed: `r + n + k + theta`."""

    KNOWN = 1
    SIZE = 2
    DATA = 3
    PARAMETER = 4


class Bound(NamedTuple):
    value: Expr
    closed: bool


@dataclass(frozen=True)
class Domain:
    role: Role
    lower_bounds: tuple[Bound, ...] = ()
    upper_bounds: tuple[Bound, ...] = ()
    integer: bool = False
    index: Symbol | None = None  # of a column such as x_i

    def to_interior(self) -> Domain:
        def open_bounds(bounds: Iterable[Bound]) -> tuple[Bound, ...]:
            return tuple(Bound(bound.value, False) for bound in bounds)

        return replace(
            self,
            lower_bounds=open_bounds(self.lower_bounds),
            upper_bounds=open_bounds(self.upper_bounds),
        )

    def find_dependencies(self) -> set[Symbol]:
        return {
            s for bound in self.lower_bounds + self.upper_bounds for s in bound.value.free_symbols
        }


class Scope:
    """An ordered symbol table. A symbol's bounds normally refer only to earlier symbols."""

    def __init__(self, domains: Mapping[Symbol, Domain], arrays: Iterable[Expr] = ()) -> None:
        self.domains, self.arrays = dict(domains), tuple(arrays)  # as SymPy's matrix symbols
        self.rank = {symbol: position for position, symbol in enumerate(domains)}
        self.cache: dict[Any, Any] = {}  # results computed under these domains

    @cached_property
    def squared_names(self) -> frozenset[str]:
        """The names, such as `sigma`, whose square is the variable."""
        return frozenset(s.name[:-2] for s in self.domains if s.name.endswith("^2"))

    def __getitem__(self, symbol: Symbol) -> Domain:
        domain: Domain = self.domains[symbol]
        return domain

    def declare_symbol(self, symbol: Symbol, domain: Domain, last: bool = False) -> Scope:
        """Return a scope with `domain` for `symbol`, which goes last if it is new or if `last`."""
        kept = {s: d for s, d in self.domains.items() if not (last and s == symbol)}
        return Scope(kept | {symbol: domain})

    def find_by_role(self, role: Role) -> list[Symbol]:
        return [symbol for symbol, domain in self.domains.items() if domain.role == role]

    def get_role(self, expr: Expr) -> int:
        """Return the highest role among the symbols of `expr`, or 0 for a number."""
        domains = self.domains
        return max((domains[s].role for s in expr.free_symbols if s in domains), default=0)

    def find_last_symbol(self, expr: Expr) -> Symbol | None:
        """Return the symbol of `expr` that was declared last."""
        return next((s for s in reversed(self.domains) if s in expr.free_symbols), None)

    def has_parameter(self, expr: Expr) -> bool:
        return self.get_role(expr) == Role.PARAMETER

    def find_columns(self, index: Symbol | None = None) -> set[Symbol]:
        """Return the symbols indexed by `index`, or by any index if it is None."""
        indexed = {s: d.index for s, d in self.domains.items() if d.index is not None}
        return {symbol for symbol, column_index in indexed.items() if index in (column_index, None)}
