"""The first release stored the handouts and the course in format-1/. Never regenerate them."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from rendering import extract_pdf_text

import symstat
from symstat.cli import main

STORED = Path(__file__).parent / "format-1"
# Each is named after its format.
HANDOUTS = sorted((STORED / "handouts").iterdir())


@pytest.fixture(scope="module")
def result():
    return symstat.mle("X_i ~ Bernoulli(p)")


@pytest.fixture
def course(folder):
    shutil.copytree(STORED / "course", folder, dirs_exist_ok=True)


@pytest.mark.parametrize("stored", HANDOUTS, ids=lambda path: path.name)
def test_only_an_unedited_handout_is_replaced_without_force(stored, result, folder):
    format, content, path = stored.stem.split("-")[0], stored.read_bytes(), folder / stored.name
    edited = content[:20] + b"edit" + content[20:]
    path.write_bytes(edited)
    with pytest.raises(symstat.OutputError, match="was edited since"):
        result.save(path, format, detail="result")
    assert path.read_bytes() == edited

    path.write_bytes(content)
    result.save(path, format, detail="result")
    assert (
        path.read_bytes()
        == result.save(f"new-{path.name}", format, detail="result")[0].read_bytes()
    )


def test_the_sheet_replaces_its_stored_output(course):
    assert CliRunner().invoke(main, ["build", "sheet.toml", "--log", "log"]).exit_code == 0
    source = Path("output/sheet.tex").read_text(encoding="utf-8")
    expected_parts = [
        "letterpaper",
        r"\newcommand{\Po}",
        r"\Po(\lambda)",
        "STAT 201: Autumn, letter, 2 problems",
        "2.75",  # 11/4
        "Beta}(6, 4)",  # (2 + 4, 3 + 1)
    ]
    assert [part for part in expected_parts if part not in source] == []


@pytest.mark.parametrize("format", ["text", "fragment", "beamer", "markdown", "html", "json"])
def test_the_sheet_builds_with_the_stored_templates(format, course):
    (path,) = symstat.build("sheet.toml", "new", format, progress=False)
    assert "2.75" in path.read_text(encoding="utf-8")


def test_the_sheet_builds_variants_as_pdf(course, pdflatex):
    questions, _ = symstat.build("sheet.toml", format="pdf", variants=1, progress=False)
    assert "STAT 201: Autumn – Version 1" in extract_pdf_text(questions.read_bytes())


def test_the_model_file_and_the_settings_serve_a_task(course):
    result = CliRunner().invoke(main, ["mle", "model.txt", "--data", "x=calls.csv:calls"])
    assert (result.exit_code, "2.75" in result.stdout, "t ln λ" in result.stdout) == (0, True, True)
