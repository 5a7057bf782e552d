"""Distributions built from tables, from cell probabilities, and from other distributions."""

from collections.abc import Sequence
from dataclasses import replace

from symstat.distributions.distribution import (
    Censoring,
    Distribution,
    Requirement,
    instantiate_family,
    require_family,
)
from symstat.distributions.family import parse_formula
from symstat.distributions.formulas import (
    FORMULA_DISTRIBUTIONS,
    build_from_formula,
    evaluate_constant,
    extract_support,
    get_limits,
    make_interval,
)
from symstat.errors import CannotDerive, ModelError
from symstat.syntax.build import (
    get_factors,
    get_terms,
    make_call,
    make_dotted_product,
    make_number,
    make_product,
    make_relation,
    make_sum,
)
from symstat.syntax.tree import (
    INFINITY,
    ONE,
    ZERO,
    DistributionNode,
    Div,
    Group,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    get_symbol,
    list_symbols,
    substitute_variables,
)
from symstat.syntax.vocabulary import INEQUALITIES

MULTINOMIAL_NAMES, CATEGORICAL_NAMES = ("multinomial", "mult", "multi"), ("categorical", "cat")
_COMBINATOR_NAMES = ("Categorical", "Discrete", "Multinomial", "RightCensored", "Truncated")
_UNSUPPORTED_NAMES = ("MultivariateNormal", "Wishart", "InverseWishart")


def resolve_distribution(node: Node, variables: Sequence[Node]) -> Distribution:
    """Return the distribution of `variables`, given `node`, the right side of their `~`."""
    if not isinstance(node, DistributionNode):
        return _build_mixture(node, variables)
    name = node.name.lower()
    if name in ("jeffreys", "pi"):
        if name == "jeffreys" and node.args not in ((), tuple(variables)):
            raise ModelError("Jeffreys's prior takes no argument.", node.span)
        supports = (make_interval(v, (Neg(INFINITY), False), (INFINITY, False)) for v in variables)
        display_name = "Jeffreys" if name == "jeffreys" else "unspecified"
        return Distribution(
            DistributionNode(name, span=node.span),
            display_name,
            tuple(variables),
            ONE,
            tuple(supports),
            False,
            (),
            True,
        )
    if name in ("dirichlet", "dir"):
        return _build_dirichlet(node, variables)
    if name in map(str.lower, _UNSUPPORTED_NAMES):
        raise CannotDerive(f"symstat cannot derive with {node.name}.", node.span)
    if node.name in FORMULA_DISTRIBUTIONS:
        return _tabulate_formula(node, variables[0]) or build_from_formula(node, variables)
    if name in MULTINOMIAL_NAMES:
        return _build_multinomial(node, variables)
    if len(variables) > 1:
        raise ModelError(f"{node.name} is a distribution of one variable.", node.span)
    if name in ("discrete", *CATEGORICAL_NAMES):
        return _build_table(node, variables[0])
    if name == "truncated":
        return _build_truncated(node, variables[0])
    if name == "rightcensored":
        return _build_censored(node, variables[0])
    return instantiate_family(
        require_family(node, _COMBINATOR_NAMES + _UNSUPPORTED_NAMES), node, variables[0]
    )


def _require_probabilities(cells: Sequence[Node]) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(make_relation(cell, ">=", ZERO), "A probability", cell.span) for cell in cells
    )


def _get_vector_entries(node: DistributionNode, vector: Node) -> tuple[Node, ...]:
    if isinstance(vector, Group):
        return vector.items
    message = f"symstat cannot derive with a {node.name} whose number of cells is not given."
    raise CannotDerive(message, vector.span, "List the probabilities, as in [p, q, 1 - p - q].")


def _build_table(node: DistributionNode, variable: Node) -> Distribution:
    """Convert `node`: `Discrete({0: p, 1: 1 - p})`, or `Categorical([p, 1 - p])` on 1, 2, ..."""
    if node.name.lower() == "discrete":
        entries = node.args[0].items if node.args and isinstance(node.args[0], Group) else ()
        pairs = [e.operands for e in entries if isinstance(e, Relation) and e.ops == (":",)]
        if len(node.args) != 1 or not pairs or len(pairs) != len(entries):
            raise ModelError("This is not a table.", node.span, "Write Discrete({0: p, 1: 1 - p}).")
        node, (values, cells) = replace(node, name="Discrete"), zip(*pairs, strict=True)
    else:
        cells = _get_vector_entries(
            node, node.args[0] if len(node.args) == 1 else Group("[]", node.args)
        )
        node, values = (
            replace(node, name="Categorical"),
            tuple(map(make_number, range(1, len(cells) + 1))),
        )
    matches = (make_call("indicator", make_relation(variable, "=", value)) for value in values)
    return Distribution(
        node,
        "discrete",
        (variable,),
        make_product(map(Pow, cells, matches, strict=False)),
        (Relation((Neg(INFINITY), variable, INFINITY), ("<", "<")),),
        discrete=True,
        requirements=_require_probabilities(cells),
        is_display_form=True,
        choices=values,
        probabilities=cells,
    )


