"""The files of a style, which `--force` does not overwrite."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from symstat.cli import main

MODEL = "X_i ~ Poisson(r)"
FILES = {
    "symstat.toml": 'preamble = "preamble.tex"\ntemplate = "templates"\n',
    "sheet.toml": f'[[problem]]\ntask = "mle"\nmodel = "{MODEL}"\n',
    "preamble.tex": "\\input{more}\\usepackage{course}\n% \\input{unused}\n",
    "more.tex": "\\input{parts/nested.tex}\\def\\logo{\\includegraphics[width=1cm]{logo}}",
    "parts/nested.tex": "\\input{more}",
    "course.sty": "% A package",
    "logo.pdf": "%PDF",
    "unused.tex": "Unused",
    "templates/terminal.txt.j2": '<% include "header.txt" %>',
    "templates/header.txt": "Header",
}


@pytest.fixture(autouse=True)
def project_files(folder):
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("command", [["mle", MODEL], ["build", "sheet.toml"]])
@pytest.mark.parametrize("name", sorted(set(FILES) - {"symstat.toml", "sheet.toml", "unused.tex"}))
def test_an_input_is_not_overwritten(command, name):
    options = [] if name.endswith((".tex", ".pdf")) else ["--format", "text"]
    result = CliRunner().invoke(main, [*command, "-o", name, "--force", *options])
    assert "is one of the inputs" in result.stderr
    assert (result.exit_code, Path(name).read_text()) == (2, FILES[name])


def test_a_file_named_only_in_a_comment_is_overwritten():
    result = CliRunner().invoke(main, ["mle", MODEL, "-o", "unused.tex", "--force"])
    assert (result.exit_code, "Poisson" in Path("unused.tex").read_text()) == (0, True)
