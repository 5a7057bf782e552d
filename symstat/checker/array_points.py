"""Points for formulas with vectors and matrices, at several sizes."""

from collections.abc import Sequence
from random import Random

from symstat.checker.points import INDICES, LENGTH, FreeSampler, Ground
from symstat.checker.sizes import Sizes
from symstat.model.shapes import ShapeMismatchError, get_shape_key
from symstat.numeric.arithmetic import FAST, Arithmetic, Number
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.numeric.matrices import get_matrix_arithmetic, transpose_matrix
from symstat.numeric.matrix_evaluate import MatrixEvaluator
from symstat.numeric.random_matrices import sample_matrix
from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import Call, Node, Sym, list_symbols, walk_tree


class ArraySampler(FreeSampler):
    """Where the shapes clash it draws nothing."""

    MAX_ATTEMPTS = 14

    def __init__(self, trees: Sequence[Node], ground: Ground) -> None:
        super().__init__(trees, ground)
        assert ground.arrays is not None
        self.arrays = ground.arrays
        every = dict.fromkeys(symbol for tree in trees for symbol in list_symbols(tree))
        self.own = [symbol for symbol in every if symbol in self.arrays]
        self.symbols = [symbol for symbol in self.symbols if symbol not in self.arrays]
        entries = (
            p for t in trees for p in walk_tree(t) if isinstance(p, Call) and p.name == "entry"
        )
        self.places = {p.name for part in entries for p in part.args[1:] if isinstance(p, Sym)}
        try:
            self.sizes: Sizes | None = Sizes(self.arrays.fitted(trees), trees)
        except ShapeMismatchError:
            self.sizes = None

    def create_evaluator(self, definitions: Definitions, arithmetic: Arithmetic) -> Evaluator:
        return MatrixEvaluator(definitions, arithmetic)

    def sample_point(self, serial: int) -> Numbers | None:
        if self.sizes is None or (numbers := super().sample_point(serial)) is None:
            return None
        sizes = self.sizes.drawn(serial, self.ground.tie, self.ground.style == "friendly")
        numbers |= sizes | {place: 1 + (place == "j") for place in self.places}
        for symbol in self.own:
            numbers[symbol.name] = self._array(symbol, sizes, serial, 0)
            if symbol.sub in (*INDICES, *self.indices):
                column = [self._array(symbol, sizes, serial, k) for k in range(LENGTH)]
                stem = symbol.name.removesuffix(f"_{symbol.sub}")
                numbers |= {f"{stem}[{index}]": column for index in self.indices}
                numbers[symbol.name] = column[symbol.sub != "i"]
        return numbers

    def resample_variables(
        self, variables: Sequence[Node], numbers: Numbers, serial: int
    ) -> list[Number]:
        def again(variable: Node) -> Number:
            if variable not in self.arrays or not isinstance(variable, Sym):
                return FreeSampler.resample_variables(self, [variable], numbers, serial)[0]
            return self._array(variable, numbers, serial, LENGTH)

        return list(map(again, variables))

    def _array(self, symbol: Sym, sizes: Numbers, serial: int, place: int) -> Number:
        assert self.sizes is not None
        key, style, arrays = get_shape_key(symbol), self.ground.style, self.arrays
        rows, columns = self.sizes.shapes.resolve_shape(self.sizes.shapes.arrays[key])
        mirror = arrays.mirror(symbol)
        is_symmetric = key in arrays.symmetric or (style == "symmetric" and self._may_be(key))
        name = (mirror or symbol).name if symbol.sub not in INDICES else key
        shape = self.sizes.value(rows, sizes), self.sizes.value(columns, sizes)
        is_off = symbol.sub in ("12", "21") and bool(arrays.mirror(Sym(symbol.base, "21")))
        value = sample_matrix(
            Random(f"{name} {serial} {place}"),
            shape[::-1] if mirror else shape,
            is_definite=is_symmetric and rows == columns and not is_off,
            has_integer_entries=style == "friendly",
        )
        if style == "commuting" and key in arrays.guessed and rows == columns:
            value = get_matrix_arithmetic(FAST).make_identity(shape[0]) * abs(value)
        value = value / 4 if is_off else value  # so that the whole is positive definite
        return transpose_matrix(value) if mirror else value

    def _may_be(self, key: str) -> bool:
        """Nobody writes the transpose of a matrix that they take to be symmetric."""
        return key not in self.arrays.transposed or "symmetric" in self.arrays.words
