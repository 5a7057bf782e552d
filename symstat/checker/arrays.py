"""Which letters of a section are vectors and matrices, and what is known of each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from symstat.checker.declarations import Declaration
from symstat.model.array_inference import (
    COVARIANCE_NAMES,
    MATRIX_CALL_NAMES,
    ArrayInference,
    has_explicit_arrays,
)
from symstat.model.shapes import Shape, ShapeEnvironment, ShapeMismatchError, get_shape_key
from symstat.syntax.build import make_call
from symstat.syntax.tree import (
    Apply,
    Call,
    ConditionalNode,
    DistributionNode,
    Div,
    MatrixLiteral,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    list_symbols,
    walk_tree,
)

# The factors of a decomposition are orthogonal, diagonal or triangular, without that being said.
_DECOMPOSED = re.compile(r"(?i)\bsvd\b|\bqr\b|decompos|diagonali[sz]|eigen|cholesky")
_FACTORS = ("U", "V", "Q", "P", "R", "L", "D", "Lambda")


@dataclass(eq=False)
class Arrays:
    """The sets hold the keys of symbols. `declared` has the shapes that the words alone give."""

    declared: ShapeEnvironment = field(default_factory=ShapeEnvironment)
    shapes: ShapeEnvironment = field(default_factory=ShapeEnvironment)
    symmetric: set[str] = field(default_factory=set)
    special: set[str] = field(default_factory=set)  # orthogonal, idempotent and the like
    transposed: set[str] = field(default_factory=set)
    guessed: set[str] = field(default_factory=set)  # matrices only by being capitals in a product
    words: str = ""

    def __contains__(self, symbol: Node) -> bool:
        return isinstance(symbol, Sym) and get_shape_key(symbol) in self.shapes.arrays

    def occur_in(self, trees: Iterable[Node]) -> bool:
        own = (*MATRIX_CALL_NAMES, "identity", "ones")
        return any(
            part in self
            or isinstance(part, MatrixLiteral)
            or (isinstance(part, Call) and part.name in own)
            for tree in trees
            for part in walk_tree(tree)
        )

    def fitted(self, trees: Sequence[Node]) -> ShapeEnvironment:
        """The shapes once some formulas have had their say. Where the rest of the section
        disagrees with them, a letter may have been used for two things, and the rest is ignored."""
        try:
            return self.shapes.infer_shapes(trees)
        except ShapeMismatchError:
            return self.declared.infer_shapes(trees)

    def sizes_in(self, tree: Node) -> set[str]:
        with suppress(ShapeMismatchError):
            if self.occur_in([tree]):
                return set(self.fitted([tree]).names.values())
        return set()

    def part(self, symbol: Sym) -> Node | None:
        """`x_i` as an entry of the vector x, and `a_ij` as an entry of A."""
        places = list(map(Sym, symbol.sub))
        if not places or not set(symbol.sub) <= set("ijkl") or symbol.accent == "bar":
            return None
        for base in dict.fromkeys([symbol.base, symbol.base.capitalize()]):
            whole = Sym(base, "", symbol.accent)
            shape = self.shapes.infer_shape(whole) if whole in self else None
            if shape and symbol not in self and len(places) == 1 + (shape.columns != "1"):
                return make_call("entry", whole, *places)
        return None

    def mirror(self, symbol: Sym) -> Sym | None:
        """The block of a covariance matrix that is the transpose of this one."""
        is_block = symbol.sub == "21" or (symbol.base == "Sigma" and symbol.sub.lower() == "yx")
        is_symmetric = symbol.base in COVARIANCE_NAMES or symbol.base in self.symmetric
        return Sym(symbol.base, symbol.sub[::-1]) if is_block and is_symmetric else None


def find_arrays(trees: Sequence[Node], said: Sequence[Declaration], words: str) -> Arrays:
    """From the words and from use. What clashes with the formulas before it is passed over."""
    arrays = Arrays(words=words)
    _note(arrays, said)
    if _DECOMPOSED.search(words):
        arrays.special |= set(_FACTORS)
    arrays.guessed, arrays.shapes = ArrayInference(arrays.declared, trees).guessed, arrays.declared
    for tree in trees:
        with suppress(ShapeMismatchError):
            arrays.shapes = arrays.shapes.infer_shapes([tree])
    for part in (part for tree in trees for part in walk_tree(tree)):
        if isinstance(part, Call) and part.name == "transpose" and isinstance(part.args[0], Sym):
            arrays.transposed.add(get_shape_key(part.args[0]))
        arrays.symmetric |= set(map(get_shape_key, _definite(part, arrays)))
    return arrays


def _note(arrays: Arrays, said: Sequence[Declaration]) -> None:
    """A letter that is given two shapes may mean either, so no claim about it is refuted."""
    shapes, sized = arrays.declared, dict[str, tuple[str, str]]()
    arrays.special = {get_shape_key(one.symbol) for one in said if one.is_special}
    own = [one for one in said if one.is_array and one.symbol.name != "I"]
    arrays.symmetric = {get_shape_key(one.symbol) for one in own if one.is_symmetric}
    for one in sorted(own, key=lambda one: (not one.sizes, not one.is_vector)):
        key, sizes = get_shape_key(one.symbol), one.sizes or (("", "1") if one.is_vector else ())
        if one.sizes and sized.setdefault(key, one.sizes) != one.sizes:
            arrays.special.add(key)
        named = [shapes.register_size(size) if size else shapes.create_size() for size in sizes]
        shapes.declare_array(one.symbol, Shape(*named) if named else None)


def _definite(node: Node, arrays: Arrays) -> Iterator[Sym]:
    """What is a covariance by its letter or its place, or has a square root."""
    covariances: list[Node] = []
    match node:
        case Sym(base, sub) if base in COVARIANCE_NAMES:
            covariances = [] if len(set(sub)) == len(sub) == 2 else [node]
        case Pow(base, Div() | Neg(Div())):
            covariances = [base]
        case Relation((x, DistributionNode(name, args)), ("~",)) | Apply(Sym(name), (x,), args):
            variable = x.body if isinstance(x, ConditionalNode) else x
            if family := arrays.shapes.resolve_family(name, variable, args):
                own = zip(
                    family.parameters, arrays.shapes.order_arguments(family, args), strict=True
                )
                covariances = [arg for slot, arg in own if slot.is_definite]
                covariances += [variable] * (family.shape == "dd")
    for covariance in covariances:
        own_arrays = [symbol for symbol in list_symbols(covariance) if symbol in arrays]
        if (
            len(own_arrays) == 1
            and not has_explicit_arrays(covariance)
            and arrays.shapes.is_array(covariance)
        ):
            yield own_arrays[0]
