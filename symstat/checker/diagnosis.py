"""From a claim that fails to a finding: a plain counterexample, and the likely slip."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from symstat.checker.arrays import Arrays
from symstat.checker.compare import Attempt, Comparer, Link, claim_of
from symstat.checker.context import Policy
from symstat.checker.diagnostics import Counterexample, Diagnostic, Value
from symstat.checker.equations import Table
from symstat.checker.hints import Repair, differing_term, repair
from symstat.checker.points import Ground
from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST, Number, get_multiprecision
from symstat.numeric.sampling import Numbers
from symstat.syntax.build import make_relation
from symstat.syntax.tree import (
    IndexedReduction,
    Integral,
    Node,
    Relation,
    Sym,
    find_free_symbols,
    get_symbol,
    walk_tree,
)
from symstat.verify.claims import UP_TO_A_CONSTANT, Verdict

_DIFFERENCES = {
    "propto": "The ratio of the two sides depends on the parameter.",
    UP_TO_A_CONSTANT: "The difference of the two sides depends on the parameter.",
    "=": "The two sides differ.",
    "approx": "The two sides differ by more than rounding.",
}


def false_link(link: Link, failed: Attempt, comparer: Comparer) -> Diagnostic:
    friendly = replace(failed, ground=replace(failed.ground, style="friendly"))
    outcomes = islice(friendly.verifier().iterate_outcomes(claim_of(failed.link)), 12)
    point = next((numbers for numbers, outcome in outcomes if outcome is False), failed.point)
    example = _example(replace(failed.link, variables=link.variables), failed.ground, point or {})
    if example is None:
        return Diagnostic(
            "unchecked", "It seems false, but symstat found no counterexample to show."
        )

    def is_right(candidate: Node) -> bool:
        found = comparer.written_out(replace(link, right=candidate), failed.policy)
        if found is None or not _agrees(found[0], failed.ground, failed.point or {}):
            return False
        return comparer.decide(*found, failed.ground).verdict is Verdict.HOLDS

    is_slow = any(isinstance(part, Integral) for part in walk_tree(failed.link.right))
    source = make_relation(link.left, "=", failed.link.left)  # with the letters that its names hide
    before = link.left if link.op == "propto" else source
    fix = (
        None
        if is_slow
        else _find_repair(link.right, before, is_right, link.op, failed.ground.arrays)
    )
    reason = _DIFFERENCES.get(link.op, "The inequality goes the other way.")
    return _finding(reason, example, fix, differing_term(link.left, link.right))


def false_move(old: Relation, new: Relation, point: Numbers, table: Table) -> Diagnostic:
    readings = (Policy(symbols=False, solved=False), Policy(solved=False))
    ground = Ground(arrays=table.comparer.context.arrays)
    examples = (
        _example(Link(written[0].operands[0], "=", written[0].operands[1]), ground, at)
        for at in filter(None, (table.counterexample(old, new), point))
        for policy in readings
        if (written := table.written_out([new], policy))
    )
    example = next(filter(None, examples), None)
    if example is None:
        return Diagnostic(
            "unchecked", "It seems not to follow, but symstat found no counterexample."
        )

    def is_right(candidate: Node) -> bool:
        if not isinstance(candidate, Relation):  # an edit may wrap the whole equation
            return False
        for policy in readings:
            written = table.written_out([candidate], policy)
            if written and _agrees(
                Link(written[0].operands[0], "=", written[0].operands[1]), ground, point
            ):
                return table.follows([old], candidate).verdict is Verdict.HOLDS
        return False

    fix = _find_repair(new, old, is_right, "=", ground.arrays)
    return _finding("These values solve the equation before, but not this one.", example, fix, None)


def _find_repair(
    wrong: Node, before: Node, is_right: Callable[[Node], bool], op: str, arrays: Arrays | None
) -> Repair | None:
    """Search for a repair of `wrong`. A failure of the search loses the hint, not the verdict."""
    try:
        return repair(wrong, before, is_right, op, arrays)
    except Exception:
        return None


def _finding(
    reason: str, example: Counterexample, fix: Repair | None, term: Node | None
) -> Diagnostic:
    if fix is None:
        return Diagnostic("wrong", reason, example, term=term)
    return Diagnostic("wrong", reason, example, fix.hint, fix.term, fix.tree)


def _agrees(link: Link, ground: Ground, numbers: Numbers) -> bool:
    """A quick look, at the one point where the line as written is known to fail."""
    evaluator = ground.evaluator(FAST)
    evaluator.evaluation_budget = 5000
    if link.op != "=" or any(isinstance(part, Integral) for part in walk_tree(link.left)):
        return True
    try:
        left, right = (
            evaluator.compile_tree(side)(dict(numbers)) for side in (link.left, link.right)
        )
        least = 0 if ground.arrays and left and right else 1e-4  # their densities are tiny
        return bool(abs(left - right) <= 2e-2 * max(abs(left), abs(right), least))
    except EVALUATION_ERRORS:
        return False


def _example(link: Link, ground: Ground, numbers: Numbers) -> Counterexample | None:
    left, right, variables = link.left, link.right, link.variables
    evaluator = ground.evaluator(get_multiprecision())
    evaluator.evaluation_budget = 100_000

    def at(numbers: Numbers) -> Counterexample | None:
        with suppress(*EVALUATION_ERRORS):
            point = evaluator.make_point(numbers)
            a, b = (_floats(evaluator.compile_tree(side)(point)) for side in (left, right))
            return Counterexample(dict(_shown(make_relation(left, "=", right), numbers)), a, b)
        return None

    first = at(numbers)
    if first is None or not variables:
        return first
    names = [get_symbol(variable).name for variable in variables]
    second = at(numbers | {name: numbers[name] / 2 for name in names})
    if second is None:
        return first
    moved = {name: value for name, value in second.values.items() if name in names}
    return replace(first, second_point=replace(second, values=moved))


def _shown(claim: Node, numbers: Numbers) -> Iterator[tuple[str, Value]]:
    """The symbols that a claim holds, with each column cut to the length that its sums use."""
    ends = (part.upper for part in walk_tree(claim) if isinstance(part, IndexedReduction))
    lengths = [
        int(numbers[end.name]) for end in ends if isinstance(end, Sym) and end.name in numbers
    ]
    for symbol in sorted(
        find_free_symbols(claim), key=lambda s: (s.name not in ("n", "m", "N"), s.name)
    ):
        column = numbers.get(f"{symbol.base}[{symbol.sub}]")
        if column is not None and lengths:
            yield symbol.base, [_floats(value) for value in column[: max(lengths)]]
        elif symbol.name in numbers:
            yield symbol.name, _floats(numbers[symbol.name])


def _floats(value: Number) -> Value:
    return value.tolist() if hasattr(value, "entries") else float(value)
