"""The public function that checks a document."""

from symstat.model.options import require_text
from symstat.service.isolation import isolate_call
from symstat.service.report import Report
lazy from symstat.documents.files import DocumentText
lazy from symstat.documents.reader import read_document


def check(text: str, model: str | None = None, assume: str | None = None) -> Report:
    """Check the algebra in LaTeX, Markdown or plain lines.

    >>> check("(a + b)^2 = a^2 + b^2").counts["wrong"]
    1
    """
    text = require_text(text, "document")
    model, assume = require_text(model or "", "model"), require_text(assume or "", "assumption")
    with isolate_call():
        return Report(read_document(DocumentText.from_string("<text>", text)), model, assume)
