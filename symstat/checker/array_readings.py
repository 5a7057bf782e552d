"""What matrix notation leaves open, and the shapes that no reading can reconcile."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from symstat.checker.arrays import Arrays
from symstat.checker.diagnostics import Counterexample, Diagnostic, Value
from symstat.checker.points import Ground
from symstat.checker.sizes import Sizes
from symstat.model.shapes import ShapedNode, ShapeMismatchError, get_shape_key
from symstat.syntax.build import make_relation, make_sum, make_transpose
from symstat.syntax.printer import to_unicode
from symstat.syntax.tree import TWO, Deriv, Div, Node, find_free_symbols, map_children, walk_tree

Sides = tuple[Node, Node]


def other_readings(sides: Sides, ground: Ground) -> Iterator[tuple[Sides, Ground]]:
    """A gradient may be a row, or be taken among symmetric matrices; a letter may be a size."""
    arrays = ground.arrays
    assert arrays is not None

    def symmetrised(slope: Deriv) -> Node:
        is_symmetric = any(
            get_shape_key(s) in arrays.symmetric for s in find_free_symbols(slope.variable)
        )
        return Div(make_sum([slope, make_transpose(slope)]), TWO) if is_symmetric else slope

    def changed(node: Node, change: Callable[[Deriv], Node]) -> Node:
        if isinstance(node, Deriv) and node.variable in arrays:
            return change(node)
        return map_children(node, lambda child: changed(child, change))

    for change in (make_transpose, symmetrised):
        if (other := (changed(sides[0], change), changed(sides[1], change))) != sides:
            yield other, ground
    with suppress(ShapeMismatchError):
        ties = Sizes(arrays.fitted([make_relation(sides[0], "=", sides[1])]), sides).ties()
        yield from ((sides, replace(ground, tie=tie)) for tie in range(1, len(ties)))


def special_among(sides: Sequence[Node], arrays: Arrays) -> str:
    """Why random matrices may not do for a claim; empty if they do."""
    own = {symbol for side in sides for symbol in find_free_symbols(side) if symbol in arrays}
    special = sorted(
        to_unicode(symbol) for symbol in own if get_shape_key(symbol) in arrays.special
    )
    return f"It may rest on what the text says of {special[0]}." if special else ""


def judge_shapes(sides: Sides, arrays: Arrays) -> Diagnostic | None:
    """A verdict on a link whose shapes do not fit together."""
    left, right = sides
    try:
        arrays.fitted([make_relation(left, "=", right)])
    except ShapeMismatchError as found:
        clash = found
    else:
        return None
    try:
        arrays.declared.infer_shapes([left])
    except ShapeMismatchError:
        return Diagnostic("unchecked", "The shapes on its left side do not fit together.")
    is_layout = any(isinstance(part, Deriv) for side in sides for part in walk_tree(side))
    is_square = any(words in arrays.words for words in ("is square", "be square", "n = p", "n=p"))
    if not clash.is_explicit or is_layout or is_square or special_among(sides, arrays):
        return Diagnostic("unchecked", "symstat cannot make out the shapes of its matrices.")
    return _misfit(clash)


def _misfit(clash: ShapeMismatchError) -> Diagnostic:
    own = [*clash.first.shape, *clash.second.shape]
    letters = [size for size in dict.fromkeys(own) if size != "1"]
    values = {size: 1 + len(letters) - place for place, size in enumerate(letters)} | {"1": 1}

    def numbers(side: ShapedNode) -> list[float]:
        return [values[size] for size in side.shape]

    text = " and ".join(
        f"{to_unicode(side.node)} is {' × '.join(map(str, numbers(side)))}"
        for side in (clash.first, clash.second)
    )
    shown: dict[str, Value] = {size: values[size] for size in letters if size[0].isalpha()}
    example = Counterexample(shown, numbers(clash.first), numbers(clash.second), text=text)
    hint = "A transpose may be missing or one too many, or two factors out of order."
    return Diagnostic(
        "wrong", "These shapes do not fit together.", example, hint, clash.second.node
    )
