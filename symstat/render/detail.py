"""Less of a derivation: the argument without its algebra, the result alone, or the problem alone.

What is left defines every name that it uses, and states what it assumes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from symstat.derivation.messages import Message, get_statement
from symstat.derivation.number_nodes import approximate_float
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row, Step
from symstat.render.notation import find_user_symbols
from symstat.syntax.build import make_relation
from symstat.syntax.tree import (
    ONE,
    Apply,
    ConditionalNode,
    DistributionNode,
    Div,
    Group,
    IndexedReduction,
    Node,
    Relation,
    Sym,
    get_symbol,
    is_variable,
    make_variable,
    walk_tree,
)
from symstat.syntax.vocabulary import OPERATORS
from symstat.verify.claims import Claim, RootClaim

_OMITTED_WHEN_BRIEF = (SectionKind.PRIOR_MOMENTS, SectionKind.EVIDENCE)


def select_steps(derivation: Derivation, detail: str) -> tuple[Step, ...]:
    """Where there is no answer, or perhaps more than one, the argument is the result."""
    is_plain = derivation.status != "none" and not any(step.is_caveat for step in derivation.steps)
    is_plain &= "prior" not in derivation.results  # which is built, and so needs its working
    if detail == "result" and is_plain and _find_boxed_steps(derivation.steps):
        return _build_result_steps(derivation)
    return derivation.steps if detail == "full" else _select_brief_steps(derivation)


def split_paragraphs(steps: Sequence[Step]) -> list[list[Step]]:
    found: list[list[Step]] = []
    for step in steps:
        found += [[]] * bool(step.heading or not found)
        found[-1].append(step)
    return found


def select_problem_steps(derivation: Derivation) -> list[Step]:
    """The steps that set the problem: the model, the goal and the priors."""
    opening, *rest = split_paragraphs(derivation.steps)
    steps = list(opening)
    for paragraph in rest:
        first = paragraph[0]
        if first.section is SectionKind.PRIOR:
            steps += takewhile(lambda step: step.section is SectionKind.PRIOR, paragraph)
        elif (
            first.rows
            and not first.list_claims()
            and all(_get_operator(r) == "~" for r in first.rows)
        ):
            steps += [replace(first, punctuation=".", trailing_text=())] * (not first.boxed)
    return [replace(step, heading=()) for step in steps]


def _get_operator(row: Row) -> str:
    formula = get_statement(row.formula)
    return formula.ops[0] if isinstance(formula, Relation) else ""


def _get_left_side(formula: Node | Claim) -> Node | None:
    node = get_statement(formula)
    return node.operands[0] if isinstance(node, Relation) else None


def _find_boxed_steps(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.boxed]


def _is_explicit(step: Step) -> bool:
    """Whether a display says what it is about without the words that lead to it."""
    lefts = (_get_left_side(row.formula) for row in step.rows if not row.is_continuation)
    is_named = all(isinstance(x, ConditionalNode | Apply) or (x and is_variable(x)) for x in lefts)
    return is_named and all(
        _get_operator(row) in ("=", "~", "approx", "propto") for row in step.rows
    )


def _has_new_symbol(step: Step, derivation: Derivation) -> bool:
    """Such as B for a bound, which only the step's words explain."""
    lefts = (_get_left_side(row.formula) for row in step.rows if not row.is_continuation)
    names = (get_symbol(left) for left in lefts if left and is_variable(left))
    return any(not name.accent and name not in find_user_symbols(derivation) for name in names)


def _select_brief_steps(derivation: Derivation) -> tuple[Step, ...]:
    steps: list[Step] = []
    for paragraph in split_paragraphs(derivation.steps):
        last = paragraph[-1]
        if last.section is SectionKind.MAXIMUM_CHECK and last.boxed and _is_explicit(last):
            box = _begin_result(replace(last, text=(Message("detail.maximum"),)))
            steps += [box, *_build_condition_steps(derivation)]
        else:
            steps += (step for step in paragraph if step.section not in _OMITTED_WHEN_BRIEF)
    return tuple(replace(step, rows=tuple(_collapse_chains(step.rows))) for step in steps)


def _begin_result(step: Step) -> Step:
    heading = Message("sections.heading", kind=SectionKind.RESULT)
    return replace(step, heading=(heading,), section=SectionKind.RESULT)


def _collapse_chains(rows: Sequence[Row]) -> Iterator[Row]:
    """Of each chain, and of each equation being solved, only where it starts and where it ends."""
    if len(rows) > 2 and all(isinstance(row.formula, RootClaim) for row in rows):
        yield from (rows[0], replace(rows[-1], reason=()))
        return
    chains: list[list[Row]] = []
    for row in rows:
        chains += [[]] * (not row.is_continuation or not chains)
        chains[-1].append(row)
    for chain in chains:
        links = [node for row in chain if isinstance(node := get_statement(row.formula), Relation)]
        ops = {op for link in links for op in link.ops}
        if (
            len(chain) > 1
            and ops <= {"=", "propto"}
            and not any(r.side_formulas for r in chain[:-1])
        ):
            joined = make_relation(links[0].operands[0], max(ops), links[-1].operands[-1])
            formula = Claim(joined) if isinstance(chain[-1].formula, Claim) else joined
            yield Row(formula, side_formulas=chain[-1].side_formulas)
        else:
            yield from chain