def _tabulate_formula(node: DistributionNode, variable: Node) -> Distribution | None:
    """Convert the formula on listed values in `node` to a table.

    Return None if the values are not listed, or are consecutive integers from 0 or 1.
    """
    formula, values = node.args[:2]
    if not isinstance(values, Group):
        return None
    first = evaluate_constant(values.items[0])
    if first in (0, 1) and all(
        evaluate_constant(v) == first + k for k, v in enumerate(values.items)
    ):
        return None
    cells = [substitute_variables(formula, {variable: value}) for value in values.items]
    cells = (
        [Div(cell, make_sum(cells)) for cell in cells] if node.keywords[0] == "propto" else cells
    )
    entries = tuple(
        make_relation(value, ":", cell) for value, cell in zip(values.items, cells, strict=True)
    )
    table = _build_table(
        DistributionNode("Discrete", (Group("{}", entries),), ("",), span=node.span), variable
    )
    return replace(table, is_display_form=False)


def _build_truncated(node: DistributionNode, variable: Node) -> Distribution:
    """Return the truncation in `node`, its density not yet divided by the event's probability."""
    events = [
        arg for arg in node.args[1:] if isinstance(arg, Relation) and set(arg.ops) <= INEQUALITIES
    ]
    if not events or len(events) != len(node.args) - 1 or variable not in list_symbols(events[0]):
        hint = "Write Truncated(Poisson(lambda), x > 0)."
        raise ModelError("Truncated takes a distribution and a range.", node.span, hint)
    untruncated, (event, conditions) = (
        resolve_distribution(node.args[0], [variable]),
        extract_support(variable, events),
    )
    if untruncated.family is None:
        raise CannotDerive("symstat can truncate only a named family.", node.span)
    endpoints, requirements = (
        list(get_limits(untruncated.support[0], variable)),
        list(untruncated.requirements),
    )
    requirements += [Requirement(c, "The range of truncation", c.span) for c in conditions]
    for side, (end, inclusive) in enumerate(get_limits(event, variable)):
        if end in (INFINITY, Neg(INFINITY)):
            continue
        if untruncated.discrete and not inclusive:
            end, inclusive = make_sum([end, make_number(1 - 2 * side)]), True
            end = (
                make_number(int(value))
                if (value := evaluate_constant(end)) is not None and value % 1 == 0
                else end
            )
        if untruncated.discrete and (evaluate_constant(end) or 0) % 1:
            raise ModelError("Truncate counts at a whole number.", node.span)
        if evaluate_constant(endpoints[side][0]) is None and not untruncated.discrete:
            raise CannotDerive("symstat cannot truncate at an end that moves.", node.span)
        within_support = make_relation(end, "<=" if side else ">=", endpoints[side][0])
        requirements.append(Requirement(within_support, "The point of truncation", node.span))
        endpoints[side] = end, inclusive
    return replace(
        untruncated,
        node=DistributionNode("Truncated", (untruncated.node, event), ("", ""), span=node.span),
        display_name=f"truncated {untruncated.display_name}",
        support=(make_interval(variable, *endpoints),),
        requirements=tuple(requirements),
        family=None,
        untruncated=untruncated,
    )


def _build_mixture(node: Node, variables: Sequence[Node]) -> Distribution:
    components = [
        (make_product(get_factors(t)[:-1]), resolve_distribution(get_factors(t)[-1], variables))
        for t in get_terms(node)
    ]
    first, weights = components[0][1], tuple(weight for weight, _ in components)
    endpoints = {
        tuple(end for end, _ in get_limits(component.support[0], variables[0]))
        for _, component in components
    }
    if len(endpoints) > 1 or any(
        p.discrete != first.discrete or not p.family for _, p in components
    ):
        hint = "Give extra zeros their own piece: p(x) = ..., x = 0; p(x) = ..., x = 1, 2, ..."
        message = "symstat mixes only named families that share a support."
        raise CannotDerive(
            message, node.span, hint if any(p.choices for _, p in components) else None
        )
    display_node = make_sum(
        make_product([weight, component.node]) for weight, component in components
    )
    return Distribution(
        DistributionNode("", (display_node,), ("",), span=node.span),
        " and ".join(dict.fromkeys(component.display_name for _, component in components))
        + " mixture",
        tuple(variables),
        make_sum(
            make_dotted_product([weight, component.density]) for weight, component in components
        ),
        min(
            (component.support for _, component in components),
            key=lambda chains: "".join(chains[0].ops).count("="),
        ),
        first.discrete,
        (
            *_require_probabilities(weights),
            *(r for _, component in components for r in component.requirements),
        ),
        constants=tuple(c for _, component in components for c in component.constants),
        probabilities=weights,
        components=tuple(components),
    )


