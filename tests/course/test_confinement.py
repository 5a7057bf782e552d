"""Paths written in a course's files, and generated output paths, stay inside the project."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import symstat
from symstat.cli import main

MODEL = "X_i ~ Poisson(r)"
PROBLEM = f'[[problem]]\ntask = "mle"\nmodel = "{MODEL}"\n'
OUTSIDE = "outside the project directory"


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A project as the working directory, with private files beside it and links to them."""
    (tmp_path / "private.txt").write_text(MODEL)
    (tmp_path / "private.csv").write_text("x\n3\n4\n")
    (tmp_path / "private.toml").write_text('log = "ln"')
    (tmp_path / "elsewhere").mkdir()
    course = tmp_path / "course"
    (course / "templates").mkdir(parents=True)
    (course / ".git").mkdir()
    (course / "sheet.toml").write_text(PROBLEM)
    (course / "link.txt").symlink_to("../private.txt")
    (course / "link.csv").symlink_to("../private.csv")
    (course / "parent").symlink_to("..")
    (course / "templates/preamble.tex.j2").symlink_to("../../private.txt")
    monkeypatch.chdir(course)
    return course


def run_command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize("file", ["symstat.toml", "sheet.toml"])
@pytest.mark.parametrize(
    "setting",
    [
        'preamble = "../private.txt"',
        'preamble = "{root}/private.txt"',
        'preamble = "link.txt"',
        'preamble = "parent/private.txt"',
        'preamble = "templates/../../private.txt"',
        'template = "../elsewhere"',
        'template = "parent/elsewhere"',
        'template = "templates"',
    ],
)
def test_a_path_setting_outside_the_project_is_refused(course, file, setting):
    problems = PROBLEM if file == "sheet.toml" else ""
    Path(file).write_text(f"{setting.format(root=course.parent.as_posix())}\n{problems}")
    result = run_command("build", "sheet.toml")
    assert (result.exit_code, Path("output").exists()) == (2, False)
    assert OUTSIDE in result.stderr
    assert "put a symstat.toml at the course's root" in result.stderr


@pytest.mark.parametrize(
    "entries",
    [
        'model = "../private.txt"',
        'model = "link.txt"',
        f'model = "{MODEL}"\ndata = "../private.csv"',
        f'model = "{MODEL}"\ndata = "x=../private.csv:x"',
        f'model = "{MODEL}"\ndata = {{ x = "../private.csv" }}',
        f'model = "{MODEL}"\ndata = {{ x = "link.csv:x" }}',
        f'model = "{MODEL}"\ndata = {{ x = "parent/missing.csv" }}',
    ],
)
def test_a_model_or_data_file_outside_the_project_is_refused(course, entries):
    Path("sheet.toml").write_text(f'[[problem]]\ntask = "mle"\n{entries}')
    with pytest.raises(symstat.SymstatError, match=f"problem 1: .*{OUTSIDE}"):
        symstat.build("sheet.toml", progress=False)


def test_a_settings_file_that_links_outside_is_refused(course):
    Path("symstat.toml").symlink_to("../private.toml")
    assert OUTSIDE in run_command("mle", MODEL).stderr


def test_a_template_that_links_outside_is_refused_in_a_typed_directory(course):
    assert OUTSIDE in run_command("mle", MODEL, "--template", "templates", "-o", "a.tex").stderr


@pytest.mark.parametrize(
    ("link", "target", "arguments"),
    [
        ("output/sheet.tex", "elsewhere/made.tex", ["build", "sheet.toml"]),
        ("output", "elsewhere", ["build", "sheet.toml", "--force"]),
        ("output/sheet-key.tex", "elsewhere/made.tex", ["build", "sheet.toml", "--questions"]),
        ("output/sheet-02.tex", "elsewhere/made.tex", ["build", "sheet.toml", "--variants", "2"]),
        ("out/sheet.tex", "elsewhere/made.tex", ["build", "sheet.toml", "-o", "out"]),
        ("a-key.tex", "elsewhere/made.tex", ["mle", MODEL, "--worksheet", "-o", "a.tex"]),
    ],
)
def test_a_generated_output_path_cannot_link_outside(course, link, target, arguments):
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(course.parent / target)
    assert OUTSIDE in run_command(*arguments).stderr
    assert list((course.parent / "elsewhere").iterdir()) == []


def test_the_key_of_save_cannot_link_outside(course):
    Path("a-key.tex").symlink_to("../elsewhere/made.tex")
    with pytest.raises(symstat.SymstatError, match=OUTSIDE):
        symstat.mle(MODEL).save("a.tex", worksheet=True)


def test_typed_paths_may_be_anywhere(course):
    inputs = ["../private.txt", "--data", "../private.csv", "--preamble", "../private.toml"]
    assert run_command("mle", *inputs, "--worksheet", "-o", "../elsewhere/a.tex").exit_code == 0
    assert run_command("build", "sheet.toml", "-o", "parent/elsewhere").exit_code == 0
    sheet = {"problem": {"task": "mle", "model": "../private.txt", "data": "../private.csv"}}
    (path,) = symstat.build(sheet, "../elsewhere/b.txt", progress=False)
    assert "3.5" in path.read_text(encoding="utf-8")
    names = sorted(path.name for path in Path("../elsewhere").iterdir())
    assert names == ["a-key.tex", "a.tex", "b.txt", "sheet.tex"]


def test_a_sheet_reaches_the_whole_project(course):
    Path("week1").mkdir()
    Path("calls.csv").write_text("x\n3\n4\n")
    Path("week1/sheet.toml").write_text(f'{PROBLEM}data = "../calls.csv"')
    (path,) = symstat.build("week1/sheet.toml", format="text", progress=False)
    assert "3.5" in path.read_text(encoding="utf-8")
