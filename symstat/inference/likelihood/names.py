"""Names for what a derivation introduces. A name never clashes with one of the user's."""

from collections.abc import Iterable
from itertools import chain, count

from symstat.model.model import Model
from symstat.syntax.tree import Sym, get_name, get_symbol, make_variable


class NameAllocator:
    def __init__(self, model: Model) -> None:
        declared_symbols = [
            get_symbol(make_variable(symbol.name)) for symbol in model.scope.domains
        ]
        declared_symbols += [name for sample in model.samples for name in sample.names]
        indices = {index.name for index in model.sizes}
        self._used_names = {symbol.name for symbol in declared_symbols} | indices
        self._used_names |= {symbol.base for symbol in declared_symbols if symbol.sub in indices}

    def is_unused(self, name: str) -> bool:
        return get_symbol(make_variable(name)).name not in self._used_names

    def allocate_name(self, candidates: Iterable[str]) -> str:
        """The first free candidate, or else the first with a number under it."""
        candidates = list(candidates)
        numbered = (
            get_name(Sym(get_symbol(make_variable(candidates[0])).base, str(k))) for k in count(1)
        )
        name = next(filter(self.is_unused, chain(candidates, numbered)))
        self._used_names.add(get_symbol(make_variable(name)).name)
        return name
