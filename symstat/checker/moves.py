"""Moves from one equation to the next."""

import re
from dataclasses import replace

from symstat.checker import cues
from symstat.checker.compare import Link, has_rounding, holds_at, summed_elsewhere
from symstat.checker.context import Policy
from symstat.checker.desk import Desk
from symstat.checker.diagnosis import false_move
from symstat.checker.diagnostics import GIVEN_DIAGNOSTIC, Diagnostic
from symstat.checker.equations import Equation
from symstat.checker.names import is_estimate, unhatted
from symstat.syntax.build import make_relation
from symstat.syntax.tree import (
    ZERO,
    Node,
    Relation,
    find_free_symbols,
    get_symbol,
    is_variable,
    list_symbols,
    walk_tree,
)
from symstat.verify.claims import Verdict


def judge_move(desk: Desk, equation: Equation, link: Link) -> Diagnostic | None:
    """A verdict on an equation as a move from those before it, if it is one."""
    new, table, chain = equation.relation, desk.table, desk.statement.chain
    if not table.letters(new) or (
        is_variable(link.left)
        and not find_free_symbols(link.right)
        and not chain.is_implied
        and not is_estimate(get_symbol(link.left))
        and not _is_adjacent(desk)
    ):
        return None
    if source := table.source_of(new):
        from_score = source[0] not in [e.relation for e in table.history]
        table.add(equation, replaces=source[0] if len(source) == 1 else None, is_new=from_score)
        if from_score and link.right == ZERO:
            return GIVEN_DIAGNOSTIC
        return Diagnostic("correct", "It follows from the equation before.")
    old = _predecessor(desk, new)
    if old is None or not table.letters(new) <= table.letters(old.relation):
        return None
    if is_variable(link.left) and not table.letters(
        make_relation(link.left, "=", link.left)
    ) <= table.letters(old.relation):
        return None
    verdict, point = table.follows([old.relation], new)
    if verdict is not Verdict.FAILS or point is None or _is_unreadable_in(desk, new, old.relation):
        return None
    rounded = table.written_out([new], Policy(solved=False)) if has_rounding(link) else None
    if rounded and holds_at(Link(*_as_link(rounded[0])), point):
        table.add(equation, replaces=old.relation)
        return Diagnostic("correct", "It follows from the equation before, to the digits shown.")
    finding = false_move(old.relation, new, point, table)
    table.add(replace(equation, is_wrong=True), replaces=old.relation)
    return finding


def breaks_with_the_row_above(desk: Desk, equation: Equation, link: Link) -> Diagnostic | None:
    """A row may agree with a result announced earlier, and still not follow from its own chain."""
    new, old = equation.relation, _predecessor(desk, equation.relation)
    if (
        old is None
        or old.is_wrong
        or has_rounding(link)
        or desk.statements[old.position].chain.block_index != desk.context.block
    ):
        return None
    if find_free_symbols(unhatted(old.relation)) != find_free_symbols(unhatted(new)) or is_variable(
        link.left
    ):
        return None
    verdict, point = desk.table.follows([old.relation], new, [Policy(symbols=False)])
    hidden = (
        s
        for name in find_free_symbols(new) - set(list_symbols(old.relation.operands[0]))
        for s in desk.context.value_forms(name, Policy(solved=False))
    )
    if verdict is not Verdict.FAILS or point is None or any(hidden) or _is_unreadable_in(desk, new):
        return None
    desk.table.add(replace(equation, is_wrong=True), replaces=old.relation)
    return replace(false_move(old.relation, new, point, desk.table), start=-1)


def _predecessor(desk: Desk, new: Relation) -> Equation | None:
    """The equation that this one is plainly offered as following from."""
    table, chain = desk.table, desk.statement.chain
    words = re.sub(r"\\[a-z]+(\{[^}]*\})?|[^a-z. ]", " ", chain.preceding_text).strip()
    is_linked = chain.is_implied or (len(words) < 80 and bool(cues.CONCLUDES.search(words)))
    last = table.history[-1] if table.history else None
    if last and last.position == desk.previous and not chain.is_condition:
        opening = desk.statements[last.position].chain
        is_definition = is_variable(last.relation.operands[0]) and is_variable(new.operands[0])
        if is_definition and is_estimate(unknown := get_symbol(new.operands[0])):
            is_definition = unknown not in list_symbols(last.relation.operands[1])
        if (
            is_definition
            and not chain.is_implied
            and unhatted(last.relation.operands[0]) != unhatted(new.operands[0])
        ):
            return None
        if chain.is_implied or (is_linked and not is_definition):
            return last
        is_twin = (
            last.is_set_up
            or cues.SYSTEM.search(opening.preceding_text[-120:])
            or (ZERO in new.operands and ZERO in last.relation.operands and len(table.scores) > 1)
        )
        return last if not words and not is_twin and chain.kind != "inline" else None
    hats = [unhatted(s) for s in list_symbols(new) if is_estimate(s)]
    recent = [score for score in table.scores.values() if score.position >= desk.previous - 1]
    if len(recent) == 1 and (hats or cues.AT_ZERO.search(words)):
        return recent[0]
    return None


def _is_adjacent(desk: Desk) -> bool:
    history = desk.table.history
    return (
        bool(history)
        and history[-1].position == desk.position - 1
        and not desk.statement.chain.preceding_text.strip(" $\r\n")
    )


def _is_unreadable_in(desk: Desk, *equations: Relation) -> bool:
    found = (desk.comparer.written_out(Link(*_as_link(e)), Policy(solved=False)) for e in equations)
    is_apart = summed_elsewhere([part for equation in equations for part in walk_tree(equation)])
    return bool(is_apart) or any(f is None or f[1].unknown or f[1].is_guess for f in found)


def _as_link(equation: Relation) -> tuple[Node, str, Node]:
    return unhatted(equation.operands[0]), "=", unhatted(equation.operands[1])
