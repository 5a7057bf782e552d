"""The public result of checking a document."""

from collections import Counter
from typing import Any

from symstat.checker.diagnostics import VERDICTS
from symstat.render.diagnostics import format_report_text, format_reports_html, to_located_record

# Lazy, so that a derivation does not load the checker.
lazy from symstat.checker.document import check_document
lazy from symstat.documents.reader import Document


class Report:
    """A verdict for each claim that a document makes."""

    def __init__(self, document: Document, model: str | None, assume: str | None) -> None:
        self.name, self._source = document.name, document.source
        self.warnings: list[str] = [str(problem) for problem in document.problems]
        self._diagnostics = list(check_document(document, model, assume))
        verdict_counts = Counter(diagnostic.verdict for diagnostic in self._diagnostics)
        self.counts: dict[str, int] = {verdict: verdict_counts[verdict] for verdict in VERDICTS}

    def to_dict(self) -> dict[str, Any]:
        steps = [to_located_record(diagnostic, self._source) for diagnostic in self._diagnostics]
        warnings = {"warnings": self.warnings} if self.warnings else {}
        return {"file": self.name, "counts": self.counts, "steps": steps, **warnings}

    def html(self) -> str:
        """Return an HTML page with the derivation typeset and each line marked."""
        return format_reports_html([self.to_dict()])

    def __repr__(self) -> str:
        return format_report_text(self.to_dict())
