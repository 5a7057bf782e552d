"""Going through a document's statements, and giving each claim its verdict."""

import re
from collections.abc import Iterator
from dataclasses import replace

from symstat.checker import cues
from symstat.checker.array_readings import judge_shapes
from symstat.checker.compare import ORDERS, Attempt, Link
from symstat.checker.context import Form, Policy
from symstat.checker.desk import Desk
from symstat.checker.diagnosis import false_link
from symstat.checker.diagnostics import GIVEN_DIAGNOSTIC, Diagnostic
from symstat.checker.equations import Equation
from symstat.checker.links import (
    against_model,
    confirmed,
    judge_conclusion,
    read_link,
    refuted,
    settle,
)
from symstat.checker.memory import look_ahead, note_sizes, record
from symstat.checker.moves import breaks_with_the_row_above, judge_move
from symstat.checker.names import (
    UNREAD,
    function_name,
    is_estimate,
    is_root,
    is_value_name,
    unhatted,
)
from symstat.checker.notation import as_definition
from symstat.errors import SymstatError
from symstat.syntax.build import make_relation
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ZERO,
    Apply,
    Deriv,
    IndexedReduction,
    Integral,
    Node,
    Relation,
    Sym,
    find_free_symbols,
    get_symbol,
    is_variable,
    list_symbols,
    walk_tree,
)
from symstat.verify.claims import Verdict

# A usual function name with a capital superscript other than T, before brackets: `M^X(t)`.
_LABELLED_CALL = re.compile(
    r"""(?<![A-Za-z]) [fgFGMP] (?: _ (?: \{[^{}]*\} | \\[A-Za-z]+ | \w ) )?
        \^ (?: [A-SU-Z] | \{ [A-SU-Z][^{}]* \} ) (?: _ (?: \{[^{}]*\} | \\[A-Za-z]+ | \w ) )? \(""",
    re.VERBOSE,
)


def judge_section(desk: Desk) -> Iterator[Diagnostic]:
    for position, statement in enumerate(desk.statements):
        desk.position, desk.context.block = position, statement.chain.block_index
        failure = _prepare_statement(desk)
        if set(statement.chain.ops) <= {"in", "to"}:
            continue
        for place in range(len(statement.chain.ops)):
            yield _located(desk, failure or _judge_in_isolation(desk, place), place)
        own = {s for side in statement.sides if side.tree for s in list_symbols(side.tree)}
        is_same_block = desk.statements[desk.position - 1].chain.block_index == desk.context.block
        desk.fresh = (desk.fresh if is_same_block else set()) | (own - desk.seen)
        desk.seen |= own
        if not set(statement.chain.ops) <= set(ORDERS):
            desk.previous = desk.position


def _prepare_statement(desk: Desk) -> Diagnostic | None:
    """Record the context of the current statement. Return its claims' finding if that fails."""
    try:
        look_ahead(desk)
        note_sizes(desk)
    except Exception as error:
        return _describe_failure(error)
    return None


def _judge_in_isolation(desk: Desk, link_index: int) -> Diagnostic:
    """Judge one claim. An exception makes that claim `unchecked`, and affects no other."""
    try:
        return _judge(desk, link_index)
    except Exception as error:
        return _describe_failure(error)


def _describe_failure(error: Exception) -> Diagnostic:
    if isinstance(error, SymstatError):
        return Diagnostic("unchecked", f"symstat cannot decide this. {error.message}")
    return Diagnostic("unchecked", f"symstat failed on this claim, which is a bug: {error!r}")


def _located(desk: Desk, finding: Diagnostic, place: int) -> Diagnostic:
    left, right = desk.statement.sides[place : place + 2]
    op = desk.statement.chain.ops[place]
    tokens = right.tokens or left.tokens or next(s.tokens for s in desk.statement.sides if s.tokens)
    start = left.tokens[0].start if finding.start < 0 and left.tokens else tokens[0].start
    if finding.verdict == "wrong" and desk.statement.chain.is_truncated:
        finding = Diagnostic(
            "unchecked", "A word or a number next to it may be part of the formula."
        )
    if finding.verdict == "wrong" and cues.DENIES.search(desk.recent_words()):
        finding = Diagnostic("unchecked", "It is false, and the text seems to say so.")
    if finding.verdict == "wrong" and _LABELLED_CALL.search(f"{left.text} {right.text}"):
        finding = Diagnostic("unchecked", "A superscript before brackets may label a function.")
    tree = make_relation(left.tree, op, right.tree) if left.tree and right.tree else None
    tree = None if tree and any(s.base.startswith(UNREAD) for s in list_symbols(tree)) else tree
    return replace(
        finding, start=start, end=tokens[-1].end, tree=tree, text=f"{left.text} {op} {right.text}"
    )