def _build_dirichlet(node: DistributionNode, variables: Sequence[Node]) -> Distribution:
    """Build a Dirichlet distribution; `variables` omits the last probability, 1 minus their sum."""
    weights = _get_vector_entries(
        node, node.args[0] if len(node.args) == 1 else Group("[]", node.args)
    )
    if len(weights) != len(variables) + 1:
        hint = "Write (p_1, p_2, p_3) ~ Dirichlet([a, b, c])."
        raise ModelError("A Dirichlet prior has one weight for each probability.", node.span, hint)
    cells = (*variables, make_sum([ONE, *map(Neg, variables)]))
    constant = Div(
        make_call("Gamma", make_sum(weights)),
        make_product(make_call("Gamma", weight) for weight in weights),
    )
    positive = (
        Requirement(make_relation(w, ">", ZERO), "A weight of Dirichlet", w.span) for w in weights
    )
    return Distribution(
        DistributionNode("Dirichlet", weights, ("",) * len(weights), span=node.span),
        "Dirichlet",
        tuple(variables),
        make_product(
            [
                constant,
                *(Pow(c, make_sum([w, Neg(ONE)])) for c, w in zip(cells, weights, strict=True)),
            ]
        ),
        tuple(
            Relation((ZERO, v, make_sum([ONE, *map(Neg, variables[:k])])), ("<", "<"))
            for k, v in enumerate(variables)
        ),
        discrete=False,
        requirements=tuple(positive),
        is_display_form=True,
        arguments=dict(zip(cells, weights, strict=True)),
    )


def _build_multinomial(node: DistributionNode, counts: Sequence[Node]) -> Distribution:
    usage = "Write (N_1, N_2) ~ Multinomial(n, [p, 1 - p])."
    if len(node.args) != 2:
        raise ModelError("Multinomial takes a number of trials and a list.", node.span, usage)
    trials, cells = node.args[0], _get_vector_entries(node, node.args[1])
    if len(cells) != len(counts):
        message = f"There are {len(cells)} probabilities for {len(counts)} counts."
        raise ModelError(message, node.args[1].span, usage)
    if get_symbol(counts[0]).sub.isalpha():
        raise CannotDerive("symstat cannot derive with a sample of multinomial vectors.", node.span)
    coefficient = Div(
        make_call("factorial", trials),
        make_product(make_call("factorial", count) for count in counts),
    )
    trials_requirement = Requirement(
        make_relation(trials, ">=", ONE), "The number of trials", trials.span, trials
    )
    return Distribution(
        replace(node, name="Multinomial"),
        "multinomial",
        tuple(counts),
        make_product([coefficient, *map(Pow, cells, counts, strict=False)]),
        tuple(make_relation(count, ">=", ZERO) for count in counts),
        discrete=True,
        requirements=(trials_requirement, *_require_probabilities(cells)),
        is_display_form=True,
        constants=(trials,),
        probabilities=cells,
        trials=trials,
    )


def _build_censored(node: DistributionNode, variable: Node) -> Distribution:
    """Build the right-censored distribution of `variable` from `node`.

    An event contributes the density, and a censored time contributes the survival function.
    """
    index = get_symbol(variable).sub
    if (
        len(node.args) != 2
        or not isinstance(indicator := node.args[1], Sym)
        or indicator.sub != index
    ):
        message = "RightCensored takes a distribution and an indicator with the sample's index."
        raise ModelError(message, node.span, "Write T_i ~ RightCensored(Exponential(lambda), d_i).")
    lifetime = resolve_distribution(node.args[0], [variable])
    if lifetime.family is None or lifetime.family.survival is None:
        message = f"symstat has no closed form for the survival function of {lifetime.node.name}."
        raise CannotDerive(message, lifetime.node.span)
    survival = substitute_variables(parse_formula(lifetime.family.survival), lifetime.arguments)
    binary = Relation((ZERO, indicator, ONE), ("<=", "<="))
    return Distribution(
        DistributionNode("RightCensored", (lifetime.node, indicator), ("", ""), span=node.span),
        f"censored {lifetime.display_name}",
        (variable,),
        make_product(
            [Pow(lifetime.density, indicator), Pow(survival, make_sum([ONE, Neg(indicator)]))]
        ),
        lifetime.support,
        lifetime.discrete,
        (
            *lifetime.requirements,
            Requirement(binary, "The event indicator", indicator.span, indicator),
        ),
        constants=(indicator,),
        sum_descriptions={indicator: "the number of events"},
        censoring=Censoring(lifetime, indicator, survival),
    )
