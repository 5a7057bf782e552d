"""Parsing of task options, such as `target` and `level`, in the context of a model."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from sympy import Expr, Symbol

from symstat.algebra.functions import Aggregate
from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Role
from symstat.errors import CannotDerive, DataError, ModelError, suggest_spelling
from symstat.model.input_limits import MAX_OBSERVATION_INDEX, check_numbers
from symstat.model.model import Model
from symstat.model.summaries import AggregateReader
from symstat.syntax.parser import parse_expression, parse_statements
from symstat.syntax.tree import (
    Node,
    Relation,
    Sym,
    get_symbol,
    list_symbols,
    make_variable,
    substitute_variables,
)


def read_level(level: float | str | None) -> Fraction | None:
    try:
        value = None if level is None else Fraction(repr(float(level)))
    except TypeError, ValueError, OverflowError:
        value = Fraction(0)
    if value is not None and not 0 < value < 1 - 1e-15:  # larger levels have no float quantile
        raise DataError(
            f"The level is {level}.", hint="Give a number between 0 and 1, such as 0.95."
        )
    return value


def require_text(text: object, option_name: str) -> str:
    """Return `text`, an argument of the Python API; raise ModelError if it is not a string."""
    if not isinstance(text, str):
        raise ModelError(f"The {option_name} is text, not {type(text).__name__}.")
    return text


def read_formula(text: str, model: Model, option_name: str) -> Node:
    """Parse `text`, a formula in the parameters and constants of `model`."""
    scope = model.scope
    symbols = [s for s in scope.domains if scope[s].index is None and s not in model.observed]
    names = [get_symbol(make_variable(symbol.name)).name for symbol in symbols]
    tree = parse_expression(
        require_text(text, option_name),
        variables=frozenset(name.partition("_")[0] for name in names),
    )
    check_numbers(tree)
    for symbol in list_symbols(tree):
        if symbol.name not in names:
            hint = suggest_spelling(symbol.name, names) or f"It may hold {', '.join(names)}."
            raise ModelError(f"The {option_name} cannot hold {symbol.name}.", symbol.span, hint)
    if not {get_symbol(make_variable(p.name)) for p in model.parameters} & set(list_symbols(tree)):
        raise ModelError(f"The {option_name} holds no parameter.", tree.span)
    return tree


def read_target(text: str | None, model: Model) -> Expr | None:
    return None if text is None else model.to_sympy(read_formula(text, model, "target"))


class PosteriorQueries(NamedTuple):
    """The quantities requested from a posterior."""

    level: Fraction | None = None
    event: Relation | None = None
    target: Expr | None = None
    null: Mapping[Symbol, Expr] | None = None


def read_event(text: str | None, model: Model) -> Relation | None:
    event = None if text is None else read_formula(text, model, "event")
    if event is not None and not (
        isinstance(event, Relation) and set(event.ops) <= {"<", "<=", ">", ">=", "="}
    ):
        raise ModelError("An event is a range, such as theta > 1/2.", event.span)
    return event


def read_null(text: str | None, model: Model) -> dict[Symbol, Expr] | None:
    """Parse `text`, such as `a = 0; b = 1`, into a value for every parameter of `model`."""
    if text is None:
        return None
    values: dict[Symbol, Expr] = {}
    for item in (
        item
        for statement in parse_statements(require_text(text, "null"))
        for item in statement.items
    ):
        check_numbers(item)
        match item:
            case Relation((left, right), ("=",)) if model.to_sympy(left) in model.parameters:
                value = model.to_sympy(right)
                if values.setdefault(model.to_sympy(left), value) != value:
                    raise ModelError("This contradicts the rest of the null.", item.span)
                if model.scope.has_parameter(value) or not value.free_symbols <= set(
                    model.scope.find_by_role(Role.KNOWN)
                ):
                    raise ModelError("Give the parameter a number or a known symbol.", right.span)
            case _:
                raise ModelError("A null gives a parameter a value, as in theta = 1/2.", item.span)
    if missing := [p.name for p in model.parameters if p not in values]:
        raise CannotDerive(f"The null must fix every parameter, and leaves {missing[0]} free.")
    for theta, value in values.items():
        domain = model.scope[theta]
        differences = [value - b.value for b in domain.lower_bounds] + [
            b.value - value for b in domain.upper_bounds
        ]
        if any(
            Inequality(difference.xreplace(values), False).is_refuted(model.scope)
            for difference in differences
        ):
            raise ModelError(f"The null puts {theta.name} outside its range.")
    return values


def read_equations(text: str | None) -> list[tuple[Node, Node]]:
    """Return both sides of each equation in `text`, such as `p_1 = p_2 = p_3` or `a = 0; b = 1`."""
    hint = "Write, say, theta = theta_0 or p_1 = p_2."
    if text is None:
        raise ModelError("A test needs a null hypothesis.", hint=hint)
    equations = []
    for statement in parse_statements(require_text(text, "null")):
        for item in statement.items:
            if not isinstance(item, Relation) or set(item.ops) != {"="}:
                raise ModelError("A null is an equation.", item.span, hint)
            check_numbers(item)
            equations += [(left, right) for left, _, right in item.iterate_links()]
    if not equations:
        raise ModelError("The null is empty.", hint=hint)
    return equations


def match_observation(symbol: Symbol, model: Model) -> tuple[Symbol, int] | None:
    """Return the column and position that `symbol` names, `(x_i, 2)` for `x_2`, or None."""
    symbol_node = get_symbol(make_variable(symbol.name))
    if (
        symbol in model.scope.domains
        or not symbol_node.sub.isdigit()
        or symbol_node.accent
        or not int(symbol_node.sub)
    ):
        return None
    columns = (x for x in model.observed if model.scope[x].index is not None)
    return next(
        (
            (x, int(symbol_node.sub))
            for x in columns
            if get_symbol(make_variable(x.name)).base == symbol_node.base
        ),
        None,
    )


def read_estimator(text: str | None, model: Model) -> Expr | None:
    """Parse `text`, a formula in the observations, sample sizes and known constants of `model`."""
    if text is None:
        return None
    tree = parse_expression(require_text(text, "estimator"))
    check_numbers(tree)
    observed_bases = {
        name.base: get_symbol(variable).base
        for sample in model.samples
        for name, variable in zip(sample.names, sample.distribution.variables, strict=True)
    }
    observed_bases |= {base.upper(): base for base in observed_bases.values()}
    renames: dict[Node, Node] = {
        s: Sym(observed_bases[s.base], s.sub, s.accent)
        for s in list_symbols(tree)
        if s.base in observed_bases and Symbol(s.name) not in model.scope.domains
    }
    try:
        estimator = AggregateReader(model).to_sympy(substitute_variables(tree, renames))
    except DataError:
        message = "Each sum, mean, max or min must run over one sample of the model."
        raise ModelError(message, tree.span) from None
    outside = estimator.xreplace(dict.fromkeys(estimator.atoms(Aggregate), Symbol("?")))
    for symbol in sorted(estimator.free_symbols - {*model.sizes}, key=str):
        symbol_node = get_symbol(make_variable(symbol.name))
        span = next(
            (s.span for s in list_symbols(tree) if renames.get(s, s) == symbol_node), tree.span
        )
        if symbol in model.parameters:
            raise ModelError(f"An estimator cannot hold the unknown {symbol_node.name}.", span)
        observation = match_observation(symbol, model)
        if symbol not in model.scope.domains and not observation:
            raise ModelError(
                f"The estimator holds {symbol_node.name}, which is not in the model.", span
            )
        if observation and observation[1] > MAX_OBSERVATION_INDEX:
            raise ModelError(
                f"An estimator may name observations 1 to {MAX_OBSERVATION_INDEX}.", span
            )
        if symbol in model.scope.find_columns() and outside.has(symbol):
            hint = "Put it inside sum, mean, max or min, or name one observation, as in X_1."
            raise ModelError("The estimator does not say which observation this is.", span, hint)
    return estimator
