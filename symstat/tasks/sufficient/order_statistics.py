"""The order statistics, which are sufficient where no sum over the data is."""

from sympy import Function

from symstat.algebra.functions import AbsoluteValue
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.estimation.sufficiency import analyze_order_statistics
from symstat.syntax.build import make_equation
from symstat.syntax.tree import Dots, Group, Node, Sym, get_symbol, make_variable


def write_order_statistics(builder: ScalarBuilder) -> dict[str, Quantity]:
    """Write that the sorted sample is sufficient, and whether it is minimal; return the results."""
    model = builder.model
    sample, *others = model.samples
    if others or len(sample.variables) > 1 or len(model.scope.find_columns()) > 1:
        raise CannotDerive("symstat finds no statistic that is shorter than these data.")
    (x,) = sample.variables
    is_even, witness = analyze_order_statistics(model)
    value, symbol = AbsoluteValue(x) if is_even else x, get_symbol(make_variable(x.name))
    text = Message("sufficient.no_sum", parameters=builder.parameters)
    tree: Node
    if sample.index is None:
        tree = builder.to_tree(value)
        _write_statistic(text, None, Message("sufficient.theorem"), tree, builder)
        result = builder.build_quantity(value)
    else:
        base = (builder.create_symbol("u", "w") if is_even else symbol).base
        size = "".join(filter(str.isalnum, str(sample.size)))
        tree = Group("()", (Sym(base, "(1)"), Dots(), Sym(base, f"({size})")))
        definition = make_equation(Sym(base, sample.index.name), builder.to_tree(value))
        symmetry = Message("sufficient.symmetry", definition=definition if is_even else None)
        _write_statistic(text, symmetry, Message("sufficient.order_statistics"), tree, builder)
        column = builder.calculator.get_column(symbol)
        numbers = sorted(float(abs(v) if is_even else v) for v in column) if column else None
        expr = Function("order_statistics")(value)
        result = Quantity(expr, tree, numbers, builder.find_evidence(tree))
    builder.begin_section(SectionKind.MINIMALITY)
    if witness is None:
        builder.add_step(Message("sufficient.undecided"))
    else:
        criterion = Message("sufficient.criterion", parameters=builder.parameters)
        argument = Message("sufficient.order_minimality", witness=witness)
        builder.add_step(join_sentences(criterion, argument), theorem="lehmann_scheffe")
    return {"statistic": result}


def _write_statistic(
    lead: Message, symmetry: Message | None, conclusion: Message, tree: Node, builder: ScalarBuilder
) -> None:
    text = join_sentences(lead, symmetry, conclusion)
    builder.add_step(text, tree, boxed=True, summary=conclusion, theorem="factorisation")
