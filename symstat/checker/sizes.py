"""Numbers for the sizes of a claim's matrices: different ones wherever they may differ."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from symstat.model.shapes import ShapeEnvironment, get_shape_key
from symstat.syntax.tree import (
    Call,
    ImplicitDimension,
    IndexedReduction,
    Node,
    Sym,
    list_symbols,
    walk_tree,
)

_ROWS = ("n", "N")
_COLUMNS = ("p", "k", "K", "q", "r")
_LETTERS = (*_ROWS, *_COLUMNS, "d", "D", "m", "M", "v", "T")


class Sizes:
    def __init__(self, shapes: ShapeEnvironment, trees: Sequence[Node]) -> None:
        self.shapes = shapes
        parts = [part for tree in trees for part in walk_tree(tree)]
        letters = list(dict.fromkeys(part for part in parts if isinstance(part, Sym)))
        own = [shapes.arrays[key] for key in map(get_shape_key, letters) if key in shapes.arrays]
        self.extents = [part.name for part in parts if isinstance(part, ImplicitDimension)]
        named = [s.name for s in letters if shapes.find_root(s.name) in shapes.names]
        self.letters = [name for name in named if name not in shapes.arrays]
        sizes = [*(size for shape in own for size in shape), *self.extents, *self.letters]
        leaves = dict.fromkeys(leaf for size in sizes for leaf in shapes.iterate_summands(size))
        oblong = [s for s in map(shapes.resolve_shape, shapes.arrays.values()) if "1" not in s]
        self.tall = {rows for rows, columns in oblong if rows != columns}
        self.narrow = {columns for rows, columns in oblong if rows != columns} - self.tall
        # As in a design matrix, there are more rows than columns.
        self.free = sorted(
            (leaf for leaf in leaves if leaf != "1"),
            key=lambda s: (shapes.names.get(s) not in _ROWS, s not in self.tall, s in self.narrow),
        )
        ends = {
            s
            for p in parts
            if isinstance(p, IndexedReduction) and p.upper
            for s in list_symbols(p.upper)
        }
        counts = any(isinstance(p, Call) and p.name in ("tr", "det", "abs", "ones") for p in parts)
        self.loose = [
            s.name
            for s in letters
            if counts
            and s.name in _LETTERS
            and s.name not in (*named, *shapes.arrays)
            and s not in ends
        ]

    def ties(self) -> list[dict[str, str]]:
        """The ways in which letters such as the n of `(2 pi)^n` may be sizes that have no name."""
        nameless = [size for size in self.free if size not in self.shapes.names]

        def options(letter: str) -> Iterator[str]:
            barred = self.narrow if letter in _ROWS else self.tall if letter in _COLUMNS else ()
            yield from (size for size in nameless if size not in barred)
            yield ""

        ways = product(*map(options, self.loose[:3]))
        distinct = (w for w in ways if len(set(filter(None, w))) == len(list(filter(None, w))))
        found = [
            {letter: size for letter, size in zip(self.loose, way, strict=False) if size}
            for way in islice(distinct, 8)
        ]
        return [way for way in found if way] or [{}]

    def drawn(self, serial: int, tie: int, is_small: bool) -> dict[str, int]:
        """Every size by its name, the text's own letters among them."""
        first = 2 + serial % 2 if len(self.free) == 1 else 4 + serial % 2
        first = min(len(self.free) + 1, 4) if is_small else first
        found = {size: 2 + (serial + place + 1) % 2 for place, size in enumerate(self.free)}
        found |= dict.fromkeys(self.free[:1], first)
        if is_small and len(self.free) == 2:
            found[self.free[1]] = 2
        found = {f"size {size}": value for size, value in found.items()}
        ways = self.ties()
        sizes = {name: name for name in (*self.extents, *self.letters)} | ways[tie % len(ways)]
        return found | {name: self.value(size, found) for name, size in sizes.items()}

    def value(self, size: str, drawn: Mapping[str, int]) -> int:
        leaves = self.shapes.iterate_summands(size)
        return sum(1 if leaf == "1" else drawn[f"size {leaf}"] for leaf in leaves)
