"""One link of a chain: what it says, and whether that is so."""

from collections.abc import Sequence
from dataclasses import replace

from symstat.checker import cues
from symstat.checker.array_readings import judge_shapes
from symstat.checker.compare import ORDERS, Attempt, Link, has_rounding
from symstat.checker.context import LIKELIHOODS, LOG_LIKELIHOODS, Policy
from symstat.checker.desk import Desk
from symstat.checker.diagnosis import false_link
from symstat.checker.diagnostics import GIVEN_DIAGNOSTIC, Diagnostic, Value
from symstat.checker.names import Name, function_name, is_estimate, unhatted, without_constant
from symstat.checker.notation import law_as_density
from symstat.checker.statements import Side
from symstat.errors import SymstatError
from symstat.syntax.build import make_call, make_relation
from symstat.syntax.printer import to_text, to_unicode
from symstat.syntax.tree import (
    ONE,
    TWO,
    ZERO,
    Apply,
    ConditionalNode,
    Deriv,
    DistributionNode,
    Integral,
    Node,
    Num,
    Sym,
    find_free_symbols,
    get_children,
    get_symbol,
    is_indicator,
    is_variable,
    list_symbols,
    map_children,
    substitute_variables,
    walk_tree,
)
from symstat.verify.claims import UP_TO_A_CONSTANT, Verdict

_OTHER_READINGS = (
    "greedy_division",
    "number_slash",
    "long_number_slash",
    "greedy_exponent",
    "greedy_log",
    "greedy_product",
)


def read_link(desk: Desk, left: Node, op: str, right: Node) -> Link | Diagnostic:
    conditions = tuple(c for c in desk.statement.conditions if set(c.ops) <= set(ORDERS))
    stripped = [without_constant(side) for side in (left, right)]
    if op == "=" and stripped != [left, right] and _variables_of(desk, left, right):
        exact = desk.comparer.confirm(Link(left, op, right, (), conditions))
        if not (exact and exact.verdict is Verdict.HOLDS):
            (left, right), op = stripped, UP_TO_A_CONSTANT
    if op == "=" and cues.DROPS.search(desk.words_around(right)):
        for loose in (UP_TO_A_CONSTANT, "propto"):
            link = Link(left, loose, right, _variables_of(desk, left, right), conditions)
            attempt = desk.comparer.confirm(link) if link.variables else None
            if attempt and attempt.verdict is Verdict.HOLDS:
                return link
    if op not in ("propto", UP_TO_A_CONSTANT):
        return Link(left, op, right, (), conditions)
    variables = _variables_of(desk, left, right)
    if not variables:
        return Diagnostic(
            "unchecked", "It is not clear which symbol the proportionality refers to."
        )
    return Link(left, op, right, variables, conditions)


def _variables_of(desk: Desk, left: Node, right: Node) -> tuple[Node, ...]:
    """The parameters on the chain's left side; failing that, the model's or the Greek letters."""
    head = desk.statement.sides[0].tree
    name = function_name(head) if head else None
    own = {s for side in (left, right) for s in find_free_symbols(side)}
    columns = {s.base for s in own if s.sub in ("i", "j") or s.accent == "bar"}
    if name and name.args:
        args = [a for a in name.args if to_text(a) not in ("x", "y", "X", "Y")] or [name.args[0]]
        usable = [a for a in args if is_variable(a) and get_symbol(a).base.lower() not in columns]
        hidden = not any(get_symbol(arg) in own - set(list_symbols(head or ZERO)) for arg in usable)
        if name.head in ("p", "f", "P") and to_text(name.args[0]) in ("x", "y", "k") and name.given:
            usable = list(filter(is_variable, name.given))
        if usable or not hidden:
            return tuple(usable)
    return (
        desk.context.premises.parameters()
        or tuple(s for s in sorted(own, key=to_text) if s.name in ("theta", "lambda", "mu"))[:1]
    )


def settle(desk: Desk, link: Link) -> Attempt | None:
    """Whether a link holds under some reading, the other ways to parse it included."""
    match link.left:
        case Integral(body, Sym() as variable, None) if _survives(variable, link.right):
            slope = Deriv(without_constant(link.right), variable)
            return desk.comparer.confirm(Link(body, "=", slope))
    attempt = desk.comparer.confirm(link)
    if attempt is None or attempt.verdict is Verdict.HOLDS:
        return attempt and desk.comparer.against_signs(attempt)
    sides = {side.tree: side for side in desk.statement.sides}
    for option in _OTHER_READINGS:
        left, right = (
            sides[t].read_as(**{option: True}) if t in sides else t for t in (link.left, link.right)
        )
        for pair in dict.fromkeys([(left, right), (link.left, right), (left, link.right)]):
            if pair != (link.left, link.right) and pair[0] and pair[1]:
                other = desk.comparer.confirm(
                    replace(link, left=pair[0], right=pair[1]), [Policy()]
                )
                if other and other.verdict is Verdict.HOLDS:
                    return other
    return attempt


