"""Classification of the statements of a model by kind."""

from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from symstat.algebra.conversion import to_sympy
from symstat.distributions.formulas import FORMULA_DISTRIBUTIONS, extract_support
from symstat.errors import CannotDerive, ModelError, Span
from symstat.model.input_limits import check_formulas
from symstat.syntax.build import make_relation
from symstat.syntax.parser import Statement, parse_statements
from symstat.syntax.tree import (
    INFINITY,
    ONE,
    ZERO,
    Add,
    Apply,
    ConditionalNode,
    DistributionNode,
    Dots,
    Group,
    Neg,
    Node,
    Num,
    Relation,
    Sym,
    get_children,
    get_symbol,
    is_variable,
    list_symbols,
    substitute_variables,
)
from symstat.syntax.vocabulary import INEQUALITIES, LETTERS

INDEX_NAMES = "ijklt"


class DistributionStatement(NamedTuple):
    """`variables ~ distribution`; `X_1, ..., X_n` is the variable `X` with `sample_size` n."""

    variables: tuple[Node, ...]
    distribution: Node
    sample_size: Node | None
    span: Span | None
    given: tuple[Node, ...] = ()  # what follows the conditioning bar


@dataclass
class Statements:
    distributions: list[DistributionStatement] = field(default_factory=list)
    inequalities: list[Relation] = field(default_factory=list)
    integers: list[Node] = field(default_factory=list)
    known: list[Node] = field(default_factory=list)
    unknown: list[Node] = field(default_factory=list)
    sizes: dict[str, Node] = field(default_factory=dict)  # from `j = 1..m`
    omitted_probability: Node | None = (
        None  # of a Dirichlet prior: it is written as 1 less the others
    )
    is_support: bool = False  # whether these give a formula's support, where j is not an index

    @property
    def formulas(self) -> list[Node]:
        trees = (
            tree for draw in self.distributions for tree in (*draw.variables, draw.distribution)
        )
        return [*trees, *self.inequalities]


def read_statements(text: str, transposes: tuple[str, ...] = ()) -> Statements:
    statements = _classify_statements(text, transposes)
    if not statements.distributions:
        hint = "Write, say, X_i ~ Poisson(lambda)."
        raise ModelError("The model has no observations.", hint=hint)
    return statements


def read_conditions(text: str) -> Statements:
    """Parse `text`, which may contain only ranges, as in `0 < theta < 1; k = 0, 1, ...`."""
    statements = _classify_statements(text)
    if statements.distributions:
        raise ModelError(
            "An assumption is a range, such as theta > 0.",
            statements.distributions[0].span,
            "Put this in the model.",
        )
    check_formulas(statements.formulas)
    return statements


def _classify_statements(text: str, transposes: tuple[str, ...] = ()) -> Statements:
    statements = Statements()
    for statement in parse_statements(text, transposes):
        _classify_statement(statement, statements)
    for draw in list(statements.distributions):
        if (
            getattr(draw.distribution, "name", "").lower() in ("dirichlet", "dir")
            and len(draw.variables) > 1
        ):
            *free, last = draw.variables
            rest = {last: Add((ONE, *map(Neg, free)))}
            statements.omitted_probability = last
            statements.distributions = [
                d._replace(variables=tuple(free))
                if d is draw
                else d._replace(distribution=substitute_variables(d.distribution, rest))
                for d in statements.distributions
            ]
    return statements


