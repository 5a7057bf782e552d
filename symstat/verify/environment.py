"""The verifier's state during one derivation: definitions, lemmas and verified equalities."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from symstat.errors import RefutedStep
from symstat.numeric.definitions import Definitions
from symstat.numeric.sampling import Sampler
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    Apply,
    Call,
    DistributionNode,
    Group,
    Integral,
    MatrixLiteral,
    Node,
    Relation,
    SampleExpectation,
    Sym,
    get_children,
    is_variable,
    walk_tree,
)
from symstat.verify.claims import Claim, Decision, ExpectationClaim, Verdict
from symstat.verify.evidence import Evidence, Method
from symstat.verify.point_checks import DensityResolver
from symstat.verify.verifier import Verifier

REFUTATION_DIGITS = 300

type Assumptions = tuple[Relation, ...]


class Environment:
    """Decides claims against what their names mean.

    A claim about formulas is decided against the definitions, which come from the model. A claim
    at the user's numbers is decided against `formulas`, which a name enters only with a formula
    that was verified to equal it.
    """

    def __init__(
        self,
        sampler: Sampler,
        parameters: Sequence[Node],
        densities: DensityResolver,
        formulas: Definitions,
    ) -> None:
        self._definitions, self._formulas = Definitions(), formulas
        self._verifier = Verifier(sampler, self._definitions, parameters, densities)
        self._data_verifier = Verifier(sampler, formulas, parameters, densities)
        self._equal_nodes: defaultdict[Node, list[Node]] = defaultdict(list)
        self._statements: list[tuple[Node, Evidence]] = []
        self._hidden_indices = count()

    @property
    def notation(self) -> list[tuple[Node, Node]]:
        """Each variable that has a definition, with that definition."""
        return [pair for pair in self._definitions.values.items() if is_variable(pair[0])]

    def define_name(self, name: Node, value: Node) -> None:
        self.define_reference(name, value)
        self._formulas.values[name] = value

    def define_reference(self, name: Node, meaning: Node) -> None:
        self._definitions.values[name] = meaning
        self._record_equality(name, meaning)

    def define_function(self, call: Apply, body: Node) -> None:
        self._definitions.define_function(call, body)
        self._record_equality(call, body)

    def define_hidden_name(self, meaning: Node, arguments: tuple[Node, ...]) -> Apply:
        name = Apply(Sym("?", str(next(self._hidden_indices))), arguments)
        (self.define_function if arguments else self.define_reference)(name, meaning)
        return name

    def get_definition(self, name: Node) -> Node | None:
        function = self._definitions.get_function(name) if isinstance(name, Apply) else None
        return self._definitions.values.get(name, function.body if function else None)

    def find_free_names(self, node: Node) -> set[str]:
        return self._definitions.find_free_names(node)

    def register_lemma(
        self, name: Node, formula: Node, assumptions: Assumptions
    ) -> Evidence | None:
        """Like `register_formula`, and let later claims about formulas use it too."""
        evidence = self._require_equality(name, formula, assumptions)
        if isinstance(name, Apply) and self._definitions.get_function(name):
            self._definitions.define_function(name, formula)
        else:
            self._definitions.values[name] = self._formulas.values[name] = formula
        self._verifier.clear_caches()
        return evidence

    def register_formula(
        self, name: Node, formula: Node, assumptions: Assumptions
    ) -> Evidence | None:
        """Let `formula` stand for `name`. Return the evidence if that took a further claim."""
        evidence = self._require_equality(name, formula, assumptions)
        self._formulas.values[name] = formula
        return evidence

    def register_value(self, name: Node, value: Node) -> None:
        self._formulas.values[name] = value

    def restrict_range(self, variable: Node, low: Node, high: Node) -> None:
        old = self._verifier
        sampler = Sampler(old.sampler.space.narrow_range(variable, low, high))
        self._verifier = Verifier(sampler, self._definitions, old.parameters, old.densities)

    def decide_claim(self, claim: Claim) -> Decision:
        return (self._verifier if claim.point is None else self._data_verifier).decide_claim(claim)

    def verify_claim(self, claim: Claim, rule: str) -> Evidence:
        """Return the evidence for `claim`, or raise `RefutedStep` if it is false."""
        verdict, point = self.decide_claim(claim)
        if verdict is Verdict.FAILS and claim.point is None:  # `1 - (1 - p)^50` loses 40 digits
            verdict, point = self._verifier.copy_with_precision(REFUTATION_DIGITS).decide_claim(
                claim
            )
        if verdict is Verdict.FAILS:
            raise RefutedStep(
                f"symstat derived {to_text(claim.statement)}, which its verifier refutes.",
                hint=f"This is a bug in symstat. It fails at {str(point)[:500]}.",
            )
        is_verified = verdict is Verdict.HOLDS
        evidence = Evidence(Method.VERIFIED if is_verified else Method.UNVERIFIED, rule, claim)
        for left, operator, right in claim.statement.iterate_links() if claim.point is None else ():
            if operator == "=":
                self._record_equality(left, right)
        self.record_statement(claim.statement, evidence)
        return evidence

    def record_statement(self, statement: Node, evidence: Evidence) -> None:
        self._statements.append((statement, evidence))

    def find_evidence(self, formula: Node) -> Evidence | None:
        """Return the strongest evidence of a statement of which `formula` is a side."""
        found = (e for statement, e in self._statements if formula in _iterate_sides(statement))
        return max(found, key=lambda evidence: evidence.method, default=None)

    def _record_equality(self, first: Node, second: Node) -> None:
        self._equal_nodes[first].append(second)
        self._equal_nodes[second].append(first)

    def _require_equality(
        self, name: Node, formula: Node, assumptions: Assumptions
    ) -> Evidence | None:
        """Verify `name = formula`, unless a chain of definitions and claims already links them."""
        equal_nodes = self._find_equal_nodes(name)
        if formula in equal_nodes:
            return None
        if isinstance(name, Call) and len(name.args) == 1:
            equal_nodes += (Call(name.name, (n,)) for n in self._find_equal_nodes(name.args[0]))
        cheapest = min(equal_nodes, key=_count_opaque_nodes)
        claim = ExpectationClaim(Relation((cheapest, formula), ("=",)), assumptions=assumptions)
        return self.verify_claim(claim, "lemma")

    def _find_equal_nodes(self, node: Node) -> list[Node]:
        reached = [node]
        for current in reached:
            reached += (other for other in self._equal_nodes[current] if other not in reached)
        return reached


def _iterate_sides(statement: Node) -> Iterator[Node]:
    """Yield `statement`, its sides, and the entries of any distribution, tuple or matrix there."""
    yield statement
    if isinstance(statement, Relation | DistributionNode | Group | MatrixLiteral):
        for child in get_children(statement):
            yield from _iterate_sides(child)


def _count_opaque_nodes(node: Node) -> int:
    """Return the number of defined functions, integrals and expectations, which are costly."""
    return sum(isinstance(part, Apply | Integral | SampleExpectation) for part in walk_tree(node))
