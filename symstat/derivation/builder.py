"""Builds the steps of a derivation, and has each claim verified as it is added."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from symstat.derivation.messages import (
    Formula,
    Message,
    Prose,
    Rule,
    Text,
    find_formulas,
    join_sentences,
    to_prose,
)
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row, Step, Table
from symstat.numeric.calculator import Calculator
from symstat.numeric.sampling import Sampler
from symstat.syntax.build import make_relation
from symstat.syntax.tree import Apply, Node, Relation, Sym
from symstat.verify.claims import Claim, Decision
from symstat.verify.environment import Environment
from symstat.verify.evidence import Evidence, Method
from symstat.verify.point_checks import DensityResolver

type Link = tuple[str, Node, Rule | None]  # an operator, the right side, and the `Rule`


class DerivationBuilder:
    """The only route from a task to the verifier.

    A task states what names mean (`define`, `define_meaning`) and adds steps. It cannot change
    the meaning of a name to a formula that it derived, except by `register_lemma`, which requires
    that the two were verified to be equal.
    """

    def __init__(
        self,
        sampler: Sampler,
        calculator: Calculator,
        parameters: tuple[Node, ...],
        densities: DensityResolver,
    ) -> None:
        self.calculator, self.parameters = calculator, parameters
        self.pi = Sym("pi")
        self._environment = Environment(sampler, parameters, densities, calculator.definitions)
        self._steps: list[Step] = []
        self._assumptions: tuple[Relation, ...] = ()
        self._section = SectionKind.MODEL
        self._heading: Prose = ()

    @property
    def assumptions(self) -> tuple[Relation, ...]:
        """The conditions under which every further claim is verified."""
        return self._assumptions

    def define_name(self, name: Node, value: Node) -> Relation:
        """Introduce notation, for verification and for the user's numbers. Return its equation."""
        self._environment.define_name(name, value)
        return make_relation(name, "=", value)

    def define_reference(self, name: Node, meaning: Node) -> None:
        """Tell the verifier what `name` means in terms of the model: an integral, say.

        The user's numbers are not put into `meaning`, but into the formula of `register_formula`.
        """
        self._environment.define_reference(name, meaning)

    def define_function(self, call: Apply, body: Node) -> Relation:
        self._environment.define_function(call, body)
        return make_relation(call, "=", body)

    def define_hidden_name(self, meaning: Node, arguments: tuple[Node, ...] = ()) -> Apply:
        """Return a name for `meaning` that claims may use, but that is never displayed."""
        return self._environment.define_hidden_name(meaning, arguments)

    def get_definition(self, name: Node) -> Node | None:
        """Return the definition of a name, or the body of a function; None if it has none."""
        return self._environment.get_definition(name)

    def find_free_names(self, node: Node) -> set[str]:
        """Return the names on which `node` depends, through its definitions too."""
        return self._environment.find_free_names(node)

    def register_lemma(self, name: Node, formula: Node) -> None:
        """Let `formula`, which was verified to equal `name`, stand for it from here on."""
        self._attach_evidence(self._environment.register_lemma(name, formula, self._assumptions))

    def register_formula(self, name: Node, formula: Node) -> None:
        """Like `register_lemma`, but only where the user's numbers are put in."""
        self._attach_evidence(self._environment.register_formula(name, formula, self._assumptions))

    def register_value(self, name: Node, value: Node) -> None:
        """Give `name` a value that holds only at the user's numbers: supplied or computed."""
        self._environment.register_value(name, value)

    def restrict_verification(self, variable: Node, low: Node, high: Node) -> None:
        """Verify later claims only for `variable` from `low` to `high`, where that is cheaper."""
        self._environment.restrict_range(variable, low, high)

    def assume_conditions(self, *conditions: Relation) -> None:
        """Verify every later claim only where `conditions` hold."""
        self._assumptions += conditions

    @contextmanager
    def scope_assumptions(self, *conditions: Relation) -> Iterator[None]:
        """Like `assume`, for the claims that are added inside the `with` block."""
        previous = self._assumptions
        self.assume_conditions(*conditions)
        yield
        self._assumptions = previous

    def continue_derivation(self, other: DerivationBuilder) -> None:
        """Append the steps of this builder, which has another model, to those of `other`."""
        self._steps, self._section = other._steps, other._section

    def begin_section(self, kind: SectionKind, heading: Message | None = None) -> None:
        """Start a section with the next step, under `heading` or else the default for `kind`."""
        self._section = kind
        self._heading = (heading or Message("sections.heading", kind=kind),)

    def continue_section(self, kind: SectionKind) -> None:
        """Give the next steps another kind, under the heading that they already have."""
        self._section = kind

    def add_step(
        self,
        text: Text,
        *rows: Row | Formula,
        punctuation: str = ".",
        boxed: bool = False,
        summary: Message | None = None,
        theorem: str = "",
        table: Table | None = None,
        is_computed: bool = False,
        is_caveat: bool = False,
    ) -> None:
        """Add a step, and verify its claims. Raise `RefutedStep` if one is false.

        A step without a claim is a definition, unless it cites the `theorem` with that id, or
        `is_computed`: it reports numbers whose error was controlled as they were computed.
        """
        step = Step(
            to_prose(text),
            tuple(row if isinstance(row, Row) else Row(row) for row in rows),
            punctuation,
            heading=self._heading,
            section=self._section,
            boxed=boxed,
            summary=(summary,) if summary else (),
            is_caveat=is_caveat,
            table=table,
        )
        method = (
            Method.THEOREM if theorem else Method.COMPUTED if is_computed else Method.DEFINITION
        )
        rule = theorem or _get_message_id(step.text)
        rules = {id(row.formula): _get_message_id(row.reason) for row in step.rows if row.reason}
        formulas = (*step.iterate_formulas(), *(table.claims if table else ()))
        evidence = [
            self._verify_or_record_formula(f, rules.get(id(f), rule), method) for f in formulas
        ]
        self._steps.append(
            replace(step, evidence=(Evidence(method, rule), *filter(None, evidence)))
        )
        self._heading = ()

    def add_remark(self, text: Text, *, is_caveat: bool = False) -> None:
        """Append a sentence to the last step, and verify the claims in it."""
        prose, last = to_prose(text), self._steps[-1]
        rule, method = _get_message_id(prose), last.evidence[0].method
        evidence = [
            self._verify_or_record_formula(formula, rule, method)
            for formula in find_formulas(prose)
        ]
        self._steps[-1] = replace(
            last,
            trailing_text=join_sentences(last.trailing_text, prose),
            is_caveat=last.is_caveat or is_caveat,
            evidence=(*last.evidence, *filter(None, evidence)),
        )

    def build_chain(
        self, left: Node, links: Sequence[Link], assumptions: tuple[Relation, ...] = ()
    ) -> list[Row]:
        """Return a row for each of `links`, except any that would repeat the line above."""
        rows: list[Row] = []
        for operator, right, rule in links:
            if right != left:
                claim = Claim(make_relation(left, operator, right), assumptions=assumptions)
                rows.append(Row(claim, rule or (), is_continuation=bool(rows)))
                left = right
        return rows

    def decide_claim(self, claim: Claim) -> Decision:
        """Return the verifier's decision on `claim`, without adding a step."""
        return self._environment.decide_claim(self._attach_assumptions(claim))

    def find_evidence(self, formula: Node) -> Evidence | None:
        """Return the strongest evidence among the statements so far that display `formula`."""
        return self._environment.find_evidence(formula)

    def _attach_evidence(self, evidence: Evidence | None) -> None:
        """Mark the last step as unverified if a lemma that is drawn from it is."""
        if evidence and evidence.method is Method.UNVERIFIED:
            last = self._steps[-1]
            self._steps[-1] = replace(last, evidence=(*last.evidence, evidence))

    def _attach_assumptions(self, claim: Claim) -> Claim:
        return replace(claim, assumptions=(*claim.assumptions, *self._assumptions))

    def _verify_or_record_formula(
        self, formula: Formula, rule: str, method: Method
    ) -> Evidence | None:
        if isinstance(formula, Claim):
            return self._environment.verify_claim(self._attach_assumptions(formula), rule)
        self._environment.record_statement(formula, Evidence(method, rule))
        return None


def _get_message_id(text: Text) -> str:
    return next((part.id for part in to_prose(text) if isinstance(part, Message)), "")