def _survives(variable: Sym, node: Node) -> bool:
    """Whether it is free other than under an integral by it, so that one is an antiderivative."""
    if isinstance(node, Integral) and node.variable == variable and node.upper is None:
        return False
    return variable in find_free_symbols(node) and (
        node == variable or any(_survives(variable, child) for child in get_children(node))
    )


def refuted(
    desk: Desk, link: Link, attempt: Attempt | None, context: Sequence[Node] = ()
) -> Diagnostic:
    """`wrong`, unless something leaves room for doubt."""
    if attempt is None:
        return Diagnostic("unchecked", "Its definitions are nested too deeply.")
    if attempt.ground.signed:
        return false_link(link, attempt, desk.comparer)
    if (arrays := desk.context.arrays) and attempt.verdict is Verdict.UNDECIDED:
        stated = link.op == "=" and not attempt.meanings.unknown
        if misfit := judge_shapes((link.left, link.right), arrays) if stated else None:
            return misfit
    if doubt := desk.comparer.doubt(link, attempt) or _constrained(desk, attempt):
        return Diagnostic("unchecked", doubt)
    old, new = attempt.symbols()
    for tree in context:
        found = desk.comparer.attempt(Link(tree, "=", tree), attempt.policy, attempt.ground)
        old |= found.symbols()[0] if found else set()
    if link.op in ("propto", UP_TO_A_CONSTANT):
        old |= {get_symbol(variable).name for variable in link.variables}
    if strangers := sorted(filter(attempt.depends_on, new - old)):
        return Diagnostic(
            "unchecked", f"It brings in {strangers[0]}, which may be defined in words."
        )
    if put_in := _may_be_put_in(link, attempt):
        return Diagnostic("unchecked", f"It may rest on a value of {put_in} that is not stated.")
    hats = sorted(filter(is_estimate, find_free_symbols(attempt.link.right)), key=to_text)
    if hats and link.op == "=" and attempt.meanings.used and old - new:
        return Diagnostic("unchecked", f"It may rest on the value of {to_unicode(hats[0])}.")
    if link.op == "approx" and (old or new):
        return Diagnostic("unchecked", "symstat cannot judge how good an approximation must be.")
    finding = false_link(link, attempt, desk.comparer)
    example = finding.counterexample
    is_rounded = link.op == "approx" or has_rounding(replace(link, right=attempt.link.left))
    if example and is_rounded and _is_near(example.left, example.right):
        return Diagnostic(
            "unchecked", "The sides differ by about as much as rounding might explain."
        )
    return finding


def _is_near(left: Value, right: Value) -> bool:
    if isinstance(left, list) and isinstance(right, list):
        return all(map(_is_near, left, right, strict=False))
    return (
        isinstance(left, float)
        and isinstance(right, float)
        and abs(left - right) <= 0.01 * abs(left)
    )


def _may_be_put_in(link: Link, failed: Attempt) -> str:
    """A letter that has given way to a number, as in `p/(1 - p) = 0.2/0.8`."""
    old, new = failed.symbols()
    own = {part for part in walk_tree(link.right) if isinstance(part, Num)}
    own -= {ZERO, ONE, *walk_tree(failed.link.left), *[TWO] * (len(old - new) < 2)}
    is_put_in = not new or (bool(own) and link.op in ("=", "approx"))
    if not is_put_in or link.op in ("propto", UP_TO_A_CONSTANT) or link.right == ZERO:
        return ""
    left = replace(failed, link=replace(failed.link, right=failed.link.left))
    return next(filter(left.depends_on, sorted(old - new)), "")


def _constrained(desk: Desk, failed: Attempt) -> str:
    """Matrices that the text has tied by an equation, as in `Q^T Q = I`, are not just any."""
    link = failed.link
    own = find_free_symbols(link.left) | find_free_symbols(link.right)
    for equation in desk.table.ties if desk.comparer.has_arrays(link) else ():
        tie = Link(equation.operands[0], "=", equation.operands[1])
        found = desk.comparer.attempt(tie, failed.policy, failed.ground)
        tied = (
            find_free_symbols(make_relation(found.link.left, "=", found.link.right))
            if found
            else set()
        )
        if (
            found
            and found.verdict is Verdict.FAILS
            and {s for s in tied if s in (desk.context.arrays or ())} <= own
        ):
            claim = make_relation(link.left, "=", link.right)
            if desk.table.follows([equation], claim, either_way=False).verdict is not Verdict.FAILS:
                return f"It may rest on {to_unicode(equation)}."
    return ""


def confirmed(desk: Desk, attempt: Attempt) -> Diagnostic:
    if any(form.loose for form in attempt.meanings.used) and attempt.meanings.is_guess:
        return Diagnostic("correct", "It agrees with the form given earlier.")
    if any(form.from_model for form in attempt.meanings.used):
        return Diagnostic("correct", "It agrees with the model.")
    return Diagnostic("correct", "The two sides agree.")


