"""Validation that every statement of a model has an effect."""

from collections.abc import Collection, Iterable, Sequence

from symstat.distributions.distribution import find_family
from symstat.errors import CannotDerive, ModelError, suggest_spelling
from symstat.model.statements import INDEX_NAMES, DistributionStatement, Statements
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    DistributionNode,
    Group,
    Node,
    Sym,
    get_symbol,
    is_variable,
    list_symbols,
    walk_tree,
)

_DATA_LETTERS = frozenset("XYZxyz")


def check_usage(statements: Statements) -> None:
    """Reject declarations that conflict, and index ranges and conditions that refer to nothing."""
    known = set(map(get_symbol, statements.known))
    for symbol in map(get_symbol, statements.unknown):
        if symbol in known:
            raise ModelError(f"{symbol.name} is declared both known and unknown.", symbol.span)
    variables = [
        get_symbol(variable) for draw in statements.distributions for variable in draw.variables
    ]
    _check_sample_members(statements.distributions)
    for index, size in statements.sizes.items():
        is_enumerated = any(draw.sample_size == size for draw in statements.distributions)
        if not is_enumerated and all(index not in variable.sub for variable in variables):
            hint = f"Write the variable with that index, as in X_{index}."
            message = f"No variable has the index {index}, which runs to {to_text(size)}."
            raise ModelError(message, size.span, hint)
    mentioned = [
        *variables,
        *(s for draw in statements.distributions for s in list_symbols(draw.distribution)),
    ]
    for draw in statements.distributions:
        _check_condition(
            draw, [*mentioned, *statements.sizes.values(), *filter(None, [draw.sample_size])]
        )


def _check_sample_members(draws: Sequence[DistributionStatement]) -> None:
    """Reject a distribution for `X_1` beside one for `X_i`."""
    pairs = [(get_symbol(variable), draw) for draw in draws for variable in draw.variables]
    samples = {
        v.base for v, draw in pairs if draw.sample_size is not None or v.sub in tuple(INDEX_NAMES)
    }
    for variable, _ in pairs:
        is_member = variable.sub.isdigit() and int(variable.sub) > 0
        if is_member and variable.base in samples:
            raise ModelError(f"{variable.name} has two distributions.", variable.span)


def _check_condition(draw: DistributionStatement, mentioned: Sequence[Node]) -> None:
    """Reject a conditioning bar before anything but other symbols of the model."""
    names = [symbol for tree in mentioned for symbol in list_symbols(tree)]
    items = (i for node in draw.given for i in (node.items if isinstance(node, Group) else [node]))
    for item in items:
        if not is_variable(item):
            raise CannotDerive("Only variables can follow the conditioning bar.", item.span)
        symbol = get_symbol(item)
        if symbol in map(get_symbol, draw.variables):
            raise ModelError(f"{symbol.name} cannot be conditional on itself.", item.span)
        if not any(_is_reference_to(symbol, name) for name in names):
            hint = suggest_spelling(symbol.name, [name.name for name in names])
            raise ModelError(f"{symbol.name} is not in the model.", item.span, hint)


def _is_reference_to(symbol: Sym, variable: Sym) -> bool:
    """Return whether `symbol` is `variable`, perhaps without its subscript or in another case."""
    return symbol.base.lower() == variable.base.lower() and symbol.sub in ("", variable.sub)


def check_prior_conditions(
    priors: Iterable[DistributionStatement], observed: Sequence[DistributionStatement]
) -> None:
    """Reject `theta | x ~ ...`, which states a posterior."""
    variables = [get_symbol(variable) for draw in observed for variable in draw.variables]
    for prior in priors:
        others = list_symbols(prior.distribution) + [
            s for draw in observed for s in list_symbols(draw.distribution)
        ]
        for symbol in (symbol for node in prior.given for symbol in list_symbols(node)):
            is_observed = any(_is_reference_to(symbol, variable) for variable in variables)
            if is_observed and (symbol in variables or symbol not in others):
                message = f"A prior cannot be conditional on the observed {symbol.name}."
                raise ModelError(message, symbol.span, "To check a posterior, give it as --answer.")


def check_omitted_priors(priors: Sequence[DistributionStatement], statements: Statements) -> None:
    """Reject to omit one of `priors` that is the distribution of a data variable."""
    for prior in priors:
        if _is_data_variable(prior, statements):
            name = get_symbol(prior.variables[0]).name
            raise CannotDerive(
                f"{name} is a random variable of the model, and this task cannot use a hierarchy.",
                prior.span,
                f"To condition on {name}, remove this statement and write 'known {name}'. "
                f"To estimate {name} as a parameter, only remove it.",
            )


def _is_data_variable(prior: DistributionStatement, statements: Statements) -> bool:
    """Return whether the variable of `prior` is data, as X, Y and Z always are.

    Another capital is data if its distribution has a parameter and `statements` declare it first,
    condition on it as a count, or share that parameter with another distribution.
    """
    variable = prior.variables[0]
    if not isinstance(variable, Sym) or len(variable.base) > 1:
        return False
    if variable.base in _DATA_LETTERS:
        return True
    random = {get_symbol(v) for draw in statements.distributions for v in draw.variables}
    parameters = (
        set(list_symbols(prior.distribution)) - random - set(map(get_symbol, statements.known))
    )
    if not (variable.base.isupper() and parameters):
        return False
    users = [
        d
        for d in statements.distributions
        if d is not prior and variable in list_symbols(d.distribution)
    ]
    families = (
        find_family(part.name)
        for part in walk_tree(prior.distribution)
        if isinstance(part, DistributionNode)
    )
    is_count = any(family and family.discrete for family in families)
    return any(
        statements.distributions.index(prior) < statements.distributions.index(draw)
        or (is_count and variable in draw.given)
        or not parameters.isdisjoint(list_symbols(draw.distribution))
        for draw in users
    )


def check_declared_unknown(declared: Iterable[Node], parameters: Collection[str]) -> None:
    """Reject `unknown s` unless s is among `parameters`, the names of those that are estimated."""
    for symbol in map(get_symbol, declared):
        if symbol.name not in parameters and not any(
            name.partition("_")[0] == symbol.name for name in parameters
        ):
            hint = "Only a parameter can be unknown: not data, a covariate or a sample size. "
            hint += "In a Bayesian task it needs a prior."
            raise ModelError(f"This task cannot treat {symbol.name} as unknown.", symbol.span, hint)