def _classify_statement(statement: Statement, statements: Statements) -> None:
    items, pending = list(statement.items), list[Node]()
    is_declaration = statement.keyword and statement.span.text.startswith(statement.keyword)
    if is_declaration and not all(map(is_variable, items)):
        hint = f"Write '{statement.keyword} a, b', and put a ';' before anything else."
        raise ModelError("This statement is not complete.", statement.span, hint)
    while items:
        match item := items.pop(0):
            case Relation((left, node), ("~",)):
                draw = _build_distribution_statement([*pending, left], node, item.span)
                draw = draw._replace(given=left.given if isinstance(left, ConditionalNode) else ())
                statements.distributions.append(
                    draw._replace(distribution=_bind_truncation_variable(node, draw.variables[0]))
                )
            case Relation((Apply() as head, formula), (op,)) if not pending:
                declared = _pop_variables(items) if statement.keyword else []
                _read_density_formula(head, op, formula, items, statement.span, statements)
                pending, items = declared, []
                continue
            case Relation((Sym() as symbol, first), ("=",)) if (
                Dots() in _take_leading_values(items)[:3]
            ):
                count = len(_take_leading_values(items))
                for variable in (*pending, symbol):
                    _read_progression(variable, [first, *items[:count]], statements, statement.span)
                del items[:count]
            case Relation((left, Sym("R" | "N" | "Z" as numbers)), ("in",)) if is_variable(left):
                _read_number_set([*pending, left], numbers, statements)
            case Relation((left, Group() as group), ("in",)):
                for variable in (*pending, left):
                    _read_membership(variable, group, statements)
            case Relation(operands, ops) if set(ops) <= INEQUALITIES:
                statements.inequalities.extend(
                    Relation((left, *operands[1:]), ops, span=item.span)
                    for left in (*pending, operands[0])
                )
            case Relation((left, _), ("=",)) if is_variable(left):
                name = get_symbol(left).name
                hint = f"Declare it with 'known {name}', and give its number with --set or values."
                raise ModelError("A model gives no symbol a value.", item.span, hint)
            case _ if is_variable(item) or item == Dots():
                pending.append(item)
                continue
            case _:
                raise ModelError("This is not a statement of a model.", item.span)
        pending = []
    if statement.keyword and pending and Dots() not in pending:
        getattr(statements, statement.keyword).extend(pending)
    elif pending or statement.keyword:
        hint = "Write 'X_i ~ Poisson(lambda)', 'lambda > 0' or 'known sigma'."
        raise ModelError("This statement is not complete.", statement.span, hint)


def _read_number_set(variables: list[Node], set_name: str, statements: Statements) -> None:
    """Record that `variables` are in the set `set_name`, which is R, Z or N."""
    if set_name != "R":
        statements.integers.extend(variables)
    if set_name == "N":
        statements.inequalities.extend(make_relation(v, ">=", ONE) for v in variables)


def _pop_variables(items: list[Node]) -> list[Node]:
    """Remove and return the variable that ends `items`, as in `..., x > 0, a known`."""
    return [items.pop()] if items and is_variable(items[-1]) else []


def _take_leading_values(items: list[Node]) -> list[Node]:
    """Return the elements of `items` before the first relation."""
    return list(takewhile(lambda item: not isinstance(item, Relation), items))


def _build_distribution_statement(
    left: list[Node], node: Node, span: Span | None
) -> DistributionStatement:
    if isinstance(left[-1], ConditionalNode):
        left[-1] = left[-1].body
    in_brackets = len(left) == 1 and isinstance(left[0], Group)
    variables = left[0].items if len(left) == 1 and isinstance(left[0], Group) else tuple(left)
    for variable in variables:
        if not is_variable(variable) and (variable != Dots() or in_brackets):
            hint = "pi and e are constants; try p or pi_1." if isinstance(variable, Sym) else None
            raise ModelError("Only a variable can stand before '~'.", variable.span, hint)
    if in_brackets or (len(variables) == 1 and is_variable(variables[0])):
        return DistributionStatement(variables, node, None, span)
    names = [variable for variable in variables if isinstance(variable, Sym)]
    is_enumerated = [name.sub for name in names] == [str(k + 1) for k in range(len(variables))]
    has_ellipsis = (
        len(variables) > 2 and variables[-2] == Dots() and len(names) == len(variables) - 1
    )
    if (
        not (is_enumerated or has_ellipsis)
        or names[0].sub != "1"
        or len({name.base for name in names}) > 1
    ):
        hint = "Write X_1, ..., X_n for a sample, and a statement for each other variable."
        raise ModelError("These variables do not make one sample.", span, hint)
    size = names[-1].sub
    if not size.isalnum():
        raise ModelError("The size of a sample is a symbol or a number.", names[-1].span)
    last = Num(size) if size.isdigit() else _parse_size_symbol(size)
    return DistributionStatement((Sym(names[0].base, span=names[0].span),), node, last, span)


