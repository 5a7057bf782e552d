"""The equations on the table, and whether a new one follows from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from symstat.checker.compare import Comparer, Link
from symstat.checker.context import Policy
from symstat.checker.names import is_estimate, unhatted
from symstat.checker.points import FreeSampler, Ground
from symstat.numeric.sampling import Numbers
from symstat.syntax.build import make_relation
from symstat.syntax.tree import (
    ZERO,
    Deriv,
    Integral,
    Node,
    Relation,
    Sym,
    find_free_symbols,
    get_symbol,
    is_variable,
    list_symbols,
    map_children,
    walk_tree,
)
from symstat.verify.claims import Decision, Verdict
from symstat.verify.equations import decide_entailment, find_lost_root

REMEMBERED = 6  # earlier equations that a new one may follow from
_READINGS = (Policy(symbols=False, solved=False), Policy(solved=False))


@dataclass(frozen=True)
class Equation:
    relation: Relation
    position: int  # of its statement in the document
    is_set_up: bool = False  # stated out of the blue, so that the next may be its twin in a system
    is_wrong: bool = False


@dataclass
class Table:
    comparer: Comparer
    history: list[Equation] = field(default_factory=list)
    system: list[Relation] = field(
        default_factory=list
    )  # as many as were set up, each as it is now
    scores: dict[Node, Equation] = field(default_factory=dict)  # each first derivative, set to zero
    unknowns: set[str] = field(default_factory=set)
    ties: list[Relation] = field(default_factory=list)  # all that were set up, and define nothing

    def add(
        self, equation: Equation, replaces: Relation | None = None, is_new: bool = False
    ) -> None:
        self.history = [*self.history[-REMEMBERED:], equation]
        if is_new and not equation.is_wrong and not is_variable(equation.relation.operands[0]):
            self.ties.append(equation.relation)
        if replaces in self.system:
            self.system[self.system.index(replaces)] = equation.relation
        elif is_new:
            self.system = [*self.system[-3:], equation.relation]

    def add_score(self, variable: Node, slope: Node, position: int) -> None:
        self.scores[unhatted(variable)] = Equation(make_relation(slope, "=", ZERO), position)
        self.unknowns.add(get_symbol(unhatted(variable)).name)

    def source_of(self, new: Relation, either_way: bool = True) -> Sequence[Relation] | None:
        """The equations from which a new one follows, if any."""
        letters = self.letters(new)
        for premises in self._candidates(new):
            related = all(self.letters(premise) & letters for premise in premises[:1])
            if (
                related
                and self.follows(premises, new, either_way=either_way).verdict is Verdict.HOLDS
            ):
                return premises
        return None

    def _candidates(self, new: Relation) -> Iterator[Sequence[Relation]]:
        scores = [score.relation for score in self.scores.values()]
        singles = [*self.history, *self.scores.values()]
        singles.sort(key=lambda equation: -equation.position)
        yield from ([relation] for relation in dict.fromkeys(e.relation for e in singles))
        implicit = list(self._stationary(new))
        yield from ([relation] for relation in implicit)
        recent = [equation.relation for equation in self.history[-2:]]
        for several in dict.fromkeys(map(tuple, (self.system, scores, recent, implicit))):
            if len(several) > 1:
                yield several

    def _stationary(self, new: Relation) -> Iterator[Relation]:
        """Where nobody has written the derivative: "the likelihood is largest at ..."."""
        hats = {unhatted(symbol) for symbol in list_symbols(new) if is_estimate(symbol)}
        if self.scores or not hats:
            return
        for forms in list(self.comparer.context.functions.values())[-2:]:
            name = forms[-1].name
            if name and name.args and not name.by and hats & set(map(get_symbol, name.args)):
                own = [
                    arg for arg in name.args if get_symbol(arg) in find_free_symbols(forms[-1].tree)
                ]
                yield from (make_relation(Deriv(forms[-1].tree, arg), "=", ZERO) for arg in own)
                self.unknowns |= {get_symbol(arg).name for arg in own}

    def sampler(self, equations: Sequence[Relation], style: str = "") -> FreeSampler:
        return Ground(style=style, arrays=self.comparer.context.arrays).sampler(equations)

    def plain(self, node: Node) -> Node:
        """Without its hats and stars, but for a symbol such as `a^*` that has a definition."""
        if isinstance(node, Sym):
            is_defined = self.comparer.context.value_forms(node, Policy(solved=False))
            return node if is_defined else unhatted(node)
        return map_children(node, self.plain)

    def letters(self, equation: Relation) -> set[str]:
        written = self.written_out([equation], _READINGS[-1])
        own = find_free_symbols(written[0] if written else unhatted(equation))
        return {s.base if s.sub in ("i", "j") else s.name for s in own}

    def written_out(self, equations: Sequence[Relation], policy: Policy) -> list[Relation] | None:
        written = []
        for equation in equations:
            left, right = map(self.plain, equation.operands)
            found = self.comparer.written_out(Link(left, "=", right), policy)
            if found is None or any(
                isinstance(p, Integral)
                for p in walk_tree(make_relation(found[0].left, "=", found[0].right))
            ):
                return None
            written.append(make_relation(found[0].left, "=", found[0].right))
        return written

    def follows(
        self,
        premises: Sequence[Relation],
        new: Relation,
        readings: Sequence[Policy] = _READINGS,
        either_way: bool = True,
    ) -> Decision:
        """A move may drop a factor or pick a root, so either direction will do."""
        decision, seen = Decision(Verdict.UNDECIDED), []
        for policy in readings:
            written = self.written_out([*premises, new], policy)
            if written is None or written in seen:
                continue
            seen.append(written)
            *old, own = written
            if self._are_apart(old, own):
                continue
            hats = {get_symbol(unhatted(s)).name for s in list_symbols(new) if is_estimate(s)}
            names = sorted((hats or self.unknowns) & {s.name for s in find_free_symbols(own)})
            sampler = self.sampler(written)
            forward = decide_entailment(old, own, names, sampler, self._movable(old))
            if forward.verdict is Verdict.HOLDS:
                return forward
            backward = forward
            if either_way and len(old) == 1:
                backward = decide_entailment([own], old[0], names, sampler, self._movable([own]))
            if backward.verdict is Verdict.HOLDS:
                return backward
            # A new letter may be tied to the old by its definition, which only a later reading has.
            is_closed = find_free_symbols(own) <= {
                s for equation in old for s in find_free_symbols(equation)
            }
            if forward.verdict is Verdict.FAILS and (is_closed or policy == readings[-1]):
                decision = forward
        return decision

    def _movable(self, premises: Sequence[Relation]) -> list[str] | None:
        """Matrices have many entries, so where premises give symbols their values, only those."""
        arrays, lefts = self.comparer.context.arrays, [p.operands[0] for p in premises]
        if arrays is None or not arrays.occur_in(premises) or not all(map(is_variable, lefts)):
            return None
        return [get_symbol(left).name for left in lefts]

    def _are_apart(self, old: Sequence[Relation], new: Relation) -> bool:
        """An equation that only gives a symbol its value says nothing of the other symbols. Among
        matrices, solving is costly enough that this is worth seeing first."""

        def defines(equation: Relation, others: Sequence[Relation]) -> bool:
            name, value = equation.operands
            rest = {symbol for tree in (value, *others) for symbol in find_free_symbols(tree)}
            return is_variable(name) and get_symbol(name) not in rest

        arrays = self.comparer.context.arrays
        if arrays is None or not arrays.occur_in([*old, new]):
            return False
        others = ([new, *old[:k], *old[k + 1 :]] for k in range(len(old)))
        return defines(new, old) or any(map(defines, old, others, strict=False))

    def counterexample(self, old: Relation, new: Relation) -> Numbers | None:
        """A root of the old equation that is no root of the new, in plain numbers if possible."""
        written = self.written_out([old, new], _READINGS[0])
        if written is None:
            return None
        own = sorted(symbol.name for symbol in find_free_symbols(written[1]))
        hats = [get_symbol(unhatted(s)).name for s in list_symbols(new) if is_estimate(s)]
        left = [get_symbol(new.operands[0]).name] if is_variable(new.operands[0]) else []
        unknown = next(
            (name for name in (*hats, *sorted(self.unknowns), *left, *own) if name in own), ""
        )
        return find_lost_root(written[0], written[1], unknown, self.sampler(written, "friendly"))
