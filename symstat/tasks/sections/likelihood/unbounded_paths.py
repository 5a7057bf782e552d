"""The paragraphs on a likelihood that is unbounded only as two parameters vary together."""

from sympy import Expr, Symbol

from symstat.derivation.messages import Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.inference.likelihood.poles import DISTANCE, DensityPole
from symstat.inference.likelihood.scale_collapse import find_scale_collapse
from symstat.syntax.build import make_equation
from symstat.syntax.tree import Node


def write_path_pole(
    pole: DensityPole, path: tuple[Symbol, Expr], extreme: Node, builder: ScalarBuilder
) -> None:
    """Write that the likelihood is unbounded along `path` as `pole` tends to `extreme`."""
    distance = pole.side * (builder.to_sympy(extreme) - pole.location)
    parameter, value, factor = (
        builder.to_tree(expr.xreplace({DISTANCE: distance})) for expr in (*path, pole.order)
    )
    builder.add_step(
        Message(
            "unbounded_paths.path_pole",
            location=builder.to_tree(pole.location),
            extreme=extreme,
            path=make_equation(parameter, value),
            factor=factor,
        )
    )


def write_scale_collapse(builder: ScalarBuilder) -> None:
    """Add a caveat if the likelihood is unbounded as a scale and a tail index tend to 0."""
    if (collapse := find_scale_collapse(builder.model)) is None:
        return
    center, scale, tail_index = map(builder.to_tree, collapse)
    message = Message(
        "unbounded_paths.scale_collapse", center=center, scale=scale, tail_index=tail_index
    )
    builder.add_remark(message, is_caveat=True)
