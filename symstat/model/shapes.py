"""Shape inference for vectors and matrices.

A size is a string, and equal sizes are unified as in type inference. `n` is a size named in the
text, `#3` is an anonymous size, and `1` is the unit size.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Self

from symstat.distributions.matrices import NORMAL, NORMAL_NAMES, MatrixFamily, find_matrix_family
from symstat.syntax.tree import (
    ZERO,
    Add,
    Apply,
    Call,
    ConditionalNode,
    Deriv,
    DistributionNode,
    Div,
    ImplicitDimension,
    IndexedReduction,
    Integral,
    LimitNode,
    MatrixLiteral,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    get_children,
    walk_tree,
)


class Shape(NamedTuple):
    rows: str
    columns: str

    @property
    def transpose(self) -> Shape:
        return Shape(self.columns, self.rows)


class ShapedNode(NamedTuple):
    node: Node
    shape: Shape


SCALAR = Shape("1", "1")
MAX_LITERAL_SIZE = 12  # of the sizes that are given as numbers


@dataclass
class ShapeMismatchError(Exception):
    """Two incompatible shapes; `is_explicit` if the text itself distinguishes their sizes."""

    first: ShapedNode
    second: ShapedNode
    is_explicit: bool = False


def get_shape_key(symbol: Sym) -> str:
    """Return the key of `symbol` in a shape table.

    An estimate has the key of its parameter, and `bar(x)` and `X_j` have that of `x_i`.
    """
    if symbol.sub in ("i", "j", "k") or (symbol.accent == "bar" and symbol.sub in ("", "n")):
        return f"{symbol.base.lower() if symbol.base in 'XYZT' else symbol.base}_i"
    return Sym(symbol.base, symbol.sub, "tilde" if symbol.accent == "tilde" else "").name


class ShapeEnvironment:
    """The shapes of symbols; a symbol is a scalar unless it is in `arrays`."""

    def __init__(self) -> None:
        self.arrays: dict[str, Shape] = {}
        self.parent: dict[str, str] = {}
        self.summands: dict[str, tuple[str, ...]] = {}  # of a size that is a sum
        self.names: dict[str, str] = {}  # the name of each size in the text
        self.nonunit_sizes: set[str] = set()  # sizes that are not 1
        self.size_count = 0

    def copy(self) -> Self:
        clone = copy(self)
        for name in ("arrays", "parent", "summands", "names", "nonunit_sizes"):
            setattr(clone, name, getattr(self, name).copy())
        return clone

    def infer_shapes(self, trees: Sequence[Node]) -> Self:
        """Return a copy of this environment with the shape constraints of `trees` applied."""
        clone = self.copy()
        for tree in trees:
            clone.infer_shape(tree)
        return clone

    def create_size(self, is_proper: bool = True) -> str:
        self.size_count += 1
        self.nonunit_sizes |= {f"#{self.size_count}"} if is_proper else set()
        return f"#{self.size_count}"

    def register_size(self, name: str) -> str:
        if name.isdigit() and int(name) <= MAX_LITERAL_SIZE:
            return self._add_sizes(["1"] * max(1, int(name)))
        if name not in self.parent and not name.startswith("#"):
            self.names.setdefault(name, name)
        self.nonunit_sizes.add(name)
        return name

    def declare_array(self, symbol: Sym, shape: Shape | None = None) -> None:
        """Declare `symbol` as an array; without `shape`, a lowercase letter is a column vector."""
        is_capital = symbol.base[0].isupper()
        shape = shape or Shape(
            self.create_size(), self.create_size(is_proper=False) if is_capital else "1"
        )
        self.arrays.setdefault(get_shape_key(symbol), shape)

    def find_root(self, size: str) -> str:
        while size in self.parent:
            size = self.parent[size]
        return size

    def resolve_shape(self, shape: Shape) -> Shape:
        return Shape(self.find_root(shape.rows), self.find_root(shape.columns))

    def to_named_shape(self, shape: Shape) -> Shape:
        """Return `shape` with the size names from the text, where they exist."""
        return Shape(*(self.names.get(size, size) for size in self.resolve_shape(shape)))

    def iterate_summands(self, size: str) -> Iterator[str]:
        """Yield the indivisible sizes whose sum is `size`."""
        if (root := self.find_root(size)) not in self.summands:
            yield root
        for part in self.summands.get(root, ()):
            yield from self.iterate_summands(part)

    def is_array(self, node: Node) -> bool:
        try:
            return self.copy().infer_shape(node) not in (None, SCALAR)
        except ShapeMismatchError:
            return False

    def infer_shape(self, node: Node) -> Shape | None:
        """Return the shape of `node`, or None if any fits: zero, or an unknown function's value."""
        shape = self._infer_node(node)
        return shape and self.resolve_shape(shape)

    def unify_shapes(self, first: ShapedNode, second: ShapedNode, *pairs: tuple[str, str]) -> None:
        """Unify the sizes in `pairs`; by default, both dimensions of `first` and `second`."""
        for one, other in pairs or zip(first.shape, second.shape, strict=True):
            if (is_explicit := self._unify_sizes(one, other)) is not None:
                shaped = [
                    ShapedNode(node, self.to_named_shape(shape)) for node, shape in (first, second)
                ]
                is_scalar_mismatch = not pairs and SCALAR in (shaped[0].shape, shaped[1].shape)
                raise ShapeMismatchError(
                    shaped[0], shaped[1], is_explicit and not is_scalar_mismatch
                )

    def handle_trailing_scalar(self, factor: Node) -> None:
        """Handle the scalar `factor` where a vector was expected; by default, accept it."""

    def resolve_family(
        self, name: str, variable: Node, args: Sequence[Node]
    ) -> MatrixFamily | None:
        """Return the matrix family `name`; `N` matches if `variable` or `args` has an array."""
        is_normal = name.lower() in NORMAL_NAMES and any(map(self.is_array, (variable, *args)))
        family = NORMAL if is_normal else find_matrix_family(name)
        return family if family and len(family.parameters) == len(args) else None

    def order_arguments(self, family: MatrixFamily, args: Sequence[Node]) -> Sequence[Node]:
        """Return `args` in the order of `family`; degrees of freedom may be first or last."""
        is_swapped = family.parameters[0].keyword == "df" and self.is_array(args[0])
        return (args[-1], *args[:-1]) if is_swapped else args

    def unify_distribution(
        self, family: MatrixFamily, variable: Node, args: Sequence[Node]
    ) -> None:
        sizes = {"1": "1", "d": self.create_size(), "c": self.create_size()}
        shapes = (family.shape, *(parameter.shape for parameter in family.parameters))
        last = None
        for node, letters in zip(
            (variable, *self.order_arguments(family, args)), shapes, strict=True
        ):
            if (shape := self.infer_shape(node)) is not None:
                expected = Shape(sizes[letters[0]], sizes[letters[1]])
                try:
                    self.unify_shapes(ShapedNode(node, expected), ShapedNode(node, shape))
                except ShapeMismatchError as mismatch:
                    kinds = [
                        [size == "1" for size in s.shape] for s in (mismatch.first, mismatch.second)
                    ]
                    first = last if last and kinds[0] == kinds[1] else mismatch.first
                    raise ShapeMismatchError(first, mismatch.second) from None
                last = ShapedNode(node, self.to_named_shape(shape))

    def _add_sizes(self, parts: Sequence[str]) -> str:
        if len(parts) == 1:
            return parts[0]
        self.summands[size := self.create_size()] = tuple(parts)
        return size

    def _unify_sizes(self, one: str, other: str) -> bool | None:
        """Unify two sizes; return None on success, else whether the text makes them distinct."""
        one, other = sorted(
            map(self.find_root, (one, other)), key=lambda s: (s != "1", s not in self.summands)
        )
        if one == other:
            return None
        if one == "1" and other in self.nonunit_sizes:
            return other in self.names
        if one in self.names and other in self.names:
            return one not in self.summands
        if other in self.summands:
            if len(self.summands[one]) != len(self.summands[other]):
                return False
            for pair in zip(self.summands[one], self.summands[other], strict=True):
                if (outcome := self._unify_sizes(*pair)) is not None:
                    return outcome
        elif other in self.iterate_summands(one):
            return False
        self.parent[other] = one
        self.nonunit_sizes |= {one} if other in self.nonunit_sizes else set()
        if other in self.names:
            self.names[one] = self.names.pop(other)
        return None

    def _infer_node(self, node: Node) -> Shape | None:
        match node:
            case Sym():
                return self.arrays.get(get_shape_key(node), SCALAR)
            case Num():
                return None if node == ZERO else SCALAR
            case Relation((left, DistributionNode(name, args)), ("~",)):
                variable = left.body if isinstance(left, ConditionalNode) else left
                if family := self.resolve_family(name, variable, args):
                    self.unify_distribution(family, variable, args)
                return None
            case Add(terms) | Relation(terms):
                return self._infer_common_shape(terms)
            case Mul(factors):
                return self._infer_product(factors)
            case Div(top, bottom):
                self._require_scalar(bottom)
                return self.infer_shape(top)
            case Pow(base, exponent):
                self._require_scalar(exponent)
                return self._require_square(base)
            case Call():
                return self._infer_call(node)
            case Apply():
                return self._infer_application(node)
            case MatrixLiteral():
                return self._infer_matrix_literal(node)
            case Deriv():
                return self._infer_derivative(node)
            case LimitNode(body, variable, value):
                self._infer_common_shape((variable, value))
                return self.infer_shape(body)
            case IndexedReduction(_, body, index, _, Sym() | Num() as last):
                self._unify_index_range(body, index, last)
                return self.infer_shape(body)
            case Neg(body) | IndexedReduction(_, body) | Integral(body):
                return self.infer_shape(body)
        return None

    def _attach_shapes(self, nodes: Sequence[Node]) -> list[ShapedNode]:
        return [ShapedNode(node, shape) for node in nodes if (shape := self.infer_shape(node))]

    def _infer_common_shape(self, nodes: Sequence[Node]) -> Shape | None:
        shaped = self._attach_shapes(nodes)
        for other in shaped[1:]:
            self.unify_shapes(shaped[0], other)
        return shaped[0].shape if shaped else None

    def _require_scalar(self, node: Node) -> None:
        for shaped in self._attach_shapes([node]):
            self.unify_shapes(shaped, shaped, (shaped.shape.rows, "1"), (shaped.shape.columns, "1"))

    def _require_square(self, node: Node) -> Shape | None:
        for shaped in self._attach_shapes([node]):
            self.unify_shapes(shaped, shaped, shaped.shape)
            return shaped.shape
        return None

    def _infer_product(self, factors: Sequence[Node]) -> Shape | None:
        """Return the shape of the product of `factors`, treating `x^T y` within it as a scalar."""
        shapes, last, product_shape = list(map(self.infer_shape, factors)), None, SCALAR
        for factor, shape in zip(factors, shapes, strict=True):
            if shape is None:
                last = None
            elif self.resolve_shape(shape) == SCALAR:
                if self.find_root(product_shape.columns) != "1":
                    self.handle_trailing_scalar(factor)
            else:
                shaped, is_first = (
                    ShapedNode(factor, shape),
                    self.resolve_shape(product_shape) == SCALAR,
                )
                if last and not is_first:
                    self.unify_shapes(last, shaped, (product_shape.columns, shape.rows))
                product_shape, last = (
                    shape if is_first else Shape(product_shape.rows, shape.columns),
                    shaped,
                )
        return None if None in shapes else product_shape

    def _infer_call(self, node: Call) -> Shape | None:
        match node.name, node.args:
            case "transpose", (body,):
                return (shape := self.infer_shape(body)) and shape.transpose
            case "identity" | "ones", (Sym() | ImplicitDimension() | Num() as length,):
                size = self.register_size(length.text if isinstance(length, Num) else length.name)
                return Shape(size, size if node.name == "identity" else "1")
            case "diag", (body,):
                shape = self.infer_shape(body)
                return shape and Shape(shape.rows, shape.rows)
            case "sqrt", (body,):
                return self._require_square(body)
            case "expectation", (body, *_):
                return self.infer_shape(body)
            case "det" | "tr", (body,):
                self._require_square(body)
            case "abs", (body,):
                if (shape := self.infer_shape(body)) and "1" not in shape:
                    self._require_square(body)
            case "norm" | "entry" | "rows" | "indicator", (body, *_):
                self.infer_shape(body)
            case _:
                for arg in node.args:
                    self._require_scalar(arg)
        return SCALAR

    def _infer_application(self, node: Apply) -> Shape | None:
        args = [*node.args, *node.given]
        if len(node.args) == 1 and (
            family := self.resolve_family(node.head.name, args[0], args[1:])
        ):
            self.unify_distribution(family, args[0], args[1:])
            return SCALAR
        shapes = list(map(self.infer_shape, node.args))
        if node.head.base == "E" and len(shapes) == 1:
            return shapes[0]
        if node.head.base in ("Var", "Cov") and shapes[0] and shapes[-1]:
            return Shape(shapes[0].rows, shapes[-1].rows)
        return (
            SCALAR if node.head.name in ("p", "P", "pi", "L", "ell") and not node.primes else None
        )

    def _infer_matrix_literal(self, node: MatrixLiteral) -> Shape:
        rows = [self._attach_shapes(row) for row in node.rows]
        columns = [self._attach_shapes(column) for column in zip(*node.rows, strict=True)]
        sizes = []
        for side, lines in enumerate((rows, columns)):
            for line in lines:
                for other in line[1:]:
                    self.unify_shapes(line[0], other, (line[0].shape[side], other.shape[side]))
            sizes.append(self._add_sizes([line[0].shape[side] if line else "1" for line in lines]))
        return Shape(*sizes)

    def _infer_derivative(self, node: Deriv) -> Shape | None:
        shape, variable_shape = (
            self.infer_shape(node.body),
            self.infer_shape(node.variable) or SCALAR,
        )
        if variable_shape == SCALAR:
            return shape
        if shape is None:
            return None
        for _ in range(node.order):
            length = shape.rows if shape.columns == "1" else shape.columns
            shape = variable_shape if shape == SCALAR else Shape(variable_shape.rows, length)
        return shape

    def _unify_index_range(self, body: Node, index: str, last: Sym | Num) -> None:
        """Unify `last` with the length of each array that `body` subscripts by `index`."""
        for part in walk_tree(body):
            if isinstance(part, Call) and part.name == "entry":
                array, *subscripts = get_children(part)
                for shaped in self._attach_shapes([array]):
                    size = self.register_size(last.name if isinstance(last, Sym) else last.text)
                    for subscript, length in zip(subscripts, shaped.shape, strict=False):
                        if subscript == Sym(index) and self._unify_sizes(length, size) is not None:
                            raise ShapeMismatchError(shaped, shaped)
