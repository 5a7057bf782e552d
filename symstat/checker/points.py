"""Points for formulas whose symbols nobody has given a range."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from symstat.checker.arrays import Arrays
from symstat.numeric.arithmetic import EVALUATION_ERRORS, Arithmetic
from symstat.numeric.definitions import Definitions, get_size_key
from symstat.numeric.evaluate import Evaluator
from symstat.numeric.sampling import Numbers, Sampler, Space
from symstat.syntax.tree import (
    IndexedReduction,
    Node,
    Relation,
    SampleExpectation,
    Sym,
    find_free_symbols,
    get_symbol,
    list_symbols,
    walk_tree,
)

LENGTH = 6  # of every column; a sample is its first few entries
INDICES = ("i", "j", "k", "l")
_SMALL = ("p", "q", "theta", "x", "t", "w", "rho", "z", "u")  # likelier to lie in (0, 1)
_SIZES = ("n", "N")


@dataclass(frozen=True)
class Ground:
    """What is assumed of the symbols, and how adventurous their values are."""

    conditions: tuple[Relation, ...] = ()
    integers: frozenset[str] = frozenset()
    signed: frozenset[str] = frozenset()  # letters that may be negative
    style: str = ""  # "friendly" for a counterexample to show; "binary" or "unit" for the data
    arrays: Arrays | None = None  # which may also be in the style "symmetric" or "commuting"
    tie: int = 0  # which way to take letters as the sizes of matrices

    def sampler(self, trees: Sequence[Node]) -> FreeSampler:
        if self.arrays is None or not self.arrays.occur_in(trees):
            return FreeSampler(trees, self)
        from symstat.checker.array_points import ArraySampler  # which loads NumPy

        return ArraySampler(trees, self)

    def evaluator(self, arithmetic: Arithmetic) -> Evaluator:
        if self.arrays is None:
            return Evaluator(Definitions(), arithmetic)
        from symstat.numeric.matrix_evaluate import MatrixEvaluator

        return MatrixEvaluator(Definitions(), arithmetic)


@lru_cache(maxsize=100_000)
def _uniform(*seed: object) -> float:
    return Random(repr(seed)).random()


class FreeSampler(Sampler):
    """Point after point goes through four kinds: each letter in its usual range, all above 1,
    all between 0 and 1, and a mixture. A formula is judged wherever it has a value."""

    WELL_CONDITIONED_COUNT, MAX_ATTEMPTS = 2, 70

    def __init__(self, trees: Sequence[Node], ground: Ground) -> None:
        super().__init__(Space(()))
        own = {symbol for tree in trees for symbol in find_free_symbols(tree)}
        letters = {_letter(symbol) for symbol in own}
        self.ground = ground
        self.conditions = [
            c for c in ground.conditions if letters & set(map(_letter, list_symbols(c)))
        ]
        parts = [part for tree in (*trees, *self.conditions) for part in walk_tree(tree)]
        own |= {symbol for condition in self.conditions for symbol in find_free_symbols(condition)}
        sums = [part for part in parts if isinstance(part, IndexedReduction)]
        self.indices = {*(part.index for part in sums), "i"}
        self.columns = {symbol.base for symbol in own if symbol.sub in self.indices}
        self.symbols = sorted(own, key=lambda symbol: (symbol.base in self.columns, symbol.name))
        limits = [limit for part in sums for limit in (part.lower, part.upper) if limit]
        limits += [part.size for part in parts if isinstance(part, SampleExpectation)]
        self.counts = {s.name for limit in limits for s in list_symbols(limit)} | set(_SIZES)

    def sample_point(self, serial: int) -> Numbers | None:
        numbers: Numbers = {}
        for symbol in self.symbols:
            if symbol.base in self.columns and (symbol.sub in self.indices or symbol.sub.isdigit()):
                self._fill_column(symbol, numbers, serial)
            else:
                numbers[symbol.name] = self._settled(symbol, numbers, serial, 0)
        for index in self.indices:
            numbers[get_size_key(index)] = 3
        return numbers if all(self._holds(c, numbers) for c in self.conditions) else None

    def resample_variables(
        self, variables: Sequence[Node], numbers: Numbers, serial: int
    ) -> list[float]:
        """Near the point's own values, so that they stay where the formula is defined."""
        found = []
        for variable in variables:
            symbol = get_symbol(variable)
            value = numbers[symbol.name] * (0.55 + 0.5 * _uniform(symbol.name, serial, "again"))
            found.append(value if variable == symbol else value**2)
        return found

    def _fill_column(self, symbol: Sym, numbers: Numbers, serial: int) -> None:
        key, typical = f"{symbol.base}[i]", Sym(symbol.base, "i")
        if key not in numbers:
            column = []
            for place in range(LENGTH):
                numbers |= {
                    k[:-3] + "_i": v[place] for k, v in numbers.items() if k.endswith("[i]")
                }
                column.append(self._settled(typical, numbers, serial, place))
            if self.ground.style == "unit":  # probabilities or weights, whatever the sample size
                size = next(
                    (int(numbers[name]) for name in sorted(self.counts) if name in numbers), 3
                )
                column = [value / sum(column[:size]) for value in column]
            numbers |= {f"{symbol.base}[{index}]": column for index in self.indices}
            numbers |= {k[:-3] + "_i": v[0] for k, v in numbers.items() if k.endswith("[i]")}
        place = (
            int(symbol.sub) - 1
            if symbol.sub.isdigit()
            else INDICES.index(symbol.sub)
            if symbol.sub in INDICES
            else 0
        )
        numbers[symbol.name] = numbers[key][place % LENGTH]

    def _settled(self, symbol: Sym, numbers: Numbers, serial: int, place: int) -> float:
        """A value that meets the conditions which can be judged so far."""
        own = [c for c in self.conditions if symbol in find_free_symbols(c)]
        for attempt in range(30):
            value = self._value_of(symbol, serial, place, attempt)
            if all(self._holds(c, numbers | {symbol.name: value}, otherwise=True) for c in own):
                break
        return value

    def _value_of(self, symbol: Sym, serial: int, place: int, attempt: int) -> float:
        name, ground, is_column = symbol.name, self.ground, symbol.sub == "i"
        share = _uniform(name, serial, place, attempt)
        coin = share * 1000 % 1
        letter = _letter(symbol)
        if name == "±":
            return (1, -1)[serial % 2]
        if name in self.counts:
            return (
                2 + int(share * 2)
                if ground.style == "friendly"
                else 3 + int(share * 3) + attempt // 4
            )
        if ground.style == "binary" and (is_column or letter in "xykjdr"):
            return int(share * (2 if is_column and attempt == 0 else 4))
        if letter in ground.integers or name in ground.integers:
            return (
                (place + serial) % 2
                if is_column and attempt == 1
                else int(share * (5 + attempt // 3))
            )
        sign = (
            -1
            if (letter in ground.signed or attempt % 5 == 4)
            and _uniform(name, serial, place, "sign") < 0.6
            else 1
        )
        kind = serial % 4 if attempt == 0 else 3
        is_small = (symbol.base in _SMALL and not is_column, False, True, coin < 0.5)[kind]
        if ground.style == "friendly":
            choices = (0.5, 0.25, 0.75, 0.5) if is_small else (1.0, 2.0, 3.0, 2.0)
            turn = (serial + place + attempt) % 3 if is_column else int(share * 4)
            return sign * choices[turn] * (1 + attempt // 10)
        if is_column and kind == 3 and attempt == 0:  # between the small letters and the large
            return sign * (0.87 + 0.3 * share)
        return sign * (
            0.15 + 0.7 * share if is_small else (1.2 + 2.2 * share) * 3 ** (attempt // 8)
        )

    def _holds(self, condition: Relation, numbers: Numbers, otherwise: bool = False) -> bool:
        links = (Relation((left, right), (op,)) for left, op, right in condition.iterate_links())
        for link in links:
            try:
                if not self.evaluator.compile_tree(link)(dict(numbers)):
                    return False
            except KeyError:
                continue
            except EVALUATION_ERRORS:
                return otherwise
        return True


def _letter(symbol: Sym) -> str:
    """`X`, `x` and `x_i` share their assumptions; `a_0` has its own."""
    if symbol.sub and symbol.sub not in INDICES:
        return symbol.name
    return symbol.base.lower() if symbol.base in "XYZ" else symbol.base
