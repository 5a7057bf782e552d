"""Models with a probability vector of symbolic length: `Categorical(p)`, `Multinomial(n, p)`."""

from dataclasses import replace

from sympy import S, Symbol

from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.distributions.combinators import CATEGORICAL_NAMES, MULTINOMIAL_NAMES
from symstat.distributions.distribution import Distribution
from symstat.errors import CannotDerive, ModelError, Span
from symstat.model.model import Model, Prior, ProbabilityVector, Sample
from symstat.model.statements import DistributionStatement, Statements
from symstat.model.usage import check_prior_conditions
from symstat.syntax.build import make_call, make_product, make_relation, make_sum
from symstat.syntax.tree import (
    ONE,
    ZERO,
    DistributionNode,
    Div,
    IndexedReduction,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    get_symbol,
    list_symbols,
)

_ZERO, _ONE = Bound(S.Zero, True), Bound(S.One, True)


def read_vector_model(statements: Statements, with_priors: bool) -> Model | None:
    """Return the probability-vector model in `statements`, or None for any other model."""
    draw = next(filter(_has_vector, statements.distributions), None)
    if draw is None:
        return None
    node = draw.distribution
    assert isinstance(node, DistributionNode)
    vector, name = get_symbol(node.args[-1]), get_symbol(draw.variables[0])
    others = [d for d in statements.distributions if d is not draw and d.variables != (vector,)]
    trials = (
        node.args[0]
        if len(node.args) == 2
        else draw.sample_size or statements.sizes.get(name.sub, Sym("n"))
    )
    is_counts = len(node.args) == 2
    if (
        others
        or statements.inequalities
        or not isinstance(trials, Sym)
        or bool(name.sub or draw.sample_size) == is_counts
    ):
        hint = "Write X_i ~ Categorical(p) or Y ~ Multinomial(n, p), or list the probabilities."
        raise CannotDerive(
            "symstat can use a vector of symbolic length only on its own.", draw.span, hint
        )
    used_names = {
        s.base for d in statements.distributions for s in list_symbols(d.distribution)
    } | {name.base.lower(), name.sub, trials.name}
    index, size = next(
        pair for pair in (("k", "K"), ("j", "J"), ("l", "M")) if used_names.isdisjoint(pair)
    )
    cell, count = Sym(vector.base, index), Symbol(size)
    x = Sym(name.base.lower(), index if is_counts else name.sub or "i")

    def build_product(body: Node) -> Node:
        return IndexedReduction("prod", body, index, ONE, Sym(size))

    support = Relation((ONE, x, Sym(size)), ("<=", "<="))
    density = build_product(Pow(cell, make_call("indicator", make_relation(x, "=", Sym(index)))))
    data = Domain(Role.DATA, (_ONE,), (Bound(count, True),), True, Symbol(x.sub))
    if is_counts:
        coefficient = Div(make_call("factorial", trials), build_product(make_call("factorial", x)))
        support, density = (
            make_relation(x, ">=", ZERO),
            make_product([coefficient, build_product(Pow(cell, x))]),
        )
        data = replace(data, lower_bounds=(_ZERO,), upper_bounds=())
    display_name = "multinomial" if is_counts else "categorical"
    display_node = replace(node, name=display_name.capitalize())
    distribution = Distribution(
        display_node, display_name, (x,), density, (support,), True, (), is_display_form=True
    )
    sample = Sample(
        (replace(name, sub="" if is_counts else x.sub),),
        distribution,
        None if is_counts else Symbol(x.sub),
        Symbol(trials.name),
    )

    domains = {
        count: Domain(Role.SIZE, (Bound(S(2), True),), integer=True),
        Symbol(trials.name): Domain(Role.SIZE, (_ONE,), integer=True),
    }
    _check_declarations(statements, vector, [trials, Sym(size), name, Sym(name.base), x])
    prior_draws = [d for d in statements.distributions if d is not draw]
    check_prior_conditions(prior_draws, [draw])
    if len(prior_draws) > 1:
        raise ModelError(f"{vector.name} has two distributions.", prior_draws[1].span)
    priors = []
    for prior in prior_draws if with_priors else ():
        weight = _get_dirichlet_weight(prior, index)
        domains[Symbol(weight.name)] = Domain(
            Role.KNOWN, (Bound(S.Zero, False),), index=Symbol(index)
        )
        priors.append(_build_dirichlet_prior(cell, weight, Sym(size), prior.distribution.span))
    domains[Symbol(cell.name)] = Domain(Role.PARAMETER, (_ZERO,), (_ONE,), index=Symbol(index))
    domains[Symbol(x.name)] = data
    cells = ProbabilityVector(Symbol(cell.name), Symbol(index), count, Symbol(trials.name))
    return Model(
        (sample,),
        tuple(priors),
        Scope(domains),
        (),
        {},
        declared_unknown=tuple(statements.unknown),
        omitted_priors=() if with_priors else tuple(prior.span for prior in prior_draws),
        probability_vector=cells,
    )


def _check_declarations(statements: Statements, vector: Sym, counts: list[Sym]) -> None:
    """Reject `known` and `in Z` for `vector`, and for a symbol that is not in the model."""
    constants = [
        *counts,
        *(s for draw in statements.distributions for s in list_symbols(draw.distribution)),
    ]
    for symbol in map(get_symbol, statements.known):
        if symbol.base == vector.base:
            raise ModelError("The model has no unknown parameter.", symbol.span)
        if symbol not in constants and Sym(symbol.base) not in constants:
            raise ModelError(f"{symbol.name} is not in the model.", symbol.span)
    for symbol in map(get_symbol, statements.integers):
        if symbol not in counts:
            raise CannotDerive(f"symstat cannot restrict {symbol.name} here.", symbol.span)


def _has_vector(draw: DistributionStatement) -> bool:
    match draw.distribution:
        case DistributionNode(name, (Sym(_, ""),)) if name.lower() in CATEGORICAL_NAMES:
            return len(draw.variables) == 1
        case DistributionNode(name, (_, Sym(_, ""))) if name.lower() in MULTINOMIAL_NAMES:
            return len(draw.variables) == 1
    return False


def _build_dirichlet_prior(cell: Sym, weight: Sym, size: Sym, span: Span | None) -> Prior:
    def build_reduction(op: str, body: Node) -> Node:
        return IndexedReduction(op, body, cell.sub, ONE, size)

    constant = Div(
        make_call("Gamma", build_reduction("sum", weight)),
        build_reduction("prod", make_call("Gamma", weight)),
    )
    density = make_product(
        [constant, build_reduction("prod", Pow(cell, make_sum([weight, Neg(ONE)])))]
    )
    node = DistributionNode("Dirichlet", (Sym(weight.base),), ("",), span=span)
    distribution = Distribution(
        node, "Dirichlet", (cell,), density, (), False, (), arguments={Sym("a"): weight}
    )
    return Prior((Symbol(cell.name),), distribution)


def _get_dirichlet_weight(prior: DistributionStatement, index: str) -> Sym:
    match prior.distribution:
        case DistributionNode(name, (Sym(base, ""),)) if name.lower() in ("dirichlet", "dir"):
            return Sym(base, index)
    raise ModelError(
        "The prior of a probability vector is Dirichlet(alpha).", prior.distribution.span
    )
