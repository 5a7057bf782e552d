"""Classification of statements as observations or priors, and sample indices and sizes."""

from dataclasses import dataclass, replace

from symstat.distributions.formulas import FORMULA_DISTRIBUTIONS
from symstat.errors import CannotDerive, ModelError, suggest_spelling
from symstat.model.statements import INDEX_NAMES, DistributionStatement, Statements
from symstat.syntax.tree import (
    Node,
    Num,
    Relation,
    Sym,
    get_symbol,
    list_symbols,
    substitute_variables,
    walk_tree,
)
from symstat.syntax.vocabulary import LETTERS

_SIZE_NAMES = "nmNM"


@dataclass(frozen=True)
class RoleAssignment:
    observed: list[DistributionStatement]  # in the observed values: x_i for X_i
    names: list[tuple[Sym, ...]]  # the random variables of each, as written
    priors: list[DistributionStatement]
    sizes: dict[str, Sym]  # by index
    observed_symbols: dict[Node, Node]  # X_i to x_i
    stated_sizes: dict[str, int]


def assign_roles(statements: Statements) -> RoleAssignment:
    draws = statements.distributions
    used = [s for draw in draws for s in list_symbols(draw.distribution) if s not in draw.variables]
    priors = [draw for draw in draws if _is_prior(draw, draws, used)]
    observed = [draw for draw in draws if draw not in priors]
    if not observed:
        raise ModelError("The model has priors, but no observations.", draws[0].span)
    for draw in priors:
        _check_prior(draw, used)

    sizes = dict(statements.sizes)
    observed = [_add_sample_index(draw, draws, used, sizes) for draw in observed]
    names = [tuple(map(get_symbol, draw.variables)) for draw in observed]
    used_names = {symbol.name for symbol in used} | {
        n.name.lower() for group in names for n in group
    }
    counts, stated = dict[str, Sym](), {}
    for index in dict.fromkeys(group[0].sub for group in names if _is_index(group[0].sub)):
        in_use = {*sizes.values(), *counts.values()}
        free = (
            Sym(name) for name in _SIZE_NAMES if name not in used_names and Sym(name) not in in_use
        )
        size = sizes.get(index)
        counts[index] = size if isinstance(size, Sym) else next(free, Sym("n", index * 2))
        if isinstance(size, Num):
            stated[counts[index].name] = int(size.text)

    lowered = _map_observed_symbols(
        [n for group in names for n in group], [*used, *counts.values()]
    )
    seen: list[Node] = []
    for draw in (*observed, *priors):
        for variable in draw.variables:
            if get_symbol(variable) in seen:
                message = f"{get_symbol(variable).name} has two distributions."
                raise ModelError(message, variable.span)
            seen.append(get_symbol(variable))
        _check_indices(
            draw, counts, [name for group in names for name in group if name not in seen]
        )
    if 0 in stated.values():
        raise ModelError("A sample must have at least one observation.", observed[0].span)
    return RoleAssignment(
        [
            draw._replace(
                variables=tuple(lowered[name] for name in group),
                distribution=substitute_variables(draw.distribution, lowered),
            )
            for draw, group in zip(observed, names, strict=True)
        ],
        names,
        priors,
        counts,
        lowered,
        stated,
    )


def _is_index(sub: str) -> bool:
    return len(sub) == 1 and sub in INDEX_NAMES


def _is_prior(
    draw: DistributionStatement, draws: list[DistributionStatement], used: list[Sym]
) -> bool:
    """Return whether `draw` is a prior.

    Greek letters and squares are never data, nor is an unindexed symbol in another distribution.
    """
    variable = draw.variables[0]
    symbol = get_symbol(variable)
    if draw.sample_size is not None:
        return False
    if variable != symbol or symbol.base in LETTERS:
        return True
    if symbol in used:
        is_latent = any(
            symbol in list_symbols(other.distribution) for other in draws[: draws.index(draw)]
        )
        return is_latent or not (_is_index(symbol.sub) and symbol.base in "XYZTxyzt")
    capitals = any(get_symbol(other.variables[0]).base.isupper() for other in draws)
    return capitals and symbol.base.islower() and symbol.base not in "xyzt" and not symbol.sub


def _check_prior(draw: DistributionStatement, used: list[Sym]) -> None:
    for symbol in map(get_symbol, draw.variables):
        if symbol not in used:
            hint = suggest_spelling(symbol.name, [other.name for other in used])
            raise ModelError(
                f"{symbol.name} has a prior, but is not in the model.", symbol.span, hint
            )


def _add_sample_index(
    draw: DistributionStatement,
    draws: list[DistributionStatement],
    used: list[Sym],
    sizes: dict[str, Node],
) -> DistributionStatement:
    """Rewrite `X_1, ..., X_n` in `draw` as `X_i`, and record the size n of i in `sizes`."""
    if draw.sample_size is None:
        return draw
    existing = [symbol.sub for symbol in list_symbols(draw.distribution) if _is_index(symbol.sub)]
    reserved = {get_symbol(other.variables[0]).sub for other in draws} | {s.name for s in used}
    shared = [index for index, size in sizes.items() if size == draw.sample_size]
    unused = [index for index in INDEX_NAMES if index not in sizes and index not in reserved]
    index = next(iter(existing + shared + unused), None)
    if index is None or sizes.setdefault(index, draw.sample_size) != draw.sample_size:
        raise ModelError("This sample needs an index of its own, as in Y_j, j = 1..m.", draw.span)
    return draw._replace(variables=(replace(get_symbol(draw.variables[0]), sub=index),))


def _map_observed_symbols(names: list[Sym], others: list[Node]) -> dict[Node, Node]:
    """Map each of `names` to its lowercase observed value, unless that name is in use."""
    lowered: dict[Node, Node] = {}
    for name in names:
        lowercase = replace(name, base=name.base.lower())
        lowered[name] = (
            name
            if lowercase in others + names or lowercase.name in ("e", *INDEX_NAMES[:2])
            else lowercase
        )
    return lowered


def _check_indices(draw: DistributionStatement, sizes: dict[str, Sym], later: list[Sym]) -> None:
    variables = [get_symbol(variable) for variable in draw.variables]
    if len(variables[0].sub) > 1 and set(variables[0].sub) <= {*INDEX_NAMES, ","}:
        raise CannotDerive(
            "symstat cannot derive with two indices on one variable.", variables[0].span
        )
    events = [
        s
        for part in walk_tree(draw.distribution)
        if isinstance(part, Relation)
        for s in list_symbols(part)
    ]
    events += variables if getattr(draw.distribution, "name", "") in FORMULA_DISTRIBUTIONS else []
    for symbol in list_symbols(draw.distribution):
        if (symbol in variables and symbol not in events) or symbol in later:
            hint = "State the distribution of a variable before another depends on it."
            message = (
                f"The distribution of {variables[0].name} cannot depend on {symbol.name} here."
            )
            raise ModelError(message, symbol.span, hint if symbol not in variables else None)
        if (symbol.sub in sizes or symbol.sub in ("i", "j")) and symbol.sub != variables[0].sub:
            message = f"{symbol.name} has an index that {variables[0].name} does not."
            raise ModelError(message, symbol.span)
        if symbol.name == variables[0].sub and symbol.name in sizes:
            hint = f"Write a covariate such as t_{symbol.name}, and give it as data."
            raise CannotDerive("symstat cannot use an index as a number.", symbol.span, hint)
