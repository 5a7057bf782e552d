"""What a statement leaves on record for the others."""

from dataclasses import replace

from symstat.checker import cues
from symstat.checker.context import Form
from symstat.checker.desk import Desk
from symstat.checker.diagnostics import Diagnostic
from symstat.checker.names import (
    LETTER_E,
    Name,
    function_name,
    is_root,
    is_value_name,
    unhatted,
    without_constant,
)
from symstat.checker.notation import as_definition
from symstat.distributions.distribution import find_family
from symstat.distributions.matrices import find_matrix_family
from symstat.syntax.build import get_terms, make_sum
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ZERO,
    Add,
    Apply,
    IndexedReduction,
    Neg,
    Node,
    Sym,
    find_free_symbols,
    get_symbol,
    is_variable,
    list_symbols,
    walk_tree,
)
from symstat.verify.claims import UP_TO_A_CONSTANT

_ERRORS = ("epsilon", LETTER_E.base, "E", "u")


def look_ahead(desk: Desk) -> None:
    """A definition may come just after its use. A root that is found later is no definition."""
    desk.context.ahead, head = {}, desk.statement.sides[0].tree
    unknowns = desk.table.unknowns | {
        symbol.name for symbol in (list_symbols(head) if head else ())
    }
    for later in reversed(desk.statements[desk.position + 1 : desk.position + 9]):
        left, right, chain = later.sides[0].tree, later.sides[1].tree, later.chain
        words = chain.preceding_text[-25:].replace("given", "")
        concludes = (
            chain.is_implied or cues.CONCLUDES.search(words) or cues.HYPOTHETICAL.search(words)
        )
        if not (left and right) or chain.ops[0] != "=" or concludes:
            continue
        name, value = as_definition(left, right)
        if is_variable(name) and (symbol := get_symbol(name)).accent != "hat":
            is_known = symbol in find_free_symbols(value) or not find_free_symbols(value)
            is_known = (
                is_known
                or name in desk.context.values
                or (symbol in desk.seen and symbol not in desk.fresh)
            )
            if not is_known and unknowns.isdisjoint((symbol.name, to_text(unhatted(symbol)))):
                desk.context.ahead[name] = Form(value)


def note_sizes(desk: Desk) -> None:
    for side in desk.statement.sides:
        for part in walk_tree(side.tree) if side.tree else ():
            if (
                isinstance(part, IndexedReduction)
                and isinstance(part.upper, Sym)
                and part.upper.name != "inf"
            ):
                columns = [s.base.lower() for s in list_symbols(part.body) if s.sub == part.index]
                desk.context.sizes |= dict.fromkeys(columns, part.upper)


def _is_one_density(desk: Desk, name: Name) -> bool:
    """`N(y; X b, V) = ...` is about these arguments, and does not say what N is at others."""
    if not (name.given and (find_family(name.head) or find_matrix_family(name.head))):
        return False
    own = [*(name.args or ()), *name.given]
    arrays = desk.context.arrays
    return not all(map(is_variable, own)) or bool(arrays and arrays.occur_in(own))


def _records_a_model(desk: Desk, response: Node | None, right: Node) -> bool:
    """`y = X beta + epsilon` defines the error: y is data, and does not change with beta."""
    *mean, noise = get_terms(right)
    arrays = desk.context.arrays
    if not (arrays and mean and isinstance(response, Sym) and isinstance(noise, Sym)):
        return False
    if (
        noise not in arrays
        or noise.base not in _ERRORS
        or response.base not in "yY"
        or response.accent
    ):
        return False
    desk.context.remember(noise, Form(Add((response, *map(Neg, mean)))))
    desk.context.responses.setdefault(response, (noise, make_sum(mean)))
    return True


def record(desk: Desk, place: int, finding: Diagnostic) -> None:
    """Every name in a chain now stands for the latest line, right or wrong."""
    statement = desk.statement
    sides, ops = statement.sides, statement.chain.ops
    right = sides[place + 1].tree
    if right is None or ops[place] not in ("=", "propto", "approx"):
        return
    if place == 0 and ops[0] == "=" and _records_a_model(desk, sides[0].tree, right):
        return
    for first, left in enumerate(side.tree for side in sides[: place + 1]):
        name = function_name(left) if left else None
        if left is None or not (name or isinstance(left, Apply) or is_variable(left)):
            continue
        between = set(ops[first : place + 1])
        if not between <= {"=", "propto", "approx"} or (first and is_variable(left)):
            continue
        if name and _is_one_density(desk, name):
            continue
        if (name and right == ZERO) or (
            ZERO in (side.tree for side in sides[first + 1 : place + 1]) and name
        ):
            continue
        loose = (
            "propto"
            if "propto" in between
            else UP_TO_A_CONSTANT * (without_constant(right) != right and bool(name))
        )
        form = Form(without_constant(right) if loose == UP_TO_A_CONSTANT else right, loose=loose)
        if is_variable(left):
            is_passing = (
                place + 2 < len(sides) and isinstance(right, Apply) and desk.has_no_meaning(right)
            )
            if (
                get_symbol(left) in find_free_symbols(right)
                or statement.chain.is_condition
                or is_passing
            ):
                continue
            is_move = (
                any(e.position == desk.position for e in desk.table.history)
                and finding.verdict != "given"
            )
            is_special = (
                not find_free_symbols(right)
                and (
                    get_symbol(left) in desk.seen
                    or bool(cues.SPECIAL_CASE.search(desk.recent_words(50)))
                )
                and statement.chain.kind == "inline"
            )
            form = replace(
                form,
                solved=(is_move and all(f.solved for f in desk.context.values.get(left, ())))
                or is_root(left, right),
            )
            if is_special:
                displays = (
                    s.chain.block_index
                    for s in desk.statements[desk.position :]
                    if s.chain.kind == "display"
                )
                form = replace(form, until=next(displays, desk.context.block + 3))
        desk.context.remember(left, form)
        if (
            name
            and len(name.by) == 1
            and name.is_general
            and (variable := name.by[0] or (name.args or (None,))[0])
            and not (is_value_name(right) or function_name(right))
        ):
            desk.table.add_score(variable, right, desk.position)
