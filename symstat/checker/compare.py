"""Judging one link under every reasonable reading of what its notation leaves open."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, islice

from symstat.checker.array_readings import other_readings, special_among
from symstat.checker.context import Context, Policy
from symstat.checker.meanings import Meanings, TooLarge
from symstat.checker.points import INDICES, Ground
from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST
from symstat.numeric.definitions import Definitions
from symstat.numeric.sampling import Numbers
from symstat.syntax.build import make_call, make_relation, make_sum
from symstat.syntax.printer import to_unicode
from symstat.syntax.tree import (
    INFINITY,
    ONE,
    ZERO,
    Add,
    Call,
    Deriv,
    Div,
    IndexedReduction,
    Integral,
    LimitNode,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    find_free_symbols,
    get_symbol,
    is_indicator,
    list_symbols,
    map_children,
    substitute_variables,
    walk_tree,
)
from symstat.verify.claims import UP_TO_A_CONSTANT, Claim, Verdict
from symstat.verify.verifier import Verifier

FUEL = 40_000  # evaluations at one point
ORDERS = ("<", "<=", ">", ">=", "!=")
_USUALLY_POSITIVE = ("sigma", "tau", "lambda", "s", "n", "N", "m", "nu", "±")
_OF_ARRAYS = {
    "symmetric": "It holds only for symmetric matrices; say which are.",
    "commuting": "It holds if some of its capitals are numbers; say which are matrices.",
}
_POLICIES = (
    Policy(symbols=False),
    Policy(),
    Policy(ahead=True),
    Policy(direct=False),
    *(Policy(age=age, ahead=True) for age in (1, 2, 3, 99)),
    Policy(age=99, direct=False),
    Policy(law="stated"),
    Policy(law="arbitrary"),
    *(Policy(support=(low, high), ahead=True) for low, high in (("0", "inf"), ("0", "1"))),
)


@dataclass(frozen=True)
class Link:
    left: Node
    op: str
    right: Node
    variables: tuple[Node, ...] = ()  # that a proportionality or a `+ C` refers to
    conditions: tuple[Relation, ...] = ()


@dataclass(frozen=True)
class Attempt:
    """A link under one reading."""

    link: Link  # with its names written out
    policy: Policy
    ground: Ground
    meanings: Meanings
    verdict: Verdict
    point: Numbers | None = None

    def verifier(self) -> Verifier:
        return _verifier(self.link, self.ground)

    @property
    def is_pure(self) -> bool:
        """Whether it is algebra alone, with no definition of a symbol behind it."""
        return all(form.name is not None for form in self.meanings.used)

    def depends_on(self, name: str) -> bool:
        """Whether the right side changes with one of its letters, where the link failed."""
        numbers, value = self.point or {}, self.ground.evaluator(FAST).compile_tree
        own = {key: v for key, v in numbers.items() if key.partition("[")[0] == name}
        entries = (e for v in own.values() for e in (v if isinstance(v, list) else [v]))
        if not own or not all(isinstance(entry, float | int) for entry in entries):
            return True
        moved = {
            k: [e * 0.9 for e in v] if isinstance(v, list) else v * 0.9 for k, v in own.items()
        }
        try:
            before, after = (value(self.link.right)(numbers | change) for change in ({}, moved))
        except EVALUATION_ERRORS:
            return True
        return bool(abs(before - after) > 1e-6 * abs(before))

    def symbols(self) -> tuple[set[str], set[str]]:
        """The letters of each side, but for those that are the sizes of its matrices."""
        arrays, claim = self.ground.arrays, make_relation(self.link.left, "=", self.link.right)
        sizes = arrays.sizes_in(claim) if arrays else set()
        left, right = (
            {s.base if s.sub in INDICES else s.name for s in find_free_symbols(side)} - sizes
            for side in (self.link.left, self.link.right)
        )
        return left, right


def _verifier(link: Link, ground: Ground) -> Verifier:
    sampler = ground.sampler([make_relation(link.left, "=", link.right), *link.variables])
    return Verifier(sampler, Definitions(), link.variables, evaluation_budget=FUEL)


def claim_of(link: Link) -> Claim:
    """A rounded decimal is right to the digits shown, so each adds its share of slack."""
    decimals = [
        p
        for p in walk_tree(link.right)
        if _is_rounded(p, link.op) and p not in set(walk_tree(link.left))
    ]
    if link.op not in ("=", "approx") or not decimals:
        return Claim(make_relation(link.left, "=" if link.op == "approx" else link.op, link.right))
    shifts = (make_sum([_shifted(link.right, decimal), Neg(link.right)]) for decimal in decimals)
    slack = make_sum(make_call("abs", shift) for shift in shifts)
    return Claim(make_relation(make_call("abs", Add((link.left, Neg(link.right)))), "<=", slack))


def has_rounding(link: Link) -> bool:
    return any(_is_rounded(part, link.op) for part in walk_tree(link.right))


def holds_at(link: Link, numbers: Numbers) -> bool:
    claim = replace(claim_of(link), point=numbers)
    return _verifier(link, Ground()).decide_claim(claim).verdict is Verdict.HOLDS


def _is_rounded(node: Node, op: str) -> bool:
    return isinstance(node, Num) and (op == "approx" or not node.text.isdigit())


def _shifted(tree: Node, decimal: Node) -> Node:
    if tree is decimal and isinstance(tree, Num):
        value = Decimal(tree.text)
        last = int((value.normalize() if tree.text.isdigit() else value).as_tuple().exponent)
        return Num(f"{value + Decimal(5).scaleb(last - 1):f}")
    return map_children(tree, lambda child: _shifted(child, decimal))


class Comparer:
    def __init__(self, context: Context, positive: frozenset[str], doubts_signs: bool) -> None:
        """`positive` holds the letters that the document treats as positive."""
        self.context, self.positive, self.doubts_signs = context, positive, doubts_signs

    def ground(self, link: Link, with_text: bool) -> Ground:
        premises = self.context.premises
        stated = self.context.conditions.values() if with_text else ()
        conditions = (*premises.conditions, *link.conditions, *stated)
        return Ground(conditions, frozenset(premises.integers), arrays=self.context.arrays)

    def written_out(self, link: Link, policy: Policy) -> tuple[Link, Meanings] | None:
        meanings = Meanings(self.context, policy, frozenset(map(get_symbol, link.variables)))
        try:
            left, right = meanings.of(link.left), meanings.of(link.right)
        except TooLarge:
            return None
        loose = {form.loose for form in meanings.used} - {""}
        meanings.is_guess |= bool(loose) and link.op not in ("propto", UP_TO_A_CONSTANT)
        return replace(link, left=left, right=right), meanings

    def attempt(self, link: Link, policy: Policy, ground: Ground) -> Attempt | None:
        found = self.written_out(link, policy)
        return found and self.decide(*found, ground)

    def has_arrays(self, link: Link) -> bool:
        arrays = self.context.arrays
        return arrays is not None and arrays.occur_in([link.left, link.right])

    def decide(self, link: Link, meanings: Meanings, ground: Ground) -> Attempt:
        if not self.has_arrays(link):
            return self._decide(link, meanings, ground)
        readings = [((link.left, link.right), ground)]
        readings += other_readings(*readings[0])
        attempts = []
        for (left, right), own in readings:
            attempts.append(self._decide(replace(link, left=left, right=right), meanings, own))
            if attempts[-1].verdict is Verdict.HOLDS:
                return attempts[-1]
        return next((one for one in attempts if one.verdict is Verdict.FAILS), attempts[0])

    def _decide(self, link: Link, meanings: Meanings, ground: Ground) -> Attempt:
        if integrands := _integrands(link):
            attempt = self._decide(integrands, meanings, ground)
            if attempt.verdict is Verdict.HOLDS:
                return replace(attempt, link=link)
        if link.op == "propto":
            left, right = (_unnormalised(side, link.variables) for side in (link.left, link.right))
            link = replace(link, left=left, right=right)
        parts = [*walk_tree(link.left), *walk_tree(link.right)]
        integrates = any(isinstance(part, Integral) for part in parts)
        if integrates and meanings.unknown and self.has_arrays(link):
            return Attempt(link, meanings.policy, ground, meanings, Verdict.UNDECIDED)
        points = 3 if integrates else 4
        if link.op in ORDERS:
            points = 16
        if not (find_free_symbols(link.left) or find_free_symbols(link.right)):
            points = 1
        verifier, claim = _verifier(link, ground), claim_of(link)
        verdict, point = verifier.decide_claim(claim, points)
        if verdict is not Verdict.FAILS and any(map(is_indicator, parts)):
            # Most points are outside the support, and the sides must agree both there and inside.
            outcomes = list(islice(verifier.iterate_outcomes(claim), 6 if integrates else 60))
            point = next((numbers for numbers, outcome in outcomes if outcome is False), None)
            agreed = sum(outcome is True for _, outcome in outcomes) > 2
            verdict = Verdict.FAILS if point else Verdict.HOLDS if agreed else Verdict.UNDECIDED
        return Attempt(link, meanings.policy, ground, meanings, verdict, point)

    def confirm(self, link: Link, policies: Sequence[Policy] = _POLICIES) -> Attempt | None:
        """A reading under which the link holds, or else the fullest one."""
        seen: dict[Link, Attempt] = {}
        plain, narrowed = self.ground(link, False), self.ground(link, True)
        fullest = None
        for policy in policies:
            if (found := self.written_out(link, policy)) is None:
                continue
            written, meanings = found
            if written not in seen:
                attempt = self.decide(written, meanings, plain)
                if attempt.verdict is not Verdict.HOLDS and _narrows(narrowed, plain, written):
                    again = self.decide(written, meanings, narrowed)
                    attempt = attempt if again.verdict is Verdict.UNDECIDED else again
                seen[written] = attempt
            if seen[written].verdict is Verdict.HOLDS:
                return seen[written]
            if fullest is None or policy == Policy():
                fullest = replace(seen[written], policy=policy, meanings=meanings)
        return fullest

    def against_signs(self, attempt: Attempt) -> Attempt:
        """Symbols are real, so `sqrt(mu^2) = mu` is false though it holds for positive values."""
        link = attempt.link
        parts = [*walk_tree(link.left), *walk_tree(link.right)]
        has_roots = any(
            _is_root(part) or (isinstance(part, Call) and part.name == "abs") for part in parts
        )
        if (
            link.op != "="
            or not has_roots
            or self.has_arrays(link)
            or any(isinstance(p, Integral | LimitNode | Deriv) for p in parts)
        ):
            return attempt
        left, right = attempt.symbols()
        letters = {name for name in left | right if name.split("_")[0] not in _USUALLY_POSITIVE}
        if not attempt.is_pure or not (signed := frozenset(letters - self.positive)):
            return attempt
        ground = replace(self.ground(link, True), signed=signed)
        verdict, point = _verifier(link, ground).decide_claim(claim_of(link), 6)
        if verdict is not Verdict.FAILS or self.doubts_signs:
            return attempt
        return replace(attempt, ground=ground, verdict=verdict, point=point)

    def doubt(self, link: Link, failed: Attempt) -> str:
        """Why a failure is no proof of a slip; empty if it is one."""
        if failed.verdict is not Verdict.FAILS:
            return "It has no value that symstat can compute."
        if failed.meanings.unknown:
            return f"{failed.meanings.unknown[0]} has no meaning that symstat knows."
        if failed.meanings.is_guess:
            return "It rests on limits or a constant that the text does not state."
        written, arrays = failed.link, self.context.arrays
        if arrays and (why := special_among([written.left, written.right], arrays)):
            return why
        parts = [*walk_tree(written.left), *walk_tree(written.right)]
        if entry := summed_elsewhere(parts):
            return f"symstat cannot tell how {to_unicode(entry)} is tied to the terms of a sum."
        gated = [any(map(is_indicator, walk_tree(side))) for side in (written.left, written.right)]
        if any(gated) and not all(gated):
            return "One side holds an indicator, which the other may leave understood."
        if not any(gated) and (link.op in ORDERS or any(map(_depends_on_range, parts))):
            outcomes = islice(
                failed.verifier().iterate_outcomes(claim_of(written)),
                16 if link.op in ORDERS else 8,
            )
            if any(outcome for _, outcome in outcomes):
                return "It holds for some values of its symbols only; state their ranges."
        return next(
            (
                why
                for why, rescue in self._rescues(link, failed)
                if rescue and rescue.verdict is Verdict.HOLDS
            ),
            "",
        )

    def _rescues(self, link: Link, failed: Attempt) -> Iterator[tuple[str, Attempt | None]]:
        ground, written = failed.ground, failed.link
        if len(set(map(frozenset, failed.symbols()))) > 1:
            stale = self.attempt(link, Policy(stale=True), ground)
            yield "It holds only for the special values given earlier.", stale
        other = Policy(other_convention=True, ahead=True)
        yield (
            "It holds if the distribution has its other parameterisation.",
            self.attempt(link, other, ground),
        )
        if any(
            isinstance(part, IndexedReduction)
            for part in (*walk_tree(written.left), *walk_tree(written.right))
        ):
            for style, why in (
                ("binary", "the data are 0 or 1"),
                ("unit", "the terms add up to 1"),
            ):
                yield (
                    f"It holds only if {why}.",
                    self.decide(written, failed.meanings, replace(ground, style=style)),
                )
        for style, why in _OF_ARRAYS.items() if self.has_arrays(written) else ():
            yield why, self.decide(written, failed.meanings, replace(ground, style=style))
        complement: dict[Node, Node] = {Sym("q"): Add((ONE, Neg(Sym("p"))))}
        left, right = (
            substitute_variables(side, complement) for side in (written.left, written.right)
        )
        if (left, right) != (written.left, written.right):
            yield (
                "It holds only if q = 1 - p.",
                self.decide(replace(written, left=left, right=right), failed.meanings, ground),
            )


def _integrands(link: Link) -> Link | None:
    """Integrals over the same range agree if their integrands do, which is quicker to see."""
    left, right = link.left, link.right
    if link.op != "=" or not (isinstance(left, Integral) and isinstance(right, Integral)):
        return None
    is_alike = replace(left, body=right.body) == right and left.upper in (None, INFINITY)
    is_alike = is_alike and left.lower in (None, ZERO) and not link.conditions
    return replace(link, left=left.body, right=right.body) if is_alike else None


def _unnormalised(side: Node, variables: Sequence[Node]) -> Node:
    """Under `∝`, an integral that only divides is a constant, and a costly one."""
    if isinstance(side, Div) and isinstance(side.denominator, Integral):
        is_constant = find_free_symbols(side.denominator).isdisjoint(map(get_symbol, variables))
        return side.numerator if is_constant else side
    return side


def _narrows(narrowed: Ground, plain: Ground, link: Link) -> bool:
    own = find_free_symbols(link.left) | find_free_symbols(link.right)
    return any(own & find_free_symbols(c) for c in narrowed.conditions[len(plain.conditions) :])


def _is_root(node: Node) -> bool:
    return (isinstance(node, Call) and node.name == "sqrt") or (
        isinstance(node, Pow) and any(isinstance(p, Div) for p in walk_tree(node.exponent))
    )


def summed_elsewhere(parts: list[Node]) -> Node | None:
    """A symbol that belongs with a sum, but would be drawn apart from it: the variable of a
    derivative by `p_k`, the total n of some `n_k`, or a further term `x_{n+1}`."""

    def summed(own: Iterable[Node]) -> set[Sym]:
        return {
            s
            for p in own
            if isinstance(p, IndexedReduction)
            for s in list_symbols(p.body)
            if s.sub == p.index
        }

    slopes = (
        p.variable for p in parts if isinstance(p, Deriv) and p.variable in summed(walk_tree(p))
    )
    bases = {symbol.base for symbol in summed(parts)}
    kin = (p for p in parts if isinstance(p, Sym) and p.base in bases and not p.accent)
    return next(chain(slopes, (s for s in kin if s.name in ("n", "N") or "+" in s.sub)), None)


def _depends_on_range(node: Node) -> bool:
    """Whether a formula with this in it can be true on one range and false on another."""
    if isinstance(node, IndexedReduction):
        return node.op in ("max", "min") or node.upper == INFINITY
    is_corner = isinstance(node, Call) and node.name in ("abs", "max", "min")
    is_limit = isinstance(node, LimitNode) and INFINITY in walk_tree(node.value)
    return is_corner or is_limit or _is_root(node) or isinstance(node, Integral)
