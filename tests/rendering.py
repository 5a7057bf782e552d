"""Derivations in every format, and what each format's own reader makes of them."""

import re
import subprocess
import tempfile
from pathlib import Path

from symstat.render import export
from symstat.render.documents import Document, Part, render_bytes, render_text
from symstat.storage.settings import Style

PLAIN_ARTICLE = (
    r"\documentclass{article}\usepackage{amsmath,graphicx,tikz}\begin{document}%s\end{document}"
)
STYLES = {
    "full": {},
    "brief": {"detail": "brief", "log": "ln", "estimate": "star", "totals": "mean"},
    "result": {"detail": "result", "prior_letter": "p", "given": "mid", "totals": "sum"},
    "worksheet": {"worksheet": True},
    "key": {"worksheet": True, "key": True, "plots": False},
}


def build_sheet(derivations, **settings):
    style = Style().apply_settings(settings)
    return Document([Part(derivation, style) for derivation in derivations], style, "Everything")


def find_latex_errors(source):
    """Errors, overfull boxes and missing characters, each with the line that it is about."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", "all"]
        subprocess.run(command, cwd=folder, capture_output=True)
        log = Path(folder, "all.log").read_text(errors="replace")
    assert "all.aux" in log
    lines = source.splitlines()
    return [
        f"{found[0]}: {lines[int(found[1]) - 2][:200] if found[1] else ''}"
        for found in re.finditer(r"^(?:!|Missing character|Overfull).*?(\d*)$", log, re.MULTILINE)
    ]


def run_pandoc(text, *options):
    import pypandoc

    command = [pypandoc.get_pandoc_path(), *options]
    return subprocess.run(command, input=text, capture_output=True, check=True)


def find_format_errors(document, format):
    """A format that symstat cannot write at all raises."""
    if format in ("tex", "beamer"):
        return find_latex_errors(render_text(document, format))
    if format == "fragment":
        return find_latex_errors(PLAIN_ARTICLE % render_text(document, format))
    if format == "markdown":  # as Quarto reads it: every formula is found, and understood
        run = run_pandoc(render_bytes(document, format), "-f", "markdown", "-t", "html", "--mathml")
        return run.stderr.decode().splitlines() + re.findall(
            r".{0,40}\$.{0,40}", run.stdout.decode()
        )
    if format == "html":
        return re.findall(r".{0,40}(?:[\\$▢]|<merror).{0,40}", render_text(document, format))
    if format == "typst":
        has_tex, export.has_tex = export.has_tex, lambda: False
        try:
            return [] if render_bytes(document, "pdf").startswith(b"%PDF") else ["not a PDF"]
        finally:
            export.has_tex = has_tex
    if format == "docx":
        text = run_pandoc(
            render_bytes(document, format), "-f", "docx", "-t", "native"
        ).stdout.decode()
        return re.findall(r'Str "[^"]*\$[^"]*"', text) + ["no equations"] * (
            "DisplayMath" not in text
        )
    return re.findall(r".{0,40}[\\▢].{0,40}", render_text(document, format))


FORMATS = ("text", "tex", "fragment", "beamer", "markdown", "html", "docx", "typst")


def extract_pdf_text(content):
    """Return the text of a PDF, with each run of whitespace as one space."""
    run = subprocess.run(["pdftotext", "-", "-"], input=content, capture_output=True, check=True)
    return " ".join(run.stdout.decode().split())