def _judge(desk: Desk, place: int) -> Diagnostic:
    statement, op = desk.statement, desk.statement.chain.ops[place]
    left, right = statement.sides[place : place + 2]
    if op in ("in", "to"):
        return Diagnostic("unchecked", "symstat does not check a membership or a limit in arrows.")
    if op == "~":
        return judge_conclusion(desk, left, right, place)
    if left.tree is None or right.tree is None:
        return _unreadable(desk, place)
    if op in ORDERS and "=" not in statement.chain.ops:
        return _condition(desk, place)
    link = read_link(desk, left.tree, op, right.tree)
    if isinstance(link, Diagnostic):
        finding = link
    else:
        finding = _first(desk, link) if place == 0 else _later(desk, link, place)
    record(desk, place, finding)
    return finding


def _unreadable(desk: Desk, place: int) -> Diagnostic:
    sides, ops = desk.statement.sides, desk.statement.chain.ops
    right = sides[place + 1].tree
    if right is not None and set(ops[: place + 1]) == {"="}:
        for earlier in filter(None, (side.tree for side in reversed(sides[:place]))):
            attempt = desk.comparer.confirm(Link(earlier, "=", right))
            if attempt and attempt.verdict is Verdict.HOLDS:
                return Diagnostic("correct", "It agrees with an earlier line of its chain.")
        record(desk, place, GIVEN_DIAGNOSTIC)
    trouble = sides[place + 1].trouble or sides[place].trouble
    return Diagnostic("unchecked", f"symstat cannot read this. {trouble}")


def _condition(desk: Desk, place: int) -> Diagnostic:
    """An inequality on its own is an assumption, unless it happens to be always true."""
    statement = desk.statement
    relation = statement.relation
    if relation is None or not set(relation.ops) <= set(ORDERS):
        return GIVEN_DIAGNOSTIC
    left, op, right = list(relation.iterate_links())[place]
    is_range = any(map(is_variable, (left, right))) or statement.chain.is_condition
    if not is_range:
        attempt = desk.comparer.confirm(Link(left, op, right, (), tuple(statement.conditions)))
        if attempt and attempt.verdict is Verdict.HOLDS and not attempt.meanings.unknown:
            return Diagnostic("correct", "It holds wherever symstat tried it.")
        if (
            attempt
            and not any(attempt.symbols())
            and not desk.comparer.doubt(Link(left, op, right), attempt)
        ):
            return false_link(Link(left, op, right), attempt, desk.comparer)
    if not any(
        isinstance(part, Apply | IndexedReduction | Deriv | Integral)
        for part in walk_tree(relation)
    ):
        desk.context.conditions[frozenset(find_free_symbols(relation))] = relation
    return (
        GIVEN_DIAGNOSTIC
        if is_range or cues.SUPPOSES.search(desk.recent_words())
        else Diagnostic("unchecked", "symstat cannot tell whether this is assumed or claimed.")
    )


