"""Task-specific extensions of a model, such as a future observation or free hyperparameters."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import S, Symbol

from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.distributions.expectation import rename_variable
from symstat.errors import CannotDerive, ModelError
from symstat.model.model import Model
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import (
    Node,
    Sym,
    get_name,
    get_symbol,
    is_variable,
    list_symbols,
    make_variable,
)


def map_future_symbols(model: Model) -> dict[Symbol, Symbol]:
    """Map the observation `x_i` of `model` to `x_new`, and likewise each covariate."""
    (sample, *others), scope = model.samples, model.scope
    if (
        others
        or len(sample.variables) > 1
        or sample.distribution.censoring
        or (model.probability_vector and sample.index is None)
    ):
        message = "symstat predicts a new observation of one uncensored variable."
        raise CannotDerive(message, sample.distribution.node.span)
    symbols = [
        s
        for s in scope.find_by_role(Role.DATA)
        if s in sample.variables or scope[s].index is not None
    ]
    return {s: Symbol(Sym(get_symbol(make_variable(s.name)).base, "new").name) for s in symbols}


def add_future_observation(model: Model) -> Model:
    """Return `model` with a new observation, without bounds that depend on parameters.

    Those bounds do not apply because the parameters are integrated out.
    """
    scope, names = model.scope, map_future_symbols(model)

    def convert_bounds(bounds: tuple[Bound, ...]) -> tuple[Bound, ...]:
        return tuple(
            b._replace(value=b.value.xreplace(names))
            for b in _select_constant_bounds(bounds, scope)
        )

    for old, new in names.items():
        domain = scope[old]
        scope = scope.declare_symbol(
            new,
            Domain(
                Role.KNOWN,
                convert_bounds(domain.lower_bounds),
                convert_bounds(domain.upper_bounds),
                domain.integer,
            ),
        )
    return replace(model, scope=scope)


def promote_hyperparameters(model: Model) -> Model:
    """Return `model` with the latent prior's symbols as parameters, unless declared known."""
    latent = [prior for prior in model.priors if model.scope[prior.parameter].index is not None]
    if (
        len(latent) != 1
        or len(model.priors) > 1
        or len(model.samples) > 1
        or model.probability_vector
    ):
        hint = "Write, say, X_i ~ Poisson(theta_i); theta_i ~ Gamma(a, b)."
        raise ModelError(
            "Empirical Bayes needs one sample, and one prior: on a parameter for each observation.",
            hint=hint,
        )
    symbols = {
        s
        for tree in list_symbols(latent[0].distribution.node)
        for s in model.to_sympy(tree).free_symbols
    }
    domains = {
        s: replace(d, role=Role.PARAMETER)
        if s in symbols - model.declared_known and d.role == Role.KNOWN
        else d
        for s, d in model.scope.domains.items()
    }
    return replace(model, scope=Scope(domains))


def add_transform_argument(model: Model) -> Model:
    """Return `model` with the argument of a generating function as its last symbol.

    The argument is t, unless t is a parameter or a constant. An observed value t is renamed x.
    """
    sample = model.samples[0]
    old = get_symbol(sample.distribution.variables[0])
    if old.base == "t" and "x" not in _get_base_names(model):
        new = Sym("x", old.sub)
        names = {Symbol(old.name): Symbol(new.name)}
        scope = Scope({names.get(s, s): domain for s, domain in model.scope.domains.items()})
        sample = replace(sample, distribution=rename_variable(sample.distribution, new))
        model = replace(model, samples=(sample, *model.samples[1:]), scope=scope)
    used_names = {symbol.name for symbol in model.scope.domains} | {*model.scope.squared_names}
    used_names |= {get_symbol(make_variable(symbol.name)).base for symbol in model.observed}
    name = next((letter for letter in "tsuv" if letter not in used_names), "omega")
    return replace(model, scope=model.scope.declare_symbol(Symbol(name), Domain(Role.KNOWN)))


def _get_base_names(model: Model) -> set[str]:
    return {get_symbol(make_variable(symbol.name)).base for symbol in model.scope.domains}


def add_null_values(model: Model, equations: Sequence[tuple[Node, Node]]) -> Model:
    """Return `model` with each new symbol in `equations` declared as a constant.

    The `theta_0` of `theta = theta_0` lies in the interior of the range of theta.
    """
    scope, new = model.scope, dict[Symbol, Domain]()
    used_symbols = {get_symbol(make_variable(symbol.name)) for symbol in scope.domains}
    for sides in equations:
        for side, other in (sides, sides[::-1]):
            for new_symbol in (
                symbol for symbol in list_symbols(side) if symbol not in used_symbols
            ):
                is_direct_equality = (
                    is_variable(side) and is_variable(other) and get_symbol(other) in used_symbols
                )
                domain = scope.domains.get(model.to_sympy(other)) if is_direct_equality else None
                if domain is None:
                    is_root = is_direct_equality and get_symbol(other).name in scope.squared_names
                    positive = (Bound(S.Zero, False),) if is_root else ()
                    new.setdefault(Symbol(new_symbol.name), Domain(Role.KNOWN, positive))
                    continue
                domain = domain if domain.integer else domain.to_interior()
                lowers, uppers = (
                    _select_constant_bounds(bounds, scope)
                    for bounds in (domain.lower_bounds, domain.upper_bounds)
                )
                new[Symbol(get_name(side))] = Domain(Role.KNOWN, lowers, uppers, domain.integer)
    return _add_known_symbols(model, new)


def add_constants(model: Model, formula: str | None) -> Model:
    """Return `model` with each new lowercase symbol in `formula` declared as a constant.

    An example is the c of `c mean(X_i)`.
    """
    used_names = _get_base_names(model)
    symbols = list_symbols(parse_expression(formula)) if isinstance(formula, str) else []
    new = (
        s
        for s in symbols
        if s.base.islower()
        and s.base not in {*used_names, *"nijxyz"}
        and not s.accent
        and not s.sub.isalpha()
    )
    return _add_known_symbols(model, {Symbol(symbol.name): Domain(Role.KNOWN) for symbol in new})


def _add_known_symbols(model: Model, new: dict[Symbol, Domain]) -> Model:
    scope = model.scope
    constants = {s: d for s, d in scope.domains.items() if d.role in (Role.KNOWN, Role.SIZE)}
    independent = {s: d for s, d in constants.items() if d.find_dependencies() <= constants.keys()}
    return replace(model, scope=Scope(independent | new | scope.domains))


def _select_constant_bounds(bounds: tuple[Bound, ...], scope: Scope) -> tuple[Bound, ...]:
    return tuple(bound for bound in bounds if not scope.has_parameter(bound.value))
