"""What the lines so far have said, and formulas with their names replaced by their meanings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from symstat.checker.arrays import Arrays
from symstat.checker.names import PROBABILITIES, Name, function_name, signature, unhatted
from symstat.checker.premises import Premises
from symstat.syntax.build import make_call, make_product
from symstat.syntax.tree import (
    Apply,
    Deriv,
    DistributionNode,
    Node,
    Relation,
    Sym,
    get_symbol,
    is_variable,
)

LIKELIHOODS, LOG_LIKELIHOODS = (
    ("L", "Lik", "lik", "likelihood"),
    ("ell", "l", "LL", "loglik", "logL"),
)
MOST_FORMS = 12  # of one kind, for one name


@dataclass(frozen=True)
class Form:
    """One thing that a name was said to equal."""

    tree: Node
    name: Name | None = None  # for a function: as it was written
    loose: str = ""  # "propto" or "+C" if it holds only up to a constant
    solved: bool = False  # the root of an equation, and no definition
    until: float = float("inf")  # the last block in which a special value, as in "if a = 1", holds
    from_model: bool = False


class Policy(NamedTuple):
    """One way to choose among the meanings on record."""

    symbols: bool = True  # whether defined symbols are replaced
    age: int = 0  # how many of the latest forms are passed over
    direct: bool = True  # take `ell'` as it was last written, and not from `ell`
    ahead: bool = False  # definitions that come just after count too
    stale: bool = False  # special values hold beyond their place
    solved: bool = True
    law: str = ""  # what `E` means besides its forms: the "stated" law's, or an "arbitrary" law's
    other_convention: bool = False  # a named density takes a scale for a rate, an sd for a variance
    support: tuple[str, str] | None = None  # the limits of integrals that have none


@dataclass
class Context:
    premises: Premises
    block: int = 0
    values: dict[Node, list[Form]] = field(default_factory=dict)
    functions: dict[str, list[Form]] = field(default_factory=dict)
    ahead: dict[Node, Form] = field(default_factory=dict)
    laws: dict[str, DistributionNode] = field(
        default_factory=dict
    )  # from `X ~ ...`, by lower-case letter
    conditions: dict[frozenset[Sym], Relation] = field(
        default_factory=dict
    )  # the latest on its symbols
    sizes: dict[str, Node] = field(default_factory=dict)  # of each column, as its sums show
    arrays: Arrays | None = None
    vector_laws: dict[Sym, DistributionNode] = field(default_factory=dict)
    responses: dict[Sym, tuple[Sym, Node]] = field(default_factory=dict)  # y: its error and mean

    def remember(self, left: Node, form: Form) -> None:
        name = function_name(left)
        if name and name.is_general and (name.args is not None or self.forms(name)):
            key = signature(name.head, name.args, name.given) if name.args else name.head
            _keep(self.functions.setdefault(key, []), replace(form, name=name))
        elif isinstance(left, Deriv) and name and name.is_general:
            _keep(self.functions.setdefault(name.head, []), replace(form, name=name))
        elif is_variable(left) or isinstance(left, Apply):
            _keep(self.values.setdefault(_bare(left), []), form)

    def value_forms(self, node: Node, policy: Policy) -> list[Form]:
        """The latest first."""
        forms = [
            form
            for form in reversed(self.values.get(_bare(node), ()))
            if (policy.stale or self.block <= form.until) and (policy.solved or not form.solved)
        ]
        coming = [self.ahead[node]] if policy.ahead and node in self.ahead else []
        return coming + forms

    def forms(self, name: Name) -> list[Form]:
        """Everything on record about a function, the latest first and the model's word last."""
        key = signature(name.head, name.args, name.given) if name.args else name.head
        found = list(reversed(self.functions.get(key, ())))
        return found + list(self._from_model(name))

    def _from_model(self, name: Name) -> Iterator[Form]:
        premises, model = self.premises, self.premises.model
        likelihood, prior, parameters = (
            premises.likelihood(),
            premises.prior(),
            premises.parameters(),
        )
        if likelihood is None:
            return
        own = {get_symbol(parameter) for parameter in parameters}
        args = name.args or parameters
        is_of_parameters = (
            is_variable(first := unhatted(args[0])) and get_symbol(first) in own if args else False
        )

        def form(tree: Node, args: Sequence[Node], loose: str = "") -> Form:
            return Form(tree, Name(name.head, tuple(args)), loose, from_model=True)

        if name.head in LIKELIHOODS + LOG_LIKELIHOODS:
            # The order of the arguments is the user's, if they are the model's own symbols.
            order = [a for a in map(unhatted, args) if is_variable(a) and get_symbol(a) in own]
            tree = likelihood if name.head in LIKELIHOODS else make_call("log", likelihood)
            yield form(tree, order if is_of_parameters else parameters)
        elif name.head in (*PROBABILITIES, "f") and is_of_parameters and prior is not None:
            data = [g for g in name.given if not (is_variable(g) and get_symbol(g) in own)]
            is_joint = len(args) > len(parameters)
            if data or is_joint:
                yield form(make_product([likelihood, prior]), (), "" if is_joint else "propto")
            elif len(args) == len(parameters):
                yield form(prior, ())
        elif (
            name.head in ("p", "f", "f_X")
            and model
            and len(model.samples) == 1
            and is_variable(args[0])
        ):
            (sample,), symbol = model.samples, get_symbol(args[0])
            variable = get_symbol(sample.distribution.variables[0])
            is_one = symbol.sub or sample.index is None or name.head != "p"
            if symbol.base.lower() == variable.base.lower() and len(args) == 1:
                yield (
                    form(premises.gated(sample.distribution), [variable])
                    if is_one
                    else form(likelihood, ())
                )


def _keep(forms: list[Form], new: Form) -> None:
    """A policy picks one of the latest forms of a kind, or the first. Those between are dropped,
    or each line of a long section would be slower than the last."""

    def kind(form: Form) -> tuple[object, ...]:
        taken = form.name and (form.name.by, form.name.logged, form.name.args)
        return taken, form.solved, form.until == float("inf")

    forms.append(new)
    alike = [place for place, form in enumerate(forms) if kind(form) == kind(new)]
    if len(alike) > MOST_FORMS:
        del forms[alike[1]]


def _bare(node: Node) -> Node:
    """`f(x; a)` and `f(x | a)` are the same."""
    return replace(node, bar="|") if isinstance(node, Apply) else node
