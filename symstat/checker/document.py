"""Checking a whole document, section by section."""

import re
from collections.abc import Iterator, Sequence

from symstat.checker.arrays import Arrays
from symstat.checker.compare import Comparer
from symstat.checker.context import Context
from symstat.checker.declarations import Declaration, declared_by
from symstat.checker.desk import Desk
from symstat.checker.diagnostics import Diagnostic
from symstat.checker.judge import judge_section
from symstat.checker.premises import Premises
from symstat.checker.statements import Statement, read_sections
from symstat.distributions.distribution import find_family
from symstat.documents.reader import Document
from symstat.errors import SymstatError
from symstat.syntax.tree import DistributionNode, Sym, get_symbol


def check_document(
    document: Document, model: str | None, assume: str | None
) -> Iterator[Diagnostic]:
    """A comment's model holds until the next one. Definitions last to the end of their section."""
    settings = {"model": model, "assume": assume}
    premises = Premises.read(model, assume)

    def modelled() -> list[Declaration]:
        return list(declared_by(premises.vectors)) if premises.vectors else []

    for statements, arrays, part in read_sections(document, modelled):
        yield from _check_section(statements, premises, arrays)
        if part.kind in settings:
            settings[part.kind] = part.text
            try:
                premises = Premises.read(settings["model"], settings["assume"])
            except SymstatError as error:
                location = document.source.locate_offset(part.start)
                message = f"{location.file}:{location.line}: {error.message}"
                raise type(error)(message, error.span, error.hint) from None


def _check_section(
    statements: Sequence[Statement], premises: Premises, arrays: Arrays | None
) -> Iterator[Diagnostic]:
    words = " ".join(statement.chain.preceding_text for statement in statements)
    doubts_signs = (
        bool(re.search(r"\bpositive|non-?negative", words)) and "be negative" not in words
    )
    comparer = Comparer(
        Context(premises, sizes=premises.sizes(), arrays=arrays),
        frozenset(_positive(statements)),
        doubts_signs,
    )
    blocks = (*premises.vectors.samples, *premises.vectors.priors) if premises.vectors else ()
    laws = {
        get_symbol(block.variable): block.distribution_node
        for block in blocks
        if block.distribution_node and not block.sample_size
    }
    comparer.context.vector_laws |= laws
    return judge_section(Desk(statements, comparer))


def _positive(statements: Sequence[Statement]) -> Iterator[str]:
    """The letters of a distribution are positive, but for a location and what it governs."""
    for statement in statements:
        subject, law = statement.sides[0].tree, statement.sides[-1].tree
        if "~" not in statement.chain.ops:
            continue
        family = find_family(law.name) if isinstance(law, DistributionNode) else None
        is_located = family is not None and family.support.startswith("-inf")
        own = [token.text for token in statement.sides[-1].tokens if token.text.isalpha()]
        yield from own[2:] if is_located else own
        if isinstance(subject, Sym) and not is_located:
            yield from (subject.base, subject.base.lower())