def against_model(desk: Desk, link: Link, attempt: Attempt, name: Name | None) -> Diagnostic:
    """People drop the constants of a likelihood without saying so, and swap L for ell."""
    parameters = desk.context.premises.parameters()
    if name and (why := _meant_otherwise(desk, link, name)):
        return Diagnostic("unchecked", why)
    if name and link.op == "=" and not name.by and name.head in LIKELIHOODS + LOG_LIKELIHOODS:
        is_log = name.logged or name.head in LOG_LIKELIHOODS
        loose = Link(link.left, UP_TO_A_CONSTANT if is_log else "propto", link.right, parameters)
        swapped = replace(link, left=make_call("exp" if is_log else "log", link.left))
        gateless = replace(loose, left=_without_indicators(attempt.link.left))
        for other in (loose, swapped, gateless):
            found = desk.comparer.confirm(other, [Policy(ahead=True)])
            if found and found.verdict is Verdict.HOLDS:
                exact = desk.comparer.confirm(
                    replace(gateless, op="=", variables=()), [Policy(ahead=True)]
                )
                if other is swapped or (exact and exact.verdict is Verdict.HOLDS):
                    return Diagnostic("correct", "It agrees with the model.")
                return Diagnostic("unchecked", "It agrees with the model only up to a constant.")
    elif name and link.op == "propto":
        found = desk.comparer.confirm(
            replace(link, left=_without_indicators(attempt.link.left)), [Policy(ahead=True)]
        )
        if found and found.verdict is Verdict.HOLDS:
            return Diagnostic("correct", "It agrees with the model.")
    return refuted(desk, link, attempt)


def _meant_otherwise(desk: Desk, link: Link, name: Name) -> str:
    """Why a function may not be the model's, although it has its name."""
    premises = desk.context.premises
    if name.head in LIKELIHOODS + LOG_LIKELIHOODS:
        if cues.RESCALES.search(desk.recent_words(60)):
            return "The words before it say that it is not the likelihood of the whole sample."
        own = set(map(get_symbol, premises.parameters()))
        others = {s for arg in name.args or () for s in find_free_symbols(unhatted(arg))} - own
        earlier = filter(None, (s.relation for s in desk.statements[: desk.position]))
        if any(others & (used := find_free_symbols(tie)) and own & used for tie in earlier):
            return "It may be written in other parameters than the model's."
    elif premises.model and len(premises.model.samples) == 1:
        law = premises.model.samples[0].distribution
        bare: dict[Node, Node] = {v: Sym(get_symbol(v).base) for v in law.variables}
        found = desk.comparer.confirm(replace(link, left=substitute_variables(law.density, bare)))
        if found and found.verdict is Verdict.HOLDS:
            return "It agrees with the model if it is about one observation."
    return ""


def judge_conclusion(desk: Desk, left: Side, right: Side, place: int) -> Diagnostic:
    """`theta | x ~ Beta(a, b)` is a conclusion if the posterior is known, else a definition."""
    law, subject = right.tree, left.tree
    if isinstance(law, DistributionNode) and isinstance(subject, Sym):
        desk.context.laws[subject.base.lower()] = desk.context.vector_laws[subject] = law
    given = _conditional(left)
    if given is None or not isinstance(law, DistributionNode):
        return GIVEN_DIAGNOSTIC
    density = Apply(Sym("p"), (given.body,), given.given)
    if desk.has_no_meaning(density) or not is_variable(given.body):
        return GIVEN_DIAGNOSTIC
    try:
        is_array = desk.comparer.has_arrays(Link(given.body, "~", ZERO))
        named = Apply(Sym(law.name), (given.body,), law.args, ";")
        link = Link(
            density, "propto", named if is_array else law_as_density(law, given.body), (given.body,)
        )
    except SymstatError as error:
        return Diagnostic("unchecked", error.message)
    attempt = settle(desk, link)
    if attempt and attempt.verdict is Verdict.HOLDS:
        return Diagnostic("correct", "Its density has the kernel found above.")
    if attempt and any(map(is_indicator, walk_tree(attempt.link.left))):
        other = desk.comparer.confirm(
            replace(link, left=_without_indicators(attempt.link.left)), [Policy()]
        )
        if other and other.verdict is Verdict.HOLDS:
            return Diagnostic(
                "unchecked", "The kernel agrees, but symstat has not checked the support."
            )
    is_special = not list_symbols(law) or cues.OTHER_PRIOR.search(desk.recent_words(60))
    if attempt and is_special and set.difference(*attempt.symbols()):
        return Diagnostic("unchecked", "It may rest on values that are not stated.")
    return refuted(desk, link, attempt)


def _without_indicators(node: Node) -> Node:
    return ONE if is_indicator(node) else map_children(node, _without_indicators)


def _conditional(side: Side) -> ConditionalNode | None:
    return side.tree if isinstance(side.tree, ConditionalNode) else None
