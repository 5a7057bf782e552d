"""A formula with every name replaced by what it means, so that only free symbols are left."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from symstat.checker.array_meanings import array_density, array_moment
from symstat.checker.context import Context, Form, Policy
from symstat.checker.expectations import expectation
from symstat.checker.names import UNREAD, Name, function_name, signature
from symstat.distributions.distribution import find_family, instantiate_family
from symstat.distributions.family import parse_formula
from symstat.errors import SymstatError
from symstat.syntax.build import decorate_variable, make_call, make_product, make_sum
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ONE,
    TWO,
    Add,
    Apply,
    Deriv,
    DistributionNode,
    Div,
    IndexedReduction,
    Integral,
    LimitNode,
    Neg,
    Node,
    Num,
    Pow,
    Sym,
    find_free_symbols,
    get_symbol,
    is_variable,
    list_symbols,
    map_children,
    substitute_variables,
    walk_tree,
)

MOST_PARTS = 4000  # of a formula with its definitions written out
_SPECIAL = {"psi": "digamma(t)", "Phi": "(1 + erf(t/sqrt(2)))/2", "logit": "log(t/(1 - t))"}


class TooLarge(Exception):
    """Definitions nested so deeply that writing them out would not end."""


@dataclass
class Meanings:
    """One pass over the sides of a claim, which records what it had to rely on."""

    context: Context
    policy: Policy
    variables: frozenset[Sym] = frozenset()  # of a proportionality: nothing may hide them
    unknown: list[str] = field(default_factory=list)  # names that have no meaning
    used: list[Form] = field(default_factory=list)
    is_guess: bool = False  # whether a convention was assumed, so that a failure proves nothing
    work: int = 0

    def of(self, node: Node) -> Node:
        return self._expand(node, self.variables, ())

    def _expand(self, node: Node, bound: frozenset[Sym], busy: tuple[object, ...]) -> Node:
        self.work += 1
        if self.work > MOST_PARTS or len(busy) > 20:
            raise TooLarge
        if is_variable(node):
            return self._symbol(node, bound, busy)
        if isinstance(node, Apply) and (found := self._value(node, bound, busy)):
            return found
        if (name := function_name(node)) and (found := self._function(name, bound, busy)):
            return found
        match node:
            case Apply():
                return self._undefined(node, bound, busy)
            case Deriv(body, variable):
                return self._derivative(node, body, variable, bound, busy)
            case Integral(body, variable, lower, upper):
                if self._is_array(variable):  # over the whole space
                    inside = self._expand(body, bound | {get_symbol(variable)}, busy)
                    self.is_guess |= upper is not None
                    return Integral(inside, variable)
                if lower is None or upper is None:
                    self.is_guess = True
                    lower, upper = map(parse_formula, self.policy.support or ("-inf", "inf"))
                inside = self._expand(body, bound | {get_symbol(variable)}, busy)
                return Integral(
                    inside, variable, *(self._expand(e, bound, busy) for e in (lower, upper))
                )
            case LimitNode(body, variable, value):
                inside = self._expand(body, bound | {get_symbol(variable)}, busy)
                return LimitNode(inside, variable, self._expand(value, bound, busy))
            case IndexedReduction(op, body, index, lower, upper):
                inside = self._expand(body, bound | {Sym(index)}, busy)
                limits = lower or ONE, upper or self._size(inside, index)
                return IndexedReduction(
                    op, inside, index, *(self._expand(limit, bound, busy) for limit in limits)
                )
        return map_children(node, lambda child: self._expand(child, bound, busy))

    def _is_array(self, node: Node) -> bool:
        return self.context.arrays is not None and node in self.context.arrays

    def _size(self, body: Node, index: str) -> Node:
        columns = (symbol.base.lower() for symbol in list_symbols(body) if symbol.sub == index)
        sizes = self.context.sizes
        return next((sizes[base] for base in columns if base in sizes), sizes.get("", Sym("n")))

    def _pick(self, forms: Sequence[Form], busy: tuple[object, ...]) -> Form | None:
        free = [form for form in forms if not any(form is other for other in busy)]
        return free[min(self.policy.age, len(free) - 1)] if free else None

    def _symbol(self, node: Node, bound: frozenset[Sym], busy: tuple[object, ...]) -> Node:
        symbol = get_symbol(node)
        if symbol in bound:
            return node
        candidates = [
            (node, False),
            *([(symbol, False)] if node != symbol else [(Pow(node, TWO), True)]),
        ]
        if node == symbol and self._is_array(symbol):
            candidates.pop()  # a matrix is not fixed by its square
        if symbol.sub in ("j", "k", "l"):
            candidates.append((replace(symbol, sub="i"), False))
        for key, is_root in candidates:
            form = (
                None
                if key in busy
                else self._pick(self.context.value_forms(key, self.policy), busy)
            )
            if form is None or form.loose:
                continue
            hides = not bound.isdisjoint(find_free_symbols(form.tree)) and not form.solved
            if self.policy.symbols or (hides and symbol.accent != "bar"):
                self.used.append(form)
                tree = _reindexed(form.tree, get_symbol(key).sub, symbol.sub)
                tree = self._expand(tree, bound, (*busy, form, key))
                return (
                    make_call("sqrt", tree)
                    if is_root
                    else tree
                    if key == node or node == symbol
                    else Pow(tree, TWO)
                )
        return (
            Pow(self._standard(symbol, bound, busy), TWO)
            if node != symbol
            else self._standard(symbol, bound, busy)
        )

    def _standard(self, symbol: Sym, bound: frozenset[Sym], busy: tuple[object, ...]) -> Node:
        """`bar x`, `x_(n)` and `x_(1)` need no definition; `X_i` is `x_i`."""
        column = Sym(symbol.base, "i")
        if symbol.base.startswith(UNREAD):
            self.unknown.append("Its left side")
        if self.context.arrays and (part := self.context.arrays.part(symbol)):
            return self._expand(part, bound, busy)
        if symbol.accent == "bar" and symbol.sub in ("", "n") and len(symbol.base) == 1:
            total = self._expand(IndexedReduction("sum", column, "i"), bound, (*busy, None))
            assert isinstance(total, IndexedReduction) and total.upper is not None
            return Div(total, total.upper)
        if symbol.sub in ("(1)", "(n)", "(m)", "(N)", "min", "max") and not symbol.accent:
            is_least = symbol.sub in ("(1)", "min")
            extreme = IndexedReduction("min" if is_least else "max", column, "i")
            return self._expand(extreme, bound, (*busy, None))  # a size may be this very name
        model = self.context.premises.model
        is_observed = model is not None and any(symbol in sample.names for sample in model.samples)
        if (symbol.sub in ("i", "j", "k") and symbol.base in "XYZT") or is_observed:
            return Sym(symbol.base.lower(), symbol.sub, symbol.accent)
        return symbol

    def _value(self, node: Apply, bound: frozenset[Sym], busy: tuple[object, ...]) -> Node | None:
        """`E[X]` or `M(0)` as it was last written, unless a law or a function says better."""
        is_moment = node.head.base in ("E", "Var", "V", "Cov") and not node.given
        if is_moment and self.policy.law and (found := self._moment(node, bound, busy)):
            return found
        if node not in busy and (
            form := self._pick(self.context.value_forms(node, self.policy), busy)
        ):
            self.used.append(form)
            return self._expand(form.tree, bound, (*busy, form, node))
        return self._moment(node, bound, busy) if is_moment else None

    def _moment(self, node: Apply, bound: frozenset[Sym], busy: tuple[object, ...]) -> Node | None:
        def mean(body: Node) -> Node | None:
            return expectation(body, self.context, self.policy.law)

        args = [self._expand(arg, bound, busy) for arg in node.args]
        if len(args) != (2 if node.head.base == "Cov" else 1):
            return None
        if self.context.arrays and self.context.arrays.occur_in(args):
            expand = partial(self._expand, bound=bound, busy=busy)
            is_stated = self.policy.law == "stated"
            found = array_moment(node.head.base, args, self.context, expand) if is_stated else None
            self.is_guess |= bool(found)
            return found
        found = mean(args[0])
        if node.head.base != "E" and found:
            product, other = mean(make_product([args[0], args[-1]])), mean(args[-1])
            found = product and other and Add((product, Neg(make_product([found, other]))))
        self.is_guess |= bool(found and self.policy.law)
        return found

    def _function(self, name: Name, bound: frozenset[Sym], busy: tuple[object, ...]) -> Node | None:
        """From the form that has most of the logarithm and the derivatives already taken."""
        forms = [
            form
            for form in self.context.forms(name)
            if form.name and not any(form is b for b in busy)
        ]
        known = next((f.name.args for f in forms if f.name and f.name.args is not None), None)
        fitting = []
        for form in forms:
            assert form.name is not None
            own = form.name.args if form.name.args is not None else known or ()
            wanted, taken = (_variables(n.by, own, name.args) for n in (name, form.name))
            if wanted is None or taken is None or wanted[: len(taken)] != taken:
                continue
            if (taken and form.name.logged != name.logged) or (taken and not self.policy.direct):
                continue
            fitting.append((form, own, wanted[len(taken) :]))
        fitting.sort(key=lambda entry: len(entry[2]))
        if not fitting:
            return None
        form, own, by = fitting[min(self.policy.age, len(fitting) - 1)]
        assert form.name is not None
        self.used.append(
            form
            if not (by and form.loose and name.logged + (form.loose == "+C"))
            else replace(form, loose="")
        )
        tree = self._expand(form.tree, bound | {get_symbol(v) for v in (*own, *by)}, (*busy, form))
        if name.logged != form.name.logged:
            tree = make_call("log" if name.logged else "exp", tree)
        for variable in by:
            is_again = isinstance(tree, Deriv) and tree.variable == variable
            tree = (
                replace(tree, order=tree.order + 1)
                if isinstance(tree, Deriv) and is_again
                else Deriv(tree, variable)
            )
        args = list(name.args or own)
        if name.args is None or name.is_general:  # dL/d(hat p) is the derivative at hat p
            hats = {decorate_variable(v, accent=""): v for v in name.by if v is not None}
            args = [hats.get(arg, arg) for arg in args]
        if name.given and form.name.given and all(map(is_variable, form.name.given)):
            own, args = (*own, *form.name.given), [*args[: len(own)], *name.given]
        return _bind(tree, own, [self._expand(arg, bound, busy) for arg in args], args)

    def _derivative(
        self,
        node: Deriv,
        body: Node,
        variable: Node,
        bound: frozenset[Sym],
        busy: tuple[object, ...],
    ) -> Node:
        inside = self._expand(body, bound | {get_symbol(variable)}, busy)
        if is_variable(inside) and get_symbol(inside) != get_symbol(variable):
            self.unknown.append(to_text(body))  # dy/dx, for a y that nobody has defined
        value, slope = self._expand(variable, bound, busy), replace(node, body=inside)
        return slope if value == variable else LimitNode(slope, variable, value)

    def _undefined(self, node: Apply, bound: frozenset[Sym], busy: tuple[object, ...]) -> Node:
        args = [self._expand(arg, bound, busy) for arg in (*node.args, *node.given)]
        if node.head.name in _SPECIAL and len(args) == 1 and not node.primes:
            return substitute_variables(
                parse_formula(_SPECIAL[node.head.name]), {Sym("t"): args[0]}
            )
        if len(node.args) == 1 and (density := self.density(node.head.name, args[0], args[1:])):
            return density
        self.unknown.append(to_text(node))
        label = Sym(UNREAD + signature(node.head.name, node.args, node.given) + "'" * node.primes)
        numeric = [
            arg
            for arg in args
            if not any(type(part).__name__ in ("Relation", "Group") for part in walk_tree(arg))
        ]
        if node.head.base in ("E", "Var", "Cov") or len(numeric) < len(args):
            return Sym(UNREAD + to_text(node).replace("_", " ").replace("^", " "))
        args = [make_call("entry", arg, ONE, ONE) if self._is_array(arg) else arg for arg in args]
        # Some smooth, positive function will do: what holds for it holds for any.
        squares = (
            Div(Pow(make_sum([arg, Neg(label)]), TWO), Num(str(5 + 2 * k)))
            for k, arg in enumerate(args)
        )
        return make_product([label, make_call("exp", Neg(make_sum(squares)))])

    def density(self, name: str, variable: Node, args: Sequence[Node]) -> Node | None:
        """`N(x; mu, v)`, `Gam(x; a, b)`"""
        if found := array_density(name, variable, args, self.context):
            return found
        family = find_family(name)
        if (
            family is None
            or len(args) != len(family.positional_parameters)
            or name in ("t", "B", "U")
        ):
            return None
        keywords = [""] * len(args)
        if self.policy.other_convention and family.alternatives:
            other = family.alternatives[0]
            keywords[
                [p.keyword for p in family.positional_parameters].index(other.replaced_keyword)
            ] = other.keyword
        elif family.positional_parameters[-1].keyword == "variance":
            keywords[-1] = "variance"
        try:
            return instantiate_family(
                family, DistributionNode(name, tuple(args), tuple(keywords)), variable
            ).density
        except SymstatError:
            return None


def _variables(
    by: Sequence[Node | None], own: Sequence[Node], args: Sequence[Node] | None
) -> list[Node] | None:
    """The variables of some derivatives, in the letters that the definition used."""
    found = []
    for variable in by:
        if variable is None and not own:
            return None
        bare = (decorate_variable(arg, accent="") for arg in args or () if is_variable(arg))
        positions = dict(zip(bare, own, strict=False))
        plain_one = own[0] if variable is None else decorate_variable(variable, accent="")
        found.append(plain_one if plain_one in own else positions.get(plain_one, plain_one))
    return found


def _reindexed(tree: Node, old: str, new: str) -> Node:
    """The definition of `u_i`, as that of `u_j`. A sum inside keeps its own index."""
    if old == new or (isinstance(tree, IndexedReduction) and tree.index == old):
        return tree
    if isinstance(tree, Sym):
        return replace(tree, sub=new) if tree.sub == old else tree
    return map_children(tree, lambda child: _reindexed(child, old, new))


def _bind(tree: Node, own: Sequence[Node], values: Sequence[Node], args: Sequence[Node]) -> Node:
    """A function's body at some arguments."""
    pairs = [(p, value) for p, value in zip(own, values, strict=False) if value != p]
    if any(isinstance(part, Deriv | Integral | LimitNode) for part in walk_tree(tree)):
        for parameter, value in pairs:
            tree = LimitNode(tree, parameter, value)
        return tree
    renames = dict(pairs)
    renames |= {get_symbol(p): make_call("sqrt", value) for p, value in pairs if isinstance(p, Pow)}
    return substitute_variables(tree, renames)
