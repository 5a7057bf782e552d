import csv
import json

import pytest
from click.testing import CliRunner

import symstat
from symstat.cli import main

SOUND, FALSE = "$(a + b)^2 = a^2 + 2ab + b^2$\n", "Año\n\n$(a + b)^2 = a^2 + b^2$\n"


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def verdicts(result):
    return [(step["line"], step["verdict"]) for step in json.loads(result.stdout)["steps"]]


@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        (SOUND, [], 0),
        (FALSE, [], 1),
        ("Only words.", [], 2),
        (SOUND + r"$\oint x = \wp$", [], 0),
        (SOUND + r"$\oint x = \wp$", ["--strict"], 1),
        (SOUND, ["--model", "X_i ~ Poison(a)"], 2),
    ],
)
def test_exit_status(text, options, status):
    assert run("check", *options, input=text).exit_code == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, end):
    (path := tmp_path / "notes.md").write_bytes(FALSE.replace("\n", end).encode(encoding))
    assert verdicts(run("check", path, "--format", "json")) == [(3, "wrong")]


def test_the_place_is_underlined(tmp_path):
    (path := tmp_path / "notes.md").write_text(FALSE, encoding="utf-8")
    first, source, carets = run("check", path).stdout.splitlines()[:3]
    assert first.startswith(f"{path}:3:14: wrong")
    assert source[carets.index("^") : len(carets)] == "a^2 + b^2"


def test_only_the_markdown_cells_of_a_notebook(tmp_path):
    cells = [{"cell_type": "code", "source": [FALSE]}, {"cell_type": "markdown", "source": [SOUND]}]
    (path := tmp_path / "notes.ipynb").write_text(json.dumps({"cells": cells}))
    assert verdicts(run("check", path, "--format", "json")) == [(1, "correct")]


def test_input_stays_in_the_folder(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (tmp_path / "outside.tex").write_text(FALSE, encoding="utf-8")
    (folder / "part.tex").write_text(SOUND)
    (folder / "main.tex").write_text("\\input{part}\n\\input{../outside}\n")
    steps = json.loads(run("check", folder / "main.tex", "--format", "json").stdout)["steps"]
    assert [(s["file"], s["verdict"]) for s in steps] == [(str(folder / "part.tex"), "correct")]


def test_a_class_at_once(tmp_path):
    (folder := tmp_path / "class").mkdir()
    submissions = {f"s{k}.tex": SOUND for k in range(6)} | {
        "endless.tex": r"\newcommand{\f}{\f\f}$\f = 1$" + SOUND,
        "itself.tex": r"\input{itself}" + SOUND,
        "broken.ipynb": "{",
        "wrong.md": FALSE,
    }
    for name, text in submissions.items():
        (folder / name).write_text(text, encoding="utf-8")
    assert run("check", folder, "-o", tmp_path / "marks.csv").exit_code == 1
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["file"].removeprefix(str(folder))[1:]: row for row in csv.DictReader(file)}
    assert set(rows) == set(submissions)
    assert [name for name, row in rows.items() if row["wrong"] != "0"] == ["wrong.md"]
    assert (rows["wrong.md"]["first_wrong_line"], rows["s5.tex"]["correct"]) == ("3", "1")
    assert "not a Jupyter notebook" in rows["broken.ipynb"]["note"]


def test_a_submission_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=cmd.md").write_text(SOUND + r"$\text{<script>alert(1)</script>} \wp = \wp$")
    assert "<script>" not in run("check", "=cmd.md", "--format", "html").stdout
    assert "\n'=cmd.md," in run("check", "=cmd.md", "--format", "csv").stdout


def test_a_document_is_not_overwritten(tmp_path):
    (path := tmp_path / "notes.txt").write_text(SOUND)
    assert (run("check", path, "-o", path).exit_code, path.read_text()) == (2, SOUND)


def test_a_list_of_values_defines_nothing():
    text = r"For $y = 0, 1, \dots, n$ we have $$(n + y)^2 = n^2 + y^2.$$"
    assert symstat.check(text).counts == {"correct": 0, "wrong": 1, "given": 0, "unchecked": 0}


BETA = "X_i ~ Bernoulli(p); p ~ Beta(r, s)"


@pytest.mark.parametrize(
    ("task", "model", "answer", "status"),
    [
        ("mle", "X_i ~ Exponential(a)", r"1/\bar{x}", 0),
        ("mle", "X_i ~ Exponential(a)", "sum x_i / n", 1),
        ("mle", "X_i ~ Exponential(a)", "1/q", 2),
        ("mle", "X_i ~ Uniform(0, a)", "x_(n)", 0),
        ("mle", "X_i ~ Uniform(0, a)", "x_(1)", 1),
        ("mle", "X_i ~ N(mu, sigma^2)", "sigma^2 = (sum x_i^2)/n - bar(x)^2", 0),
        ("mle", "X_i ~ N(mu, sigma^2)", "sigma^2 = S_xx/(n - 1)", 1),
        ("posterior", BETA, "Beta(r + k, s + n - k)", 0),
        ("posterior", BETA, "Beta(r + k, s + n)", 1),
        ("posterior", BETA, "mean = (r + k)/(r + s + n)", 0),
    ],
)
def test_one_answer(task, model, answer, status):
    result = run(task, model, "--answer", answer)
    assert (result.exit_code, "For example" in result.output) == (status, status == 1)