def _bind_truncation_variable(node: Node, variable: Node) -> Node:
    """Replace x and X by `variable` in the events of `node`, if it is `Truncated(..., x > 0)`."""
    if not (isinstance(node, DistributionNode) and node.name.lower() == "truncated" and node.args):
        return node
    base, inside = get_symbol(variable).base, list_symbols(node.args[0])
    letters = {Sym(b, sub) for b in (base, base.lower(), "x") for sub in ("", "i")} - set(inside)
    events = (substitute_variables(arg, dict.fromkeys(letters, variable)) for arg in node.args[1:])
    return replace(node, args=(node.args[0], *events))


def _read_density_formula(
    head: Apply, op: str, formula: Node, rest: list[Node], span: Span, statements: Statements
) -> None:
    """Add `f(x) = ..., x > 0` or `p(x) = ..., x = 0, 1, ...` to `statements`.

    A further formula in the same variable becomes a piece of a piecewise density.
    """
    if Sym("otherwise") in rest:
        if formula != ZERO:
            raise ModelError("Give this piece its range.", span, "Only 0 can hold 'otherwise'.")
        _classify_statement(
            Statement("", tuple(item for item in rest if item != Sym("otherwise")), span),
            statements,
        )
        return
    variables, form = _parse_density_head(head, op, span)
    listed, range_statements = _match_listed_values(variables[0], rest), Statements(is_support=True)
    if not listed:
        _classify_statement(Statement("", tuple(rest), span), range_statements)
    if range_statements.distributions:
        message = "This cannot share a statement with the formula before it."
        raise ModelError(message, range_statements.distributions[0].span, "Put a ';' before it.")
    is_mass = bool(listed) or variables[0] in range_statements.integers
    statements.integers += [
        symbol for symbol in range_statements.integers if symbol != variables[0]
    ]
    support, others = extract_support(variables[0], range_statements.inequalities)
    statements.inequalities += others
    if head.head.base == "S":
        formula = Add((ONE, Neg(formula)))
    if form == "cdf" and formula in (ZERO, ONE):
        return
    is_prior = head.head.base == "pi" or get_symbol(variables[0]).base in LETTERS
    bound_variables = variables if is_prior else (replace(get_symbol(variables[0]), sub="i"),)
    renames = dict(zip(variables, bound_variables, strict=True))
    piece = substitute_variables(formula, renames), listed or substitute_variables(support, renames)
    node = DistributionNode("Mass" if is_mass else "Density", piece, (form, ""), span=span)
    for index, draw in enumerate(statements.distributions):
        if (
            draw.variables == bound_variables
            and isinstance(old := draw.distribution, DistributionNode)
            and old.name in FORMULA_DISTRIBUTIONS
        ):
            args = tuple(_to_range(arg, bound_variables[0]) for arg in old.args + piece)
            if old.keywords[0] != form or any(isinstance(arg, Group) for arg in args):
                raise ModelError("This does not go with the pieces before it.", span)
            node = replace(old, args=args, keywords=old.keywords + node.keywords)
            statements.distributions[index] = draw._replace(distribution=node)
            return
    statements.distributions.append(DistributionStatement(bound_variables, node, None, span))


def _to_range(node: Node, variable: Node) -> Node:
    """Convert `node`, if it is a single value of a piece, to a relation such as `x = 0`."""
    is_single = isinstance(node, Group) and len(node.items) == 1
    return Relation((variable, *get_children(node)), ("=",), span=node.span) if is_single else node


