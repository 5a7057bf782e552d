"""Conversion of a derivation to the course's notation, by renaming or expanding symbols.

A rename that would cause a name collision is skipped.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from symstat.derivation.messages import (
    Formula,
    Prose,
    Text,
    find_formulas,
    get_statement,
    map_formulas,
)
from symstat.derivation.results import Derivation
from symstat.derivation.steps import Row, Step
from symstat.errors import SettingsError, prefix_errors
from symstat.storage.settings import Style
from symstat.syntax.build import get_factors, make_equation, make_product, make_quotient
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import (
    ONE,
    Apply,
    DistributionNode,
    Div,
    IndexedReduction,
    Mul,
    Node,
    Relation,
    Sym,
    get_symbol,
    make_variable,
    map_children,
    substitute_variables,
    walk_tree,
)
from symstat.verify.claims import Claim

NodeTransform = Callable[[Node], Node]
PI = Sym("pi")


def apply_notation(derivation: Derivation, style: Style) -> Derivation:
    if style.totals != "named":
        derivation = _rewrite_sample_sums(derivation, style.totals)
    names = _build_renames(derivation, style)
    bar = {"semicolon": ";", "mid": "|"}.get(style.given)
    opening = (
        part
        for step in derivation.steps[:1]
        for f in step.iterate_formulas()
        for part in _walk_formula(f)
    )
    densities = {"f", *(part.head.base for part in opening if isinstance(part, Apply))}

    def transform_node(node: Node) -> Node:
        node = map_children(node, transform_node)
        if isinstance(node, Apply):
            separator = bar if bar and node.head.base in densities - {"pi", "P", "E"} else node.bar
            return replace(node, head=names.get(node.head, node.head), bar=separator)
        return names.get(node, node) if isinstance(node, Sym) and node != PI else node

    return _transform_derivation(derivation, transform_node) if names or bar else derivation


def _walk_formula(formula: Formula) -> Iterator[Node]:
    return walk_tree(get_statement(formula))


def list_formula_symbols(formula: Formula) -> list[Sym]:
    """Return the symbols in `formula`, including function names."""
    parts = (part.head if isinstance(part, Apply) else part for part in _walk_formula(formula))
    return [part for part in parts if isinstance(part, Sym)]


def find_user_symbols(derivation: Derivation) -> set[Sym]:
    """Return the user-declared symbols of `derivation`, including `x` for `x_i`."""
    user_symbols = {get_symbol(make_variable(symbol.name)) for symbol in derivation.scope.domains}
    columns = (symbol for symbol, domain in derivation.scope.domains.items() if domain.index)
    return user_symbols | {Sym(get_symbol(make_variable(symbol.name)).base) for symbol in columns}


def _build_renames(derivation: Derivation, style: Style) -> dict[Sym, Sym]:
    formulas = [formula for step in derivation.steps for formula in step.iterate_formulas()]
    used, user_symbols = (
        {s for formula in formulas for s in list_formula_symbols(formula)},
        find_user_symbols(derivation),
    )
    indices = {
        Sym(p.index) for f in formulas for p in _walk_formula(f) if isinstance(p, IndexedReduction)
    }
    requested_renames = [
        (symbol, replace(symbol, accent=style.estimate))
        for symbol in sorted(used, key=lambda symbol: symbol.name)
        if symbol.accent == "hat" and all(other.accent != style.estimate for other in used)
    ]
    has_unnamed_prior = any(
        isinstance(p, DistributionNode) and p.name == "pi"
        for f in formulas
        for p in _walk_formula(f)
    )
    requested_renames += [] if has_unnamed_prior else [(PI, Sym(style.prior_letter))]
    for old, new in style.names.items():
        with prefix_errors("In names"):
            target, name = _strip_indices(parse_expression(old)), parse_expression(new)
        if not isinstance(name, Sym):
            raise SettingsError(f"In names, '{new}' is not a symbol.")
        defined = (
            s for s, definition in derivation.notation if _strip_indices(definition) == target
        )
        if isinstance(symbol := next(defined, parse_expression(old)), Sym):
            requested_renames.append((symbol, name))
    reserved = (
        used | user_symbols | indices | {Sym(s.base) for s in used if s.sub in ("1", "i", "j")}
    )
    names: dict[Sym, Sym] = {}
    # One letter may serve for every density, as in p(x) beside p(theta).
    letter = Sym(style.prior_letter)
    is_shared = letter not in user_symbols and not any(
        letter in _walk_formula(formula) for formula in formulas
    )
    for symbol, name in requested_renames:
        is_free = name not in reserved or ((symbol, name) == (PI, letter) and is_shared)
        if is_free and symbol in used - user_symbols - indices and symbol not in (*names, name):
            names[symbol] = name
            reserved.add(name)
    return names


def _strip_indices(node: Node, index: str = "") -> Node:
    """Remove indices and limits from `node`: the sum of x_i from 1 to n becomes `sum(x)`."""
    if isinstance(node, IndexedReduction):
        return IndexedReduction(node.op, _strip_indices(node.body, node.index), "")
    if isinstance(node, Sym) and index and node.sub in (index, ""):
        return Sym(node.base.lower(), "", node.accent)
    return map_children(node, lambda child: _strip_indices(child, index))


def _rewrite_sample_sums(derivation: Derivation, mode: str) -> Derivation:
    """Replace named sample sums, such as k, by `n bar(x)` or the sum, according to `mode`."""
    definitions = dict(derivation.notation)
    sums = {
        p
        for m in definitions.values()
        for p in walk_tree(m)
        if isinstance(p, IndexedReduction) and _is_sample_sum(p)
    }
    for total in sorted(sums, key=repr):
        assert isinstance(total.body, Sym) and total.upper
        mean, size = Sym(total.body.base, "", "bar"), total.upper
        averages = (Mul((Div(ONE, size), total)), Div(total, size))
        if definitions.get(mean, averages[0]) not in averages or mean in find_user_symbols(
            derivation
        ):
            continue  # a weighted mean, or a user-declared symbol
        names = [name for name, definition in definitions.items() if definition == total]
        if mode == "mean":
            replacements: dict[Node, Node] = dict.fromkeys(names, Mul((size, mean)))
        else:
            is_nested = any(
                isinstance(p, IndexedReduction)
                and p.index == total.index
                and set(names) & set(walk_tree(p.body))
                for step in derivation.steps
                for formula in step.iterate_formulas()
                for p in _walk_formula(formula)
            )
            replacements = {} if is_nested else dict.fromkeys(names, total)
            derivation = _drop_redundant_mean(mean, derivation)
        derivation = _transform_derivation(
            derivation, _build_sum_transform(replacements, size, mode == "sum", mean, total)
        )
    return derivation


def _is_sample_sum(node: IndexedReduction) -> bool:
    is_column = isinstance(node.body, Sym) and node.body.sub == node.index and not node.body.accent
    return node.op == "sum" and is_column and node.lower == ONE and isinstance(node.upper, Sym)


def _build_sum_transform(
    replacements: Mapping[Node, Node], size: Node, as_sum: bool, mean: Sym, total: IndexedReduction
) -> NodeTransform:
    def simplify_node(node: Node) -> Node:
        node = map_children(node, simplify_node)
        if isinstance(node, Mul):
            factors = [f for factor in node.factors for f in get_factors(factor)]
            if as_sum and size in factors and mean in factors:
                return make_product([*_remove_factor(_remove_factor(factors, size), mean), total])
            if any(factor in replacements.values() for factor in node.factors) and not node.dotted:
                return make_product(factors)
        if isinstance(node, Div) and replacements:
            numerator, denominator = (
                list(get_factors(node.numerator)),
                list(get_factors(node.denominator)),
            )
            if size in numerator and size in denominator and mean in numerator + denominator:
                return make_quotient(
                    make_product(_remove_factor(numerator, size)),
                    make_product(_remove_factor(denominator, size)),
                )
        if isinstance(node, Relation) and set(node.ops) == {"="}:
            chain = make_equation(*node.operands)
            return chain if chain.ops else chain.operands[0]
        return node

    return lambda node: simplify_node(substitute_variables(node, replacements))


def _remove_factor(factors: list[Node], factor: Node) -> list[Node]:
    index = factors.index(factor)
    return factors[:index] + factors[index + 1 :]


def _drop_redundant_mean(mean: Sym, derivation: Derivation) -> Derivation:
    """Remove `mean` and its explanation if it only restates a boxed result."""
    steps = [
        s
        for s in derivation.steps
        if any(mean in list_formula_symbols(f) for f in s.iterate_formulas())
    ]
    if len(steps) != 1 or not steps[0].boxed:
        return derivation
    rows = []
    for row in steps[0].rows:
        chain = get_statement(row.formula)
        is_chain = isinstance(chain, Relation) and set(chain.ops) == {"="}
        sides = [s for s in getattr(chain, "operands", ()) if mean not in list_formula_symbols(s)]
        if not is_chain or len(sides) < 2:
            return derivation
        rows.append(replace(row, formula=_replace_statement(row.formula, make_equation(*sides))))
    step = replace(steps[0], rows=tuple(rows))
    if list(find_formulas(step.trailing_text)) == [mean]:
        step = replace(step, trailing_text=(), punctuation=".")
    return replace(derivation, steps=tuple(step if s is steps[0] else s for s in derivation.steps))


def _replace_statement(formula: Formula, node: Node) -> Formula:
    """Return `node`, wrapped in the claim of `formula` if any, for worksheet gaps."""
    if isinstance(formula, Claim) and isinstance(node, Relation):
        return replace(formula, statement=node)
    return node


def _transform_derivation(derivation: Derivation, transform_node: NodeTransform) -> Derivation:
    def transform_formula(part: Formula) -> Formula:
        return _replace_statement(part, transform_node(get_statement(part)))

    def transform_prose(text: Text) -> Prose:
        return map_formulas(text, transform_formula)

    def transform_row(old: Row) -> Row:
        side_formulas = tuple(map(transform_formula, old.side_formulas))
        return replace(
            old,
            formula=transform_formula(old.formula),
            reason=transform_prose(old.reason),
            side_formulas=side_formulas,
        )

    def transform_step(old: Step) -> Step:
        table = old.table and replace(
            old.table, headers=tuple(map(transform_prose, old.table.headers))
        )
        text, after, heading = map(transform_prose, (old.text, old.trailing_text, old.heading))
        # Drop continuation rows that are no longer relations.
        rows = [transform_row(r) for r in old.rows]
        kept = [
            r
            for r in rows
            if not r.is_continuation or isinstance(get_statement(r.formula), Relation)
        ]
        texts = replace(
            old,
            text=text,
            trailing_text=after,
            heading=heading,
            summary=transform_prose(old.summary),
        )
        return replace(texts, rows=tuple(kept), table=table)

    figures = derivation.figures
    return replace(
        derivation,
        steps=tuple(map(transform_step, derivation.steps)),
        conditions=tuple(
            c for c in map(transform_node, derivation.conditions) if isinstance(c, Relation)
        ),
        notation=tuple(
            (transform_node(name), transform_node(value)) for name, value in derivation.notation
        ),
        figures=replace(
            figures,
            factory=lambda: (
                replace(f, quantity=transform_prose(f.quantity), caption=transform_prose(f.caption))
                for f in figures.computed
            ),
        ),
    )