def _later(desk: Desk, link: Link, place: int) -> Diagnostic:
    sides, ops = desk.statement.sides, desk.statement.chain.ops
    head = sides[0].tree
    attempt = settle(desk, link)
    if attempt and attempt.verdict is Verdict.HOLDS:
        return confirmed(desk, attempt)
    if (
        place == 1
        and head
        and is_variable(head)
        and ops[0] == "="
        and isinstance(link.left, Apply)
        and desk.has_no_meaning(link.left)
    ):
        return _first(desk, replace(link, left=head))  # `Y = g(X) = X + c` says `Y = X + c`
    if attempt and attempt.ground.signed:
        return refuted(desk, link, attempt)
    earlier = [side.tree for side in sides[:place] if side.tree]
    if link.op == "=" and set(ops[:place]) == {"="}:
        for tree in reversed(earlier[-4:]):
            other = (
                None
                if is_value_name(tree) or function_name(tree)
                else desk.comparer.confirm(replace(link, left=tree))
            )
            if other and other.verdict is Verdict.HOLDS:
                return Diagnostic("correct", "It agrees with an earlier line of its chain.")
    if link.op == "=":
        equation = make_relation(link.left, "=", link.right)
        source = (
            desk.table.source_of(equation, either_way=False)
            if attempt and not attempt.meanings.unknown and not _is_about_the_truth(desk, link)
            else None
        )
        name = function_name(head) if head else None
        if ZERO in (link.left, link.right) and (
            source or (name and name.by) or cues.AT_ZERO.search(desk.recent_words())
        ):
            desk.table.add(Equation(equation, desk.position), is_new=not source)
            return (
                Diagnostic("correct", "It follows from the equations so far.")
                if source and link.left == ZERO
                else GIVEN_DIAGNOSTIC
            )
        if source:
            return Diagnostic("correct", "It follows from the equations so far.")
        if link.right == ZERO and attempt and any(attempt.symbols()):
            desk.table.add(Equation(equation, desk.position), is_new=True)
            return Diagnostic(
                "unchecked", "symstat cannot tell whether this is set to zero or claimed to be."
            )
    if desk.has_no_meaning(link.left) or desk.has_no_meaning(link.right):
        return GIVEN_DIAGNOSTIC
    return refuted(
        desk,
        link,
        attempt,
        [t for t in earlier if not is_variable(t) or desk.has_no_meaning(t) is False],
    )


def _is_about_the_truth(desk: Desk, link: Link) -> bool:
    """In `hat(beta) = ... = beta + ...`, beta is not the root that the equations so far fix."""
    head = desk.statement.sides[0].tree
    if not (isinstance(head, Sym) and is_estimate(head) and desk.comparer.has_arrays(link)):
        return False
    return unhatted(head) in find_free_symbols(link.right)


def _first(desk: Desk, link: Link) -> Diagnostic:
    """A chain's first link may be an identity, a definition, or a move from an equation."""
    if (
        len(desk.statement.sides) > 2
        and isinstance(link.right, Apply)
        and desk.has_no_meaning(link.right)
    ):
        return GIVEN_DIAGNOSTIC
    name, value = as_definition(link.left, link.right)
    is_new = (
        name != link.left
        and get_symbol(name).name not in desk.table.unknowns
        and get_symbol(name).sub
    )
    if (
        link.op == "="
        and is_new
        and desk.has_no_meaning(name)
        and get_symbol(name) not in find_free_symbols(value)
    ):
        desk.context.remember(name, Form(value))
        return GIVEN_DIAGNOSTIC
    attempt, is_blank = settle(desk, link), desk.has_no_meaning(link.left)
    is_equation = (link.op == "=" and function_name(link.left) is None) or link.right == ZERO
    equation = Equation(make_relation(link.left, "=", link.right), desk.position)
    if attempt and attempt.verdict is Verdict.HOLDS and not (is_blank and attempt.policy.ahead):
        if is_equation and not attempt.is_pure and link.op == "=":
            if slip := breaks_with_the_row_above(desk, equation, link):
                return slip
            desk.table.add(equation)
        return confirmed(desk, attempt)
    if attempt and attempt.ground.signed:
        return refuted(desk, link, attempt)
    if is_blank and is_variable(link.left) and is_estimate(get_symbol(link.left)):
        arrays = desk.context.arrays
        misfit = judge_shapes((link.left, link.right), arrays) if arrays else None
        if misfit and misfit.verdict == "wrong":
            return misfit
        if not is_root(link.left, link.right):
            return GIVEN_DIAGNOSTIC
    if is_equation and link.op == "=" and (moved := judge_move(desk, equation, link)):
        return replace(moved, start=-1)
    if is_blank:
        if is_equation and link.op == "=" and find_free_symbols(link.right):
            desk.table.add(
                replace(equation, is_set_up=False),
                is_new=get_symbol(unhatted(link.left)) in desk.seen
                if is_variable(link.left)
                else False,
            )
        return GIVEN_DIAGNOSTIC
    if link.op == "=" and ZERO in (link.left, link.right) and attempt and any(attempt.symbols()):
        desk.table.add(replace(equation, is_set_up=function_name(link.left) is None), is_new=True)
        return GIVEN_DIAGNOSTIC
    if link.op == "=" and desk.has_no_meaning(link.right) and not is_variable(link.right):
        return GIVEN_DIAGNOSTIC
    if (
        link.op != "="
        or function_name(link.left)
        or any(isinstance(p, Apply | Deriv | Integral) for p in walk_tree(link.left))
    ):
        return _restated(desk, link, attempt)
    finding = (
        _restated(desk, link, attempt)
        if is_variable(link.left)
        else _identity(desk, link, attempt, equation)
    )
    desk.table.add(
        replace(equation, is_set_up=finding.verdict != "wrong"), is_new=finding.verdict != "wrong"
    )
    return finding