def _build_result_steps(derivation: Derivation) -> tuple[Step, ...]:
    opening, steps = select_problem_steps(derivation), list[Step]()
    for box in _find_boxed_steps(derivation.steps):
        lead = box.summary or box.text
        if any(isinstance(row.formula, Claim) and row.formula.point for row in box.rows):
            lead = (Message("detail.data_result"),)
        elif _is_explicit(box) and not _has_new_symbol(box, derivation):
            lead = (Message("detail.next_result") if steps else Message("detail.first_result"),)
        stop, rows = (
            box.punctuation if box.trailing_text else ".",
            tuple(_collapse_chains(box.rows)),
        )
        steps.append(replace(box, heading=(), text=lead, punctuation=stop, rows=rows))
    steps += _build_condition_steps(derivation)
    if definitions := _collect_definitions(derivation, opening, steps):
        steps.insert(
            0,
            Step(
                (Message("detail.definitions"),),
                (Row(definitions[0], side_formulas=tuple(definitions[1:])),),
            ),
        )
    stated = [get_statement(formula) for step in steps for formula in step.iterate_formulas()]
    rounded = {n.operands[-1] for n in stated if isinstance(n, Relation) and n.ops[-1] == "approx"}
    values = [
        words for pair in derivation.results.items() for words in _describe_value(*pair, derivation)
    ]
    if values := [words for words in values if words.arguments["value"] not in rounded]:
        steps.append(Step((Message("detail.values", values=values),)))
    return (*opening, _begin_result(steps[0]), *steps[1:])


def _build_condition_steps(derivation: Derivation) -> Iterator[Step]:
    """The conditions, but for those that only the steps after the last box bring in."""
    end = max(place for place, step in enumerate(derivation.steps) if step.boxed) + 1
    before, after = (
        {get_statement(formula) for step in steps for formula in step.iterate_formulas()}
        for steps in (derivation.steps[:end], derivation.steps[end:])
    )
    cases = {c for c in derivation.conditions if c.ops == ("=",) and is_variable(c.operands[0])}
    if needed := [c for c in derivation.conditions if c not in cases | (after - before)]:
        yield Step((Message("detail.conditions", conditions=needed),))


def _collect_definitions(
    derivation: Derivation, known: Sequence[Step], steps: Sequence[Step]
) -> list[Node]:
    """Of the names that `steps` use, and of those that these use in turn."""
    meanings: dict[Node | None, Node] = {}
    shortened = (
        replace(step, rows=tuple(_collapse_chains(step.rows))) for step in derivation.steps
    )
    working = (f for step in shortened for f in step.iterate_formulas())
    general = [get_statement(f) for f in working if not isinstance(f, Claim) or f.point is None]
    for formula in (
        *general,
        *(make_relation(name, "=", value) for name, value in derivation.notation),
    ):
        meanings.setdefault(_get_defined_name(formula), formula)
    done: set[Node | None] = {*find_user_symbols(derivation), Sym("pi")}
    done |= {
        name
        for step in known
        for f in step.iterate_formulas()
        for name in _list_identifiers(get_statement(f))
    }
    done |= {_get_defined_name(get_statement(row.formula)) for step in steps for row in step.rows}
    formulas, found = (
        [get_statement(f) for step in steps for f in step.iterate_formulas()],
        set[Node](),
    )
    for formula in formulas:  # which grows
        for name in _list_identifiers(formula):
            if name in meanings and name not in done:
                done.add(name)
                found.add(meanings[name])
                formulas.append(meanings[name])
    return [meaning for meaning in meanings.values() if meaning in found]


def _get_identifier(node: Node) -> Node | None:
    """A function goes by its letter, but each mean or variance is a name of its own."""
    if isinstance(node, Apply):
        return node if node.head.name in (*OPERATORS, "P", "bias", "se") else node.head
    return get_symbol(node) if is_variable(node) else None


def _list_identifiers(formula: Node) -> list[Node]:
    indices = {Sym(part.index) for part in walk_tree(formula) if isinstance(part, IndexedReduction)}
    return [
        name for name in map(_get_identifier, walk_tree(formula)) if name and name not in indices
    ]


def _get_defined_name(formula: Node) -> Node | None:
    """The name that an equation gives a meaning; a variance may be given by its precision."""
    if not isinstance(formula, Relation) or formula.ops[0] != "=":
        return None
    left = formula.operands[0]
    return _get_identifier(
        left.denominator if isinstance(left, Div) and left.numerator == ONE else left
    )


def _describe_value(
    key: str, result: Quantity | NamedDistribution, derivation: Derivation
) -> Iterator[Message]:
    """`the mean of mu is about 1.333`, where the numbers fix it."""
    values = [
        q.value for q in (result.parameters if isinstance(result, NamedDistribution) else [result])
    ]
    if None in values or not values:
        return
    signs, trees = zip(*map(_round_value, values), strict=True)
    tree = trees[0]
    if isinstance(result, NamedDistribution):
        tree = DistributionNode(result.family, trees, ("",) * len(trees))
    word, _, subject = key.removesuffix("]").partition("[")
    if key in (symbol.name for symbol in (*derivation.scope.domains, *derivation.scope.arrays)):
        word, subject = "distribution" if isinstance(result, NamedDistribution) else "estimate", key
    about = Message("detail.target") if subject == "target" else subject and make_variable(subject)
    noun, is_rounded = Message("detail.noun", key=word), "approx" in signs
    yield Message("detail.value", noun=noun, subject=about, value=tree, is_rounded=is_rounded)


def _round_value(value: Any) -> tuple[str, Node]:
    if not isinstance(value, list):
        return approximate_float(float(value))
    signs, items = zip(*map(_round_value, value), strict=True)
    return max(signs), Group("()", items)