def _parse_density_head(head: Apply, op: str, span: Span) -> tuple[tuple[Node, ...], str]:
    """Return the variables of `head` (`f(x; a)`, `P(X = x)`, `pi(a, b)`) and the formula's form."""
    variables = tuple(arg.operands[-1] if isinstance(arg, Relation) else arg for arg in head.args)
    is_cdf = head.head.base in "FGS" or getattr(head.args[0], "ops", ()) == ("<=",)
    if (
        head.head.base != "pi"
        and get_symbol(next(filter(is_variable, variables), head.head)).base not in LETTERS
    ):
        variables = variables[:1]  # the rest, as in f(x, theta), are its parameters
    known = head.head.base in ("f", "g", "h", "p", "P", "Pr", "pi", "F", "G", "S")
    if not (known and all(map(is_variable, variables)) and op in ("=", "propto")[: 2 - is_cdf]):
        hint = "Write f(x) = 2 x, 0 < x < 1 for a density, or F(x) = x^2, 0 < x < 1."
        raise ModelError("This does not give a distribution.", span, hint)
    return variables, "cdf" if is_cdf else "propto" if op == "propto" else ""


def _match_listed_values(variable: Node, items: list[Node]) -> Group | None:
    """Return the values if `items` are `x = -1, 0, 1` or `x in {0, 1}`, with no ellipsis."""
    match items:
        case [Relation((left, Group("{}", values)), ("in",))] if left == variable:
            pass
        case [Relation((left, first), ("=",)), *rest] if left == variable:
            values = (first, *rest)
        case _:
            return None
    is_plain = not any(isinstance(value, Dots | Relation) for value in values)
    return Group("{}", values) if is_plain else None


def _parse_size_symbol(text: str) -> Sym:
    """Convert `text` to a symbol; the subscript of `X_{n_1}` is passed as `n1`."""
    letters = text.rstrip("0123456789")
    return Sym(letters, text[len(letters) :])


def _read_progression(
    symbol: Node, values: list[Node], statements: Statements, span: Span | None
) -> None:
    """Add to `statements` an index range (`j = 1, ..., m`) or an integer (`k = 1, 2, ...`)."""
    first, last = values[0], values[-1]
    if not isinstance(symbol, Sym):
        raise ModelError("Only a symbol can run over whole numbers.", span)
    _check_unit_steps(values, span)
    subscripts = {get_symbol(v).sub for draw in statements.distributions for v in draw.variables}
    if not statements.is_support and (symbol.name in subscripts or symbol.name in "ij"):
        if first != ONE or not (
            isinstance(last, Sym) or (isinstance(last, Num) and last.text.isdigit())
        ):
            raise ModelError("An index runs from 1 to a symbol or a whole number.", span)
        if statements.sizes.setdefault(symbol.name, last) != last:
            raise ModelError(f"The index {symbol.name} has two different ranges.", span)
        return
    sides = (first, symbol) if last == Dots() else (first, symbol, last)
    statements.integers.append(symbol)
    statements.inequalities.append(Relation(sides, ("<=",) * (len(sides) - 1), span=span))


def _check_unit_steps(values: list[Node], span: Span | None) -> None:
    """Reject `values` such as `1, 3, ...`, `-2, 0, ...`, `r, r + 2, ...` and `1/2, ...`."""
    check_formulas(values)
    terms = [None if value in (Dots(), INFINITY) else to_sympy(value) for value in values]
    is_fractional = any(t is not None and t.is_Rational and not t.is_Integer for t in terms)
    steps = (b - a for a, b in pairwise(terms) if a is not None and b is not None)
    if is_fractional or any(step.expand() != 1 for step in steps):
        raise ModelError("These values must be whole numbers that go up by one.", span)


def _read_membership(variable: Node, group: Group, statements: Statements) -> None:
    if group.brackets == "{}" and isinstance(variable, Sym) and Dots() in group.items[1:]:
        _read_progression(variable, list(group.items), statements, group.span)
    elif group.brackets != "{}" and len(group.items) == 2:
        ops = tuple("<=" if bracket in "[]" else "<" for bracket in group.brackets)
        sides = (group.items[0], variable, group.items[1])
        statements.inequalities.append(Relation(sides, ops, span=group.span))
    else:
        raise CannotDerive("symstat cannot derive over this set.", group.span, "Give an interval.")