def _identity(desk: Desk, link: Link, attempt: Attempt | None, equation: Equation) -> Diagnostic:
    """Two formulas that differ: a false identity, or an equation to be solved."""
    if attempt and any(attempt.symbols()):
        following = desk.statements[desk.position + 1 : desk.position + 2]
        after = following[0].relation if following else None
        carried_on = (
            after is not None
            and after.ops[0] == "="
            and desk.table.follows(
                [equation.relation], make_relation(after.operands[0], "=", after.operands[1])
            ).verdict
            is Verdict.HOLDS
        )
        has_hat = any(map(is_estimate, list_symbols(equation.relation)))
        if (
            carried_on
            or has_hat
            or desk.statement.chain.is_condition
            or cues.SUPPOSES.search(cues.DECLARES.sub("", desk.recent_words()))
        ):
            return GIVEN_DIAGNOSTIC
        old, new = attempt.symbols()
        later = (
            s for side in desk.statement.sides[1:] if side.tree for s in list_symbols(side.tree)
        )
        strangers = {s.name for s in list_symbols(link.left)} - {
            s.name for s in (*desk.seen, *later)
        }
        if strangers & (old - new) or (old != new and len(desk.statement.sides) == 2):
            return Diagnostic(
                "unchecked", "It is no identity, and may be an equation or a definition."
            )
    return refuted(desk, link, attempt)


def _restated(desk: Desk, link: Link, attempt: Attempt | None) -> Diagnostic:
    """A name that had a meaning is given another."""
    finding_name = function_name(link.left)
    if attempt is None or attempt.verdict is not Verdict.FAILS or attempt.meanings.unknown:
        return refuted(desk, link, attempt)
    used = attempt.meanings.used
    is_named = is_value_name(link.left) and not (
        finding_name and (finding_name.by or not finding_name.is_general)
    )
    if used and any(form.from_model for form in used):
        return against_model(desk, link, attempt, finding_name)
    if is_named and used:
        if len(set(map(frozenset, attempt.symbols()))) > 1:
            # A root put back into the equation that it solves goes round in a circle.
            rootless = desk.comparer.attempt(link, Policy(solved=False), attempt.ground)
            attempt = rootless if rootless and rootless.verdict is Verdict.FAILS else attempt
        old, new = attempt.symbols()
        if (link.op == "=" and old != new) or _may_redefine(desk, link.left):
            return Diagnostic(
                "unchecked" if new else "given",
                f"{to_text(link.left)} had another meaning, and may have been given a new one.",
            )
    return refuted(desk, link, attempt)


def _may_redefine(desk: Desk, name: Node) -> bool:
    """Unless something is plugged in, or a line just above had the same left side and no word
    between suggests a change."""
    words = desk.statement.chain.preceding_text
    if cues.PLUGS_IN.search(words[-150:]) and desk.statement.chain.kind == "display":
        return False
    is_number = not any(find_free_symbols(side.tree or ZERO) for side in desk.statement.sides[1:])
    for place in reversed(range(max(0, desk.position - 3), desk.position)):
        if (earlier := desk.statements[place]).sides[0].tree == name:
            is_piece = _ranges(desk, place) and _ranges(desk, desk.position) - _ranges(desk, place)
            is_apart = is_number and place < desk.position - 1
            if is_piece or is_apart or cues.LABELS.fullmatch(words):
                return True
            is_mention = "inline" in (earlier.chain.kind, desk.statement.chain.kind)
            is_mention = is_mention and not cues.CONCLUDES.search(words[-40:])
            return bool(
                is_mention or cues.REDEFINES.search(words[-200:]) or desk.statement.conditions
            )
        words = f"{earlier.chain.preceding_text} {words}"
    return True


def _ranges(desk: Desk, place: int) -> set[Node]:
    """The inequalities in a statement, or just after it on its line."""
    own, *after = desk.statements[place : place + 2]
    trees = [
        own.relation,
        *(s.relation for s in after if s.chain.block_index == own.chain.block_index),
    ]
    parts = (part for tree in filter(None, trees) for part in walk_tree(tree))
    return {p for p in parts if isinstance(p, Relation) and set(p.ops) <= set(ORDERS)}
