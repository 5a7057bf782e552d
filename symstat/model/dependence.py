"""Rejection of models in which an observation depends on another row of the data."""

import re

from symstat.distributions.distribution import find_family
from symstat.errors import CannotDerive
from symstat.model.statements import INDEX_NAMES, DistributionStatement, Statements
from symstat.syntax.printer import to_text
from symstat.syntax.tree import DistributionNode, Relation, Sym, get_symbol, list_symbols, walk_tree

_SHIFTED_INDEX = re.compile(r"\(?(?:[0-9]*[a-z][-+][0-9a-z]+|[0-9]+[-+][a-z])\)?")
_SUPPORT_FAMILIES = ("Uniform", "DiscreteUniform", "Pareto")  # whose arguments bound the support


def check_independence(statements: Statements) -> None:
    """Reject `statements` with `Y_{i-1}`, `Y_1`, `bar(Y)` or `x_{i-1}` in a distribution."""
    sampled = [_get_variable(draw) for draw in statements.distributions]
    sampled = [variable for variable in sampled if _is_index(variable.sub)]
    declared = set(map(get_symbol, (*statements.known, *statements.unknown)))
    modelled = {
        get_symbol(variable) for draw in statements.distributions for variable in draw.variables
    }
    for draw in statements.distributions:
        variable = _get_variable(draw)
        trees = (draw.distribution, *draw.given, *draw.variables)
        for symbol in (symbol for tree in trees for symbol in list_symbols(tree)):
            is_shifted = _SHIFTED_INDEX.fullmatch(symbol.sub) is not None
            sources = [s for s in (variable, *sampled) if s.base.lower() == symbol.base.lower()]
            if sources and is_shifted:
                raise _build_dependence_error(symbol)
            if symbol in modelled or (symbol in declared and not is_shifted):
                continue
            if any(_is_other_observation(symbol, source, draw) for source in sources):
                raise _build_dependence_error(symbol)
            _check_covariate(symbol, variable, draw, is_shifted)


def _is_index(subscript: str) -> bool:
    return len(subscript) == 1 and subscript in INDEX_NAMES


def _get_variable(draw: DistributionStatement) -> Sym:
    """Return the first variable of `draw`, with the index i for `X_1, ..., X_n`."""
    variable = get_symbol(draw.variables[0])
    return variable if draw.sample_size is None else Sym(variable.base, "i")


def _is_other_observation(symbol: Sym, source: Sym, draw: DistributionStatement) -> bool:
    """Return whether `symbol`, in `draw`, is a value or a summary of the sample `source`."""
    if not _is_index(source.sub):
        return False
    if symbol.accent or symbol.sub.startswith("("):
        return True
    is_same_case = symbol.base == source.base and source.base.isupper()
    is_data_letter = source.base.lower() in "xyz"
    if _is_index(symbol.sub):
        is_same_row = symbol.sub == source.sub
        return is_data_letter and source == _get_variable(draw) if is_same_row else is_same_case
    is_position = symbol.sub == "n" or (symbol.sub.isdigit() and int(symbol.sub) > 0)
    if is_same_case:
        return is_position or not symbol.sub
    return is_position and is_data_letter and not _is_support_bound(symbol, draw)


def _is_support_bound(symbol: Sym, draw: DistributionStatement) -> bool:
    """Return whether `symbol` is an end of the support, as in `Uniform(x_1, x_2)`."""
    for part in walk_tree(draw.distribution):
        family = find_family(part.name) if isinstance(part, DistributionNode) else None
        if isinstance(part, DistributionNode) and family and family.name in _SUPPORT_FAMILIES:
            return symbol in part.args
        if isinstance(part, Relation) and symbol in part.operands:
            return True
    return False


def _check_covariate(
    symbol: Sym, variable: Sym, draw: DistributionStatement, is_shifted: bool
) -> None:
    """Reject `symbol` if it depends on the index or summarises a covariate but is not a column."""
    if not _is_index(index := variable.sub):
        return
    column = Sym(symbol.base, index)
    if symbol.accent == "bar" and column in list_symbols(draw.distribution):
        hint = f"Declare it with 'known {symbol.name}', or centre the covariate {column.name}."
        message = f"{symbol.name} could be a parameter, or the mean of {column.name}."
        raise CannotDerive(message, symbol.span, hint)
    is_compound = len(symbol.sub) == 2 or not symbol.sub.isalpha()
    letters = re.findall("[A-Za-z]+", symbol.sub)
    has_index = any(index in word and len(word) <= 2 for word in letters)
    if has_index and (is_shifted or is_compound):
        message = (
            f"symstat cannot use the index of {to_text(symbol)}; a covariate's is {index} alone."
        )
        hint = f"Give these values a column of their own, such as u_{index}."
        raise CannotDerive(message, symbol.span, hint)


def _build_dependence_error(symbol: Sym) -> CannotDerive:
    return CannotDerive(
        f"{to_text(symbol)} makes the data dependent, and symstat needs independent observations.",
        symbol.span,
        "To condition on these values, give them as a covariate with another letter, such as u_i. "
        "If this is a constant, give it another letter.",
    )
